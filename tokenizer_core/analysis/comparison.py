"""Tokenizers side by side on one test text."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tokenizer_core.analysis import findings, ranking
from tokenizer_core.analysis.cost import Model
from tokenizer_core.analysis.decision import decision
from tokenizer_core.analysis.fairness import per_language
from tokenizer_core.analysis.measuring import measure, measure_all
from tokenizer_core.analysis.metrics import Measurement
from tokenizer_core.analysis.preparation import prepare
from tokenizer_core.analysis.quality import estimate_quality
from tokenizer_core.analysis.table import MeasuredTokenizer, distinct, rows_of
from tokenizer_core.analysis.word_spans import Batch, batches_of, read_gold
from tokenizer_core.base.errors import Message
from tokenizer_core.base.memory import release_memory
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.base.resources import using
from tokenizer_core.corpus.excerpt import Excerpt
from tokenizer_core.corpus.languages import by_language
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.each_kind import Receiver, for_each_kind, require_one_usable
from tokenizer_core.training.honouring import check_options
from tokenizer_core.training.kinds import DEFAULT_KINDS, kinds_named
from tokenizer_core.training.kinds.base import Kind
from tokenizer_core.training.memory_needs import kinds_at_once
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.tables import TrainingRequest, sampling_warnings
from tokenizer_core.training.trainer import train_kind

_MEASURING_STEP = "test text"


@dataclass(frozen=True)
class Comparison:
    tokenizers: dict[str, Tokenizer]
    """By name: the very ones that were measured, ready to export."""
    rows: list[dict[str, Any]]
    """A row for each, with the fields of docs/metrics.md."""
    findings: list[str]
    """Which to pick, and then what else was found."""
    warnings: list[str]
    entries: list[MeasuredTokenizer] = field(repr=False)
    test: Sequence[str] = field(repr=False)
    best: dict[str, list[str]] = field(default_factory=dict)
    """For quality, compression and compute: the names that cannot be told apart."""


@dataclass(frozen=True)
class Candidate:
    tokenizer: Tokenizer
    measurement: Measurement
    overlap: float
    """The share of the test lines that the training text has too."""


@dataclass(frozen=True)
class TrainedCandidates:
    """What `train_and_measure` found, and the text that the rest of a comparison needs."""

    candidates: list[Candidate]
    warnings: list[Message]
    excerpt: Excerpt
    test: list[str]
    is_whole_test: bool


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
    """Train each kind and measure it on `test`, or else on a tenth of `corpus` held out."""
    with using(max_memory, scheduler) as resources:
        training = TrainingRequest(
            kinds_named(kinds), options or TrainOptions(), resources, progress
        )
        partly_used = check_options(training.kinds, training.options)
        gold_words = read_gold(gold) if gold else None
        found = train_and_measure(training, corpus, test, Receiver(), gold_words, others)
    release_memory()  # The tables of counts are gone, and the estimate takes their place.
    tokenizers = [candidate.tokenizer for candidate in found.candidates]
    plain = [candidate.measurement for candidate in found.candidates]
    progress("quality", Stage.MEASURING)
    measurements = list(estimate_quality(tokenizers, plain, found.excerpt, found.test, resources))
    progress("quality", Stage.DONE)
    overlap = found.candidates[0].overlap
    warnings = [*found.warnings, *partly_used]
    comparison = _comparison(tokenizers, measurements, model, warnings, overlap, found.test)
    groups = by_language(found.test)
    if found.is_whole_test and groups and "" not in groups:
        for row, languages in zip(comparison.rows, per_language(tokenizers, groups), strict=True):
            row["languages"] = languages
    return comparison


def train_and_measure(
    training: TrainingRequest,
    corpus: Iterable[str],
    test: Iterable[str] | None,
    receiver: Receiver[Candidate],
    gold: Batch | None = None,
    others: Sequence[Tokenizer] = (),
) -> TrainedCandidates:
    """A comparison up to the quality estimate, which the app leaves until it has shown the rest.

    Each kind is measured, and given to `receiver`, as soon as it is trained. The exception is a
    long test text, which is read once for all tokenizers at the end.
    """
    options = training.options
    progress = training.progress
    require_one_usable(training.kinds, lambda kind: kind.plan(options), receiver.on_error)
    prepared = prepare(training, corpus, test)
    batches = list(batches_of(prepared.test))
    measured: dict[Tokenizer, Measurement] = {}

    def finish(kind: Kind) -> Tokenizer:
        tokenizer = train_kind(kind, prepared.counts, options, corpus, prepared.excerpt, progress)
        if not prepared.long_test:
            progress(kind.name, Stage.MEASURING)
            measured[tokenizer] = measure(tokenizer, batches, gold)
            receiver.on_result(kind, Candidate(tokenizer, measured[tokenizer], prepared.overlap))
        progress(kind.name, Stage.DONE)
        return tokenizer

    at_once = kinds_at_once(prepared.counts, options, training.resources)
    trained, failures = for_each_kind(training.kinds, finish, at_once, receiver.on_error)
    tokenizers = [*trained, *others]
    if waiting := [tokenizer for tokenizer in tokenizers if tokenizer not in measured]:
        whole = prepared.long_test or prepared.test
        report = at_stage(Stage.MEASURING, [_MEASURING_STEP], progress)
        measurements = measure_all(waiting, whole, gold, training.resources, report)
        progress(_MEASURING_STEP, Stage.DONE)
        measured.update(zip(waiting, measurements, strict=True))
    return TrainedCandidates(
        candidates=[Candidate(each, measured[each], prepared.overlap) for each in tokenizers],
        warnings=[*failures, *sampling_warnings(training.kinds, prepared.counts, options)],
        excerpt=prepared.excerpt,
        test=prepared.test,
        is_whole_test=not prepared.long_test,
    )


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
    """Measure tokenizers on `test`. With no training text, there is no quality estimate."""
    with using(max_memory, scheduler) as resources:
        gold_words = read_gold(gold) if gold else None
        report = at_stage(Stage.MEASURING, [_MEASURING_STEP], progress)
        measurements = measure_all(tokenizers, test, gold_words, resources, report)
    progress(_MEASURING_STEP, Stage.DONE)
    return _comparison(tokenizers, measurements, model)


def _comparison(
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
        MeasuredTokenizer(name, tokenizer.kind, tokenizer.vocab_size, measurement)
        for (name, tokenizer), measurement in zip(named.items(), measurements, strict=True)
    ]
    return Comparison(
        tokenizers=named,
        rows=rows_of(entries, model),
        findings=list(map(str, [*decision(entries, model), *findings.findings(entries)])),
        warnings=list(map(str, [*warnings, *findings.warnings(entries, overlap)])),
        entries=entries,
        test=test,
        best=ranking.best(entries, model),
    )
