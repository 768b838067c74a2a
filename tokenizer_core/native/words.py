"""jieba's segmentation, compiled.

It does the same sums in the same order on jieba's own tables, and breaks ties the same way, so
the words are exactly jieba's. Ports with tables of their own differ where two routes nearly tie.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from tokenizer_core.native.hash_table import EMPTY, NO_NODE, add_child, find_child
from tokenizer_core.native.kernels import (
    Array,
    Flags,
    Floats,
    Int32s,
    Int64s,
    Layout,
    helper,
    int64,
    kernel,
)

FIRST_HAN = 0x4E00
LAST_HAN = 0x9FD5
STATES = "BEMS"
"""Begin, end, middle, single. jieba breaks a tie towards the later letter."""
_B, _E, _M, _S = range(4)
NO_WORD = -1.0
REMOVED = -2.0
_ROOTS = 0x10000
_IN_WORDS = tuple(b"+#&._%-")


class WordTrie(NamedTuple):
    """jieba's dictionary. Nodes are numbered as `hash_table.find_child` says."""

    keys: Int64s
    log_frequency: Floats
    """For each node: NO_WORD for a mere prefix, REMOVED for a word given the frequency 0."""


class Hmm(NamedTuple):
    start: Floats
    transition: Annotated[Array, Layout(np.float64, len(STATES))]
    emission: Annotated[Array, Layout(np.float64, len(STATES))]


class _Scratch(NamedTuple):
    """A row for each character, and one more."""

    route: Int64s
    score: Floats
    back: Annotated[Array, Layout(np.int8, len(STATES))]


def build_trie(lines: Array, slots: int) -> tuple[WordTrie, int]:
    """The trie and the sum of frequencies, from the code points of lines "word frequency ..."."""
    trie = WordTrie(np.full(slots, EMPTY, np.int64), np.full(_ROOTS + slots, NO_WORD))
    return trie, _add_words(trie, lines)


@kernel
def _add_words(trie: WordTrie, lines: Int32s) -> int:
    keys, log_frequency = trie
    at = total = 0
    while at < len(lines):
        node = int64(lines[at])
        at += 1
        while lines[at] != ord(" "):
            node = add_child(keys, _ROOTS, node, lines[at])
            at += 1
        at += 1
        frequency = 0
        while _is_digit(lines[at]):
            frequency = 10 * frequency + lines[at] - ord("0")
            at += 1
        log_frequency[node] = math.log(frequency) if frequency else REMOVED
        total += frequency
        while lines[at] != ord("\n"):
            at += 1
        at += 1
    return total


@helper
def _is_han(point: int) -> bool:
    return FIRST_HAN <= point <= LAST_HAN


@helper
def _is_digit(point: int) -> bool:
    return ord("0") <= point <= ord("9")


@helper
def _is_alphanumeric(point: int) -> bool:
    return _is_digit(point) or ord("a") <= point | 0x20 <= ord("z")


@helper
def _is_in_block(point: int) -> bool:
    """jieba looks for words only in runs of Han, ASCII letters, digits and + # & . _ % -."""
    return _is_han(point) or _is_alphanumeric(point) or point in _IN_WORDS


@kernel
def has_word(trie: WordTrie, word: Int32s) -> int:
    return _look_up(trie, word, int64(0), len(word)) >= 0


@helper
def _look_up(trie: WordTrie, text: Array, start: int, end: int) -> float:
    """The log frequency of the word `text[start:end]`."""
    node = int64(text[start])
    for at in range(start + 1, end):
        node = find_child(trie.keys, _ROOTS, node, text[at])
        if node == NO_NODE:
            return NO_WORD
    return trie.log_frequency[node]


@helper
def _best_route(trie: WordTrie, log_total: float, text: Array, route: Array, score: Array) -> None:
    """For each position, where the first word of the most probable route from there ends."""
    keys, log_frequency = trie
    score[len(text)] = 0
    limit = len(text)
    for start in range(len(text) - 1, -1, -1):
        route[start] = start + 1
        if not _is_in_block(text[start]):
            limit = start
            score[start] = 0
            continue
        node = int64(text[start])
        end = start + 1
        best = -np.inf
        while node != NO_NODE:
            if log_frequency[node] >= 0 and log_frequency[node] - log_total + score[end] >= best:
                best = log_frequency[node] - log_total + score[end]
                route[start] = end
            node = find_child(keys, _ROOTS, node, text[end]) if end < limit else NO_NODE
            end += 1
        score[start] = best if best > -np.inf else score[start + 1] - log_total


