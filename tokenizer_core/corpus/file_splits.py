"""Reading a corpus in file splits: parts that a process or a worker can read by itself.

A file split is a whole file, or about 32 MB of a large file of lines. It has nothing to do with a
dataset's train or test split. `file_splits_of` divides a corpus, and `FileSplitReader` turns the
parts into batches of cleaned documents.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache, partial
from itertools import chain, compress, groupby
from operator import itemgetter
from typing import IO, Any, Self

from tokenizer_core.base.batches import batches
from tokenizer_core.base.errors import InputError, Message, check_choice, nearest_of, say
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.archives import RawFile, Unpacker
from tokenizer_core.corpus.charset import (
    NotTextError,
    codec_name,
    decode,
    decode_continuation,
    encoding_of,
    has_plain_line_ends,
    joined,
    whole_lines,
)
from tokenizer_core.corpus.cleaning import Cleaner, Cleaning, Repeats, has_markup
from tokenizer_core.corpus.contents import (
    FORMAT_NAMES,
    LINE_FORMATS,
    Contents,
    OpenFile,
    Records,
    RunningText,
    contents_of,
    read_file,
)
from tokenizer_core.corpus.conversations import Conversation
from tokenizer_core.corpus.documents import (
    BATCH_CHARS,
    SMALL_CORPUS_CHARS,
    Batch,
    cut_documents,
    document_length,
    first_id,
)
from tokenizer_core.corpus.fields import Texts, check_fields, texts_of
from tokenizer_core.corpus.files import File, SplitChoice, split_of
from tokenizer_core.corpus.languages import LANGUAGE_FIELDS, language_from_name
from tokenizer_core.corpus.records import InBatches, Record
from tokenizer_core.corpus.report import FileReport, ReadingReport

DOCUMENTS = ("auto", "line", "file")

_HEAD_BYTES = 1 << 18
_SEARCH_BYTES = 1 << 16

_MARKUP = say(
    "Its text holds HTML tags or entities, which can be stripped ({arg[strip_markup=True]})."
)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a corpus. `Corpus` describes each option."""

    encoding: str | None = None
    format: str | None = None
    text_fields: tuple[str, ...] = ()
    by_language: bool = False
    language_field: str | None = None
    document: str = "auto"
    cleaning: Cleaning = field(default_factory=Cleaning)
    language_names: tuple[tuple[str, str], ...] = ()
    """Pairs of a language's label in the corpus and the name to give it."""
    split: str | None = None

    def changed(self, **keywords: Any) -> Self:
        """A copy with these keywords of `Corpus`. One string may stand for a list."""
        if unknown := [name for name in keywords if name not in READ_KEYWORDS]:
            raise InputError(
                "There is no reading option {name}. {hint}",
                name=repr(unknown[0]),
                hint=nearest_of(unknown[0], READ_KEYWORDS),
            )
        options = self.keywords() | keywords
        for name in ("text_fields", "drop_containing", "drop_starting", "drop_matching"):
            value = options.get(name, ())
            options[name] = (value,) if isinstance(value, str) else tuple(value)
        options["language_names"] = tuple(dict(options.get("language_names", ())).items())
        if options.get("language_field") or options["language_names"]:
            options["by_language"] = True
        rules = {f.name: options.pop(f.name) for f in fields(Cleaning) if f.name in options}
        return type(self)(**options, cleaning=Cleaning(**rules))

    def keywords(self) -> dict[str, Any]:
        """The keywords of `Corpus` that give these options."""
        return {
            each.name: value
            for part in (self, self.cleaning)
            for each in fields(part)
            if each.name != "cleaning" and (value := getattr(part, each.name)) != each.default
        }

    def for_test_text(self) -> Self:
        """The options for test text: the corpus's text fields and `document`, and no cleaning."""
        return type(self)(text_fields=self.text_fields, document=self.document)

    def __post_init__(self) -> None:
        if self.encoding is not None:
            codec_name(self.encoding)
        if self.format is not None:
            check_choice("format", self.format, FORMAT_NAMES)
        check_choice("document", self.document, DOCUMENTS)


