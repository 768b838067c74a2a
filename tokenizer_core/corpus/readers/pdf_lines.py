"""Turning the glyphs of a PDF page into printed lines, without overstrikes or letter spacing.

An overstrike is a glyph that is printed twice with a small offset, to look bold.
"""

import ctypes
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

CJK = (
    "\u2e80-\u2fdf\u3001-\u312f\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff\ufe10-\ufe4f\uff01-\uff9f"
    "\U00020000-\U0003ffff"
)
"""Han, kana and their punctuation, for a character class. Hangul has spaces, and is not here."""
SOUTHEAST_ASIAN = "\u0e00-\u109f\u1780-\u17ff"
"""Thai, Lao, Tibetan, Myanmar and Khmer, which have no spaces between words either."""
HAS_CJK = re.compile(f"[{CJK}]")

_ERASED = "\0"
"""This replaces an erased character, so that the other characters keep their indexes."""
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_USUAL_SIZE = 10.0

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

_PRINTED = re.compile("[^\\s\0\ufffe](?:[^\r\n\ufffe]*[^\\s\0\ufffe])?\ufffe?")
"""PDFium puts U+FFFE in place of a hyphen that ends a line, and no line end after it."""
_UNSEEN = re.compile("[\0-\x08\x0b-\x1f\ufffe]+")
_SENTENCE_END = re.compile("[.!?:。！？：…।॥።។؟۔།][\"'”’»)\\]）」』】》]*$")

_SUPPLEMENT = (
    "\u2e80厂乛乚乙亻冂𠘨刀刂卜㔾小小兀尣尢𡯂巳幺彑彐忄心扌攵\u2e9a旡日"
    "月歺母民氵氺灬爫爫丬牛犭王𤴔目示礻𥫗糹纟罓罒㓁冗𦉫羊𦍌𦍋耂"
    "肀聿肉𦥑艹艹艹虎衤覀西见角𧢲讠贝𧾷车辶辶辶邑钅長镸长门𨸏阝"
    "雨青韦页风飞食𩙿飠饣𩠐马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟"
)
"""Unicode's Equivalent_Unified_Ideograph from U+2E80 on. NFKC knows only two of these."""
_ORDINARY = {chr(0x2E80 + offset): han for offset, han in enumerate(_SUPPLEMENT)} | {
    chr(code): unicodedata.normalize("NFKC", chr(code))
    for code in (*range(0x2F00, 0x2FD6), *range(0xFB00, 0xFB07))
}
_STAND_IN = re.compile("[\u2e80-\u2fd5\ufb00-\ufb06]")
_DOOR = "\u2f3e"
_KANA = re.compile("[\u3041-\u30fa]")
_SIMPLIFIED = re.compile("[这们为个来说时对开关发现过还进动务应统设录账门东长页见车马]")


