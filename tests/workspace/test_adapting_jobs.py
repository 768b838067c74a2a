import json

import pytest

from support import manual_lines
from tokenizer_app.workspace import corpus_jobs, migrations, runs
from tokenizer_app.workspace.adapting_jobs import PruneJob
from tokenizer_app.workspace.extensions import PruningRequest
from tokenizer_app.workspace.home import Workspace
from tokenizer_core import TrainOptions, train
from tokenizer_core.base.progress import silent
from workspace_support import added

pytestmark = pytest.mark.slow
NAME = "someone/a-model"


@pytest.fixture
def made(tmp_path, monkeypatch):
    """A workspace, and the ids of an imported base, its pruning, and the pruning of that."""
    space = Workspace(tmp_path / "local")
    base = train(manual_lines(), "byte-bpe", TrainOptions(vocab_size=600))
    base.name = NAME
    monkeypatch.setattr(corpus_jobs, "load_from_hub", lambda *arguments: base)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    job, corpus = corpus_jobs.ImportJob(name=NAME), added(space)
    job.run(space, silent)
    ids = [job.id]
    for keep in (500, 400):
        request = PruningRequest(corpus.id, ids[-1], keep)
        PruneJob(corpus=corpus.id, steps=("prune",), request=request).run(space, silent)
        ids.append(request.run_id)
    return space, ids


def models(space, ids):
    return [runs.get(space, id_).model for id_ in ids]


@pytest.mark.full
def test_the_model_outlasts_renaming_and_the_deletion_of_the_base(made):
    space, ids = made
    for id_ in ids:
        runs.rename(space, id_, "my/label")
    assert models(space, ids) == [NAME] * 3
    runs.remove(space, ids[0])
    assert models(space, ids[1:]) == [NAME] * 2


@pytest.mark.full
def test_the_migration_finds_the_model_of_a_run_that_was_stored_without_it(made, tmp_path):
    space, ids = made

    def migrated():
        for id_ in ids:
            path = space.folder("runs", id_) / "run.json"
            record = json.loads(path.read_bytes()) | {"format_version": 1, "origin": None}
            del record["model"], record["provenance"], record["faults"]
            path.write_text(json.dumps(record))
        migrations.upgrade.__wrapped__(space)
        return models(space, ids)

    runs.rename(space, ids[0], "my/label")
    assert migrated() == [NAME] * 3
    for id_ in ids:
        runs.rename(space, id_, "my/label")
    assert migrated() == [None] * 3
    (tmp_path / "hub" / "models--someone--a-model").mkdir(parents=True)
    assert migrated() == [NAME] * 3
