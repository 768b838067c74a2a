"""Listing the files of a corpus from paths and URLs, and finding the dataset split of each."""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from tokenizer_core.base.errors import InputError, Message, say

Location = Path | str
"""A path on this machine, or a URL that fsspec opens."""

MANIFEST_FILE = "tokenizer_lab.json"
"""The manifest of a tokenizer folder. It lists the files that Tokenizer Lab wrote there."""
RECIPE_FILE = "recipe.toml"
"""The recipe in the folder that `train` writes. It may be edited, or removed before publishing."""
META_FILE = "meta.json"
"""The description of token files. It lists them, if its "generator" is GENERATOR."""
GENERATOR = "Tokenizer Lab"
CLUTTER = re.compile(r"(^|/)(__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|\.[^./][^/]*)(/|$)")
COMPRESSED = r"(?:\.(?:gz|bz2|xz|zst))?"
"""A pattern for the suffix that compression may add to a file name."""
_EXTENSION = re.compile(rf"(?<=.)\.\w+{COMPRESSED}$")
_URL = re.compile(r"[a-z][a-z0-9+]+://")

TRAIN = "train"
ALL = "all"
"""Asking for this split reads every one."""

_USUAL_SPLIT = r"(?P<split>train|test|validation|valid|val|dev|eval)"
_DATA = r"parquet|arrow|jsonl|ndjson|csv|tsv|conllu|txt|tokens|raw"
_DATA_EXTENSION = rf"\.(?:{_DATA}|json|xlsx){COMPRESSED}"
_SHARD = r"[0-9]{5}-of-[0-9]{5}(?:-[0-9a-f]+)?"
_FOLDER = r"(?P<dataset>(?:.*/)?)"
_LAYOUTS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # save_to_disk: test/data-00000-of-00001.arrow
        rf"{_FOLDER}(?P<split>[^/]+)/(?:data-{_SHARD}|dataset)\.arrow",
        # test.jsonl, ptb.valid.txt or c4-validation.00000-of-00008.json.gz
        rf"(?P<dataset>(?:.*[/_.-])?){_USUAL_SPLIT}(?:[_.-](?:{_SHARD}|[0-9]+))?{_DATA_EXTENSION}",
        # test/0000.parquet, or with a folder for each label, test/positive/12.txt
        rf"{_FOLDER}{_USUAL_SPLIT}/(?:[^/]+/)?[^/]+\.(?:{_DATA}){COMPRESSED}",
        # The Hub, where a split has any name: unsupervised-00000-of-00001.parquet
        rf"{_FOLDER}(?P<split>\w+)-{_SHARD}{_DATA_EXTENSION}",
    )
]
"""Source code and its settings match none of these: a repository has train.py and test/ too."""


@dataclass(frozen=True)
class File:
    """A file of a corpus, before it is opened or unpacked."""

    location: Location
    name: str
    named: bool
    """Whether the user named this file directly, and not a folder that contains it."""
    size: int
    modified: int = 0
    group: str | None = None
    """The name of its folder, if the user named several. Each is then a language."""
    root: str | None = None
    """The folder or the upload that it came in. Files with the same root can form a dataset."""
    source_name: str | None = None
    table: Callable[[], Iterator[Any]] | None = None
    """For a table in memory, which has no bytes, a function that gives its batches of records."""

    @classmethod
    def at(cls, path: Path, name: str, named: bool = True, **others: Any) -> File:
        status = path.stat()
        return cls(path.absolute(), name, named, status.st_size, status.st_mtime_ns, **others)

    @property
    def source(self) -> str:
        """The name of its source. In a single folder, that is the name of its top entry."""
        first, slash, _ = self.name.partition("/")
        return self.source_name or self.group or (first if slash else stem_of(first))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if isinstance(self.location, Path):
            with self.location.open("rb") as stream:
                yield stream
            return
        with _remote(self.location) as (system, path):
            remote = system.open(path, "rb")
        with remote:
            yield io.BufferedReader(remote, 1 << 20)


def locate(path: str | os.PathLike[str]) -> Location:
    return path if isinstance(path, str) and _URL.match(path) else Path(with_home(path))


def with_home(path: str | os.PathLike[str]) -> str:
    """Expand a leading ~. Path.expanduser would raise on a name such as ~draft.txt."""
    return os.path.expanduser(path)  # noqa: PTH111


def list_files(locations: Sequence[Location]) -> list[File]:
    """List the files in natural order, so that chapter 2 comes before chapter 10.

    Hidden files, and the files that Tokenizer Lab itself wrote, are left out of folders.
    """
    files: list[File] = []
    for location in locations:
        group = last_name(location) if len(locations) > 1 else None
        found = (
            _local_files(location, group)
            if isinstance(location, Path)
            else _remote_files(location, group)
        )
        files += sorted(found, key=lambda file: (_padded(file.name), file.name))
    return files


def _padded(name: str) -> str:
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name)


def _missing(name: str) -> InputError:
    return InputError("There is no file or folder {path}. Check the spelling.", path=name)


