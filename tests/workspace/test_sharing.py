import gzip
from dataclasses import replace

import pytest

from support import SAMPLES, wait
from tokenizer_app.workspace import corpora, limits, runs, scheduler, upkeep
from tokenizer_app.workspace.corpus_jobs import ImportJob, ReadJob, Upload
from tokenizer_app.workspace.export_jobs import ExportJob
from tokenizer_app.workspace.home import Workspace, new_visitor
from tokenizer_app.workspace.job_records import record_of
from tokenizer_app.workspace.limits import JOBS_EACH, server_limits
from tokenizer_app.workspace.training_jobs import TrainJob
from tokenizer_core import InputError, TrainOptions
from workspace_support import NEWS, added, aged, finish, is_alive, process_of


def visitor():
    return Workspace.of_visitor(new_visitor())


def training(space, size=2000):
    return TrainJob.for_missing(space, added(space).id, ["char"], TrainOptions(vocab_size=size))


@pytest.fixture
def occupied(monkeypatch):
    """The server's one slot is taken by a job that stands still."""
    monkeypatch.setenv("TOKLAB_JOBS", "1")
    space = visitor()
    scheduler.start(space, request := training(space))
    wait(lambda: record_of(space, request.id).worker)
    (worker := process_of(space, request)).suspend()
    yield space, request, worker
    for each in Workspace.of_all_visitors():
        upkeep.delete(each)


@pytest.mark.slow
def test_jobs_wait_their_turn_and_know_their_place(occupied):
    waiting = [(space, training(space)) for space in (visitor(), visitor(), visitor())]
    for space, request in waiting:
        scheduler.start(space, request)

    def places():
        return [scheduler.status_of(space, request.id).place for space, request in waiting]

    assert len({request.id for _, request in waiting}) == 1  # Only the workspace tells them apart.
    assert places() == [1, 2, 3]
    scheduler.cancel(waiting[1][0], waiting[1][1].id)
    assert places() == [1, None, 2]
    assert not any(record_of(space, request.id).worker for space, request in waiting)
    occupied[2].resume()
    first, second, last = (space for space, _ in waiting)
    corpus = waiting[0][1].corpus
    ended = wait(lambda: runs.list_for(last, corpus))[0].created
    assert (
        runs.list_for(first, corpus)[0].created < record_of(last, waiting[2][1].id).started < ended
    )
    assert (
        runs.list_for(second, corpus),
        scheduler.status_of(second, waiting[1][1].id).cancelled,
    ) == (
        [],
        True,
    )


@pytest.mark.slow
def test_one_visitor_cannot_fill_the_queue(occupied):
    space = visitor()
    requests = [training(space, 1000 + number) for number in range(JOBS_EACH + 1)]
    for request in requests:
        scheduler.start(space, request)
    assert scheduler.status_of(space, requests[-2].id).place == JOBS_EACH
    assert "Try again when one has ended" in str(
        scheduler.status_of(space, requests[-1].id).errors["char"]
    )
    other = visitor()
    scheduler.start(other, request := training(other))
    assert scheduler.status_of(other, request.id).place == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"job_minutes": 0.01}, "time limit of 0.01"),
        ({"job_memory": 10**5}, "memory limit of 100 KB"),
    ],
)
def test_a_job_is_stopped_at_its_limit_and_the_next_starts(occupied, monkeypatch, change, said):
    (space, request, worker), other = occupied, visitor()
    scheduler.start(other, following := training(other))
    monkeypatch.setattr(
        scheduler,
        "server_limits",
        lambda: replace(server_limits(), **(change if is_alive(worker) else {})),
    )
    assert said in str(wait(lambda: scheduler.status_of(space, request.id).errors)["char"])
    assert wait(lambda: runs.list_for(other, following.corpus))
    assert not is_alive(worker)


@pytest.mark.slow
def test_a_full_workspace_takes_no_more_but_lets_work_out(monkeypatch):
    space = visitor()
    request = training(space)
    finish(space, request)
    run, corpus = runs.list_for(space, request.corpus)[0], request.corpus
    monkeypatch.setenv("TOKLAB_QUOTA", "1MB")
    with pytest.raises(InputError, match="can hold 1 MB"):
        corpora.store_upload(space, "a.txt", b"a" * (10**6 - limits.disk_usage(space) + 1))
    (space.root / "filler").write_bytes(b"a" * 10**6)
    assert "can hold 1 MB" in str(finish(space, training(space, 900)).errors["char"])
    assert not finish(space, ExportJob.of(run.id, "huggingface", runs.EvaluationSet(corpus))).errors
    assert corpora.store_upload(Workspace.local(), "a.txt", b"a" * 2 * 10**6).upload


