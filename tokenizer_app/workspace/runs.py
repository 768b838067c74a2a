"""Runs: the tokenizers in a workspace, whether trained, imported, extended or pruned.

A run's folder holds its tokenizer, its recipe, and its measurements, exports and fairness results.
Token frequencies and banner counts reveal the corpus's text, so they are stored in the corpus's
folder and are deleted with it.
"""

import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from tokenizer_app.workspace.home import StoredFile, Workspace, load_if_there, save_record
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message
from tokenizer_core.corpus.files import File
from tokenizer_core.corpus.parallel_text import ParallelText, read_parallel
from tokenizer_core.evaluation.metrics import Measurement, Metrics
from tokenizer_core.evaluation.vocabulary import Usage
from tokenizer_core.formats.folder import read_manifest, save
from tokenizer_core.formats.loader import load
from tokenizer_core.formats.verification import Verification
from tokenizer_core.tokenizer.tokenizer import Provenance, Tokenizer
from tokenizer_core.training.recipe import KINDS, Recipe, color_slot
from tokenizer_core.version import __version__

MAX_NAME = 60
PRETRAINED = ""
"""The corpus id of an imported tokenizer. Pages list these beside the runs of every corpus."""
RECIPE_FILE = "recipe.json"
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
    name: str | None
    """None for a trained run that the user has not renamed. Pages name it in their own language."""
    on_all_text: bool
    """Whether it was trained or pruned on the held-out text too, so cannot be measured on that."""
    notes: tuple[Message, ...]
    """What was left out or changed when the files of an imported tokenizer were read, or what
    its training warned of."""
    faults: tuple[Message, ...]
    """The reasons why the tokenizer should be made again. Pages show them as warnings."""
    model: str | None
    """The Hub name by which it, or the base that it was pruned from, was imported."""


@dataclass(frozen=True)
class EvaluationSet:
    """The ids of the corpora that a run is measured on. With no `test`, held-out text is used."""

    corpus: str
    test: str | None = None
    gold: str | None = None
    shares: tuple[tuple[str, float], ...] = ()
    """The shares of the corpus's sources, which weigh the overall figures."""

    @property
    def key(self) -> str:
        return storage.fingerprint(self.corpus, self.test, self.gold, *self.shares)


@dataclass(frozen=True)
class RunResult:
    """A run's figures on one evaluation set."""

    measurement: Measurement
    overlap: float
    """The share of the test lines that the run was trained on."""
    estimated: bool = False
    """Whether the quality estimate, which a later job adds, has been attempted."""


def id_for(corpus_id: str, recipe: Recipe) -> str:
    """Training is repeatable, so a corpus, a recipe and the program's version identify a run."""
    return storage.fingerprint(corpus_id, recipe.kind, recipe.changes(), __version__)


def id_on_all_text(run_id: str) -> str:
    """The id of the run that trains this run's recipe on the held-out text too."""
    return storage.fingerprint(run_id, "all text")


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
    shares: tuple[tuple[str, float], ...] = (),
) -> None:
    """Store a run. An existing run with this id is the same, so it is replaced only if damaged.

    `shares` are those by which `result` was weighed.
    """
    if any(run.id == id_ for run in list_for(workspace, corpus_id)):
        return
    remove(workspace, id_)
    # Without the lock, two jobs that end together would give out the same colour.
    with workspace.lock(), storage.new_folder(workspace.folder("runs", id_)) as folder:
        provenance = tokenizer.provenance
        is_pretrained = corpus_id == PRETRAINED
        is_trained = not is_pretrained and provenance is not None
        name = (recipe.name if recipe else None) if is_trained else tokenizer.name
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
            provenance=provenance,
            name=name and name[-MAX_NAME:],
            on_all_text=on_all_text,
            notes=(*tokenizer.definition.source_files.notes, *tokenizer.report.warnings),
            faults=tuple(provenance.faults(tokenizer.kind)) if provenance else (),
            model=model,
        )
        save(tokenizer, folder / "tokenizer")
        if recipe:
            save_record(folder / RECIPE_FILE, replace(recipe, name=None))
        if result:
            measured_on = EvaluationSet(corpus_id, shares=shares)
            save_record(folder / "measurements" / f"{measured_on.key}.json", result)
        save_record(folder / "run.json", run)


def get(workspace: Workspace, id_: str) -> Run:
    run = load_if_there(workspace.folder("runs", id_) / "run.json", Run)
    if run is None:
        raise InputError("That run has been deleted. Reload the page.")
    return run


