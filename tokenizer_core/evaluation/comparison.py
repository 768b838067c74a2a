"""Comparing tokenizers on one test text.

`compare` reads the corpus once (`prepare`), trains and measures each kind (`train_and_measure`),
and adds the quality estimate. `evaluate` only measures. Both end in a table and advice.
"""

import os
import random
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from tokenizer_core.base.batches import batches
from tokenizer_core.base.errors import Message, say
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.base.resources import Resources, release_memory, using
from tokenizer_core.corpus.corpus import Batches, Documents, batches_of
from tokenizer_core.corpus.documents import (
    Batch,
    batched,
    by_language,
    size_of,
    texts_in,
    unbatched,
)
from tokenizer_core.corpus.sampling import TEST_BYTES, Holdout, Sample
from tokenizer_core.evaluation import advice, ranking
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
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.counts import Counts
from tokenizer_core.training.memory import kinds_at_once, sample_within
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.recipe import (
    DEFAULT_KINDS,
    Recipe,
    check_options,
    kinds_named,
    recipes_of,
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


@dataclass(frozen=True)
class Comparison:
    """The result of `compare` or `evaluate`."""

    tokenizers: dict[str, Tokenizer]
    """The tokenizers that were measured, by name. They are ready to export."""
    rows: list[dict[str, Any]]
    """A row for each tokenizer, with the fields of docs/metrics.md."""
    findings: list[str]
    """Sentences that say which tokenizer to pick, and then what else was found."""
    warnings: list[str]
    entries: list[MeasuredTokenizer] = field(repr=False)
    test: Sequence[str] = field(repr=False)
    best: dict[str, list[str]] = field(default_factory=dict)
    """For each of quality, compression and compute, the names of those that tie for the best."""


def compare(
    corpus: Iterable[str],
    kinds: Sequence[str] = DEFAULT_KINDS,
    options: TrainOptions | None = None,
    *,
    test: Iterable[str] | None = None,
    gold: str | os.PathLike[str] | None = None,
    others: Sequence[Tokenizer] = (),
    model: Model | None = None,
    max_memory: int | str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Train several kinds of tokenizer on one corpus, and measure them on the same test text.

    Args:
        corpus: A `Corpus`, or any iterable of documents.
        kinds: The algorithms to train. If only some fail, each of those gives a warning.
        options: The size, the special tokens and so on. One that no kind can apply is refused.
        test: The documents to measure on. Without them, a tenth of `corpus` is held out.
        gold: A file for word F1, with a sentence a line and spaces between words. Without it,
            jieba's words are the reference.
        others: Existing tokenizers to measure beside those that are trained.
        model: The model that the costs and the advice are for. The default is GPT-2.
        max_memory: A budget in bytes, or a string such as "4GB". A larger corpus is sampled.
        scheduler: The address of a Dask scheduler that is to read the text, or "local".
        progress: Called with a step, a stage and sometimes a fraction.

    Returns:
        A `Comparison`, with the `tokenizers` by name, their metrics in `rows`, the `best` for each
        figure, and the `findings` and `warnings`.

    >>> comparison = compare(corpus, ["char", "bpe"], TrainOptions(vocab_size=3000))
    >>> [row["name"] for row in comparison.rows], comparison.best["compression"]
    (['char', 'bpe'], ['bpe'])
    >>> comparison.tokenizers["bpe"].vocab_size
    3000
    """
    recipes, option_warnings = checked_recipes(kinds, options)
    with using(max_memory, scheduler) as resources:
        training = TrainingRequest(recipes, resources, progress)
        gold_words = read_gold(gold) if gold else None
        found = train_and_measure(training, corpus, test, Receiver(), gold_words, others)
    release_memory()  # The quality estimate needs the memory that the counts took.
    tokenizers = [candidate.tokenizer for candidate in found.candidates]
    measured = [candidate.measurement for candidate in found.candidates]
    progress("quality", Stage.MEASURING)
    measurements = list(estimate_quality(tokenizers, measured, found.sample, found.test, resources))
    progress("quality", Stage.DONE)
    overlap = found.candidates[0].overlap
    warnings = [*found.warnings, *option_warnings]
    comparison = _comparison_of(tokenizers, measurements, model, warnings, overlap, found.test)
    if groups := found.languages:
        for row, languages in zip(comparison.rows, per_language(tokenizers, groups), strict=True):
            row["languages"] = languages
    return comparison


def evaluate(
    tokenizers: Sequence[Tokenizer],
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
        tokenizers: What `train` or `load` returned.
        test: A `Corpus`, or any iterable of documents. It is read once, however long it is.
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
    named = dict(zip(ranking.distinct([each.name for each in tokenizers]), tokenizers, strict=True))
    entries = [
        MeasuredTokenizer(name, tokenizer.kind, tokenizer.vocab_size, measurement)
        for (name, tokenizer), measurement in zip(named.items(), measurements, strict=True)
    ]
    return Comparison(
        tokenizers=named,
        rows=ranking.rows_of(entries, model),
        findings=list(map(str, [*advice.decision(entries, model), *advice.findings(entries)])),
        warnings=list(map(str, [*warnings, *advice.warnings(entries, overlap)])),
        entries=entries,
        test=test,
        best=ranking.best(entries, model),
    )


def checked_recipes(
    kinds: Sequence[str], options: TrainOptions | None
) -> tuple[list[Recipe], list[Message]]:
    """A recipe for each kind, and a warning for each option that only some of them apply."""
    options = options or TrainOptions()
    warnings = check_options(kinds_named(kinds), options)
    return recipes_of(kinds, options), warnings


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
    test: list[str]
    languages: dict[str, list[str]]
    """The test text by language, if all of it was kept and has a language."""


def train_and_measure(
    training: TrainingRequest,
    corpus: Iterable[str],
    test: Iterable[str] | None,
    receiver: Receiver[Candidate],
    gold: MeasuredText | None = None,
    others: Sequence[Tokenizer] = (),
) -> TrainedCandidates:
    """Do all of a comparison but the quality estimate, which is slow and which the app runs later.

    Each kind is measured, and given to `receiver`, as soon as it is trained. The exception is a
    long test text, which is read once for all tokenizers at the end.
    """
    recipes = training.recipes
    progress = training.progress
    require_one_usable(recipes, Recipe.plan, receiver.on_error)
    prepared = prepare(training, corpus, test)
    texts = list(measured_texts(prepared.test))
    measured: dict[Tokenizer, Measurement] = {}

    def finish(recipe: Recipe) -> Tokenizer:
        tokenizer = train_recipe(recipe, prepared.counts, corpus, prepared.sample, progress)
        if not prepared.long_test:
            progress(recipe.kind, Stage.MEASURING)
            measured[tokenizer] = measure(tokenizer, texts, gold)
            receiver.on_result(recipe, Candidate(tokenizer, measured[tokenizer], prepared.overlap))
        progress(recipe.kind, Stage.DONE)
        return tokenizer

    at_once = kinds_at_once(recipes, prepared.counts, training.resources)
    trained, failures = for_each(recipes, finish, at_once, receiver.on_error)
    tokenizers = [*trained, *others]
    if waiting := [tokenizer for tokenizer in tokenizers if tokenizer not in measured]:
        whole = prepared.long_test or prepared.test
        report = at_stage(Stage.MEASURING, [_MEASURING_STEP], progress)
        measurements = measure_all(waiting, whole, gold, training.resources, report)
        progress(_MEASURING_STEP, Stage.DONE)
        measured.update(zip(waiting, measurements, strict=True))
    languages = by_language(prepared.test_batches)
    return TrainedCandidates(
        candidates=[Candidate(each, measured[each], prepared.overlap) for each in tokenizers],
        warnings=[*failures, *sampling_warnings(recipes, prepared.counts)],
        sample=prepared.sample,
        test=prepared.test,
        languages={} if prepared.long_test or "" in languages else languages,
    )


class HeldOut(Batches):
    """Test text that an earlier pass held out of the corpus. It is used whole, however long."""


@dataclass(frozen=True)
class Prepared:
    """What one pass over a corpus gives: the counts to train on, and the text to test on."""

    counts: Counts
    sample: Sample
    """A sample of the training text, for the quality estimate."""
    test_batches: list[Batch]
    """The test text, or the start of a long one."""
    long_test: Iterable[str] | None
    """The whole test text, if it is too long to keep in memory. It can be read only once."""
    overlap: float
    """The share of the lines of `test` that the training text has too."""

    @cached_property
    def test(self) -> list[str]:
        return list(texts_in(self.test_batches))


def prepare(
    training: TrainingRequest, corpus: Iterable[str], test: Iterable[str] | None
) -> Prepared:
    """Read the corpus once. With no `test`, a tenth of it is held out."""
    test_batches, long_test = start_of(() if test is None else test)
    holdout = Holdout() if test is None else None
    corpus_pass = TrainingPass(
        training.start_counting(), holdout, sample_within(training.resources)
    )
    training.read(corpus, corpus_pass, _MEASURING_KERNELS)
    corpus_pass.finish()
    counts = training.finish_counting(corpus_pass.counting)
    if holdout:
        test_batches = holdout.batches
    overlap = corpus_pass.seen.share_of(list(texts_in(test_batches)))
    return Prepared(counts, corpus_pass.sample, test_batches, long_test, overlap)


def start_of(test: Iterable[str]) -> tuple[list[Batch], Iterable[str] | None]:
    """Read the start of a test text. Also returns all of the text, or None if no more follows."""
    if isinstance(test, HeldOut):
        return list(test.batches()), None
    documents = unbatched(batches_of(test))
    start = next(batches(documents, size_of, TEST_BYTES), [])
    if (following := next(documents, None)) is None:
        return list(batched(start)), None
    if not isinstance(test, Documents):  # It may be a stream, which cannot be read again.
        test = (document[1] for document in chain(start, [following], documents))
    return list(batched(start)), test


def sample_of(training_text: Iterable[str], resources: Resources) -> Sample:
    """The same sample that `prepare` takes, for a quality estimate that is made later."""
    return sample_within(resources).filled_from(batches_of(training_text))


def most_disputed(
    tokenizers: Sequence[Tokenizer], documents: Iterable[str], count: int = 5
) -> list[str]:
    """The sentences on whose token boundaries the tokenizers disagree most, of a seeded sample."""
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
    votes = np.zeros(lengths.sum() + 1, np.int64)
    for tokenizer in tokenizers:
        votes[np.unique(tokenizer.tokenize(sentences).ends)] += 1
    # At each position, this counts the pairs of tokenizers of which only one ends a token there.
    disputes = (votes * (len(tokenizers) - votes))[1:]
    scores = np.add.reduceat(disputes, np.cumsum(lengths) - lengths) / lengths
    return [sentences[i] for i in np.argsort(-scores, kind="stable")[:count] if scores[i]]
