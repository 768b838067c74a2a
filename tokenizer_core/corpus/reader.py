"""A corpus: files that are read again, as a stream of documents, each time they are needed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from tokenizer_core.corpus import fields, plain_text
from tokenizer_core.corpus.cleaning import Cleaner, RuleReport
from tokenizer_core.corpus.decoding import NotTextError, checked_text
from tokenizer_core.corpus.file_reader import read_file
from tokenizer_core.corpus.languages import labelled, language_from_name, language_of, like
from tokenizer_core.corpus.lines import lines_of, whole_lines
from tokenizer_core.corpus.options import ReadOptions
from tokenizer_core.corpus.report import FileReport
from tokenizer_core.corpus.sources import (
    File,
    Source,
    Unpacker,
    joined_names,
    list_files,
    printable,
)
from tokenizer_core.errors import InputError, Message, say

PathLike = str | os.PathLike[str]
_Piece = tuple[FileReport, str, bool]
"""A file, some of its text, and whether that is a finished document."""


@dataclass
class ReadingReport:
    files: list[FileReport] = field(default_factory=list)
    cleaning: list[RuleReport] = field(default_factory=list)
    first_lines: list[tuple[str, str | None]] = field(default_factory=list)
    """Each before and after cleaning; None for one that was dropped."""

    def notes(self) -> list[tuple[str, Message]]:
        """Everything that was left out or changed, with the name of its file."""
        return [(file.name, note) for file in self.files for note in file.all_notes()]


class Corpus:
    """Iterating gives the documents of one or more files or folders."""

    def __init__(
        self, paths: PathLike | Iterable[PathLike], options: ReadOptions | None = None
    ) -> None:
        paths = [paths] if isinstance(paths, str | os.PathLike) else paths
        given = [Path(path).expanduser() for path in paths]
        self._files = list_files(given)
        self._name = joined_names([printable(path.absolute().name) for path in given])
        self._options = options or ReadOptions()
        self._max_unpacked: int | None = None
        self._done = 0.0
        self.report = ReadingReport()
        """Of the latest pass, and complete once that has ended."""

    def __iter__(self) -> Iterator[str]:
        self.report = ReadingReport()
        cleaner = Cleaner(self._options.cleaning)
        any_text, blank, names = False, [], dict(self._options.language_names)
        for report, document in _documents(self._pieces(cleaner), self._options.by_language):
            if self._options.by_language:
                found = language_of(document) or report.language or ""
                document = labelled(document, names.get(found, found))
            report.documents += 1
            any_text = any_text or not document.isspace()
            # A blank file is refused before any of it has been handed on.
            blank.append(document)
            if any_text or len(blank) > 1000:
                yield from blank
                blank.clear()
        self.report.cleaning, self.report.first_lines = cleaner.report(), cleaner.first_lines
        if not any_text:
            raise self._no_text()
        self._check_fields()

    def _pieces(self, cleaner: Cleaner) -> Iterator[_Piece]:
        unpacker = Unpacker(self._max_unpacked)
        total, done = sum(file.path.stat().st_size for file in self._files) or 1, 0
        for file in self._files:
            with file.path.open("rb") as stream:
                seekable = stream.seekable()
                for source in unpacker.open(stream, file.name, file.named):
                    for count, piece in enumerate(self._read(source, file, cleaner)):
                        if seekable and (not piece[2] or count % 256 == 0):
                            self._done = min(1, (done + stream.tell()) / total)
                        yield piece
            done += file.path.stat().st_size

    def _read(self, source: Source, file: File, cleaner: Cleaner) -> Iterator[_Piece]:
        report = FileReport(source.name)
        self.report.files.append(report)
        if self._options.by_language:
            report.language = file.group or language_from_name(source.name)
        by_line = self._options.document == "line"
        try:
            texts = read_file(source, self._options, report)
            flowing = report.format == "text"
            if flowing and by_line:
                texts = lines_of(texts, source.name)
            elif flowing and cleaner.active:
                texts = whole_lines(texts, source.name)
            if cleaner.active:
                texts = (like(text, cleaner.text(text)) for text in texts)
            if by_line and not flowing:
                texts = (like(text, line) for text in texts for line in text.split("\n"))
            finished = by_line or not flowing
            yield from ((report, t, finished) for t in texts if (t.strip() if finished else t))
        except NotTextError as error:
            if source.named:
                raise
            report.format, report.skipped, report.skipped_count = None, [], 0
            report.note(error.message)

    def _no_text(self) -> InputError:
        files = self.report.files
        if any(rule.lines for rule in self.report.cleaning):
            return InputError("The cleaning rules leave no text. Loosen or remove one.")
        if passed_over := [file for file in files if file.format is None]:
            return InputError(passed_over[0].notes[-1])
        if skipped := [file for file in files if file.skipped]:
            return InputError(
                "No record of {file} holds any text. Check the file from line {line}, or choose "
                "another field (--text-field).",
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
        asked = [*self._options.text_fields, *filter(None, [self._options.language_field])]
        if missing := fields.unmatched(asked, present):
            if present:
                raise fields.no_such_field(files[0].name, present, missing)
            files[0].note(say("It is plain text, which has no fields: all of it was read."))


def upload_corpus(files: list[File], options: ReadOptions, max_unpacked: int | None) -> Corpus:
    """A corpus whose files go by other names than those they are stored under."""
    corpus = Corpus([], options)
    corpus._files, corpus._max_unpacked = files, max_unpacked
    return corpus


def label_languages(documents: Iterable[str]) -> None:
    """Have a Corpus tell its languages apart, as weighting them needs."""
    if isinstance(documents, Corpus):
        documents._options = replace(documents._options, by_language=True)


def share_read(documents: Iterable[str]) -> float | None:
    """How far the current pass over a corpus is; None for documents from anywhere else."""
    return documents._done if isinstance(documents, Corpus) else None


def name_of(documents: Iterable[str]) -> str:
    """ "a.txt, b.txt" for a Corpus: names without folders, since they travel with exports."""
    return documents._name if isinstance(documents, Corpus) else ""


def documents_of(documents: Iterable[str]) -> Iterable[str]:
    """Catch the slip that would otherwise make each letter of a file name a document."""
    if isinstance(documents, str | os.PathLike):
        raise InputError("Pass Corpus(path) to read files, or a list of texts; not one string.")
    return documents if isinstance(documents, Corpus) else map(checked_text, documents)


def _documents(pieces: Iterator[_Piece], short: bool) -> Iterator[tuple[FileReport, str]]:
    """Documents are sized by characters, not file sizes, so no encoding or packing moves them."""
    head, size = [], 0
    for piece in pieces:
        head.append(piece)
        if (size := size + len(piece[1])) >= plain_text.SMALL_CORPUS_CHARS:
            break
    # Short where languages are told apart, so that a small one has enough to hold some out.
    length = plain_text.document_length(size) // (8 if short else 1) or 1
    current, cutter = FileReport(""), plain_text.Cutter(length)
    for report, text, finished in chain(head, pieces, [(FileReport(""), "", False)]):
        if report is not current:
            yield from ((current, document) for document in cutter.feed("", last=True))
            if cutter.cut_a_line:
                limit = plain_text.LONG_LINE_CHARS
                current.note(say("Lines over {limit:,} characters were cut up.", limit=limit))
            current, cutter = report, plain_text.Cutter(length)
        for document in [text] if finished else cutter.feed(text):
            yield report, document
