"""How text is split into pre-tokens, and the tables that count them. No learned token crosses one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import regex
from numpy.typing import NDArray
from tokenizers import Regex, normalizers

from tokenizer_core import native
from tokenizer_core.base.unicode import code_points, text_of
from tokenizer_core.native.classes import (
    DIGIT,
    HAN,
    LETTER,
    MARK,
    OTHER,
    SEPARATOR,
    SPACE,
    ClassTable,
)
from tokenizer_core.native.limits import MAX_CHUNK

NEVER_TOKENS = "▁\0"
"""A SentencePiece model reads the first as a space and refuses the second."""
DIGIT_GROUP = 1
"""The most digits in a token. With no pre-tokenizer, only single digits cut every number alike."""
BYTE_DIGIT_GROUP = 3
"""The same for byte-level BPE, whose pre-tokenizer cuts numbers into such groups."""

_CHUNK_PATTERNS = {
    SEPARATOR: f"[{NEVER_TOKENS}]",
    HAN: r"[\p{Han}\p{Hiragana}\p{Katakana}ー]",
    MARK: r"[\p{M}\u200c\u200d]",
    LETTER: r"\p{L}",
    DIGIT: r"\p{N}",
    SPACE: r"\s",
    OTHER: r".",
}
_CHUNK_CLASS = regex.compile("|".join(f"({pattern})" for pattern in _CHUNK_PATTERNS.values()))
_SPACED_WORD = regex.compile(r"[^\p{White_Space}\0]+")


@dataclass(frozen=True)
class PretokenCounts:
    """Chunk i is `points[starts[i]:starts[i + 1]]`, and occurs `counts[i]` times."""

    points: NDArray[np.int32]
    starts: NDArray[np.int64]
    counts: NDArray[np.int64]
    once: int = 1
    """The count of a chunk that was met once: more than 1 in a sample."""
    all_characters: dict[str, int] | None = None
    """The counts of the characters of the whole text, where the chunks leave some of it out."""
    weighted_once: int = 1
    """Where languages are weighted, the highest count of a chunk that was met once."""

    @classmethod
    def from_counts(cls, counts: Mapping[str, int]) -> PretokenCounts:
        starts = np.cumsum([0, *map(len, counts)], dtype=np.int64)
        points = code_points("".join(counts)).copy()
        return cls(points, starts, np.array([*counts.values()], np.int64))

    @property
    def size(self) -> int:
        """The number of characters plus that of chunks. A trainer's memory grows with this."""
        return len(self.points) + len(self.counts)

    def total_size(self) -> int:
        """Like `size`, but with each chunk counted as often as it was met."""
        return int((np.diff(self.starts) + 1) @ self.counts) // self.once

    @property
    def most_for_once(self) -> int:
        """A higher count than this proves that something was met more than once."""
        return max(self.once, self.weighted_once)

    def starts_at(self, positions: NDArray[np.int64]) -> NDArray[np.bool_]:
        """For each of these positions, whether a chunk starts there."""
        is_start = np.zeros(len(self.points) + 1, np.bool_)
        is_start[self.starts] = True
        return is_start[positions]

    def cut_at(self, positions: NDArray[np.int64]) -> PretokenCounts:
        """With a new chunk from each of these positions. Chunks may then no longer be distinct."""
        starts, counts = cut_sequences(self.starts, self.counts, positions)
        return replace(self, starts=starts, counts=counts)

    def without(self, dropped: NDArray[np.bool_]) -> PretokenCounts:
        """With those positions cut out. What stood on either side becomes a chunk of its own."""
        table = self.cut_at(np.flatnonzero(dropped[1:] != dropped[:-1]) + 1)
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
        chunks = np.searchsorted(self.starts, positions, "right") - 1
        found = np.stack([positions, self.starts[chunks + 1], self.counts[chunks]], axis=1)
        text = text_of(self.points)
        seen = Counter(dict.fromkeys(pieces, 0))
        for start, end, count in map(np.ndarray.tolist, found):
            for length in lengths[text[start : start + 2]]:
                if start + length <= end and (piece := text[start : start + length]) in seen:
                    seen[piece] += count
        return seen

    def as_bytes(self) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """The chunks in UTF-8, and where each starts."""
        data = np.frombuffer(text_of(self.points).encode(), np.uint8)
        return data, np.flatnonzero(np.append(data & 0xC0 != 0x80, True))[self.starts]

    @cached_property
    def characters(self) -> dict[str, int]:
        """How often each character occurs."""
        if self.all_characters is not None:
            return self.all_characters
        totals = native.chunks.character_totals(self.points, self.starts, self.counts)
        present = np.flatnonzero(totals)
        return dict(zip(map(chr, present.tolist()), totals[present].tolist(), strict=True))


