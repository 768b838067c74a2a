"""The split patterns of the usual byte-level tokenizers, as plain loops in place of regexes."""

from typing import NamedTuple

import numpy as np

from tokenizer_core.native.characters import DIGIT, LETTER, MARK, SPACE
from tokenizer_core.native.kernels import Array, Bytes, Int32s, Int64s, helper, int64, kernel
from tokenizer_core.native.vocabulary import utf8_length

OURS, GPT2, LLAMA3 = range(3)
_LETTERS = 1 << LETTER
_DIGITS = 1 << DIGIT
_SPACES = 1 << SPACE
_MARKS = 1 << MARK
_OTHERS = 0xFF & ~(_LETTERS | _DIGITS | _SPACES)
_LONG_S = 0x17F
"""ſ, which matches s when case is ignored."""


class Split(NamedTuple):
    style: int
    digit_group: int
    """The most digits in a pre-token. GPT-2's pattern has no limit."""
    isolates_digits: bool = False
    """Whether each digit is split off before the pattern runs, as in SmolLM."""


def pretoken_bounds(split: Split, text: Array, classes: Array, bounds: Array) -> Array:
    """The boundaries of the pre-tokens of the texts between `bounds`, as UTF-8 offsets."""
    found = np.zeros(len(text) + 1, np.int64)
    return found[: _find_pretokens(split, text, classes.take(text), bounds, found) + 1]


@helper
def _run_end(classes: Array, at: int, limit: int, wanted: int) -> int:
    while at < limit and wanted >> classes[at] & 1:
        at += 1
    return at


@helper
def _is_line_end(point: int) -> bool:
    return point == ord("\n") or point == ord("\r")


@helper
def _contraction(text: Array, at: int, limit: int, any_case: bool) -> int:
    """The length of 's, 't, 're, 've, 'm, 'll or 'd at `at`, or 0."""
    if text[at] != ord("'") or at + 1 == limit:
        return 0
    fold = 0x20 if any_case else 0
    first = text[at + 1] | fold
    second = text[at + 2] | fold if at + 2 < limit else 0
    is_s = first == ord("s") or (any_case and text[at + 1] == _LONG_S)
    if is_s or first == ord("t") or first == ord("m") or first == ord("d"):
        return 2
    is_re_or_ve = (first == ord("r") or first == ord("v")) and second == ord("e")
    return 3 if is_re_or_ve or first == second == ord("l") else 0


@helper
def _pretoken_end(split: Split, text: Array, classes: Array, at: int, limit: int) -> int:
    style = split.style
    length = _contraction(text, at, limit, style == LLAMA3)
    if length and style != OURS:
        return at + length
    following = classes[at + 1] if at + 1 < limit else SPACE
    if classes[at] == DIGIT and style != GPT2:
        return _run_end(classes, at, min(limit, at + split.digit_group), int64(_DIGITS))
    leads_word = style == LLAMA3 and following == LETTER and not _is_line_end(text[at])
    joins = text[at] == ord(" ") and following != SPACE and (following != DIGIT or style == GPT2)
    first = at + 1 if leads_word or joins else at
    wanted = 1 << classes[first]
    if style == OURS and wanted & (_LETTERS | _MARKS):
        wanted = _LETTERS | _MARKS
    elif wanted & _OTHERS:
        wanted = _OTHERS
    end = _run_end(classes, first, limit, wanted)
    if style == LLAMA3 and wanted == _OTHERS:
        while end < limit and _is_line_end(text[end]):
            end += 1
    if style == OURS or wanted != _SPACES:
        return end
    if style == LLAMA3:
        for last in range(end - 1, at - 1, -1):
            if _is_line_end(text[last]):
                return last + 1
    # The last of several spaces is left for the word that follows.
    return end - 1 if at + 1 < end < limit else end


@kernel
def _find_pretokens(
    split: Split, text: Int32s, classes: Bytes, bounds: Int64s, found: Int64s
) -> int:
    count = offset = 0
    for number in range(len(bounds) - 1):
        at = limit = bounds[number]
        while at < bounds[number + 1]:
            if at == limit:
                limit = bounds[number + 1]
                if split.isolates_digits:
                    limit = max(at + 1, _run_end(classes, at, limit, int64(0xFF & ~_DIGITS)))
            end = _pretoken_end(split, text, classes, at, limit)
            for place in range(at, end):
                offset += utf8_length(int64(text[place]))
            count += 1
            found[count] = offset
            at = end
    return count
