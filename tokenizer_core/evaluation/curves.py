"""Curves of vocabulary size, and the kind and size to recommend. docs/choosing.md has the rules.

`recommend` needs only the curves, so the app can ask it again for another model without training.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tokenizer_core.base.errors import Message, say
from tokenizer_core.evaluation import advice, ranking
from tokenizer_core.evaluation.cost import (
    Model,
    body_params,
    described,
    flops_per_token,
    scaling_law_size,
)
from tokenizer_core.evaluation.ranking import MeasuredTokenizer
from tokenizer_core.training.recipe import KINDS

MULTIPLE = 128
"""Sizes are multiples of this, which suits the matrix products of a model."""

RARE_BELOW = 100
MANY_RARE = 0.05
"""By a rule of thumb, at most this share of a vocabulary should be seen under 100 times."""
_NEAR_ENOUGH = 1.01
"""The smallest size whose compute is within this factor of the lowest is recommended."""
_NEARLY_AS_GOOD = 1.02
"""Sizes whose compute is within this factor of the recommended size's make up its range."""
_THIN_BELOW = 10
_MOSTLY = 0.5
"""A corpus supports a size unless it uses most of the tokens under ten times."""
ALL_LOSE = say("Every point loses text, so none is recommended.")


@dataclass(frozen=True)
class Point:
    """One kind at one vocabulary size."""

    entry: MeasuredTokenizer
    uses: list[tuple[int, int]]
    """Pairs of (times, tokens): so many learned tokens occur so often in the training text."""

    def rare_share(self, least: float) -> float:
        """The share of its learned tokens that the training text uses under `least` times."""
        # Half a use is added, because a token that this text never needs may occur in more text.
        rare = sum(tokens for times, tokens in self.uses if times + 0.5 < least)
        return rare / max(1, sum(tokens for _, tokens in self.uses))


@dataclass(frozen=True)
class Curve:
    """One kind at each of the sizes."""

    kind: str
    characters: int
    """The length of the training text."""
    points: list[Point]
    """They are in order of size. Only one of them has a quality estimate."""
    name: str | None = None
    """The name of its candidate, if it is one of a recipe."""
    is_exhausted: bool = False
    """Whether the corpus has no more tokens to give than its last point holds."""
    is_chinese: bool = False

    @property
    def label(self) -> Message | str:
        kind = advice.kind_label(self.kind)
        return self.name or (advice.guided(kind) if self.points[0].entry.word_guided else kind)


def point_rows(
    curves: Sequence[Curve], model: Model, training_characters: float
) -> list[dict[str, Any]]:
    """The table of a sweep, as `--json` and the downloads give it."""
    pairs = [(curve, point) for curve in curves for point in curve.points]
    rows = ranking.rows_of([point.entry for _, point in pairs], model)
    return [
        row
        | {
            # A sweep's points were stored without their text, so an early one is mended here.
            "oov_rate": row["split_char_rate"]
            if point.entry.metrics.is_outdated
            else row["oov_rate"],
            "rare_token_rate": rare_share(curve, point, training_characters),
            "rare_in_corpus_rate": rare_share(curve, point, curve.characters),
        }
        | ({"candidate": curve.name} if curve.name else {})
        for row, (curve, point) in zip(rows, pairs, strict=True)
    ]


def rare_share(curve: Curve, point: Point, training_characters: float) -> float:
    """The share of learned tokens that the planned training text would use under 100 times."""
    return point.rare_share(RARE_BELOW * curve.characters / training_characters)


def at_size(curve: Curve, size: int) -> MeasuredTokenizer:
    """The curve's nearest point, with its size and characters per token moved to `size`.

    It has the curve's one quality estimate. Its other metrics stay those of the nearest point.
    """
    sizes = [point.entry.vocab_size for point in curve.points]
    size = min(max(size, sizes[0]), sizes[-1])
    nearest = min((p.entry for p in curve.points), key=lambda e: abs(math.log(e.vocab_size / size)))
    ratios = [point.entry.metrics.chars_per_token or 0 for point in curve.points]
    ratio = float(_interpolate(curve.points, ratios, np.array([size]))[0])
    scored = [nearest, *ranking.estimated([point.entry for point in curve.points])][-1].measurement
    metrics = replace(
        nearest.metrics,
        chars_per_token=ratio or None,
        bits_per_byte=scored.metrics.bits_per_byte,
        bits_per_byte_characters=scored.metrics.bits_per_byte_characters,
    )
    measurement = replace(
        nearest.measurement, metrics=metrics, bits=scored.bits, is_from_sample=scored.is_from_sample
    )
    return replace(nearest, vocab_size=size, measurement=measurement)


