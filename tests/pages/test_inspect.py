import json

from support import ROOT, json_of, trained
from tokenizer_core.formats.registry import FORMATS


def sentencepiece_model():
    return FORMATS["sentencepiece"].files(trained("bpe").definition)["tokenizer.model"]


def test_inspect_shows_what_the_model_gets(visitor, write):
    visitor.open("inspect")
    visitor.import_files(write("bert.json", json_of(trained("wordpiece", lowercase=True))))
    batch = "我[MASK]你\n今天|||明天" + "\n好" * 16
    visitor.set("A sentence a line; write a pair as first ||| second", batch)
    assert "first 16 of these 18 lines" in visitor.text("tl-warning")
    assert "今天[SEP]明天[SEP]" in visitor.texts("tl-input", "//thead")[1]
    assert visitor.texts("tl-stages", "//td[last()]")[:3] == ["我[MASK]你"] * 3
    assert "[MASK]" in visitor.text("tl-decoded")

    visitor.import_files(write("pieces.model", sentencepiece_model()))
    assert "[SEP]" not in visitor.texts("tl-input", "//thead")[1]
    visitor.choose("View", "How it got there")
    visitor.set("A word", "北京龘")
    tokens = trained("bpe").encode("北京龘").tokens
    assert len(tokens) == 4
    last_cell = "//tbody/tr[last()]/td[last()]//*[contains(@class, 'tl-unit')]"
    assert visitor.texts("tl-merges", last_cell) == tokens


def test_a_broken_file_is_explained_and_a_good_one_converts(visitor, write):
    visitor.open("inspect")
    model = {"vocab": {"好": 0, "书": 1, "好书": 2}, "merges": ["好 书"]}
    panics = json.dumps({"model": {"type": "BPE", "continuing_subword_prefix": "##", **model}})
    visitor.import_files(write("broken.json", panics))
    assert "broken.json is not a usable tokenizer" in visitor.text("tl-error")
    visitor.import_files(write("mine.json", json_of(trained("byte-bpe"))))
    assert visitor.texts("tl-input")
    visitor.go_to("compare")
    visitor.set("Test sentence", "我爱北京")
    assert "".join(visitor.texts("tl-token", "/self::*[@data-row='1']/span")) == "我爱北京"
    visitor.go_to("export")
    visitor.choose("Where is it going?", "tiktoken")
    assert "reloaded in tiktoken" in visitor.text("tl-success")


def test_a_folders_files_are_imported_together_and_notes_are_shown(visitor):
    folder = ROOT / "tests" / "pretrained"
    names = ("bpe.codes", "vocab.txt", "tokenizer_config.json")
    visitor.open("inspect")
    visitor.import_files(*(folder / "phobert" / name for name in names))
    assert "<s>" in visitor.texts("tl-input", "//thead")[0]
    visitor.import_files(folder / "bpe_dropout" / "tokenizer.json")
    assert "dropout of 0.3 was turned off" in visitor.text("tl-warning")


def test_two_tokenizers_or_a_name_with_a_file_are_refused(visitor, write):
    bytes_json = write("tokenizer.json", json_of(trained("byte-bpe")))
    visitor.open("inspect")
    visitor.import_files(bytes_json, write("other.model", sentencepiece_model()))
    assert "are of two tokenizers" in visitor.text("tl-error")
    visitor.press("Dismiss")
    assert visitor.texts("tl-error") == []
    visitor.press("Add it")
    assert "nothing to add" in visitor.text("tl-error")
    visitor.set("A Hugging Face name or address", "openai-community/gpt2")
    visitor.import_files(bytes_json)
    assert "both a name and a file" in visitor.text("tl-error")
