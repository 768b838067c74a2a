"""Sweeping vocabulary sizes, to recommend a kind and a size. docs/choosing.md has the rules.

`size_curves` trains and measures each kind at each size. `recommend` needs only those curves, so
the app can ask it again for another model without training again.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tokenizer_core.base.errors import InputError, Message, check_range, say
from tokenizer_core.base.processes import map_on_all_cores
from tokenizer_core.base.progress import Progress, Stage, silent
from tokenizer_core.base.resources import using
from tokenizer_core.corpus.sources import Shares
from tokenizer_core.evaluation import advice, frames, ranking
from tokenizer_core.evaluation.comparison import ONLY_THE_START, Prepared, prepare
from tokenizer_core.evaluation.cost import (
    Model,
    body_params,
    described,
    flops_per_token,
    scaling_law_size,
)
from tokenizer_core.evaluation.metrics import MeasuredText, measure, measured_texts
from tokenizer_core.evaluation.ngram_model import with_quality
from tokenizer_core.evaluation.ranking import Entries, MeasuredTokenizer
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.bpe import recurring_size
from tokenizer_core.training.counts import Counts
from tokenizer_core.training.memory import kinds_at_once
from tokenizer_core.training.options import (
    MAX_VOCAB_SIZE,
    NATIVE_ENGINE,
    TrainOptions,
    default_vocab_size,
)
from tokenizer_core.training.plan import Trained, VocabularyPlan
from tokenizer_core.training.recipe import (
    DEFAULT_KIND,
    DEFAULT_KINDS,
    KINDS,
    Recipe,
    compared_recipes,
    training_inputs,
)
from tokenizer_core.training.trainer import (
    Receiver,
    TrainingRequest,
    for_each,
    sampling_warnings,
    split_cost,
    training_report,
)

DEFAULT_TRAINING_CHARACTERS = 1_000_000_000
MAX_SIZES = 64
_DEFAULT_POINTS = 8
_TOKENS_A_FORM = 12
_SMALLEST_SIZE = 512
_LARGEST_SIZE = 262_144
_MULTIPLE = 128
"""Sizes are multiples of this, which suits the matrix products of a model."""

RARE_BELOW = 100
MANY_RARE = 0.05
"""By a rule of thumb, at most this share of a vocabulary should be seen under 100 times."""
_NEAR_ENOUGH = 1.01
"""The smallest size whose compute is within this factor of the lowest is recommended."""
_NEARLY_AS_GOOD = 1.02
"""Sizes whose compute is within this factor of the recommended size's make up its range."""
_THIN_BELOW = 10
"""The corpus is too small to tell if it uses most of the tokens less often than this."""
ALL_LOSE = say("Every point loses text, so none is recommended.")


@dataclass(frozen=True, repr=False)
class Sweep:
    """The result of `sweep`."""

    points: list[dict[str, Any]]
    """Rows as in a comparison, with `rare_token_rate`."""
    recommended: dict[str, Any] | None
    """`kind`, `vocab_size`, `reason` and `vocab_size_range`; None if every point loses text."""
    warnings: list[str]
    curves: "list[Curve]"

    def __repr__(self) -> str:
        reason = self.recommended["reason"] if self.recommended else str(ALL_LOSE)
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        return frames.described("Sweep", self.points, [reason, *warnings])

    def to_pandas(self, by_source: bool = False) -> Any:
        """The `points` as a DataFrame. With `by_source`, a line for each point and source."""
        return frames.frame_of(self.points, by_source)


