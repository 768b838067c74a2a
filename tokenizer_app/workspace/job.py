"""The base class of jobs. A job is a frozen request that a worker process carries out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol

from tokenizer_app.workspace.home import Workspace
from tokenizer_app.workspace.limits import server_limits
from tokenizer_core.base import storage
from tokenizer_core.base.progress import Progress
from tokenizer_core.base.resources import Resources


class JobProgress(Progress, Protocol):
    def fail(self, step: str, error: Exception) -> None:
        """End one step with an error, while the others go on."""


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    """job.json holds a job's class name and fields, so renaming either needs a migration."""

    needs_kernels: ClassVar[bool] = True
    """Whether it starts sooner in a worker that has loaded the compiled kernels."""
    verifies: ClassVar[bool] = False
    """Whether it starts sooner in a worker that has transformers ready."""
    needs_quota: ClassVar[bool] = True
    """Whether a full workspace keeps it from running."""

    corpus: str
    """The corpus whose pages show it."""
    steps: tuple[str, ...]
    """Each step has a progress bar, and can fail and be tried again by itself."""

    @abstractmethod
    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        """Call the library, and store the result in the workspace."""

    @property
    def id(self) -> str:
        """A hash of the request, so that asking twice, as with a double click, gives one job."""
        return storage.fingerprint(type(self).__name__, storage.non_defaults(self))

    @property
    def title_suffix(self) -> str:
        """Shown after each step's name, to tell apart similar jobs that run at the same time."""
        return ""

    @property
    def uploads(self) -> set[str]:
        """The uploads that only this job refers to, which must be kept until it has run."""
        return set()


def resources_for(workspace: Workspace) -> Resources:
    """On a shared server, a job plans for less memory than the limit at which it is stopped."""
    return Resources(server_limits().job_memory * 4 // 5) if workspace.shared else Resources()
