"""Replacing some files of a folder all at once, while its other files stay where they are.

A new folder is filled under another name and renamed. One that exists cannot be swapped: it may be
the current directory, or hold a model. So each of its files that will change first becomes a link,
`NAME -> .toklab-swap/current/NAME`, while `current` leads to copies of the old files. One rename
turns `current` to the new files, and the links then become files again. Whenever the process is
killed, every name gives the old content or every name gives the new.

Where there are no links, as on Windows, the old files leave before any new one comes. A kill can
then leave files missing until the next `locked`, but never a mix of two tokenizers.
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
"""Writes the new files into the empty folder that it is given, and names the files to remove."""

OWN_PREFIX = ".toklab-"
"""How the names start that this module keeps in a folder while it works."""
_SWAP = f"{OWN_PREFIX}swap"
_SCRATCH = f"{OWN_PREFIX}tmp-"
_CURRENT = "current"


def replace_files(folder: Path, fill: Fill) -> None:
    """`fill` may raise to refuse. It runs again if another process has just made the folder."""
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
            _settle(folder)


def not_ours(path: Path) -> InputError:
    return InputError(
        "{path} exists, and is not as Tokenizer Lab wrote it. Move it away, or choose "
        "another output folder.",
        path=str(path),
    )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """No other writer is at work within the block, and what a killed one began is settled."""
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
        _settle(folder)
        yield


def _create(folder: Path, fill: Fill) -> bool:
    """False if another process made the folder first."""
    if storage.is_scratch(folder.parent):  # It is hidden already, and Windows' paths are short.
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
    """A folder on the disk of `path`. Missing parents are not made, so a failure leaves none."""
    beside = storage.nearest_existing(path.parent) / path.name
    storage.remove_leftovers_of(beside)
    with _removed_afterwards(storage.scratch_name(beside)) as scratch:
        scratch.mkdir()
        yield scratch


@contextmanager
def _removed_afterwards(scratch: Path) -> Iterator[Path]:
    """The folder goes when the block ends, even if that is because the process is killed."""
    with janitor.watching(str(scratch.absolute())):
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _scratch_in(folder: Path) -> AbstractContextManager[Path]:
    """Each has a new name, so that a killed writer's janitor never takes the next writer's."""
    return _removed_afterwards(folder / f"{_SCRATCH}{uuid.uuid4().hex[:8]}")


def _config_first(paths: Iterable[Path]) -> list[Path]:
    """A vocabulary with no config would load wrongly, and a config alone does not load."""
    return sorted(paths, key=lambda path: (path.name != CONFIG_FILE, path.name))


def _has_links(swap: Path) -> bool:
    if sys.platform == "win32":  # Few may make a link there, and none can replace one to a folder.
        return False
    try:
        (swap / _CURRENT).symlink_to("old")
    except OSError:
        return False
    return True


def _switch_by_links(swap: Path, paths: list[Path]) -> None:
    following = swap / "next"
    for path in paths:
        if path.exists():
            _duplicate(path, following)
            storage.move(following, swap / "old" / path.name)
        following.symlink_to(Path(_SWAP, _CURRENT, path.name))
        storage.move(following, path)
    following.symlink_to("new")
    storage.move(following, swap / _CURRENT)


def _duplicate(path: Path, copy: Path) -> None:
    """A second name costs nothing, where a file of tokens may be larger than the free space."""
    try:
        copy.hardlink_to(path.resolve())
    except OSError:
        with path.open("rb") as source, storage.synced(copy) as target:
            shutil.copyfileobj(source, target)
        shutil.copystat(path, copy)


def _switch_by_moving(swap: Path, paths: list[Path]) -> None:
    """A file that another program holds open refuses to leave, and the others then come back."""
    for path in reversed(paths):
        if path.exists():
            storage.move(path, swap / "old" / path.name)
    (swap / _CURRENT).touch()


def _settle(folder: Path) -> None:
    """Put the new files in place if the switch was made, and else the old ones."""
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
