import string
from dataclasses import replace

import pytest

from support import KINDS, documents, trained
from tokenizer_core import InputError, TrainOptions, compare, evaluate, sweep, train
from tokenizer_core.evaluation.comparison import most_disputed
from tokenizer_core.training import bpe, recipe, trainer


def test_figures_come_from_text_that_training_did_not_see():
    corpus = [chr(0x4E00 + number) * 30 for number in range(300)]  # No two share a character.
    comparison = compare(corpus)
    assert [row["kind"] for row in comparison.rows] == KINDS
    assert [row["oov_rate"] for row in comparison.rows] == [1, 1, 1, 1]
    assert any("Under one character a token" in warning for warning in comparison.warnings)


def test_what_is_returned_is_what_was_measured():
    test = documents()[:30]
    comparison = compare(documents()[30:], ["bpe"], test=test)
    tokens = sum(len(comparison.tokenizers["bpe"].encode(text).ids) for text in test)
    assert comparison.rows[0]["tokens"] == tokens


def test_a_tokenizer_that_loses_text_never_wins():
    lossy = train(["好"], "char", TrainOptions(fallback=False))
    comparison = evaluate([lossy, trained("bpe")], documents()[:30])
    assert comparison.rows[0]["tokens"] < comparison.rows[1]["tokens"]
    assert comparison.best == {"quality": [], "compression": ["bpe"], "compute": ["bpe"]}
    assert (
        comparison.findings[0]
        == "Pick bpe for a model like GPT-2: the others lose or rewrite text."
    )
    assert comparison.findings[1].startswith("Of those that keep the text, bpe needs the fewest")
    assert comparison.warnings[0].startswith("char loses")


def test_equals_tie_and_get_names_of_their_own():
    comparison = evaluate([trained("bpe"), trained("bpe")], documents()[:30])
    assert comparison.best["compression"] == ["bpe", "bpe (2)"]
    assert "bpe and bpe (2) are too close to call" in comparison.findings[1]
    assert comparison.findings[3].startswith("bpe and bpe (2) tie")


def test_a_tiny_or_seen_test_text_is_warned_of():
    warnings = compare(documents(), ["char"], test=documents()[:3]).warnings
    assert "tiny" in warnings[0]
    assert warnings[1].startswith("100% of the test lines also occur")


def test_one_line_trains_and_says_that_nothing_was_measured():
    comparison = compare(["我爱北京天安门"])
    assert [row["chars_per_token"] for row in comparison.rows] == [None] * 4
    assert "one document" in comparison.warnings[0]
    assert comparison.tokenizers["word"].encode("我爱北京天安门").tokens == [
        "我",
        "爱",
        "北京",
        "天安门",
    ]


def test_one_kind_failing_does_not_lose_the_others(monkeypatch):
    monkeypatch.setitem(recipe.KINDS, "bpe", replace(recipe.KINDS["bpe"], train=lambda *_: 1 / 0))
    comparison = compare(documents(), options=TrainOptions(vocab_size=300))
    assert list(comparison.tokenizers) == ["char", "word"]
    assert comparison.warnings[0].startswith("bpe failed.")
    assert "unigram failed. A vocabulary of 300 leaves no room" in comparison.warnings[1]


def test_every_step_that_is_reported_ends():
    last = {}

    def progress(step, stage, fraction=None):
        last[step] = stage

    compare(
        documents(), ["char"], others=[train(["好"], "bpe", progress=progress)], progress=progress
    )
    assert last == dict.fromkeys(["bpe", "char", "test text", "quality"], "done")


def test_bpe_takes_the_start_of_unigrams_run_and_is_what_it_is_alone(monkeypatch):
    corpus = [*documents(), string.printable]
    options = TrainOptions(vocab_size=3000)
    alone = train(corpus, "bpe", options)
    runs = []
    learn = bpe.learn_merges
    monkeypatch.setattr(bpe, "learn_merges", lambda *given: runs.append(1) or learn(*given))
    monkeypatch.setattr(trainer, "cores", lambda: 1)
    comparison = compare(corpus, ["bpe", "unigram"], options, test=["好"])
    assert len(runs) == 1
    assert comparison.tokenizers["bpe"].definition == alone.definition


def test_a_sentence_that_all_cut_differently_comes_first():
    three = [trained(kind) for kind in ("word", "bpe", "unigram")]
    for sentence in most_disputed(three, documents()):
        assert len({tuple(each.encode(sentence).offsets) for each in three}) == 3


def test_the_most_disputed_sentence_comes_first():
    agreed, disputed = "一，二，三，四，五，六。", "北京天安门南京市长江大桥。"
    pair = [trained("char"), trained("word")]
    assert most_disputed(pair, [agreed + disputed]) == [disputed]
    assert len(most_disputed(pair, documents())) == 5


@pytest.mark.parametrize("function", [compare, sweep])
def test_an_unknown_kind_is_blamed_on_the_argument_that_was_given(function):
    with pytest.raises(InputError, match="'lzw' is not a choice for kinds\\."):
        function(["好"], ["bpe", "lzw"])
