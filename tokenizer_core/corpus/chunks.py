"""The weighted table of chunks that every subword trainer reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

from tokenizer_core.corpus.code_points import code_points, text_of

MAX_CHUNK = 64
NEVER_TOKENS = "▁\0"
"""A SentencePiece model reads the first as a space and refuses the second."""

_HAN = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
_MARK = r"[\p{M}\u200c\u200d]"
_LETTER = rf"[[\p{{L}}{_MARK}]--{_HAN}]"
_DIGIT = rf"[\p{{N}}--{_HAN}]"
_OTHER = rf"[^\s\p{{L}}\p{{N}}{_MARK}{_HAN}{NEVER_TOKENS}]"
_RUNS = [
    f" {run}[{run}{_MARK}]{{0,{MAX_CHUNK - 2}}}|{run}[{run}{_MARK}]{{0,{MAX_CHUNK - 1}}}"
    for run in (_HAN, _LETTER, _DIGIT, _OTHER)
]
_CHUNK = regex.compile("|".join([*_RUNS, rf"\s{{1,{MAX_CHUNK}}}"]), regex.VERSION1)


@dataclass(frozen=True)
class ChunkTable:
    """Chunk i is `points[starts[i]:starts[i + 1]]`, and occurs `counts[i]` times."""

    points: NDArray[np.int32]
    starts: NDArray[np.int64]
    counts: NDArray[np.int64]

    @classmethod
    def from_counts(cls, counts: Mapping[str, int]) -> ChunkTable:
        starts = np.cumsum([0, *map(len, counts)], dtype=np.int64)
        return cls(code_points("".join(counts)), starts, np.array([*counts.values()], np.int64))

    def items(self) -> Iterator[tuple[str, int]]:
        text, starts = text_of(self.points), self.starts.tolist()
        for start, end, count in zip(starts, starts[1:], self.counts.tolist(), strict=False):
            yield text[start:end], count

    def weights(self) -> NDArray[np.int64]:
        """For each position of `points`, its chunk's count."""
        return np.repeat(self.counts, np.diff(self.starts))

    def characters(self) -> dict[str, int]:
        totals = np.bincount(self.points, self.weights())
        return {chr(point): int(totals[point]) for point in np.flatnonzero(totals)}


class ChunkCounter:
    """add("我爱 BPE！") counts "我爱", " BPE" and "！"."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, text: str) -> None:
        self._counts.update(_CHUNK.findall(text))

    def table(self) -> ChunkTable:
        return ChunkTable.from_counts(dict(sorted(self._counts.items())))