class Glyphs:
    """The text of a page and the geometry of its glyphs.

    Each method is a slow call to PDFium, so callers ask about as few glyphs as they can.
    """

    def __init__(self, layer: Any) -> None:
        from pypdfium2 import raw

        self._raw = raw
        self._page = layer.raw
        self._x = ctypes.c_double()
        self._y = ctypes.c_double()
        self._box = raw.FS_RECTF()
        self._matrix = raw.FS_MATRIX()
        # ctypes would make these again for each call.
        self._to_x = ctypes.byref(self._x)
        self._to_y = ctypes.byref(self._y)
        self._to_box = ctypes.byref(self._box)
        self._to_matrix = ctypes.byref(self._matrix)
        text = layer.get_text_range(errors="surrogatepass")
        """The page's text in UTF-16 code units, so that its indexes are those of PDFium."""
        count = layer.count_chars()
        self.text: str = text if len(text) == count else _ASTRAL.sub(_surrogates, text)
        """In UTF-16 code units, as PDFium counts."""
        # PDFium leaves some control characters out of the text, but not out of its indexes.
        shifted = partial(raw.FPDFText_GetCharIndexFromTextIndex, self._page)
        self._index = int if len(self.text) == count else shifted

    def erase(self, indexes: Iterable[int]) -> None:
        if indexes := list(indexes):
            characters = list(self.text)
            for index in indexes:
                characters[index] = _ERASED
            self.text = "".join(characters)

    def origin(self, index: int) -> tuple[float, float]:
        self._raw.FPDFText_GetCharOrigin(self._page, self._index(index), self._to_x, self._to_y)
        return self._x.value, self._y.value

    def box(self, index: int) -> Any:
        """A box with `left`, `right`, `top` and `bottom`. The next call overwrites it."""
        self._raw.FPDFText_GetLooseCharBox(self._page, self._index(index), self._to_box)
        return self._box

    def size(self, index: int) -> float:
        """The printed font size. TeX's bitmap fonts state a wrong one, and get a default."""
        index = self._index(index)
        matrix = self._matrix
        self._raw.FPDFText_GetMatrix(self._page, index, self._to_matrix)
        size = abs(self._raw.FPDFText_GetFontSize(self._page, index))
        size *= math.hypot(matrix.c, matrix.d)
        return size if size > 1.5 else _USUAL_SIZE

    def count_runs(self) -> int:
        """The number of runs of text, each of which is drawn by one text object."""
        return int(self._raw.FPDFText_CountRects(self._page, 0, -1))

    def is_generated(self, index: int) -> bool:
        """Whether PDFium made this space up from a gap between two glyphs."""
        return self._raw.FPDFText_IsGenerated(self._page, self._index(index)) == 1

    def is_hyphen(self, index: int) -> bool:
        return self._raw.FPDFText_IsHyphen(self._page, self._index(index)) == 1

    def is_unmapped(self, index: int) -> bool:
        """Whether the font names no character for the glyph, so that its code stands instead."""
        return self._raw.FPDFText_HasUnicodeMapError(self._page, self._index(index)) == 1


