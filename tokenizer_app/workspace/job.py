"""What every job is: a frozen request that a worker process carries out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

from tokenizer_app.workspace.home import Workspace
from tokenizer_app.workspace.limits import server_limits
from tokenizer_core.base import storage
from tokenizer_core.base.progress import Progress
from tokenizer_core.base.resources import Resources


class JobProgress(Progress, Protocol):
    def fail(self, step: str, error: Exception) -> None:
        """End one step with an error, while the others go on."""


@dataclass(frozen=True)
class StoredJob:
    """A job as job.json holds it."""

    task: str
    corpus: str
    steps: tuple[str, ...]
    arguments: dict[str, Any] = field(hash=False)


_STORED_NAMES = {"evaluation_set": "trial", "run_id": "run"}
"""The fields that have another name in job.json."""


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    """`run` calls the library function of the job, and stores its result."""

    task: ClassVar[str]
    """Its name in job.json."""
    arguments_field: ClassVar[str | None] = None
    """The field that job.json holds as the arguments. With None, they are all its own fields."""
    needs_kernels: ClassVar[bool] = True
    needs_quota: ClassVar[bool] = True
    """Whether a full workspace keeps it from running."""

    corpus: str
    """The corpus whose pages show it."""
    steps: tuple[str, ...]
    """Each has a progress bar, and can fail and be tried again by itself."""

    @abstractmethod
    def run(self, workspace: Workspace, progress: JobProgress) -> None: ...

    @property
    def id(self) -> str:
        """The same request twice, as from a double click, is one job."""
        return storage.fingerprint(storage.to_plain(self.stored()))

    @property
    def title_suffix(self) -> str:
        """Shown after each step's name, to tell it from a like job that runs beside it."""
        return ""

    @property
    def uploads(self) -> set[str]:
        """The uploads that only this job refers to, which must be kept until it has run."""
        return set()

    def stored(self) -> StoredJob:
        fields = storage.to_plain(self)
        del fields["corpus"], fields["steps"]
        if self.arguments_field:
            arguments = fields[self.arguments_field]
        else:
            arguments = {_STORED_NAMES.get(name, name): value for name, value in fields.items()}
        return StoredJob(self.task, self.corpus, self.steps, arguments)

    @classmethod
    def from_stored(cls, stored: StoredJob) -> Self:
        if cls.arguments_field:
            fields = {cls.arguments_field: stored.arguments}
        else:
            names = {stored_name: name for name, stored_name in _STORED_NAMES.items()}
            fields = {names.get(name, name): value for name, value in stored.arguments.items()}
        return storage.from_plain(cls, {**fields, "corpus": stored.corpus, "steps": stored.steps})


def resources_for(workspace: Workspace) -> Resources:
    """On a shared server, a job aims below the memory at which it would be stopped."""
    return Resources(server_limits().job_memory * 4 // 5) if workspace.shared else Resources()
