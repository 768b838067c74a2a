"""A page as printed lines, each with its place and size."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tokenizer_core.reading.pdf.characters import ordinary
from tokenizer_core.reading.pdf.glyphs import Glyphs

_PRINTED = re.compile("[^\\s\0\ufffe](?:[^\r\n\ufffe]*[^\\s\0\ufffe])?\ufffe?")
"""PDFium puts U+FFFE in place of a hyphen that ends a line, and no line end after it."""
_UNSEEN = re.compile("[\0-\x08\x0b-\x1f\ufffe]+")
_SENTENCE_END = re.compile("[.!?:。！？：…।॥።។؟۔།][\"'”’»)\\]）」』】》]*$")


@dataclass(slots=True)
class Line:
    """In points, on a page that is turned so that lines run rightwards and follow downwards."""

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
    """In the order in which the file draws them."""
    left: float
    bottom: float
    right: float
    top: float


def printed_page(glyphs: Glyphs, number: int, bounds: tuple[float, float, float, float]) -> Page:
    """`bounds` are the left, bottom, right and top of the paper."""
    pieces = list(_PRINTED.finditer(glyphs.text))
    if not pieces:
        return Page(number, [], *bounds)
    turn = _turn(glyphs, max(pieces, key=lambda piece: piece.end() - piece.start()))
    lines = _rows(_placed(glyphs, pieces, turn))
    left, bottom = turn.point(*bounds[:2])
    right, top = turn.point(*bounds[2:])
    return Page(
        number, lines, min(left, right), min(bottom, top), max(left, right), max(bottom, top)
    )


@dataclass(frozen=True)
class _Turn:
    """Vertical, rotated and right-to-left pages are laid out as ordinary ones once turned."""

    is_vertical: bool
    sign: int
    far_side: str

    def point(self, x: float, y: float) -> tuple[float, float]:
        return (self.sign * y, -self.sign * x) if self.is_vertical else (self.sign * x, y)


def _turn(glyphs: Glyphs, longest: re.Match[str]) -> _Turn:
    x, y = glyphs.origin(longest.start())
    end_x, end_y = glyphs.origin(longest.end() - 1)
    if abs(end_y - y) > abs(end_x - x):
        return _Turn(True, 1, "top") if end_y > y else _Turn(True, -1, "bottom")
    return _Turn(False, 1, "right") if end_x >= x else _Turn(False, -1, "left")


def _placed(glyphs: Glyphs, pieces: list[re.Match[str]], turn: _Turn) -> Iterator[Line]:
    texts = "\n".join([piece[0] for piece in pieces])
    texts = texts.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")
    size = height = 0.0
    for piece, text in zip(pieces, ordinary(_UNSEEN.sub("", texts)).split("\n"), strict=True):
        if not (text := text.strip()):
            continue
        start, end = piece.span()
        if glyphs.text[end - 1] == "\ufffe" and glyphs.is_hyphen(end - 1):
            text += "-"
        left, baseline = turn.point(*glyphs.origin(start))
        box = glyphs.box(end - 1)
        right = turn.sign * getattr(box, turn.far_side)
        # A line that ends in a box as high as the last one has its size, which saves asking.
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


def _rows(pieces: Iterator[Line]) -> list[Line]:
    """Joins what PDFium parted at a superscript, and drops a line that is printed twice."""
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
