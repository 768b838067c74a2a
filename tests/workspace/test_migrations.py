"""Workspaces of format 1 open whole. Never write the zips again with later code.

version_1.zip and ../released/workspace_1.zip are of 65e9b49, ../released/deb94aa/workspace_2.zip is
of deb94aa, and 3aed91f.zip is of that commit. Their text is model-written.
"""

import errno
import json
import os
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from string import Formatter

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import INPUTS, ROOT, SAMPLES, trained, wait
from tokenizer_app.view.translation import Controls, catalogue
from tokenizer_app.workspace import (
    corpora,
    extensions,
    job_records,
    migrations,
    runs,
    scheduler,
    upkeep,
)
from tokenizer_app.workspace.adapting_jobs import ExtendJob, PruneJob
from tokenizer_app.workspace.corpora import StoredDocuments
from tokenizer_app.workspace.corpus_jobs import ImportJob, ReadJob, UsageJob
from tokenizer_app.workspace.export_jobs import ZIP_FILE, ExportJob, ShardJob
from tokenizer_app.workspace.extensions import ExtensionRequest, PruningRequest
from tokenizer_app.workspace.home import Workspace, home, new_visitor, preferences_of
from tokenizer_app.workspace.runs import EvaluationSet
from tokenizer_app.workspace.training_jobs import FinalJob, MeasureJob, TrainJob
from tokenizer_core import InputError, TrainOptions, evaluate, load
from tokenizer_core.base import storage
from tokenizer_core.base.errors import DISK_FULL, explain
from tokenizer_core.base.progress import Stage, silent
from tokenizer_core.corpus.documents import by_language
from tokenizer_core.corpus.file_splits import ReadOptions
from tokenizer_core.formats import huggingface
from tokenizer_core.training.recipe import Recipe
from workspace_support import added, aged, finish, is_alive

ZIPS = {
    "version_1": Path(__file__).with_name("version_1.zip"),
    "65e9b49": ROOT / "tests" / "released" / "workspace_1.zip",
    "deb94aa": ROOT / "tests" / "released" / "deb94aa" / "workspace_2.zip",
    "3aed91f": Path(__file__).with_name("3aed91f.zip"),
}
# Ids in the workspace of deb94aa.
LANGUAGES, TOWN = "83c89811612cb65b", "b10e826c5000eac7"
ENGLISH, PARITY, PRUNED = "a4fd8d1c6ec530b9", "45d82b4f06e6be74", "a7d0606862d26941"
# Ids in the workspace of 3aed91f.
CORPUS, BPE, WORD = "638a808a58ac7d19", "3a38884489d78459", "fccf39b4ac499815"
BASE = "0b8f8f97bc15aea6"

upgrade = migrations.upgrade.__wrapped__
"""Without its cache, as in a server that has just started."""


def unpacked(name, folder=None):
    shutil.unpack_archive(ZIPS[name], folder or home())
    return Workspace((folder or home()) / "local")


def opened(name):
    upgrade(space := unpacked(name))
    return space


def contents(space):
    """Without the lock, and without the scratch files that the upkeep removes."""
    files = [
        path for path in space.root.rglob("[!.]*") if path.is_file() and path.suffix != ".lock"
    ]
    return {path.relative_to(space.root).as_posix(): path.read_bytes() for path in files}


def edit(path, change):
    record = json.loads(path.read_bytes())
    change(record)
    path.write_text(json.dumps(record))


def as_format_1(path, *without):
    record = json.loads(path.read_bytes()) | {"format_version": 1}
    path.write_text(json.dumps({key: record[key] for key in record if key not in without}))


def job_file(space, task):
    """Of a job in a workspace that has not been migrated."""
    paths = sorted(space.root.glob("jobs/*/job.json"))
    return next(p for p in paths if json.loads(p.read_bytes())["request"]["task"] == task)


