"""Documents to tables of counts, which serve every kind.

A seeded draw gives each document a level. The documents of level 2 and above are one in three, say,
and each level has a table of its own; so the sample is thinned by dropping the lowest table. What
is left depends only on the documents, and not on the order or the parts in which they came.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from tokenizer_core.base.errors import check_range
from tokenizer_core.base.processes import map_on_all_cores
from tokenizer_core.base.unicode import code_points
from tokenizer_core.corpus.documents import RANKS, Placed, blocks_of, placed_blocks, rank_of
from tokenizer_core.corpus.languages import MAX_LANGUAGES, language_of
from tokenizer_core.corpus.sampling import Excerpt, Holdout, SeenLines
from tokenizer_core.tokenizer import pre_tokenizer
from tokenizer_core.tokenizer.components import TextRules
from tokenizer_core.tokenizer.jieba import UserWord, word_cutter
from tokenizer_core.tokenizer.pre_tokenizer import (
    BYTE_DIGIT_GROUP,
    DIGIT_GROUP,
    ChunkCounter,
    PretokenCounts,
)
from tokenizer_core.training import privacy

BLOCK_CHARACTERS = 200_000
_GROUPED_CHARACTERS = 1_000_000
_MAX_FACTOR = 1e6  # Sums of counts must stay within 64 bits.

ONE_IN = sorted({1, 2, 3, *(step << power for power in range(24) for step in (4, 5, 6, 7))})
"""By level, the sample is one document in so many. Whole numbers, so that counts stay whole."""
_SEED = 1


class Unit(Enum):
    """What a table counts."""

    CHARACTERS = auto()
    """Always counted, and always in full."""
    CHUNKS = auto()
    WORDS = auto()
    WORDS_AS_CHUNKS = auto()
    PATTERN = auto()
    """The pieces of chunks.byte_pattern."""
    FAMILY = auto()
    """The pieces into which a model family cuts text."""
    SPACED = auto()
    """What stands between whitespace."""


WORD_UNITS = frozenset({Unit.WORDS, Unit.WORDS_AS_CHUNKS})


@dataclass(frozen=True)
class Counts:
    characters: int
    tables: dict[Unit, PretokenCounts]
    used: dict[Unit, int]
    """The characters of the documents that each table was made from."""
    languages: dict[str, Counts] = field(default_factory=dict)
    """Each language's own counts, unweighted, if the plan counts them apart."""


@dataclass(frozen=True)
class CountingPlan:
    """What to count, and how."""

    units: Collection[Unit]
    rules: TextRules = field(default_factory=TextRules)
    dictionary: tuple[UserWord, ...] = ()
    hmm: bool = True
    digit_group: int | None = None
    """None gives each unit its default."""
    family_pieces: Callable[[list[str]], Counter[str]] | None = None
    """Counts those of Unit.FAMILY in some texts."""
    by_language: bool = False
    """Whether each language is counted by itself."""
    table_limits: Mapping[Unit, int] = field(default_factory=dict)
    """How large a table may grow before it is sampled."""
    counts_each_occurrence: bool = False
    """Whether a chunk takes room each time that it occurs."""


@dataclass(frozen=True)
class _Block:
    """Documents of one language and sampling level, and the units that still want that level."""

    language: str
    level: int
    documents: list[str]
    units: set[Unit]


@dataclass(frozen=True)
class PartialCounts:
    """What one block, or one worker, has counted."""

    characters: dict[tuple[str, int], int]
    """By language and level."""
    tables: dict[tuple[str, Unit, int], PretokenCounts]
    """By language, unit and level."""
    lowest: dict[tuple[str, Unit], int]
    """By language and unit, the lowest level that is still in the sample."""


class SampledTable:
    """The tables of one language and unit: one for each level from `lowest` up."""

    def __init__(self, repeats: bool) -> None:
        self.lowest = 0
        self._repeats = repeats
        self._counters: defaultdict[int, ChunkCounter] = defaultdict(ChunkCounter)
        self._sizes: Counter[int] = Counter()

    @property
    def size(self) -> int:
        """The sum of the tables' `size`, or with `repeats` of their `total_size`."""
        return self._sizes.total()

    def add(self, level: int, table: PretokenCounts) -> None:
        if level < self.lowest:
            return
        self._counters[level].add(table)
        if self._repeats:
            self._sizes[level] += table.total_size()
        else:
            self._sizes[level] = self._counters[level].table().size

    def raise_to(self, lowest: int) -> None:
        self.lowest = max(self.lowest, lowest)
        for level in [level for level in self._counters if level < lowest]:
            del self._counters[level], self._sizes[level]

    def shrink_to(self, size: float) -> None:
        while self.size > size:
            self.raise_to(self.lowest + 1)

    def tables(self) -> dict[int, PretokenCounts]:
        return {level: counter.table() for level, counter in self._counters.items()}

    def take(self) -> PretokenCounts:
        """The sample as one table, with its counts raised to stand for all of the documents."""
        levels = sorted(self._counters)
        total = self._counters.pop(levels[0]) if levels else ChunkCounter()
        for level in levels[1:]:
            total.add(self._counters.pop(level).table())
        table = total.table()
        one_in = ONE_IN[self.lowest]
        return replace(table, counts=table.counts * one_in, once=one_in) if one_in > 1 else table


