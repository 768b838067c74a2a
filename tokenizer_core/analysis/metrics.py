"""A tokenizer's figures on test text. Counts are added up first and divided last."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.analysis import bootstrap
from tokenizer_core.analysis.word_spans import Batch
from tokenizer_core.tokenizer.cuts import Cuts, Status
from tokenizer_core.tokenizer.losses import cover, lost_characters
from tokenizer_core.tokenizer.tokenizer import Tokenizer

RENYI_ORDER = 2.5
_LISTED_UNITS = 30
_COUNTED_UNITS = 200_000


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


@dataclass
class Tally:
    """One tokenizer's counts. Those of consecutive stretches of text add up."""

    frequencies: NDArray[np.int64]
    sums: Counter[str] = field(default_factory=Counter)
    groups: NDArray[np.int64] = field(default_factory=lambda: bootstrap.grouped([[], []]))
    """A row of characters and a row of tokens, with the documents dealt into columns."""
    units: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self:
        return cls(np.zeros(tokenizer.vocab_size, np.int64))

    def add(self, later: "Tally") -> None:
        self.groups += np.roll(later.groups, self.sums["documents"], axis=1)
        self.frequencies += later.frequencies
        self.sums.update(later.sums)
        self.units.update(later.units)
        # Only the commonest units are listed, and no rate is worked out from them.
        if len(self.units) > _COUNTED_UNITS:
            self.units = Counter(dict(self.units.most_common(_COUNTED_UNITS // 4)))

    def measurement(self, tokenizer: Tokenizer, gold: Batch | None) -> Measurement:
        sums = self.sums
        documents = self.sums["documents"]
        by_group = self.groups[:, :documents].tolist()
        characters, tokens = map(sum, by_group)
        if not characters:
            return Measurement(Metrics())
        words = _matches(tokenizer.cut(gold.documents), gold) if gold else sums
        metrics = Metrics(
            tokens=tokens,
            chars_per_token=characters / tokens if tokens else None,
            chars_per_token_interval=bootstrap.interval(*by_group) if tokens else None,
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


def tally_of(tokenizer: Tokenizer, batch: Batch, against_jieba: bool) -> Tally:
    cuts = tokenizer.cut(batch.documents)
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
    return Tally(
        np.bincount(cuts.ids, minlength=tokenizer.vocab_size),
        sums,
        bootstrap.grouped([lengths, cuts.lengths.tolist()]),
        Counter(characters if cuts.units is None else cuts.units),
    )


def _matches(cuts: Cuts, batch: Batch) -> Counter[str]:
    found = batch.span_keys(cuts.starts, cuts.ends)
    shared = np.intersect1d(found, batch.word_keys, assume_unique=True)
    return Counter(matched=len(shared), spans=len(found) + len(batch.word_keys))


def _renyi_efficiency(frequencies: NDArray[np.int64]) -> float | None:
    if not frequencies.any() or len(frequencies) < 2:
        return None
    shares = frequencies / frequencies.sum()
    entropy = abs(math.log(np.sum(shares**RENYI_ORDER)) / (1 - RENYI_ORDER))
    return entropy / math.log(len(frequencies))
