import zipfile

import pytest
from transformers import AutoTokenizer

from driver import button, download, expect, go_to, import_files, selected, settle, upload
from support import SAMPLES, json_of, manual_lines
from tokenizer_core import TrainOptions, train

pytestmark = pytest.mark.full


def test_from_upload_to_an_extended_tokenizer(page, server, write, tmp_path):
    base = train(manual_lines(), "byte-bpe", TrainOptions(vocab_size=1000))
    page.goto(server.url)
    upload(page, SAMPLES / "news.txt", SAMPLES / "science.txt")
    expect(button(page, "Train and compare")).to_be_visible()
    go_to(page, "Extend")
    expect(page.get_by_text("Import the tokenizer of the model")).to_be_visible()
    import_files(page, write("english.json", json_of(base)))
    page.get_by_role("spinbutton", name="Tokens to add").fill("1500")
    page.keyboard.press("Tab")
    settle(page)
    page.get_by_role("button", name="Extend", exact=True).click()
    expect(page.get_by_text("Continued: 1,500 new tokens")).to_be_visible()
    page.get_by_role("tab", name="Audit").click()
    expect(
        page.get_by_role("row", name="English lines changed").locator("td").nth(2)
    ).to_contain_text("0.00%")
    expect(page.locator(".st-key-chart-gain .scatterlayer .trace")).to_have_count(2)
    expect(page.get_by_test_id("stCode")).to_contain_text(
        "toklab resize YOUR_MODEL --tokenizer english"
    )
    zipfile.ZipFile(download(page, "Download zip").path()).extractall(tmp_path / "out")
    loaded = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert len(loaded) == 2500
    assert len(loaded.encode("北京")) == 1
    assert loaded.encode("Hello, world") == base.encode("Hello, world").ids

    page.reload()
    expect(page.get_by_text("Continued: 1,500 new tokens")).to_be_visible()
    settle(page)
    button(page, "Other formats").click()
    expect(selected(page, "Tokenizer")).to_have_value("english.json +1,500 continue")
    go_to(page, "Compare")
    expect(page.locator(".st-key-chart-compression .ytick")).to_have_count(3)
