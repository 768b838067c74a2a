"""The worker process: it runs the jobs that the server names, and writes their progress."""

import gc
import json
import os
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import psutil

from tokenizer_app.workspace.home import FORMAT_VERSION, Workspace
from tokenizer_app.workspace.job_records import STATES_FILE, StateFile, StepState, record_of
from tokenizer_app.workspace.training_jobs import TrainJob
from tokenizer_core import native
from tokenizer_core.base import storage
from tokenizer_core.base.errors import explain
from tokenizer_core.base.progress import Stage
from tokenizer_core.formats.verification import child_in_advance
from tokenizer_core.native import loader
from tokenizer_core.tokenizer.jieba import word_segmenter

_WRITE_EVERY_SECONDS = 0.2
_RETIRE_BYTES = 700 << 20
"""A worker that holds more memory than this after a job exits, and the server starts a new one."""
_NOT_FOR_THE_FIRST_CLICK = {"byte_merges", "splits"}
_is_warm = threading.Event()


class _StateWriter:
    """The JobProgress that writes states.jsonl. With `paths`, errors may show file paths."""

    def __init__(self, path: Path, steps: tuple[str, ...], paths: bool) -> None:
        self._path = path
        self._paths = paths
        self._steps = dict.fromkeys(steps, StepState())
        self._lock = threading.Lock()
        self._written = 0.0
        self._last_line = b""

    def __call__(self, step: str, stage: Stage, fraction: float | None = None) -> None:
        fraction = fraction and round(fraction, 2)  # Rounding makes a long job write few lines.
        self._set(step, StepState(stage, fraction, time.time() if stage is Stage.DONE else None))

    def fail(self, step: str, error: Exception) -> None:
        with suppress(OSError):  # The log is on the same disk, which may be full.
            traceback.print_exception(error)
        self._set(
            step,
            StepState(Stage.FAILED, ended=time.time(), error=explain(error, paths=self._paths)),
        )

    def unfinished(self) -> list[str]:
        return [name for name, step in self._steps.items() if step.ended is None]

    def has_errors(self) -> bool:
        return any(step.error for step in self._steps.values())

    def write(self) -> None:
        # The line break comes first, so that it also ends a line that a full disk cut short.
        line = b"\n" + storage.dumps(StateFile(self._steps), FORMAT_VERSION)
        if line != self._last_line:
            with self._path.open("ab") as file:
                file.write(line)
        self._last_line = line
        self._written = time.monotonic()

    def _set(self, name: str, step: StepState) -> None:
        with self._lock:
            moved_on = self._steps[name].stage != step.stage
            self._steps[name] = step
            is_due = moved_on or time.monotonic() - self._written > _WRITE_EVERY_SECONDS
            # The server removes the folder once every step has ended, so `work` writes the final
            # state itself, after it has closed the job's files.
            if is_due and self.unfinished():
                self.write()


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    """Send all output to a log, and close it afterwards so that Windows can remove its folder."""
    _send_output(path)
    try:
        yield
    finally:
        _send_output(Path(os.devnull))


def _send_output(path: Path) -> None:
    with path.open("wb") as file:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):  # The disk may be full.
                stream.flush()
            os.dup2(file.fileno(), stream.fileno())


def work(workspace: Workspace, job_id: str) -> None:
    folder = workspace.folder("jobs", job_id)
    if (record := record_of(workspace, job_id)) is None:
        return  # It was dismissed before it began.
    # A killed job cannot tidy up, so its temporary files are kept in its own folder.
    (folder / "scratch").mkdir(exist_ok=True)
    tempfile.tempdir = str(folder / "scratch")
    state = _StateWriter(folder / STATES_FILE, record.job.steps, paths=not workspace.shared)
    with _logging_to(folder / "log.txt"):
        try:
            record.job.run(workspace, state)
        except Exception as error:
            for step in state.unfinished():
                state.fail(step, error)
        for step in state.unfinished():
            state(step, Stage.DONE)
    if state.has_errors():
        gc.collect()  # A traceback can keep a reader alive, and with it an open file.
    # If this fails, the process ends, and the server sees that the job has stopped.
    state.write()


def _warm_up() -> None:
    with suppress(Exception):  # The job that needs a kernel tries again, and reports it.
        loader.load(set(native.MODULES) - _NOT_FOR_THE_FIRST_CLICK)
        word_segmenter((), True)
        _is_warm.set()
        loader.load(native.MODULES)


def _rehearse(workspace: Workspace, fields: object) -> None:
    """Not while kernels compile: a job that came meanwhile could not show why it waits."""
    if _is_warm.is_set():
        with suppress(Exception):  # The job itself meets the same error, and reports it.
            storage.from_plain(TrainJob, fields).rehearse(workspace)


def serve(warm: bool) -> None:
    """Run the jobs named on standard input. After each, print a line to ask for the next.

    An order with a job's fields in place of its id asks for a rehearsal, and gets no answer.
    """
    ready = os.dup(1)
    if warm:
        threading.Thread(target=_warm_up, daemon=True).start()
    with suppress(OSError):  # The server has gone, the job was dismissed, or the disk is full.
        while order := sys.stdin.readline():
            root, shared, job = json.loads(order)
            workspace = Workspace(Path(root), shared)
            if not isinstance(job, str):
                _rehearse(workspace, job)
                continue
            work(workspace, job)
            if psutil.Process().memory_info().rss > _RETIRE_BYTES:
                break
            os.write(ready, b"\n")


if __name__ == "__main__":
    with child_in_advance() if "--export" in sys.argv else nullcontext():
        serve("--warm" in sys.argv)
    os._exit(0)  # Everything is on the disk, so there is no need to wait for the warm-up.