class Counting:
    """The fold that fills the tables of a plan."""

    def __init__(self, plan: CountingPlan) -> None:
        self._plan = plan
        self._characters: Counter[tuple[str, int]] = Counter()
        self._samples: dict[Unit, dict[str, SampledTable]] = {
            unit: {} for unit in (Unit.CHARACTERS, *plan.units)
        }

    def read(self, documents: Iterable[Placed]) -> None:
        for counted in map_on_all_cores(self._count, self._blocks(documents)):
            self.merge(counted)

    def fresh(self) -> Counting:
        other = Counting(self._plan)
        other.merge(PartialCounts({}, {}, self.summary().lowest))
        return other

    def summary(self) -> PartialCounts:
        summary = PartialCounts(self._characters, {}, {})
        for unit, languages in self._samples.items():
            for language, sample in languages.items():
                if sample.lowest:
                    summary.lowest[language, unit] = sample.lowest
                for level, table in sample.tables().items():
                    summary.tables[language, unit, level] = table
        return summary

    def merge(self, summary: PartialCounts) -> None:
        self._characters.update(summary.characters)
        for (language, unit), lowest in summary.lowest.items():
            self._sample(language, unit).raise_to(lowest)
        for (language, unit, level), table in summary.tables.items():
            self._sample(language, unit).add(level, table)
        check_range(
            "the number of languages", len(self._samples[Unit.CHARACTERS]), 0, MAX_LANGUAGES
        )
        for unit, limit in self._plan.table_limits.items():
            keep_within(self._samples[unit], limit)

    def counts(self) -> Counts:
        """Call this only once: the tables are handed over, and not copied."""
        if not self._plan.by_language:
            return self._counts_of("")
        each = {name: self._counts_of(name) for name in sorted(self._samples[Unit.CHARACTERS])}
        used = {unit: sum(own.used[unit] for own in each.values()) for unit in self._samples}
        languages = {name: own for name, own in each.items() if own.characters}
        return Counts(self._characters.total(), {}, used, languages)

    def _counts_of(self, language: str) -> Counts:
        sizes = {level: n for (name, level), n in self._characters.items() if name == language}
        counts = Counts(sum(sizes.values()), {}, {})
        for unit in self._samples:
            sample = self._sample(language, unit)
            counts.used[unit] = sum(n for level, n in sizes.items() if level >= sample.lowest)
            counts.tables[unit] = sample.take()
        return _with_all_characters(counts)

    def _sample(self, language: str, unit: Unit) -> SampledTable:
        return self._samples[unit].setdefault(
            language, SampledTable(self._plan.counts_each_occurrence)
        )

    def _blocks(self, documents: Iterable[Placed]) -> Iterator[_Block]:
        for some in placed_blocks(documents, _GROUPED_CHARACTERS):
            groups = defaultdict(list)
            for place, document in some:
                language = language_of(document) if self._plan.by_language else ""
                level = level_of(place) if self._plan.table_limits else 0
                groups[language, level].append(document)
            for (language, level), group in groups.items():
                units = {u for u in self._plan.units if level >= self._sample(language, u).lowest}
                for block in blocks_of(group, BLOCK_CHARACTERS):
                    yield _Block(language, level, block, units)

    def _count(self, block: _Block) -> PartialCounts:
        plan = self._plan
        # NUL is in no chunk and no word, so it keeps documents apart and stands in for symbols.
        normalized = plan.rules.normalize("\0".join(block.documents))
        joined = self._without_symbols(normalized)
        text = code_points(joined)
        all_characters = pre_tokenizer.characters_of(text)
        if block.units and (public := privacy.without_addresses(normalized)) != normalized:
            joined = self._without_symbols(public)
            text = code_points(joined)
        digits = plan.digit_group or DIGIT_GROUP
        tables = {}
        if Unit.CHUNKS in block.units:
            tables[Unit.CHUNKS] = pre_tokenizer.chunks_of(text, digits)
        if Unit.PATTERN in block.units:
            group = plan.digit_group or BYTE_DIGIT_GROUP
            tables[Unit.PATTERN] = pre_tokenizer.pattern_pieces_of(text, group)
        if Unit.FAMILY in block.units and plan.family_pieces:
            tables[Unit.FAMILY] = PretokenCounts.from_counts(plan.family_pieces(joined.split("\0")))
        if Unit.SPACED in block.units:
            tables[Unit.SPACED] = pre_tokenizer.spaced_words_of(joined)
        if wanted := WORD_UNITS & block.units:
            ends = word_cutter(plan.dictionary, plan.hmm).ends(text)
            for unit in wanted:
                group = digits if unit is Unit.WORDS_AS_CHUNKS else 0
                tables[unit] = pre_tokenizer.words_of(text, ends, group)
        by_key = {(block.language, unit, block.level): table for unit, table in tables.items()}
        by_key[block.language, Unit.CHARACTERS, 0] = all_characters
        characters = sum(map(len, block.documents))
        return PartialCounts({(block.language, block.level): characters}, by_key, {})

    def _without_symbols(self, text: str) -> str:
        return "\0".join(self._plan.rules.split(text)[::2])


