"""`bpe` and `unigram`: pieces learned by an engine from the table of chunks."""

from __future__ import annotations

from tokenizer_core.corpus.counting import Counts
from tokenizer_core.formats import tokenizer_json
from tokenizer_core.tokenizer.base import Tokenizer
from tokenizer_core.training import sentencepiece_engine
from tokenizer_core.training.budget import Budget

_ENGINES = {"sentencepiece": sentencepiece_engine}


def train_bpe(counts: Counts, budget: Budget) -> Tokenizer:
    pieces = _ENGINES[budget.options.engine].bpe(counts.chunks, budget)
    taken = set(budget.reserved.tokens)
    return tokenizer_json.bpe(budget.reserved, [piece for piece in pieces if piece not in taken])


def train_unigram(counts: Counts, budget: Budget) -> Tokenizer:
    scores = _ENGINES[budget.options.engine].unigram(counts.chunks, budget)
    taken = set(budget.reserved.tokens)
    lowest = min(scores.values(), default=-1.0)
    scores = dict.fromkeys(budget.required, lowest) | scores
    return tokenizer_json.unigram(
        budget.reserved, {p: s for p, s in scores.items() if p not in taken}
    )
