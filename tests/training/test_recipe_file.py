import os
import shutil
import sys
import tomllib
from dataclasses import replace

import fsspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import SAMPLES, folder_bytes, json_of, spliced
from tokenizer_core import (
    Corpus,
    InputError,
    Recipe,
    Source,
    TrainingWarning,
    compare,
    export,
    load,
    train,
)
from tokenizer_core.corpus.files import without_credentials
from tokenizer_core.training import trainer
from tokenizer_core.training.counts import Counting

RECIPE = """\
kind = "bpe"
vocab_size = 2000
terms = "terms.txt"

[[source]]
name = "新闻"
path = "data/news.txt"
share = 70
drop_containing = ["张三的私事"]

[[source]]
path = ["data/chat.txt", "data/fiction.txt"]
share = 30
"""
CANDIDATES = """
[[candidate]]
name = "small"
vocab_size = 1500

[[candidate]]
name = "as at the top"

[[candidate]]
name = "single digits"
kind = "byte-bpe"
digit_group = 1
"""


@pytest.fixture
def recipe(write, tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "project/data")
    write("project/terms.txt", "自注意力\n")
    return write("project/mine.toml", RECIPE)


def test_a_recipe_trains_as_its_keywords_would(recipe, toklab, tmp_path):
    data = recipe.parent / "data"
    sources = [
        Source(data / "news.txt", share=70, drop_containing="张三的私事"),
        Source([data / "chat.txt", data / "fiction.txt"], share=30),
    ]
    expected = train(sources, "bpe", vocab_size=2000, terms=["自注意力"])
    found = toklab("train", "--recipe", recipe, "--out", tmp_path / "out", "--json")
    assert [each["name"] for each in found["sources"]] == ["新闻", "chat"]
    assert (tmp_path / "out/tokenizer.json").read_text("utf-8") == json_of(expected)


def test_flags_override_the_file(recipe, toklab, tmp_path):
    flags = ["--vocab-size=1800", "--kind=unigram", "--share=chat=70", "--json"]
    found = toklab("train", "--recipe", recipe, "--out", tmp_path / "out", *flags)
    assert (found["kind"], found["vocab_size"]) == ("unigram", 1800)
    assert [each["share"] for each in found["sources"]] == pytest.approx([0.5, 0.5])


def test_the_trained_folder_repeats_itself_after_a_move(recipe, toklab, tmp_path):
    toklab("train", "--recipe", recipe, "--out", recipe.parent / "first")
    moved = recipe.parent.rename(tmp_path / "elsewhere")
    (moved / "terms.txt").unlink()
    toklab("train", "--recipe", moved / "first/recipe.toml", "--out", moved / "second")
    assert "not the text" not in toklab.notes
    assert folder_bytes(moved / "second") == folder_bytes(moved / "first")
    assert tmp_path.name not in (moved / "first/recipe.toml").read_text("utf-8")


def test_a_changed_file_is_named(recipe):
    train(Recipe.load(recipe)).save(recipe.parent / "out")
    with (recipe.parent / "data/chat.txt").open("a") as file:
        file.write("one more line\n")
    with pytest.warns(TrainingWarning, match=r"changed \(1\): chat.txt"):
        train(Recipe.load(recipe.parent / "out/recipe.toml"))


@pytest.mark.parametrize("shares", [{}, {"large": 50, "small": 50}])
def test_a_recipe_draws_its_sample_again_in_other_memory(write, tmp_path, monkeypatch, shares):
    files = [write("large.txt", spliced(400_000)), write("small.txt", spliced(40_000, seed=1))]
    corpus = Corpus(files, shares=shares)
    table_limits = trainer.table_limits
    with monkeypatch.context() as patch:
        patch.setattr(
            trainer, "table_limits", lambda *given: dict.fromkeys(table_limits(*given), 200_000)
        )
        sampled = train(corpus, vocab_size=3000)
    assert sampled.provenance.sampled
    assert sampled.recipe.sample.one_in.get("small", 1) == 1
    sampled.save(tmp_path / "out")
    again = Recipe.load(tmp_path / "out/recipe.toml")
    assert json_of(train(again)) == json_of(sampled) != json_of(train(corpus, vocab_size=3000))
    assert not train(again, vocab_size=2900).provenance.sampled


def test_no_export_holds_the_recipe_or_its_private_text(recipe, toklab, tmp_path):
    tokenizer = train(Recipe.load(recipe))
    tokenizer.save(tmp_path / "saved")
    assert "张三的私事" in (tmp_path / "saved/recipe.toml").read_text("utf-8")
    export(tokenizer, tmp_path / "direct", "sentencepiece")
    toklab("export", tmp_path / "saved", "--format=sentencepiece", "--out", tmp_path / "later")
    for folder in ("direct", "later"):
        files = folder_bytes(tmp_path / folder)
        assert "recipe.toml" not in files
        assert not any("张三的私事".encode() in content for content in files.values())


