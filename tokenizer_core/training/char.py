"""One token a character: BPE with no merges."""

from tokenizer_core.corpus.counting import Counts, Unit
from tokenizer_core.formats import tokenizer_json
from tokenizer_core.tokenizer.base import Tokenizer
from tokenizer_core.training.budget import Budget


def train(counts: Counts, budget: Budget) -> Tokenizer:
    return tokenizer_json.bpe(
        budget.reserved, budget.alphabet(counts.tables[Unit.CHUNKS].characters)
    )
