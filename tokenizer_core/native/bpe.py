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
    kernel,
    prefetch,
)

GAP = NO_PAIR = -1
# The columns of `cells`, `pairs`, `heap`, `neighbours` and `sides`, and the entries of `sizes`.
SYMBOL, PAIR, WEIGHT = range(3)
COUNT, KEY, FIRST, END = range(4)
_PAIR_ID = 2
_AHEAD = 16
_SMALL_ALPHABET = 256
"""With so few symbols, a table of all their pairs fits in the processor's cache."""
_TOTAL, _FOUND, _NEW_PAIR = range(3)
_LEFT, _RIGHT, _OWN_WEIGHT, _LEFT_START = range(4)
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
    sides: Annotated[Array, Layout(np.int32, 4)]
    """Scratch: a row for each occurrence of one symbol, so that its cell is read only once.

    _LEFT and _RIGHT hold its neighbours, and then the pairs that it forms with them.
    """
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
    """Copy the sequences into `cells`, with a gap around each."""
    cells[0, SYMBOL] = cells[0, PAIR] = GAP
    for sequence in range(len(weight_indices)):
        for at in range(starts[sequence], starts[sequence + 1]):
            cells[at + sequence + 1, SYMBOL] = symbols[at]
            cells[at + sequence + 1, PAIR] = NO_PAIR
            cells[at + sequence + 1, WEIGHT] = weight_indices[sequence]
        gap = starts[sequence + 1] + sequence + 1
        cells[gap, SYMBOL] = cells[gap, PAIR] = GAP


def add_first_pairs(state: State) -> None:
    """Record the pairs of the alphabet's symbols."""
    symbols = int(state.sizes[SYMBOLS])
    if symbols <= _SMALL_ALPHABET:
        _add_by_table(state, np.zeros((symbols * symbols, 3), np.int64))
        return
    positions = np.empty(len(state.cells), np.int32)
    bounds = np.zeros(symbols + 2, np.int64)
    _sort_positions(state.cells, positions, bounds)
    _add_by_symbol(state, positions, bounds[:-1])


@kernel
def _sort_positions(cells: Cells, positions: Int32s, bounds: Int64s) -> None:
    """Group the positions at which a pair starts by left symbol, and write the groups' bounds."""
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
def _open_pair(state: State, left: int, right: int, counts: Array, row: int) -> None:
    """Give a pair its place, if it can ever be merged. Its row of `counts` then has a _NEW_PAIR."""
    pairs, sizes = state.pairs, state.sizes
    total = counts[row, _TOTAL]
    if total >= state.floor and state.length[left] + state.length[right] <= state.max_length:
        pair = sizes[PAIRS]
        pairs[pair, COUNT] = total
        pairs[pair, KEY] = left << 32 | right
        pairs[pair, FIRST] = pairs[pair, END] = sizes[ARENA]
        _push(state.heap, sizes[HEAP], total, left << 32 | right, pair)
        counts[row, _NEW_PAIR] = pair + 1
        sizes[PAIRS] += 1
        sizes[HEAP] += 1
        sizes[ARENA] += counts[row, _FOUND]


@helper
def _list_position(state: State, pair: int, at: int) -> None:
    state.arena[state.pairs[pair, END]] = at
    state.pairs[pair, END] += 1


@helper
def _add_side(state: State, symbol: int, positions: Array, side: int) -> None:
    """Record the pairs of `symbol`, at `positions`, with the neighbours in a column of `sides`."""
    sides, neighbours, touched = state.sides, state.neighbours, state.touched
    distinct = 0
    for number in range(len(positions)):
        other = sides[number, side]
        if other != GAP:
            touched[distinct] = other
            distinct += neighbours[other, _FOUND] == 0
            neighbours[other, _TOTAL] += state.weights[sides[number, _OWN_WEIGHT]]
            neighbours[other, _FOUND] += 1

    for other in touched[:distinct]:
        left, right = (other, symbol) if side == _LEFT else (symbol, other)
        _open_pair(state, left, right, neighbours, other)

    for number in range(len(positions)):
        other = sides[number, side]
        sides[number, side] = pair = neighbours[other, _NEW_PAIR] - 1 if other != GAP else NO_PAIR
        if pair != NO_PAIR:
            start = sides[number, _LEFT_START] if side == _LEFT else positions[number]
            _list_position(state, pair, start)

    for other in touched[:distinct]:
        neighbours[other, _TOTAL] = neighbours[other, _FOUND] = neighbours[other, _NEW_PAIR] = 0


