"""The pages' addresses, and a workspace that the release wrote, seen from a browser."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tokenizer_core import load

from .pins import HERE, SENTENCE, assert_as_released, reference_outputs, released, spelled

PATIENCE_SECONDS = 120
PATIENCE = 1000 * PATIENCE_SECONDS
CONSOLE_SCRIPT = "import sys; from tokenizer_app.cli.main import main; sys.exit(main())"
PAGES = {
    "/": ("Corpus", "语料"),
    "/train": ("Train", "训练"),
    "/compare": ("Compare", "对比"),
    "/size": ("Vocabulary size", "词表大小"),
    "/inspect": ("Inspect", "剖析"),
    "/extend": ("Extend", "扩充"),
    "/languages": ("Languages", "多语言"),
    "/export": ("Export", "导出"),
}


def in_browser(test):
    return pytest.mark.browser(pytest.mark.slow(test))


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(folder):
    """Run `toklab app` with folder/home as its TOKLAB_HOME, and give its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {
        "TOKLAB_HOME": str(folder / "home"),
        "PYTHONPATH": str(HERE.parents[1]),
        "STREAMLIT_SERVER_HEADLESS": "true",
    }
    log = folder / "server.log"
    with log.open("wb") as output:
        server = subprocess.Popen(
            [sys.executable, "-c", CONSOLE_SCRIPT, "app", "--host", "127.0.0.1", f"--port={port}"],
            env=os.environ | environment,
            cwd=folder,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_listening(port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text("utf-8")
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()
    assert "Traceback" not in log.read_text("utf-8")


def unpack_workspace(folder):
    shutil.unpack_archive(HERE / "workspace_1.zip", folder / "home")
    return folder


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with serving(unpack_workspace(tmp_path_factory.mktemp("app"))) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@contextmanager
def new_page(browser, locale):
    with browser.new_context(locale=locale, viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(PATIENCE)
        yield context.new_page()


@pytest.fixture(scope="module")
def page(browser):
    """Each `goto` starts a new visit; the page is shared only for the browser's cache."""
    with new_page(browser, "en-US") as page:
        yield page


def assert_titled(page, title):
    expect(page).to_have_title(re.compile(f"^{title}"), timeout=PATIENCE)


def assert_shows(page, texts):
    """The texts are on the page, and the page has then finished drawing."""
    app = page.get_by_test_id("stApp")
    for text in texts:
        expect(app).to_contain_text(text, timeout=PATIENCE)
    expect(app).to_have_attribute("data-test-script-state", "notRunning", timeout=PATIENCE)


@pytest.mark.full
@in_browser
@pytest.mark.parametrize("path", PAGES)
def test_an_address_opens_its_page_in_chinese(app, page, path):
    page.goto(f"{app}{path}?lang=zh")
    assert_titled(page, PAGES[path][1])
    assert urlsplit(page.url).path == path


@pytest.mark.full
@in_browser
def test_the_language_is_the_browsers_unless_the_address_says(app, browser):
    with new_page(browser, "zh-CN") as page:
        page.goto(f"{app}/train")
        assert_titled(page, "训练")
        page.goto(f"{app}/train?lang=en")
        assert_titled(page, "Train")


@pytest.mark.full
@in_browser
@pytest.mark.parametrize("path", PAGES)
def test_a_page_shows_what_the_workspace_holds(app, page, path):
    """No button is pressed, so whatever is shown was not trained again."""
    page.goto(app + path)
    assert_titled(page, PAGES[path][0])
    assert_shows(page, released("workspace pages")[path])
    assert urlsplit(page.url).path == path


@pytest.mark.full
@in_browser
def test_the_stored_model_is_still_chosen(app, page):
    page.goto(f"{app}/size")
    expect(page.get_by_role("spinbutton", name="Hidden size")).to_have_value(
        "320", timeout=PATIENCE
    )


@pytest.mark.full
@in_browser
def test_a_stored_run_is_downloaded_and_loads(app, page, tmp_path):
    page.goto(f"{app}/export")
    assert_shows(page, ["Download"])
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").first.click()
    download.value.save_as(tmp_path / "export.zip")
    ids = spelled(load(tmp_path / "export.zip").encode(SENTENCE).ids)
    assert ids in [each["ids"] for each in released("workspace tokenizers").values()]


@pytest.mark.full
@in_browser
def test_the_other_corpus_has_its_text_and_its_run(browser, tmp_path):
    """On a server of its own, because the workspace remembers the choice."""
    with serving(unpack_workspace(tmp_path)) as app, new_page(browser, "en-US") as page:
        page.goto(app)
        assert_shows(page, released("workspace pages")["/"])
        page.get_by_role("combobox", name="Corpus").click()
        page.get_by_role("option", name="评论.csv").click()
        assert_shows(page, released("workspace other corpus")["/"])
        page.goto(f"{app}/compare")
        assert_shows(page, released("workspace other corpus")["/compare"])


def test_every_stored_tokenizer_loads(tmp_path):
    home = unpack_workspace(tmp_path) / "home"
    found = {
        folder.relative_to(home).as_posix(): reference_outputs(load(folder))
        for folder in sorted(home.rglob("tokenizer"))
    }
    assert_as_released("workspace tokenizers", found)
