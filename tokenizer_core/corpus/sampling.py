"""Seeded samples of a corpus: the held-out test text, a training sample, and line hashes.

Each is filled in one pass, in bounded memory, and does not depend on the order of the documents. So
workers can fill parts of it, and `merge` gives what one process would have found.
"""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Self

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from tokenizer_core.corpus.documents import (
    LEAST_LENGTH,
    RANKS,
    Batch,
    Document,
    batched,
    rank_of,
    texts_in,
)

TEST_BYTES = 2_000_000
_LANGUAGE_TEST_BYTES = 100_000
_TENTH = RANKS // 10
_HOLDOUT_SEED = 0

SAMPLE_CHARACTERS = 16_000_000
_SAMPLE_SEED = 2

_KEPT_LINES = 2_000_000
_SHORTEST_LINE = 10
"""Shorter lines, such as "}" and "好的", recur by chance, so they do not count as overlap."""


class LowestRanks:
    """Keeps the documents with the lowest ranks that fit in a capacity: a bottom-k sample.

    `offer`, `lower_to` and `merge` return the documents that they reject or evict.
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
        dropped = []
        while self._size > self.capacity:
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


class Holdout:
    """Sets a tenth of each language aside as test text, up to `cap` bytes.

    Documents are ranked by a hash of their text, so all copies of one fall on the same side. The
    methods yield each training document as soon as it is certain not to be held out.
    """

    def __init__(self, cap: int = TEST_BYTES) -> None:
        self._cap = cap
        self._held: dict[str, LowestRanks] = {}
        self._trained: set[str] = set()
        """The languages that have at least one training document so far."""
        self.batches: list[Batch] = []
        """The test documents, once `finish` has run. It is empty if all documents are the same."""

    @property
    def test(self) -> list[str]:
        return list(texts_in(self.batches))

    def split(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Read a whole corpus, and yield all of its training documents."""
        yield from self.read(batches)
        yield from self.finish()

    def read(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            held = self._held_of(batch.language)
            released: list[Document] = []
            is_untouched = True
            for document in batch.documents():
                data = document[1].encode()
                rank = xxh3_64_intdigest(data, _HOLDOUT_SEED)
                if rank >= held.threshold or len(data) > held.capacity:
                    released.append(document)
                else:
                    released += held.offer(rank, document, len(data))
                    is_untouched = False
            if released:
                self._trained.add(batch.language)
                yield from [batch] if is_untouched else _rebatched(released, batch.language)

    def fresh(self) -> Holdout:
        other = Holdout(self._cap)
        other._held = {language: held.fresh() for language, held in self._held.items()}
        return other

    def merge(self, other: Holdout) -> Iterator[Batch]:
        self._trained |= other._trained
        for language, theirs in other._held.items():
            if released := self._held_of(language).merge(theirs):
                self._trained.add(language)
                yield from _rebatched(released, language)

    def finish(self) -> Iterator[Batch]:
        """Release all but a tenth, leaving each side a document. A lone one goes to training."""
        for language, held in self._held.items():
            if ranks := [rank for rank, _, _ in held.entries()]:
                released = held.lower_to(max(_TENTH, min(ranks) + 1))
                if not released and language not in self._trained:
                    released = held.lower_to(max(ranks))
                yield from _rebatched(released, language)
        test = [document for held in self._held.values() for _, document, _ in held.entries()]
        self.batches = list(batched(sorted(test)))

    def _held_of(self, language: str) -> LowestRanks:
        if language not in self._held:
            cap = min(self._cap, _LANGUAGE_TEST_BYTES) if language else self._cap
            self._held[language] = LowestRanks(cap)
        return self._held[language]


def _rebatched(released: list[Document], language: str) -> Iterator[Batch]:
    """Batches of the documents that the hold-out gave up. Its cap already bounds their size."""
    for source, group in groupby(released, itemgetter(2)):
        alike = list(group)
        yield Batch([each[0] for each in alike], [each[1] for each in alike], source, language)


class Sample(LowestRanks):
    """A random sample of documents. It holds all of a corpus that is small enough."""

    def __init__(self, characters: int = SAMPLE_CHARACTERS) -> None:
        super().__init__(characters)

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Pass the batches on unchanged, and sample from them."""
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
        """Whether it holds less than the whole corpus: a document was dropped or truncated."""
        return self.threshold < RANKS or any(
            size >= self.capacity // 4 for _, _, size in self.entries()
        )

    def documents(self) -> list[str]:
        """The sampled texts, in the order that they have in the corpus."""
        return [document[1] for document in self._in_order()]

    def _in_order(self) -> list[Document]:
        return sorted(document for _, document, _ in self.entries())


class SeenLines:
    """The hashes of the training lines, to measure how much of a test text was trained on.

    Of a large corpus only the lowest hashes are kept, which makes the result an estimate.
    """

    def __init__(self, hashes: NDArray[np.uint64] | None = None) -> None:
        self._hashes = np.zeros(0, np.uint64) if hashes is None else hashes
        self._pending: list[int] = []

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Pass the batches on unchanged, and record their lines."""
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
        indexes = np.searchsorted(known, asked).clip(max=len(known) - 1)
        return float(np.mean(known[indexes] == asked))


def _line_hashes(text: str) -> list[int]:
    lines = map(str.strip, text.split("\n"))
    return [xxh3_64_intdigest(line.encode()) for line in lines if len(line) >= _SHORTEST_LINE]
