"""Joining the printed lines of a PDF into paragraphs.

Headings, list items, verse and code keep their line ends.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from tokenizer_core.corpus.readers.pdf_lines import (
    CJK,
    HAS_CJK,
    SOUTHEAST_ASIAN,
    Line,
    Page,
    nominal_width,
)

_BULLETS = "•◦▪▫■□●○◆◇▶►‣⁃✓✔➢★☆※\uf0b7\uf0a7\uf0d8\uf06c\uf06e"
_ITEM = re.compile(
    r"[-–—*·] |\(?(?:\d{1,2}(?:\.\d+)*|[a-zA-Z]|[ivx]{2,4})[.)] |\[\w{1,8}\] |[①-⒛]"
    r"|\d{1,2}[、．）.](?!\d)|[（(][一二三四五六七八九十\d]{1,3}[）)]|[一二三四五六七八九十]{1,3}、"
    r"|第[一二三四五六七八九十百零\d]+[章节節条條回]\s"
)
_CONTENTS_ENTRY = re.compile(r"(?:[.·…] ?){4} ?\w{1,5}$")
_INDENT = 0.7
_CODE = re.compile(r"[={}_<>\\$#]|\(\)")
_RAGGED = 0.15
"""A line that wraps may end short of the margin by this share of its column's width."""
_NARROWEST = 9
"""A column narrower than this many ems holds verse, labels or cells, and does not wrap."""
_CJK_COMMA = re.compile("[，。、；！？,．]")
_FIRST_WORD = re.compile(
    f"[“‘（《「『【]*(?:[{CJK}]|[{SOUTHEAST_ASIAN}]{{1,6}}|[^ {CJK}]{{1,40}})"
    "[，。、；：！？”’）》」』】…—]*"
)

_HYPHENS = "-\u2010\xad"
_MOST_WORDS = 10_000
_RECENT_PAGES = 16
_UNSPACED = re.compile(f"[{CJK}{SOUTHEAST_ASIAN}]")
_SPACED_LATIN = re.compile(f"[A-Za-z0-9] [{CJK}]|[{CJK}] [A-Za-z0-9]")
_WORD = re.compile(r"[\w\u2010-]*")
_FIRST_PARTS = {"self", "well", "half", "ill", "non", "quasi", "pseudo", "cross", "so", "e", "x"}
_FIRST_PARTS |= {"twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"}
_FIRST_PARTS |= {"high", "low", "long", "short", "full", "open", "real", "large", "small"}
_FIRST_PARTS |= {"two", "three", "first", "second", "third", "old", "good"}
_LAST_PARTS = {"based", "specific", "oriented", "driven", "related", "friendly", "level", "called"}
_LAST_PARTS |= {"known", "term", "free", "scale", "defined", "aware", "only", "looking", "bit"}
_ENDING = re.compile(r"(?:e[rd]|est|ers|ing|ly|ness|ity|ize|ary|ish|light|land|way|cut)\w{0,3}")
_PREFIXES = {"un", "in", "de", "pre", "re", "com", "or", "ex", "up", "down", "pro"}


def paragraphs(pages: Iterable[Page], line_ends: LineEnds) -> Iterator[str]:
    """Yield a block of text for each page, with a line for each paragraph."""
    columns = _ColumnFinder()
    flow = _Flow(line_ends)
    for page in pages:
        for column in columns.of(page):
            flow.add(column, 0)
        yield flow.take()
    flow.end_paragraph()
    yield flow.take()


# Finding the columns of a page


@dataclass(frozen=True)
class _Column:
    lines: list[Line]
    runs_on: list[bool]
    """For each line but the last, whether its sentence plainly goes on in the next."""
    left: float
    right: float
    leading: float
    wraps: bool
    """Whether sentences are seen to wrap at `right`, here or on an earlier page."""
    fills_page: bool
    is_justified: bool


