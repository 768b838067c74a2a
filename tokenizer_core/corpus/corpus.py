"""`Corpus`, and the functions that accept either a corpus or any iterable of strings."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from types import MappingProxyType
from typing import Any

from tokenizer_core.base.errors import InputError, say
from tokenizer_core.base.resources import format_bytes
from tokenizer_core.corpus import fields
from tokenizer_core.corpus.documents import BATCH_CHARS, Batch, blocks_of, checked_text, texts_in
from tokenizer_core.corpus.file_splits import (
    FileSplit,
    FileSplitReader,
    ReadingLog,
    ReadOptions,
    file_splits_of,
)
from tokenizer_core.corpus.files import (
    ALL,
    TRAIN,
    File,
    joined_names,
    last_name,
    locate,
)
from tokenizer_core.corpus.report import FileReport, ReadingReport
from tokenizer_core.corpus.sources import (
    Shares,
    Source,
    check_names,
    checked_shares,
    files_of,
    is_divided,
    names_of,
    sources_of,
    with_few_sources,
)
from tokenizer_core.corpus.tables import Table, is_table

PathLike = str | os.PathLike[str]


class Documents(ABC):
    """Documents that know their ids, sources and languages. Iterating gives only their texts."""

    name = ""
    options = ReadOptions()
    """The options with which its files are, or were, read."""
    sources: Sequence[Source] = ()
    """The sources as they were given."""
    source_names: Sequence[str] = ()
    shares: Shares = MappingProxyType({})
    """The share that was set for each source, if any was."""
    _share_read = 0.0

    @abstractmethod
    def batches(self, by_language: bool = False) -> Iterator[Batch]:
        """Read the documents. A subclass updates `_share_read` as it goes.

        With `by_language`, files are read by language even if the options do not ask for that.
        """

    @property
    def share_read(self) -> float:
        """The fraction of the documents that the current pass has read."""
        return min(1, self._share_read)

    def __iter__(self) -> Iterator[str]:
        return texts_in(self.batches())


class Corpus(Documents):
    r"""The documents of one or more files, folders, URLs or tables.

    Each iteration reads the files again as a stream, and yields one string for each document.
    The encoding, the format and the text fields are detected unless they are given.

    Args:
        paths: A file, a folder, an fsspec URL or a `Source`, or a list of them. Or data in memory:
            a DataFrame, an Arrow table, a dataset, or any iterable of rows or of batches of rows.
        shares: A dict of each source's share in training. The sources are the paths or, of a single
            folder, its files and subfolders, named without their endings.
        encoding: The encoding of text files, such as "gb18030".
        format: The format of text files: "text", "csv", "json", "jsonl", "html", "xml",
            "subtitles", "wikiextractor" or "conllu".
        text_fields: The columns or fields that hold the text, such as "messages.content".
        document: What a document is. With "auto" it is a record, or up to about 2,000 characters
            of running text. The other choices are "line" and "file".
        split: The split of a dataset to read, or "all". The default is "train" if there is one.
        by_language: Label each document with the language that its record, file or folder names.
        language_field: The field that names a record's language. This implies `by_language`.
        language_names: A dict that renames languages. This implies `by_language`.
        strip_markup: Remove HTML tags, and decode entities.
        normalize_whitespace: Trim each line, and make each run of whitespace one space.
        drop_empty: Drop empty lines.
        drop_containing: Drop the lines that contain any of these strings.
        drop_starting: Drop the lines that start with any of these strings.
        drop_matching: Drop the lines in which any of these regular expressions finds a match.
        min_line_length: Drop the lines that have fewer characters.
        drop_repeated: Keep only the first copy of each line.

    >>> from pathlib import Path
    >>> rows = "id,review\n1,The tea was good.\n2,\n3,It came a day late.\n"
    >>> _ = Path("reviews.csv").write_text(rows)
    >>> reviews = Corpus("reviews.csv")
    >>> list(reviews)
    ['The tea was good.', 'It came a day late.']
    >>> reviews.notes
    ['reviews.csv: Records skipped: 1 (line 3).']
    >>> list(Corpus("reviews.csv", drop_containing="late"))
    ['The tea was good.']
    """

    def __init__(self, paths: Any, *, shares: Shares | None = None, **options: Any) -> None:
        self.sources = [replace(source, **options) for source in sources_of(paths)]
        is_one = len(self.sources) == 1
        self.options = self.sources[0].options if is_one else ReadOptions().changed(**options)
        self.files = files_of(self.sources)
        given = (path for source in self.sources for path in source.path)
        names = [
            path.name if isinstance(path, Table) else last_name(locate(path)) for path in given
        ]
        self.name = joined_names(names)
        self.max_unpacked: int | None = None
        self.with_conversations = False
        self.report = ReadingReport()
        """The reading report of the latest pass that ended."""
        self.shares = self._own_shares() | checked_shares({} if shares is None else shares)
        check_names(self.shares, self.source_names)

    def __repr__(self) -> str:
        size = format_bytes(sum(file.size for file in self.files))
        parts = [f"{len(self.files):,} files, {size}" if len(self.files) != 1 else size]
        if any(file.table for file in self.files):
            parts = ["in memory"]
        if len(self.source_names) > 1:
            shares = {name: f" at {share:g}" for name, share in self.shares.items()}
            named = [name + shares.get(name, "") for name in self.source_names]
            parts.append(f"sources {', '.join(named[:10])}{', …' if named[10:] else ''}")
        return f"<Corpus {self.name!r}: {'; '.join(parts)}>"

    @property
    def source_names(self) -> list[str]:  # type: ignore[override]
        return list(dict.fromkeys(file.source for file in self.files))

    @cached_property
    def named_sources(self) -> dict[str, Source]:
        """The sources by name. It is empty if they are just the paths or a folder's entries."""
        if is_divided(self.sources):
            return {}
        return dict(zip(names_of(self.sources), self.sources, strict=True))

    def _own_shares(self) -> dict[str, float]:
        given = self.named_sources.items()
        return {name: source.share for name, source in given if source.share is not None}

    def options_of(self, source: str) -> ReadOptions:
        return self.named_sources[source].options if self.named_sources else self.options

    @property
    def notes(self) -> list[str]:
        """What the latest pass left out or changed, such as records that it skipped."""
        return [f"{name}: {note}" for name, note in self.report.notes()]

    def file_splits(self, by_language: bool = False) -> Iterator[FileSplit]:
        """If any source is read by language, all are."""
        options = {name: self.options_of(name) for name in self.source_names}
        if by_language or any(each.by_language for each in options.values()):
            options = {name: replace(each, by_language=True) for name, each in options.items()}
        splits = file_splits_of(self.files, lambda file: options[file.source])
        if self.with_conversations:
            return (replace(split, with_conversations=True) for split in splits)
        return splits

    def batches(self, by_language: bool = False) -> Iterator[Batch]:
        reader = FileSplitReader(self.max_unpacked)
        total = sum(file.size for file in self.files) or 1
        # Leading blank documents are held back, so that a corpus of nothing else yields none.
        waiting: list[Batch] = []
        try:
            for batch in reader.batches(self.file_splits(by_language)):
                self._share_read = reader.bytes_read / total
                waiting.append(batch)
                if reader.log.any_text or len(waiting) > 100:
                    yield from waiting
                    waiting.clear()
        except InputError:
            self.report = reader.log.report()
            raise
        self.finish_pass(reader.log)

    def finish_pass(self, log: ReadingLog) -> None:
        """Store the report of a finished pass, and raise if it found no text or a wrong option."""
        self.report = log.report()
        log.check_large_files(self.report)
        # An option is right if any of the files that it applies to bears it out.
        alike: dict[ReadOptions, list[FileReport]] = {}
        for file in self.report.files:
            alike.setdefault(self.options_of(file.source), []).append(file)
        for options, files in alike.items():
            _check_split(options, files)
        if not log.any_text:
            raise self._no_text()
        for options, files in alike.items():
            _check_fields(options, files)
            if absent := sorted(dict(options.language_names).keys() - log.renamed):
                files[0].note(
                    say(
                        "No text of the corpus has the language {names}, so that was not renamed.",
                        names=", ".join(map(repr, absent)),
                    )
                )

    def _no_text(self) -> InputError:
        files = self.report.files
        if (split := (self.options.split or TRAIN).lower()) in self.report.splits():
            files = [file for file in files if file.split in (None, split)]
        if any(rule.lines for rule in self.report.cleaning):
            return InputError("The cleaning rules leave no text. Loosen or remove one.")
        if passed_over := [file for file in files if file.format is None]:
            return InputError(passed_over[0].notes[-1])
        if skipped := [file for file in files if file.skipped]:
            return InputError(
                "No record of {file} holds any text. Check the file from line {line}, or choose "
                "another field ({arg[text_fields]}).",
                file=skipped[0].name,
                line=skipped[0].skipped[0].line,
            )
        if not files:
            return InputError("The corpus has no files. Choose files or a folder with text.")
        return InputError("{file} holds no text. Choose a file that does.", file=files[0].name)


