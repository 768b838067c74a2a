"""Tokenizers side by side on one test text."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tokenizer_core.analysis import findings
from tokenizer_core.analysis.cost import Model
from tokenizer_core.analysis.fairness import per_language
from tokenizer_core.analysis.findings import Entry, distinct
from tokenizer_core.analysis.metrics import Measurement, measure
from tokenizer_core.analysis.preparation import kinds_named, prepare, sort_out
from tokenizer_core.analysis.quality import with_quality
from tokenizer_core.analysis.word_spans import batches_of, read_gold
from tokenizer_core.corpus.languages import by_language
from tokenizer_core.corpus.reader import documents_of, name_of
from tokenizer_core.errors import Message
from tokenizer_core.processes import map_on_all_cores
from tokenizer_core.progress import Progress, Stage, silent
from tokenizer_core.tokenizer.base import Tokenizer
from tokenizer_core.training.kinds import DEFAULT_KINDS, Kind
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.trainer import for_each, train_kind

Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Comparison:
    tokenizers: dict[str, Tokenizer]
    """By name: the very ones that were measured, ready to export."""
    rows: list[dict[str, Any]]
    """A row for each, with the fields of docs/metrics.md."""
    findings: list[str]
    warnings: list[str]
    _entries: list[Entry] = field(repr=False)
    _test: Sequence[str] = field(repr=False)


def compare(
    corpus: Iterable[str],
    kinds: Sequence[str] = DEFAULT_KINDS,
    options: TrainOptions | None = None,
    *,
    test: Iterable[str] | None = None,
    gold: Path | None = None,
    others: Sequence[Tokenizer] = (),
    model: Model | None = None,
) -> Comparison:
    """Train each kind and measure it on `test`, or else on a tenth of `corpus` held out."""
    options, model = options or TrainOptions(), model or Model()
    return compare_showing(corpus, kinds, options, test, gold, others, model, silent)


def evaluate(
    tokenizers: Sequence[Tokenizer],
    test: Iterable[str],
    *,
    gold: Path | None = None,
    model: Model | None = None,
) -> Comparison:
    """Measure tokenizers on `test`. With no training text, there is no quality estimate."""
    gold_words = read_gold(gold) if gold else None
    measurements = measure(tokenizers, batches_of(documents_of(test)), gold_words)
    return _comparison(tokenizers, measurements, model or Model(), (), None, [])


def compare_showing(
    corpus: Iterable[str],
    kind_names: Sequence[str],
    options: TrainOptions,
    test: Iterable[str] | None,
    gold: Path | None,
    others: Sequence[Tokenizer],
    model: Model,
    progress: Progress,
) -> Comparison:
    kinds = kinds_named(kind_names)
    sort_out(kinds, for_each(kinds, lambda kind: kind.budget(options)))
    gold_words = read_gold(gold) if gold else None
    prepared = prepare(corpus, kinds, options, test, progress)
    batches = list(batches_of(prepared.test))

    def measured(tokenizer: Tokenizer) -> tuple[Tokenizer, Measurement]:
        measurement = measure([tokenizer], batches, gold_words)[0]
        return tokenizer, with_quality(measurement, tokenizer, prepared.sample, prepared.test)

    def trained(kind: Kind) -> tuple[Tokenizer, Measurement]:
        tokenizer = train_kind(kind, prepared.counts, options, name_of(corpus), progress)
        progress(kind.name, Stage.MEASURING)
        result = measured(tokenizer)
        progress(kind.name, Stage.DONE)
        return result

    results, failures = sort_out(kinds, for_each(kinds, trained))
    tokenizers, measurements = zip(*results, *map_on_all_cores(measured, others), strict=True)
    return _comparison(tokenizers, measurements, model, prepared.test, prepared.overlap, failures)


def _comparison(
    tokenizers: Sequence[Tokenizer],
    measurements: Sequence[Measurement],
    model: Model,
    test: Sequence[str],
    overlap: float | None,
    failures: list[Message],
) -> Comparison:
    named = dict(zip(distinct([t.name for t in tokenizers]), tokenizers, strict=True))
    entries = [
        Entry(name, named[name].kind, named[name].vocab_size, measurement)
        for name, measurement in zip(named, measurements, strict=True)
    ]
    found = [str(message) for message in findings.findings(entries, model)]
    warned = [str(message) for message in (*failures, *findings.warnings(entries, overlap))]
    rows, groups = findings.rows(entries, model), by_language(test)
    if groups and "" not in groups:
        rows = [
            row | {"languages": each}
            for row, each in zip(rows, per_language(tokenizers, groups), strict=True)
        ]
    return Comparison(named, rows, found, warned, entries, test)
