"""Work in a child process, watched through files: it outlives a click, a reload and the server."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import psutil

from tokenizer_core import storage
from tokenizer_core.errors import InputError, Message, say
from tokenizer_core.progress import Stage
from tokenizer_core.workspace import launcher
from tokenizer_core.workspace.home import Workspace, load_if_there

_CHANGING = threading.RLock()


@dataclass(frozen=True)
class Request:
    task: str
    """A name in work.TASKS."""
    corpus: str
    steps: tuple[str, ...]
    arguments: dict[str, Any] = field(default_factory=dict)

    @property
    def id(self) -> str:
        """The same request twice, as from a double click, is one job."""
        return storage.fingerprint(storage.to_plain(self))


@dataclass(frozen=True)
class Step:
    stage: Stage = Stage.WAITING
    fraction: float | None = None
    ended: float | None = None
    error: Message | None = None


@dataclass(frozen=True)
class State:
    """What the child writes."""

    steps: dict[str, Step]


@dataclass(frozen=True)
class Record:
    """What the parent writes."""

    request: Request
    started: float
    pid: int | None = None
    pid_started: float | None = None
    """Tells the child from a later process with its number."""
    cancelled: bool = False


@dataclass(frozen=True)
class Job:
    id: str
    request: Request
    started: float
    steps: dict[str, Step]
    running: bool
    cancelled: bool

    @property
    def errors(self) -> dict[str, Message]:
        return {name: step.error for name, step in self.steps.items() if step.error}


def start(workspace: Workspace, request: Request) -> None:
    folder = workspace.folder("jobs", request.id)
    with _CHANGING:
        if (job := get(workspace, request.id)) and job.running:
            return
        storage.remove_folder(folder)
        record = Record(request, time.time())
        storage.save(folder / "job.json", record)
        pid = launcher.launch(
            workspace, request.id, needs_kernels=request.task not in ("read", "export", "bring")
        )
        with suppress(psutil.Error):
            started = psutil.Process(pid).create_time()
            storage.save(folder / "job.json", replace(record, pid=pid, pid_started=started))


def _process(record: Record) -> Any:
    with suppress(psutil.Error):
        if record.pid is not None and record.pid_started is not None:
            process = psutil.Process(record.pid)
            same = abs(process.create_time() - record.pid_started) < 2
            if same and process.status() != psutil.STATUS_ZOMBIE:
                return process
    return None


def get(workspace: Workspace, id_: str) -> Job | None:
    folder = workspace.folder("jobs", id_)
    try:
        with _CHANGING:
            record = storage.load(folder / "job.json", Record)
        # Asked before the state is read: a child that ends between the two has finished writing.
        alive = _process(record) is not None
        state = load_if_there(folder / "state.json", State)
    except (InputError, FileNotFoundError):
        return None
    steps = dict.fromkeys(record.request.steps, Step()) | (state.steps if state else {})
    unfinished = [name for name, step in steps.items() if step.ended is None]
    if not alive:
        reason = say("Cancelled.") if record.cancelled else _stopped()
        steps |= dict.fromkeys(unfinished, Step(Stage.FAILED, error=reason))
    running = alive and bool(unfinished)
    return Job(id_, record.request, record.started, steps, running, record.cancelled)


def _stopped() -> Message:
    return say(
        "The process was stopped before it finished, perhaps for lack of memory. Finished runs "
        "are safe. Try again, with a smaller corpus or vocabulary if it repeats."
    )


def list_for(workspace: Workspace, corpus_id: str, task: str | None = None) -> list[Job]:
    """The jobs that are running or went wrong. Those that succeeded are cleared away."""
    found = []
    for name in workspace.names("jobs"):
        with _CHANGING:
            job = get(workspace, name)
            if job and not job.running and not job.errors:
                storage.remove_folder(workspace.folder("jobs", name))
            elif job and job.request.corpus == corpus_id and task in (None, job.request.task):
                found.append(job)
    return sorted(found, key=lambda job: job.started)


def cancel(workspace: Workspace, id_: str) -> None:
    """Stop the job and every process that it started. Runs that it finished stay."""
    path = workspace.folder("jobs", id_) / "job.json"
    with _CHANGING:
        record, job = load_if_there(path, Record), get(workspace, id_)
        # The worker of a finished job may be at another by now.
        if not (record and job and job.running) or (process := _process(record)) is None:
            return
        with suppress(psutil.NoSuchProcess):
            process.suspend()  # Or it could start another child while these are killed.
            for member in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        storage.save(path, replace(record, pid=None, cancelled=True))


def dismiss(workspace: Workspace, id_: str) -> None:
    with _CHANGING:
        cancel(workspace, id_)
        storage.remove_folder(workspace.folder("jobs", id_))


def retry(workspace: Workspace, job: Job) -> None:
    """Run the steps that failed again."""
    dismiss(workspace, job.id)
    start(workspace, replace(job.request, steps=tuple(job.errors)))
