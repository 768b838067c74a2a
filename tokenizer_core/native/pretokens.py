"""Splitting a block of code points into pre-tokens and counting them, with no Python objects."""

from typing import Annotated, NamedTuple

import numpy as np

from tokenizer_core.native.characters import (
    CODE_POINTS,
    DIGIT,
    LETTER,
    MARK,
    MAX_PRETOKEN,
    SEPARATOR,
    SPACE,
)
from tokenizer_core.native.hash_table import EMPTY, MULTIPLIER, home_slot, probe
from tokenizer_core.native.kernels import (
    Array,
    Bytes,
    Flags,
    Int32s,
    Int64s,
    Layout,
    helper,
    int64,
    kernel,
    prefetch,
)

_AHEAD = 8
_INDEX_BITS = 32
_INDEX_MASK = (1 << _INDEX_BITS) - 1
Spans = Annotated[Array, Layout(np.int32, 2)]


class GrowingTable(NamedTuple):
    """The arrays of a PretokenCounts that is being filled, with room to spare in each."""

    points: Int32s
    starts: Int64s
    counts: Int64s
    slots: Int64s
    """A hash table whose slots hold a pre-token's hash above its index."""


@helper
def _is_lone_space(text: Array, classes: Array, at: int) -> bool:
    """Whether a space at `at`, with no whitespace before it, joins the pre-token after it.

    Digits take no space, so that a number is tokenized the same wherever it stands.
    """
    if text[at] != ord(" ") or at + 1 == len(text):
        return False
    following = classes[text[at + 1]]
    return following != SPACE and following != SEPARATOR and following != DIGIT


def pretoken_spans(text: Array, classes: Array, digit_group: int, longest: int) -> Array:
    """A row [start, end) for each pre-token: a group of digits, or a run of one class.

    A run has at most `longest` characters. With no limit, this is our byte-level split pattern.
    """
    spans = np.empty((len(text), 2), np.int32)
    return spans[: _find_pretokens(text, classes, digit_group, longest, spans)]


@kernel
def _find_pretokens(
    text: Int32s, classes: Bytes, digit_group: int, longest: int, spans: Spans
) -> int:
    found = start = int64(0)
    while start < len(text):
        first = start + 1 if _is_lone_space(text, classes, start) else start
        run = LETTER if classes[text[first]] == MARK else classes[text[first]]
        end = first + 1
        if run != SEPARATOR:
            grouped = run == DIGIT
            also = run if run == SPACE or grouped else MARK  # Marks stay with what they follow.
            limit = min(len(text), start + (digit_group if grouped else longest))
            while end < limit and (classes[text[end]] == run or classes[text[end]] == also):
                end += 1
            spans[found, 0] = start
            spans[found, 1] = end
            found += 1
        start = end
    return found


@helper
def _ends_pretoken(text: Array, classes: Array, start: int, at: int, digit_group: int) -> bool:
    """Whether the pre-token from `start` must end with `at`, even in the middle of a word."""
    is_digit = classes[text[at]] == DIGIT
    if at + 1 - start == (digit_group if is_digit else MAX_PRETOKEN):
        return True
    return at + 1 < len(text) and is_digit != (classes[text[at + 1]] == DIGIT)


def word_spans(text: Array, classes: Array, word_ends: Array, digit_group: int) -> Array:
    """A row [start, end) for each word. With a `digit_group`, the rules of pre-tokens apply too.

    A lone space then joins the next word, long words are split, and digits form their own groups.
    """
    spans = np.empty((len(text), 2), np.int32)
    return spans[: _find_words(text, classes, word_ends, digit_group, spans)]


@kernel
def _find_words(
    text: Int32s, classes: Bytes, word_ends: Flags, digit_group: int, spans: Spans
) -> int:
    as_pretokens = digit_group > 0
    found = start = int64(0)
    for at in range(len(text)):
        opens = at == start and (at == 0 or classes[text[at - 1]] != SPACE)
        if classes[text[at]] == SEPARATOR:
            start = at + 1
        elif as_pretokens and opens and _is_lone_space(text, classes, at):
            continue
        elif word_ends[at] or (
            as_pretokens and _ends_pretoken(text, classes, start, at, digit_group)
        ):
            spans[found, 0] = start
            spans[found, 1] = at + 1
            found = found + 1
            start = at + 1
    return found


