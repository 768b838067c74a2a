"""The jobs that change a brought tokenizer for a corpus: extending it and pruning it."""

import time
from dataclasses import dataclass

from tokenizer_core.adapting import pruning
from tokenizer_core.adapting.extending import ExtendOptions, build_extension
from tokenizer_core.base.progress import Stage
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.workspace.jobs.base import Job, JobProgress, resources_for
from tokenizer_core.workspace.jobs.provenance import model_of
from tokenizer_core.workspace.store import documents, extensions, prunings, runs
from tokenizer_core.workspace.store.extensions import ExtensionRequest
from tokenizer_core.workspace.store.home import Workspace
from tokenizer_core.workspace.store.prunings import PruningRequest


def _named_base(workspace: Workspace, run_id: str) -> Tokenizer:
    base = runs.tokenizer_of(workspace, run_id)
    base.name = runs.get(workspace, run_id).name or base.kind
    return base


@dataclass(frozen=True, kw_only=True)
class ExtendJob(Job):
    """Its steps are methods."""

    task = "extend"
    arguments_field = "request"

    request: ExtensionRequest

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        for method in self.steps:
            try:
                self._extend(workspace, method, progress)
                progress(method, Stage.DONE)
            except Exception as error:
                progress.fail(method, error)

    def _extend(self, workspace: Workspace, method: str, progress: JobProgress) -> None:
        request = self.request
        started = time.monotonic()
        base = _named_base(workspace, request.base)
        donor_id = request.donor_for(method)
        donor = runs.tokenizer_of(workspace, donor_id) if donor_id else None
        options = ExtendOptions(
            request.add, method, request.scripts, donor, digit_group=request.digit_group
        )
        text = documents.training_text(workspace, self.corpus)
        test = documents.test_text(workspace, self.corpus)
        extension = build_extension(base, text, test, options, resources_for(workspace), progress)
        extension.tokenizer.name += f" {method}"
        extensions.save(workspace, request, method, extension)
        id_ = extensions.run_id_of(workspace, request, method)
        seconds = time.monotonic() - started
        # The extension of a pruned base holds the tokens that the held-out text kept in that base.
        knows_all = runs.get(workspace, request.base).on_all_text
        runs.add(
            workspace, id_, self.corpus, extension.tokenizer, None, seconds, on_all_text=knows_all
        )


@dataclass(frozen=True, kw_only=True)
class PruneJob(Job):
    task = "prune"
    arguments_field = "request"

    request: PruningRequest

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        request = self.request
        started = time.monotonic()
        text = documents.training_text(workspace, self.corpus)
        test = documents.test_text(workspace, self.corpus)
        base = _named_base(workspace, request.base)
        model = model_of(workspace, runs.get(workspace, request.base))
        done = pruning.build_pruning(base, text, test, request.keep, progress)
        seconds = time.monotonic() - started
        runs.add(
            workspace,
            request.run_id,
            self.corpus,
            done.tokenizer,
            None,
            seconds,
            on_all_text=True,
            model=model,
        )
        prunings.save(workspace, request, done)
        progress(pruning.STEP, Stage.DONE)