def list_for(workspace: Workspace, corpus_id: str) -> list[Run]:
    """The runs of a corpus, without those whose files are damaged."""
    every = workspace.records("runs", "run.json", Run)
    found = [run for run in every if run.corpus == corpus_id and _is_intact(workspace, run.id)]
    order = {name: index for index, name in enumerate(KINDS)}
    return sorted(
        found,
        key=lambda run: (order.get(run.kind, 99), temperature_of(run), run.vocab_size, run.created),
    )


def temperature_of(run: Run) -> float:
    return run.provenance.options.get("temperature", 1) if run.provenance else 1


def tokenizer_of(workspace: Workspace, id_: str) -> Tokenizer:
    get(workspace, id_)  # This raises if the run was deleted.
    return load(workspace.folder("runs", id_) / "tokenizer")


def recipe_of(workspace: Workspace, run: Run) -> Recipe:
    """The recipe that trains the run again."""
    recipe = load_if_there(workspace.folder("runs", run.id) / RECIPE_FILE, Recipe)
    if recipe is None:
        raise InputError(
            "This run did not keep all of its options, such as a dictionary or a parallel text. "
            "Delete it, and train it again first."
        )
    return recipe


def rename(workspace: Workspace, id_: str, name: str) -> None:
    """An empty name restores the automatic one."""
    run = replace(get(workspace, id_), name=" ".join(name.split())[:MAX_NAME] or None)
    save_record(workspace.folder("runs", id_) / "run.json", run)


def remove(workspace: Workspace, id_: str) -> None:
    storage.remove_folder(workspace.folder("runs", id_))
    forget_usage(workspace, id_)


@dataclass(frozen=True)
class Damaged:
    """A run that cannot be used."""

    id: str
    run: Run | None
    """None if run.json itself cannot be read."""
    is_newer: bool = False
    """Whether it is intact, but was written by a later release."""


def damaged(workspace: Workspace) -> list[Damaged]:
    found = []
    for id_ in workspace.names("runs"):
        folder = workspace.folder("runs", id_)
        try:
            run = load_if_there(folder / "run.json", Run)
        except InputError:
            found.append(Damaged(id_, None, is_newer=True))
            continue
        # A job that ends after its run was deleted leaves a folder with no record or tokenizer.
        is_there = run or (folder / "tokenizer").exists()
        if is_there and not (run and _is_intact(workspace, id_)) and folder.exists():
            found.append(Damaged(id_, run))
    return found


def _is_intact(workspace: Workspace, id_: str) -> bool:
    folder = workspace.folder("runs", id_) / "tokenizer"
    try:
        stats = [(path.name, path.stat()) for path in sorted(folder.iterdir())]
        state = tuple((name, s.st_size, s.st_ctime_ns, s.st_mtime_ns) for name, s in stats)
        return _hashes_agree(folder, state)
    except (OSError, InputError):
        return False


@lru_cache(maxsize=4096)
def _hashes_agree(folder: Path, state: object) -> bool:
    """`state` is only part of the cache key, so that the files are hashed again if they change."""
    manifest = read_manifest(folder)
    return bool(manifest and manifest.is_intact(folder))


def _result_path(workspace: Workspace, id_: str, measured_on: EvaluationSet) -> Path:
    return workspace.folder("runs", id_) / "measurements" / f"{measured_on.key}.json"


def result_of(workspace: Workspace, id_: str, measured_on: EvaluationSet) -> RunResult | None:
    """None if the run is yet to be measured, or to be measured again."""
    result = load_if_there(_result_path(workspace, id_, measured_on), RunResult)
    return None if result and result.measurement.metrics.is_outdated else result


def is_measured(workspace: Workspace, id_: str, measured_on: EvaluationSet) -> bool:
    """Whether it ever was, though its figures may have to be measured again."""
    return _result_path(workspace, id_, measured_on).exists()


def save_result(
    workspace: Workspace, id_: str, measured_on: EvaluationSet, result: RunResult
) -> None:
    save_record(_result_path(workspace, id_, measured_on), result)


def export_path(
    workspace: Workspace, id_: str, format_name: str, measured_on: EvaluationSet | None
) -> Path:
    """The export's zip. Its verification is the .json beside it, which is written last.

    The name includes the program's version, so a new release builds its exports again.
    """
    name = storage.fingerprint(format_name, measured_on and measured_on.key, __version__)
    return workspace.folder("runs", id_) / "exports" / f"{name}.zip"