def sweep(
    corpus: Any,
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
    **keywords: Any,
) -> Sweep:
    """Measure several kinds at several vocabulary sizes, and recommend a kind and a size.

    Args:
        corpus: Anything that `train` takes as a corpus, such as a `Corpus` or a `Recipe`.
        kinds: The algorithms to train. If only some fail, each of those gives a warning. By
            default, a recipe's candidates are trained if it has any.
        options: The special tokens and so on. Its `vocab_size` is replaced by each of `sizes`.
        sizes: The vocabulary sizes. The default is eight, from 512 to what the corpus supports.
        test: The documents to measure on. Without them, a tenth of each source is held out.
        model: The model that the costs and the recommendation are for. The default is GPT-2.
        training_characters: How much text that model will be trained on. With less, more tokens
            are rarely seen, which holds the size down.
        max_memory: A budget in bytes, or a string such as "4GB". A larger corpus is sampled.
        scheduler: The address of a Dask scheduler that is to read the text, or "local".
        progress: Called with a step, a stage and sometimes a fraction.
        keywords: Any field of `TrainOptions`. These override `options` and a recipe.

    Returns:
        A `Sweep`, with a row of metrics for each kind and size in `points`, what is `recommended`
        and why, and `warnings`.

    >>> result = sweep(corpus, ["bpe"], sizes=[2048, 4096])
    >>> [point["vocab_size"] for point in result.points]
    [2048, 4096]
    >>> result.recommended["reason"]
    'Choose BPE with ... tokens for a model like GPT-2: ...'
    """
    model = model or Model()
    check_range("training_characters", training_characters, 1, 10**18)
    if keywords.get("vocab_size") is not None:
        raise InputError("A sweep tries many sizes. Give {arg[sizes]} instead.")
    text, recipe = training_inputs(corpus, options, keywords)
    recipes, option_warnings = compared_recipes(recipe, kinds)
    with using(max_memory, scheduler) as resources:
        training = TrainingRequest(recipes, resources, progress)
        curves, warnings = size_curves(training, text, test, Receiver(), sizes, dict(recipe.shares))
    recommended: dict[str, Any] | None = None
    if best := recommend(curves, model, training_characters):
        reason = " ".join(map(str, [*best.reason, *best.cautions]))
        recommended = {"kind": best.kind, "vocab_size": best.vocab_size, "reason": reason}
        recommended["vocab_size_range"] = list(best.size_range)
        if best.name:
            recommended["name"] = best.name
    points = point_rows(curves, model, training_characters)
    return Sweep(points, recommended, list(map(str, [*warnings, *option_warnings])), curves)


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

    @property
    def label(self) -> Message | str:
        return self.name or advice.kind_label(self.kind)


@dataclass(frozen=True)
class CurveResult:
    """One kind's part of a sweep. A workspace stores it."""

    curve: Curve
    overlap: float
    warnings: list[Message]


def size_curves(
    training: TrainingRequest,
    corpus: Iterable[str],
    test: Iterable[str] | None,
    receiver: Receiver[CurveResult],
    sizes: Sequence[int] | None = None,
    shares: Shares | None = None,
) -> tuple[list[Curve], list[Message]]:
    """Train and measure the curve of each recipe. Returns the curves and the warnings."""
    recipes = training.recipes
    _check_request(recipes, sizes)
    # Memory is set aside for the largest size.
    largest = [replace(recipe, vocab_size=max(sizes or [_LARGEST_SIZE])) for recipe in recipes]
    prepared = prepare(replace(training, recipes=largest), corpus, test, shares or {})
    if not prepared.test:
        raise InputError(advice.NOTHING_HELD_OUT)
    chosen = sizes or _default_sizes(prepared.first_counts, recipes)
    batches = list(measured_texts(prepared.test_batches))
    truncated = [ONLY_THE_START] if prepared.long_test else []
    costs: list[Message] = []

    def finish(recipe: Recipe) -> Curve:
        counts = prepared.counts[recipe.label]
        plans = _plans_for(recipe, chosen, counts.characters)
        curve = _curve_of(recipe, plans, prepared, batches, training.progress)
        largest_size = curve.points[-1].entry.vocab_size
        cost = split_cost(plans[-1], prepared.sample)
        cost += training_report(recipe, counts, largest_size).warnings
        costs.extend(each for each in cost if each not in costs)
        own_warnings = [*sampling_warnings([recipe], counts), *truncated, *cost]
        receiver.on_result(recipe, CurveResult(curve, prepared.overlap, own_warnings))
        training.progress(recipe.label, Stage.DONE)
        return curve

    at_once = kinds_at_once(largest, prepared.counts, training.resources)
    curves, failures = for_each(recipes, finish, at_once, receiver.on_error)
    sampled = sampling_warnings(recipes, prepared.first_counts)
    overlapping = advice.overlapping(prepared.overlap)
    return curves, [*failures, *sampled, *truncated, *overlapping, *costs]


