"""Training BPE on weighted sequences of integers, with no hash table.

All occurrences of a pair arise in one merge: the one that makes the newer of its two tokens. So
its positions are known at once, and are stored as one slice of a large array, the arena. Its count
can only fall after that. The new pairs of a merge all hold the new token, so an array indexed by
the other token tells them apart.
"""

from typing import Annotated, NamedTuple

import numpy as np

from tokenizer_core.native.characters import CLAUSE_WIDTH
from tokenizer_core.native.kernels import (
    Array,
    Int32s,
    Int64s,
    Layout,
    helper,
    int64,
    kernel,
    prefetch,
)

GAP = NO_PAIR = -1
# The columns of `cells`, `pairs`, `heap` and `neighbours`, and the entries of `sizes`.
SYMBOL, PAIR, WEIGHT = range(3)
COUNT, KEY, FIRST, END = range(4)
_PAIR_ID = 2
_AHEAD = 16
_TOTAL, _FOUND, _NEW_PAIR = range(3)
PAIRS, ARENA, HEAP, SYMBOLS = range(4)
Cells = Annotated[Array, Layout(np.int32, 3)]
Triples = Annotated[Array, Layout(np.int64, 3)]


class State(NamedTuple):
    cells: Cells
    """One row for each position. A token's symbol is stored at its first and last positions."""
    weights: Int64s
    """The distinct weights of the sequences. A cell holds an index into them."""
    span: Int32s
    """For each symbol, how many positions it covers."""
    length: Int32s
    """For each symbol, its length as `max_length` counts it."""
    pairs: Annotated[Array, Layout(np.int64, 4)]
    """One row for each pair: its count, left << 32 | right, and its slice of the arena."""
    arena: Int32s
    heap: Triples
    """A max-heap. A row has a pair's count when it was pushed, its key, and its row in `pairs`."""
    neighbours: Triples
    """Scratch: one row for each symbol. It is all zero between uses."""
    touched: Int64s
    """Scratch: the rows of `neighbours` that are in use."""
    sizes: Int64s
    """How many entries are in use, indexed by PAIRS, ARENA, HEAP and SYMBOLS."""
    floor: int
    """A pair rarer than this is never merged, so it is not kept."""
    max_length: int
    width: Int32s
    """For each symbol, its width, to be compared with CLAUSE_WIDTH."""
    once: int
    """The count of text that occurs once. A pair as wide as a clause must have a higher one."""


@kernel
def lay_out(cells: Cells, symbols: Int32s, starts: Int64s, weight_indices: Int64s) -> None:
    """Copy the sequences into `cells`, which is filled with GAP, leaving a gap around each."""
    for sequence in range(len(weight_indices)):
        for at in range(starts[sequence], starts[sequence + 1]):
            cells[at + sequence + 1, SYMBOL] = symbols[at]
            cells[at + sequence + 1, WEIGHT] = weight_indices[sequence]


def positions_by_symbol(cells: Array, symbols: int) -> tuple[Array, Array]:
    """The positions at which a pair starts, grouped by left symbol, and the groups' bounds."""
    positions = np.empty(len(cells), np.int32)
    bounds = np.zeros(symbols + 2, np.int64)
    _sort_positions(cells, positions, bounds)
    return positions[: bounds[-1]], bounds[:-1]


@kernel
def _sort_positions(cells: Cells, positions: Int32s, bounds: Int64s) -> None:
    for at in range(len(cells) - 1):
        if cells[at, SYMBOL] != GAP and cells[at + 1, SYMBOL] != GAP:
            bounds[cells[at, SYMBOL] + 2] += 1
    for symbol in range(len(bounds) - 1):
        bounds[symbol + 1] += bounds[symbol]
    for at in range(len(cells) - 1):
        if cells[at, SYMBOL] != GAP and cells[at + 1, SYMBOL] != GAP:
            positions[bounds[cells[at, SYMBOL] + 1]] = at
            bounds[cells[at, SYMBOL] + 1] += 1


@helper
def _beats(count: int, key: int, other_count: int, other_key: int) -> bool:
    """The higher count wins, and then the lower ids."""
    return count > other_count or (count == other_count and key < other_key)


@helper
def _put(heap: Array, at: int, count: int, key: int, pair: int) -> None:
    heap[at, COUNT] = count
    heap[at, KEY] = key
    heap[at, _PAIR_ID] = pair


@helper
def _move(heap: Array, source: int, target: int) -> None:
    for column in range(3):
        heap[target, column] = heap[source, column]