def test_a_url_loses_its_credentials(tmp_path):
    url = "https://user:hunter2@example.org/corpus/zh.txt?token=secret#part"
    Recipe(sources=[Source(url)]).save(tmp_path / "r.toml")
    (source,) = tomllib.loads((tmp_path / "r.toml").read_text("utf-8"))["source"]
    assert source == {"path": "https://example.org/corpus/zh.txt"}


def test_a_recipe_of_a_url_repeats(tmp_path):
    with fsspec.open("memory://recipes/news.txt", "wb") as file:
        file.write((SAMPLES / "news.txt").read_bytes())
    first = train(Corpus("memory://recipes/news.txt"), vocab_size=1500)
    first.save(tmp_path / "out")
    assert json_of(train(Recipe.load(tmp_path / "out/recipe.toml"))) == json_of(first)


def test_candidates_are_compared_with_each_table_counted_once(recipe, toklab, monkeypatch):
    recipe.write_text(RECIPE + CANDIDATES, "utf-8")
    plans = []
    monkeypatch.setattr(trainer, "Counting", lambda plan: plans.append(plan) or Counting(plan))
    loaded = Recipe.load(recipe)
    comparison = compare(loaded)
    assert [(row["name"], row["kind"], row["vocab_size"]) for row in comparison.rows] == [
        ("small", "bpe", 1500),
        ("as at the top", "bpe", 2000),
        ("single digits", "byte-bpe", 2000),
    ]
    (plan,) = plans
    assert len(set(plan.pre_tokenizers)) == 4  # Characters, terms, and one for each kind.
    alone = compare(loaded.candidate("single digits"), ["byte-bpe"])
    assert json_of(alone.tokenizers["byte-bpe"]) == json_of(comparison.tokenizers["single digits"])

    out = recipe.parent / "out"
    found = toklab("train", "--recipe", recipe, "--candidate=small", "--out", out, "--json")
    assert found["vocab_size"] == 1500
    assert "small" in toklab("train", "--recipe", recipe, "--candidate=smal", "--out", out, fails=1)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("vocab_size", "vocab_sise", "'vocab_sise'.*vocab_size"),
        ("share = 70", "shar = 70", "'shar'.*share"),
        ("share = 70", "vocab_size = 70", "at the top of the file"),
        ('kind = "bpe"', "drop_empty = true", r"under a \[\[source\]\]"),
        ('"bpe"', '"bpee"', "bpe"),
        ("2000", '"2000"', "vocab_size cannot be.*whole number"),
        ("share = 70", "share = -1", "A share cannot be"),
        ('"bpe"', "“bpe”", "not valid TOML.*line 1.*straight quotes"),
        ('name = "新闻"', 'name = "chat"', "Two sources are named"),
        ("data/news.txt", "data/gone.txt", "gone.txt"),
        ("terms.txt", "gone.txt", "gone.txt"),
    ],
)
def test_a_mistake_is_named(recipe, old, new, said):
    recipe.write_text(RECIPE.replace(old, new), "utf-8")
    with pytest.raises(InputError, match=said):
        train(Recipe.load(recipe))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_a_recipe_as_notepad_saves_it(recipe, encoding):
    clean = Recipe.load(recipe)
    recipe.write_bytes(RECIPE.replace("\n", "\r\n").encode(encoding))
    assert Recipe.load(recipe) == clean


_NAMES = st.text(min_size=1, max_size=8).map(str.strip).filter(bool)
_SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "kind": st.sampled_from(["bpe", "unigram", "word"]),
        "vocab_size": st.integers(300, 10**6),
        "character_coverage": st.floats(0.5, 1),
        "terms": st.lists(_NAMES, max_size=3),
        "symbols": st.lists(st.sampled_from(['a"b', "\\n", "<sep>"]), unique=True),
        "nfkc": st.booleans(),
        "fallback": st.booleans(),
        "chat_template": st.sampled_from(["chatml", "{{ messages[0]['content'] }}\r\n'''"]),
    },
)
_SOURCE = st.fixed_dictionaries(
    {"name": _NAMES},
    optional={
        "share": st.floats(0, 100),
        "drop_containing": st.lists(_NAMES, max_size=2),
        "language_names": st.dictionaries(_NAMES, _NAMES, max_size=2),
        "document": st.just("line"),
    },
)


