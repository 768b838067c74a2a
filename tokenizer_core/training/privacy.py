"""Keeping a corpus's own text out of its vocabulary, which is published with the model.

All of this is done to the counts, so it holds for every kind and engine, and encoding is unchanged.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np
import regex
from numpy.typing import NDArray

from tokenizer_core import native
from tokenizer_core.base.processes import cores, map_on_all_cores
from tokenizer_core.base.unicode import code_points
from tokenizer_core.native.characters import CLAUSE_WIDTH, CODE_POINTS, HAN_WIDTH
from tokenizer_core.tokenizer.jieba import dictionary_file
from tokenizer_core.tokenizer.pretoken_counts import PretokenCounts

T = TypeVar("T")
_KANA_WIDTH = HAN_WIDTH // 2
_ABUGIDA_WIDTH = HAN_WIDTH // 3
_UNSPACED_BLOCKS = (
    (0x0E00, 0x109F, _ABUGIDA_WIDTH),  # Thai, Lao, Tibetan and Myanmar.
    (0x1780, 0x17FF, _ABUGIDA_WIDTH),  # Khmer.
    (0x3005, 0x3007, HAN_WIDTH),
    (0x3040, 0x30FF, _KANA_WIDTH),
    (0x3400, 0x4DBF, HAN_WIDTH),
    (0x4E00, 0x9FFF, HAN_WIDTH),
    (0xF900, 0xFAFF, HAN_WIDTH),
    (0xFF66, 0xFF9F, _KANA_WIDTH),
    (0x20000, 0x3FFFF, HAN_WIDTH),
)
"""The scripts that have no spaces between words, and how much of a word one character is."""

BYTE_WIDTHS = np.zeros(256, np.int32)
"""A character's width as its first byte tells it, for tokens that end inside a character."""
BYTE_WIDTHS[[0xE0, 0xE1]] = _ABUGIDA_WIDTH
BYTE_WIDTHS[0xE3] = _KANA_WIDTH
BYTE_WIDTHS[[*range(0xE4, 0xEA), 0xF0]] = HAN_WIDTH

DIGIT = r"[\p{N}--\p{Han}]"
"""A digit of any script, for `regex.VERSION1`. 〇 stands among Han numerals, which are words."""
_DIGIT = regex.compile(DIGIT, regex.VERSION1)
_UNSPACED = "".join(f"{chr(first)}-{chr(last)}" for first, last, _ in _UNSPACED_BLOCKS)
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]"
_NAME = rf"[{_LETTER}._%+'\-]{{1,64}}|[{_UNSPACED}]{{1,64}}"
_DOMAIN = rf"(?:[{_LETTER}\-]{{1,63}}\.){{1,8}}{_LETTER}{{2,63}}"


@cache
def _address() -> regex.Pattern[str]:
    """It starts at the @, which is quick to find, and looks back for the name."""
    return regex.compile(rf"[@＠](?<=(?P<name>{_NAME}).){_DOMAIN}", regex.VERSION1)


def without_addresses(text: str) -> str:
    """Each e-mail address becomes a NUL, which is in no pre-token and no word.

    >>> without_addresses("请写信给li.wei@example.com。")
    '请写信给\\x00。'
    """
    if "@" not in text and "＠" not in text:
        return text
    kept = []
    end = 0
    for address in _address().finditer(text):
        kept.append(text[end : address.start("name")])
        end = address.end()
    return "\0".join([*kept, text[end:]])


@cache
def _widths() -> NDArray[np.uint8]:
    widths = np.zeros(CODE_POINTS, np.uint8)
    for first, last, width in _UNSPACED_BLOCKS:
        widths[first : last + 1] = width
    return widths


def widths_of(characters: Iterable[str]) -> NDArray[np.int32]:
    """How far each character counts towards a clause."""
    return _widths()[code_points("".join(characters))].astype(np.int32)


def without_memorised(
    learn: Callable[[int], list[T]],
    wanted: int,
    tables: Iterable[PretokenCounts],
    text_of: Callable[[T], str],
) -> list[T]:
    """The first `wanted` pieces of a library's trainer, less the clauses that occur only once.

    Our own trainer never merges those. A library's is asked again for as many more as it takes.
    """
    tables = list(tables)
    asked = wanted
    while True:
        learned = learn(asked)
        texts = list(map(text_of, learned))
        long = {text for text in texts if widths_of(text).sum() >= CLAUSE_WIDTH}
        times: Counter[str] = Counter()
        for table in tables if long else ():
            once = table.most_for_once
            times.update({text: -(-n // once) for text, n in table.occurrences(long).items()})
        kept = [
            piece
            for piece, text in zip(learned, texts, strict=True)
            if text not in long or times[text] > 1
        ]
        if len(kept) >= wanted or len(learned) < asked:
            return kept[:wanted]
        asked += 4 * (wanted - len(kept)) + (asked - wanted)


def each_clause_once(
    table: PretokenCounts, once: NDArray[np.int64] | None = None
) -> PretokenCounts:
    """The table as it would be if no clause of an unspaced script were ever repeated.

    A pre-token that holds a clause counts once. A clause or passage that several of them hold is
    removed from all but one. `characters` still tells the true counts. In a weighted table,
    `once` has the count of one occurrence of each pre-token.
    """
    if not widths_of(table.characters).any():
        return table
    dropped, is_clause = native.clauses.find_repeats(
        _stretches(table), table.starts, _dictionary_hashes()
    )
    counts = np.where(is_clause, table.once if once is None else once, table.counts)
    return replace(table, counts=counts, all_characters=table.characters).without(dropped)


def _stretches(table: PretokenCounts) -> native.clauses.Fingerprints:
    cuts = np.linspace(0, len(table.counts), cores() + 1).astype(int).tolist()
    shares = map_on_all_cores(
        lambda starts: native.clauses.fingerprints_of(table.points, starts, _widths()),
        (table.starts[first : last + 1] for first, last in pairwise(cuts)),
    )
    return native.clauses.Fingerprints(*map(np.concatenate, zip(*shares, strict=True)))


@cache
def _dictionary_hashes() -> NDArray[np.int64]:
    """Those of jieba's long words and idioms. A public dictionary holds nothing private."""
    words = re.findall(rb"\n([^ ]{15}[^ ]*)", dictionary_file().read_bytes())
    points = code_points(b"\0".join(words).decode() + "\0")
    starts = np.append(0, np.flatnonzero(points == 0) + 1)
    return native.clauses.fingerprints_of(points, starts, _widths()).hashes


def digit_splits(table: PretokenCounts, group: int, around: bool) -> NDArray[np.int64]:
    """The positions at which to cut numbers into groups; with `around`, their two ends too."""
    is_digit = np.zeros(CODE_POINTS, np.bool_)
    is_digit[code_points("".join(_DIGIT.findall("".join(table.characters))))] = True
    digits = np.flatnonzero(is_digit[table.points])
    is_first = (np.diff(digits, prepend=-2) > 1) | table.starts_at(digits)
    index = digits - np.maximum.accumulate(np.where(is_first, digits, 0))
    inside = digits[(index % group == 0) & ~is_first]
    if not around:
        return inside
    return np.concatenate([inside, digits[is_first], digits[np.roll(is_first, -1)] + 1])


def digits_in(piece: str) -> int:
    return len(_DIGIT.findall(piece))
