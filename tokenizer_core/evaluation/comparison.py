"""Comparing tokenizers on one test text.

`compare` reads the corpus once (`prepare`), trains and measures each kind (`train_and_measure`),
and adds the quality estimate. `evaluate` only measures. Both end in a table and advice.
"""

import os
import random
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from tokenizer_core.base.errors import Message, say
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.base.resources import Resources, release_memory, using
from tokenizer_core.corpus.corpus import (
    Batches,
    batches_of,
    corpus_for,
    shares_of,
    source_names_of,
)
from tokenizer_core.corpus.documents import (
    Batch,
    by_language,
    texts_in,
)
from tokenizer_core.corpus.holdout import TEST_BYTES, HeldOut, Holdout, by_source, start_of
from tokenizer_core.corpus.sampling import Sample
from tokenizer_core.corpus.sources import Shares, fractions_of
from tokenizer_core.evaluation import advice, frames, ranking
from tokenizer_core.evaluation.cost import Model
from tokenizer_core.evaluation.fairness import per_language
from tokenizer_core.evaluation.metrics import (
    MeasuredText,
    Measurement,
    measure,
    measure_all,
    measured_texts,
    read_gold,
)
from tokenizer_core.evaluation.ngram_model import estimate_quality
from tokenizer_core.evaluation.ranking import MeasuredTokenizer
from tokenizer_core.formats.loader import distinct, load_each
from tokenizer_core.tokenizer.tokenizer import Provenance, Tokenizer
from tokenizer_core.training.counts import Counts
from tokenizer_core.training.memory import kinds_at_once, sample_within
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.recipe import (
    DEFAULT_KINDS,
    Recipe,
    compared_recipes,
    training_inputs,
)
from tokenizer_core.training.trainer import (
    Receiver,
    TrainingPass,
    TrainingRequest,
    for_each,
    require_one_usable,
    sampling_warnings,
    train_recipe,
)

ONLY_THE_START = say(
    "The test text is long, so only its start was used: up to {count:,} characters.",
    count=TEST_BYTES,
)
_MEASURING_STEP = "test text"
_MEASURING_KERNELS = ("merges", "ngrams", "pieces", "vocabulary", "words")
"""The kernel modules that measuring needs. They are compiled while the corpus is read."""

