"""Writing a tokenizer's files into a folder without harming what else is there.

A manifest in the folder lists the files that we wrote, with their hashes. Only those are ever
replaced or removed, and only while they are unchanged.
"""

import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import xxhash

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.corpus.files import MANIFEST_FILE, RECIPE_FILE
from tokenizer_core.formats import huggingface
from tokenizer_core.formats.atomic_writes import locked, not_ours, replace_files
from tokenizer_core.formats.base import Files
from tokenizer_core.formats.detection import file_in
from tokenizer_core.formats.registry import FORMATS, formats_for, own_files
from tokenizer_core.formats.tokenizer_config import (
    ADDED_FILE,
    CONFIG_FILE,
    MODEL_CONFIG_FILE,
    ROLES_FILE,
    TEMPLATE_FILE,
    read_beside,
)
from tokenizer_core.tokenizer.definition import ReferenceOutputs, Template
from tokenizer_core.tokenizer.tokenizer import Provenance, Tokenizer

# The manifest


@dataclass(frozen=True)
class Manifest:
    """tokenizer_lab.json. Users' folders store these field names, so they cannot change."""

    kind: str
    identity: str
    """A hash that is the same for every format written from one tokenizer."""
    files: dict[str, str]
    """The hash of each file that we wrote."""
    origin: Provenance | None
    """Its provenance, or None for a pretrained tokenizer."""
    merge_counts: list[int] = field(default_factory=list)
    source: ReferenceOutputs | None = None
    """For a pretrained tokenizer, the reference outputs of the folder that it came from."""
    runs_in_sentencepiece: bool = False
    """Whether its tokenizer.model is what runs, although there is a tokenizer.json too."""
    frame: Template | None = None
    """The template of such a tokenizer, which neither of the two files holds."""

    def vouches_for(self, path: Path) -> bool:
        """Whether we wrote this file, and it is unchanged."""
        return self.files.get(path.name) == _digest(path.read_bytes())

    def is_intact(self, folder: Path) -> bool:
        """Whether none of the tokenizer's files in the folder has been changed or removed."""
        names = self.files.keys() - {RECIPE_FILE}
        ours = [path for path in folder.iterdir() if path.name in names and path.is_file()]
        return len(ours) == len(names) and all(map(self.vouches_for, ours))


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST_FILE
    return storage.load(path, Manifest) if path.is_file() else None


def with_manifest(tokenizer: Tokenizer, files: Files) -> Files:
    return {**files, MANIFEST_FILE: storage.dumps(_manifest(tokenizer, files))}


def _manifest(tokenizer: Tokenizer, files: Files, are_own: bool = False) -> Manifest:
    """Describe `files`. With `are_own` they are those of `own_files`, and not of an export."""
    definition = tokenizer.definition
    runs_in_sentencepiece = are_own and definition.runs_in_sentencepiece
    return Manifest(
        kind=tokenizer.kind,
        identity=_identity(tokenizer, files if are_own else None),
        files={name: _digest(data) for name, data in files.items()},
        origin=tokenizer.provenance,
        merge_counts=list(tokenizer.merge_counts),
        source=definition.source_files.reference_outputs if CONFIG_FILE in files else None,
        runs_in_sentencepiece=runs_in_sentencepiece,
        frame=definition.config.template if runs_in_sentencepiece else None,
    )


def _identity(tokenizer: Tokenizer, own: Files | None = None) -> str:
    files = own or own_files(tokenizer)
    return _digest(b"".join(data for name, data in files.items() if name != RECIPE_FILE))


