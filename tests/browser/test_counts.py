"""Figures of a corpus are counted in all of it, and are not shown before that."""

import psutil
import pytest

from driver import expect, settle
from support import trained
from tokenizer_app.workspace import runs
from tokenizer_app.workspace.home import Workspace
from workspace_support import added


@pytest.mark.full
def test_inspect_is_usable_while_it_counts_and_then_shows_the_late_text(page, server):
    space = Workspace(server.home / "local")
    text = "".join(f"Line {n} of the English part.\n" for n in range(20_000)) + "龘的\n" * 7
    added(space, text.encode())
    runs.add(space, "0123456789abcdef", runs.PRETRAINED, trained("bpe"), None, 0)
    page.goto(f"{server.url}/inspect")
    expect(page.locator(".tl-input").first).to_be_visible()
    settle(page)
    children = psutil.Process(server.process.pid).children()
    (worker,) = [child for child in children if "--warm" in child.cmdline()]
    worker.suspend()
    try:
        page.get_by_role("radio", name="Vocabulary").click()
        expect(page.get_by_role("progressbar", name="usage")).to_be_visible()
        expect(page.locator(".tl-found")).to_have_text("5,000 tokens")
        # The grid's cells are inside its canvas, where a search by role does not find them.
        headers = page.locator("[role=columnheader]")
        expect(headers).to_have_text(["id", "Token", "In its files", "Script", "Length"])
        page.get_by_role("textbox", name="Search").fill("的")
        expect(page.locator(".tl-found")).not_to_have_text("5,000 tokens")
        page.get_by_role("spinbutton", name="Seen at least").fill("7")
        page.keyboard.press("Tab")
        expect(page.locator(".tl-info")).to_contain_text("once all of the corpus has been counted")
    finally:
        worker.resume()
    expect(page.get_by_text(f"Counted in all {len(text):,} characters")).to_be_visible()
    expect(page.locator(".tl-found")).to_have_text("1 token")
    expect(page.locator("[role=gridcell]").last).to_have_text("7")