SAMPLED_SENTENCES = 1000
_SENTENCE_END = re.compile(
    r"(?<=[。！？；])(?![。！？”’」』])|(?<=[。！？][”’」』])|(?<=[.!?]) |\n"
)
_WIDE = re.compile("[\u2e80-\U0003ffff]")


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare` or `evaluate`."""

    tokenizers: dict[str, Tokenizer]
    """The tokenizers that were measured, by name. They are ready to export."""
    rows: list[dict[str, Any]]
    """A row for each tokenizer, with the fields of docs/metrics.md."""
    findings: list[str]
    """Sentences that say which tokenizer to pick, and then what else was found."""
    warnings: list[str]
    entries: list[MeasuredTokenizer]
    test: Sequence[str]
    best: dict[str, list[str]] = field(default_factory=dict)
    """For each of quality, compression and compute, the names of those that tie for the best."""
    pick: str | None = None
    """The name of the one that is advised."""

    def __repr__(self) -> str:
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        return frames.described("Comparison", self.rows, [*self.findings, *warnings])

    def to_pandas(self, by_source: bool = False) -> Any:
        """The `rows` as a DataFrame. With `by_source`, a line for each tokenizer and source."""
        return frames.frame_of(self.rows, by_source)


def compare(
    corpus: Any,
    kinds: Sequence[str] = DEFAULT_KINDS,
    options: TrainOptions | None = None,
    *,
    test: Iterable[str] | None = None,
    gold: str | os.PathLike[str] | None = None,
    others: Any = (),
    model: Model | None = None,
    max_memory: int | str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **keywords: Any,
) -> Comparison:
    """Train several kinds of tokenizer on one corpus, and measure them on the same test text.

    Args:
        corpus: Anything that `train` takes as a corpus, such as a `Corpus` or a `Recipe`.
        kinds: The algorithms to train. If only some fail, each of those gives a warning. By
            default, a recipe's candidates are trained if it has any.
        options: The size, the special tokens and so on. One that no kind can apply is refused.
        test: The documents to measure on. Without them, a tenth of each source is held out.
        gold: A file for word F1, with a sentence a line and spaces between words. Without it,
            jieba's words are the reference.
        others: Existing tokenizers to measure beside those that are trained, as for `evaluate`.
        model: The model that the costs and the advice are for. The default is GPT-2.
        max_memory: A budget in bytes, or a string such as "4GB". A larger corpus is sampled.
        scheduler: The address of a Dask scheduler that is to read the text, or "local".
        progress: Called with a step, a stage and sometimes a fraction.
        keywords: Any field of `TrainOptions`. These override `options` and a recipe.

    Returns:
        A `Comparison`, with the `tokenizers` by name, their metrics in `rows`, the `pick`, the
        `best` for each figure, and the `findings` and `warnings`.

    >>> comparison = compare(corpus, ["char", "bpe"], vocab_size=3000)
    >>> [row["name"] for row in comparison.rows], comparison.best["compression"]
    (['char', 'bpe'], ['bpe'])
    >>> comparison.tokenizers["bpe"].vocab_size
    3000
    """
    text, recipe = training_inputs(corpus, options, keywords)
    recipes, option_warnings = compared_recipes(recipe, kinds)
    others = load_each(others)
    with using(max_memory, scheduler) as resources:
        training = TrainingRequest(recipes, resources, progress)
        gold_words = read_gold(gold) if gold else None
        shares = dict(recipe.shares)
        found = train_and_measure(training, text, test, Receiver(), gold_words, others, shares)
    release_memory()  # The quality estimate needs the memory that the counts took.
    tokenizers = [candidate.tokenizer for candidate in found.candidates]
    measured = [candidate.measurement for candidate in found.candidates]
    progress("quality", Stage.MEASURING)
    measurements = list(
        estimate_quality(tokenizers, measured, found.sample, HeldOut(found.test), resources)
    )
    progress("quality", Stage.DONE)
    overlap = found.candidates[0].overlap
    warnings = [*found.warnings, *option_warnings]
    comparison = _comparison_of(
        tokenizers, measurements, model, warnings, overlap, list(texts_in(found.test))
    )
    if groups := found.languages:
        for row, languages in zip(comparison.rows, per_language(tokenizers, groups), strict=True):
            row["languages"] = languages
    return comparison


def evaluate(
    tokenizers: Any,
    test: Iterable[str],
    *,
    gold: str | os.PathLike[str] | None = None,
    model: Model | None = None,
    max_memory: int | str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Measure existing tokenizers on a test text.

    Args:
        tokenizers: A tokenizer, a list of them, or a dict of them by name. Each is what `train`
            returned, or anything that `load` takes.
        test: Anything that `train` takes as a corpus. It is read once, however long it is. With
            several sources, each gets its own figures, and their shares weigh the overall ones.
        gold: A file for word F1, with a sentence a line and spaces between words. Without it,
            jieba's words are the reference.
        model: The model that the costs and the advice are for. The default is GPT-2.
        max_memory: A budget in bytes, or a string such as "4GB".
        scheduler: The address of a Dask scheduler that is to read the text, or "local".
        progress: Called with a step, a stage and sometimes a fraction.

    Returns:
        A `Comparison`, as from `compare`. It has no quality estimate, which needs training text.

    >>> tokenizer = train(["北京欢迎你"], "char")
    >>> (row,) = evaluate([tokenizer], ["北京欢迎您"]).rows  # 您 falls back to its three bytes.
    >>> row["tokens"], row["oov_rate"], row["lost_rate"]
    (7, 0.2, 0.0)
    """
    tokenizers = load_each(tokenizers)
    test = corpus_for(test)
    with using(max_memory, scheduler) as resources:
        gold_words = read_gold(gold) if gold else None
        report = at_stage(Stage.MEASURING, [_MEASURING_STEP], progress)
        measurements = measure_all(tokenizers, test, gold_words, resources, report)
    progress(_MEASURING_STEP, Stage.DONE)
    return _comparison_of(tokenizers, measurements, model)


def _comparison_of(
    tokenizers: Sequence[Tokenizer],
    measurements: Sequence[Measurement],
    model: Model | None,
    warnings: Sequence[Message] = (),
    overlap: float | None = None,
    test: Sequence[str] = (),
) -> Comparison:
    model = model or Model()
    named = dict(zip(distinct([each.name for each in tokenizers]), tokenizers, strict=True))
    entries = [
        MeasuredTokenizer(name, each.kind, each.vocab_size, measured, is_guided(each.provenance))
        for (name, each), measured in zip(named.items(), measurements, strict=True)
    ]
    advised = advice.advise(entries, model, advice.is_chinese(test))
    return Comparison(
        tokenizers=named,
        rows=ranking.rows_of(entries, model),
        findings=list(map(str, [*advised.sentences, *advice.findings(entries)])),
        warnings=list(map(str, [*warnings, *advice.warnings(entries, overlap)])),
        entries=entries,
        test=test,
        best=ranking.best(entries, model),
        pick=advised.pick.name if advised.pick else None,
    )


def is_guided(provenance: Provenance | None) -> bool:
    return bool(provenance and provenance.options.get("word_guided"))


@dataclass(frozen=True)
class Candidate:
    """One tokenizer of a comparison, with its measurement."""

    tokenizer: Tokenizer
    measurement: Measurement
    overlap: float
    """The share of the test lines that the training text has too."""


@dataclass(frozen=True)
class TrainedCandidates:
    """What `train_and_measure` found, and the text that the rest of a comparison needs."""

    candidates: list[Candidate]
    warnings: list[Message]
    sample: Sample
    test: list[Batch]
    languages: dict[str, list[str]]
    """The test text by language, if all of it was kept and has a language."""


def train_and_measure(
    training: TrainingRequest,
    corpus: Iterable[str],
    test: Iterable[str] | None,
    receiver: Receiver[Candidate],
    gold: MeasuredText | None = None,
    others: Sequence[Tokenizer] = (),
    shares: Shares | None = None,
) -> TrainedCandidates:
    """Do all of a comparison but the quality estimate, which is slow and which the app runs later.

    Each kind is measured, and given to `receiver`, as soon as it is trained. The exception is a
    long test text, which is read once for all tokenizers at the end. `shares` weigh the sources
    in the overall figures of all of them.
    """
    recipes = training.recipes
    progress = training.progress
    require_one_usable(recipes, Recipe.plan, receiver.on_error)
    prepared = prepare(training, corpus, test, shares or {})
    texts = list(measured_texts(prepared.test_batches))
    measured: dict[Tokenizer, Measurement] = {}

    def finish(recipe: Recipe) -> Tokenizer:
        tokenizer = train_recipe(
            recipe, prepared.counts[recipe.label], corpus, prepared.sample, progress, prepared.test
        )
        if not prepared.long_test:
            progress(recipe.label, Stage.MEASURING)
            measured[tokenizer] = measure(tokenizer, texts, gold, prepared.shares)
            receiver.on_result(recipe, Candidate(tokenizer, measured[tokenizer], prepared.overlap))
        progress(recipe.label, Stage.DONE)
        return tokenizer

    at_once = kinds_at_once(recipes, prepared.counts, training.resources)
    trained, failures = for_each(recipes, finish, at_once, receiver.on_error)
    tokenizers = [*trained, *others]
    if waiting := [tokenizer for tokenizer in tokenizers if tokenizer not in measured]:
        whole = prepared.long_test or Batches(prepared.test_batches)
        report = at_stage(Stage.MEASURING, [_MEASURING_STEP], progress)
        measurements = measure_all(
            waiting, whole, gold, training.resources, report, prepared.shares
        )
        progress(_MEASURING_STEP, Stage.DONE)
        measured.update(zip(waiting, measurements, strict=True))
    languages = by_language(prepared.test_batches)
    return TrainedCandidates(
        candidates=[Candidate(each, measured[each], prepared.overlap) for each in tokenizers],
        warnings=[
            *failures,
            *sampling_warnings(recipes, prepared.first_counts),
            *said_of((each.name, message) for each in trained for message in each.report.warnings),
        ],
        sample=prepared.sample,
        test=prepared.test_batches,
        languages={} if prepared.long_test or "" in languages else languages,
    )


@dataclass(frozen=True)
class Prepared:
    """What one pass over a corpus gives: the counts to train on, and the text to test on."""

    counts: dict[str, Counts]
    """The counts of each recipe, by its label."""
    sample: Sample
    """A sample of the training text, for the quality estimate."""
    test_batches: list[Batch]
    """The test text, or the start of a long one."""
    long_test: Iterable[str] | None
    """The whole test text, if it is too long to keep in memory. It can be read only once."""
    overlap: float
    """The share of the lines of `test` that the training text has too."""
    shares: Shares
    """The weights of the test text's sources in the overall figures."""

    @property
    def first_counts(self) -> Counts:
        return next(iter(self.counts.values()))

    @cached_property
    def test(self) -> list[str]:
        return list(texts_in(self.test_batches))


def prepare(
    training: TrainingRequest, corpus: Iterable[str], test: Iterable[str] | None, shares: Shares
) -> Prepared:
    """Read the corpus once. With no `test`, a tenth of it is held out."""
    test = None if test is None else corpus_for(test)
    test_batches, long_test = start_of(() if test is None else test)
    holdout = Holdout() if test is None else None
    sample = sample_within(training.resources, by_source=bool(shares))
    corpus_pass = TrainingPass(training.start_counting(), holdout, sample)
    training.read(corpus, corpus_pass, _MEASURING_KERNELS)
    corpus_pass.finish()
    counts = training.finish_counting(corpus_pass.counting)
    sizes = Counter(next(iter(counts.values())).sources)
    if holdout:
        test_batches = holdout.batches
        sizes.update({name: sum(map(len, some)) for name, some in by_source(test_batches).items()})
    # Training meets the sources in an order that depends on the hold-out.
    in_order = {name: sizes[name] for name in source_names_of(corpus)}
    weights = shares_of_test(test, shares, in_order)
    overlap = corpus_pass.seen.share_of(list(texts_in(test_batches)))
    return Prepared(counts, sample, test_batches, long_test, overlap, weights)


def shares_of_test(test: Iterable[str] | None, shares: Shares, sizes: Mapping[str, int]) -> Shares:
    """What weighs the sources of a test text, given the corpus's `shares` and its sources' `sizes`.

    Held-out text stands for the corpus. So do test files that are named like its sources, if it
    has shares. Any other test text counts as it is, or by shares of its own.
    """
    if test is None:
        return fractions_of(shares, sizes) if any(sizes.values()) else {}
    names = source_names_of(test)
    if shares and names and not shares_of(test) and sizes.keys() >= set(names):
        fractions = fractions_of(shares, sizes)
        return {name: fractions.get(name, 0) for name in names}
    return shares_of(test)


def said_of(messages: Iterable[tuple[str, Message]]) -> list[Message]:
    """Put a tokenizer's name before each message. Those that have the same message share it."""
    names: dict[str, tuple[Message, list[str]]] = {}
    for name, message in messages:
        names.setdefault(str(message), (message, []))[1].append(name)
    return [
        say("{names}: {reason}", names=", ".join(some), reason=message)
        for message, some in names.values()
    ]


def sample_of(training_text: Iterable[str], resources: Resources, shares: Shares) -> Sample:
    """The same sample that `prepare` takes, for a quality estimate that is made later."""
    return sample_within(resources, by_source=bool(shares)).filled_from(batches_of(training_text))


def most_disputed(
    tokenizers: Sequence[Tokenizer], documents: Iterable[str], count: int = 5
) -> list[str]:
    """The sentences on whose token boundaries the tokenizers disagree most, of a seeded sample.

    They are ranked by the two tokenizers that are most alike on them, so that every row differs.
    """
    # A tokenizer that never joins characters would disagree with the others everywhere.
    joining = [tokenizer for tokenizer in tokenizers if tokenizer.definition.joins_characters]
    tokenizers = joining if len(joining) > 1 else tokenizers
    every = (part.strip() for text in documents for part in _SENTENCE_END.split(text))
    # A sentence should fill about a line of the screen, where a wide character takes two columns.
    sentences = [s for s in dict.fromkeys(every) if 20 <= len(s) + len(_WIDE.findall(s)) <= 70]
    if len(tokenizers) < 2 or not sentences:
        return []
    sentences = random.Random(0).sample(sentences, min(len(sentences), SAMPLED_SENTENCES))
    lengths = np.array([len(sentence) for sentence in sentences])
    ends = np.zeros((len(tokenizers), lengths.sum() + 1), np.bool_)
    for row, tokenizer in zip(ends, tokenizers, strict=True):
        row[tokenizer.tokenize(sentences).ends] = True
    starts = np.cumsum(lengths) - lengths
    # For each pair and sentence, the share of the positions at which only one ends a token.
    disputes = np.array(
        [
            np.add.reduceat((one != other)[1:], starts, dtype=np.int64) / lengths
            for one, other in combinations(ends, 2)
        ]
    )
    scores = disputes.sum(0)
    ranked = np.lexsort((-scores, -disputes.min(0)))
    return [sentences[i] for i in ranked[:count] if scores[i]]
