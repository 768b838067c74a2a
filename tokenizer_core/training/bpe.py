"""BPE over characters, with bytes for those that the vocabulary lacks.

BPE is greedy, so the merges of a small vocabulary are the first merges of a larger one. One run
therefore serves every size of a sweep, and gives Unigram its seed pieces. `learn_merges` works on
sequences of any integers, so byte-bpe, classic-bpe and wordpiece use it too.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenizer_core import native
from tokenizer_core.base.errors import InputError, say
from tokenizer_core.base.unicode import code_points
from tokenizer_core.native.characters import CODE_POINTS
from tokenizer_core.tokenizer.components import to_byte_level
from tokenizer_core.tokenizer.pretoken_counts import PretokenCounts
from tokenizer_core.training import parity, sentencepiece_engine
from tokenizer_core.training.counts import Counts
from tokenizer_core.training.options import MAX_VOCAB_SIZE, NATIVE_ENGINE, TrainOptions
from tokenizer_core.training.plan import (
    CHARACTER_OPTIONS,
    JOINING_OPTIONS,
    BpePieces,
    Kind,
    Trained,
    VocabularyPlan,
    script_runs,
    unsplit_terms,
    whitespace,
)
from tokenizer_core.training.privacy import widths_of
from tokenizer_core.training.term_merges import unreachable_tokens, with_terms

_SLICES = 20
_MAX_POSITIONS = 2**31 - 2

Merges = NDArray[np.int64]
"""A row of (left, right, count) for each merge."""
_LOCK = threading.Lock()
_runs: dict[int, dict[Hashable, tuple[int, Future[Merges | None]]]] = {}
"""The runs of `shared_run`, by the table's `id` and the settings. Each has the number of merges
that was asked for, and a future of the merges, which gives None if the run failed."""


def _train(counts: Counts, plans: Sequence[VocabularyPlan]) -> Iterator[Trained]:
    options = plans[0].options
    table = counts.tables[plans[0].pre_tokenizer]
    if options.parity:
        learned = parity.bpe(counts, plans)
    elif options.engine == NATIVE_ENGINE:
        learned = learn_pieces(table, plans)
    else:
        learned = sentencepiece_engine.bpe(table, plans)
    for plan, found in zip(plans, learned, strict=True):
        if plan.terms.forms:
            found = _with_terms(found, plan)
        definition = plan.reserved.bpe_definition(found.pieces)
        merge_counts = [found.merge_counts.get(token, 0) for token in definition.tokens]
        yield Trained(definition, found.uses, merge_counts if found.merge_counts else ())


def _with_terms(found: BpePieces, plan: VocabularyPlan) -> BpePieces:
    alphabet = [piece for piece in found.pieces if len(piece) == 1]
    longer = tokens_with_terms(alphabet, found.pieces[len(alphabet) :], found.spare, plan)
    pieces = [*alphabet, *longer]
    uses = dict(zip(found.pieces, found.uses, strict=False))
    return replace(found, pieces=pieces, uses=[uses.get(each, 0) for each in pieces if uses])


def tokens_with_terms(
    alphabet: Sequence[str],
    learned: Sequence[str],
    spare: Sequence[str],
    plan: VocabularyPlan,
    is_byte_level: bool = False,
) -> list[str]:
    """The merged tokens by rank, with the plan's terms. `spare` were learned next."""
    forms = plan.terms.forms
    if is_byte_level:
        forms = [to_byte_level(form.encode()) for form in forms]
    merges = with_terms([*learned, *spare], forms, is_byte_level)
    plan.reserved.check_apart_from(merges.needed)
    characters = 0 if is_byte_level else len(alphabet)  # The plan of a byte-bpe reserves its bytes.
    extra = len(merges.needed.difference(learned))
    slots = plan.slots_with_terms(characters + len(merges.needed), extra)
    return merges.within(slots - characters, partial(unreachable_tokens, alphabet))


def learn_pieces(table: PretokenCounts, plans: Sequence[VocabularyPlan]) -> Iterator[BpePieces]:
    """Learn the merges once, and share each plan's slots between characters and merged pieces."""
    largest = plans[-1]
    merged = merged_pieces(table, largest, largest.slots_to_learn, largest.progress)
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
        following = islice(merged.counts, len(longer), plan.slots_to_learn - len(alphabet))
        spare = list(filter(set(alphabet).issuperset, following))
        yield BpePieces(pieces, [uses.get(piece, 0) for piece in pieces], merged.counts, spare)


