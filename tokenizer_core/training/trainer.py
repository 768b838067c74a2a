"""Training: count the corpus once, and then let each recipe's kind learn from the counts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar
from warnings import warn

import numpy as np

from tokenizer_core.base.errors import InputError, Message, TrainingWarning, explain, say
from tokenizer_core.base.processes import cores
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.base.resources import Resources, release_memory, using
from tokenizer_core.corpus.corpus import batches_of, cleaning_of, name_of
from tokenizer_core.corpus.documents import Batch, texts_in
from tokenizer_core.corpus.holdout import Holdout
from tokenizer_core.corpus.languages import matched, training_shares
from tokenizer_core.corpus.parallel_text import line_hash
from tokenizer_core.corpus.passes import Accumulator, accumulate
from tokenizer_core.corpus.sampling import Sample, SeenLines
from tokenizer_core.corpus.sources import fractions_of
from tokenizer_core.native import loader
from tokenizer_core.tokenizer.jieba import without_effect
from tokenizer_core.tokenizer.tokenizer import Provenance, Tokenizer, TrainingReport
from tokenizer_core.training import mixing
from tokenizer_core.training.counts import (
    Counting,
    CountingPlan,
    Counts,
    PartialCounts,
    publishable,
)
from tokenizer_core.training.memory import sample_within, table_limits
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.plan import VocabularyPlan
from tokenizer_core.training.recipe import (
    FAMILY_KIND,
    USUAL_KIND,
    Recipe,
    check_options,
    recipes_of,
    training_inputs,
)
from tokenizer_core.training.repeating import Inputs
from tokenizer_core.training.special_tokens import markers_of
from tokenizer_core.training.terms import notes_on
from tokenizer_core.version import __version__

T = TypeVar("T")
_TRIED_CHARACTERS = 2_000_000
"""How much text a family's split is tried on, to tell what it costs."""


def train(
    corpus: Any,
    kind: str | Recipe = USUAL_KIND,
    options: TrainOptions | None = None,
    *,
    max_memory: int | str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **keywords: Any,
) -> Tokenizer:
    """Train one tokenizer on all of a corpus.

    Args:
        corpus: A `Corpus`, a `Recipe` with sources, any iterable of documents or of batches of
            them, or a table such as a DataFrame or a dataset.
        kind: The algorithm, such as "char", "word", "bpe", "unigram" or "byte-bpe". Or a `Recipe`,
            to train that on this corpus.
        options: The size, the special tokens and so on. One that the kind cannot apply is refused.
        max_memory: A budget in bytes, or a string such as "4GB". A larger corpus is sampled.
        scheduler: The address of a Dask scheduler that is to count the corpus, or "local".
        progress: Called with a step, a stage and sometimes a fraction.
        keywords: Any field of `TrainOptions`. These override `options` and a recipe.

    Returns:
        The tokenizer. The same corpus and options always give the same one. Its `recipe` repeats
        the training, and its `sources` have the size and the share of each source.

    >>> tokenizer = train(["北京很大", "我爱北京"] * 9, "bpe", vocab_size=269)
    >>> tokenizer.encode("我爱北京").tokens
    ['我', '爱', '北京']
    """
    if isinstance(kind, TrainOptions) and options is None:
        options = kind
    elif kind is not USUAL_KIND:
        keywords["kind"] = kind
    text, asked = training_inputs(corpus, options, keywords)
    check_options([asked.algorithm], asked)
    (recipe,) = recipes_of([asked.kind], asked)
    recipe.plan()  # A size that is too small is refused before any reading.
    with using(max_memory, scheduler) as resources:
        inputs = Inputs(text)
        training = TrainingRequest(
            [recipe], resources, progress, inputs.sample_for(recipe, asked.sample)
        )
        tokenizer, counts = train_on_all(training, text)
    tokenizer.recipe = inputs.recorded(recipe, counts)
    report = tokenizer.report
    tokenizer.report = replace(report, warnings=[*inputs.changes(), *report.warnings])
    for message in tokenizer.report.warnings:
        warn(str(message), TrainingWarning, stacklevel=2)
    progress(recipe.kind, Stage.DONE)
    return tokenizer


def train_on_all(training: TrainingRequest, corpus: Iterable[str]) -> tuple[Tokenizer, Counts]:
    """Train the request's one recipe with no text held out. The app's final run uses this too."""
    (recipe,) = training.recipes
    sample = sample_within(training.resources, _TRIED_CHARACTERS)
    counts = training.count(corpus, sample if recipe.like else None)
    return train_recipe(recipe, counts, corpus, sample, training.progress), counts


