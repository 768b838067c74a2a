"""Training with our own kernels: from characters to integers, and back to pieces.

One run of BPE serves every size: a smaller BPE is a prefix of it, and so are Unigram's seeds. So a
size in a series is the very tokenizer that training it alone gives, and `bpe` can take the start of
the run that `unigram` made on the same table.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.counting.privacy import widths_of
from tokenizer_core.text.chunks import ChunkTable
from tokenizer_core.text.code_points import code_points
from tokenizer_core.training.engines import BpePieces, UnigramPieces
from tokenizer_core.training.merging import Sequences, learn_merges, uses_after
from tokenizer_core.training.options import MAX_VOCAB_SIZE, TrainOptions
from tokenizer_core.training.plan import VocabularyPlan
from tokenizer_core.training.shared_merges import shared_run
from tokenizer_core.training.unigram_model import UnigramModel

# More seeds fit the corpus better and new text worse: on Chinese, each adds 0.3% of tokens.
_SEEDS_EACH_SLOT = 3


@dataclass(frozen=True)
class _Merged:
    pieces: list[str]
    """By symbol: the characters, then a piece for each merge."""
    rows: NDArray[np.int64]
    counts: dict[str, int]
    """The merged pieces by rank, each with the count of its merge."""


def bpe(table: ChunkTable, plans: Sequence[VocabularyPlan]) -> Iterator[BpePieces]:
    largest = plans[-1]
    merged = _merge(table, largest, largest.slots, largest.progress)
    gains = list(merged.counts.values())
    characters = merged.pieces[: len(merged.pieces) - len(merged.rows)]
    totals = np.array([table.characters.get(character, 0) for character in characters])
    for plan in plans:
        # No kept piece holds a dropped character: a character saves at least what its merges do.
        alphabet = plan.alphabet(table.characters, gains)
        longer = list(islice(merged.counts, plan.slots - len(alphabet)))
        uses = dict(
            zip(merged.pieces, uses_after(totals, merged.rows[: len(longer)]), strict=False)
        )
        pieces = [*alphabet, *longer]
        yield BpePieces(pieces, [uses.get(piece, 0) for piece in pieces], merged.counts)


def unigram(table: ChunkTable, plans: Sequence[VocabularyPlan]) -> Iterator[UnigramPieces]:
    """BPE proposes the pieces, and EM chooses among them."""
    largest = plans[-1]
    progress = largest.progress
    merged = _merge(table, largest, _SEEDS_EACH_SLOT * largest.slots, lambda s: progress(s / 3))
    gains = list(merged.counts.values())
    characters = list(table.characters)
    chunks = _as_integers(table, characters)
    for plan in plans:
        alphabet = set(plan.alphabet(table.characters, gains))
        longer = plan.slots - len(alphabet)
        usable = filter(alphabet.issuperset, islice(merged.counts, _SEEDS_EACH_SLOT * plan.slots))
        # Characters with no slot stay in the lattice, so that every chunk can still be cut. A piece
        # that occurs once only learns the corpus by heart, so it is a last resort.
        seeds = table.characters | {
            piece: count
            for rank, piece in enumerate(usable)
            if (count := merged.counts[piece]) > table.once or rank < longer
        }
        if not seeds:
            yield UnigramPieces({})
            continue
        model = UnigramModel(chunks, _as_integers(ChunkTable.from_counts(seeds), characters))
        model.shrink(len(characters) + longer, lambda share: progress((1 + 2 * share) / 3))
        seed_pieces = list(seeds)
        pieces = [seed_pieces[index] for index in model.kept.tolist()]
        has_slot = [len(piece) > 1 or piece in alphabet for piece in pieces]
        scores = zip(pieces, model.log_probabilities().tolist(), strict=True)
        yield UnigramPieces(dict(compress(scores, has_slot)), model.counts[has_slot].tolist())


def recurring_size(table: ChunkTable, options: TrainOptions, most: int) -> int:
    """About how large a vocabulary can be while each of its pieces occurs twice."""
    characters = list(table.characters)
    least = max(2 * table.once, options.min_frequency)
    rows = learn_merges(_as_integers(table, characters), most, options.max_token_length, least)
    return 256 + len(characters) + len(rows)


def _merge(
    table: ChunkTable, plan: VocabularyPlan, wanted: int, progress: Callable[[float], None]
) -> _Merged:
    options = plan.options
    # Every character that the options allow takes part. Slots are shared out afterwards.
    pieces = replace(plan, size=MAX_VOCAB_SIZE, notes=[]).alphabet(table.characters)
    limits = options.max_token_length, options.min_frequency
    rows = shared_run(
        table,
        ("".join(pieces), *limits),
        wanted,
        lambda: learn_merges(_as_integers(table, pieces), wanted, *limits, progress),
    )
    counts = {}
    for left, right, count in rows.tolist():
        pieces.append(pieces[left] + pieces[right])
        counts[pieces[-1]] = count
    for name in plan.reserved.specials:
        counts.pop(name, None)
    return _Merged(pieces, rows, counts)


def _as_integers(table: ChunkTable, alphabet: Sequence[str]) -> Sequences:
    symbol_of = np.full(0x110000, -1, np.int32)
    symbol_of[code_points("".join(alphabet))] = np.arange(len(alphabet))
    symbols = symbol_of[table.points]
    widths = widths_of(alphabet)
    return Sequences(
        symbols, table.starts, table.counts, len(alphabet), widths, table.most_for_once
    )
