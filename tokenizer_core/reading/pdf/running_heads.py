"""Running heads, running feet and page numbers: what recurs apart from the text of the pages."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from operator import attrgetter

from tokenizer_core.reading.pdf.characters import nominal_width
from tokenizer_core.reading.pdf.pages import Line, Page

_NEARBY = 4
"""How many pages on each side a page is compared with."""
_MARGIN = 0.2
"""The share of a page's height, at the top and at the bottom, in which heads are sought."""
_MOST_ROWS = 3
_NUMBER = re.compile(r"\d{1,6}")
_PAGE_NUMBER = re.compile(
    r"[-–—·•~|(\[（ ]*(?:(?i:page|p\.|seite|página|стр\.) ?|第 ?)?"
    r"(?:\d{1,3}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3})|[〇零一二三四五六七八九十百]{1,5}(?= ?[页頁]))"
    r"(?: ?[页頁])?(?:[ ,，]*(?:of|/|von|de|sur|из|共|/ ?共) ?\d+(?: ?[页頁])?)?[-–—·•~|)\]） ]*"
)


@dataclass(frozen=True)
class _Row:
    """The lines on one baseline in a margin."""

    lines: list[Line]
    page: int
    height: float
    """From the nearer edge of the paper: positive at the bottom, and negative at the top."""
    text: str
    wording: str
    """The text without its numbers."""
    numbers: list[int]

    def is_level_with(self, other: "_Row") -> bool:
        size = self.lines[0].size
        return abs(self.height - other.height) < size / 2 and abs(size - other.lines[0].size) < 1


class RunningHeads:
    def __init__(self) -> None:
        self.dropped = 0
        self.example = ""
        self._recent: deque[_Row] = deque(maxlen=4 * _NEARBY)

    def removed_from(self, pages: Iterable[Page]) -> Iterator[Page]:
        """Reads a few pages ahead, and keeps none for longer."""
        waiting: deque[tuple[Page, list[_Row]]] = deque()
        nearby: deque[list[_Row]] = deque(maxlen=2 * _NEARBY + 1)
        for page in pages:
            rows = _margin_rows(page)
            waiting.append((page, rows))
            nearby.append(rows)
            if len(waiting) > _NEARBY:
                yield self._without_heads(*waiting.popleft(), nearby)
        for page, rows in waiting:
            yield self._without_heads(page, rows, nearby)

    def _without_heads(self, page: Page, rows: list[_Row], nearby: Iterable[list[_Row]]) -> Page:
        others = [row for row in chain(*nearby) if row.page != page.number]
        known = [row for row in rows if _PAGE_NUMBER.fullmatch(row.text) or self._is_in_place(row)]
        recurring = [row for row in rows if _recurs(row, others)]
        heads = {id(line): line for row in known + recurring for line in row.lines}
        if len(heads) == len(page.lines):
            # What recurs as all the text of its page, as on a ticket, is that page's text.
            recurring = []
            heads = {id(line): line for row in known for line in row.lines}
        self._recent += recurring
        self.dropped += len(heads)
        if heads and not self.example:
            self.example = next(iter(heads.values())).text[:60]
        return replace(page, lines=[line for line in page.lines if id(line) not in heads])

    def _is_in_place(self, row: _Row) -> bool:
        """The head of a section that is one page long stands where the others did."""
        if row.lines[-1].ends_sentence():
            return False
        return sum(map(row.is_level_with, self._recent)) >= 3


def _recurs(row: _Row, others: list[_Row]) -> bool:
    is_sentence = row.lines[-1].ends_sentence()
    if is_sentence and row.text[0].isdigit() and not row.text.startswith(("19", "20")):
        return False  # A footnote, such as "1 Ibid."
    numbered_alike = 0
    for other in filter(row.is_level_with, others):
        if other.text == row.text:
            return True
        if is_sentence or not (row.numbers and other.numbers):
            continue
        distance = other.page - row.page
        if other.wording == row.wording:
            if any(b - a == distance for a, b in zip(row.numbers, other.numbers, strict=True)):
                return True
        elif len(row.text) < 100:
            # A book's heads differ from page to page, but start or end with the page's number.
            numbered_alike += any(
                n + distance in _outer_numbers(other) for n in _outer_numbers(row)
            )
    return numbered_alike >= 2


def _outer_numbers(row: _Row) -> list[int]:
    return [row.numbers[end] for end in (0, -1) if row.text[end].isdecimal()]


def _margin_rows(page: Page) -> list[_Row]:
    lines = sorted(page.lines, key=attrgetter("baseline"))
    if not lines:
        return []
    size = max(lines[len(lines) // 4 : len(lines) * 3 // 4 + 1], key=lambda x: len(x.text)).size
    steps = sorted(
        step for low, high in pairwise(lines) if (step := high.baseline - low.baseline) > 0.9 * size
    )
    leading = min(steps[len(steps) // 4] if steps else size, 2.2 * size)
    longest = max(len(line.text) for line in lines)
    rows = []
    for edge, inwards in ((page.top, lines[::-1]), (page.bottom, lines)):
        for on_baseline in _set_apart(inwards, size, leading, longest):
            height = on_baseline[0].baseline - edge
            if abs(height) < _MARGIN * (page.top - page.bottom):
                on_baseline.sort(key=attrgetter("left"))
                text = " ".join(line.text for line in on_baseline)
                numbers = list(map(int, _NUMBER.findall(text)))
                wording = _NUMBER.sub("0", text)
                rows.append(_Row(on_baseline, page.number, height, text, wording, numbers))
    return rows


def _set_apart(lines: list[Line], size: float, leading: float, longest: int) -> list[list[Line]]:
    """The first rows that a gap parts from the text, whose `size` and `leading` are given."""
    apart: list[list[Line]] = []
    rows: list[list[Line]] = []
    row: list[Line] = []
    for line, following in pairwise([*lines, None]):
        assert line
        row.append(line)
        gap = abs(following.baseline - line.baseline) / leading if following else 9
        if gap < 0.3:
            continue
        rows.append(row)
        row = []
        if len(apart) + len(rows) > _MOST_ROWS:
            break
        is_number = _PAGE_NUMBER.fullmatch(line.text)
        if line.size > 1.15 * size and not is_number:
            break  # A heading.
        # The last line of a paragraph, or the first, stands a little apart as well.
        is_like_text = line.size > 0.95 * size and not is_number
        if is_like_text and apart:
            break
        if is_like_text and (len(rows) > 1 or _is_like_prose(line, longest)):
            needed = 2.4
        else:
            needed = 1.3 if line.size > 0.95 * size else 1.1
        if gap > needed:
            apart += rows
            rows = []
    return apart


def _is_like_prose(line: Line, longest: int) -> bool:
    is_dense = line.right - line.left < 1.2 * nominal_width(line.text) * line.size
    return line.ends_sentence() or (is_dense and len(line.text) > 0.8 * longest)