def _interpolate(points: Sequence[Point], values: Sequence[float], sizes: np.ndarray) -> np.ndarray:
    """The points' `values` at other `sizes`, linear in the logarithm of the size."""
    return np.interp(np.log(sizes), np.log([point.entry.vocab_size for point in points]), values)


@dataclass(frozen=True)
class Recommendation:
    curve: Curve
    vocab_size: int
    size_range: tuple[int, int]
    """The sizes that are nearly as good."""
    scaling_law_size: int
    headline: Message
    reasons: list[Message]
    cautions: list[Message]
    offers_word_guided: bool

    @property
    def sentences(self) -> list[Message]:
        offer = [advice.TRY_WORD_GUIDED] if self.offers_word_guided else []
        return [self.headline, *self.reasons, *offer]


def recommend(
    curves: Sequence[Curve], model: Model, training_characters: float
) -> Recommendation | None:
    """Find the size, and let `advise` pick among the kinds at it. None if all lose text."""
    usable = _usable(curves)
    if not usable:
        return None
    size = _best_size(usable, model, training_characters)
    entries = [at_size(curve, size.chosen) for curve in usable]
    curve_of = {id(entry): curve for entry, curve in zip(entries, usable, strict=True)}
    is_chinese = usable[0].is_chinese
    advised = advice.advise(entries, model, is_chinese, lambda entry: curve_of[id(entry)].label)
    pick = advised.pick or min(entries, key=lambda entry: ranking.compute_of(entry, model).value)
    curve = curve_of[id(pick)]
    ratio = pick.metrics.chars_per_token or 1

    choice = say(
        "{kind} with {size:,} tokens for {model}",
        kind=curve.label,
        size=pick.vocab_size,
        model=described(model),
    )
    headline = say("Choose {choice}.", choice=choice)
    if size.is_thin or ranking.is_too_small(pick.measurement):
        headline = say(
            "The corpus is too small to tell the best size. Of those that it supports, choose "
            "{choice}.",
            choice=choice,
        )
    elif advised.grounds:
        headline = say("Choose {choice}: {why}.", choice=choice, why=advised.grounds)
    cost = say(
        "That is about {ratio:.2f} characters a token, and {flops:,.0f} MFLOPs of training for "
        "each character.",
        ratio=ratio,
        flops=ranking.compute_of(pick, model).value / 1e6,
    )
    sizes = [point.entry.vocab_size for point in curve.points]
    low, high = (min(max(each, sizes[0]), sizes[-1]) for each in size.span)
    span = min(low, pick.vocab_size), max(high, pick.vocab_size)
    reasons = [cost, *_why_this_size(size, span, training_characters), *advised.reasons]
    if ranking.best_quality(entries, model):
        measured = ranking.estimated([point.entry for point in curve.points])[-1].vocab_size
        reasons.append(say("Quality was estimated at {size:,} tokens only.", size=measured))
    cautions = [*advice.small_test(pick.measurement), *_loss_cautions(curves, curve, pick)]
    if size.still_falling and _could_gain(curve):
        cautions.append(
            say("Compute is still falling at the largest size measured, so the best may be larger.")
        )
    params = body_params(model) + pick.vocab_size * model.hidden_size
    by_law = scaling_law_size(model, 6 * params * training_characters / ratio)
    offers = advised.offers_word_guided
    return Recommendation(curve, pick.vocab_size, span, by_law, headline, reasons, cautions, offers)


def _usable(curves: Sequence[Curve]) -> list[Curve]:
    """The curves that may win, without their points that lose too much."""
    kept = [
        replace(curve, points=points)
        for curve in curves
        if (points := [point for point in curve.points if ranking.keeps_enough(point.entry)])
    ]
    contenders = ranking.contenders([curve.points[-1].entry for curve in kept])
    return [curve for curve in kept if curve.points[-1].entry in contenders]


@dataclass(frozen=True)
class _Size:
    chosen: int
    cheapest: int
    """The size that compute alone would choose. `chosen` is less if too many tokens are rare."""
    span: tuple[int, int]
    is_thin: bool
    """Whether the corpus holds it down, rather than the planned training text."""
    still_falling: bool


