"""Chat templates: the Jinja programs that turn a conversation into one text.

A template can come from anyone, so transformers renders it in a child process with limits.
"""

import json
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple

import psutil

from tokenizer_core.base.errors import InputError
from tokenizer_core.base.processes import (
    Child,
    ChildFailedError,
    serve_parent,
)

Conversation = Sequence[Mapping[str, str]]
"""A list of messages, each with a "role" and a "content"."""

CHATML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
_CHATML_TURN = "<|im_start|>{role}\n{content}<|im_end|>\n"
"""Our own template needs no child process."""
EXAMPLE: Conversation = (
    {"role": "user", "content": "Where is the library?"},
    {"role": "assistant", "content": "Beside the river."},
    {"role": "user", "content": "Thank you."},
)
"""The conversation that templates are checked on. It has no system message, as some refuse one."""
MAX_CHARACTERS = 100_000
"""The limit on the length of a template, and on the text that it makes of a short conversation."""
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
    return _render(json.dumps([template, [*map(dict, conversation)], dict(roles)]))


@lru_cache(maxsize=64)
def _render(request: str) -> str:
    """The request is JSON text so that the cache can hash it."""
    template, conversation, roles = json.loads(request)
    with closing(Renderer(template, roles)) as renderer:
        (text,) = renderer.render([(conversation, None)], conversation[-1]["role"] != "assistant")
    if isinstance(text, Refusal):
        raise InputError(
            "The chat template failed on this conversation ({reason}). Fix the template, or "
            "give it the roles and messages that it expects.",
            reason=text.reason,
        )
    return text


class Refusal(NamedTuple):
    reason: str


class Renderer:
    """Renders any number of conversations in one child process, which starts on first use."""

    def __init__(self, template: str, roles: Mapping[str, str]) -> None:
        self._template = template
        self._tokens = {f"{role}_token": token for role, token in roles.items()}
        self._child: Child | None = None

    def render(
        self, conversations: Sequence[tuple[Any, Any]], awaits_reply: bool = False
    ) -> list[str | Refusal]:
        """Each conversation is its messages, and its tools or None."""
        if self._template == CHATML and all(_is_plain(each) for each, _ in conversations):
            prompt = "<|im_start|>assistant\n" * awaits_reply
            return [
                "".join(map(_CHATML_TURN.format_map, each)) + prompt for each, _ in conversations
            ]
        self._child = self._child or Child(__name__)
        try:
            answers = self._child.ask([self._template, self._tokens, conversations, awaits_reply])
        except ChildFailedError as error:
            self.close()
            return [Refusal(error.reason)] * len(conversations)
        return [each if isinstance(each, str) else Refusal(*each) for each in answers]

    def close(self) -> None:
        if self._child:
            self._child.close()
            self._child = None


def _is_plain(messages: Any) -> bool:
    return all(isinstance(each.get(key), str) for each in messages for key in ("role", "content"))


def limit_this_process() -> threading.Timer:
    """Limit the time and memory of a child process that is about to run a template."""
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        limit = process.memory_info().vms + _MAX_BYTES
        with suppress(psutil.AccessDenied, ValueError):  # The limit is lower already.
            process.rlimit(psutil.RLIMIT_AS, (limit, limit))
    timer = threading.Timer(_MAX_SECONDS, _give_up)
    timer.daemon = True
    timer.start()
    return timer


def _give_up() -> None:
    os.write(2, f"\nits chat template ran for over {_MAX_SECONDS} s\n".encode())
    os._exit(1)


def _render_in_child(request: Any) -> list[Any]:
    """Each answer is a text, or a list with the reason why there is none."""
    from transformers.utils.chat_template_utils import render_jinja_template

    template, tokens, conversations, awaits_reply = request
    timer = limit_this_process()
    answers: list[Any] = []
    for messages, tools in conversations:
        try:
            (text,), _ = render_jinja_template(
                [messages],
                tools=tools,
                chat_template=template,
                add_generation_prompt=awaits_reply,
                **tokens,
            )
        except Exception as error:
            answers.append([f"{type(error).__name__}: {error}".removesuffix(": ")[:300]])
            continue
        if len(text) > MAX_CHARACTERS and len(text) > 10 * len(json.dumps([messages, tools])):
            sys.exit(f"it gives over {MAX_CHARACTERS:,} characters")
        answers.append(str(text))
    timer.cancel()
    return answers


if __name__ == "__main__":
    serve_parent(_render_in_child, lambda: import_module("transformers.utils.chat_template_utils"))
