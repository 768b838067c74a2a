"""A real server and a real Chromium, for the browser tests and the benchmarks."""

import glob
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import psutil
from playwright import sync_api

ROOT = Path(__file__).parents[2]
FAULTS = Path(__file__).parent / "faults"
PATIENCE = 1000 * int(os.environ.get("TOKLAB_TEST_PATIENCE", "120"))
sync_api.expect.set_options(timeout=PATIENCE)
_REST = PATIENCE // 8
# The page's HTML, or null while the app connects, runs its script, loads a part or shows a job.
_HTML_AT_REST = """() => {
    const idle = "[data-test-script-state=notRunning][data-test-connection-state=CONNECTED]";
    const busy = "[role=progressbar], [data-stale=true], [data-testid=stSkeleton]";
    const atRest = document.querySelector(idle) && !document.querySelector(busy);
    return atRest ? document.body.innerHTML : null;
}"""


class expect:
    """Playwright's `expect`, which gives up early once the app has come to rest.

    A busy app gets all of PATIENCE. One that is idle, and has not changed in an eighth of that
    time, is not going to show what is expected.
    """

    def __init__(self, subject):
        self._page = getattr(subject, "page", subject)
        self._assertions = sync_api.expect(subject)

    def __getattr__(self, name):
        def wait(*arguments, timeout=PATIENCE, **options):
            deadline = time.monotonic() + timeout / 1000
            before = None
            while True:
                try:
                    assertion = getattr(self._assertions, name)
                    return assertion(*arguments, timeout=min(timeout, _REST), **options)
                except AssertionError:
                    now = self._page.evaluate(_HTML_AT_REST)
                    if time.monotonic() > deadline or (now and now == before):
                        raise
                    before = now

        return wait


def wait_until(condition):
    """Poll until `condition` returns something true, and return that."""
    deadline = time.monotonic() + PATIENCE / 1000
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition} never became true"
        time.sleep(0.005)
    return result


class Server:
    """`toklab app` on a free port. It can be entered again, to restart it on the same workspace.

    `fault` names a folder of faults/, whose sitecustomize.py the server and its workers import.
    `prefix` is a command that the server is run through.
    """

    stdin = None

    def __init__(self, home, python=sys.executable, fault=None, prefix=(), **environment):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.log_path = self.home / "server.log"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        toklab = [*prefix, python, "-m", "tokenizer_app.cli.main"]
        self.command = [*toklab, "app", "--port", str(self.port)]
        paths = [ROOT, FAULTS / fault] if fault else [ROOT]
        self.environment = {
            "PYTHONPATH": os.pathsep.join(map(str, paths)),
            "TOKLAB_HOME": str(home),
            "STREAMLIT_SERVER_HEADLESS": "true",
            **environment,
        }

    def __enter__(self):
        environment = os.environ | self.environment
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                env=environment,
                cwd=self.home,
                stdin=self.stdin,
                stdout=log,
                stderr=log,
            )
        try:
            wait_until(self._is_healthy)
        except AssertionError:
            self.process.kill()
            raise
        return self

    def _is_healthy(self):
        assert self.process.poll() is None, self.log()
        with suppress(OSError), closing(HTTPConnection("127.0.0.1", self.port, 2)) as connection:
            connection.request("GET", "/_stcore/health")
            return connection.getresponse().status == 200

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def log(self):
        return self.log_path.read_text()


@contextmanager
def chromium():
    """The system's Chromium or Chrome, or else the one from `playwright install chromium`."""
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


def new_page(browser, **options):
    settings = {"viewport": {"width": 1280, "height": 900}, "locale": "en-US", **options}
    context = browser.new_context(**settings)
    context.set_default_timeout(PATIENCE)
    return context.new_page()


def button(page, name):
    return page.get_by_role("button", name=name).first


def go_to(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).first.click()
    heading = "Tokenizer Lab" if title in ("Corpus", "语料") else title
    expect(page.locator("h1").first).to_contain_text(heading)


def upload(page, *paths):
    page.locator("input[type=file]").first.wait_for(state="attached")
    settle(page)
    page.locator("input[type=file]").first.set_input_files([str(path) for path in paths])


def wait_until_still(page):
    """A scroll's event comes a frame after the scroll, and so does an animation's start."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.wait_for_function("document.getAnimations().every(each => each.playState !== 'running')")


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label)
    # A scroll closes the list. An opening expander scrolls too.
    wait_until_still(page)
    box.scroll_into_view_if_needed()
    wait_until_still(page)
    box.click()
    page.get_by_role("option", name=option).click()


def unfold(page, title):
    """Open an expander. While it grows, a click on what it holds can land beside it."""
    settle(page)
    summary = page.locator("summary", has_text=title).first
    summary.click()
    expect(summary.locator("..")).to_have_attribute("open", "")
    wait_until_still(page)


def settle(page):
    """Wait until the script has run and nothing on the page is stale."""
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.locator("[data-stale=true]")).to_have_count(0)


def wait_for_charts(page):
    for key in ("compression", "oov", "embeddings"):
        expect(page.locator(f".st-key-chart-{key} .barlayer .point").first).to_be_attached()


def type_sentence(page, text):
    page.locator(".st-key-sentence-input input").fill(text)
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


def import_files(page, *paths, labels=("Import a tokenizer", "Add it")):
    settle(page)
    button(page, labels[0]).click()
    form = page.get_by_test_id("stPopoverBody")
    form.locator("input[type=file]").set_input_files(paths)
    for path in paths:
        expect(form.get_by_role("button", name=f"Remove {path.name}")).to_be_visible()
    # React hands the files to the form in a task that it queues once it has drawn the list.
    page.evaluate("new Promise(requestIdleCallback)")
    form.get_by_role("button", name=labels[1], exact=True).click()


def hold_worker(server):
    """Pause the training process, so that a test acts while it is running on any machine."""

    def training_worker():
        # Path.glob raises if a job's folder is removed while it looks.
        for path in glob.glob(f"{server.home}/**/jobs/*/job.json", recursive=True):  # noqa: PTH207
            with suppress(FileNotFoundError, psutil.NoSuchProcess):
                job = json.loads(Path(path).read_text())
                if job["type"] == "TrainJob" and job["worker"]:
                    worker = psutil.Process(job["worker"]["pid"])
                    if worker.status() != psutil.STATUS_ZOMBIE:
                        return worker

    worker = wait_until(training_worker)
    worker.suspend()
    return worker


def start_held_training(page, server):
    """Press "Train and compare", and return the paused worker once its progress is shown."""
    start = button(page, "Train and compare")
    start.wait_for()
    # The workers are paused first. On a busy machine, one could finish before it was found.
    children = psutil.Process(server.process.pid).children()
    waiting = [child for child in children if "--warm" in child.cmdline()]
    for child in waiting:
        child.suspend()
    start.click()
    worker = hold_worker(server)
    for child in set(waiting) - {worker}:
        child.resume()
    expect(page.get_by_role("progressbar")).to_have_count(4)
    return worker


def selected(page, label):
    """The box of a drop-down list, which shows its choice."""
    return page.get_by_role("combobox", name=label).first


def reload(page):
    settle(page)
    page.reload()