def _surrogates(match: re.Match[str]) -> str:
    high, low = divmod(ord(match[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


# Overstruck bold


def erase_overstrikes(glyphs: Glyphs) -> None:
    """Erase second strikes. PDFium itself does so only for a text object that is soon repeated."""
    text = glyphs.text
    copies: list[int] = []
    end = 0
    repeats = list(_repeats(text))
    # A repeated phrase is a text object of its own, so there must be more objects than lines.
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


def _doubles(text: str) -> Iterator[int]:
    """Yield each index at which a letter or digit is doubled. A regex would take far longer."""
    low_bytes = text.encode("utf-32-le", "surrogatepass")[::4]
    number = int.from_bytes(low_bytes, "little")
    differences = (number ^ number >> 8).to_bytes(len(low_bytes), "little")
    for index in map(re.Match.start, re.finditer(b"\0", differences[:-1])):
        if text[index] == text[index + 1] > "/":
            yield index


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


def _repeated_phrases(words: list[str]) -> Iterator[tuple[int, int]]:
    seen: dict[str, int] = {}
    for second, word in enumerate(words):
        if word in seen and len(word) > 1:
            first = seen[word]
            if words[first:second] == words[second : 2 * second - first]:
                yield first, second
        seen[word] = second


def _second_strikes(glyphs: Glyphs, start: int, end: int) -> Iterator[int]:
    """Yield the indexes of glyphs printed over the same glyph, and of the spaces before them."""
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


# Letter spacing


def erase_letter_spacing(glyphs: Glyphs) -> None:
    """Erase the spaces inside s p a c e d words. Those between words or a table's cells stay."""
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
    """The indexes of the spaces in a run of single characters that are only letter spacing."""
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


# Printed lines


@dataclass(slots=True)
class Line:
    """A printed line, measured in points on a page rotated so that its text runs rightwards."""

    text: str
    left: float
    right: float
    baseline: float
    size: float

    def ends_sentence(self) -> bool:
        return bool(_SENTENCE_END.search(self.text[-4:]))


@dataclass(frozen=True)
class Page:
    number: int
    lines: list[Line]
    """The lines are in the order in which the file draws them."""
    left: float
    bottom: float
    right: float
    top: float


def printed_page(glyphs: Glyphs, number: int, bounds: tuple[float, float, float, float]) -> Page:
    """Lay out the lines of a page. `bounds` are the left, bottom, right and top of the paper."""
    pieces = list(_PRINTED.finditer(glyphs.text))
    if not pieces:
        return Page(number, [], *bounds)
    rotation = _rotation(glyphs, max(pieces, key=lambda piece: piece.end() - piece.start()))
    lines = _merged(_positioned(glyphs, pieces, rotation))
    left, bottom = rotation.point(*bounds[:2])
    right, top = rotation.point(*bounds[2:])
    return Page(
        number, lines, min(left, right), min(bottom, top), max(left, right), max(bottom, top)
    )


@dataclass(frozen=True)
class _Rotation:
    """Maps a vertical, rotated or right-to-left page to the coordinates of an ordinary one."""

    is_vertical: bool
    sign: int
    far_side: str

    def point(self, x: float, y: float) -> tuple[float, float]:
        return (self.sign * y, -self.sign * x) if self.is_vertical else (self.sign * x, y)


def _rotation(glyphs: Glyphs, longest: re.Match[str]) -> _Rotation:
    x, y = glyphs.origin(longest.start())
    end_x, end_y = glyphs.origin(longest.end() - 1)
    if abs(end_y - y) > abs(end_x - x):
        return _Rotation(True, 1, "top") if end_y > y else _Rotation(True, -1, "bottom")
    return _Rotation(False, 1, "right") if end_x >= x else _Rotation(False, -1, "left")


def _positioned(glyphs: Glyphs, pieces: list[re.Match[str]], rotation: _Rotation) -> Iterator[Line]:
    texts = "\n".join([piece[0] for piece in pieces])
    texts = texts.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")
    size = height = 0.0
    for piece, text in zip(
        pieces, _without_stand_ins(_UNSEEN.sub("", texts)).split("\n"), strict=True
    ):
        if not (text := text.strip()):
            continue
        start, end = piece.span()
        if glyphs.text[end - 1] == "\ufffe" and glyphs.is_hyphen(end - 1):
            text += "-"
        left, baseline = rotation.point(*glyphs.origin(start))
        box = glyphs.box(end - 1)
        right = rotation.sign * getattr(box, rotation.far_side)
        # If the last glyph is as high as that of the line before, the size is taken to be the same.
        if not size or abs(box.top - box.bottom - height) > 0.01:
            height = box.top - box.bottom
            size = _size(glyphs, start, end, size)
        if right < left:
            left, right = right, left
        yield Line(text, left, right, baseline, size)


def _size(glyphs: Glyphs, start: int, end: int, usual: float) -> float:
    size = glyphs.size(end - 1)
    if size == usual:
        return size
    # Either end may be a footnote's mark, a bullet or a drop capital.
    middle = (start + end) // 2
    middle -= glyphs.text[middle] in " \0"
    return sorted([glyphs.size(start), glyphs.size(middle), size])[1]


def _merged(pieces: Iterator[Line]) -> list[Line]:
    """Join the lines that PDFium split at a superscript, and drop a line that is printed twice."""
    lines: list[Line] = []
    printed: dict[str, Line] = {}
    last = None
    for line in pieces:
        twin = printed.get(line.text)
        if twin and abs(twin.left - line.left) + abs(twin.baseline - line.baseline) < line.size / 5:
            continue
        printed[line.text] = line
        if last and abs(last.baseline - line.baseline) < 0.6 * last.size:
            gap = (line.left - last.right) / last.size
            if -0.3 < gap < 0.8 and len(last.text) < 1000:
                if line.right - line.left > last.right - last.left:
                    last.baseline = line.baseline
                    last.size = line.size
                last.text += " " + line.text if gap > 0.15 else line.text
                last.right = line.right
                continue
        lines.append(last := line)
    return lines


def _without_stand_ins(text: str) -> str:
    """Replace radicals with the characters that look the same, and ligatures with their letters."""
    if _DOOR in text:
        # This radical is a different character in each of the three standards.
        door = "戸" if _KANA.search(text) else "户" if _SIMPLIFIED.search(text) else "戶"
        text = text.replace(_DOOR, door)
    return _STAND_IN.sub(lambda match: _ORDINARY[match[0]], text)


def nominal_width(text: str) -> float:
    """A rough width in ems: half an em for an ASCII character, and one for a Han character."""
    return (len(text) + len(text.encode())) / 4
