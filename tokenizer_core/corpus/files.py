"""Paths, folders and URLs to the files of a corpus, and the dataset split that each belongs to."""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from tokenizer_core.base.errors import InputError, Message, say

Location = Path | str
"""A path on this machine, or a URL that fsspec opens."""

MANIFEST_FILE = "tokenizer_lab.json"
"""It lists the files that we wrote into its folder."""
META_FILE = "meta.json"
"""It lists the token files that we wrote, if its generator is ours."""
GENERATOR = "Tokenizer Lab"
CLUTTER = re.compile(r"(^|/)(__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|\.[^./][^/]*)(/|$)")
_ENDINGS = re.compile(r"(?<=.)\.\w+(\.(gz|bz2|xz|zst))?$")
_URL = re.compile(r"[a-z][a-z0-9+]+://")

TRAIN = "train"
ALL = "all"
"""Asking for this split reads every one."""

_USUAL = r"(?P<split>train|test|validation|valid|val|dev|eval)"
_PACKED = r"(?:\.(?:gz|bz2|xz|zst))?"
_DATA = r"parquet|arrow|jsonl|ndjson|csv|tsv|conllu|txt|tokens|raw"
_ENDING = rf"\.(?:{_DATA}|json|xlsx){_PACKED}"
_SHARD = r"[0-9]{5}-of-[0-9]{5}(?:-[0-9a-f]+)?"
_FOLDER = r"(?P<dataset>(?:.*/)?)"
_LAYOUTS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # save_to_disk: test/data-00000-of-00001.arrow
        rf"{_FOLDER}(?P<split>[^/]+)/(?:data-{_SHARD}|dataset)\.arrow",
        # test.jsonl, ptb.valid.txt or c4-validation.00000-of-00008.json.gz
        rf"(?P<dataset>(?:.*[/_.-])?){_USUAL}(?:[_.-](?:{_SHARD}|[0-9]+))?{_ENDING}",
        # test/0000.parquet, or with a folder for each label, test/positive/12.txt
        rf"{_FOLDER}{_USUAL}/(?:[^/]+/)?[^/]+\.(?:{_DATA}){_PACKED}",
        # The Hub, where a split has any name: unsupervised-00000-of-00001.parquet
        rf"{_FOLDER}(?P<split>\w+)-{_SHARD}{_ENDING}",
    )
]
"""Code and its settings are in none of them, since a repository has train.py and test/ too."""


@dataclass(frozen=True)
class File:
    location: Location
    name: str
    named: bool
    """Whether the user named this very file, and not a folder around it."""
    size: int
    modified: int = 0
    group: str | None = None
    """Its folder, where several folders were named: each is then a language."""
    root: str | None = None
    """The folder or the upload that it came in. Files with the same root can be a dataset."""

    @classmethod
    def at(cls, path: Path, name: str, named: bool = True, **others: str | None) -> File:
        status = path.stat()
        return cls(path.absolute(), name, named, status.st_size, status.st_mtime_ns, **others)

    @property
    def source(self) -> str:
        """The path that the user gave or, within a single folder, its file or subfolder."""
        first, slash, _ = self.name.partition("/")
        return self.group or (first if slash else _ENDINGS.sub("", first))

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
    """A leading ~ is the home folder. Path.expanduser would raise on a name such as ~draft.txt."""
    return os.path.expanduser(path)  # noqa: PTH111


def last_name(location: Location) -> str:
    """The last part of a path or URL, without any password or key that the URL holds."""
    if isinstance(location, Path):
        return printable(location.absolute().name)
    return re.split("[/@]", location.partition("?")[0].rstrip("/"))[-1]


def printable(name: str) -> str:
    """A file name as text. Old archives and Linux disks often keep Chinese names in GBK."""
    raw = name.encode(errors="surrogateescape")
    for encoding in ("utf-8", "gb18030"):
        with suppress(UnicodeDecodeError):
            return raw.decode(encoding)
    return raw.decode(errors="replace")


def joined_names(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{', '.join(names[:2])} +{len(names) - 2}"


def list_files(locations: Sequence[Location]) -> list[File]:
    """The files at `locations`, chapter 2 before chapter 10, without hidden files or our own."""
    files: list[File] = []
    for location in locations:
        group = last_name(location) if len(locations) > 1 else None
        found = _local(location, group) if isinstance(location, Path) else _listed(location, group)
        files += sorted(found, key=lambda file: (_padded(file.name), file.name))
    return files


def _padded(name: str) -> str:
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name)


def _missing(name: str) -> InputError:
    return InputError("There is no file or folder {path}. Check the spelling.", path=name)


def _local(path: Path, group: str | None) -> list[File]:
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
    """The names of the files that we wrote into a folder, which are no text of a corpus."""
    names: set[str] = set()
    with suppress(OSError, ValueError, KeyError, TypeError):
        names |= {MANIFEST_FILE, *json.loads((folder / MANIFEST_FILE).read_bytes())["files"]}
    with suppress(OSError, ValueError, KeyError, TypeError):
        if _is_our_meta(folder / META_FILE):
            names |= {META_FILE, *json.loads((folder / META_FILE).read_bytes())["files"]}
    return names


def _is_our_meta(path: Path) -> bool:
    """Only its start is read, since a corpus may have a large file of that name."""
    with path.open("rb") as file:
        return f'"generator": "{GENERATOR}"'.encode() in file.read(100)


def _listed(url: str, group: str | None) -> list[File]:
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
    """The file system of a URL, and the path in it. Each file system has errors of its own."""
    from fsspec.core import url_to_fs

    try:
        yield url_to_fs(url)
    except FileNotFoundError as error:
        raise _missing(re.sub("//[^/]*@", "//", url.partition("?")[0])) from error
    except Exception as error:
        raise InputError(
            "{file} cannot be opened ({reason}). Check the address and your access, and that "
            "fsspec's package for it is installed.",
            file=last_name(url),
            reason=str(error).strip().partition("\n")[0][:200],
        ) from error


def split_of(name: str) -> str | None:
    """The split that a file's name puts it in: "data/test.jsonl" gives "test"."""
    return _parsed(name)[1]


def _parsed(name: str) -> tuple[str, str | None]:
    """What the names of a dataset's splits have in common, and this file's split."""
    for layout in _LAYOUTS:
        if found := layout.fullmatch(name):
            return found["dataset"], found["split"].lower()
    return name, None


class SplitChoice:
    """Which files of a folder or an archive are read.

    With no split `asked`, a dataset that has a train split gives only that, and any other is whole.
    """

    def __init__(self, asked: str | None, names: Iterable[str] = ()) -> None:
        self._asked = asked and asked.lower()
        self._with_train: set[str] = set()
        for name in names:
            self.meet(name)

    def meet(self, name: str) -> None:
        dataset, split = _parsed(name)
        if split == TRAIN:
            self._with_train.add(dataset)

    def is_undecided(self, name: str) -> bool:
        """Whether a train split that is met later would leave this file out."""
        dataset, split = _parsed(name)
        return bool(split) and not self._asked and dataset not in self._with_train

    def reason_to_skip(self, name: str) -> Message | None:
        dataset, split = _parsed(name)
        wanted = self._asked or (TRAIN if dataset in self._with_train else ALL)
        if split is None or wanted in (split, ALL):
            return None
        return say(
            "The {split} split was left out, and only {wanted} was read. You can choose another, "
            "or all ({arg[split]}).",
            split=split,
            wanted=wanted,
        )
