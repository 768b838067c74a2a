"""The files in a job's folder: the server writes job.json, and the worker writes states.jsonl."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import psutil

from tokenizer_app.workspace.adapting_jobs import ExtendJob, PruneJob
from tokenizer_app.workspace.checking_jobs import AuditJob, LengthsJob
from tokenizer_app.workspace.corpus_jobs import BannerJob, ImportJob, ReadJob, UsageJob
from tokenizer_app.workspace.export_jobs import ExportJob, ShardJob
from tokenizer_app.workspace.home import FORMAT_VERSION, Workspace, save_record
from tokenizer_app.workspace.job import Job
from tokenizer_app.workspace.training_jobs import (
    EstimateJob,
    FairnessJob,
    FinalJob,
    MeasureJob,
    SweepJob,
    TrainJob,
)
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.base.janitor import kill_family
from tokenizer_core.base.progress import Stage

JOBS: dict[str, type[Job]] = {
    job.__name__: job
    for job in (
        ReadJob,
        ImportJob,
        TrainJob,
        FinalJob,
        SweepJob,
        ExtendJob,
        PruneJob,
        MeasureJob,
        EstimateJob,
        FairnessJob,
        UsageJob,
        BannerJob,
        AuditJob,
        LengthsJob,
        ExportJob,
        ShardJob,
    )
}
JOBS_LOCK = threading.RLock()
"""Held while a job's files are read, replaced or removed, or a worker is started or stopped.

Windows cannot replace a file, or rename its folder, while a reader has it open.
"""
STATES_FILE = "states.jsonl"
CANCELLED = say("Cancelled.")


@dataclass(frozen=True)
class StepState:
    stage: Stage = Stage.WAITING
    fraction: float | None = None
    ended: float | None = None
    error: Message | None = None


@dataclass(frozen=True)
class StateFile:
    """A line of states.jsonl. The worker only adds lines, so it never waits for a reader."""

    steps: dict[str, StepState]


@dataclass(frozen=True)
class Process:
    pid: int
    created: float
    """Its start time, which tells it from a later process with the same id."""

    @classmethod
    def of(cls, pid: int | None = None) -> Self:
        process = psutil.Process(pid)
        return cls(process.pid, process.create_time())

    def family(self) -> list[Any]:
        """The process and all of its descendants. The list is empty once it has ended."""
        with suppress(psutil.Error):
            process = self._live()
            return [process, *process.children(recursive=True)]
        return []

    def is_alive(self) -> bool:
        with suppress(psutil.Error):
            return bool(self._live())
        return False

    def _live(self) -> Any:
        process = psutil.Process(self.pid)
        same = abs(process.create_time() - self.created) < 2
        if not same or process.status() == psutil.STATUS_ZOMBIE:
            raise psutil.NoSuchProcess(self.pid)
        return process

    def kill(self) -> None:
        with suppress(psutil.Error):
            kill_family(self._live())


@dataclass(frozen=True)
class JobRecord:
    id: str
    job: Job
    started: float
    """The time when it got its worker or, until then, when it was queued."""
    server: Process
    worker: Process | None = None
    stopped: Message | None = None
    """Why the server stopped or refused it. It is CANCELLED if the user stopped it."""


@dataclass(frozen=True)
class JobFile:
    """A JobRecord as job.json holds it. `type` is a key of JOBS, and `job` has the job's fields."""

    type: str
    job: dict[str, Any]
    started: float
    server: Process
    worker: Process | None
    stopped: Message | None


def save(workspace: Workspace, record: JobRecord) -> None:
    name = type(record.job).__name__
    fields = storage.to_plain(record.job)
    file = JobFile(name, fields, record.started, record.server, record.worker, record.stopped)
    save_record(workspace.folder("jobs", record.id) / "job.json", file)


def record_of(workspace: Workspace, id_: str) -> JobRecord | None:
    """None if the job is missing or damaged, or was written by a later release."""
    path = workspace.folder("jobs", id_) / "job.json"
    try:
        with JOBS_LOCK:
            content = storage.read_bytes(path)
        return _parse(id_, content)
    except (FileNotFoundError, KeyError, ValueError, InputError):
        return None


@lru_cache(maxsize=32)
def _parse(id_: str, content: bytes) -> JobRecord:
    """Cached, since pages ask four times a second and options can hold a large dictionary."""
    file = storage.loads(content, JobFile, "job.json", FORMAT_VERSION)
    job = storage.from_plain(JOBS[file.type], file.job)
    return JobRecord(id_, job, file.started, file.server, file.worker, file.stopped)


def list_all(workspace: Workspace) -> Iterator[JobRecord]:
    for id_ in workspace.names("jobs"):
        with suppress(OSError):  # One unreadable job must not hide the others.
            if record := record_of(workspace, id_):
                yield record


def steps_of(workspace: Workspace, record: JobRecord) -> dict[str, StepState]:
    """The latest state of each of the job's steps."""
    steps = dict.fromkeys(record.job.steps, StepState())
    lines = []
    with JOBS_LOCK, suppress(FileNotFoundError):
        lines = storage.read_bytes(workspace.folder("jobs", record.id) / STATES_FILE).splitlines()
    for line in reversed(lines):
        with suppress(storage.DamagedError):  # The last line may be half written.
            return steps | storage.loads(line, StateFile, STATES_FILE, FORMAT_VERSION).steps
    return steps