@helper
def _hash(text: Array, start: int, end: int) -> int:
    value = 0
    for at in range(start, end):
        value = (value + text[at] + 1) * MULTIPLIER
        value ^= value >> 29
    return (value * MULTIPLIER) >> 33 & 0x7FFFFFFF


@helper
def _is_same(text: Array, start: int, end: int, points: Array, first: int, last: int) -> bool:
    at = 0
    if end - start == last - first:
        while at < end - start and text[start + at] == points[first + at]:
            at += 1
    return at == end - start


def add_spans(table: GrowingTable, size: int, text: Array, spans: Array, weights: Array) -> int:
    """Count the spans into a table of `size` pre-tokens, and return its new size."""
    return _count_spans(table, size, text, spans, weights, np.empty(len(spans), np.int64))


@kernel
def _count_spans(
    table: GrowingTable, size: int, text: Int32s, spans: Spans, weights: Int64s, hashes: Int64s
) -> int:
    points, starts, counts, slots = table
    for number in range(len(spans)):
        hashes[number] = _hash(text, spans[number, 0], spans[number, 1])
    last = len(spans) - 1
    for number in range(len(spans)):
        # In a large table, reading a slot misses the cache, and so does reading its pre-token.
        prefetch(slots, home_slot(slots, hashes[min(number + 2 * _AHEAD, last)]))
        likely = slots[home_slot(slots, hashes[min(number + _AHEAD, last)])]
        # For an empty slot this fetches row 0, since a branch would often be mispredicted.
        prefetch(starts, max(likely, 0) & _INDEX_MASK)
        prefetch(counts, max(likely, 0) & _INDEX_MASK)
        start = spans[number, 0]
        end = spans[number, 1]
        slot = probe(slots, home_slot(slots, hashes[number]), hashes[number], _INDEX_BITS)
        while slots[slot] != EMPTY:  # Different pre-tokens can have the same hash.
            index = slots[slot] & _INDEX_MASK
            if _is_same(text, start, end, points, starts[index], starts[index + 1]):
                break
            slot = probe(slots, slot + 1, hashes[number], _INDEX_BITS)
        if slots[slot] == EMPTY:
            for at in range(start, end):
                points[starts[size] + at - start] = text[at]
            starts[size + 1] = starts[size] + end - start
            counts[size] = 0
            slots[slot] = hashes[number] << _INDEX_BITS | size
            size += 1
        counts[slots[slot] & _INDEX_MASK] += weights[number]
    return size


def rehash(old: Array, size: int) -> Array:
    """The slots of a GrowingTable, moved to a hash table of that size."""
    new = np.full(size, EMPTY, np.int64)
    _move_slots(old, new)
    return new


@kernel
def _move_slots(old: Int64s, new: Int64s) -> None:
    for entry in old:
        if entry != EMPTY:
            new[probe(new, home_slot(new, entry >> _INDEX_BITS), entry, 0)] = entry


def character_totals(points: Array, starts: Array, counts: Array) -> Array:
    """For each code point, how often it occurs in a table of counted pre-tokens."""
    totals = np.zeros(CODE_POINTS, np.int64)
    _add_characters(points, starts, counts, totals)
    return totals


def point_counts(text: Array) -> tuple[Array, Array]:
    """The code points that occur, and how often."""
    totals = np.zeros(text.max(initial=0) + 1, np.int64)
    _add_characters(text, np.array([0, len(text)]), np.ones(1, np.int64), totals)
    present = np.flatnonzero(totals)
    return present.astype(np.int32), totals[present]


@kernel
def _add_characters(points: Int32s, starts: Int64s, counts: Int64s, totals: Int64s) -> None:
    for pretoken in range(len(counts)):
        for at in range(starts[pretoken], starts[pretoken + 1]):
            totals[points[at]] += counts[pretoken]
