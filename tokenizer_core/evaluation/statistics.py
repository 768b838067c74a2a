"""How far a figure would move with other test text of the same sort.

A figure is a ratio of two sums over blocks of the test text, and the blocks are resampled.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

MIN_DOCUMENTS = 20
MAX_GROUPS = 2000
FEWEST_BLOCKS = 6
"""With fewer, even a win on every block happens by chance over 5% of the time."""
_RESAMPLES = 1000


def grouped(rows: Sequence[Sequence[int]]) -> NDArray[np.int64]:
    """Add up each row's documents in groups, whose sums vary as much and resample far faster."""
    places = np.arange(len(rows[0])) % MAX_GROUPS
    return np.array([np.bincount(places, row, MAX_GROUPS) for row in rows], np.int64)


@lru_cache(maxsize=4)
def _draws(blocks: int) -> NDArray[np.uint8]:
    """How often each resample holds each block. The seed is fixed, so all figures are paired."""
    picks = np.random.default_rng(0).integers(blocks, size=(_RESAMPLES, blocks))
    return np.array([np.bincount(row, minlength=blocks) for row in picks], np.uint8)


def _sums(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.einsum("rb,b->r", _draws(len(values)), values)


def interval(above: Sequence[int], below: Sequence[int]) -> tuple[float, float] | None:
    """The 95% interval of sum(above) / sum(below)."""
    if len(below) < MIN_DOCUMENTS:
        return None
    tops, bottoms = (_sums(np.asarray(each, np.float64)) for each in (above, below))
    low, high = np.percentile(tops / np.maximum(bottoms, 1), [2.5, 97.5])
    return float(low), float(high)


def is_lower(first: ArrayLike, second: ArrayLike) -> bool:
    """Whether the 95% interval of the paired difference is below 0.

    A bootstrap of a few blocks is too sure of itself, so there `first` must win on every block.
    """
    difference = np.subtract(first, second, dtype=np.float64)
    if len(difference) < MIN_DOCUMENTS:
        return len(difference) >= FEWEST_BLOCKS and bool(np.all(difference < 0))
    return bool(np.percentile(_sums(difference), 97.5) < 0)
