"""The components around a model: normalizer, pre-tokenizer, post-processor and decoder.

A step is written as in tokenizer.json, so one that we know nothing about can travel along.

tokenizers starts its merges from single characters. So a definition writes </w> as one
character, which its normalizer puts after each word.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tokenizers import normalizers

Component = Mapping[str, Any]
Place = tuple[str | int, int]
"""In a template: a special token, or the number of a text; and then its token type."""

GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
LLAMA3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN2_PATTERN = LLAMA3_PATTERN.replace("{1,3}", "")
NFC: Component = {"type": "NFC"}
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
"""Puts ▁ before a text whose spaces are already ▁, but not after an added token.

One Metaspace would put none before a text that starts with a space, as SentencePiece does.
"""
JOIN_BYTES: list[Component] = [{"type": "ByteFallback"}, {"type": "Fuse"}]
"""The decoders of a model with byte fallback."""
_MEMBERS = ("normalizers", "pretokenizers", "processors", "decoders")

_PLAIN = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_MOVED = [value for value in range(256) if value not in _PLAIN]
BYTE_ALPHABET = [
    chr(value if value in _PLAIN else 256 + _MOVED.index(value)) for value in range(256)
]
"""By byte value."""
_WRITE = str.maketrans(dict(zip(map(chr, range(256)), BYTE_ALPHABET, strict=True)))
_READ = str.maketrans(
    {
        **dict.fromkeys(map(chr, _MOVED), "\uffff"),
        **{c: chr(v) for v, c in enumerate(BYTE_ALPHABET)},
    }
)


END = "</w>"
END_CHARACTER = "␃"
WORD_END_PATTERN = r"(?<=\S)(?=\s|\z)"
AT_WHITESPACE: Component = {"type": "WhitespaceSplit"}
DECODER: Component = {"type": "BPEDecoder", "suffix": END_CHARACTER}


@dataclass(frozen=True)
class TextRules:
    nfkc: bool = False
    lowercase: bool = False
    symbols: tuple[str, ...] = ()
    """Strings that are never split, as they read after normalising."""

    @cached_property
    def normalizer(self) -> Any:
        """The normaliser of tokenizer.json. Counting uses it too: Python's own differs."""
        steps = [normalizers.NFKC()] if self.nfkc else []
        if self.lowercase:
            steps.append(normalizers.Lowercase())
        return normalizers.Sequence(steps) if steps else None

    @cached_property
    def _symbol_pattern(self) -> re.Pattern[str]:
        longest_first = sorted(self.symbols, key=len, reverse=True)
        return re.compile(f"({'|'.join(map(re.escape, longest_first))})")

    def normalize(self, text: str) -> str:
        return self.normalizer.normalize_str(text) if self.normalizer else text

    def split(self, text: str) -> list[str]:
        """Text at the even places and symbols at the odd: "a<br>b" gives "a", "<br>", "b"."""
        return self._symbol_pattern.split(text) if self.symbols else [text]


def component_of(component: Any) -> Component:
    """An object of the tokenizers library, written as a step."""
    return json.loads(component.__getstate__())


def normalizer_of(rules: TextRules) -> Component | None:
    return component_of(rules.normalizer) if rules.normalizer else None


def replacing(pattern: Component, content: str) -> Component:
    return {"type": "Replace", "pattern": pattern, "content": content}


def split_by(pattern: str, drop_rest: bool = False) -> Component:
    """Each match of `pattern` is a piece. So is the text between two, unless it is dropped."""
    behavior = "Removed" if drop_rest else "Isolated"
    return {
        "type": "Split",
        "pattern": {"Regex": pattern},
        "behavior": behavior,
        "invert": drop_rest,
    }


def pre_tokenizers(*steps: Component) -> Component:
    return {"type": "Sequence", "pretokenizers": list(steps)}


def template_processing(
    before: Sequence[str], after: Sequence[str], ids: Mapping[str, int]
) -> Component | None:
    """The post-processor that puts tokens around each text, as Llama's puts <s> before it."""

    single: list[Place] = [
        *((token, 0) for token in before),
        (0, 0),
        *((token, 0) for token in after),
    ]
    second = [(1 if entry == 0 else entry, 1) for entry, _ in single]
    return template(single, [*single, *second], ids) if before or after else None


