"""Starting worker processes, and keeping one ready.

Loading numba and the kernels takes longer than training on a novel, so a server keeps a spare
worker that has done it. The spare comes back after its job, unless it was killed or grew large.
"""

from __future__ import annotations

import json
import subprocess
import threading
from contextlib import suppress

from tokenizer_core.processes import child_environment, python_command
from tokenizer_core.workspace.home import Workspace

Worker = subprocess.Popen[bytes]
_spares: list[Worker] = []
_LOCK = threading.Lock()


def _spawn(*flags: str) -> Worker:
    return subprocess.Popen(
        [*python_command("tokenizer_core.workspace.worker"), *flags],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        env=child_environment(),
        start_new_session=True,  # Ctrl-C on the server does not reach it.
    )


def prepare_spare() -> None:
    """It also compiles the kernels, the first time. Once idle, it exits with this process."""
    with _LOCK:
        if not _spares:
            _spares.append(_spawn("--spare"))


def launch(workspace: Workspace, job_id: str, needs_kernels: bool) -> int:
    """Set a worker to a job, and return its process id."""
    with _LOCK:
        spare = _spares.pop() if needs_kernels and _spares else None
    worker = spare if spare and spare.poll() is None else _spawn()
    assert worker.stdin is not None
    with suppress(BrokenPipeError):  # A dead worker shows as a stopped job.
        worker.stdin.write(
            json.dumps([str(workspace.root), workspace.shared, job_id]).encode() + b"\n"
        )
    threading.Thread(target=_collect, args=(worker, spare is not None), daemon=True).start()
    return worker.pid


def _collect(worker: Worker, stood_for_spare: bool) -> None:
    assert worker.stdout is not None
    if worker.stdout.readline() and stood_for_spare:
        with _LOCK:
            _spares.append(worker)
        return
    worker.communicate()
    if stood_for_spare:
        prepare_spare()
