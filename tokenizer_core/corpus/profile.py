"""What a corpus is made of: size, scripts, coverage, duplicates and likely banners."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from xxhash import xxh3_64_intdigest

from tokenizer_core.base.processes import batches
from tokenizer_core.base.unicode import code_points, script_of
from tokenizer_core.corpus.documents import Batch, batched, size_of, unbatched
from tokenizer_core.native.characters import CODE_POINTS

_BANNER_WORDS = re.compile(
    r"https?://|www\.|\.(com|net|org|cn|cc)\b|本书由|本書由|小说网|小說網|书屋|仅供|僅供|免费|免費"
    r"|电子书|電子書|最新章节|最新章節|请记住|手机阅读|未完待续|求月票|求推荐|版权所有"
    r"|all rights reserved|copyright|subscribe|click here",
    re.IGNORECASE,
)
_RULE = re.compile(r"([=*~\-—☆★※])\1\1")
_CHINESE = re.compile("[一-鿿☆★※]")
_BATCH_CHARS = 1 << 20
BANNER_CHARACTERS = 4 << 20
_SAMPLED_LINES = 200_000
PREVIEW_DOCUMENTS = 30
PREVIEW_CHARS = 2000


@dataclass(frozen=True)
class Banner:
    """A text worth dropping lines for, with how many of the first lines hold it."""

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
    """The characters of each language, if languages are told apart."""


class Profiler:
    """Watches documents go by, in bounded memory."""

    def __init__(self) -> None:
        self._totals = np.zeros(CODE_POINTS, np.int64)
        self._documents = self._lines = 0
        self._preview: list[str] = []
        self._first_lines: Counter[str] = Counter()
        self._line_counts: Counter[int] = Counter()
        self._bound = 2**64
        self._languages: Counter[str] = Counter()

    def watch(self, watched: Iterable[Batch]) -> Iterator[Batch]:
        for documents in batches(unbatched(watched), size_of, _BATCH_CHARS):
            block = [document[1] for document in documents]
            self._documents += len(block)
            shown = block[: PREVIEW_DOCUMENTS - len(self._preview)]
            self._preview += [document[:PREVIEW_CHARS] for document in shown]
            self._add(block)
            for batch in batched(documents):
                self._languages[batch.language] += sum(map(len, batch.texts))
                yield batch

    def _add(self, batch: list[str]) -> None:
        lines = [line for line in map(str.strip, "\n".join(batch).split("\n")) if line]
        if self._totals.sum() < BANNER_CHARACTERS:
            self._first_lines.update(line for line in lines if len(line) <= 120)
        counts = np.bincount(code_points("".join(batch)))
        self._totals[: len(counts)] += counts
        # Copies hash alike, so the lines below a bound are a sample that keeps every copy.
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
        )


def _banners(lines: Counter[str]) -> list[Banner]:
    """Lines that recur and advertise, and Chinese lines that are decorated or very frequent.

    Code and markup repeat lines and draw rules as a matter of course, so those alone are no sign.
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
