"""The jobs that take something into a workspace: a corpus, or a pretrained tokenizer."""

import time
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

from tokenizer_core.base.progress import Stage
from tokenizer_core.formats.loading import load_from_hub, load_streams
from tokenizer_core.reading.files import joined_names
from tokenizer_core.workspace.jobs.base import Job, JobProgress
from tokenizer_core.workspace.store import corpora, documents, runs
from tokenizer_core.workspace.store.home import StoredFile, Workspace


@dataclass(frozen=True, kw_only=True)
class ReadJob(Job):
    task = "read"
    needs_kernels = False

    steps: tuple[str, ...] = ("read",)

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        documents.read(workspace, self.corpus, self.steps[0], progress)


class Upload(NamedTuple):
    name: str
    hash: str

    @classmethod
    def of(cls, file: StoredFile) -> "Upload":
        return cls(file.name, file.upload or "")


@dataclass(frozen=True, kw_only=True)
class BringJob(Job):
    """Opens the tokenizer that has this `name` on the Hub, or else that in `files`."""

    task = "bring"
    needs_kernels = False

    corpus: str = runs.BROUGHT
    steps: tuple[str, ...] = ("bring",)
    name: str | None = None
    files: tuple[Upload, ...] = ()
    pattern: str | None = None

    @property
    def uploads(self) -> set[str]:
        return {file.hash for file in self.files}

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        started = time.monotonic()
        progress(self.steps[0], Stage.READING, 0.5)
        if self.name:
            # A visitor must not borrow the server's sign-in to the Hub.
            tokenizer = load_from_hub(self.name.strip(), self.pattern, not workspace.shared)
        else:
            with ExitStack() as stack:
                streams = [
                    (name, stack.enter_context(workspace.folder("uploads", hash_).open("rb")))
                    for name, hash_ in self.files
                ]
                tokenizer = load_streams(streams, self.pattern)
            tokenizer.name = joined_names([file.name for file in self.files])
        progress(self.steps[0], Stage.WRITING)
        model = tokenizer.name if self.name else None
        seconds = time.monotonic() - started
        runs.add(workspace, self.id, runs.BROUGHT, tokenizer, None, seconds, model=model)
        corpora.release_uploads(workspace, self.uploads)
