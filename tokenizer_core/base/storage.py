"""Dataclasses to JSON files and back, written so that a crash leaves the old state or the new."""

import json
import os
import re
import shutil
import socket
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeVar

import psutil
import xxhash
from pydantic import TypeAdapter

from tokenizer_core.base import janitor
from tokenizer_core.base.errors import DISK_FULL, InputError, explain

FORMAT_VERSION = 1
T = TypeVar("T")
_SCRATCH = re.compile(r"\.([0-9]+)-[0-9a-f]{32}\.tmp")
_PATIENCE_SECONDS = 3


class DamagedError(InputError):
    def __init__(self, file: str) -> None:
        super().__init__(
            "{file} is damaged. Delete what it belongs to and make that again.", file=file
        )


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def to_plain(record: object) -> Any:
    """A dataclass as the dicts, lists and scalars of JSON."""
    return _adapter(type(record)).dump_python(record, mode="json")


def non_defaults(record: object) -> Any:
    """Like `to_plain` without default values, so that adding a field changes no fingerprint."""
    return _adapter(type(record)).dump_python(record, mode="json", exclude_defaults=True)


def from_plain(cls: type[T], data: Any) -> T:
    return _adapter(cls).validate_python(data)


def fingerprint(*parts: object) -> str:
    """A short, stable name for JSON values."""
    return xxhash.xxh3_64_hexdigest(json.dumps(parts, sort_keys=True).encode())


def scratch_name(path: Path) -> Path:
    """A hidden name with this process's id. It is beside `path`, so that renaming is atomic."""
    return path.with_name(f".{os.getpid()}-{_mark(path)}{uuid.uuid4().hex[:16]}.tmp")


def is_scratch(path: Path) -> bool:
    return bool(_SCRATCH.fullmatch(path.name))


def _mark(path: Path) -> str:
    # On a disk that machines share, a process id tells nothing about another machine's writer.
    return fingerprint(socket.gethostname(), path.name)


def remove_leftovers_of(path: Path) -> None:
    """Remove what killed processes of this machine left beside `path` while they wrote it."""
    for scratch in list(path.parent.glob(f".*-{_mark(path)}*.tmp")):
        _remove_if_left(scratch)


def remove_leftovers(folder: Path, deep: bool = True) -> None:
    """Remove the scratch files of processes that were killed while they wrote."""
    for parent, folders, files in islice(os.walk(folder), None if deep else 1):
        for name in filter(_SCRATCH.fullmatch, [*folders, *files]):
            _remove_if_left(Path(parent, name))


def _remove_if_left(path: Path) -> None:
    with suppress(OSError):
        if (found := _SCRATCH.fullmatch(path.name)) and not _may_be_writing(int(found[1]), path):
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()


def _may_be_writing(pid: int, path: Path) -> bool:
    with suppress(psutil.Error):
        writer = psutil.Process(pid)
        # After a restart, a later process may have the same number.
        return (
            writer.status() != psutil.STATUS_ZOMBIE
            and writer.create_time() < path.stat().st_ctime + 2
        )
    return False


def nearest_existing(path: Path) -> Path:
    return next(filter(os.path.lexists, (path, *path.absolute().parents)), path)


def check_writable(folder: Path) -> None:
    """Refuse a folder in which no file can be made. One that is missing will be made."""
    nearest = nearest_existing(folder)
    # Only trying tells: os.access knows nothing of Windows' permissions, and little of root's.
    probe = scratch_name(nearest / "probe")
    try:
        remove_leftovers_of(nearest / "probe")
        with suppress(FileNotFoundError):
            folder.stat()  # This raises for a name that the system cannot have.
        with janitor.watching(str(probe.absolute())):
            probe.touch()
            probe.unlink()
    except OSError as error:
        if explain(error) == DISK_FULL:
            raise
        raise InputError(
            "{path} is not a folder that can be written to. Choose another output folder.",
            path=str(nearest if not nearest.is_dir() else folder),
        ) from error


def _retry(operation: Callable[[], T]) -> T:
    """Windows refuses while a reader, a virus scanner or a process just killed holds the file."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return operation()
        time.sleep(0.01)
    return operation()


def move(source: Path, target: Path) -> None:
    """Rename a file or a folder in one step. A file at `target` is replaced."""
    _retry(lambda: source.replace(target))


def read_bytes(path: Path) -> bytes:
    """Windows also refuses to open a file in the moment when it is replaced or removed."""
    return _retry(path.read_bytes) if sys.platform == "win32" else path.read_bytes()


@contextmanager
def synced(path: Path) -> Iterator[IO[bytes]]:
    """A new file that is on the disk, and not only in its cache, when the block ends."""
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def write_bytes(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    _write_through(scratch_name(path), path, data)


def write_output(path: Path, data: bytes) -> None:
    """Like `write_bytes`, for a user's own folder, where a kill must leave nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    remove_leftovers_of(path)
    scratch = scratch_name(path)
    with janitor.watching(str(scratch.absolute())):
        _write_through(scratch, path, data)


def _write_through(scratch: Path, path: Path, data: bytes) -> None:
    try:
        with synced(scratch) as file:
            file.write(data)
        move(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which appears at `path` whole or not at all."""
    scratch = scratch_name(path)
    scratch.mkdir(parents=True)
    try:
        yield scratch
        try:
            # Folders are named by their content, so whoever came first wrote the same.
            _retry(lambda: scratch.rename(path))
        except OSError:
            if not path.is_dir():
                raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def remove_folder(path: Path) -> None:
    """Hide the folder in one step, so that no reader meets half of it."""
    scratch = scratch_name(path)
    try:
        move(path, scratch)
    except FileNotFoundError:
        return
    shutil.rmtree(scratch, ignore_errors=True)


def dumps(record: object) -> bytes:
    data = {"format_version": FORMAT_VERSION, **to_plain(record)}
    return json.dumps(data, ensure_ascii=False).encode()


def save(path: Path, record: object) -> None:
    write_bytes(path, dumps(record))


def load(path: Path, cls: type[T]) -> T:
    return loads(read_bytes(path), cls, path.name)


def loads(content: bytes, cls: type[T], file: str) -> T:
    try:
        data = json.loads(content)
        if data.pop("format_version") > FORMAT_VERSION:
            raise InputError(
                "{file} was written by a newer Tokenizer Lab. Upgrade to open it.", file=file
            )
        return from_plain(cls, data)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedError(file) from error
