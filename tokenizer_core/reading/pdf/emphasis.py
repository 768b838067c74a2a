"""Undoes overstruck bold and letter spacing, which double characters and part them."""

import math
import re
import unicodedata
from collections.abc import Iterator

from tokenizer_core.reading.pdf.characters import CJK, HAS_CJK, SOUTHEAST_ASIAN
from tokenizer_core.reading.pdf.glyphs import Glyphs

_STRIKE = 0.12
"""How far apart two strikes of a glyph may be, in ems. The narrowest letters are wider."""
_MOST_WORDS = 200
_SPACED_DOUBLE = re.compile(f" (?<=([{CJK}]) )\\1")
_BEFORE_CJK = re.compile(f" (?=[{CJK}]{{2}})")
_SINGLES = re.compile(r" \S (?<=\S \S )(?<!\S\S \S )\S(?: \S)*(?!\S)")
"""Three or more characters that each stand alone, from the space after the first."""
_CJK_SPACE = re.compile(f" (?:(?<=[{CJK}] )(?=[{CJK}“”‘’…—])|(?<=[“”‘’…—] )(?=[{CJK}]))")
_CLUSTER_SPACE = re.compile(f" (?<=[{SOUTHEAST_ASIAN}] )(?=[{SOUTHEAST_ASIAN}])")
_SPACED_WORD = re.compile("(?:[A-Za-z] ){5}")


def erase_overstrikes(glyphs: Glyphs) -> None:
    """PDFium drops a second strike only where it repeats a whole text object, and soon."""
    text = glyphs.text
    copies: list[int] = []
    end = 0
    repeats = list(_repeats(text))
    # A phrase is struck again by a text object of its own, so some line must have two.
    if glyphs.count_runs() > text.count("\n") + text.count("\ufffe") + 1:
        repeats += _phrase_repeats(text)
    for first, second in sorted(repeats):
        if first < end:
            continue
        distance = math.dist(glyphs.origin(first), glyphs.origin(second))
        if distance < 3 and distance < _STRIKE * glyphs.size(first):
            start = text.rfind("\n", 0, first) + 1
            end = text.find("\n", second) % (len(text) + 1)
            copies += _second_strikes(glyphs, start, end)
    glyphs.erase(copies)


def _repeats(text: str) -> Iterator[tuple[int, int]]:
    """Pairs of indexes at which a line repeats a character, or Han after a space."""
    for index in _doubles(text):
        # Double letters are common in ASCII, so there it takes two in a row.
        if text[index] > "\x7f" or text[index + 2 : index + 3] == text[index + 3 : index + 4]:
            yield index, index + 1
    if HAS_CJK.search(text):
        # PDFium writes a space where the pen goes back.
        for space in map(re.Match.start, _SPACED_DOUBLE.finditer(text)):
            yield space - 1, space + 1
        for after in map(re.Match.end, _BEFORE_CJK.finditer(text)):
            if (before := text.rfind(text[after : after + 2], max(0, after - 60), after)) >= 0:
                yield before, after


def _phrase_repeats(text: str) -> Iterator[tuple[int, int]]:
    """Pairs of indexes at which a line repeats its own start, or the words just before."""
    start = 0
    for line in text.replace(",", " ").replace(".", " ").split("\n"):
        if (again := line.find(line[:4], 2)) > 0:
            yield start, start + again
        words = line.split()
        if len(set(words)) < len(words) < _MOST_WORDS:
            for first, second in _repeated_phrases(words):
                yield (
                    start + len(line) - len(line.split(None, first)[-1]),
                    start + len(line) - len(line.split(None, second)[-1]),
                )
        start += len(line) + 1


def _doubles(text: str) -> Iterator[int]:
    """Where a letter or digit is followed by itself. A backreference takes far longer."""
    low_bytes = text.encode("utf-32-le", "surrogatepass")[::4]
    number = int.from_bytes(low_bytes, "little")
    differences = (number ^ number >> 8).to_bytes(len(low_bytes), "little")
    for index in map(re.Match.start, re.finditer(b"\0", differences[:-1])):
        if text[index] == text[index + 1] > "/":
            yield index


