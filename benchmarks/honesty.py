"""Whether intervals cover and ties hold: python benchmarks/honesty.py [coverage ties]."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

import harness
from harness import DATA, table
from tokenizer_core import Corpus, Model, Tokenizer, TrainOptions, evaluate, train
from tokenizer_core.corpus.corpus import batches_of
from tokenizer_core.corpus.sampling import Sample
from tokenizer_core.evaluation import ranking, statistics
from tokenizer_core.evaluation.ngram_model import with_quality
from tokenizer_core.evaluation.ranking import MeasuredTokenizer

KINDS = ("char", "word", "bpe", "unigram")
OPTIONS = TrainOptions(vocab_size=8000)
RESAMPLES = 200
TRIES = 10


def parted() -> tuple[list[str], list[str]]:
    """The training text, and a seeded fifth of zh/ to test on."""
    documents = list(Corpus(DATA / "zh"))
    is_test = np.random.default_rng(0).random(len(documents)) < 0.2
    training, test = (
        [text for text, held in zip(documents, is_test, strict=True) if held == side]
        for side in (False, True)
    )
    return training, test


def measured(tokenizer: Tokenizer, training: Sequence[str], test: list[str]) -> MeasuredTokenizer:
    (entry,) = evaluate([tokenizer], test).entries
    sample = Sample().filled_from(batches_of(training))
    measurement = with_quality(entry.measurement, tokenizer, sample, list(batches_of(test)))
    return MeasuredTokenizer(str(id(tokenizer)), entry.kind, entry.vocab_size, measurement)


def coverage() -> None:
    """A document's bits hardly depend on those around it, so the whole text is scored once."""
    training, test = parted()
    test = [document[:3999] for document in test]  # Each is then one block.
    sizes = np.array([len(document.encode()) for document in test])

    def rows() -> Iterator[list[object]]:
        for kind in KINDS:
            entry = measured(train(training, kind, OPTIONS), training, test)
            whole, bits = entry.metrics.bits_per_byte, np.array(entry.measurement.bits)
            generator, row = np.random.default_rng(1), [kind]
            for count in (30, 100, len(test)):
                drawn = generator.integers(len(test), size=(RESAMPLES, count))
                found = [statistics.interval(bits[some], sizes[some]) for some in drawn]
                row.append(f"{np.mean([low <= whole <= high for low, high in found]):.1%}")
            yield row

    title = f"Intervals that cover the whole-text figure, of {RESAMPLES} resamples"
    table(title, ["Kind", "30 documents", "100 documents", f"All {len(test):,}"], rows())


def ties() -> None:
    """Each try trains two tokenizers, on the two halves of a new shuffle of the training text."""
    training, test = parted()

    def row(kind: str) -> list[object]:
        tied: Counter[str] = Counter()
        gaps = []
        for seed in range(TRIES):
            order = np.random.default_rng(seed).permutation(len(training))
            halves = ([training[at] for at in order[side::2]] for side in (0, 1))
            pair = [measured(train(half, kind, OPTIONS), training, test) for half in halves]
            best = ranking.best(pair, Model())
            tied.update(figure for figure, names in best.items() if len(names) == 2)
            one, two = (entry.metrics for entry in pair)
            gaps.append([one.bits_per_byte / two.bits_per_byte, one.tokens / two.tokens])
        largest = (f"{gap:.2%}" for gap in np.abs(np.array(gaps) - 1).max(axis=0))
        return [kind, tied["quality"], tied["compression"], tied["compute"], *largest]

    header = ["Kind", "Quality", "Compression", "Compute", "Largest gap in bits", "In tokens"]
    title = f"Ties in {TRIES} tries, between tokenizers trained on different halves"
    table(title, header, map(row, KINDS))


PARTS = {part.__name__: part for part in (coverage, ties)}

if __name__ == "__main__":
    harness.start()
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
