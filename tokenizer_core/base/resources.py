"""The memory budget and the cluster that a piece of work may use, and measuring memory."""

import ctypes
import gc
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tokenizer_core.base.cluster import Cluster, connect
from tokenizer_core.base.errors import InputError, Message, argument
from tokenizer_core.base.processes import cores

MB = 10**6
GB = 10**9
_AMOUNT = re.compile(r"([0-9]{1,20}(?:\.[0-9]{0,9})?) *(?:([kmgt])(i?))?b?")
_CONTROL_GROUP = Path("/sys/fs/cgroup")
_GROUP_FILES = (
    ("memory.max", "memory.current"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes"),
)

LEAST_MEMORY = 500 * MB
_PROGRAM_BYTES = 400 * MB
"""The memory for Python, the libraries, the kernels, jieba's tables and text being read."""


def parse_bytes(amount: int | str, option: str | Message) -> int:
    """Parse an amount: "4GB" and "4g" are 4,000,000,000, and "4GiB" and "4Gi" are 4 * 2**30."""
    # pydantic's ByteSize refuses "4Gi", and ignores what follows an amount: "2,000MB" is 2 bytes.
    if not (found := _AMOUNT.fullmatch(str(amount).strip().lower().replace(",", ""))):
        raise InputError(
            "{option} cannot be {value}. Write an amount such as 800MB or 4GB.",
            option=option,
            value=repr(amount),
        )
    number, prefix, binary = found.groups()
    return int(float(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))


def format_bytes(amount: float) -> str:
    """Format an amount. For example, 1,500,000,000 is "1.5 GB"."""
    for unit, scale in (("GB", GB), ("MB", MB), ("KB", 1000)):
        if amount >= scale:
            return f"{round(amount / scale, 1):,g} {unit}"
    return f"{amount:.0f} B"


def free_memory() -> int:
    """The memory that this process can still take, allowing for a container and for ulimit."""
    free = min(psutil.virtual_memory().available, room_under_ulimit())
    for limit_file, used_file in _GROUP_FILES:
        with suppress(OSError, ValueError):  # The cgroup may not exist, or its limit may be "max".
            limit = int((_CONTROL_GROUP / limit_file).read_text())
            used = int((_CONTROL_GROUP / used_file).read_text())
            statistics = (_CONTROL_GROUP / used_file).with_name("memory.stat").read_text()
            cached = re.findall(r"^(?:in)?active_file ([0-9]+)", statistics, re.MULTILINE)
            free = min(free, max(0, limit - used + sum(map(int, cached))))
    return free


def room_under_ulimit() -> int:
    """How much more this process may take under `ulimit -v`, `-d` and `-m`."""
    room = sys.maxsize
    if sys.platform == "linux":  # Windows has no such limits, and macOS does not enforce them.
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in (
            (psutil.RLIMIT_AS, used.vms),
            (psutil.RLIMIT_DATA, used.data),
            (psutil.RLIMIT_RSS, used.rss),
        ):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                room = min(room, max(0, limit - taken))
    return room


@contextmanager
def collector_paused() -> Iterator[None]:
    """For making very many lists that form no cycles. Scanning them would double the time."""
    was_enabled = gc.isenabled()
    if was_enabled:  # Otherwise another thread may be about to turn it on again.
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def release_memory() -> None:
    """Return freed memory to the system. glibc would keep it, where a large array cannot use it."""
    with suppress(AttributeError, OSError, TypeError):  # Only glibc has malloc_trim.
        ctypes.CDLL(None).malloc_trim(0)


def peak_memory() -> int:
    """The most memory that this process has held, or 0 if the system does not say."""
    with suppress(OSError, IndexError):  # ru_maxrss would start at the parent's peak.
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return getattr(psutil.Process().memory_info(), "peak_wset", 0)  # Windows has this.


def _default_memory() -> int:
    """Half of the free memory, rounded down to one digit so that runs tend to get the same."""
    digits = str(free_memory() // 2)
    return max(LEAST_MEMORY, int(digits[0]) * int(10 ** (len(digits) - 1)))


@dataclass(frozen=True)
class Resources:
    """A memory budget in bytes, and the cluster to work on, if there is one."""

    memory: int = field(default_factory=_default_memory)
    cluster: Cluster | None = None

    @property
    def spare(self) -> int:
        """The bytes that are left for the work itself."""
        return self.memory - _PROGRAM_BYTES

    def at_once(self, bytes_each: int) -> int:
        """How many tasks of that size fit in the budget together. It is at least one."""
        return max(1, self.spare // bytes_each)


def memory_from(amount: int | str | None, option: str | Message) -> int:
    """The budget in bytes for a user's amount, or the default. Messages call it `option`."""
    memory = _default_memory() if amount is None else parse_bytes(amount, option)
    if memory < LEAST_MEMORY:
        raise InputError(
            "{option} cannot be {value}: the program itself needs more. Give it {least} or more.",
            option=option,
            value=repr(amount),
            least=format_bytes(LEAST_MEMORY),
        )
    return memory


@contextmanager
def using(max_memory: int | str | None, scheduler: str | None) -> Iterator[Resources]:
    """Give the resources for a public function's `max_memory` and `scheduler` arguments."""
    memory = memory_from(max_memory, argument("max_memory"))
    if scheduler is None:
        yield Resources(memory)
        return
    with connect(scheduler, max(1, min(cores(), memory // GB))) as cluster:
        yield Resources(memory, cluster)
