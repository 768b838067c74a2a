import io
import zipfile
from dataclasses import replace

import pytest

from support import KINDS, SAMPLES, json_of, wait
from tokenizer_app.workspace import corpora, runs, scheduler, training_jobs, upkeep
from tokenizer_app.workspace.corpus_jobs import ReadJob
from tokenizer_app.workspace.export_jobs import ExportJob
from tokenizer_app.workspace.home import Workspace, new_visitor
from tokenizer_app.workspace.job_records import record_of
from tokenizer_app.workspace.runs import EvaluationSet
from tokenizer_app.workspace.scheduler import Launcher
from tokenizer_app.workspace.training_jobs import SweepJob, TrainJob
from tokenizer_core import InputError, TrainOptions
from tokenizer_core.base.progress import Stage, silent
from tokenizer_core.corpus.file_splits import ReadOptions
from workspace_support import NEWS, added, finish, is_alive, process_of


@pytest.fixture
def space():
    return Workspace.local()


@pytest.mark.slow
def test_runs_are_trained_measured_renamed_exported_and_deleted(space):
    corpus, options = added(space), TrainOptions(vocab_size=2000)
    assert not finish(space, TrainJob.for_missing(space, corpus.id, KINDS, options)).errors
    assert TrainJob.for_missing(space, corpus.id, KINDS, options) is None
    assert not finish(
        space, TrainJob.for_missing(space, corpus.id, ["bpe"], TrainOptions(vocab_size=900))
    ).errors
    found = runs.list_for(Workspace(space.root), corpus.id)
    assert [(run.kind, run.vocab_size) for run in found[2:4]] == [("bpe", 900), ("bpe", 2000)]
    assert len({run.color for run in found}) == 5
    assert scheduler.list_for(space, corpus.id) == []

    run = found[3]
    runs.rename(space, run.id, "../我的\n=1")
    assert runs.get(space, run.id).name == "../我的 =1"
    chosen = EvaluationSet(corpus.id, test=added(space, NEWS[:3000], "test.txt", role="test").id)
    assert not finish(space, ExportJob.of(run.id, "sentencepiece", chosen)).errors
    assert runs.result_of(space, run.id, chosen).overlap > 0.5
    assert runs.result_of(space, run.id, EvaluationSet(corpus.id)).overlap == 0
    archive = zipfile.ZipFile(
        io.BytesIO(runs.export_path(space, run.id, "sentencepiece", chosen).read_bytes())
    )
    card = archive.read("README.md").decode()
    assert all(
        word in card for word in ("news.txt", "test.txt", "chars_per_token", "min_frequency")
    )

    upkeep.delete_corpus(space, corpus.id)
    assert [space.names(group) for group in ("runs", "corpora", "uploads", "jobs")] == [[]] * 4


@pytest.mark.slow
def test_one_kind_failing_keeps_the_others(space):
    corpus = added(space)
    job = finish(space, TrainJob.for_missing(space, corpus.id, KINDS, TrainOptions(vocab_size=300)))
    assert "leaves no room" in str(job.errors["unigram"])
    assert [run.kind for run in runs.list_for(space, corpus.id)] == ["char", "word", "bpe"]


@pytest.mark.slow
def test_when_every_kind_is_refused_each_says_its_own_limit(space):
    job = TrainJob(
        corpus=added(space).id, steps=("char", "byte"), options=TrainOptions(vocab_size=4)
    )
    errors = finish(space, job).errors
    assert "above 262" in str(errors["char"])
    assert "above 260" in str(errors["byte"])


@pytest.mark.slow
def test_a_killed_process_ends_in_a_message_and_can_be_retried(space):
    corpus = added(space)
    request = TrainJob.for_missing(space, corpus.id, ["char"], TrainOptions())
    scheduler.start(space, request)
    process_of(space, request).kill()
    job = wait(
        lambda: next((j for j in scheduler.list_for(space, corpus.id) if not j.running), None)
    )
    assert "stopped before it finished" in str(job.errors["char"])
    scheduler.retry(space, job)
    assert wait(lambda: runs.list_for(space, corpus.id))[0].kind == "char"


@pytest.mark.slow
def test_cancel_stops_the_job_and_its_children(space):
    corpus = added(space, b"".join(path.read_bytes() for path in SAMPLES.iterdir()))
    request = TrainJob.for_missing(
        space, corpus.id, ["unigram"], TrainOptions(engine="sentencepiece")
    )
    scheduler.start(space, request)
    worker = process_of(space, request)
    scheduler.start(space, request)
    assert process_of(space, request) == worker
    family = [worker, *wait(worker.children)]
    scheduler.cancel(space, request.id)
    wait(lambda: not any(map(is_alive, family)))
    job = scheduler.status_of(space, request.id)
    assert (job.running, job.steps["unigram"].stage, str(job.errors["unigram"])) == (
        False,
        Stage.FAILED,
        "Cancelled.",
    )
    assert runs.list_for(space, corpus.id) == []


def contents_of_runs(space, corpus):
    measured_on = EvaluationSet(corpus.id)
    return {
        run.id: (
            json_of(runs.tokenizer_of(space, run.id)),
            runs.result_of(space, run.id, measured_on),
        )
        for run in runs.list_for(space, corpus.id)
    }


