"""Opening a tokenizer from a folder or a file."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

from tokenizer_core.corpus.sources import printable
from tokenizer_core.errors import InputError
from tokenizer_core.formats import huggingface, sentencepiece
from tokenizer_core.formats.folder import read_manifest
from tokenizer_core.processes import ChildFailedError, ask_child
from tokenizer_core.tokenizer.base import Tokenizer

_IN_FOLDER = (huggingface.TOKENIZER_FILE, huggingface.WORD_FILE, sentencepiece.MODEL_FILE)


def load(source: str | os.PathLike[str]) -> Tokenizer:
    """Open a tokenizer folder, a tokenizer.json or a SentencePiece .model.

    Code that comes with a tokenizer is never run.
    """
    given = Path(source).expanduser()
    path = _file_in(given) if given.is_dir() else given
    if not path.is_file():
        raise InputError(
            "There is no tokenizer at {path}. Name a tokenizer folder, a tokenizer.json or a "
            "SentencePiece .model.",
            path=printable(str(source)),
        )
    manifest = read_manifest(path.parent)
    if not (manifest and manifest.vouches_for(path)):
        manifest = None
        _try_in_child(path)
    tokenizer = _reader(path)(path)
    folder_name = path.absolute().parent.name
    tokenizer.name = printable(folder_name if path.name in _IN_FOLDER else path.name)
    if manifest:
        tokenizer.kind, tokenizer._origin = manifest.kind, manifest.origin
    return tokenizer


def _file_in(folder: Path) -> Path:
    candidates = [*(folder / name for name in _IN_FOLDER), *sorted(folder.glob("*.model"))]
    return next((path for path in candidates if path.is_file()), folder)


def _reader(path: Path) -> Callable[[Path], Tokenizer]:
    if path.name == huggingface.WORD_FILE:
        return huggingface.load_words
    with path.open("rb") as file:
        is_json = file.read(64).lstrip(b"\xef\xbb\xbf \r\t").startswith((b"{", b"\n{"))
    return huggingface.load_json if is_json else sentencepiece.load_model


def _try_in_child(path: Path) -> None:
    """A file whose merges do not fit its vocabulary can abort the process that opens it."""
    try:
        fault = ask_child(__name__, str(path))
    except ChildFailedError:
        fault = "its library crashed on it"
    if fault:
        raise InputError(
            "{file} is not a usable tokenizer ({reason}). Check that it is a whole "
            "tokenizer.json or SentencePiece .model, and copy or download it again.",
            file=printable(path.name),
            reason=fault,
        )


def _probe(path: Path) -> str:
    reader = _reader(path)
    try:
        tokenizer = reader(path)
        tokenizer.decode(tokenizer.encode("好书 a1 😀龘\n", add_special_tokens=True).ids)
    except Exception as error:
        if reader is sentencepiece.load_model:  # Its messages are lines of C++.
            return "neither JSON nor a SentencePiece model"
        return f"no {error} in it" if isinstance(error, KeyError) else str(error)[:200]
    return ""


if __name__ == "__main__":
    json.dump(_probe(Path(json.load(sys.stdin))), sys.stdout)
