"""The one pass over the training documents that serves every kind."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from tokenizer_core.corpus.chunks import ChunkTable
from tokenizer_core.corpus.code_points import code_points
from tokenizer_core.corpus.text_rules import TextRules
from tokenizer_core.corpus.words import WordCutter
from tokenizer_core.processes import map_on_all_cores

BLOCK_CHARACTERS = 200_000


class Unit(Enum):
    """What a table counts."""

    CHUNKS = auto()
    WORDS = auto()
    WORDS_AS_CHUNKS = auto()
    PATTERN = auto()
    """The pieces of chunks.byte_pattern."""


WORD_UNITS = frozenset({Unit.WORDS, Unit.WORDS_AS_CHUNKS})


@dataclass(frozen=True)
class Counts:
    characters: int
    tables: dict[Unit, ChunkTable]


def count(
    documents: Iterable[str],
    units: Collection[Unit],
    rules: TextRules,
    cutter: WordCutter | None,
    digit_group: int = 3,
) -> Counts:
    """Blocks are cut on all cores and added up in order, so the cores change nothing."""
    from tokenizer_core.corpus.chunk_counter import (
        ChunkCounter,
        chunks_of,
        pattern_pieces_of,
        words_of,
    )

    def count_block(block: list[str]) -> Counts:
        # NUL is in no chunk and no word, so it keeps documents apart and stands in for symbols.
        text = code_points("\0".join(rules.split(rules.normalize("\0".join(block)))[::2]))
        tables = {Unit.CHUNKS: chunks_of(text)} if Unit.CHUNKS in units else {}
        if Unit.PATTERN in units:
            tables[Unit.PATTERN] = pattern_pieces_of(text, digit_group)
        if cutter:
            ends = cutter.ends(text)
            for unit in WORD_UNITS.intersection(units):
                tables[unit] = words_of(text, ends, unit is Unit.WORDS_AS_CHUNKS)
        return Counts(sum(map(len, block)), tables)

    counters, characters = {unit: ChunkCounter() for unit in units}, 0
    for counts in map_on_all_cores(count_block, blocks_of(documents, BLOCK_CHARACTERS)):
        characters += counts.characters
        for unit, table in counts.tables.items():
            counters[unit].add(table)
    return Counts(characters, {unit: counter.table() for unit, counter in counters.items()})


def blocks_of(documents: Iterable[str], characters: int) -> Iterator[list[str]]:
    """Whole documents, in lists that have just reached that many characters."""
    block, size = [], 0
    for document in documents:
        block.append(document)
        if (size := size + len(document)) >= characters:
            yield block
            block, size = [], 0
    if block:
        yield block
