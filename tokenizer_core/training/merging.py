"""Learning BPE merges from weighted sequences of any integers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenizer_core import native
from tokenizer_core.base.errors import InputError

_SLICES = 20
_MAX_POSITIONS = 2**31 - 2


@dataclass(frozen=True)
class Sequences:
    """Sequence i is `symbols[starts[i]:starts[i + 1]]`. No pair forms across a symbol -1."""

    symbols: NDArray[np.int32]
    starts: NDArray[np.int64]
    weights: NDArray[np.int64]
    alphabet_size: int
    widths: NDArray[np.int32] | None = None
    """By symbol, how far it counts towards a clause: see `counting.privacy`."""
    once: int = 1
    """The highest weight of a sequence that was met once."""


def learn_merges(
    sequences: Sequences,
    wanted: int,
    max_length: int,
    min_count: int = 1,
    progress: Callable[[float], None] = lambda share: None,
    lengths: NDArray[np.int32] | None = None,
    admits: Callable[[int, int], bool] | None = None,
) -> NDArray[np.int64]:
    """Rows of (left, right, count). Row i makes the symbol `alphabet_size + i`.

    The most frequent pair is merged first, and of equals the one with the lowest symbols. In
    "aaa" the pair counts twice, and is merged on the left. `lengths` tells how far each first
    symbol counts towards `max_length`; by default, one. `admits` can bar a pair of first symbols;
    a pair with a merged symbol in it is always admitted.

    A pair that is as wide as a clause must have been met more than once. Otherwise a vocabulary
    that is large for its corpus would end with that corpus's clauses.
    """
    if len(sequences.symbols) + len(sequences.starts) > _MAX_POSITIONS:
        raise InputError("The corpus has too much distinct text to train on. Use a part of it.")
    wanted = min(wanted, len(sequences.symbols))
    # Most pairs of a Chinese corpus are too rare ever to be merged, and leaving them out saves
    # most of the memory. The floor is a guess; a wrong one costs a second try, and no accuracy.
    lightest = int(sequences.weights.min()) if len(sequences.weights) else 1
    floor = max(min_count, lightest * len(sequences.symbols) // (30 * wanted + 1))
    while True:
        state = _start(sequences, wanted, max_length, floor, lengths)
        if admits:
            pairs = state.pairs[: state.sizes[native.bpe.PAIRS]]
            keys = pairs[:, native.bpe.KEY].tolist()
            pairs[[not admits(key >> 32, key & 0xFFFFFFFF) for key in keys], native.bpe.COUNT] = 0
        merges = _merge(state, wanted, progress)
        del state
        if len(merges) == wanted or floor == min_count:
            return merges
        floor = max(min_count, floor // 4)


def uses_after(first_counts: NDArray[Any], merges: NDArray[np.int64]) -> list[int]:
    """How often each symbol is left after the merges: its occurrences, less those merged away."""
    made = np.concatenate([first_counts, merges[:, 2]])
    spent = np.bincount(merges[:, :2].ravel(), np.repeat(merges[:, 2], 2), len(made))
    return (made - spent).clip(0).astype(np.int64).tolist()


def _start(
    sequences: Sequences,
    wanted: int,
    max_length: int,
    floor: int,
    lengths: NDArray[np.int32] | None,
) -> native.bpe.State:
    weights = np.unique(sequences.weights)
    indices = np.searchsorted(weights, sequences.weights)
    cells = np.full((len(sequences.symbols) + len(sequences.starts), 3), native.bpe.GAP, np.int32)
    native.bpe.lay_out(cells, sequences.symbols, sequences.starts, indices)
    positions, bounds = native.bpe.positions_by_symbol(cells, sequences.alphabet_size)
    symbols = sequences.alphabet_size + wanted
    # Each merged occurrence uses up a position and makes at most two pairs. These are upper
    # bounds, and pages that are never written take no memory.
    occurrences = 3 * len(positions) + 1
    weight = int(np.diff(sequences.starts).astype(float) @ sequences.weights)
    most_pairs = min(occurrences, 3 * weight // floor + 1)
    state = native.bpe.State(
        cells=cells,
        weights=weights,
        span=np.ones(symbols, np.int32),
        length=np.ones(symbols, np.int32),
        pairs=np.empty((most_pairs, 4), np.int64),
        arena=np.empty(occurrences, np.int32),
        heap=np.empty((most_pairs, 3), np.int64),
        neighbours=np.zeros((symbols, 3), np.int64),
        touched=np.empty(symbols + 1, np.int64),
        sizes=np.array([0, 0, 0, sequences.alphabet_size], np.int64),
        floor=floor,
        max_length=max_length,
        width=np.zeros(symbols, np.int32),
        once=sequences.once,
    )
    if sequences.widths is not None:
        state.width[: len(sequences.widths)] = sequences.widths
    if lengths is not None:
        state.length[: len(lengths)] = lengths
    native.bpe.add_first_pairs(state, positions, bounds)
    return state


def _merge(
    state: native.bpe.State, wanted: int, progress: Callable[[float], None]
) -> NDArray[np.int64]:
    """Merge in slices, so that progress shows and Ctrl-C is heard."""
    merges = np.empty((wanted, 3), np.int64)
    done = 0
    for end in np.linspace(0, wanted, _SLICES + 1).astype(int).tolist()[1:]:
        done += native.bpe.merge(state, merges[done:end])
        if done < end:
            break
        progress(end / max(wanted, 1))
    return merges[:done]
