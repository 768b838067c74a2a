"""Dataclasses as versioned JSON files, and atomic writes of files and folders.

A write goes to a hidden scratch name and is then renamed, so a crash leaves either the old state or
the new one.
"""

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
"""The version of the library's own files, such as tokenizer_lab.json.

A caller whose files have another version, as the app's workspace does, passes that one.
"""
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


def dumps(record: object, version: int = FORMAT_VERSION) -> bytes:
    data = {"format_version": version, **to_plain(record)}
    return json.dumps(data, ensure_ascii=False).encode()


def loads(content: bytes, cls: type[T], file: str, version: int = FORMAT_VERSION) -> T:
    """Parse a record, and refuse one that is newer than `version`. `file` names it in errors."""
    try:
        data = json.loads(content)
        if data.pop("format_version") <= version:
            return from_plain(cls, data)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedError(file) from error
    raise InputError("{file} was written by a newer Tokenizer Lab. Upgrade to open it.", file=file)


def save(path: Path, record: object, version: int = FORMAT_VERSION) -> None:
    write_bytes(path, dumps(record, version))


def load(path: Path, cls: type[T], version: int = FORMAT_VERSION) -> T:
    return loads(read_bytes(path), cls, path.name, version)


def _retry(operation: Callable[[], T]) -> T:
    """Retry briefly, since Windows refuses while a reader or a virus scanner has the file open."""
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
    """Read a file. Windows needs retries, as it refuses to open a file that is being replaced."""
    return _retry(path.read_bytes) if sys.platform == "win32" else path.read_bytes()


@contextmanager
def synced(path: Path) -> Iterator[IO[bytes]]:
    """Open a new file, and flush it to the disk when the block ends."""
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def write_bytes(path: Path, data: bytes) -> None:
    """Write a file atomically. A killed process may leave a scratch file for `remove_leftovers`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _write_through(scratch_name(path), path, data)


def write_output(path: Path, data: bytes) -> None:
    """Like `write_bytes`, but a killed process leaves no scratch file. Use it in users' folders."""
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
    """Yield a scratch folder to fill, and rename it to `path` if the block succeeds."""
    scratch = scratch_name(path)
    scratch.mkdir(parents=True)
    try:
        yield scratch
        try:
            # Folders are named by their content, so one that another writer made is the same.
            _retry(lambda: scratch.rename(path))
        except OSError:
            if not path.is_dir():
                raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def remove_folder(path: Path) -> None:
    """Rename the folder before deleting it, so that no reader sees it half deleted."""
    scratch = scratch_name(path)
    try:
        move(path, scratch)
    except FileNotFoundError:
        return
    shutil.rmtree(scratch, ignore_errors=True)


def scratch_name(path: Path) -> Path:
    """A hidden name with this process's id, in the folder of `path` so that renaming is atomic."""
    return path.with_name(f".{os.getpid()}-{_mark(path)}{uuid.uuid4().hex[:16]}.tmp")


def is_scratch(path: Path) -> bool:
    return bool(_SCRATCH.fullmatch(path.name))


def _mark(path: Path) -> str:
    """Identifies this machine and the target file in a scratch name.

    On a shared disk, a process id cannot show whether another machine's writer is still alive.
    """
    return fingerprint(socket.gethostname(), path.name)


def remove_leftovers_of(path: Path) -> None:
    """Remove the scratch files for `path` that killed processes on this machine left behind."""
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
        # A process that started after the file was made has only inherited the writer's id.
        return (
            writer.status() != psutil.STATUS_ZOMBIE
            and writer.create_time() < path.stat().st_ctime + 2
        )
    return False


def nearest_existing(path: Path) -> Path:
    """`path` itself if it exists, or else its closest parent that does."""
    return next(filter(os.path.lexists, (path, *path.absolute().parents)), path)


def check_writable(folder: Path) -> None:
    """Refuse a folder in which no file can be made. A missing folder is judged by its parent."""
    nearest = nearest_existing(folder)
    # A real file is made, because os.access is unreliable on Windows and for root.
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
