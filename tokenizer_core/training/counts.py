"""Counting a corpus's pre-tokens, once for all kinds, into tables that keep to a size.

A seeded draw gives each document a level. The documents of level 2 and above are one in three, say,
and each level has a table of its own; so a table that grows too large is thinned by dropping its
lowest level. What is left depends only on the documents, and not on the order in which they came.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.base.batches import batches
from tokenizer_core.base.errors import check_range, say
from tokenizer_core.base.processes import map_on_all_cores
from tokenizer_core.corpus.corpus import batches_of
from tokenizer_core.corpus.documents import RANKS, Batch, blocks_of, rank_of
from tokenizer_core.corpus.languages import MAX_LANGUAGES
from tokenizer_core.tokenizer.pre_tokenizer import Characters, NormalizedText, PreTokenizer
from tokenizer_core.tokenizer.pretoken_counts import PretokenCounter, PretokenCounts
from tokenizer_core.training import privacy

BLOCK_CHARACTERS = 200_000
ONE_IN = sorted({1, 2, 3, *(step << power for power in range(24) for step in (4, 5, 6, 7))})
"""By level, the sample is one document in so many. Whole numbers, so that counts stay whole."""
_GROUPED_CHARACTERS = 1_000_000
_SEED = 1


@dataclass(frozen=True)
class Counts:
    characters: int
    tables: dict[PreTokenizer, PretokenCounts]
    used: dict[PreTokenizer, int]
    """The characters of the documents that each table was made from."""
    groups: dict[str, Counts] = field(default_factory=dict)
    """The unweighted counts of each language or source, if the plan counts them apart."""
    sources: dict[str, int] = field(default_factory=dict)
    """The characters of each source that has a name."""
    shares: dict[str, float] = field(default_factory=dict)
    """The fraction of the counts that each source has, if they are weighted."""
    weight: float = 1.0
    """The mean factor by which weighting has raised the counts."""
    one_in: dict[PreTokenizer, dict[str, int]] = field(default_factory=dict)
    """For each table, the groups that were sampled, and one in how many documents was taken."""
    by_group: dict[tuple[str, str], int] = field(default_factory=dict)
    """The characters of each group and source."""


@dataclass(frozen=True)
class CountingPlan:
    pre_tokenizers: Collection[PreTokenizer]
    """Each gets a table."""
    apart: Literal["language", "source"] | None = None
    """What the groups are that are counted apart, so that they can be weighted."""
    table_limits: Mapping[PreTokenizer, int] = field(default_factory=dict)
    """How large a table may grow before it is sampled."""
    counts_each_occurrence: bool = False
    """Whether a pre-token takes room each time that it occurs."""
    one_in: Mapping[str, int] | None = None
    """An earlier training's sample, by group. It is drawn again whatever the limits allow."""


@dataclass(frozen=True)
class PartialCounts:
    """What one block, or one worker, has counted. A table goes by its number in `Counting`."""

    characters: dict[tuple[str, int], int]
    """By group and level."""
    sources: dict[tuple[str, str], int]
    """The characters by group and source."""
    tables: dict[tuple[str, int, int], PretokenCounts]
    """By group, table and level."""
    lowest: dict[tuple[str, int], int]
    """By group and table, the lowest level that is still in the sample."""


@dataclass(frozen=True)
class _Block:
    """Documents of one group and level, and the tables whose sample still has that level."""

    group: str
    level: int
    documents: list[str]
    tables: list[int]