def _check_request(recipes: Sequence[Recipe], sizes: Sequence[int] | None) -> None:
    """Refuse what cannot work, before the corpus is read."""
    if any(recipe.parity for recipe in recipes):
        raise InputError("Parity training cannot be swept. Train each size by itself.")
    if any(recipe.engine != NATIVE_ENGINE for recipe in recipes):
        raise InputError("Only the native engine gives many sizes from one training. Use that.")
    if sizes is not None:
        check_range(say("the number of sizes"), len(sizes), 1, MAX_SIZES)
        check_range("sizes", max(sizes), 1, MAX_VOCAB_SIZE)
        for_each(recipes, lambda recipe: _plans_for(recipe, sizes, None))


def _default_sizes(counts: Counts, recipes: Sequence[Recipe]) -> list[int]:
    """Eight sizes, evenly spread in ratio, up to the size at which new tokens no longer recur."""
    table = max(counts.tables.values(), key=lambda table: len(table.points))
    # Only the recipe of a kind that joins characters keeps the options that limit merges.
    recipe = max(recipes, key=lambda each: (each.algorithm.joins, each.algorithm.learns))
    recurring = recurring_size(table, recipe, _LARGEST_SIZE)
    largest = min(max(recurring, 4 * _SMALLEST_SIZE), _LARGEST_SIZE)
    sizes = np.geomspace(_SMALLEST_SIZE, largest, _DEFAULT_POINTS)
    return sorted({_MULTIPLE * round(size / _MULTIPLE) for size in sizes.tolist()})


def _plans_for(
    recipe: Recipe, sizes: Sequence[int], characters: int | None
) -> list[VocabularyPlan]:
    """A plan for each size. A size that is too small is left out, unless all of them are."""
    plans: list[VocabularyPlan] = []
    refusal = InputError("No size was chosen. Choose at least one.")
    for size in sorted(set(sizes)):
        try:
            plan = recipe.plan(characters, size)
        except InputError as error:
            refusal = error
            continue
        # What terms need is known only after training. A small size that they would crowd is
        # left out, so that it cannot fail the whole curve.
        if size < max(sizes) and plan.slots < _TOKENS_A_FORM * len(plan.terms.forms):
            continue
        if not plans or plan.size > plans[-1].size:
            plans.append(plan)
    if not plans:
        raise refusal
    return plans


def _curve_of(
    recipe: Recipe,
    plans: Sequence[VocabularyPlan],
    prepared: Prepared,
    test: Sequence[MeasuredText],
    progress: Progress,
) -> Curve:
    """Train and measure each plan. The one nearest the default size gets a quality estimate."""
    counts = prepared.counts[recipe.label]
    usual = default_vocab_size(counts.characters)
    nearest = min(plans, key=lambda plan: abs(np.log(plan.size / usual))).size
    progress(recipe.label, Stage.TRAINING)

    def measured(item: tuple[VocabularyPlan, Trained]) -> Point:
        plan, trained = item
        tokenizer = Tokenizer(trained.definition)
        size = tokenizer.vocab_size
        measurement = measure(tokenizer, test, None, prepared.shares)
        stops_short = size < plan.size < nearest
        if plan.size == nearest or stops_short:
            measurement = with_quality(
                measurement, tokenizer, prepared.sample, prepared.test_batches
            )
        # Curves are stored, so a point keeps only what ranking needs: each document's tokens.
        characters = [sum(measurement.characters)]
        slim = replace(measurement, characters=characters, oov_units=[])
        entry = MeasuredTokenizer(f"{recipe.label} {size}", recipe.kind, size, slim)
        uses = Counter(round(times / counts.weight) for times in trained.uses)
        return Point(entry, sorted(uses.items()))

    def until_exhausted() -> Iterator[tuple[VocabularyPlan, Trained]]:
        """Stop at the first size that the corpus cannot fill, since larger ones add nothing."""
        for plan, trained in zip(plans, recipe.algorithm.train(counts, plans), strict=True):
            yield plan, trained
            if len(trained.definition.tokens) < plan.size:
                return

    points: dict[int, Point] = {}
    for point in map_on_all_cores(measured, until_exhausted()):
        points[point.entry.vocab_size] = point
        progress(recipe.label, Stage.TRAINING, len(points) / len(plans))
    return Curve(recipe.kind, counts.characters, list(points.values()), recipe.name)