@pytest.mark.parametrize("name", ZIPS)
def test_every_record_is_migrated_and_no_other_file_is_written(name):
    space = unpacked(name)
    is_record = ("job.json", "state.json", "states.jsonl")

    def others():
        return {
            path.stat().st_ino: path.read_bytes()
            for path in space.root.rglob("*")
            if path.is_file()
            and path.name not in (*is_record, "runs.lock")
            and (path.suffix != ".json" or path.parent.name == "tokenizer")
        }

    before = others()
    upgrade(space)
    after = others()
    assert {inode: after.get(inode) for inode in before} == before
    records = {
        name: json.loads(data)
        for name, data in contents(space).items()
        if name.endswith((".json", "states.jsonl")) and "/tokenizer/" not in name
    }
    assert {name for name, record in records.items() if record["format_version"] != 2} == set()
    assert (runs.damaged(space), corpora.unreadable(space)) == ([], {})
    for corpus in corpora.list_all(space):
        # Several files are read anew, so that they get their sources.
        again = corpora.add(space, corpus.files, corpus.options, role=corpus.role)
        assert (again == corpus) == (len(corpus.files) == 1)
    assert [record.job.id for record in job_records.list_all(space)] == space.names("jobs")


def test_every_run_opens_and_encodes_as_it_did():
    space = opened("version_1")
    expected = json.loads((home() / "expected.json").read_text("utf-8"))
    owners = [runs.PRETRAINED, *(corpus.id for corpus in corpora.list_all(space))]
    found = {run.id: run for owner in owners for run in runs.list_for(space, owner)}
    assert (found.keys(), len(found), runs.damaged(space)) == (expected["runs"].keys(), 8, [])
    for id_, run in found.items():
        tokenizer, then = runs.tokenizer_of(space, id_), expected["runs"][id_]
        assert (run.kind, run.vocab_size) == (then["kind"], then["vocab_size"])
        assert tokenizer.encode(expected["text"]).ids == then["ids"]
        if run.corpus:
            held_out = EvaluationSet(run.corpus)
            # A byte-level run was stored with no OOV at all, and is measured again.
            assert (runs.result_of(space, id_, held_out) is None) == (run.kind == "byte-bpe")
            MeasureJob(corpus=run.corpus, runs=(id_,), evaluation_set=held_out).run(space, silent)
            stored = runs.result_of(space, id_, held_out).measurement.metrics.tokens
            again = evaluate([tokenizer], StoredDocuments(space, run.corpus, "test")).rows[0]
            assert stored == again["tokens"] == then["tokens"]
    assert {"我的 BPE", "english.json"} < {run.name for run in found.values()}


def test_corpora_choices_curves_and_extensions_open():
    space = opened("version_1")
    news, test, mixed = corpora.list_all(space)
    assert (news.name, news.test, news.options.cleaning.drop_empty) == ("新闻.txt", test.id, True)
    assert corpora.reading_of(space, news.id).report.cleaning[0].lines > 0
    assert by_language(StoredDocuments(space, mixed.id, "train").batches()).keys() == {"en", "zh"}
    chosen = preferences_of(space)
    assert (chosen.corpus, chosen.model.hidden_size) == (news.id, 1024)
    assert runs.parallel_of(space, chosen.parallel)["zh"] == ["今天下雨了。"]
    assert len(corpora.curve_of(space, news.id, Recipe(kind="bpe"), test.id).curve.points) > 3
    request = ExtensionRequest(
        news.id, runs.list_for(space, runs.PRETRAINED)[0].id, 50, ("Han",), None
    )
    audit = extensions.result_of(space, request, "continue").audit
    folder = extensions.folder_of(space, request, "continue") / extensions.TOKENIZER_FOLDER
    assert "earlier version" in str(*extensions.faults_of(space, request, "continue"))
    assert (audit.added, audit.vocab_size) == (50, load(folder).vocab_size)
    assert "leaves no room" in str(scheduler.list_for(space, news.id)[0].errors["bpe"])


@pytest.mark.slow
def test_work_goes_on_from_it():
    space = opened("version_1")
    uploads, news = space.names("uploads"), corpora.list_all(space)[0]
    upkeep.tidy(space)
    assert space.names("uploads") == uploads
    assert corpora.add(space, news.files, news.options) == news
    run, chosen = runs.list_for(space, news.id)[2], EvaluationSet(news.id, news.test)
    assert not finish(space, ExportJob.of(run.id, "huggingface", chosen)).errors
    assert not finish(
        space, TrainJob.for_missing(space, news.id, ["bpe"], TrainOptions(vocab_size=600))
    ).errors
    assert len(runs.list_for(space, news.id)) == 7


