"""From the first comparison to the final tokenizer."""

import re
import zipfile

import pytest

from driver import button, choose, download, expect, row_texts, settle, upload, wait_for_charts
from support import SAMPLES
from tokenizer_core import Corpus, TrainOptions, train


@pytest.mark.full
def test_compare_opens_on_own_text_and_leads_to_the_final_export(page, server):
    page.goto(server.url)
    upload(page, SAMPLES / "fiction.txt")
    button(page, "Train and compare").click()
    wait_for_charts(page)
    settle(page)
    rows = page.locator(".st-key-sentence-rows .tl-rows")
    first = rows.get_attribute("data-text")
    held_out = next(server.home.rglob("test.jsonl")).read_text("utf-8")
    assert first in held_out
    assert len({tuple(row_texts(rows, number)) for number in (2, 3, 4)}) > 1
    button(page, "Another sentence").click()
    expect(rows).not_to_have_attribute("data-text", first)
    assert rows.get_attribute("data-text") in held_out

    expect(page.locator(".st-key-chart-quality")).to_be_attached()
    settle(page)
    button(page, "Export it").click()
    expect(page.locator(".tl-success")).to_be_visible()
    settle(page)
    choose(page, re.compile("Tokenizer$"), "Unigram")
    expect(page.get_by_test_id("stCode")).to_contain_text("unigram-4000")
    expect(page.locator(".tl-success")).to_be_visible()
    settle(page)
    button(page, "Train it on all of the corpus").click()
    expect(page.get_by_test_id("stCode")).to_contain_text("all-text")
    expect(page.locator(".tl-success")).to_be_visible()
    settle(page)
    archive = zipfile.ZipFile(download(page, "Download zip").path())
    whole = train(Corpus(SAMPLES / "fiction.txt"), "unigram", TrainOptions(vocab_size=4000))
    assert archive.read("tokenizer.json").decode() == whole.definition.to_json()
    assert "Figures" not in archive.read("README.md").decode()

    page.goto(f"{server.url}/compare")  # It has seen the held-out text, so it is never measured.
    wait_for_charts(page)
    expect(page.locator(".st-key-chart-compression .ytick")).to_have_count(4)


def tab_to(page, name):
    """Press Tab until the focused element has that text."""
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.innerText").strip().endswith(name):
            return
    raise AssertionError(f"Tab never reaches {name}")


@pytest.mark.full
def test_the_main_job_by_keyboard_alone_beside_a_second_tab(page, server):
    other = page.context.new_page()
    other.goto(f"{server.url}/compare")
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(server.url)
    expect(page.get_by_text("Or try a sample")).to_be_visible()
    settle(page)
    tab_to(page, "Chinese")
    page.keyboard.press("Space")
    expect(button(page, "Train and compare")).to_be_visible()
    settle(page)
    tab_to(page, "Train and compare")
    page.keyboard.press("Enter")
    expect(page.locator(".st-key-chart-quality .point")).to_have_count(4)
    settle(page)
    rows = page.locator(".st-key-sentence-rows .tl-rows")
    assert rows.bounding_box()["y"] + rows.bounding_box()["height"] < 800
    assert page.get_by_test_id("stMainBlockContainer").bounding_box()["height"] < 2000

    rows.focus()
    for key in ("ArrowRight", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    card = page.evaluate("getComputedStyle(document.activeElement, '::after').content")
    assert re.search(r"BPE 8,000.*Id \d+\. Uses in the held-out text: [1-9]", card)

    other.goto(f"{server.url}/export")
    expect(other.locator(".tl-success")).to_be_visible()
    settle(other)
    choose(other, re.compile("Tokenizer$"), "Character")
    expect(other.get_by_test_id("stCode")).to_contain_text("character")
    page.bring_to_front()
    tab_to(page, "Export it")
    page.keyboard.press("Enter")
    expect(page.locator(".tl-success")).to_be_visible()
    settle(page)
    tab_to(page, "Download zip")
    with page.expect_download() as started:
        page.keyboard.press("Enter")
    assert started.value.suggested_filename.startswith("bpe-8000")