class Counting:
    """The accumulator that fills the tables of a plan."""

    def __init__(self, plan: CountingPlan) -> None:
        self._plan = plan
        alphabets = (Characters(rules=each.rules) for each in plan.pre_tokenizers)
        # Tables go by number, since a pre-tokenizer with a large dictionary is slow to hash.
        self._pre_tokenizers = list(dict.fromkeys([*alphabets, *plan.pre_tokenizers]))
        self._limits = [plan.table_limits.get(each) for each in self._pre_tokenizers]
        self._samples: list[dict[str, SampledTable]] = [{} for _ in self._pre_tokenizers]
        self._characters: Counter[tuple[str, int]] = Counter()
        self._sources: Counter[tuple[str, str]] = Counter()

    def read(self, documents: Iterable[Batch]) -> None:
        for counted in map_on_all_cores(self._count, self._blocks(documents)):
            self.merge(counted)

    def fresh(self) -> Counting:
        other = Counting(self._plan)
        other.merge(PartialCounts({}, {}, {}, self.summary().lowest))
        return other

    def summary(self) -> PartialCounts:
        summary = PartialCounts(self._characters, self._sources, {}, {})
        for number, groups in enumerate(self._samples):
            for group, sample in groups.items():
                if sample.lowest:
                    summary.lowest[group, number] = sample.lowest
                for level, table in sample.tables().items():
                    summary.tables[group, number, level] = table
        return summary

    def merge(self, summary: PartialCounts) -> None:
        self._characters.update(summary.characters)
        self._sources.update(summary.sources)
        for (group, number), lowest in summary.lowest.items():
            self._sample(group, number).raise_to(lowest)
        for (group, number, level), table in summary.tables.items():
            self._sample(group, number).add(level, table)
        check_range(say("the number of languages"), len(self._samples[0]), 0, MAX_LANGUAGES)
        for groups, limit in zip(self._samples, self._limits, strict=True):
            if limit is not None and self._plan.one_in is None:
                keep_within(groups, limit)

    def counts(self) -> Counts:
        """Call this only once: the tables are handed over, and not copied."""
        each = {name: self._counts_of(name) for name in sorted(self._samples[0]) or [""]}
        sources: Counter[str] = Counter()
        for (_, source), size in self._sources.items():
            sources[source] += size
        keys = list(enumerate(self._pre_tokenizers))
        return Counts(
            characters=self._characters.total(),
            tables={} if self._plan.apart else each[""].tables,
            used={key: sum(own.used[key] for own in each.values()) for _, key in keys},
            groups={name: own for name, own in each.items() if own.characters and self._plan.apart},
            sources={name: size for name, size in sources.items() if name and size},
            one_in={
                key: {name: ONE_IN[n] for name in each if (n := self._sample(name, number).lowest)}
                for number, key in keys
            },
            by_group=dict(self._sources),
        )

    def _counts_of(self, group: str) -> Counts:
        sizes = {level: n for (name, level), n in self._characters.items() if name == group}
        counts = Counts(sum(sizes.values()), {}, {})
        for number, key in enumerate(self._pre_tokenizers):
            sample = self._sample(group, number)
            counts.used[key] = sum(n for level, n in sizes.items() if level >= sample.lowest)
            counts.tables[key] = sample.take()
        return with_all_characters(counts)

    def _sample(self, group: str, number: int) -> SampledTable:
        samples = self._samples[number]
        if group not in samples:
            samples[group] = SampledTable(self._plan.counts_each_occurrence)
            if self._plan.one_in and self._limits[number] is not None:
                samples[group].raise_to(ONE_IN.index(self._plan.one_in.get(group, 1)))
        return samples[group]

    def _blocks(self, documents: Iterable[Batch]) -> Iterator[_Block]:
        numbers = range(len(self._samples))
        for some in batches(documents, lambda batch: batch.size, _GROUPED_CHARACTERS):
            alike = defaultdict(list)
            for batch in some:
                group = getattr(batch, self._plan.apart) if self._plan.apart else ""
                self._sources[group, batch.source] += sum(map(len, batch.texts))
                for id_, text in zip(batch.ids, batch.texts, strict=True):
                    alike[group, level_of(id_) if self._plan.table_limits else 0].append(text)
            for (group, level), texts in alike.items():
                tables = [n for n in numbers if level >= self._sample(group, n).lowest]
                for block in blocks_of(texts, BLOCK_CHARACTERS):
                    yield _Block(group, level, block, tables)

    def _count(self, block: _Block) -> PartialCounts:
        wanted = {number: self._pre_tokenizers[number] for number in block.tables}
        joined = "\0".join(block.documents)
        tables = {}
        for number, alphabet in wanted.items():
            if not isinstance(alphabet, Characters):
                continue
            rules = alphabet.rules
            normalized = rules.normalize(joined)
            text = NormalizedText(normalized, rules)
            tables[block.group, number, 0] = alphabet.count(text)
            others = {n: each for n, each in wanted.items() if each.rules == rules and n != number}
            if others and (public := privacy.without_addresses(normalized)) != normalized:
                text = NormalizedText(public, rules)
            for other, pre_tokenizer in others.items():
                tables[block.group, other, block.level] = pre_tokenizer.count(text)
        characters = sum(map(len, block.documents))
        return PartialCounts({(block.group, block.level): characters}, {}, tables, {})


def count(documents: Iterable[str], plan: CountingPlan) -> Counts:
    counting = Counting(plan)
    counting.read(batches_of(documents))
    return counting.counts()


def publishable(counts: Counts) -> Counts:
    """The counts to learn from: with each clause once, and no long number. See `privacy`."""
    return replace(
        counts,
        tables={key: publishable_table(key, table) for key, table in counts.tables.items()},
        groups={name: publishable(own) for name, own in counts.groups.items()},
    )


def publishable_table(
    pre_tokenizer: PreTokenizer, table: PretokenCounts, once: NDArray[np.int64] | None = None
) -> PretokenCounts:
    if pre_tokenizer.can_hold_clauses:
        table = privacy.each_clause_once(table, once)
    if pre_tokenizer.keeps_numbers_whole:
        table = table.split_at(privacy.digit_splits(table, pre_tokenizer.digit_group, around=False))
    return table


def with_all_characters(counts: Counts) -> Counts:
    """A table may leave text out, but tells every character's true count, for the alphabet."""
    tables = {
        key: replace(table, all_characters=counts.tables[Characters(rules=key.rules)].characters)
        for key, table in counts.tables.items()
    }
    return replace(counts, tables=tables)


def level_of(document_id: int) -> int:
    return bisect_right(ONE_IN, RANKS // (rank_of(document_id, _SEED) + 1)) - 1


class SampledTable:
    """The tables of one group and pre-tokenizer: one for each level from `lowest` up."""

    def __init__(self, repeats: bool) -> None:
        self.lowest = 0
        self._repeats = repeats
        self._counters: defaultdict[int, PretokenCounter] = defaultdict(PretokenCounter)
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
        total = self._counters.pop(levels[0]) if levels else PretokenCounter()
        for level in levels[1:]:
            total.add(self._counters.pop(level).table())
        table = total.table()
        one_in = ONE_IN[self.lowest]
        return replace(table, counts=table.counts * one_in, once=one_in) if one_in > 1 else table


def keep_within(groups: Mapping[str, SampledTable], limit: int) -> None:
    """Groups that fit in an equal share keep all of their text. The others share the rest."""
    sharing = len(groups)
    for size in sorted(sample.size for sample in groups.values() if not sample.lowest):
        if size * sharing > limit:
            break
        limit -= size
        sharing -= 1
    if sharing:
        for sample in groups.values():
            sample.shrink_to(limit / sharing)
