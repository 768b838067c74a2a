import csv

from support import SAMPLES, documents
from tokenizer_app.workspace import runs
from tokenizer_core import train
from workspace_support import added

TICKETS = [f"{text.strip()} 回电13957102846" for text in documents()[:200]]


def test_a_leak_shows_beside_verified_and_can_be_removed(visitor):
    added(visitor.workspace, "\n".join(TICKETS).encode())
    runs.add(visitor.workspace, "0" * 16, runs.PRETRAINED, train(TICKETS, digit_group=16), None, 0)
    visitor.open("export", tokenizer="0" * 16)
    assert "Verified" in visitor.text("tl-success")
    assert "The audit fails: Personal data" in visitor.text("tl-error")
    visitor.press("See the audit")
    visitor.go_to("inspect")
    assert "13957102846" in visitor.texts("tl-check")[0]
    assert b"13957102846" not in visitor.download("Report")
    visitor.press("Remove these tokens")
    assert visitor.texts("tl-error") == []
    assert "13957102846" not in visitor.text("tl-check")


def test_the_diff_and_the_vocabularys_search(trained_visitor):
    visitor = trained_visitor
    visitor.open("inspect", view="diff")
    visitor.choose("Compared with", "Unigram 8,000")
    assert int(visitor.row("In both,")[1].replace(",", "")) > 0
    assert visitor.texts("tl-rows")
    visitor.open("inspect", view="vocabulary")
    visitor.set("Search", "模型")
    assert next(iter(visitor.app.dataframe[0].value["Token"])) == "模型"
    visitor.set("Regular expression", True)
    visitor.set("Search", "^模.$")
    rows = list(csv.DictReader(visitor.download("CSV")().decode("utf-8-sig").splitlines()))
    assert rows[0]["text"] == "模型"
    assert {len(row["text"]) for row in rows} == {2}
    visitor.set("Search", "(")
    assert "not a regular expression" in visitor.text("tl-error")


def test_lengths_are_those_of_whole_files(visitor):
    visitor.open()
    visitor.add_corpus(SAMPLES / "news.txt", SAMPLES / "chat.txt")
    visitor.press("Train and compare")
    visitor.open_tab("Lengths")
    assert visitor.row("Documents too long")[1] == "2 (100.00%)"
    assert visitor.figure("lengths")["data"]
