from dataclasses import replace

from transformers import AutoTokenizer

from support import documents, json_of, manual_lines
from tokenizer_app.workspace import corpora, extensions, runs
from tokenizer_app.workspace.adapting_jobs import PruneJob
from tokenizer_core import TrainOptions, train
from tokenizer_core.base.progress import silent
from workspace_support import added


def english_base():
    return train(manual_lines(), "byte-bpe", TrainOptions(vocab_size=1000))


def test_pruning_and_then_adding_tokens(visitor, write, tmp_path):
    added(visitor.workspace)
    visitor.open("extend")
    visitor.import_files(write("english.json", json_of(english_base())))
    assert visitor.chosen("Base") == "english.json"
    visitor.choose("Change", "Remove tokens")
    assert visitor.control("Tokens to keep").value == 500
    visitor.set("Tokens to keep", 1000)
    assert visitor.controls("Prune") == []
    visitor.set("Tokens to keep", 0)
    visitor.press("Prune")
    assert "needs 260 tokens" in visitor.text("tl-error")
    visitor.set("Tokens to keep", 500)
    assert visitor.texts("tl-error") == []
    visitor.press("Prune")
    assert "500 of 1,000 tokens are gone" in visitor.text("tl-headline")
    assert "then pruned on all of the corpus" in visitor.text("tl-reasons")
    visitor.set("Hidden size", 64)
    assert "32,000" in visitor.row("Parameters saved")[2]
    visitor.download_zip().extractall(tmp_path / "out")
    assert len(AutoTokenizer.from_pretrained(tmp_path / "out")) == 500

    visitor.press("Add tokens to it")
    assert visitor.chosen("Base") == "english.json -500"
    visitor.set("Tokens to add", 500)
    visitor.press("Extend")
    assert visitor.row("Vocabulary size")[1:3] == ["500", "1,000"]
    assert visitor.text("tl-headline").startswith("Download Continued: your text takes")
    assert visitor.control("Test sentence").value in "".join(documents())

    visitor.go_to("corpus")
    visitor.add_corpus(write("other.txt", "别的语料。\n" * 9))
    visitor.go_to("extend")
    assert any(name.startswith("english.json -500") for name in visitor.control("Base").options)


def test_a_pruned_run_is_compared_only_on_text_that_it_was_not_pruned_on(visitor):
    space = visitor.workspace
    corpus, base_id = added(space), "0123456789abcdef"
    base = english_base()
    base.name = "base"
    runs.add(space, base_id, runs.PRETRAINED, base, None, 0)
    request = extensions.PruningRequest(corpus.id, base_id, 500)
    PruneJob(corpus=corpus.id, steps=("prune",), request=request).run(space, silent)

    def picked():
        control = visitor.control("Tokenizers")
        return {control.options[index] for index in control.indices}

    visitor.open("languages")
    assert picked() == {"base", "base -500"}
    visitor.open("compare")
    assert picked() == {"base"}
    test = added(space, "\n".join(manual_lines()[:50]).encode(), "test.txt", role="test")
    corpora.save(space, replace(corpus, test=test.id))
    visitor.reload()
    assert picked() == {"base", "base -500"}
