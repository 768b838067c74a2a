"""What a corpus is made of: size, scripts, coverage, duplicates and likely banners."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from xxhash import xxh3_64_intdigest

from tokenizer_core.base.unicode import code_points, script_of
from tokenizer_core.corpus.documents import LEAST_LENGTH, Batch
from tokenizer_core.native.characters import CODE_POINTS

_BANNER_WORDS = re.compile(
    r"https?://|www\.|\.(com|net|org|cn|cc)\b|本书由|本書由|小说网|小說網|书屋|仅供|僅供|免费|免費"
    r"|电子书|電子書|最新章节|最新章節|请记住|手机阅读|未完待续|求月票|求推荐|版权所有"
    r"|all rights reserved|copyright|subscribe|click here",
    re.IGNORECASE,
)
_RULE = re.compile(r"([=*~\-—☆★※])\1\1")
_CHINESE = re.compile("[一-鿿☆★※]")
_BLOCK_CHARS = 1 << 20
BANNER_CHARACTERS = 4 << 20
"""Banners are looked for in this many characters at the start of a corpus."""
_SAMPLED_LINES = 200_000
_PREVIEW_DOCUMENTS = 30
_PREVIEW_CHARS = 2000


@dataclass(frozen=True)
class Banner:
    """A text that marks boilerplate lines, and how many of the first lines contain it."""

    text: str
    lines: int


@dataclass(frozen=True)
class Profile:
    documents: int
    characters: int
    bytes: int
    distinct_characters: int
    scripts: dict[str, float]
    coverage: list[tuple[int, float]]
    """The share of the text that the N most frequent characters cover."""
    duplicate_line_rate: float | None
    banners: list[Banner]
    preview: list[str]
    languages: dict[str, int] = field(default_factory=dict)
    """The number of characters in each language, if the corpus is read by language."""
    sources: dict[str, int] = field(default_factory=dict)
    """The number of characters in each source that has any."""


class Profiler:
    """Builds the Profile of a corpus during one pass, in bounded memory."""

    def __init__(self) -> None:
        self._totals = np.zeros(CODE_POINTS, np.int64)
        self._documents = 0
        self._lines = 0
        self._preview: list[str] = []
        self._first_lines: Counter[str] = Counter()
        self._line_counts: Counter[int] = Counter()
        self._bound = 2**64
        self._languages: Counter[str] = Counter()
        self._sources: Counter[str] = Counter()

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Pass the batches on unchanged. The profile is complete once the last has been taken."""
        block: list[str] = []
        size = 0
        for batch in batches:
            characters = sum(map(len, batch.texts))
            self._languages[batch.language] += characters
            self._sources[batch.source] += characters
            for text in batch.texts:
                block.append(text)
                size += max(len(text), LEAST_LENGTH)
                if size >= _BLOCK_CHARS:
                    self._add(block)
                    block = []
                    size = 0
            yield batch
        self._add(block)

    def _add(self, block: list[str]) -> None:
        self._documents += len(block)
        shown = block[: _PREVIEW_DOCUMENTS - len(self._preview)]
        self._preview += [text[:_PREVIEW_CHARS] for text in shown]
        lines = [line for line in map(str.strip, "\n".join(block).split("\n")) if line]
        if self._totals.sum() < BANNER_CHARACTERS:
            self._first_lines.update(line for line in lines if len(line) <= 120)
        counts = np.bincount(code_points("".join(block)))
        self._totals[: len(counts)] += counts
        # Equal lines have equal hashes, so a sample by hash has all the copies of its lines.
        hashes = map(xxh3_64_intdigest, map(str.encode, lines))
        self._line_counts.update(value for value in hashes if value < self._bound)
        while len(self._line_counts) > _SAMPLED_LINES:
            self._bound //= 2
            kept = {h: n for h, n in self._line_counts.items() if h < self._bound}
            self._line_counts = Counter(kept)
        self._lines += len(lines)

    def profile(self) -> Profile:
        points = np.flatnonzero(self._totals)
        counts = self._totals[points]
        total = int(counts.sum())
        scripts: Counter[str] = Counter()
        for point, count in zip(points.tolist(), counts.tolist(), strict=True):
            scripts[script_of(chr(point))] += count
        covered = np.cumsum(np.sort(counts)[::-1]) / total
        ranks = np.unique(np.geomspace(1, len(points), 60).round().astype(int)).tolist()
        distinct_lines = len(self._line_counts) * 2**64 / self._bound
        return Profile(
            documents=self._documents,
            characters=total,
            bytes=int(counts @ (1 + np.searchsorted([0x80, 0x800, 0x10000], points, "right"))),
            distinct_characters=len(points),
            scripts={name: count / total for name, count in scripts.most_common()},
            coverage=[(rank, float(covered[rank - 1])) for rank in ranks],
            duplicate_line_rate=max(0, 1 - distinct_lines / self._lines) if self._lines else None,
            banners=_banners(self._first_lines),
            preview=self._preview,
            languages={name: size for name, size in self._languages.most_common() if name},
            sources={name: size for name, size in self._sources.items() if name and size},
        )


def is_advertising(banner: str) -> bool:
    """Any other is only very frequent, as a novel's own chapter ending is."""
    return bool(_BANNER_WORDS.search(banner) or _RULE.match(banner))


def _banners(lines: Counter[str]) -> list[Banner]:
    """Find repeated lines that advertise, and Chinese lines that are decorated or very frequent.

    Other lines need a word of advertising, since repeats and decoration are normal in code.
    """
    found: Counter[str] = Counter()
    for line, count in lines.items():
        is_chinese = bool(_CHINESE.search(line))
        rule = _RULE.match(line)
        if is_chinese and rule and line.endswith(rule[0]):
            found[rule[0]] += count
        elif count >= 2 and len(line) >= 10:
            if _BANNER_WORDS.search(line):
                is_banner = is_chinese or count >= 3
            else:
                is_banner = is_chinese and count >= 10
            if is_banner:
                found[line] += count
    return [Banner(text, count) for text, count in found.most_common(6) if count >= 2]
