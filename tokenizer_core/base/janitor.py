"""A small process that cleans up after this one, even if this one is killed.

The janitor is told of child processes and temporary folders through a pipe. The pipe closes when
this process ends for any reason, and the janitor then removes those that are left.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

APART: dict[str, Any] = (
    {"creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)}
    if sys.platform == "win32"
    else {"start_new_session": True}
)
"""The arguments of Popen that keep Ctrl-C in the terminal from reaching a child."""
_LOCK = threading.Lock()
_TRIES = 50


@contextmanager
def temporary_folder() -> Iterator[Path]:
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with watching(folder.name), folder:
        yield Path(folder.name)


@contextmanager
def watching(item: str | int) -> Iterator[None]:
    """Have the janitor delete this absolute path, or kill this pid, if we die within the block."""
    _notify(item, is_live=True)
    try:
        yield
    finally:
        _notify(item, is_live=False)


def _notify(item: str | int, is_live: bool) -> None:
    with _LOCK, suppress(OSError):  # The work can go on without a janitor.
        if _janitor().poll() is not None:
            _janitor.cache_clear()
        pipe = _janitor().stdin
        assert pipe is not None
        pipe.write(json.dumps([item, is_live]).encode() + b"\n")


@cache
def _janitor() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        **APART,
    )


def kill_family(process: Any) -> None:
    """Kill a psutil process and all of its descendants."""
    family = [process]
    with suppress(psutil.Error):
        process.suspend()  # Otherwise it could start a child while these are killed.
        family += process.children(recursive=True)
    for member in reversed(family):
        with suppress(psutil.Error):
            member.kill()


def _serve() -> None:
    children: dict[int, Any] = {}
    folders: set[str] = set()
    for line in sys.stdin:
        item, is_live = json.loads(line)
        if not is_live:
            children.pop(item, None)
            folders.discard(item)
        elif isinstance(item, str):
            folders.add(item)
        else:
            # psutil records the start time, so it never kills a later process with this pid.
            with suppress(psutil.Error):
                children[item] = psutil.Process(item)
    for child in children.values():
        kill_family(child)
    for folder in folders:
        for _ in range(_TRIES):  # A killed child takes a moment to let go of its files.
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):
                Path(folder).unlink()
            if not Path(folder).exists():
                break
            time.sleep(0.1)


if __name__ == "__main__":
    _serve()