@dataclass(frozen=True)
class TrainingRequest:
    """What to train, what that may use, and whom it reports to."""

    recipes: Sequence[Recipe]
    """They are counted in one pass, so either none has shares or none weighs languages."""
    resources: Resources
    progress: Progress
    one_in: Mapping[str, int] | None = None
    """An earlier training's sample, which is drawn again whatever the memory."""

    @property
    def by_language(self) -> bool:
        return any(recipe.weighs_languages for recipe in self.recipes)

    @property
    def by_source(self) -> bool:
        return any(recipe.shares for recipe in self.recipes)

    def count(self, corpus: Iterable[str], sample: Sample | None = None) -> Counts:
        """Count the corpus for the first recipe, and fill `sample` on the way if one is given."""
        counting = self.start_counting()
        self.read(corpus, counting if sample is None else TrainingPass(counting, None, sample))
        return self.finish_counting(counting)[self.recipes[0].label]

    def start_counting(self) -> Counting:
        plan = CountingPlan(
            [key for recipe in self.recipes for key in recipe.tables],
            apart="language" if self.by_language else "source" if self.by_source else None,
            table_limits=table_limits(self.recipes, self.resources),
            counts_each_occurrence=any(recipe.parity for recipe in self.recipes),
            one_in=self.one_in,
        )
        return Counting(plan)

    def read(
        self, corpus: Iterable[str], total: Accumulator, later_kernels: Sequence[str] = ()
    ) -> None:
        """The kernels are compiled as a stage of their own, together with `later_kernels`."""
        steps = [recipe.label for recipe in self.recipes]
        reading = at_stage(Stage.READING, steps, self.progress)
        compiling = at_stage(Stage.COMPILING, steps, self.progress)
        modules = {"pretokens", "clauses", *later_kernels}
        for recipe in self.recipes:
            modules.update(recipe.algorithm.kernels, *(key.kernels for key in recipe.tables))
        compile_once = cache(lambda: loader.load(modules, lambda: compiling(None)))

        def report(share: float | None) -> None:
            compile_once()  # Not earlier, so that an unreadable file is refused before the wait.
            reading(share)

        accumulate(total, corpus, self.resources.cluster, report, self.by_language)

    def finish_counting(self, counting: Counting) -> dict[str, Counts]:
        """Each recipe's counts by its label. Those that have the same mix share them."""
        counts = counting.counts()
        release_memory()
        if not counts.characters:
            raise InputError("There is no text to train on. Give at least one document with text.")
        if not all(
            own_used for own in (counts, *counts.groups.values()) for own_used in own.used.values()
        ):
            raise InputError(
                "The documents are too large to sample within the memory. Make each line a "
                "document ({arg[document=line]}), or allow more memory ({arg[max_memory]})."
            )
        alike: dict[object, list[Recipe]] = {}
        for recipe in self.recipes:
            alike.setdefault(recipe.mix, []).append(recipe)
        found: dict[str, Counts] = {}
        for recipes in alike.values():
            found |= dict.fromkeys([each.label for each in recipes], _weighted(counts, recipes))
        del counts
        release_memory()
        return found


def _weighted(counts: Counts, recipes: Sequence[Recipe]) -> Counts:
    """The publishable counts for recipes that have one mix."""
    recipe = recipes[0]
    if recipe.weighs_languages:
        if len(counts.groups) < 2:
            raise InputError(
                "Sharing a vocabulary among languages needs two or more. Give a file or folder for "
                "each, or name the records' language field ({arg[language_field]})."
            )
        sizes = {name: own.characters for name, own in counts.groups.items()}
        shares = training_shares(sizes, recipe.temperature, dict(recipe.language_weights))
        return mixing.by_language(publishable(counts), shares)
    if not counts.groups:
        return publishable(counts)
    shares = fractions_of(dict(recipe.shares), counts.sources) if recipe.shares else {}
    return mixing.mixed(counts, shares, {key: None for each in recipes for key in each.tables})


class _Summary(NamedTuple):
    counts: PartialCounts
    holdout: Holdout | None
    sample: Sample
    line_hashes: np.ndarray


