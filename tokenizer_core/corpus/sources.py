"""The sources of a corpus: named parts that have their own reading options and shares.

docs/recipes.md has the rules for users.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import xxhash

from tokenizer_core.base.errors import InputError, check_range, nearest_of, say
from tokenizer_core.base.processes import map_on_all_cores
from tokenizer_core.corpus.file_splits import ReadOptions
from tokenizer_core.corpus.files import File, Location, last_name, list_files, locate, stem_of
from tokenizer_core.corpus.tables import Table, paths_or_table

MAX_SOURCES = 100
"""Each source has its own hold-out and figures. A corpus of more parts is one source."""
_MAX_SHARE = 10**15
_UNASKED_STRETCH = 10
"""A source that was given no share is never stretched further than this."""

Shares = Mapping[str, float]


@dataclass(frozen=True, init=False)
class Source:
    """One part of a corpus, such as its Chinese or its code.

    Args:
        path: A file, a folder or a URL, or a list of them. Or a table, such as a DataFrame.
        name: What figures and shares call it. By default it is the path's name, without its ending.
        share: Its share of the characters in training, whatever its size. Only the ratios between
            the shares count, unless some source has none: they are then percentages.
        keywords: Any reading or cleaning option of `Corpus`.

    >>> chinese = Source("sample_corpora/zh", share=70, drop_repeated=True)
    >>> others = Source("sample_corpora/languages", name="others", share=30)
    >>> Corpus([chinese, others]).shares
    {'zh': 70.0, 'others': 30.0}
    """

    path: Any
    """A tuple of paths and URLs as strings, or of one `Table`."""
    name: str | None
    share: float | None
    options: ReadOptions
    hashes: Any
    """Pairs of a file's name and its hash, as they were when a tokenizer was trained on them."""

    def __init__(
        self,
        path: Any,
        *,
        name: str | None = None,
        share: float | None = None,
        options: ReadOptions | None = None,
        hashes: Mapping[str, str] | Iterable[tuple[str, str]] = (),
        **keywords: Any,
    ) -> None:
        if name is not None and not name.strip():
            raise InputError("A source's name is empty. Give it one, such as zh.")
        vars(self).update(
            path=paths_or_table(path),
            name=name,
            share=None if share is None else _checked_share(share),
            options=(options or ReadOptions()).changed(**keywords),
            hashes=tuple(dict(hashes).items()),
        )

    def __repr__(self) -> str:
        given = {"name": self.name, "share": self.share, **self.options.keywords()}
        written = [f"{key}={value!r}" for key, value in given.items() if value is not None]
        path = self.path[0] if len(self.path) == 1 else list(self.path)
        return f"Source({', '.join([repr(path), *written])})"

    def absolute(self) -> Source:
        """A copy whose paths do not depend on the working directory."""
        return replace(self, path=[_absolute(each) for each in self.path])


def _absolute(path: str | Table) -> str | Table:
    location = path if isinstance(path, Table) else locate(path)
    return str(location.absolute()) if isinstance(location, Path) else location


def sources_of(given: Any) -> tuple[Source, ...]:
    """The sources that the first argument of `Corpus` stands for.

    Plain paths are one source with no name, which `files_of` then divides.
    """
    if isinstance(given, Source):
        return (given,)
    if isinstance(given, list | tuple) and any(isinstance(each, Source) for each in given):
        return tuple(each if isinstance(each, Source) else Source(each) for each in given)
    return (Source(given),)


def is_divided(sources: Sequence[Source]) -> bool:
    """Whether the real sources are the paths of this one source, or the entries of its folder."""
    return len(sources) == 1 and sources[0].name is None and sources[0].share is None


def names_of(sources: Sequence[Source]) -> list[str]:
    """The name of each source. One that has none is named after its first path."""
    check_range(say("the number of sources"), len(sources), 0, MAX_SOURCES)
    usual = names_of_paths([source.path[0] if source.path else "" for source in sources])
    names = [source.name or name for source, name in zip(sources, usual, strict=True)]
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(
            "Two sources are named {name}. Give each its own name, or give one a list of paths.",
            name=repr(twice[0]),
        )
    return names


def names_of_paths(paths: Sequence[str | Table]) -> list[str]:
    """For example, "zh" for data/zh.txt. Equal names get their folders: "a/train" and "b/train"."""
    names = list(map(_name_of_path, paths))
    folders = [_folder_of(path) for path in paths]
    times = Counter(name for name, _ in set(zip(names, folders, strict=True)))
    return [
        f"{folder}/{name}" if times[name] > 1 else name
        for name, folder in zip(names, folders, strict=True)
    ]


def _name_of_path(path: str | Table) -> str:
    if isinstance(path, Table):
        return path.name
    name = last_name(location := locate(path))
    return name if isinstance(location, Path) and os.path.isdir(location) else stem_of(name)  # noqa: PTH112


def _folder_of(path: str | Table) -> str:
    location = "" if isinstance(path, Table) else locate(path)
    if isinstance(location, Path):
        return last_name(location.absolute().parent)
    return last_name(location.partition("?")[0].rstrip("/").rpartition("/")[0])


