"""Against table 1 of Tao et al. 2024, "Scaling Laws with Vocabulary", by their third approach."""

import numpy as np
import pytest

from tokenizer_core import Model
from tokenizer_core.evaluation.cost import scaling_law_size
from tokenizer_core.evaluation.curves import Curve, Point, recommend
from tokenizer_core.evaluation.metrics import Measurement, Metrics
from tokenizer_core.evaluation.ranking import MeasuredTokenizer

pytestmark = pytest.mark.parametrize(
    ("body", "width", "flops", "size", "ours"),
    [
        (3e9, 3200, 1.3e21, 37_000, 46_000),
        (7e9, 4096, 7.1e21, 60_000, 60_000),
        (13e9, 5120, 2.4e22, 81_000, 70_000),
        (30e9, 6048, 1.3e23, 142_000, 87_000),
        (70e9, 8192, 7.1e23, 218_000, 100_000),
    ],
)


def model_of(body, width):
    layers = round(body / 12 / width**2)
    return Model(
        hidden_size=width, layers=layers, layer_size=body / layers / width**2, context=2048
    )


def english_curve():
    """Their fit of tokens a character to the size."""
    points = []
    for size in np.geomspace(1024, 524_288, 28).astype(int).tolist():
        tokens = np.polyval([0.00639222, -0.15811069, 1.20470122], np.log(min(size, 200_000)))
        metrics = Metrics(tokens=1, chars_per_token=1 / tokens, lost_rate=0)
        entry = MeasuredTokenizer("bpe", "bpe", size, Measurement(metrics, 99, [10**5]))
        points.append(Point(entry, [(10**6, size)]))
    return Curve("bpe", 10**9, points)


def test_the_law_gives_their_table_and_less_for_less_training(body, width, flops, size, ours):
    assert scaling_law_size(model_of(body, width), flops) == pytest.approx(size, rel=0.01)
    assert scaling_law_size(model_of(body, width), flops / 4) == pytest.approx(
        0.69 * size, rel=0.02
    )


def test_our_rule_departs_as_the_docs_say_but_its_range_holds_theirs(
    body, width, flops, size, ours
):
    advice = recommend([english_curve()], model_of(body, width), 10**12)
    assert advice.vocab_size == pytest.approx(ours, abs=500)
    assert advice.size_range[0] < size < advice.size_range[1]
