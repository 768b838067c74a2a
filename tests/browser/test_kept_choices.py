"""Choices outlast a reload and a change of language, and results can be found again."""

import re

import pytest

from driver import (
    button,
    choose,
    expect,
    go_to,
    new_page,
    reload,
    selected,
    settle,
    type_sentence,
    unfold,
    upload,
    wait_for_charts,
    wait_until_still,
)
from support import SAMPLE_CORPORA

pytestmark = pytest.mark.full


def test_choices_outlast_a_reload_and_travel_in_a_link(browser, page, trained_server):
    page.goto(f"{trained_server.url}/train")
    page.get_by_test_id("stCheckbox").get_by_text("Compare", exact=True).first.click()
    expect(page.get_by_role("checkbox", name="Compare").first).not_to_be_checked()
    settle(page)
    go_to(page, "Compare")
    type_sentence(page, "江水向东流")
    reload(page)
    wait_for_charts(page)
    expect(page.locator(".st-key-chart-compression .ytick")).to_have_count(3)
    expect(page.get_by_role("textbox", name="Test sentence")).to_have_value("江水向东流")

    go_to(page, "Languages")
    expect(page.locator(".tl-fairness")).to_be_visible()
    choose(page, "Reference", "Chinese (zh)")
    expect(page.get_by_role("combobox", name="Reference")).to_have_value("Chinese (zh)")
    reload(page)
    expect(page.get_by_role("combobox", name="Reference")).to_have_value("Chinese (zh)")

    go_to(page, "Inspect")
    choose(page, "Tokenizer", "Unigram")
    expect(page).to_have_url(re.compile("tokenizer="))
    go_to(page, "Export")
    page.get_by_text("SentencePiece", exact=True).click()
    snippet = re.compile(r"unigram-8000-\w+-sentencepiece")
    expect(page.get_by_test_id("stCode")).to_contain_text(snippet)
    expect(page).to_have_url(re.compile("to=sentencepiece"))
    link = page.url
    reload(page)
    expect(page.get_by_test_id("stCode")).to_contain_text(snippet)
    choose(page, "Tokenizer", "Character")
    expect(page.get_by_test_id("stCode")).to_contain_text("character")
    other = new_page(browser)
    other.goto(link)
    expect(other.get_by_test_id("stCode")).to_contain_text(snippet)


def test_languages_by_any_name_keep_their_runs_and_their_kind(page, server, write):
    folder = SAMPLE_CORPORA / "languages"
    table = (SAMPLE_CORPORA / "parallel.csv").read_text("utf-8")
    header, _, body = table.partition("\n")
    renamed = {"en": "eng_Latn", "zh": "Chinese", "th": "tha_Thai"}
    header = ",".join(renamed.get(name, name) for name in header.split(","))
    page.goto(server.url)
    upload(page, *(folder / f"{code}.txt" for code in renamed))
    expect(button(page, "Train and compare")).to_be_visible()
    go_to(page, "Languages")
    button(page, "Read this corpus by language").click()
    choose(page, "Kind", "Byte BPE")
    page.get_by_role("spinbutton", name="Vocabulary size").fill("500")
    page.keyboard.press("Tab")
    settle(page)
    page.get_by_text("中文", exact=True).click()
    expect(selected(page, "种类")).to_have_value("字节 BPE")
    page.get_by_text("English", exact=True).click()
    button(page, "Parallel text").click()
    settle(page)
    popover = page.get_by_test_id("stPopoverBody")
    popover.locator("input[type=file]").set_input_files(write("flores.csv", f"{header}\n{body}"))
    expect(page.get_by_text("In use: flores.csv")).to_be_visible()
    page.keyboard.press("Escape")
    settle(page)
    page.get_by_role("button", name="Train", exact=True).click()
    rows = page.locator(".tl-fairness tbody tr")
    expect(rows).to_have_count(3)
    settle(page)
    button(page, "Train for parity").click()
    expect(rows).to_have_count(4)
    expect(page.locator(".tl-fairness")).to_contain_text("Tokens for your corpus")
    expect(page.locator(".tl-warning")).to_contain_text("more tokens for your corpus")
    settle(page)
    button(page, "Train for parity").click()
    expect(page.get_by_text("These runs exist already")).to_be_visible()

    unfold(page, "Names and weights")
    bar = page.locator(".st-key-chart-shares .point path").last
    before = bar.get_attribute("d")
    edit_cell(page, 2, "3")
    expect(bar).not_to_have_attribute("d", before)
    settle(page)
    button(page, "Train for parity").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot use weights")
    settle(page)
    edit_cell(page, 0, "British")
    expect(page.get_by_text("→ British")).to_be_visible()
    settle(page)
    button(page, "Apply the new names").click()
    expect(page.locator(".st-key-chart-shares")).to_contain_text("British")
    expect(rows).to_have_count(4)


def edit_cell(page, column, text):
    """In the first row. The table is drawn on a canvas, so the cell is reached by keys."""
    table = page.get_by_test_id("stDataFrame")
    wait_until_still(page)
    table.locator(".dvn-scroller").click(position={"x": 200, "y": 90})
    expect(table.locator("td[aria-selected=true]")).to_be_focused()
    cells = table.locator("tbody tr").first.locator("td")
    for place, key in enumerate(["Control+Home", *["ArrowRight"] * column]):
        page.keyboard.press(key)
        expect(cells.nth(place)).to_be_focused()
    page.keyboard.press("Enter")
    editor = page.locator("#portal textarea, #portal input")
    expect(editor).to_be_focused()
    editor.fill(text)
    editor.press("Enter")
    expect(editor).to_have_count(0)
