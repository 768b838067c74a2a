"""Weighing the counts of sources or languages, so that each has its share. No text is copied.

Counts are only ever raised, so that no pre-token rounds to nothing.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.base.errors import Message, say
from tokenizer_core.tokenizer.pre_tokenizer import PreTokenizer
from tokenizer_core.tokenizer.pretoken_counts import PretokenCounter, PretokenCounts
from tokenizer_core.tokenizer.tokenizer import SourceShare
from tokenizer_core.training.counts import Counts, publishable_table, with_all_characters

_MAX_FACTOR = 1e6  # Sums of counts must stay within 64 bits.
_GOLDEN_RATIO = 0.6180339887498949
_STRETCHED = 5
_CHARACTERS_A_TOKEN = 100
"""A source is learned by heart if it is stretched that far, and has less text than this for each
token of its share of the vocabulary."""


def by_language(counts: Counts, shares: Mapping[str, float]) -> Counts:
    """One table for each pre-tokenizer, from counts that are `publishable` for each language."""
    factors = _factors(counts, shares)
    counters: dict[PreTokenizer, PretokenCounter] = defaultdict(PretokenCounter)
    once = 1
    for name, own in counts.groups.items():
        for key, table in own.tables.items():
            raised = np.rint(table.counts * factors[name]).astype(np.int64)
            counters[key].add(replace(table, counts=raised))
            once = max(once, round(table.once * factors[name]))
    tables = {key: replace(each.table(), weighted_once=once) for key, each in counters.items()}
    return _weighted(counts, factors, tables)


def mixed(counts: Counts, shares: Mapping[str, float], keys: Collection[PreTokenizer]) -> Counts:
    """The publishable tables for `keys`, in which each of `counts.groups` has its share.

    Without shares, the groups are just added up.
    """
    factors = _factors(counts, shares) if shares else dict.fromkeys(counts.groups, 1.0)
    tables = {key: _mixed_table(counts, factors, key) for key in keys}
    return _weighted(replace(counts, groups={}), factors, tables)


def _weighted(
    counts: Counts, factors: Mapping[str, float], tables: dict[PreTokenizer, PretokenCounts]
) -> Counts:
    sizes: dict[str, float] = defaultdict(float)
    for (group, source), size in counts.by_group.items():
        sizes[source] += factors.get(group, 0) * size
    total = sum(sizes.values())
    shares = {source: size / total for source, size in sizes.items()}
    weight = total / counts.characters
    return with_all_characters(replace(counts, tables=tables, shares=shares, weight=weight))


def _factors(counts: Counts, shares: Mapping[str, float]) -> dict[str, float]:
    """What each group's counts are multiplied by. One with a share of 0 is left out."""
    wanted = {name: shares[name] / own.characters for name, own in counts.groups.items()}
    least = min(filter(None, wanted.values()))
    return {name: min(each / least, _MAX_FACTOR) for name, each in wanted.items() if each}


def _mixed_table(counts: Counts, factors: Mapping[str, float], key: PreTokenizer) -> PretokenCounts:
    """A clause that several sources hold counts once, at the weight of the heaviest."""
    counter = PretokenCounter()
    singles = []
    once = []
    for name in sorted(factors, key=lambda name: (-factors[name], name)):
        table = counts.groups[name].tables[key]
        known = len(counter.table().counts)
        noise = _noise_of(table)
        counter.add(replace(table, counts=(table.counts * factors[name] + noise).astype(np.int64)))
        once.append(table.once * factors[name])
        singles.append((once[-1] + _noise_of(counter.table(), known)).astype(np.int64))
    table = replace(counter.table(), once=int(min(once)), weighted_once=int(np.ceil(max(once))))
    del counter, noise
    return publishable_table(key, table, np.concatenate(singles))


def _noise_of(table: PretokenCounts, first: int = 0) -> NDArray[np.float64]:
    """A number from 0 to 1 for each pre-token from `first` on, which follows from its text.

    Adding it before rounding down keeps the total. Plain rounding would lose a factor of 1.4 on
    Chinese, whose pre-tokens mostly occur once.
    """
    starts = table.starts[first:-1]
    if not len(starts):
        return np.zeros(0)
    return np.add.reduceat(table.points, starts, dtype=np.int32) * _GOLDEN_RATIO % 1


def source_shares(counts: Counts) -> list[SourceShare]:
    return [
        SourceShare(name, size, counts.shares.get(name, size / counts.characters))
        for name, size in counts.sources.items()
    ]


def stretch_warnings(counts: Counts, vocab_size: int) -> list[Message]:
    found = (
        stretch_warning(each.name, each.characters, counts.characters, each.share, vocab_size)
        for each in source_shares(counts)
    )
    return list(filter(None, found))


def stretch_warning(
    name: str, characters: int, in_corpus: int, share: float, vocab_size: int
) -> Message | None:
    stretch = share * in_corpus / characters
    if stretch < _STRETCHED or characters >= _CHARACTERS_A_TOKEN * share * vocab_size:
        return None
    return say(
        "The source {name} is stretched {stretch:,.0f} times to reach its share of {share:.0%}, so "
        "tokens will be learned by heart from its {characters:,} characters. Give it more text, or "
        "a smaller share.",
        name=repr(name),
        stretch=stretch,
        share=share,
        characters=characters,
    )
