"""Migration of a workspace from format 1, which version 0.1 and early builds of 0.2 wrote.

This is the only module that knows of old data. What an old result lacks or got wrong is written
into its record as plain data, such as a run's `faults`.

Every record has its own `format_version`, and is migrated by itself. Its other changes are made
first and can be repeated, and the record is then replaced atomically. So a migration that is
killed, or that fills the disk, continues where it stopped when the workspace is next opened.
Uploads, documents, token files and tokenizer folders are never copied or changed.
"""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any

from tokenizer_app.workspace import corpora, runs
from tokenizer_app.workspace.corpora import Reading, StoredCorpus
from tokenizer_app.workspace.corpus_jobs import ImportJob
from tokenizer_app.workspace.export_jobs import ShardJob, StoredShards
from tokenizer_app.workspace.extensions import (
    EXTENSION_ZIP,
    TOKENIZER_FOLDER,
    ExtensionRequest,
    PruningRequest,
    StandIn,
)
from tokenizer_app.workspace.home import Preferences, Workspace, preferences_of
from tokenizer_app.workspace.job_records import JOBS, STATES_FILE, JobFile, Process, StateFile
from tokenizer_app.workspace.runs import RECIPE_FILE, BannerCounts, FairnessResult, Run, RunResult
from tokenizer_core.adapting.audit import changed_lines, other_lines
from tokenizer_core.adapting.extension import ExtensionResult
from tokenizer_core.adapting.pruning import PruningResult
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, argument, say
from tokenizer_core.corpus.files import SplitChoice
from tokenizer_core.corpus.report import ReadingReport
from tokenizer_core.evaluation.sweep import CurveResult
from tokenizer_core.evaluation.vocabulary import Usage
from tokenizer_core.formats import hub, huggingface
from tokenizer_core.formats.card import CARD_FILE
from tokenizer_core.formats.exporter import zipped
from tokenizer_core.formats.loader import load
from tokenizer_core.formats.registry import FORMATS
from tokenizer_core.formats.tokenizer_config import CONFIG_FILE
from tokenizer_core.formats.verification import Verification
from tokenizer_core.training.families import FAMILIES
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.recipe import Recipe
from tokenizer_core.training.special_tokens import OWN_TEMPLATE

Data = dict[str, Any]
"""A record as parsed JSON."""

_DAMAGE = (InputError, ValueError, LookupError, TypeError, AttributeError, FileNotFoundError)
"""What a damaged record raises. Any other error, such as a full disk, stops the migration."""
_FORMAT_1 = re.compile(rb'\s*\{\s*"format_version":\s*1\b')

_PRUNING_FAULT = say(
    "An earlier version pruned this tokenizer on nine tenths of the corpus, so it may lack tokens "
    "that the rest uses. Prune its base again, on the Extend page; this run stays."
)
_EXTENSION_FAULT = say(
    "An earlier version made this result, so its tokens may hold numbers and whole clauses "
    "of your corpus. Press Extend to make it again."
)
_TOKEN_FILES_FAULT = say(
    "An earlier version made these files. It put end tokens in the middle of running "
    "text, so encode the corpus again before you train on them."
)
_JOB_TYPES = {
    "read": "ReadJob",
    "bring": "ImportJob",
    "train": "TrainJob",
    "final": "FinalJob",
    "sweep": "SweepJob",
    "extend": "ExtendJob",
    "prune": "PruneJob",
    "measure": "MeasureJob",
    "estimate": "EstimateJob",
    "languages": "FairnessJob",
    "usage": "UsageJob",
    "banners": "BannerJob",
    "export": "ExportJob",
    "shard": "ShardJob",
}
_REVISED_FORMATS = (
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
)
"""The corpus formats from which version 0.1 read other text than today's readers do."""


@lru_cache(maxsize=4096)
def upgrade(workspace: Workspace, unreadable_runs: tuple[str, ...] = ()) -> None:
    """Migrate any old records. Call this before reading a workspace.

    It reads the start of each record, and writes nothing if none is old. A process does that once
    for each workspace, and again when other runs are unreadable: those may be from an old backup.
    """
    if not any(_old_records(workspace, pattern) for pattern in _MIGRATIONS):
        return
    last_visit = workspace.root.stat().st_mtime
    try:
        with workspace.lock():
            _refuse_if_in_use(workspace)
            for pattern, migration in _MIGRATIONS.items():
                for path in _old_records(workspace, pattern):
                    with suppress(*_DAMAGE):
                        _migrate(workspace, path, migration)
    finally:
        # A shared server expires workspaces by this time, and a migration is not a visit.
        with suppress(OSError):
            os.utime(workspace.root, (last_visit, last_visit))


