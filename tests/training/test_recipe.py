import builtins
import io
import os
from dataclasses import replace

import pytest

from support import SAMPLES, documents, json_of
from tokenizer_core import Corpus, InputError, TrainOptions, compare, train
from tokenizer_core.base import storage
from tokenizer_core.training import options as options_module
from tokenizer_core.training.recipe import KINDS, Recipe, recipes_of


def test_making_one_reads_no_file_and_calls_no_hub(monkeypatch, tmp_path):
    def refuse(*arguments, **_):
        raise AssertionError(arguments)

    with monkeypatch.context() as patch:
        for owner, name in (
            (options_module, "load"),
            (builtins, "open"),
            (io, "open"),
            (os, "stat"),
        ):
            patch.setattr(owner, name, refuse)
        options = TrainOptions(like="some/model", chat_template=tmp_path / "chat.jinja")
        recipe = Recipe.of("byte-bpe", options)
    assert (recipe.like, recipe.chat_template) == ("some/model", tmp_path / "chat.jinja")


def test_files_are_read_when_training_starts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = TrainOptions(chat_template=tmp_path / "chatml")
    with pytest.raises(InputError, match="There is no chat template"):
        train(["好"], "bpe", options)
    (tmp_path / "chatml").write_text("{{ messages[0].content }}")
    assert recipes_of(["bpe"], options)[0].chat_template == "{{ messages[0].content }}"


def test_a_path_that_looks_like_jinja_is_still_a_path(write):
    options = TrainOptions(chat_template=write("{{project}}/chat.jinja", "{{ messages }}"))
    assert options.resolved().chat_template == "{{ messages }}"


def test_a_clash_of_tokens_that_only_one_kind_has_fails_only_that_kind():
    options = TrainOptions(vocab_size=300, like="gpt2", symbols=["<s>"])
    found = compare(["好书", "书好"], ["char", "byte-bpe"], options)
    assert list(found.tokenizers) == ["byte-bpe"]
    assert found.warnings[0].startswith("char failed. '<s>' is listed twice")


def test_an_option_that_the_kind_would_ignore_is_refused():
    with pytest.raises(InputError, match="digit_group does nothing for char"):
        train(["text"], Recipe(kind="char", digit_group=2))


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_stored_whole(kind):
    options = TrainOptions(
        dictionary=["绝绝子 9"], word_guided=True, chat_template="{{ messages }}", symbols=["<br>"]
    )
    recipe = Recipe.of(kind, options)
    assert storage.loads(storage.dumps(recipe), Recipe, "recipe.json") == recipe


def test_its_summary_quotes_neither_dictionary_nor_template():
    recipe = Recipe(kind="word", dictionary=["绝绝子"], chat_template="{{ 'secret' }}")
    summary = recipe.summary(900)
    assert (summary["dictionary"], summary["chat_template"]) == (1, "custom")


def test_kinds_share_a_table_exactly_when_they_split_alike():
    options = TrainOptions(digit_group=2)
    split = {kind: Recipe.of(kind, options).pre_tokenizer for kind in KINDS}
    assert split["bpe"] == split["unigram"] == split["wordpiece"]
    assert split["char"] == split["byte"]
    assert len(set(split.values())) == 5
    assert Recipe(kind="bpe").pre_tokenizer != split["bpe"]


@pytest.mark.parametrize("kind", ["classic-bpe", "word"])
def test_a_kind_beside_others_is_what_it_is_alone(kind):
    options = TrainOptions(vocab_size=3000, symbols=["我们"], word_guided=True)
    together = compare(documents(), ["bpe", kind], options, test=["好"]).tokenizers[kind]
    assert json_of(together) == json_of(train(documents(), kind, Recipe.of(kind, options)))


def test_weighing_languages_leaves_the_corpus_as_it_is():
    corpus = Corpus(SAMPLES)
    before = replace(corpus.options)
    seen = []
    train(
        corpus, "char", TrainOptions(temperature=2), progress=lambda *_: seen.append(corpus.options)
    )
    assert set(seen) == {before}