@pytest.mark.slow
def test_the_results_of_3aed91f_are_found_by_their_requests():
    space = opened("3aed91f")
    recipe = Recipe(kind="bpe", vocab_size=600, digit_group=3)
    assert runs.recipe_of(space, runs.get(space, BPE)) == recipe
    assert runs.recipe_of(space, runs.get(space, WORD)).dictionary == ("小城图书馆",)
    assert runs.get(space, runs.id_on_all_text(WORD)).on_all_text
    assert [run.faults for run in runs.list_for(space, CORPUS)] == [()] * 5
    assert runs.export_check(space, BPE, "sentencepiece", EvaluationSet(CORPUS)).texts > 0
    assert corpora.curve_of(space, CORPUS, Recipe(kind="char"), None).curve.kind == "char"
    assert len(runs.usage_of(space, CORPUS, BPE).frequencies) == 600
    assert runs.banners_of(space, CORPUS).banners[0].lines == 30
    fairness = runs.FairnessRequest(
        (BPE,), preferences_of(space).parallel, ("en", "zh"), "en", None
    )
    assert runs.fairness_of(space, fairness).lines["zh"] == ["今天下雨了。"]
    shards = ShardJob(corpus=CORPUS, run_id=BPE, format="bin", holdout=0.0, allow_loss=True)
    assert (shards.result(space).tokens, shards.result(space).faults) == (1752, ())
    request = ExtensionRequest(CORPUS, BASE, 40, ("Han",), None, 2)
    assert extensions.run_id_of(space, request, "continue") == "8d2d6590bad1bf08"
    assert extensions.faults_of(space, request, "continue") == ()
    assert load(extensions.zip_of(space, request, "continue")).vocab_size == 440
    pruning = extensions.pruning_of(space, PruningRequest(CORPUS, BASE, 320))
    assert (pruning.run.id, load(pruning.zip).vocab_size) == ("9b305d929e19adfb", 320)


def test_an_import_keeps_its_id_because_that_is_its_runs():
    space = unpacked("3aed91f")
    id_ = job_file(space, "bring").parent.name
    upgrade(space)
    assert job_records.record_of(space, id_).job.id == id_


# Runs


def test_the_faulty_runs_of_deb94aa_say_so_even_after_a_rename():
    space = opened("deb94aa")
    runs.rename(space, PARITY, "mine")
    every = [runs.get(space, id_) for id_ in space.names("runs")]
    assert {run.id: str(*run.faults)[:25] for run in every if run.faults} == {
        PARITY: "It needs training again: ",
        PRUNED: "An earlier version pruned",
    }
    tokenizer = runs.tokenizer_of(space, PARITY)
    runs.add(space, "0" * 16, runs.PRETRAINED, tokenizer, None, 0)
    assert runs.get(space, "0" * 16).faults == runs.get(space, PARITY).faults


def test_recipes_come_from_the_options_or_else_the_provenance():
    space = opened("deb94aa")

    def recipe(id_):
        return runs.recipe_of(space, runs.get(space, id_))

    plain = Recipe(kind="bpe", vocab_size=700)  # Its options.json had an unused digit group of 3.
    assert recipe("aa2c8aa09fb87472") == recipe("e94c12a4fcf99865") == plain
    assert recipe("e415fe8c19b7db16") == Recipe(
        kind="byte-bpe", vocab_size=600, like="qwen2", chat_template="chatml", reserve=4
    )
    assert dict(recipe(PARITY).parity)["zh"][0] == "图书馆早上八点开门。"
    assert list(space.root.glob("runs/*/options.json")) == []


@pytest.mark.parametrize(
    ("name", "id_", "options"),
    [
        ("deb94aa", PARITY, {}),
        ("3aed91f", WORD, {}),
        ("deb94aa", "e415fe8c19b7db16", {"like": "my-model"}),
        ("deb94aa", "e415fe8c19b7db16", {"chat_template": migrations.OWN_TEMPLATE}),
    ],
)
def test_no_recipe_is_made_from_a_provenance_that_leaves_something_out(name, id_, options):
    space = unpacked(name)
    folder = space.folder("runs", id_)
    (folder / "options.json").write_text('{"format_version": 1, "vocab_si')
    edit(folder / "run.json", lambda run: run["origin"]["options"].update(options))
    upgrade(space)
    with pytest.raises(InputError, match="did not keep all of its options"):
        runs.recipe_of(space, runs.get(space, id_))
    assert (folder / "options.json").read_text() == '{"format_version": 1, "vocab_si'


