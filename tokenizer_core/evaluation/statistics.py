"""Bootstrap intervals and paired tests: how far a figure would move with other test text.

A figure is a ratio of two sums over blocks of the test text, and the blocks are resampled.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

MIN_DOCUMENTS = 20
"""A bootstrap needs at least this many blocks."""
FEWEST_BLOCKS = 6
"""With fewer blocks, even a win on all of them happens by chance over 5% of the time."""
MAX_GROUPS = 2000
_RESAMPLES = 1000


def interval(numerators: Sequence[int], denominators: Sequence[int]) -> tuple[float, float] | None:
    """The 95% interval of sum(numerators) / sum(denominators), or None for too few blocks."""
    if len(denominators) < MIN_DOCUMENTS:
        return None
    tops, bottoms = (
        _resampled_sums(np.asarray(each, np.float64)) for each in (numerators, denominators)
    )
    low, high = np.percentile(tops / np.maximum(bottoms, 1), [2.5, 97.5])
    return float(low), float(high)


def is_lower(first: ArrayLike, second: ArrayLike) -> bool:
    """Whether the 95% interval of the paired difference, `first` less `second`, is below 0.

    With few blocks a bootstrap's interval is too narrow, so `first` must then win on every block.
    """
    difference = np.subtract(first, second, dtype=np.float64)
    if len(difference) < MIN_DOCUMENTS:
        return len(difference) >= FEWEST_BLOCKS and bool(np.all(difference < 0))
    return bool(np.percentile(_resampled_sums(difference), 97.5) < 0)


def grouped(rows: Sequence[Sequence[int]]) -> NDArray[np.int64]:
    """Add up each row's values in `MAX_GROUPS` groups, taking the groups in turn.

    Resampling the groups gives the same variance as resampling the documents, and is far faster.
    """
    groups = np.arange(len(rows[0])) % MAX_GROUPS
    return np.array([np.bincount(groups, row, MAX_GROUPS) for row in rows], np.int64)


def _resampled_sums(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.einsum("rb,b->r", _draws(len(values)), values)


@lru_cache(maxsize=4)
def _draws(blocks: int) -> NDArray[np.uint8]:
    """How often each resample holds each block. The seed is fixed, so all figures are paired."""
    picks = np.random.default_rng(0).integers(blocks, size=(_RESAMPLES, blocks))
    return np.array([np.bincount(row, minlength=blocks) for row in picks], np.uint8)
