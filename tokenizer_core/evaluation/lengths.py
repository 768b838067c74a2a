"""`count`: what a corpus costs in each of several tokenizers, and how long its documents are.

A document is a whole record or file. The ids are those of `shard`, without the end token.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tokenizer_core.base.batches import batches
from tokenizer_core.base.errors import InputError, Message, check_range
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.base.resources import Resources, using
from tokenizer_core.corpus.corpus import keeping_conversations
from tokenizer_core.corpus.documents import Batch
from tokenizer_core.corpus.passes import Reporter, accumulate
from tokenizer_core.formats.corpus_encoding import (
    Block,
    CorpusEncoding,
    SourceNames,
    template_notes,
)
from tokenizer_core.formats.loader import distinct, load_each
from tokenizer_core.tokenizer.backends import around_text
from tokenizer_core.tokenizer.tokenizer import Tokenizer

STEP = "count"
PERCENTILES = (50, 90, 95, 99, 100)
MAX_LENGTH = 10**12
_SHARED_CHARACTERS = 4_000_000
"""Several tokenizers take turns on this much text, so that it is read only once."""

Histogram = Sequence[tuple[int, int]]
"""Pairs of a length and the number of documents that have it, shortest first."""


@dataclass(frozen=True)
class Lengths:
    """The lengths of a corpus's documents in one tokenizer. A workspace stores it."""

    by_source: dict[str, list[tuple[int, int]]]
    conversations: int
    """The number of documents that went through its chat template."""
    notes: list[Message]

    @property
    def histogram(self) -> Histogram:
        total: Counter[int] = Counter()
        for own in self.by_source.values():
            total.update(dict(own))
        return sorted(total.items())

    def row(self, name: str, max_length: int | None) -> dict[str, Any]:
        sources = [{"name": k, **_figures(own, max_length)} for k, own in self.by_source.items()]
        return {
            "name": name,
            **_figures(self.histogram, max_length),
            "conversations": self.conversations,
            "sources": sources,
        }


def _figures(histogram: Histogram, max_length: int | None) -> dict[str, Any]:
    """A percentile is the shortest length that so many in a hundred documents do not exceed."""
    lengths, times = np.array(histogram, np.int64).T
    reached = np.cumsum(times)
    found = np.searchsorted(100 * reached, [each * reached[-1] for each in PERCENTILES])
    truncated = None
    if max_length is not None:
        excess = (lengths - max_length).clip(0)
        truncated = {"documents": int(times[excess > 0].sum()), "tokens": int(excess @ times)}
    return {
        "documents": int(reached[-1]),
        "tokens": int(lengths @ times),
        "percentiles": dict(zip(map(str, PERCENTILES), lengths[found].tolist(), strict=True)),
        "truncated": truncated,
    }


@dataclass(frozen=True, repr=False)
class TokenCounts:
    """The result of `count`."""

    rows: list[dict[str, Any]]
    """For each tokenizer: `name`, `documents`, `tokens`, `percentiles`, `truncated`, `sources`."""
    notes: list[str]
    lengths: list[Lengths]

    def __repr__(self) -> str:
        lines = [
            f"{row['name']}: {row['tokens']:,} tokens in {row['documents']:,} documents, with a "
            f"median of {row['percentiles']['50']:,} and at most {row['percentiles']['100']:,}"
            for row in self.rows
        ]
        return "\n".join(["TokenCounts", *lines, *self.notes])


