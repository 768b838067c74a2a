"""The app's jobs give the library's figures. They are run here, without a worker process."""

import json

import pytest

from support import KINDS, ROOT, SAMPLES, folder_bytes, json_of
from tokenizer_app.workspace import corpora, extensions, runs
from tokenizer_app.workspace.adapting_jobs import ExtendJob, PruneJob
from tokenizer_app.workspace.corpus_jobs import ImportJob, Upload
from tokenizer_app.workspace.home import Workspace
from tokenizer_app.workspace.runs import EvaluationSet
from tokenizer_app.workspace.training_jobs import (
    EstimateJob,
    FairnessJob,
    MeasureJob,
    SweepJob,
    TrainJob,
)
from tokenizer_core import (
    Corpus,
    Model,
    TrainOptions,
    compare,
    extend,
    languages,
    load,
    prune,
    sweep,
    train,
)
from tokenizer_core.base import storage
from tokenizer_core.evaluation.curves import point_rows
from tokenizer_core.evaluation.ranking import MeasuredTokenizer, rows_of
from tokenizer_core.training.recipe import Recipe
from workspace_support import added

NEWS = SAMPLES / "news.txt"
OPTIONS = TrainOptions(vocab_size=2000)


class Strict:
    def __call__(self, step, stage, fraction=None):
        pass

    def fail(self, step, error):
        raise error


@pytest.fixture
def space():
    return Workspace.local()


def app_comparison(space, corpus, chosen):
    TrainJob(corpus=corpus.id, steps=tuple(KINDS), options=OPTIONS).run(space, Strict())
    found = runs.list_for(space, corpus.id)
    for job in (MeasureJob, EstimateJob):
        ids = tuple(run.id for run in found)
        job(corpus=corpus.id, runs=ids, evaluation_set=chosen).run(space, Strict())
    results = [runs.result_of(space, run.id, chosen) for run in found]
    entries = [
        MeasuredTokenizer(run.kind, run.kind, run.vocab_size, result.measurement)
        for run, result in zip(found, results, strict=True)
    ]
    return rows_of(entries, Model()), results[0].overlap


def test_a_comparison_on_held_out_text(space):
    corpus = added(space)
    rows, _ = app_comparison(space, corpus, EvaluationSet(corpus.id))
    assert rows == compare(Corpus(NEWS), KINDS, OPTIONS).rows
    assert all(row["bits_per_byte"] for row in rows)


def test_a_comparison_on_a_test_file_with_gold_words(space, write):
    """The app's runs keep their tenth held out, so the library is given the other nine."""
    corpus = added(space)
    test = write("test.txt", NEWS.read_bytes()[:9000].rpartition(b"\n")[0])
    gold = write("gold.txt", "我 爱 北京\n今天 天气 很 好\n")
    chosen = EvaluationSet(
        corpus.id,
        added(space, test.read_bytes(), role="test").id,
        added(space, gold.read_bytes(), role="gold").id,
    )
    rows, overlap = app_comparison(space, corpus, chosen)
    held_out = compare(Corpus(NEWS), ["char"]).test
    rest = [document for document in Corpus(NEWS) if document not in held_out]
    expected = compare(rest, KINDS, OPTIONS, test=Corpus(test), gold=gold)
    assert rows == expected.rows
    assert expected.warnings[-1].startswith(f"{overlap:.0%} of the test lines")


def test_a_sweep(space):
    corpus = added(space)
    kinds = ("char", "bpe")
    SweepJob(corpus=corpus.id, steps=kinds, options=TrainOptions()).run(space, Strict())
    drawn = [corpora.curve_of(space, corpus.id, Recipe(kind=k), None).curve for k in kinds]
    assert point_rows(drawn, Model(), 10**9) == sweep(Corpus(NEWS), kinds).points


def imported(space, tokenizer):
    file = corpora.store_upload(space, tokenizer.name, json_of(tokenizer).encode())
    job = ImportJob(files=(Upload(file.name, file.upload),))
    job.run(space, Strict())
    return job.id


@pytest.mark.slow
def test_an_extension(space, tmp_path):
    corpus = added(space)
    base = imported(space, train(["the cat sat on the mat"], "bpe"))
    request = extensions.ExtensionRequest(corpus.id, base, 300, (), None)
    ExtendJob(corpus=corpus.id, steps=("continue",), request=request).run(space, Strict())
    expected = extend(runs.tokenizer_of(space, base), Corpus(NEWS), 300, tmp_path / "out")
    audit = storage.to_plain(extensions.result_of(space, request, "continue").audit)
    assert audit == {name: expected[name] for name in audit}
    folder = extensions.folder_of(space, request, "continue") / extensions.TOKENIZER_FOLDER
    assert folder_bytes(folder)["tokenizer.json"] == (tmp_path / "out/tokenizer.json").read_bytes()


@pytest.mark.full
def test_a_pruning(space, tmp_path):
    corpus = added(space)
    base = imported(space, train(Corpus(NEWS), "byte-bpe", TrainOptions(vocab_size=1500)))
    request = extensions.PruningRequest(corpus.id, base, 900)
    PruneJob(corpus=corpus.id, steps=("prune",), request=request).run(space, Strict())
    expected = prune(runs.tokenizer_of(space, base), Corpus(NEWS), 900, tmp_path / "out")
    pruning = extensions.pruning_of(space, request)
    audit = storage.to_plain(pruning.result.audit)
    assert audit == {name: expected[name] for name in audit}
    stored = load(pruning.zip), runs.tokenizer_of(space, request.run_id)
    assert [each.get_vocab() for each in stored] == [load(tmp_path / "out").get_vocab()] * 2

    extension = extensions.ExtensionRequest(corpus.id, request.run_id, 20, (), None)
    ExtendJob(corpus=corpus.id, steps=("continue",), request=extension).run(space, Strict())
    made = runs.list_for(space, corpus.id)
    assert [(run.on_all_text, run.faults) for run in made] == [(True, ())] * 2


def test_fairness(space):
    path = ROOT / "sample_corpora" / "parallel.csv"
    run = imported(space, train(Corpus(NEWS), "bpe", OPTIONS))
    files = (corpora.store_upload(space, path.name, path.read_bytes()),)
    names = tuple(runs.parallel_of(space, files))
    request = runs.FairnessRequest((run,), files, names, "en", None)
    FairnessJob(corpus=runs.PRETRAINED, request=request).run(space, Strict())
    expected = languages([runs.tokenizer_of(space, run)], path)
    assert runs.fairness_of(space, request).on_parallel == json.loads(json.dumps(expected))
