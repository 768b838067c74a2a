from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import DATA, SAMPLES, needs_data
from tokenizer_app.view.charts import quality_against_cost
from tokenizer_core import Corpus, Model, compare
from tokenizer_core.evaluation import ranking, statistics
from tokenizer_core.evaluation.advice import advise, is_chinese
from tokenizer_core.evaluation.metrics import Measurement, Metrics
from tokenizer_core.evaluation.ranking import MeasuredTokenizer, rows_of
from tokenizer_core.training.recipe import KINDS

# A token costs 6,000 (12,000 + size), but for a trifle of attention.
MODEL = Model(hidden_size=1000, layers=1, context=1)
FOR_IT = "for a model of 1 layers and width 1,000"


def entry(name, size, ratio, bits, blocks=40, learned=3_000_000, noise=0, is_from_sample=False):
    """Blocks of 10,000 characters, which differ far more than the tokenizers do."""
    spread = 1 + 0.3 * np.resize([-1, 1], blocks)
    own = 1 + noise * np.resize([-1, -1, 1, 1], blocks)
    tokens = (10_000 / ratio * spread).round().astype(int).tolist()
    by_block = (30_000 * bits * spread * own).round().astype(int).tolist()
    metrics = Metrics(
        tokens=sum(tokens),
        chars_per_token=ratio,
        lost_rate=0,
        round_trip_rate=1,
        bits_per_byte=bits,
        bits_per_byte_interval=statistics.interval(by_block, [30_000] * blocks),
        bits_per_byte_characters=learned,
    )
    measurement = Measurement(
        metrics, blocks, [10_000] * blocks, tokens, [], by_block, is_from_sample
    )
    return MeasuredTokenizer(name, name if name in KINDS else "bpe", size, measurement)


def said(*entries):
    return [*map(str, advise(entries, MODEL).sentences)]


def test_a_case_worked_by_hand():
    # Compute goes as 15,000 / 1, 20,000 / 1.6 and 20,000 / 2. 1.9 * 1.25 ** 0.1 is 1.943.
    entries = [
        entry("char", 3000, 1, 1.5),
        entry("unigram", 8000, 1.6, 1.9),
        entry("bpe", 8000, 2, 2),
    ]
    assert said(*entries) == [
        f"Pick unigram {FOR_IT}: it should give the best model for the compute.",
        "At equal compute, its quality estimate is 2.9% better than that of bpe.",
        "It takes 25.0% more compute per character than the cheapest, bpe.",
        "char has the fewest embedding parameters: 3.0 M against 8.0 M, at 1.20 times the compute.",
    ]
    figures = [row["bits_at_equal_compute"] for row in rows_of(entries, MODEL)]
    assert figures == pytest.approx([1.562, 1.943, 2], abs=0.001)


def test_the_pick_on_news_and_reviews_is_the_model_that_trained_best():
    """The estimate alone puts characters and words above BPE, and trained models far behind it."""
    entries = [
        entry("char", 5808, 1.00, 1.906),
        entry("word", 8000, 1.31, 1.906),
        entry("bpe", 8000, 1.45, 1.913),
        entry("unigram", 8000, 1.44, 1.901),
    ]
    small = Model(hidden_size=128, layers=3, context=128)
    plain = advise(entries, small, chinese=True)
    assert (plain.pick.name, plain.offers_word_guided) == ("unigram", True)
    assert not advise(entries, small).offers_word_guided
    guided = replace(entry("bpe", 8000, 1.38, 1.888), word_guided=True)
    advice = advise([*entries, guided], small, chinese=True)
    assert str(advice.headline).startswith("Pick word-guided bpe for")
    assert not advice.offers_word_guided


def test_quality_is_not_compared_across_sizes():
    entries = [entry("small", 2000, 1.0, 1.5), entry("large", 8000, 2.0, 2.0)]
    assert ranking.best(entries, MODEL)["quality"] == []
    assert advise(entries, MODEL).pick.name == "large"


def test_characters_can_win_against_subwords_that_cost_more():
    entries = [entry("char", 3000, 1.0, 2.0), entry("bytes", 3000, 0.5, 2.0)]
    assert advise(entries, MODEL).pick.name == "char"


def lossy(name, ratio, rate):
    whole = entry(name, 8000, ratio, 2.0)
    metrics = replace(whole.metrics, lost_rate=rate, round_trip_rate=0.5, bits_per_byte=None)
    return replace(whole, measurement=replace(whole.measurement, metrics=metrics))


@pytest.mark.parametrize(
    ("kind", "rate", "rival", "pick"),
    [
        ("wordpiece", 0.00001, "byte", "wordpiece"),
        ("wordpiece", 0.002, "byte", "byte"),
        ("wordpiece", 0.00001, "bpe", "bpe"),
        ("unigram", 0.00001, "byte", "byte"),
    ],
)
def test_a_tiny_loss_is_tolerated_only_in_a_kind_that_has_no_fallback(kind, rate, rival, pick):
    assert advise([lossy(kind, 2, rate), entry(rival, 260, 0.4, 2)], MODEL).pick.name == pick


def test_the_runner_up_is_the_tables_second():
    entries = [
        entry(name, 8000, ratio, 2, learned=9) for name, ratio in [("c", 1), ("a", 2), ("b", 1.5)]
    ]
    assert "than the runner-up, b," in said(*entries)[1]
    assert "than the next that keeps the text, b," in said(*entries, lossy("x", 1.8, 0.1))[1]


def test_japanese_is_not_taken_for_chinese():
    texts = ["今天早上河边有很大的雾。", "今朝は川辺に濃い霧が出ていました。", "It was foggy."]
    assert [is_chinese([text]) for text in texts] == [True, False, False]


