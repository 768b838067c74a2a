"""A dataset's splits, lost text, and the token files that an earlier version made."""

import json
import shutil
import zipfile

from playwright.sync_api import expect

from driver import Server, button, choose, download, settle, unfold, upload
from support import ROOT, SAMPLES, trained
from tokenizer_app.workspace import runs
from tokenizer_app.workspace.home import Workspace


def meta_in(download):
    with zipfile.ZipFile(download.path()) as archive:
        return json.loads(archive.read("meta.json"))


def test_a_dataset_gives_its_train_split_until_another_is_chosen(page, server, write):
    page.goto(server.url)
    upload(page, write("train.txt", "今天天气很好。\n"), write("test.txt", "我爱北京。\n"))
    expect(page.get_by_text("The test split was left out").first).to_be_attached()
    unfold(page, "Reading options and cleaning")
    choose(page, "Dataset split", "test")
    button(page, "Read again with these options").click()
    expect(page.get_by_text("The train split was left out").first).to_be_attached()


def test_lost_text_is_refused_until_it_is_allowed(page, server, write):
    page.goto(server.url)
    upload(page, write("a.txt", (SAMPLES / "news.txt").read_text("utf-8") + "龘" * 1000))
    button(page, "Train and compare").wait_for()
    lossy = trained("char", fallback=False)
    runs.add(Workspace(server.home / "local"), "0" * 16, runs.PRETRAINED, lossy, None, 0)
    page.goto(f"{server.url}/export?tokenizer={'0' * 16}")
    button(page, "Download zip").wait_for()
    settle(page)
    button(page, "Encode the corpus").click()
    expect(page.get_by_text("so nothing was written")).to_be_visible()
    page.get_by_test_id("stCheckbox").get_by_text("Allow over 1%").click()
    settle(page)
    page.get_by_text("10%", exact=True).click()
    settle(page)
    button(page, "Encode the corpus").click()
    assert meta_in(download(page, "Download the token files"))["lost_rate"] > 0.01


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
