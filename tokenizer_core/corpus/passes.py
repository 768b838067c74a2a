"""A pass over a corpus that adds up one result: in this process, or in parts on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from tokenizer_core.base.cluster import Cluster
from tokenizer_core.base.errors import InputError
from tokenizer_core.base.processes import batches
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.corpus import Corpus, Documents, batches_of
from tokenizer_core.corpus.documents import Batch
from tokenizer_core.corpus.file_splits import (
    FileSplit,
    FileSplitReader,
    ReadingLog,
    ReadOptions,
    file_splits_of,
)
from tokenizer_core.corpus.files import list_files

Reporter = Callable[[float | None], None]
"""It is called with the share that has been read, or with None if that is unknown."""

_SENT_CHARACTERS = 4_000_000
_REPORT_CHARACTERS = 100_000


class Accumulator(Protocol):
    """A result that adds up. Merging the parts must give the same as reading all the documents."""

    def read(self, batches: Iterable[Batch]) -> None: ...

    def fresh(self) -> Self:
        """An empty one to read a later part. It may know what this one has already ruled out."""

    def summary(self) -> Any:
        """What `merge` needs of it."""

    def merge(self, summary: Any) -> None: ...


def accumulate(
    total: Accumulator,
    documents: Iterable[str],
    cluster: Cluster | None,
    report: Reporter,
    by_language: bool = False,
) -> None:
    """Add all of `documents` to `total`."""
    if cluster is None:
        total.read(reporting(documents, report, by_language))
    elif isinstance(documents, Corpus) and _workers_can_read(documents):
        _accumulate_files(total, documents, documents.options_for(by_language), cluster, report)
    else:
        read = reporting(documents, report, by_language)
        parts = batches(read, lambda batch: batch.size, _SENT_CHARACTERS)
        for summary in cluster.map(_read_sent, ((total.fresh(), part) for part in parts)):
            total.merge(summary)


def reporting(
    documents: Iterable[str], report: Reporter, by_language: bool = False
) -> Iterator[Batch]:
    """The batches of `documents`, reporting progress as they are taken."""
    unreported = _REPORT_CHARACTERS
    for batch in batches_of(documents, by_language):
        unreported += batch.size
        if unreported >= _REPORT_CHARACTERS:
            unreported = 0
            report(documents.share_read if isinstance(documents, Documents) else None)
        yield batch


def _workers_can_read(corpus: Corpus) -> bool:
    """Workers cannot open a pipe, nor know whether a line came before in another's part."""
    paths = (file.location for file in corpus.files if isinstance(file.location, Path))
    return not corpus.options.cleaning.drop_repeated and all(path.is_file() for path in paths)


def _read_sent(task: tuple[Accumulator, list[Batch]]) -> Any:
    part, sent = task
    part.read(sent)
    return part.summary()


@dataclass(frozen=True)
class _Task:
    part: Accumulator
    sections: list[FileSplit]
    options: ReadOptions
    length: int


def _accumulate_files(
    total: Accumulator, corpus: Corpus, options: ReadOptions, cluster: Cluster, report: Reporter
) -> None:
    sections = list(file_splits_of(corpus.files, options))
    length = FileSplitReader(options).document_length(sections)
    size = sum(section.size for section in sections)
    # Small files share a task, but not so many that one worker gets all of a small corpus.
    groups = batches(
        sections, lambda section: section.size, min(limits.FILE_SPLIT_BYTES, size // 16)
    )
    tasks = (_Task(total.fresh(), group, options, length) for group in groups)
    log = ReadingLog()
    done = 0
    report(0)
    for summary, task_log, bytes_read in cluster.map(_read_sections, tasks):
        total.merge(summary)
        log.add(task_log)
        done += bytes_read
        report(done / (size or 1))
    corpus.finish_pass(log)


def _read_sections(task: _Task) -> tuple[Any, ReadingLog, int]:
    for section in task.sections:
        _check_reach(section)
    reader = FileSplitReader(task.options)
    task.part.read(reader.batches(task.sections, task.length))
    return task.part.summary(), reader.log, reader.bytes_read


def _check_reach(section: FileSplit) -> None:
    with suppress(InputError, OSError):
        if [file.size for file in list_files([section.file.location])] == [section.file.size]:
            return
    raise InputError(
        "A worker cannot reach {file}, or finds another file there. Put the corpus where every "
        "worker has it under the same path or URL.",
        file=section.file.name,
    )
