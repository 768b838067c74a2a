"""The jobs that make a zip: of a run's verified files, or of a corpus's token files."""

import shutil
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tokenizer_app.workspace import corpora, runs
from tokenizer_app.workspace.home import Workspace, load_if_there
from tokenizer_app.workspace.job import Job, JobProgress, StoredJob
from tokenizer_app.workspace.runs import EvaluationSet
from tokenizer_app.workspace.training_jobs import MeasureJob
from tokenizer_core.base import storage
from tokenizer_core.base.progress import Progress, Stage, as_step
from tokenizer_core.formats.exporter import verified_files, zipped
from tokenizer_core.formats.token_files import STEP, shard

ZIP_FILE = "tokens.zip"
_RESULT_FILE = "shards.json"


@dataclass(frozen=True, kw_only=True)
class ExportJob(Job):
    task = "export"
    needs_kernels = False
    needs_quota = False  # A visitor whose workspace is full must be able to take work out.

    steps: tuple[str, ...] = ("export",)
    run_id: str
    format: str
    evaluation_set: EvaluationSet | None
    """None for a tokenizer that was brought, and is converted with no corpus."""

    @classmethod
    def of(cls, run_id: str, format: str, chosen: EvaluationSet | None) -> Self:
        corpus = chosen.corpus if chosen else runs.PRETRAINED
        return cls(corpus=corpus, run_id=run_id, format=format, evaluation_set=chosen)

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        test: Iterable[str] = ()
        figures = {}
        if chosen := self.evaluation_set:
            measuring = MeasureJob(
                corpus=self.corpus, steps=self.steps, runs=(self.run_id,), evaluation_set=chosen
            )
            measuring.run(workspace, progress)
            figures = _figures(workspace, self.run_id, chosen)
            test = corpora.test_text(workspace, chosen.corpus, chosen.test)
        tokenizer = runs.tokenizer_of(workspace, self.run_id)
        shown = as_step(self.steps[0], progress)
        files, check = verified_files(tokenizer, self.format, test, figures, shown)
        runs.save_export(
            workspace, self.run_id, self.format, chosen, zipped(tokenizer, files), check
        )


def _figures(workspace: Workspace, run_id: str, chosen: EvaluationSet) -> dict[str, object]:
    """Those that go on the export's card."""
    result = runs.result_of(workspace, run_id, chosen)
    assert result is not None
    metrics = storage.to_plain(result.measurement.metrics)
    return {
        "test_text": corpora.require(workspace, chosen.test).name if chosen.test else "held out",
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
    lost_rate: float | None = None
    """None in the files of version 0.1, which did not measure it."""


@dataclass(frozen=True, kw_only=True)
class ShardJob(Job):
    task = "shard"

    steps: tuple[str, ...] = (STEP,)
    run_id: str
    format: str
    holdout: float
    allow_loss: bool = False

    def stored(self) -> StoredJob:
        """The default is left out, so that the files of version 0.1 keep their id."""
        stored = super().stored()
        if not self.allow_loss:
            del stored.arguments["allow_loss"]
        return stored

    def folder(self, workspace: Workspace) -> Path:
        """It is inside the corpus's, so that it goes when the text does."""
        return workspace.folder("corpora", self.corpus) / "tokens" / self.id

    def result(self, workspace: Workspace) -> StoredShards | None:
        return load_if_there(self.folder(workspace) / _RESULT_FILE, StoredShards)

    def has_stray_end_tokens(self, workspace: Workspace) -> bool:
        """Whether version 0.1 made the files, and from running text, which it cut up."""
        written = self.result(workspace)
        if written is None or written.lost_rate is not None:
            return False
        reading = corpora.reading_of(workspace, self.corpus)
        files = reading.report.files if reading else []
        is_cut = corpora.require(workspace, self.corpus).options.document == "auto"
        return is_cut and any(file.documents > 1 and not file.fields for file in files)

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        tokenizer = runs.tokenizer_of(workspace, self.run_id)
        text = corpora.source_of(workspace, corpora.require(workspace, self.corpus))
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
            shutil.rmtree(files)
            storage.save(folder / _RESULT_FILE, written)
            # Only the latest files are kept, as they are large. A refusal leaves the earlier ones.
            for earlier in list(folder.parent.glob("[!.]*")):
                storage.remove_folder(earlier)


def _unfinished(progress: Progress) -> Progress:
    """The step ends only when the zip is there."""
    return lambda step, stage, fraction=None: progress(
        step, Stage.WRITING if stage is Stage.DONE else stage, fraction
    )
