"""The columns of a page, and whether their lines wrap at a margin or end where the author chose."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from tokenizer_core.reading.pdf.characters import CJK, SOUTHEAST_ASIAN, nominal_width
from tokenizer_core.reading.pdf.line_ends import HYPHENS
from tokenizer_core.reading.pdf.pages import Line, Page

CODE = re.compile(r"[={}_<>\\$#]|\(\)")
RAGGED = 0.15
"""The share of a column's width by which a line that plainly goes on may fall short."""
_NARROWEST = 9
"""Columns of fewer ems hold verse, labels or cells."""
_CJK_COMMA = re.compile("[，。、；！？,．]")
_FIRST_WORD = re.compile(
    f"[“‘（《「『【]*(?:[{CJK}]|[{SOUTHEAST_ASIAN}]{{1,6}}|[^ {CJK}]{{1,40}})"
    "[，。、；：！？”’）》」』】…—]*"
)


@dataclass(frozen=True)
class Column:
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


def runs_on(line: str, following: str) -> bool:
    """Whether the words alone suggest one sentence. Verse and code may still look like this."""
    last, first = line[-1], following[0]
    if first.islower():
        is_open = last.isalpha() or last == "," or last in HYPHENS
    elif first in "，。、；：！？）》」』":
        return True
    elif not first.isalpha() or first.isupper():
        return False
    elif "\u2e80" <= first <= "\u9fff":
        is_open = last.isalpha() and bool(_CJK_COMMA.search(line) or _CJK_COMMA.search(following))
    else:
        is_open = last.isalpha() or ("\u0590" < last < "\u1800" and last not in "।॥።។؟۔།")
    return is_open and not CODE.search(line)


def room_after(line: Line, following: str, right: float) -> float:
    """The ems that would be left at the margin, had the next line's first word been on `line`."""
    room = (right - line.right) / line.size
    if room < 0.4:
        return room - 1
    word = _FIRST_WORD.match(following)
    em = min((line.right - line.left) / line.size / nominal_width(line.text), 1.3)
    return room - em * nominal_width(word[0] if word else following[0])


class Columns:
    """Remembers the margins of earlier pages, for pages with too few lines to show theirs."""

    def __init__(self) -> None:
        self._margins: deque[float] = deque(maxlen=8)

    def of(self, page: Page) -> list[Column]:
        return [self._column(lines, page) for lines in _stacks(page.lines)]

    def _column(self, lines: list[Line], page: Page) -> Column:
        if len(lines) == 1:
            line = lines[0]
            wraps = self._is_known(line.left, line.right, line.size)
            return Column(lines, [], line.left, line.right, 2 * line.size, wraps, False, False)
        size = lines[len(lines) // 2].size
        left = min([line.left for line in lines])
        right = self._right_margin(lines, left, size)
        width = right - left
        going_on = [runs_on(line.text, below.text) for line, below in pairwise(lines)]
        wrapped = [
            (line, line.baseline - below.baseline)
            for line, below, goes_on in zip(lines, lines[1:], going_on, strict=False)
            if goes_on
            and (
                right - line.right < size
                or room_after(line, below.text, right)
                < (RAGGED * width / size if below.text[0].islower() else 0.6)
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
        return Column(lines, going_on, left, right, leading, wraps, fills_page, is_justified)

    def _is_known(self, left: float, right: float, size: float) -> bool:
        is_wide = right - left > _NARROWEST * size
        return is_wide and any(abs(right - margin) < 2 * size for margin in self._margins)

    def _right_margin(self, lines: list[Line], left: float, size: float) -> float:
        """Where lines end together, since an address, a formula or code may stick out."""
        ends = sorted([line.right for line in lines], reverse=True)
        for end, second, third in zip(ends, ends[1:], [*ends[2:], left], strict=False):
            if end - third < size and ends[0] - end < RAGGED * (ends[0] - left):
                return end
            if end - left < 0.6 * (ends[0] - left):
                break
            if end - second < 0.1 and any(abs(end - margin) < 0.1 for margin in self._margins):
                return end
        return ends[0]


def _stacks(lines: list[Line]) -> Iterator[list[Line]]:
    """Runs of lines that follow each other down the page."""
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
