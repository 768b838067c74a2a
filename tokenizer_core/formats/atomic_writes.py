"""Atomic writes: replacing some files of a folder at once, while its other files stay.

A new folder is filled under another name and renamed. An existing one cannot be swapped, since it
may be the current directory or hold a model. So each file that will change first becomes a link,
`NAME -> .toklab-swap/current/NAME`, while `current` points to copies of the old files. One rename
points `current` to the new files, and the links then become files again. Whenever the process is
killed, either every name gives the old content or every name gives the new.

Where there are no links, as on Windows, all old files are moved out before any new one is moved in.
A kill can then leave files missing until the next `locked`, but never a mix of two tokenizers.
"""

import os
import shutil
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from tokenizer_core.base import janitor, storage
from tokenizer_core.base.errors import InputError
from tokenizer_core.formats.tokenizer_config import CONFIG_FILE

Fill = Callable[[Path], Iterable[str]]
"""A function that writes the new files into an empty folder, and returns the names to remove."""

OWN_PREFIX = ".toklab-"
"""The prefix of the temporary names that this module makes in a folder."""
_SWAP = f"{OWN_PREFIX}swap"
_SCRATCH = f"{OWN_PREFIX}tmp-"
_CURRENT = "current"


def replace_files(folder: Path, fill: Fill) -> None:
    """Put the files that `fill` writes into `folder`, all at once.

    `fill` may raise to refuse. It runs a second time if another process creates the folder first.
    """
    folder = folder.resolve()
    storage.remove_leftovers_of(folder)
    if not folder.exists() and _create(folder, fill):
        return
    swap = folder / _SWAP
    with locked(folder):
        try:
            with _scratch_in(folder) as scratch:
                (scratch / "old").mkdir(parents=True)
                (scratch / "new").mkdir()
                removed = fill(scratch / "new")
                storage.move(scratch, swap)
            names = {*removed, *(path.name for path in (swap / "new").iterdir())}
            paths = _config_first(folder / name for name in names)
            if _has_links(swap):
                _switch_by_links(swap, paths)
            else:
                _switch_by_moving(swap, paths)
        finally:
            _finish_or_undo(folder)


def not_ours(path: Path) -> InputError:
    """Return the error for a file that is in the way, and that we did not write."""
    return InputError(
        "{path} exists, and is not as Tokenizer Lab wrote it. Move it away, or choose "
        "another output folder.",
        path=str(path),
    )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other writers out of the folder, and first finish or undo a killed writer's work."""
    with ExitStack() as stack:
        if sys.platform == "win32":
            from filelock import FileLock

            stack.enter_context(FileLock(folder / f"{OWN_PREFIX}lock"))
        else:
            import fcntl

            # Locking the folder itself leaves no file behind.
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            with suppress(OSError):  # Some network disks have no locks.
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        _finish_or_undo(folder)
        yield


def _create(folder: Path, fill: Fill) -> bool:
    """Create the folder with its files. Return False if another process created it first."""
    # Within a scratch folder nobody sees it yet, and another level could exceed Windows' limit.
    if storage.is_scratch(folder.parent):
        folder.mkdir()
        fill(folder)
        return True
    with scratch_beside(folder) as scratch:
        new = scratch / folder.name
        new.mkdir()
        fill(new)
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            storage.move(new, folder)
        except OSError:
            if folder.is_dir():
                return False
            raise
    return True


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """Make a temporary folder on the disk of `path`, without creating its missing parents."""
    beside = storage.nearest_existing(path.parent) / path.name
    storage.remove_leftovers_of(beside)
    with _removed_afterwards(storage.scratch_name(beside)) as scratch:
        scratch.mkdir()
        yield scratch


@contextmanager
def _removed_afterwards(scratch: Path) -> Iterator[Path]:
    """Remove the folder when the block ends, or have the janitor do so if the process is killed."""
    with janitor.watching(str(scratch.absolute())):
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _scratch_in(folder: Path) -> AbstractContextManager[Path]:
    """Each name is new, so that a killed writer's janitor never removes another writer's."""
    return _removed_afterwards(folder / f"{_SCRATCH}{uuid.uuid4().hex[:8]}")


def _config_first(paths: Iterable[Path]) -> list[Path]:
    """Sort the config first. A vocabulary alone would load wrongly, but a config just fails."""
    return sorted(paths, key=lambda path: (path.name != CONFIG_FILE, path.name))


def _has_links(swap: Path) -> bool:
    """Create the link `current`, and return whether the file system allowed that."""
    if sys.platform == "win32":  # Links need a privilege there, and cannot be swapped.
        return False
    try:
        (swap / _CURRENT).symlink_to("old")
    except OSError:
        return False
    return True


def _switch_by_links(swap: Path, paths: list[Path]) -> None:
    pending = swap / "next"
    for path in paths:
        if path.exists():
            _duplicate(path, pending)
            storage.move(pending, swap / "old" / path.name)
        pending.symlink_to(Path(_SWAP, _CURRENT, path.name))
        storage.move(pending, path)
    pending.symlink_to("new")
    storage.move(pending, swap / _CURRENT)


def _duplicate(path: Path, copy: Path) -> None:
    """Copy by a hard link if possible, since a token file may be larger than the free space."""
    try:
        copy.hardlink_to(path.resolve())
    except OSError:
        with path.open("rb") as source, storage.synced(copy) as target:
            shutil.copyfileobj(source, target)
        shutil.copystat(path, copy)


def _switch_by_moving(swap: Path, paths: list[Path]) -> None:
    """Move the old files out. If one is held open this raises, and the others are moved back."""
    for path in reversed(paths):
        if path.exists():
            storage.move(path, swap / "old" / path.name)
    (swap / _CURRENT).touch()


def _finish_or_undo(folder: Path) -> None:
    """Put the new files in place if the switch was made, and otherwise the old ones."""
    swap = folder / _SWAP
    if swap.is_dir():
        current = swap / _CURRENT
        is_new = current.readlink().name == "new" if current.is_symlink() else current.exists()
        for path in _config_first(swap.glob("new/*" if is_new else "old/*")):
            storage.move(path, folder / path.name)
        for path in list(folder.iterdir()):
            if path.is_symlink() and path.readlink() == Path(_SWAP, _CURRENT, path.name):
                path.unlink()
        with _scratch_in(folder) as scratch:
            storage.move(swap, scratch)
    for left in list(folder.glob(f"{_SCRATCH}*")):  # The janitor may have been killed too.
        shutil.rmtree(left, ignore_errors=True)
