"""What a job's folder holds: the server's record of it, and the worker's state."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import psutil

from tokenizer_app.workspace.adapting_jobs import ExtendJob, PruneJob
from tokenizer_app.workspace.corpus_jobs import BannerJob, ImportJob, ReadJob, UsageJob
from tokenizer_app.workspace.export_jobs import ExportJob, ShardJob
from tokenizer_app.workspace.home import Workspace, load_if_there
from tokenizer_app.workspace.job import Job, StoredJob
from tokenizer_app.workspace.training_jobs import (
    EstimateJob,
    FairnessJob,
    FinalJob,
    MeasureJob,
    SweepJob,
    TrainJob,
)
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message
from tokenizer_core.base.janitor import kill_family
from tokenizer_core.base.progress import Stage

_EVERY: tuple[type[Job], ...] = (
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
    ExportJob,
    ShardJob,
)
JOBS = {job.task: job for job in _EVERY}

JOBS_LOCK = threading.RLock()
"""Held while a job's files are read, replaced or removed, or a worker is started or stopped.

Windows replaces no file, and renames no folder, that a reader has open.
"""
STATES_FILE = "states.jsonl"
_EARLIER_STATE_FILE = "state.json"


_STORED_CANCELLATION = Message("Cancelled.")
"""How format version 1 writes a Cancellation. Nothing but this module reads it."""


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
    """This tells it from a later process that has the same number."""

    @classmethod
    def of(cls, pid: int | None = None) -> Self:
        process = psutil.Process(pid)
        return cls(process.pid, process.create_time())

    def family(self) -> list[Any]:
        """It and all that it started; nothing, once it has ended."""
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
class Cancellation:
    """The user stopped the job."""


@dataclass(frozen=True)
class JobRecord:
    id: str
    job: Job
    started: float
    """When it was asked for. Once it has a worker, when it got that."""
    server: Process
    worker: Process | None = None
    stopped: Cancellation | Message | None = None
    """Why the server ended it or refused it."""


@dataclass(frozen=True)
class _JobFile:
    """job.json."""

    request: StoredJob
    started: float
    server: Process
    worker: Process | None = None
    stopped: Message | None = None


def record_of(workspace: Workspace, id_: str) -> JobRecord | None:
    with JOBS_LOCK:
        file = load_if_there(workspace.folder("jobs", id_) / "job.json", _JobFile)
    try:
        job = file and _job_of(file.request)
    except (KeyError, ValueError, InputError):  # It is damaged, or is a later release's job.
        return None
    if not (file and job):
        return None
    stopped = Cancellation() if file.stopped == _STORED_CANCELLATION else file.stopped
    return JobRecord(id_, job, file.started, file.server, file.worker, stopped)


@lru_cache(maxsize=32)
def _job_of(stored: StoredJob) -> Job:
    """Cached, since pages ask four times a second and options can hold a large dictionary."""
    return JOBS[stored.task].from_stored(stored)


def list_all(workspace: Workspace) -> Iterator[JobRecord]:
    for id_ in workspace.names("jobs"):
        with suppress(InputError, OSError):  # One unreadable job must not hide the others.
            if record := record_of(workspace, id_):
                yield record


def save(workspace: Workspace, record: JobRecord) -> None:
    stopped = _STORED_CANCELLATION if isinstance(record.stopped, Cancellation) else record.stopped
    file = _JobFile(record.job.stored(), record.started, record.server, record.worker, stopped)
    storage.save(workspace.folder("jobs", record.id) / "job.json", file)


def steps_of(workspace: Workspace, record: JobRecord) -> dict[str, StepState]:
    steps = dict.fromkeys(record.job.steps, StepState())
    for name in (STATES_FILE, _EARLIER_STATE_FILE):
        lines = []
        with JOBS_LOCK, suppress(FileNotFoundError):
            lines = storage.read_bytes(workspace.folder("jobs", record.id) / name).splitlines()
        for line in reversed(lines):
            with suppress(storage.DamagedError):  # The last line may be half written.
                return steps | storage.loads(line, StateFile, name).steps
    return steps


def stop(workspace: Workspace, id_: str, reason: Cancellation | Message) -> None:
    """End the job and every process that it started. Runs that it finished stay."""
    with JOBS_LOCK:
        if (record := record_of(workspace, id_)) is None or record.stopped:
            return
        if all(step.ended for step in steps_of(workspace, record).values()):
            return  # Its worker may be at another job by now.
        if record.worker:
            record.worker.kill()
        with suppress(OSError):  # If the disk is full, that is given as the reason.
            save(workspace, replace(record, worker=None, stopped=reason))
