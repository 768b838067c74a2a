"""What was counted in all of a corpus: each run's tokens, and the lines that hold a banner.

The counts tell about the text, so they lie in the corpus's folder and are deleted with it.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tokenizer_core.analysis.inspection.vocabulary import Usage
from tokenizer_core.base import storage
from tokenizer_core.workspace.store.home import Workspace, load_if_there

_BANNERS_FILE = "banners.json"


@dataclass
class BannerLines:
    """The lines that dropping a banner's text would remove."""

    text: str
    lines: int = 0
    longer: int = 0
    """Those that hold other text too."""
    is_in_prose: bool = False
    """Whether any of them does not both start and end with it."""
    examples: list[str] = field(default_factory=list)
    """The text with its surroundings, from the first longer lines."""


@dataclass(frozen=True)
class BannerCounts:
    banners: list[BannerLines]


def _path(workspace: Workspace, corpus_id: str, file: str) -> Path:
    return workspace.folder("corpora", corpus_id) / "counts" / file


def usage_of(workspace: Workspace, corpus_id: str, run_id: str) -> Usage | None:
    return load_if_there(_path(workspace, corpus_id, f"{run_id}.json"), Usage)


def save_usage(workspace: Workspace, corpus_id: str, run_id: str, usage: Usage) -> None:
    storage.save(_path(workspace, corpus_id, f"{run_id}.json"), usage)


def forget_usage(workspace: Workspace, run_id: str) -> None:
    """A name on the Hub that is imported again gets the same id, but may have other tokens."""
    for corpus_id in workspace.names("corpora"):
        with suppress(OSError):  # Most corpora have none, and Windows keeps one that is being read.
            _path(workspace, corpus_id, f"{run_id}.json").unlink()


def banners_of(workspace: Workspace, corpus_id: str) -> BannerCounts | None:
    return load_if_there(_path(workspace, corpus_id, _BANNERS_FILE), BannerCounts)


def save_banners(workspace: Workspace, corpus_id: str, counts: BannerCounts) -> None:
    storage.save(_path(workspace, corpus_id, _BANNERS_FILE), counts)