READ_KEYWORDS = [f.name for f in (*fields(ReadOptions), *fields(Cleaning)) if f.name != "cleaning"]
LINES = ReadOptions(format="text", document="line")
"""The options for gold files and dictionaries, in which each line is an entry."""


@dataclass(frozen=True)
class FileSplit:
    """A whole file, or the lines of a large file that start within a range of its bytes."""

    number: int
    """Its position in the corpus, from which the ids of its documents follow."""
    file: File
    options: ReadOptions
    start: int = 0
    end: int | None = None
    """None for a whole file."""
    format: str | None = None
    """The format of a file that has several splits, as found at the start of that file."""
    index: int = 0
    """Its position within its file."""
    skipped: Message | None = None
    """The reason why the file is not read, if there is one."""
    with_conversations: bool = False
    """Whether a record that is a conversation keeps its messages."""

    @property
    def size(self) -> int:
        return self.file.size if self.end is None else self.end - self.start


def file_splits_of(
    files: Sequence[File], options_of: Callable[[File], ReadOptions]
) -> Iterator[FileSplit]:
    """Divide a corpus. The result depends only on its files and options, not on the workers."""
    number = 0
    step = limits.FILE_SPLIT_BYTES
    choices: dict[tuple[str | None, str | None], SplitChoice] = {}

    def choice_for(file: File) -> SplitChoice:
        asked = options_of(file).split
        return choices.setdefault((file.root, asked), SplitChoice(asked))

    for file in files:
        if file.root is not None:  # A test split is always read if the user names it directly.
            choice_for(file).meet(file.name)
    for file in files:
        options = options_of(file)
        skipped = choice_for(file).reason_to_skip(file.name)
        is_large = file.size > step and not skipped and options.document != "file"
        if is_large and (found := _splittable_format(file, options)):
            for index, start in enumerate(range(0, file.size, step)):
                end = min(start + step, file.size)
                yield FileSplit(number, file, options, start, end, found, index)
                number += 1
        else:
            yield FileSplit(number, file, options, skipped=skipped)
            number += 1


def _splittable_format(file: File, options: ReadOptions) -> str | None:
    """The file's format, if the file is not packed and each of its lines can be read by itself."""
    report = FileReport(file.name)
    with file.open() as stream:
        if not stream.seekable() or b"\n" not in stream.read(_HEAD_BYTES):
            return None
        stream.seek(0)
        raw = next(Unpacker(None).open(stream, file.name, file.named), None)
        if raw is None or raw.stream is not stream:
            return None
        try:
            found = _whole_contents(raw, report, options).format
        except NotTextError:
            return None
    if found in LINE_FORMATS and has_plain_line_ends(report.encoding or ""):
        return found
    return None


@dataclass(eq=False)
class _Part:
    """One file within a file split. A file split that is an archive has many parts."""

    file_split: FileSplit
    report: FileReport
    lines: int = 0
    needs_cutting: bool = False
    """Whether its texts are blocks of running text, which have yet to be cut into documents."""


_Piece = tuple[_Part, list[str], list[str]]
"""A part, some of its cleaned texts, and the language that each text's record names, if any."""


