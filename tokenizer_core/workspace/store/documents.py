"""A stored corpus as it was read: its documents, split once, so that all its runs compare."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from tokenizer_core.analysis.preparation import HeldOut
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError
from tokenizer_core.base.progress import Progress, Stage, at_stage
from tokenizer_core.corpus.holdout import Holdout
from tokenizer_core.corpus.overlap import SeenLines
from tokenizer_core.corpus.places import Placed
from tokenizer_core.corpus.profile import Profile, Profiler
from tokenizer_core.corpus.reader import Corpus, Documents, upload_corpus
from tokenizer_core.counting.folding import reporting
from tokenizer_core.reading.labels import labelled, language_of
from tokenizer_core.reading.report import ReadingReport
from tokenizer_core.workspace.store import corpora
from tokenizer_core.workspace.store.corpora import StoredCorpus
from tokenizer_core.workspace.store.home import Workspace, load_if_there

MAX_UNPACKED_BYTES = 8 << 30
MAX_UNPACKED_RATIO = 100
_ALWAYS_UNPACKED_BYTES = 256 << 20


@dataclass(frozen=True)
class Reading:
    """What reading a corpus found."""

    report: ReadingReport
    profile: Profile
    revision: int = 1
    """That of the readers."""


class StoredDocuments(Documents):
    """One side of the split. A JSON line has a document's place, its text, and any language."""

    def __init__(self, workspace: Workspace, corpus_id: str, side: str) -> None:
        self._path = _folder(workspace, corpus_id) / f"{side}.jsonl"
        corpus = corpora.require(workspace, corpus_id)
        self.name = corpus.name
        self.options = corpus.options

    def placed(self) -> Iterator[Placed]:
        size = self._path.stat().st_size
        done = 0
        with self._path.open("rb") as file:
            for line in file:
                self._share_read = (done := done + len(line)) / size
                try:
                    place, text, *language = json.loads(line)
                except (ValueError, TypeError) as error:
                    raise storage.DamagedError(self._path.name) from error
                yield place, labelled(text, *language) if language else text


class AllDocuments(Documents):
    """Both sides of the split."""

    def __init__(self, workspace: Workspace, corpus_id: str) -> None:
        self._sides = [StoredDocuments(workspace, corpus_id, side) for side in ("train", "test")]
        self.name = self._sides[0].name
        self.options = self._sides[0].options

    def placed(self) -> Iterator[Placed]:
        for placed in chain.from_iterable(side.placed() for side in self._sides):
            self._share_read = self._sides[0].share_read
            yield placed


def _folder(workspace: Workspace, corpus_id: str) -> Path:
    return workspace.folder("corpora", corpus_id) / "read"


def reading_of(workspace: Workspace, corpus_id: str) -> Reading | None:
    return load_if_there(_folder(workspace, corpus_id) / "reading.json", Reading)


def refused_report(workspace: Workspace, corpus_id: str) -> ReadingReport | None:
    """The report of a reading that failed. A page offers the fields that it names."""
    return load_if_there(workspace.folder("corpora", corpus_id) / "refused.json", ReadingReport)


def seen_lines(workspace: Workspace, corpus_id: str) -> SeenLines:
    return SeenLines(np.load(_folder(workspace, corpus_id) / "lines.npy", allow_pickle=False))


def training_text(workspace: Workspace, corpus_id: str) -> StoredDocuments:
    return StoredDocuments(workspace, corpus_id, "train")


def test_text(workspace: Workspace, corpus_id: str, test_id: str | None = None) -> Iterable[str]:
    """The documents of the corpus `test_id`, or else those held out of `corpus_id`."""
    if test_id:
        return StoredDocuments(workspace, test_id, "test")
    return HeldOut(StoredDocuments(workspace, corpus_id, "test"))


def source_of(workspace: Workspace, corpus: StoredCorpus) -> Corpus:
    """Its files, to be read with its options."""
    files = corpora.files_of(workspace, corpus)
    limit = None
    if any(file.upload for file in corpus.files):
        packed = sum(file.size for file in files)
        limit = min(MAX_UNPACKED_BYTES, max(_ALWAYS_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed))
    return upload_corpus(files, corpus.options, limit)


def forget(workspace: Workspace, corpus_id: str) -> None:
    storage.remove_folder(_folder(workspace, corpus_id))


def read(workspace: Workspace, corpus_id: str, step: str, progress: Progress) -> None:
    """Read the corpus's files into its two sides, unless that has been done."""
    corpus = corpora.require(workspace, corpus_id)
    if reading_of(workspace, corpus.id):
        return
    forget(workspace, corpus.id)  # If there is a reading, it is damaged.
    source = source_of(workspace, corpus)
    profiler = Profiler()
    holdout = Holdout()
    seen = SeenLines()
    documents = profiler.watch(reporting(source, at_stage(Stage.READING, [step], progress)))
    with storage.new_folder(_folder(workspace, corpus.id)) as folder:
        try:
            if corpus.role == "train":
                training = chain(holdout.read(documents), holdout.finish())
                _write(folder / "train.jsonl", seen.watch(training))
                with storage.synced(folder / "lines.npy") as file:
                    np.save(file, seen.hashes())
                documents = enumerate(holdout.test)
            _write(folder / "test.jsonl", documents)
        except InputError:
            storage.save(folder.parent / "refused.json", source.report)
            raise
        reading = Reading(source.report, profiler.profile(), corpora.READER_REVISION)
        storage.save(folder / "reading.json", reading)


def _write(path: Path, documents: Iterable[Placed]) -> None:
    with storage.synced(path) as file:
        for place, document in documents:
            value = [place, document, *filter(None, [language_of(document)])]
            file.write(json.dumps(value, ensure_ascii=False).encode() + b"\n")