Migration = Callable[[Workspace, Path, Data], Path | None]
"""It validates a record and changes it in place. It returns a path if the record has a new one."""


def _migrate(workspace: Workspace, path: Path, migration: Migration) -> None:
    data = _read(path)
    target = migration(workspace, path, data) or path
    _write(target, data)
    if target != path:
        path.unlink(missing_ok=True)


def _old_records(workspace: Workspace, pattern: str) -> list[Path]:
    # Hidden names are left out, because they are the scratch files of unfinished writes.
    return sorted(filter(_is_old, workspace.root.glob(pattern.replace("*", "[!.]*"))))


def _is_old(path: Path) -> bool:
    with suppress(OSError), path.open("rb", buffering=0) as file:
        return bool(_FORMAT_1.match(file.read(64)))
    return False


def _read(path: Path) -> Data:
    return _parse(storage.read_bytes(path))


def _parse(content: bytes) -> Data:
    data: Data = json.loads(content, object_hook=_reworded)
    data.pop("format_version")
    return data


def _write(path: Path, data: object) -> None:
    storage.save(path, data, version=2)


def _unchanged(cls: type) -> Migration:
    """For records in which only the version and the messages change."""

    def validate(workspace: Workspace, path: Path, data: Data) -> None:
        storage.from_plain(cls, data)

    return validate


# Messages and preferences


@cache
def reworded_messages() -> dict[str, Data]:
    """The entries of reworded_messages.toml, by their old template."""
    text = files(__package__).joinpath("reworded_messages.toml").read_text("utf-8")
    return {entry["old"]: entry for entry in tomllib.loads(text)["message"]}


def _reworded(data: Data) -> Data:
    """Give a stored message today's template. Any other JSON object is returned as it is."""
    if data.keys() != {"template", "values"} or not isinstance(data["values"], dict):
        return data
    if entry := reworded_messages().get(data["template"]):
        data = {"template": entry["new"], "values": entry.get("values", {}) | data["values"]}
    # check_range and check_choice stored a flag without its dashes, or a phrase, as plain text.
    if isinstance(option := data["values"].get("option"), str):
        is_flag = re.fullmatch("[a-z][a-z-]*", option)
        name = option.replace("language-weight", "language-weights").replace("-", "_")
        data["values"]["option"] = storage.to_plain(argument(name) if is_flag else Message(option))
    return data


def _preferences(workspace: Workspace, path: Path, data: Data) -> None:
    """The first release kept two choices of the Vocabulary size page in fields of their own."""
    for field, name in (("swept_kinds", "sweep-kinds"), ("swept_guided", "sweep-guided")):
        if field in data:
            data.setdefault("choices", {}).setdefault(name, data.pop(field))
    storage.from_plain(Preferences, data)


# Jobs


def _refuse_if_in_use(workspace: Workspace) -> None:
    """A server that wrote an old job and is still running could no longer read its own files."""
    servers = []
    for path in _old_records(workspace, "jobs/*/job.json"):
        with suppress(*_DAMAGE):
            servers.append(storage.from_plain(Process, _read(path)["server"]))
    if any(server.is_alive() for server in servers):
        raise InputError(
            "An older Tokenizer Lab is still using this workspace. Stop it, and reload the page."
        )


def _job(workspace: Workspace, path: Path, data: Data) -> Path:
    """Store the job under its class name and its new id, and stop a worker that still runs it."""
    request = data.pop("request")
    data |= {"type": _JOB_TYPES[request["task"]], "job": _job_fields(workspace, request)}
    file = storage.from_plain(JobFile, data)
    job = storage.from_plain(JOBS[file.type], file.job)
    states = _last_states(path.parent)
    is_finished = bool(states) and all(step.get("ended") for step in states.values())
    if file.worker and file.worker.is_alive() and not is_finished:
        # It would go on writing format 1. With no worker, a shared server queues the job again.
        file.worker.kill()
        data["worker"] = None
        states = _last_states(path.parent)
    if states:
        _write(path.with_name(STATES_FILE), {"steps": states})
        path.with_name("state.json").unlink(missing_ok=True)
    return _move_folder(path, workspace.folder("jobs", job.id))