def _check_split(options: ReadOptions, files: list[FileReport]) -> None:
    present = ReadingReport(files).splits()
    if options.split and options.split.lower() not in (ALL, *present):
        raise InputError(
            "The corpus has no split named {split}. Choose from these ({arg[split]}): {splits}.",
            split=repr(options.split),
            splits=", ".join([*present, ALL]),
        )


def _check_fields(options: ReadOptions, files: list[FileReport]) -> None:
    """Check every field that the user named, since one typo among several is easy to miss."""
    present = list(dict.fromkeys(n for file in files for n in file.fields + file.other_fields))
    asked = [*options.text_fields, *filter(None, [options.language_field])]
    if missing := fields.unmatched(asked, present):
        if present:
            raise fields.no_such_field(files[0].name, present, missing)
        files[0].note(say("It is plain text, which has no fields: all of it was read."))


def corpus_of(paths: PathLike | Iterable[PathLike], options: ReadOptions) -> Corpus:
    return Corpus(Source(paths, options=options))


def upload_corpus(
    files: list[File],
    options: ReadOptions,
    max_unpacked: int | None,
    by_source: Mapping[str, ReadOptions] | None = None,
) -> Corpus:
    """A corpus of uploads, which are stored under hashes but reported under their own names.

    With `by_source`, each file names one of its sources, and is read with those options.
    """
    corpus = corpus_of([], options)
    corpus.files = with_few_sources(files)
    corpus.max_unpacked = max_unpacked
    corpus.named_sources = {
        name: Source([], options=own) for name, own in (by_source or {}).items()
    }
    return corpus