@dataclass(frozen=True)
class Merged:
    pieces: list[str]
    """By symbol: the characters, then a piece for each merge."""
    rows: NDArray[np.int64]
    counts: dict[str, int]
    """The merged pieces by rank, each with the count of its merge."""


def merged_pieces(
    table: PretokenCounts, plan: VocabularyPlan, wanted: int, progress: Callable[[float], None]
) -> Merged:
    options = plan.options
    # Every character that the options allow takes part. Slots are shared out afterwards.
    pieces = replace(plan, size=MAX_VOCAB_SIZE, notes=[]).alphabet(table.characters)
    limits = options.max_token_length, options.min_frequency
    rows = shared_run(
        table,
        ("".join(pieces), *limits),
        wanted,
        lambda: learn_merges(as_integers(table, pieces), wanted, *limits, progress),
    )
    counts = {}
    for left, right, count in rows.tolist():
        pieces.append(pieces[left] + pieces[right])
        counts[pieces[-1]] = count
    for name in plan.reserved.specials:
        counts.pop(name, None)
    return Merged(pieces, rows, counts)


@dataclass(frozen=True)
class Sequences:
    """Sequence i is `symbols[starts[i]:starts[i + 1]]`. No pair forms across a symbol -1."""

    symbols: NDArray[np.int32]
    starts: NDArray[np.int64]
    weights: NDArray[np.int64]
    alphabet_size: int
    widths: NDArray[np.int32] | None = None
    """By symbol, how far it counts towards a clause: see `privacy`."""
    once: int = 1
    """The highest weight of a sequence that occurred once."""


def as_integers(table: PretokenCounts, alphabet: Sequence[str]) -> Sequences:
    symbols = indices_in(alphabet, table)
    widths = widths_of(alphabet)
    return Sequences(
        symbols, table.starts, table.counts, len(alphabet), widths, table.most_for_once
    )


def indices_in(alphabet: Sequence[str], table: PretokenCounts) -> NDArray[np.int32]:
    """Each character of the table as its index in `alphabet`, or as -1 if it is not there."""
    index_of = np.full(CODE_POINTS, -1, np.int32)
    index_of[code_points("".join(alphabet))] = np.arange(len(alphabet))
    return index_of[table.points]


