"""Runs: a trained tokenizer each, with its measurements and exports.

The counts tell about the text, so they lie in the corpus's folder and are deleted with it.
"""

import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from tokenizer_app.workspace.home import StoredFile, Workspace, load_if_there
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message
from tokenizer_core.corpus.files import File
from tokenizer_core.corpus.parallel_text import ParallelText, read_parallel
from tokenizer_core.evaluation.metrics import Measurement
from tokenizer_core.evaluation.vocabulary import Usage
from tokenizer_core.formats.exporter import REVISION
from tokenizer_core.formats.folder import read_manifest, save
from tokenizer_core.formats.loader import load
from tokenizer_core.formats.verification import Verification
from tokenizer_core.tokenizer.tokenizer import Provenance, Tokenizer
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.recipe import KINDS, Recipe, color_slot
from tokenizer_core.version import __version__

MAX_NAME = 60
_OPTIONS_FILE = "options.json"
PRETRAINED = ""
"""The corpus of a tokenizer that was brought and not trained. It joins those of every corpus."""

_BANNERS_FILE = "banners.json"


@dataclass(frozen=True)
class Run:
    id: str
    corpus: str
    kind: str
    vocab_size: int
    created: float
    seconds: float
    color: int
    provenance: Provenance | None
    name: str | None = None
    """None until the user renames it, so that a page can name it in its own language."""
    on_all_text: bool = False
    """Whether it was trained or pruned on the held-out text too, which so cannot measure it."""
    notes: tuple[Message, ...] = ()
    """On how the files of a brought one were read."""
    model: str | None = None
    """The Hub name that it, or the base that it was pruned from, was brought by."""

    @property
    def faults(self) -> list[Message]:
        """Why it needs training again, if an earlier version trained it wrongly."""
        return self.provenance.faults(self.kind) if self.provenance else []


@dataclass(frozen=True)
class EvaluationSet:
    """What a run is measured on: ids of corpora. With no `test`, the text held out of `corpus`."""

    corpus: str
    test: str | None = None
    gold: str | None = None

    @property
    def key(self) -> str:
        return storage.fingerprint(self.corpus, self.test, self.gold)


@dataclass(frozen=True)
class RunResult:
    measurement: Measurement
    overlap: float
    """The share of the test lines that the run was trained on."""
    estimated: bool = False
    """Whether the quality estimate, which comes later, has been attempted."""


def id_for(corpus_id: str, recipe: Recipe) -> str:
    """Training is repeatable, so the same request is the same run."""
    return storage.fingerprint(corpus_id, recipe.kind, recipe.changes(), __version__)


def list_for(workspace: Workspace, corpus_id: str) -> list[Run]:
    """The runs of a corpus whose files are whole."""
    every = workspace.records("runs", "run.json", Run)
    found = [run for run in every if run.corpus == corpus_id and _is_whole(workspace, run.id)]
    order = {name: place for place, name in enumerate(KINDS)}
    return sorted(found, key=lambda run: (order.get(run.kind, 99), run.vocab_size, run.created))


@dataclass(frozen=True)
class Damaged:
    id: str
    run: Run | None
    """None if its own record is what cannot be read."""
    is_newer: bool = False
    """Not damaged at all, but written by a later release."""


def damaged(workspace: Workspace) -> list[Damaged]:
    found = []
    for id_ in workspace.names("runs"):
        folder = workspace.folder("runs", id_)
        try:
            run = load_if_there(folder / "run.json", Run)
        except InputError:
            found.append(Damaged(id_, None, is_newer=True))
            continue
        # A folder with no record and no tokenizer holds only a result for a run just deleted.
        is_there = run or (folder / "tokenizer").exists()
        if is_there and not (run and _is_whole(workspace, id_)) and folder.exists():
            found.append(Damaged(id_, run))
    return found


def _is_whole(workspace: Workspace, id_: str) -> bool:
    folder = workspace.folder("runs", id_) / "tokenizer"
    try:
        stats = [(path.name, path.stat()) for path in sorted(folder.iterdir())]
        state = tuple((name, s.st_size, s.st_ctime_ns, s.st_mtime_ns) for name, s in stats)
        return _hashes_agree(folder, state)
    except (OSError, InputError):
        return False