def cut_sequences(
    starts: NDArray[np.int64], counts: NDArray[np.int64], positions: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The starts and counts of weighted sequences, after cutting them before those positions."""
    positions = np.sort(positions)  # np.unique hashes, which takes far longer.
    places = np.searchsorted(starts, positions)
    is_new = (starts[places] != positions) & (np.diff(positions, prepend=-1) > 0)
    places = places[is_new]
    new_starts = np.insert(starts, places, positions[is_new])
    return new_starts, np.insert(counts, places, counts[places - 1])


def byte_pattern(digit_group: int) -> str:
    """How byte-bpe splits text. Marks stay with their letters, and nothing is missed.

    It has no possessive repeat, which tokenizers and tiktoken read differently, and no long
    counted one, which tiktoken cannot compile.
    """
    digits = rf"\p{{N}}{{1,{digit_group}}}"
    return r" ?[\p{L}\p{M}]+|" + digits + r"| ?[^\s\p{L}\p{M}\p{N}][^\s\p{L}\p{N}]*|\s+"


def _classify_for_chunks(points: NDArray[np.int32]) -> list[int]:
    classes = list(_CHUNK_PATTERNS)
    return [classes[_CHUNK_CLASS.match(character).lastindex - 1] for character in text_of(points)]


def _classify_as_tokenizers(points: NDArray[np.int32]) -> NDArray[np.int64]:
    """tokenizers will run byte_pattern, and disagrees with `regex` on thousands of characters."""
    found = np.full(len(points), OTHER)
    for class_, pattern in {
        LETTER: r"\p{L}",
        MARK: r"\p{M}",
        DIGIT: r"\p{N}",
        SPACE: r"\s",
    }.items():
        marked = normalizers.Replace(Regex(pattern), "\0").normalize_str(text_of(points))
        found[code_points(marked) == 0] = class_
    found[points == 0] = SEPARATOR
    return found


_CHUNK_CLASSES = ClassTable(_classify_for_chunks)
PATTERN_CLASSES = ClassTable(_classify_as_tokenizers)


def characters_of(text: NDArray[np.int32]) -> PretokenCounts:
    """Each character as a chunk of its own."""
    points, counts = native.chunks.point_counts(text)
    kept = ~np.isin(points, code_points(NEVER_TOKENS))
    return PretokenCounts(points[kept], np.arange(np.count_nonzero(kept) + 1), counts[kept])


def chunks_of(text: NDArray[np.int32], digit_group: int) -> PretokenCounts:
    """我爱 BPE！ has the chunks "我爱", " BPE" and "！"."""
    classes = _CHUNK_CLASSES.covering(text)
    return _table(text, native.chunks.chunk_spans(text, classes, digit_group, MAX_CHUNK))


def pattern_pieces_of(text: NDArray[np.int32], digit_group: int) -> PretokenCounts:
    """The pieces into which `byte_pattern` cuts the text."""
    classes = PATTERN_CLASSES.covering(text)
    return _table(text, native.chunks.chunk_spans(text, classes, digit_group, len(text)))


def spaced_words_of(text: str) -> PretokenCounts:
    """The words between whitespace, however long: a line of Chinese can be one."""
    return PretokenCounts.from_counts(Counter(_SPACED_WORD.findall(text)))


def word_classes(characters: Sequence[str]) -> dict[str, int]:
    """The class of each character that can be part of a word. A mark counts as a letter."""
    points = code_points("".join(characters))
    found = zip(characters, _CHUNK_CLASSES.covering(points)[points].tolist(), strict=True)
    in_words = {HAN: HAN, LETTER: LETTER, MARK: LETTER, DIGIT: DIGIT}
    return {character: in_words[class_] for character, class_ in found if class_ in in_words}


def words_of(
    text: NDArray[np.int32], ends: NDArray[np.bool_], digit_group: int = 0
) -> PretokenCounts:
    """我爱 BPE has the words "我", "爱", " " and "BPE".

    With a `digit_group` they are made chunks: "我", "爱" and " BPE".
    """
    classes = _CHUNK_CLASSES.covering(text)
    return _table(text, native.chunks.word_spans(text, classes, ends, digit_group))


def _table(text: NDArray[np.int32], spans: NDArray[np.int32]) -> PretokenCounts:
    counter = ChunkCounter()
    counter.add_spans(text, spans, np.ones(len(spans), np.int64))
    return counter.table()


class ChunkCounter:
    """Adds up tables. Chunks keep the order in which they first came."""

    def __init__(self) -> None:
        none = np.zeros(0, np.int64)
        starts = np.zeros(1, np.int64)
        self._growing = native.chunks.GrowingTable(np.zeros(0, np.int32), starts, none, none)
        self._size = 0

    def add(self, table: PretokenCounts) -> None:
        spans = np.stack([table.starts[:-1], table.starts[1:]], axis=1, dtype=np.int32)
        self.add_spans(table.points, spans, table.counts)

    def add_spans(
        self, text: NDArray[np.int32], spans: NDArray[np.int32], weights: NDArray[np.int64]
    ) -> None:
        """Count each row [start, end) of `spans` as a chunk, with its weight."""
        points, starts, counts, slots = self._growing
        used = int(starts[self._size])
        most = self._size + len(spans)
        if 3 * most >= 2 * len(slots):  # The hash table stays under two thirds full.
            slots = native.chunks.rehash(slots, 1 << (3 * most // 2 + 1).bit_length())
        self._growing = native.chunks.GrowingTable(
            _with_room(points, used, used + len(text)),
            _with_room(starts, self._size + 1, most + 1),
            _with_room(counts, self._size, most),
            slots,
        )
        self._size = native.chunks.add_spans(self._growing, self._size, text, spans, weights)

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
