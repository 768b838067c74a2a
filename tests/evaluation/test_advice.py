import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import DATA, SAMPLES, needs_data
from tokenizer_app.view.charts import quality_against_cost
from tokenizer_core import Corpus, Model, compare
from tokenizer_core.evaluation import ranking, statistics
from tokenizer_core.evaluation.advice import decision
from tokenizer_core.evaluation.metrics import Measurement, Metrics
from tokenizer_core.evaluation.ranking import MeasuredTokenizer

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
    return MeasuredTokenizer(name, "bpe", size, measurement)


def said(*entries):
    return [*map(str, decision(entries, MODEL))]


def test_a_case_worked_by_hand():
    # Compute goes as 20,000 / 2, 24,000 / 2 and 15,000 / 1.
    assert said(
        entry("char", 3000, 1.0, 2.0), entry("word", 12_000, 2.0, 1.9), entry("bpe", 8000, 2.0, 2.0)
    ) == [
        f"Pick bpe {FOR_IT}. It takes 16.7% less compute per character than the runner-up, word, "
        "and has 4.0 M fewer embedding parameters.",
        "Pick word if quality matters more than cost: its estimate is 5.0% better, at 1.20 times "
        "the compute.",
        "Pick char if memory is tight: 3.0 M embedding parameters against 8.0 M, at 1.50 times "
        "the compute.",
    ]


@pytest.mark.parametrize(
    ("bits", "noise", "best"),
    [(2.222, 0, ["a", "b"]), (2.26, 0, ["a"]), (2.26, 0.2, ["a", "b"]), (2.1, 0, ["b"])],
)
def test_a_lead_must_be_both_sure_and_large_enough(bits, noise, best):
    entries = [entry("a", 8000, 1.5, 2.22), entry("b", 8000, 1.5, bits, noise=noise)]
    assert ranking.best(entries, MODEL)["quality"] == best


def test_a_tie_in_compute_goes_to_quality():
    first, second = said(entry("a", 8000, 1.501, 2.1), entry("b", 8000, 1.5, 2.0))
    assert first == f"Pick b {FOR_IT}, though in compute a and b are too close to call."
    assert second == "It has the best quality estimate too."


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
    assert said(*entries)[1].endswith(reason)
    assert ranking.unbeaten(entries, MODEL) == entries[:1]


def test_estimates_that_learned_from_different_text_are_not_ranked():
    entries = [entry("a", 8000, 2.0, 3.0), entry("b", 8000, 1.0, 1.0, learned=9_000_000)]
    assert ranking.best(entries, MODEL)["quality"] == []


@pytest.mark.parametrize(("blocks", "best"), [(5, []), (6, ["a"])])
def test_under_six_blocks_nothing_is_named(blocks, best):
    entries = [entry("a", 8000, 2.0, 1.0, blocks), entry("b", 8000, 1.0, 2.0, blocks)]
    assert ranking.best(entries, MODEL) == {"quality": best, "compression": best, "compute": best}
    assert ("too small to name a winner" in said(*entries)[0]) == (not best)


def test_only_what_nothing_clearly_beats_is_starred():
    entries = [
        entry("fine", 8000, 1.0, 1.9),
        entry("as fine but dear", 8000, 0.9, 1.899),
        entry("cheap", 8000, 2.0, 2.0),
        entry("its twin", 8000, 1.999, 2.001),
        entry("as cheap but worse", 8000, 2.001, 2.1),
    ]
    figure = quality_against_cost(entries, ["red"] * 5, MODEL).figure
    starred = [trace.name for trace in figure.data if trace.marker.symbol == "star"]
    assert starred == ["fine", "cheap", "its twin"]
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
def test_the_pick_is_among_the_cheapest_whatever_the_order(figures):
    entries = [entry(f"t{n}", *some[:3], noise=some[3]) for n, some in enumerate(figures)]
    cheapest = ranking.best(entries, MODEL)["compute"]
    assert said(*entries)[0].split()[1] in cheapest
    assert sorted(ranking.best(entries[::-1], MODEL)["compute"]) == sorted(cheapest)


def test_the_command_abstains_on_a_small_corpus(toklab):
    answer = toklab("compare", SAMPLES, "--json")
    assert answer["best"] == {"quality": [], "compression": ["bpe"], "compute": ["bpe"]}
    assert all(row["bits_per_byte_interval"] for row in answer["tokenizers"])
    printed = toklab("compare", SAMPLES)
    assert printed.startswith("Pick bpe for a model like GPT-2.")
    assert printed.count("(rough)") == 4


@pytest.mark.full
@needs_data
def test_real_text_is_all_used_and_ranked():
    comparison = compare(Corpus(DATA / "zh"))
    assert comparison.rows[0]["bits_per_byte_characters"] > 4_000_000
    assert sorted(comparison.best["quality"]) == ["char", "word"]
