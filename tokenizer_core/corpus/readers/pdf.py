"""The text layer of a PDF, through pypdfium2, without noise, running heads or page numbers.

`pdf_lines` turns the glyphs of a page into printed lines, and `pdf_paragraphs` joins those lines.
"""

import re
import threading
import unicodedata
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from operator import attrgetter
from typing import IO, Any

from tokenizer_core.base.errors import say
from tokenizer_core.corpus.archives import seekable
from tokenizer_core.corpus.charset import NotTextError
from tokenizer_core.corpus.contents import OpenFile, RunningText, readable_as
from tokenizer_core.corpus.readers.pdf_lines import (
    Glyphs,
    Line,
    Page,
    erase_letter_spacing,
    erase_overstrikes,
    nominal_width,
    printed_page,
)
from tokenizer_core.corpus.readers.pdf_paragraphs import LineEnds, paragraphs

_PDFIUM = threading.Lock()
"""PDFium may be called by only one thread at a time, even for different files."""

_SAMPLE_CHARS = 400
_PROBES = 12
_LINE = re.compile(r"[^\r\n]{4,}")
_NO_CHARACTER = re.compile("[\x01-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd\udb80-\udbff]")
_LATIN_1 = re.compile("[\xa1-\xb6\xb8-\xff]")
_BESIDE_HAN = re.compile("[\u3400-\u9fff]([\u0530-\u1fff])")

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


def read_pdf(file: OpenFile) -> RunningText | None:
    if not file.raw.signature.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"%PDF-"):
        return None
    return RunningText("pdf", _text(file))


@dataclass
class _PageCounts:
    with_text: int = 0
    blank: int = 0
    noisy: int = 0


def _text(file: OpenFile) -> Iterator[str]:
    name = file.report.name
    counts = _PageCounts()
    line_ends = LineEnds()
    heads = _RunningHeads()
    with seekable(file.raw.stream) as stream, readable_as("PDF", name, NotTextError):
        with _PDFIUM:
            document = _opened(stream, name)
        try:
            pages = line_ends.learning_from(_pages(document, counts))
            yield from filter(None, paragraphs(heads.removed_from(pages), line_ends))
        finally:
            with _PDFIUM:
                document.close()
    if counts.noisy and not counts.with_text:
        raise NotTextError(
            "{file} has a text layer that is noise: its fonts do not say which characters they "
            "show. Run it through text recognition (OCR), or export it again from its source.",
            file=name,
        )
    if not counts.with_text:
        raise NotTextError(
            "{file} has no text layer: its pages are scanned pictures. Run it through text "
            "recognition (OCR), and use the result.",
            file=name,
        )
    note = file.report.note
    if counts.blank:
        note(say("Pages with no text layer: {count:,}. Scans need OCR.", count=counts.blank))
    if counts.noisy:
        note(
            say(
                "Pages with text left out as noise: {count:,}. Their fonts do not say which "
                "characters they show, so they need OCR.",
                count=counts.noisy,
            )
        )
    if heads.dropped:
        note(
            say(
                "Running heads and page numbers left out: {count:,}, such as “{example}”.",
                count=heads.dropped,
                example=heads.example,
            )
        )


def _opened(stream: IO[bytes], name: str) -> Any:
    import pypdfium2

    try:
        return pypdfium2.PdfDocument(stream)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise NotTextError(
                "{file} is locked with a password. Open it, and save a copy without one.", file=name
            ) from error
        raise


def _pages(document: Any, counts: _PageCounts) -> Iterator[Page]:
    with _PDFIUM:
        length = len(document)
    for number in range(length):
        with _PDFIUM, closing(document[number]) as source, closing(source.get_textpage()) as layer:
            glyphs = Glyphs(layer)
            is_noisy = _erase_noise(glyphs)
            erase_overstrikes(glyphs)
            erase_letter_spacing(glyphs)
            page = printed_page(glyphs, number, source.get_bbox())
        counts.noisy += is_noisy
        if page.lines:
            counts.with_text += 1
            yield page
        elif not is_noisy:
            counts.blank += 1


# Noise from fonts that do not map their glyphs to Unicode