def point_rows(
    curves: Sequence[Curve], model: Model, training_characters: float
) -> list[dict[str, Any]]:
    """The table of a sweep, as `--json` and the downloads give it."""
    pairs = [(curve, point) for curve in curves for point in curve.points]
    rows = ranking.rows_of([point.entry for _, point in pairs], model)
    return [
        row
        | {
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

    Its other metrics stay those of the point that was measured.
    """
    sizes = [point.entry.vocab_size for point in curve.points]
    size = min(max(size, sizes[0]), sizes[-1])
    nearest = min((p.entry for p in curve.points), key=lambda e: abs(math.log(e.vocab_size / size)))
    ratios = [point.entry.metrics.chars_per_token or 0 for point in curve.points]
    ratio = float(_interpolate(curve.points, ratios, np.array([size]))[0])
    metrics = replace(nearest.metrics, chars_per_token=ratio or None)
    return replace(
        nearest, vocab_size=size, measurement=replace(nearest.measurement, metrics=metrics)
    )


def _interpolate(points: Sequence[Point], values: Sequence[float], sizes: np.ndarray) -> np.ndarray:
    """The points' `values` at other `sizes`, linear in the logarithm of the size."""
    return np.interp(np.log(sizes), np.log([point.entry.vocab_size for point in points]), values)


@dataclass(frozen=True)
class Recommendation:
    kind: str
    vocab_size: int
    size_range: tuple[int, int]
    """The sizes that are nearly as good."""
    scaling_law_size: int
    reason: list[Message]
    cautions: list[Message]
    name: str | None = None
    """The name of its candidate, if it is one of a recipe."""


def recommend(
    curves: Sequence[Curve], model: Model, training_characters: float
) -> Recommendation | None:
    """Choose the kind and size with the least compute. None if every point loses text."""
    choices = [c for curve in curves if (c := _best_size(curve, model, training_characters))]
    if not choices:
        return None
    # Dropping whitespace or rewriting text saves tokens, so such a kind wins only if all do it.
    exact = [c for c in choices if c.curve.points[-1].entry.metrics.round_trip_rate == 1]
    cheapest = min(exact or choices, key=lambda choice: choice.flops)
    tied = _tied_kinds(exact or choices, model)
    # A tie goes to the default kind, so that a token more or less does not change the advice.
    best = next((choice for choice in tied if choice.curve.kind == DEFAULT_KIND), cheapest)
    reason = [
        say(
            "Choose {kind} with {size:,} tokens for {model}: about {ratio:.2f} characters a "
            "token, and {flops:,.0f} MFLOPs of training for each character.",
            model=described(model),
            kind=best.curve.label,
            size=best.size,
            ratio=float(best.chars_per_token),
            flops=float(best.flops) / 1e6,
        )
    ]
    reason.append(_why_this_size(best, training_characters))
    if len(tied) > 1:
        names = advice.listed([*map(_kind_at_size, tied)])
        reason.append(say("In compute, {names} are too close to call.", names=names))
    reason.append(_quality_advice(curves, best.curve))
    cautions = [*_size_cautions(best), *_loss_cautions(curves)]
    tokens = training_characters / best.chars_per_token
    params = body_params(model) + best.size * model.hidden_size
    by_law = scaling_law_size(model, 6 * params * tokens)
    return Recommendation(
        best.curve.kind, best.size, best.size_range, by_law, reason, cautions, best.curve.name
    )


@dataclass(frozen=True)
class _Choice:
    """The best size on one curve."""

    curve: Curve
    size: int
    chars_per_token: float
    flops: float
    cheapest_size: int
    """The size that compute alone would choose. `size` is less if too many tokens are rare."""
    still_falling: bool
    size_range: tuple[int, int]


def _best_size(curve: Curve, model: Model, training_characters: float) -> _Choice | None:
    points = [p for p in curve.points if p.entry.metrics.tokens and not p.entry.metrics.lost_rate]
    if not points:
        return None
    smallest = points[0].entry.vocab_size
    largest = points[-1].entry.vocab_size
    # A kind that learns nothing has only one size.
    first = _MULTIPLE * math.ceil(smallest / _MULTIPLE) if KINDS[curve.kind].learns else smallest
    sizes = np.arange(first, max(first, largest) + 1, _MULTIPLE)
    ratios = _interpolate(points, [p.entry.metrics.chars_per_token or 0 for p in points], sizes)
    rare = _interpolate(points, [rare_share(curve, p, training_characters) for p in points], sizes)
    flops = flops_per_token(model, sizes) / ratios
    cheapest = int(np.argmax(flops <= _NEAR_ENOUGH * flops.min()))
    index = int(max(np.flatnonzero(rare[: cheapest + 1] <= MANY_RARE), default=0))
    falling = len(points) > 1 and int(np.argmin(flops)) == len(sizes) - 1 and index == cheapest
    # The range is the unbroken run of nearly as good sizes around the chosen one.
    is_good = (flops <= _NEARLY_AS_GOOD * flops[index]) & (rare <= MANY_RARE)
    low = max(np.flatnonzero(~is_good[:index]) + 1, default=0)
    high = index + min(np.flatnonzero(~is_good[index + 1 :]), default=len(sizes) - 1 - index)
    span = (int(sizes[low]), int(sizes[high]))
    size = int(sizes[index])
    return _Choice(curve, size, ratios[index], flops[index], int(sizes[cheapest]), falling, span)


def _tied_kinds(choices: Sequence[_Choice], model: Model) -> list[_Choice]:
    """The kinds whose compute ties for the lowest, each at its own best size."""
    scores = [ranking.compute_of(at_size(each.curve, each.size), model) for each in choices]
    if any(ranking.is_too_small(score.entry.measurement) for score in scores):
        return []
    choice_of = {id(score.entry): choice for score, choice in zip(scores, choices, strict=True)}
    return [choice_of[id(entry)] for entry in ranking.leaders(scores)]


def _kind_at_size(choice: _Choice) -> Message:
    return say("{kind} at {size:,}", kind=choice.curve.label, size=choice.size)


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


def _quality_advice(curves: Sequence[Curve], chosen: Curve) -> Message:
    scored = [
        (curve, found[-1])
        for curve in curves
        if (found := ranking.estimated([point.entry for point in curve.points]))
    ]
    labels = {entry.name: curve.label for curve, entry in scored}
    own = next((entry for curve, entry in scored if curve is chosen), None)

    def names_of(best: Entries) -> Message | str:
        return advice.listed([labels[entry.name] for entry in best])

    def alternative(best: Entries) -> Message:
        assert own is not None
        return say(
            "{kind} has a better quality estimate: {bits:.3f} bits per byte at {size:,} tokens, "
            "against {other:.3f} for {other_kind} at {other_size:,}.",
            other_kind=chosen.label,
            kind=labels[best[0].name],
            bits=best[0].metrics.bits_per_byte or 0,
            size=best[0].vocab_size,
            other=own.metrics.bits_per_byte or 0,
            other_size=own.vocab_size,
        )

    return advice.quality_verdict(own, [entry for _, entry in scored], names_of, alternative)


def _size_cautions(choice: _Choice) -> list[Message]:
    points = choice.curve.points
    found = advice.small_test(points[0].entry.measurement)
    shares = [point.rare_share(_THIN_BELOW) for point in points]
    thin = float(_interpolate(points, shares, np.array([choice.size]))[0])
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


def _loss_cautions(curves: Sequence[Curve]) -> list[Message]:
    worst = [(c, max(p.entry.metrics.lost_rate or 0 for p in c.points)) for c in curves]
    return [
        say(
            "{kind} loses up to {share} of the text, which makes its curve look better than it is.",
            kind=curve.label,
            share=advice.percent(rate),
        )
        for curve, rate in worst
        if rate
    ]
