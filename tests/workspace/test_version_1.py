"""version_1.zip is a workspace as the first release wrote it. Never write it again: migrate."""

import json
import zipfile
from pathlib import Path

import pytest

from tokenizer_app.workspace import corpora, extensions, runs, scheduler, upkeep
from tokenizer_app.workspace.corpora import StoredDocuments
from tokenizer_app.workspace.export_jobs import ExportJob
from tokenizer_app.workspace.home import Workspace, home, preferences_of
from tokenizer_app.workspace.training_jobs import TrainJob
from tokenizer_core import TrainOptions, evaluate, load
from tokenizer_core.training.recipe import Recipe
from workspace_support import finish


@pytest.fixture
def space(monkeypatch):
    zipfile.ZipFile(Path(__file__).with_name("version_1.zip")).extractall(home())
    monkeypatch.setattr(runs, "__version__", "a later one")
    return Workspace.local()


def test_every_run_opens_and_encodes_as_it_did(space):
    expected = json.loads((home() / "expected.json").read_text("utf-8"))
    owners = [runs.PRETRAINED, *(corpus.id for corpus in corpora.list_all(space))]
    found = {run.id: run for owner in owners for run in runs.list_for(space, owner)}
    assert (found.keys(), len(found), runs.damaged(space)) == (expected["runs"].keys(), 8, [])
    for id_, run in found.items():
        tokenizer, then = runs.tokenizer_of(space, id_), expected["runs"][id_]
        assert (run.kind, run.vocab_size) == (then["kind"], then["vocab_size"])
        assert tokenizer.encode(expected["text"]).ids == then["ids"]
        if run.corpus:
            stored = runs.result_of(
                space, id_, runs.EvaluationSet(run.corpus)
            ).measurement.metrics.tokens
            again = evaluate([tokenizer], StoredDocuments(space, run.corpus, "test")).rows[0]
            assert stored == again["tokens"] == then["tokens"]
    assert {"我的 BPE", "english.json"} < {run.name for run in found.values()}


def test_corpora_choices_curves_and_extensions_open(space):
    news, test, mixed = corpora.list_all(space)
    assert (news.name, news.test, news.options.cleaning.drop_empty) == ("新闻.txt", test.id, True)
    assert corpora.reading_of(space, news.id).report.cleaning[0].lines > 0
    assert {document.language for document in StoredDocuments(space, mixed.id, "train")} == {
        "en",
        "zh",
    }
    chosen = preferences_of(space)
    assert (chosen.corpus, chosen.model.hidden_size) == (news.id, 1024)
    assert runs.parallel_of(space, chosen.parallel)["zh"] == ["今天下雨了。"]
    assert len(corpora.curve_of(space, news.id, Recipe(kind="bpe"), test.id).curve.points) > 3
    request = extensions.ExtensionRequest(
        news.id, runs.list_for(space, runs.PRETRAINED)[0].id, 50, ("Han",), None
    )
    audit = extensions.result_of(space, request, "continue").audit
    folder = extensions.folder_of(space, request, "continue") / extensions.TOKENIZER_FOLDER
    assert extensions.is_outdated(space, request, "continue")
    assert (audit.added, audit.vocab_size) == (50, load(folder).vocab_size)
    assert "leaves no room" in str(scheduler.list_for(space, news.id)[0].errors["bpe"])


@pytest.mark.slow
def test_work_goes_on_from_it(space):
    uploads, news = space.names("uploads"), corpora.list_all(space)[0]
    upkeep.tidy(space)
    assert space.names("uploads") == uploads
    assert corpora.add(space, news.files, news.options) == news
    run, chosen = runs.list_for(space, news.id)[2], runs.EvaluationSet(news.id, news.test)
    assert not finish(space, ExportJob.of(run.id, "huggingface", chosen)).errors
    assert not finish(
        space, TrainJob.for_missing(space, news.id, ["bpe"], TrainOptions(vocab_size=600))
    ).errors
    assert len(runs.list_for(space, news.id)) == 7
