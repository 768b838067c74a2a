"""Finding the clauses and passages that occur more than once in a table of pre-tokens.

Text is measured in widths (see HAN_WIDTH): only the characters of unspaced scripts have one. Each
clause, and each window as wide as a passage, gets a fingerprint, and equal fingerprints are
repeats. A counting filter first rules out most of those that occur once.
"""

from typing import NamedTuple

import numpy as np

from tokenizer_core.native.characters import CLAUSE_WIDTH, HAN_WIDTH, MAX_PRETOKEN, PASSAGE_WIDTH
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

_AHEAD = 16
_KEY_MASK = (1 << 63) - 1
_POWERS = np.array([pow(MULTIPLIER, n, 1 << 64) for n in range(MAX_PRETOKEN + 1)], np.uint64)


class Fingerprints(NamedTuple):
    """The hash and end of each clause narrower than a passage, and of each window that wide."""

    hashes: Int64s
    ends: Int32s
    lengths: Bytes
    pretoken_hashes: Int64s
    """For each pre-token, a hash of it, or 0 if it is narrower than a clause."""


def fingerprints_of(points: Array, starts: Array, widths: Array) -> Fingerprints:
    """`widths` is indexed by code point. `starts` may be a slice of a table's starts."""
    most = starts[-1] - starts[0]
    hashes = np.empty(most, np.int64)
    ends = np.empty(most, np.int32)
    lengths = np.empty(most, np.uint8)
    room = Fingerprints(hashes, ends, lengths, np.zeros(len(starts) - 1, np.int64))
    found = _find_fingerprints(points, starts, widths, _POWERS.view(np.int64), room)
    return Fingerprints(hashes[:found], ends[:found], lengths[:found], room.pretoken_hashes)


@helper
def _repeats_one_word(points: Array, first: int, end: int) -> bool:
    """Whether the text is like 哈哈哈…, whose windows would all be removed as repeats."""
    for period in range(1, CLAUSE_WIDTH // HAN_WIDTH):
        at = first + period
        while at < end and points[at] == points[at - period]:
            at += 1
        if at == end:
            return True
    return False


@kernel
def _find_fingerprints(
    points: Int32s, starts: Int64s, widths: Bytes, powers: Int64s, room: Fingerprints
) -> int:
    hashes, ends, lengths, pretoken_hashes = room
    found = 0
    for pretoken in range(len(pretoken_hashes)):
        first = starts[pretoken]
        end = starts[pretoken + 1]
        if end - first < CLAUSE_WIDTH // HAN_WIDTH:
            continue
        whole = total = unspaced = 0
        for at in range(first, end):
            whole = whole * MULTIPLIER + points[at]
            total += widths[points[at]]
            unspaced += widths[points[at]] > 0
        if total < CLAUSE_WIDTH:
            continue
        pretoken_hashes[pretoken] = whole | 1
        if total < PASSAGE_WIDTH and unspaced == end - first:  # A fast path for the usual case.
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
            while window_width - widths[points[left]] >= PASSAGE_WIDTH or at - left >= MAX_PRETOKEN:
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


def find_repeats(found: Fingerprints, starts: Array, words: Array) -> tuple[Array, Array]:
    """Whether each position is in a repeat, and whether each pre-token holds a clause.

    Of equal texts, the first in the pre-token with the lowest hash is kept as the original, so the
    order of the table does not matter. `words` are the hashes of known words, which count neither
    as repeats nor as clauses.
    """
    places = _candidates(found.hashes, words)
    pretokens = np.empty(len(places), np.int32)
    known = np.full(slots_for(len(words)), EMPTY, np.int64)
    is_clause = found.pretoken_hashes != 0
    places = places[: _without_words(found, starts, words, known, places, pretokens, is_clause)]
    slots = np.full(1 << (3 * len(places) // 2 + 1).bit_length(), EMPTY, np.int32)
    repeated = np.zeros(starts[-1], np.bool_)
    _mark_repeats(found, places, pretokens, slots, repeated)
    return repeated, is_clause


@kernel
def _without_words(
    found: Fingerprints,
    starts: Int64s,
    words: Int64s,
    known: Int64s,
    places: Int32s,
    pretokens: Int32s,
    is_clause: Flags,
) -> int:
    """Drop known words from `places`, note the pre-token of each one left, and return how many."""
    for word in words:
        known[find_slot(known, word & _KEY_MASK)] = word & _KEY_MASK
    kept = pretoken = 0
    last_word = -2
    words_only = False
    for place in places:
        while starts[pretoken + 1] < found.ends[place]:
            pretoken += 1
        if known[find_slot(known, found.hashes[place] & _KEY_MASK)] == EMPTY:
            places[kept] = place
            pretokens[kept] = pretoken
            kept += 1
            continue
        is_first = place == 0 or found.ends[place - 1] <= starts[pretoken]
        words_only = is_first or (words_only and last_word == place - 1)
        last_word = place
        is_last = place + 1 == len(found.ends) or found.ends[place + 1] > starts[pretoken + 1]
        if words_only and is_last:
            is_clause[pretoken] = False
    return kept


@kernel
def _mark_repeats(
    found: Fingerprints, places: Int32s, pretokens: Int32s, slots: Int32s, repeated: Flags
) -> None:
    """Each slot holds the index in `places` of the occurrence that is so far the original."""
    hashes, ends, lengths, pretoken_hashes = found
    for number, place in enumerate(places):
        prefetch(slots, home_slot(slots, hashes[places[min(number + _AHEAD, len(places) - 1)]]))
        slot = home_slot(slots, hashes[place])
        while slots[slot] != EMPTY and hashes[places[slots[slot]]] != hashes[place]:
            slot = (slot + 1) & (len(slots) - 1)
        other = slots[slot]
        if other == EMPTY or pretoken_hashes[pretokens[number]] < pretoken_hashes[pretokens[other]]:
            slots[slot] = number
        if other != EMPTY:
            repeat = place if slots[slot] == other else places[other]
            for at in range(ends[repeat] - lengths[repeat], ends[repeat]):
                repeated[at] = True


def _candidates(hashes: Array, others: Array) -> Array:
    """The indices of the hashes that recur or are among `others`, with a few false positives."""
    bits = (16 * (len(hashes) + len(others)) + 64).bit_length()
    marks = np.zeros(1 << (bits - 2), np.uint8)
    _mark(others, marks, 64 - bits)
    _mark(hashes, marks, 64 - bits)
    places = np.empty(len(hashes), np.int32)
    return places[: _marked_twice(hashes, marks, 64 - bits, places)]


@helper
def _cell(value: int, shift: int) -> int:
    """A hash's cell in the filter. A byte has four, each with bits for "seen" and "seen twice"."""
    return (value * MULTIPLIER >> shift) & ((1 << (64 - shift)) - 1)


@kernel
def _mark(hashes: Int64s, marks: Bytes, shift: int) -> None:
    for place, value in enumerate(hashes):
        prefetch(marks, _cell(hashes[min(place + _AHEAD, len(hashes) - 1)], shift) >> 2)
        cell = _cell(value, shift)
        seen = 1 << 2 * (cell & 3)
        marks[cell >> 2] |= seen | (marks[cell >> 2] & seen) << 1


@kernel
def _marked_twice(hashes: Int64s, marks: Bytes, shift: int, places: Int32s) -> int:
    found = 0
    for place in range(len(hashes)):
        prefetch(marks, _cell(hashes[min(place + _AHEAD, len(hashes) - 1)], shift) >> 2)
        cell = _cell(hashes[place], shift)
        places[found] = place
        found += marks[cell >> 2] >> (2 * (cell & 3) + 1) & 1
    return found
