"""Seeded samples of a corpus: the documents with the lowest ranks, and the lowest hashes.

Each is filled in one pass, in bounded memory, and does not depend on the order of the documents. So
workers can fill parts of it, and `merge` gives what one process would have found.
"""

from __future__ import annotations

import heapq
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from xxhash import xxh3_64_intdigest

from tokenizer_core.corpus.documents import (
    LEAST_LENGTH,
    RANKS,
    Batch,
    Document,
    batched,
    rank_of,
)

SAMPLE_CHARACTERS = 16_000_000
_SAMPLE_SEED = 2

_KEPT_HASHES = 2_000_000
_SHORTEST_LINE = 10
"""Shorter lines, such as "}" and "好的", recur by chance, so they do not count as overlap."""


class LowestRanks:
    """Keeps the documents with the lowest ranks that fit in a capacity: a bottom-k sample.

    Its methods return the documents that they reject or evict.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.threshold = RANKS
        """A document of this rank or above is rejected."""
        self._size = 0
        self._heap: list[tuple[int, Document, int]] = []  # Negated rank, document and size.

    def offer(self, rank: int, document: Document, size: int) -> list[Document]:
        if rank >= self.threshold:
            return [document]
        size = size if size > LEAST_LENGTH else LEAST_LENGTH  # This is faster than `max`.
        heapq.heappush(self._heap, (-rank, document, size))
        self._size += size
        return self.fit_in(self.capacity) if self._size > self.capacity else []

    def fit_in(self, capacity: int) -> list[Document]:
        """Lower the capacity. The lowest document stays even if it does not fit."""
        self.capacity = capacity
        dropped = []
        while self._size > capacity and len(self._heap) > 1:
            dropped += self.lower_to(-self._heap[0][0])
        return dropped

    def lower_to(self, threshold: int) -> list[Document]:
        self.threshold = min(self.threshold, threshold)
        dropped = []
        while self._heap and -self._heap[0][0] >= threshold:
            _, document, size = heapq.heappop(self._heap)
            self._size -= size
            dropped.append(document)
        return dropped

    def fresh(self) -> Self:
        """An empty copy with the same threshold, for a worker to fill."""
        other = type(self)(self.capacity)
        other.threshold = self.threshold
        return other

    def merge(self, other: Self) -> list[Document]:
        dropped = self.lower_to(other.threshold)
        for rank, document, size in other.entries():
            dropped += self.offer(rank, document, size)
        return dropped

    def entries(self) -> list[tuple[int, Document, int]]:
        """The rank, the document and the size of each document that is kept."""
        return [(-negated, document, size) for negated, document, size in self._heap]


class SourceSamples:
    """A `LowestRanks` for each source, within one capacity, so that a small source is not starved.

    Sources that fit in an equal part of the capacity are kept whole. The others share the rest.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.sources: dict[str, LowestRanks] = {}
        self.wanted: Counter[str] = Counter()
        """For each source, the size of all the documents that it would keep if there were room."""

    def of(self, source: str) -> LowestRanks:
        if source not in self.sources:
            self.sources[source] = LowestRanks(self.capacity)
        return self.sources[source]

    def grow(self, wanted: Mapping[str, int]) -> list[Document]:
        """Add to what the sources want. Returns the documents for which there is then no room."""
        self.wanted.update(wanted)
        room = self.capacity
        sharing = len(self.wanted)
        for size in sorted(self.wanted.values()):
            if size * sharing > room:
                room //= sharing
                return [each for kept in self.sources.values() for each in kept.fit_in(room)]
            room -= size
            sharing -= 1
        return []

    def fresh(self) -> Self:
        other = copy(self)
        other.sources = {source: kept.fresh() for source, kept in self.sources.items()}
        other.wanted = Counter()
        return other

    def merge(self, other: Self) -> list[Document]:
        dropped = []
        for source, theirs in other.sources.items():
            dropped += self.of(source).merge(theirs)
        return dropped + self.grow(other.wanted)

    def entries(self) -> list[tuple[int, Document, int]]:
        return [entry for kept in self.sources.values() for entry in kept.entries()]


