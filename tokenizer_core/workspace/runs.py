"""Runs: a trained tokenizer each, with its measurements and exports."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path

from tokenizer_core import storage
from tokenizer_core.analysis.metrics import Measurement
from tokenizer_core.errors import InputError
from tokenizer_core.formats import folder as tokenizer_folder
from tokenizer_core.formats.loading import load
from tokenizer_core.formats.verify import Verification
from tokenizer_core.tokenizer.base import Origin, Tokenizer
from tokenizer_core.training.kinds import KINDS, Kind, color_slot
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.version import __version__
from tokenizer_core.workspace.home import Workspace, load_if_there

MAX_NAME = 60
BROUGHT = ""
"""The corpus of a tokenizer that was brought and not trained. It joins those of every corpus."""
_ADDING = threading.Lock()


@dataclass(frozen=True)
class Run:
    id: str
    corpus: str
    kind: str
    vocab_size: int
    created: float
    seconds: float
    color: int
    origin: Origin | None
    name: str | None = None
    """None until the user renames it, so that a page can name it in its own language."""


@dataclass(frozen=True)
class Trial:
    """What a run is measured on: ids of corpora. With no `test`, the text held out of `corpus`."""

    corpus: str
    test: str | None = None
    gold: str | None = None

    @property
    def key(self) -> str:
        return storage.fingerprint(self.corpus, self.test, self.gold)


@dataclass(frozen=True)
class Result:
    measurement: Measurement
    overlap: float
    """The share of the test lines that the run was trained on."""
    estimated: bool = False
    """Whether the quality estimate, which comes later, has been attempted."""


def id_for(corpus_id: str, kind: Kind, options: TrainOptions) -> str:
    """Training is repeatable, so the same request is the same run."""
    settings = storage.to_plain(kind.relevant(options))
    return storage.fingerprint(corpus_id, kind.name, settings, __version__)


def list_for(workspace: Workspace, corpus_id: str) -> list[Run]:
    found = [run for run in workspace.records("runs", "run.json", Run) if run.corpus == corpus_id]
    order = {name: place for place, name in enumerate(KINDS)}
    return sorted(found, key=lambda run: (order.get(run.kind, 99), run.vocab_size, run.created))


def get(workspace: Workspace, id_: str) -> Run:
    run = load_if_there(workspace.folder("runs", id_) / "run.json", Run)
    if run is None:
        raise InputError("That run has been deleted. Reload the page.")
    return run


def add(
    workspace: Workspace,
    id_: str,
    corpus_id: str,
    tokenizer: Tokenizer,
    result: Result | None,
    seconds: float,
) -> None:
    """In place of any run of that id, which may be a damaged one."""
    remove(workspace, id_)
    with _ADDING, storage.new_folder(workspace.folder("runs", id_)) as folder:
        brought, every = corpus_id == BROUGHT, workspace.records("runs", "run.json", Run)
        used = {run.color for run in every if brought or run.corpus in (corpus_id, BROUGHT)}
        color = color_slot(None if brought else tokenizer.kind, used)
        size, origin, name = (
            tokenizer.vocab_size,
            tokenizer._origin,
            tokenizer.name[-MAX_NAME:] if brought else None,
        )
        run = Run(id_, corpus_id, tokenizer.kind, size, time.time(), seconds, color, origin, name)
        tokenizer_folder.save(tokenizer, folder / "tokenizer")
        if result:
            storage.save(folder / "measurements" / f"{Trial(corpus_id).key}.json", result)
        storage.save(folder / "run.json", run)


def rename(workspace: Workspace, id_: str, name: str) -> None:
    """An empty name brings the automatic one back."""
    run = replace(get(workspace, id_), name=" ".join(name.split())[:MAX_NAME] or None)
    storage.save(workspace.folder("runs", id_) / "run.json", run)


def remove(workspace: Workspace, id_: str) -> None:
    storage.remove_folder(workspace.folder("runs", id_))


def tokenizer_of(workspace: Workspace, id_: str) -> Tokenizer:
    return load(workspace.folder("runs", id_) / "tokenizer")


def result_path(workspace: Workspace, id_: str, trial: Trial) -> Path:
    return workspace.folder("runs", id_) / "measurements" / f"{trial.key}.json"


def result_of(workspace: Workspace, id_: str, trial: Trial) -> Result | None:
    return load_if_there(result_path(workspace, id_, trial), Result)


def export_path(workspace: Workspace, id_: str, format_name: str, trial: Trial | None) -> Path:
    """The zip. Its check is the .json beside it, and is written last."""
    name = storage.fingerprint(format_name, trial and trial.key, __version__)
    return workspace.folder("runs", id_) / "exports" / f"{name}.zip"


def export_check(
    workspace: Workspace, id_: str, format_name: str, trial: Trial | None
) -> Verification | None:
    path = export_path(workspace, id_, format_name, trial)
    return load_if_there(path.with_suffix(".json"), Verification)
