import pytest

from driver import (
    button,
    expect,
    go_to,
    import_files,
    new_page,
    type_sentence,
    unfold,
    wait_for_charts,
)
from support import json_of, pretrained, trained

BERT = "distilbert/distilbert-base-uncased"


@pytest.mark.full
def test_a_pretrained_tokenizer_is_inspected_and_compared_with_trained_ones(page, server):
    pretrained(BERT)
    page.goto(f"{server.url}/compare")
    button(page, "Import a tokenizer").click()
    page.get_by_role("textbox", name="A Hugging Face name").fill(
        f"https://huggingface.co/{BERT}/tree/main"
    )
    button(page, "Add it").click()
    rows = type_sentence(page, "马高食香")
    expect(rows.locator(".tl-lost")).to_have_text("马")

    go_to(page, "Inspect")
    batch = page.get_by_role("textbox", name="A sentence a line")
    batch.fill("马高食香\n今天天气很好。 ||| Nice weather.")
    batch.blur()
    table = page.locator(".tl-input").first
    expect(table.locator("thead")).to_contain_text("[CLS][UNK]高食香[SEP][PAD]")
    assert table.locator("tbody tr").first.locator("td").all_text_contents()[1:7] == [
        "101",
        "100",
        "1981",
        "1978",
        "1979",
        "102",
    ]
    page.get_by_role("radio", name="Vocabulary").click()
    expect(page.locator(".tl-found")).to_have_text("30,522 tokens")
    page.get_by_role("textbox", name="Search").fill("高")
    expect(page.locator(".tl-found")).to_have_text("2 tokens")
    page.get_by_text("Can never be produced").click()
    expect(page.locator(".tl-found")).to_have_text("1 token")
    page.get_by_role("radio", name="How it got there").click()
    unfold(page, "The classic example")
    expect(page.locator(".tl-merges tr").last).to_contain_text("lowest")
    page.get_by_role("radio", name="Files").click()
    expect(page.get_by_role("cell", name="vocab.txt")).to_be_visible()

    go_to(page, "Corpus")
    page.get_by_text("Chinese", exact=True).click()
    button(page, "Train and compare").click()
    expect(page.locator(".tl-warning")).to_contain_text(f"{BERT} loses")
    wait_for_charts(page)
    expect(page.locator(".st-key-chart-compression .ytick")).to_have_count(5)


@pytest.mark.full
def test_the_language_survives_the_reruns_of_a_job(browser, server, write):
    page = new_page(browser, locale="zh-CN")
    page.goto(f"{server.url}/languages")
    import_files(page, write("mine.json", json_of(trained("bpe"))), labels=("导入分词器", "导入"))
    expect(page.locator(".tl-reasons")).to_contain_text("行平行文本上评测")
    expect(page.get_by_role("radio", name="中文")).to_be_checked()
