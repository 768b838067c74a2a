import io

from openpyxl import Workbook

from support import json_of, trained


def test_a_file_that_is_no_dictionary(trained_visitor, write):
    visitor = trained_visitor
    visitor.open("train")
    Workbook().save(office := io.BytesIO())
    visitor.upload("Or a dictionary file", write("words.docx", office.getvalue()))
    assert "words.docx" in visitor.text("tl-error")
    assert len(visitor.texts("tl-run")) == 4


def test_what_is_imported_is_selected_and_needs_no_corpus(visitor, write):
    visitor.open("inspect")
    for name, kind in (("first.json", "bpe"), ("second.json", "char")):
        visitor.import_files(write(name, json_of(trained(kind))))
        assert visitor.chosen("Tokenizer") == name
        assert visitor.toasts == ["The tokenizer was added, and is selected."]
    visitor.set("Name", "mine")
    visitor.press("Save")
    assert visitor.chosen("Tokenizer") == "mine"
    visitor.go_to("train")
    assert visitor.texts("tl-name") == ["first.json", "mine"]
    visitor.press("Delete run")
    assert visitor.texts("tl-name") == ["mine"]


def test_a_failed_import_leaves_the_selection(trained_visitor, write):
    visitor = trained_visitor
    visitor.open("inspect")
    visitor.choose("Tokenizer", "Unigram 8,000")
    visitor.import_files(write("tokenizer.json", "{}"))
    assert visitor.texts("tl-error")
    assert visitor.chosen("Tokenizer") == "Unigram 8,000"


def test_options_show_when_folded_and_stay_with_their_corpus(trained_visitor, write):
    visitor = trained_visitor
    visitor.open("train")
    assert (visitor.texts("tl-set"), "asked for" in visitor.all_text) == ([], False)
    visitor.set("Lower case", True)
    visitor.control("Special tokens", "text_area").set_value("<unk>, <s>，</s>\n<a,b>")
    visitor.run()
    assert visitor.texts("tl-marked") == ["special tokens <unk> <s> </s> <a,b>", "lower case"]
    visitor.go_to("corpus")
    visitor.add_corpus(write("other.txt", "别的语料。\n" * 9))
    visitor.go_to("train")
    assert visitor.texts("tl-set") == []
