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

import numpy as np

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
_MAX_FACTOR = 1e6  # Sums of counts must stay within 64 bits.
_SEED = 1


@dataclass(frozen=True)
class Counts:
    characters: int
    tables: dict[PreTokenizer, PretokenCounts]
    used: dict[PreTokenizer, int]
    """The characters of the documents that each table was made from."""
    languages: dict[str, Counts] = field(default_factory=dict)
    """Each language's own counts, unweighted, if the plan counts them apart."""


@dataclass(frozen=True)
class CountingPlan:
    pre_tokenizers: Collection[PreTokenizer]
    """Each gets a table."""
    by_language: bool = False
    """Whether each language is counted by itself."""
    table_limits: Mapping[PreTokenizer, int] = field(default_factory=dict)
    """How large a table may grow before it is sampled."""
    counts_each_occurrence: bool = False
    """Whether a pre-token takes room each time that it occurs."""


@dataclass(frozen=True)
class PartialCounts:
    """What one block, or one worker, has counted. A table goes by its number in `Counting`."""

    characters: dict[tuple[str, int], int]
    """By language and level."""
    tables: dict[tuple[str, int, int], PretokenCounts]
    """By language, table and level."""
    lowest: dict[tuple[str, int], int]
    """By language and table, the lowest level that is still in the sample."""


@dataclass(frozen=True)
class _Block:
    """Documents of one language and level, and the tables whose sample still has that level."""

    language: str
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

    def read(self, documents: Iterable[Batch]) -> None:
        for counted in map_on_all_cores(self._count, self._blocks(documents)):
            self.merge(counted)

    def fresh(self) -> Counting:
        other = Counting(self._plan)
        other.merge(PartialCounts({}, {}, self.summary().lowest))
        return other

    def summary(self) -> PartialCounts:
        summary = PartialCounts(self._characters, {}, {})
        for number, languages in enumerate(self._samples):
            for language, sample in languages.items():
                if sample.lowest:
                    summary.lowest[language, number] = sample.lowest
                for level, table in sample.tables().items():
                    summary.tables[language, number, level] = table
        return summary

    def merge(self, summary: PartialCounts) -> None:
        self._characters.update(summary.characters)
        for (language, number), lowest in summary.lowest.items():
            self._sample(language, number).raise_to(lowest)
        for (language, number, level), table in summary.tables.items():
            self._sample(language, number).add(level, table)
        check_range(say("the number of languages"), len(self._samples[0]), 0, MAX_LANGUAGES)
        for languages, limit in zip(self._samples, self._limits, strict=True):
            if limit is not None:
                keep_within(languages, limit)

    def counts(self) -> Counts:
        """Call this only once: the tables are handed over, and not copied."""
        if not self._plan.by_language:
            return self._counts_of("")
        each = {name: self._counts_of(name) for name in sorted(self._samples[0])}
        used = {key: sum(own.used[key] for own in each.values()) for key in self._pre_tokenizers}
        languages = {name: own for name, own in each.items() if own.characters}
        return Counts(self._characters.total(), {}, used, languages)

    def _counts_of(self, language: str) -> Counts:
        sizes = {level: n for (name, level), n in self._characters.items() if name == language}
        counts = Counts(sum(sizes.values()), {}, {})
        for number, key in enumerate(self._pre_tokenizers):
            sample = self._sample(language, number)
            counts.used[key] = sum(n for level, n in sizes.items() if level >= sample.lowest)
            counts.tables[key] = sample.take()
        return _with_all_characters(counts)

    def _sample(self, language: str, number: int) -> SampledTable:
        new = SampledTable(self._plan.counts_each_occurrence)
        return self._samples[number].setdefault(language, new)

    def _blocks(self, documents: Iterable[Batch]) -> Iterator[_Block]:
        numbers = range(len(self._samples))
        for some in batches(documents, lambda batch: batch.size, _GROUPED_CHARACTERS):
            groups = defaultdict(list)
            for batch in some:
                language = batch.language if self._plan.by_language else ""
                for id_, text in zip(batch.ids, batch.texts, strict=True):
                    groups[language, level_of(id_) if self._plan.table_limits else 0].append(text)
            for (language, level), group in groups.items():
                tables = [n for n in numbers if level >= self._sample(language, n).lowest]
                for block in blocks_of(group, BLOCK_CHARACTERS):
                    yield _Block(language, level, block, tables)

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
            tables[block.language, number, 0] = alphabet.count(text)
            others = {n: each for n, each in wanted.items() if each.rules == rules and n != number}
            if others and (public := privacy.without_addresses(normalized)) != normalized:
                text = NormalizedText(public, rules)
            for other, pre_tokenizer in others.items():
                tables[block.language, other, block.level] = pre_tokenizer.count(text)
        characters = sum(map(len, block.documents))
        return PartialCounts({(block.language, block.level): characters}, tables, {})


def count(documents: Iterable[str], plan: CountingPlan) -> Counts:
    counting = Counting(plan)
    counting.read(batches_of(documents))
    return counting.counts()


def publishable(counts: Counts) -> Counts:
    """The counts to learn from: with each clause once, and no long number. See `privacy`."""
    return replace(
        counts,
        tables={key: _publishable(key, table) for key, table in counts.tables.items()},
        languages={name: publishable(own) for name, own in counts.languages.items()},
    )


def _publishable(pre_tokenizer: PreTokenizer, table: PretokenCounts) -> PretokenCounts:
    if pre_tokenizer.can_hold_clauses:
        table = privacy.each_clause_once(table)
    if pre_tokenizer.keeps_numbers_whole:
        table = table.split_at(privacy.digit_splits(table, pre_tokenizer.digit_group, around=False))
    return table


def weighted(counts: Counts, shares: Mapping[str, float]) -> Counts:
    """One table for each pre-tokenizer, in which each language has its share. No text is copied.

    Counts are only ever raised, so that no pre-token of the largest language rounds to nothing.
    """
    factors = {name: shares[name] / own.characters for name, own in counts.languages.items()}
    least = min(factors.values())
    counters: dict[PreTokenizer, PretokenCounter] = defaultdict(PretokenCounter)
    once = 1
    for name, own in counts.languages.items():
        factor = min(factors[name] / least, _MAX_FACTOR)
        for key, table in own.tables.items():
            raised = np.rint(table.counts * factor).astype(np.int64)
            counters[key].add(replace(table, counts=raised))
            once = max(once, round(table.once * factor))
    tables = {key: replace(each.table(), weighted_once=once) for key, each in counters.items()}
    return _with_all_characters(replace(counts, tables=tables))


def _with_all_characters(counts: Counts) -> Counts:
    """A table may leave text out, but tells every character's true count, for the alphabet."""
    tables = {
        key: replace(table, all_characters=counts.tables[Characters(rules=key.rules)].characters)
        for key, table in counts.tables.items()
    }
    return replace(counts, tables=tables)


def level_of(document_id: int) -> int:
    return bisect_right(ONE_IN, RANKS // (rank_of(document_id, _SEED) + 1)) - 1


class SampledTable:
    """The tables of one language and pre-tokenizer: one for each level from `lowest` up."""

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
