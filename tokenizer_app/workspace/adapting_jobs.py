"""The jobs that extend or prune a pretrained tokenizer."""

import time
from dataclasses import dataclass
from pathlib import Path

from tokenizer_app.workspace import corpora, extensions, runs
from tokenizer_app.workspace.corpus_jobs import ImportJob
from tokenizer_app.workspace.extensions import EarlierRequest, ExtensionRequest, PruningRequest
from tokenizer_app.workspace.home import Workspace
from tokenizer_app.workspace.job import Job, JobProgress, resources_for
from tokenizer_app.workspace.runs import Run
from tokenizer_core.adapting import pruning
from tokenizer_core.adapting.extension import ExtendOptions, build_extension
from tokenizer_core.base.progress import Stage
from tokenizer_core.formats import hub
from tokenizer_core.tokenizer.tokenizer import Tokenizer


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
        text = corpora.training_text(workspace, self.corpus)
        test = corpora.test_text(workspace, self.corpus)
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
        text = corpora.training_text(workspace, self.corpus)
        test = corpora.test_text(workspace, self.corpus)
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
        extensions.save_pruning(workspace, request, done)
        progress(pruning.STEP, Stage.DONE)


def model_of(workspace: Workspace, run: Run) -> str | None:
    """The name that it, or the base that it was pruned from, was brought by. None for an upload.

    Earlier releases did not store that name. But a run's id is a hash of the request that made it,
    so a guess at the name can be confirmed, and a label is never taken for a model.
    """
    if run.model:
        return run.model
    every = list(workspace.records("runs", "run.json", Run))
    labels = [each.name.partition(" ")[0] for each in every if each.name]
    guesses = filter(hub.is_name, [*labels, *hub.SUGGESTIONS, *_cached_names()])
    models = {ImportJob(name=name).id: name for name in guesses}
    models |= {each.id: each.model for each in every if each.model}
    derived = [each for each in every if each.corpus != runs.PRETRAINED and not each.provenance]
    for each in sorted(derived, key=lambda each: each.created):
        for base, model in list(models.items()):
            asked = (each.corpus, base, each.vocab_size)
            if each.id in (PruningRequest(*asked).run_id, EarlierRequest(*asked).run_id):
                models[each.id] = model
    return models.get(run.id)


def _cached_names() -> list[str]:
    """Bringing a tokenizer leaves its files in the Hub's cache."""
    from huggingface_hub.constants import HF_HUB_CACHE

    folders = Path(HF_HUB_CACHE).glob("models--*")
    return [folder.name.removeprefix("models--").replace("--", "/") for folder in folders]
