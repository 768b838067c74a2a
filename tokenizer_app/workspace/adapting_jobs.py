"""The jobs that extend or prune a pretrained tokenizer."""

import time
from dataclasses import dataclass

from tokenizer_app.workspace import corpora, extensions, runs
from tokenizer_app.workspace.extensions import ExtensionRequest, PruningRequest
from tokenizer_app.workspace.home import Workspace
from tokenizer_app.workspace.job import Job, JobProgress, resources_for
from tokenizer_core.adapting import pruning
from tokenizer_core.adapting.extension import ExtendOptions, build_extension
from tokenizer_core.base.progress import Stage
from tokenizer_core.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True, kw_only=True)
class ExtendJob(Job):
    """Extends a base tokenizer. Each step is a method of extension."""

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
            request.add,
            method,
            request.scripts,
            donor,
            digit_group=request.digit_group,
            shares=request.shares,
        )
        text = corpora.training_text(workspace, self.corpus)
        test = corpora.test_text(workspace, self.corpus)
        extension = build_extension(base, text, test, options, resources_for(workspace), progress)
        extension.tokenizer.name += f" {method}"
        extensions.save(workspace, request, method, extension)
        id_ = extensions.run_id_of(workspace, request, method)
        seconds = time.monotonic() - started
        # If the base was pruned on the held-out text, its extension cannot be measured on it.
        stored = runs.get(workspace, request.base)
        saw_all = stored.on_all_text and stored.corpus == self.corpus
        runs.add(
            workspace, id_, self.corpus, extension.tokenizer, None, seconds, on_all_text=saw_all
        )


@dataclass(frozen=True, kw_only=True)
class PruneJob(Job):
    """Prunes a base tokenizer to the tokens that the corpus needs most."""

    request: PruningRequest

    def run(self, workspace: Workspace, progress: JobProgress) -> None:
        request = self.request
        started = time.monotonic()
        text = corpora.training_text(workspace, self.corpus, request.shares)
        test = corpora.test_text(workspace, self.corpus)
        base = _named_base(workspace, request.base)
        model = runs.get(workspace, request.base).model
        done = pruning.build_pruning(base, text, test, request.keep, progress, request.remove)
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
        extensions.save_pruning(workspace, request, done)
        progress(pruning.STEP, Stage.DONE)


def _named_base(workspace: Workspace, run_id: str) -> Tokenizer:
    """The run's tokenizer under the run's name, from which the result's name is made."""
    base = runs.tokenizer_of(workspace, run_id)
    base.name = runs.get(workspace, run_id).name or base.kind
    return base
