"""Encoding with a byte-level BPE: pre-tokens are looked up in a cache, and merged if they are new.

A Chinese pre-token is a whole clause, which seldom recurs. So a pre-token is cut into segments,
between any two characters that no merge joins, and the segments are cached as well.
"""

from typing import Annotated, NamedTuple

import numpy as np

from tokenizer_core.native.hash_table import MULTIPLIER
from tokenizer_core.native.kernels import (
    Array,
    Bytes,
    Int32s,
    Int64s,
    Layout,
    helper,
    int64,
    kernel,
    word_at,
)
from tokenizer_core.native.merges import NEXT, TOKEN, Merges, may_join, merge_cells
from tokenizer_core.native.splits import is_continuation, width_of
from tokenizer_core.native.vocabulary import NO_TOKEN, Alphabet, Trie, piece_at

_CACHE_ROWS = 1 << 17
_LONGEST_CACHED = 15
_MOST_CACHED = 3
"""A row of the cache holds the bytes with their number, and then up to this many ids."""
_WHOLE = 1 << 60
"""It marks the key of a pre-token, where that may have other ids than the same bytes inside one."""
_LOW = (1 << 32) - 1


class ByteModel(NamedTuple):
    merges: Merges
    """Its filter holds the pairs of `junctions`."""
    whole: Trie
    """A pre-token that is in it becomes that token, as with tokenizers' `ignore_merges`."""
    alphabet: Alphabet


class Scratch(NamedTuple):
    cells: Annotated[Array, Layout(np.int32, 4)]
    tree: Int64s
    cache: Annotated[Array, Layout(np.int64, 4)]
    """It lasts from call to call. A new row replaces the one with the same hash."""


def new_cache() -> Array:
    return np.zeros((_CACHE_ROWS, 4), np.int64)


@helper
def _first_bytes(word: int, count: int) -> int:
    """The lowest 0 to 8 bytes. It shifts twice, since a shift by 64 is undefined."""
    return word & ~(-1 << 4 * count << 4 * count)


@kernel
def junctions(data: Bytes, starts: Int64s, rows: Int64s, edges: Int64s) -> None:
    """For each merge, write what meets in it: a character, or as much of one as the token has.

    The token with id i is `data[starts[i]:starts[i + 1]]`. A merge within a character is skipped.
    """
    for number in range(len(rows) // 3):
        left, right = rows[3 * number], rows[3 * number + 1]
        first, end, following = starts[left], starts[left + 1], starts[right]
        if first == end or is_continuation(data[following]):
            continue
        at = end - 1
        while at > first and end - at < 4 and is_continuation(data[at]):
            at -= 1
        width = min(width_of(data[following]), starts[right + 1] - following)
        if is_continuation(data[at]):  # It has only the end of a character.
            at = end - 1
            width = 1
        edges[2 * number] = _first_bytes(word_at(data, at), end - at)
        edges[2 * number + 1] = _first_bytes(word_at(data, following), width)


@helper
def _segment_end(merges: Merges, data: Array, at: int, limit: int) -> int:
    width = width_of(data[at])
    character = _first_bytes(word_at(data, at), width)
    at += width
    while at < limit:
        word = word_at(data, at)
        width = width_of(word & 0xFF)
        joins = may_join(merges, int64(data[at - 1]), word & 0xFF)
        for count in range(1, width + 1):
            joins |= may_join(merges, character, _first_bytes(word, count))
        if not joins:
            break
        character = _first_bytes(word, width)
        at += width
    return at


@helper
def _key(data: Array, start: int, length: int, mark: int) -> tuple[int, int, int]:
    """The two words that stand for up to 15 bytes, and their row of the cache."""
    low = _first_bytes(word_at(data, start), min(length, 8))
    high = _first_bytes(word_at(data, start + 8), max(length - 8, 0)) | length << 56 | mark
    mixed = (low ^ low >> 29 ^ high * MULTIPLIER) * MULTIPLIER
    return low, high, mixed >> 47 & _CACHE_ROWS - 1


@helper
def _recall(
    cache: Array, data: Array, start: int, end: int, mark: int, ids: Array, size: int
) -> int:
    """Write the cached ids of these bytes, if there are any. Returns the new size."""
    if end - start > _LONGEST_CACHED:
        return size
    low, high, row = _key(data, start, end - start, mark)
    if cache[row, 0] != low or cache[row, 1] != high:
        return size
    first, rest = cache[row, 2], cache[row, 3]
    ids[size] = first & _LOW
    ids[size + 1] = first >> 32
    ids[size + 2] = rest & _LOW
    return size + (rest >> 32)


@helper
def _remember(
    cache: Array, data: Array, start: int, end: int, mark: int, ids: Array, first: int, size: int
) -> None:
    if end - start <= _LONGEST_CACHED and size - first <= _MOST_CACHED:
        low, high, row = _key(data, start, end - start, mark)
        cache[row, 0] = low
        cache[row, 1] = high
        cache[row, 2] = int64(ids[first + 1]) << 32 | ids[first]
        cache[row, 3] = (size - first) << 32 | int64(ids[first + 2]) & _LOW


@helper
def _encode_new(
    model: ByteModel, data: Array, start: int, limit: int, scratch: Scratch, ids: Array, size: int
) -> int:
    """Encode a pre-token that the cache lacks. Returns the new size."""
    merges, whole, alphabet = model
    cells, tree, cache = scratch
    token = piece_at(whole, alphabet, data, start, limit) if len(whole.keys) else NO_TOKEN
    if token != NO_TOKEN:
        ids[size] = token
        return size + 1
    while start < limit:
        end = _segment_end(merges, data, start, limit)
        first = size
        size = _recall(cache, data, start, end, int64(0), ids, size)
        if size == first:
            for at in range(end - start):
                cells[at, TOKEN] = alphabet.symbols[data[start + at]]
            merge_cells(merges, cells, tree, end - start)
            at = 0
            while at < end - start:
                ids[size] = cells[at, TOKEN]
                size += 1
                at = cells[at, NEXT]
            _remember(cache, data, start, end, int64(0), ids, first, size)
        start = end
    return size


@kernel
def encode(
    model: ByteModel,
    data: Bytes,
    bounds: Int64s,
    ends: Int32s,
    scratch: Scratch,
    ids: Int32s,
    lengths: Int64s,
) -> int:
    """Encode the texts between `bounds`, whose pre-tokens end at `ends`. Return the number of ids.

    `lengths` gets the number for each text. `ids` needs the same padding as `data`.
    """
    cache = scratch.cache
    mark = _WHOLE if len(model.whole.keys) else 0
    size = start = pretoken = int64(0)
    for number in range(len(bounds) - 1):
        before = size
        stop = bounds[number + 1]
        while start < stop:
            end = int64(ends[pretoken])
            first = size
            size = _recall(cache, data, start, end, mark, ids, size)
            if size == first:
                size = _encode_new(model, data, start, end, scratch, ids, size)
                _remember(cache, data, start, end, mark, ids, first, size)
            start = end
            pretoken += 1
        lengths[number] = size - before
    return size