@pytest.mark.slow
def test_a_migrated_recipe_trains_the_same_tokenizer_again():
    space = opened("3aed91f")
    final = runs.id_on_all_text(WORD)
    before = runs.tokenizer_of(space, final).get_vocab()
    runs.remove(space, final)
    FinalJob(corpus=CORPUS, steps=("word",), run_id=WORD).run(space, silent)
    assert runs.tokenizer_of(space, final).get_vocab() == before
    recipes = [runs.recipe_of(space, runs.get(space, id_)) for id_ in (final, WORD)]
    assert recipes[0] == recipes[1]


def test_the_first_releases_sweep_choices_join_the_others_unless_they_were_chosen_again():
    space = Workspace.local()
    old = {"swept_kinds": ["bpe"], "swept_guided": True, "choices": {"sweep-guided": False}}
    storage.save(space.root / "preferences.json", old)
    upgrade(space)
    assert preferences_of(space).choices == {"sweep-kinds": ["bpe"], "sweep-guided": False}


# Extensions, prunings, token files and corpora


def test_every_old_extension_is_found_and_counted_again():
    space = opened("65e9b49")
    corpus = "ffa0320d13353713"
    found = {}
    for base in runs.list_for(space, runs.PRETRAINED):
        request = ExtensionRequest(corpus, base.id, 8000, ("Han",), None)
        for method in ("continue", "append"):
            if result := extensions.result_of(space, request, method):
                found[method] = result.audit.added
                english = (result.audit.english_source, result.audit.changed["english"].lines)
                assert english == ("model-written", 60)
                path = extensions.zip_of(space, request, method)
                assert huggingface.CLASS_FILE in zipfile.ZipFile(path).namelist()
                assert load(path).vocab_size == result.audit.vocab_size
    assert found == {"continue": 962, "append": 1251}


@pytest.mark.slow
def test_an_old_extension_stands_until_it_is_made_again_and_its_run_stays():
    space = opened("deb94aa")
    request = ExtensionRequest(TOWN, ENGLISH, 100, ("Han",), None)
    old = extensions.run_id_of(space, request, "continue")
    assert (old, len(extensions.faults_of(space, request, "continue"))) == ("430152dff4a7d132", 1)
    assert extensions.result_of(space, replace(request, digit_group=3), "continue") is None
    ExtendJob(corpus=TOWN, steps=("continue",), request=request).run(space, silent)
    new = extensions.run_id_of(space, request, "continue")
    assert (new != old, extensions.faults_of(space, request, "continue")) == (True, ())
    assert {old, new} < {run.id for run in runs.list_for(space, TOWN)}


def test_of_two_old_extensions_for_one_request_the_newer_stands_in():
    space = unpacked("deb94aa")
    parts = (ENGLISH, 100, ("Han",), None, "append")
    newer = space.folder("corpora", TOWN) / "extensions" / storage.fingerprint(*parts, 2)
    shutil.copytree(newer, newer.with_name(storage.fingerprint(*parts)))
    upgrade(space)
    request = ExtensionRequest(TOWN, ENGLISH, 100, ("Han",), None)
    assert extensions.folder_of(space, request, "append") == newer


@pytest.mark.slow
def test_an_old_pruning_stands_until_it_is_made_again_and_its_run_stays():
    space = opened("deb94aa")
    request = PruningRequest(LANGUAGES, ENGLISH, 320)
    old = extensions.pruning_of(space, request)
    assert (old.run.id, old.result.audit.repruned, load(old.zip).vocab_size) == (PRUNED, False, 320)
    PruneJob(corpus=LANGUAGES, steps=("prune",), request=request).run(space, silent)
    new = extensions.pruning_of(space, request)
    assert (new.run.id, new.run.faults) == (request.run_id, ())
    runs.remove(space, request.run_id)
    assert extensions.pruning_of(space, request) == old


def test_old_token_files_are_found_and_can_be_made_again():
    space = opened("deb94aa")
    job = ShardJob(corpus=LANGUAGES, run_id="a1f2a20ba9c5873b", format="megatron", holdout=0.1)
    # Its corpus is records, so its end tokens are right.
    assert (job.result(space).lost_rate, job.result(space).faults) == (None, ())
    assert zipfile.is_zipfile(job.folder(space) / ZIP_FILE)
    job.run(space, silent)
    assert job.result(space).lost_rate == 0
    assert list(job.folder(space).parent.iterdir()) == [job.folder(space)]


