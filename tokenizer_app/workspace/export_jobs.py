"""The jobs that make a zip to download: a run's verified export, or a corpus's token files."""

import shutil
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tokenizer_app.workspace import corpora, runs
from tokenizer_app.workspace.corpora import SharePairs
from tokenizer_app.workspace.home import Workspace, load_if_there, save_record
from tokenizer_app.workspace.job import Job, JobProgress
from tokenizer_app.workspace.runs import EvaluationSet
from tokenizer_app.workspace.training_jobs import MeasureJob
from tokenizer_core.base import storage
from tokenizer_core.base.errors import Message
from tokenizer_core.base.progress import Progress, Stage, as_step
from tokenizer_core.formats.exporter import verified_files, zipped
from tokenizer_core.formats.token_files import STEP, shard
from tokenizer_core.formats.token_readme import readme_of

ZIP_FILE = "tokens.zip"
_RESULT_FILE = "shards.json"


@dataclass(frozen=True, kw_only=True)
class ExportJob(Job):
    """Writes a run in one format, verifies the files, and stores them as a zip."""

    needs_kernels = False
    verifies = True
    needs_quota = False  # A visitor whose workspace is full must be able to take work out.

    steps: tuple[str, ...] = ("export",)
    run_id: str
    format: str
    evaluation_set: EvaluationSet | None
    """None for an imported tokenizer that is exported without a corpus."""

    @classmethod
    def of(cls, run_id: str, format: str, measured_on: EvaluationSet | None) -> Self:
        corpus = measured_on.corpus if measured_on else runs.PRETRAINED
        return cls(corpus=corpus, run_id=run_id, format=format, evaluation_set=measured_on)

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        test: Iterable[str] = ()
        figures = {}
        if measured_on := self.evaluation_set:
            measuring = MeasureJob(
                corpus=self.corpus,
                steps=self.steps,
                runs=(self.run_id,),
                evaluation_set=measured_on,
            )
            measuring.run(workspace, progress)
            figures = _figures(workspace, self.run_id, measured_on)
            test = corpora.test_text(workspace, measured_on.corpus, measured_on.test)
        tokenizer = runs.tokenizer_of(workspace, self.run_id)
        shown = as_step(self.steps[0], progress)
        files, check = verified_files(tokenizer, self.format, test, figures, shown)
        runs.save_export(
            workspace, self.run_id, self.format, measured_on, zipped(tokenizer, files), check
        )


def _figures(workspace: Workspace, run_id: str, measured_on: EvaluationSet) -> dict[str, object]:
    """The figures that go on the export's card."""
    result = runs.result_of(workspace, run_id, measured_on)
    assert result is not None
    metrics = storage.to_plain(result.measurement.metrics)
    return {
        "test_text": corpora.require(workspace, measured_on.test).name
        if measured_on.test
        else "held out",
        "test_characters": sum(result.measurement.characters),
        **{name: value for name, value in metrics.items() if value is not None},
    }


@dataclass(frozen=True)
class StoredShards:
    """What a page shows of the result of `shard`."""

    documents: int
    tokens: int
    dtype: str
    val_tokens: int
    lost_rate: float | None
    """None if it was not measured."""
    faults: tuple[Message, ...] = ()
    """The reasons why the corpus should be encoded again."""
    notes: tuple[Message, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ShardJob(Job):
    """Encodes a corpus with a run, and stores the token files as a zip."""

    steps: tuple[str, ...] = (STEP,)
    run_id: str
    format: str
    holdout: float
    allow_loss: bool = False
    shares: SharePairs = ()

    def folder(self, workspace: Workspace) -> Path:
        """Token files are stored in the corpus's folder, so that they are deleted with its text."""
        return workspace.folder("corpora", self.corpus) / "tokens" / self.id

    def result(self, workspace: Workspace) -> StoredShards | None:
        return load_if_there(self.folder(workspace) / _RESULT_FILE, StoredShards)

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        tokenizer = runs.tokenizer_of(workspace, self.run_id)
        text = corpora.source_of(workspace, corpora.require(workspace, self.corpus))
        text.shares = dict(self.shares)
        tokenizer.name = runs.get(workspace, self.run_id).name or tokenizer.kind
        with storage.new_folder(self.folder(workspace)) as folder:
            files = folder / "files"
            written = shard(
                tokenizer,
                text,
                files,
                self.format,
                holdout=self.holdout,
                allow_loss=self.allow_loss,
                progress=_unfinished(progress),
            )
            with zipfile.ZipFile(folder / ZIP_FILE, "w") as archive:
                for path in sorted(files.iterdir()):
                    archive.write(path, path.name)
                archive.writestr("README.md", readme_of(written, self.format, tokenizer.vocab_size))
            shutil.rmtree(files)
            save_record(folder / _RESULT_FILE, written)
            # Token files are large, so the previous ones are deleted once these are complete.
            for earlier in list(folder.parent.glob("[!.]*")):
                storage.remove_folder(earlier)


def _unfinished(progress: Progress) -> Progress:
    """Report DONE as WRITING, because the zip still has to be made when `shard` has finished."""
    return lambda step, stage, fraction=None: progress(
        step, Stage.WRITING if stage is Stage.DONE else stage, fraction
    )
