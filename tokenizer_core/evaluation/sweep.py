"""Sweeping vocabulary sizes, to recommend a kind and a size. docs/choosing.md has the rules.

`size_curves` trains and measures each kind at each size, and `curves.recommend` reads the answer.
"""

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
from tokenizer_core.evaluation import advice, frames
from tokenizer_core.evaluation.comparison import ONLY_THE_START, Prepared, prepare
from tokenizer_core.evaluation.cost import (
    Model,
)
from tokenizer_core.evaluation.curves import ALL_LOSE, MULTIPLE, Curve, Point, point_rows, recommend
from tokenizer_core.evaluation.metrics import MeasuredText, measure, measured_texts
from tokenizer_core.evaluation.ngram_model import with_quality
from tokenizer_core.evaluation.ranking import MeasuredTokenizer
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
    DEFAULT_KINDS,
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


@dataclass(frozen=True, repr=False)
class Sweep:
    """The result of `sweep`."""

    points: list[dict[str, Any]]
    """Rows as in a comparison, with `rare_token_rate`."""
    recommended: dict[str, Any] | None
    """`kind`, `vocab_size`, `reason` and `vocab_size_range`; None if every point loses text."""
    warnings: list[str]
    curves: list[Curve]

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
    '...BPE with ... tokens for a model like GPT-2...'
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
        reason = " ".join(map(str, [*best.sentences, *best.cautions]))
        recommended = {"kind": best.curve.kind, "vocab_size": best.vocab_size, "reason": reason}
        recommended["vocab_size_range"] = list(best.size_range)
        if best.curve.name:
            recommended["name"] = best.curve.name
    points = point_rows(curves, model, training_characters)
    return Sweep(points, recommended, list(map(str, [*warnings, *option_warnings])), curves)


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
        cost = split_cost(plans[-1], prepared.sample, prepared.test)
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
    return sorted({MULTIPLE * round(size / MULTIPLE) for size in sizes.tolist()})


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
        entry = MeasuredTokenizer(
            f"{recipe.label} {size}", recipe.kind, size, slim, recipe.word_guided
        )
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
    is_exhausted = max(points) < plans[-1].size
    is_chinese = advice.is_chinese(prepared.test)
    found = list(points.values())
    return Curve(recipe.kind, counts.characters, found, recipe.name, is_exhausted, is_chinese)
