"""Corpora in a workspace. The text of one never changes: other files or options make another."""

import time
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import xxhash

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus.options import ReadOptions
from tokenizer_core.reading.files import File, joined_names, list_files, printable
from tokenizer_core.reading.report import ReadingReport
from tokenizer_core.reading.splits import SplitChoice
from tokenizer_core.workspace.sharing import quota
from tokenizer_core.workspace.store import preferences
from tokenizer_core.workspace.store.home import StoredFile, Workspace, load_if_there

READER_REVISION = 2
_REVISED_FORMATS = {
    "html",
    "mhtml",
    "xml",
    "epub",
    "docx",
    "pdf",
    "xlsx",
    "xls",
    "srt",
    "vtt",
    "ass",
}
"""Those whose text has changed since the first revision."""


@dataclass(frozen=True)
class StoredCorpus:
    id: str
    name: str
    created: float
    files: tuple[StoredFile, ...]
    options: ReadOptions
    role: str = "train"
    """ "train" has a tenth held out; "test" and "gold" are test text throughout."""
    sample: str | None = None
    test: str | None = None
    gold: str | None = None
    """The corpora that the user chose to measure this one's runs on."""


def store_upload(workspace: Workspace, name: str, data: bytes) -> StoredFile:
    digest = xxhash.xxh3_128_hexdigest(data)
    path = workspace.folder("uploads", digest)
    if not path.exists():
        if refusal := quota.refusal(workspace, len(data)):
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
    """Whether the files that it names by their path are as they were when it was added."""
    return all(_stamp(Path(file.path)) == file.stamp for file in corpus.files if file.path)


def add(
    workspace: Workspace,
    files: Sequence[StoredFile],
    options: ReadOptions | None = None,
    *,
    role: str = "train",
    sample: str | None = None,
) -> StoredCorpus:
    """The same files and options again give the corpus that is already there, with its runs."""
    options = options or ReadOptions()
    id_ = storage.fingerprint(
        [*map(storage.non_defaults, files)], storage.non_defaults(options), role
    )
    if _was_read_otherwise(workspace, id_, options):
        id_ = storage.fingerprint(id_, READER_REVISION)
    name = joined_names([file.name for file in files])
    if (corpus := get(workspace, id_)) is None:
        corpus = StoredCorpus(id_, name, time.time(), tuple(files), options, role, sample)
        save(workspace, corpus)
    return corpus


@dataclass(frozen=True)
class _Reported:
    report: ReadingReport
    revision: int = 1


def _was_read_otherwise(workspace: Workspace, id_: str, options: ReadOptions) -> bool:
    """Version 0.1 read splits and documents differently. Its corpus stays, beside a new one."""
    reading = load_if_there(workspace.folder("corpora", id_) / "read" / "reading.json", _Reported)
    if reading is None or reading.revision == READER_REVISION:
        return False
    files = [file for file in reading.report.files if file.documents]
    names = [file.name for file in files]
    has_other_splits = any(map(SplitChoice(options.split, names).reason_to_skip, names))
    return has_other_splits or any(file.format in _REVISED_FORMATS for file in files)


def save(workspace: Workspace, corpus: StoredCorpus) -> None:
    storage.save(workspace.folder("corpora", corpus.id) / "corpus.json", corpus)


def get(workspace: Workspace, id_: str) -> StoredCorpus | None:
    try:
        return storage.load(workspace.folder("corpora", id_) / "corpus.json", StoredCorpus)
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
    """The corpora whose record cannot be read: True if a later release wrote it, else damaged."""
    found = {}
    for id_ in workspace.names("corpora"):
        try:
            storage.load(workspace.folder("corpora", id_) / "corpus.json", StoredCorpus)
        except InputError as error:
            found[id_] = not isinstance(error, storage.DamagedError)
        except FileNotFoundError:
            continue
    return found


def with_options(workspace: Workspace, corpus: StoredCorpus, options: ReadOptions) -> StoredCorpus:
    other = add(workspace, corpus.files, options, role=corpus.role, sample=corpus.sample)
    other = replace(other, test=other.test or corpus.test, gold=other.gold or corpus.gold)
    save(workspace, other)
    return other


def files_of(workspace: Workspace, corpus: StoredCorpus) -> list[File]:
    files = []
    for file in corpus.files:
        if file.upload:
            files.append(
                File.at(workspace.folder("uploads", file.upload), file.name, root="uploads")
            )
        elif file.path and not workspace.shared:
            files += list_files([Path(file.path)])
    return files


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
    """Delete these uploads, but for those that a corpus or the parallel text holds."""
    if unreadable(workspace):  # An unreadable corpus may hold any of them.
        return
    held = [file for corpus in list_all(workspace) for file in corpus.files]
    for name in released - {file.upload for file in (*held, *preferences.of(workspace).parallel)}:
        if name:
            with suppress(OSError):  # Windows keeps one that is being read. It goes later.
                workspace.folder("uploads", name).unlink()
