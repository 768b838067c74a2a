"""How text is split into pre-tokens. No learned token crosses the boundary of one.

A `PreTokenizer` is a value, and keys the tables of counts: kinds with equal ones share a table.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import Any, ClassVar

import numpy as np
import regex
import tokenizers
from numpy.typing import NDArray
from tokenizers import Regex, normalizers

from tokenizer_core import native
from tokenizer_core.base.unicode import code_points, text_of
from tokenizer_core.native.characters import (
    DIGIT,
    HAN,
    LETTER,
    MARK,
    MAX_PRETOKEN,
    OTHER,
    SEPARATOR,
    SPACE,
    ClassTable,
)
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.components import BYTE_LEVEL, Component, TextRules, from_byte_level
from tokenizer_core.tokenizer.definition import Definition, JiebaSplit
from tokenizer_core.tokenizer.jieba import UserWord, word_segmenter
from tokenizer_core.tokenizer.models import BPE
from tokenizer_core.tokenizer.pretoken_counts import PretokenCounter, PretokenCounts

NEVER_TOKENS = "▁\0"
"""A SentencePiece model reads the first as a space and refuses the second."""
DIGIT_GROUP = 1
"""The most digits in a token. With no pre-tokenizer, only 1 splits every number alike."""
BYTE_DIGIT_GROUP = 3
"""The same for byte-level BPE, whose pre-tokenizer splits numbers into such groups."""

_RUN_PATTERNS = {
    SEPARATOR: f"[{NEVER_TOKENS}]",
    HAN: r"[\p{Han}\p{Hiragana}\p{Katakana}ー]",
    MARK: r"[\p{M}\u200c\u200d]",
    LETTER: r"\p{L}",
    DIGIT: r"\p{N}",
    SPACE: r"\s",
    OTHER: r".",
}
_RUN_CLASS = regex.compile("|".join(f"({pattern})" for pattern in _RUN_PATTERNS.values()))
_SPACED_WORD = regex.compile(r"[^\p{White_Space}\0]+")
_USUAL_PATTERNS = (components.GPT2_PATTERN, components.LLAMA3_PATTERN, components.QWEN2_PATTERN)
"""These match every character, so `regex.findall` can run them, several times as fast."""


class NormalizedText:
    """A block of documents, with what several pre-tokenizers need from it worked out once.

    A NUL stands between documents and in place of each symbol. It is in no pre-token.
    """

    def __init__(self, normalized: str, rules: TextRules) -> None:
        self.text = "\0".join(rules.split(normalized)[::2])
        self.points = points = code_points(self.text)
        self.word_ends = cache(lambda dictionary, hmm: word_segmenter(dictionary, hmm).ends(points))


@dataclass(frozen=True, kw_only=True)
class PreTokenizer(ABC):
    rules: TextRules = field(default_factory=TextRules)
    """The normalizer and the symbols, which are applied first."""
    digit_group: int = DIGIT_GROUP
    """The most digits in a learned token. Where a pre-token holds more, its kind sees to this."""

    kernels: ClassVar[tuple[str, ...]] = ()
    """The modules of native/ that it needs, besides those that all counting needs."""
    training_bytes: ClassVar[int]
    """A trainer's peak memory for each character and pre-token of the table, on the text that
    costs most: all Han, and never repeating. `benchmarks/scale.py budget` checks these figures."""
    can_hold_clauses: ClassVar[bool] = True
    """Whether a pre-token can be a whole clause of Chinese, which `privacy` then counts once."""
    keeps_numbers_whole: ClassVar[bool] = False
    """Whether `privacy` must split its numbers into groups of `digit_group`."""

    @abstractmethod
    def count(self, block: NormalizedText) -> PretokenCounts: ...

    def components(self) -> dict[str, Any]:
        """The fields of a `Definition` that split text in this way when it is encoded.

        There are none where the split is only a rule of training.
        """
        return {}


class Characters(PreTokenizer):
    """Each character by itself. This table is always counted, and is never sampled."""

    training_bytes = 0
    can_hold_clauses = False

    def count(self, block: NormalizedText) -> PretokenCounts:
        points, counts = native.pretokens.point_counts(block.points)
        kept = ~np.isin(points, code_points(NEVER_TOKENS))
        return PretokenCounts(points[kept], np.arange(np.count_nonzero(kept) + 1), counts[kept])


class ScriptRuns(PreTokenizer):
    """Runs of one class of character: 我爱 BPE！ gives "我爱", " BPE" and "！"."""

    training_bytes = 32

    def count(self, block: NormalizedText) -> PretokenCounts:
        text = block.points
        classes = _RUN_CLASSES.covering(text)
        spans = native.pretokens.pretoken_spans(text, classes, self.digit_group, MAX_PRETOKEN)
        return _counted(text, spans)


@dataclass(frozen=True, kw_only=True)
class JiebaWords(PreTokenizer):
    """我爱 BPE gives "我", "爱", " " and "BPE"."""

    dictionary: tuple[UserWord, ...] = ()
    hmm: bool = True

    kernels = ("words",)
    training_bytes = 90
    can_hold_clauses = False

    def count(self, block: NormalizedText) -> PretokenCounts:
        return self._words(block, 0)  # With 0, the kernel leaves the words as jieba gave them.

    def components(self) -> dict[str, Any]:
        return {"jieba": JiebaSplit(self.rules, self.dictionary, self.hmm)}

    def _words(self, block: NormalizedText, digit_group: int) -> PretokenCounts:
        text = block.points
        ends = block.word_ends(self.dictionary, self.hmm)
        classes = _RUN_CLASSES.covering(text)
        return _counted(text, native.pretokens.word_spans(text, classes, ends, digit_group))


class WordGuided(JiebaWords):
    """jieba's words, with spaces and digits as in `ScriptRuns`: "我", "爱" and " BPE"."""

    training_bytes = 32

    def count(self, block: NormalizedText) -> PretokenCounts:
        return self._words(block, self.digit_group)

    def components(self) -> dict[str, Any]:
        return {}