def _job_fields(workspace: Workspace, request: Data) -> Data:
    fields = request["arguments"]
    if request["task"] == "train":
        fields = {"options": fields}
    elif request["task"] in ("extend", "prune", "languages"):
        fields = {"request": fields}
    renamed = {"trial": "evaluation_set", "run": "run_id"}
    fields = {renamed.get(name, name): value for name, value in fields.items()}
    # In version 0.1, a digit group of 3 was the default. Only 0.2 gave a reading its "revision".
    if fields.get("options", {}).get("digit_group") == 3:
        with suppress(*_DAMAGE):
            reading = workspace.folder("corpora", request["corpus"]) / "read" / "reading.json"
            if "revision" not in _read(reading):
                fields["options"]["digit_group"] = None
    return {**fields, "corpus": request["corpus"], "steps": [*map(_step_name, request["steps"])]}


def _step_name(name: str) -> str:
    return "import" if name == "bring" else name


def _last_states(folder: Path) -> Data:
    """The steps in the last whole line that the worker wrote. The first release used state.json."""
    paths = filter(Path.exists, (folder / "state.json", folder / STATES_FILE))
    lines = [line for path in paths for line in storage.read_bytes(path).splitlines()]
    for line in reversed(lines):
        with suppress(*_DAMAGE):
            data = _parse(line)
            storage.from_plain(StateFile, data)
            return {_step_name(name): state for name, state in data["steps"].items()}
    return {}


def _move_folder(record: Path, target: Path) -> Path:
    """Rename the record's folder, unless the name is taken. Returns the path of the record."""
    if target.exists():
        return record
    storage.move(record.parent, target)
    return target / record.name


# Runs


def _run(workspace: Workspace, path: Path, data: Data) -> None:
    """Give the run its faults, its model's name and its recipe."""
    run = _as_run(data)
    faults = run.provenance.faults(run.kind) if run.provenance else []
    is_pruning = _is_pruning(workspace, run)
    if is_pruning and not run.on_all_text:
        faults = [*faults, _PRUNING_FAULT]
    data["faults"] = [*map(storage.to_plain, faults)]
    if run.model is None and (is_pruning or run.corpus == runs.PRETRAINED):
        data["model"] = _hub_names(workspace).get(run.id)
    if run.provenance and run.corpus != runs.PRETRAINED:
        with suppress(*_DAMAGE):  # Without a recipe, the run works but cannot be trained again.
            _write_recipe(path.parent, run.kind, data["provenance"])


def _as_run(data: Data) -> Run:
    """Fill in the fields that the record lacks, and validate it."""
    if "origin" in data:
        data["provenance"] = data.pop("origin")
    data.update({"on_all_text": False, "notes": [], "faults": [], "model": None} | data)
    return storage.from_plain(Run, data)


def _write_recipe(folder: Path, kind: str, provenance: Data) -> None:
    """Make the recipe from options.json, or from the provenance if that has every option."""
    summary = provenance["options"]
    stored = None
    with suppress(*_DAMAGE):
        stored = _read(folder / "options.json")
    # A provenance is published, so it only counts or names what is the user's own.
    is_complete = not (
        provenance.get("steered")
        or summary.get("dictionary")
        or summary.get("like") not in (None, *FAMILIES)
        or summary.get("chat_template") == OWN_TEMPLATE
    )
    if stored:
        # Version 0.1 stored a digit group of 3 even for the kinds that ignored it.
        digit_group = None if stored.get("like") else summary.get("digit_group")
        options = storage.from_plain(TrainOptions, stored | {"digit_group": digit_group})
        _write(folder / RECIPE_FILE, Recipe.of(kind, options))
        (folder / "options.json").unlink()
    elif is_complete and not (folder / RECIPE_FILE).exists():
        options = TrainOptions(**{**summary, "dictionary": ()})
        _write(folder / RECIPE_FILE, Recipe.of(kind, options))


def _hub_names(workspace: Workspace) -> dict[str, str]:
    """By run id, the Hub name by which a run, or the base that it was pruned from, was imported.

    Version 0.1 did not store that name. But a run's id is a hash of the request that made it, so a
    guess can be confirmed. The guesses are the runs' labels and the names in the Hub's cache.
    """
    from huggingface_hub.constants import HF_HUB_CACHE

    every = []
    for id_ in workspace.names("runs"):
        with suppress(*_DAMAGE):
            every.append(_as_run(_read(workspace.folder("runs", id_) / "run.json")))
    labels = [run.name.partition(" ")[0] for run in every if run.name]
    folders = Path(HF_HUB_CACHE).glob("models--*")
    cached = [folder.name.removeprefix("models--").replace("--", "/") for folder in folders]
    guesses = filter(hub.is_name, [*labels, *hub.SUGGESTIONS, *cached])
    names = {ImportJob(name=name).id: name for name in guesses}
    names |= {run.id: run.model for run in every if run.model}
    prunings = [run for run in every if _is_pruning(workspace, run)]
    for run in sorted(prunings, key=lambda run: run.created):
        for base, name in list(names.items()):
            asked = (run.corpus, base, run.vocab_size)
            if run.id in (_old_pruning_id(*asked), PruningRequest(*asked).run_id):
                names[run.id] = name
    return names


