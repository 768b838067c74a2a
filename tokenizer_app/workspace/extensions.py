"""The stored extensions and prunings of a base tokenizer, each with its audit and its zip.

Each is in a folder of its corpus that is named by a hash of the request. Each is also a run, so
that it can be compared and exported like any other tokenizer.
"""

from dataclasses import dataclass
from pathlib import Path

from tokenizer_app.workspace import runs
from tokenizer_app.workspace.home import Workspace, load_if_there, save_record
from tokenizer_app.workspace.runs import Run
from tokenizer_core.adapting.extension import Extension, ExtensionResult
from tokenizer_core.adapting.pruning import Pruning, PruningResult
from tokenizer_core.base import storage
from tokenizer_core.base.errors import Message
from tokenizer_core.formats.exporter import zipped
from tokenizer_core.formats.folder import write_folder
from tokenizer_core.tokenizer.pre_tokenizer import DIGIT_GROUP

TOKENIZER_FOLDER = "tokenizer"
EXTENSION_ZIP = "extension.zip"
_PRUNING_ZIP = "pruned.zip"
_RESULT_FILE = "outcome.json"


@dataclass(frozen=True)
class StandIn:
    """Points to a faulty result, which answers a request until the user makes it again.

    It is stored beside the request's own folder, under that folder's name with ".json".
    """

    folder: str
    faults: tuple[Message, ...]


def _stand_in_for(own_folder: Path) -> StandIn | None:
    return load_if_there(own_folder.with_suffix(".json"), StandIn)


@dataclass(frozen=True)
class ExtensionRequest:
    corpus: str
    base: str
    add: int
    scripts: tuple[str, ...]
    donor: str | None
    """The run whose tokens the method `append` takes. With None, a BPE is trained for that."""
    digit_group: int = DIGIT_GROUP
    shares: tuple[tuple[str, float], ...] = ()

    def donor_for(self, method: str) -> str | None:
        return self.donor if method == "append" else None

    def folder(self, workspace: Workspace, method: str) -> Path:
        """The folder that its result by this method is written to."""
        # The run's id is made from this name, so every part must stay as it is, the 3 included.
        parts = (self.base, self.add, self.scripts, self.donor_for(method), method, 3)
        name = storage.fingerprint(*parts, self.digit_group, *self.shares)
        return workspace.folder("corpora", self.corpus) / "extensions" / name


def save(
    workspace: Workspace, request: ExtensionRequest, method: str, extension: Extension
) -> None:
    path = request.folder(workspace, method)
    storage.remove_folder(path)  # A folder that is already there is damaged.
    with storage.new_folder(path) as folder:
        write_folder(extension.tokenizer, extension.files, folder / TOKENIZER_FOLDER)
        storage.write_bytes(folder / EXTENSION_ZIP, zipped(extension.tokenizer, extension.files))
        save_record(folder / _RESULT_FILE, extension.result)


def folder_of(workspace: Workspace, request: ExtensionRequest, method: str) -> Path:
    """The folder that answers the request: its own, or else that of a stand-in."""
    own = request.folder(workspace, method)
    stand_in = None if own.exists() else _stand_in_for(own)
    return own.with_name(stand_in.folder) if stand_in else own


def faults_of(workspace: Workspace, request: ExtensionRequest, method: str) -> tuple[Message, ...]:
    """The reasons why the stored extension should be made again."""
    own = request.folder(workspace, method)
    stand_in = None if own.exists() else _stand_in_for(own)
    return stand_in.faults if stand_in else ()


def result_of(
    workspace: Workspace, request: ExtensionRequest, method: str
) -> ExtensionResult | None:
    """None unless the zip is there too, so that a page offers to make a damaged one again."""
    if not zip_of(workspace, request, method).exists():
        return None
    return load_if_there(folder_of(workspace, request, method) / _RESULT_FILE, ExtensionResult)


def run_id_of(workspace: Workspace, request: ExtensionRequest, method: str) -> str:
    return storage.fingerprint(request.corpus, folder_of(workspace, request, method).name)


def zip_of(workspace: Workspace, request: ExtensionRequest, method: str) -> Path:
    return folder_of(workspace, request, method) / EXTENSION_ZIP


@dataclass(frozen=True)
class PruningRequest:
    corpus: str
    base: str
    keep: int | None
    shares: tuple[tuple[str, float], ...] = ()
    remove: tuple[int, ...] = ()
    """The ids of tokens that go in any case."""

    @property
    def run_id(self) -> str:
        return storage.fingerprint(
            self.corpus, self.base, self.keep, "prune", "all text", *self.shares, *self.remove
        )

    def folder(self, workspace: Workspace) -> Path:
        """The folder that its result is written to."""
        return workspace.folder("corpora", self.corpus) / "prunings" / self.run_id


@dataclass(frozen=True)
class StoredPruning:
    run: Run
    result: PruningResult
    zip: Path


def save_pruning(workspace: Workspace, request: PruningRequest, pruning: Pruning) -> None:
    path = request.folder(workspace)
    storage.remove_folder(path)  # A folder that is already there is damaged.
    with storage.new_folder(path) as folder:
        storage.write_bytes(folder / _PRUNING_ZIP, zipped(pruning.tokenizer, pruning.files))
        save_record(folder / _RESULT_FILE, pruning.result)


def pruning_of(workspace: Workspace, request: PruningRequest) -> StoredPruning | None:
    """The request's own pruning, or else its stand-in. One whose run was deleted does not count."""
    own = request.folder(workspace)
    stand_in = _stand_in_for(own)
    listed = {run.id: run for run in runs.list_for(workspace, request.corpus)}
    for folder in (own, own.with_name(stand_in.folder)) if stand_in else (own,):
        result = load_if_there(folder / _RESULT_FILE, PruningResult)
        if result and folder.name in listed and (folder / _PRUNING_ZIP).exists():
            return StoredPruning(listed[folder.name], result, folder / _PRUNING_ZIP)
    return None