@pytest.mark.parametrize(
    ("bits", "noise", "best"),
    [(2.222, 0, ["a", "b"]), (2.26, 0, ["a"]), (2.26, 0.2, ["a", "b"]), (2.1, 0, ["b"])],
)
def test_a_lead_must_be_both_sure_and_large_enough(bits, noise, best):
    entries = [entry("a", 8000, 1.5, 2.22), entry("b", 8000, 1.5, bits, noise=noise)]
    assert ranking.best(entries, MODEL)["quality"] == best


def test_a_tie_in_quality_goes_to_unigram_unless_a_word_guided_variant_leads():
    bpe, unigram = entry("bpe", 8000, 2.79, 1.398), entry("unigram", 8000, 2.79, 1.402)
    guided = replace(entry("guided", 8000, 2.79, 1.397), word_guided=True)
    assert advise([bpe, unigram], MODEL).pick is unigram
    assert advise([bpe, unigram, guided], MODEL).pick is guided
    assert advise([bpe, entry("unigram", 8000, 2.79, 1.42)], MODEL).pick is bpe


def test_a_tie_in_compute_goes_to_quality():
    assert said(entry("a", 8000, 1.501, 2.1), entry("b", 8000, 1.5, 2.0)) == [
        f"Pick b {FOR_IT}: it should give the best model for the compute.",
        "At equal compute, its quality estimate is 4.8% better than that of a.",
        "In compute, a and b are too close to call.",
    ]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"learned": 1_999_999}, "About 100,000 more would do."),
        ({"learned": 600_000, "is_from_sample": True}, "A budget of 1 GB would do."),
        ({"learned": None}, "This rests on cost alone."),
    ],
)
def test_a_rough_estimate_names_no_winner(changes, reason):
    entries = [entry("a", 8000, 2.0, 3.0, **changes), entry("b", 8000, 1.0, 1.0, **changes)]
    assert ranking.best(entries, MODEL) == {"quality": [], "compression": ["a"], "compute": ["a"]}
    assert said(*entries)[2].endswith(reason)


def test_estimates_that_learned_from_different_text_are_not_ranked():
    entries = [entry("a", 8000, 2.0, 3.0), entry("b", 8000, 1.0, 1.0, learned=9_000_000)]
    assert ranking.best(entries, MODEL)["quality"] == []


@pytest.mark.parametrize(("blocks", "best"), [(5, []), (6, ["a"])])
def test_under_six_blocks_nothing_is_named(blocks, best):
    entries = [entry("a", 8000, 2.0, 1.0, blocks), entry("b", 8000, 1.0, 2.0, blocks)]
    assert ranking.best(entries, MODEL) == {"quality": best, "compression": best, "compute": best}
    assert ("too small to name a winner" in said(*entries)[0]) == (not best)


def test_the_best_at_equal_compute_are_starred():
    entries = [
        entry("fine", 8000, 1.0, 1.9),
        entry("as fine but dear", 8000, 0.9, 1.899),
        entry("cheap", 8000, 2.0, 2.0),
        entry("its twin", 8000, 1.999, 2.001),
        entry("as cheap but worse", 8000, 2.001, 2.1),
    ]
    figure = quality_against_cost(entries, ["red"] * 5, MODEL).figure
    starred = [trace.name for trace in figure.data if trace.marker.symbol == "star"]
    assert starred == ["cheap", "its twin"]
    assert all(trace.error_y.visible for trace in figure.data)


def test_a_small_gap_looks_small():
    entries = [entry("a", 8000, 1.0, 2.0, blocks=8), entry("b", 8000, 2.0, 2.03, blocks=8)]
    low, high = quality_against_cost(entries, ["red"] * 2, MODEL).figure.layout.yaxis.range
    assert 0.03 / (high - low) < 0.15


@given(
    st.lists(
        st.tuples(
            st.sampled_from([3000, 8000, 8100]),
            st.sampled_from([1.0, 1.49, 1.495, 1.5]),
            st.sampled_from([2.0, 2.008, 2.016, 2.2]),
            st.sampled_from([0, 0.1]),
        ),
        min_size=2,
        max_size=5,
    )
)
def test_the_pick_is_among_the_best_whatever_the_order(figures):
    entries = [entry(f"t{n}", *some[:3], noise=some[3]) for n, some in enumerate(figures)]
    best = ranking.best(entries, MODEL)
    assert said(*entries)[0].split()[1] in (best["quality"] or best["compute"])
    assert sorted(ranking.best(entries[::-1], MODEL)["compute"]) == sorted(best["compute"])


def test_the_command_abstains_on_a_small_corpus(toklab):
    answer = toklab("compare", SAMPLES, "--json")
    assert answer["best"] == {"quality": [], "compression": ["bpe"], "compute": ["bpe"]}
    assert all(row["bits_per_byte_interval"] for row in answer["tokenizers"])
    printed = toklab("compare", SAMPLES)
    assert answer["pick"] == "bpe"
    assert printed.startswith("Pick bpe for a model like GPT-2: it takes the least compute.")
    assert printed.count("(rough)") == 8


@pytest.mark.full
@needs_data
def test_real_text_is_all_used_and_ranked():
    comparison = compare(Corpus(DATA / "zh"))
    assert comparison.rows[0]["bits_per_byte_characters"] > 4_000_000
    assert comparison.pick in comparison.best["quality"]
    assert set(comparison.best["quality"]) <= {"bpe", "unigram"}
    assert any("word-guided" in finding for finding in comparison.findings)
