import json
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
    train_sample,
    type_sentence,
)
from support import SAMPLES


def open_offline(browser, path):
    page = new_page(browser, offline=True)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    expect(page.locator(".js-plotly-plot .main-svg").first).to_be_visible()
    assert requests == [path.as_uri()]
    return page


@pytest.mark.full
def test_sweep_take_the_recommended_size_and_export_it(browser, page, server, tmp_path):
    page.goto(server.url)
    page.get_by_text("Chinese", exact=True).click()
    expect(button(page, "Train and compare")).to_be_visible()
    go_to(page, "Vocabulary size")
    button(page, "Draw the curves").click()
    verdict = page.locator(".tl-headline")
    expect(verdict).to_contain_text("choose BPE with")
    expect(page.locator(".st-key-chart-chars_per_token .scatterlayer .trace")).to_have_count(4)
    settle(page)

    before = verdict.text_content()
    curves = {path: path.stat().st_mtime_ns for path in server.home.rglob("curves/*")}
    choose(page, "Model", "Llama 2 7B")
    expect(verdict).not_to_have_text(before)
    settle(page)
    assert {path: path.stat().st_mtime_ns for path in server.home.rglob("curves/*")} == curves
    size = int(re.search(r"with ([\d,]+) tokens", verdict.text_content())[1].replace(",", ""))
    before = verdict.text_content()
    page.reload()
    expect(verdict).to_have_text(before)
    settle(page)
    download(page, "Report").save_as(tmp_path / "sweep.html")
    report = open_offline(browser, tmp_path / "sweep.html")
    expect(report.locator(".tl-headline")).to_have_text(verdict.text_content())
    assert "for a model like Llama 2 7B" in verdict.text_content()
    for shown in (page, report):
        expect(shown.locator(".tl-numbers th").filter(has_text=f"BPE {size:,}")).to_have_count(1)
    widths = "all => all.map(each => each.scrollWidth - each.clientWidth)"
    for width in (1280, 390):
        report.set_viewport_size({"width": width, "height": 800})
        assert set(report.locator(".tl-scroll").evaluate_all(widths)) == {0}

    button(page, "Train this size").click()
    button(page, "Export it").click()
    expect(page.locator(".tl-success")).to_contain_text("Verified")
    archive = zipfile.ZipFile(download(page, "Download zip").path())
    assert len(json.loads(archive.read("tokenizer.json"))["model"]["vocab"]) == size


@pytest.mark.full
def test_quality_arrives_and_the_word_guided_variants_join(browser, page, server, tmp_path):
    train_sample(page, server.url)
    points = page.locator(".st-key-chart-quality .scatterlayer .point")
    expect(points).to_have_count(4)
    expect(page.locator(".tl-headline")).to_contain_text("Pick BPE")
    expect(page.locator("ul.tl-reasons")).to_contain_text("names no winner. About 2,200,000 more")
    expect(page.locator(".st-key-chart-quality .errorbar")).to_have_count(4)
    expect(page.locator(".tl-numbers td").filter(has_text="(rough)")).to_have_count(8)
    settle(page)
    button(page, "Add the word-guided variants").click()
    expect(points).to_have_count(6)
    settle(page)
    page.get_by_role("tab", name="Your model").click()
    page.get_by_role("radio", name="int8").click()
    expect(page.locator(".st-key-chart-embeddings").first).to_contain_text("memory at int8")
    type_sentence(page, "<b>&amp;我的句子")
    download(page, "Report").save_as(tmp_path / "report.html")
    report = open_offline(browser, tmp_path / "report.html")
    expect(report.locator(".tl-rows").first).to_have_attribute("data-text", "<b>&amp;我的句子")
    expect(report.locator(".js-plotly-plot")).to_have_count(4)
    expect(report.locator("#chart-embeddings")).to_contain_text("memory at int8")
    expect(report.locator(".tl-settings").get_by_text("word-guided")).to_have_count(2)


@pytest.mark.full
def test_a_report_from_the_command_line_keeps_names_as_text(browser, toklab, tmp_path):
    name = "<img src=x onerror=a()>"
    toklab("train", SAMPLES, "--kind", "char", "--out", tmp_path / name)
    toklab(
        "compare",
        SAMPLES,
        "--kinds",
        "bpe",
        "--with",
        tmp_path / name,
        "--report",
        tmp_path / "r.html",
    )
    report = open_offline(browser, tmp_path / "r.html")
    assert report.locator("#chart-compression .ytick").all_text_contents() == ["bpe", name]
    expect(report.locator("img")).to_have_count(0)