@pytest.mark.parametrize(("lacking", "faults"), [((), 0), (("lost_rate",), 1)])
def test_only_the_running_text_of_version_0_1_has_stray_end_tokens(lacking, faults):
    space = Workspace.local()
    corpus = added(space, (SAMPLES / "fiction.txt").read_bytes())
    runs.add(space, "0" * 16, runs.PRETRAINED, trained("byte"), None, 0)
    job = ShardJob(corpus=corpus.id, run_id="0" * 16, format="bin", holdout=0)
    job.run(space, silent)
    as_format_1(job.folder(space) / "shards.json", *lacking)
    upgrade(space)
    assert len(job.result(space).faults) == faults


@pytest.mark.parametrize(("name", "is_new"), [("book.epub", True), ("clean.txt", False)])
def test_a_file_that_version_0_1_read_keeps_its_text_and_can_be_added_again(name, is_new):
    space = Workspace.local()
    data = (INPUTS / name).read_bytes()
    first = added(space, data, name)
    assert added(space, data, name) == first
    folder = space.folder("corpora", first.id) / "read"
    as_format_1(folder / "reading.json", "successor")
    (folder / "train.jsonl").write_text('[0, "as it was read"]\n')
    upgrade(space)

    again = added(space, data, name)
    # 3aed91f gave the second corpus this id, so one that it made is found.
    assert again.id == (storage.fingerprint(first.id, 2) if is_new else first.id)
    assert added(space, data, name) == again
    assert list(corpora.training_text(space, first.id)) == ["as it was read"]


def test_a_dataset_whose_splits_were_all_read_gives_its_train_split_when_added_again():
    space = Workspace.local()
    names = ("train", "test")
    files = [corpora.store_upload(space, f"{n}.txt", f"This is {n}.".encode()) for n in names]
    first, every = (corpora.add(space, files, ReadOptions(split=split)) for split in (None, "all"))
    corpora.read_documents(space, every.id, "read", silent)
    folder = space.folder("corpora", first.id) / "read"
    shutil.copytree(space.folder("corpora", every.id) / "read", folder)
    as_format_1(folder / "reading.json", "successor")
    upgrade(space)
    again = corpora.add(space, files)
    corpora.read_documents(space, again.id, "read", silent)
    texts = [sorted(corpora.AllDocuments(space, corpus.id)) for corpus in (first, again)]
    assert texts == [["This is test.", "This is train."], ["This is train."]]


# Messages


def test_stored_messages_are_translated_and_name_their_controls():
    space = opened("3aed91f")
    said = [*corpora.reading_of(space, CORPUS).report.files[0].notes]
    for corpus, job_type in (
        ("f9a4f128261a55b0", ReadJob),
        (runs.PRETRAINED, ImportJob),
        (CORPUS, PruneJob),
        (CORPUS, ExtendJob),
    ):
        (status,) = scheduler.list_for(space, corpus, job_type)
        assert tuple(status.errors) == status.job.steps
        said += status.errors.values()
    controls = [
        "Strip HTML tags",
        "Format",
        "For a .tiktoken file",
        "Tokens to keep",
        "Tokens to add",
    ]
    for message, control in zip(said, controls, strict=True):
        assert f"“{control}" in message.render(naming=Controls())
        assert message.template in catalogue("zh")


def test_each_reworded_message_is_one_of_today_and_has_its_values():
    def names(template):
        return {name for _, name, _, _ in Formatter().parse(template) if name and "[" not in name}

    for old, entry in migrations.reworded_messages().items():
        assert entry["new"] in catalogue("zh")
        assert entry["new"] not in migrations.reworded_messages()
        assert names(entry["new"]) <= names(old) | entry.get("values", {}).keys()


# Jobs


def test_the_jobs_of_65e9b49_keep_their_ends():
    space = opened("65e9b49")
    found = [scheduler.status_of(space, id_) for id_ in space.names("jobs")]
    ends = {(type(s.job), s.cancelled, *(str(e)[:18] for e in s.errors.values())) for s in found}
    assert ends == {
        (MeasureJob, False),
        (TrainJob, True, "Cancelled."),
        (TrainJob, False, "A vocabulary of 10"),
    }
    # They asked for the default, which was then stored as 3.
    assert {s.job.options.digit_group for s in found if isinstance(s.job, TrainJob)} == {None}


