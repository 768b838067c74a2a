"""Starting, watching and stopping jobs, and a shared server's queue of them.

A job runs in a worker process and is watched through files, so it survives a click, a reload and
a restart of the server.

Loading the library and jieba takes as long as training on a novel, so the server keeps warm
workers, which have loaded both. A worker is reused unless it was killed or uses much memory.
"""

import json
import shutil
import subprocess
import threading
import time
from bisect import insort
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import psutil

from tokenizer_app.workspace import job_records, limits
from tokenizer_app.workspace.home import Workspace
from tokenizer_app.workspace.job import Job
from tokenizer_app.workspace.job_records import (
    CANCELLED,
    JOBS_LOCK,
    JobRecord,
    Process,
    StepState,
)
from tokenizer_app.workspace.limits import JOBS_EACH, server_limits
from tokenizer_app.workspace.training_jobs import TrainJob
from tokenizer_core.base import storage
from tokenizer_core.base.errors import DISK_FULL, Message, say
from tokenizer_core.base.janitor import APART
from tokenizer_core.base.processes import child_environment, python_command
from tokenizer_core.base.progress import Stage
from tokenizer_core.base.resources import MB, format_bytes

Worker = subprocess.Popen[bytes]

_WATCH_SECONDS = 0.25


@dataclass(frozen=True)
class JobStatus:
    id: str
    job: Job
    started: float
    steps: dict[str, StepState]
    running: bool
    """Whether it is running or waiting in the queue."""
    cancelled: bool
    place: int | None
    """Its position in a shared server's queue, or None if it is not waiting."""

    @property
    def errors(self) -> dict[str, Message]:
        return {name: step.error for name, step in self.steps.items() if step.error}


def start(workspace: Workspace, job: Job) -> None:
    """Launch the job, or queue it on a shared server, unless it is already running."""
    with JOBS_LOCK:
        record = JobRecord(job.id, job, time.time(), Process.of())
        if (status := status_of(workspace, record.id)) and status.running:
            return
        storage.remove_folder(workspace.folder("jobs", record.id))
        if not workspace.shared:
            LAUNCHER.launch(workspace, record)
            return
        refusal = QUEUE.refusal(workspace, job)
        job_records.save(workspace, replace(record, stopped=refusal))
        if not refusal:
            QUEUE.add(workspace, record)


def resume(workspaces: list[Workspace]) -> None:
    """Take over the queued jobs of a server that has stopped, and its workers that still run."""
    orphans = [
        (workspace, record)
        for workspace in workspaces
        for record in job_records.list_all(workspace)
        if not record.stopped and not record.server.is_alive()
    ]
    orphans.sort(key=lambda orphan: (not orphan[1].worker, orphan[1].started))
    with JOBS_LOCK:
        for workspace, record in orphans:
            if not record.worker:
                QUEUE.add(workspace, replace(record, server=Process.of()))
            elif record.worker.is_alive():
                QUEUE.add(workspace, record)


def status_of(workspace: Workspace, id_: str) -> JobStatus | None:
    with JOBS_LOCK:
        record = job_records.record_of(workspace, id_)
        place = QUEUE.place(workspace, id_)
    if record is None:
        return None
    # Check the worker before reading the steps: one that exits in between has written them all.
    is_alive = bool(place or (record.worker and record.worker.is_alive()))
    steps = job_records.steps_of(workspace, record)
    unfinished = [name for name, step in steps.items() if step.ended is None]
    if unfinished and not is_alive:
        if job_records.record_of(workspace, id_) != record:  # The server has just stopped it.
            return status_of(workspace, id_)
        steps |= dict.fromkeys(unfinished, StepState(Stage.FAILED, error=_cause(workspace, record)))
    return JobStatus(
        id=id_,
        job=record.job,
        started=record.started,
        steps=steps,
        running=is_alive and bool(unfinished),
        cancelled=record.stopped == CANCELLED,
        place=place,
    )


def _cause(workspace: Workspace, record: JobRecord) -> Message:
    """Why a job ended although its worker reported neither success nor an error."""
    if record.stopped:
        return record.stopped
    if not record.server.is_alive():
        return say("The server stopped while this was running. Finished runs are safe. Try again.")
    if shutil.disk_usage(workspace.root).free < MB:
        return DISK_FULL
    return say(
        "The process was stopped before it finished, perhaps for lack of memory. Finished runs "
        "are safe. Try again, with a smaller corpus or vocabulary if it repeats."
    )


