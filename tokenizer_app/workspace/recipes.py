"""Recipes in a workspace: a corpus that is added by one, and the one that a run is offered with.

An uploaded recipe can name only the workspace's own uploads. Its paths are never followed.
"""

import io
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tokenizer_app.workspace import corpora, runs
from tokenizer_app.workspace.corpora import StoredCorpus
from tokenizer_app.workspace.home import StoredFile, Workspace
from tokenizer_app.workspace.runs import Run
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus.archives import Unpacker
from tokenizer_core.corpus.file_splits import ReadOptions
from tokenizer_core.corpus.files import RECIPE_FILE, locate, without_credentials
from tokenizer_core.corpus.sources import Source, check_names, is_divided, names_of
from tokenizer_core.training.recipe import Recipe
from tokenizer_core.training.recipe_file import parse_recipe
from tokenizer_core.training.repeating import spelled_out, with_sources

MAX_BYTES = 20 << 20
"""The limit on a recipe, and on its terms, dictionary, parallel text and template."""
_RECIPE_TABLE = re.compile(rb"^\s*\[\[?(source|candidate)\]", re.M)
_RECIPE_KEY = re.compile(rb"^[^\w#\n]*(kind|vocab_size|terms) *=", re.M)
_TABLE = re.compile(rb"^\s*\[", re.M)
_RECIPE_NAME = re.compile(r"(^|[\W_])recipe([\W_].*)?\.toml$", re.IGNORECASE)
_ENDINGS = re.compile(r"(\.(zip|tar|tgz|gz|bz2|xz|zst))+$", re.IGNORECASE)


def is_recipe(name: str, path: Path) -> bool:
    """Other TOML files, such as a project's settings, are corpus text."""
    if not (name.lower().endswith(".toml") and path.is_file()):
        return False
    with path.open("rb") as file:
        start = file.read(1 << 16)
    top = _TABLE.split(start)[0]
    return bool(_RECIPE_NAME.search(name) or _RECIPE_TABLE.search(start) or _RECIPE_KEY.search(top))


def add_uploads(workspace: Workspace, files: Sequence[StoredFile]) -> StoredCorpus:
    """Add the files as a corpus. If one is a recipe, it says what the others are."""
    found = [file for file in files if is_recipe(file.name, _path_of(workspace, file))]
    if not found:
        return forget(workspace, corpora.add(workspace, files))
    try:
        if len(found) > 1:
            raise InputError("There are several recipes among these files. Upload one at a time.")
        return _add_uploaded(workspace, found[0], [file for file in files if file not in found])
    finally:
        corpora.release_uploads(workspace, {file.upload for file in files})


def _add_uploaded(workspace: Workspace, file: StoredFile, others: list[StoredFile]) -> StoredCorpus:
    earlier = [each for corpus in reversed(corpora.list_all(workspace)) for each in corpus.files]
    used: dict[str, StoredFile] = {}
    paths: dict[str, str] = {}

    def find(key: str, given: str) -> str:
        if key == "like":
            raise InputError(
                "An uploaded recipe can be like gpt2, llama3 or qwen2. For another tokenizer, "
                "import it and choose it on the Train page."
            )
        upload = _upload_named(given, others) or _upload_named(given, earlier)
        if upload is None:
            raise InputError(
                "It names {path}, which is not among your uploads. Upload that together with the "
                "recipe, and a folder as a zip of the same name.",
                path=repr(without_credentials(given)[:200]),
            )
        if paths.setdefault(upload.name, given) != given:
            raise InputError(
                "It names two files called {name}, and an upload has no folder to tell them apart. "
                "Rename them, or upload each folder as a zip and name the folders.",
                name=upload.name,
            )
        if key != "path":
            _check_size(workspace, upload)
            used[upload.name] = upload
            return str(_path_of(workspace, upload))
        # The last part names the source, and the whole stands for the upload until it is stored.
        stand_in = str(_path_of(workspace, upload) / _last_part(given))
        used[stand_in] = upload
        return stand_in

    _check_size(workspace, file)
    with _path_of(workspace, file).open("rb") as stream:
        recipe = parse_recipe(stream, file.name, find)
    unused = [each for each in others if each not in used.values()]
    if not recipe.sources:
        if not unused:
            raise InputError("The recipe has no source. Upload it together with your corpus.")
        return _add(workspace, recipe, unused)
    if unused:
        raise InputError(
            "The recipe does not name {file}. Add a source for it, or leave the file out.",
            file=unused[0].name,
        )
    return _add_sources(workspace, recipe, used)


def _last_part(given: str) -> str:
    return re.split(r"[/\\]", without_credentials(given).rstrip("/\\"))[-1]


def _upload_named(given: str, files: Sequence[StoredFile]) -> StoredFile | None:
    """The upload that has the path's last name, or that is an archive of that name."""
    name = _last_part(given)
    uploads = [file for file in files if file.upload]
    exact = (file for file in uploads if file.name == name)
    packed = (file for file in uploads if _ENDINGS.sub("", file.name) == name)
    return next(exact, None) or next(packed, None)