def test_jobs_that_were_queued_or_running_can_be_tried_again():
    space = opened("3aed91f")
    options = TrainOptions(vocab_size=500, digit_group=3)
    queued = TrainJob(corpus=CORPUS, steps=("bpe",), options=options)
    for job in (queued, UsageJob(corpus=CORPUS, run_id=WORD)):
        status = scheduler.status_of(space, job.id)
        assert (status.job, status.running) == (job, False)
        assert "The server stopped" in str(*status.errors.values())
    export = ExportJob.of(WORD, "huggingface", EvaluationSet(CORPUS))
    assert scheduler.status_of(space, export.id).cancelled


@pytest.fixture
def process():
    """A stand-in for a server or a worker of an older release."""
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        yield psutil.Process(child.pid)
        child.kill()


def record_of(process):
    return {"pid": process.pid, "created": process.create_time()}


def test_nothing_is_migrated_under_an_older_server(process):
    space = unpacked("3aed91f")
    edit(job_file(space, "usage"), lambda job: job.update(server=record_of(process)))
    before = contents(space)
    with pytest.raises(InputError, match="older Tokenizer Lab is still using"):
        migrations.upgrade(space)
    assert contents(space) == before
    process.kill()
    wait(lambda: not is_alive(process))
    migrations.upgrade(space)
    assert runs.get(space, BPE).kind == "bpe"


def test_a_process_is_not_killed_for_a_job_that_has_ended(process):
    space = unpacked("3aed91f")
    edit(job_file(space, "prune"), lambda job: job.update(worker=record_of(process)))
    upgrade(space)
    assert is_alive(process)


def visitor_with(name, tmp_path):
    visitor = Workspace.of_visitor(new_visitor())
    shutil.copytree(unpacked(name, tmp_path / name).root, visitor.root)
    return visitor


@pytest.mark.slow
def test_a_shared_server_runs_the_old_queue_and_replaces_an_old_worker(process, tmp_path):
    busy, idle = visitor_with("3aed91f", tmp_path), visitor_with("deb94aa", tmp_path)
    edit(job_file(busy, "usage"), lambda job: job.update(worker=record_of(process)))
    before = contents(idle)
    upkeep.resume_jobs()
    wait(lambda: not is_alive(process))
    wait(lambda: not scheduler.running_in(busy))
    assert runs.usage_of(busy, CORPUS, WORD).characters > 0
    (status,) = (
        scheduler.status_of(busy, r.id)
        for r in job_records.list_all(busy)
        if isinstance(r.job, TrainJob)
    )
    assert status.steps["bpe"].stage is Stage.DONE
    assert contents(idle) == before


def test_the_upkeep_migrates_visitors_without_putting_off_their_expiry(tmp_path):
    space = visitor_with("3aed91f", tmp_path)
    uploads = space.names("uploads")
    for name in uploads:
        aged(space.folder("uploads", name), 1)
    aged(space.root, 29)
    last_visit = space.root.stat().st_mtime
    upkeep.look_after_visitors()
    assert space.root.stat().st_mtime == pytest.approx(last_visit, abs=0.01, rel=0)
    assert (len(runs.list_for(space, CORPUS)), space.names("uploads")) == (5, uploads)


# Safety


class Killed(BaseException):
    pass