class _ColumnFinder:
    """Finds columns. It remembers earlier margins, for pages with too few lines to show theirs."""

    def __init__(self) -> None:
        self._margins: deque[float] = deque(maxlen=8)

    def of(self, page: Page) -> list[_Column]:
        return [self._column(lines, page) for lines in _stacks(page.lines)]

    def _column(self, lines: list[Line], page: Page) -> _Column:
        if len(lines) == 1:
            line = lines[0]
            wraps = self._is_known(line.left, line.right, line.size)
            return _Column(lines, [], line.left, line.right, 2 * line.size, wraps, False, False)
        size = lines[len(lines) // 2].size
        left = min([line.left for line in lines])
        right = self._right_margin(lines, left, size)
        width = right - left
        going_on = [_runs_on(line.text, below.text) for line, below in pairwise(lines)]
        wrapped = [
            (line, line.baseline - below.baseline)
            for line, below, goes_on in zip(lines, lines[1:], going_on, strict=False)
            if goes_on
            and (
                right - line.right < size
                or _room_after(line, below.text, right)
                < (_RAGGED * width / size if below.text[0].islower() else 0.6)
            )
        ]
        steps = sorted(step for _, step in wrapped) or [
            min(line.baseline - below.baseline for line, below in pairwise(lines))
        ]
        fills_page = page.right - right < 1.2 * (left - page.left) + 2 * size
        fills_page &= width > 0.45 * (page.right - page.left)
        if len(wrapped) == 1:
            wraps = fills_page or (width > 14 * size and len(lines) < 5)
        else:
            wraps = len(wrapped) > (0 if fills_page else len(lines) / 5)
        wraps &= width > _NARROWEST * size
        if wraps and len(wrapped) > 2:
            self._margins.append(right)
        wraps = wraps or self._is_known(left, right, size)
        flush = sum(abs(right - line.right) < 0.15 * size for line, _ in wrapped)
        is_justified = flush > max(2, 0.8 * len(wrapped))
        leading = steps[len(steps) // 2]
        return _Column(lines, going_on, left, right, leading, wraps, fills_page, is_justified)

    def _is_known(self, left: float, right: float, size: float) -> bool:
        is_wide = right - left > _NARROWEST * size
        return is_wide and any(abs(right - margin) < 2 * size for margin in self._margins)

    def _right_margin(self, lines: list[Line], left: float, size: float) -> float:
        """The position at which several lines end. A URL, a formula or code may stick out."""
        ends = sorted([line.right for line in lines], reverse=True)
        for end, second, third in zip(ends, ends[1:], [*ends[2:], left], strict=False):
            if end - third < size and ends[0] - end < _RAGGED * (ends[0] - left):
                return end
            if end - left < 0.6 * (ends[0] - left):
                break
            if end - second < 0.1 and any(abs(end - margin) < 0.1 for margin in self._margins):
                return end
        return ends[0]


def _stacks(lines: list[Line]) -> Iterator[list[Line]]:
    """Split the lines into runs that follow each other down the page."""
    stack: list[Line] = []
    left = 0.0
    for line in lines:
        if stack and line.baseline > stack[-1].baseline - line.size / 2:
            # Lines beside the new column are a column too, and those above it span both.
            split = len(stack)
            while split and stack[split - 1].right < line.left:
                if stack[split - 1].baseline > line.baseline + 2 * line.size:
                    break
                split -= 1
            if len(stack) - split < 2:
                split = 0
            yield from filter(None, [stack[:split], stack[split:]])
            stack = []
        elif stack and line.left < left - _NARROWEST * line.size:
            yield stack
            stack = []
        if not stack or line.left < left:
            left = line.left
        stack.append(line)
    if stack:
        yield stack


def _runs_on(line: str, following: str) -> bool:
    """Whether the words alone suggest that a sentence continues. Verse and code can mislead it."""
    last, first = line[-1], following[0]
    if first.islower():
        is_open = last.isalpha() or last == "," or last in _HYPHENS
    elif first in "，。、；：！？）》」』":
        return True
    elif not first.isalpha() or first.isupper():
        return False
    elif "\u2e80" <= first <= "\u9fff":
        is_open = last.isalpha() and bool(_CJK_COMMA.search(line) or _CJK_COMMA.search(following))
    else:
        is_open = last.isalpha() or ("\u0590" < last < "\u1800" and last not in "।॥።។؟۔།")
    return is_open and not _CODE.search(line)


def _room_after(line: Line, following: str, right: float) -> float:
    """The ems that would be left at the margin, had the next line's first word been on `line`."""
    room = (right - line.right) / line.size
    if room < 0.4:
        return room - 1
    word = _FIRST_WORD.match(following)
    em = min((line.right - line.left) / line.size / nominal_width(line.text), 1.3)
    return room - em * nominal_width(word[0] if word else following[0])


# Finding where paragraphs end


class _Flow:
    """Writes out paragraphs. It holds back each line until the next shows whether it wraps."""

    def __init__(self, line_ends: LineEnds) -> None:
        self._line_ends = line_ends
        self._written: list[str] = []
        self._footnotes = ""
        self._last: tuple[Line, _Column] | None = None
        self._first: Line | None = None
        self._leading = 0.0
        """The line spacing of the current paragraph, once it has two lines in one column."""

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

    def add(self, column: _Column, start: int) -> None:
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

    def _goes_on(
        self, line: Line, column: _Column, below: Line, its_column: _Column, index: int
    ) -> bool:
        """Whether `below`, which is line `index` of `its_column`, continues `line`."""
        size = line.size
        is_plain = column.runs_on[index - 1] if index else _runs_on(line.text, below.text)
        if abs(below.size - size) > (0.25 if is_plain and below.text[0].islower() else 0.07) * size:
            return False
        if index:
            step = line.baseline - below.baseline
            leading = self._leading or column.leading
            if step > 3 * size or step > (1.45 if is_plain else 1.17) * leading:
                return False
            indent = (below.left - line.left) / size
        else:
            indent = (below.left - its_column.left - line.left + column.left) / size
        if is_plain:
            return self._wraps_in_sentence(line, column, below, indent)
        if not (column.wraps or column.fills_page):
            return False
        if column.right - line.right > 20 * size:
            return False
        room = _room_after(line, below.text, column.right)
        if room > _RAGGED * (column.right - column.left) / size or _stands_alone(line, below):
            return False
        is_first = line is self._first
        is_item = bool(self._first and _is_item(self._first.text))
        is_closed = line.ends_sentence()
        if _is_item(below.text) and (is_closed or is_item or room > 0 or line.text[-1] in ";；"):
            return False
        if not is_closed:
            is_in_line = abs(indent) < _INDENT or is_first or below.text[0].islower()
            return is_in_line and (room < 0.8 or (column.wraps and not _CODE.search(line.text)))
        # A sentence that ends at the margin ends its paragraph only if the layout shows it.
        if not column.wraps or room > 0.5:
            return False
        if column.is_justified and below.text[0].isascii() and column.right - line.right > size / 2:
            return False
        if not is_first:
            is_alone = len(its_column.lines) == 1 and abs(below.left - line.left) > _INDENT * size
            return abs(indent) < _INDENT and not is_alone
        if is_item:
            return indent > _INDENT
        return below.left - its_column.left < _INDENT * size or indent < -_INDENT

    def _wraps_in_sentence(self, line: Line, column: _Column, below: Line, indent: float) -> bool:
        size = line.size
        is_lower = below.text[0].islower()
        if is_lower and line.text[-1] in _HYPHENS:
            return True
        if is_lower and below.text[1:3] in (") ", ". "):
            return False
        if not is_lower and (_is_item(below.text) or indent > _INDENT):
            is_item = bool(self._first and _is_item(self._first.text))
            if is_item == _is_item(below.text) and (is_item or line is not self._first):
                return False
        if column.wraps or column.fills_page:
            slack = _RAGGED * (column.right - column.left)
            if column.right - line.right < slack:
                return True
            if _room_after(line, below.text, column.right) < slack / size:
                return True
        # An abstract, a quotation or the text beside a figure has a margin of its own.
        if line.right - line.left < 14 * size:
            return False
        is_under_way = line is not self._first and self._first is not None
        edge = self._first.right if is_under_way and self._first else below.right
        return abs(line.right - edge) < 0.1 * size and not _CODE.search(below.text)


def _is_item(text: str) -> bool:
    return text[0] in _BULLETS or bool(_ITEM.match(text))


def _stands_alone(line: Line, below: Line) -> bool:
    """Whether a line is a contents entry, a table's row or code, which may reach the margin too."""
    text = line.text
    if below.text[0] in _BULLETS or _CONTENTS_ENTRY.search(text[-16:]):
        return True
    if text[-1] in ";{}" and _CODE.search(text):
        return True
    is_sparse = line.right - line.left > 1.4 * nominal_width(text) * line.size
    return is_sparse and " " in text and not below.text[0].islower()


def _footnotes_start(column: _Column) -> int:
    """The index at which small print starts below an unfinished sentence, or the line count."""
    lines = column.lines
    start = len(lines) - 1
    while start and lines[start - 1].size < 1.07 * lines[-1].size:
        start -= 1
    if start < 2 or abs(lines[start - 2].size - lines[start - 1].size) > 0.1:
        return len(lines)
    line = lines[start - 1]
    is_cut_off = column.right - line.right < _RAGGED * (column.right - column.left)
    return start if is_cut_off and not line.ends_sentence() else len(lines)


# Joining two lines


class LineEnds:
    """Joins wrapped lines with a space, with nothing, or by removing a hyphen.

    A real hyphen is told from a typesetter's by how the document spells the word elsewhere.
    """

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._older_words: set[str] = set()
        self._unread: deque[str] = deque(maxlen=_RECENT_PAGES)
        self._hyphenates = False

    def learning_from(self, pages: Iterable[Page]) -> Iterator[Page]:
        for page in pages:
            self._unread.append("\n".join([line.text for line in page.lines])[:20_000])
            yield page

    def _learn(self) -> None:
        """Collect the words of recent pages. It waits for a hyphen, as many PDFs have none."""
        while self._unread:
            if len(self._words) > _MOST_WORDS:
                self._older_words = self._words
                self._words = set()
            # The halves of a broken word must not count as words.
            text = self._unread.popleft().replace("\u2010", "-").replace("-\n", "\0")
            self._words.update(text.lower().split())

    def before(self, line: str, following: str) -> str:
        """Return `line` as it should be written directly before `following`."""
        last = line[-1]
        if last in _HYPHENS:
            return self._at_hyphen(line, following)
        if last.isascii() and following[0].isascii():
            is_address = last in "/_" and "://" in line.rpartition(" ")[2]
            return line if is_address else line + " "
        if last in "—–" and line[-2:-1] != " ":
            return line
        sides = last + following[0]
        unspaced = _UNSPACED.findall(sides)
        if not unspaced:
            is_chinese = any(mark in "“”‘’…—" for mark in sides) and HAS_CJK.search(line[-3:])
            return line if is_chinese else line + " "
        if len(unspaced) == 2 or not sides.isalnum():
            return line
        # Chinese writers differ on a space beside a Latin word, so these two lines decide.
        is_spaced = not HAS_CJK.search(sides) or _SPACED_LATIN.search(f"{line}\n{following}")
        return line + " " if is_spaced else line

    def _at_hyphen(self, line: str, following: str) -> str:
        if line[-1] == "\xad":
            return line[:-1]
        if line[-2:-1] in " ":
            return line + " "
        if line[-2] == "-":
            return line + " " if line[-3:-2] == " " else line
        head = _leading_word(line[-2:-60:-1])[::-1]
        tail = _leading_word(following[:60])
        if not (head[-1:].isalpha() and tail[:1].isalpha()) or HAS_CJK.search(head[-1] + tail[0]):
            return line
        self._learn()
        if self._has((head + tail).lower()):
            self._hyphenates = True
            return line[:-1]
        if tail in ("and", "or", "und", "oder"):
            return line + " "  # As in "pre- and post-war".
        return line if self._is_compound(head, tail) else line[:-1]

    def _is_compound(self, head: str, tail: str) -> bool:
        if tail[0].isupper() != head.isupper() and (tail[0].isupper() or len(head) > 1):
            return True
        head, tail = head.lower(), tail.lower()
        if self._has(f"{head}-{tail}"):
            return True
        if _ENDING.fullmatch(tail) and not self._has(tail):
            return False
        if "-" in head + tail or head in _FIRST_PARTS:
            return True
        if head in _PREFIXES:
            return False
        are_words = min(len(head), len(tail)) > 2 and self._has(head) and self._has(tail)
        return tail in _LAST_PARTS or (are_words and not self._hyphenates)

    def _has(self, word: str) -> bool:
        forms = (word, word + ",", word + ".", word + "s", word.removesuffix("s"))
        return not (self._words.isdisjoint(forms) and self._older_words.isdisjoint(forms))


def _leading_word(text: str) -> str:
    match = _WORD.match(text)
    return match[0].replace("\u2010", "-").strip("-") if match else ""
