"""Setting test text aside, and noticing when training has seen it all the same."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from tokenizer_core.corpus.counting import blocks_of
from tokenizer_core.corpus.languages import language_of

_THRESHOLD = 2**64 // 10
TEST_BYTES = 2_000_000
LANGUAGE_BYTES = 100_000
SAMPLE_CHARACTERS = 2_000_000
_SEED = 0
_KEPT_LINES = 4_000_000
_TELLING_LINE = 10
"""Shorter lines, such as "}" and "好的", recur without being copies."""


class Holdout:
    """Documents are ranked by a hash of their content, so that copies fall on one side."""

    def __init__(self, cap: int = TEST_BYTES) -> None:
        self._cap = cap
        self.test: list[str] = []
        """Complete once `training` is exhausted; empty only if all documents are the same."""

    def training(self, documents: Iterable[str]) -> Iterator[str]:
        """Yield the training documents in one pass, and keep the rest: some of each language."""
        splits: dict[str, _Split] = {}
        for place, document in enumerate(documents):
            if (language := language_of(document)) not in splits:
                splits[language] = _Split(min(self._cap, LANGUAGE_BYTES) if language else self._cap)
            yield from splits[language].add(place, document)
        for split in splits.values():
            training, test = split.finish()
            self.test += test
            yield from training


class _Split:
    def __init__(self, cap: int) -> None:
        self._cap = cap
        self._held: list[tuple[int, int, str]] = []  # A heap with the highest rank on top.
        self._spare: list[str] = []  # The copies of the runner-up, in case nothing is held.
        self._threshold, self._spare_rank, self._size, self._trained = _THRESHOLD, 2**64, 0, False

    def add(self, place: int, document: str) -> list[str]:
        """The documents that are now known to be for training."""
        data = document.encode()
        rank, released = xxh3_64_intdigest(data, seed=_SEED), [document]
        if len(data) <= self._cap and rank < self._threshold:
            heapq.heappush(self._held, (-rank, place, document))
            self._size, released = self._size + len(data), []
            while self._size > self._cap:
                self._threshold = -self._held[0][0]
                copies = _pop_highest(self._held)
                self._size -= len(copies) * len(copies[0].encode())
                released += copies
        elif len(data) <= self._cap and _THRESHOLD <= rank < self._spare_rank:
            released, self._spare, self._spare_rank = self._spare, [document], rank
        elif rank == self._spare_rank:
            self._spare.append(self._spare[0])
            released = []
        self._trained = self._trained or bool(released)
        return released

    def finish(self) -> tuple[list[str], list[str]]:
        """The last documents for training, and those for the test."""
        fits = sum(len(copy.encode()) for copy in self._spare) <= self._cap
        if self._trained and fits and not self._held:
            return [], self._spare
        training = self._spare or ([] if self._trained else _pop_highest(self._held))
        return training, [document for _, _, document in sorted(self._held, key=lambda e: e[1])]


def _pop_highest(held: list[tuple[int, int, str]]) -> list[str]:
    """Take the document of the highest rank off the heap, with its copies."""
    copies = []
    highest = held[0][0] if held else 0
    while held and held[0][0] == highest:
        copies.append(heapq.heappop(held)[2])
    return copies


class Sample:
    """A seeded sample of documents, whole and in their order: all of them in a small corpus."""

    def __init__(self, characters: int = SAMPLE_CHARACTERS) -> None:
        self._room = characters
        self._held: list[tuple[int, int, str]] = []
        self._threshold = 2**64

    def watch(self, documents: Iterable[str]) -> Iterator[str]:
        for place, document in enumerate(documents):
            rank = xxh3_64_intdigest(document.encode(), seed=place)
            if rank < self._threshold:
                kept = document[: SAMPLE_CHARACTERS // 4]
                heapq.heappush(self._held, (-rank, place, kept))
                self._room -= len(kept)
                while self._room < 0:
                    highest, _, dropped = heapq.heappop(self._held)
                    self._threshold, self._room = -highest, self._room + len(dropped)
            yield document

    def documents(self) -> list[str]:
        return [document for _, _, document in sorted(self._held, key=lambda entry: entry[1])]


def first_of(documents: Iterable[str], characters: int = 1_000_000) -> list[str]:
    """As much of a test text of any size as a check or an example needs."""
    return next(blocks_of(documents, characters), [])


def _line_hashes(text: str) -> list[int]:
    lines = map(str.strip, text.split("\n"))
    return [xxh3_64_intdigest(line.encode()) for line in lines if len(line) >= _TELLING_LINE]


class SeenLines:
    """Hashes of a corpus's lines: of all, or in a large corpus of those below a falling bound."""

    def __init__(self, hashes: NDArray[np.uint64] | None = None) -> None:
        self._hashes = np.zeros(0, np.uint64) if hashes is None else hashes
        self._pending: list[int] = []

    def watch(self, documents: Iterable[str]) -> Iterator[str]:
        for document in documents:
            self._pending += _line_hashes(document)
            if len(self._pending) > _KEPT_LINES // 4:
                self.hashes()
            yield document

    def hashes(self) -> NDArray[np.uint64]:
        if self._pending:
            merged = np.concatenate([self._hashes, np.array(self._pending, np.uint64)])
            merged.sort()
            self._hashes = merged[np.append(True, merged[1:] != merged[:-1])][:_KEPT_LINES]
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