def count(
    tokenizers: Any,
    corpus: Any,
    *,
    max_length: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> TokenCounts:
    """Count a corpus's tokens, and the length of each record or file, as transformers would.

    Args:
        tokenizers: A tokenizer, a list of them, or a dict of them by name, as for `evaluate`.
        corpus: Anything that `train` takes as a corpus. It is read once. A conversation goes
            through each tokenizer's chat template.
        max_length: A model's limit, to tell how many documents and tokens it would cut.
        scheduler: The address of a Dask scheduler that is to encode the corpus, or "local".
        progress: Called with the step "count", a stage and sometimes a fraction.

    Returns:
        `TokenCounts`, with a row for each tokenizer in `rows`.

    >>> (row,) = count(words, ["我爱北京天安门", "北京"], max_length=3).rows
    >>> row["tokens"], row["percentiles"]["100"], row["truncated"]
    (5, 4, {'documents': 1, 'tokens': 1})
    """
    check_range("max_length", max_length, 1, MAX_LENGTH)
    tokenizers = load_each(tokenizers)
    with using(None, scheduler) as resources:
        found = lengths_in(
            tokenizers, corpus, resources, at_stage(Stage.ENCODING, [STEP], progress)
        )
    progress(STEP, Stage.DONE)
    names = distinct([tokenizer.name for tokenizer in tokenizers])
    rows = [lengths.row(name, max_length) for name, lengths in zip(names, found, strict=True)]
    return TokenCounts(rows, [str(note) for lengths in found for note in lengths.notes], found)


def lengths_in(
    tokenizers: Sequence[Tokenizer], corpus: Any, resources: Resources, report: Reporter
) -> list[Lengths]:
    """The pipeline of `count`, which the app's job runs too."""
    if not tokenizers:
        raise InputError("There is no tokenizer to count with. Give at least one.")
    with keeping_conversations(corpus) as text, ExitStack() as stack:
        names = SourceNames(text)
        tallies = [_Tally(tokenizer, names) for tokenizer in tokenizers]
        encodings = [
            CorpusEncoding(tokenizer, None, 0, True, tally.add)
            for tokenizer, tally in zip(tokenizers, tallies, strict=True)
        ]
        for encoding in encodings:
            stack.callback(encoding.close)
        accumulate(_SideBySide(encodings), text, resources.cluster, report)
        for encoding in encodings:
            encoding.finish()
    if not encodings[0].passages:
        raise InputError("There is no text to encode. Give at least one document with text.")
    return [
        Lengths(tally.by_source(), tally.conversations, template_notes(tokenizer, encoding))
        for tokenizer, tally, encoding in zip(tokenizers, tallies, encodings, strict=True)
    ]


class _SideBySide:
    """The accumulator that gives the same batches to several encodings."""

    def __init__(self, encodings: Sequence[CorpusEncoding]) -> None:
        self._encodings = encodings

    def read(self, read: Iterable[Batch]) -> None:
        parts: Iterable[Iterable[Batch]] = [read]
        if len(self._encodings) > 1:
            parts = batches(read, lambda batch: batch.size, _SHARED_CHARACTERS)
        for part in parts:
            for encoding in self._encodings:
                encoding.read(part)

    def fresh(self) -> Self:
        return type(self)([encoding.fresh() for encoding in self._encodings])

    def summary(self) -> list[Any]:
        return [encoding.summary() for encoding in self._encodings]

    def merge(self, summary: list[Any]) -> None:
        for encoding, part in zip(self._encodings, summary, strict=True):
            encoding.merge(part)


class _Tally:
    """Adds up each document's pieces. Only the distinct lengths are kept, so memory stays flat."""

    def __init__(self, tokenizer: Tokenizer, names: SourceNames) -> None:
        self._names = names
        self._counts: list[Counter[int]] = [Counter() for _ in names.names]
        self._open = 0
        """The tokens so far of the document that has not ended."""
        self._around = 0
        """The special tokens that transformers puts around a text, such as [CLS] and [SEP]."""
        if tokenizer.definition.post_processor:
            self._around = sum(map(len, around_text(tokenizer.backend.template(1, True))))
        self.conversations = 0

    def add(self, block: Block) -> None:
        reached = self._open + np.cumsum(block.ids.lengths)
        ends = reached[block.ends]
        self._open = int(reached[-1] - (ends[-1] if len(ends) else 0))
        lengths = np.diff(ends, prepend=0) + self._around * ~block.rendered[block.ends]
        sources = self._names.numbers_in(block)[block.ends]
        for source in np.unique(sources).tolist():
            self._counts[source].update(lengths[sources == source].tolist())
        self.conversations += int(block.rendered.sum())

    def by_source(self) -> dict[str, list[tuple[int, int]]]:
        counts: Mapping[str, Counter[int]] = dict(zip(self._names.names, self._counts, strict=True))
        return {name: sorted(own.items()) for name, own in counts.items() if own}