def _export(workspace: Workspace, path: Path, data: Data) -> Path | None:
    """Early builds of 0.2 hashed a revision into the name. Exports of 0.1 are built again."""
    storage.from_plain(Verification, data)
    keys = [each.stem for each in (path.parents[1] / "measurements").glob("*.json")]
    for format_name, key in product(FORMATS, [None, *keys]):
        if storage.fingerprint(format_name, key, "0.2.0", 3) == path.stem:
            target = path.with_stem(storage.fingerprint(format_name, key, "0.2.0"))
            with suppress(FileNotFoundError):  # An interrupted migration may have moved it.
                storage.move(path.with_suffix(".zip"), target.with_suffix(".zip"))
            return target
    return None


# Extensions and prunings. Version 0.1 named their folders by other hashes, and did not store the
# request. So the request is found by trying those that are possible, and is given a StandIn.


def _possible_bases(workspace: Workspace) -> list[str]:
    """A base that was deleted gets the same id if it is imported from the Hub again."""
    return sorted({*workspace.names("runs"), *_hub_names(workspace)})


def _extension(workspace: Workspace, path: Path, data: Data) -> None:
    audit = data["audit"]
    audit.setdefault("english_source", "python-docs")
    audit.setdefault("embeddings", None)
    result = storage.from_plain(ExtensionResult, data)
    folder = path.parent
    _write_extension_zip(folder)
    for request, names in _extension_requests(workspace, path.parents[2].name, result):
        if folder.name in names:
            newest = next(name for name in names if folder.with_name(name).exists())
            own = request.folder(workspace, result.audit.method)
            _write(own.with_suffix(".json"), StandIn(newest, (_EXTENSION_FAULT,)))
            with suppress(*_DAMAGE):  # If the base is gone or damaged, the old counts stay.
                _recount(workspace, request.base, folder, audit)
            return


def _extension_requests(
    workspace: Workspace, corpus: str, result: ExtensionResult
) -> Iterator[tuple[ExtensionRequest, list[str]]]:
    """Each request that could have given the result, and its old folder names, newest first."""
    audit = result.audit
    # If fewer tokens were added than were asked for, a note has the number.
    asked = [note.values.get("asked") for note in result.notes]
    add = next((number for number in asked if isinstance(number, int)), audit.added)
    donors = [None, *workspace.names("runs")] if audit.method == "append" else [None]
    for base, scripts, donor in product(_possible_bases(workspace), (audit.scripts, ()), donors):
        parts = (base, add, scripts, donor, audit.method)
        names = [storage.fingerprint(*parts, 2), storage.fingerprint(*parts)]
        yield ExtensionRequest(corpus, base, add, scripts, donor), names


def _recount(workspace: Workspace, base_id: str, folder: Path, audit: Data) -> None:
    """Version 0.1 left lines in a target script out of the changed lines, so count them again."""
    counted = {name: each["lines"] for name, each in audit["changed"].items()}
    if counted != {name: len(lines) for name, lines in other_lines().items()}:
        base = runs.tokenizer_of(workspace, base_id)
        changed = changed_lines(base, load(folder / TOKENIZER_FOLDER))
        audit["changed"] = {name: storage.to_plain(each) for name, each in changed.items()}
        audit["english_source"] = "model-written"


def _write_extension_zip(folder: Path) -> None:
    """The zips of version 0.1 get today's config around the files that were verified."""
    target = folder / EXTENSION_ZIP
    if not target.exists() and not (folder / "extended-3.zip").exists():
        with suppress(*_DAMAGE):
            stored = folder / TOKENIZER_FOLDER
            tokenizer = load(stored)
            fresh = huggingface.FORMAT.files(tokenizer.definition)
            names = [name for name in (*fresh, CARD_FILE) if (stored / name).exists()]
            content = {name: (stored / name).read_bytes() for name in names}
            content |= {name: fresh[name] for name in (CONFIG_FILE, huggingface.CLASS_FILE)}
            storage.write_bytes(target, zipped(tokenizer, content))
    for name in ("extended-3.zip", "extended-2.zip", "extended.zip"):
        if not target.exists() and (folder / name).exists():
            storage.move(folder / name, target)


