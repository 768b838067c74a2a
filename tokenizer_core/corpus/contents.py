"""Finding the format of a file, and reading it as running text or as records.

A reader is a function in the `readers` package that takes an `OpenFile`. It returns None if the
file has another format. Otherwise it returns `RunningText` or `Records`, which are lazy: the file
is read, and the format's library is imported, only when they are iterated.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from itertools import chain
from typing import NamedTuple

from tokenizer_core.base.errors import InputError, say
from tokenizer_core.corpus.archives import RawFile
from tokenizer_core.corpus.charset import decode, joined
from tokenizer_core.corpus.files import COMPRESSED
from tokenizer_core.corpus.records import Record
from tokenizer_core.corpus.report import FileReport


class Reader(NamedTuple):
    """A reader is listed by name, so that a command that reads no corpus does not import it."""

    module: str
    function: str
    formats: tuple[str, ...] = ()
    """The values of the `format` option that select it. A reader with none is always tried."""
    marker: bytes = b""
    """A file whose signature lacks this is not offered to it. That saves a slow import."""


READERS = (
    Reader("non_text", "read_companion"),
    Reader("spreadsheets", "read_xlsx"),
    Reader("spreadsheets", "read_xls"),
    Reader("columnar", "read_parquet"),
    Reader("columnar", "read_arrow"),
    Reader("docx", "read_docx"),
    Reader("epub", "read_epub"),
    Reader("pdf", "read_pdf", marker=b"%PDF-"),
    Reader("non_text", "refuse_unreadable"),
    Reader("html", "read_mhtml"),
    Reader("text", "read_conllu", ("conllu",)),
    Reader("text", "read_subtitles", ("subtitles",)),
    Reader("xml", "read_wikiextractor", ("wikiextractor",)),
    Reader("html", "read_html", ("html",)),
    Reader("xml", "read_xml", ("xml",)),
    Reader("json", "read_json", ("json", "jsonl")),
    Reader("csv", "read_csv", ("csv",)),
    Reader("text", "read_plain_text", ("text",)),
)
"""They are tried in this order: binary formats first, then text formats from strict to loose."""

FORMAT_NAMES = tuple(name for reader in reversed(READERS) for name in reader.formats)
LINE_FORMATS = ("text", "jsonl")
"""Each line of these formats can be parsed by itself, so a large file can be split at any line."""

_HEAD_CHARS = 1 << 16
_LONG_HEAD_CHARS = 1 << 22
_HEAD_LINES = 2000


@dataclass
class OpenFile:
    """What a reader is given.

    A reader of a binary format uses `raw`. A reader of a text format recognises the file by `head`,
    and then reads `text()`.
    """

    raw: RawFile
    report: FileReport
    decoded: Iterator[str]
    """Nothing is decoded until `head` is first used."""
    asked_format: str | None = None
    """The format that the user named. Its reader must then accept the file."""
    expects_records: bool = False
    """Whether the user named text fields. A file that could be a table is then read as one."""
    is_continuation: bool = False
    """Whether this is a file split other than the first of its file."""

    @cached_property
    def head(self) -> str:
        """The start of the text: about 64 KB, or more if its lines are long."""
        head = ""
        for block in self.decoded:
            head += block
            if _is_enough(head):
                break
        return head

    def first_lines(self) -> list[str]:
        """The first lines of `head`. A last line that may be incomplete is left out."""
        lines = self.head.split("\n", _HEAD_LINES)
        return lines[:-1] if _is_enough(self.head) else lines[:_HEAD_LINES]

    def text(self) -> Iterator[str]:
        """All of the text, in blocks that may end anywhere. It can be read once."""
        return chain([self.head], self.decoded)

    def whole_text(self) -> str:
        """All of the text as one string, for a library that cannot read a stream."""
        return joined(self.text(), self.report.name)

    def is_named(self, *extensions: str) -> bool:
        """Whether the file's name has one of these extensions, ignoring a suffix such as .gz."""
        return re.sub(f"{COMPRESSED}$", "", self.raw.name.lower()).rpartition(".")[2] in extensions


def _is_enough(head: str) -> bool:
    return len(head) > _LONG_HEAD_CHARS or (len(head) > _HEAD_CHARS and head.count("\n") > 20)


@dataclass(frozen=True)
class RunningText:
    """Text that will be cut into documents. Its blocks may end anywhere."""

    format: str | None
    """None for a file that is passed over because it holds no corpus text."""
    blocks: Iterator[str]
    has_markup: bool = False


@dataclass(frozen=True)
class Records:
    """Tables in which each record is a document. Text fields are chosen for each table."""

    format: str
    tables: Iterable[Iterable[Record]]


Contents = RunningText | Records


def read_file(
    raw: RawFile,
    report: FileReport,
    encoding: str | None = None,
    asked_format: str | None = None,
    expects_records: bool = False,
) -> Contents:
    """Decode a whole file and find its format. Only its head is read before this returns."""
    decoded = decode(raw.stream, report, encoding)
    return contents_of(OpenFile(raw, report, decoded, asked_format, expects_records))


def contents_of(file: OpenFile) -> Contents:
    """Return the contents from the first reader that accepts the file."""
    for reader in READERS:
        if file.asked_format and reader.formats and file.asked_format not in reader.formats:
            continue
        if reader.marker and reader.marker not in file.raw.signature:
            continue
        read = getattr(import_module(f"{__package__}.readers.{reader.module}"), reader.function)
        contents: Contents | None = read(file)
        if contents:
            file.report.format = contents.format
            return contents
    raise AssertionError(f"The reader of {file.asked_format} must take any text.")


@contextmanager
def readable_as(
    format_name: str, file: str, refusal: type[InputError] = InputError
) -> Iterator[None]:
    """Turn any error of a format's library into a message that names the file.

    Every exception is caught, because few libraries document what they raise on a damaged file.
    """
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