@dataclass
class TrainingPass:
    """The accumulator that sets test text aside, and counts and samples the rest."""

    counting: Counting
    holdout: Holdout | None
    """With None, all the documents are for training."""
    sample: Sample
    seen: SeenLines = field(default_factory=SeenLines)

    def read(self, batches: Iterable[Batch]) -> None:
        self._train_on(self.holdout.read(batches) if self.holdout else batches)

    def fresh(self) -> TrainingPass:
        holdout = self.holdout and self.holdout.fresh()
        return TrainingPass(self.counting.fresh(), holdout, self.sample.fresh())

    def summary(self) -> _Summary:
        return _Summary(self.counting.summary(), self.holdout, self.sample, self.seen.hashes())

    def merge(self, summary: _Summary) -> None:
        self.counting.merge(summary.counts)
        self.sample.merge(summary.sample)
        self.seen.merge(summary.line_hashes)
        if self.holdout and summary.holdout:
            self._train_on(self.holdout.merge(summary.holdout))

    def finish(self) -> None:
        if self.holdout:
            self._train_on(self.holdout.finish())

    def _train_on(self, batches: Iterable[Batch]) -> None:
        self.counting.read(self.sample.watch(self.seen.watch(batches)))


def train_recipe(
    recipe: Recipe,
    counts: Counts,
    corpus: Iterable[str],
    sample: Sample,
    progress: Progress,
    test: Sequence[str] = (),
) -> Tokenizer:
    """Train one recipe from the counts.

    `corpus` is not read: it gives the provenance its name and cleaning rules. `sample` and `test`
    are for `split_cost`.
    """
    report = at_stage(Stage.TRAINING, [recipe.label], progress)
    report(None)
    plan = replace(recipe.plan(counts.characters), progress=report)
    trained = next(recipe.algorithm.train(counts, [plan]))
    plan.notes.extend(split_cost(plan, sample, test))
    definition = trained.definition.with_our_template()
    definition = definition.with_config(chat_template=plan.reserved.chat_template)
    provenance = Provenance(
        version=__version__,
        corpus=name_of(corpus),
        characters=counts.characters,
        options=recipe.summary(max(plan.size, len(definition.tokens))),
        notes=_notes(recipe, plan, counts, len(definition.tokens)),
        steered=_steering_lines(recipe, counts),
        sampled=_sampled_by(recipe, counts),
        cleaning=cleaning_of(corpus),
    )
    tokenizer = Tokenizer(
        definition,
        kind=recipe.kind,
        name=recipe.label,
        provenance=provenance,
        merge_counts=trained.merge_counts,
    )
    tokenizer.report = training_report(recipe, counts, tokenizer.vocab_size)
    return tokenizer


def training_report(recipe: Recipe, counts: Counts, size: int) -> TrainingReport:
    terms = recipe.usable_terms
    absent = terms.absent_from(counts.tables[recipe.term_uses]) if recipe.term_uses else []
    stretched = mixing.stretch_warnings(counts, size) if recipe.shares else []
    return TrainingReport(
        sources=mixing.source_shares(counts),
        warnings=[*stretched, *notes_on(absent, terms.impossible)],
        absent_terms=absent,
        impossible_terms=list(terms.impossible),
    )


def _notes(recipe: Recipe, plan: VocabularyPlan, counts: Counts, size: int) -> list[Message]:
    notes = list(plan.notes)
    if sampled := _sampled_by(recipe, counts):
        notes.append(sample_note(sampled, counts.characters))
    if size < (asked := recipe.vocab_size or 0):
        notes.append(
            say(
                "With these options the corpus supports {size:,} tokens, fewer than the "
                "{asked:,} asked for.",
                size=size,
                asked=asked,
            )
        )
    if idle := without_effect(recipe.user_words()):
        notes.append(
            say(
                "Lines of the dictionary with no effect: {count:,}, such as {words}. jieba never "
                "joins spaces, most punctuation, or letters other than Han and ASCII.",
                count=len(idle),
                words=", ".join(map(repr, idle[:3]))[:120],
            )
        )
    if recipe.chat_template:
        # A template's tokens are found by how they look, so the user is told which they are.
        reserved = plan.reserved
        markers, _ = markers_of(reserved.chat_template or "", reserved.roles)
        notes.append(
            say(
                "The chat template's special tokens are: {tokens}. The end token is {end}.",
                tokens=" ".join(markers) or "–",
                end=reserved.roles.get("eos", "–"),
            )
        )
    return notes


def _steering_lines(recipe: Recipe, counts: Counts) -> list[str]:
    """The hashes of the parallel lines that parity training learned from."""
    parallel = dict(recipe.parity)
    columns = matched(counts.groups, parallel).values() if parallel else ()
    return sorted({line_hash(line) for column in columns for line in parallel[column]})


def _sampled_by(recipe: Recipe, counts: Counts) -> int | None:
    """The number of characters that the recipe learns from, if they are only a sample."""
    used = counts.used[recipe.pre_tokenizer]
    return used if used < counts.characters else None