@lru_cache(maxsize=4096)
def _hashes_agree(folder: Path, state: object) -> bool:
    """`state` changes with the files, so that they are read only once."""
    manifest = read_manifest(folder)
    return bool(manifest and manifest.is_intact(folder))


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
    result: RunResult | None,
    seconds: float,
    recipe: Recipe | None = None,
    on_all_text: bool = False,
    model: str | None = None,
) -> None:
    """A run of that id is the same one, so it is replaced only if it is damaged."""
    if any(run.id == id_ for run in list_for(workspace, corpus_id)):
        return
    remove(workspace, id_)
    workspace.root.mkdir(parents=True, exist_ok=True)
    # Without the lock, two jobs that end together would give out the same colour.
    with (
        FileLock(workspace.root / "runs.lock"),
        storage.new_folder(workspace.folder("runs", id_)) as folder,
    ):
        is_pretrained = corpus_id == PRETRAINED
        is_trained = not is_pretrained and tokenizer.provenance is not None
        every = workspace.records("runs", "run.json", Run)
        used = {
            run.color for run in every if is_pretrained or run.corpus in (corpus_id, PRETRAINED)
        }
        run = Run(
            id=id_,
            corpus=corpus_id,
            kind=tokenizer.kind,
            vocab_size=tokenizer.vocab_size,
            created=time.time(),
            seconds=seconds,
            color=color_slot(tokenizer.kind if is_trained else None, used),
            provenance=tokenizer.provenance,
            name=None if is_trained else tokenizer.name[-MAX_NAME:],
            on_all_text=on_all_text,
            notes=tokenizer.definition.source_files.notes,
            model=model,
        )
        save(tokenizer, folder / "tokenizer")
        if recipe:
            storage.save(folder / _OPTIONS_FILE, recipe)
        if result:
            storage.save(folder / "measurements" / f"{EvaluationSet(corpus_id).key}.json", result)
        storage.save(folder / "run.json", run)


def recipe_of(workspace: Workspace, run: Run) -> Recipe:
    """The one that would train it again."""
    provenance = run.provenance
    stored = load_if_there(workspace.folder("runs", run.id) / _OPTIONS_FILE, TrainOptions)
    if stored and provenance:
        # Version 0.1.0 stored a digit group of 3 with the kinds that ignored it, too.
        return Recipe.of(
            run.kind, replace(stored, digit_group=provenance.options.get("digit_group"))
        )
    # An older run has only its origin, which leaves out what is long.
    if provenance is None or provenance.steered or provenance.options.get("dictionary"):
        raise InputError(
            "This run did not keep its dictionary or its parallel text. Delete it, and train it "
            "again first."
        )
    return Recipe.of(run.kind, TrainOptions(**{**provenance.options, "dictionary": ()}))


def id_on_all_text(run_id: str) -> str:
    return storage.fingerprint(run_id, "all text")


def rename(workspace: Workspace, id_: str, name: str) -> None:
    """An empty name brings the automatic one back."""
    run = replace(get(workspace, id_), name=" ".join(name.split())[:MAX_NAME] or None)
    storage.save(workspace.folder("runs", id_) / "run.json", run)


def remove(workspace: Workspace, id_: str) -> None:
    storage.remove_folder(workspace.folder("runs", id_))
    forget_usage(workspace, id_)


def tokenizer_of(workspace: Workspace, id_: str) -> Tokenizer:
    get(workspace, id_)  # This says so if the run was deleted.
    return load(workspace.folder("runs", id_) / "tokenizer")


def _result_path(workspace: Workspace, id_: str, chosen: EvaluationSet) -> Path:
    return workspace.folder("runs", id_) / "measurements" / f"{chosen.key}.json"


def result_of(workspace: Workspace, id_: str, chosen: EvaluationSet) -> RunResult | None:
    return load_if_there(_result_path(workspace, id_, chosen), RunResult)


def save_result(workspace: Workspace, id_: str, chosen: EvaluationSet, result: RunResult) -> None:
    storage.save(_result_path(workspace, id_, chosen), result)


