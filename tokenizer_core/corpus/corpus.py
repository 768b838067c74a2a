"""`Corpus`, and the functions that accept either a corpus or any iterable of strings."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tokenizer_core.base.errors import InputError, say
from tokenizer_core.corpus import fields
from tokenizer_core.corpus.documents import BATCH_CHARS, Batch, blocks_of, checked_text, texts_in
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
    """The options with which its files are, or were, read."""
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
    r"""The documents of one or more files, folders or URLs.

    Each iteration reads the files again as a stream, and yields one string for each document.
    The encoding, the format and the text fields are detected unless they are given.

    Args:
        paths: A file, a folder or an fsspec URL, or several of them.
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

    def __init__(self, paths: PathLike | Iterable[PathLike], **options: Any) -> None:
        paths = [paths] if isinstance(paths, str | os.PathLike) else paths
        given = [locate(path) for path in paths]
        self.files = list_files(given)
        self.name = joined_names([last_name(location) for location in given])
        self.options = ReadOptions.of(**options)
        self.max_unpacked: int | None = None
        self.report = ReadingReport()
        """The reading report of the latest pass that ended."""

    @property
    def notes(self) -> list[str]:
        """What the latest pass left out or changed, such as records that it skipped."""
        return [f"{name}: {note}" for name, note in self.report.notes()]

    def options_for(self, by_language: bool) -> ReadOptions:
        return replace(self.options, by_language=True) if by_language else self.options

    def batches(self, by_language: bool = False) -> Iterator[Batch]:
        options = self.options_for(by_language)
        reader = FileSplitReader(options, self.max_unpacked)
        total = sum(file.size for file in self.files) or 1
        # Leading blank documents are held back, so that a corpus of nothing else yields none.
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
        """Store the report of a finished pass, and raise if it found no text or a wrong option."""
        self.report = log.report()
        log.check_large_files(self.report, self.options)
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
                "The corpus has no split named {split}. Choose from these ({arg[split]}): "
                "{splits}.",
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
        """Check every field that the user named, since one typo among several is easy to miss."""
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
    """A corpus of uploads, which are stored under hashes but reported under their own names."""
    corpus = corpus_of([], options)
    corpus.files = files
    corpus.max_unpacked = max_unpacked
    return corpus


class Batches(Documents):
    """Documents that an earlier pass has read already."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self._batches = batches

    def batches(self, by_language: bool = False) -> Iterator[Batch]:
        return iter(self._batches)


def batches_of(documents: Iterable[str], by_language: bool = False) -> Iterator[Batch]:
    """The batches of any documents. Plain strings get ids from 0, and no source or language."""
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


def documents_of(documents: Iterable[str]) -> Iterator[str]:
    """The texts of any documents, with each plain string checked."""
    return texts_in(batches_of(documents))


def check_texts(texts: object) -> None:
    """Refuse an object whose iteration gives letters, keys or column names instead of texts."""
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


def name_of(documents: Iterable[str]) -> str:
    """A name such as "a.txt, b.txt". It has no folders in it, because exports publish it."""
    return documents.name if isinstance(documents, Documents) else ""


def cleaning_of(documents: Iterable[str]) -> list[str]:
    """The names of the cleaning rules that the documents went through."""
    return documents.options.cleaning.names() if isinstance(documents, Documents) else []


def _numbered(texts: Iterable[str]) -> Iterator[Batch]:
    first = 0
    for some in blocks_of(texts, BATCH_CHARS):
        yield Batch(range(first, first + len(some)), some)
        first += len(some)


def _names_a_path(document: object) -> bool:
    # Unlike Path.exists, this does not raise on a text that is too long for a file name.
    return isinstance(document, str) and os.path.exists(document)  # noqa: PTH110