@given(_SETTINGS, st.lists(_SOURCE, max_size=3), st.dictionaries(_NAMES, _SETTINGS, max_size=2))
def test_a_recipe_goes_to_toml_and_back(tmp_path, settings, sources, candidates):
    recipe = Recipe(
        sources=[Source(tmp_path / "data" / "a b.txt", **each) for each in sources],
        candidates=[{"name": name, **each} for name, each in candidates.items()],
        **settings,
    )
    recipe.save(tmp_path / "deep/recipe.toml")
    assert Recipe.load(tmp_path / "deep/recipe.toml") == recipe


def test_a_corpus_beside_the_recipe_says_where_a_source_is_now(recipe, toklab, write, tmp_path):
    named = replace(Recipe.load(recipe), terms=())
    named.save(recipe)
    other = write("full/chat.txt", "新的文本。" * 2000)
    found = toklab("train", other, "--recipe", recipe, "--out", tmp_path / "out", "--json")
    assert found["sources"][1] == {
        "name": "chat",
        "characters": 10_000,
        "share": pytest.approx(0.3),
    }


@pytest.mark.skipif(sys.platform != "linux", reason="Only there can a name be any bytes.")
def test_a_file_that_is_named_in_gbk(toklab, write, tmp_path):
    text = write(os.fsdecode("课程.txt".encode("gbk")), "新的文本。" * 2000)
    first, second = tmp_path / "first", tmp_path / "second"
    toklab("train", text, "--out", first)
    assert 'path = "../课程.txt"' in (first / "recipe.toml").read_text("utf-8")
    toklab("train", text, "--recipe", first / "recipe.toml", "--out", second)
    assert folder_bytes(second) == folder_bytes(first)


def test_a_users_own_recipe_in_the_output_folder_is_kept(recipe, toklab):
    own = recipe.rename(recipe.with_name("recipe.toml"))
    assert "recipe.toml" in toklab("train", "--recipe", own, "--out", own.parent, fails=True)
    assert own.read_text("utf-8") == RECIPE


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("ftp://user:ab/cd@localhost/a.txt", "ftp://localhost/a.txt"),
        ("sftp://user:hunter#2@localhost:22/a.txt", "sftp://localhost:22/a.txt"),
        ("http://localhost:80/@scope/a.txt?key=1", "http://localhost:80/@scope/a.txt"),
    ],
)
def test_a_password_goes_whatever_it_holds(url, kept):
    assert without_credentials(url) == kept


def test_an_archive_in_a_chained_url_is_relative(tmp_path):
    recipe = Recipe(sources=[Source(f"zip://a.txt::{tmp_path / 'data.zip'}")])
    recipe.save(tmp_path / "recipe.toml")
    assert "zip://a.txt::data.zip" in (tmp_path / "recipe.toml").read_text("utf-8")
    assert Recipe.load(tmp_path / "recipe.toml") == recipe


def test_an_override_reaches_a_candidate_alike_in_compare_and_train():
    recipe = Recipe(shares={"a": 70, "b": 30}, candidates=[{"name": "x", "shares": {"b": 90}}])
    compared = recipe.changed(shares={"a": 50}).candidate("x")
    assert dict(compared.shares) == {"a": 50, "b": 90}
    assert compared == recipe.candidate("x").changed(shares={"a": 50})


def test_a_candidate_is_named_for_its_file_and_not_its_folder(tmp_path):
    (candidate,) = Recipe(candidates=[{"terms": tmp_path / "legal.txt"}]).candidates
    assert candidate["name"] == "terms=legal.txt"


def test_a_flag_applies_before_a_candidate_drops_what_its_kind_lacks(toklab, write, tmp_path):
    write("a.txt", "北京上海\n" * 9)
    recipe = write("r.toml", 'terms = ["广州"]\n[[candidate]]\nname = "w"\nkind = "wordpiece"')
    options = ["--recipe", recipe, "--candidate=w", "--kind=bpe", "--out", tmp_path / "out"]
    toklab("train", tmp_path / "a.txt", *options)
    assert "广州" in load(tmp_path / "out").get_vocab()


def test_a_notebooks_numbers_and_columns():
    assert Recipe(vocab_size=np.int64(600)).to_toml(None) == Recipe(vocab_size=6e2).to_toml(None)
    with pytest.raises(InputError, match="vocab_size must be a whole number"):
        Recipe(vocab_size="600")
    sources = [Source(pd.Series([text]), name=text) for text in ("a", "b")]
    corpus = Corpus(sources, shares=pd.Series({"a": 70, "b": 30}))
    assert (list(corpus), corpus.shares) == (["a", "b"], {"a": 70, "b": 30})
