"""Joins the printed lines that wrapped. Headings, list items, verse and code keep theirs."""

import re
from collections.abc import Iterable, Iterator

from tokenizer_core.reading.pdf.characters import nominal_width
from tokenizer_core.reading.pdf.columns import CODE, RAGGED, Column, Columns, room_after, runs_on
from tokenizer_core.reading.pdf.line_ends import HYPHENS, LineEnds
from tokenizer_core.reading.pdf.pages import Line, Page

_BULLETS = "•◦▪▫■□●○◆◇▶►‣⁃✓✔➢★☆※\uf0b7\uf0a7\uf0d8\uf06c\uf06e"
_ITEM = re.compile(
    r"[-–—*·] |\(?(?:\d{1,2}(?:\.\d+)*|[a-zA-Z]|[ivx]{2,4})[.)] |\[\w{1,8}\] |[①-⒛]"
    r"|\d{1,2}[、．）.](?!\d)|[（(][一二三四五六七八九十\d]{1,3}[）)]|[一二三四五六七八九十]{1,3}、"
    r"|第[一二三四五六七八九十百零\d]+[章节節条條回]\s"
)
_CONTENTS_ENTRY = re.compile(r"(?:[.·…] ?){4} ?\w{1,5}$")
_INDENT = 0.7


def paragraphs(pages: Iterable[Page], line_ends: LineEnds) -> Iterator[str]:
    """A block of text for each page, with a line for each paragraph."""
    columns = Columns()
    flow = _Flow(line_ends)
    for page in pages:
        for column in columns.of(page):
            flow.add(column, 0)
        yield flow.take()
    flow.end_paragraph()
    yield flow.take()


class _Flow:
    """Holds back the last line, whose end depends on the line that follows it."""

    def __init__(self, line_ends: LineEnds) -> None:
        self._line_ends = line_ends
        self._written: list[str] = []
        self._footnotes = ""
        self._last: tuple[Line, Column] | None = None
        self._first: Line | None = None
        self._leading = 0.0
        """The paragraph's own, once it has two lines in one column."""

    def take(self) -> str:
        text = "".join(self._written)
        self._written.clear()
        return text

    def end_paragraph(self) -> None:
        if self._last:
            self._written.append(f"{self._last[0].text}\n{self._footnotes}")
        self._footnotes = ""
        self._last = None
        self._leading = 0.0

    def add(self, column: Column, start: int) -> None:
        lines = column.lines
        footnotes = len(lines) if start or self._is_holding_much() else _footnotes_start(column)
        for index in range(start, footnotes):
            line = lines[index]
            if self._last and self._goes_on(*self._last, line, column, index):
                above = self._last[0]
                self._written.append(self._line_ends.before(above.text, line.text))
                self._leading = above.baseline - line.baseline if index else 0.0
            else:
                self.end_paragraph()
                self._first = line
            self._last = line, column
        if footnotes < len(lines):
            # Footnotes wait for the end of the paragraph that they interrupt.
            aside = _Flow(self._line_ends)
            aside.add(column, footnotes)
            aside.end_paragraph()
            self._footnotes += aside.take()

    def _is_holding_much(self) -> bool:
        return len(self._footnotes) > 20_000

    def _goes_on(self, line: Line, column: Column, below: Line, its: Column, index: int) -> bool:
        """Whether `below`, which is line `index` of `its` column, continues `line`."""
        size = line.size
        is_plain = column.runs_on[index - 1] if index else runs_on(line.text, below.text)
        if abs(below.size - size) > (0.25 if is_plain and below.text[0].islower() else 0.07) * size:
            return False
        if index:
            step = line.baseline - below.baseline
            leading = self._leading or column.leading
            if step > 3 * size or step > (1.45 if is_plain else 1.17) * leading:
                return False
            indent = (below.left - line.left) / size
        else:
            indent = (below.left - its.left - line.left + column.left) / size
        if is_plain:
            return self._wraps_in_sentence(line, column, below, indent)
        if not (column.wraps or column.fills_page):
            return False
        if column.right - line.right > 20 * size:
            return False
        room = room_after(line, below.text, column.right)
        if room > RAGGED * (column.right - column.left) / size or _stands_alone(line, below):
            return False
        is_first = line is self._first
        is_item = bool(self._first and _is_item(self._first.text))
        is_closed = line.ends_sentence()
        if _is_item(below.text) and (is_closed or is_item or room > 0 or line.text[-1] in ";；"):
            return False
        if not is_closed:
            is_in_line = abs(indent) < _INDENT or is_first or below.text[0].islower()
            return is_in_line and (room < 0.8 or (column.wraps and not CODE.search(line.text)))
        # A sentence that ends at the margin ends its paragraph only if the layout shows it.
        if not column.wraps or room > 0.5:
            return False
        if column.is_justified and below.text[0].isascii() and column.right - line.right > size / 2:
            return False
        if not is_first:
            is_alone = len(its.lines) == 1 and abs(below.left - line.left) > _INDENT * size
            return abs(indent) < _INDENT and not is_alone
        if is_item:
            return indent > _INDENT
        return below.left - its.left < _INDENT * size or indent < -_INDENT

    def _wraps_in_sentence(self, line: Line, column: Column, below: Line, indent: float) -> bool:
        size = line.size
        is_lower = below.text[0].islower()
        if is_lower and line.text[-1] in HYPHENS:
            return True
        if is_lower and below.text[1:3] in (") ", ". "):
            return False
        if not is_lower and (_is_item(below.text) or indent > _INDENT):
            is_item = bool(self._first and _is_item(self._first.text))
            if is_item == _is_item(below.text) and (is_item or line is not self._first):
                return False
        if column.wraps or column.fills_page:
            slack = RAGGED * (column.right - column.left)
            if column.right - line.right < slack:
                return True
            if room_after(line, below.text, column.right) < slack / size:
                return True
        # An abstract, a quotation or the text beside a figure has a margin of its own.
        if line.right - line.left < 14 * size:
            return False
        is_under_way = line is not self._first and self._first is not None
        edge = self._first.right if is_under_way and self._first else below.right
        return abs(line.right - edge) < 0.1 * size and not CODE.search(below.text)


def _is_item(text: str) -> bool:
    return text[0] in _BULLETS or bool(_ITEM.match(text))


def _stands_alone(line: Line, below: Line) -> bool:
    """An entry of the contents, a table's row or a statement may reach the margin too."""
    text = line.text
    if below.text[0] in _BULLETS or _CONTENTS_ENTRY.search(text[-16:]):
        return True
    if text[-1] in ";{}" and CODE.search(text):
        return True
    is_sparse = line.right - line.left > 1.4 * nominal_width(text) * line.size
    return is_sparse and " " in text and not below.text[0].islower()


def _footnotes_start(column: Column) -> int:
    """Where small print starts below a sentence that is cut off, or else the column's length."""
    lines = column.lines
    start = len(lines) - 1
    while start and lines[start - 1].size < 1.07 * lines[-1].size:
        start -= 1
    if start < 2 or abs(lines[start - 2].size - lines[start - 1].size) > 0.1:
        return len(lines)
    line = lines[start - 1]
    is_cut_off = column.right - line.right < RAGGED * (column.right - column.left)
    return start if is_cut_off and not line.ends_sentence() else len(lines)
