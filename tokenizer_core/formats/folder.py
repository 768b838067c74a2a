"""Writing a tokenizer's files into a folder without harming what else is there."""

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
from tokenizer_core.corpus.files import MANIFEST_FILE
from tokenizer_core.formats import huggingface
from tokenizer_core.formats.atomic_writes import locked, not_ours, replace_files
from tokenizer_core.formats.base import Files
from tokenizer_core.formats.detection import file_in
from tokenizer_core.formats.registry import FORMATS, formats_for, own_files
from tokenizer_core.formats.tokenizer_config import (
    ADDED_FILE,
    CONFIG_FILE,
    ROLES_FILE,
    TEMPLATE_FILE,
    read_beside,
)
from tokenizer_core.tokenizer.definition import ReferenceOutputs, Template
from tokenizer_core.tokenizer.tokenizer import Provenance, Tokenizer

_WEIGHTS = re.compile(
    r".+\.(safetensors|pt|pth|ckpt|onnx|keras|nemo)|(pytorch_|adapter_|openvino_)?model.*\.bin"
    r"|tf_model.*\.h5|flax_model.*\.msgpack|.+\.ckpt\.index|(?!tokenizer\.|ggml-vocab).+\.gguf",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Manifest:
    """tokenizer_lab.json: which files of a folder are ours, and how the tokenizer was trained."""

    kind: str
    identity: str
    """A hash that is the same for every format written from one tokenizer."""
    files: dict[str, str]
    """The hash of each file that we wrote."""
    origin: Provenance | None
    merge_counts: list[int] = field(default_factory=list)
    source: ReferenceOutputs | None = None
    """What transformers made of the folder that a brought tokenizer came in."""
    runs_in_sentencepiece: bool = False
    """Whether its tokenizer.model cuts text, though a tokenizer.json holds the rest."""
    frame: Template | None = None
    """That of such a tokenizer, which neither file holds."""

    def vouches_for(self, path: Path) -> bool:
        return self.files.get(path.name) == _digest(path.read_bytes())

    def is_intact(self, folder: Path) -> bool:
        """Whether none of our files in the folder has been changed or removed."""
        ours = [path for path in folder.iterdir() if path.name in self.files and path.is_file()]
        return len(ours) == len(self.files) and all(map(self.vouches_for, ours))


def _digest(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST_FILE
    return storage.load(path, Manifest) if path.is_file() else None


def with_manifest(tokenizer: Tokenizer, files: Files) -> Files:
    return {**files, MANIFEST_FILE: storage.dumps(_manifest(tokenizer, files))}


def _identity(tokenizer: Tokenizer, own: Files | None = None) -> str:
    return _digest(b"".join((own or own_files(tokenizer)).values()))


def _manifest(tokenizer: Tokenizer, files: Files, are_own: bool = False) -> Manifest:
    identity = _identity(tokenizer, files if are_own else None)
    digests = {name: _digest(data) for name, data in files.items()}
    source = tokenizer.definition.source_files.reference_outputs if CONFIG_FILE in files else None
    merge_counts = list(tokenizer.merge_counts)
    by_model = are_own and tokenizer.definition.runs_in_sentencepiece
    template = tokenizer.definition.config.template if by_model else None
    return Manifest(
        tokenizer.kind,
        identity,
        digests,
        tokenizer.provenance,
        merge_counts,
        source,
        by_model,
        template,
    )


def check_folder(
    folder: Path, names: Collection[str] = (), tokenizer: Tokenizer | None = None
) -> None:
    """Refuse a folder that we cannot write, or where the files `names` would do harm.

    They are those of `tokenizer` or, without one, of a vocabulary that is yet to be made.
    """
    storage.check_writable(folder)
    if folder.exists():
        with locked(folder):
            if names:
                _check_model(folder, tokenizer)
            _check_ours(folder, names)


def _check_model(folder: Path, tokenizer: Tokenizer | None) -> None:
    """A folder with a model's weights takes only that model's vocabulary."""
    if not weights_in(folder):
        return
    manifest = read_manifest(folder)
    is_same = tokenizer and manifest and manifest.identity == _identity(tokenizer)
    if not (is_same and manifest and manifest.is_intact(folder)):
        check_fits_model(folder, tokenizer)


def _check_ours(folder: Path, names: Iterable[str]) -> None:
    manifest = read_manifest(folder)
    for path in (folder / name for name in names):
        if path.exists() and not (path.is_file() and _is_ours(path, manifest)):
            raise not_ours(path)


def _is_ours(path: Path, manifest: Manifest | None) -> bool:
    """Our class is known by its bytes, since it outlasts `rm tokenizer*` and the manifest."""
    if manifest and manifest.vouches_for(path):
        return True
    name = huggingface.CLASS_FILE
    return path.name == name and path.read_bytes() == huggingface.source_code(name)


def _holds_export_of(folder: Path, manifest: Manifest, tokenizer: Tokenizer) -> bool:
    """Whether the folder holds an export of this tokenizer.

    One that was opened from an export has another identity, but it gives that export again.
    """
    definition = tokenizer.definition
    path = folder / huggingface.TOKENIZER_FILE
    is_ours = path.is_file() and manifest.is_intact(folder) and path.name in manifest.files
    # An earlier release may have written the same tokenizer in other bytes.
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


def write_folder(tokenizer: Tokenizer, files: Files, folder: Path, are_own: bool = False) -> None:
    """Other formats of the same tokenizer stay; the files of an earlier tokenizer go."""
    storage.check_writable(folder)
    replace_files(folder, partial(_fill, tokenizer, files, are_own, folder))


def _fill(
    tokenizer: Tokenizer, files: Files, are_own: bool, folder: Path, staging: Path
) -> list[str]:
    _check_model(folder, tokenizer)
    _check_ours(folder, files)
    old = read_manifest(folder)
    new = _manifest(tokenizer, files, are_own)
    left = {name: d for name, d in old.files.items() if name not in files} if old else {}
    if old and left and (old.identity == new.identity or _holds_export_of(folder, old, tokenizer)):
        new.files.update(left)
        left = {}
    for name, data in {**files, MANIFEST_FILE: storage.dumps(new)}.items():
        storage.write_bytes(staging / name, data)
    earlier = (path for path in folder.glob("*") if path.name in left and path.is_file())
    return [path.name for path in earlier if old and old.vouches_for(path)]


def save(tokenizer: Tokenizer, folder: Path) -> None:
    """Write the tokenizer as it is, with no card and no check."""
    write_folder(tokenizer, own_files(tokenizer), folder, are_own=True)


def weights_in(folder: Path) -> list[str]:
    return sorted(filter(_WEIGHTS.fullmatch, (path.name for path in folder.glob("[!.]*"))))


def check_fits_model(folder: Path, tokenizer: Tokenizer | None) -> None:
    """Refuse another vocabulary than the model's in `folder`. None is one yet to be made."""
    if tokenizer is None or not _could_be_the_models(folder, tokenizer):
        raise InputError(
            "{path} holds a model's weights ({file}), which would not fit another vocabulary. "
            "Write to a new folder. To give the model an extended or pruned tokenizer, then run "
            "{call[resize]}.",
            path=str(folder),
            file=weights_in(folder)[0],
        )


def _could_be_the_models(folder: Path, tokenizer: Tokenizer) -> bool:
    from tokenizer_core.formats.loader import load  # Loading imports this module.

    try:
        file_in(folder)
    except InputError:
        if (folder / CONFIG_FILE).exists():  # It has a tokenizer that we cannot read.
            return False
        # The model has no tokenizer yet, as in a checkpoint.
        rows = _rows_in(folder / "config.json")
        return rows is None or tokenizer.vocab_size <= rows
    with suppress(InputError):
        return load(folder).get_vocab() == tokenizer.get_vocab()
    return False


def _rows_in(config: Path) -> int | None:
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        settings = json.loads(config.read_bytes())
        return int(settings.get("text_config", settings)["vocab_size"])
    return None


def warnings_about(folder: Path, written: Collection[str]) -> list[Message]:
    """What another tokenizer left in the folder, and transformers reads over our config."""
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
