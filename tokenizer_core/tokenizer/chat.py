"""Chat templates: the Jinja programs that turn a conversation into one text.

A template can come from anyone, so transformers renders it in a child process with limits.
"""

import json
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import psutil

from tokenizer_core.base.errors import InputError
from tokenizer_core.base.processes import ChildFailedError, answer_parent, ask_child

Conversation = Sequence[Mapping[str, str]]
"""A list of messages, each with a "role" and a "content"."""

CHATML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
EXAMPLE: Conversation = (
    {"role": "user", "content": "Where is the library?"},
    {"role": "assistant", "content": "Beside the river."},
    {"role": "user", "content": "Thank you."},
)
"""The conversation that templates are checked on. It has no system message, as some refuse one."""
MAX_CHARACTERS = 100_000
"""The limit on the length of a template, and on that of the text that it renders."""
_MAX_SECONDS = 20
_MAX_BYTES = 2 << 30


def is_template(text: str) -> bool:
    return "{{" in text or "{%" in text


def default_of(templates: str | Sequence[Mapping[str, str]] | None) -> str | None:
    """Return the default template. A config holds either one template or a list of named ones."""
    if templates is None or isinstance(templates, str):
        return templates
    return next((each["template"] for each in templates if each["name"] == "default"), None)


def render(template: str, conversation: Conversation, roles: Mapping[str, str]) -> str:
    """Return the text that `apply_chat_template` gives.

    The generation prompt is added unless the last message is the assistant's.
    """
    tokens = {f"{role}_token": token for role, token in roles.items()}
    return _render(json.dumps([template, [*map(dict, conversation)], tokens]))


@lru_cache(maxsize=64)
def _render(request: str) -> str:
    """The request is JSON text so that the cache can hash it."""
    try:
        return str(ask_child(__name__, json.loads(request)))
    except ChildFailedError as error:
        raise InputError(
            "The chat template failed on this conversation ({reason}). Fix the template, or "
            "give it the roles and messages that it expects.",
            reason=error.reason.removeprefix("jinja2.exceptions."),
        ) from error


def limit_this_process() -> None:
    """Limit the time and memory of a child process that is about to run a template."""
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        limit = process.memory_info().vms + _MAX_BYTES
        with suppress(psutil.AccessDenied, ValueError):  # The limit is lower already.
            process.rlimit(psutil.RLIMIT_AS, (limit, limit))
    timer = threading.Timer(_MAX_SECONDS, _give_up)
    timer.daemon = True
    timer.start()


def _give_up() -> None:
    os.write(2, f"\nits chat template ran for over {_MAX_SECONDS} s\n".encode())
    os._exit(1)


def _render_in_child(request: Any) -> str:
    from transformers.utils.chat_template_utils import render_jinja_template

    limit_this_process()
    template, conversation, tokens = request
    awaits_reply = conversation[-1]["role"] != "assistant"
    (text,), _ = render_jinja_template(
        [conversation], chat_template=template, add_generation_prompt=awaits_reply, **tokens
    )
    if len(text) > MAX_CHARACTERS:
        sys.exit(f"it gives over {MAX_CHARACTERS:,} characters")
    return str(text)


if __name__ == "__main__":
    answer_parent(_render_in_child)