def _best_size(curves: Sequence[Curve], model: Model, training_characters: float) -> _Size:
    """The best size of all the curves together, so that no kind is judged at a size of its own."""
    grids = [*map(_sizes_of, curves)]
    sizes = np.unique(np.concatenate(grids))
    # For each size, the lowest compute: of any curve, of those with few rare tokens, and of those
    # that the corpus supports too.
    lowest, common, supported = np.full((3, len(sizes)), np.inf)
    for curve, own in zip(curves, grids, strict=True):
        points = curve.points
        ratios = _interpolate(points, [p.entry.metrics.chars_per_token or 0 for p in points], own)
        rare = _interpolate(
            points, [rare_share(curve, p, training_characters) for p in points], own
        )
        thin = _interpolate(points, [p.rare_share(_THIN_BELOW) for p in points], own)
        flops = flops_per_token(model, own) / ratios
        is_first = own == own[0]  # There must be an answer, however little text there is.
        is_common = is_first | (rare <= MANY_RARE)
        is_supported = is_common & (is_first | (thin <= _MOSTLY))
        at = np.searchsorted(sizes, own)
        for row, is_allowed in ((lowest, True), (common, is_common), (supported, is_supported)):
            row[at] = np.minimum(row[at], np.where(is_allowed, flops, np.inf))
    near = _NEAR_ENOUGH * lowest.min()
    cheapest = int(np.argmax(lowest <= near))

    def best_of(flops: np.ndarray) -> int:
        return int(np.argmax(flops <= max(near, flops.min())))

    index = best_of(supported)
    # The range is the unbroken run of nearly as good sizes around the chosen one.
    is_good = supported <= _NEARLY_AS_GOOD * supported[index]
    low = max(np.flatnonzero(~is_good[:index]) + 1, default=0)
    high = index + min(np.flatnonzero(~is_good[index + 1 :]), default=len(sizes) - 1 - index)
    is_held_down = supported[index] > near
    return _Size(
        chosen=int(sizes[index]),
        cheapest=int(sizes[cheapest if is_held_down else index]),
        span=(int(sizes[low]), int(sizes[high])),
        is_thin=bool(is_held_down and index < best_of(common)),
        still_falling=bool(0 < np.argmin(lowest) == len(sizes) - 1 and not is_held_down),
    )


def _sizes_of(curve: Curve) -> np.ndarray:
    """A kind that learns nothing has only one size."""
    smallest, largest = (curve.points[at].entry.vocab_size for at in (0, -1))
    first = MULTIPLE * math.ceil(smallest / MULTIPLE)
    if not KINDS[curve.kind].learns or first > largest:
        return np.array([largest])
    return np.arange(first, largest + 1, MULTIPLE)


def _could_gain(curve: Curve) -> bool:
    """Whether a larger size could save 1%. Characters cannot give more than one a token."""
    ratio = curve.points[-1].entry.metrics.chars_per_token or 0
    return not curve.is_exhausted and (KINDS[curve.kind].joins or _NEAR_ENOUGH * ratio < 1)


def _why_this_size(size: _Size, span: tuple[int, int], training_characters: float) -> list[Message]:
    if size.is_thin:
        why = say(
            "Compute alone would favour {size:,} or more, but this corpus would use over half of "
            "those tokens under 10 times. For such a size, add text.",
            size=size.cheapest,
        )
    elif size.chosen == size.cheapest:
        why = say(
            "It is the smallest size within 1% of the lowest compute for this model, given "
            "{characters:,} characters of training text.",
            characters=round(training_characters),
        )
    else:
        why = say(
            "Compute alone would favour {size:,}, but {characters:,} characters of "
            "training text would leave over 5% of that vocabulary seen under 100 times.",
            size=size.cheapest,
            characters=round(training_characters),
        )
    if span[0] == span[1]:
        return [why]
    nearly = say(
        "Any size from {low:,} to {high:,} is nearly as good: it takes at most 2% more compute.",
        low=span[0],
        high=span[1],
    )
    return [why, nearly]


def _loss_cautions(
    curves: Sequence[Curve], chosen: Curve, pick: MeasuredTokenizer
) -> list[Message]:
    worst = [(c, max(p.entry.metrics.lost_rate or 0 for p in c.points)) for c in curves]
    own = [advice.tolerated_loss(chosen.label, lost)] if (lost := pick.metrics.lost_rate) else []
    return own + [
        say(
            "{kind} loses up to {share} of the text, which makes its curve look better than it is.",
            kind=curve.label,
            share=advice.percent(rate),
        )
        for curve, rate in worst
        if rate > ranking.TOLERATED_LOSS
        or (rate and (curve.kind, curve.name) != (chosen.kind, chosen.name))
    ]
