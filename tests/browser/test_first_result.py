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
    choose(page, re.compile("Tokenizer$"), "Unigram")
    settle(page)
    button(page, "Export it").click()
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
