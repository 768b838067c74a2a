import json

from playwright.sync_api import expect

from driver import (
    bring_files,
    button,
    go_to,
    new_page,
    row_texts,
    type_sentence,
    unfold,
    wait_for_charts,
)
from support import ROOT, json_of, pretrained, trained

BERT = "distilbert/distilbert-base-uncased"


def test_a_pretrained_tokenizer_is_inspected_and_compared_with_trained_ones(page, server):
    pretrained(BERT)
    page.goto(f"{server.url}/compare")
    button(page, "Bring a tokenizer").click()
    page.get_by_role("combobox", name="A Hugging Face name").fill(
        f"https://huggingface.co/{BERT}/tree/main"
    )
    page.keyboard.press("Enter")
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


def test_a_broken_file_is_explained_and_a_good_one_converts(page, server, write):
    page.goto(f"{server.url}/inspect")
    model = {"vocab": {"好": 0, "书": 1, "好书": 2}, "merges": ["好 书"]}
    panics = json.dumps({"model": {"type": "BPE", "continuing_subword_prefix": "##", **model}})
    bring_files(page, write("broken.json", panics))
    expect(page.get_by_role("alert")).to_contain_text("broken.json is not a usable tokenizer")
    bring_files(page, write("mine.json", json_of(trained("byte-bpe"))))
    expect(page.locator(".tl-input").first).to_be_visible()
    go_to(page, "Compare")
    assert "".join(row_texts(type_sentence(page, "我爱北京"), 1, "> span")) == "我爱北京"
    go_to(page, "Export")
    page.get_by_text("tiktoken", exact=True).click()
    expect(page.locator(".tl-success")).to_contain_text("reloaded in tiktoken")


def test_the_language_survives_the_reruns_of_a_job(browser, server, write):
    page = new_page(browser, locale="zh-CN")
    page.goto(f"{server.url}/languages")
    bring_files(page, write("mine.json", json_of(trained("bpe"))), labels=("导入分词器", "导入"))
    expect(page.locator(".tl-info").last).to_contain_text("行平行文本上评测")
    expect(page.get_by_role("radio", name="中文")).to_be_checked()


def test_a_folders_files_are_brought_together_and_notes_are_shown(page, server):
    folder = ROOT / "tests" / "foreign"
    page.goto(f"{server.url}/inspect")
    bring_files(
        page,
        *(
            folder / "phobert" / name
            for name in ("bpe.codes", "vocab.txt", "tokenizer_config.json")
        ),
    )
    expect(page.locator(".tl-input thead").first).to_contain_text("<s>")
    bring_files(page, folder / "bpe_dropout" / "tokenizer.json")
    expect(page.locator(".tl-warning")).to_contain_text("dropout of 0.3 was turned off")