def files_of(sources: Sequence[Source]) -> list[File]:
    """List the files of all sources, each with the name of its source."""
    paths = [path for source in sources for path in source.path]
    names: Sequence[str | None]
    if not is_divided(sources):
        named = list(zip(names_of(sources), sources, strict=True))
        for name, source in named:
            if not source.path:
                raise InputError("The source {name} has no path. Give it one.", name=repr(name))
        names = [name for name, source in named for _ in source.path]
    else:
        names = names_of_paths(paths) if len(paths) > 1 else [None] * len(paths)
    files = []
    for path, source_name in zip(paths, names, strict=True):
        found = [path.file] if isinstance(path, Table) else listed(locate(path), len(paths) > 1)
        files += [replace(file, source_name=source_name) for file in found]
    return with_few_sources(files)


def listed(location: Location, is_one_of_several: bool) -> list[File]:
    files = list_files([location])
    group = last_name(location) if is_one_of_several else None
    return [file if file.named else replace(file, group=group) for file in files]


def with_few_sources(files: list[File]) -> list[File]:
    """Make one source of a corpus that would have too many, such as a folder of shards."""
    if len({file.source for file in files}) <= MAX_SOURCES:
        return files
    return [replace(file, source_name="corpus") for file in files]


# Shares


def checked_shares(shares: Shares | Iterable[tuple[str, float]]) -> dict[str, float]:
    try:
        given = dict(shares)
    except (TypeError, ValueError):
        raise InputError(
            'Each share needs the name of its source, as in {{"zh": 70, "en": 30}}.'
        ) from None
    return {name: _checked_share(share) for name, share in given.items()}


def _checked_share(share: Any) -> float:
    try:
        number = float(share.removesuffix("%") if isinstance(share, str) else share)
    except (TypeError, ValueError):
        number = -1
    if not 0 <= number <= _MAX_SHARE:
        raise InputError(
            "A share cannot be {value}. Write a number from 0 up, such as 30.", value=repr(share)
        )
    return number


def check_names(shares: Shares, names: Collection[str]) -> None:
    """Refuse a share for a source that the corpus does not have. This needs no reading."""
    if not (unknown := [name for name in shares if name not in names]):
        return
    if len(names) < 2:
        raise InputError(
            "Shares need several sources, and this corpus is one. Give from 2 to {most} files or "
            "folders, or one folder that holds so many.",
            most=MAX_SOURCES,
        )
    raise InputError(
        "The corpus has no source {name}. {hint}",
        name=repr(unknown[0]),
        hint=nearest_of(unknown[0], names, lists_all=True),
    )


def fractions_of(shares: Shares, sizes: Mapping[str, int]) -> dict[str, float]:
    """Each source's share as a fraction, given the number of characters in each.

    If some sources have no share, the shares are percentages, and those sources divide the rest by
    their sizes.

    >>> fractions_of({"code": 20}, {"zh": 600, "en": 200, "code": 10})
    {'zh': 0.6, 'en': 0.2, 'code': 0.2}
    """
    sizes = {name: size for name, size in sizes.items() if size}
    if empty := [name for name, share in shares.items() if share and name not in sizes]:
        raise InputError(
            "The source {name} has a share but no text to train on. Check its files and cleaning "
            "rules. If it is one document, which was held out, divide it ({arg[document=line]}).",
            name=repr(empty[0]),
        )
    given = sum(shares.values())
    others = {name: size for name, size in sizes.items() if name not in shares}
    if not others:
        if not given:
            raise InputError("Every share is 0, which leaves no text. Raise one.")
        return {name: shares[name] / given for name in sizes}
    rest = sum(others.values())
    is_stretched = 1 - given / 100 > _UNASKED_STRETCH * rest / sum(sizes.values())
    # A lone 0.2 may be meant as a fifth, and 5, 3 and 2 beside a README as parts of ten.
    if given >= 100 or 0 < given <= 1 or (given and is_stretched):
        raise InputError(
            "The shares add up to {given:g}, and these sources have none: {names}. Give each a "
            "share, or 0 to leave it out. Or give percentages, and leave them a fitting rest.",
            given=given,
            names=", ".join(list(others)[:20]),
        )
    return {
        name: (shares[name] if name in shares else (100 - given) * size / rest) / 100
        for name, size in sizes.items()
    }


# Hashes


def hashes_of(files: Sequence[File]) -> list[str | None]:
    """A hash of each file, or None for a pipe or a table.

    A URL gets only its size, since a hash would download a remote corpus twice.
    """

    def hash_of(file: File) -> str | None:
        if not isinstance(file.location, Path):
            return None if file.table else f"{file.size} bytes"
        if not file.location.is_file():
            return None
        digest = xxhash.xxh3_128()
        with file.location.open("rb", buffering=0) as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
        return digest.hexdigest()

    is_worth_threads = sum(file.size for file in files) > len(files) << 22
    return list(map_on_all_cores(hash_of, files) if is_worth_threads else map(hash_of, files))