def template(single: Sequence[Place], pair: Sequence[Place], ids: Mapping[str, int]) -> Component:
    """The post-processor that fills these places for one text, and for two."""

    def written(entry: str | int, type_id: int) -> Component:
        if isinstance(entry, str):
            return {"SpecialToken": {"id": entry, "type_id": type_id}}
        return {"Sequence": {"id": "AB"[entry], "type_id": type_id}}

    tokens = [entry for entry, _ in (*single, *pair) if isinstance(entry, str)]
    return {
        "type": "TemplateProcessing",
        "single": [written(*place) for place in single],
        "pair": [written(*place) for place in pair],
        "special_tokens": {t: {"id": t, "ids": [ids[t]], "tokens": [t]} for t in tokens},
    }


def prepends_space(step: Component) -> bool:
    if step["type"] == "Metaspace":
        return step.get("prepend_scheme") != "never" and step.get("add_prefix_space", True)
    return step["type"] == "Prepend" and step["prepend"] == "▁"


def split_patterns(pre_tokenizer: Component | None) -> tuple[str, ...] | None:
    """The patterns that a byte-level pre-tokenizer cuts text by, in turn, if it does no more."""
    patterns = []
    for step in flattened(pre_tokenizer):
        if step["type"] == "ByteLevel" and not step.get("add_prefix_space"):
            patterns += [GPT2_PATTERN] if step.get("use_regex", True) else []
        elif step["type"] == "Digits":
            patterns.append(r"\p{N}" if step["individual_digits"] else r"\p{N}+")
        elif step["type"] == "Split" and _keeps_matches(step):
            patterns.append(step["pattern"]["Regex"])
        else:
            return None
    return tuple(patterns)


def _keeps_matches(split: Component) -> bool:
    """Whether each match of a regular expression becomes a piece of its own."""
    keeping = (split["behavior"], split["invert"]) in (("Isolated", False), ("Removed", True))
    return keeping and "Regex" in split["pattern"]


def flattened(step: Component | None) -> Iterator[Component]:
    """The steps of a sequence in order, or the one step itself."""
    if step and step.get("type") == "Sequence":
        for member in next(step[name] for name in _MEMBERS if name in step):
            yield from flattened(member)
    elif step:
        yield step


def with_new_ids(post_processor: Component, id_of: Callable[[str], int]) -> Component:
    """A post-processor names its special tokens together with their ids."""
    step = dict(post_processor)
    if "processors" in step:
        step["processors"] = [with_new_ids(member, id_of) for member in step["processors"]]
    for role in {"cls", "sep"} & step.keys():
        token = step[role][0]
        step[role] = [token, id_of(token)]
    if "special_tokens" in step:
        step["special_tokens"] = {
            name: {**entry, "ids": [id_of(token) for token in entry["tokens"]]}
            for name, entry in step["special_tokens"].items()
        }
    return step


def to_byte_level(data: bytes) -> str:
    return data.decode("latin-1").translate(_WRITE)


def from_byte_level(token: str) -> bytes:
    """A token with other characters, such as an added one, stands for its own text."""
    try:
        return token.translate(_READ).encode("latin-1")
    except UnicodeEncodeError:
        return token.encode()


MARKING = replacing({"Regex": WORD_END_PATTERN}, END_CHARACTER)


def word_end_components(normalizer: Component | None = None) -> dict[str, Component]:
    """Those of a definition whose words end in END_CHARACTER."""
    first = [*flattened(normalizer)]
    marking = {"type": "Sequence", "normalizers": [*first, MARKING]} if first else MARKING
    return {"normalizer": marking, "pre_tokenizer": AT_WHITESPACE, "decoder": DECODER}


def as_written(token: str) -> str:
    """low␃ is written low</w>."""
    return token.replace(END_CHARACTER, END)


def as_held(token: str) -> str:
    return token.replace(END, END_CHARACTER)
