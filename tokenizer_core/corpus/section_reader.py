"""One pass over some sections: their cleaned documents, each with its place in the corpus."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from operator import itemgetter
from typing import IO

from tokenizer_core.base.batches import batches
from tokenizer_core.base.errors import say
from tokenizer_core.corpus.cleaning import Cleaner
from tokenizer_core.corpus.options import ReadOptions
from tokenizer_core.corpus.places import Placed, first_place
from tokenizer_core.corpus.sections import Section, SectionStream, read_section, records_at_start
from tokenizer_core.reading import cutting
from tokenizer_core.reading.contents import Contents, Records
from tokenizer_core.reading.decoding import NotTextError
from tokenizer_core.reading.file_reader import check_fields, read_file, record_texts
from tokenizer_core.reading.labels import in_language_of, labelled, language_from_name, language_of
from tokenizer_core.reading.lines import joined, whole_lines
from tokenizer_core.reading.markup import has_markup
from tokenizer_core.reading.report import FileReport, ReadingReport
from tokenizer_core.reading.sources import Unpacker
from tokenizer_core.reading.splits import split_of

_BATCH_CHARS = 1 << 16
_MARKUP = say("Its text holds HTML tags or entities, which can be stripped (--strip-markup).")


@dataclass(eq=False)
class FilePart:
    """What one section holds of one file. A section that is an archive has many of these."""

    section: Section
    report: FileReport
    lines: int = 0
    needs_cutting: bool = False
    """Whether its texts are blocks of running text, and not yet documents."""


@dataclass
class ReadingLog:
    """What a pass found. The logs of consecutive sections add up to that of the corpus."""

    parts: list[FilePart] = field(default_factory=list)
    cleaned: ReadingReport = field(default_factory=ReadingReport)
    any_text: bool = False
    renamed: set[str] = field(default_factory=set)
    """The labels of `language_names` that some document had."""

    def add(self, later: ReadingLog) -> None:
        self.parts += later.parts
        self.cleaned.add_cleaning(later.cleaned)
        self.any_text |= later.any_text
        self.renamed |= later.renamed

    def report(self) -> ReadingReport:
        files: list[FileReport] = []
        lines = 0
        for part in self.parts:
            if part.section.start:
                files[-1] = files[-1].followed_by(part.report, lines)
                lines += part.lines
            else:
                files.append(part.report)
                lines = part.lines
        return replace(self.cleaned, files=files)

    def check_sections(self, report: ReadingReport, options: ReadOptions) -> None:
        """That a file lacks its text field is known only after all of its sections."""
        firsts = (part.section for part in self.parts if not part.section.start)
        for section, file in zip(firsts, report.files, strict=True):
            if section.end is not None:
                with _passing_over(file, section.file.named):
                    check_fields(file, options)


@contextmanager
def _passing_over(report: FileReport, named: bool) -> Iterator[None]:
    """A file with no text is an error if the user named it, and a note if it is in a folder."""
    try:
        yield
    except NotTextError as error:
        if named:
            raise
        report.pass_over(error.message)


_Piece = tuple[FilePart, list[str]]


class SectionReader:
    """Each one serves a single pass."""

    def __init__(self, options: ReadOptions, max_unpacked: int | None = None) -> None:
        self._options = options
        self._unpacker = Unpacker(max_unpacked, options.split)
        self._cleaner = Cleaner(options.cleaning)
        self.log = ReadingLog()
        self.bytes_read = 0

    def documents(self, sections: Iterable[Section], length: int | None = None) -> Iterator[Placed]:
        return chain.from_iterable(self.batches(sections, length))

    def batches(
        self, sections: Iterable[Section], length: int | None = None
    ) -> Iterator[Iterable[Placed]]:
        """`length` is that of a document of running text; by default, what suits these sections."""
        pieces = self._pieces(sections)
        if length is None:
            head, length = self._head(pieces)
            pieces = chain(head, pieces)
        section = None
        place = 0
        for part, group in groupby(pieces, itemgetter(0)):
            if part.section is not section:
                section = part.section
                place = first_place(section.number)
            start = place - first_place(section.index)
            for documents in self._documents_of(part, map(itemgetter(1), group), length, start):
                part.report.documents += len(documents)
                self.log.any_text = self.log.any_text or not all(map(str.isspace, documents))
                yield enumerate(documents, place)
                place += len(documents)
        self.log.cleaned = self._cleaner.report

    def document_length(self, sections: Iterable[Section]) -> int:
        return self._head(self._pieces(sections))[1]

    def _head(self, pieces: Iterator[_Piece]) -> tuple[list[_Piece], int]:
        """The first pieces, and a length that suits a corpus that starts with them."""
        head = next(batches(pieces, _characters, cutting.SMALL_CORPUS_CHARS), [])
        length = cutting.document_length(sum(map(_characters, head)))
        if self._options.by_language:  # So that a small language has enough to hold some out.
            length = max(1, length // 8)
        return head, length

    def _documents_of(
        self, part: FilePart, texts: Iterator[list[str]], length: int, start: int
    ) -> Iterator[list[str]]:
        if part.needs_cutting:
            cut = cutting.cut_documents(chain.from_iterable(texts), length, part.report)
            texts = batches(cut, len, _BATCH_CHARS)
            if self._options.passages:
                return ([cutting.passage(text, start) for text in some] for some in texts)
        if not self._options.by_language:
            return texts
        names = dict(self._options.language_names)

        def with_name(text: str) -> str:
            language = language_of(text) or part.report.language or ""
            if language in names:
                self.log.renamed.add(language)
            return labelled(text, names.get(language, language))

        return (list(map(with_name, some)) for some in texts)

    def _pieces(self, sections: Iterable[Section]) -> Iterator[_Piece]:
        for section in sections:
            if section.skipped:
                self._new_part(section, section.file.name).report.pass_over(section.skipped)
                self.bytes_read += section.size
                continue
            before = self.bytes_read - section.start
            with section.file.open() as stream:
                seekable = stream.seekable()
                read = self._read_whole if section.end is None else self._read_stretch
                for number, piece in enumerate(read(section, stream)):
                    if seekable and (
                        piece[0].needs_cutting or len(piece[1]) > 1 or number % 256 == 0
                    ):
                        self.bytes_read = before + stream.tell()
                    yield piece
            self.bytes_read = before + section.start + section.size

    def _read_whole(self, section: Section, stream: IO[bytes]) -> Iterator[_Piece]:
        for source in self._unpacker.open(stream, section.file.name, section.file.named):
            part = self._new_part(section, source.name)
            if source.skipped:
                part.report.pass_over(source.skipped)
                continue
            with _passing_over(part.report, source.named):
                yield from self._cleaned(part, read_file(source, self._options, part.report))
                check_fields(part.report, self._options)

    def _read_stretch(self, section: Section, stream: IO[bytes]) -> Iterator[_Piece]:
        part = self._new_part(section, section.file.name)
        stretch = SectionStream(stream, section)
        with _passing_over(part.report, section.file.named):
            contents = read_section(section, stretch, self._options, part.report)
            yield from self._cleaned(part, contents)
        part.lines = stretch.lines

    def _new_part(self, section: Section, name: str) -> FilePart:
        report = FileReport(name, split=split_of(name))
        if self._options.by_language:
            report.language = section.file.group or language_from_name(name)
        if section.start:  # A message counts lines from the start of the section, so it names it.
            report.name += f" (+{section.start >> 20:,} MB)"
        self.log.parts.append(FilePart(section, report))
        return self.log.parts[-1]

    def _cleaned(self, part: FilePart, contents: Contents) -> Iterator[_Piece]:
        unit = self._options.document
        has_records = isinstance(contents, Records)
        texts = self._texts(part, contents)
        if self._cleaner.active:
            clean = self._cleaner.clean
            texts = ([in_language_of(text, clean(text)) for text in some] for some in texts)
        if unit == "line" and (has_records or self._options.cleaning.strip_markup):
            texts = (
                [in_language_of(text, line) for text in some for line in text.split("\n")]
                for some in texts
            )
        elif unit == "file":
            each = filter(None, chain.from_iterable(texts))
            texts = iter([[joined(each, part.report.name, "\n" if has_records else "")]])
        part.needs_cutting = unit == "auto" and not has_records
        if self._cleaner.active or unit != "auto" or not has_records:
            texts = (
                list(filter(None if part.needs_cutting else str.strip, some)) for some in texts
            )
        return ((part, some) for some in texts if some)

    def _texts(self, part: FilePart, contents: Contents) -> Iterator[list[str]]:
        """The texts of records; or the lines or blocks of running text."""
        report = part.report
        keeps_markup = not self._options.cleaning.strip_markup
        if isinstance(contents, Records):
            start = records_at_start(part.section, self._options) if part.section.start else None
            for texts in record_texts(contents, self._options, report, start):
                if keeps_markup and _MARKUP not in report.notes and has_markup("\n".join(texts)):
                    report.note(_MARKUP)
                yield texts
            return
        if keeps_markup and contents.has_markup:
            report.note(_MARKUP)
        by_line = self._options.document == "line"
        blocks = contents.blocks
        for block in (
            whole_lines(blocks, report.name) if by_line or self._cleaner.active else blocks
        ):
            yield block.removesuffix("\n").split("\n") if by_line else [block]


def _characters(piece: _Piece) -> int:
    return sum(map(len, piece[1]))