def _local_files(path: Path, group: str | None) -> list[File]:
    if not path.exists():
        raise _missing(printable(str(path)))
    if not path.is_dir():
        return [File.at(path, printable(path.name))]
    return [
        File.at(p, printable(p.relative_to(path).as_posix()), False, group=group, root=str(path))
        for p in _walk(path)
    ]


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    visited = set()
    for root, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        visited.add(Path(root).resolve())
        folders[:] = [
            name
            for name in sorted(folders)
            if not CLUTTER.search(name) and Path(root, name).resolve() not in visited
        ]
        ours = written_in(Path(root)) if {MANIFEST_FILE, META_FILE} & {*names} else ()
        paths = (Path(root, n) for n in names if not CLUTTER.search(n) and n not in ours)
        yield from (path for path in paths if path.is_file())


def written_in(folder: Path) -> set[str]:
    """The names of the files that Tokenizer Lab wrote into a folder. They are not corpus text."""
    names: set[str] = set()
    with suppress(OSError, ValueError, KeyError, TypeError):
        names |= {MANIFEST_FILE, *json.loads((folder / MANIFEST_FILE).read_bytes())["files"]}
    with suppress(OSError, ValueError, KeyError, TypeError):
        if _is_our_meta(folder / META_FILE):
            names |= {META_FILE, *json.loads((folder / META_FILE).read_bytes())["files"]}
    return names


def _is_our_meta(path: Path) -> bool:
    """Check only the start of the file, since a corpus may have a large file of that name."""
    with path.open("rb") as file:
        return f'"generator": "{GENERATOR}"'.encode() in file.read(100)


def _remote_files(url: str, group: str | None) -> list[File]:
    with _remote(url) as (system, path):
        entry = system.info(path)
        if entry["type"] != "directory":
            return [File(url, last_name(url), True, entry["size"] or 0)]
        found = system.find(path, detail=True)
    inside = {name[len(path) :].lstrip("/"): entry["size"] or 0 for name, entry in found.items()}
    return [
        File(f"{url.rstrip('/')}/{name}", printable(name), False, size, group=group, root=url)
        for name, size in inside.items()
        if name and not CLUTTER.search(name)
    ]


@contextmanager
def _remote(url: str) -> Iterator[tuple[Any, str]]:
    """Give the file system of a URL and the path in it, and turn its errors into messages."""
    from fsspec.core import url_to_fs

    try:
        yield url_to_fs(url)
    except FileNotFoundError as error:
        raise _missing(without_credentials(url)) from error
    except Exception as error:
        raise InputError(
            "{file} cannot be opened ({reason}). Check the address and your access, and that "
            "fsspec's package for it is installed.",
            file=last_name(url),
            reason=str(error).strip().partition("\n")[0][:200],
        ) from error


def last_name(location: Location) -> str:
    """The last part of a path or URL, without any password or key that the URL holds."""
    if isinstance(location, Path):
        return printable(location.absolute().name)
    return re.split("[/@]", location.partition("?")[0].rstrip("/"))[-1]


def stem_of(name: str) -> str:
    """A file's name without its ending, which may be a double one such as .jsonl.gz."""
    return _EXTENSION.sub("", name)


def without_credentials(url: str) -> str:
    """The URL without its user and password, and without its query, which often holds a key."""
    # A password may hold a slash or a "#". What follows the colon is then no port.
    url = re.sub(r"(?<=://)[^/?#@:\[]+:(?!\d*(?:[/?#:]|$))[^@]*@", "", url)
    return re.sub(r"(?<=://)[^/]*@", "", re.split("[?#]", url)[0])


def printable(name: str) -> str:
    """Make a file name valid text. Old archives and Linux disks often have Chinese names in GBK."""
    raw = name.encode(errors="surrogateescape")
    for encoding in ("utf-8", "gb18030"):
        with suppress(UnicodeDecodeError):
            return raw.decode(encoding)
    return raw.decode(errors="replace")


def joined_names(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{', '.join(names[:2])} +{len(names) - 2}"


# The splits of a dataset


def split_of(name: str) -> str | None:
    """The split that a file's name puts it in: "data/test.jsonl" gives "test"."""
    return _dataset_and_split(name)[1]


def _dataset_and_split(name: str) -> tuple[str, str | None]:
    """The prefix that the names of a dataset's files share, and the split of this file."""
    for layout in _LAYOUTS:
        if found := layout.fullmatch(name):
            return found["dataset"], found["split"].lower()
    return name, None


class SplitChoice:
    """Decides which files of a folder or an archive are read.

    If no split is `asked` for, only the train split of a dataset is read. A dataset that has no
    train split is read whole.
    """

    def __init__(self, asked: str | None, names: Iterable[str] = ()) -> None:
        self._asked = asked and asked.lower()
        self._with_train: set[str] = set()
        for name in names:
            self.meet(name)

    def meet(self, name: str) -> None:
        """Record that a file of this name exists."""
        dataset, split = _dataset_and_split(name)
        if split == TRAIN:
            self._with_train.add(dataset)

    def is_undecided(self, name: str) -> bool:
        """Whether this file would be left out if a train split turned up later."""
        dataset, split = _dataset_and_split(name)
        return bool(split) and not self._asked and dataset not in self._with_train

    def reason_to_skip(self, name: str) -> Message | None:
        dataset, split = _dataset_and_split(name)
        wanted = self._asked or (TRAIN if dataset in self._with_train else ALL)
        if split is None or wanted in (split, ALL):
            return None
        return say(
            "The {split} split was left out, and only {wanted} was read. You can choose another, "
            "or all ({arg[split]}).",
            split=split,
            wanted=wanted,
        )