def save_export(
    workspace: Workspace,
    id_: str,
    format_name: str,
    measured_on: EvaluationSet | None,
    data: bytes,
    check: Verification,
) -> None:
    path = export_path(workspace, id_, format_name, measured_on)
    storage.write_bytes(path, data)
    save_record(path.with_suffix(".json"), check)


def export_check(
    workspace: Workspace, id_: str, format_name: str, measured_on: EvaluationSet | None
) -> Verification | None:
    path = export_path(workspace, id_, format_name, measured_on)
    is_there = zipfile.is_zipfile(path)
    return load_if_there(path.with_suffix(".json"), Verification) if is_there else None


def counts_path(workspace: Workspace, corpus_id: str, file: str) -> Path:
    return workspace.folder("corpora", corpus_id) / "counts" / file


def usage_of(workspace: Workspace, corpus_id: str, run_id: str) -> Usage | None:
    return load_if_there(counts_path(workspace, corpus_id, f"{run_id}.json"), Usage)


def save_usage(workspace: Workspace, corpus_id: str, run_id: str, usage: Usage) -> None:
    save_record(counts_path(workspace, corpus_id, f"{run_id}.json"), usage)


def forget_usage(workspace: Workspace, run_id: str) -> None:
    """Delete a run's counts, since a Hub name imported again has its id but may have new tokens."""
    for corpus_id in workspace.names("corpora"):
        for path in counts_path(workspace, corpus_id, "").glob(f"{run_id}*.json"):
            with suppress(OSError):  # Windows cannot delete a file that is being read.
                path.unlink()


@dataclass
class BannerLines:
    """The lines that would be removed if the user dropped those that contain a banner's text."""

    text: str
    lines: int = 0
    longer: int = 0
    """How many of the lines hold other text too."""
    is_in_prose: bool = False
    """Whether any line starts or ends with something other than the banner."""
    examples: list[str] = field(default_factory=list)
    """The text with its surroundings, from the first longer lines."""


@dataclass(frozen=True)
class BannerCounts:
    banners: list[BannerLines]


def banners_of(workspace: Workspace, corpus_id: str) -> BannerCounts | None:
    return load_if_there(counts_path(workspace, corpus_id, _BANNERS_FILE), BannerCounts)


def save_banners(workspace: Workspace, corpus_id: str, counts: BannerCounts) -> None:
    save_record(counts_path(workspace, corpus_id, _BANNERS_FILE), counts)


@dataclass(frozen=True)
class FairnessRequest:
    runs: tuple[str, ...]
    parallel: tuple[StoredFile, ...]
    languages: tuple[str, ...]
    """The languages of the parallel text that are measured."""
    reference: str
    corpus: str | None
    """A corpus with languages, whose held-out text is measured too."""


@dataclass(frozen=True)
class FairnessResult:
    on_parallel: dict[str, Any]
    held_out: list[list[dict[str, Any]]]
    lines: ParallelText
    """The first of the parallel lines that were measured, as examples."""


def parallel_of(workspace: Workspace, files: tuple[StoredFile, ...]) -> ParallelText:
    return read_parallel(
        [File.at(workspace.folder("uploads", f.upload or ""), f.name) for f in files]
    )


def _fairness_path(workspace: Workspace, request: FairnessRequest) -> Path:
    """A result is stored with the first of its runs, so that it is deleted with that run."""
    plain = storage.to_plain(request)
    for file in plain["parallel"]:
        del file["source"]  # Only a corpus's files have one, and stored names were made without it.
    name = storage.fingerprint(plain, __version__)
    return workspace.folder("runs", request.runs[0]) / "languages" / f"{name}.json"


def fairness_of(workspace: Workspace, request: FairnessRequest) -> FairnessResult | None:
    """None if the runs are yet to be measured, or to be measured again."""
    result = load_if_there(_fairness_path(workspace, request), FairnessResult)
    rows = result.on_parallel["tokenizers"] if result else []
    cells = (cell for row in rows for cell in row["languages"])
    metrics = (Metrics(oov_rate=c["oov_rate"], split_char_rate=c["split_char_rate"]) for c in cells)
    return None if any(each.is_outdated for each in metrics) else result


def save_fairness(workspace: Workspace, request: FairnessRequest, result: FairnessResult) -> None:
    save_record(_fairness_path(workspace, request), result)


def forget_fairness(workspace: Workspace, run_id: str) -> None:
    storage.remove_folder(workspace.folder("runs", run_id) / "languages")
