"""A table of distinct pre-tokens with their counts, which is all that a trainer reads."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tokenizer_core import native
from tokenizer_core.base.unicode import code_points, text_of


@dataclass(frozen=True)
class PretokenCounts:
    """Pre-token i is `points[starts[i]:starts[i + 1]]`, and occurs `counts[i]` times."""

    points: NDArray[np.int32]
    starts: NDArray[np.int64]
    counts: NDArray[np.int64]
    once: int = 1
    """The count of a pre-token that occurred once: more than 1 in a sample."""
    all_characters: dict[str, int] | None = None
    """The counts of the characters of the whole text, where the pre-tokens leave some of it out."""
    weighted_once: int = 1
    """Where languages are weighted, the highest count of a pre-token that occurred once."""

    @classmethod
    def from_counts(cls, counts: Mapping[str, int]) -> PretokenCounts:
        starts = np.cumsum([0, *map(len, counts)], dtype=np.int64)
        points = code_points("".join(counts)).copy()
        return cls(points, starts, np.array([*counts.values()], np.int64))

    @property
    def size(self) -> int:
        """The number of characters plus that of pre-tokens. A trainer's memory grows with this."""
        return len(self.points) + len(self.counts)

    def total_size(self) -> int:
        """Like `size`, but with each pre-token counted as often as it occurred."""
        return int((np.diff(self.starts) + 1) @ self.counts) // self.once

    @property
    def most_for_once(self) -> int:
        """A higher count than this proves that something occurred more than once."""
        return max(self.once, self.weighted_once)

    def starts_at(self, positions: NDArray[np.int64]) -> NDArray[np.bool_]:
        """For each of these positions, whether a pre-token starts there."""
        is_start = np.zeros(len(self.points) + 1, np.bool_)
        is_start[self.starts] = True
        return is_start[positions]

    def split_at(self, positions: NDArray[np.int64]) -> PretokenCounts:
        """With a new pre-token from each of these positions. Some may then be listed twice."""
        starts, counts = split_sequences(self.starts, self.counts, positions)
        return replace(self, starts=starts, counts=counts)

    def without(self, dropped: NDArray[np.bool_]) -> PretokenCounts:
        """With those positions removed. What stood on either side becomes its own pre-token."""
        table = self.split_at(np.flatnonzero(dropped[1:] != dropped[:-1]) + 1)
        kept = ~dropped[table.starts[:-1]]
        starts = np.append(0, np.cumsum(np.diff(table.starts)[kept]))
        return replace(self, points=self.points[~dropped], starts=starts, counts=table.counts[kept])

    def in_order(self) -> list[tuple[str, int]]:
        """The sorted items. A table's own order varies with how the reading was shared out."""
        return sorted(self.items())

    def items(self) -> Iterator[tuple[str, int]]:
        text = text_of(self.points)
        starts = self.starts.tolist()
        for start, end, count in zip(starts, starts[1:], self.counts.tolist(), strict=False):
            yield text[start:end], count

    def occurrences(self, pieces: Collection[str]) -> Counter[str]:
        """How often each of these pieces, of two characters or more, stands in the text."""
        lengths = defaultdict(set)
        for piece in pieces:
            lengths[piece[:2]].add(len(piece))
        pairs = self.points[:-1].astype(np.int64) << 21 | self.points[1:]
        positions = np.flatnonzero(np.isin(pairs, [ord(p[0]) << 21 | ord(p[1]) for p in lengths]))
        owners = np.searchsorted(self.starts, positions, "right") - 1
        found = np.stack([positions, self.starts[owners + 1], self.counts[owners]], axis=1)
        text = text_of(self.points)
        seen = Counter(dict.fromkeys(pieces, 0))
        for start, end, count in map(np.ndarray.tolist, found):
            for length in lengths[text[start : start + 2]]:
                if start + length <= end and (piece := text[start : start + length]) in seen:
                    seen[piece] += count
        return seen

    def as_bytes(self) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """The pre-tokens in UTF-8, and where each starts."""
        data = np.frombuffer(text_of(self.points).encode(), np.uint8)
        return data, np.flatnonzero(np.append(data & 0xC0 != 0x80, True))[self.starts]

    @cached_property
    def characters(self) -> dict[str, int]:
        """How often each character occurs."""
        if self.all_characters is not None:
            return self.all_characters
        totals = native.pretokens.character_totals(self.points, self.starts, self.counts)
        present = np.flatnonzero(totals)
        return dict(zip(map(chr, present.tolist()), totals[present].tolist(), strict=True))


def split_sequences(
    starts: NDArray[np.int64], counts: NDArray[np.int64], positions: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The starts and counts of weighted sequences, after cutting them before those positions."""
    positions = np.sort(positions)  # np.unique hashes, which takes far longer.
    places = np.searchsorted(starts, positions)
    is_new = (starts[places] != positions) & (np.diff(positions, prepend=-1) > 0)
    places = places[is_new]
    new_starts = np.insert(starts, places, positions[is_new])
    return new_starts, np.insert(counts, places, counts[places - 1])


class PretokenCounter:
    """Adds up tables. Pre-tokens keep the order in which they first came."""

    def __init__(self) -> None:
        none = np.zeros(0, np.int64)
        starts = np.zeros(1, np.int64)
        self._growing = native.pretokens.GrowingTable(np.zeros(0, np.int32), starts, none, none)
        self._size = 0

    def add(self, table: PretokenCounts) -> None:
        spans = np.stack([table.starts[:-1], table.starts[1:]], axis=1, dtype=np.int32)
        self.add_spans(table.points, spans, table.counts)

    def add_spans(
        self, text: NDArray[np.int32], spans: NDArray[np.int32], weights: NDArray[np.int64]
    ) -> None:
        """Count each row [start, end) of `spans` as a pre-token, with its weight."""
        points, starts, counts, slots = self._growing
        used = int(starts[self._size])
        most = self._size + len(spans)
        if 3 * most >= 2 * len(slots):  # The hash table stays under two thirds full.
            slots = native.pretokens.rehash(slots, 1 << (3 * most // 2 + 1).bit_length())
        self._growing = native.pretokens.GrowingTable(
            _with_room(points, used, used + len(text)),
            _with_room(starts, self._size + 1, most + 1),
            _with_room(counts, self._size, most),
            slots,
        )
        self._size = native.pretokens.add_spans(self._growing, self._size, text, spans, weights)

    def table(self) -> PretokenCounts:
        points, starts, counts, _ = self._growing
        size = self._size
        return PretokenCounts(points[: starts[size]], starts[: size + 1], counts[:size])


def _with_room(array: np.ndarray, used: int, needed: int) -> np.ndarray:
    """Pages that are never written take no memory, so doubling costs only the copy."""
    if needed <= len(array):
        return array
    grown = np.empty(max(needed, 2 * len(array)), array.dtype)
    grown[:used] = array[:used]
    return grown