@pytest.mark.slow
@pytest.mark.parametrize("name", ["version_1", "deb94aa", "3aed91f"])
@pytest.mark.parametrize("error", [Killed(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_migration_that_stops_at_every_write_ends_the_same(name, error, tmp_path, monkeypatch):
    """Each attempt makes one more change than the files hold, and is stopped at the next."""
    upgrade(whole := unpacked(name, tmp_path / "whole"))
    space = unpacked(name)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    state = contents(space)

    def stopping(operation):
        def stop_if_changed(path, *arguments, **keywords):
            is_cleaning_up = operation is real_unlink and storage.is_scratch(path)
            if not is_cleaning_up and path.suffix != ".lock" and contents(space) != state:
                raise error
            # A killed process does not remove its scratch file.
            if not (is_cleaning_up and isinstance(error, Killed)):
                operation(path, *arguments, **keywords)

        return stop_if_changed

    real_unlink = Path.unlink
    monkeypatch.setattr(Path, "unlink", stopping(real_unlink))
    monkeypatch.setattr(Path, "replace", stopping(Path.replace))
    stops = 0
    while True:
        try:
            upgrade(space)
            break
        except type(error):
            assert contents(space) != state
            state = contents(space)
            stops += 1
    assert contents(space) == contents(whole)
    records = [file for file in state if file.endswith(".json") and "/tokenizer/" not in file]
    assert stops >= len(records) - 1


def test_a_full_disk_is_reported_and_the_next_visit_tries_again(monkeypatch):
    space = unpacked("deb94aa")
    before = contents(space)

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError) as raised:
        patch.setattr(os, "fsync", full)
        migrations.upgrade(space)
    assert (explain(raised.value), contents(space)) == (DISK_FULL, before)
    migrations.upgrade(space)
    assert len(runs.list_for(space, TOWN)) == 6


@pytest.mark.slow
def test_threads_and_processes_that_open_it_at_once_all_find_it_whole(tmp_path):
    upgrade(whole := unpacked("3aed91f", tmp_path / "whole"))
    space = unpacked("3aed91f")
    program = (
        "from tokenizer_app.workspace import home, migrations, runs\n"
        "space = home.Workspace.local()\n"
        "print(flush=True); input()\n"
        "migrations.upgrade(space)\n"
        f"print(len(runs.list_for(space, {CORPUS!r})))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}

    def in_thread():
        upgrade(space)
        return len(runs.list_for(space, CORPUS))

    with subprocess.Popen([sys.executable, "-c", program], **pipes) as child:
        child.stdout.readline()
        with ThreadPoolExecutor(3) as pool:
            found = [pool.submit(in_thread) for _ in range(3)]
            assert child.communicate("\n")[0] == "5\n"
    assert [each.result() for each in found] == [5] * 3
    assert contents(space) == contents(whole)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b'{"format_version": 1, "id": "cut sh',
        b'{"format_version": 1, "audit": 5, "model": 5}',
        b'{"format_version": 3}',
    ],
)
def test_damaged_and_newer_records_are_left_as_they_are(content):
    space = unpacked("3aed91f")
    kept = (f"{BPE}/run.json", f"{BPE}/options.json", "refused.json")
    for name in contents(space):
        if name.endswith(".json") and "/tokenizer/" not in name and not name.endswith(kept):
            (space.root / name).write_bytes(content)
    before = contents(space)
    upgrade(space)
    after = contents(space)
    assert {name for name in before if after.get(name) != before[name]} == {
        f"runs/{BPE}/run.json",
        f"runs/{BPE}/options.json",
        "corpora/f9a4f128261a55b0/refused.json",
    }
    assert [run.id for run in runs.list_for(space, CORPUS)] == [BPE]
    assert [each.is_newer for each in runs.damaged(space)] == [b": 3" in content] * 5


@pytest.mark.slow
@settings(max_examples=10)
@given(st.data())
def test_a_missing_or_damaged_file_keeps_no_other_run_from_opening(tmp_path_factory, data):
    space = unpacked(
        data.draw(st.sampled_from(["deb94aa", "3aed91f"])), tmp_path_factory.mktemp("w")
    )
    ids = space.names("runs")
    names = data.draw(st.sets(st.sampled_from(sorted(contents(space))), min_size=5, max_size=20))
    for name in sorted(names):
        path = space.root / name
        if data.draw(st.booleans()):
            path.unlink()
        else:
            path.write_bytes(path.read_bytes()[:40])
    upgrade(space)
    intact = [id_ for id_ in ids if f"runs/{id_}/run.json" not in names]
    assert [runs.get(space, id_).id for id_ in intact] == intact


def test_a_workspace_that_is_up_to_date_or_missing_is_not_written_to(monkeypatch):
    space = opened("3aed91f")
    monkeypatch.delattr(Workspace, "lock")
    monkeypatch.delattr(storage, "read_bytes")
    monkeypatch.delattr(storage, "write_bytes")
    migrations.upgrade(space)
    migrations.upgrade(stranger := Workspace.of_visitor(new_visitor()))
    assert not stranger.root.exists()
    monkeypatch.delattr(Path, "glob")
    migrations.upgrade(space)


def test_what_an_older_release_adds_afterwards_is_migrated_too(tmp_path):
    space = opened("3aed91f")
    later = unpacked("deb94aa", tmp_path / "later")
    shutil.copytree(later.root, space.root, dirs_exist_ok=True)
    upgrade(space)
    assert [len(runs.list_for(space, corpus)) for corpus in (CORPUS, TOWN)] == [5, 6]
