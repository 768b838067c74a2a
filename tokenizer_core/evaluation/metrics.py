"""A tokenizer's metrics on test text.

Each batch of documents gives `MetricCounts`. Those are added up over batches and workers, and are
divided only at the end, so the metrics do not depend on how the text was split up.
"""

import heapq
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, Self

import numpy as np
import regex
from numpy.typing import NDArray

from tokenizer_core.base.errors import InputError
from tokenizer_core.base.processes import map_on_all_cores
from tokenizer_core.base.resources import MB, Resources
from tokenizer_core.base.unicode import code_points
from tokenizer_core.corpus.corpus import corpus_of, shares_of
from tokenizer_core.corpus.documents import Batch, blocks_of, texts_in
from tokenizer_core.corpus.file_splits import LINES
from tokenizer_core.corpus.passes import Reporter, accumulate
from tokenizer_core.corpus.sources import Shares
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

    @property
    def is_outdated(self) -> bool:
        """Whether it was stored when a character that is split into bytes did not count as OOV."""
        return (self.split_char_rate or 0) > (self.oov_rate or 0)


@dataclass(frozen=True)
class SourceMetrics:
    """The metrics on one source's part of the test text."""

    name: str
    share: float
    """Its weight in the overall figures, as a fraction."""
    characters: int
    metrics: Metrics


@dataclass(frozen=True)
class Measurement:
    """The metrics, and the detail that comparing two tokenizers needs."""

    metrics: Metrics
    documents: int = 0
    characters: list[int] = field(default_factory=list)
    tokens: list[float] = field(default_factory=list)
    """Like `characters`, a count for each document, or for each group where there are many.

    With several sources, these and `bits` are as `statistics.stratified` gives them.
    """
    oov_units: list[tuple[str, int]] = field(default_factory=list)
    bits: list[float] = field(default_factory=list)
    """The bits that the quality estimate needs for each block of the test text."""
    is_from_sample: bool = False
    """Whether there was more training text than the quality estimate learned from."""
    sources: list[SourceMetrics] = field(default_factory=list)
    """It is empty unless the test text has several sources."""


@dataclass(frozen=True)
class MeasuredText:
    """A batch of test documents. It caches what is the same for every tokenizer."""

    documents: Sequence[str]
    words: Sequence[str] | None = None
    """The gold words and the spaces between them, which join up to the documents."""
    source: str = ""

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
    shares: Shares | None = None,
) -> list[Measurement]:
    """Measure in one pass over `test`, on all cores or on a cluster.

    `shares` weigh its sources in the overall figures. By default they are the test text's own.
    """
    resources = resources or Resources()
    accumulator = MetricAccumulator(tokenizers, gold is not None, resources.at_once(_BATCH_BYTES))
    accumulate(accumulator, test, resources.cluster, report)
    return accumulator.measurements(gold, shares_of(test) if shares is None else shares)


def measure(
    tokenizer: Tokenizer,
    test: Iterable[MeasuredText],
    gold: MeasuredText | None = None,
    shares: Shares | None = None,
) -> Measurement:
    """Measure one tokenizer on the caller's thread. Other tokenizers may share the batches."""
    accumulator = MetricAccumulator([tokenizer], gold is not None, at_once=1)
    accumulator.read_texts(test)
    return accumulator.measurements(gold, shares or {})[0]


def measured_texts(batches: Iterable[Batch]) -> Iterator[MeasuredText]:
    for source, alike in groupby(batches, attrgetter("source")):
        for block in blocks_of(texts_in(alike), _BATCH_CHARACTERS):
            yield MeasuredText(block, source=source)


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

    @property
    def by_group(self) -> list[list[int]]:
        return self.groups[:, : self.sums["documents"]].tolist()


def _measurement_of(
    counts: Mapping[str, MetricCounts], shares: Shares, gold: Counter[str] | None
) -> Measurement:
    """`counts` are by source. `gold` has the word matches on a gold file, if there is one."""
    counts = {name: each for name, each in counts.items() if each.sums["characters"]}
    if not counts:
        return Measurement(Metrics())
    sizes = {name: each.sums["characters"] for name, each in counts.items()}
    weights = statistics.weights_for(shares, sizes)
    total = MetricCounts(np.zeros_like(next(iter(counts.values())).frequencies))
    for each in counts.values():
        total.add(each)
    characters, tokens = total.by_group
    units = heapq.nsmallest(_LISTED_UNITS, total.units.items(), key=lambda u: (-u[1], u[0]))
    metrics = _metrics_of(total.sums, total.frequencies, (characters, tokens), gold)
    measurement = Measurement(metrics, total.sums["documents"], characters, [*tokens], units)
    names = [name for name in dict.fromkeys([*shares, *counts]) if name]
    if len(names) < 2:
        return measurement

    sums: dict[str, float] = defaultdict(float)
    for name, each in counts.items():
        for key, value in each.sums.items():
            sums[key] += weights[name] * value
    frequencies = np.sum([weights[name] * each.frequencies for name, each in counts.items()], 0)
    block_tokens, block_characters = statistics.stratified(
        [(each.by_group[1], each.by_group[0], weights[name]) for name, each in counts.items()]
    )
    overall = _metrics_of(sums, frequencies, (block_characters, block_tokens), gold)
    sources = []
    for name in names:
        own = counts.get(name)
        # A gold file belongs to no source, and jieba was not run.
        found = _metrics_of(own.sums, own.frequencies, own.by_group, None) if own else Metrics()
        size = sizes.get(name, 0)
        sources.append(
            SourceMetrics(name, weights.get(name, 0) * size / sum(characters), size, found)
        )
    overall = replace(overall, tokens=metrics.tokens, vocab_used_rate=metrics.vocab_used_rate)
    return replace(measurement, metrics=overall, tokens=block_tokens, sources=sources)