def learn_merges(
    sequences: Sequences,
    wanted: int,
    max_length: int,
    min_count: int = 1,
    progress: Callable[[float], None] = lambda share: None,
    lengths: NDArray[np.int32] | None = None,
    admits: Callable[[int, int], bool] | None = None,
) -> NDArray[np.int64]:
    """Merges of (left, right, count). Row i makes the symbol `alphabet_size + i`.

    The most frequent pair is merged first, and of equals the one with the lowest symbols. In
    "aaa" the pair counts twice, and is merged on the left. `lengths` tells how far each first
    symbol counts towards `max_length`; by default, one. `admits` can bar a pair of first symbols;
    a pair with a merged symbol in it is always admitted.

    A pair that is as wide as a clause must have occurred more than once. Otherwise a vocabulary
    that is large for its corpus would end with that corpus's clauses.
    """
    if len(sequences.symbols) + len(sequences.starts) > _MAX_POSITIONS:
        raise InputError("The corpus has too much distinct text to train on. Use a part of it.")
    wanted = min(wanted, len(sequences.symbols))
    # Most pairs of a Chinese corpus are too rare ever to be merged, and leaving them out saves
    # most of the memory. The floor is a guess; a wrong one costs a second try, and no accuracy.
    lightest = int(sequences.weights.min()) if len(sequences.weights) else 1
    floor = max(min_count, lightest * len(sequences.symbols) // (30 * wanted + 1))
    while True:
        state = _start(sequences, wanted, max_length, floor, lengths)
        if admits:
            pairs = state.pairs[: state.sizes[native.bpe.PAIRS]]
            keys = pairs[:, native.bpe.KEY].tolist()
            pairs[[not admits(key >> 32, key & 0xFFFFFFFF) for key in keys], native.bpe.COUNT] = 0
        merges = _merge(state, wanted, progress)
        del state
        if len(merges) == wanted or floor == min_count:
            return merges
        floor = max(min_count, floor // 4)


def _start(
    sequences: Sequences,
    wanted: int,
    max_length: int,
    floor: int,
    lengths: NDArray[np.int32] | None,
) -> native.bpe.State:
    weights = np.unique(sequences.weights)
    indices = np.searchsorted(weights, sequences.weights)
    cells = np.empty((len(sequences.symbols) + len(sequences.starts), 3), np.int32)
    native.bpe.lay_out(cells, sequences.symbols, sequences.starts, indices)
    symbols = sequences.alphabet_size + wanted
    # Each merged occurrence uses up a position and makes at most two pairs. These are upper
    # bounds, and pages that are never written take no memory.
    occurrences = 3 * len(sequences.symbols) + 1
    weight = int(np.diff(sequences.starts).astype(float) @ sequences.weights)
    most_pairs = min(occurrences, 3 * weight // floor + 1)
    state = native.bpe.State(
        cells=cells,
        weights=weights,
        span=np.ones(symbols, np.int32),
        length=np.ones(symbols, np.int32),
        pairs=np.empty((most_pairs, 4), np.int64),
        arena=np.empty(occurrences, np.int32),
        heap=np.empty((most_pairs, 3), np.int64),
        neighbours=np.zeros((symbols, 3), np.int64),
        touched=np.empty(symbols + 1, np.int64),
        sides=np.empty((len(sequences.symbols), 4), np.int32),
        sizes=np.array([0, 0, 0, sequences.alphabet_size], np.int64),
        floor=floor,
        max_length=max_length,
        width=np.zeros(symbols, np.int32),
        once=sequences.once,
    )
    if sequences.widths is not None:
        state.width[: len(sequences.widths)] = sequences.widths
    if lengths is not None:
        state.length[: len(lengths)] = lengths
    native.bpe.add_first_pairs(state)
    return state


def _merge(
    state: native.bpe.State, wanted: int, progress: Callable[[float], None]
) -> NDArray[np.int64]:
    """Merge in slices, so that progress shows and Ctrl-C takes effect."""
    merges = np.empty((wanted, 3), np.int64)
    done = 0
    for end in np.linspace(0, wanted, _SLICES + 1).astype(int).tolist()[1:]:
        done += native.bpe.merge(state, merges[done:end])
        if done < end:
            break
        progress(end / max(wanted, 1))
    return merges[:done]


def uses_after(first_counts: NDArray[Any], merges: NDArray[np.int64]) -> list[int]:
    """How often each symbol is left after the merges: its occurrences, less those merged away."""
    made = np.concatenate([first_counts, merges[:, 2]])
    spent = np.bincount(merges[:, :2].ravel(), np.repeat(merges[:, 2], 2), len(made))
    return (made - spent).clip(0).astype(np.int64).tolist()


def recurring_size(table: PretokenCounts, options: TrainOptions, most: int) -> int:
    """About how large a vocabulary can be while each of its pieces occurs twice."""
    characters = list(table.characters)
    least = max(2 * table.once, options.min_frequency)
    rows = learn_merges(as_integers(table, characters), most, options.max_token_length, least)
    return 256 + len(characters) + len(rows)


def shared_run(
    table: PretokenCounts, settings: Hashable, wanted: int, learn: Callable[[], Merges]
) -> Merges:
    """What `learn` gives, unless another kind's run on this table has as many merges or more.

    That run is then waited for, and its first merges are used.
    """
    own: Future[Merges | None] = Future()
    with _LOCK:
        if id(table) not in _runs:
            weakref.finalize(table, _runs.pop, id(table))
        of_table = _runs.setdefault(id(table), {})
        asked, run = of_table.get(settings, (-1, own))
        if asked < wanted:
            of_table[settings] = wanted, (run := own)
    if run is not own:
        return learn() if (theirs := run.result()) is None else theirs[:wanted]
    rows = None
    try:
        rows = learn()
        return rows
    finally:
        own.set_result(rows)


KIND = Kind(
    name="bpe",
    label=say("BPE"),
    in_short=say("Joins frequent pairs: short, may cut across words."),
    summary=say("Joins the most frequent pair of tokens, again and again."),
    train=_train,
    kernels=("bpe",),
    options=CHARACTER_OPTIONS | JOINING_OPTIONS | {"engine", "word_guided", "parity", "terms"},
    pre_tokenizer=script_runs,
    required=whitespace,
    terms=unsplit_terms,
    priority=-1,  # It can take the first of the merges that unigram has learned.
)