class Whitespace(PreTokenizer):
    """What stands between whitespace, however long: a line of Chinese can be one pre-token."""

    training_bytes = 40

    def count(self, block: NormalizedText) -> PretokenCounts:
        return PretokenCounts.from_counts(Counter(_SPACED_WORD.findall(block.text)))

    def components(self) -> dict[str, Any]:
        return components.word_end_components(components.normalizer_of(self.rules))


@dataclass(frozen=True, kw_only=True)
class BytePattern(PreTokenizer):
    """The split of byte-bpe: `byte_pattern`, run by a kernel."""

    digit_group: int = BYTE_DIGIT_GROUP

    training_bytes = 85

    def count(self, block: NormalizedText) -> PretokenCounts:
        text = block.points
        classes = PATTERN_CLASSES.covering(text)
        return _counted(
            text, native.pretokens.pretoken_spans(text, classes, self.digit_group, len(text))
        )

    def components(self) -> dict[str, Any]:
        split = components.split_by(byte_pattern(self.digit_group))
        return {"pre_tokenizer": components.pre_tokenizers(split, BYTE_LEVEL)}


@dataclass(frozen=True, kw_only=True)
class FamilySplit(PreTokenizer):
    """The split of a model family, given as the components of its tokenizer.json."""

    normalizer: Component | None = field(hash=False)
    component: Component = field(hash=False)
    digit_group: int = BYTE_DIGIT_GROUP

    training_bytes = 85
    keeps_numbers_whole = True  # As GPT-2's pattern does, however long the number is.

    def count(self, block: NormalizedText) -> PretokenCounts:
        empty = Definition(model=BPE(vocab={}), **self.components())
        library = tokenizers.Tokenizer.from_str(empty.to_json())
        texts = block.text.split("\0")
        if library.normalizer:
            texts = [*map(library.normalizer.normalize_str, texts)]
        patterns = components.split_patterns(self.component) or ()
        if len(patterns) == 1 and patterns[0] in _USUAL_PATTERNS:
            found = chain.from_iterable(map(regex.compile(patterns[0]).findall, texts))
            return PretokenCounts.from_counts(Counter(found))
        split = chain.from_iterable(map(library.pre_tokenizer.pre_tokenize_str, texts))
        written = Counter(pretoken for pretoken, _ in split)
        return PretokenCounts.from_counts(
            {from_byte_level(each).decode(errors="replace"): n for each, n in written.items()}
        )

    def components(self) -> dict[str, Any]:
        return {"normalizer": self.normalizer, "pre_tokenizer": self.component}


def byte_pattern(digit_group: int) -> str:
    """How byte-bpe splits text. Marks stay with their letters, and nothing is missed.

    It has no possessive repeat, which tokenizers and tiktoken read differently, and no long
    counted one, which tiktoken cannot compile.
    """
    digits = rf"\p{{N}}{{1,{digit_group}}}"
    return r" ?[\p{L}\p{M}]+|" + digits + r"| ?[^\s\p{L}\p{M}\p{N}][^\s\p{L}\p{N}]*|\s+"


def word_classes(characters: Sequence[str]) -> dict[str, int]:
    """The class of each character that can be part of a word. A mark counts as a letter."""
    points = code_points("".join(characters))
    found = zip(characters, _RUN_CLASSES.covering(points)[points].tolist(), strict=True)
    in_words = {HAN: HAN, LETTER: LETTER, MARK: LETTER, DIGIT: DIGIT}
    return {character: in_words[class_] for character, class_ in found if class_ in in_words}


def _counted(text: NDArray[np.int32], spans: NDArray[np.int32]) -> PretokenCounts:
    counter = PretokenCounter()
    counter.add_spans(text, spans, np.ones(len(spans), np.int64))
    return counter.table()


def _classify_for_runs(points: NDArray[np.int32]) -> list[int]:
    classes = list(_RUN_PATTERNS)
    return [classes[_RUN_CLASS.match(character).lastindex - 1] for character in text_of(points)]


def _classify_as_tokenizers(points: NDArray[np.int32]) -> NDArray[np.int64]:
    """tokenizers will run byte_pattern, and disagrees with `regex` on thousands of characters."""
    found = np.full(len(points), OTHER)
    for class_, pattern in {
        LETTER: r"\p{L}",
        MARK: r"\p{M}",
        DIGIT: r"\p{N}",
        SPACE: r"\s",
    }.items():
        marked = normalizers.Replace(Regex(pattern), "\0").normalize_str(text_of(points))
        found[code_points(marked) == 0] = class_
    found[points == 0] = SEPARATOR
    return found


_RUN_CLASSES = ClassTable(_classify_for_runs)
PATTERN_CLASSES = ClassTable(_classify_as_tokenizers)
