"""What is done is what was asked for, and what cannot be done is said."""

import re
import zipfile

import pytest

from driver import (
    button,
    choose,
    download,
    expect,
    go_to,
    new_page,
    settle,
    unfold,
    wait_for_charts,
)


@pytest.mark.full
def test_buttons_say_why_and_downloads_differ(page, trained_server):
    page.goto(f"{trained_server.url}/train")
    size = page.get_by_role("spinbutton", name="Vocabulary size")
    start = page.get_by_role("button", name="Train", exact=True)
    size.fill("9000000")
    start.click()
    expect(page.get_by_role("alert")).to_contain_text("“Vocabulary size” cannot be 9000000")
    size.fill("8000")
    start.click()
    expect(page.get_by_text("These runs exist already")).to_be_visible()
    unfold(page, "Special tokens")
    page.get_by_role("spinbutton", name="Spare special tokens").fill("2")
    start.click()
    expect(page.locator(".tl-run")).to_have_count(8)

    go_to(page, "Export")  # It opens on the BPE that was just trained.
    expect(page.locator(".tl-success")).to_be_visible()
    settle(page)
    spare = download(page, "Download zip")
    archive = zipfile.ZipFile(spare.path())
    for file in ("README.md", "tokenizer_config.json"):
        assert b"<|reserved_special_token_1|>" in archive.read(file)
    stem = spare.suggested_filename.removesuffix(".zip")
    choose(page, "Tokenizer", re.compile("^BPE 8,000$"))
    expect(page.get_by_test_id("stCode")).not_to_contain_text(stem)


@pytest.mark.full
def test_at_phone_width(browser, trained_server):
    page = new_page(browser, viewport={"width": 375, "height": 720})
    page.goto(f"{trained_server.url}/train")
    button(page, "Rename").click()
    page.get_by_role("textbox", name="Name").fill("一个名字很长很长很长很长很长很长的分词器")
    button(page, "Save").click()
    settle(page)
    page.get_by_test_id("stExpandSidebarButton").click()
    page.get_by_test_id("stSidebarNavLink").filter(has_text="Compare").click()
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")
    wait_for_charts(page)
    settle(page)
    for key in ("compression", "oov", "embeddings"):
        chart = page.locator(f".st-key-chart-{key}")
        frame = chart.bounding_box()
        for value in (each.bounding_box() for each in chart.locator(".annotation-text").all()):
            assert value["x"] + value["width"] <= frame["x"] + frame["width"]

    page.goto(trained_server.url)
    unfold(page, "Reading options and cleaning")
    page.get_by_label("Drop lines that contain").fill("北京")
    button(page, "Read again with these options").click()
    assert page.locator(".tl-rules td").first.bounding_box()["width"] > 100
