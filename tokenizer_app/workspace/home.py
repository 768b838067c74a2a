"""A workspace's folder, how its records are read and written, and the user's preferences."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeVar

import platformdirs
from filelock import BaseFileLock, FileLock

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError
from tokenizer_core.evaluation.cost import Model
from tokenizer_core.evaluation.sweep import DEFAULT_TRAINING_CHARACTERS

FORMAT_VERSION = 2
"""The version of every record in a workspace. Raising it needs a migration in migrations.py."""
T = TypeVar("T")
_VISITOR = re.compile(r"[0-9a-f]{48}")
_NAME = re.compile(r"[0-9a-f]{16,32}")
_FILE = "preferences.json"


def home() -> Path:
    """The folder that holds all workspaces."""
    chosen = os.environ.get("TOKLAB_HOME")
    default = platformdirs.user_data_path("tokenizer-lab", appauthor=False)
    return Path(chosen).expanduser().absolute() if chosen else default


def new_visitor() -> str:
    """A random key for a visitor's cookie."""
    return secrets.token_hex(24)


def is_visitor(value: str | None) -> bool:
    return bool(value and _VISITOR.fullmatch(value))


@dataclass(frozen=True)
class StoredFile:
    """A file that the user uploaded, or named by its path."""

    name: str
    upload: str | None = None
    """The hash that an upload is stored under. `name` is only shown, and never used as a path."""
    path: str | None = None
    stamp: str = ""
    """For a path, a hash of its files' sizes and times, so that changed files make a new corpus."""
    source: str | None = None
    """The source that a recipe put it in."""


@dataclass(frozen=True)
class Workspace:
    root: Path
    shared: bool = False
    """Whether it is a visitor's on a shared server, where limits apply and paths are refused."""

    @classmethod
    def local(cls) -> Self:
        return cls(home() / "local")

    @classmethod
    def of_visitor(cls, visitor: str) -> Self:
        # The name is a hash, so that a listing of files or processes does not reveal the key.
        name = hashlib.sha256(visitor.encode(errors="surrogatepass")).hexdigest()[:32]
        return cls(cls.visitors_folder() / name, True)

    @classmethod
    def of_all_visitors(cls) -> list[Self]:
        folders = cls.visitors_folder().glob("*")
        return [cls(folder, True) for folder in sorted(folders) if _NAME.fullmatch(folder.name)]

    @staticmethod
    def visitors_folder() -> Path:
        return home() / "visitors"

    def folder(self, group: str, name: str) -> Path:
        """The path of one item. `group` is "uploads", "corpora", "runs" or "jobs"."""
        if not _NAME.fullmatch(name):
            raise InputError("There is no such item in this workspace. Reload the page.")
        return self.root / group / name

    def names(self, group: str) -> list[str]:
        parent = self.root / group
        found = (path.name for path in parent.iterdir()) if parent.is_dir() else ()
        return sorted(filter(_NAME.fullmatch, found))

    def records(self, group: str, file: str, cls: type[T]) -> Iterator[T]:
        """The `file` of each item. Unreadable ones are skipped, so that they hide no others."""
        for name in self.names(group):
            try:
                yield load_record(self.folder(group, name) / file, cls)
            except (InputError, OSError):
                continue

    def lock(self) -> BaseFileLock:
        """Excludes other threads and processes while a run is added or the records are migrated."""
        self.root.mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "runs.lock")


def save_record(path: Path, record: object) -> None:
    storage.save(path, record, FORMAT_VERSION)


def load_record(path: Path, cls: type[T]) -> T:
    return storage.load(path, cls, FORMAT_VERSION)


def load_if_there(path: Path, cls: type[T]) -> T | None:
    """None if the file is missing or damaged. Use it for results that can be computed again."""
    try:
        return load_record(path, cls)
    except (FileNotFoundError, storage.DamagedError):
        return None


@dataclass(frozen=True)
class Preferences:
    corpus: str | None = None
    """The one that a new visit opens on."""
    model: Model = field(default_factory=Model)
    training_characters: int = DEFAULT_TRAINING_CHARACTERS
    parallel: tuple[StoredFile, ...] = ()
    """The user's own parallel text; no files for the built-in one."""
    choices: dict[str, Any] = field(default_factory=dict)
    """What the pages' controls were last set to, by name."""


def preferences_of(workspace: Workspace) -> Preferences:
    with suppress(InputError, FileNotFoundError):  # It is missing, damaged or newer.
        return load_record(workspace.root / _FILE, Preferences)
    return Preferences()


def change_preferences(workspace: Workspace, **changes: Any) -> None:
    if (changed := replace(before := preferences_of(workspace), **changes)) != before:
        with suppress(OSError):  # A full disk must not keep anyone from their finished runs.
            save_record(workspace.root / _FILE, changed)
