"""Checking the calls that users make on a Hugging Face folder: a text, a pair and a chat."""

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.tokenizer.behaviour import SECOND_TEXT, TEXT, Behaviour
from tokenizer_core.tokenizer.tokenizer import Tokenizer

CHECKS = {
    "special_tokens": say("special tokens written in a text"),
    "roles": say("the roles of the special tokens"),
    "text": say("a text with its special tokens"),
    "pair": say("a pair of texts"),
    "chat": say("a conversation through the chat template"),
    "source": say("all of these, and the maximum length, against the source"),
}
_SPECIAL_IDS = say("the ids of the special tokens")
_MAX_LENGTH = say("the maximum length")


def check_calls(tokenizer: Tokenizer, export: Behaviour) -> tuple[list[str], list[Message]]:
    """What was checked, and warnings. A difference from the tokenizer itself is an InputError."""
    expected: dict[str, object] = {
        "roles": tokenizer.special_tokens,
        "text": _framed(tokenizer, [TEXT]),
        "pair": _framed(tokenizer, [TEXT, SECOND_TEXT]),
    }
    warnings = []
    if export.chat_text is not None:
        expected["chat"] = tokenizer.encode(export.chat_text, allow_special=True).ids
    elif tokenizer.definition.config.chat_template:
        warnings.append(say("Its chat template refused a plain conversation, so was not checked."))
    for name, value in expected.items():
        _require(export, CHECKS[name], getattr(export, name), value)

    vocab = tokenizer.definition.vocab
    config = tokenizer.definition.config
    # Beside further tokens that have names, transformers 5 does not list the others.
    with_names = config.settings.get("extra_special_tokens")
    named = [*config.roles.values(), *with_names.values()] if with_names else config.special_tokens
    _require_specials(export, {token: vocab[token] for token in named if token in vocab})

    source = tokenizer.definition.original.behaviour
    if source is None:
        return [*expected], warnings
    _require(export, CHECKS["roles"], export.roles, source.roles)
    _require_specials(export, source.specials)
    _require(export, _MAX_LENGTH, export.max_length, source.max_length)
    same = {
        "text": source.text == export.text,
        "pair": (source.pair, source.pair_types) == (export.pair, export.pair_types),
        "chat": source.chat == export.chat,
    }
    for name in (name for name, is_same in same.items() if not is_same):
        warnings.append(
            say(
                "For {call}, {library} gives other ids with the source than with this export. "
                "The export follows the source's own files, which that library alters as it "
                "loads them. Check which ids the model was trained on.",
                call=CHECKS[name],
                library=source.library,
            )
        )
    return [*expected, *(["source"] if all(same.values()) else [])], warnings


def _require_specials(export: Behaviour, expected: dict[str, int]) -> None:
    for token, id_ in expected.items():
        _require(export, _SPECIAL_IDS, {token: export.specials.get(token)}, {token: id_})


def _framed(tokenizer: Tokenizer, texts: list[str]) -> list[int]:
    parts = [encoding.ids for encoding in tokenizer.encode_batch(texts, allow_special=True)]
    slots = tokenizer.backend.template(len(texts), add_special_tokens=True)
    return [id_ for slot in slots for id_ in ([slot.id] if slot.text is None else parts[slot.text])]


def _require(export: Behaviour, call: Message, found: object, expected: object) -> None:
    if found != expected:
        raise InputError(
            "The export failed its check of {call}: {library} gives {found} and not {expected}. "
            "Nothing was written. Use another format, and please report this.",
            call=call,
            library=export.library,
            found=str(found)[:200],
            expected=str(expected)[:200],
        )