class Sample(SourceSamples):
    """A random sample of documents. It holds all of a corpus that is small enough.

    With `by_source`, small sources are kept whole. Otherwise each has its part of the corpus.
    """

    def __init__(self, characters: int = SAMPLE_CHARACTERS, by_source: bool = False) -> None:
        super().__init__(characters)
        self._by_source = by_source

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Pass the batches on unchanged, and sample from them."""
        longest = self.capacity // 4
        for batch in batches:
            kept = self.of(batch.source if self._by_source else "")
            for id_, text in zip(batch.ids, batch.texts, strict=True):
                if (rank := rank_of(id_, _SAMPLE_SEED)) < kept.threshold:
                    start = text[:longest]
                    kept.offer(rank, (id_, start, batch.source, batch.language), len(start))
            if self._by_source:
                sizes = np.clip([*map(len, batch.texts)], LEAST_LENGTH, max(longest, LEAST_LENGTH))
                self.grow({batch.source: int(sizes.sum())})
            yield batch

    def filled_from(self, batches: Iterable[Batch]) -> Self:
        deque(self.watch(batches), maxlen=0)
        return self

    def shortened(self, characters: int) -> Sample:
        shorter = Sample(min(characters, self.capacity), self._by_source)
        return shorter.filled_from(batched(self._in_order()))

    @property
    def is_sample(self) -> bool:
        """Whether it holds less than the whole corpus: a document was dropped or truncated."""
        return any(kept.threshold < RANKS for kept in self.sources.values()) or any(
            size >= self.capacity // 4 for _, _, size in self.entries()
        )

    def documents(self) -> list[str]:
        """The sampled texts, in the order that they have in the corpus."""
        return [document[1] for document in self._in_order()]

    def _in_order(self) -> list[Document]:
        return sorted(document for _, document, _ in self.entries())


class LowestHashes:
    """A set of hashes in bounded memory. Of very many, it keeps only the lowest."""

    def __init__(self, hashes: NDArray[np.uint64] | None = None) -> None:
        self._hashes = np.zeros(0, np.uint64) if hashes is None else hashes
        self._pending: list[int] = []

    def add(self, hashes: Iterable[int]) -> None:
        self._pending += hashes
        if len(self._pending) > _KEPT_HASHES // 8:
            self.hashes()

    def merge(self, hashes: NDArray[np.uint64]) -> None:
        merged = np.concatenate([self._hashes, hashes])
        merged.sort()
        is_first = np.ones(len(merged), np.bool_)
        is_first[1:] = merged[1:] != merged[:-1]
        self._hashes = merged[is_first][:_KEPT_HASHES]

    def hashes(self) -> NDArray[np.uint64]:
        if self._pending:
            self.merge(np.array(self._pending, np.uint64))
            self._pending = []
        return self._hashes

    def has(self, hashes: ArrayLike) -> NDArray[np.bool_]:
        known = self.hashes()
        asked = np.asarray(hashes, np.uint64)
        if not len(known):
            return np.zeros(len(asked), np.bool_)
        return known[np.searchsorted(known, asked).clip(max=len(known) - 1)] == asked


class SeenLines(LowestHashes):
    """The hashes of the training lines, to measure how much of a test text was trained on.

    Of a large corpus only the lowest hashes are kept, which makes the result an estimate.
    """

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Pass the batches on unchanged, and record their lines."""
        for batch in batches:
            self.add(_line_hashes("\n".join(batch.texts)))
            yield batch

    def share_of(self, documents: Sequence[str]) -> float:
        """The share of the documents' lines, by count, that the corpus also has."""
        known = self.hashes()
        asked = np.array([h for text in documents for h in _line_hashes(text)], np.uint64)
        if len(known) >= _KEPT_HASHES:
            asked = asked[asked <= known[-1]]
        return float(np.mean(self.has(asked))) if len(asked) else 0.0


def _line_hashes(text: str) -> list[int]:
    lines = map(str.strip, text.split("\n"))
    return [xxh3_64_intdigest(line.encode()) for line in lines if len(line) >= _SHORTEST_LINE]
