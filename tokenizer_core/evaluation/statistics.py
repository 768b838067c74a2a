"""Bootstrap intervals and paired tests: how far a figure would move with other test text.

A figure is a ratio of two sums over blocks of the test text, and the blocks are resampled.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tokenizer_core.corpus.sources import fractions_of

MIN_DOCUMENTS = 20
"""A bootstrap needs at least this many blocks."""
FEWEST_BLOCKS = 6
"""With fewer blocks, even a win on all of them happens by chance over 5% of the time."""
MAX_GROUPS = 2000
_RESAMPLES = 1000


def interval(
    numerators: Sequence[float], denominators: Sequence[float]
) -> tuple[float, float] | None:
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


def stratified(
    sources: Sequence[tuple[ArrayLike, ArrayLike, float]],
) -> tuple[list[float], list[float]]:
    """Join the blocks of several sources, each given as (numerators, denominators, weight).

    The ratio of the two sums is that of the weighted sources. Resampling the joined blocks would
    also vary the mix of the sources, which is fixed. So each numerator is moved to the overall
    ratio, and keeps only its distance from its own source's. A source with very few blocks shows
    too little of that distance, and is left as it is.
    """
    weighted = [(w * np.asarray(a, float), w * np.asarray(b, float)) for a, b, w in sources if w]
    blocks = [len(bottoms) >= FEWEST_BLOCKS for _, bottoms in weighted]
    moved = [pair for pair, is_enough in zip(weighted, blocks, strict=True) if is_enough]
    overall = sum(a.sum() for a, _ in moved) / (sum(b.sum() for _, b in moved) or 1)
    all_tops = []
    for (tops, bottoms), is_enough in zip(weighted, blocks, strict=True):
        if is_enough:
            distance = tops - bottoms * tops.sum() / bottoms.sum()
            tops = bottoms * overall + distance * np.sqrt(len(tops) / (len(tops) - 1))
        all_tops.append(tops)
    joined = np.concatenate(all_tops), np.concatenate([bottoms for _, bottoms in weighted])
    groups = np.arange(len(joined[0])) % MAX_GROUPS
    numerators, denominators = (np.bincount(groups, row).round(3).tolist() for row in joined)
    return numerators, denominators


def weights_for(shares: Mapping[str, float], characters: Mapping[str, int]) -> dict[str, float]:
    """The factor on each source's counts that gives it its share of the test text.

    `characters` has the sources that have test text. The shares of the others are passed on.
    """
    known = {name: share for name, share in shares.items() if name in characters}
    if not any(known.values()) and len(known) in (0, len(characters)):
        return dict.fromkeys(characters, 1.0)
    total = sum(characters.values())
    fractions = fractions_of(known, characters)
    return {name: fractions[name] * total / size for name, size in characters.items()}


def _resampled_sums(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.einsum("rb,b->r", _draws(len(values)), values)


@lru_cache(maxsize=4)
def _draws(blocks: int) -> NDArray[np.uint8]:
    """How often each resample holds each block. The seed is fixed, so all figures are paired."""
    picks = np.random.default_rng(0).integers(blocks, size=(_RESAMPLES, blocks))
    return np.array([np.bincount(row, minlength=blocks) for row in picks], np.uint8)
