"""The one pass over a corpus that a comparison and a sweep both start from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from tokenizer_core.corpus.counting import Counts
from tokenizer_core.corpus.holdout import Holdout, Sample, SeenLines
from tokenizer_core.corpus.reader import documents_of, label_languages, share_read
from tokenizer_core.errors import InputError, Message, explain, say
from tokenizer_core.progress import Progress
from tokenizer_core.training.kinds import Kind, kind_named
from tokenizer_core.training.options import TrainOptions, needs_languages
from tokenizer_core.training.trainer import count_for

T = TypeVar("T")


@dataclass(frozen=True)
class Prepared:
    counts: Counts
    sample: list[str]
    """Of the training text, for the quality estimate."""
    test: list[str]
    overlap: float


def kinds_named(names: Sequence[str]) -> list[Kind]:
    if not names:
        raise InputError("No kind was chosen. Choose at least one.")
    return [
        kind_named(name) for name in dict.fromkeys([names] if isinstance(names, str) else names)
    ]


def prepare(
    corpus: Iterable[str],
    kinds: Sequence[Kind],
    options: TrainOptions,
    test: Iterable[str] | None,
    progress: Progress,
) -> Prepared:
    """With no `test`, a tenth of the corpus is held out."""
    if needs_languages(options):
        label_languages(corpus)
    own_test = None if test is None else list(documents_of(test))
    holdout, seen, sample = Holdout(), SeenLines(), Sample()
    documents = documents_of(corpus)
    documents = sample.watch(
        seen.watch(holdout.training(documents) if own_test is None else documents)
    )
    counts = count_for(kinds, documents, lambda: share_read(corpus), options, progress)
    tested = holdout.test if own_test is None else own_test
    return Prepared(counts, sample.documents(), tested, seen.share_of(tested))


def sort_out(
    kinds: Sequence[Kind], results: Sequence[T | Exception]
) -> tuple[list[T], list[Message]]:
    """What succeeded, and a warning for each failure. If all failed, the first error is raised."""
    pairs = zip(kinds, results, strict=True)
    errors = {kind.name: result for kind, result in pairs if isinstance(result, Exception)}
    if len(errors) == len(kinds):
        raise next(iter(errors.values()))
    failures = [
        say("{name} failed. {reason}", name=n, reason=explain(e)) for n, e in errors.items()
    ]
    return [result for result in results if not isinstance(result, Exception)], failures
