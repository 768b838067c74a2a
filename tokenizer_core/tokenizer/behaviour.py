"""What transformers gives for the calls that users make, so that two folders can be compared."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from tokenizer_core.tokenizer import chat
from tokenizer_core.tokenizer.roles import ROLES

TEXT = "The library opens at 9. 图书馆九点开门。"
SECOND_TEXT = "Is it far?"
_NO_LIMIT = 10**12
"""transformers writes "no maximum length" as a huge number."""


@dataclass(frozen=True, kw_only=True)
class Behaviour:
    library: str
    roles: dict[str, str]
    specials: dict[str, int] = field(default_factory=dict)
    """The id of each special token, with a role or without."""
    max_length: int | None
    text: list[int]
    """The ids of TEXT, with its special tokens."""
    pair: list[int]
    """Those of TEXT and SECOND_TEXT."""
    pair_types: list[int] | None
    """None if it returns no token types."""
    chat_text: str | None
    """What its template makes of chat.EXAMPLE. None if it has none, or if that refuses it."""
    chat: list[int] | None


def observe(loaded: Any) -> Behaviour:
    """`loaded` is a tokenizer of transformers. Call this in a child process, as its last work."""
    import transformers

    named = {role: getattr(loaded, f"{role}_token") for role in ROLES}
    text = loaded(TEXT)
    pair = loaded(TEXT, SECOND_TEXT)
    chat_text, chat_ids = _conversation(loaded)
    return Behaviour(
        library=f"transformers {transformers.__version__}",
        roles={role: str(token) for role, token in named.items() if token},
        specials=dict(
            zip(map(str, loaded.all_special_tokens), loaded.all_special_ids, strict=True)
        ),
        max_length=int(loaded.model_max_length) if loaded.model_max_length < _NO_LIMIT else None,
        text=text["input_ids"],
        pair=pair["input_ids"],
        pair_types=pair.get("token_type_ids"),
        chat_text=chat_text,
        chat=chat_ids,
    )


def _conversation(loaded: Any) -> tuple[str | None, list[int] | None]:
    if loaded.chat_template:
        chat.limit_this_process()
        # Some templates write today's date, and an export can be checked on a later day.
        settings = {"add_generation_prompt": True, "strftime_now": lambda _: "1 Jan 2025"}
        with suppress(Exception):  # A template is a program, and can raise anything.
            text = loaded.apply_chat_template([*chat.EXAMPLE], tokenize=False, **settings)
            if len(text) <= chat.MAX_CHARACTERS:
                ids = loaded.apply_chat_template([*chat.EXAMPLE], return_dict=False, **settings)
                return text, ids
    return None, None
