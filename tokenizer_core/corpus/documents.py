"""Documents: cutting running text into them, and the id that orders each in its corpus."""

import heapq
import re
from collections.abc import Iterable, Iterator
from typing import Self

from xxhash import xxh3_64_intdigest

from tokenizer_core.base.errors import say
from tokenizer_core.base.processes import batches
from tokenizer_core.corpus.report import FileReport

Placed = tuple[int, str]
RANKS = 2**64
LEAST_LENGTH = 20
"""A shorter document counts as this long, since its Python objects take as much memory."""

DOCUMENT_CHARS = 2000
LONG_LINE_CHARS = 20_000
SMALL_CORPUS_CHARS = 1_000_000

_LINE_ENDS = re.compile(r"\n+")
_BREAKS = (re.compile(r"[。！？]+[”’」』）]*|[.!?](?= )"), re.compile(r"[，；、]|\S(?=\s)"))


def first_place(section: int) -> int:
    """Places rise through a corpus, and a section's do not depend on the sections before it."""
    return section << 36


def rank_of(place: int, seed: int) -> int:
    """A seeded draw below RANKS. A draw by content would keep or drop all copies of a line."""
    return xxh3_64_intdigest(place.to_bytes(8), seed)


def placed_blocks(documents: Iterable[Placed], characters: int) -> Iterator[list[Placed]]:
    return batches(documents, lambda placed: max(len(placed[1]), LEAST_LENGTH), characters)


def blocks_of(documents: Iterable[str], characters: int) -> Iterator[list[str]]:
    """Whole documents, in lists of about that many characters."""
    return batches(documents, lambda document: max(len(document), LEAST_LENGTH), characters)


def first_of(documents: Iterable[str], characters: int = 1_000_000) -> list[str]:
    """As much of a test text of any size as a check or an example needs."""
    return next(blocks_of(documents, characters), [])


class LowestRanks:
    """The documents of the lowest ranks that fit a capacity, in whatever order they come.

    The methods return the documents that they turn away.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.threshold = RANKS
        """A document of this rank or above is turned away."""
        self._size = 0
        self._heap: list[tuple[int, Placed, int]] = []  # Negated rank, document and size.

    def offer(self, rank: int, placed: Placed, size: int) -> list[Placed]:
        if rank >= self.threshold:
            return [placed]
        size = max(size, LEAST_LENGTH)
        heapq.heappush(self._heap, (-rank, placed, size))
        self._size += size
        dropped = []
        while self._size > self.capacity:
            dropped += self.lower_to(-self._heap[0][0])
        return dropped

    def lower_to(self, threshold: int) -> list[Placed]:
        self.threshold = min(self.threshold, threshold)
        dropped = []
        while self._heap and -self._heap[0][0] >= threshold:
            _, placed, size = heapq.heappop(self._heap)
            self._size -= size
            dropped.append(placed)
        return dropped

    def fresh(self) -> Self:
        """An empty one that already turns away what this one would."""
        other = type(self)(self.capacity)
        other.threshold = self.threshold
        return other

    def merge(self, other: Self) -> list[Placed]:
        dropped = self.lower_to(other.threshold)
        for rank, placed, size in other.entries():
            dropped += self.offer(rank, placed, size)
        return dropped

    def entries(self) -> list[tuple[int, Placed, int]]:
        """The rank, the document and the size of each that is held."""
        return [(-negated, placed, size) for negated, placed, size in self._heap]


class Passage(str):
    """A document that was cut from running text, and knows from which."""

    start: int
    """The place at which its file starts, which all the passages of that file share."""


def passage(text: str, start: int) -> Passage:
    document = Passage(text)
    document.start = start
    return document


def document_length(corpus_chars: int) -> int:
    """Shorter in a small corpus, so that a tenth of its documents is still a fair sample."""
    return max(1, min(corpus_chars, SMALL_CORPUS_CHARS) * DOCUMENT_CHARS // SMALL_CORPUS_CHARS)


def cut_documents(blocks: Iterable[str], length: int, report: FileReport) -> Iterator[str]:
    """The documents join up to exactly the text, and do not depend on where its blocks end."""
    blocks = iter(blocks)
    text = ""
    start = 0
    in_long_line = False
    while True:
        while len(text) - start <= LONG_LINE_CHARS and (block := next(blocks, None)) is not None:
            text = text[start:] + block
            start = 0
        if start == len(text):
            return
        goal = start + length
        horizon = start + (2 * DOCUMENT_CHARS if in_long_line else LONG_LINE_CHARS)
        end = _line_end(text, start, goal, horizon)
        if not end and not in_long_line:
            report.note(say("Lines over {limit:,} characters were cut up.", limit=LONG_LINE_CHARS))
        in_long_line = not end
        end = end or _sentence_end(text, goal)
        yield text[start:end]
        start = end


def _line_end(text: str, start: int, goal: int, horizon: int) -> int:
    """The first line end from `goal` to `horizon`, or else the last before `goal`, or else 0."""
    newline = text.find("\n", goal - 1, horizon)  # Far faster than a search by pattern.
    if newline >= 0 and (line_ends := _LINE_ENDS.match(text, newline, horizon)):
        return line_ends.end()
    if horizon > len(text):
        return len(text)
    return text.rfind("\n", start, goal) + 1


def _sentence_end(text: str, goal: int) -> int:
    for pattern in _BREAKS:
        if found := pattern.search(text, goal, goal + DOCUMENT_CHARS):
            return found.end()
    return goal