def _metrics_of(
    sums: Mapping[str, float],
    frequencies: NDArray[Any],
    blocks: Sequence[Sequence[float]],
    gold: Counter[str] | None,
) -> Metrics:
    """`blocks` are the characters and the tokens of each group of documents."""
    characters = sums["characters"]
    tokens = sums["tokens"]
    words = sums if gold is None else gold
    return Metrics(
        tokens=round(tokens),
        chars_per_token=characters / tokens if tokens else None,
        chars_per_token_interval=statistics.interval(*blocks) if tokens else None,
        bytes_per_token=sums["bytes"] / tokens if tokens else None,
        oov_rate=sums["oov"] / characters,
        lost_rate=sums["lost"] / characters,
        round_trip_rate=sums["exact"] / sums["documents"],
        split_char_rate=sums["split"] / characters,
        single_char_token_rate=sums["single"] / tokens if tokens else None,
        vocab_used_rate=float(np.mean(frequencies > 0)),
        renyi_efficiency=_renyi_efficiency(frequencies),
        word_f1=2 * words["matched"] / words["spans"] if words["spans"] else None,
        word_f1_reference=("jieba" if gold is None else "gold") if words["spans"] else None,
    )


class MetricAccumulator:
    """The `Accumulator` of each tokenizer's counts. With a gold file, it does not run jieba."""

    def __init__(
        self, tokenizers: Sequence[Tokenizer], has_gold: bool, at_once: int | None
    ) -> None:
        self._tokenizers = tokenizers
        self._has_gold = has_gold
        self._at_once = at_once
        self._totals: list[dict[str, MetricCounts]] = [{} for _ in tokenizers]
        """For each tokenizer, its counts by source."""

    def read(self, batches: Iterable[Batch]) -> None:
        self.read_texts(measured_texts(batches))

    def read_texts(self, batches: Iterable[MeasuredText]) -> None:
        def measured(item: tuple[MeasuredText, int]) -> tuple[int, str, MetricCounts]:
            batch, index = item
            counts = _counts_of(self._tokenizers[index], batch, against_jieba=not self._has_gold)
            return index, batch.source, counts

        items = ((batch, index) for batch in batches for index in range(len(self._tokenizers)))
        for found in map_on_all_cores(measured, items, self._at_once):
            self._add(*found)

    def _add(self, index: int, source: str, counts: MetricCounts) -> None:
        if (total := self._totals[index].setdefault(source, counts)) is not counts:
            total.add(counts)

    def fresh(self) -> Self:
        return type(self)(self._tokenizers, self._has_gold, self._at_once)

    def summary(self) -> list[dict[str, MetricCounts]]:
        return self._totals

    def merge(self, summary: list[dict[str, MetricCounts]]) -> None:
        for index, later in enumerate(summary):
            for source, counts in later.items():
                self._add(index, source, counts)

    def measurements(self, gold: MeasuredText | None, shares: Shares) -> list[Measurement]:
        found = []
        for counts, tokenizer in zip(self._totals, self._tokenizers, strict=True):
            words = _word_matches(tokenizer.tokenize(gold.documents), gold) if gold else None
            found.append(_measurement_of(counts, shares, words))
        return found


def _counts_of(tokenizer: Tokenizer, batch: MeasuredText, against_jieba: bool) -> MetricCounts:
    encoded = tokenizer.tokenize(batch.documents)
    text = batch.text
    lengths = [len(document) for document in batch.documents]
    decoded = tokenizer.backend.decode(encoded.rows())
    exact = [back == sent for back, sent in zip(decoded, batch.documents, strict=True)]
    is_split = cover(encoded, slice(None), len(text)) > 1
    missing = is_split | (cover(encoded, encoded.status != Status.KNOWN, len(text)) > 0)
    sums = Counter(
        documents=len(lengths),
        characters=len(text),
        tokens=len(encoded.ids),
        bytes=len(text.encode()),
        exact=sum(exact),
        lost=int(np.sum(lost_characters(tokenizer, batch.documents, encoded))),
        oov=int(np.sum(missing)),
        split=int(np.sum(is_split)),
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


def _renyi_efficiency(frequencies: NDArray[Any]) -> float | None:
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
