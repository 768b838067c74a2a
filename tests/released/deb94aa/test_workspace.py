"""A workspace that the release wrote opens whole. No test presses a button that starts work."""

import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from tokenizer_core import load

from ..pins import SENTENCE, reference_outputs, spelled
from ..test_app import PATIENCE, assert_shows, browser, in_browser, new_page, page, serving
from .pins import HERE, assert_as_released, released

__all__ = ["browser", "page"]  # These fixtures are shared with the first release's pins.

TEMPERED = "a1f2a20ba9c5873b"
LIKE_QWEN = "e415fe8c19b7db16"
PARITY = "45d82b4f06e6be74"
RUNS = ["BPE 800 T=3", "BPE 1,756 parity", "Byte BPE 1,902 parity", "english.zip -80"]
OTHER_RUNS = [
    *("我的 BPE", "BPE 700, all text", "Classic BPE 600", "Byte BPE 600 like qwen2 chat"),
    *("english.zip +100 continue", "english.zip +100 append"),
]
PAGES = {
    "/": ["two-languages.jsonl", "我们用2024年的数据训练模型"],
    "/train": RUNS,
    "/compare": [*RUNS, "width 448"],
    "/languages": [*RUNS, "my-parallel.csv", "0.170", "0.223", "0.061"],
}


def unpack_workspace(folder):
    shutil.unpack_archive(HERE / "workspace_2.zip", folder / "home")
    return folder


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with serving(unpack_workspace(tmp_path_factory.mktemp("app"))) as address:
        yield address


def download(page, name):
    assert_shows(page, [name])
    with page.expect_download() as started:
        page.get_by_role("button", name=name).first.click()
    started.value.save_as("download.zip")
    return "download.zip"


def assert_gives_the_ids_of(path, folder):
    ids = spelled(load(path).encode(SENTENCE).ids)
    assert ids == released("workspace tokenizers")[f"local/{folder}/tokenizer"]["ids"]


def test_every_stored_tokenizer_loads(tmp_path):
    home = unpack_workspace(tmp_path) / "home"
    found = {
        folder.relative_to(home).as_posix(): reference_outputs(load(folder))
        for folder in sorted(home.rglob("tokenizer"))
    }
    assert_as_released("workspace tokenizers", found)


@in_browser
@pytest.mark.parametrize("path", PAGES)
def test_a_page_shows_what_the_workspace_holds(app, page, path):
    page.goto(app + path)
    assert_shows(page, PAGES[path])


@in_browser
@pytest.mark.parametrize(
    "path", ["/train", "/compare", "/languages", f"/export?tokenizer={PARITY}"]
)
def test_the_stored_parity_bpe_needs_training_again(app, page, path):
    page.goto(app + path)
    expect(page.get_by_text("It needs training again")).to_have_count(1, timeout=PATIENCE)
    expect(page.get_by_text("BPE 1,756 parity shares most evenly")).to_have_count(0)


@in_browser
def test_the_stored_pruning_is_chosen_and_downloaded(app, page):
    page.goto(f"{app}/extend")
    keep = page.get_by_role("spinbutton", name="Tokens to keep")
    expect(keep).to_have_value("320", timeout=PATIENCE)
    assert_gives_the_ids_of(download(page, "Download zip"), f"runs/{released('pruned run')}")


@in_browser
def test_a_linked_run_is_downloaded_in_the_format_that_was_chosen(app, page):
    page.goto(f"{app}/export?tokenizer={TEMPERED}")
    shutil.unpack_archive(download(page, "Download zip"), "e")
    assert_gives_the_ids_of("e/tokenizer.gguf", f"runs/{TEMPERED}")


@in_browser
def test_the_stored_token_files_are_downloaded(app, page):
    page.goto(f"{app}/export?tokenizer={TEMPERED}")
    with zipfile.ZipFile(download(page, "Download the token files")) as archive:
        assert_as_released("token files", {file.filename: file.CRC for file in archive.filelist})


@pytest.mark.full
@in_browser
def test_the_other_corpus_has_its_runs_and_its_extension(browser, tmp_path):
    """On a server of its own, because the workspace remembers the choice."""
    with serving(unpack_workspace(tmp_path)) as app, new_page(browser, "en-US") as page:
        page.goto(f"{app}/train?tokenizer={LIKE_QWEN}")
        assert_shows(page, OTHER_RUNS)
        page.goto(f"{app}/extend?tokenizer={LIKE_QWEN}")
        assert_shows(page, ["Tokens to keep"])
        page.get_by_role("combobox", name="Change").click()
        page.get_by_role("option", name="Add tokens").click()
        assert_shows(page, ["from 0.34 to 0.54"])
        assert load(download(page, "Download zip")).vocab_size == 500
