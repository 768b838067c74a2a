"""The corpora of a workspace: their uploads, the documents read from them, and their size curves.

A corpus's id is a hash of its files and reading options. Its text never changes once it has been
read: other files or options make another corpus.
"""

import json
import time
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import xxhash

from tokenizer_app.workspace import home, limits, runs
from tokenizer_app.workspace.home import (
    StoredFile,
    Workspace,
    load_if_there,
    load_record,
    save_record,
)
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError
from tokenizer_core.base.progress import Progress, Stage, at_stage
from tokenizer_core.corpus.corpus import Corpus, Documents, upload_corpus
from tokenizer_core.corpus.documents import Batch, Document, batched, unbatched
from tokenizer_core.corpus.file_splits import ReadOptions
from tokenizer_core.corpus.files import RECIPE_FILE, File, joined_names, list_files, printable
from tokenizer_core.corpus.holdout import HeldOut, Holdout
from tokenizer_core.corpus.passes import reporting
from tokenizer_core.corpus.profile import Profile, Profiler
from tokenizer_core.corpus.report import ReadingReport
from tokenizer_core.corpus.sampling import SeenLines
from tokenizer_core.corpus.sources import Source, listed
from tokenizer_core.evaluation.comparison import shares_of_test
from tokenizer_core.evaluation.sweep import CurveResult
from tokenizer_core.training.recipe import Recipe

MAX_UNPACKED_BYTES = 8 << 30
MAX_UNPACKED_RATIO = 100
_ALWAYS_UNPACKED_BYTES = 256 << 20

SharePairs = tuple[tuple[str, float], ...]
"""Each source's name and share, as a job holds them."""


@dataclass(frozen=True)
class StoredCorpus:
    id: str
    name: str
    created: float
    files: tuple[StoredFile, ...]
    options: ReadOptions
    role: str = "train"
    """A "train" corpus has a tenth held out. A "test" or "gold" corpus is all test text."""
    sample: str | None = None
    """The name of the built-in sample corpus that it was made from, if any."""
    test: str | None = None
    gold: str | None = None
    """`test` and `gold` are the ids of the corpora that this one's runs are measured on."""
    source_options: tuple[tuple[str, ReadOptions], ...] = ()
    """The sources of its recipe, with their own options. `options` then override those."""


@dataclass(frozen=True)
class Reading:
    """What was found when the corpus was read."""

    report: ReadingReport
    profile: Profile
    successor: str | None = None
    """Set if reading its files again would give other text: the id for the corpus of that text."""


def store_upload(workspace: Workspace, name: str, data: bytes) -> StoredFile:
    digest = xxhash.xxh3_128_hexdigest(data)
    path = workspace.folder("uploads", digest)
    if not path.exists():
        if refusal := limits.quota_refusal(workspace, len(data)):
            raise InputError(refusal)
        storage.write_bytes(path, data)
    return StoredFile(printable(name), upload=digest)


def refer_to_path(workspace: Workspace, text: str) -> StoredFile:
    if workspace.shared:
        raise InputError("A shared server does not read files by path. Upload them instead.")
    # File managers copy a path with quotes around it.
    path = Path(text.strip().strip("\"'")).expanduser().absolute()
    return StoredFile(path.name, path=str(path), stamp=_stamp(path))


def _stamp(path: Path) -> str:
    return storage.fingerprint([(f.name, f.size, f.modified) for f in list_files([path])])


def has_same_files(corpus: StoredCorpus) -> bool:
    """Whether the files that the corpus names by path are unchanged since it was added."""
    return all(_stamp(Path(file.path)) == file.stamp for file in corpus.files if file.path)


