"""The jobs that audit a run, and that count the lengths of a corpus's documents.

Their results tell of the corpus's text, so they are stored in its folder and deleted with it.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from tokenizer_app.workspace import corpora, runs
from tokenizer_app.workspace.corpora import AllDocuments
from tokenizer_app.workspace.home import Workspace, load_if_there, save_record
from tokenizer_app.workspace.job import Job, JobProgress, resources_for
from tokenizer_core.base import storage
from tokenizer_core.base.progress import Stage, at_stage
from tokenizer_core.corpus.documents import texts_in
from tokenizer_core.corpus.passes import reporting
from tokenizer_core.evaluation import lengths, soundness
from tokenizer_core.evaluation.checks import Finding
from tokenizer_core.evaluation.lengths import Lengths
from tokenizer_core.evaluation.vocabulary import Vocabulary
from tokenizer_core.version import __version__

LEARNED_TEXT = ("personal_data", "boilerplate")
"""The checks whose tokens a page offers to remove, and which are therefore stored in full."""
_KEPT_IDS = 100


@dataclass(frozen=True)
class StoredAudit:
    findings: list[Finding]


def _path_of(workspace: Workspace, corpus: str, run_id: str, subject: str) -> Path:
    name = f"{run_id}-{subject}-{storage.fingerprint(__version__)}.json"
    if corpus == runs.PRETRAINED:
        return workspace.folder("runs", run_id) / name
    return runs.counts_path(workspace, corpus, name)


@dataclass(frozen=True, kw_only=True)
class AuditJob(Job):
    """Audits a run on all of a corpus. With `runs.PRETRAINED` for the corpus, it uses none."""

    needs_quota = False  # The Export page shows its verdict.

    steps: tuple[str, ...] = (soundness.STEP,)
    run_id: str

    def result(self, workspace: Workspace) -> list[Finding] | None:
        stored = load_if_there(_path_of(workspace, self.corpus, self.run_id, "audit"), StoredAudit)
        return stored.findings if stored else None

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        text = None
        if self.corpus != runs.PRETRAINED:
            report = at_stage(Stage.ENCODING, self.steps, progress)
            text = texts_in(reporting(AllDocuments(workspace, self.corpus), report))
        vocabulary = Vocabulary(runs.tokenizer_of(workspace, self.run_id))
        findings = [
            each if each.name in LEARNED_TEXT else replace(each, ids=each.ids[:_KEPT_IDS])
            for each in soundness.audit_of(
                vocabulary, text, None, resources_for(workspace)
            ).findings
        ]
        runs.get(workspace, self.run_id)  # This stops the job if the run was deleted meanwhile.
        save_record(_path_of(workspace, self.corpus, self.run_id, "audit"), StoredAudit(findings))


def lengths_of(workspace: Workspace, corpus_id: str, run_id: str) -> Lengths | None:
    return load_if_there(_path_of(workspace, corpus_id, run_id, "lengths"), Lengths)


@dataclass(frozen=True, kw_only=True)
class LengthsJob(Job):
    """It reads the corpus's files, since the stored documents do not tell where a record ends."""

    steps: tuple[str, ...] = (lengths.STEP,)
    runs: tuple[str, ...]

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        tokenizers = [runs.tokenizer_of(workspace, id_) for id_ in self.runs]
        for tokenizer, id_ in zip(tokenizers, self.runs, strict=True):
            tokenizer.name = runs.get(workspace, id_).name or tokenizer.kind
        text = corpora.source_of(workspace, corpora.require(workspace, self.corpus))
        report = at_stage(Stage.ENCODING, self.steps, progress)
        found = lengths.lengths_in(tokenizers, text, resources_for(workspace), report)
        for id_, own in zip(self.runs, found, strict=True):
            save_record(_path_of(workspace, self.corpus, id_, "lengths"), own)
