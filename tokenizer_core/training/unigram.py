"""Unigram: the pieces that make the corpus most probable, each with its log probability.

BPE proposes the pieces. EM and pruning then take turns, over a lattice that is built once.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress, islice, pairwise

import numpy as np
from numpy.typing import NDArray

from tokenizer_core import native
from tokenizer_core.base.errors import say
from tokenizer_core.base.processes import cores, map_on_all_cores
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.models import Unigram, numbered
from tokenizer_core.tokenizer.pretoken_counts import PretokenCounts
from tokenizer_core.training import sentencepiece_engine
from tokenizer_core.training.bpe import Sequences, as_integers, merged_pieces
from tokenizer_core.training.counts import Counts
from tokenizer_core.training.options import NATIVE_ENGINE
from tokenizer_core.training.plan import (
    CHARACTER_OPTIONS,
    JOINING_OPTIONS,
    Kind,
    Trained,
    UnigramPieces,
    VocabularyPlan,
    script_runs,
    unsplit_terms,
    whitespace,
)
from tokenizer_core.training.special_tokens import Reserved
from tokenizer_core.training.terms import scores_with_terms

_SCORE_STEPS = 64
"""Sums of multiples of 1/64 are exact, so sentencepiece and tokenizers see the same ties."""
_PRINTABLE_ASCII = "".join(map(chr, range(0x21, 0x7F)))

_KEPT_EACH_ROUND = 0.8
_STEPS_EACH_ROUND = 2
_LEAST_COUNT = 0.1
# Sums are taken in plain floats, with no logarithms. Every segmentation of a pre-token covers all
# of its characters, so a constant factor for each character changes no ratio. With this factor and
# this least probability, a pre-token of 64 characters stays between e^-608 and e^608.
_LOG_FACTOR = 9.5
_LEAST_LOG_PROBABILITY = -19.0

# More seeds fit the corpus better and new text worse: on Chinese, each adds 0.3% of tokens.
_SEEDS_EACH_SLOT = 3


def _train(counts: Counts, plans: Sequence[VocabularyPlan]) -> Iterator[Trained]:
    is_native = plans[0].options.engine == NATIVE_ENGINE
    learn = _learn_pieces if is_native else sentencepiece_engine.unigram
    learned = learn(counts.tables[plans[0].pre_tokenizer], plans)
    for plan, found in zip(plans, learned, strict=True):
        lowest = min(found.scores.values(), default=-1.0)
        scores = dict.fromkeys(plan.required, lowest) | found.scores
        if plan.terms.forms:
            scores = _with_terms(scores, plan)
        yield Trained(definition_of(plan.reserved, scores), found.uses)


def _with_terms(scores: dict[str, float], plan: VocabularyPlan) -> dict[str, float]:
    forms = set(plan.terms.forms)
    needed = forms.union(piece for piece in scores if len(piece) == 1)
    slots = plan.slots_with_terms(len(needed), len(forms - scores.keys()))
    return scores_with_terms(scores, plan.terms, slots)


def _learn_pieces(
    table: PretokenCounts, plans: Sequence[VocabularyPlan]
) -> Iterator[UnigramPieces]:
    largest = plans[-1]
    progress = largest.progress
    merged = merged_pieces(
        table, largest, _SEEDS_EACH_SLOT * largest.slots, lambda s: progress(s / 3)
    )
    gains = list(merged.counts.values())
    characters = list(table.characters)
    pretokens = as_integers(table, characters)
    for plan in plans:
        alphabet = set(plan.alphabet(table.characters, gains))
        longer = plan.slots - len(alphabet)
        usable = filter(alphabet.issuperset, islice(merged.counts, _SEEDS_EACH_SLOT * plan.slots))
        # Characters with no slot stay in the lattice, so that every pre-token has a path. A piece
        # that occurs only once would memorise the corpus, so it is a last resort.
        seeds = table.characters | {
            piece: count
            for rank, piece in enumerate(usable)
            if (count := merged.counts[piece]) > table.once or rank < longer
        }
        if not seeds:
            yield UnigramPieces({})
            continue
        model = UnigramModel(pretokens, as_integers(PretokenCounts.from_counts(seeds), characters))
        model.shrink(len(characters) + longer, lambda share: progress((1 + 2 * share) / 3))
        seed_pieces = list(seeds)
        pieces = [seed_pieces[index] for index in model.kept.tolist()]
        has_slot = [len(piece) > 1 or piece in alphabet for piece in pieces]
        scores = zip(pieces, model.log_probabilities().tolist(), strict=True)
        yield UnigramPieces(dict(compress(scores, has_slot)), model.counts[has_slot].tolist())


def definition_of(reserved: Reserved, scores: Mapping[str, float]) -> Definition:
    taken = set(reserved.tokens)
    rounded = {
        piece: round(score * _SCORE_STEPS) / _SCORE_STEPS
        for piece, score in scores.items()
        if piece not in taken
    }
    ranked = sorted(rounded, key=lambda piece: (-rounded[piece], piece))
    model = Unigram(
        vocab=numbered([*reserved.tokens, *ranked]),
        scores=rounded,
        unknown=reserved.roles["unk"],
        byte_fallback=reserved.fallback,
    )
    return reserved.definition(model)


def _required(reserved: Reserved) -> str:
    """Text that spells a reserved token needs another way to be written."""
    return whitespace(reserved) + _PRINTABLE_ASCII + "".join(reserved.specials)


class UnigramModel:
    """Pieces and their counts. The first `alphabet_size` pieces are the symbols themselves."""

    def __init__(self, pretokens: Sequences, pieces: Sequences) -> None:
        numbers = np.arange(len(pieces.weights))
        trie = native.vocabulary.trie_of(
            pieces.symbols, pieces.starts, numbers, pieces.alphabet_size
        )
        self._shares = list(map_on_all_cores(lambda s: _lattice(trie, s), _shared_out(pretokens)))
        self._own = _lattice(trie, pieces)
        self._lengths = np.diff(pieces.starts)
        self._unit = 2.0**61 / max(1, int(np.diff(pretokens.starts) @ pretokens.weights))
        self.kept = np.arange(len(pieces.weights))
        """The pieces that are left, by the numbers that they had at the start."""
        self.counts = pieces.weights.astype(float).clip(_LEAST_COUNT)

    def log_probabilities(self) -> NDArray[np.float64]:
        return np.log(self.counts / self.counts.sum())

    def expected_counts(self) -> NDArray[np.float64]:
        logs = self.log_probabilities().clip(_LEAST_LOG_PROBABILITY)
        odds = np.exp(logs + _LOG_FACTOR * self._lengths[self.kept])
        shares = map_on_all_cores(
            lambda s: native.unigram.expected_counts(s, odds, self._unit), self._shares
        )
        return np.sum(list(shares), axis=0) / self._unit

    def fit(self) -> None:
        for _ in range(_STEPS_EACH_ROUND):
            # A piece that EM starves keeps a small count, so that it can still segment new text.
            self.counts = self.expected_counts().clip(_LEAST_COUNT)

    def prune(self, size: int) -> None:
        """Keep the `size` pieces that the likelihood would miss most, and every symbol."""
        losses = native.unigram.removal_losses(self._own, self.kept, self.counts, self.counts.sum())
        keep = np.sort(np.argsort(-losses, kind="stable")[:size])
        renumbered = np.full(len(self.kept), native.unigram.NO_PIECE, np.int64)
        renumbered[keep] = np.arange(len(keep))
        lattices = [*self._shares, self._own]
        list(
            map_on_all_cores(
                lambda lattice: native.unigram.keep_edges(lattice, renumbered), lattices
            )
        )
        self.kept = self.kept[keep]
        self.counts = self.counts[keep]

    def shrink(self, size: int, progress: Callable[[float], None]) -> None:
        start = len(self.kept)
        self.fit()
        while len(self.kept) > size:
            self.prune(max(size, int(len(self.kept) * _KEPT_EACH_ROUND)))
            self.fit()
            progress(math.log(start / len(self.kept)) / math.log(start / size))


def _shared_out(pretokens: Sequences) -> list[Sequences]:
    """The pre-tokens in one part for each core, of about equal length."""
    bounds = np.searchsorted(pretokens.starts, np.linspace(0, pretokens.starts[-1], cores() + 1))
    return [
        Sequences(
            pretokens.symbols,
            pretokens.starts[a : b + 1],
            pretokens.weights[a:b],
            pretokens.alphabet_size,
        )
        for a, b in pairwise(bounds.tolist())
    ]


def _lattice(trie: native.vocabulary.Trie, pretokens: Sequences) -> native.unigram.Lattice:
    bounds = np.zeros(len(pretokens.starts), np.int64)
    lengths = np.diff(pretokens.starts)
    capacity = 4 * int(lengths.sum())  # This is a guess, and the kernel tells if it needs more.
    while True:
        edges = np.empty(capacity, np.int64)
        needed = native.unigram.find_edges(trie, pretokens.symbols, pretokens.starts, edges, bounds)
        if needed <= capacity:
            return native.unigram.Lattice(
                edges, bounds, lengths.astype(np.uint8), pretokens.weights
            )
        capacity = needed


KIND = Kind(
    name="unigram",
    label=say("Unigram"),
    in_short=say("Keeps the likeliest pieces: short, slower to train."),
    summary=say("Keeps the pieces that make the corpus most probable."),
    train=_train,
    kernels=("bpe", "vocabulary", "unigram"),
    options=CHARACTER_OPTIONS | JOINING_OPTIONS | {"engine", "word_guided", "terms"},
    pre_tokenizer=script_runs,
    required=_required,
    terms=unsplit_terms,
    priority=1,
)
