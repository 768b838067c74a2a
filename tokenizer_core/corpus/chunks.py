"""The weighted table of chunks that every subword trainer reads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.corpus.code_points import code_points, text_of

MAX_CHUNK = 64
NEVER_TOKENS = "▁\0"
"""A SentencePiece model reads the first as a space and refuses the second."""


@dataclass(frozen=True)
class ChunkTable:
    """Chunk i is `points[starts[i]:starts[i + 1]]`, and occurs `counts[i]` times."""

    points: NDArray[np.int32]
    starts: NDArray[np.int64]
    counts: NDArray[np.int64]

    @classmethod
    def from_counts(cls, counts: Mapping[str, int]) -> ChunkTable:
        starts = np.cumsum([0, *map(len, counts)], dtype=np.int64)
        points = code_points("".join(counts)).copy()
        return cls(points, starts, np.array([*counts.values()], np.int64))

    def items(self) -> Iterator[tuple[str, int]]:
        text, starts = text_of(self.points), self.starts.tolist()
        for start, end, count in zip(starts, starts[1:], self.counts.tolist(), strict=False):
            yield text[start:end], count

    def as_bytes(self) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """The chunks in UTF-8, and where each starts."""
        data = np.frombuffer(text_of(self.points).encode(), np.uint8)
        return data, np.flatnonzero(np.append(data & 0xC0 != 0x80, True))[self.starts]

    @cached_property
    def characters(self) -> dict[str, int]:
        from tokenizer_core.corpus.chunk_kernels import character_totals

        totals = character_totals(self.points, self.starts, self.counts)
        present = np.flatnonzero(totals)
        return dict(zip(map(chr, present.tolist()), totals[present].tolist(), strict=True))


def byte_pattern(digit_group: int) -> str:
    """How byte-bpe splits text. Marks stay with their letters, and nothing is missed.

    It has no possessive repeat, which tokenizers and tiktoken read differently, and no long
    counted one, which tiktoken cannot compile.
    """
    digits = rf"\p{{N}}{{1,{digit_group}}}"
    return r" ?[\p{L}\p{M}]+|" + digits + r"| ?[^\s\p{L}\p{M}\p{N}][^\s\p{L}\p{N}]*|\s+"
