"""A tokenizer's figures on test text. Counts are added up first and divided last."""

import heapq
import math
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import regex
from numpy.typing import NDArray

from tokenizer_core.base.errors import InputError
from tokenizer_core.base.processes import map_on_all_cores
from tokenizer_core.base.resources import MB, Resources
from tokenizer_core.base.unicode import code_points
from tokenizer_core.corpus.corpus import corpus_of
from tokenizer_core.corpus.documents import Batch, blocks_of, texts_in
from tokenizer_core.corpus.file_splits import LINES
from tokenizer_core.corpus.passes import Reporter, accumulate
from tokenizer_core.evaluation import statistics
from tokenizer_core.tokenizer.encoding import BatchEncoding, Status
from tokenizer_core.tokenizer.jieba import word_cutter
from tokenizer_core.tokenizer.tokenizer import Tokenizer, cover, lost_characters

RENYI_ORDER = 2.5
_LISTED_UNITS = 30
_COUNTED_UNITS = 200_000

_BATCH_BYTES = 100 * MB
"""What one tokenizer takes to measure one batch."""

_WHITESPACE = np.array([point for point in range(0x3001) if chr(point).isspace()])
_SPACED = regex.compile(r"(?V1)[[\p{L}\p{N}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]]")
_BATCH_CHARACTERS = 250_000
_LONGEST_MEAN_WORD = 10


@dataclass(frozen=True)
class Metrics:
    """docs/metrics.md defines each. What cannot be measured is None, never 0."""

    tokens: int | None = None
    chars_per_token: float | None = None
    chars_per_token_interval: tuple[float, float] | None = None
    bytes_per_token: float | None = None
    oov_rate: float | None = None
    lost_rate: float | None = None
    round_trip_rate: float | None = None
    split_char_rate: float | None = None
    single_char_token_rate: float | None = None
    vocab_used_rate: float | None = None
    renyi_efficiency: float | None = None
    bits_per_byte: float | None = None
    bits_per_byte_interval: tuple[float, float] | None = None
    bits_per_byte_characters: int | None = None
    word_f1: float | None = None
    word_f1_reference: str | None = None


@dataclass(frozen=True)
class Measurement:
    """The metrics, and the detail that comparing two tokenizers needs."""

    metrics: Metrics
    documents: int = 0
    characters: list[int] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    """Both for each document, or for each group of documents where there are many."""
    oov_units: list[tuple[str, int]] = field(default_factory=list)
    bits: list[int] = field(default_factory=list)
    """Under the quality estimate, for each block of the test text."""
    is_from_sample: bool = False
    """Whether there was more training text than the quality estimate learned from."""