def add(
    workspace: Workspace,
    files: Sequence[StoredFile],
    options: ReadOptions | None = None,
    *,
    role: str = "train",
    sample: str | None = None,
    source_options: tuple[tuple[str, ReadOptions], ...] = (),
) -> StoredCorpus:
    """Store a corpus. The same files and options give the existing one, with its runs."""
    options = options or ReadOptions()
    by_source = [(name, storage.non_defaults(own)) for name, own in source_options]
    id_ = storage.fingerprint(
        [*map(storage.non_defaults, files)], storage.non_defaults(options), role, *by_source
    )
    if (reading := reading_of(workspace, id_)) and reading.successor:
        id_ = reading.successor
    name = joined_names([file.name for file in files])
    if (corpus := get(workspace, id_)) is None:
        corpus = StoredCorpus(
            id_,
            name,
            time.time(),
            tuple(files),
            options,
            role,
            sample,
            source_options=source_options,
        )
        save(workspace, corpus)
    return corpus


def save(workspace: Workspace, corpus: StoredCorpus) -> None:
    save_record(workspace.folder("corpora", corpus.id) / "corpus.json", corpus)


def get(workspace: Workspace, id_: str) -> StoredCorpus | None:
    try:
        return load_record(workspace.folder("corpora", id_) / "corpus.json", StoredCorpus)
    except (InputError, FileNotFoundError):
        return None


def require(workspace: Workspace, id_: str) -> StoredCorpus:
    if (corpus := get(workspace, id_)) is None:
        raise InputError("That corpus has been deleted. Add it again.")
    return corpus


def list_all(workspace: Workspace) -> list[StoredCorpus]:
    every = workspace.records("corpora", "corpus.json", StoredCorpus)
    return sorted(every, key=lambda corpus: corpus.created)


def unreadable(workspace: Workspace) -> dict[str, bool]:
    """The ids of unreadable corpora: True if a later release wrote it, False if it is damaged."""
    found = {}
    for id_ in workspace.names("corpora"):
        try:
            load_record(workspace.folder("corpora", id_) / "corpus.json", StoredCorpus)
        except InputError as error:
            found[id_] = not isinstance(error, storage.DamagedError)
        except FileNotFoundError:
            continue
    return found


def with_options(workspace: Workspace, corpus: StoredCorpus, options: ReadOptions) -> StoredCorpus:
    """The corpus of the same files with other reading options. It keeps test files and recipe."""
    other = add(
        workspace,
        corpus.files,
        options,
        role=corpus.role,
        sample=corpus.sample,
        source_options=corpus.source_options,
    )
    with suppress(FileNotFoundError):
        recipe = storage.read_bytes(recipe_path(workspace, corpus.id))
        storage.write_bytes(recipe_path(workspace, other.id), recipe)
    other = replace(other, test=other.test or corpus.test, gold=other.gold or corpus.gold)
    save(workspace, other)
    return other


def recipe_path(workspace: Workspace, corpus_id: str) -> Path:
    """The recipe that the corpus was added with, if it was. It names no files."""
    return workspace.folder("corpora", corpus_id) / RECIPE_FILE


def options_by_source(corpus: StoredCorpus) -> dict[str, ReadOptions]:
    return {name: own.changed(**corpus.options.keywords()) for name, own in corpus.source_options}


def files_of(workspace: Workspace, corpus: StoredCorpus) -> list[File]:
    files = []
    for file in corpus.files:
        found = []
        if file.upload:
            found = [File.at(workspace.folder("uploads", file.upload), file.name, root="uploads")]
        elif file.path and not workspace.shared:
            found = listed(Path(file.path), is_one_of_several=len(corpus.files) > 1)
        files += [replace(each, source_name=file.source) for each in found]
    return files


def source_of(workspace: Workspace, corpus: StoredCorpus) -> Corpus:
    """The corpus's original files with its reading options. Uploads get a limit on unpacking."""
    files = files_of(workspace, corpus)
    limit = None
    if any(file.upload for file in corpus.files):
        packed = sum(file.size for file in files)
        limit = min(MAX_UNPACKED_BYTES, max(_ALWAYS_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed))
    return upload_corpus(files, corpus.options, limit, options_by_source(corpus))