def _erase_noise(glyphs: Glyphs) -> bool:
    """Erase the lines that are noise, or the whole page if most are. Return whether any was."""
    text = glyphs.text
    start = max(0, (len(text) - _SAMPLE_CHARS) // 2)
    sample = "".join(text[start : start + _SAMPLE_CHARS].split())
    if _is_garbled(sample):
        glyphs.text = ""
        return True
    probes = range(0, len(text), len(text) // _PROBES + 1)
    if sum(map(glyphs.is_unmapped, probes)) < 2 or _is_language(sample):
        return False
    noise: list[int] = []
    for line in _LINE.finditer(text):
        printed = [index for index in range(*line.span()) if text[index] != " "]
        if sum(map(glyphs.is_unmapped, printed)) > len(printed) / 3:
            noise += printed
    if len(noise) > len("".join(text.split())) / 2:
        glyphs.text = ""
    else:
        glyphs.erase(noise)
    return bool(noise)


def _is_garbled(sample: str) -> bool:
    """Whether text comes from a font that maps its glyphs to the wrong characters."""
    if len(sample) < 8:
        return False
    unreal = _NO_CHARACTER.findall(sample)
    # A form may repeat one private symbol, such as a check box, many times.
    if len(unreal) > 0.4 * len(sample) and (len(set(unreal)) > 4 or "\ufffd" in unreal):
        return True
    if sample.isascii():
        return False
    accented = _LATIN_1.findall(sample)
    if len(accented) > 0.7 * len(sample) and len(set(accented)) > 10:
        return True
    # No real text has letters of five alphabets scattered among its Han characters.
    strays = _BESIDE_HAN.findall(sample)
    return len(strays) > 0.06 * len(sample) and len({ord(c) >> 7 for c in strays}) >= 5


def _is_language(sample: str) -> bool:
    """Whether text looks like a language. It does if an unmapped font uses Unicode as its codes."""
    letters = "".join(filter(str.isalpha, sample))
    if not letters or len(_NO_CHARACTER.findall(sample)) > 0.03 * len(sample):
        return False
    if len(letters.encode("ascii", "ignore")) > 0.6 * len(letters):
        bare = unicodedata.normalize("NFD", letters.lower())
        return 0.27 < sum(map(bare.count, "aeiou")) / len(letters) < 0.6
    scripts = Counter(unicodedata.name(letter, "").partition(" ")[0] for letter in letters)
    script, count = scripts.most_common(1)[0]
    if script in ("CJK", "HIRAGANA", "KATAKANA"):
        # Each of these encodings holds the common characters of one language, and few others.
        common = max(
            len(letters.encode(encoding, "ignore").decode(encoding))
            for encoding in ("gb2312", "big5", "shift_jis")
        )
        return common > 0.9 * len(letters)
    return script != "LATIN" and count > 0.8 * len(letters)


# Running heads and page numbers


@dataclass(frozen=True)
class _Row:
    """The lines on one baseline in a margin."""

    lines: list[Line]
    page: int
    height: float
    """Its distance from the paper's nearer edge: positive at the bottom, negative at the top."""
    text: str
    wording: str
    """The text without its numbers."""
    numbers: list[int]

    def is_level_with(self, other: "_Row") -> bool:
        size = self.lines[0].size
        return abs(self.height - other.height) < size / 2 and abs(size - other.lines[0].size) < 1


class _RunningHeads:
    """Removes page numbers, and lines that recur in the top or bottom margin of nearby pages."""

    def __init__(self) -> None:
        self.dropped = 0
        self.example = ""
        self._recent: deque[_Row] = deque(maxlen=4 * _NEARBY)

    def removed_from(self, pages: Iterable[Page]) -> Iterator[Page]:
        """Yield the pages without their heads. Only a few pages are held at a time."""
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
            # If all the text of a page recurs, as on a ticket, it is content and is kept.
            recurring = []
            heads = {id(line): line for row in known for line in row.lines}
        self._recent += recurring
        self.dropped += len(heads)
        if heads and not self.example:
            self.example = next(iter(heads.values())).text[:60]
        return replace(page, lines=[line for line in page.lines if id(line) not in heads])

    def _is_in_place(self, row: _Row) -> bool:
        """Whether a row is where recent heads were. A one-page chapter's head does not recur."""
        if row.lines[-1].ends_sentence():
            return False
        return sum(map(row.is_level_with, self._recent)) >= 3


def _recurs(row: _Row, others: list[_Row]) -> bool:
    """Whether a nearby page has this row at the same height, apart from its page number."""
    is_sentence = row.lines[-1].ends_sentence()
    if is_sentence and row.text[0].isdigit() and not row.text.startswith(("19", "20")):
        return False  # This is a footnote, such as "1 Ibid."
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
    """The first rows that a gap separates from the body text of this `size` and `leading`."""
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
            break  # This is a heading.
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
