"""A stored corpus as it was read: its documents, split once, so that all its runs compare."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tokenizer_core import storage
from tokenizer_core.corpus.holdout import Holdout, SeenLines
from tokenizer_core.corpus.languages import labelled, language_of
from tokenizer_core.corpus.profile import Profile, Profiler
from tokenizer_core.corpus.reader import ReadingReport, share_read, upload_corpus
from tokenizer_core.errors import InputError
from tokenizer_core.progress import Progress, reporting
from tokenizer_core.workspace import corpora
from tokenizer_core.workspace.corpora import StoredCorpus
from tokenizer_core.workspace.home import Workspace, load_if_there

MAX_UNPACKED_BYTES = 8 << 30
MAX_UNPACKED_RATIO = 100
_ALWAYS_UNPACKED_BYTES = 256 << 20


@dataclass(frozen=True)
class Reading:
    report: ReadingReport
    profile: Profile
    test_documents: int


class StoredDocuments:
    """The documents of one side of the split, a JSON line each: text, or text and language."""

    def __init__(self, workspace: Workspace, corpus_id: str, side: str) -> None:
        self._path = _folder(workspace, corpus_id) / f"{side}.jsonl"
        self.share_read = 0.0

    def __iter__(self) -> Iterator[str]:
        size, done = self._path.stat().st_size, 0
        with self._path.open("rb") as file:
            for line in file:
                self.share_read = (done := done + len(line)) / size
                value = json.loads(line)
                yield value if isinstance(value, str) else labelled(*value)


def _folder(workspace: Workspace, corpus_id: str) -> Path:
    return workspace.folder("corpora", corpus_id) / "read"


def reading_of(workspace: Workspace, corpus_id: str) -> Reading | None:
    return load_if_there(_folder(workspace, corpus_id) / "reading.json", Reading)


def refused_report(workspace: Workspace, corpus_id: str) -> ReadingReport | None:
    """How far a reading that failed got: enough to offer the fields that it saw."""
    return load_if_there(workspace.folder("corpora", corpus_id) / "refused.json", ReadingReport)


def seen_lines(workspace: Workspace, corpus_id: str) -> SeenLines:
    return SeenLines(np.load(_folder(workspace, corpus_id) / "lines.npy", allow_pickle=False))


def read(workspace: Workspace, corpus: StoredCorpus, step: str, progress: Progress) -> None:
    if reading_of(workspace, corpus.id):
        return
    files, limit = corpora.files_of(workspace, corpus), None
    if any(file.upload for file in corpus.files):
        packed = sum(file.path.stat().st_size for file in files)
        limit = min(MAX_UNPACKED_BYTES, max(_ALWAYS_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed))
    source = upload_corpus(files, corpus.options, limit)
    profiler, holdout, seen = Profiler(), Holdout(), SeenLines()
    documents = profiler.watch(reporting(source, lambda: share_read(source), [step], progress))
    with storage.new_folder(_folder(workspace, corpus.id)) as folder:
        try:
            if corpus.role == "train":
                _write(folder / "train.jsonl", seen.watch(holdout.training(documents)))
                np.save(folder / "lines.npy", seen.hashes())
            tests = _write(
                folder / "test.jsonl", holdout.test if corpus.role == "train" else documents
            )
        except InputError:
            storage.save(folder.parent / "refused.json", source.report)
            raise
        storage.save(folder / "reading.json", Reading(source.report, profiler.profile(), tests))


def _write(path: Path, documents: Iterable[str]) -> int:
    written = 0
    with storage.synced(path) as file:
        for document in documents:
            value = [document, language] if (language := language_of(document)) else document
            file.write(json.dumps(value, ensure_ascii=False).encode() + b"\n")
            written += 1
    return written
