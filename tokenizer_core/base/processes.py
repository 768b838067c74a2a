"""Work beside the caller: on threads, or in a child process."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar

import psutil

from tokenizer_core.base import janitor
from tokenizer_core.base.errors import InputError

T = TypeVar("T")
R = TypeVar("R")


_ONE_CORE = ContextVar("one_core", default=False)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def on_one_core() -> Iterator[None]:
    """Within the block, `map_on_all_cores` starts no threads."""
    token = _ONE_CORE.set(True)
    try:
        yield
    finally:
        _ONE_CORE.reset(token)


def map_on_all_cores(
    work: Callable[[T], R], items: Iterable[T], most: int | None = None
) -> Iterator[R]:
    """`map` on up to `most` threads. Unlike Executor.map, it reads only a few items ahead."""
    threads = 1 if _ONE_CORE.get() else min(cores(), most or cores())
    if threads == 1:
        yield from map(work, items)
        return
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def python_command(module: str) -> list[str]:
    # -P keeps a stray tokenizers.py in the user's folder from being imported.
    return [sys.executable, "-P", "-m", module]


def child_environment(**changes: str | None) -> dict[str, str]:
    """Our environment with `changes`, in which None removes a variable.

    The child gets our import path, so that it finds this copy of the library, installed or not.
    """
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    variables = {**os.environ, "PYTHONPATH": paths, "PYTHONUTF8": "1", **changes}
    return {name: value for name, value in variables.items() if value is not None}


class ChildFailedError(InputError):
    """A child process ended without an answer."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            "A helper process stopped ({reason}). If memory ran out, use a smaller corpus or "
            "vocabulary; otherwise try again.",
            reason=reason,
        )
        self.reason = reason


def ask_child(
    module: str,
    request: Any,
    seconds: int | None = None,
    cwd: str | None = None,
    **environment: str | None,
) -> Any:
    """Run `module`, which calls `answer_parent`, and return its answer. Both travel as JSON.

    The child is killed after `seconds`. `environment` is passed to `child_environment`.
    """
    child = subprocess.Popen(
        python_command(module),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=cwd,
        env=child_environment(**environment),
    )
    with janitor.watching(child.pid), child:
        try:
            answer, errors = child.communicate(json.dumps(request).encode(), seconds)
        except subprocess.TimeoutExpired as error:
            raise ChildFailedError(f"over {seconds} s") from error
        finally:
            if child.poll() is None:
                janitor.kill_family(psutil.Process(child.pid))
    if child.returncode:
        raise _failure(child.returncode, errors)
    return json.loads(answer.splitlines()[-1])


class Child:
    """A child process that answers many requests. Its module calls `serve_parent`."""

    def __init__(self, module: str, **environment: str | None) -> None:
        self._stack = ExitStack()
        self._errors = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = subprocess.Popen(
            python_command(module),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=child_environment(**environment),
        )
        self._stack.enter_context(janitor.watching(self._process.pid))

    def ask(self, request: Any) -> Any:
        """Both travel as JSON. A value that JSON lacks, such as a date, becomes its text."""
        process = self._process
        assert process.stdin and process.stdout
        with suppress(OSError):  # It has ended, and its errors say why.
            process.stdin.write(json.dumps(request, default=str).encode() + b"\n")
            process.stdin.flush()
        if (answer := process.stdout.readline()).endswith(b"\n"):
            return json.loads(answer)
        status = process.wait()
        self._errors.seek(0)
        raise _failure(status, self._errors.read())

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        with suppress(psutil.Error):
            if self.is_alive:
                janitor.kill_family(psutil.Process(self._process.pid))
        with suppress(OSError), self._process:
            pass
        self._stack.close()


def _failure(status: int, errors: bytes) -> ChildFailedError:
    if status < 0:
        return ChildFailedError(f"signal {-status}")
    lines = errors.decode(errors="replace").strip().splitlines()
    return ChildFailedError(lines[-1][:300] if lines else f"status {status}")


def serve_parent(work: Callable[[Any], Any], prepare: Callable[[], object]) -> None:
    """The child's side of `Child`. `prepare` runs before the first request is read."""
    sys.modules["torch"] = None  # type: ignore[assignment]
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # What libraries print is no answer.
        prepare()
        for line in sys.stdin:
            answers.write(json.dumps(work(json.loads(line))).encode() + b"\n")
            answers.flush()


def answer_parent(work: Callable[[Any], Any], with_torch: bool = False) -> None:
    """The child's side of `ask_child`. The answer is the last line, after what libraries print."""
    # transformers imports torch if it finds it. That takes seconds, and no tokenizer needs it.
    if not with_torch:
        sys.modules["torch"] = None  # type: ignore[assignment]
    answer = work(json.load(sys.stdin))
    sys.stdout.write("\n" + json.dumps(answer))


@contextmanager
def defer_sigint() -> Iterator[threading.Event]:
    """Within the block Ctrl-C only sets the event, however often it is pressed."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():  # Only it gets signals.
        yield interrupted
        return
    earlier = signal.signal(signal.SIGINT, lambda number, frame: interrupted.set())
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, earlier)
