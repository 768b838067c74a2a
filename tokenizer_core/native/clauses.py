"""Finding the clauses and passages that a table of chunks holds more than once.

Lengths are widths: a character of an unspaced script has one, and any other has none.
"""

from typing import NamedTuple

import numpy as np

from tokenizer_core.native.hash_table import EMPTY, MULTIPLIER, find_slot, home_slot, slots_for
from tokenizer_core.native.kernels import (
    Array,
    Bytes,
    Flags,
    Int32s,
    Int64s,
    helper,
    kernel,
    prefetch,
)
from tokenizer_core.native.limits import CLAUSE_WIDTH, HAN_WIDTH, MAX_CHUNK, PASSAGE_WIDTH

_AHEAD = 16
_KEY_MASK = (1 << 63) - 1
_POWERS = np.array([pow(MULTIPLIER, n, 1 << 64) for n in range(MAX_CHUNK + 1)], np.uint64)


class Stretches(NamedTuple):
    """Every clause that is narrower than a passage, and every window that is just as wide."""

    hashes: Int64s
    ends: Int32s
    lengths: Bytes
    chunk_hashes: Int64s
    """By chunk: 0 if all of it is narrower than a clause, and else a hash of it."""


def stretches_of(points: Array, starts: Array, widths: Array) -> Stretches:
    """`widths` is by code point. `starts` may be those of only some chunks in a row."""
    most = starts[-1] - starts[0]
    hashes = np.empty(most, np.int64)
    ends = np.empty(most, np.int32)
    lengths = np.empty(most, np.uint8)
    room = Stretches(hashes, ends, lengths, np.zeros(len(starts) - 1, np.int64))
    found = _find_stretches(points, starts, widths, _POWERS.view(np.int64), room)
    return Stretches(hashes[:found], ends[:found], lengths[:found], room.chunk_hashes)


