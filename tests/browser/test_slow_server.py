"""Progress polls on a busy server. Each fault forces an order of events, and records that."""

import pytest

from driver import (
    Server,
    button,
    expect,
    go_to,
    settle,
    start_held_training,
    upload,
    wait_for_charts,
    wait_until,
)
from support import SAMPLES

pytestmark = pytest.mark.full


def test_a_poll_that_overtakes_its_page_does_not_blank_the_app(page, tmp_path):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    with Server(tmp_path, fault="slow_page") as server:
        page.goto(server.url)
        upload(page, SAMPLES / "chat.txt")
        worker = start_held_training(page, server)
        settle(page)
        (tmp_path / "slow").touch()
        page.reload()
        expect(page.get_by_role("progressbar")).to_have_count(4)
        expect(button(page, "Cancel")).to_be_visible()
        assert int((tmp_path / "overtaken").read_text()) > 0
        worker.kill()
    assert errors == []


def test_a_click_on_the_navigation_survives_the_end_of_a_job(page, tmp_path):
    with Server(tmp_path, fault="late_rerun") as server:
        page.goto(server.url)
        upload(page, SAMPLES / "chat.txt")
        worker = start_held_training(page, server)
        settle(page)
        (tmp_path / "late").touch()
        worker.resume()
        wait_until((tmp_path / "waiting").exists)
        go_to(page, "Train")
        expect(page.locator(".tl-run")).to_have_count(4)
        assert (tmp_path / "raced").exists()
    assert "Traceback" not in server.log()


def test_a_job_that_ends_while_its_page_is_drawn_still_shows_its_results(page, tmp_path):
    with Server(tmp_path, fault="late_look") as server:
        page.goto(server.url)
        upload(page, SAMPLES / "chat.txt")
        worker = start_held_training(page, server)
        settle(page)
        (tmp_path / "late").touch()
        page.reload()
        wait_until((tmp_path / "waiting").exists)
        worker.resume()
        wait_for_charts(page)
