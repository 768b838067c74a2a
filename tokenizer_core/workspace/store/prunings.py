"""Prunings of a base on one corpus: each has its audit and zip, and its tokenizer is a run."""

from dataclasses import dataclass
from pathlib import Path

from tokenizer_core.adapting.pruning import Pruning, PruningResult
from tokenizer_core.base import storage
from tokenizer_core.base.errors import say
from tokenizer_core.formats.exporting import zipped
from tokenizer_core.workspace.store.home import Workspace, load_if_there
from tokenizer_core.workspace.store.runs import Run

_RESULT_FILE = "outcome.json"
OUTDATED = say(
    "An earlier version pruned this tokenizer on nine tenths of the corpus, so it may lack tokens "
    "that the rest uses. Prune its base again, on the Extend page; this run stays."
)


@dataclass(frozen=True)
class PruningRequest:
    corpus: str
    base: str
    keep: int

    @property
    def run_id(self) -> str:
        return storage.fingerprint(self.corpus, self.base, self.keep, "prune", "all text")


class EarlierRequest(PruningRequest):
    """The same request as version 0.1 stored it, which never counted the held-out text.

    Its run keeps its own id, since a model may have been resized to that vocabulary.
    """

    @property
    def run_id(self) -> str:
        return storage.fingerprint(self.corpus, self.base, self.keep, "prune")


def _folder(workspace: Workspace, corpus_id: str, run_id: str) -> Path:
    return workspace.folder("corpora", corpus_id) / "prunings" / run_id


def is_outdated(workspace: Workspace, run: Run) -> bool:
    """Whether the run is a pruning that never counted the held-out text."""
    if run.origin or run.on_all_text or not run.corpus:
        return False
    return _folder(workspace, run.corpus, run.id).exists()


def zip_of(workspace: Workspace, request: PruningRequest) -> Path:
    return _folder(workspace, request.corpus, request.run_id) / "pruned.zip"


def result_of(workspace: Workspace, request: PruningRequest) -> PruningResult | None:
    path = zip_of(workspace, request)
    return load_if_there(path.with_name(_RESULT_FILE), PruningResult) if path.exists() else None


def save(workspace: Workspace, request: PruningRequest, pruning: Pruning) -> None:
    path = zip_of(workspace, request)
    storage.remove_folder(path.parent)  # If there is one, it is damaged.
    with storage.new_folder(path.parent) as folder:
        storage.write_bytes(folder / path.name, zipped(pruning.tokenizer, pruning.files))
        storage.save(folder / _RESULT_FILE, pruning.result)