def _digest(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


# Writing


def save(tokenizer: Tokenizer, folder: Path) -> None:
    """Write the tokenizer as it is and any recipe, with no card and no verification."""
    recipe = {RECIPE_FILE: tokenizer.recipe.to_toml(folder)} if tokenizer.recipe else {}
    write_folder(tokenizer, own_files(tokenizer) | recipe, folder, are_own=True)


def write_folder(tokenizer: Tokenizer, files: Files, folder: Path, are_own: bool = False) -> None:
    """Write the files atomically. Other formats of this tokenizer stay, and those of another go."""
    storage.check_writable(folder)
    replace_files(folder, partial(_fill, tokenizer, files, are_own, folder))


def _fill(
    tokenizer: Tokenizer, files: Files, are_own: bool, folder: Path, staging: Path
) -> list[str]:
    """Write the new files into `staging`, and return the names of the old files to remove."""
    _check_model(folder, tokenizer)
    _check_ours(folder, files)
    old = read_manifest(folder)
    new = _manifest(tokenizer, files, are_own)
    leftover = {name: d for name, d in old.files.items() if name not in files} if old else {}
    if (
        old
        and leftover
        and (old.identity == new.identity or _holds_export_of(folder, old, tokenizer))
    ):
        new.files.update(leftover)
        leftover = {}
    for name, data in {**files, MANIFEST_FILE: storage.dumps(new)}.items():
        storage.write_bytes(staging / name, data)
    earlier = (path for path in folder.glob("*") if path.name in leftover and path.is_file())
    return [path.name for path in earlier if old and old.vouches_for(path)]


def _holds_export_of(folder: Path, manifest: Manifest, tokenizer: Tokenizer) -> bool:
    """Whether the folder's files are an export of this tokenizer, whatever its identity.

    A tokenizer that was loaded from an export has a new identity, but gives the same export again.
    """
    definition = tokenizer.definition
    path = folder / huggingface.TOKENIZER_FILE
    is_ours = path.is_file() and manifest.is_intact(folder) and path.name in manifest.files
    # The same tokenizer can be stored in other bytes, so both sides are written anew to compare.
    if (
        is_ours
        and replace(huggingface.read_tokenizer_json(path)).to_json()
        == replace(definition).to_json()
    ):
        return read_beside(path).roles == definition.config.roles
    exports = (FORMATS[name].files(definition) for name in formats_for(tokenizer))
    return any(
        all(manifest.files.get(name) == _digest(data) for name, data in files.items())
        for files in exports
    )


def warnings_about(folder: Path, written: Collection[str]) -> list[Message]:
    """Warn of another tokenizer's files in the folder, which transformers prefers to our config."""
    names = (TEMPLATE_FILE, ROLES_FILE, ADDED_FILE) if CONFIG_FILE in written else ()
    return [
        say(
            "{file} in this folder is not of this export, but transformers will read it too. "
            "Move it away, unless it belongs to this tokenizer.",
            file=name,
        )
        for name in names
        if (folder / name).exists()
    ]


def recipe_warnings(folder: Path) -> list[Message]:
    """Warn of a recipe in the folder of an export. It was there before, so it is not removed."""
    if not (folder / RECIPE_FILE).exists():
        return []
    return [
        say(
            "{file} in this folder is not of this export, and may name private files and text. "
            "Leave it out when you publish the folder.",
            file=RECIPE_FILE,
        )
    ]


# What a folder must be like before we write to it

_WEIGHTS = re.compile(
    r".+\.(safetensors|pt|pth|ckpt|onnx|keras|nemo)|(pytorch_|adapter_|openvino_)?model.*\.bin"
    r"|tf_model.*\.h5|flax_model.*\.msgpack|.+\.ckpt\.index|(?!tokenizer\.|ggml-vocab).+\.gguf",
    re.IGNORECASE,
)


def check_folder(
    folder: Path, names: Collection[str] = (), tokenizer: Tokenizer | None = None
) -> None:
    """Refuse a folder that we cannot write, or in which files with these names would do harm.

    `tokenizer` is the one that will be written, or None if it is yet to be made.
    """
    storage.check_writable(folder)
    if folder.exists():
        with locked(folder):
            if names:
                _check_model(folder, tokenizer)
            _check_ours(folder, names)


def _check_ours(folder: Path, names: Iterable[str]) -> None:
    manifest = read_manifest(folder)
    for path in (folder / name for name in names):
        if path.exists() and not (path.is_file() and _is_ours(path, manifest)):
            raise not_ours(path)


def _is_ours(path: Path, manifest: Manifest | None) -> bool:
    """Whether we wrote the file.

    Our class file is also recognized by its bytes, because `rm tokenizer*` removes the manifest and
    leaves that file.
    """
    if manifest and manifest.vouches_for(path):
        return True
    name = huggingface.CLASS_FILE
    return path.name == name and path.read_bytes() == huggingface.source_code(name)


def _check_model(folder: Path, tokenizer: Tokenizer | None) -> None:
    """Refuse to put any vocabulary but the model's own beside a model's weights."""
    if not (weights := weights_in(folder)):
        return
    manifest = read_manifest(folder)
    if tokenizer:
        is_same = (
            manifest and manifest.identity == _identity(tokenizer) and manifest.is_intact(folder)
        )
        if is_same or _fits_model(folder, tokenizer):
            return
    raise InputError(
        "{path} holds a model's weights ({file}), which would not fit another vocabulary. "
        "Write to a new folder. To give the model an extended or pruned tokenizer, then run "
        "{call[resize]}.",
        path=str(folder),
        file=weights[0],
    )


def weights_in(folder: Path) -> list[str]:
    """Return the names of the files in the folder that look like a model's weights."""
    return sorted(filter(_WEIGHTS.fullmatch, (path.name for path in folder.glob("[!.]*"))))


def _fits_model(folder: Path, tokenizer: Tokenizer) -> bool:
    """Whether the tokenizer has the vocabulary of the model in `folder`, as far as we can tell."""
    from tokenizer_core.formats.loader import load  # The loader imports this module.

    try:
        file_in(folder)
    except InputError:
        if (folder / CONFIG_FILE).exists():  # It has a tokenizer that we cannot read.
            return False
        # The model has no tokenizer yet, as in a checkpoint.
        size = _vocab_size_in(folder / MODEL_CONFIG_FILE)
        return size is None or tokenizer.vocab_size <= size
    with suppress(InputError):
        return load(folder).get_vocab() == tokenizer.get_vocab()
    return False


def _vocab_size_in(config: Path) -> int | None:
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        settings = json.loads(config.read_bytes())
        return int(settings.get("text_config", settings)["vocab_size"])
    return None