@helper
def _add_pairs(state: State, symbol: int, positions: Array) -> None:
    """Record the pairs of `symbol`, at `positions`, with the neighbours that `sides` has."""
    cells, sides = state.cells, state.sides
    for side in range(2):
        _add_side(state, symbol, positions, side)
    for number, at in enumerate(positions):
        prefetch(cells, positions[min(number + _AHEAD, len(positions) - 1)])
        cells[at, PAIR] = sides[number, _RIGHT]
        if sides[number, _LEFT] != NO_PAIR:
            cells[sides[number, _LEFT_START], PAIR] = sides[number, _LEFT]


@kernel
def _add_by_symbol(state: State, every: Int32s, bounds: Int64s) -> None:
    cells, sides = state.cells, state.sides
    for symbol in range(len(bounds) - 1):
        positions = every[bounds[symbol] : bounds[symbol + 1]]
        for number, at in enumerate(positions):
            prefetch(cells, positions[min(number + _AHEAD, len(positions) - 1)])
            sides[number, _LEFT] = GAP
            sides[number, _RIGHT] = cells[at + 1, SYMBOL]
            sides[number, _OWN_WEIGHT] = cells[at, WEIGHT]
        _add_pairs(state, symbol, positions)


@kernel
def _add_by_table(state: State, counts: Triples) -> None:
    """This reads the cells in order. `counts` has a row of zeros for each pair of symbols."""
    cells = state.cells
    symbols = state.sizes[SYMBOLS]
    for at in range(len(cells) - 1):
        if cells[at, SYMBOL] != GAP and cells[at + 1, SYMBOL] != GAP:
            row = cells[at, SYMBOL] * symbols + cells[at + 1, SYMBOL]
            counts[row, _TOTAL] += state.weights[cells[at, WEIGHT]]
            counts[row, _FOUND] += 1
    for row in range(len(counts)):
        if counts[row, _FOUND]:
            _open_pair(state, row // symbols, row % symbols, counts, row)
    for at in range(len(cells) - 1):
        if cells[at, SYMBOL] != GAP and cells[at + 1, SYMBOL] != GAP:
            pair = counts[cells[at, SYMBOL] * symbols + cells[at + 1, SYMBOL], _NEW_PAIR] - 1
            if pair != NO_PAIR:
                cells[at, PAIR] = pair
                _list_position(state, pair, at)


@helper
def _forget_pair(cells: Array, pairs: Array, at: int, weight: int) -> None:
    if cells[at, PAIR] != NO_PAIR:
        pairs[cells[at, PAIR], COUNT] -= weight
        cells[at, PAIR] = NO_PAIR


@helper
def _join(state: State, pair: int, symbol: int) -> int:
    """Replace each occurrence of the pair with `symbol`, left to right, and return how many.

    Their positions are moved to the front of the pair's slice of the arena, and their neighbours
    are put into `sides`.
    """
    cells = state.cells
    sides = state.sides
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
            sides[joined, _LEFT_START] = at - span[before]
            _forget_pair(cells, pairs, at - span[before], weight)
        if before == symbol:  # Two in a row are one pair, which belongs to the first.
            sides[joined - 1, _RIGHT] = symbol
            before = GAP
        sides[joined, _LEFT] = before
        sides[joined, _RIGHT] = cells[at + span[symbol], SYMBOL]
        sides[joined, _OWN_WEIGHT] = cells[at, WEIGHT]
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
        _add_pairs(state, symbol, positions)
    return len(merges)
