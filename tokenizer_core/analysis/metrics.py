"""A tokenizer's figures on test text. Counts are added up first and divided last."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.analysis import bootstrap
from tokenizer_core.analysis.word_spans import Batch
from tokenizer_core.tokenizer.base import Tokenizer
from tokenizer_core.tokenizer.cuts import Cuts, Status, joins_previous
from tokenizer_core.tokenizer.word import WordTokenizer

RENYI_ORDER = 2.5
_LISTED_UNITS = 30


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


def measure(
    tokenizers: Sequence[Tokenizer], test: Iterable[Batch], gold: Batch | None = None
) -> list[Measurement]:
    tallies = [_Tally(tokenizer, gold) for tokenizer in tokenizers]
    for batch in test:
        for tally in tallies:
            tally.add(batch)
    return [tally.measurement() for tally in tallies]


def _cover(cuts: Cuts, chosen: NDArray[np.bool_] | slice, length: int) -> NDArray[np.int64]:
    """For each character, how many of the chosen tokens lie over it."""
    opened = np.bincount(cuts.starts[chosen], minlength=length + 1)
    closed = np.bincount(cuts.ends[chosen], minlength=length + 1)
    return np.cumsum(opened - closed)[:length]


class _Tally:
    def __init__(self, tokenizer: Tokenizer, gold: Batch | None) -> None:
        self._tokenizer = tokenizer
        self._sums: Counter[str] = Counter()
        self._frequencies = np.zeros(tokenizer.vocab_size, np.int64)
        self._characters: list[int] = []
        self._tokens: list[int] = []
        self._units: Counter[str] = Counter()
        # Scoring jieba's words against jieba would only flatter them.
        self._reference = None if isinstance(tokenizer, WordTokenizer) else "jieba"
        if gold:
            self._reference = "gold"
            self._match_words(tokenizer._cut(gold.documents), gold)

    def add(self, batch: Batch) -> None:
        cuts, text = self._tokenizer._cut(batch.documents), batch.text
        lengths = [len(document) for document in batch.documents]
        decoded = self._tokenizer._decode(cuts.rows())
        exact = [back == sent for back, sent in zip(decoded, batch.documents, strict=True)]
        cover = _cover(cuts, slice(None), len(text))
        # Offsets may skip a character that decoding restores. Whitespace still parts the words.
        dropped = (cover == 0) & ~np.repeat(exact, lengths)
        for place in np.flatnonzero(dropped).tolist():
            dropped[place] = not (text[place].isspace() or joins_previous(text[place]))
        unknown = _cover(cuts, cuts.status == Status.LOST, len(text)) > 0
        missing = _cover(cuts, cuts.status != Status.KNOWN, len(text)) > 0
        self._sums.update(
            bytes=len(text.encode()),
            exact=sum(exact),
            lost=int(np.sum(unknown | dropped)),
            oov=int(np.sum(missing)),
            split=int(np.sum(cover > 1)),
            single=int(np.sum(cuts.ends - cuts.starts <= 1)),
        )
        self._frequencies += np.bincount(cuts.ids, minlength=len(self._frequencies))
        self._characters += lengths
        self._tokens += cuts.lengths.tolist()
        if cuts.units is None:
            self._units.update(text[place] for place in np.flatnonzero(missing).tolist())
        else:
            self._units.update(cuts.units)
        if self._reference == "jieba":
            self._match_words(cuts, batch)

    def _match_words(self, cuts: Cuts, batch: Batch) -> None:
        found = batch.span_keys(cuts.starts, cuts.ends)
        shared = np.intersect1d(found, batch.word_keys, assume_unique=True)
        self._sums.update(matched=len(shared), spans=len(found) + len(batch.word_keys))

    def measurement(self) -> Measurement:
        sums, documents = self._sums, len(self._tokens)
        characters, tokens = sum(self._characters), sum(self._tokens)
        if not characters:
            return Measurement(Metrics())
        groups = bootstrap.grouped(self._characters), bootstrap.grouped(self._tokens)
        metrics = Metrics(
            tokens=tokens,
            chars_per_token=characters / tokens if tokens else None,
            chars_per_token_interval=bootstrap.interval(*groups) if tokens else None,
            bytes_per_token=sums["bytes"] / tokens if tokens else None,
            oov_rate=sums["oov"] / characters,
            lost_rate=sums["lost"] / characters,
            round_trip_rate=sums["exact"] / documents,
            split_char_rate=sums["split"] / characters,
            single_char_token_rate=sums["single"] / tokens if tokens else None,
            vocab_used_rate=float(np.mean(self._frequencies > 0)),
            renyi_efficiency=_renyi_efficiency(self._frequencies),
            word_f1=2 * sums["matched"] / sums["spans"] if sums["spans"] else None,
            word_f1_reference=self._reference if sums["spans"] else None,
        )
        return Measurement(metrics, documents, *groups, self._units.most_common(_LISTED_UNITS))


def _renyi_efficiency(frequencies: NDArray[np.int64]) -> float | None:
    if not frequencies.any() or len(frequencies) < 2:
        return None
    shares = frequencies / frequencies.sum()
    entropy = abs(math.log(np.sum(shares**RENYI_ORDER)) / (1 - RENYI_ORDER))
    return entropy / math.log(len(frequencies))
