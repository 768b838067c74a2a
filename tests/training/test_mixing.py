"""Training with shares. The reference is a corpus in which the text is really repeated."""

import random
import warnings

import pytest

from support import json_of, manual_lines, spliced
from tokenizer_core import Corpus, InputError, Source, TrainingWarning, compare, evaluate, train
from tokenizer_core.base.progress import silent
from tokenizer_core.base.resources import Resources
from tokenizer_core.corpus.holdout import Holdout, by_source
from tokenizer_core.training.recipe import Recipe
from tokenizer_core.training.trainer import TrainingRequest


def words(letters, count, seed=0):
    """Lines of ten words, 50 characters each."""
    generator = random.Random(seed)
    pool = ["".join(generator.choices(letters, k=4)) for _ in range(300)]
    weights = [1 / rank for rank in range(1, 301)]
    return "".join(" ".join(generator.choices(pool, weights, k=10)) + "\n" for _ in range(count))


@pytest.fixture
def two(write):
    """The first source is four times the second."""
    return [write("latin.txt", words("abcdef", 2000)), write("greek.txt", words("αβγδεζ", 500))]


@pytest.mark.parametrize("kind", ["char", "word", "bpe", "unigram", "byte-bpe", "wordpiece"])
def test_a_share_trains_as_copies_of_the_text_would(two, kind):
    options = {} if kind == "char" else {"vocab_size": 500}
    halves = Corpus(two, shares={"latin": 1, "greek": 1}, document="line")
    latin, greek = (path.read_text("utf-8").splitlines() for path in two)
    copied = train(latin + 4 * greek, kind, **options)
    assert train(halves, kind, **options).get_vocab().keys() == copied.get_vocab().keys()


def test_the_counts_have_the_shares_even_where_most_pretokens_occur_once(write):
    corpus = Corpus([write("zh.txt", spliced(60_000)), write("en.txt", "\n".join(manual_lines()))])
    for share in (20, 45, 70):
        recipe = Recipe(shares={"zh": share, "en": 100 - share})
        counts = TrainingRequest([recipe], Resources(), silent).count(corpus)
        assert counts.shares["zh"] == pytest.approx(share / 100)
        table = counts.tables[recipe.pre_tokenizer]
        han = sum(n * sum("一" <= c <= "鿿" for c in text) for text, n in table.items())
        in_source = sum("一" <= c <= "鿿" for c in spliced(60_000)) / 60_000
        everything = sum(n * len(text) for text, n in table.items())
        assert han / everything == pytest.approx(in_source * share / 100, rel=0.05)


def test_train_reports_each_source(two, toklab, tmp_path):
    shares = ["--share", "latin=30", "--share=greek=70%"]
    found = toklab("train", *two, *shares, "--vocab-size=400", "--out", tmp_path / "t", "--json")
    assert found["sources"] == [
        {"name": "latin", "characters": 100_000, "share": pytest.approx(0.3)},
        {"name": "greek", "characters": 25_000, "share": pytest.approx(0.7)},
    ]
    printed = toklab("train", *two, "--vocab-size=400", "--out", tmp_path / "t")
    assert ["greek", "25,000", "20.0%", "20.0%"] in map(str.split, printed.splitlines())


def test_a_share_of_0_leaves_a_source_out(two):
    without = train(Corpus(two, shares={"greek": 0}, document="line"), vocab_size=400)
    assert json_of(without) == json_of(train(Corpus(two[0], document="line"), vocab_size=400))


def test_only_a_stretched_source_is_warned_of(two, write):
    corpus = [Source(two[0], share=50), Source(write("tiny.txt", words("αβγ", 20)), share=50)]
    with pytest.warns(TrainingWarning, match="'tiny' is stretched 50 times"):
        train(corpus, vocab_size=600)
    with warnings.catch_warnings(action="error", category=TrainingWarning):
        train(Corpus(two, shares={"latin": 50, "greek": 50}), vocab_size=600)


def test_a_stretched_clause_is_still_no_token(write):
    clause = "张三家住幸福小区五栋"
    sources = [
        Source(write("large.txt", spliced(50_000)), share=20),
        Source(write("small.txt", f"{clause}。\n{spliced(300, seed=1)}"), share=80),
    ]
    with pytest.warns(TrainingWarning):
        tokenizer = train(sources, vocab_size=4000)
    assert len(tokenizer.encode(clause).ids) > 1


def test_a_share_with_a_temperature_is_refused(two, toklab, tmp_path):
    options = ["--share=latin=30", "--temperature=5", "--out", tmp_path / "t"]
    assert "--temperature" in toklab("train", *two, *options, fails=True)
    with pytest.raises(InputError, match="both set the mix"):
        train([Source(two[0], share=1), Source(two[1], share=1)], temperature=2)


def test_each_source_has_the_figures_that_it_has_alone(two):
    corpus = Corpus(two, shares={"latin": 25, "greek": 75})
    comparison = compare(corpus, ["bpe", "byte-bpe"], vocab_size=400)
    holdout = Holdout()
    list(holdout.split(corpus.batches()))
    held = by_source(holdout.batches)
    for row, tokenizer in zip(comparison.rows, comparison.tokenizers.values(), strict=True):
        tokens_a_character = 0
        for source, share in zip(row["sources"], (0.25, 0.75), strict=True):
            texts = held[source["name"]]
            tokens = sum(len(tokenizer.encode(text).ids) for text in texts)
            assert (source["tokens"], source["share"]) == (tokens, pytest.approx(share))
            tokens_a_character += share * tokens / sum(map(len, texts))
        assert row["chars_per_token"] == pytest.approx(1 / tokens_a_character)
        low, high = row["chars_per_token_interval"]
        assert low < row["chars_per_token"] < high
    frame = comparison.to_pandas(by_source=True)
    assert list(frame["source"]) == ["latin", "greek"] * 2


def test_evaluate_gives_each_test_file_its_figures(two, toklab, tmp_path):
    tokenizer = train(Corpus(two), vocab_size=400)
    tokenizer.save(tmp_path / "t")
    found = toklab("evaluate", tmp_path / "t", "--test", two[0], "--test", two[1], "--json")
    (row,) = found["tokenizers"]
    for source, path in zip(row["sources"], two, strict=True):
        (alone,) = evaluate(tokenizer, Corpus(path, document="file")).rows
        assert source["name"] == path.stem
        assert source["tokens"] == alone["tokens"]
    assert row["tokens"] == sum(source["tokens"] for source in row["sources"])
    assert "sources" not in evaluate(tokenizer, Corpus(two[0])).rows[0]


def test_the_points_of_a_sweep_and_the_reports_have_the_sources(two, toklab, tmp_path):
    report = tmp_path / "report.html"
    found = toklab("sweep", *two, "--kinds=bpe", "--sizes=384,512", "--json")
    for point in found["points"]:
        assert [source["name"] for source in point["sources"]] == ["latin", "greek"]
    toklab("compare", *two, "--kinds=char,bpe", "--report", report)
    assert "greek" in report.read_text("utf-8")
