"""Training Unigram: the lattice of every tokenization of each pre-token, and the sums over it."""

import math
from typing import NamedTuple

import numpy as np

from tokenizer_core.native.characters import MAX_PRETOKEN
from tokenizer_core.native.hash_table import NO_NODE, find_child
from tokenizer_core.native.kernels import (
    Array,
    Bytes,
    Floats,
    Int32s,
    Int64s,
    helper,
    int64,
    kernel,
)
from tokenizer_core.native.vocabulary import Trie

PIECE_SHIFT = 14
END_SHIFT = 7
OFFSET_MASK = 127
NO_PIECE = -1


class Lattice(NamedTuple):
    """Pre-token i has `edges[bounds[i]:bounds[i + 1]]`, in order of their starts."""

    edges: Int64s
    """piece << PIECE_SHIFT | end << END_SHIFT | start, with offsets within the pre-token."""
    bounds: Int64s
    lengths: Bytes
    weights: Int64s


@kernel
def find_edges(trie: Trie, symbols: Int32s, starts: Int64s, edges: Int64s, bounds: Int64s) -> int:
    """Write an edge for each piece in each pre-token while there is room, and return the total."""
    keys, pieces = trie
    found = 0
    for pretoken in range(len(starts) - 1):
        first = starts[pretoken]
        length = starts[pretoken + 1] - starts[pretoken]
        for start in range(length):
            node = int64(symbols[first + start])
            for end in range(start + 1, length + 1):
                if pieces[node] != NO_PIECE:
                    if found < len(edges):
                        edges[found] = pieces[node] << PIECE_SHIFT | end << END_SHIFT | start
                    found += 1
                if end == length:
                    break
                node = find_child(keys, len(pieces) - len(keys), node, symbols[first + end])
                if node == NO_NODE:
                    break
        bounds[pretoken + 1] = found
    return found


@kernel
def keep_edges(lattice: Lattice, renumbered: Int64s) -> None:
    """Give each edge its piece's new number, and drop those whose piece has none."""
    edges = lattice.edges
    bounds = lattice.bounds
    kept = first = 0
    for pretoken in range(len(bounds) - 1):
        for at in range(first, bounds[pretoken + 1]):
            piece = renumbered[edges[at] >> PIECE_SHIFT]
            edges[kept] = piece << PIECE_SHIFT | edges[at] & ((1 << PIECE_SHIFT) - 1)
            kept += piece != NO_PIECE
        first = bounds[pretoken + 1]
        bounds[pretoken + 1] = kept


@helper
def _parts(edge: int) -> tuple[int, int, int]:
    """An edge's piece, start and end."""
    return edge >> PIECE_SHIFT, edge & OFFSET_MASK, edge >> END_SHIFT & OFFSET_MASK


def expected_counts(lattice: Lattice, odds: Array, unit: float) -> Array:
    """The E-step: each piece's expected count, by the forward-backward algorithm.

    A tokenization is weighted by the product of its pieces' `odds`. Counts are whole numbers of
    1 / `unit`, so their sum does not depend on how the pre-tokens are divided among threads.
    """
    counts = np.zeros(len(odds), np.int64)
    _add_expected(
        lattice, odds, unit, counts, np.zeros(MAX_PRETOKEN + 1), np.zeros(MAX_PRETOKEN + 1)
    )
    return counts


@kernel
def _add_expected(
    lattice: Lattice, odds: Floats, unit: float, counts: Int64s, forward: Floats, backward: Floats
) -> None:
    edges, bounds, lengths, weights = lattice
    for pretoken in range(len(lengths)):
        length = lengths[pretoken]
        for offset in range(length + 1):
            forward[offset] = backward[offset] = 0
        forward[0] = 1
        for at in range(bounds[pretoken], bounds[pretoken + 1]):
            piece, start, end = _parts(edges[at])
            forward[end] += forward[start] * odds[piece]
        backward[length] = 1 / forward[length]
        scale = weights[pretoken] * unit
        for at in range(bounds[pretoken + 1] - 1, bounds[pretoken] - 1, -1):
            piece, start, end = _parts(edges[at])
            onward = odds[piece] * backward[end]
            backward[start] += onward
            counts[piece] += int64(forward[start] * onward * scale)


def removal_losses(lattice: Lattice, entries: Array, counts: Array, total: float) -> Array:
    """For each piece, the log likelihood lost if its next best tokenization replaced it.

    Piece i is entry `entries[i]` of the lattice. A single character has an infinite loss.
    """
    losses = np.full(len(entries), np.inf)
    scratch = np.zeros(MAX_PRETOKEN + 1), np.zeros(MAX_PRETOKEN + 1, np.int64)
    _find_losses(lattice, entries, counts, total, losses, *scratch)
    return losses


@kernel
def _find_losses(
    lattice: Lattice,
    entries: Int64s,
    counts: Floats,
    total: float,
    losses: Floats,
    best: Floats,
    last_edge: Int64s,
) -> None:
    edges, bounds, lengths, _ = lattice
    for whole, pretoken in enumerate(entries):
        offset = int64(lengths[pretoken])
        uses = counts[whole]
        if offset == 1:
            continue
        for end in range(1, offset + 1):
            best[end] = -np.inf
        for at in range(bounds[pretoken], bounds[pretoken + 1]):
            piece, start, end = _parts(edges[at])
            score = best[start] + math.log(counts[piece] / total)
            if piece != whole and score > best[end]:
                best[end] = score
                last_edge[end] = edges[at]
        replacement = 0.0
        parts = 0
        while offset:
            piece, offset, _ = _parts(last_edge[offset])
            replacement += math.log(counts[piece] + uses)
            parts += 1
        replacement -= parts * math.log(total + uses * (parts - 1))
        losses[whole] = uses * (math.log(uses / total) - replacement)
