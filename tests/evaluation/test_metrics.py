import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import KINDS, texts, trained
from tokenizer_core import InputError, Model, TrainOptions, evaluate, train
from tokenizer_core.tokenizer.encoding import Status


def row(tokenizer, *test, **options):
    return evaluate([tokenizer], test, **options).rows[0]


@pytest.mark.parametrize("kind", ["char", "bpe", "unigram"])
def test_a_run_under_one_unknown_token_counts_each_character(kind):
    tokenizer = train(["今，天，好"], kind, TrainOptions(fallback=False))
    figures = row(tokenizer, "今天魑魅魍魉好")
    assert (figures["tokens"], figures["lost_rate"], figures["oov_rate"]) == (4, 4 / 7, 4 / 7)
    assert figures["round_trip_rate"] == 0


def test_a_case_worked_by_hand():
    tokenizer = train(["好书"], "char")  # 4 special tokens, 256 bytes, space, newline, 好, 书.
    figures = row(tokenizer, "好好书龘", "好", model=Model(hidden_size=10, tied=False))
    entropy = math.log((3 / 7) ** 2.5 + 4 * (1 / 7) ** 2.5) / -1.5
    expected = {
        "kind": "char",
        "vocab_size": 264,
        "tokens": 7,
        "chars_per_token": 5 / 7,
        "chars_per_token_interval": None,
        "bytes_per_token": 15 / 7,
        "oov_rate": 1 / 5,
        "lost_rate": 0,
        "round_trip_rate": 1,
        "split_char_rate": 1 / 5,
        "vocab_used_rate": 5 / 264,
        "renyi_efficiency": pytest.approx(entropy / math.log(264)),
        "word_f1_reference": "jieba",
        "bits_per_byte": None,
        "bits_per_byte_interval": None,
        "bits_per_byte_characters": None,
        "embedding_params": 5280,
    }
    assert {name: figures[name] for name in expected} == expected


def test_the_unit_of_word_is_the_word():
    figures = row(train(["我爱北京，天，安，门"], "word"), "我爱北京天安门")
    assert (figures["tokens"], figures["oov_rate"], figures["lost_rate"]) == (6, 3 / 7, 0)
    assert (figures["split_char_rate"], figures["word_f1"]) == (0, None)


def test_word_f1_against_jieba_and_against_gold(write):
    # Of 7 characters and 4 words, 我 and 爱 match.
    assert row(trained("char"), "我爱北京天安门")["word_f1"] == 2 * 2 / (7 + 4)
    figures = row(trained("word"), "好", gold=write("gold.txt", "我 爱 北京天安门\n"))
    assert (figures["word_f1"], figures["word_f1_reference"]) == (2 * 2 / (4 + 3), "gold")
    with pytest.raises(InputError, match="no spaces"):
        row(trained("word"), "好", gold=write("flat.txt", "我爱北京\n"))


def test_a_leading_space_does_not_spoil_a_word(write):
    tokenizer = train(["the cat sat"] * 9, "bpe")
    assert row(tokenizer, "好", gold=write("gold.txt", "the cat sat"))["word_f1"] == 1


def test_normalising_shows_as_a_failed_round_trip_and_not_as_lost_text():
    figures = row(trained("bpe", nfkc=True, lowercase=True), "Ｈi，cafe\u0301", "好")
    assert (figures["round_trip_rate"], figures["lost_rate"]) == (0.5, 0)


@pytest.mark.parametrize("fallback", [True, False])
@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=40)
@given(st.lists(texts.filter(bool), min_size=1, max_size=4))
def test_batched_figures_equal_a_slow_count(kind, fallback, test):
    tokenizer = trained(kind) if fallback else trained(kind, fallback=False)
    by_status = Counter()
    for text in test:
        for span in tokenizer.spans(text):
            by_status[span.status] += span.end - span.start
    total, figures = sum(map(len, test)), row(tokenizer, *test)
    assert figures["tokens"] == sum(len(tokenizer.encode(text).ids) for text in test)
    assert figures["lost_rate"] == by_status[Status.LOST] / total
    assert figures["oov_rate"] == (total - by_status[Status.KNOWN]) / total


def test_a_character_that_is_split_into_bytes_is_out_of_vocabulary_in_every_kind():
    rows = evaluate([train(["北京"] * 9, kind) for kind in ("bpe", "byte-bpe")], ["北京a您"]).rows
    assert [row["split_char_rate"] for row in rows] == [0.25, 0.25]
    assert rows[1]["oov_rate"] == 0.25
