"""Which kind, and how large: read off the curves, for one model and one amount of text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tokenizer_core.analysis import findings, ranking
from tokenizer_core.analysis.cost import (
    Model,
    body_params,
    described,
    flops_per_token,
    scaling_law_size,
)
from tokenizer_core.analysis.curve import MULTIPLE, Curve, Point
from tokenizer_core.analysis.decision import COST_ALONE, why_cost_alone
from tokenizer_core.analysis.table import MeasuredTokenizer
from tokenizer_core.base.errors import Message, say
from tokenizer_core.training.kinds import DEFAULT_KIND, KINDS

DEFAULT_TRAINING_CHARACTERS = 1_000_000_000
# A rule of thumb: 95% of a vocabulary should be seen 100 times.
RARE_BELOW = 100
MANY_RARE = 0.05
_NEAR_ENOUGH = 1.01
_NEARLY_AS_GOOD = 1.02
_THIN_BELOW = 10
ALL_LOSE = say("Every point loses text, so none is recommended.")


@dataclass(frozen=True)
class Recommendation:
    kind: str
    vocab_size: int
    size_range: tuple[int, int]
    """The sizes that are nearly as good."""
    scaling_law_size: int
    reason: list[Message]
    cautions: list[Message]


@dataclass(frozen=True)
class _Choice:
    curve: Curve
    size: int
    chars_per_token: float
    flops: float
    cheapest_size: int
    """The smallest within 1% of the lowest compute. `size` is less if too many tokens are rare."""
    still_falling: bool
    size_range: tuple[int, int]


def rare_share(curve: Curve, point: Point, training_characters: float) -> float:
    """Of the learned tokens, those that so much text like the corpus would use under 100 times."""
    return point.rare_share(RARE_BELOW * curve.characters / training_characters)


def _between(points: Sequence[Point], values: Sequence[float], sizes: np.ndarray) -> np.ndarray:
    return np.interp(np.log(sizes), np.log([point.entry.vocab_size for point in points]), values)


def at_size(curve: Curve, size: int) -> MeasuredTokenizer:
    """Its nearest point, moved to that size along the curve. Only its compression is true there."""
    sizes = [point.entry.vocab_size for point in curve.points]
    size = min(max(size, sizes[0]), sizes[-1])
    nearest = min((p.entry for p in curve.points), key=lambda e: abs(math.log(e.vocab_size / size)))
    ratios = [point.entry.metrics.chars_per_token or 0 for point in curve.points]
    ratio = float(_between(curve.points, ratios, np.array([size]))[0])
    metrics = replace(nearest.metrics, chars_per_token=ratio or None)
    return replace(
        nearest, vocab_size=size, measurement=replace(nearest.measurement, metrics=metrics)
    )


def _choose(curve: Curve, model: Model, training_characters: float) -> _Choice | None:
    points = [p for p in curve.points if p.entry.metrics.tokens and not p.entry.metrics.lost_rate]
    if not points:
        return None
    smallest = points[0].entry.vocab_size
    largest = points[-1].entry.vocab_size
    # A kind that learns nothing has only one size.
    first = MULTIPLE * math.ceil(smallest / MULTIPLE) if KINDS[curve.kind].learns else smallest
    sizes = np.arange(first, max(first, largest) + 1, MULTIPLE)
    ratios = _between(points, [p.entry.metrics.chars_per_token or 0 for p in points], sizes)
    rare = _between(points, [rare_share(curve, p, training_characters) for p in points], sizes)
    flops = flops_per_token(model, sizes) / ratios
    cheapest = int(np.argmax(flops <= _NEAR_ENOUGH * flops.min()))
    index = int(max(np.flatnonzero(rare[: cheapest + 1] <= MANY_RARE), default=0))
    falling = len(points) > 1 and int(np.argmin(flops)) == len(sizes) - 1 and index == cheapest
    is_good = (flops <= _NEARLY_AS_GOOD * flops[index]) & (rare <= MANY_RARE)
    low = max(np.flatnonzero(~is_good[:index]) + 1, default=0)
    high = index + min(np.flatnonzero(~is_good[index + 1 :]), default=len(sizes) - 1 - index)
    span = (int(sizes[low]), int(sizes[high]))
    size = int(sizes[index])
    return _Choice(curve, size, ratios[index], flops[index], int(sizes[cheapest]), falling, span)


def recommend(
    curves: Sequence[Curve], model: Model, training_characters: float
) -> Recommendation | None:
    """None if every point loses text."""
    choices = [c for curve in curves if (c := _choose(curve, model, training_characters))]
    if not choices:
        return None
    # Dropping whitespace or rewriting text saves tokens, so such a kind wins only if all do it.
    exact = [c for c in choices if c.curve.points[-1].entry.metrics.round_trip_rate == 1]
    cheapest = min(exact or choices, key=lambda choice: choice.flops)
    tied = _tied(exact or choices, model)
    # Among kinds that the text cannot tell apart, a token more or less must not change the advice.
    kind = DEFAULT_KIND if DEFAULT_KIND in {entry.kind for entry in tied} else cheapest.curve.kind
    best = next(choice for choice in choices if choice.curve.kind == kind)
    reason = [
        say(
            "Choose {kind} with {size:,} tokens for {model}: about {ratio:.2f} characters a "
            "token, and {flops:,.0f} MFLOPs of training for each character.",
            model=described(model),
            kind=findings.kind_label(best.curve.kind),
            size=best.size,
            ratio=float(best.chars_per_token),
            flops=float(best.flops) / 1e6,
        )
    ]
    tokens = training_characters / best.chars_per_token
    by_law = scaling_law_size(
        model, 6 * (body_params(model) + best.size * model.hidden_size) * tokens
    )
    rivals = _rivals(tied)
    reason += [_why_this_size(best, training_characters), *rivals, _quality(curves, best.curve)]
    cautions = [*_cautions(best), *_losses(curves)]
    return Recommendation(best.curve.kind, best.size, best.size_range, by_law, reason, cautions)


def _why_this_size(choice: _Choice, training_characters: float) -> Message:
    if choice.size == choice.cheapest_size:
        why = say(
            "It is the smallest size within 1% of the lowest compute for this model, given "
            "{characters:,} characters of training text.",
            characters=round(training_characters),
        )
    else:
        why = say(
            "Compute alone would favour {size:,}, but {characters:,} characters of "
            "training text would leave over 5% of that vocabulary seen under 100 times.",
            size=choice.cheapest_size,
            characters=round(training_characters),
        )
    low, high = choice.size_range
    if low == high:
        return why
    return say(
        "{why} Any size from {low:,} to {high:,} is nearly as good: it takes at most 2% more "
        "compute.",
        why=why,
        low=low,
        high=high,
    )


def _tied(choices: Sequence[_Choice], model: Model) -> list[MeasuredTokenizer]:
    """The kinds that cannot be told from the cheapest, each at its own size."""
    scores = [ranking.compute_of(at_size(each.curve, each.size), model) for each in choices]
    if any(ranking.is_too_small(score.entry.measurement) for score in scores):
        return []
    return ranking.leaders(scores)


def _rivals(tied: Sequence[MeasuredTokenizer]) -> list[Message]:
    if len(tied) < 2:
        return []
    names = [
        say("{kind} at {size:,}", kind=findings.kind_label(entry.kind), size=entry.vocab_size)
        for entry in tied
    ]
    return [say("In compute, {names} are too close to call.", names=findings.listed(names))]


def _quality(curves: Sequence[Curve], cheapest: Curve) -> Message:
    by_kind = {
        entry.kind: entry
        for entry in ranking.estimated([point.entry for curve in curves for point in curve.points])
    }
    if len(by_kind) < 2 or cheapest.kind not in by_kind:
        return COST_ALONE
    scored = list(by_kind.values())
    if not (finest := ranking.best_quality(scored)):
        return why_cost_alone(scored)
    own = by_kind[cheapest.kind]
    if finest == [own]:
        return say("It has the best quality estimate too.")
    names = findings.listed([findings.kind_label(entry.kind) for entry in finest])
    tie = say("In quality, {names} are too close to call.", names=names)
    if own in finest:
        return tie
    better = say(
        "{kind} has a better quality estimate: {bits:.3f} bits per byte at {size:,} tokens, "
        "against {other:.3f} for {other_kind} at {other_size:,}.",
        other_kind=findings.kind_label(own.kind),
        kind=findings.kind_label(finest[0].kind),
        bits=finest[0].metrics.bits_per_byte or 0,
        size=finest[0].vocab_size,
        other=own.metrics.bits_per_byte or 0,
        other_size=own.vocab_size,
    )
    return say("{first} {second}", first=better, second=tie) if finest[1:] else better


def _cautions(choice: _Choice) -> list[Message]:
    points = choice.curve.points
    found = findings.small_test(points[0].entry.measurement)
    shares = [point.rare_share(_THIN_BELOW) for point in points]
    thin = float(_between(points, shares, np.array([choice.size]))[0])
    if thin > 0.5:
        found.append(
            say(
                "The corpus is too small to tell: it uses {share:.0%} of these tokens under 10 "
                "times. More text would probably favour a larger size.",
                share=thin,
            )
        )
    elif choice.still_falling:
        found.append(
            say("Compute is still falling at the largest size measured, so the best may be larger.")
        )
    return found


def _losses(curves: Sequence[Curve]) -> list[Message]:
    worst = {c.kind: max(p.entry.metrics.lost_rate or 0 for p in c.points) for c in curves}
    return [
        say(
            "{kind} loses up to {share} of the text, which makes its curve look better than it is.",
            kind=findings.kind_label(kind),
            share=findings.percent(rate),
        )
        for kind, rate in worst.items()
        if rate
    ]