class Batches(Documents):
    """Documents that an earlier pass has read already."""

    def __init__(self, batches: Iterable[Batch], shares: Shares | None = None) -> None:
        self._batches = batches
        self.shares = shares or {}

    def batches(self, by_language: bool = False) -> Iterator[Batch]:
        return iter(self._batches)


def batches_of(documents: Iterable[Any], by_language: bool = False) -> Iterator[Batch]:
    """The batches of any corpus. Plain strings get ids from 0, and no source or language."""
    documents = corpus_for(documents)
    check_texts(documents)
    if isinstance(documents, Documents):
        return documents.batches(by_language)
    return _batches_of_data(documents, by_language)


def _batches_of_data(data: Iterable[Any], by_language: bool) -> Iterator[Batch]:
    found = _corpus_or_texts(data)
    yield from found.batches(by_language) if isinstance(found, Corpus) else _numbered(found)


def _corpus_or_texts(data: Iterable[Any]) -> Iterable[str]:
    """The first item tells whether they are texts, lists of texts, or rows and tables."""
    if is_table(data):
        return Corpus(data)
    if isinstance(data, Sequence) and data and all(map(_names_a_path, data)):
        warnings.warn(
            f"{str(data[0])!r} is taken as a text, though it names a file or folder. To read "
            "that, pass Corpus(path).",
            stacklevel=2,
        )
    items = iter(data)
    first = list(islice(items, 1))
    items = chain(first, items)
    if first and (is_table(first[0]) or (_is_list(first[0]) and any(map(is_table, first[0])))):
        return Corpus(Table(items, "rows"))
    if first and _is_list(first[0]):
        items = chain.from_iterable(item if _is_list(item) else [item] for item in items)
    return map(checked_text, items)


@contextmanager
def keeping_conversations(documents: Any) -> Iterator[Iterable[str]]:
    """Yield the same corpus, read so that each record which is a conversation has its messages."""
    documents = corpus_for(documents)
    check_texts(documents)
    found = documents if isinstance(documents, Documents) else _corpus_or_texts(documents)
    if not isinstance(found, Corpus):
        yield found
        return
    own = copy(found)
    own.with_conversations = True
    try:
        yield own
    finally:
        found.report = own.report


def _is_list(item: Any) -> bool:
    """A tuple is not one: it is usually a text with its label."""
    return isinstance(item, list) or getattr(item, "ndim", 0) == 1


def documents_of(documents: Iterable[str]) -> Iterator[str]:
    """The texts of any documents, with each plain string checked."""
    return texts_in(batches_of(documents))


def check_texts(texts: object) -> None:
    """Refuse an object whose iteration gives letters, or nothing, instead of texts."""
    if isinstance(texts, str | bytes | os.PathLike):
        raise InputError("Pass Corpus(path) to read files, or a list of texts; not one string.")
    cls = type(texts)
    if not (isinstance(texts, Iterable) or hasattr(cls, "__getitem__")):
        raise InputError(
            "A {type} is not a list of texts. Pass one, or Corpus(path) to read files.",
            type=cls.__name__,
        )


def corpus_for(given: Any) -> Iterable[str]:
    """Make a `Corpus` of a recipe or of sources, so that their shares are known before reading."""
    if callable(getattr(type(given), "corpus", None)):  # A Recipe, which this layer cannot import.
        return given.corpus()
    is_listed = isinstance(given, list | tuple) and given and isinstance(given[0], Source)
    return Corpus(given) if is_listed or isinstance(given, Source) else given


def shares_of(documents: Iterable[str]) -> Shares:
    return documents.shares if isinstance(documents, Documents) else {}


def source_names_of(documents: Iterable[str]) -> Sequence[str]:
    return documents.source_names if isinstance(documents, Documents) else ()


def name_of(documents: Iterable[str]) -> str:
    """A name such as "a.txt, b.txt". It has no folders in it, because exports publish it."""
    return documents.name if isinstance(documents, Documents) else ""


def cleaning_of(documents: Iterable[str]) -> list[str]:
    """The names of the cleaning rules that the documents went through."""
    if not isinstance(documents, Documents):
        return []
    every = [source.options for source in documents.sources] or [documents.options]
    return list(dict.fromkeys(name for options in every for name in options.cleaning.names()))


def _numbered(texts: Iterable[str]) -> Iterator[Batch]:
    first = 0
    for some in blocks_of(texts, BATCH_CHARS):
        yield Batch(range(first, first + len(some)), some)
        first += len(some)


def _names_a_path(document: object) -> bool:
    # Unlike Path.exists, this does not raise on a text that is too long for a file name.
    return isinstance(document, str) and os.path.exists(document)  # noqa: PTH110