def list_for(workspace: Workspace, corpus_id: str, job_type: type[Job] = Job) -> list[JobStatus]:
    """The jobs that are running or went wrong. Those that succeeded are cleared away."""
    found = []
    for id_ in workspace.names("jobs"):
        with JOBS_LOCK:
            status = status_of(workspace, id_)
            if status and not status.running and not status.errors:
                with suppress(PermissionError):  # On Windows, another program may have it open.
                    storage.remove_folder(workspace.folder("jobs", id_))
            elif status and status.job.corpus == corpus_id and isinstance(status.job, job_type):
                found.append(status)
    return sorted(found, key=lambda status: status.started)


def running_in(workspace: Workspace) -> set[str]:
    """The ids of the jobs that are running or waiting."""
    found = (status_of(workspace, id_) for id_ in workspace.names("jobs"))
    return {status.id for status in found if status and status.running}


def cancel(workspace: Workspace, id_: str) -> None:
    with JOBS_LOCK:
        if (status := status_of(workspace, id_)) and status.running:
            QUEUE.withdraw(workspace, id_)
            _stop(workspace, id_, CANCELLED)


def _stop(workspace: Workspace, id_: str, reason: Message) -> None:
    """End the job and every process that it started. The runs that it finished are kept."""
    with JOBS_LOCK:
        if (record := job_records.record_of(workspace, id_)) is None or record.stopped:
            return
        if all(step.ended for step in job_records.steps_of(workspace, record).values()):
            return  # It has finished, and its worker may be running another job by now.
        if record.worker:
            record.worker.kill()
        with suppress(OSError):  # If the disk is full, `_cause` gives that as the reason.
            job_records.save(workspace, replace(record, worker=None, stopped=reason))


def dismiss(workspace: Workspace, id_: str) -> None:
    """Cancel the job if it is running, and delete its folder."""
    with JOBS_LOCK:
        cancel(workspace, id_)
        storage.remove_folder(workspace.folder("jobs", id_))


def retry(workspace: Workspace, status: JobStatus) -> None:
    """Run the steps that failed again."""
    dismiss(workspace, status.id)
    start(workspace, replace(status.job, steps=tuple(status.errors)))


def _spawn(*options: str) -> Worker:
    """Before it has a job, a --warm worker loads the kernels, and --export starts a verifier."""
    return subprocess.Popen(
        [*python_command("tokenizer_app.workspace.worker"), *options],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        env=child_environment(),
        **APART,
    )


def _order(worker: Worker, workspace: Workspace, job: object) -> None:
    assert worker.stdin is not None
    with suppress(OSError):  # A dead worker shows as a stopped job.
        order = [str(workspace.root), workspace.shared, job]
        worker.stdin.write(json.dumps(order).encode() + b"\n")


class Launcher:
    """Gives jobs to workers, and keeps the idle warm workers."""

    def __init__(self) -> None:
        self.idle: list[Worker] = []
        self._kept = 0
        self._exporter: Worker | None = None
        self._rehearsed: str | None = None

    def keep_ready(self, count: int) -> None:
        """Keep that many warm workers. An idle one exits when this process does."""
        with JOBS_LOCK:
            self.idle += [_spawn("--warm") for _ in range(count - self._kept)]
            self._kept = max(self._kept, count)

    def expect_export(self) -> None:
        """Have a worker ready for one export, if this process keeps workers at all."""
        with JOBS_LOCK:
            if self._kept and self._exporter is None:
                self._exporter = _spawn("--export")

    def expect_training(self, workspace: Workspace, job: TrainJob) -> None:
        """Have the warm worker rehearse a job, unless it is busy or other visitors may need it."""
        with JOBS_LOCK:
            if self.idle and not workspace.shared and job.id != self._rehearsed:
                self._rehearsed = job.id
                _order(self.idle[-1], workspace, storage.to_plain(job))

    def launch(
        self, workspace: Workspace, record: JobRecord, when_done: Callable[[], None] = lambda: None
    ) -> JobRecord:
        """Give the job to a worker. Returns its record, which now names that worker."""
        with JOBS_LOCK:
            # A single user has one warm worker, which is saved for the jobs that need kernels.
            wanted = workspace.shared or record.job.needs_kernels
            if record.job.verifies and self._exporter:
                worker, self._exporter, kept = self._exporter, None, False
            else:
                kept = wanted and bool(self.idle)
                worker = self.idle.pop() if kept else _spawn()
            if worker.poll() is not None:
                worker = _spawn()
            threading.Thread(
                target=self._collect, args=(worker, kept, when_done), daemon=True
            ).start()
            record = replace(record, started=time.time(), worker=Process.of(worker.pid))
            try:
                job_records.save(workspace, record)
            except OSError:
                worker.kill()
                raise
            _order(worker, workspace, record.id)
            return record

    def _collect(self, worker: Worker, kept: bool, when_done: Callable[[], None]) -> None:
        """Wait for the worker's job to end. A kept worker then becomes idle, or is replaced."""
        assert worker.stdout is not None
        # A worker answers with a line when its job is done and it can take another.
        is_reusable = bool(worker.stdout.readline())
        if not (is_reusable and kept):
            worker.communicate()
        with JOBS_LOCK:
            if kept:
                self.idle.append(worker if is_reusable else _spawn("--warm"))
            when_done()


