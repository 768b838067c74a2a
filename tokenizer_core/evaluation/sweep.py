"""Each kind's figures over vocabulary sizes, and the kind and size that they recommend."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tokenizer_core.base.errors import InputError, Message, check_range, say
from tokenizer_core.base.processes import map_on_all_cores
from tokenizer_core.base.progress import Progress, Stage, silent
from tokenizer_core.base.resources import using
from tokenizer_core.corpus.sampling import Sample
from tokenizer_core.evaluation import advice, ranking
from tokenizer_core.evaluation.advice import COST_ALONE, why_cost_alone
from tokenizer_core.evaluation.comparison import ONLY_THE_START, prepare
from tokenizer_core.evaluation.cost import (
    Model,
    body_params,
    described,
    flops_per_token,
    scaling_law_size,
)
from tokenizer_core.evaluation.metrics import MeasuredText, measure, measured_texts
from tokenizer_core.evaluation.ngram_model import with_quality
from tokenizer_core.evaluation.ranking import MeasuredTokenizer, rows_of
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.bpe import recurring_size
from tokenizer_core.training.counts import Counts
from tokenizer_core.training.memory import kinds_at_once
from tokenizer_core.training.options import NATIVE_ENGINE, TrainOptions, default_vocab_size
from tokenizer_core.training.plan import Kind, Trained, VocabularyPlan
from tokenizer_core.training.recipe import (
    DEFAULT_KIND,
    DEFAULT_KINDS,
    KINDS,
    Recipe,
    check_options,
    kinds_named,
    recipes_of,
)
from tokenizer_core.training.trainer import (
    Receiver,
    TrainingRequest,
    for_each,
    sampling_warnings,
    split_cost,
)

MAX_SIZES = 64

MULTIPLE = 128
"""Sizes are multiples of this, which suits the matrix products of a model."""
LARGEST_SIZE = 262_144
_SMALLEST = 512
_POINTS = 8

DEFAULT_TRAINING_CHARACTERS = 1_000_000_000
# A rule of thumb: 95% of a vocabulary should be seen 100 times.
RARE_BELOW = 100
MANY_RARE = 0.05
_NEAR_ENOUGH = 1.01
_NEARLY_AS_GOOD = 1.02
_THIN_BELOW = 10
ALL_LOSE = say("Every point loses text, so none is recommended.")


@dataclass(frozen=True)
class Point:
    entry: MeasuredTokenizer
    uses: list[tuple[int, int]]
    """How many learned tokens are used how often in the training text: (times, tokens)."""

    def rare_share(self, least: float) -> float:
        """The share of its learned tokens that the training text uses under `least` times."""
        # Half a use is added, because a token that this text never needs may occur in more text.
        rare = sum(tokens for times, tokens in self.uses if times + 0.5 < least)
        return rare / max(1, sum(tokens for _, tokens in self.uses))


@dataclass(frozen=True)
class Curve:
    kind: str
    characters: int
    """The length of the training text."""
    points: list[Point]
    """Smallest first. One has a quality estimate."""


@dataclass(frozen=True)
class Sweep:
    points: list[dict[str, Any]]
    """Rows as in a comparison, with `rare_token_rate`."""
    recommended: dict[str, Any] | None
    """`kind`, `vocab_size`, `reason` and `vocab_size_range`; None if every point loses text."""
    warnings: list[str]
    curves: list[Curve] = field(repr=False)


@dataclass(frozen=True)
class CurveResult:
    """One kind's part of a sweep. A workspace stores it."""

    curve: Curve
    overlap: float
    warnings: list[Message]


