"""Whether trained models bear the advice out: python benchmarks/advice.py [CORPUS...].

Each tokenizer trains a small transformer, with the compute of one pass over the tokens of an
8,000-token BPE. A run takes 4 to 14 minutes on one core, and uses a GPU if there is one. Finished
runs are kept in advice.jsonl and are not repeated, so the script can be stopped, or started once
for each corpus. Delete that file to train them all again.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

import harness
import transformer
from harness import DATA, table
from tokenizer_core import Corpus, compare, train
from tokenizer_core.evaluation import ranking
from tokenizer_core.evaluation.advice import advise, title_of
from tokenizer_core.evaluation.cost import flops_per_token
from tokenizer_core.evaluation.ranking import MeasuredTokenizer
from transformer import BATCH, MODEL

RESULTS = Path(__file__).with_suffix(".jsonl")
FITTED_ON = ("en", "languages")
REPORTED_ON = "zh"
SIZE = 8000
NEWS = {
    "bpe, word-guided": (SIZE, 1.38, 1.888, 1.888),
    "unigram, word-guided": (SIZE, 1.37, 1.887, 1.893),
    "unigram": (SIZE, 1.44, 1.901, 1.898),
    "bpe": (SIZE, 1.45, 1.913, 1.907),
    "word": (SIZE, 1.31, 1.906, 1.959),
    "char": (5808, 1.00, 1.906, 2.054),
}
"""Earlier runs with these settings, on 3 million characters of Chinese news and reviews that are
not in the data: the size, characters per token, and the bits per byte of estimate and model."""


class Run(NamedTuple):
    corpus: str
    kind: str
    size: int = SIZE
    word_guided: bool = False
    seed: int = 0


def runs_of(corpus: str) -> list[Run]:
    runs = [Run(corpus, kind) for kind in ("bpe", "char", "word", "unigram", "byte-bpe")]
    if corpus == "zh":
        runs += [Run(corpus, kind, word_guided=True) for kind in ("bpe", "unigram")]
    return [*runs, Run(corpus, "bpe", 2 * SIZE), Run(corpus, "bpe", seed=1)]


@cache
def parted(corpus: str) -> tuple[list[str], list[str]]:
    documents = np.array(list(Corpus(DATA / corpus)), object)
    is_test = np.random.default_rng(0).random(len(documents)) < 0.05
    return documents[~is_test].tolist(), documents[is_test].tolist()


def finished() -> dict[Run, float]:
    """Each run's bits per byte on the test text."""
    lines = RESULTS.read_text("utf-8").splitlines() if RESULTS.exists() else []
    records = map(json.loads, lines)
    return {Run(*map(each.get, Run._fields)): each["bits_per_byte"] for each in records}


def train_model(run: Run) -> None:
    training, test = parted(run.corpus)
    usual = train(training, "bpe", vocab_size=SIZE)
    budget = len(usual.flat_ids(training)) * flops_per_token(MODEL, usual.vocab_size)
    tokenizer = train(training, run.kind, vocab_size=run.size, word_guided=run.word_guided)
    ids = tokenizer.flat_ids(training)
    steps = round(budget / flops_per_token(MODEL, tokenizer.vocab_size) / (BATCH * MODEL.context))
    model = transformer.trained(ids, tokenizer.vocab_size, steps, run.seed)
    bits = transformer.bits_of(model, np.append(ids[-1], tokenizer.flat_ids(test)))
    found = {"steps": steps, "bits_per_byte": round(bits / len("".join(test).encode()), 4)}
    with RESULTS.open("a", encoding="utf-8") as file:
        print(json.dumps(run._asdict() | found), file=file)


@cache
def measured(run: Run, one_in: int = 1) -> MeasuredTokenizer:
    """What `compare` finds, with one in so many of the training documents."""
    training, test = parted(run.corpus)
    options = {"vocab_size": run.size, "word_guided": run.word_guided}
    return compare(training[::one_in], [run.kind], test=test, **options).entries[0]


def spearman(first: Sequence[float], second: Sequence[float]) -> float:
    def ranks(values: np.ndarray) -> np.ndarray:
        return (values[:, None] > values).sum(1) + (values[:, None] == values).sum(1) / 2

    return float(np.corrcoef(ranks(np.array(first)), ranks(np.array(second)))[0, 1])


def fitted_exponent() -> float:
    """The slope of log(model / estimate) against log(compute), within each corpus."""
    points = []
    for corpus in FITTED_ON:
        runs = [run for run in runs_of(corpus) if not run.seed]
        prices = np.log([ranking.compute_of(measured(run), MODEL).value for run in runs])
        errors = np.log([finished()[run] / measured(run).metrics.bits_per_byte for run in runs])
        points.append([prices - prices.mean(), errors - errors.mean()])
    prices, errors = np.concatenate(points, axis=1)
    return float(prices @ errors / (prices @ prices))


def agreement(corpus: str, one_in: int = 1) -> list[object]:
    runs = [run for run in runs_of(corpus) if not run.seed]
    entries = [measured(run, one_in) for run in runs]
    models = [finished()[run] for run in runs]
    rows = ranking.rows_of(entries, MODEL)
    pick = advise(entries, MODEL).pick
    return [
        f"{corpus}, {rows[0]['bits_per_byte_characters'] / 1e6:.1f} M characters",
        spearman([row["bits_per_byte"] for row in rows], models),
        spearman([row["bits_at_equal_compute"] for row in rows], models),
        str(title_of(pick)),
        f"{models[entries.index(pick)] / min(models) - 1:.2%}",
    ]


def agreement_on_news() -> list[object]:
    sizes, ratios, estimates, models = np.array([*NEWS.values()]).T
    prices = flops_per_token(MODEL, sizes) / ratios
    figures = estimates * (prices / prices.min()) ** ranking.COMPUTE_EXPONENT
    return [
        "news and reviews, 3 M characters",
        spearman(estimates, models),
        spearman(figures, models),
        [*NEWS][figures.argmin()],
        f"{models[figures.argmin()] / models.min() - 1:.2%}",
    ]


def model_rows(corpora: Sequence[str]) -> Iterator[list[object]]:
    for like in runs_of("zh"):
        name = f"{like.kind}{', word-guided' * like.word_guided}{', second seed' * like.seed}"
        bits = [finished().get(like._replace(corpus=corpus)) for corpus in corpora]
        yield [name, like.size, *(f"{each:.3f}" if each else "" for each in bits)]


def report() -> None:
    corpora = [*FITTED_ON, REPORTED_ON]
    table("The models' bits per byte", ["Tokenizer", "Size", *corpora], model_rows(corpora))
    print(f"\nThe exponent, fitted on {' and '.join(FITTED_ON)}: {fitted_exponent():.3f}")
    header = ["Corpus", "Bits per byte", "At equal compute", "The pick", "Behind the best model"]
    rows = [*map(agreement, corpora), agreement_on_news()]
    rows += [agreement(REPORTED_ON, one_in) for one_in in (2, 8)]
    table("Spearman correlation with the models", header, rows)


if __name__ == "__main__":
    harness.start()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    every = [*FITTED_ON, REPORTED_ON]
    for wanted in (run for corpus in sys.argv[1:] or every for run in runs_of(corpus)):
        if wanted not in finished():
            train_model(wanted)
    if finished().keys() >= {run for corpus in every for run in runs_of(corpus)}:
        report()