LAUNCHER = Launcher()


@dataclass(eq=False)
class _Ticket:
    workspace: Workspace
    record: JobRecord
    turn: int
    """Jobs start in this order."""


class Queue:
    """Runs a shared server's jobs a few at a time, and stops those that pass a limit."""

    def __init__(self) -> None:
        self._waiting: list[_Ticket] = []
        self._running: list[_Ticket] = []
        self._turn = 0
        self._watching = False

    def refusal(self, workspace: Workspace, job: Job) -> Message | None:
        own = sum(ticket.workspace == workspace for ticket in self._waiting + self._running)
        if own >= JOBS_EACH:
            return say(
                "You have {count} jobs waiting or running already. Try again when one has ended.",
                count=own,
            )
        return _no_room(workspace, job)

    def add(self, workspace: Workspace, record: JobRecord) -> None:
        """Queue a job. One that has a worker was started by a previous server, and is watched."""
        with JOBS_LOCK:
            # Each of a visitor's jobs takes a later turn, so that visitors alternate.
            own = [t.turn for t in self._waiting + self._running if t.workspace == workspace]
            ticket = _Ticket(workspace, record, max([self._turn, *own]) + 1)
            insort(self._running if record.worker else self._waiting, ticket, key=lambda t: t.turn)
            self._fill()
            if not self._watching:
                self._watching = True
                threading.Thread(target=self._watch, daemon=True).start()

    def place(self, workspace: Workspace, id_: str) -> int | None:
        """The job's position, where 1 starts next. None if it is not waiting."""
        with JOBS_LOCK:
            names = [(ticket.workspace, ticket.record.id) for ticket in self._waiting]
        return names.index((workspace, id_)) + 1 if (workspace, id_) in names else None

    def withdraw(self, workspace: Workspace, id_: str) -> None:
        with JOBS_LOCK:
            if place := self.place(workspace, id_):
                del self._waiting[place - 1]

    def _fill(self) -> None:
        """Launch waiting jobs until every slot is taken."""
        while self._waiting and len(self._running) < server_limits().jobs:
            ticket = self._waiting.pop(0)
            self._turn = ticket.turn
            with suppress(OSError):  # It then shows as a job that stopped.
                done = partial(self._release, ticket)
                ticket.record = LAUNCHER.launch(ticket.workspace, ticket.record, done)
                self._running.append(ticket)

    def _release(self, ticket: _Ticket) -> None:
        with JOBS_LOCK:
            self._running = [other for other in self._running if other is not ticket]
            self._fill()
        # What a killed job left half written would count against the quota.
        storage.remove_leftovers(ticket.workspace.root)

    def _watch(self) -> None:
        while True:
            time.sleep(_WATCH_SECONDS)
            with JOBS_LOCK:
                if not (running := list(self._running)):
                    self._watching = False
                    return
            for ticket in running:
                with suppress(OSError):
                    self._check(ticket)

    def _check(self, ticket: _Ticket) -> None:
        assert ticket.record.worker is not None
        if not ticket.record.worker.is_alive():
            self._release(ticket)
        elif reason := _limit_passed(ticket.workspace, ticket.record):
            with JOBS_LOCK:
                if ticket in self._running:
                    _stop(ticket.workspace, ticket.record.id, reason)


QUEUE = Queue()


def _no_room(workspace: Workspace, job: Job) -> Message | None:
    return limits.quota_refusal(workspace) if job.needs_quota else None


def _limit_passed(workspace: Workspace, record: JobRecord) -> Message | None:
    """A message if the job has passed the limit on memory, time or disk space."""
    allowed = server_limits()
    memory = 0
    for process in record.worker.family() if record.worker else ():
        with suppress(psutil.Error):
            memory += process.memory_info().rss
    if memory > allowed.job_memory:
        return say(
            "The job was stopped at this server's memory limit of {limit}. Use a smaller corpus "
            "or vocabulary, or fewer kinds at a time.",
            limit=format_bytes(allowed.job_memory),
        )
    if time.time() - record.started > 60 * allowed.job_minutes:
        return say(
            "The job was stopped at this server's time limit of {minutes:g} minutes. Use a smaller "
            "corpus, or fewer kinds at a time.",
            minutes=allowed.job_minutes,
        )
    return _no_room(workspace, record.job)
