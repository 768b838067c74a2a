"""The one pass over the training documents that serves every kind."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np

from tokenizer_core.corpus.chunks import ChunkTable
from tokenizer_core.corpus.code_points import code_points
from tokenizer_core.corpus.languages import MAX_LANGUAGES, by_language
from tokenizer_core.corpus.text_rules import TextRules
from tokenizer_core.corpus.words import WordCutter
from tokenizer_core.errors import check_range
from tokenizer_core.processes import map_on_all_cores

BLOCK_CHARACTERS = 200_000
_MAX_FACTOR = 1e6  # Sums of counts must stay within 64 bits.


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
    languages: dict[str, Counts] = field(default_factory=dict)
    """Each one's own counts, unweighted, where they were counted apart."""


def count(
    documents: Iterable[str],
    units: Collection[Unit],
    rules: TextRules,
    cutter: WordCutter | None,
    digit_group: int = 3,
    apart: bool = False,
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

    def count_groups(block: list[str]) -> dict[str, Counts]:
        groups = by_language(block) if apart else {"": block}
        return {language: count_block(some) for language, some in groups.items()}

    counters: dict[str, dict[Unit, ChunkCounter]] = defaultdict(
        lambda: {unit: ChunkCounter() for unit in units}
    )
    sizes: Counter[str] = Counter()
    for groups in map_on_all_cores(count_groups, blocks_of(documents, BLOCK_CHARACTERS)):
        for language, counts in groups.items():
            sizes[language] += counts.characters
            for unit, table in counts.tables.items():
                counters[language][unit].add(table)
        check_range("the number of languages", len(sizes), 0, MAX_LANGUAGES)

    def counts_of(language: str) -> Counts:
        return Counts(
            sizes[language], {u: counter.table() for u, counter in counters[language].items()}
        )

    if not apart:
        return counts_of("")
    return Counts(
        sizes.total(), {}, {name: counts_of(name) for name in sorted(sizes) if sizes[name]}
    )


def weighted(counts: Counts, shares: Mapping[str, float]) -> Counts:
    """One table for each unit, in which each language has its share. No text is copied.

    Counts are only ever raised, so that no chunk of the largest language rounds to nothing.
    """
    from tokenizer_core.corpus.chunk_counter import ChunkCounter

    factors = {name: shares[name] / own.characters for name, own in counts.languages.items()}
    least, counters = min(factors.values()), defaultdict[Unit, ChunkCounter](ChunkCounter)
    for name, own in counts.languages.items():
        factor = min(factors[name] / least, _MAX_FACTOR)
        for unit, table in own.tables.items():
            counters[unit].add(
                replace(table, counts=np.rint(table.counts * factor).astype(np.int64))
            )
    return replace(counts, tables={unit: counter.table() for unit, counter in counters.items()})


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
