import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import KINDS, documents, texts, trained
from tokenizer_core import TrainOptions, compare, evaluate
from tokenizer_core.base.resources import GB, Resources
from tokenizer_core.corpus.corpus import batches_of
from tokenizer_core.corpus.documents import texts_in
from tokenizer_core.corpus.sampling import Sample
from tokenizer_core.evaluation.ngram_model import probabilities
from tokenizer_core.evaluation.ranking import ENOUGH_CHARACTERS
from tokenizer_core.training.memory import sample_within

SIZE = 4
streams = st.lists(st.sampled_from([0, 0, 1, 1, 2]), max_size=60)


def ours(training, test, order=6):
    return probabilities(np.array(training, np.int64), np.array(test, np.int64), SIZE, order)


def obvious(training, history, token, order):
    """Interpolated Kneser-Ney, from its definition."""

    def grams(length):
        return [tuple(training[at : at + length]) for at in range(len(training) - length + 1)]

    probability = 1 / SIZE
    for length in range(1, min(order, len(history) + 1) + 1):
        counts = Counter(
            grams(length) if length == order else (g[1:] for g in set(grams(length + 1)))
        )
        times = Counter(counts.values())
        discount = times[1] / (times[1] + 2 * times[2]) if times[1] else 0.5
        context = tuple(history[len(history) - length + 1 :])
        following = {gram[-1]: count for gram, count in counts.items() if gram[:-1] == context}
        if following:
            own = max(following.get(token, 0) - discount, 0)
            probability = (own + discount * len(following) * probability) / sum(following.values())
    return probability


@settings(max_examples=300)
@given(streams, st.lists(st.integers(0, SIZE - 1), max_size=12) | streams, st.integers(1, 6))
def test_equals_the_definition(training, test, order):
    expected = [obvious(training, test[:at], token, order) for at, token in enumerate(test)]
    assert ours(training, test, order) == pytest.approx(expected)


@given(streams, streams)
def test_probabilities_sum_to_one(training, history):
    every = [ours(training, [*history, token])[-1] for token in range(SIZE)]
    assert sum(every) == pytest.approx(1)
    assert min(every) > 0


def test_bits_per_byte_of_a_comparison():
    training, test = documents()[:100], documents()[100:120]
    comparison = compare(training, ["char"], test=test)
    tokenizer = comparison.tokenizers["char"]
    ids = [
        np.array([i for text in part for i in tokenizer.encode(text).ids])
        for part in (training, test)
    ]
    bits = -sum(map(math.log2, probabilities(*ids, tokenizer.vocab_size)))
    assert comparison.rows[0]["bits_per_byte"] == pytest.approx(bits / len("".join(test).encode()))


@pytest.mark.parametrize("options", [{"fallback": False}, {"nfkc": True}])
def test_no_estimate_where_text_is_lost_or_rewritten(options):
    assert compare(documents(), ["bpe"], TrainOptions(**options)).rows[0]["bits_per_byte"] is None


def test_no_estimate_without_training_text():
    assert evaluate([trained("bpe")], ["好"]).rows[0]["bits_per_byte"] is None


@pytest.mark.parametrize("kind", KINDS)
@given(st.lists(texts, max_size=3))
def test_the_fast_way_to_ids_gives_the_same(kind, some):
    for tokenizer in (trained(kind), trained(kind, fallback=False)):
        assert tokenizer.flat_ids(some).tolist() == [
            i for text in some for i in tokenizer.encode(text).ids
        ]


def test_the_sample_is_capped_in_order_and_spread_over_the_corpus():
    sample, corpus = Sample(30_000), [f"{number:05}" * 6 for number in range(20_000)]
    assert list(texts_in(sample.watch(batches_of(corpus)))) == corpus
    taken = sample.documents()
    assert (len(taken), taken) == (1000, sorted(taken))
    assert 430 < sum(document < "10000" for document in taken) < 570


def test_a_shortened_sample_is_the_short_one():
    corpus = [f"{number:05}" * 6 for number in range(5000)]
    long, short = (Sample(size).filled_from(batches_of(corpus)) for size in (90_000, 30_000))
    assert long.shortened(30_000).documents() == short.documents()
    assert long.is_sample
    assert not Sample().filled_from(batches_of(corpus)).is_sample


@pytest.mark.parametrize("kind", [*KINDS, "byte-bpe"])
def test_each_block_has_the_bits_of_its_own_tokens(kind):
    training, test = documents()[:100], documents()[100:130]
    comparison = compare(training, [kind], test=test)
    tokenizer = comparison.tokenizers[kind]
    rows = [tokenizer.encode(text).ids for text in test]
    found = probabilities(tokenizer.flat_ids(training), np.concatenate(rows), tokenizer.vocab_size)
    parts = np.split(-np.log2(found), np.cumsum([*map(len, rows)])[:-1])
    assert comparison.entries[0].measurement.bits == [round(part.sum()) for part in parts]
    (row,) = comparison.rows
    low, high = row["bits_per_byte_interval"]
    assert low < row["bits_per_byte"] < high
    assert row["bits_per_byte_characters"] == len("".join(training))


def test_one_long_test_document_is_split_into_blocks():
    book = "".join(documents()[100:]) * 2
    comparison = compare(documents()[:100], ["char", "bpe"], test=[book])
    for entry in comparison.entries:
        assert len(entry.measurement.bits) == len(book) // 2000 >= 20
        whole = entry.metrics.bits_per_byte * len(book.encode())
        assert sum(entry.measurement.bits) == pytest.approx(whole, abs=len(book) / 4000)
        assert entry.metrics.bits_per_byte_interval


def test_the_estimate_learns_from_as_much_as_memory_allows():
    assert sample_within(Resources(4 * GB)).capacity == 16_000_000
    assert ENOUGH_CHARACTERS * 1.5 < sample_within(Resources(GB)).capacity < 16_000_000
