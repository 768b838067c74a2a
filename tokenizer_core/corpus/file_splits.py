"""Reading a corpus in file splits: parts that a process or a worker can read by itself."""

from __future__ import annotations

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache, partial
from itertools import chain, groupby
from operator import itemgetter
from typing import IO, Any, Self

from tokenizer_core.base.errors import Message, check_choice, say
from tokenizer_core.base.processes import batches
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.archives import Source, Unpacker
from tokenizer_core.corpus.charset import (
    NotTextError,
    decode,
    decode_section,
    encoding_of,
    has_plain_line_ends,
    joined,
    whole_lines,
)
from tokenizer_core.corpus.cleaning import Cleaner, Cleaning, has_markup
from tokenizer_core.corpus.contents import (
    LINE_FORMATS,
    Contents,
    FileOptions,
    OpenFile,
    Records,
    check_fields,
    contents_of,
    read_file,
    record_texts,
)
from tokenizer_core.corpus.documents import (
    BATCH_CHARS,
    SMALL_CORPUS_CHARS,
    Batch,
    cut_documents,
    document_length,
    first_id,
)
from tokenizer_core.corpus.files import File, SplitChoice, split_of
from tokenizer_core.corpus.languages import (
    language_from_name,
)
from tokenizer_core.corpus.records import Record
from tokenizer_core.corpus.report import FileReport, ReadingReport

DOCUMENTS = ("auto", "line", "file")

_HEAD_BYTES = 1 << 18
_SEARCH_BYTES = 1 << 16

_MARKUP = say(
    "Its text holds HTML tags or entities, which can be stripped ({arg[strip_markup=True]})."
)


@dataclass(frozen=True, kw_only=True)
class ReadOptions(FileOptions):
    document: str = "auto"
    cleaning: Cleaning = field(default_factory=Cleaning)
    language_names: tuple[tuple[str, str], ...] = ()
    """Pairs of a label as it is found and the name to give it."""
    split: str | None = None
    """Which split of a dataset to read, or "all". By default it is train, where there is one."""

    @classmethod
    def of(cls, **options: Any) -> Self:
        """From the keywords of `Corpus`, which include Cleaning's. A list may be one string."""
        for name in ("text_fields", "drop_containing", "drop_starting", "drop_matching"):
            value = options.get(name, ())
            options[name] = (value,) if isinstance(value, str) else tuple(value)
        options["language_names"] = tuple(dict(options.get("language_names", ())).items())
        if options.get("language_field") or options["language_names"]:
            options["by_language"] = True
        rules = {f.name: options.pop(f.name) for f in fields(Cleaning) if f.name in options}
        return cls(**options, cleaning=Cleaning(**rules))

    def for_test_text(self) -> Self:
        """Test text is read with its corpus's text fields and documents, and is never cleaned."""
        return type(self)(text_fields=self.text_fields, document=self.document)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("document", self.document, DOCUMENTS)


LINES = ReadOptions(format="text", document="line")
"""For gold files and dictionaries."""


@dataclass(frozen=True)
class FileSplit:
    """A file, or those lines of a large one that start within a stretch of its bytes."""

    number: int
    file: File
    start: int = 0
    end: int | None = None
    """None for a whole file."""
    format: str | None = None
    """The format of a file that is read in several sections."""
    index: int = 0
    """Its number within its file."""
    skipped: Message | None = None
    """Why the file is not to be read."""

    @property
    def size(self) -> int:
        return self.file.size if self.end is None else self.end - self.start


def file_splits_of(files: Sequence[File], options: ReadOptions) -> Iterator[FileSplit]:
    number = 0
    step = limits.FILE_SPLIT_BYTES
    choices: dict[str | None, SplitChoice] = defaultdict(partial(SplitChoice, options.split))
    for file in files:
        if file.root is not None:  # A test split that the user names by itself is read.
            choices[file.root].meet(file.name)
    for file in files:
        skipped = choices[file.root].reason_to_skip(file.name)
        sections = [FileSplit(number, file, skipped=skipped)]
        if (
            file.size > step
            and not skipped
            and options.document != "file"
            and (found := _cuttable_format(file, options))
        ):
            sections = [
                FileSplit(number + index, file, start, min(start + step, file.size), found, index)
                for index, start in enumerate(range(0, file.size, step))
            ]
        number += len(sections)
        yield from sections