@pytest.mark.slow
def test_a_small_upload_that_unpacks_past_the_quota_is_stopped_and_cleared(monkeypatch):
    monkeypatch.setenv("TOKLAB_QUOTA", "5MB")
    space = visitor()
    corpus = corpora.add(
        space, [corpora.store_upload(space, "a.gz", gzip.compress("好书\n".encode() * 3 * 10**7))]
    )
    assert "can hold 5 MB" in str(finish(space, ReadJob(corpus=corpus.id)).errors["read"])
    assert corpora.reading_of(space, corpus.id) is None
    wait(lambda: limits.disk_usage(space) < 10**6)


def test_a_workspace_expires_without_visits(monkeypatch):
    monkeypatch.setenv("TOKLAB_KEEP_DAYS", "7")
    old, young, visited, local = visitor(), visitor(), visitor(), Workspace.local()
    for space, days in ((old, 8), (young, 6), (visited, 8), (local, 800)):
        added(space)
        aged(space.root, days)
    upkeep.note_visit(visited)
    upkeep.look_after_visitors()
    assert [len(corpora.list_all(space)) for space in (old, young, visited, local)] == [0, 1, 1, 1]
    assert [upkeep.has_expired(space) for space in (old, young, visitor())] == [True, False, False]
    added(old)
    assert not upkeep.has_expired(old)


def test_neither_downtime_nor_a_later_releases_files_upset_the_upkeep(monkeypatch):
    monkeypatch.setenv("TOKLAB_KEEP_DAYS", "7")
    kept, old = visitor(), visitor()
    corpus, _ = added(kept), added(old)
    for path in (kept.root / "preferences.json", kept.folder("corpora", corpus.id) / "corpus.json"):
        path.write_text('{"format_version": 99}')
    aged(kept.folder("uploads", corpus.files[0].upload), 1)
    upkeep.look_after_visitors()
    for path, days in (
        (Workspace.visitors_folder() / "heartbeat", 40),
        (kept.root, 46),
        (old.root, 48),
    ):
        aged(path, days)
    upkeep.look_after_visitors()
    upkeep.look_after_visitors()
    assert (Workspace.of_all_visitors(), len(kept.names("uploads"))) == ([kept], 1)
    assert corpora.unreadable(kept) == {corpus.id: True}


def test_uploads_that_nothing_uses_are_cleared_after_an_hour():
    space = visitor()
    used, fresh = added(space).files[0], corpora.store_upload(space, "b", b"fresh")
    for file in (used, corpora.store_upload(space, "a", b"stray")):
        aged(space.folder("uploads", file.upload), 1)
    upkeep.tidy(space)
    assert space.names("uploads") == sorted([used.upload, fresh.upload])


@pytest.mark.slow
def test_a_visitor_who_knows_anothers_ids_reaches_nothing():
    mine, theirs = visitor(), visitor()
    finish(theirs, request := training(theirs))
    run, upload = runs.list_for(theirs, request.corpus)[0], corpora.store_upload(theirs, "a", NEWS)
    assert corpora.get(mine, request.corpus) is scheduler.status_of(mine, request.id) is None
    for borrowed in (
        request,
        ExportJob.of(run.id, "huggingface", None),
        ImportJob(files=(Upload(upload.name, upload.upload),)),
    ):
        errors = finish(mine, borrowed).errors
        assert errors
        assert str(mine.root.parent) not in str([*map(str, errors.values())])
    assert mine.names("runs") == []
    with pytest.raises(InputError, match="no such item"):
        mine.folder("runs", f"../../{theirs.root.name}/runs/{run.id}")
    with pytest.raises(InputError, match="Upload"):
        corpora.refer_to_path(mine, str(SAMPLES))


@pytest.mark.parametrize(
    ("name", "value", "fix"),
    [
        ("JOBS", "many", "Write a number"),
        ("JOBS", "0", "from 1"),
        ("QUOTA", "2", "1 MB or more"),
        ("JOB_MEMORY", "big", "4GB"),
    ],
)
def test_a_mistyped_limit_stops_the_server_from_starting(toklab, monkeypatch, name, value, fix):
    monkeypatch.setenv(f"TOKLAB_{name}", value)
    said = toklab("app", fails=True)
    assert f"TOKLAB_{name}" in said
    assert fix in said