@dataclass(frozen=True)
class MeasuredText:
    """Test documents, with what every tokenizer's figures need from them worked out once."""

    documents: Sequence[str]
    words: Sequence[str] | None = None
    """The gold words and the spaces between them, which join up to the documents."""

    @cached_property
    def text(self) -> str:
        return "".join(self.documents)

    @cached_property
    def _visible_before(self) -> NDArray[np.int32]:
        is_visible = ~np.isin(code_points(self.text), _WHITESPACE)
        return np.cumsum(np.append(False, is_visible), dtype=np.int32)

    def span_keys(self, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> NDArray[np.int64]:
        """One number for each distinct span, blind to whitespace: " the" is the word "the"."""
        starts = self._visible_before[starts].astype(np.int64)
        ends = self._visible_before[ends].astype(np.int64)
        keys = np.sort((starts << 32 | ends)[starts < ends])
        return keys[np.diff(keys, prepend=-1) != 0]

    @cached_property
    def word_keys(self) -> NDArray[np.int64]:
        if self.words is None:
            cutter = word_cutter((), True)
            ends = np.concatenate([cutter.ends(code_points(text)) for text in self.documents])
            bounds = np.flatnonzero(np.append(True, ends))
        else:
            bounds = np.cumsum([0, *map(len, self.words)], dtype=np.int64)
        return self.span_keys(bounds[:-1], bounds[1:])


@dataclass
class MetricCounts:
    """One tokenizer's counts. Those of consecutive stretches of text add up."""

    frequencies: NDArray[np.int64]
    sums: Counter[str] = field(default_factory=Counter)
    groups: NDArray[np.int64] = field(default_factory=lambda: statistics.grouped([[], []]))
    """A row of characters and a row of tokens, with the documents dealt into columns."""
    units: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self:
        return cls(np.zeros(tokenizer.vocab_size, np.int64))

    def add(self, later: "MetricCounts") -> None:
        self.groups += np.roll(later.groups, self.sums["documents"], axis=1)
        self.frequencies += later.frequencies
        self.sums.update(later.sums)
        self.units.update(later.units)
        # Only the commonest units are listed, and no rate is worked out from them.
        if len(self.units) > _COUNTED_UNITS:
            self.units = Counter(dict(self.units.most_common(_COUNTED_UNITS // 4)))

    def measurement(self, tokenizer: Tokenizer, gold: MeasuredText | None) -> Measurement:
        sums = self.sums
        documents = self.sums["documents"]
        by_group = self.groups[:, :documents].tolist()
        characters, tokens = map(sum, by_group)
        if not characters:
            return Measurement(Metrics())
        words = _matches(tokenizer.tokenize(gold.documents), gold) if gold else sums
        metrics = Metrics(
            tokens=tokens,
            chars_per_token=characters / tokens if tokens else None,
            chars_per_token_interval=statistics.interval(*by_group) if tokens else None,
            bytes_per_token=sums["bytes"] / tokens if tokens else None,
            oov_rate=sums["oov"] / characters,
            lost_rate=sums["lost"] / characters,
            round_trip_rate=sums["exact"] / documents,
            split_char_rate=sums["split"] / characters,
            single_char_token_rate=sums["single"] / tokens if tokens else None,
            vocab_used_rate=float(np.mean(self.frequencies > 0)),
            renyi_efficiency=_renyi_efficiency(self.frequencies),
            word_f1=2 * words["matched"] / words["spans"] if words["spans"] else None,
            word_f1_reference=("gold" if gold else "jieba") if words["spans"] else None,
        )
        units = heapq.nsmallest(_LISTED_UNITS, self.units.items(), key=lambda u: (-u[1], u[0]))
        return Measurement(metrics, documents, by_group[0], by_group[1], units)


def counts_of(tokenizer: Tokenizer, batch: MeasuredText, against_jieba: bool) -> MetricCounts:
    cuts = tokenizer.tokenize(batch.documents)
    text = batch.text
    lengths = [len(document) for document in batch.documents]
    decoded = tokenizer.backend.decode(cuts.rows())
    exact = [back == sent for back, sent in zip(decoded, batch.documents, strict=True)]
    missing = cover(cuts, cuts.status != Status.KNOWN, len(text)) > 0
    sums = Counter(
        documents=len(lengths),
        bytes=len(text.encode()),
        exact=sum(exact),
        lost=int(np.sum(lost_characters(tokenizer, batch.documents, cuts))),
        oov=int(np.sum(missing)),
        split=int(np.sum(cover(cuts, slice(None), len(text)) > 1)),
        single=int(np.sum(cuts.ends - cuts.starts <= 1)),
    )
    # Scoring jieba's words against jieba would only flatter them.
    if against_jieba and not tokenizer.definition.jieba:
        sums.update(_matches(cuts, batch))
    characters = (text[place] for place in np.flatnonzero(missing).tolist())
    return MetricCounts(
        np.bincount(cuts.ids, minlength=tokenizer.vocab_size),
        sums,
        statistics.grouped([lengths, cuts.lengths.tolist()]),
        Counter(characters if cuts.units is None else cuts.units),
    )


def _matches(cuts: BatchEncoding, batch: MeasuredText) -> Counter[str]:
    found = batch.span_keys(cuts.starts, cuts.ends)
    shared = np.intersect1d(found, batch.word_keys, assume_unique=True)
    return Counter(matched=len(shared), spans=len(found) + len(batch.word_keys))


def _renyi_efficiency(frequencies: NDArray[np.int64]) -> float | None:
    if not frequencies.any() or len(frequencies) < 2:
        return None
    shares = frequencies / frequencies.sum()
    entropy = abs(math.log(np.sum(shares**RENYI_ORDER)) / (1 - RENYI_ORDER))
    return entropy / math.log(len(frequencies))


class Measuring:
    """The fold that adds up each tokenizer's tally. With `gold`, jieba's words are not needed."""

    def __init__(self, tokenizers: Sequence[Tokenizer], gold: bool, at_once: int | None) -> None:
        self._tokenizers = tokenizers
        self._gold = gold
        self._at_once = at_once
        self.tallies = [MetricCounts.of(tokenizer) for tokenizer in tokenizers]

    def read(self, batches: Iterable[Batch]) -> None:
        self.read_texts(measured_texts(texts_in(batches)))

    def read_texts(self, batches: Iterable[MeasuredText]) -> None:
        def measured(item: tuple[MeasuredText, int]) -> tuple[int, MetricCounts]:
            batch, index = item
            return index, counts_of(self._tokenizers[index], batch, against_jieba=not self._gold)

        items = ((batch, index) for batch in batches for index in range(len(self._tokenizers)))
        for index, tally in map_on_all_cores(measured, items, self._at_once):
            self.tallies[index].add(tally)

    def fresh(self) -> Self:
        return type(self)(self._tokenizers, self._gold, self._at_once)

    def summary(self) -> list[MetricCounts]:
        return self.tallies

    def merge(self, summary: list[MetricCounts]) -> None:
        for tally, later in zip(self.tallies, summary, strict=True):
            tally.add(later)

    def measurements(self, gold: MeasuredText | None) -> list[Measurement]:
        pairs = zip(self.tallies, self._tokenizers, strict=True)
        return [tally.measurement(tokenizer, gold) for tally, tokenizer in pairs]


def measure(
    tokenizer: Tokenizer, test: Iterable[MeasuredText], gold: MeasuredText | None = None
) -> Measurement:
    """Measure on the caller's thread. Other tokenizers may share the batches."""
    measuring = Measuring([tokenizer], gold is not None, at_once=1)
    measuring.read_texts(test)
    return measuring.measurements(gold)[0]


def measure_all(
    tokenizers: Sequence[Tokenizer],
    test: Iterable[str],
    gold: MeasuredText | None = None,
    resources: Resources | None = None,
    report: Reporter = lambda share: None,
) -> list[Measurement]:
    """Measure in one pass over `test`, on all cores or on a cluster."""
    resources = resources or Resources()
    measuring = Measuring(tokenizers, gold is not None, resources.at_once(_BATCH_BYTES))
    accumulate(measuring, test, resources.cluster, report)
    return measuring.measurements(gold)


def measured_texts(documents: Iterable[str]) -> Iterable[MeasuredText]:
    return map(MeasuredText, blocks_of(documents, _BATCH_CHARACTERS))


def gold_text(lines: Iterable[str]) -> MeasuredText:
    """ "我 用 Python 3" is the text "我用Python 3": a space stays only where writing has one."""
    sentences = []
    words = []
    unspaced = 0
    for line in lines:
        parts: list[str] = []
        for word in line.split():
            if parts and _SPACED.match(parts[-1][-1]) and _SPACED.match(word[0]):
                parts.append(" ")
            parts.append(word)
        sentences.append("".join(parts))
        words += parts
        unspaced += len(sentences[-1]) if len(parts) < 2 else 0
    # A few spaces, as in a title or an indent, do not make a file segmented.
    characters = sum(map(len, sentences))
    if 2 * unspaced >= characters or characters > _LONGEST_MEAN_WORD * len(words):
        raise InputError(
            "The gold file has no spaces between words. Write a sentence a line, like this: "
            "我 爱 北京 天安门"
        )
    return MeasuredText(sentences, words)


def read_gold(path: str | os.PathLike[str]) -> MeasuredText:
    return gold_text(corpus_of(path, LINES))
