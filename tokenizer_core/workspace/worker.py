"""The child process of a job: python -m tokenizer_core.workspace.worker ROOT JOB [shared]."""

from __future__ import annotations

import sys
import threading
import time
import traceback
from pathlib import Path

from tokenizer_core import storage
from tokenizer_core.errors import explain
from tokenizer_core.progress import Stage
from tokenizer_core.workspace.home import Workspace
from tokenizer_core.workspace.jobs import Record, State, Step
from tokenizer_core.workspace.tasks import TASKS

_WRITE_EVERY_SECONDS = 0.2


class _StateFile:
    def __init__(self, path: Path, steps: tuple[str, ...]) -> None:
        self._path = path
        self._steps = dict.fromkeys(steps, Step())
        self._lock = threading.Lock()
        self._written = 0.0

    def __call__(self, step: str, stage: Stage, fraction: float | None = None) -> None:
        self._set(step, Step(stage, fraction, time.time() if stage is Stage.DONE else None))

    def fail(self, step: str, error: Exception) -> None:
        traceback.print_exception(error)
        self._set(step, Step(Stage.FAILED, ended=time.time(), error=explain(error)))

    def unfinished(self) -> list[str]:
        return [name for name, step in self._steps.items() if step.ended is None]

    def _set(self, name: str, step: Step) -> None:
        with self._lock:
            moved_on = self._steps[name].stage != step.stage
            self._steps[name] = step
            if moved_on or time.monotonic() - self._written > _WRITE_EVERY_SECONDS:
                storage.write_bytes(self._path, storage.dumps(State(self._steps)), sync=False)
                self._written = time.monotonic()


def work(workspace: Workspace, job_id: str) -> None:
    folder = workspace.folder("jobs", job_id)
    request = storage.load(folder / "job.json", Record).request
    state = _StateFile(folder / "state.json", request.steps)
    try:
        TASKS[request.task](workspace, request, state)
    except Exception as error:
        for step in state.unfinished():
            state.fail(step, error)
    for step in state.unfinished():
        state(step, Stage.DONE)


if __name__ == "__main__":
    work(Workspace(Path(sys.argv[1]), shared="shared" in sys.argv[3:]), sys.argv[2])
