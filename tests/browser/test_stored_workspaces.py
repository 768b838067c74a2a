"""What earlier versions stored, opened in the app."""

import json
import shutil
import zipfile

import pytest

from driver import (
    Server,
    button,
    choose,
    download,
    expect,
    selected,
    settle,
)
from support import ROOT, manual_lines
from tokenizer_app.workspace import corpora, extensions, migrations, runs
from tokenizer_app.workspace.adapting_jobs import ExtendJob
from tokenizer_app.workspace.corpus_jobs import ImportJob
from tokenizer_app.workspace.home import Workspace
from tokenizer_core import TrainOptions, train
from tokenizer_core.adapting.pruning import build_pruning
from tokenizer_core.base import storage
from tokenizer_core.base.progress import silent
from workspace_support import added

pytestmark = pytest.mark.full


def test_an_export_that_an_old_workspace_holds_is_built_again(page, tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "released" / "workspace_1.zip", tmp_path)
    with Server(next(tmp_path.rglob("local")).parent) as server:
        page.goto(f"{server.url}/export")
        archive = zipfile.ZipFile(download(page, "Download zip").path())
    assert json.loads(archive.read("tokenizer_config.json"))["split_special_tokens"] is False


def meta_in(download):
    with zipfile.ZipFile(download.path()) as archive:
        return json.loads(archive.read("meta.json"))


def test_the_files_of_an_earlier_version_can_be_made_again(page, tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "released" / "deb94aa" / "workspace_2.zip", tmp_path)
    with Server(tmp_path) as server:
        page.goto(f"{server.url}/export?tokenizer=a1f2a20ba9c5873b")
        button(page, "Download the token files").wait_for()
        button(page, "Download zip").wait_for()
        settle(page)
        button(page, "Encode the corpus").click()
        expect(page.get_by_text("Text lost")).to_be_visible()
        assert meta_in(download(page, "Download the token files"))["lost_rate"] == 0


def migrate_from_format_1(space, run_id, outcome, stored):
    record = space.folder("runs", run_id) / "run.json"
    for path, data in ((record, json.loads(record.read_bytes())), (outcome, stored)):
        path.write_text(json.dumps(data | {"format_version": 1}))
    migrations.upgrade(space)


def test_a_pruning_of_version_0_1_opens_and_stays_when_it_is_made_again(page, server):
    space = Workspace(server.home / "local")
    corpus, base_id = added(space), "0123456789abcdef"
    base = train(manual_lines(), "byte-bpe", TrainOptions(vocab_size=1000))
    runs.add(space, base_id, runs.PRETRAINED, base, None, 0)
    text, test = corpora.training_text(space, corpus.id), corpora.test_text(space, corpus.id)
    earlier = build_pruning(base, text, list(test), 500, silent)
    request = extensions.PruningRequest(corpus.id, base_id, 500)
    old_id = storage.fingerprint(corpus.id, base_id, 500, "prune")
    runs.add(space, old_id, corpus.id, earlier.tokenizer, None, 0)
    extensions.save_pruning(space, request, earlier)
    outcome = request.folder(space).rename(request.folder(space).with_name(old_id)) / "outcome.json"
    stored = json.loads(outcome.read_bytes())
    del stored["audit"]["repruned"]
    migrate_from_format_1(space, old_id, outcome, stored)

    for path in ("train", f"export?tokenizer={old_id}", f"extend?base={old_id}"):
        page.goto(f"{server.url}/{path}")
        expect(page.get_by_text("An earlier version pruned this")).to_be_visible()
    page.goto(f"{server.url}/extend?base={base_id}")
    expect(selected(page, "Change")).to_be_visible()
    settle(page)
    choose(page, "Change", "Remove tokens")
    expect(page.locator(".tl-warning").first).to_contain_text("An earlier version pruned this")
    expect(page.locator(".tl-headline")).to_contain_text("500 of 1,000 tokens are gone")
    expect(page.locator(".tl-reasons")).not_to_contain_text("then pruned on all")
    settle(page)
    button(page, "Prune").click()
    expect(page.locator(".tl-reasons")).to_contain_text("then pruned on all")
    expect(page.get_by_text("An earlier version pruned this")).to_have_count(0)
    assert len(runs.list_for(space, corpus.id)) == 2
    assert runs.tokenizer_of(space, old_id).get_vocab() == earlier.tokenizer.get_vocab()


def test_a_stored_extension_of_a_renamed_base(page, server):
    space, name = Workspace(server.home / "local"), "openai-community/gpt2"
    corpus, base_id = added(space), ImportJob(name=name).id
    base = train(manual_lines(), "byte-bpe", TrainOptions(vocab_size=1000))
    runs.add(space, base_id, runs.PRETRAINED, base, None, 0)
    runs.rename(space, base_id, "my/label")
    request = extensions.ExtensionRequest(corpus.id, base_id, 8000, ("Han",), None)
    ExtendJob(corpus=corpus.id, steps=("continue",), request=request).run(space, silent)
    folder = request.folder(space, "continue")
    old_name = storage.fingerprint(base_id, 8000, ("Han",), None, "continue")
    outcome = folder.rename(folder.with_name(old_name)) / "outcome.json"
    stored = json.loads(outcome.read_bytes())
    stored["audit"]["changed"]["english"] = {"lines": 0, "rate": None, "examples": []}
    stored["audit"]["english_source"] = "python-docs"
    migrate_from_format_1(space, base_id, outcome, stored)

    page.goto(f"{server.url}/extend")
    expect(page.get_by_test_id("stCode")).to_contain_text(f"toklab resize {name} --tokenizer")
    page.get_by_role("tab", name="Audit").click()
    expect(page.get_by_role("row", name="English lines changed")).to_contain_text("0.00% of 60")