def _path_of(workspace: Workspace, file: StoredFile) -> Path:
    return workspace.folder("uploads", file.upload or "")


def _check_size(workspace: Workspace, file: StoredFile) -> None:
    """The server reads these itself, so they must be small even when they are unpacked."""
    path = _path_of(workspace, file)
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            "{file} is over {limit} MB. Use the command line for a recipe with such a file.",
            file=file.name,
            limit=MAX_BYTES >> 20,
        )
    with path.open("rb") as stream:
        for member in Unpacker(MAX_BYTES).open(stream, file.name, named=True):
            member.stream.read()


def add_path(workspace: Workspace, file: StoredFile) -> StoredCorpus:
    """Add a file, a folder or a recipe that `corpora.refer_to_path` accepted."""
    path = Path(file.path or "")
    if not is_recipe(file.name, path):
        return forget(workspace, corpora.add(workspace, [file]))
    recipe = Recipe.load(path)
    recipe.corpus()  # This refuses a recipe with no source, or a path that leads nowhere.
    paths = [each for source in recipe.sources for each in source.path]
    if any(isinstance(locate(each), str) for each in paths):
        raise InputError("The app reads no URLs. Use this recipe on the command line.")
    return _add_sources(
        workspace, recipe, {each: corpora.refer_to_path(workspace, each) for each in paths}
    )


def _add_sources(
    workspace: Workspace, recipe: Recipe, files: dict[str, StoredFile]
) -> StoredCorpus:
    """`files` has the stored file for each path of the recipe's sources."""
    if is_divided(recipe.sources):
        (source,) = recipe.sources
        return _add(workspace, recipe, [files[path] for path in source.path], source.options)
    named = dict(zip(names_of(recipe.sources), recipe.sources, strict=True))
    for name, source in named.items():
        if not source.path:
            raise InputError("The source {name} has no path. Give it one.", name=repr(name))
    stored = [
        replace(files[path], source=name) for name, each in named.items() for path in each.path
    ]
    shares = {name: source.share for name, source in named.items() if source.share is not None}
    recipe = replace(recipe, shares=tuple((shares | dict(recipe.shares)).items()))
    options = tuple((name, source.options) for name, source in named.items())
    return _add(workspace, recipe, stored, source_options=options)


def _add(
    workspace: Workspace,
    recipe: Recipe,
    files: Sequence[StoredFile],
    options: ReadOptions | None = None,
    source_options: tuple[tuple[str, ReadOptions], ...] = (),
) -> StoredCorpus:
    """The stored recipe holds its terms and the like themselves, and so names no file."""
    candidates = []
    for candidate in recipe.candidates:
        resolved = recipe.candidate(candidate["name"]).resolved()
        read = {
            key: getattr(resolved, key)
            for key in candidate.keys() & {"terms", "like", "chat_template"}
        }
        candidates.append(candidate | read)
    kept = replace(recipe.resolved(), sources=(), sample=None, candidates=tuple(candidates))
    trial = StoredCorpus(
        "", "", 0, tuple(files), options or ReadOptions(), source_options=source_options
    )
    names = corpora.source_of(workspace, trial).source_names
    for shares in (kept.shares, *(candidate.get("shares", ()) for candidate in candidates)):
        check_names(dict(shares), names)
    corpus = corpora.add(workspace, files, options, source_options=source_options)
    storage.write_bytes(corpora.recipe_path(workspace, corpus.id), kept.to_toml(None))
    return corpus


def forget(workspace: Workspace, corpus: StoredCorpus) -> StoredCorpus:
    """The same files with no recipe are trained as usual."""
    corpora.recipe_path(workspace, corpus.id).unlink(missing_ok=True)
    return corpus


def parse_stored(content: bytes) -> Recipe:
    def refuse(key: str, given: str) -> str:
        raise storage.DamagedError(RECIPE_FILE)

    return parse_recipe(io.BytesIO(content), RECIPE_FILE, refuse)


def for_download(workspace: Workspace, run: Run) -> tuple[bytes, list[str]]:
    """The run's recipe as a file, and the paths that it expects beside it.

    It has no hashes and no sample, since it is meant for more data than the app was given.
    """
    corpus = corpora.require(workspace, run.corpus)
    given = [Path(file.path) if file.path else Path.cwd() / file.name for file in corpus.files]
    paths = [path.parent.resolve() / path.name for path in given]
    folder = Path(os.path.commonpath([path.parent for path in paths]))
    sources = [
        Source(
            [p for p, file in zip(paths, corpus.files, strict=True) if file.source == name],
            name=name,
            options=options,
        )
        for name, options in corpora.options_by_source(corpus).items()
    ]
    sources = sources or spelled_out(Source(paths, options=corpus.options))
    recipe = with_sources(runs.recipe_of(workspace, run), sources)
    return recipe.to_toml(folder), [path.relative_to(folder).as_posix() for path in paths]
