"""A seeded excerpt of the training text, for the quality estimate."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator

from tokenizer_core.corpus.places import LEAST_LENGTH, RANKS, Placed, rank_of

EXCERPT_CHARACTERS = 2_000_000
_SEED = 2


class Excerpt:
    """Documents from all over the corpus, in their order: all of them in a small one."""

    def __init__(self, characters: int = EXCERPT_CHARACTERS, threshold: int = RANKS) -> None:
        self._room = self._characters = characters
        self._held: list[tuple[int, Placed]] = []  # A heap with the highest rank on top.
        self._threshold = threshold

    def watch(self, documents: Iterable[Placed]) -> Iterator[Placed]:
        for placed in documents:
            self._offer(*placed)
            yield placed

    def fresh(self) -> Excerpt:
        return Excerpt(self._characters, self._threshold)

    def merge(self, other: Excerpt) -> None:
        self._threshold = min(self._threshold, other._threshold)
        self._trim()
        for _, placed in other._held:
            self._offer(*placed)

    def documents(self) -> list[str]:
        return [document for _, document in sorted(placed for _, placed in self._held)]

    def _offer(self, place: int, document: str) -> None:
        if (rank := rank_of(place, _SEED)) < self._threshold:
            kept = document[: self._characters // 4]
            heapq.heappush(self._held, (-rank, (place, kept)))
            self._room -= max(len(kept), LEAST_LENGTH)
            self._trim()

    def _trim(self) -> None:
        while self._held and (self._room < 0 or -self._held[0][0] >= self._threshold):
            highest, (_, dropped) = heapq.heappop(self._held)
            self._threshold, self._room = (
                min(self._threshold, -highest),
                self._room + max(len(dropped), LEAST_LENGTH),
            )