def _pruning(workspace: Workspace, path: Path, data: Data) -> None:
    is_old = "repruned" not in data["audit"]
    data["audit"].setdefault("repruned", False)
    audit = storage.from_plain(PruningResult, data).audit
    if not is_old:
        return
    corpus = path.parents[2].name
    # The size is the number asked for, unless the base was smaller. The page remembers that one.
    typed = [value for value in preferences_of(workspace).choices.values() if type(value) is int]
    for keep, base in product([audit.vocab_size, *typed], _possible_bases(workspace)):
        if _old_pruning_id(corpus, base, keep) == path.parent.name:
            own = PruningRequest(corpus, base, keep).folder(workspace)
            _write(own.with_suffix(".json"), StandIn(path.parent.name, (_PRUNING_FAULT,)))
            return


def _is_pruning(workspace: Workspace, run: Run) -> bool:
    return Path(workspace.root, "corpora", run.corpus, "prunings", run.id).exists()


def _old_pruning_id(corpus: str, base: str, keep: int) -> str:
    return storage.fingerprint(corpus, base, keep, "prune")


# Corpora


def _token_files(workspace: Workspace, path: Path, data: Data) -> Path | None:
    """Record any stray end tokens, and rename the folder to the new id of its job."""
    corpus = path.parents[2].name
    data.setdefault("lost_rate", None)  # Version 0.1 did not measure it.
    storage.from_plain(StoredShards, data)
    if data["lost_rate"] is None and _has_cut_text(workspace, corpus):
        data["faults"] = [storage.to_plain(_TOKEN_FILES_FAULT)]
    offered = product(workspace.names("runs"), ("bin", "megatron"), (0.0, 0.01, 0.1))
    for (run_id, format, holdout), loss in product(offered, ({}, {"allow_loss": True})):
        arguments = {"run": run_id, "format": format, "holdout": holdout, **loss}
        request = {"task": "shard", "corpus": corpus, "steps": ["shard"], "arguments": arguments}
        if storage.fingerprint(request) == path.parent.name:
            job = storage.from_plain(ShardJob, _job_fields(workspace, request))
            return _move_folder(path, job.folder(workspace))
    return None


def _has_cut_text(workspace: Workspace, corpus_id: str) -> bool:
    """Whether running text was cut into documents. Version 0.1 put an end token after each."""
    corpus = corpora.get(workspace, corpus_id)
    reading = corpora.reading_of(workspace, corpus_id)
    if not (corpus and reading and corpus.options.document == "auto"):
        return False
    return any(file.documents > 1 and not file.fields for file in reading.report.files)


def _reading(workspace: Workspace, path: Path, data: Data) -> None:
    """Version 0.1 read all of a dataset's splits, other text from some formats, and no sources."""
    report = storage.from_plain(Reading, data).report
    read = [file for file in report.files if file.documents]
    names = [file.name for file in read]
    has_other_splits = any(map(SplitChoice(None, names).reason_to_skip, names))
    has_revised_format = any(file.format in _REVISED_FORMATS for file in read)
    is_revised = data.pop("revision", 1) == 1 and (has_other_splits or has_revised_format)
    corpus = corpora.get(workspace, path.parents[1].name)
    is_folder = corpus and any(file.path and Path(file.path).is_dir() for file in corpus.files)
    has_sources = corpus and len(read) > 1 and (len(corpus.files) > 1 or is_folder)
    if is_revised or has_sources:
        data["successor"] = storage.fingerprint(path.parents[1].name, 2)


_MIGRATIONS: dict[str, Migration] = {
    # Jobs come first, so that no old worker writes while the other records are migrated.
    "jobs/*/job.json": _job,
    "preferences.json": _preferences,
    "runs/*/run.json": _run,
    "runs/*/measurements/*.json": _unchanged(RunResult),
    "runs/*/exports/*.json": _export,
    "runs/*/languages/*.json": _unchanged(FairnessResult),
    "corpora/*/corpus.json": _unchanged(StoredCorpus),
    "corpora/*/refused.json": _unchanged(ReadingReport),
    "corpora/*/read/reading.json": _reading,
    "corpora/*/curves/*.json": _unchanged(CurveResult),
    "corpora/*/counts/banners.json": _unchanged(BannerCounts),
    "corpora/*/counts/*.json": _unchanged(Usage),
    "corpora/*/extensions/*/outcome.json": _extension,
    "corpora/*/prunings/*/outcome.json": _pruning,
    "corpora/*/tokens/*/shards.json": _token_files,
}
"""The records of a workspace, in the order in which they are migrated."""
