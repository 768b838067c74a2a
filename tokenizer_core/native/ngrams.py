"""Counting n-grams for Kneser-Ney, one order at a time, by sorting the positions where they start.

The positions that share a context form a group, and the next token splits it into the groups of the
next order. Every extension of an n-gram that occurs once also occurs once, so such an n-gram is
counted and dropped. In Chinese, most are dropped by the fourth order.
"""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np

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

OWN, TOTAL, FOLLOWERS = range(3)
_ONCE, _TWICE, _DROPPED, _GRAMS = range(4)
_AHEAD = 24


class Order(NamedTuple):
    """The counts of one order. Below the top order, an n-gram counts its distinct predecessors."""

    found: Array
    """For each test token: its n-gram's count, and its context's total and distinct followers."""
    once: int
    twice: int
    """How many n-grams have a count of 1, and of 2."""


class _State(NamedTuple):
    tokens: Int32s
    test_start: int
    """The tokens from here on are test text."""
    top: int
    positions: Int32s
    """Group after group, each in rising order. A group's first position p is stored as ~p."""
    spare: Int32s
    ends: Int32s
    """For each token, where its part of the group ends in `spare`. It is zero between groups."""
    following: Int32s
    """The tokens that follow the group's context."""
    stamps: Int64s
    """For each token, the number of the last n-gram that it was seen to precede."""
    tallies: Int64s
    found: Annotated[Array, Layout(np.int32, 3)]


def orders(training: Array, test: Array, vocab_size: int, top: int) -> Iterator[Order]:
    """The counts of orders 1 to `top`. Each one's array is overwritten by the next."""
    tokens = np.concatenate([training, test], dtype=np.int32, casting="unsafe")
    positions = np.arange(len(tokens), dtype=np.int32)
    positions[:1] = ~0
    state = _State(
        tokens=tokens,
        test_start=len(training),
        top=top,
        positions=positions,
        spare=np.empty_like(positions),
        ends=np.zeros(vocab_size, np.int32),
        following=np.empty(vocab_size + 1, np.int32),
        stamps=np.zeros(vocab_size, np.int64),
        tallies=np.zeros(4, np.int64),
        found=np.empty((len(test), 3), np.int32),
    )
    size = len(positions)
    for length in range(1, top + 1):
        state.found[:] = 0
        state.tallies[[_ONCE, _TWICE]] = state.tallies[_DROPPED], 0
        size = _refine(state, size, length)
        yield Order(state.found, *state.tallies[[_ONCE, _TWICE]].tolist())


@helper
def _last_token(state: _State, position: int, length: int) -> int:
    """The last token of the n-gram at `position`, or -1 if that is past the end of its text."""
    limit = state.test_start if position < state.test_start else len(state.tokens)
    return state.tokens[position + length - 1] if position + length <= limit else -1


@helper
def _sort_group(state: _State, first: int, size: int, length: int) -> tuple[int, int]:
    """Sort the group at `first` into `spare`. Returns its end, and how many tokens follow it."""
    tokens, _, _, positions, spare, ends, following = state[:7]
    positions[first] = ~positions[first]
    last = first
    distinct = 0
    while last < size and positions[last] >= 0:
        prefetch(tokens, abs(positions[min(last + _AHEAD, size - 1)]))
        token = _last_token(state, int64(positions[last]), length)
        if token >= 0:
            following[distinct] = token
            distinct += ends[token] == 0
            ends[token] += 1
        last += 1
    filled = 0
    for number in range(distinct):
        members = ends[following[number]]
        ends[following[number]] = filled
        filled += members
    for at in range(first, last):
        prefetch(tokens, positions[min(at + _AHEAD, last - 1)])
        token = _last_token(state, int64(positions[at]), length)
        if token >= 0:
            spare[ends[token]] = positions[at]
            ends[token] += 1
    return last, distinct


@helper
def _count(state: _State, start: int, end: int, length: int) -> int:
    """The count of the n-gram whose positions are `spare[start:end]`."""
    tokens, test_start, top, _, spare, _, _, stamps, tallies, _ = state
    tallies[_GRAMS] += 1
    count = 0
    for at in range(start, end):
        position = spare[at]
        if position < test_start and length == top:
            count += 1
        elif 0 < position < test_start:
            prefetch(tokens, spare[min(at + _AHEAD, len(spare) - 1)])
            count += stamps[tokens[position - 1]] != tallies[_GRAMS]
            stamps[tokens[position - 1]] = tallies[_GRAMS]
    return count


@kernel
def _refine(state: _State, size: int, length: int) -> int:
    """Split the groups into those of order `length`, and return how many positions are left."""
    _, test_start, top, positions, spare, ends, following, _, tallies, found = state
    first = kept = int64(0)
    while first < size:
        first, distinct = _sort_group(state, first, size, length)
        start = total = followers = int64(0)
        for number in range(distinct):
            end = int64(ends[following[number]])
            ends[following[number]] = 0
            position = spare[start]
            if end - start == 1 and 0 < position <= test_start - top:
                count = 1
                tallies[_DROPPED] += 1
            else:
                count = _count(state, start, end, length)
            tallies[_ONCE] += count == 1
            tallies[_TWICE] += count == 2
            total += count
            followers += count > 0
            if position < test_start and (end - start > 1 or not 0 < position <= test_start - top):
                for at in range(start, end):
                    positions[kept + at - start] = spare[at]
                    if spare[at] >= test_start:
                        found[spare[at] - test_start + length - 1, OWN] = count
                positions[kept] = ~position
                kept += end - start
            start = end
        for at in range(start):
            if spare[at] >= test_start:
                found[spare[at] - test_start + length - 1, TOTAL] = total
                found[spare[at] - test_start + length - 1, FOLLOWERS] = followers
    return kept
