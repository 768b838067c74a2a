"""Jobs and output folders where no open file can be renamed, replaced or deleted.

.ci/windows runs this file with Windows' Python. A plain `pytest` does not collect it.
"""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import folder_bytes, trained, wait
from tokenizer_app.workspace import job_records, runs, scheduler, upkeep
from tokenizer_app.workspace.export_jobs import ExportJob
from tokenizer_app.workspace.home import Workspace
from tokenizer_app.workspace.runs import EvaluationSet
from tokenizer_app.workspace.scheduler import Launcher
from tokenizer_app.workspace.training_jobs import TrainJob
from tokenizer_core import TrainOptions
from tokenizer_core.base import storage
from tokenizer_core.base.errors import explain
from tokenizer_core.base.progress import Stage
from tokenizer_core.formats.folder import save
from workspace_support import added, finish, process_of


@pytest.fixture
def space():
    return Workspace.local()


@pytest.fixture
def launcher(space, monkeypatch):
    """It has a worker that lives on after its job, as a server's does."""
    monkeypatch.setattr(scheduler, "LAUNCHER", launcher := Launcher())
    launcher.keep_ready(1)
    yield launcher
    wait(lambda: launcher.idle).pop().communicate()


def test_the_rules_are_in_force(write):
    held = write("folder/held.txt", "")
    with held.open():
        for change in (held.unlink, lambda: held.parent.rename(held.parent.with_name("other"))):
            with pytest.raises(PermissionError):
                change()


def test_a_write_outlasts_a_brief_reader(write):
    path = write("run.json", "old")
    threading.Timer(0.2, path.open().close).start()
    storage.write_bytes(path, b"new")
    assert path.read_text() == "new"


def test_a_file_that_is_held_open_leaves_the_old_folder(tmp_path, monkeypatch):
    save(trained("char"), tmp_path / "out")
    before = folder_bytes(tmp_path / "out")
    tokenizer = trained("bpe")
    monkeypatch.setattr(storage, "_PATIENCE_SECONDS", 0.05)
    with (tmp_path / "out" / "tokenizer_config.json").open("rb"), pytest.raises(OSError) as caught:
        save(tokenizer, tmp_path / "out")
    assert "tokenizer_config.json. Close any program" in str(explain(caught.value))
    assert folder_bytes(tmp_path / "out") == before


def test_the_lock_lets_one_of_two_racing_writers_win_whole(tmp_path):
    tokenizers = [trained("char"), trained("bpe")]
    for tokenizer in tokenizers:
        save(tokenizer, tmp_path / tokenizer.kind)
    wholes = [folder_bytes(tmp_path / tokenizer.kind) for tokenizer in tokenizers]
    with ThreadPoolExecutor(2) as pool:
        for round_ in range(10):
            out = tmp_path / f"out{round_ // 2}"  # It is new, and then it exists.
            list(pool.map(save, tokenizers, [out, out]))
            assert folder_bytes(out) in wholes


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


def test_a_reader_never_holds_up_the_workers_progress(space):
    job = TrainJob.for_missing(space, added(space).id, ["char", "bpe"], TrainOptions())
    scheduler.start(space, job)
    with (space.folder("jobs", job.id) / job_records.STATES_FILE).open("ab"):
        wait(lambda: not scheduler.status_of(space, job.id).running)
    assert {step.stage for step in scheduler.status_of(space, job.id).steps.values()} == {
        Stage.DONE
    }


def test_a_corpus_is_deleted_under_its_running_job(space):
    corpus = added(space)
    job = TrainJob.for_missing(space, corpus.id, ["bpe"], TrainOptions())
    scheduler.start(space, job)
    worker = process_of(space, job)
    wait((space.folder("jobs", job.id) / "log.txt").exists)
    worker.suspend()
    upkeep.delete_corpus(space, corpus.id)
    assert [space.names(group) for group in ("runs", "corpora", "uploads", "jobs")] == [[]] * 4
