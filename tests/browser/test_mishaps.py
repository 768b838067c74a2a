"""A killed server, a full disk and a damaged run: finished runs stay, and the page says why."""

import shutil
import sys
from pathlib import Path

import psutil
import pytest

from driver import (
    ROOT,
    Server,
    button,
    download,
    expect,
    go_to,
    hold_worker,
    new_page,
    settle,
    train_sample,
    upload,
    wait_for_charts,
    wait_until,
)
from support import SAMPLES, can_mount


def finished(home):
    """Every file of every finished run's tokenizer."""
    paths = home.glob("**/runs/[!.]*/tokenizer/*")
    return {path.relative_to(home): path.read_bytes() for path in paths}


def train_another(page, size):
    go_to(page, "Train")
    settle(page)
    page.get_by_role("spinbutton", name="Vocabulary size").fill(str(size))
    page.get_by_role("spinbutton", name="Vocabulary size").press("Enter")
    settle(page)
    page.get_by_role("button", name="Train").last.click()


def listed(page):
    return page.locator(".tl-run")


@pytest.mark.full
def test_a_server_killed_during_training(browser, tmp_path):
    server = Server(tmp_path, TOKLAB_SHARED="1", TOKLAB_JOBS="1")
    first = new_page(browser)
    second = new_page(browser)
    with server:
        train_sample(first, server.url)
        expect(first.locator(".st-key-chart-quality")).to_be_attached()
        second.goto(server.url)
        upload(second, SAMPLES / "chat.txt")
        expect(button(second, "Train and compare")).to_be_visible()
        before = finished(tmp_path)
        train_another(first, 3000)
        worker = hold_worker(server)
        button(second, "Train and compare").click()
        expect(second.get_by_text("Number 1 in the queue").first).to_be_visible()
    worker.kill()  # As when the whole machine stops.
    with server:
        first.goto(f"{server.url}/train")
        expect(first.get_by_role("alert")).to_contain_text(
            "The server stopped while this was running"
        )
        expect(listed(first)).to_have_count(4)
        second.goto(f"{server.url}/compare")
        wait_for_charts(second)  # The job that was waiting kept its place.
        # Charts come with the first run. Until the last, there is another worker to be held.
        expect(second.locator(".st-key-chart-quality")).to_be_attached()
        button(first, "Try again").click()
        worker = hold_worker(server)
        # A job's record names its worker just before the worker is told of the job.
        expect(first.get_by_role("progressbar")).to_have_count(4)
        expect(first.get_by_text("in the queue")).to_have_count(0)
    with server:
        worker.resume()  # A worker that outlives its server finishes its job.
        first.goto(f"{server.url}/train")
        expect(listed(first)).to_have_count(8)
    assert before.items() < finished(tmp_path).items()
    assert "Traceback" not in server.log()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.full
def test_a_server_killed_during_a_write(page, tmp_path, add_trained_sample):
    server = Server(tmp_path / "home", fault="stalled_write")
    add_trained_sample(server.home)
    with server:
        page.goto(f"{server.url}/train")
        before = finished(server.home)
        (server.home / "stall").touch()
        train_another(page, 3000)
        wait_until((server.home / "stalled").exists)
        family = psutil.Process(server.process.pid).children(recursive=True)
    for process in family:
        process.kill()
    assert list(server.home.glob("local/runs/.*.tmp/tokenizer/*"))
    (server.home / "stall").unlink()
    with server:
        page.goto(f"{server.url}/train")
        expect(page.get_by_role("alert")).to_contain_text(
            "The server stopped while this was running"
        )
        expect(listed(page)).to_have_count(4)
        assert finished(server.home) == before
        wait_until(lambda: not list(server.home.rglob("*.tmp")))
        button(page, "Try again").click()
        expect(listed(page)).to_have_count(8)


@pytest.mark.full
def test_a_full_disk(page, tmp_path, add_trained_sample):
    (disk := tmp_path / "disk").mkdir()
    if not can_mount(disk):
        pytest.skip("this system lets no process mount a small disk of its own")
    prefix = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=30m tmpfs "$0" && exec "$@"']
    with Server(tmp_path, prefix=[*prefix, disk], TOKLAB_HOME=str(disk)) as server:
        home = Path(f"/proc/{server.process.pid}/root{disk}")  # The disk as the server sees it.
        add_trained_sample(home)
        page.goto(f"{server.url}/train")
        before = finished(home)
        filler = home / "filler"
        assert len(before) > 8
        for left in (40_000, 0):  # Room for a job but not for its run, and then for nothing.
            filler.unlink(missing_ok=True)
            filler.write_bytes(bytes(shutil.disk_usage(home).free - left))
            train_another(page, 3000 + left // 1000)
            expect(page.get_by_role("alert").first).to_contain_text("The disk is full")
            settle(page)
            expect(listed(page)).to_have_count(4)
            if left:
                button(page, "Dismiss").click()
                expect(page.get_by_role("alert")).to_have_count(0)
        go_to(page, "Compare")
        wait_for_charts(page)
        go_to(page, "Corpus")
        upload(page, SAMPLES / "chat.txt", ROOT / "README.md")
        expect(page.get_by_role("alert")).to_contain_text("The disk is full")
        assert finished(home) == before
        filler.unlink()
        page.goto(f"{server.url}/export")
        assert download(page, "Download zip").path().stat().st_size > 10_000
    assert "Traceback" not in server.log()


@pytest.mark.full
def test_damaged_runs(page, server, add_trained_sample):
    add_trained_sample(server.home)
    page.goto(f"{server.url}/compare")
    folders = {
        kind: next(
            p.parent
            for p in server.home.glob("local/runs/*/run.json")
            if f'"kind": "{kind}"' in p.read_text()
        )
        for kind in ("char", "bpe", "unigram")
    }
    expect(page.locator(".st-key-chart-quality")).to_be_attached()
    before = finished(server.home)
    model = folders["bpe"] / "tokenizer" / "tokenizer.json"
    model.write_bytes(model.read_bytes().replace("的".encode(), "地".encode(), 1))  # Still JSON.
    (folders["char"] / "run.json").write_text("{")
    next(folders["unigram"].glob("measurements/*")).write_bytes(bytes(50))  # Measured again.
    page.reload()
    expect(page.get_by_text("is damaged on the disk")).to_have_count(2)
    expect(page.get_by_text("The run BPE")).to_be_visible()
    wait_for_charts(page)
    expect(page.locator(".st-key-chart-compression .barlayer .point")).to_have_count(2)

    settle(page)
    page.locator(f".st-key-damaged-{folders['char'].name} button").first.click()
    expect(page.get_by_text("is damaged on the disk")).to_have_count(1)
    go_to(page, "Corpus")
    button(page, "Train and compare").click()
    wait_for_charts(page)
    expect(page.get_by_text("is damaged on the disk")).to_have_count(0)
    assert finished(server.home) == before