def read_documents(workspace: Workspace, corpus_id: str, step: str, progress: Progress) -> None:
    """Read the corpus's files and store its training and test documents, unless that is done."""
    corpus = require(workspace, corpus_id)
    if reading_of(workspace, corpus.id):
        return
    forget_documents(workspace, corpus.id)  # Any that are still there have a damaged record.
    source = source_of(workspace, corpus)
    profiler = Profiler()
    holdout = Holdout()
    seen = SeenLines()
    batches = profiler.watch(reporting(source, at_stage(Stage.READING, [step], progress)))
    write = partial(_write_documents, with_sources=len(source.source_names) > 1)
    with storage.new_folder(_read_folder(workspace, corpus.id)) as folder:
        try:
            if corpus.role == "train":
                write(folder / "train.jsonl", unbatched(seen.watch(holdout.split(batches))))
                with storage.synced(folder / "lines.npy") as file:
                    np.save(file, seen.hashes())
                held = enumerate(unbatched(holdout.batches))
                write(folder / "test.jsonl", ((number, *each[1:]) for number, each in held))
            else:
                write(folder / "test.jsonl", unbatched(batches))
        except InputError:
            save_record(folder.parent / "refused.json", source.report)
            raise
        reading = Reading(source.report, profiler.profile())
        save_record(folder / "reading.json", reading)


def _write_documents(path: Path, documents: Iterable[Document], with_sources: bool) -> None:
    with storage.synced(path) as file:
        for id_, text, source, language in documents:
            labels = [language, source] if with_sources else [language] if language else []
            value = [id_, text, *labels]
            file.write(json.dumps(value, ensure_ascii=False).encode() + b"\n")


def _read_folder(workspace: Workspace, corpus_id: str) -> Path:
    return workspace.folder("corpora", corpus_id) / "read"


def reading_of(workspace: Workspace, corpus_id: str) -> Reading | None:
    return load_if_there(_read_folder(workspace, corpus_id) / "reading.json", Reading)


def refused_report(workspace: Workspace, corpus_id: str) -> ReadingReport | None:
    """The report of a reading that failed, from which a page can offer the files' fields."""
    return load_if_there(workspace.folder("corpora", corpus_id) / "refused.json", ReadingReport)


def seen_lines(workspace: Workspace, corpus_id: str) -> SeenLines:
    return SeenLines(np.load(_read_folder(workspace, corpus_id) / "lines.npy", allow_pickle=False))


class StoredDocuments(Documents):
    """The "train" or "test" side of a corpus.

    A JSON line has an id and a text, then any language, and then the source if there are several.
    """

    def __init__(
        self, workspace: Workspace, corpus_id: str, side: str, shares: SharePairs = ()
    ) -> None:
        self._path = _read_folder(workspace, corpus_id) / f"{side}.jsonl"
        corpus = require(workspace, corpus_id)
        self.name = corpus.name
        self.options = corpus.options
        self.sources = [Source([], options=own) for own in options_by_source(corpus).values()]
        self.source_names = list(source_sizes(workspace, corpus_id))
        self.shares = dict(shares)

    def batches(self, by_language: bool = False) -> Iterator[Batch]:
        return batched(self._documents())

    def _documents(self) -> Iterator[Document]:
        size = self._path.stat().st_size
        done = 0
        with self._path.open("rb") as file:
            for line in file:
                self._share_read = (done := done + len(line)) / size
                try:
                    id_, text, *labels = json.loads(line)
                except (ValueError, TypeError) as error:
                    raise storage.DamagedError(self._path.name) from error
                language, source, *_ = [*map(str, labels), "", ""]
                yield id_, text, source, language


class AllDocuments(Documents):
    """The training documents of a corpus, followed by the held-out ones."""

    def __init__(self, workspace: Workspace, corpus_id: str) -> None:
        self._sides = [StoredDocuments(workspace, corpus_id, side) for side in ("train", "test")]
        self.name = self._sides[0].name
        self.options = self._sides[0].options
        self.sources = self._sides[0].sources

    def batches(self, by_language: bool = False) -> Iterator[Batch]:
        for batch in chain.from_iterable(side.batches() for side in self._sides):
            self._share_read = self._sides[0].share_read
            yield batch


