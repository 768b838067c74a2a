"""A real server and a real Chromium, for the browser tests and the benchmarks."""

import glob
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
PATIENCE = 1000 * int(os.environ.get("TOKLAB_TEST_PATIENCE", "120"))
expect.set_options(timeout=PATIENCE)


class Server:
    def __init__(self, home, python=sys.executable, **environment):
        self.python, self.prefix = python, []
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.environment = {"TOKLAB_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "true"}
        self.environment |= environment
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        with (self.home / "server.log").open("ab") as log:
            self.process = subprocess.Popen(
                [
                    *self.prefix,
                    self.python,
                    "-m",
                    "tokenizer_app.cli.main",
                    "app",
                    "--port",
                    str(self.port),
                ],
                env={**os.environ, "PYTHONPATH": str(ROOT), **self.environment},
                cwd=self.home,
                stdout=log,
                stderr=log,
            )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        deadline = time.monotonic() + PATIENCE / 1000
        while time.monotonic() < deadline and self.process.poll() is None:
            try:
                direct.open(f"{self.url}/_stcore/health", timeout=2).close()
                return self
            except OSError:
                time.sleep(0.1)
        self.process.kill()
        raise RuntimeError(self.log())

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def log(self):
        return (self.home / "server.log").read_text()


@contextmanager
def chromium():
    """The system's Chromium or Chrome, or else the one from `playwright install chromium`."""
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


def new_page(browser, **options):
    settings = {"viewport": {"width": 1280, "height": 900}, "locale": "en-US", **options}
    page = browser.new_context(**settings).new_page()
    page.set_default_timeout(PATIENCE)
    return page


def button(page, name):
    return page.get_by_role("button", name=name).first


def click_page(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).first.click()


def go_to(page, title):
    """Streamlit can lose a change of page while a job is being polled, so this clicks again."""
    heading = "Tokenizer Lab" if title in ("Corpus", "语料") else title
    for _ in range(4):
        click_page(page, title)
        with suppress(AssertionError):
            return expect(page.locator("h1").first).to_contain_text(heading, timeout=15_000)
    raise AssertionError(f"{title} did not open")


def upload(page, *paths):
    page.locator("input[type=file]").first.wait_for(state="attached")
    settle(page)
    page.locator("input[type=file]").first.set_input_files([str(path) for path in paths])


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).click()


def settle(page):
    """Wait until the script has run and nothing on the page is stale."""
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.locator("[data-stale=true]")).to_have_count(0)


def wait_for_charts(page):
    for key in ("compression", "oov", "embeddings"):
        expect(page.locator(f".st-key-chart-{key} .barlayer .point").first).to_be_attached()


def type_sentence(page, text):
    page.locator(".st-key-sentence input").fill(text)
    rows = page.locator(".st-key-sentence-rows .tl-rows")
    expect(rows).to_have_attribute("data-text", text)
    return rows


def train_sample(page, url, sample="Chinese"):
    page.goto(url)
    page.get_by_text(sample, exact=True).click()
    button(page, "Train and compare").click()
    wait_for_charts(page)
    settle(page)


def row_texts(rows, number, part=""):
    """The tokens of one row, or with part=".tl-ids" their ids."""
    return rows.locator(f'.tl-token[data-row="{number}"] {part}').all_text_contents()


def download(page, name):
    with page.expect_download() as started:
        button(page, name).click()
    return started.value


def bring_files(page, *paths, labels=("Bring a tokenizer", "Add it")):
    settle(page)
    button(page, labels[0]).click()
    form = page.get_by_test_id("stPopoverBody")
    with page.expect_response(lambda response: "upload_file" in response.url):
        form.locator("input[type=file]").set_input_files(paths)
    expect(form.get_by_role("button", name=f"Remove {paths[-1].name}")).to_be_visible()
    time.sleep(0.5)  # The form learns of the finished upload a frame after the list does.
    form.get_by_role("button", name=labels[1], exact=True).click()


def hold_worker(server):
    """Pause the training process, so that a test acts while it is running on any machine."""
    while True:
        for path in glob.glob(f"{server.home}/**/jobs/*/job.json", recursive=True):  # noqa: PTH207 (Path.glob raises if a folder goes)
            with suppress(FileNotFoundError, psutil.NoSuchProcess):
                job = json.loads(Path(path).read_text())
                if job["request"]["task"] == "train" and job["worker"]:
                    worker = psutil.Process(job["worker"]["pid"])
                    if worker.status() != psutil.STATUS_ZOMBIE:
                        worker.suspend()
                        return worker
        time.sleep(0.002)