@pytest.mark.slow
def test_a_rehearsal_stores_nothing_and_its_job_stores_the_usual_runs(space, monkeypatch):
    corpus = added(space)
    job = TrainJob.for_missing(space, corpus.id, KINDS, TrainOptions(vocab_size=2000))
    assert not finish(space, job).errors
    usual = contents_of_runs(space, corpus)
    for id_ in usual:
        runs.remove(space, id_)
    before = sorted(space.root.rglob("*"))
    job.rehearse(space)
    assert sorted(space.root.rglob("*")) == before
    monkeypatch.setattr(training_jobs, "train_and_measure", None)
    job.run(space, silent)
    assert contents_of_runs(space, corpus) == usual


@pytest.mark.slow
def test_a_worker_that_rehearsed_runs_that_job_or_any_other(space, monkeypatch):
    monkeypatch.setattr(scheduler, "LAUNCHER", launcher := Launcher())
    corpus = added(space)
    launcher.keep_ready(1)
    first, expected, other = (
        TrainJob.for_missing(space, corpus.id, ["bpe"], TrainOptions(vocab_size=size))
        for size in (900, 1000, 1100)
    )
    assert not finish(space, first).errors
    wait(lambda: launcher.idle)
    launcher.expect_training(space, replace(expected, corpus="deleted"))
    launcher.expect_training(space, expected)
    for job, sizes in ((other, [900, 1100]), (expected, [900, 1000, 1100])):
        assert not finish(space, job).errors
        assert sorted(run.vocab_size for run in runs.list_for(space, corpus.id)) == sizes
        wait(lambda: launcher.idle)
    launcher.idle.pop().communicate()


@pytest.mark.slow
def test_a_spare_worker_takes_job_after_job_unless_it_has_died(space, monkeypatch):
    monkeypatch.setattr(scheduler, "LAUNCHER", launcher := Launcher())
    corpus = added(space)
    launcher.keep_ready(1)
    spare = launcher.idle[0]
    for kind, killed in (("char", False), ("bpe", False), ("word", True)):
        assert wait(lambda: launcher.idle) == [spare]
        if killed:
            spare.kill()
            spare.wait()
        request = TrainJob.for_missing(space, corpus.id, [kind], TrainOptions())
        assert not finish(space, request).errors
        assert (record_of(space, request.id).worker.pid == spare.pid) != killed
        scheduler.cancel(space, request.id)  # Too late, so it must not touch the worker.
    wait(lambda: launcher.idle).pop().communicate()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "message"), [(b"", "holds no text"), (bytes(range(256)) * 9, "not a text file")]
)
def test_a_file_that_cannot_be_read_ends_in_a_message(space, data, message):
    corpus = corpora.add(space, [corpora.store_upload(space, "a.txt", data)])
    assert message in str(finish(space, ReadJob(corpus=corpus.id)).errors["read"])
    assert corpora.reading_of(space, corpus.id) is None


def test_other_options_make_another_corpus_that_keeps_the_upload(space):
    corpus = added(space)
    assert added(space) == corpus
    cleaned = corpora.with_options(space, corpus, ReadOptions().changed(drop_empty=True))
    upkeep.delete_if_unused(space, corpus.id)
    corpora.read_documents(space, cleaned.id, "read", silent)
    assert corpora.list_all(space) == [cleaned]
    assert corpora.reading_of(space, cleaned.id).report.cleaning[0].lines == NEWS.count(b"\n\n")


@pytest.mark.slow
def test_a_corpus_with_only_curves_is_not_unused(space):
    corpus = added(space, NEWS[:5000])
    assert not finish(
        space, SweepJob(corpus=corpus.id, steps=("char",), options=TrainOptions())
    ).errors
    upkeep.delete_if_unused(space, corpus.id)
    assert corpora.list_all(space) == [corpus]


@pytest.mark.slow
def test_a_damaged_corpus_comes_back_with_its_runs_when_it_is_added_again(space):
    corpus = added(space)
    finish(space, TrainJob.for_missing(space, corpus.id, ["char"], TrainOptions()))
    (space.folder("corpora", corpus.id) / "corpus.json").write_text("{")
    assert corpora.unreadable(space) == {corpus.id: False}
    assert (len(runs.list_for(space, added(space).id)), corpora.unreadable(space)) == (1, {})


def test_a_file_name_is_only_text(space, tmp_path):
    assert added(space, name="../../evil.txt").name == "../../evil.txt"
    assert not list(tmp_path.rglob("evil.txt"))


def test_visitors_have_workspaces_of_their_own_and_no_paths(space):
    mine, theirs = (Workspace.of_visitor(new_visitor()) for _ in range(2))
    added(mine)
    assert corpora.list_all(theirs) == corpora.list_all(space) == []
    with pytest.raises(InputError, match="Upload"):
        corpora.refer_to_path(mine, str(SAMPLES))
    with pytest.raises(InputError, match="no such item"):
        theirs.folder("runs", "../../local")
    assert corpora.refer_to_path(space, f'"{SAMPLES}"').path == str(SAMPLES)