def source_sizes(workspace: Workspace, corpus_id: str) -> dict[str, int]:
    """The characters of each source. It is empty unless the corpus is read and has several."""
    reading = reading_of(workspace, corpus_id)
    return reading.profile.sources if reading and len(reading.profile.sources) > 1 else {}


def training_text(workspace: Workspace, corpus_id: str, shares: SharePairs = ()) -> StoredDocuments:
    return StoredDocuments(workspace, corpus_id, "train", shares)


def test_text(
    workspace: Workspace, corpus_id: str, test_id: str | None = None, shares: SharePairs = ()
) -> Iterable[str]:
    """The documents of the corpus `test_id`, or else those held out of `corpus_id`.

    They carry the weights that their sources have in the figures, given the corpus's `shares`.
    """
    sizes = source_sizes(workspace, corpus_id)
    if test_id:
        test = StoredDocuments(workspace, test_id, "test")
        test.shares = shares_of_test(test, dict(shares), sizes)
        return test
    held = list(StoredDocuments(workspace, corpus_id, "test").batches())
    return HeldOut(held, shares_of_test(None, dict(shares), sizes))


def curve_path(workspace: Workspace, corpus_id: str, recipe: Recipe, test: str | None) -> Path:
    """`test` is the id of the corpus that the curve is measured on, or None for held-out text."""
    name = storage.fingerprint(recipe.kind, recipe.changes(), test)
    return workspace.folder("corpora", corpus_id) / "curves" / f"{name}.json"


def curve_of(
    workspace: Workspace, corpus_id: str, recipe: Recipe, test: str | None
) -> CurveResult | None:
    stored = load_if_there(curve_path(workspace, corpus_id, recipe, test), CurveResult)
    if stored is None or not recipe.word_guided:
        return stored
    # The first releases' points do not say that they are word-guided.
    points = [replace(p, entry=replace(p.entry, word_guided=True)) for p in stored.curve.points]
    return replace(stored, curve=replace(stored.curve, points=points))


def rename_languages(workspace: Workspace, corpus: StoredCorpus, options: ReadOptions) -> None:
    """Documents and results with the old names are deleted, to be made again when needed."""
    save(workspace, replace(corpus, options=options))
    forget_documents(workspace, corpus.id)
    for owner in (corpus.id, runs.PRETRAINED):
        for run in runs.list_for(workspace, owner):
            runs.forget_fairness(workspace, run.id)


def forget_documents(workspace: Workspace, corpus_id: str) -> None:
    storage.remove_folder(_read_folder(workspace, corpus_id))


def remove(workspace: Workspace, id_: str) -> None:
    """Remove a corpus, and then the test corpora and uploads that nothing refers to."""
    gone = [get(workspace, id_)]
    storage.remove_folder(workspace.folder("corpora", id_))
    left = list_all(workspace)
    chosen = {name for corpus in left for name in (corpus.test, corpus.gold)}
    for corpus in [corpus for corpus in left if corpus.role != "train" and corpus.id not in chosen]:
        storage.remove_folder(workspace.folder("corpora", corpus.id))
        gone.append(corpus)
    release_uploads(workspace, {file.upload for corpus in gone if corpus for file in corpus.files})


def release_uploads(workspace: Workspace, released: Set[str | None]) -> None:
    """Delete these uploads, except those that a corpus or the parallel text still uses."""
    if unreadable(workspace):  # An unreadable corpus may use any of them.
        return
    held = [file for corpus in list_all(workspace) for file in corpus.files]
    held += home.preferences_of(workspace).parallel
    for name in filter(None, released - {file.upload for file in held}):
        # Windows cannot delete a file that is being read. `upkeep.tidy` deletes it later.
        with suppress(OSError):
            workspace.folder("uploads", name).unlink()