def _cuttable_format(file: File, options: ReadOptions) -> str | None:
    """The file's format, if the file is not packed and each of its lines can be read by itself."""
    report = FileReport(file.name)
    with file.open() as stream:
        if not stream.seekable() or b"\n" not in stream.read(_HEAD_BYTES):
            return None
        stream.seek(0)
        source = next(Unpacker(None).open(stream, file.name, file.named), None)
        if source is None or source.stream is not stream:
            return None
        try:
            found = read_file(source, options, report).format
        except NotTextError:
            return None
    if found in LINE_FORMATS and has_plain_line_ends(report.encoding or ""):
        return found
    return None


class FileSplitStream(io.RawIOBase):
    """The bytes of a section, out of the stream of its file."""

    def __init__(self, stream: IO[bytes], section: FileSplit) -> None:
        assert section.end is not None
        self._stream = stream
        self._counts_lines = section.format != "text"
        end = _line_start(stream, section.end)
        start = _line_start(stream, section.start)
        stream.seek(start)
        self._left = end - start
        self.lines = 0
        """The lines read so far. They are counted only where a report may name a record's line."""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer)[: self._left]
        size: int = self._stream.readinto(view)  # type: ignore[attr-defined]
        self._left -= size
        if self._counts_lines:
            self.lines += bytes(view[:size]).count(b"\n")
        return size


def read_section(
    section: FileSplit, stretch: FileSplitStream, options: ReadOptions, report: FileReport
) -> Contents:
    source = Source(section.file.name, io.BufferedReader(stretch))
    file_encoding = partial(_encoding_of, section.file, options.encoding)
    later = section.start > 0
    if later:
        decoded = decode_section(source.stream, report, file_encoding)
    else:
        decoded = decode(source.stream, report, options.encoding, file_encoding)
    return contents_of(OpenFile(source, report, decoded, section.format, is_later_section=later))


def records_at_start(section: FileSplit, options: ReadOptions) -> Iterator[Record]:
    """The records of the section's file from its start, which choose the fields for all of it."""
    with section.file.open() as stream:
        source = Source(section.file.name, stream)
        contents = read_file(
            source, replace(options, format=section.format), FileReport(source.name)
        )
        assert isinstance(contents, Records)
        yield from chain.from_iterable(contents.tables)


@lru_cache(maxsize=64)
def _encoding_of(file: File, asked: str | None) -> str:
    with file.open() as stream:
        return encoding_of(stream, file.name, asked)


def _line_start(stream: IO[bytes], at: int) -> int:
    """The first offset from `at` on at which a line starts, or else the end of the file."""
    stream.seek(max(0, at - 1))
    while at and (some := stream.readline(_SEARCH_BYTES)) and not some.endswith(b"\n"):
        pass
    return stream.tell()


@dataclass(eq=False)
class FilePart:
    """What one section holds of one file. A section that is an archive has many of these."""

    section: FileSplit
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


_Piece = tuple[FilePart, str, list[str]]
"""Some texts of a file, and the language that their records name, if any."""


