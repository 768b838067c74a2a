"""Jobs where no open file can be renamed, replaced or deleted."""

import threading

import pytest

from support import follow_windows_rules, wait
from tokenizer_app.workspace import job_records, runs, scheduler, upkeep
from tokenizer_app.workspace.export_jobs import ExportJob
from tokenizer_app.workspace.home import Workspace
from tokenizer_app.workspace.runs import EvaluationSet
from tokenizer_app.workspace.scheduler import Launcher
from tokenizer_app.workspace.training_jobs import TrainJob
from tokenizer_core import TrainOptions
from tokenizer_core.base import storage
from tokenizer_core.base.progress import Stage
from workspace_support import added, finish, process_of


@pytest.fixture
def space(monkeypatch):
    follow_windows_rules(monkeypatch)
    return Workspace.local()


@pytest.fixture
def launcher(space, monkeypatch):
    """It has a worker that lives on after its job, as a server's does."""
    monkeypatch.setattr(scheduler, "LAUNCHER", launcher := Launcher())
    launcher.keep_ready(1)
    yield launcher
    wait(lambda: launcher.idle).pop().communicate()


def test_the_rules_are_in_force(space, write):
    held = write("folder/held.txt", "")
    with held.open():
        for change in (held.unlink, lambda: held.parent.rename(held.parent.with_name("other"))):
            with pytest.raises(PermissionError):
                change()


def test_a_write_outlasts_a_brief_reader(space, write):
    path = write("run.json", "old")
    threading.Timer(0.2, path.open().close).start()
    storage.write_bytes(path, b"new")
    assert path.read_text() == "new"


@pytest.mark.slow
def test_an_ended_job_can_be_removed_at_once(space, launcher, monkeypatch):
    corpus = added(space)
    monkeypatch.setattr(storage, "_PATIENCE_SECONDS", 0)
    for kind, size in (("char", 2000), ("unigram", 300), ("bpe", 2000)):
        wait(lambda: launcher.idle)
        job = TrainJob.for_missing(space, corpus.id, [kind], TrainOptions(vocab_size=size))
        assert bool(finish(space, job).errors) == (kind == "unigram")
        scheduler.dismiss(space, job.id)
        assert list((space.root / "jobs").iterdir()) == []
    run = runs.list_for(space, corpus.id)[0]
    assert not finish(space, ExportJob.of(run.id, "huggingface", EvaluationSet(corpus.id))).errors
    upkeep.delete_corpus(space, corpus.id)
    assert [space.names(group) for group in ("runs", "corpora", "uploads", "jobs")] == [[]] * 4


@pytest.mark.slow
def test_a_reader_never_holds_up_the_workers_progress(space):
    job = TrainJob.for_missing(space, added(space).id, ["char", "bpe"], TrainOptions())
    scheduler.start(space, job)
    with (space.folder("jobs", job.id) / job_records.STATES_FILE).open("ab"):
        wait(lambda: not scheduler.status_of(space, job.id).running)
    assert {step.stage for step in scheduler.status_of(space, job.id).steps.values()} == {
        Stage.DONE
    }


@pytest.mark.slow
def test_a_corpus_is_deleted_under_its_running_job(space):
    corpus = added(space)
    job = TrainJob.for_missing(space, corpus.id, ["bpe"], TrainOptions())
    scheduler.start(space, job)
    worker = process_of(space, job)
    wait((space.folder("jobs", job.id) / "log.txt").exists)
    worker.suspend()
    upkeep.delete_corpus(space, corpus.id)
    assert [space.names(group) for group in ("runs", "corpora", "uploads", "jobs")] == [[]] * 4


def test_a_half_written_state_is_passed_over():
    space = Workspace.local()
    job = TrainJob(corpus="0" * 16, steps=("bpe",), options=TrainOptions())
    record = job_records.JobRecord(job.id, job, 0, job_records.Process.of())
    steps = {"bpe": job_records.StepState(Stage.TRAINING, 0.5)}
    line = b"\n" + storage.dumps(job_records.StateFile(steps))
    storage.write_bytes(space.folder("jobs", job.id) / job_records.STATES_FILE, line + line[:30])
    assert job_records.steps_of(space, record) == steps
