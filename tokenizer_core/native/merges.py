"""Encoding with BPE: the best-ranked pair is merged first, and the leftmost if it occurs twice.

Text is first split into segments, between any two symbols that are adjacent in no token. No merge
can cross such a boundary, so even text with no spaces is merged a few symbols at a time.
"""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import numpy as np

from tokenizer_core.native.hash_table import EMPTY, MULTIPLIER, find_slot, slots_for
from tokenizer_core.native.kernels import (
    Array,
    Bytes,
    Int32s,
    Int64s,
    Layout,
    bound,
    helper,
    int64,
    kernel,
)
from tokenizer_core.native.vocabulary import (
    NO_TOKEN,
    Alphabet,
    Output,
    symbol_at,
    write_fallback,
)

_NO_MERGE = (1 << 31) - 1
_LOW = (1 << 32) - 1
_FILTER_BITS = 22
_CACHE_SIZE = 1 << 14
_MIN_CACHED = 3
TOKEN, NEXT, _BEFORE, _RESULT = range(4)


class Merges(NamedTuple):
    keys: Int64s
    """A hash table of left << 32 | right."""
    values: Int64s
    """For each slot, rank << 32 | result."""
    neighbours: Bytes
    """A Bloom filter of the pairs of alphabet symbols that are adjacent in some token."""


class _Scratch(NamedTuple):
    cells: Annotated[Array, Layout(np.int32, 4)]
    """The segment's tokens as a doubly linked list, with a row for each of its symbols."""
    tree: Int64s
    """A tournament tree of rank << 32 | position, so that even a long segment takes n log n."""
    seen: Annotated[Array, Layout(np.int32, 4)]
    """A cache of segments, indexed by hash: the start and end in the text, and in the output."""


def merges_from(rows: Array, edges: Array) -> Merges:
    """`rows` are (left, right, result), best first; `edges` the two symbols that meet in each."""
    slots = slots_for(len(rows))
    merges = Merges(
        np.full(slots, EMPTY, np.int64),
        np.full(slots, _NO_MERGE << 32, np.int64),
        np.zeros(1 << _FILTER_BITS - 3, np.uint8),
    )
    _index(merges, rows.ravel(), edges.ravel())
    return merges


def encode(merges: Merges, alphabet: Alphabet, text: Array, bounds: Array, output: Output) -> int:
    """Encode each text between `bounds`, and return the number of tokens."""
    scratch = _scratch_for(int(np.diff(bounds).max(initial=0)), _CACHE_SIZE)
    return _encode(merges, alphabet, text, bounds, scratch, output)


def bound_encode(
    merges: Merges, alphabet: Alphabet, text: Array, bounds: Array, output: Output
) -> Callable[[], int]:
    """The same, for arrays that are filled anew. It has no cache, which would point into them."""
    return bound(_encode, merges, alphabet, text, bounds, _scratch_for(len(text), 0), output)


def cells_for(longest: int) -> tuple[Array, Array]:
    """The `cells` and the `tree` for segments of up to that many symbols."""
    return np.empty((longest + 1, 4), np.int32), np.empty(2 * longest + 2, np.int64)


def _scratch_for(longest: int, cached: int) -> _Scratch:
    return _Scratch(*cells_for(longest), np.zeros((cached, 4), np.int32))


@helper
def _filter_bit(left: int, right: int) -> int:
    return ((left << 32 | right) * MULTIPLIER >> 40) & ((1 << _FILTER_BITS) - 1)


@helper
def may_join(merges: Merges, left: int, right: int) -> bool:
    bit = _filter_bit(left, right)
    return merges.neighbours[bit >> 3] >> (bit & 7) & 1 != 0


