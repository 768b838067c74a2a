"""One open file to its contents: the list of readers, what each is given, and what it returns.

A format's module has one function for this list, `read(file)`. It returns None for a file of
another format. Otherwise it returns lazy contents, and imports its library only as they are read.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from itertools import chain

from tokenizer_core.base.errors import InputError, check_choice, say
from tokenizer_core.corpus import fields
from tokenizer_core.corpus.archives import Source
from tokenizer_core.corpus.charset import codec_name, decode, joined
from tokenizer_core.corpus.fields import no_such_field
from tokenizer_core.corpus.languages import LANGUAGE_FIELDS
from tokenizer_core.corpus.records import Record
from tokenizer_core.corpus.report import FileReport

_HEAD_CHARS = 1 << 16
_LONG_HEAD_CHARS = 1 << 22
_HEAD_LINES = 2000
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$")
LINE_FORMATS = ("text", "jsonl")
"""A line of these can be read by itself, so a large file can be read in sections."""


@dataclass
class OpenFile:
    """A binary format reads `source`. A format of text looks at `head`, and then reads `text`."""

    source: Source
    report: FileReport
    decoded: Iterator[str]
    """Nothing is decoded until `head` is first used."""
    asked_format: str | None = None
    expects_records: bool = False
    """Whether the user named fields, which settles doubt in favour of a table."""
    is_later_section: bool = False

    @cached_property
    def head(self) -> str:
        """The start of the text: more of it where the lines are long."""
        head = ""
        for block in self.decoded:
            head += block
            if _is_enough(head):
                break
        return head

    def first_lines(self) -> list[str]:
        """The lines of `head`, without one that may go on after it."""
        lines = self.head.split("\n", _HEAD_LINES)
        return lines[:-1] if _is_enough(self.head) else lines[:_HEAD_LINES]

    def text(self) -> Iterator[str]:
        """All of the text, in blocks that may end anywhere. It can be read once."""
        return chain([self.head], self.decoded)

    def whole_text(self) -> str:
        """For a library that cannot read a stream."""
        return joined(self.text(), self.report.name)

    def is_named(self, *extensions: str) -> bool:
        """A name only settles doubt, and may end in that of a compression."""
        return _COMPRESSED.sub("", self.source.name.lower()).rpartition(".")[2] in extensions


def _is_enough(head: str) -> bool:
    return len(head) > _LONG_HEAD_CHARS or (len(head) > _HEAD_CHARS and head.count("\n") > 20)


@dataclass(frozen=True)
class RunningText:
    """Text that will be cut into documents. Its blocks may end anywhere."""

    format: str | None
    """None for a file that is passed over."""
    blocks: Iterator[str]
    has_markup: bool = False


@dataclass(frozen=True)
class Records:
    """A record is a document. The fields that hold its text are chosen for each table."""

    format: str
    tables: Iterable[Iterable[Record]]


Contents = RunningText | Records


@contextmanager
def readable_as(
    format_name: str, file: str, refusal: type[InputError] = InputError
) -> Iterator[None]:
    """Wraps a library's calls. Few document what they raise on a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        message = say(
            "{file} cannot be read as {format} ({reason}). Save it again, or as text or CSV.",
            file=file,
            format=format_name,
            reason=ascii(error)[:200],
        )
        raise refusal(message) from error


@dataclass(frozen=True)
class CorpusFormat:
    read: Callable[[OpenFile], Contents | None]
    names: tuple[str, ...] = ()
    """What --input-format calls it. A binary format is never in doubt, and has no name here."""


def _reader(module: str, function: str) -> Callable[[OpenFile], Contents | None]:
    """A command that reads no corpus, such as encoding a sentence, imports none of the modules."""
    return lambda file: getattr(import_module(f"{__package__}.readers.{module}"), function)(file)


CORPUS_FORMATS = (
    CorpusFormat(_reader("non_text", "read_companions")),
    CorpusFormat(_reader("spreadsheets", "read_xlsx")),
    CorpusFormat(_reader("spreadsheets", "read_old_office")),
    CorpusFormat(_reader("columnar", "read_parquet")),
    CorpusFormat(_reader("columnar", "read_arrow")),
    CorpusFormat(_reader("docx", "read_docx")),
    CorpusFormat(_reader("epub", "read_epub")),
    CorpusFormat(_reader("pdf", "read_pdf")),
    CorpusFormat(_reader("non_text", "read_unreadable")),
    CorpusFormat(_reader("html", "read_mhtml")),
    CorpusFormat(_reader("text", "read_conllu"), ("conllu",)),
    CorpusFormat(_reader("text", "read_subtitles"), ("subtitles",)),
    CorpusFormat(_reader("xml", "read_wikiextractor"), ("wikiextractor",)),
    CorpusFormat(_reader("html", "read_html"), ("html",)),
    CorpusFormat(_reader("xml", "read_xml"), ("xml",)),
    CorpusFormat(_reader("json", "read_json"), ("json", "jsonl")),
    CorpusFormat(_reader("csv", "read_csv"), ("csv",)),
    CorpusFormat(_reader("text", "read_plain_text"), ("text",)),
)
FORMAT_NAMES = tuple(name for entry in reversed(CORPUS_FORMATS) for name in entry.names)


def contents_of(file: OpenFile) -> Contents:
    for entry in CORPUS_FORMATS:
        if file.asked_format and entry.names and file.asked_format not in entry.names:
            continue
        if contents := entry.read(file):
            file.report.format = contents.format
            return contents
    raise AssertionError(f"The reader of {file.asked_format} must take any text.")


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """How to read one file. Every default is "work it out from the content"."""

    encoding: str | None = None
    format: str | None = None
    text_fields: tuple[str, ...] = ()
    by_language: bool = False
    """Label each document by its record's language field, or else by its file or folder."""
    language_field: str | None = None

    def __post_init__(self) -> None:
        if self.encoding is not None:
            codec_name(self.encoding)
        if self.format is not None:
            check_choice("format", self.format, FORMAT_NAMES)


def read_file(source: Source, options: FileOptions, report: FileReport) -> Contents:
    """Only as much is read now as it takes to tell the format."""
    decoded = decode(source.stream, report, options.encoding)
    return contents_of(OpenFile(source, report, decoded, options.format, bool(options.text_fields)))


def record_texts(
    records: Records,
    options: FileOptions,
    report: FileReport,
    file_start: Iterable[Record] | None = None,
) -> Iterator[tuple[str, list[str]]]:
    """What `fields.texts_of` gives. In a later section, `file_start` chooses the fields."""
    named = [options.language_field.casefold()] if options.language_field else LANGUAGE_FIELDS
    language_fields = named if options.by_language else ()
    for table in records.tables:
        yield from fields.texts_of(table, options.text_fields, report, language_fields, file_start)


def check_fields(report: FileReport, options: FileOptions) -> None:
    """Once a file has been read, refuse it if it has fields and none was taken."""
    if report.other_fields and not report.fields:
        raise no_such_field(report.name, report.other_fields, options.text_fields)
