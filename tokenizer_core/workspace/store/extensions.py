"""Extensions of a base on one corpus: for each method its tokenizer, audit and zip."""

from dataclasses import dataclass
from pathlib import Path

from tokenizer_core.adapting.extending import Extension, ExtensionResult
from tokenizer_core.base import storage
from tokenizer_core.formats.card import CARD_FILE
from tokenizer_core.formats.exporting import REVISION, zipped
from tokenizer_core.formats.files import huggingface
from tokenizer_core.formats.files.tokenizer_config import CONFIG_FILE
from tokenizer_core.formats.folder import write_folder
from tokenizer_core.formats.loading import load
from tokenizer_core.text.chunks import DIGIT_GROUP
from tokenizer_core.workspace.store.home import Workspace, load_if_there

_ZIP_FILE = f"extended-{REVISION}.zip"
TOKENIZER_FOLDER = "tokenizer"
_RESULT_FILE = "outcome.json"
_METHODS_REVISION = 3
_EARLIER_REVISIONS = ((2,), ())
"""What the names of earlier releases' folders end with, newest first."""


@dataclass(frozen=True)
class ExtensionRequest:
    corpus: str
    base: str
    add: int
    scripts: tuple[str, ...]
    donor: str | None
    """The run whose pieces `append` takes; with none, a BPE is trained for it."""
    digit_group: int = DIGIT_GROUP

    def donor_for(self, method: str) -> str | None:
        return self.donor if method == "append" else None


def _folder(workspace: Workspace, request: ExtensionRequest, method: str, *revision: int) -> Path:
    donor = request.donor_for(method)
    name = storage.fingerprint(request.base, request.add, request.scripts, donor, method, *revision)
    return workspace.folder("corpora", request.corpus) / "extensions" / name


def _own_folder(workspace: Workspace, request: ExtensionRequest, method: str) -> Path:
    return _folder(workspace, request, method, _METHODS_REVISION, request.digit_group)


def folder_of(workspace: Workspace, request: ExtensionRequest, method: str) -> Path:
    """One that an earlier release made stands until the extension is made again."""
    own = _own_folder(workspace, request, method)
    revisions = _EARLIER_REVISIONS if request.digit_group == DIGIT_GROUP else ()
    earlier = [_folder(workspace, request, method, *revision) for revision in revisions]
    return next(filter(Path.exists, [own, *earlier]), own)


def is_outdated(workspace: Workspace, request: ExtensionRequest, method: str) -> bool:
    return folder_of(workspace, request, method) != _own_folder(workspace, request, method)


def result_of(
    workspace: Workspace, request: ExtensionRequest, method: str
) -> ExtensionResult | None:
    return load_if_there(folder_of(workspace, request, method) / _RESULT_FILE, ExtensionResult)


def run_id_of(workspace: Workspace, request: ExtensionRequest, method: str) -> str:
    """An extension is also a run, so that it can be compared and exported like any other."""
    return storage.fingerprint(request.corpus, folder_of(workspace, request, method).name)


def zip_of(workspace: Workspace, request: ExtensionRequest, method: str) -> Path:
    """One from an earlier revision gets today's config around the files that were checked."""
    folder = folder_of(workspace, request, method)
    if not (path := folder / _ZIP_FILE).exists():
        stored = folder / TOKENIZER_FOLDER
        tokenizer = load(stored)
        files = {**huggingface.FORMAT.files(tokenizer.definition), CARD_FILE: b""}
        kept = {n: (stored / n).read_bytes() for n in files if (stored / n).exists()}
        config = {name: files[name] for name in (CONFIG_FILE, huggingface.CLASS_FILE)}
        storage.write_bytes(path, zipped(tokenizer, kept | config))
    return path


def save(
    workspace: Workspace, request: ExtensionRequest, method: str, extension: Extension
) -> None:
    path = _own_folder(workspace, request, method)
    storage.remove_folder(path)  # If there is one, it is damaged.
    with storage.new_folder(path) as folder:
        write_folder(extension.tokenizer, extension.files, folder / TOKENIZER_FOLDER)
        storage.write_bytes(folder / _ZIP_FILE, zipped(extension.tokenizer, extension.files))
        storage.save(folder / _RESULT_FILE, extension.result)
