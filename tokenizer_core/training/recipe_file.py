"""A recipe as a TOML file. docs/recipes.md describes the keys."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from pathlib import Path, PurePath
from typing import IO, Any

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, nearest_of, say
from tokenizer_core.corpus.charset import decode
from tokenizer_core.corpus.corpus import corpus_of
from tokenizer_core.corpus.file_splits import LINES, READ_KEYWORDS
from tokenizer_core.corpus.files import (
    list_files,
    locate,
    printable,
    with_home,
    without_credentials,
)
from tokenizer_core.corpus.parallel_text import complete_lines, read_parallel
from tokenizer_core.corpus.report import FileReport
from tokenizer_core.corpus.sources import Source
from tokenizer_core.formats import hub
from tokenizer_core.tokenizer import chat
from tokenizer_core.training.families import FAMILIES, Family
from tokenizer_core.training.options import OPTION_NAMES, TrainOptions
from tokenizer_core.training.recipe import Recipe, RecordedSample
from tokenizer_core.training.special_tokens import CHATML_NAME

MAX_BYTES = 256 << 20
Table = dict[str, Any]
Finder = Callable[[str, str], str]
"""From a key and the path that a recipe gives for it, to the path or URL to use."""

_HEADING = """\
# A recipe of Tokenizer Lab. Paths are relative to this file. To train it:
#   toklab train --recipe recipe.toml --out my-tokenizer
"""
_SETTINGS = ("kind", *OPTION_NAMES)
_TOP_KEYS = (*_SETTINGS, "source", "candidate", "sample")
_SOURCE_KEYS = ("name", "path", "share", *READ_KEYWORDS, "hashes")
_CANDIDATE_KEYS = ("name", *_SETTINGS)


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_texts(value: Any) -> bool:
    return _is_text(value) or (isinstance(value, list) and all(map(_is_text, value)))


def _is_share(value: Any) -> bool:
    return _is_number(value) or _is_text(value)


def _table_of(is_entry: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(is_entry, value.values()))


def _is_tables(value: Any) -> bool:
    return all(isinstance(each, dict) for each in (value if isinstance(value, list) else [value]))


_TYPES: dict[str, tuple[Callable[[Any], bool], Message]] = {
    "kind name encoding format document split language_field engine chat_template": (
        _is_text,
        say("a text in quotes"),
    ),
    "vocab_size min_frequency max_token_length digit_group reserve min_line_length": (
        lambda value: type(value) is int,
        say("a whole number, with no quotes"),
    ),
    "character_coverage temperature": (_is_number, say("a number, with no quotes")),
    "share": (_is_share, say("a number, with no quotes")),
    "nfkc lowercase fallback hmm word_guided by_language strip_markup normalize_whitespace "
    "drop_empty drop_repeated": (
        lambda value: isinstance(value, bool),
        say("true or false, with no quotes"),
    ),
    "path special_tokens symbols terms dictionary text_fields drop_containing drop_starting "
    "drop_matching": (_is_texts, say("a text in quotes, or a list of them")),
    "shares": (_table_of(_is_share), say("a table of names and numbers")),
    "language_weights": (_table_of(_is_number), say("a table of names and numbers")),
    "language_names hashes": (_table_of(_is_text), say("a table of names and texts")),
    "like parity": (
        lambda value: _is_text(value) or _table_of(_is_texts)(value),
        say("a text in quotes"),
    ),
    "source candidate": (_is_tables, say("tables, each under a heading in double brackets")),
    "sample": (lambda value: isinstance(value, dict), say("a table")),
}
"""What the values of these keys must be."""
_TYPE_OF = {key: entry for keys, entry in _TYPES.items() for key in keys.split()}


# Reading


def load_recipe(path: Path) -> Recipe:
    if not path.is_file():
        raise InputError("There is no recipe {path}. Check the spelling.", path=str(path))
    folder = path.resolve().parent

    def beside_it(key: str, given: str) -> str:
        outer, _, archive = given.rpartition("::")
        if "://" in outer:
            return f"{outer}::{beside_it(key, archive)}"
        if isinstance(locate(given), str):
            return given
        found = os.path.normpath(folder / with_home(given))
        is_on_hub = key == "like" and hub.is_name_or_address(given) and not os.path.exists(found)  # noqa: PTH110
        return given if is_on_hub else found

    with path.open("rb") as stream:
        return parse_recipe(stream, path.name, beside_it)


def parse_recipe(stream: IO[bytes], file: str, find: Finder) -> Recipe:
    """Every path in the file goes through `find`, so the caller decides what a recipe may read."""
    content = _parsed(stream, file)
    try:
        _check_keys(content, _TOP_KEYS, say("at the top"))
        sources = [_source_of(each, find) for each in _tables(content.pop("source", []))]
        candidates = []
        for candidate in _tables(content.pop("candidate", [])):
            _check_keys(candidate, _CANDIDATE_KEYS, say("in a [[candidate]]"))
            candidates.append(_settings_of(candidate, find))
        sample = _sample_of(content.pop("sample", None))
        settings = _settings_of(content, find)
        return Recipe(
            sources=tuple(sources), candidates=tuple(candidates), sample=sample, **settings
        )
    except InputError as error:
        raise InputError("{names}: {reason}", names=file, reason=error.message) from error


def _parsed(stream: IO[bytes], file: str) -> Table:
    if stream.seek(0, os.SEEK_END) > MAX_BYTES:
        raise InputError("{file} is too large to be a recipe. Name a .toml file.", file=file)
    stream.seek(0)
    try:
        return tomllib.loads("".join(decode(stream, FileReport(file), None)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            "{file} is not valid TOML: {reason}. Put texts in straight quotes, and in single ones "
            "if they hold a backslash.",
            file=file,
            reason=str(error)[:200],
        ) from error


def _tables(value: list[Table] | Table) -> list[Table]:
    """[source] is taken for [[source]]."""
    return value if isinstance(value, list) else [value]


def _check_keys(table: Table, known: Collection[str], where: Message) -> None:
    for key, value in table.items():
        if key not in known:
            if key in _SOURCE_KEYS:
                hint = say("It belongs under a [[source]].")
            elif key in _TOP_KEYS:
                hint = say("It belongs at the top of the file, before the first table.")
            else:
                hint = nearest_of(key, known)
            raise InputError(
                "There is no key {key} {where}. {hint}", key=repr(key[:80]), where=where, hint=hint
            )
        fits, expected = _TYPE_OF[key]
        if not fits(value):
            raise InputError(
                "{key} cannot be {value}. It takes {expected}.",
                key=key,
                value=json.dumps(value, ensure_ascii=False, default=str)[:80],
                expected=expected,
            )


def _source_of(table: Table, find: Finder) -> Source:
    _check_keys(table, _SOURCE_KEYS, say("in a [[source]]"))
    given = table.pop("path", [])
    paths = [given] if isinstance(given, str) else given
    if "" in paths:
        raise InputError("A source's path is empty. Name a file or a folder.")
    return Source([find("path", path) for path in paths], **table)


def _settings_of(table: Table, find: Finder) -> Table:
    """The keywords of `Recipe`. A dictionary and a parallel text are read now."""
    settings = dict(table)
    for key, value in table.items():
        if key == "like" and isinstance(value, dict):
            settings[key] = _family_of(value)
        elif not isinstance(value, str):
            continue
        elif key == "terms":
            settings[key] = Path(find(key, value))
        elif key == "dictionary":
            settings[key] = tuple(corpus_of(find(key, value), LINES))
        elif key == "parity":
            settings[key] = complete_lines(read_parallel(list_files([Path(find(key, value))])))
        elif key == "like" and value.lower() not in FAMILIES:
            found = find(key, value)
            settings[key] = Path(found) if Path(found).is_absolute() else found
        elif key == "chat_template" and _names_a_template(value):
            settings[key] = Path(find(key, value))
    return settings


def _names_a_template(value: str) -> bool:
    return value.lower() != CHATML_NAME and not chat.is_template(value)


def _family_of(table: Table) -> Family:
    try:
        return storage.from_plain(Family, json.loads(table["family"]))
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            "The table [like] is damaged. Put a family's name or a tokenizer's path in its place."
        ) from error


def _sample_of(table: Table | None) -> RecordedSample | None:
    try:
        return None if table is None else storage.from_plain(RecordedSample, table)
    except ValueError as error:
        raise InputError("The table [sample] is damaged. Remove it.") from error


# Writing


def recipe_bytes(recipe: Recipe, folder: Path | None) -> bytes:
    """The file as it is to stand in `folder`. With None, a path becomes just its last name."""
    import tomli_w

    def written(path: str | PurePath) -> str:
        return printable(_relative(str(path), folder))

    changed = {f.name: getattr(recipe, f.name) for f in fields(TrainOptions)}
    usual = vars(TrainOptions())
    top = {name: value for name, value in changed.items() if value != usual[name]}
    parts = [_HEADING, tomli_w.dumps(_plain_settings({"kind": recipe.kind, **top}, written))]
    for source in recipe.sources:
        parts.append(_as_array_entry("source", _plain_source(source, written)))
    for candidate in recipe.candidates:
        parts.append(_as_array_entry("candidate", _plain_settings(candidate, written)))
    if recipe.sample:
        parts.append(tomli_w.dumps({"sample": storage.to_plain(recipe.sample)}))
    return "\n".join(parts).encode()


def _as_array_entry(key: str, table: Table) -> str:
    """The library would write a short table of an array inline, which is harder to edit."""
    import tomli_w

    text = tomli_w.dumps({key: table})
    body = text.removeprefix(f"[{key}]\n")
    return f"[[{key}]]\n{body}"


def _plain_settings(settings: Mapping[str, Any], written: Callable[[Any], str]) -> Table:
    plain: Table = {}
    for key, value in settings.items():
        is_path = isinstance(value, str) and (
            (key == "chat_template" and _names_a_template(value))
            or (key == "like" and value not in FAMILIES and os.path.exists(with_home(value)))  # noqa: PTH110
        )
        if is_path or isinstance(value, PurePath):
            value = written(value)
        elif isinstance(value, Family):  # Its components hold nulls, which TOML lacks.
            value = {"family": json.dumps(storage.to_plain(value), ensure_ascii=False)}
        elif key == "like" and value:
            value = without_credentials(value)
        elif key in ("shares", "language_weights"):
            value = {name: _short(number) for name, number in value}
        elif key == "parity":
            value = dict(value)
        elif value is None:
            raise InputError(
                "A file cannot hold a candidate that sets {key} to None. Leave that out at the "
                "top, and set it in the other candidates.",
                key=key,
            )
        plain[key] = value
    return plain


def _plain_source(source: Source, written: Callable[[Any], str]) -> Table:
    """Text that was in memory or in a pipe has no path."""
    paths = [written(path) for path in source.path if isinstance(path, str)]
    options = source.options.keywords()
    table = {
        "name": source.name,
        "path": paths[0] if len(paths) == 1 else paths or None,
        "share": None if source.share is None else _short(source.share),
        **options,
        "language_names": dict(source.options.language_names) or None,
        "hashes": dict(source.hashes) or None,
    }
    return {key: value for key, value in table.items() if value is not None}


def _short(number: float) -> float:
    return int(number) if number.is_integer() else number


def _relative(path: str, folder: Path | None) -> str:
    outer, _, archive = path.rpartition("::")
    if "://" in outer:  # As in zip://train.txt::data.zip
        return f"{without_credentials(outer)}::{_relative(archive, folder)}"
    location = locate(re.sub("^(file|local)://", "", path))
    if isinstance(location, str):
        return without_credentials(location)
    # The last name is kept even if it is a link, since it names a source.
    real = location.absolute().parent.resolve() / location.absolute().name
    if folder is None or real.anchor != folder.resolve().anchor:  # Windows has several drives.
        return real.name
    return Path(os.path.relpath(real, folder.resolve())).as_posix()
