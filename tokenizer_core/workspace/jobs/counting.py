"""The jobs that count in all of a corpus, its held-out text too: a run's tokens, and banners."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tokenizer_core.analysis.inspection.vocabulary import Vocabulary
from tokenizer_core.base.progress import Stage, at_stage
from tokenizer_core.counting.folding import Reporter, reporting
from tokenizer_core.workspace.jobs.base import Job, JobProgress, resources_for
from tokenizer_core.workspace.store import counts, runs
from tokenizer_core.workspace.store.counts import BannerCounts, BannerLines
from tokenizer_core.workspace.store.documents import AllDocuments
from tokenizer_core.workspace.store.home import Workspace

_EXAMPLES = 3
_AROUND = 24


def _all_text(workspace: Workspace, corpus_id: str, report: Reporter) -> Iterator[str]:
    return (text for _, text in reporting(AllDocuments(workspace, corpus_id), report))


@dataclass(frozen=True, kw_only=True)
class UsageJob(Job):
    """Counts how often the corpus uses each token of a run."""

    task = "usage"

    steps: tuple[str, ...] = ("usage",)
    run_id: str

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        vocabulary = Vocabulary(runs.tokenizer_of(workspace, self.run_id))
        text = _all_text(workspace, self.corpus, at_stage(Stage.ENCODING, self.steps, progress))
        usage = vocabulary.usage_in(text, resources_for(workspace))
        runs.get(workspace, self.run_id)  # This stops the job if the run was deleted meanwhile.
        counts.save_usage(workspace, self.corpus, self.run_id, usage)


@dataclass(frozen=True, kw_only=True)
class BannerJob(Job):
    """Counts the lines that would go with each of the texts that look like banners."""

    task = "banners"
    needs_kernels = False

    steps: tuple[str, ...] = ("banners",)
    texts: tuple[str, ...]

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        text = _all_text(workspace, self.corpus, at_stage(Stage.READING, self.steps, progress))
        counts.save_banners(workspace, self.corpus, count_banners(text, self.texts))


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