@helper
def _repeats_one_word(points: Array, first: int, end: int) -> bool:
    """哈哈哈… is no passage. Taken for a copy of itself, it would be cut out altogether."""
    for period in range(1, CLAUSE_WIDTH // HAN_WIDTH):
        at = first + period
        while at < end and points[at] == points[at - period]:
            at += 1
        if at == end:
            return True
    return False


@kernel
def _find_stretches(
    points: Int32s, starts: Int64s, widths: Bytes, powers: Int64s, room: Stretches
) -> int:
    hashes, ends, lengths, chunk_hashes = room
    found = 0
    for chunk in range(len(chunk_hashes)):
        first = starts[chunk]
        end = starts[chunk + 1]
        if end - first < CLAUSE_WIDTH // HAN_WIDTH:
            continue
        whole = total = unspaced = 0
        for at in range(first, end):
            whole = whole * MULTIPLIER + points[at]
            total += widths[points[at]]
            unspaced += widths[points[at]] > 0
        if total < CLAUSE_WIDTH:
            continue
        chunk_hashes[chunk] = whole | 1
        if total < PASSAGE_WIDTH and unspaced == end - first:  # The usual case, made quick.
            hashes[found] = whole
            ends[found] = end
            lengths[found] = end - first
            found += 1
            continue
        # The window and the run of unspaced characters each have a polynomial hash.
        left = first
        window = window_width = run = run_width = run_length = 0
        for at in range(first, end):
            width = widths[points[at]]
            window = window * MULTIPLIER + points[at]
            window_width += width
            while window_width - widths[points[left]] >= PASSAGE_WIDTH or at - left >= MAX_CHUNK:
                window -= points[left] * powers[at - left]
                window_width -= widths[points[left]]
                left += 1
            if not width:
                run = run_width = run_length = 0
                continue
            run = run * MULTIPLIER + points[at]
            run_width += width
            run_length += 1
            ends_run = at + 1 == end or not widths[points[at + 1]]
            is_clause = ends_run and CLAUSE_WIDTH <= run_width < PASSAGE_WIDTH
            is_wide = window_width >= PASSAGE_WIDTH
            if is_clause or (is_wide and not _repeats_one_word(points, left, at + 1)):
                hashes[found] = run if is_clause else window
                ends[found] = at + 1
                lengths[found] = run_length if is_clause else at + 1 - left
                found += 1
    return found


def find_repeats(found: Stretches, starts: Array, words: Array) -> tuple[Array, Array]:
    """By position, whether it is in a repeat; and by chunk, whether that holds a clause.

    Of equal stretches, the first in the chunk with the lowest hash is no repeat, so the order of
    the table does not matter. `words` are the hashes of stretches that are neither.
    """
    places = _perhaps_shared(found.hashes, words)
    chunks = np.empty(len(places), np.int32)
    known = np.full(slots_for(len(words)), EMPTY, np.int64)
    is_clause = found.chunk_hashes != 0
    places = places[: _without_words(found, starts, words, known, places, chunks, is_clause)]
    slots = np.full(1 << (3 * len(places) // 2 + 1).bit_length(), EMPTY, np.int32)
    repeated = np.zeros(starts[-1], np.bool_)
    _mark_repeats(found, places, chunks, slots, repeated)
    return repeated, is_clause


@kernel
def _without_words(
    found: Stretches,
    starts: Int64s,
    words: Int64s,
    known: Int64s,
    places: Int32s,
    chunks: Int32s,
    is_clause: Flags,
) -> int:
    """Take the words out of `places`, give the chunks of those that are left, and count them."""
    for word in words:
        known[find_slot(known, word & _KEY_MASK)] = word & _KEY_MASK
    kept = chunk = 0
    last_word = -2
    words_only = False
    for place in places:
        while starts[chunk + 1] < found.ends[place]:
            chunk += 1
        if known[find_slot(known, found.hashes[place] & _KEY_MASK)] == EMPTY:
            places[kept] = place
            chunks[kept] = chunk
            kept += 1
            continue
        is_first = place == 0 or found.ends[place - 1] <= starts[chunk]
        words_only = is_first or (words_only and last_word == place - 1)
        last_word = place
        is_last = place + 1 == len(found.ends) or found.ends[place + 1] > starts[chunk + 1]
        if words_only and is_last:
            is_clause[chunk] = False
    return kept


@kernel
def _mark_repeats(
    found: Stretches, places: Int32s, chunks: Int32s, slots: Int32s, repeated: Flags
) -> None:
    """A slot holds the index in `places` of the stretch that stays, so far."""
    hashes, ends, lengths, chunk_hashes = found
    for number, place in enumerate(places):
        prefetch(slots, home_slot(slots, hashes[places[min(number + _AHEAD, len(places) - 1)]]))
        slot = home_slot(slots, hashes[place])
        while slots[slot] != EMPTY and hashes[places[slots[slot]]] != hashes[place]:
            slot = (slot + 1) & (len(slots) - 1)
        other = slots[slot]
        if other == EMPTY or chunk_hashes[chunks[number]] < chunk_hashes[chunks[other]]:
            slots[slot] = number
        if other != EMPTY:
            repeat = place if slots[slot] == other else places[other]
            for at in range(ends[repeat] - lengths[repeat], ends[repeat]):
                repeated[at] = True


def _perhaps_shared(hashes: Array, others: Array) -> Array:
    """The places of all hashes that recur or are among `others`, and of a few more."""
    bits = (16 * (len(hashes) + len(others)) + 64).bit_length()
    marks = np.zeros(1 << (bits - 2), np.uint8)
    _mark(others, marks, 64 - bits)
    _mark(hashes, marks, 64 - bits)
    places = np.empty(len(hashes), np.int32)
    return places[: _marked_twice(hashes, marks, 64 - bits, places)]


@helper
def _cell(value: int, shift: int) -> int:
    """A filter has four cells to a byte, each with a bit for "met" and one for "met again"."""
    return (value * MULTIPLIER >> shift) & ((1 << (64 - shift)) - 1)


@kernel
def _mark(hashes: Int64s, marks: Bytes, shift: int) -> None:
    for place, value in enumerate(hashes):
        prefetch(marks, _cell(hashes[min(place + _AHEAD, len(hashes) - 1)], shift) >> 2)
        cell = _cell(value, shift)
        met = 1 << 2 * (cell & 3)
        marks[cell >> 2] |= met | (marks[cell >> 2] & met) << 1


@kernel
def _marked_twice(hashes: Int64s, marks: Bytes, shift: int, places: Int32s) -> int:
    found = 0
    for place in range(len(hashes)):
        prefetch(marks, _cell(hashes[min(place + _AHEAD, len(hashes) - 1)], shift) >> 2)
        cell = _cell(hashes[place], shift)
        places[found] = place
        found += marks[cell >> 2] >> (2 * (cell & 3) + 1) & 1
    return found
