"""A tokenizer's metrics on test text.

Each batch of documents gives `MetricCounts`. Those are added up over batches and workers, and are
divided only at the end, so the metrics do not depend on how the text was split up.
"""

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
from tokenizer_core.tokenizer.jieba import word_segmenter
from tokenizer_core.tokenizer.tokenizer import Tokenizer, cover, lost_characters

RENYI_ORDER = 2.5
_LISTED_UNITS = 30
_COUNTED_UNITS = 200_000
"""How many distinct out-of-vocabulary units are counted. The most frequent are listed."""
_BATCH_CHARACTERS = 250_000
_BATCH_BYTES = 100 * MB
"""The memory that is set aside for measuring one tokenizer on one batch."""
_LONGEST_MEAN_WORD = 10
_WHITESPACE = np.array([point for point in range(0x3001) if chr(point).isspace()])
_SPACED = regex.compile(r"(?V1)[[\p{L}\p{N}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]]")
"""A letter, digit or mark of a script that is written with spaces between words."""


@dataclass(frozen=True)
class Metrics:
    """The fields are defined in docs/metrics.md. What cannot be measured is None, never 0."""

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
    """Like `characters`, a count for each document, or for each group where there are many."""
    oov_units: list[tuple[str, int]] = field(default_factory=list)
    bits: list[int] = field(default_factory=list)
    """The bits that the quality estimate needs for each block of the test text."""
    is_from_sample: bool = False
    """Whether there was more training text than the quality estimate learned from."""


@dataclass(frozen=True)
class MeasuredText:
    """A batch of test documents. It caches what is the same for every tokenizer."""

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
        """A sorted key for each distinct span. Whitespace is ignored, so " the" matches "the"."""
        starts = self._visible_before[starts].astype(np.int64)
        ends = self._visible_before[ends].astype(np.int64)
        keys = np.sort((starts << 32 | ends)[starts < ends])
        return keys[np.diff(keys, prepend=-1) != 0]

    @cached_property
    def word_keys(self) -> NDArray[np.int64]:
        """The `span_keys` of the gold words, or else of jieba's words."""
        if self.words is None:
            segmenter = word_segmenter((), True)
            ends = np.concatenate([segmenter.ends(code_points(text)) for text in self.documents])
            bounds = np.flatnonzero(np.append(True, ends))
        else:
            bounds = np.cumsum([0, *map(len, self.words)], dtype=np.int64)
        return self.span_keys(bounds[:-1], bounds[1:])


def measure_all(
    tokenizers: Sequence[Tokenizer],
    test: Iterable[str],
    gold: MeasuredText | None = None,
    resources: Resources | None = None,
    report: Reporter = lambda share: None,
) -> list[Measurement]:
    """Measure in one pass over `test`, on all cores or on a cluster."""
    resources = resources or Resources()
    accumulator = MetricAccumulator(tokenizers, gold is not None, resources.at_once(_BATCH_BYTES))
    accumulate(accumulator, test, resources.cluster, report)
    return accumulator.measurements(gold)


def measure(
    tokenizer: Tokenizer, test: Iterable[MeasuredText], gold: MeasuredText | None = None
) -> Measurement:
    """Measure one tokenizer on the caller's thread. Other tokenizers may share the batches."""
    accumulator = MetricAccumulator([tokenizer], gold is not None, at_once=1)
    accumulator.read_texts(test)
    return accumulator.measurements(gold)[0]


def measured_texts(documents: Iterable[str]) -> Iterable[MeasuredText]:
    return map(MeasuredText, blocks_of(documents, _BATCH_CHARACTERS))


