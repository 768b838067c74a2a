"""The BPE of Sennrich et al. (2016): within words split at whitespace, each ending in </w>."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tokenizer_core.base.errors import say
from tokenizer_core.base.unicode import text_of
from tokenizer_core.tokenizer.components import END, END_CHARACTER, as_written
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.models import BPE, numbered
from tokenizer_core.tokenizer.pre_tokenizer import DIGIT_GROUP, Whitespace
from tokenizer_core.tokenizer.pretoken_counts import PretokenCounts, split_sequences
from tokenizer_core.training.bpe import Sequences, indices_in, learn_merges, uses_after
from tokenizer_core.training.counts import Counts
from tokenizer_core.training.plan import (
    COMMON_OPTIONS,
    JOINING_OPTIONS,
    Kind,
    Trained,
    VocabularyPlan,
)
from tokenizer_core.training.privacy import digit_splits, widths_of


def _train(counts: Counts, plans: Sequence[VocabularyPlan]) -> Iterator[Trained]:
    """The alphabet can differ with the size, so each size is trained by itself."""
    return (_train_one(counts.tables[plan.pre_tokenizer], plan) for plan in plans)


def _train_one(table: PretokenCounts, plan: VocabularyPlan) -> Trained:
    # A table's characters are those of the whole text, its whitespace included.
    characters = {c: n for c, n in table.characters.items() if not c.isspace()}
    characters[END_CHARACTER] = int(table.counts.sum())
    pieces = plan.alphabet(characters)
    first_counts = np.array([characters[piece] for piece in pieces])
    lengths = np.array([piece != END_CHARACTER for piece in pieces], np.int32)
    options = plan.options
    rows = learn_merges(
        _sequences(table, pieces, plan.pre_tokenizer.digit_group),
        plan.slots - len(pieces),
        options.max_token_length,
        options.min_frequency,
        plan.progress,
        lengths,
    )
    merges = []
    for left, right, _ in rows.tolist():
        merges.append((pieces[left], pieces[right]))
        pieces.append(pieces[left] + pieces[right])

    reserved = plan.reserved
    reserved.check_apart_from(map(as_written, pieces))
    tokens = [*reserved.specials, *pieces]
    model = BPE(vocab=numbered(tokens), merges=merges, unknown=reserved.roles["unk"])
    around = plan.pre_tokenizer.components()
    definition = Definition.of(model, reserved.specials, reserved.roles, None, **around)
    merge_counts = [0] * (len(tokens) - len(rows)) + rows[:, 2].tolist()
    return Trained(definition, uses_after(first_counts, rows), merge_counts)


def _sequences(table: PretokenCounts, alphabet: list[str], digit_group: int) -> Sequences:
    """Each word as indices in `alphabet`, followed by that of the word's end."""
    symbols = indices_in(alphabet, table)
    # No piece may spell </w> in letters, because the exported files could not tell the two apart.
    symbols[[found.end() - 1 for found in re.finditer(END, text_of(table.points))]] = -1
    symbols = np.insert(symbols, table.starts[1:], alphabet.index(END_CHARACTER))
    starts = table.starts + np.arange(len(table.starts))
    # Digits join nothing but their own group, and the end of their word.
    cuts = digit_splits(table, digit_group, around=True)
    cuts = cuts[~table.starts_at(cuts)]
    cuts += np.searchsorted(table.starts, cuts) - 1
    starts, counts = split_sequences(starts, table.counts, cuts)
    return Sequences(
        symbols, starts, counts, len(alphabet), widths_of(alphabet), table.most_for_once
    )


KIND = Kind(
    name="classic-bpe",
    label=say("Classic BPE"),
    in_short=say("Joins pairs within words: loses spacing."),
    summary=say(
        "The BPE of the tutorials, within words that end in </w>. It keeps no whitespace, and "
        "loses the characters that it lacks."
    ),
    train=_train,
    kernels=("bpe",),
    options=COMMON_OPTIONS - {"symbols"}
    | JOINING_OPTIONS
    | {"character_coverage", "min_frequency"},
    always=frozenset({"fallback"}),
    pre_tokenizer=lambda o: Whitespace(rules=o.rules, digit_group=o.digit_group or DIGIT_GROUP),
    required=lambda _: END_CHARACTER,
    reserve=lambda options: replace(options.reserved(), fallback=False),
)