class FileSplitReader:
    """Each one serves a single pass."""

    def __init__(self, options: ReadOptions, max_unpacked: int | None = None) -> None:
        self._options = options
        self._unpacker = Unpacker(max_unpacked, options.split)
        self._cleaner = Cleaner(options.cleaning)
        self._language_names = dict(options.language_names)
        self.log = ReadingLog()
        self.bytes_read = 0

    def batches(self, sections: Iterable[FileSplit], length: int | None = None) -> Iterator[Batch]:
        """`length` is that of a document of running text; by default, what suits these sections."""
        pieces = self._pieces(sections)
        if length is None:
            head, length = self._head(pieces)
            pieces = chain(head, pieces)
        section = None
        next_id = 0
        for (part, label), group in groupby(pieces, itemgetter(0, 1)):
            if part.section is not section:
                section = part.section
                next_id = first_id(section.number)
            file_id = next_id - first_id(section.index) if part.needs_cutting else None
            language = self._language_of(part, label)
            for texts in self._documents_of(part, group, length):
                part.report.documents += len(texts)
                self.log.any_text = self.log.any_text or not all(map(str.isspace, texts))
                ids = range(next_id, next_id + len(texts))
                yield Batch(ids, texts, section.file.source, language, file_id)
                next_id = ids.stop
        self.log.cleaned = self._cleaner.report

    def document_length(self, sections: Iterable[FileSplit]) -> int:
        return self._head(self._pieces(sections))[1]

    def _head(self, pieces: Iterator[_Piece]) -> tuple[list[_Piece], int]:
        """The first pieces, and a length that suits a corpus that starts with them."""
        head = next(batches(pieces, _characters, SMALL_CORPUS_CHARS), [])
        length = document_length(sum(map(_characters, head)))
        if self._options.by_language:  # So that a small language has enough to hold some out.
            length = max(1, length // 8)
        return head, length

    def _language_of(self, part: FilePart, label: str) -> str:
        """The record's own label or else the file's, under the name that the user gave it."""
        language = label or part.report.language or ""
        if language in self._language_names:
            self.log.renamed.add(language)
        return self._language_names.get(language, language)

    def _documents_of(
        self, part: FilePart, pieces: Iterator[_Piece], length: int
    ) -> Iterator[list[str]]:
        if part.needs_cutting:
            blocks = chain.from_iterable(map(itemgetter(2), pieces))
            return batches(cut_documents(blocks, length, part.report), len, BATCH_CHARS)
        return (
            list(chain.from_iterable(map(itemgetter(2), some)))
            for some in batches(pieces, _characters, BATCH_CHARS)
        )

    def _pieces(self, sections: Iterable[FileSplit]) -> Iterator[_Piece]:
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
                        piece[0].needs_cutting or len(piece[2]) > 1 or number % 256 == 0
                    ):
                        self.bytes_read = before + stream.tell()
                    yield piece
            self.bytes_read = before + section.start + section.size

    def _read_whole(self, section: FileSplit, stream: IO[bytes]) -> Iterator[_Piece]:
        for source in self._unpacker.open(stream, section.file.name, section.file.named):
            part = self._new_part(section, source.name)
            if source.skipped:
                part.report.pass_over(source.skipped)
                continue
            with _passing_over(part.report, source.named):
                yield from self._cleaned(part, read_file(source, self._options, part.report))
                check_fields(part.report, self._options)

    def _read_stretch(self, section: FileSplit, stream: IO[bytes]) -> Iterator[_Piece]:
        part = self._new_part(section, section.file.name)
        stretch = FileSplitStream(stream, section)
        with _passing_over(part.report, section.file.named):
            contents = read_section(section, stretch, self._options, part.report)
            yield from self._cleaned(part, contents)
        part.lines = stretch.lines

    def _new_part(self, section: FileSplit, name: str) -> FilePart:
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
        part.needs_cutting = unit == "auto" and not has_records
        found = self._texts(part, contents)
        if self._cleaner.active:
            found = ((label, list(map(self._cleaner.clean, texts))) for label, texts in found)
        if unit == "line" and (has_records or self._options.cleaning.strip_markup):
            found = ((label, "\n".join(texts).split("\n")) for label, texts in found)
        elif unit == "file":
            each = filter(None, chain.from_iterable(texts for _, texts in found))
            found = iter([("", [joined(each, part.report.name, "\n" if has_records else "")])])
        if self._cleaner.active or unit != "auto" or not has_records:
            has_text = None if part.needs_cutting else str.strip
            found = ((label, list(filter(has_text, texts))) for label, texts in found)
        return ((part, label, texts) for label, texts in found if texts)

    def _texts(self, part: FilePart, contents: Contents) -> Iterator[tuple[str, list[str]]]:
        """The texts of records, with their language; or the lines or blocks of running text."""
        report = part.report
        keeps_markup = not self._options.cleaning.strip_markup
        if isinstance(contents, Records):
            start = records_at_start(part.section, self._options) if part.section.start else None
            for label, texts in record_texts(contents, self._options, report, start):
                if keeps_markup and _MARKUP not in report.notes and has_markup("\n".join(texts)):
                    report.note(_MARKUP)
                yield label, texts
            return
        if keeps_markup and contents.has_markup:
            report.note(_MARKUP)
        by_line = self._options.document == "line"
        blocks = contents.blocks
        for block in (
            whole_lines(blocks, report.name) if by_line or self._cleaner.active else blocks
        ):
            yield "", block.removesuffix("\n").split("\n") if by_line else [block]


def _characters(piece: _Piece) -> int:
    return sum(map(len, piece[2]))
