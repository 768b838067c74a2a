"""The components around a model: normalizer, pre-tokenizer, post-processor and decoder.

A component is held as the JSON object that tokenizer.json has for it. A component that this package
knows nothing about therefore survives a load and an export.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tokenizers import normalizers

Component = Mapping[str, Any]
_MEMBER_KEYS = ("normalizers", "pretokenizers", "processors", "decoders")


def flattened(component: Component | None) -> Iterator[Component]:
    """Yield the members of a Sequence in order, or else the component itself."""
    if component and component.get("type") == "Sequence":
        for member in next(component[name] for name in _MEMBER_KEYS if name in component):
            yield from flattened(member)
    elif component:
        yield component


def component_of(component: Any) -> Component:
    """Return the JSON object for a component of the tokenizers library."""
    return json.loads(component.__getstate__())


# Normalizers


@dataclass(frozen=True)
class TextRules:
    """The normalization that a user can choose for training, and the symbols to keep whole."""

    nfkc: bool = False
    lowercase: bool = False
    symbols: tuple[str, ...] = ()
    """Strings that are never split, in their normalized form."""

    @cached_property
    def normalizer(self) -> Any:
        """The normalizer of tokenizers. Counting uses it too, because Python's NFKC differs."""
        members = [normalizers.NFKC()] if self.nfkc else []
        if self.lowercase:
            members.append(normalizers.Lowercase())
        return normalizers.Sequence(members) if members else None

    @cached_property
    def _symbol_pattern(self) -> re.Pattern[str]:
        longest_first = sorted(self.symbols, key=len, reverse=True)
        return re.compile(f"({'|'.join(map(re.escape, longest_first))})")

    def normalize(self, text: str) -> str:
        return self.normalizer.normalize_str(text) if self.normalizer else text

    def split(self, text: str) -> list[str]:
        """Split at the symbols, which get the odd indices: "a<br>b" gives "a", "<br>", "b"."""
        return self._symbol_pattern.split(text) if self.symbols else [text]


def normalizer_of(rules: TextRules) -> Component | None:
    return component_of(rules.normalizer) if rules.normalizer else None


def normalizer_sequence(*members: Component) -> Component:
    return {"type": "Sequence", "normalizers": list(members)}


def replacing(pattern: Component, content: str) -> Component:
    """Return a normalizer or decoder that replaces each match of `pattern` with `content`."""
    return {"type": "Replace", "pattern": pattern, "content": content}


NFC: Component = {"type": "NFC"}
DUMMY_PREFIX: Component = {"type": "Prepend", "prepend": "▁"}
ESCAPE_SPACES = replacing({"String": " "}, "▁")


def prepends_space(component: Component) -> bool:
    """Whether the component puts SentencePiece's dummy prefix, ▁, before a text."""
    if component["type"] == "Metaspace":
        is_never = component.get("prepend_scheme") == "never"
        return not is_never and component.get("add_prefix_space", True)
    return component["type"] == "Prepend" and component["prepend"] == "▁"


# Pre-tokenizers and decoders

GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
LLAMA3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN2_PATTERN = LLAMA3_PATTERN.replace("{1,3}", "")
WHITESPACE_SPLIT: Component = {"type": "WhitespaceSplit"}
BYTE_LEVEL: Component = {
    "type": "ByteLevel",
    "add_prefix_space": False,
    "trim_offsets": False,
    "use_regex": False,
}
PREFIX_ONCE: Component = {
    "type": "Sequence",
    "pretokenizers": [
        {"type": "Metaspace", "replacement": " ", "prepend_scheme": "first", "split": False},
        {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "never", "split": False},
    ],
}
"""This pre-tokenizer puts ▁ before a text whose spaces are already ▁, but not after an added token.

SentencePiece also puts ▁ before a text that starts with a space. A single Metaspace would not.
"""
JOIN_BYTES: list[Component] = [{"type": "ByteFallback"}, {"type": "Fuse"}]
"""These decoders turn byte fallback tokens back into text."""


def pre_tokenizers(*members: Component) -> Component:
    return {"type": "Sequence", "pretokenizers": list(members)}


def split_by(pattern: str, drop_rest: bool = False) -> Component:
    """Return a pre-tokenizer that makes each match of `pattern` a pre-token.

    The text between two matches is a pre-token too, unless `drop_rest` discards it.
    """
    behavior = "Removed" if drop_rest else "Isolated"
    return {
        "type": "Split",
        "pattern": {"Regex": pattern},
        "behavior": behavior,
        "invert": drop_rest,
    }


def split_patterns(pre_tokenizer: Component | None) -> tuple[str, ...] | None:
    """Return the patterns that a byte-level pre-tokenizer applies, in order.

    The result is None if the pre-tokenizer does anything besides splitting by patterns.
    """
    patterns = []
    for component in flattened(pre_tokenizer):
        if component["type"] == "ByteLevel" and not component.get("add_prefix_space"):
            patterns += [GPT2_PATTERN] if component.get("use_regex", True) else []
        elif component["type"] == "Digits":
            patterns.append(r"\p{N}" if component["individual_digits"] else r"\p{N}+")
        elif component["type"] == "Split" and _keeps_matches(component):
            patterns.append(component["pattern"]["Regex"])
        else:
            return None
    return tuple(patterns)


