"""The split patterns of the usual byte-level tokenizers, as loops over UTF-8 in place of regexes.

Each byte first gets the class of its character, as one bit. The end of a run of letters is then
found eight bytes at a time, so every array of bytes needs PADDING to spare at its end.
"""

from typing import NamedTuple

from tokenizer_core.native.characters import DIGIT, LETTER, MARK, OTHER, SPACE, UNSEEN
from tokenizer_core.native.kernels import (
    Array,
    Bytes,
    Int32s,
    Int64s,
    helper,
    int64,
    kernel,
    trailing_zeros,
    uint8,
    word_at,
)

OURS, GPT2, LLAMA3 = range(3)
PADDING = 16
_LETTERS = 1 << LETTER
_DIGITS = 1 << DIGIT
_SPACES = 1 << SPACE
_MARKS = 1 << MARK
_OTHERS = 0xFF & ~(_LETTERS | _DIGITS | _SPACES)
_LONG_S = 0xBFC5
"""The two bytes of ſ, which matches s when case is ignored."""
_LOW_BITS = 0x0101010101010101
_HIGH_BITS = 0x8080808080808080 - (1 << 64)


class Split(NamedTuple):
    style: int
    digit_group: int
    """The most digits in a pre-token. GPT-2's pattern has no limit."""
    isolates_digits: bool = False
    """Whether each digit is split off before the pattern runs, as in SmolLM."""


@helper
def width_of(lead: int) -> int:
    """The bytes of the character that starts with this one."""
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


@helper
def is_continuation(byte: int) -> bool:
    return byte & 0xC0 == 0x80


@helper
def _classify(data: Array, size: int, table: Array, classes: Array, unseen: Array) -> int:
    """Fill `classes`. List the code points that `table` lacks in `unseen`, and count them."""
    # Every byte is first taken for ASCII. With no table, the compiler does many at a time.
    for place in range(size):
        byte = data[place]
        is_letter = uint8((byte | 0x20) - ord("a")) < 26
        is_digit = uint8(byte - ord("0")) < 10
        is_space = (byte == ord(" ")) | (uint8(byte - ord("\t")) < 5)
        known = is_letter * _LETTERS | is_digit * _DIGITS | is_space * _SPACES
        classes[place] = known if known else 1 << OTHER
    count = at = int64(0)
    while at < size:
        word = word_at(data, at)
        if not word & 0x80:
            at += trailing_zeros(word & _HIGH_BITS) >> 3
            continue
        width = width_of(word & 0xFF)
        point = word & (0xFF >> width + 1)
        for place in range(1, width):
            point = point << 6 | word >> 8 * place & 0x3F
        if table[point] == UNSEEN:
            unseen[count] = point
            count += 1
        for place in range(width):
            classes[at + place] = 1 << table[point]
        at += width
    return count


@helper
def _run_end(classes: Array, at: int, limit: int, wanted: int) -> int:
    while at < limit:
        matches = word_at(classes, at) & wanted * _LOW_BITS
        # This sets the high bit of the first byte that is zero.
        zeros = (matches - _LOW_BITS) & ~matches & _HIGH_BITS
        if zeros:
            return min(limit, at + (trailing_zeros(zeros) >> 3))
        at += 8
    return limit


@helper
def _is_line_end(byte: int) -> bool:
    return byte == ord("\n") or byte == ord("\r")


@helper
def _contraction(data: Array, at: int, limit: int, any_case: bool) -> int:
    """The length of 's, 't, 're, 've, 'm, 'll or 'd at `at`, or 0."""
    if data[at] != ord("'") or at + 1 == limit:
        return 0
    fold = 0x20 if any_case else 0
    first = data[at + 1] | fold
    second = data[at + 2] | fold if at + 2 < limit else 0
    if first == ord("s") or first == ord("t") or first == ord("m") or first == ord("d"):
        return 2
    is_long_s = any_case and word_at(data, at + 1) & 0xFFFF == _LONG_S
    is_re_or_ve = (first == ord("r") or first == ord("v")) and second == ord("e")
    return 3 if is_long_s or is_re_or_ve or first == second == ord("l") else 0


@helper
def _pretoken_end(split: Split, data: Array, classes: Array, at: int, limit: int) -> int:
    style = split.style
    if data[at] == ord(" ") and at + 1 < limit and classes[at + 1] == _LETTERS:  # Most of English.
        return _run_end(classes, at + 1, limit, _LETTERS | _MARKS * (style == OURS))
    length = _contraction(data, at, limit, style == LLAMA3)
    if length and style != OURS:
        return at + length
    if classes[at] == _DIGITS and style != GPT2:
        for _ in range(split.digit_group):
            if at < limit and classes[at] == _DIGITS:
                at += width_of(data[at])
        return at
    second = at + width_of(data[at])
    following = int64(classes[second]) if second < limit else _SPACES
    # These use & and |, since a branch on the next character is often mispredicted.
    leads_word = (style == LLAMA3) & (following == _LETTERS) & (not _is_line_end(data[at]))
    is_joinable = (following != _SPACES) & ((following != _DIGITS) | (style == GPT2))
    first = second if leads_word | (data[at] == ord(" ")) & is_joinable else at
    wanted = int64(classes[first])
    if style == OURS and wanted & (_LETTERS | _MARKS):
        wanted = _LETTERS | _MARKS
    elif wanted & _OTHERS:
        wanted = _OTHERS
    end = _run_end(classes, first, limit, wanted)
    if style == LLAMA3 and wanted == _OTHERS:
        while end < limit and _is_line_end(data[end]):
            end += 1
    if style == OURS or wanted != _SPACES:
        return end
    if style == LLAMA3:
        for last in range(end - 1, at - 1, -1):
            if _is_line_end(data[last]):
                return last + 1
    # The last of several spaces is left for the word that follows.
    last = end - 1
    while is_continuation(data[last]):
        last -= 1
    return last if at < last and end < limit else end


@kernel
def find_pretokens(
    split: Split, data: Bytes, bounds: Int64s, table: Bytes, classes: Bytes, ends: Int32s
) -> int:
    """Write where each pre-token of the texts between `bounds` ends, and return their number.

    `table` has the class of each code point. If it lacks some that occur, those are
    written instead, and their number is returned as a negative one.
    """
    unseen = _classify(data, bounds[len(bounds) - 1], table, classes, ends)
    if unseen:
        return -unseen
    count = 0
    for number in range(len(bounds) - 1):
        at = limit = bounds[number]
        stop = bounds[number + 1]
        while at < stop:
            if at == limit:
                limit = stop
                if split.isolates_digits:
                    before_digit = _run_end(classes, at, stop, int64(0xFF & ~_DIGITS))
                    limit = max(at + width_of(data[at]), before_digit)
            at = _pretoken_end(split, data, classes, at, limit)
            ends[count] = at
            count += 1
    return count
