"""The split pattern of a byte-level BPE, which a .tiktoken file or a merges.txt does not hold.

The user gives it by name or as a regular expression, or it comes from an export's pattern.json.
"""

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

_CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++\z|\s*[\r\n]|\s+(?!\S)|\s"
)
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_BEFORE_WORD = r"[^\r\n\p{L}\p{N}]?"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_O200K = (
    rf"{_BEFORE_WORD}{_UPPER}*{_LOWER}+{_CONTRACTION}"
    rf"|{_BEFORE_WORD}{_UPPER}+{_LOWER}*{_CONTRACTION}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_UPPER_NOT_HAN = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
_LOWER_NOT_HAN = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
_KIMI = (
    rf"[\p{{Han}}]+|{_BEFORE_WORD}{_UPPER_NOT_HAN}*{_LOWER_NOT_HAN}+{_CONTRACTION}"
    rf"|{_BEFORE_WORD}{_UPPER_NOT_HAN}+{_LOWER_NOT_HAN}*{_CONTRACTION}"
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
"""The patterns that users can give by name."""
_VARIED_TEXT = (
    "It's A  river,\tno. 12345 (x_y)!\r\n\n 河边，パン１２。 किताब ｶﾞ é́ ½ 😀 \u3000\x00\u200b end "
)


def pattern_named(given: str) -> str:
    """Turn a name or a tiktoken pattern into a regular expression for the tokenizers library."""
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
    """Refuse a pattern that misses some text, because tiktoken would drop that text."""
    try:
        missed = tokenizers.pre_tokenizers.Split(tokenizers.Regex(pattern), "removed")
    except Exception as error:  # The library has no class for its errors.
        raise InputError(
            "The pattern is not a usable regular expression ({reason}). Fix it, or give one of: "
            "{names}.",
            reason=str(error)[:200],
            names=", ".join(NAMED),
        ) from error
    if dropped := "".join(piece for piece, _ in missed.pre_tokenize_str(_VARIED_TEXT)):
        raise InputError(
            "The pattern does not match {text}, so such text would be dropped. Give the pattern "
            "that came with the file, or one of: {names}.",
            text=repr(dropped[:20]),
            names=", ".join(NAMED),
        )


def byte_level_definition(
    model: BPE,
    pattern: str,
    specials: Collection[str],
    roles: Mapping[str, str],
    rules: TextRules | None = None,
    drop_rest: bool = False,
) -> Definition:
    """Build a byte-level BPE. `drop_rest` drops text that the pattern misses, as tiktoken does."""
    pre_tokenizer = components.pre_tokenizers(
        components.split_by(pattern, drop_rest), components.BYTE_LEVEL
    )
    return Definition.of(
        model, specials, roles, rules, pre_tokenizer=pre_tokenizer, decoder=components.BYTE_LEVEL
    )


# pattern.json

PATTERN_FILE = "pattern.json"
CANNOT_HOLD = say("the format cannot hold its normalising, its symbols or its way of splitting")


def read_beside(path: Path) -> dict[str, Any]:
    """Return the values of the pattern.json beside a file, or an empty dict."""
    file = path.with_name(PATTERN_FILE)
    return json.loads(file.read_text("utf-8-sig")) if file.is_file() else {}


def write(definition: Definition, **more: Any) -> bytes:
    """Return the pattern.json of an export. `more` adds or replaces keys."""
    settings = {"pattern": pattern_of(definition), "special_tokens": definition.specials}
    return json.dumps(settings | more, ensure_ascii=False, indent=2).encode()


def pattern_of(definition: Definition) -> str | None:
    """Return the definition's pattern, if its pre-tokenizer applies exactly one."""
    patterns = components.split_patterns(definition.pre_tokenizer) or ()
    is_one = len(patterns) == 1 and not definition.has_pre_tokenizer("Digits")
    return patterns[0] if is_one else None


def refusal(definition: Definition) -> Message | None:
    """Return why a vocabulary and a pattern cannot hold this tokenizer, if that is so."""
    if not definition.is_byte_level:
        return say("the format holds only byte-level BPE")
    if definition.normalizer or definition.symbols or pattern_of(definition) is None:
        return CANNOT_HOLD
    return None
