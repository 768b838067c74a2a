"""BPE over UTF-8 bytes, within the pieces of a pattern that encoding uses too."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from tokenizer_core.corpus.chunks import byte_pattern
from tokenizer_core.corpus.counting import Counts, Unit
from tokenizer_core.errors import InputError
from tokenizer_core.formats import byte_level_json
from tokenizer_core.tokenizer import byte_level
from tokenizer_core.training.budget import Budget, Sized


def series(counts: Counts, budgets: Sequence[Budget]) -> Iterator[Sized]:
    from tokenizer_core.training.bpe import Sequences, learn_merges, uses_after

    table, largest = counts.tables[Unit.PATTERN], budgets[-1]
    options, reserved = largest.options, largest.reserved
    named = [*reserved.specials, *reserved.rules.symbols]
    for token in named:
        if token in byte_level.ALPHABET or byte_level.read(token) != token.encode():
            raise InputError(
                "Byte-level BPE writes bytes as characters such as a and é, so it cannot reserve "
                "{token}. Leave it out, or use another kind.",
                token=repr(token),
            )
    data, starts = table.as_bytes()
    sequences = Sequences(data.astype(np.int32), starts, table.counts, 256)
    lengths = (np.arange(256) & 0xC0 != 0x80).astype(np.int32)  # Each character has one first byte.
    merges = learn_merges(
        sequences,
        largest.room,
        options.max_token_length,
        options.min_frequency,
        largest.progress,
        lengths,
    )
    pieces, pairs = list(byte_level.ALPHABET), []
    for left, right in zip(merges[:, 0].tolist(), merges[:, 1].tolist(), strict=True):
        pairs.append((pieces[left], pieces[right]))
        pieces.append(pieces[left] + pieces[right])
    if clash := set(named).intersection(pieces):
        raise InputError(
            "{token} is also a piece that this corpus teaches. Use a name such as <mask>.",
            token=repr(min(clash)),
        )
    pattern = byte_pattern(options.digit_group)
    for budget in budgets:
        done = merges[: budget.room]
        vocabulary = {token: id_ for id_, token in enumerate([*named, *pieces[: 256 + len(done)]])}
        tokenizer = byte_level_json.build(
            vocabulary,
            pairs[: len(done)],
            pattern,
            reserved.specials,
            reserved.roles,
            reserved.rules,
        )
        tokenizer._merge_counts = [0] * (len(named) + 256) + done[:, 2].tolist()
        yield Sized(tokenizer, uses_after(np.zeros(256), done)[256:])