def count(documents: Iterable[str], plan: CountingPlan) -> Counts:
    counting = Counting(plan)
    counting.read(enumerate(documents))
    return counting.counts()


def _with_all_characters(counts: Counts) -> Counts:
    """A table may leave text out, but tells every character's true count, for the alphabet."""
    characters = counts.tables[Unit.CHARACTERS].characters
    tables = {unit: replace(t, all_characters=characters) for unit, t in counts.tables.items()}
    return replace(counts, tables=tables)


def publishable(counts: Counts) -> Counts:
    """The counts to learn from: with each clause once, and no long number. See `privacy`."""
    return replace(
        counts,
        tables={unit: _publishable(unit, table) for unit, table in counts.tables.items()},
        languages={name: publishable(own) for name, own in counts.languages.items()},
    )


def _publishable(unit: Unit, table: PretokenCounts) -> PretokenCounts:
    if unit is Unit.CHARACTERS or unit in WORD_UNITS:
        return table
    table = privacy.each_clause_once(table)
    if unit is Unit.FAMILY:  # GPT-2's split keeps a number whole, however long it is.
        return table.cut_at(privacy.digit_cuts(table, BYTE_DIGIT_GROUP, around=False))
    return table


def weighted(counts: Counts, shares: Mapping[str, float]) -> Counts:
    """One table for each unit, in which each language has its share. No text is copied.

    Counts are only ever raised, so that no chunk of the largest language rounds to nothing.
    """

    factors = {name: shares[name] / own.characters for name, own in counts.languages.items()}
    least = min(factors.values())
    counters: dict[Unit, pre_tokenizer.ChunkCounter] = defaultdict(pre_tokenizer.ChunkCounter)
    once = 1
    for name, own in counts.languages.items():
        factor = min(factors[name] / least, _MAX_FACTOR)
        for unit, table in own.tables.items():
            raised = np.rint(table.counts * factor).astype(np.int64)
            counters[unit].add(replace(table, counts=raised))
            once = max(once, round(table.once * factor))
    tables = {unit: replace(each.table(), weighted_once=once) for unit, each in counters.items()}
    return _with_all_characters(replace(counts, tables=tables))


def level_of(place: int) -> int:
    return bisect_right(ONE_IN, RANKS // (rank_of(place, _SEED) + 1)) - 1


def keep_within(languages: Mapping[str, SampledTable], limit: int) -> None:
    """Languages that fit in an equal share keep all of their text. The others share the rest."""
    sharing = len(languages)
    for size in sorted(sample.size for sample in languages.values() if not sample.lowest):
        if size * sharing > limit:
            break
        limit -= size
        sharing -= 1
    if sharing:
        for sample in languages.values():
            sample.shrink_to(limit / sharing)


class _Summary(NamedTuple):
    counts: PartialCounts
    holdout: Holdout | None
    excerpt: Excerpt
    line_hashes: np.ndarray


@dataclass
class Survey:
    """A fold. With no `holdout`, all the documents are for training."""

    counting: Counting
    holdout: Holdout | None
    excerpt: Excerpt
    seen: SeenLines = field(default_factory=SeenLines)

    def read(self, documents: Iterable[Placed]) -> None:
        self._train_on(self.holdout.read(documents) if self.holdout else documents)

    def fresh(self) -> Survey:
        holdout = self.holdout and self.holdout.fresh()
        return Survey(self.counting.fresh(), holdout, self.excerpt.fresh())

    def summary(self) -> _Summary:
        return _Summary(self.counting.summary(), self.holdout, self.excerpt, self.seen.hashes())

    def merge(self, summary: _Summary) -> None:
        self.counting.merge(summary.counts)
        self.excerpt.merge(summary.excerpt)
        self.seen.merge(summary.line_hashes)
        if self.holdout and summary.holdout:
            self._train_on(self.holdout.merge(summary.holdout))

    def finish(self) -> None:
        if self.holdout:
            self._train_on(self.holdout.finish())

    def _train_on(self, documents: Iterable[Placed]) -> None:
        self.counting.read(self.excerpt.watch(self.seen.watch(documents)))