def _keeps_matches(split: Component) -> bool:
    """Whether a Split makes each match of a regular expression a pre-token."""
    keeping = (split["behavior"], split["invert"]) in (("Isolated", False), ("Removed", True))
    return keeping and "Regex" in split["pattern"]


# Post-processors

TemplateEntry = tuple[str | int, int]
"""A special token or the index of an input text, together with its token type id."""


def template_processing(
    before: Sequence[str], after: Sequence[str], ids: Mapping[str, int]
) -> Component | None:
    """Return a post-processor that puts tokens around each text, or None if there are none."""
    single: list[TemplateEntry] = [
        *((token, 0) for token in before),
        (0, 0),
        *((token, 0) for token in after),
    ]
    second = [(1 if entry == 0 else entry, 1) for entry, _ in single]
    return template(single, [*single, *second], ids) if before or after else None


def template(
    single: Sequence[TemplateEntry], pair: Sequence[TemplateEntry], ids: Mapping[str, int]
) -> Component:
    """Return a post-processor with one template for a single text and one for a pair."""

    def written(entry: str | int, type_id: int) -> Component:
        if isinstance(entry, str):
            return {"SpecialToken": {"id": entry, "type_id": type_id}}
        return {"Sequence": {"id": "AB"[entry], "type_id": type_id}}

    tokens = [entry for entry, _ in (*single, *pair) if isinstance(entry, str)]
    return {
        "type": "TemplateProcessing",
        "single": [written(*entry) for entry in single],
        "pair": [written(*entry) for entry in pair],
        "special_tokens": {t: {"id": t, "ids": [ids[t]], "tokens": [t]} for t in tokens},
    }


def with_new_ids(post_processor: Component, id_of: Callable[[str], int]) -> Component:
    """Return the post-processor with the ids of its special tokens taken from `id_of`."""
    component = dict(post_processor)
    if "processors" in component:
        component["processors"] = [
            with_new_ids(member, id_of) for member in component["processors"]
        ]
    for role in {"cls", "sep"} & component.keys():
        token = component[role][0]
        component[role] = [token, id_of(token)]
    if "special_tokens" in component:
        component["special_tokens"] = {
            name: {**entry, "ids": [id_of(token) for token in entry["tokens"]]}
            for name, entry in component["special_tokens"].items()
        }
    return component


# The alphabet of byte-level BPE

_PRINTABLE_BYTES = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_SHIFTED_BYTES = [value for value in range(256) if value not in _PRINTABLE_BYTES]
BYTE_ALPHABET = [
    chr(value if value in _PRINTABLE_BYTES else 256 + _SHIFTED_BYTES.index(value))
    for value in range(256)
]
"""The character that stands for each byte value in a byte-level vocabulary, as GPT-2 chose them."""
_TO_ALPHABET = str.maketrans(dict(zip(map(chr, range(256)), BYTE_ALPHABET, strict=True)))
_FROM_ALPHABET = str.maketrans(
    {
        **dict.fromkeys(map(chr, _SHIFTED_BYTES), "\uffff"),
        **{c: chr(v) for v, c in enumerate(BYTE_ALPHABET)},
    }
)


def to_byte_level(data: bytes) -> str:
    """Write bytes in BYTE_ALPHABET."""
    return data.decode("latin-1").translate(_TO_ALPHABET)


def from_byte_level(token: str) -> bytes:
    """Return a token's bytes. A token outside BYTE_ALPHABET, such as an added one, is UTF-8."""
    try:
        return token.translate(_FROM_ALPHABET).encode("latin-1")
    except UnicodeEncodeError:
        return token.encode()


# The word ends of classic BPE

END = "</w>"
END_CHARACTER = "␃"
"""A classic BPE stores </w> as this one character, because tokenizers starts from characters."""
WORD_END_PATTERN = r"(?<=\S)(?=\s|\z)"
MARK_WORD_ENDS = replacing({"Regex": WORD_END_PATTERN}, END_CHARACTER)


def word_end_components(normalizer: Component | None = None) -> dict[str, Component]:
    """Return the components of a classic BPE, which marks word ends after `normalizer` has run."""
    first = [*flattened(normalizer)]
    return {
        "normalizer": normalizer_sequence(*first, MARK_WORD_ENDS) if first else MARK_WORD_ENDS,
        "pre_tokenizer": WHITESPACE_SPLIT,
        "decoder": {"type": "BPEDecoder", "suffix": END_CHARACTER},
    }


def as_written(token: str) -> str:
    """Return a stored token as users see it: "low␃" gives "low</w>"."""
    return token.replace(END_CHARACTER, END)


def as_stored(token: str) -> str:
    """Return a token as a definition stores it: "low</w>" gives "low␃"."""
    return token.replace(END, END_CHARACTER)
