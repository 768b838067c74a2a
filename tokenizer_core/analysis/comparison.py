"""Tokenizers side by side on one test text."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from tokenizer_core.analysis import findings
from tokenizer_core.analysis.cost import Model
from tokenizer_core.analysis.findings import Entry
from tokenizer_core.analysis.metrics import measure
from tokenizer_core.analysis.word_spans import Batch, batches_of, read_gold
from tokenizer_core.corpus.holdout import Holdout, SeenLines
from tokenizer_core.corpus.reader import documents_of, name_of, share_read
from tokenizer_core.errors import InputError, explain, say
from tokenizer_core.progress import Progress, Stage, silent
from tokenizer_core.tokenizer.base import Tokenizer
from tokenizer_core.training.kinds import DEFAULT_KINDS, Kind, kind_named
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.trainer import count_for, for_each, train_kind

Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Comparison:
    tokenizers: dict[str, Tokenizer]
    """By name: the very ones that were measured, ready to export."""
    rows: list[dict[str, Any]]
    """A row for each, with the fields of docs/metrics.md."""
    findings: list[str]
    warnings: list[str]


def compare(
    corpus: Iterable[str],
    kinds: Sequence[str] = DEFAULT_KINDS,
    options: TrainOptions | None = None,
    *,
    test: Iterable[str] | None = None,
    gold: Path | None = None,
    others: Sequence[Tokenizer] = (),
    hidden_size: int = 768,
    tied: bool = True,
) -> Comparison:
    """Train each kind and measure it on `test`, or else on a tenth of `corpus` held out."""
    model, options = Model(hidden_size, tied), options or TrainOptions()
    return compare_showing(corpus, kinds, options, test, gold, others, model, silent)


def evaluate(
    tokenizers: Sequence[Tokenizer],
    test: Iterable[str],
    *,
    gold: Path | None = None,
    hidden_size: int = 768,
    tied: bool = True,
) -> Comparison:
    """Measure tokenizers on `test`, with no training."""
    model, gold_words = Model(hidden_size, tied), read_gold(gold) if gold else None
    return _measured(tokenizers, batches_of(documents_of(test)), gold_words, model, None, [])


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
    kinds = [kind_named(name) for name in dict.fromkeys(kind_names)]
    if not kinds:
        raise InputError("No kind was chosen. Choose at least one.")
    _raise_if_all_failed(for_each(kinds, lambda kind: kind.budget(options)))
    gold_words = read_gold(gold) if gold else None
    own_test = None if test is None else list(documents_of(test))
    holdout, seen = Holdout(), SeenLines()
    documents = documents_of(corpus)
    if own_test is None:
        documents = holdout.training(documents)
    steps = [kind.name for kind in kinds]
    counts = count_for(kinds, seen.watch(documents), lambda: share_read(corpus), options, progress)

    def trained(kind: Kind) -> Tokenizer:
        tokenizer = train_kind(kind, counts, options, name_of(corpus), progress)
        progress(kind.name, Stage.MEASURING)
        return tokenizer

    results = for_each(kinds, trained)
    _raise_if_all_failed(results)
    failures = [
        str(say("{name} failed. {reason}", name=kind.name, reason=explain(result)))
        for kind, result in zip(kinds, results, strict=True)
        if isinstance(result, Exception)
    ]
    tokenizers = [result for result in results if isinstance(result, Tokenizer)]
    tested = holdout.test if own_test is None else own_test
    overlap = seen.share_of(tested)
    comparison = _measured(
        [*tokenizers, *others], batches_of(tested), gold_words, model, overlap, failures
    )
    for step, result in zip(steps, results, strict=True):
        progress(step, Stage.FAILED if isinstance(result, Exception) else Stage.DONE)
    return comparison


def _raise_if_all_failed(results: Sequence[object]) -> None:
    errors = [result for result in results if isinstance(result, Exception)]
    if len(errors) == len(results):
        raise errors[0]


def _measured(
    tokenizers: Sequence[Tokenizer],
    test: Iterable[Batch],
    gold: Batch | None,
    model: Model,
    overlap: float | None,
    failures: list[str],
) -> Comparison:
    named = dict(zip(distinct([t.name for t in tokenizers]), tokenizers, strict=True))
    entries = [
        Entry(name, named[name].kind, named[name].vocab_size, measurement)
        for name, measurement in zip(named, measure(tokenizers, test, gold), strict=True)
    ]
    return Comparison(
        named,
        [entry.row(model) for entry in entries],
        [str(message) for message in findings.findings(entries, model)],
        [*failures, *map(str, findings.warnings(entries, overlap))],
    )


def distinct(names: Sequence[str]) -> list[str]:
    """["bpe", "bpe"] gives "bpe" and "bpe (2)"."""
    seen: Counter[str] = Counter()
    result: list[str] = []
    for name in names:
        candidate = name
        while candidate in result:
            seen[name] += 1
            candidate = f"{name} ({seen[name] + 1})"
        result.append(candidate)
    return result
