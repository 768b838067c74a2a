from collections import Counter

import pytest

from support import KINDS, SAMPLES, counted, documents
from tokenizer_core import InputError, Model, Tokenizer, TrainOptions, compare, sweep
from tokenizer_core.evaluation.curves import Curve, Point, at_size, recommend
from tokenizer_core.evaluation.metrics import Measurement, Metrics
from tokenizer_core.evaluation.ranking import MeasuredTokenizer, compute_of
from tokenizer_core.training.recipe import Recipe, kind_named

SIZES = [600, 2000, 5000]


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"word_guided": True}, {"fallback": False}, {"character_coverage": 0.9}]
)
def test_a_point_is_what_training_that_size_alone_gives(options):
    swept = sweep(documents(), KINDS, TrainOptions(**options), sizes=SIZES)
    points = {(row["kind"], row["vocab_size"]): row for row in swept.points}
    for size in SIZES:
        for alone in compare(documents(), KINDS, TrainOptions(vocab_size=size, **options)).rows:
            point = points[alone["kind"], alone["vocab_size"]]
            for field in ("tokens", "oov_rate", "vocab_used_rate", "flops_per_character"):
                assert point[field] == alone[field]
    assert (swept.recommended is None) == ("fallback" in options)


def test_default_sizes_run_from_small_to_what_the_corpus_supports():
    swept = sweep(documents())
    sizes = {
        kind: [row["vocab_size"] for row in swept.points if row["kind"] == kind] for kind in KINDS
    }
    assert len(sizes["bpe"]) == 8
    assert sizes["bpe"][0] == 512
    assert sizes["char"][-1] < 3000 < sizes["bpe"][-1]
    assert [row["kind"] for row in swept.points if row["bits_per_byte"]] == KINDS
    assert swept.recommended["vocab_size"] % 128 == 0
    assert "too small to tell" in swept.recommended["reason"]


@pytest.mark.parametrize("name", KINDS)
def test_the_trainers_use_counts_match_encoding_the_training_text(name):
    kind, options = kind_named(name), TrainOptions(vocab_size=3500)
    counts = counted(name, documents(), options)
    result = next(kind.train(counts, [Recipe.of(kind.name, options).plan(counts.characters)]))
    tokenizer = Tokenizer(result.definition)
    uses = result.uses
    encoded = Counter(tokenizer.flat_ids(documents()).tolist())
    real = [encoded[id_] for id_ in range(260, tokenizer.vocab_size)]
    assert sum(uses) == pytest.approx(sum(real), rel=0.01)
    assert sum(n < 9.5 for n in uses) == pytest.approx(sum(n < 9.5 for n in real), rel=0.03)


def curve(kind, *points, bits=None, learned=3_000_000):
    """Points of (size, characters per token, uses of every token), on a million characters."""
    made = []
    for size, ratio, uses in points:
        metrics = Metrics(
            tokens=1,
            chars_per_token=ratio,
            lost_rate=0,
            round_trip_rate=1,
            bits_per_byte=bits,
            bits_per_byte_characters=learned,
        )
        measurement = Measurement(metrics, 99, [10**5], [500] * 99, bits=[900] * 99)
        made.append(Point(MeasuredTokenizer(kind, kind, size, measurement), [(uses, size)]))
    return Curve(kind, 10**6, made)


# A token costs 6 (12,000 + size) for each unit of width, but for a trifle of attention.
MODEL = Model(hidden_size=1000, layers=1, context=1)
BPE = curve("bpe", (1024, 1.0, 900), (4096, 1.6, 200), (16_384, 2.0, 20), bits=2.0)


def test_the_smallest_size_within_one_percent_of_the_lowest_compute():
    # Compute is lowest at the point 4,096: 10,060. It is 10,150 at 3,328 and 10,180 at 3,200.
    advice = recommend([BPE], MODEL, 10**9)
    assert (advice.curve.kind, advice.vocab_size, advice.cautions) == ("bpe", 3328, [])


def test_little_training_text_holds_the_size_down():
    # A fifth of the corpus uses the tokens of 4,096 forty times, so 5% are rare by 1,097.
    advice = recommend([BPE], MODEL, 200_000)
    assert advice.vocab_size == 1024
    assert "would favour 3,328" in str(advice.reasons[1])


def test_quality_decides_among_subwords_and_never_for_dearer_words():
    word = curve("word", (1024, 0.9, 900), (4096, 1.2, 200), bits=1.9)
    assert recommend([word, BPE], MODEL, 10**9).curve.kind == "bpe"
    unigram = curve("unigram", (1024, 1.0, 900), (4096, 1.55, 200), bits=1.95)
    advice = recommend([word, BPE, unigram], MODEL, 10**9)
    assert (advice.curve.kind, advice.vocab_size) == ("unigram", 3328)


def test_the_kind_is_the_cheapest_at_the_size_that_is_recommended():
    bpe = curve("bpe", (1024, 1.0, 900), (4096, 1.6, 200))
    unigram = curve("unigram", (1024, 0.8, 900), (4096, 1.5, 200), (6000, 1.8, 200))
    advice = recommend([bpe, unigram], MODEL, 10**9)
    at_it = {each.kind: at_size(each, advice.vocab_size) for each in (bpe, unigram)}
    assert advice.curve.kind == min(at_it, key=lambda kind: compute_of(at_it[kind], MODEL).value)


