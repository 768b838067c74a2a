"""An upload is taken once, and one that is refused stands in the way of nothing."""

import pytest

from driver import button, expect, selected, settle, upload, wait_for_charts
from support import INPUTS, SAMPLES


@pytest.mark.full
def test_a_deleted_or_refused_file_does_not_join_the_next(page, server):
    title = page.locator(".tl-title")
    page.goto(server.url)
    upload(page, SAMPLES / "chat.txt")
    expect(button(page, "Train and compare")).to_be_visible()
    button(page, "Delete").click()
    button(page, "Delete corpus").click()
    expect(page.get_by_text("Start with a corpus")).to_be_visible()
    upload(page, INPUTS / "picture.txt")
    expect(page.get_by_role("alert")).to_contain_text("not a text file")
    upload(page, SAMPLES / "news.txt")
    expect(title).to_have_text("news.txt")
    expect(page.locator(".tl-stats")).to_contain_text(
        f"{len((SAMPLES / 'news.txt').read_text('utf-8')):,}"
    )
    settle(page)
    selected(page, "Corpus").click()
    expect(page.get_by_role("option")).to_have_text(["news.txt"])


@pytest.mark.full
def test_pasted_text_and_a_test_file(page, server):
    page.goto(server.url)
    page.get_by_role("tab", name="Paste").click()
    page.get_by_role("textbox", name="Your text").fill("我爱北京天安门")
    button(page, "Use this text").click()
    button(page, "Train and compare").click()
    expect(page.get_by_text("The corpus is one document")).to_be_visible()
    settle(page)
    button(page, "Test text").click()
    upload(page, SAMPLES / "chat.txt")
    expect(page.get_by_text("characters of chat.txt")).to_be_visible()
    wait_for_charts(page)
