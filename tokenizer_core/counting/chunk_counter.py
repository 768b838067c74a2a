"""From blocks of text to tables of chunks, and from many tables to one."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import regex
from numpy.typing import NDArray
from tokenizers import Regex, normalizers

from tokenizer_core import native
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
from tokenizer_core.text.chunks import MAX_CHUNK, NEVER_TOKENS, ChunkTable
from tokenizer_core.text.code_points import code_points, text_of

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


def characters_of(text: NDArray[np.int32]) -> ChunkTable:
    """Each character as a chunk of its own."""
    points, counts = native.chunks.point_counts(text)
    kept = ~np.isin(points, code_points(NEVER_TOKENS))
    return ChunkTable(points[kept], np.arange(np.count_nonzero(kept) + 1), counts[kept])


def chunks_of(text: NDArray[np.int32], digit_group: int) -> ChunkTable:
    """我爱 BPE！ has the chunks "我爱", " BPE" and "！"."""
    classes = _CHUNK_CLASSES.covering(text)
    return _table(text, native.chunks.chunk_spans(text, classes, digit_group, MAX_CHUNK))


def pattern_pieces_of(text: NDArray[np.int32], digit_group: int) -> ChunkTable:
    """The pieces into which `byte_pattern` cuts the text."""
    classes = PATTERN_CLASSES.covering(text)
    return _table(text, native.chunks.chunk_spans(text, classes, digit_group, len(text)))


def spaced_words_of(text: str) -> ChunkTable:
    """The words between whitespace, however long: a line of Chinese can be one."""
    return ChunkTable.from_counts(Counter(_SPACED_WORD.findall(text)))


def word_classes(characters: Sequence[str]) -> dict[str, int]:
    """The class of each character that can be part of a word. A mark counts as a letter."""
    points = code_points("".join(characters))
    found = zip(characters, _CHUNK_CLASSES.covering(points)[points].tolist(), strict=True)
    in_words = {HAN: HAN, LETTER: LETTER, MARK: LETTER, DIGIT: DIGIT}
    return {character: in_words[class_] for character, class_ in found if class_ in in_words}


def words_of(text: NDArray[np.int32], ends: NDArray[np.bool_], digit_group: int = 0) -> ChunkTable:
    """我爱 BPE has the words "我", "爱", " " and "BPE".

    With a `digit_group` they are made chunks: "我", "爱" and " BPE".
    """
    classes = _CHUNK_CLASSES.covering(text)
    return _table(text, native.chunks.word_spans(text, classes, ends, digit_group))


def _table(text: NDArray[np.int32], spans: NDArray[np.int32]) -> ChunkTable:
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

    def add(self, table: ChunkTable) -> None:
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

    def table(self) -> ChunkTable:
        points, starts, counts, _ = self._growing
        size = self._size
        return ChunkTable(points[: starts[size]], starts[: size + 1], counts[:size])


def _with_room(array: np.ndarray, used: int, needed: int) -> np.ndarray:
    """Pages that are never written take no memory, so doubling costs only the copy."""
    if needed <= len(array):
        return array
    grown = np.empty(max(needed, 2 * len(array)), array.dtype)
    grown[:used] = array[:used]
    return grown
