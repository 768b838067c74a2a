import gzip
import json

import pytest

from support import INPUTS, SAMPLE_CORPORA, SAMPLES, spliced


def test_a_test_file_is_read_with_the_chosen_fields(visitor, write, toklab):
    def table(name, sample):
        lines = [line for line in (SAMPLES / sample).read_text("utf-8").split("\n") if line]
        records = [{"title": line[:9], "text": line} for line in lines]
        return write(name, "\n".join(map(json.dumps, records)))

    def assert_as_on_the_command_line(*fields):
        flags = [word for field in fields for word in ("--text-field", field)]
        expected = toklab("compare", corpus, "--test", test, "--kinds", "char", "--json", *flags)
        said = f"characters of test.jsonl. Text taken from: {', '.join(fields)}"
        assert said in visitor.all_text
        char = json.loads(visitor.download("JSON"))["tokenizers"][0]
        assert characters(char) == characters(expected["tokenizers"][0])

    def characters(row):
        return round(row["tokens"] * row["chars_per_token"])

    corpus = table("corpus.jsonl", "news.txt")
    test = table("test.jsonl", "science.txt")
    visitor.open()
    visitor.add_corpus(corpus)
    assert "Text taken from: title, text" in visitor.texts("tl-caption")
    visitor.choose("Text fields", "title")
    visitor.read_again()
    assert "Text taken from: title" in visitor.texts("tl-caption")
    visitor.press("Train and compare")
    visitor.upload("Your own test file", test)
    assert_as_on_the_command_line("title")

    visitor.go_to("corpus")  # The test file stays, and follows a later change of the fields.
    visitor.choose("Text fields", "text")
    visitor.read_again()
    assert "Text taken from: title, text" in visitor.texts("tl-caption")
    visitor.press("Train and compare")
    assert_as_on_the_command_line("title", "text")


@pytest.mark.full
def test_files_that_are_no_test_text(trained_visitor, write):
    visitor = trained_visitor
    visitor.open("compare")
    visitor.upload("Your own test file", INPUTS / "picture.txt")
    assert "not a text file" in visitor.text("tl-error")
    visitor.upload("A gold file for word F1", SAMPLES / "news.txt")
    assert "no spaces between words" in visitor.texts("tl-error")[1]
    # This one starts well, so its fault is only found when it is measured.
    packed = gzip.compress(spliced(3_000_000).encode(), 1)
    visitor.upload("Your own test file", write("broken.txt.gz", packed[:-200_000] + bytes(200_000)))
    assert visitor.control("Try again")
    visitor.open("export")
    assert "Verified" in visitor.text("tl-success")


def test_an_english_corpus_is_offered_no_chinese_examples(visitor):
    visitor.open()
    visitor.add_corpus(SAMPLE_CORPORA / "languages" / "en.txt")
    visitor.press("Train and compare")
    examples = visitor.control("Examples").options
    assert "Long words" in examples
    assert "南京市长江大桥" not in "".join([*examples, visitor.all_text])


def test_the_sample_teaches_with_no_warning(trained_visitor):
    visitor = trained_visitor
    visitor.open("compare")
    rows = {row["kind"]: row for row in json.loads(visitor.download("JSON"))["tokenizers"]}
    assert rows["bpe"]["chars_per_token"] > 1.5
    assert rows["word"]["oov_rate"] < 0.15
    assert visitor.texts("tl-warning") == []
    assert "Joins frequent pairs" in visitor.text("tl-label")


def test_export_hands_over_the_pick(trained_visitor):
    visitor = trained_visitor
    visitor.open("compare")
    visitor.set("Hidden size", 128)
    visitor.set("Layers", 1)
    assert visitor.text("tl-headline").startswith("Pick Character")
    visitor.go_to("export")
    assert visitor.chosen("Tokenizer").startswith("Character")


def test_train_and_compare_shows_runs_that_were_cleared(trained_visitor):
    visitor = trained_visitor
    visitor.open("compare")
    visitor.set("Tokenizers", [])
    visitor.go_to("corpus")
    visitor.press("Train and compare")
    assert len(visitor.control("Tokenizers").value) == 4
