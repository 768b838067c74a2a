import zipfile

import pytest
from transformers import AutoTokenizer

from driver import (
    Server,
    button,
    choose,
    download,
    expect,
    go_to,
    hold_worker,
    new_page,
    row_texts,
    settle,
    start_held_training,
    type_sentence,
    upload,
    wait_for_charts,
)
from support import SAMPLES


def test_from_upload_to_export(page, server, write, tmp_path):
    text = "".join(path.read_text("utf-8") for path in sorted(SAMPLES.iterdir()))
    page.goto(server.url)
    upload(page, write("语料.txt", text.encode("gb18030")))
    expect(page.locator(".tl-stats")).to_contain_text(f"{len(text):,}")

    worker = start_held_training(page, server)
    go_to(page, "Train")
    expect(page.get_by_text("Runs", exact=True)).to_be_visible()
    page.reload()
    expect(page.get_by_role("progressbar")).to_have_count(4)
    worker.resume()
    expect(page.locator(".tl-run")).to_have_count(4)

    go_to(page, "Compare")
    wait_for_charts(page)
    rows = type_sentence(page, "我爱北京天安门")
    assert row_texts(rows, 1) == list("我爱北京天安门")
    assert row_texts(rows, 2) == ["我", "爱", "北京", "天安门"]
    expect(rows.locator(".tl-count").first).to_have_text("7 tokens")
    columns = [cell.bounding_box()["x"] for cell in rows.get_by_text("门", exact=True).all()]
    assert len(columns) == 4
    assert max(columns) - min(columns) < 1

    page.get_by_text("Show ids").click()
    sentence = "研究生命科学 <b>龘🦖"
    rows = type_sentence(page, sentence)
    expect(rows.locator(".tl-ids").first).to_be_visible()
    shown = {n: [int(i) for i in " ".join(row_texts(rows, n, ".tl-ids")).split()] for n in (2, 3)}

    go_to(page, "Export")
    for row, name in ((3, "BPE"), (2, "jieba word")):
        choose(page, "Tokenizer", name)
        expect(page.get_by_test_id("stCode")).to_contain_text(
            "bpe-4000" if row == 3 else "word-4000"
        )
        expect(page.locator(".tl-success")).to_contain_text("Verified")
        settle(page)
        zipfile.ZipFile(download(page, "Download zip").path()).extractall(tmp_path / f"row{row}")
        loaded = AutoTokenizer.from_pretrained(tmp_path / f"row{row}", trust_remote_code=row == 2)
        assert loaded(sentence)["input_ids"] == shown[row]


def test_a_deep_link_as_the_first_visit(browser, tmp_path):
    """It has a server of its own, because only a server's very first visit could skip app.py."""
    page = new_page(browser, locale="zh-CN")
    with Server(tmp_path) as server:
        page.goto(f"{server.url}/compare")
        expect(page.get_by_text("还没有语料。")).to_be_visible()
        expect(page.get_by_test_id("stTopNavLink").filter(has_text="导出")).to_be_visible()
        page.get_by_text("English", exact=True).click()
        page.get_by_text("Go to the Corpus page").click()
        expect(page.get_by_text("Start with a corpus")).to_be_visible()
        settle(page)
        page.reload()
        expect(page.get_by_text("Start with a corpus")).to_be_visible()
    assert "Traceback" not in server.log()


@pytest.mark.full
def test_users_text_stays_text_and_runs_survive_a_restart(page, tmp_path, add_trained_sample):
    name = "=<b>粗</b> **x** $a$ :smile:"
    add_trained_sample(tmp_path)
    server = Server(tmp_path)
    with server:
        page.goto(f"{server.url}/train")
        page.get_by_label("Vocabulary size").and_(page.locator("input")).fill("900")
        page.keyboard.press("Tab")
        settle(page)
        page.get_by_test_id("stBaseButton-primary").click()
        expect(page.locator(".tl-run")).to_have_count(8)
        settle(page)
        button(page, "Delete").click()
        button(page, "Delete run").click()
        expect(page.locator(".tl-run")).to_have_count(7)
        settle(page)
        button(page, "Rename").click()
        page.get_by_role("textbox", name="Name").fill(name)
        button(page, "Save").click()
        expect(page.locator(".tl-run .tl-name").first).to_have_text(name)
    with server:
        page.goto(f"{server.url}/compare")
        wait_for_charts(page)
        ticks = page.locator(".st-key-chart-compression .ytick").all_text_contents()
        assert ticks[0].startswith("=<b>粗</b> **x** $a$")
        assert {"BPE 900", "BPE 8,000"} <= set(ticks)
        typed = "**粗**$a$->![x](y)<s>"
        assert "".join(rows_without_badges(type_sentence(page, typed))) == typed
        assert f"\n'{name}," in download(page, "CSV").path().read_text("utf-8-sig")
    assert "Traceback" not in server.log()


def rows_without_badges(rows):
    return row_texts(rows, 1, "> span")


def test_cancel_and_a_killed_process(page, server):
    page.goto(server.url)
    page.get_by_text("Chinese", exact=True).click()
    worker = start_held_training(page, server)
    button(page, "Cancel").click()
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    worker.wait(30)
    button(page, "Try again").click()
    hold_worker(server).kill()
    expect(page.get_by_role("alert")).to_contain_text("stopped before it finished")
    button(page, "Try again").click()
    wait_for_charts(page)
