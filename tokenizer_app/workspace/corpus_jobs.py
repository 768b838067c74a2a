"""The jobs that read a corpus, count in it, or import a pretrained tokenizer."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

from tokenizer_app.workspace import corpora, runs
from tokenizer_app.workspace.corpora import AllDocuments
from tokenizer_app.workspace.home import StoredFile, Workspace
from tokenizer_app.workspace.job import Job, JobProgress, resources_for
from tokenizer_app.workspace.runs import BannerCounts, BannerLines
from tokenizer_core.base import storage
from tokenizer_core.base.progress import Stage, at_stage
from tokenizer_core.corpus.documents import texts_in
from tokenizer_core.corpus.files import joined_names
from tokenizer_core.corpus.passes import Reporter, reporting
from tokenizer_core.evaluation.vocabulary import Vocabulary
from tokenizer_core.formats.loader import load_from_hub, load_streams

_EXAMPLES = 3
_AROUND = 24
"""How many characters an example shows on each side of a banner."""


@dataclass(frozen=True, kw_only=True)
class ReadJob(Job):
    """Reads a corpus's files into stored documents."""

    needs_kernels = False

    steps: tuple[str, ...] = ("read",)

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        corpora.read_documents(workspace, self.corpus, self.steps[0], progress)


@dataclass(frozen=True, kw_only=True)
class UsageJob(Job):
    """Counts how often the corpus uses each token of a run."""

    steps: tuple[str, ...] = ("usage",)
    run_id: str

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        vocabulary = Vocabulary(runs.tokenizer_of(workspace, self.run_id))
        text = _all_text(workspace, self.corpus, at_stage(Stage.ENCODING, self.steps, progress))
        usage = vocabulary.usage_in(text, resources_for(workspace))
        runs.get(workspace, self.run_id)  # This stops the job if the run was deleted meanwhile.
        runs.save_usage(workspace, self.corpus, self.run_id, usage)


@dataclass(frozen=True, kw_only=True)
class BannerJob(Job):
    """Counts the lines that contain each of `texts`, which look like a site's banners."""

    needs_kernels = False

    steps: tuple[str, ...] = ("banners",)
    texts: tuple[str, ...]

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        text = _all_text(workspace, self.corpus, at_stage(Stage.READING, self.steps, progress))
        runs.save_banners(workspace, self.corpus, count_banners(text, self.texts))


def _all_text(workspace: Workspace, corpus_id: str, report: Reporter) -> Iterator[str]:
    return texts_in(reporting(AllDocuments(workspace, corpus_id), report))


def count_banners(documents: Iterable[str], texts: Sequence[str]) -> BannerCounts:
    found = [BannerLines(text) for text in texts]
    for document in documents:
        for banner in found:
            if banner.text in document:
                for line in document.split("\n"):
                    _count_line(banner, line.strip())
    return BannerCounts(found)


def _count_line(banner: BannerLines, line: str) -> None:
    before, text, after = line.partition(banner.text)
    if not text:
        return
    banner.lines += 1
    if before or after:
        banner.longer += 1
        banner.is_in_prose |= bool(before) or not line.endswith(text)
        if len(banner.examples) < _EXAMPLES:
            start = "…" if len(before) > _AROUND else ""
            end = "…" if len(after) > _AROUND else ""
            banner.examples.append(f"{start}{before[-_AROUND:]}{text}{after[:_AROUND]}{end}")


class Upload(NamedTuple):
    name: str
    hash: str

    @classmethod
    def of(cls, file: StoredFile) -> "Upload":
        return cls(file.name, file.upload or "")


@dataclass(frozen=True, kw_only=True)
class ImportJob(Job):
    """Imports the tokenizer that has this `name` on the Hub, or else the one in `files`."""

    needs_kernels = False

    corpus: str = runs.PRETRAINED
    steps: tuple[str, ...] = ("import",)
    name: str | None = None
    files: tuple[Upload, ...] = ()
    pattern: str | None = None

    @property
    def id(self) -> str:
        """This is also the run's id. What is hashed must stay, or a second import adds a copy."""
        arguments = {"name": self.name, "files": self.files, "pattern": self.pattern}
        return storage.fingerprint(
            {"task": "bring", "corpus": self.corpus, "steps": ["bring"], "arguments": arguments}
        )

    @property
    def uploads(self) -> set[str]:
        return {file.hash for file in self.files}

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        started = time.monotonic()
        progress(self.steps[0], Stage.READING, 0.5)
        if self.name:
            # A visitor must not use the server's own Hugging Face token.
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
        runs.add(workspace, self.id, runs.PRETRAINED, tokenizer, None, seconds, model=model)
        corpora.release_uploads(workspace, self.uploads)