def _repeated_phrases(words: list[str]) -> Iterator[tuple[int, int]]:
    seen: dict[str, int] = {}
    for second, word in enumerate(words):
        if word in seen and len(word) > 1:
            first = seen[word]
            if words[first:second] == words[second : 2 * second - first]:
                yield first, second
        seen[word] = second


def _second_strikes(glyphs: Glyphs, start: int, end: int) -> Iterator[int]:
    """The characters of a line that are printed on their like, with the spaces before them."""
    text = glyphs.text
    line = text[start:end].rstrip()
    reach = _STRIKE * glyphs.size(start)
    half = len(line) // 2
    if half > 3 and line[:half] == line[-half:] and line[:3] not in line[1:half]:
        again = start + len(line) - half
        if math.dist(glyphs.origin(start), glyphs.origin(again)) < reach:
            yield from range(start + half, start + len(line))
            return
    struck: set[tuple[str, int, int]] = set()
    previous = None
    is_copy = False
    after_printed = start
    for index in range(start, start + len(line)):
        character = text[index]
        if character == " ":
            continue
        origin = glyphs.origin(index)
        x, y = int(origin[0] // reach), int(origin[1] // reach)
        # The letters of a ligature, such as ff, share one origin.
        if origin != previous:
            is_copy = (character, x, y) in struck
        if is_copy:
            yield from range(after_printed, index + 1)
        else:
            struck.update(_around(character, origin[0] / reach, origin[1] / reach))
        previous = origin
        after_printed = index + 1


def _around(character: str, x: float, y: float) -> list[tuple[str, int, int]]:
    """The four cells of a grid that are nearest to a point."""
    column, row = math.floor(x - 0.5), math.floor(y - 0.5)
    return [(character, column + i, row + j) for i in (0, 1) for j in (0, 1)]


def erase_letter_spacing(glyphs: Glyphs) -> None:
    """Spaces between words, and the wide gaps of a table's row, stay."""
    glyphs.erase(
        space
        for run in _SINGLES.finditer(glyphs.text)
        for space in _letter_spaces(glyphs, run.start() - 1, run.end())
    )
    if glyphs.text.replace("\ufffe", "").isascii():
        return
    glyphs.erase(
        space
        for space in map(re.Match.start, _CJK_SPACE.finditer(glyphs.text))
        if glyphs.is_generated(space) and _pitch(glyphs, space - 1, space + 2) < 1.6
    )
    # PDFium takes the step back from a vowel sign or a tone mark for a gap.
    glyphs.erase(
        space
        for space in map(re.Match.start, _CLUSTER_SPACE.finditer(glyphs.text))
        if unicodedata.category(glyphs.text[space - 1])[0] == "M" and glyphs.is_generated(space)
    )


def _letter_spaces(glyphs: Glyphs, start: int, end: int) -> list[int]:
    text = glyphs.text
    run = text[start:end]
    spaces = range(start + 1, end, 2)
    is_whole_line = text[start - 1 : start] in "\n" and not text[end : end + 2].strip(" \r\n")
    if HAS_CJK.search(run) and not _SPACED_WORD.search(run):
        is_spread = is_whole_line or all(map(glyphs.is_generated, spaces[:2]))
        return list(spaces) if is_spread and _pitch(glyphs, start, end) < 2.1 else []
    letters = list(filter(str.isalpha, run))
    # Formulas, rows of digits and the alphabet are written with spaces.
    if len(letters) < max(4, 0.6 * len(spaces)) or letters == sorted(letters):
        return []
    size = glyphs.size(start)
    gaps = {space: _gap(glyphs, space) / size for space in spaces if glyphs.is_generated(space)}
    if len(gaps) < len(spaces) / 2:
        return []
    usual = sorted(gaps.values())[len(gaps) // 3]
    inside_words = [space for space, gap in gaps.items() if gap < usual + 0.15]
    return inside_words if usual < 0.8 and (is_whole_line or len(letters) > 4) else []


def _pitch(glyphs: Glyphs, start: int, end: int) -> float:
    """The mean step, in ems, between characters that have a space after each."""
    distance = math.dist(glyphs.origin(start), glyphs.origin(end - 1))
    return distance / ((end - start) // 2) / glyphs.size(start)


def _gap(glyphs: Glyphs, space: int) -> float:
    return abs(glyphs.box(space - 1).right - glyphs.origin(space + 1)[0])
