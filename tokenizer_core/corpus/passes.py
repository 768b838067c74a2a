"""A corpus pass: reading all documents into an accumulator, in this process or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from tokenizer_core.base.batches import batches
from tokenizer_core.base.cluster import Cluster
from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.corpus import Corpus, Documents, batches_of
from tokenizer_core.corpus.documents import Batch
from tokenizer_core.corpus.file_splits import (
    FileSplit,
    FileSplitReader,
    ReadingLog,
)
from tokenizer_core.corpus.files import list_files

Reporter = Callable[[float | None], None]
"""A callback for progress. It gets the fraction that has been read, or None if that is unknown."""

_SENT_CHARACTERS = 4_000_000
_REPORT_CHARACTERS = 100_000


class Accumulator(Protocol):
    """A result that is built up from documents, such as counts or metrics.

    On a cluster, each task fills a `fresh` one, and their summaries are merged in the order of the
    corpus. That must give the same result as reading all documents into one accumulator.
    """

    def read(self, batches: Iterable[Batch]) -> None: ...

    def fresh(self) -> Self:
        """An empty accumulator for a task. It may carry over thresholds from this one."""

    def summary(self) -> Any:
        """What a worker sends back to be merged."""

    def merge(self, summary: Any) -> None: ...


def accumulate(
    total: Accumulator,
    documents: Iterable[str],
    cluster: Cluster | None,
    report: Reporter,
    by_language: bool = False,
) -> None:
    """Read all of `documents` into `total`.

    A cluster's workers read the files themselves if they can. Otherwise this process reads them,
    and sends the batches.
    """
    if cluster is None:
        total.read(reporting(documents, report, by_language))
    elif isinstance(documents, Corpus) and _workers_can_read(documents):
        _accumulate_files(total, documents, by_language, cluster, report)
    else:
        read = reporting(documents, report, by_language)
        parts = batches(read, lambda batch: batch.size, _SENT_CHARACTERS)
        for summary in cluster.map(_read_batches, ((total.fresh(), part) for part in parts)):
            total.merge(summary)


def reporting(
    documents: Iterable[str], report: Reporter, by_language: bool = False
) -> Iterator[Batch]:
    """Yield the batches of `documents`, and report progress as they are taken."""
    unreported = _REPORT_CHARACTERS
    for batch in batches_of(documents, by_language):
        unreported += batch.size
        if unreported >= _REPORT_CHARACTERS:
            unreported = 0
            report(documents.share_read if isinstance(documents, Documents) else None)
        yield batch


def _workers_can_read(corpus: Corpus) -> bool:
    """Workers cannot open a pipe or a table, or tell that a line repeats one in another's part."""
    return not any(
        file.table
        or corpus.options_of(file.source).cleaning.drop_repeated
        or (isinstance(file.location, Path) and not file.location.is_file())
        for file in corpus.files
    )


def _read_batches(task: tuple[Accumulator, list[Batch]]) -> Any:
    part, sent = task
    part.read(sent)
    return part.summary()


@dataclass(frozen=True)
class _Task:
    """The file splits that one worker reads, and the accumulator that it fills."""

    part: Accumulator
    file_splits: list[FileSplit]
    length: int


def _accumulate_files(
    total: Accumulator, corpus: Corpus, by_language: bool, cluster: Cluster, report: Reporter
) -> None:
    file_splits = list(corpus.file_splits(by_language))
    length = FileSplitReader().document_length(file_splits)
    size = sum(file_split.size for file_split in file_splits)
    # Small files share a task, but not so many that one worker gets all of a small corpus.
    groups = batches(
        file_splits, lambda file_split: file_split.size, min(limits.FILE_SPLIT_BYTES, size // 16)
    )
    tasks = (_Task(total.fresh(), group, length) for group in groups)
    log = ReadingLog()
    done = 0
    report(0)
    for summary, task_log, bytes_read in cluster.map(_read_file_splits, tasks):
        total.merge(summary)
        log.add(task_log)
        done += bytes_read
        report(done / (size or 1))
    corpus.finish_pass(log)


def _read_file_splits(task: _Task) -> tuple[Any, ReadingLog, int]:
    for file_split in task.file_splits:
        _check_reachable(file_split)
    reader = FileSplitReader()
    task.part.read(reader.batches(task.file_splits, task.length))
    return task.part.summary(), reader.log, reader.bytes_read


def _check_reachable(file_split: FileSplit) -> None:
    """Refuse to go on if this worker does not see the file, or sees one of another size."""
    with suppress(InputError, OSError):
        if [file.size for file in list_files([file_split.file.location])] == [file_split.file.size]:
            return
    raise InputError(
        "A worker cannot reach {file}, or finds another file there. Put the corpus where every "
        "worker has it under the same path or URL.",
        file=file_split.file.name,
    )