def test_a_small_corpus_says_so_first_and_gets_a_size_that_it_supports():
    # Half of the tokens are thin halfway, in ratio, from 1,024 to 4,200: at 2,074.
    advice = recommend([curve("bpe", (1024, 1.0, 900), (4200, 1.6, 5))], MODEL, 10**9)
    assert str(advice.headline).startswith("The corpus is too small to tell")
    assert (advice.vocab_size, advice.cautions) == (2048, [])


def test_characters_alone_cannot_be_better_at_a_larger_size():
    reason = sweep(documents(), ["char"], model=Model(hidden_size=4096, layers=32)).recommended[
        "reason"
    ]
    assert "may be larger" not in reason


def test_a_word_guided_answer_says_so():
    assert (
        "word-guided BPE with"
        in sweep(documents(), ["bpe"], word_guided=True, sizes=[2000]).recommended["reason"]
    )


def test_wordpiece_gets_a_size_though_it_loses_a_character():
    swept = sweep(documents(), ["wordpiece", "byte"], sizes=[6000], test=[*documents()[:150], "龘"])
    assert swept.recommended["kind"] == "wordpiece"
    assert "Up to 0.1% is tolerated" in swept.recommended["reason"]


def test_the_range_of_sizes_that_are_nearly_as_good():
    # 2% over 10,150 is 10,353. Compute is 10,360 at 2,688, 10,304 at 2,816, 10,352 at 5,376
    # and 10,386 at 5,504.
    advice = recommend([BPE], MODEL, 10**9)
    assert advice.size_range == (2816, 5376)
    assert "from 2,816 to 5,376 is nearly as good" in str(advice.reasons[2])


def test_kinds_that_cannot_be_told_apart_are_named_together():
    twin = curve("unigram", (1024, 1.0, 900), (4096, 1.598, 200), (16_384, 2.0, 20), bits=1.998)
    *_, quality, compute, _ = map(str, recommend([twin, BPE], MODEL, 10**9).reasons)
    assert compute == "In compute, BPE and Unigram are too close to call."
    assert quality == "In quality, Unigram and BPE are too close to call."


@pytest.mark.parametrize(("learned", "more"), [(500_000, "About 1,700,000 more"), (None, "")])
def test_a_rough_estimate_leaves_the_size_to_cost_alone(learned, more):
    kinds = [("bpe", 1.6, 2.0), ("word", 1.2, 1.5)]
    curves = [curve(k, (4096, ratio, 200), bits=bits, learned=learned) for k, ratio, bits in kinds]
    said = str(recommend(curves, MODEL, 10**9).reasons[-1])
    assert said.startswith("This rests on cost alone.")
    assert more in said


def test_a_curve_that_still_falls_is_said_to():
    advice = recommend([BPE], Model(hidden_size=4096, layers=32), 10**9)
    assert 15_000 < advice.vocab_size <= 16_384
    assert "still falling" in str(advice.cautions[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sizes": [10]}, "leaves no room"),
        ({"sizes": []}, "number of sizes"),
        ({"sizes": [10**9]}, "^sizes cannot be .* 4,000,000"),
        ({"training_characters": 0}, "training_characters cannot be 0"),
        ({"options": TrainOptions(engine="sentencepiece")}, "native engine"),
        ({}, "one document"),
    ],
)
def test_what_cannot_be_swept_is_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        sweep(["只有一篇。"], **arguments)


def test_the_command(toklab, tmp_path):
    arguments = [
        "sweep",
        SAMPLES,
        "--kinds",
        "bpe,word",
        "--sizes",
        "1000,4k",
        "--model",
        "llama-7b",
    ]
    answer = toklab(*arguments, "--tied", "--json", "--report", tmp_path / "r.html")
    assert [(row["kind"], row["vocab_size"]) for row in answer["points"]] == [
        (k, n) for k in ("bpe", "word") for n in (1000, 4000)
    ]
    assert answer["points"][0]["embedding_params"] == 4_096_000
    assert list(answer["recommended"]) == ["kind", "vocab_size", "reason", "vocab_size_range"]
    assert f"{answer['recommended']['vocab_size']:,} tokens" in (tmp_path / "r.html").read_text(
        "utf-8"
    )
    assert "hoose BPE with" in toklab(*arguments)
    assert "no report" in toklab(*arguments, "--report", SAMPLES / "news.txt", fails=True)


def test_a_lossy_curve_is_named_and_not_recommended():
    advice = sweep(documents(), ["bpe", "wordpiece"], sizes=[600, 4000]).recommended
    assert advice["kind"] == "bpe"
    assert "WordPiece loses up to" in advice["reason"]


def test_bytes_are_recommended_at_the_one_size_that_they_have():
    swept = sweep(documents(), ["byte"])
    assert swept.recommended["vocab_size"] == swept.points[0]["vocab_size"] == 260


def test_of_kinds_that_cannot_be_told_apart_bpe_is_recommended():
    def unigram(ratio):
        return curve("unigram", (1024, 1.0, 900), (4096, ratio, 200), (16_384, 2.0, 20))

    assert recommend([unigram(1.602), BPE], MODEL, 10**9).curve.kind == "bpe"
    assert recommend([unigram(1.9), BPE], MODEL, 10**9).curve.kind == "unigram"