def sample_note(used: int, characters: int) -> Message:
    return say(
        "To stay within the memory allowed, tokens were learned from a seeded sample of "
        "{share:.1%} of the text: {used:,} of {characters:,} characters, from all over the corpus. "
        "Characters were counted in all of it.",
        share=used / characters,
        used=used,
        characters=characters,
    )


def sampling_warnings(recipes: Sequence[Recipe], counts: Counts) -> list[Message]:
    """Recipes that share a sample share a warning. Any one's `counts` tell of all the samples."""
    names: dict[int, list[str]] = {}
    for recipe in recipes:
        if used := _sampled_by(recipe, counts):
            names.setdefault(used, []).append(recipe.label)
    return [
        say("{names}: {reason}", names=", ".join(some), reason=sample_note(used, counts.characters))
        for used, some in names.items()
    ]


def split_cost(plan: VocabularyPlan, sample: Sample, test: Sequence[str]) -> list[Message]:
    """What a family's split costs on this corpus, against the split of byte-bpe itself.

    Both are trained on `sample` to the plan's number of merges, and measured on `test`. With no
    test text, a tenth of the sample is held out.
    """
    family = plan.options.family
    if family is None:
        return []
    text = sample.shortened(_TRIED_CHARACTERS).documents()
    if not test:
        holdout = Holdout()
        text = list(texts_in(holdout.split(batches_of(iter(text)))))
        test = holdout.test
    if not test:
        return [
            say("The corpus is too small to tell what the split of {name} costs.", name=family.name)
        ]
    own = Recipe(
        kind=FAMILY_KIND,
        min_frequency=plan.options.min_frequency,
        max_token_length=plan.options.max_token_length,
    )
    ours = _tokens(own, plan.slots, text, test)
    theirs = _tokens(replace(own, like=family), plan.slots, text, test)
    return [
        say(
            "The split of {name} changes the number of tokens by {change:+.1%} on this corpus: "
            "{theirs:,} on held-out text, against {ours:,} with byte-bpe's own split. For this, "
            "both were trained on the same {characters:,} characters.",
            name=family.name,
            change=theirs / ours - 1,
            theirs=theirs,
            ours=ours,
            characters=sum(map(len, text)),
        )
    ]


def _tokens(recipe: Recipe, merges: int, text: list[str], test: Sequence[str]) -> int:
    counts = TrainingRequest([recipe], Resources(), silent).count(text)
    plan = recipe.plan()
    plan = replace(plan, size=len(plan.reserved.tokens) + merges)
    return len(Tokenizer(next(recipe.algorithm.train(counts, [plan])).definition).flat_ids(test))


@dataclass(frozen=True)
class Receiver(Generic[T]):
    """What to call as each recipe ends, so that a cancelled job keeps what it finished."""

    on_result: Callable[[Recipe, T], None] = lambda recipe, result: None
    on_error: Callable[[str, Exception], None] = lambda kind, error: None


def require_one_usable(
    recipes: Sequence[Recipe],
    check: Callable[[Recipe], object],
    on_error: Callable[[str, Exception], None],
) -> None:
    """Stop before any reading if `check` refuses every recipe. Otherwise those fail later."""
    errors: dict[str, Exception] = {}
    try:
        for_each(recipes, check, on_error=errors.__setitem__)
    except Exception:
        for kind, error in errors.items():
            on_error(kind, error)
        raise


def for_each(
    recipes: Sequence[Recipe],
    work: Callable[[Recipe], T],
    at_once: int = 1,
    on_error: Callable[[str, Exception], None] = lambda kind, error: None,
) -> tuple[list[T], list[Message]]:
    """Work on recipes side by side, so that one which fails does not lose the others.

    Gives the results, and a warning for each failure. If all fail, the first error is raised.
    """

    def attempt(recipe: Recipe) -> T:
        try:
            return work(recipe)
        except Exception as error:
            on_error(recipe.label, error)
            raise
        finally:
            release_memory()

    # Threads suffice: the engines and the encoders work outside the interpreter lock.
    pool = ThreadPoolExecutor(min(at_once, cores()))
    try:
        by_priority = sorted(recipes, key=lambda recipe: -recipe.algorithm.priority)
        started = {recipe.label: pool.submit(attempt, recipe) for recipe in by_priority}
        futures = {recipe.label: started[recipe.label] for recipe in recipes}
        errors = {name: error for name, future in futures.items() if (error := future.exception())}
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if len(errors) == len(recipes):
        raise next(iter(errors.values()))
    results = [future.result() for name, future in futures.items() if name not in errors]
    warnings = [
        say("{name} failed. {reason}", name=n, reason=explain(e)) for n, e in errors.items()
    ]
    return results, warnings
