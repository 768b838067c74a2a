"""The job that makes a zip of a corpus's token files."""

import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path

from tokenizer_core.base import storage
from tokenizer_core.base.progress import Progress, Stage
from tokenizer_core.formats.sharding import STEP, shard
from tokenizer_core.workspace.jobs.base import Job, JobProgress, StoredJob
from tokenizer_core.workspace.store import corpora, documents, runs
from tokenizer_core.workspace.store.home import Workspace, load_if_there

ZIP_FILE = "tokens.zip"
_RESULT_FILE = "shards.json"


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
        reading = documents.reading_of(workspace, self.corpus)
        files = reading.report.files if reading else []
        is_cut = corpora.require(workspace, self.corpus).options.document == "auto"
        return is_cut and any(file.documents > 1 and not file.fields for file in files)

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        tokenizer = runs.tokenizer_of(workspace, self.run_id)
        text = documents.source_of(workspace, corpora.require(workspace, self.corpus))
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
