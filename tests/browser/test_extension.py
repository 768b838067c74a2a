import json
import zipfile
from dataclasses import replace

from playwright.sync_api import expect
from transformers import AutoTokenizer

from driver import bring_files, button, choose, download, go_to, selected, settle, upload
from support import SAMPLES, json_of, manual_lines
from tokenizer_app.workspace import corpora, extensions, migrations, runs
from tokenizer_app.workspace.adapting_jobs import ExtendJob, PruneJob
from tokenizer_app.workspace.corpus_jobs import ImportJob
from tokenizer_app.workspace.home import Workspace
from tokenizer_core import TrainOptions, train
from tokenizer_core.adapting.pruning import build_pruning
from tokenizer_core.base import storage
from tokenizer_core.base.progress import silent
from workspace_support import added


def test_from_upload_to_an_extended_tokenizer(page, server, write, tmp_path):
    base = train(manual_lines(), "byte-bpe", TrainOptions(vocab_size=1000))
    page.goto(server.url)
    upload(page, SAMPLES / "news.txt", SAMPLES / "science.txt")
    expect(button(page, "Train and compare")).to_be_visible()
    go_to(page, "Extend")
    expect(page.get_by_text("Bring the tokenizer of the model")).to_be_visible()
    bring_files(page, write("english.json", json_of(base)))
    page.get_by_role("spinbutton", name="Tokens to add").fill("1500")
    page.keyboard.press("Tab")
    settle(page)
    page.get_by_test_id("stBaseButton-primary").click()
    expect(page.locator(".tl-info")).to_contain_text("Continued: 1,500 new tokens")
    expect(
        page.get_by_role("row", name="English lines changed").locator("td").nth(2)
    ).to_contain_text("0.00%")
    expect(page.locator(".st-key-chart-gain .scatterlayer .trace")).to_have_count(2)
    expect(page.get_by_test_id("stCode")).to_contain_text(
        "toklab resize YOUR_MODEL --tokenizer english"
    )
    zipfile.ZipFile(download(page, "Download zip").path()).extractall(tmp_path / "out")
    loaded = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert len(loaded) == 2500
    assert len(loaded.encode("北京")) == 1
    assert loaded.encode("Hello, world") == base.encode("Hello, world").ids

    page.reload()
    expect(page.locator(".tl-info")).to_contain_text("Continued: 1,500 new tokens")
    settle(page)
    button(page, "Other formats").click()
    expect(selected(page, "Tokenizer")).to_have_value("english.json +1,500 continue")
    go_to(page, "Compare")
    expect(page.locator(".st-key-chart-compression .ytick")).to_have_count(3)


def test_pruning_and_then_adding_tokens(page, server, write, tmp_path):
    base = train(manual_lines(), "byte-bpe", TrainOptions(vocab_size=1000))
    page.goto(server.url)
    upload(page, SAMPLES / "news.txt")
    expect(button(page, "Train and compare")).to_be_visible()
    go_to(page, "Extend")
    bring_files(page, write("english.json", json_of(base)))
    expect(selected(page, "Base")).to_have_value("english.json")
    settle(page)
    choose(page, "Change", "Remove tokens")
    expect(page.get_by_role("spinbutton", name="Tokens to keep")).to_have_value("500")
    settle(page)
    page.get_by_test_id("stBaseButton-primary").click()
    expect(page.locator(".tl-info")).to_contain_text("500 of 1,000 tokens are gone")
    expect(page.locator(".tl-info")).to_contain_text("then pruned on all of the corpus")
    settle(page)
    page.get_by_role("spinbutton", name="Hidden size").fill("64")
    page.keyboard.press("Tab")
    expect(page.get_by_role("row", name="Parameters saved")).to_contain_text("32,000")
    settle(page)
    zipfile.ZipFile(download(page, "Download zip").path()).extractall(tmp_path / "out")
    assert len(AutoTokenizer.from_pretrained(tmp_path / "out")) == 500

    settle(page)
    button(page, "Add tokens to it").click()
    expect(selected(page, "Base")).to_have_value("english.json -500")
    page.get_by_role("spinbutton", name="Tokens to add").fill("500")
    page.keyboard.press("Tab")
    settle(page)
    page.get_by_test_id("stBaseButton-primary").click()
    expect(page.get_by_role("row", name="Vocabulary size")).to_contain_text("1,000")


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
    expect(page.locator(".tl-info")).to_contain_text("500 of 1,000 tokens are gone")
    expect(page.locator(".tl-info")).not_to_contain_text("then pruned on all")
    settle(page)
    page.get_by_test_id("stBaseButton-primary").click()
    expect(page.locator(".tl-info")).to_contain_text("then pruned on all")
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
    expect(page.get_by_role("row", name="English lines changed")).to_contain_text("0.00% of 60")


def test_a_pruned_run_is_compared_only_on_text_that_it_was_not_pruned_on(page, server):
    space = Workspace(server.home / "local")
    corpus, base_id = added(space), "0123456789abcdef"
    base = train(manual_lines(), "byte-bpe", TrainOptions(vocab_size=1000))
    base.name = "base"
    runs.add(space, base_id, runs.PRETRAINED, base, None, 0)
    request = extensions.PruningRequest(corpus.id, base_id, 500)
    PruneJob(corpus=corpus.id, steps=("prune",), request=request).run(space, silent)

    picked = page.get_by_test_id("stMultiSelect").first
    page.goto(f"{server.url}/languages")
    expect(picked).to_contain_text("base -500")
    page.goto(f"{server.url}/compare")
    expect(picked).to_contain_text("base")
    expect(picked).not_to_contain_text("base -500")
    test = added(space, "\n".join(manual_lines()[:50]).encode(), "test.txt", role="test")
    corpora.save(space, replace(corpus, test=test.id))
    page.reload()
    expect(picked).to_contain_text("base -500")
