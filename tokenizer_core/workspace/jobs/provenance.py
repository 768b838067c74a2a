"""Which model on the Hub a run's tokenizer belongs to."""

from pathlib import Path

from tokenizer_core.formats.foreign import hub
from tokenizer_core.workspace.jobs.adding import BringJob
from tokenizer_core.workspace.store import runs
from tokenizer_core.workspace.store.home import Workspace
from tokenizer_core.workspace.store.prunings import EarlierRequest, PruningRequest
from tokenizer_core.workspace.store.runs import Run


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
    models = {BringJob(name=name).id: name for name in guesses}
    models |= {each.id: each.model for each in every if each.model}
    derived = [each for each in every if each.corpus != runs.BROUGHT and not each.origin]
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