@kernel
def _index(merges: Merges, rows: Int64s, edges: Int64s) -> None:
    keys, values, neighbours = merges
    for rank in range(len(rows) // 3):
        key = rows[3 * rank] << 32 | rows[3 * rank + 1]
        slot = find_slot(keys, key)
        keys[slot] = key
        values[slot] = rank << 32 | rows[3 * rank + 2]
        bit = _filter_bit(edges[2 * rank], edges[2 * rank + 1])
        neighbours[bit >> 3] |= 1 << (bit & 7)


@helper
def _rank_at(merges: Merges, cells: Array, at: int, length: int) -> int:
    """Look up the pair that starts at `at`, and return its entry in the tournament tree."""
    following = cells[at, NEXT]
    if following == length:
        return _NO_MERGE << 32
    value = merges.values[
        find_slot(merges.keys, int64(cells[at, TOKEN]) << 32 | cells[following, TOKEN])
    ]
    cells[at, _RESULT] = value & _LOW
    return value & ~_LOW | at


@helper
def _update_tree(tree: Array, node: int, entry: int) -> None:
    tree[node] = entry
    while node > 1:
        entry = min(entry, tree[node ^ 1])
        node >>= 1
        tree[node] = entry


@helper
def merge_cells(merges: Merges, cells: Array, tree: Array, length: int) -> None:
    """Merge the tokens in the first `length` cells."""
    for at in range(length):
        cells[at, NEXT] = at + 1
        cells[at, _BEFORE] = at - 1
    for at in range(length):
        tree[length + at] = _rank_at(merges, cells, at, length)
    for node in range(length - 1, 0, -1):
        tree[node] = min(tree[2 * node], tree[2 * node + 1])
    while tree[1] >> 32 != _NO_MERGE:
        at = tree[1] & _LOW
        gone = int64(cells[at, NEXT])
        before = int64(cells[at, _BEFORE])
        cells[at, TOKEN] = cells[at, _RESULT]
        cells[at, NEXT] = cells[gone, NEXT]
        cells[cells[gone, NEXT], _BEFORE] = at
        _update_tree(tree, length + gone, int64(_NO_MERGE << 32))
        _update_tree(tree, length + at, _rank_at(merges, cells, at, length))
        if before >= 0:
            _update_tree(tree, length + before, _rank_at(merges, cells, before, length))


@helper
def _copy_cached(text: Array, start: int, end: int, seen: Array, output: Output, size: int) -> int:
    """Copy the tokens of the cached segment `seen`, if its text is equal. Returns the new size."""
    if seen[1] - seen[0] != end - start:
        return size
    for at in range(end - start):
        if text[start + at] != text[seen[0] + at]:
            return size
    for at in range(seen[2], seen[3]):
        output.ids[size] = output.ids[at]
        output.ends[size] = output.ends[at] + start - seen[0]
        size += 1
    return size


@kernel
def _encode(
    merges: Merges,
    alphabet: Alphabet,
    text: Int32s,
    bounds: Int64s,
    scratch: _Scratch,
    output: Output,
) -> int:
    cells, tree, seen = scratch
    ids, ends = output
    size = int64(0)
    for pretoken in range(len(bounds) - 1):
        start = bounds[pretoken]
        limit = bounds[pretoken + 1]
        while start < limit:
            symbol = symbol_at(alphabet, text, start)
            if symbol == NO_TOKEN:
                after_unknown = (
                    start > bounds[pretoken] and symbol_at(alphabet, text, start - 1) == NO_TOKEN
                )
                size = write_fallback(alphabet, text, start, after_unknown, output, size)
                start += 1
                continue
            cells[0, TOKEN] = digest = symbol
            end = start + 1
            while end < limit:
                following = symbol_at(alphabet, text, end)
                if following == NO_TOKEN or not may_join(merges, symbol, following):
                    break
                cells[end - start, TOKEN] = symbol = following
                digest = (digest * 0x10001 + symbol) * MULTIPLIER
                end += 1
            first = size
            earlier = seen[digest >> 40 & _CACHE_SIZE - 1]
            is_cached = end - start >= _MIN_CACHED and len(seen) > 0
            if is_cached:
                size = _copy_cached(text, start, end, earlier, output, size)
            if size == first:
                cells[0, NEXT] = 1
                if end - start > 1:
                    merge_cells(merges, cells, tree, end - start)
                at = 0
                while at < end - start:
                    ids[size] = cells[at, TOKEN]
                    at = cells[at, NEXT]
                    ends[size] = start + at
                    size += 1
                if is_cached:
                    earlier[0], earlier[1], earlier[2], earlier[3] = start, end, first, size
            start = end
    return size
