"""Starting worker processes, and keeping one ready.

Loading numba and the kernels takes longer than training on a novel, so a server keeps a spare
worker that has done it. Each worker still does one job and exits.
"""

from __future__ import annotations

import json
import subprocess
import threading
import time
from contextlib import suppress

from tokenizer_core.processes import child_environment, python_command
from tokenizer_core.workspace.home import Workspace

_spares: list[subprocess.Popen[bytes]] = []
_LOCK = threading.Lock()
_PAUSE_SECONDS = 2  # The page that shows a job's results needs the cores first.


def _spawn(*flags: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [*python_command("tokenizer_core.workspace.worker"), *flags],
        stdin=subprocess.PIPE,
        env=child_environment(),
        start_new_session=True,  # Ctrl-C on the server does not reach it.
    )


def prepare_spare() -> None:
    """It also compiles the kernels, the first time. It exits with this process if never used."""
    with _LOCK:
        if not _spares:
            _spares.append(_spawn("--spare"))


def launch(workspace: Workspace, job_id: str, needs_kernels: bool) -> int:
    """Set a worker to a job, and return its process id."""
    with _LOCK:
        spare = _spares.pop() if needs_kernels and _spares else None
    child = spare if spare and spare.poll() is None else _spawn()
    assert child.stdin is not None
    with suppress(BrokenPipeError), child.stdin as pipe:  # A dead worker shows as a stopped job.
        pipe.write(json.dumps([str(workspace.root), workspace.shared, job_id]).encode())

    def reap() -> None:
        child.wait()
        if spare:
            time.sleep(_PAUSE_SECONDS)
            prepare_spare()

    threading.Thread(target=reap, daemon=True).start()
    return child.pid
