"""Training with our own kernels: from characters to integers, and back to pieces."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from tokenizer_core.corpus.chunks import ChunkTable
from tokenizer_core.corpus.code_points import code_points
from tokenizer_core.training.bpe import Sequences, learn_merges
from tokenizer_core.training.budget import Budget
from tokenizer_core.training.unigram import Model

# More seeds fit the corpus better and new text worse: on Chinese, each adds 0.3% of tokens.
_SEEDS_EACH_SLOT = 3


def bpe(table: ChunkTable, budget: Budget) -> list[str]:
    """The characters, then the merged pieces by rank."""
    merged = _merged(table, budget, budget.room, budget.progress)
    alphabet = budget.alphabet(table.characters, list(merged.values()))
    # No kept piece holds a dropped character: a character saves at least what its merges do.
    return [*alphabet, *merged][: budget.room]


def unigram(table: ChunkTable, budget: Budget) -> dict[str, float]:
    """Pieces and their log probabilities. BPE proposes the pieces, and EM chooses among them."""
    merged = _merged(
        table, budget, _SEEDS_EACH_SLOT * budget.room, lambda s: budget.progress(s / 3)
    )
    alphabet = set(budget.alphabet(table.characters, list(merged.values())))
    room = budget.room - len(alphabet)
    usable = [piece for piece in merged if alphabet.issuperset(piece)]
    # A piece that occurs once only learns the corpus by heart, so it is a last resort.
    usable = [piece for rank, piece in enumerate(usable) if merged[piece] > 1 or rank < room]
    # Characters with no slot stay in the lattice, so that every chunk can still be cut.
    seeds = table.characters | {piece: merged[piece] for piece in usable}
    if not seeds:
        return {}
    characters = list(table.characters)
    model = Model(
        _as_integers(table, characters), _as_integers(ChunkTable.from_counts(seeds), characters)
    )
    model.shrink(len(characters) + room, lambda share: budget.progress((1 + 2 * share) / 3))
    pieces = list(seeds)
    scores = zip(model.kept.tolist(), model.log_probabilities().tolist(), strict=True)
    return {pieces[i]: s for i, s in scores if i >= len(characters) or pieces[i] in alphabet}


def _merged(
    table: ChunkTable, budget: Budget, wanted: int, progress: Callable[[float], None]
) -> dict[str, int]:
    """BPE's pieces in the order of their merges, each with the count of its merge."""
    pieces, options = budget.alphabet(table.characters), budget.options
    first, sequences = len(pieces), _as_integers(table, pieces)
    merges = learn_merges(
        sequences, wanted, options.max_token_length, options.min_frequency, progress
    )
    for left, right in zip(merges[:, 0].tolist(), merges[:, 1].tolist(), strict=True):
        pieces.append(pieces[left] + pieces[right])
    merged = dict(zip(pieces[first:], merges[:, 2].tolist(), strict=True))
    for name in budget.reserved.specials:
        merged.pop(name, None)
    return merged


def _as_integers(table: ChunkTable, alphabet: Sequence[str]) -> Sequences:
    symbol_of = np.full(0x110000, -1, np.int32)
    symbol_of[code_points("".join(alphabet))] = np.arange(len(alphabet))
    return Sequences(symbol_of[table.points], table.starts, table.counts, len(alphabet))