@dataclass
class MetricCounts:
    """One tokenizer's counts on some text. The counts of consecutive texts can be added up."""

    frequencies: NDArray[np.int64]
    sums: Counter[str] = field(default_factory=Counter)
    groups: NDArray[np.int64] = field(default_factory=lambda: statistics.grouped([[], []]))
    """The characters (first row) and tokens (second row) of each group of documents."""
    units: Counter[str] = field(default_factory=Counter)
    """The out-of-vocabulary characters, or words for the `word` kind."""

    def add(self, later: "MetricCounts") -> None:
        # Documents go to the groups in turn, so the later ones start where these ended.
        self.groups += np.roll(later.groups, self.sums["documents"], axis=1)
        self.frequencies += later.frequencies
        self.sums.update(later.sums)
        self.units.update(later.units)
        # Only the commonest units are listed, and no rate is worked out from them.
        if len(self.units) > _COUNTED_UNITS:
            self.units = Counter(dict(self.units.most_common(_COUNTED_UNITS // 4)))

    def measurement(self, tokenizer: Tokenizer, gold: MeasuredText | None) -> Measurement:
        sums = self.sums
        documents = sums["documents"]
        by_group = self.groups[:, :documents].tolist()
        characters, tokens = map(sum, by_group)
        if not characters:
            return Measurement(Metrics())
        words = _word_matches(tokenizer.tokenize(gold.documents), gold) if gold else sums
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


class MetricAccumulator:
    """The `Accumulator` of each tokenizer's counts. With a gold file, it does not run jieba."""

    def __init__(
        self, tokenizers: Sequence[Tokenizer], has_gold: bool, at_once: int | None
    ) -> None:
        self._tokenizers = tokenizers
        self._has_gold = has_gold
        self._at_once = at_once
        self._totals = [MetricCounts(np.zeros(each.vocab_size, np.int64)) for each in tokenizers]

    def read(self, batches: Iterable[Batch]) -> None:
        self.read_texts(measured_texts(texts_in(batches)))

    def read_texts(self, batches: Iterable[MeasuredText]) -> None:
        def measured(item: tuple[MeasuredText, int]) -> tuple[int, MetricCounts]:
            batch, index = item
            return index, _counts_of(
                self._tokenizers[index], batch, against_jieba=not self._has_gold
            )

        items = ((batch, index) for batch in batches for index in range(len(self._tokenizers)))
        for index, counts in map_on_all_cores(measured, items, self._at_once):
            self._totals[index].add(counts)

    def fresh(self) -> Self:
        return type(self)(self._tokenizers, self._has_gold, self._at_once)

    def summary(self) -> list[MetricCounts]:
        return self._totals

    def merge(self, summary: list[MetricCounts]) -> None:
        for total, later in zip(self._totals, summary, strict=True):
            total.add(later)

    def measurements(self, gold: MeasuredText | None) -> list[Measurement]:
        pairs = zip(self._totals, self._tokenizers, strict=True)
        return [total.measurement(tokenizer, gold) for total, tokenizer in pairs]


def _counts_of(tokenizer: Tokenizer, batch: MeasuredText, against_jieba: bool) -> MetricCounts:
    encoded = tokenizer.tokenize(batch.documents)
    text = batch.text
    lengths = [len(document) for document in batch.documents]
    decoded = tokenizer.backend.decode(encoded.rows())
    exact = [back == sent for back, sent in zip(decoded, batch.documents, strict=True)]
    missing = cover(encoded, encoded.status != Status.KNOWN, len(text)) > 0
    sums = Counter(
        documents=len(lengths),
        bytes=len(text.encode()),
        exact=sum(exact),
        lost=int(np.sum(lost_characters(tokenizer, batch.documents, encoded))),
        oov=int(np.sum(missing)),
        split=int(np.sum(cover(encoded, slice(None), len(text)) > 1)),
        single=int(np.sum(encoded.ends - encoded.starts <= 1)),
    )
    # A tokenizer that segments with jieba would trivially score well against jieba.
    if against_jieba and not tokenizer.definition.jieba:
        sums.update(_word_matches(encoded, batch))
    characters = (text[index] for index in np.flatnonzero(missing).tolist())
    return MetricCounts(
        np.bincount(encoded.ids, minlength=tokenizer.vocab_size),
        sums,
        statistics.grouped([lengths, encoded.lengths.tolist()]),
        Counter(characters if encoded.units is None else encoded.units),
    )


def _word_matches(encoded: BatchEncoding, batch: MeasuredText) -> Counter[str]:
    """For word F1: the spans that are both a token and a word, and the tokens plus the words."""
    found = batch.span_keys(encoded.starts, encoded.ends)
    shared = np.intersect1d(found, batch.word_keys, assume_unique=True)
    return Counter(matched=len(shared), spans=len(found) + len(batch.word_keys))


def _renyi_efficiency(frequencies: NDArray[np.int64]) -> float | None:
    if not frequencies.any() or len(frequencies) < 2:
        return None
    shares = frequencies / frequencies.sum()
    entropy = abs(math.log(np.sum(shares**RENYI_ORDER)) / (1 - RENYI_ORDER))
    return entropy / math.log(len(frequencies))


def read_gold(path: str | os.PathLike[str]) -> MeasuredText:
    return gold_text(corpus_of(path, LINES))


def gold_text(lines: Iterable[str]) -> MeasuredText:
    """Parse lines that have spaces between words.

    A space is kept only where ordinary writing has one: "我 用 Python 3" becomes "我用Python 3".
    """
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
