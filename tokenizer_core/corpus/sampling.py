"""Seeded samples of a corpus: the hold-out, a sample of the training text, and their overlap."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from tokenizer_core.corpus.documents import (
    RANKS,
    Batch,
    Document,
    LowestRanks,
    batched,
    rank_of,
    texts_in,
)

TEST_BYTES = 2_000_000
LANGUAGE_BYTES = 100_000
_TENTH = RANKS // 10
_HOLDOUT_SEED = 0

SAMPLE_CHARACTERS = 16_000_000
_SAMPLE_SEED = 2

_KEPT_LINES = 2_000_000
_TELLING_LINE = 10
"""Shorter lines, such as "}" and "好的", recur without being copies."""


class Holdout:
    """Holds some of each language. The methods yield the documents now known to be for training."""

    def __init__(self, cap: int = TEST_BYTES) -> None:
        self._cap = cap
        self.held: dict[str, LowestRanks] = {}
        self.trained: set[str] = set()
        """The languages of which some document has gone to training."""
        self.batches: list[Batch] = []
        """The test documents. `finish` fills it, unless all documents are the same."""

    @property
    def test(self) -> list[str]:
        return list(texts_in(self.batches))

    def read(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            held = self.held_of(batch.language)
            released: list[Document] = []
            for document in batch.documents():
                data = document[1].encode()
                fits = len(data) <= held.capacity
                rank = xxh3_64_intdigest(data, _HOLDOUT_SEED) if fits else RANKS
                released += held.offer(rank, document, len(data))
            if released:
                self.trained.add(batch.language)
                yield from batched(sorted(released))

    def split(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """The training documents of a whole corpus."""
        yield from self.read(batches)
        yield from self.finish()

    def fresh(self) -> Holdout:
        other = Holdout(self._cap)
        other.held = {language: held.fresh() for language, held in self.held.items()}
        return other

    def merge(self, other: Holdout) -> Iterator[Batch]:
        self.trained |= other.trained
        for language, theirs in other.held.items():
            if released := self.held_of(language).merge(theirs):
                self.trained.add(language)
                yield from batched(sorted(released))

    def finish(self) -> Iterator[Batch]:
        """Keep a tenth; but at least one document on each side, and training comes first."""
        for language, held in self.held.items():
            if ranks := [rank for rank, _, _ in held.entries()]:
                released = held.lower_to(max(_TENTH, min(ranks) + 1))
                if not released and language not in self.trained:
                    released = held.lower_to(max(ranks))
                yield from batched(sorted(released))
        test = [document for held in self.held.values() for _, document, _ in held.entries()]
        self.batches = list(batched(sorted(test)))

    def held_of(self, language: str) -> LowestRanks:
        if language not in self.held:
            cap = min(self._cap, LANGUAGE_BYTES) if language else self._cap
            self.held[language] = LowestRanks(cap)
        return self.held[language]


class Sample(LowestRanks):
    """Documents from all over the corpus, in their order: all of them in a small one."""

    def __init__(self, characters: int = SAMPLE_CHARACTERS) -> None:
        super().__init__(characters)

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            for id_, text in zip(batch.ids, batch.texts, strict=True):
                if (rank := rank_of(id_, _SAMPLE_SEED)) < self.threshold:
                    kept = text[: self.capacity // 4]
                    self.offer(rank, (id_, kept, batch.source, batch.language), len(kept))
            yield batch

    def filled_from(self, batches: Iterable[Batch]) -> Self:
        deque(self.watch(batches), maxlen=0)
        return self

    def shortened(self, characters: int) -> Sample:
        shorter = Sample(min(characters, self.capacity))
        return shorter.filled_from(batched(self._in_order()))

    @property
    def is_sample(self) -> bool:
        """Whether it turned a document away, or kept only the start of one."""
        return self.threshold < RANKS or any(
            size >= self.capacity // 4 for _, _, size in self.entries()
        )

    def documents(self) -> list[str]:
        return [document[1] for document in self._in_order()]

    def _in_order(self) -> list[Document]:
        return sorted(document for _, document, _ in self.entries())


def _line_hashes(text: str) -> list[int]:
    lines = map(str.strip, text.split("\n"))
    return [xxh3_64_intdigest(line.encode()) for line in lines if len(line) >= _TELLING_LINE]


class SeenLines:
    """The hashes of a corpus's lines. Of a large corpus, only the lowest are kept."""

    def __init__(self, hashes: NDArray[np.uint64] | None = None) -> None:
        self._hashes = np.zeros(0, np.uint64) if hashes is None else hashes
        self._pending: list[int] = []

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self._pending += _line_hashes("\n".join(batch.texts))
            if len(self._pending) > _KEPT_LINES // 8:
                self.hashes()
            yield batch

    def merge(self, hashes: NDArray[np.uint64]) -> None:
        merged = np.concatenate([self._hashes, hashes])
        merged.sort()
        is_first = np.ones(len(merged), np.bool_)
        is_first[1:] = merged[1:] != merged[:-1]
        self._hashes = merged[is_first][:_KEPT_LINES]

    def hashes(self) -> NDArray[np.uint64]:
        if self._pending:
            self.merge(np.array(self._pending, np.uint64))
            self._pending = []
        return self._hashes

    def share_of(self, documents: Sequence[str]) -> float:
        """The share of the documents' lines, by count, that the corpus also has."""
        known = self.hashes()
        asked = np.array([h for text in documents for h in _line_hashes(text)], np.uint64)
        if len(known) >= _KEPT_LINES:
            asked = asked[asked <= known[-1]]
        if not len(asked) or not len(known):
            return 0.0
        places = np.searchsorted(known, asked).clip(max=len(known) - 1)
        return float(np.mean(known[places] == asked))