@helper
def _step(hmm: Hmm, score: Array, row: int, state: int, one: int, other: int) -> tuple[float, int]:
    """The best score of `state`, and which of the two states that can precede it gives that."""
    by_one = score[one] + hmm.transition[one, state] + hmm.emission[row, state]
    by_other = score[other] + hmm.transition[other, state] + hmm.emission[row, state]
    return (by_other, other) if by_other >= by_one else (by_one, one)


@helper
def _viterbi(hmm: Hmm, text: Array, start: int, end: int, back: Array, ends: Array) -> None:
    """Mark the ends of the words that the HMM sees in a run of Han."""
    row = text[start] - FIRST_HAN
    first, _, emission = hmm
    score = (
        first[_B] + emission[row, _B],
        first[_E] + emission[row, _E],
        first[_M] + emission[row, _M],
        first[_S] + emission[row, _S],
    )
    for at in range(start + 1, end):
        row = text[at] - FIRST_HAN
        b, back[at, _B] = _step(hmm, score, row, _B, _E, _S)
        e, back[at, _E] = _step(hmm, score, row, _E, _B, _M)
        m, back[at, _M] = _step(hmm, score, row, _M, _B, _M)
        s, back[at, _S] = _step(hmm, score, row, _S, _E, _S)
        score = (b, e, m, s)
    state = _S if score[_S] >= score[_E] else _E
    for at in range(end - 1, start - 1, -1):
        ends[at] = state in (_E, _S)
        state = back[at, state]


@helper
def _end_of_ascii_word(text: Array, at: int, limit: int) -> int:
    """jieba's [a-zA-Z0-9]+(\\.\\d+)?%?, or else all up to the next such word or Han."""
    if not _is_alphanumeric(text[at]):
        while at < limit and not (_is_alphanumeric(text[at]) or _is_han(text[at])):
            at += 1
        return at
    while at < limit and _is_alphanumeric(text[at]):
        at += 1
    if at + 1 < limit and text[at] == ord(".") and _is_digit(text[at + 1]):
        at += 1
        while at < limit and _is_digit(text[at]):
            at += 1
    return at + 1 if at < limit and text[at] == ord("%") else at


@helper
def _guess_words(
    trie: WordTrie, hmm: Hmm, text: Array, start: int, limit: int, back: Array, ends: Array
) -> None:
    """Segment a run of characters that the dictionary left single, using the HMM for Han."""
    while start < limit:
        end = start
        while end < limit and _is_han(text[end]):
            end += 1
        if end == start:
            end = _end_of_ascii_word(text, start, limit)
            for at in range(start, end - 1):
                ends[at] = False
        else:
            _viterbi(hmm, text, start, end, back, ends)
            for at in range(start, end):
                if ends[at]:
                    if at > start and _look_up(trie, text, start, at + 1) == REMOVED:
                        for inside in range(start, at):
                            ends[inside] = True
                    start = at + 1
        start = end


def word_ends(
    trie: WordTrie, log_total: float, hmm: Hmm, use_hmm: bool, text: Array, bounds: Array
) -> Array:
    """For each character, whether a word ends with it. No word crosses one of `bounds`."""
    rows = int(np.diff(bounds).max(initial=0)) + 1
    scratch = _Scratch(np.empty(rows, np.int64), np.empty(rows), np.empty((rows, 4), np.int8))
    ends = np.ones(len(text), np.bool_)
    _segment_texts(trie, log_total, hmm, use_hmm, text, bounds, scratch, ends)
    return ends


@kernel
def _segment_texts(
    trie: WordTrie,
    log_total: float,
    hmm: Hmm,
    use_hmm: bool,
    texts: Int32s,
    bounds: Int64s,
    scratch: _Scratch,
    ends: Flags,
) -> None:
    for number in range(len(bounds) - 1):
        text = texts[bounds[number] : bounds[number + 1]]
        _best_route(trie, log_total, text, scratch.route, scratch.score)
        _follow_route(trie, hmm, use_hmm, text, scratch, ends[bounds[number] :])


@helper
def _follow_route(
    trie: WordTrie, hmm: Hmm, use_hmm: bool, text: Array, scratch: _Scratch, ends: Array
) -> None:
    route, _, back = scratch
    start = int64(0)
    while start < len(text):
        end = start
        while end < len(text) and route[end] == end + 1 and _is_in_block(text[end]):
            end += 1
        if end == start:
            end = route[start]
            for at in range(start, end - 1):
                ends[at] = False
            if end < len(text) and text[start] == ord("\r") and text[end] == ord("\n"):
                ends[start] = False
        elif not use_hmm:
            for at in range(start, end - 1):
                ends[at] = not (_is_alphanumeric(text[at]) and _is_alphanumeric(text[at + 1]))
        elif end - start > 1 and _look_up(trie, text, start, end) < 0:
            _guess_words(trie, hmm, text, start, end, back, ends)
        start = end
