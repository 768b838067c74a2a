"""A corpus: files that are read again, as a stream of documents, each time they are needed."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tokenizer_core.base.errors import InputError, say
from tokenizer_core.corpus import fields
from tokenizer_core.corpus.documents import BATCH_CHARS, Batch, blocks_of, texts_in
from tokenizer_core.corpus.fields import checked_text
from tokenizer_core.corpus.file_splits import (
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
    list_files,
    locate,
)
from tokenizer_core.corpus.report import ReadingReport

PathLike = str | os.PathLike[str]


class Documents(ABC):
    """Documents that know their ids, sources and languages. Iterating gives only their texts."""

    name = ""
    options = ReadOptions()
    """Those that its files are, or were, read with."""
    _share_read = 0.0

    @abstractmethod
    def batches(self, by_language: bool = False) -> Iterator[Batch]:
        """A subclass reads its documents here, and keeps `_share_read` up to date.

        With `by_language`, files are read with languages told apart, whatever the options say.
        """

    @property
    def share_read(self) -> float:
        """How far the current pass has come."""
        return min(1, self._share_read)

    def __iter__(self) -> Iterator[str]:
        return texts_in(self.batches())


class Batches(Documents):
    """Documents that an earlier pass has read already."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self._batches = batches

    def batches(self, by_language: bool = False) -> Iterator[Batch]:
        return iter(self._batches)


class Corpus(Documents):
    """Iterating gives the documents of one or more files, folders or URLs.

    The options are those of docs/reading.md, such as `encoding="gb18030"` or `drop_empty=True`.
    """

    def __init__(self, paths: PathLike | Iterable[PathLike], **options: Any) -> None:
        paths = [paths] if isinstance(paths, str | os.PathLike) else paths
        given = [locate(path) for path in paths]
        self.files = list_files(given)
        self.name = joined_names([last_name(location) for location in given])
        self.options = ReadOptions.of(**options)
        self.max_unpacked: int | None = None
        self.report = ReadingReport()
        """The report of the latest pass that ended."""

    @property
    def notes(self) -> list[str]:
        """What the last whole reading left out or changed, such as records that it skipped."""
        return [f"{name}: {note}" for name, note in self.report.notes()]

    def options_for(self, by_language: bool) -> ReadOptions:
        return replace(self.options, by_language=True) if by_language else self.options

    def batches(self, by_language: bool = False) -> Iterator[Batch]:
        options = self.options_for(by_language)
        reader = FileSplitReader(options, self.max_unpacked)
        total = sum(file.size for file in self.files) or 1
        # Blank documents wait, so that a blank corpus is refused before any is used.
        waiting: list[Batch] = []
        try:
            for batch in reader.batches(file_splits_of(self.files, options)):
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
        """Take the report of a whole pass, here or on a cluster, and refuse a useless corpus."""
        self.report = log.report()
        log.check_sections(self.report, self.options)
        self._check_split()
        if not log.any_text:
            raise self._no_text()
        self._check_fields()
        if absent := sorted(dict(self.options.language_names).keys() - log.renamed):
            self.report.files[0].note(
                say(
                    "No text of the corpus has the language {names}, so that was not renamed.",
                    names=", ".join(map(repr, absent)),
                )
            )

    def _check_split(self) -> None:
        asked = self.options.split
        present = self.report.splits()
        if asked and asked.lower() not in (ALL, *present):
            raise InputError(
                "The corpus has no split named {split}. Choose from these ({arg[split]}): {splits}.",
                split=repr(asked),
                splits=", ".join([*present, ALL]),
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

    def _check_fields(self) -> None:
        """One mistyped name among several would otherwise pass unnoticed."""
        files = self.report.files
        present = list(dict.fromkeys(n for file in files for n in file.fields + file.other_fields))
        asked = [*self.options.text_fields, *filter(None, [self.options.language_field])]
        if missing := fields.unmatched(asked, present):
            if present:
                raise fields.no_such_field(files[0].name, present, missing)
            files[0].note(say("It is plain text, which has no fields: all of it was read."))


def corpus_of(paths: PathLike | Iterable[PathLike], options: ReadOptions) -> Corpus:
    corpus = Corpus(paths)
    corpus.options = options
    return corpus


def upload_corpus(files: list[File], options: ReadOptions, max_unpacked: int | None) -> Corpus:
    """A corpus whose files go by other names than those they are stored under."""
    corpus = corpus_of([], options)
    corpus.files = files
    corpus.max_unpacked = max_unpacked
    return corpus


def name_of(documents: Iterable[str]) -> str:
    """The name of a Corpus is like "a.txt, b.txt". It has no folders, since exports carry it."""
    return documents.name if isinstance(documents, Documents) else ""


def cleaning_of(documents: Iterable[str]) -> list[str]:
    """The names of the cleaning rules that the documents went through."""
    return documents.options.cleaning.names() if isinstance(documents, Documents) else []


def batches_of(documents: Iterable[str], by_language: bool = False) -> Iterator[Batch]:
    """Any documents in batches. Plain strings are numbered, and have no source or language."""
    check_texts(documents)
    if isinstance(documents, Documents):
        return documents.batches(by_language)
    if isinstance(documents, Sequence) and documents and all(map(_names_a_path, documents)):
        warnings.warn(
            f"{str(documents[0])!r} is taken as a text, though it names a file or folder. To read "
            "that, pass Corpus(path).",
            stacklevel=2,
        )
    return _numbered(map(checked_text, documents))


def _numbered(texts: Iterable[str]) -> Iterator[Batch]:
    first = 0
    for some in blocks_of(texts, BATCH_CHARS):
        yield Batch(range(first, first + len(some)), some)
        first += len(some)


def check_texts(texts: object) -> None:
    """Refuse what would give letters, keys or the names of columns in place of texts."""
    cls = type(texts)
    if isinstance(texts, str | bytes | os.PathLike):
        raise InputError("Pass Corpus(path) to read files, or a list of texts; not one string.")
    if isinstance(texts, Mapping):
        raise InputError(
            "A {type} is not a list of texts. Pass the texts that it holds, such as "
            'data["text"], data["train"]["text"] or data.values().',
            type=cls.__name__,
        )
    if hasattr(cls, "columns") or hasattr(cls, "column_names"):
        is_arrow = hasattr(cls, "to_pylist")
        raise InputError(
            "A {type} is a table, not a list of texts. Pass its column of text, such as {example}.",
            type=cls.__name__,
            example='table["text"].to_pylist()' if is_arrow else 'df["text"]',
        )
    if not (isinstance(texts, Iterable) or hasattr(cls, "__getitem__")):
        raise InputError(
            "A {type} is not a list of texts. Pass one, or Corpus(path) to read files.",
            type=cls.__name__,
        )


def _names_a_path(document: object) -> bool:
    # Unlike Path.exists, this does not raise on a text that is too long for a name.
    return isinstance(document, str) and os.path.exists(document)  # noqa: PTH110


def documents_of(documents: Iterable[str]) -> Iterator[str]:
    return texts_in(batches_of(documents))
