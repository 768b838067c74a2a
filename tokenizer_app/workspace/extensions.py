"""Extensions and prunings of a base on one corpus, each with its audit and zip."""

from dataclasses import dataclass
from pathlib import Path

from tokenizer_app.workspace.home import Workspace, load_if_there
from tokenizer_app.workspace.runs import Run
from tokenizer_core.adapting.extension import Extension, ExtensionResult
from tokenizer_core.adapting.pruning import Pruning, PruningResult
from tokenizer_core.base import storage
from tokenizer_core.base.errors import say
from tokenizer_core.formats import huggingface
from tokenizer_core.formats.card import CARD_FILE
from tokenizer_core.formats.exporter import REVISION, zipped
from tokenizer_core.formats.folder import write_folder
from tokenizer_core.formats.loader import load
from tokenizer_core.formats.tokenizer_config import CONFIG_FILE
from tokenizer_core.tokenizer.pre_tokenizer import DIGIT_GROUP

_ZIP_FILE = f"extended-{REVISION}.zip"
TOKENIZER_FOLDER = "tokenizer"
_RESULT_FILE = "outcome.json"
_METHODS_REVISION = 3
_EARLIER_REVISIONS = ((2,), ())
"""What the names of earlier releases' folders end with, newest first."""
OUTDATED = say(
    "An earlier version pruned this tokenizer on nine tenths of the corpus, so it may lack tokens "
    "that the rest uses. Prune its base again, on the Extend page; this run stays."
)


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


@dataclass(frozen=True)
class PruningRequest:
    corpus: str
    base: str
    keep: int

    @property
    def run_id(self) -> str:
        return storage.fingerprint(self.corpus, self.base, self.keep, "prune", "all text")


class EarlierRequest(PruningRequest):
    """The same request as version 0.1 stored it, which never counted the held-out text.

    Its run keeps its own id, since a model may have been resized to that vocabulary.
    """

    @property
    def run_id(self) -> str:
        return storage.fingerprint(self.corpus, self.base, self.keep, "prune")


def _pruning_folder(workspace: Workspace, corpus_id: str, run_id: str) -> Path:
    return workspace.folder("corpora", corpus_id) / "prunings" / run_id


def is_pruning_outdated(workspace: Workspace, run: Run) -> bool:
    """Whether the run is a pruning that never counted the held-out text."""
    if run.provenance or run.on_all_text or not run.corpus:
        return False
    return _pruning_folder(workspace, run.corpus, run.id).exists()


def pruning_zip(workspace: Workspace, request: PruningRequest) -> Path:
    return _pruning_folder(workspace, request.corpus, request.run_id) / "pruned.zip"


def pruning_of(workspace: Workspace, request: PruningRequest) -> PruningResult | None:
    path = pruning_zip(workspace, request)
    return load_if_there(path.with_name(_RESULT_FILE), PruningResult) if path.exists() else None


def save_pruning(workspace: Workspace, request: PruningRequest, pruning: Pruning) -> None:
    path = pruning_zip(workspace, request)
    storage.remove_folder(path.parent)  # If there is one, it is damaged.
    with storage.new_folder(path.parent) as folder:
        storage.write_bytes(folder / path.name, zipped(pruning.tokenizer, pruning.files))
        storage.save(folder / _RESULT_FILE, pruning.result)