class FileSplitReader:
    """Reads file splits into batches, and logs what it finds. Use a new one for each pass."""

    def __init__(self, max_unpacked: int | None = None) -> None:
        self._unpacker = Unpacker(max_unpacked)
        self._repeats = Repeats()
        self._cleaners: dict[Cleaning, Cleaner] = {}
        self.log = ReadingLog()
        self.bytes_read = 0

    def batches(
        self, file_splits: Iterable[FileSplit], length: int | None = None
    ) -> Iterator[Batch]:
        """Yield the documents in order.

        Running text is cut into documents of about `length` characters. By default that length
        is chosen for a corpus that consists of these file splits.
        """
        pieces = self._pieces(file_splits)
        if length is None:
            head, length = self._head(pieces)
            pieces = chain(head, pieces)
        file_split = None
        next_id = 0
        for part, its_pieces in groupby(pieces, itemgetter(0)):
            if part.file_split is not file_split:
                file_split = part.file_split
                next_id = first_id(file_split.number)
            source = file_split.file.source
            file_id = next_id - first_id(file_split.index) if part.needs_cutting else None
            for texts, labels in _documents_of(part, its_pieces, length):
                part.report.documents += len(texts)
                self.log.any_text = self.log.any_text or not all(map(str.isspace, texts))
                start = 0
                for label, count in _runs_of(labels):
                    ids = range(next_id, next_id + count)
                    language = self._language_of(part, label)
                    yield Batch(ids, texts[start : start + count], source, language, file_id)
                    start += count
                    next_id += count

    def document_length(self, file_splits: Iterable[FileSplit]) -> int:
        """The length that `batches` would choose. All workers of a pass must use the same one."""
        return self._head(self._pieces(file_splits))[1]

    def _head(self, pieces: Iterator[_Piece]) -> tuple[list[_Piece], int]:
        """Read enough pieces to choose the document length. Return them, and that length."""
        head = next(batches(pieces, _characters, SMALL_CORPUS_CHARS), [])
        length = document_length(sum(map(_characters, head)))
        # Even a small language needs enough documents for a test.
        if head and head[0][0].file_split.options.by_language:
            length = max(1, length // 8)
        return head, length

    def _language_of(self, part: _Part, label: str) -> str:
        """The record's own label or else the file's, under the name that the user gave it."""
        language = label or part.report.language or ""
        new_names = dict(part.file_split.options.language_names)
        if language in new_names:
            self.log.renamed.add(language)
        return new_names.get(language, language)

    def _cleaner_for(self, file_split: FileSplit) -> Cleaner:
        cleaning = file_split.options.cleaning
        if cleaning not in self._cleaners:
            self._cleaners[cleaning] = Cleaner(cleaning, self.log.cleaned, self._repeats)
        return self._cleaners[cleaning]

    def _pieces(self, file_splits: Iterable[FileSplit]) -> Iterator[_Piece]:
        for file_split in file_splits:
            if file_split.skipped:
                part = self._new_part(file_split, file_split.file.name)
                part.report.pass_over(file_split.skipped)
                self.bytes_read += file_split.size
                continue
            if table := file_split.file.table:
                part = self._new_part(file_split, file_split.file.name)
                part.report.format = "table"
                yield from self._cleaned(part, Records("table", [InBatches(table())]))
                check_fields(part.report, file_split.options.text_fields)
                continue
            before = self.bytes_read - file_split.start
            with file_split.file.open() as stream:
                seekable = stream.seekable()
                read = self._read_whole if file_split.end is None else self._read_range
                for number, piece in enumerate(read(file_split, stream)):
                    # `tell` is a system call, which is too slow to make for every single record.
                    is_large = piece[0].needs_cutting or len(piece[1]) > 1
                    if seekable and (is_large or number % 256 == 0):
                        self.bytes_read = before + stream.tell()
                    yield piece
            self.bytes_read = before + file_split.start + file_split.size

    def _read_whole(self, file_split: FileSplit, stream: IO[bytes]) -> Iterator[_Piece]:
        options = file_split.options
        self._unpacker.split = options.split
        for raw in self._unpacker.open(stream, file_split.file.name, file_split.file.named):
            part = self._new_part(file_split, raw.name)
            if raw.skipped:
                part.report.pass_over(raw.skipped)
                continue
            with _passing_over(part.report, raw.named):
                yield from self._cleaned(part, _whole_contents(raw, part.report, options))
                check_fields(part.report, options.text_fields)

    def _read_range(self, file_split: FileSplit, stream: IO[bytes]) -> Iterator[_Piece]:
        part = self._new_part(file_split, file_split.file.name)
        byte_range = _ByteRange(stream, file_split)
        raw = RawFile(file_split.file.name, io.BufferedReader(byte_range))
        file_encoding = partial(_encoding_of, file_split.file, file_split.options.encoding)
        is_later = file_split.start > 0
        if is_later:
            decoded = decode_continuation(raw.stream, part.report, file_encoding)
        else:
            decoded = decode(raw.stream, part.report, file_split.options.encoding, file_encoding)
        file = OpenFile(raw, part.report, decoded, file_split.format, is_continuation=is_later)
        with _passing_over(part.report, file_split.file.named):
            yield from self._cleaned(part, contents_of(file))
        part.lines = byte_range.lines

    def _new_part(self, file_split: FileSplit, name: str) -> _Part:
        report = FileReport(name, split=split_of(name), source=file_split.file.source)
        if file_split.options.by_language:
            report.language = file_split.file.group or language_from_name(name)
        if file_split.start:  # Messages count lines from here, so they must say where that is.
            report.name += f" (+{file_split.start >> 20:,} MB)"
        self.log.parts.append(_Part(file_split, report))
        return self.log.parts[-1]

    def _cleaned(self, part: _Part, contents: Contents) -> Iterator[_Piece]:
        """Apply the cleaning rules and the `document` option, and drop what is then blank."""
        options = part.file_split.options
        cleaner = self._cleaner_for(part.file_split)
        unit = options.document
        has_records = isinstance(contents, Records)
        if isinstance(contents, Records):
            found = self._record_texts(part, contents)
        else:
            found = self._running_text(part, contents, cleaner.active)
        part.needs_cutting = unit == "auto" and not has_records
        if cleaner.active:
            clean = partial(_clean, cleaner)
            found = ((list(map(clean, texts)), labels) for texts, labels in found)
        if unit == "line" and (has_records or options.cleaning.strip_markup):
            found = map(_split_into_lines, found)
        elif unit == "file":
            each = filter(None, chain.from_iterable(texts for texts, _ in found))
            whole = joined(each, part.report.name, "\n" if has_records else "")
            found = iter([_unlabelled([whole])])
        if cleaner.active or unit != "auto" or not has_records:
            # Whitespace between blocks of running text belongs to the text.
            found = map(partial(_only, bool if part.needs_cutting else str.strip), found)
        return ((part, texts, labels) for texts, labels in found if texts)

    def _record_texts(self, part: _Part, records: Records) -> Iterator[Texts]:
        options = part.file_split.options
        report = part.report
        named = [options.language_field.casefold()] if options.language_field else LANGUAGE_FIELDS
        language_fields = named if options.by_language else ()
        start = _records_from_start(part.file_split) if part.file_split.start else None
        with_conversations = part.file_split.with_conversations and options.document == "auto"
        seeks_markup = not options.cleaning.strip_markup
        for table in records.tables:
            for found in texts_of(
                table, options.text_fields, report, language_fields, start, with_conversations
            ):
                if seeks_markup and has_markup("\n".join(found[0])):
                    report.note(_MARKUP)
                    seeks_markup = False
                yield found

    def _running_text(self, part: _Part, text: RunningText, is_cleaned: bool) -> Iterator[Texts]:
        """Yield blocks of the text, or its lines if each line is to be a document."""
        options = part.file_split.options
        if text.has_markup and not options.cleaning.strip_markup:
            part.report.note(_MARKUP)
        by_line = options.document == "line"
        blocks = text.blocks
        if by_line or is_cleaned:
            blocks = whole_lines(blocks, part.report.name)
        for block in blocks:
            yield _unlabelled(block.removesuffix("\n").split("\n") if by_line else [block])


def _clean(cleaner: Cleaner, text: str) -> str:
    return text.cleaned(cleaner.clean) if isinstance(text, Conversation) else cleaner.clean(text)


def _documents_of(part: _Part, pieces: Iterator[_Piece], length: int) -> Iterator[Texts]:
    """Turn the pieces of one part into lists of documents that are large enough for a batch."""
    if part.needs_cutting:
        blocks = chain.from_iterable(map(itemgetter(1), pieces))
        documents = cut_documents(blocks, length, part.report)
        yield from map(_unlabelled, batches(documents, len, BATCH_CHARS))
        return
    texts: list[str] = []
    labels: list[str] = []
    size = 0
    for _, more_texts, more_labels in pieces:
        texts += more_texts
        labels += more_labels
        size += sum(map(len, more_texts))
        if size >= BATCH_CHARS:
            yield texts, labels
            texts = []
            labels = []
            size = 0
    yield texts, labels


def _runs_of(labels: list[str]) -> list[tuple[str, int]]:
    """Each run of equal labels, with its length. Usually there is one, which is quick to check."""
    if labels and labels.count(labels[0]) == len(labels):
        return [(labels[0], len(labels))]
    return [(label, len(list(run))) for label, run in groupby(labels)]


def _characters(piece: _Piece) -> int:
    return sum(map(len, piece[1]))


def _unlabelled(texts: list[str]) -> Texts:
    return texts, [""] * len(texts)


def _split_into_lines(found: Texts) -> Texts:
    texts, labels = found
    repeated = ([label] * (text.count("\n") + 1) for text, label in zip(texts, labels, strict=True))
    return "\n".join(texts).split("\n") if texts else [], list(chain.from_iterable(repeated))


def _only(is_kept: Callable[[str], object], found: Texts) -> Texts:
    texts, labels = found
    kept = list(map(is_kept, texts))
    return found if all(kept) else (list(compress(texts, kept)), list(compress(labels, kept)))


def _whole_contents(raw: RawFile, report: FileReport, options: ReadOptions) -> Contents:
    return read_file(raw, report, options.encoding, options.format, bool(options.text_fields))


def _records_from_start(file_split: FileSplit) -> Iterator[Record]:
    """Read the file from its start, so that all of its splits choose the same text fields."""
    with file_split.file.open() as stream:
        raw = RawFile(file_split.file.name, stream)
        encoding = file_split.options.encoding
        contents = read_file(raw, FileReport(raw.name), encoding, file_split.format)
        assert isinstance(contents, Records)
        yield from chain.from_iterable(contents.tables)


@lru_cache(maxsize=64)
def _encoding_of(file: File, asked: str | None) -> str:
    with file.open() as stream:
        return encoding_of(stream, file.name, asked)


@contextmanager
def _passing_over(report: FileReport, named: bool) -> Iterator[None]:
    """A file with no text is an error if the user named it, and a note if it is in a folder."""
    try:
        yield
    except NotTextError as error:
        if named:
            raise
        report.pass_over(error.message)


class _ByteRange(io.RawIOBase):
    """A stream of just the lines of a file that belong to one file split."""

    def __init__(self, stream: IO[bytes], file_split: FileSplit) -> None:
        assert file_split.end is not None
        self._stream = stream
        self._counts_lines = file_split.format != "text"
        end = _line_start(stream, file_split.end)
        start = _line_start(stream, file_split.start)
        stream.seek(start)
        self._left = end - start
        self.lines = 0
        """The lines read so far. Plain text has no records to report, so it is not counted."""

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


@dataclass
class ReadingLog:
    """What a reader found. The logs of consecutive file splits add up to that of the corpus."""

    parts: list[_Part] = field(default_factory=list)
    cleaned: ReadingReport = field(default_factory=ReadingReport)
    any_text: bool = False
    renamed: set[str] = field(default_factory=set)
    """The labels in `language_names` that some document had."""

    def add(self, later: ReadingLog) -> None:
        self.parts += later.parts
        self.cleaned.add_cleaning(later.cleaned)
        self.any_text |= later.any_text
        self.renamed |= later.renamed

    def report(self) -> ReadingReport:
        """The report for the user, in which the splits of each file are joined again."""
        files: list[FileReport] = []
        lines = 0
        for part in self.parts:
            if part.file_split.start:
                files[-1] = files[-1].followed_by(part.report, lines)
                lines += part.lines
            else:
                files.append(part.report)
                lines = part.lines
        return replace(self.cleaned, files=files)

    def check_large_files(self, report: ReadingReport) -> None:
        """Check the text fields of files that were split. Any of their splits may have them."""
        firsts = (part.file_split for part in self.parts if not part.file_split.start)
        for file_split, file in zip(firsts, report.files, strict=True):
            if file_split.end is not None:
                with _passing_over(file, file_split.file.named):
                    check_fields(file, file_split.options.text_fields)
