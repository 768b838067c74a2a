"""`bpe` and `unigram`: pieces learned by an engine from a table of chunks."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from tokenizer_core.corpus.counting import Counts, Unit
from tokenizer_core.formats import tokenizer_json
from tokenizer_core.tokenizer.base import Tokenizer
from tokenizer_core.training.budget import Budget
from tokenizer_core.training.options import TrainOptions


def units(options: TrainOptions) -> list[Unit]:
    return [Unit.WORDS_AS_CHUNKS if options.word_guided else Unit.CHUNKS]


def _engine(budget: Budget) -> Any:
    """Imported on use: numba takes a while to load, and most commands never train."""
    return import_module(f"{__package__}.{budget.options.engine}_engine")


def train_bpe(counts: Counts, budget: Budget) -> Tokenizer:
    pieces = _engine(budget).bpe(counts.tables[units(budget.options)[0]], budget)
    taken = set(budget.reserved.tokens)
    return tokenizer_json.bpe(budget.reserved, [piece for piece in pieces if piece not in taken])


def train_unigram(counts: Counts, budget: Budget) -> Tokenizer:
    scores = _engine(budget).unigram(counts.tables[units(budget.options)[0]], budget)
    taken = set(budget.reserved.tokens)
    scores = dict.fromkeys(budget.required, min(scores.values(), default=-1.0)) | scores
    return tokenizer_json.unigram(
        budget.reserved, {p: s for p, s in scores.items() if p not in taken}
    )
