"""Sections, the parts of a corpus that can be read apart. A cluster reads the same ones."""

from __future__ import annotations

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain
from typing import IO, Any

from tokenizer_core.base.errors import Message
from tokenizer_core.corpus.options import ReadOptions
from tokenizer_core.reading import decoding, limits
from tokenizer_core.reading.contents import Contents, OpenFile, Records
from tokenizer_core.reading.file_reader import read_file
from tokenizer_core.reading.files import File
from tokenizer_core.reading.formats.registry import LINE_FORMATS, contents_of
from tokenizer_core.reading.records import Record
from tokenizer_core.reading.report import FileReport
from tokenizer_core.reading.sources import Source, Unpacker
from tokenizer_core.reading.splits import SplitChoice

_HEAD_BYTES = 1 << 18
_SEARCH_BYTES = 1 << 16


@dataclass(frozen=True)
class Section:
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


def sections_of(files: Sequence[File], options: ReadOptions) -> Iterator[Section]:
    number = 0
    step = limits.SECTION_BYTES
    choices: dict[str | None, SplitChoice] = defaultdict(partial(SplitChoice, options.split))
    for file in files:
        if file.root is not None:  # A test split that the user names by itself is read.
            choices[file.root].meet(file.name)
    for file in files:
        skipped = choices[file.root].reason_to_skip(file.name)
        sections = [Section(number, file, skipped=skipped)]
        if (
            file.size > step
            and not skipped
            and options.document != "file"
            and (found := _cuttable_format(file, options))
        ):
            sections = [
                Section(number + index, file, start, min(start + step, file.size), found, index)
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
        except decoding.NotTextError:
            return None
    if found in LINE_FORMATS and decoding.has_plain_line_ends(report.encoding or ""):
        return found
    return None


def read_section(
    section: Section, stretch: SectionStream, options: ReadOptions, report: FileReport
) -> Contents:
    source = Source(section.file.name, io.BufferedReader(stretch))
    file_encoding = partial(_encoding_of, section.file, options.encoding)
    later = section.start > 0
    if later:
        decoded = decoding.decode_section(source.stream, report, file_encoding)
    else:
        decoded = decoding.decode(source.stream, report, options.encoding, file_encoding)
    return contents_of(OpenFile(source, report, decoded, section.format, is_later_section=later))


def records_at_start(section: Section, options: ReadOptions) -> Iterator[Record]:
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
        return decoding.encoding_of(stream, file.name, asked)


class SectionStream(io.RawIOBase):
    """The bytes of a section, out of the stream of its file."""

    def __init__(self, stream: IO[bytes], section: Section) -> None:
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


def _line_start(stream: IO[bytes], at: int) -> int:
    """The first offset from `at` on at which a line starts, or else the end of the file."""
    stream.seek(max(0, at - 1))
    while at and (some := stream.readline(_SEARCH_BYTES)) and not some.endswith(b"\n"):
        pass
    return stream.tell()