def sweep(
    corpus: Iterable[str],
    kinds: Sequence[str] = DEFAULT_KINDS,
    options: TrainOptions | None = None,
    *,
    sizes: Sequence[int] | None = None,
    test: Iterable[str] | None = None,
    model: Model | None = None,
    training_characters: int = DEFAULT_TRAINING_CHARACTERS,
    max_memory: int | str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Sweep:
    """Measure each kind at each size, and recommend one for `model` and that much training text."""
    model = model or Model()
    check_range("training_characters", training_characters, 1, 10**18)
    options = options or TrainOptions()
    partly_used = check_options(kinds_named(kinds), options)
    recipes = recipes_of(kinds, options)
    with using(max_memory, scheduler) as resources:
        training = TrainingRequest(recipes, resources, progress)
        curves, warnings = size_curves(training, corpus, test, Receiver(), sizes)
    recommended: dict[str, Any] | None = None
    if advice := recommend(curves, model, training_characters):
        reason = " ".join(map(str, [*advice.reason, *advice.cautions]))
        recommended = {"kind": advice.kind, "vocab_size": advice.vocab_size, "reason": reason}
        recommended["vocab_size_range"] = list(advice.size_range)
    points = point_rows(curves, model, training_characters)
    return Sweep(points, recommended, list(map(str, [*warnings, *partly_used])), curves)


def size_curves(
    training: TrainingRequest,
    corpus: Iterable[str],
    test: Iterable[str] | None,
    receiver: Receiver[CurveResult],
    sizes: Sequence[int] | None = None,
) -> tuple[list[Curve], list[Message]]:
    """A sweep up to the recommendation, which the app makes afresh whenever the model changes."""
    recipes = training.recipes
    _check(recipes, sizes)
    # Memory is set aside for the largest size.
    largest = [replace(recipe, vocab_size=max(sizes or [LARGEST_SIZE])) for recipe in recipes]
    prepared = prepare(replace(training, recipes=largest), corpus, test)
    if not prepared.test:
        raise InputError(advice.NOTHING_HELD_OUT)
    counts = prepared.counts
    chosen = sizes or default_sizes(counts, recipes)
    batches = list(measured_texts(prepared.test))
    cut_short = [ONLY_THE_START] if prepared.long_test else []

    costs: list[Message] = []

    def finish(recipe: Recipe) -> Curve:
        plans = plans_for(recipe, chosen, counts.characters)
        curve = curve_of(
            recipe.algorithm, counts, plans, batches, prepared.sample, training.progress
        )
        cost = split_cost(plans[-1], prepared.sample)
        costs.extend(cost)
        own_warnings = [*sampling_warnings([recipe], counts), *cut_short, *cost]
        receiver.on_result(recipe, CurveResult(curve, prepared.overlap, own_warnings))
        training.progress(recipe.kind, Stage.DONE)
        return curve

    at_once = kinds_at_once(largest, counts, training.resources)
    curves, failures = for_each(recipes, finish, at_once, receiver.on_error)
    sampled = sampling_warnings(recipes, counts)
    overlapping = advice.overlapping(prepared.overlap)
    return curves, [*failures, *sampled, *cut_short, *overlapping, *costs]


def _check(recipes: Sequence[Recipe], sizes: Sequence[int] | None) -> None:
    """Refuse what cannot work, before any reading."""
    if any(recipe.parity for recipe in recipes):
        raise InputError("Parity training cannot be swept. Train each size by itself.")
    if any(recipe.engine != NATIVE_ENGINE for recipe in recipes):
        raise InputError("Only the native engine gives many sizes from one training. Use that.")
    if sizes is not None:
        check_range(say("the number of sizes"), len(sizes), 1, MAX_SIZES)
        for_each(recipes, lambda recipe: plans_for(recipe, sizes, None))


def point_rows(
    curves: Sequence[Curve], model: Model, training_characters: float
) -> list[dict[str, Any]]:
    pairs = [(curve, point) for curve in curves for point in curve.points]
    rows = rows_of([point.entry for _, point in pairs], model)
    return [
        row
        | {
            "rare_token_rate": rare_share(curve, point, training_characters),
            "rare_in_corpus_rate": rare_share(curve, point, curve.characters),
        }
        for row, (curve, point) in zip(rows, pairs, strict=True)
    ]


def default_sizes(counts: Counts, recipes: Sequence[Recipe]) -> list[int]:
    """Eight sizes, evenly spread in ratio, up to the size at which new tokens no longer recur."""
    table = max(counts.tables.values(), key=lambda table: len(table.points))
    # A kind that joins characters has the limits that merges obey. The others have the defaults.
    options = max(recipes, key=lambda recipe: (recipe.algorithm.joins, recipe.algorithm.learns))
    largest = min(max(recurring_size(table, options, LARGEST_SIZE), 4 * _SMALLEST), LARGEST_SIZE)
    sizes = np.geomspace(_SMALLEST, largest, _POINTS)
    return sorted({MULTIPLE * round(size / MULTIPLE) for size in sizes.tolist()})


def plans_for(recipe: Recipe, sizes: Sequence[int], characters: int | None) -> list[VocabularyPlan]:
    """A size with no room for this kind is left out, unless that leaves none."""
    plans: list[VocabularyPlan] = []
    refusal = InputError("No size was chosen. Choose at least one.")
    for size in sorted(set(sizes)):
        try:
            plan = replace(recipe, vocab_size=size).plan(characters)
        except InputError as error:
            refusal = error
            continue
        if not plans or plan.size > plans[-1].size:
            plans.append(plan)
    if not plans:
        raise refusal
    return plans


def curve_of(
    kind: Kind,
    counts: Counts,
    plans: Sequence[VocabularyPlan],
    test: Sequence[MeasuredText],
    sample: Sample,
    progress: Progress,
) -> Curve:
    """`excerpt` trains the quality estimate, made at the size nearest the corpus's default."""
    usual = default_vocab_size(counts.characters)
    nearest = min(plans, key=lambda plan: abs(np.log(plan.size / usual))).size
    progress(kind.name, Stage.TRAINING)

    def measured(item: tuple[VocabularyPlan, Trained]) -> Point:
        plan, trained = item
        tokenizer = Tokenizer(trained.definition)
        size = tokenizer.vocab_size
        measurement = measure(tokenizer, test)
        stops_short = size < plan.size < nearest
        if plan.size == nearest or stops_short:
            documents = (document for batch in test for document in batch.documents)
            measurement = with_quality(measurement, tokenizer, sample, documents)
        # Telling two kinds apart needs only the tokens of each document.
        characters = [sum(measurement.characters)]
        slim = replace(measurement, characters=characters, oov_units=[])
        entry = MeasuredTokenizer(f"{kind.name} {size}", kind.name, size, slim)
        return Point(entry, sorted(Counter(map(round, trained.uses)).items()))

    def until_exhausted() -> Iterator[tuple[VocabularyPlan, Trained]]:
        """A corpus that cannot fill one size cannot fill a larger one."""
        for plan, trained in zip(plans, kind.train(counts, plans), strict=True):
            yield plan, trained
            if len(trained.definition.tokens) < plan.size:
                return

    points: dict[int, Point] = {}
    for point in map_on_all_cores(measured, until_exhausted()):
        points[point.entry.vocab_size] = point
        progress(kind.name, Stage.TRAINING, len(points) / len(plans))
    return Curve(kind.name, counts.characters, list(points.values()))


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
            kind=advice.kind_label(best.curve.kind),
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
        say("{kind} at {size:,}", kind=advice.kind_label(entry.kind), size=entry.vocab_size)
        for entry in tied
    ]
    return [say("In compute, {names} are too close to call.", names=advice.listed(names))]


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
    names = advice.listed([advice.kind_label(entry.kind) for entry in finest])
    tie = say("In quality, {names} are too close to call.", names=names)
    if own in finest:
        return tie
    better = say(
        "{kind} has a better quality estimate: {bits:.3f} bits per byte at {size:,} tokens, "
        "against {other:.3f} for {other_kind} at {other_size:,}.",
        other_kind=advice.kind_label(own.kind),
        kind=advice.kind_label(finest[0].kind),
        bits=finest[0].metrics.bits_per_byte or 0,
        size=finest[0].vocab_size,
        other=own.metrics.bits_per_byte or 0,
        other_size=own.vocab_size,
    )
    return say("{first} {second}", first=better, second=tie) if finest[1:] else better


def _cautions(choice: _Choice) -> list[Message]:
    points = choice.curve.points
    found = advice.small_test(points[0].entry.measurement)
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
            kind=advice.kind_label(kind),
            share=advice.percent(rate),
        )
        for kind, rate in worst.items()
        if rate
    ]
