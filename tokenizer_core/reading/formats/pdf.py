"""The text layer of a PDF, through pypdfium2, as paragraphs."""

import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import IO, Any

from tokenizer_core.base.errors import say
from tokenizer_core.reading.contents import OpenFile, RunningText, readable_as
from tokenizer_core.reading.decoding import NotTextError
from tokenizer_core.reading.pdf.emphasis import erase_letter_spacing, erase_overstrikes
from tokenizer_core.reading.pdf.glyphs import Glyphs
from tokenizer_core.reading.pdf.line_ends import LineEnds
from tokenizer_core.reading.pdf.noise import erase_noise
from tokenizer_core.reading.pdf.pages import Page, printed_page
from tokenizer_core.reading.pdf.paragraphs import paragraphs
from tokenizer_core.reading.pdf.running_heads import RunningHeads
from tokenizer_core.reading.sources import seekable

_PDFIUM = threading.Lock()
"""PDFium may be called by only one thread at a time, even for different files."""


def read(file: OpenFile) -> RunningText | None:
    if not file.source.signature.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"%PDF-"):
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
    heads = RunningHeads()
    with seekable(file.source.stream) as stream, readable_as("PDF", name, NotTextError):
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
            is_noisy = erase_noise(glyphs)
            erase_overstrikes(glyphs)
            erase_letter_spacing(glyphs)
            page = printed_page(glyphs, number, source.get_bbox())
        counts.noisy += is_noisy
        if page.lines:
            counts.with_text += 1
            yield page
        elif not is_noisy:
            counts.blank += 1