def export_path(
    workspace: Workspace, id_: str, format_name: str, chosen: EvaluationSet | None
) -> Path:
    """The zip. Its check is the .json beside it, and is written last."""
    name = storage.fingerprint(format_name, chosen and chosen.key, __version__, REVISION)
    return workspace.folder("runs", id_) / "exports" / f"{name}.zip"


def save_export(
    workspace: Workspace,
    id_: str,
    format_name: str,
    chosen: EvaluationSet | None,
    data: bytes,
    check: Verification,
) -> None:
    path = export_path(workspace, id_, format_name, chosen)
    storage.write_bytes(path, data)
    storage.save(path.with_suffix(".json"), check)


def export_check(
    workspace: Workspace, id_: str, format_name: str, chosen: EvaluationSet | None
) -> Verification | None:
    path = export_path(workspace, id_, format_name, chosen)
    is_there = zipfile.is_zipfile(path)
    return load_if_there(path.with_suffix(".json"), Verification) if is_there else None


@dataclass
class BannerLines:
    """The lines that dropping a banner's text would remove."""

    text: str
    lines: int = 0
    longer: int = 0
    """Those that hold other text too."""
    is_in_prose: bool = False
    """Whether any of them does not both start and end with it."""
    examples: list[str] = field(default_factory=list)
    """The text with its surroundings, from the first longer lines."""


@dataclass(frozen=True)
class BannerCounts:
    banners: list[BannerLines]


def _counts_path(workspace: Workspace, corpus_id: str, file: str) -> Path:
    return workspace.folder("corpora", corpus_id) / "counts" / file


def usage_of(workspace: Workspace, corpus_id: str, run_id: str) -> Usage | None:
    return load_if_there(_counts_path(workspace, corpus_id, f"{run_id}.json"), Usage)


def save_usage(workspace: Workspace, corpus_id: str, run_id: str, usage: Usage) -> None:
    storage.save(_counts_path(workspace, corpus_id, f"{run_id}.json"), usage)


def forget_usage(workspace: Workspace, run_id: str) -> None:
    """A name on the Hub that is imported again gets the same id, but may have other tokens."""
    for corpus_id in workspace.names("corpora"):
        with suppress(OSError):  # Most corpora have none, and Windows keeps one that is being read.
            _counts_path(workspace, corpus_id, f"{run_id}.json").unlink()


def banners_of(workspace: Workspace, corpus_id: str) -> BannerCounts | None:
    return load_if_there(_counts_path(workspace, corpus_id, _BANNERS_FILE), BannerCounts)


def save_banners(workspace: Workspace, corpus_id: str, counts: BannerCounts) -> None:
    storage.save(_counts_path(workspace, corpus_id, _BANNERS_FILE), counts)


@dataclass(frozen=True)
class FairnessRequest:
    runs: tuple[str, ...]
    parallel: tuple[StoredFile, ...]
    languages: tuple[str, ...]
    """Those of the parallel text that are measured."""
    reference: str
    corpus: str | None
    """A corpus with languages, whose held-out text is measured too."""


@dataclass(frozen=True)
class FairnessResult:
    on_parallel: dict[str, Any]
    held_out: list[list[dict[str, Any]]]
    lines: ParallelText
    """The first lines of those that were measured."""


def parallel_of(workspace: Workspace, files: tuple[StoredFile, ...]) -> ParallelText:
    return read_parallel(
        [File.at(workspace.folder("uploads", f.upload or ""), f.name) for f in files]
    )


def _fairness_path(workspace: Workspace, request: FairnessRequest) -> Path:
    """It is kept with the first of its runs, so that it is deleted with that run."""
    name = storage.fingerprint(storage.to_plain(request), __version__)
    return workspace.folder("runs", request.runs[0]) / "languages" / f"{name}.json"


def fairness_of(workspace: Workspace, request: FairnessRequest) -> FairnessResult | None:
    return load_if_there(_fairness_path(workspace, request), FairnessResult)


def save_fairness(workspace: Workspace, request: FairnessRequest, result: FairnessResult) -> None:
    storage.save(_fairness_path(workspace, request), result)


def forget_fairness(workspace: Workspace, run_id: str) -> None:
    storage.remove_folder(workspace.folder("runs", run_id) / "languages")
