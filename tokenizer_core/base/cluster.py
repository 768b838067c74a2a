"""Running a function on a Dask cluster. No other module imports Dask."""

from __future__ import annotations

import logging
import subprocess
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

from tokenizer_core.base import janitor
from tokenizer_core.base.errors import InputError
from tokenizer_core.base.processes import child_environment, on_one_core, python_command
from tokenizer_core.version import __version__

T = TypeVar("T")
R = TypeVar("R")

LOCAL = "local"
_CONNECT_SECONDS = 4
_WORKER_SECONDS = 20
"""How long a cluster may be without any worker."""
_SETTINGS = {
    "distributed.comm.timeouts.connect": f"{_CONNECT_SECONDS}s",
    "distributed.admin.large-graph-warning-threshold": "1GB",  # A task carries its tokenizers.
}
# This is an expression, because a worker without the library could not load a function of ours.
_WORKER_VERSION = (
    "__import__('importlib.util').util.find_spec('tokenizer_core') "
    "and __import__('tokenizer_core').__version__"
)


@contextmanager
def connect(address: str, local_workers: int) -> Iterator[Cluster]:
    """Connect to the scheduler at `address`, or with "local" start a cluster for this block."""
    if not find_spec("distributed"):
        raise InputError("A scheduler needs Dask. Run: pip install 'dask[distributed]'")
    import dask
    import distributed  # noqa: F401 (its import sets the level of its logger)

    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        stack.enter_context(_quiet())
        if address == LOCAL:
            address = stack.enter_context(_local_cluster(local_workers))
        cluster = Cluster(stack.enter_context(_client_at(address)), address)
        cluster.check_workers()
        yield cluster


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Yield the results in order, with a few tasks submitted ahead. Dask retries lost tasks."""
        pending: deque[Any] = deque()
        for item in items:
            with self._errors_as_messages():
                # Dask would search plain arguments for tasks and futures, but not a partial.
                pending.append(self._client.submit(partial(_run, work, item), pure=False))
                ahead = 2 * sum(self._client.nthreads().values())
            while len(pending) > ahead:
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

    def _result(self, future: Any) -> Any:
        with self._errors_as_messages():
            while True:
                try:
                    outcome, error = future.result(timeout=2)
                    break
                except TimeoutError:
                    self._wait_for_worker()
        if error:
            raise error
        return outcome

    def _wait_for_worker(self) -> None:
        deadline = time.monotonic() + _WORKER_SECONDS
        while not self._client.nthreads():
            if time.monotonic() > deadline:
                raise InputError(
                    "The scheduler at {address} has no workers. Start one: dask worker {address}",
                    address=self._address,
                )
            time.sleep(0.1)

    def check_workers(self) -> None:
        """Refuse workers with another version of the library, which could count differently."""
        with self._errors_as_messages():
            self._wait_for_worker()
            versions = self._client.run(eval, _WORKER_VERSION)
        for worker, version in versions.items():
            if version != __version__:
                raise InputError(
                    "The worker at {worker} does not have Tokenizer Lab {version}. Install that "
                    "version on every worker, with the dask extra.",
                    worker=worker,
                    version=__version__,
                )

    @contextmanager
    def _errors_as_messages(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker as error:
            raise InputError(
                "One part of the corpus stopped every worker that tried it, perhaps for lack of "
                "memory. Give the workers more, or fewer threads."
            ) from error
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                raise InputError(
                    "The connection to the scheduler at {address} was lost. Check that it is "
                    "running, and try again.",
                    address=self._address,
                ) from error
            raise


def _run(work: Callable[[T], R], item: T) -> tuple[Any, Exception | None]:
    """Run a task on a worker. An error is returned, so as not to look like a lost connection."""
    try:
        with on_one_core():  # The worker's own threads fill its cores.
            return work(item), None
    except (InputError, OSError) as error:
        return None, error


def _client_at(address: str) -> Any:
    import asyncio

    from distributed import Client

    try:
        # A Client has no time limit on a port that accepts and then says nothing. The check has a
        # thread of its own, since a notebook's thread already runs an event loop.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, _probe(address)).result()
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        raise InputError(
            "No Dask scheduler answers at {address}. Check that `dask scheduler` is running there, "
            "and write its address as tcp://HOST:8786, or use {arg[scheduler=local]}.",
            address=repr(address),
        ) from error


async def _probe(address: str) -> None:
    import asyncio

    from distributed import Security
    from distributed.comm import connect

    if not address.strip():  # Dask would take it for every address of this machine.
        raise ValueError("no address")
    async with asyncio.timeout(_CONNECT_SECONDS):
        (await connect(address, **Security().get_connection_args("client"))).abort()


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence Dask's tracebacks for faults that it recovers from, or that we report ourselves."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed")
            yield
    finally:
        logger.setLevel(level)


@contextmanager
def _local_cluster(count: int) -> Iterator[str]:
    """Start workers as subprocesses, as `multiprocessing` would rerun the caller's script."""
    from distributed import LocalCluster

    host = "127.0.0.1"
    with LocalCluster(
        n_workers=0,
        host=host,
        dashboard_address=f"{host}:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=False,
    ) as scheduler:
        command = [*python_command("dask"), "worker", scheduler.scheduler_address, "--host", host]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--memory-limit=0"]
        command += [f"--dashboard-address={host}:0", f"--death-timeout={_WORKER_SECONDS}"]
        silent = subprocess.DEVNULL
        workers = [
            subprocess.Popen(command, env=child_environment(), stdout=silent, stderr=silent)
            for _ in range(count)
        ]
        with ExitStack() as stack:
            for worker in workers:
                stack.enter_context(janitor.watching(worker.pid))
                stack.callback(worker.wait)
                stack.callback(worker.kill)
            yield scheduler.scheduler_address