@helper
def _push(heap: Array, size: int, count: int, key: int, pair: int) -> None:
    at = size
    while at and _beats(count, key, heap[(at - 1) // 2, COUNT], heap[(at - 1) // 2, KEY]):
        _move(heap, (at - 1) // 2, at)
        at = (at - 1) // 2
    _put(heap, at, count, key, pair)


@helper
def _replace_top(heap: Array, size: int, count: int, key: int, pair: int) -> None:
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        other = min(2 * at + 2, size - 1)
        if _beats(heap[other, COUNT], heap[other, KEY], heap[child, COUNT], heap[child, KEY]):
            child = other
        if _beats(count, key, heap[child, COUNT], heap[child, KEY]):
            break
        _move(heap, child, at)
        at = child
    _put(heap, at, count, key, pair)


@helper
def _makes_clause(state: State, key: int) -> bool:
    """A symbol of no length, such as the end of a word, adds no text to a token."""
    right = key & 0xFFFFFFFF
    return state.length[right] > 0 and state.width[key >> 32] + state.width[right] >= CLAUSE_WIDTH


@helper
def _best_pair(state: State) -> int:
    """The next pair to merge, or NO_PAIR. A stale count is updated only at the top of the heap."""
    heap = state.heap
    pairs = state.pairs
    sizes = state.sizes
    while sizes[HEAP]:
        pair = heap[0, _PAIR_ID]
        count = pairs[pair, COUNT]
        is_barred = count <= state.once and _makes_clause(state, heap[0, KEY])
        if count == heap[0, COUNT] and not is_barred:
            return pair
        if count < state.floor or is_barred:
            sizes[HEAP] -= 1
            last = sizes[HEAP]
            _replace_top(heap, last, heap[last, COUNT], heap[last, KEY], heap[last, _PAIR_ID])
        else:
            _replace_top(heap, sizes[HEAP], count, heap[0, KEY], pair)
    return NO_PAIR


@helper
def _add_pairs(state: State, symbol: int, positions: Array, side: int) -> None:
    """Record the pairs of `symbol`, at `positions`, with its neighbours on one side (-1 or 1)."""
    cells, weights, span, length, pairs, arena, heap, neighbours, touched, sizes = state[:10]
    reach = span[symbol] if side > 0 else -1
    distinct = 0
    for number, at in enumerate(positions):
        prefetch(cells, positions[min(number + _AHEAD, len(positions) - 1)])
        other = cells[at + reach, SYMBOL]
        # Two equal symbols in a row are one pair, which only the pass to the right records.
        if other != GAP and (side > 0 or other != symbol):
            touched[distinct] = other
            distinct += neighbours[other, _FOUND] == 0
            neighbours[other, _TOTAL] += weights[cells[at, WEIGHT]]
            neighbours[other, _FOUND] += 1

    for other in touched[:distinct]:
        total = neighbours[other, _TOTAL]
        pair = sizes[PAIRS]
        if total >= state.floor and length[symbol] + length[other] <= state.max_length:
            key = symbol << 32 | other if side > 0 else other << 32 | symbol
            pairs[pair, COUNT] = total
            pairs[pair, KEY] = key
            pairs[pair, FIRST] = pairs[pair, END] = sizes[ARENA]
            _push(heap, sizes[HEAP], total, key, pair)
            neighbours[other, _NEW_PAIR] = pair + 1
            sizes[PAIRS] += 1
            sizes[HEAP] += 1
            sizes[ARENA] += neighbours[other, _FOUND]

    for number, at in enumerate(positions):
        prefetch(cells, positions[min(number + _AHEAD, len(positions) - 1)])
        other = cells[at + reach, SYMBOL]
        if other != GAP and neighbours[other, _NEW_PAIR]:
            pair = neighbours[other, _NEW_PAIR] - 1
            start = at if side > 0 else at - span[other]
            cells[start, PAIR] = pair
            arena[pairs[pair, END]] = start
            pairs[pair, END] += 1

    for other in touched[:distinct]:
        neighbours[other, _TOTAL] = neighbours[other, _FOUND] = neighbours[other, _NEW_PAIR] = 0


@kernel
def add_first_pairs(state: State, positions: Int32s, bounds: Int64s) -> None:
    for symbol in range(len(bounds) - 1):
        _add_pairs(state, symbol, positions[bounds[symbol] : bounds[symbol + 1]], int64(1))


@helper
def _forget_pair(cells: Array, pairs: Array, at: int, weight: int) -> None:
    if cells[at, PAIR] != NO_PAIR:
        pairs[cells[at, PAIR], COUNT] -= weight
        cells[at, PAIR] = NO_PAIR


@helper
def _join(state: State, pair: int, symbol: int) -> int:
    """Replace each occurrence of the pair with `symbol`, left to right, and return how many.

    Their positions are moved to the front of the pair's slice of the arena.
    """
    cells = state.cells
    pairs = state.pairs
    span = state.span
    positions = state.arena[pairs[pair, FIRST] : pairs[pair, END]]
    left_span = span[pairs[pair, KEY] >> 32]
    joined = 0
    for number, at in enumerate(positions):
        prefetch(cells, positions[min(number + _AHEAD, len(positions) - 1)])
        if cells[at, PAIR] != pair:  # An earlier merge took one of its two tokens.
            continue
        weight = state.weights[cells[at, WEIGHT]]
        before = cells[at - 1, SYMBOL]
        if before != GAP:
            _forget_pair(cells, pairs, at - span[before], weight)
        _forget_pair(cells, pairs, at, weight)
        _forget_pair(cells, pairs, at + left_span, weight)
        cells[at, SYMBOL] = cells[at + span[symbol] - 1, SYMBOL] = symbol
        positions[joined] = at
        joined += 1
    return joined


@kernel
def merge(state: State, merges: Triples) -> int:
    """Learn merges into rows of (left, right, count). Returns how many, as pairs can run out."""
    for number in range(len(merges)):
        pair = _best_pair(state)
        if pair == NO_PAIR:
            return number
        left = state.pairs[pair, KEY] >> 32
        right = state.pairs[pair, KEY] & 0xFFFFFFFF
        merges[number, 0] = left
        merges[number, 1] = right
        merges[number, 2] = state.pairs[pair, COUNT]
        symbol = state.sizes[SYMBOLS]
        state.sizes[SYMBOLS] += 1
        state.span[symbol] = state.span[left] + state.span[right]
        state.length[symbol] = state.length[left] + state.length[right]
        state.width[symbol] = state.width[left] + state.width[right]
        first = state.pairs[pair, FIRST]
        positions = state.arena[first : first + _join(state, pair, symbol)]
        for side in range(-1, 2, 2):
            _add_pairs(state, symbol, positions, side)
    return len(merges)
