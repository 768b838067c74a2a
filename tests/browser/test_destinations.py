"""Training for a model family, and taking the result where it is going."""

import json
import shutil
import zipfile

from playwright.sync_api import expect

from driver import Server, button, choose, download, go_to, settle, unfold, upload
from support import ROOT, SAMPLES
from tokenizer_core import load


def send_to(page, destination):
    page.get_by_test_id("stRadio").get_by_text(destination, exact=True).click()


def test_a_chat_tokenizer_like_qwen2_goes_to_transformers_and_llama_cpp(page, server, tmp_path):
    page.goto(server.url)
    upload(page, SAMPLES / "chat.txt")
    button(page, "Train and compare").wait_for()
    go_to(page, "Train")
    unfold(page, "More options")
    choose(page, "Byte BPE: like a model family", "qwen2")
    choose(page, "Chat template", "ChatML")
    settle(page)
    start = page.get_by_role("button", name="Train", exact=True)
    start.click()
    expect(page.locator(".tl-error")).to_contain_text("does nothing for")
    page.get_by_text("Byte BPE", exact=True).click()
    settle(page)
    start.click()
    expect(page.locator(".tl-run")).to_have_count(5)
    expect(page.get_by_text("The split of qwen2 changes the number of tokens")).to_be_visible()

    go_to(page, "Export")
    expect(page.locator(".tl-success")).to_contain_text("Verified")
    expect(page.locator(".tl-warning")).to_have_count(0)
    send_to(page, "tiktoken")
    expect(page.locator(".tl-warning")).to_contain_text("It cannot go to tiktoken")
    choose(page, "Tokenizer", "like qwen2")
    send_to(page, "transformers")
    expect(page.locator(".tl-success")).to_contain_text("through the chat template")
    expect(page.locator(".tl-warning")).to_have_count(0)
    markers = page.locator(".tl-conversation .tl-marked")
    expect(markers).to_have_count(4)
    page.get_by_label("System").fill("**简短**回答")
    page.keyboard.press("Enter")
    expect(markers).to_have_count(6)
    expect(markers.first).to_have_text("<|im_start|>1")

    send_to(page, "llama.cpp")
    expect(page.locator(".tl-warning")).to_contain_text("NFC")
    settle(page)
    download(page, "Download zip").save_as(tmp_path / "gguf.zip")
    assert load(tmp_path / "gguf.zip").special_tokens["eos"] == "<|im_end|>"


def test_an_export_that_an_old_workspace_holds_is_built_again(page, tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "released" / "workspace_1.zip", tmp_path)
    with Server(next(tmp_path.rglob("local")).parent) as server:
        page.goto(f"{server.url}/export")
        archive = zipfile.ZipFile(download(page, "Download zip").path())
    assert json.loads(archive.read("tokenizer_config.json"))["split_special_tokens"] is False


def test_the_corpus_in_hand_becomes_token_files(page, trained_server, toklab, tmp_path):
    page.goto(f"{trained_server.url}/export")
    with zipfile.ZipFile(download(page, "Download zip").path()) as archive:
        archive.extractall(tmp_path / "tok")
    settle(page)
    page.get_by_text("Megatron", exact=True).click()
    settle(page)
    page.get_by_text("10%", exact=True).click()
    settle(page)
    button(page, "Encode the corpus").click()
    out = tmp_path / "out"
    files = [SAMPLES / f"{name}.txt" for name in ("news", "science", "fiction", "chat")]
    toklab("shard", tmp_path / "tok", *files, "--out", out, "--format=megatron", "--holdout=0.1")
    with zipfile.ZipFile(download(page, "Download the token files").path()) as archive:
        found = {name: archive.read(name) for name in archive.namelist()}
    assert found == {path.name: path.read_bytes() for path in out.iterdir()}
