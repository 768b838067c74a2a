"""The split pattern of a byte-level BPE whose files hold none: from pattern.json, or from the user."""

import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import tokenizers

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.components import (
    GPT2_PATTERN,
    LLAMA3_PATTERN,
    QWEN2_PATTERN,
    TextRules,
)
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.models import BPE

PATTERN_FILE = "pattern.json"
CANNOT_HOLD = say("the format cannot hold its normalising, its symbols or its way of splitting")

_CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++\z|\s*[\r\n]|\s+(?!\S)|\s"
)
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_BEFORE_WORD = r"[^\r\n\p{L}\p{N}]?"
_ENDING = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_O200K = (
    rf"{_BEFORE_WORD}{_UPPER}*{_LOWER}+{_ENDING}|{_BEFORE_WORD}{_UPPER}+{_LOWER}*{_ENDING}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_UPPER_NOT_HAN = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
_LOWER_NOT_HAN = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
_KIMI = (
    rf"[\p{{Han}}]+|{_BEFORE_WORD}{_UPPER_NOT_HAN}*{_LOWER_NOT_HAN}+{_ENDING}"
    rf"|{_BEFORE_WORD}{_UPPER_NOT_HAN}+{_LOWER_NOT_HAN}*{_ENDING}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
NAMED = {
    "gpt2": GPT2_PATTERN,
    "r50k_base": GPT2_PATTERN,
    "p50k_base": GPT2_PATTERN,
    "cl100k_base": _CL100K,
    "o200k_base": _O200K,
    "llama3": LLAMA3_PATTERN,
    "llama4": _O200K,
    "qwen2": QWEN2_PATTERN,
    "kimi_k2": _KIMI,
}
_EVERY_SORT = (
    "It's A  river,\tno. 12345 (x_y)!\r\n\n 河边，パン１２。 किताब ｶﾞ é́ ½ 😀 \u3000\x00\u200b end "
)


def byte_level_definition(
    model: BPE,
    pattern: str,
    specials: Collection[str],
    roles: Mapping[str, str],
    rules: TextRules | None = None,
    drop_rest: bool = False,
) -> Definition:
    """With `drop_rest`, text that the pattern misses is dropped, as tiktoken drops it."""
    splitter = components.pre_tokenizers(
        components.split_by(pattern, drop_rest), components.BYTE_LEVEL
    )
    return Definition.of(
        model, specials, roles, rules, pre_tokenizer=splitter, decoder=components.BYTE_LEVEL
    )


def pattern_of(definition: Definition) -> str | None:
    """The one pattern that splits its text, if that is all that is done before the merges."""
    patterns = components.split_patterns(definition.pre_tokenizer) or ()
    is_one = len(patterns) == 1 and not definition.has_pre_tokenizer("Digits")
    return patterns[0] if is_one else None


def refusal(definition: Definition) -> Message | None:
    """Why a vocabulary and a pattern cannot hold this tokenizer, if they cannot."""
    if not definition.is_byte_level:
        return say("the format holds only byte-level BPE")
    if definition.normalizer or definition.symbols or pattern_of(definition) is None:
        return CANNOT_HOLD
    return None


def write(definition: Definition, **more: Any) -> bytes:
    settings = {"pattern": pattern_of(definition), "special_tokens": definition.specials}
    return json.dumps(settings | more, ensure_ascii=False, indent=2).encode()


def read_beside(path: Path) -> dict[str, Any]:
    file = path.with_name(PATTERN_FILE)
    return json.loads(file.read_text("utf-8-sig")) if file.is_file() else {}


def pattern_named(given: str) -> str:
    """The regular expression, as the tokenizers library must be given it."""
    name = re.sub(r"[-_ ]|base$", "", given.strip().lower())
    for known, pattern in NAMED.items():
        if name == re.sub(r"_|base$", "", known):
            return pattern
    if re.fullmatch(r"[\w -]+", given):
        raise InputError(
            "{pattern} is no pattern's name. Give a regular expression, or one of: {names}.",
            pattern=repr(given),
            names=", ".join(NAMED),
        )
    # tokenizers reads {1,3}+ as "one or more groups of up to three", and $ as any line's end.
    pattern = re.sub(r"(\{\d+(?:,\d*)?\})\+", r"\1", given)
    return re.sub(r"(?<!\\)\$(?=[|)]|$)", r"\\z", pattern)


def check_keeps_text(pattern: str) -> None:
    """tiktoken drops whatever its pattern does not match."""
    try:
        missed = tokenizers.pre_tokenizers.Split(tokenizers.Regex(pattern), "removed")
    except Exception as error:  # The library has no class for its errors.
        raise InputError(
            "The pattern is not a usable regular expression ({reason}). Mend it, or give one of: "
            "{names}.",
            reason=str(error)[:200],
            names=", ".join(NAMED),
        ) from error
    if dropped := "".join(piece for piece, _ in missed.pre_tokenize_str(_EVERY_SORT)):
        raise InputError(
            "The pattern does not match {text}, so such text would be dropped. Give the pattern "
            "that came with the file, or one of: {names}.",
            text=repr(dropped[:20]),
            names=", ".join(NAMED),
        )
