import math

import numpy as np
import pytest

from tokenizer_core.evaluation import statistics


@pytest.mark.parametrize("count", [400, 20_000])
def test_the_interval_matches_the_delta_method(count):
    generator = np.random.default_rng(1)
    tokens = generator.integers(50, 150, count)
    characters = tokens + generator.integers(0, 100, count)
    ratio = characters.sum() / tokens.sum()
    error = np.std(characters - ratio * tokens) / tokens.mean() / math.sqrt(count)
    low, high = statistics.interval(*statistics.grouped([characters, tokens])[:, :count])
    assert low < ratio < high
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.1)


def test_the_interval_covers_the_truth_about_95_times_in_100():
    generator = np.random.default_rng(0)
    covered = 0
    for _ in range(400):
        sizes = generator.integers(1000, 6000, 100)
        low, high = statistics.interval(sizes * generator.normal(2, 0.3, 100), sizes)
        covered += low < 2 < high
    assert 0.92 < covered / 400 < 0.98


def test_ties_are_paired():
    characters = [100 + 37 * (n % 11) for n in range(40)]
    tokens = [60 + 29 * (n % 7) for n in range(40)]
    assert statistics.is_lower(tokens, [n + 1 for n in tokens])
    assert not statistics.is_lower(tokens, [n + (-1) ** i for i, n in enumerate(tokens)])
    assert statistics.interval(characters[:19], tokens[:19]) is None
