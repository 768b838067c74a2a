"""Going on with BPE from a base's own tokens."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tokenizer_core import native
from tokenizer_core.adapting.growing import Addition, ExtensionBase
from tokenizer_core.adapting.scripts import TargetScripts
from tokenizer_core.base.processes import cores, map_on_all_cores
from tokenizer_core.counting.privacy import BYTE_WIDTHS
from tokenizer_core.native.spelling import NO_TOKEN, Spelling, output_for
from tokenizer_core.native.tries import NO_TRIE
from tokenizer_core.text.chunks import ChunkTable
from tokenizer_core.text.code_points import code_points, text_of
from tokenizer_core.tokenizer import byte_level
from tokenizer_core.tokenizer.encoders.bpe import merge_table
from tokenizer_core.tokenizer.models import numbered
from tokenizer_core.training.merging import Sequences, learn_merges
from tokenizer_core.training.plan import savings

_MAX_LENGTH = 16


def additions(
    base: ExtensionBase,
    table: ChunkTable,
    targets: TargetScripts,
    wanted: int,
    progress: Callable[[float], None],
) -> list[Addition]:
    """Those that save the most tokens come first, so any start of the list is an extension too."""
    once = table.most_for_once
    table = _as_the_base_splits(base, table, targets)
    missing = _missing_characters(base, table, targets)
    pieces = [*base.definition.tokens, *missing]
    symbols, starts = _encoded(base, table, numbered(pieces))
    bytes_of = byte_level.read if base.definition.is_byte_level else str.encode
    occurring = np.flatnonzero(np.bincount(symbols + 1)[1:]).tolist()
    data = {id_: bytes_of(pieces[id_]) for id_ in occurring}
    proven = {id_ for id_ in occurring if targets.proven_by(data[id_])}
    lengths = np.ones(len(pieces), np.int32)
    lengths[occurring] = [sum(value & 0xC0 != 0x80 for value in each) for each in data.values()]
    widths = np.zeros(len(pieces), np.int32)
    widths[occurring] = [BYTE_WIDTHS[list(each)].sum() for each in data.values()]

    def admits(left: int, right: int) -> bool:
        return left in proven or right in proven or targets.proven_by(data[left] + data[right])

    # A few more are learned, since a merge may spell a token that the base has but cannot reach.
    sequences = Sequences(symbols, starts, table.counts, len(pieces), widths, once)
    merges = learn_merges(
        sequences, wanted + wanted // 20 + 20, _MAX_LENGTH, 1, progress, lengths, admits
    )
    gains = [(gain, Addition(character)) for character, gain in missing.items()]
    for left, right, count in merges.tolist():
        pieces.append(pieces[left] + pieces[right])
        gains.append((count, Addition(pieces[-1], (pieces[left], pieces[right]))))
    # The sort is stable and a part saves at least what its merge does, so parts come first.
    gains.sort(key=lambda entry: -entry[0])
    return base.prefix_with_new_tokens([addition for _, addition in gains], wanted)


def _missing_characters(
    base: ExtensionBase, table: ChunkTable, targets: TargetScripts
) -> dict[str, int]:
    """The target characters that are no tokens yet, and the tokens that each would save."""
    if base.definition.is_byte_level:
        return {}
    gains = savings(table.characters)
    return {c: gain for c, gain in gains.items() if c not in base.vocab and targets.occur_in(c)}


def _any_in_chunk(table: ChunkTable, characters: list[str]) -> NDArray[np.bool_]:
    chosen = np.zeros(0x110000, bool)
    chosen[code_points("".join(characters))] = True
    return (
        np.logical_or.reduceat(chosen[table.points], table.starts[:-1])
        if len(table.counts)
        else chosen[:0]
    )


def _as_the_base_splits(
    base: ExtensionBase, table: ChunkTable, targets: TargetScripts
) -> ChunkTable:
    """The chunks that hold a target character, split and normalised as the base would.

    A token across one of its splits could never be produced. The base is asked only about chunks
    with a character that it treats unlike a plain letter of the script: GPT-2 cuts at Thai marks.
    """
    backend = base.tokenizer.backend
    members = [character for character in table.characters if targets.occur_in(character)]
    wanted = _any_in_chunk(table, members)
    plain = max(members, key=lambda c: (c.isalpha(), table.characters[c]), default="")

    def parts(text: str) -> list[str]:
        pieces = backend.pre_tokenize(text)
        if base.definition.is_byte_level:
            found = [byte_level.read(piece).decode(errors="ignore") for piece in pieces]
        else:
            found = [piece.replace("▁", " ") for piece in pieces or [backend.normalize(text)]]
        if found and not text.startswith(" "):
            found[0] = found[0].removeprefix(" ")  # A dummy prefix.
        return found

    def is_plain(character: str) -> bool:
        text = f" {plain}" if character == " " else plain + character + plain
        return [part.strip() for part in parts(text)] == [text.strip()]

    odd = _any_in_chunk(table, [c for c in table.characters if not is_plain(c)]) & wanted
    resplit: Counter[str] = Counter()
    for chunk, count in _subset(table, odd).items():
        for part in filter(targets.occur_in, parts(chunk)):
            resplit[part] += count
    kept = _subset(table, wanted & ~odd)
    extra = ChunkTable.from_counts(resplit)
    starts = np.concatenate([kept.starts, extra.starts[1:] + kept.starts[-1]])
    return ChunkTable(
        np.concatenate([kept.points, extra.points]),
        starts,
        np.concatenate([kept.counts, extra.counts]),
    )


def _subset(table: ChunkTable, chosen: NDArray[np.bool_]) -> ChunkTable:
    lengths = np.diff(table.starts)
    starts = np.append(0, np.cumsum(lengths[chosen]))
    return ChunkTable(table.points[np.repeat(chosen, lengths)], starts, table.counts[chosen])


def _encoded(
    base: ExtensionBase, table: ChunkTable, ids: dict[str, int]
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The base's ids for each chunk, with -1 for a character that it lacks and will not get."""
    if base.definition.is_byte_level:
        data, starts = table.as_bytes()
        symbols = np.array([ids.get(c, -1) for c in byte_level.ALPHABET], np.int32)[data]
    else:
        present = text_of(np.flatnonzero(np.bincount(table.points)))
        id_of = np.full(0x110000, -1, np.int32)
        id_of[code_points(present)] = [ids.get(c, -1) for c in present.replace(" ", base.space)]
        symbols = id_of[table.points]
        starts = table.starts
    merges = merge_table(base.definition.model.merges, ids)
    # A character that the vocabulary lacks stays the symbol -1.
    spelling = Spelling(
        np.arange(len(ids) + len(base.definition.tokens), dtype=np.int32),
        np.zeros(0, np.int32),
        NO_TOKEN,
        False,
    )

    def encode(cut: tuple[int, int]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        text = symbols[starts[cut[0]] : starts[cut[1]]]
        bounds = starts[cut[0] : cut[1] + 1] - starts[cut[0]]
        output = output_for(text, spelling)
        size = native.merges.encode(merges, NO_TRIE, spelling, text, bounds, output)
        return output.ids[:size], np.diff(np.searchsorted(output.ends[:size], bounds, "right"))

    cuts = np.linspace(0, len(table.counts), cores() + 1).astype(int).tolist()
    tokens, lengths = map(
        np.concatenate, zip(*map_on_all_cores(encode, pairwise(cuts)), strict=True)
    )
    return tokens, np.append(0, np.cumsum(lengths))
