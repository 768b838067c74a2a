"""Documents: the batches that they travel in, their ids, and cutting running text into them."""

import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, repeat
from operator import itemgetter
from typing import Self

from xxhash import xxh3_64_intdigest

from tokenizer_core.base.errors import say
from tokenizer_core.base.processes import batches
from tokenizer_core.corpus.report import FileReport

Document = tuple[int, str, str, str]
"""One document by itself: its id, text, source and language. A tuple is the quickest to make."""

RANKS = 2**64
LEAST_LENGTH = 20
"""A shorter document counts as this long, since its Python objects take as much memory."""

BATCH_CHARS = 1 << 16
DOCUMENT_CHARS = 2000
LONG_LINE_CHARS = 20_000
SMALL_CORPUS_CHARS = 1_000_000

_LINE_ENDS = re.compile(r"\n+")
_BREAKS = (re.compile(r"[。！？]+[”’」』）]*|[.!?](?= )"), re.compile(r"[，；、]|\S(?=\s)"))


@dataclass(frozen=True, slots=True)
class Batch:
    """Documents of one source and one language."""

    ids: Sequence[int]
    """They order the documents in their corpus, and are the same in every process."""
    texts: Sequence[str]
    source: str = ""
    """The file or folder that the user named. Empty where that is not known."""
    language: str = ""
    """Empty unless languages are told apart."""
    file_id: int | None = None
    """None if each text is a whole record or file. Otherwise the texts were cut from running text,
    which goes on for as long as batches have this same number."""

    @property
    def size(self) -> int:
        """Its characters, and an allowance for the Python objects of each document."""
        return sum(map(len, self.texts)) + LEAST_LENGTH * len(self.texts)

    def documents(self) -> Iterator[Document]:
        return zip(self.ids, self.texts, repeat(self.source), repeat(self.language))


def batched(documents: Iterable[Document]) -> Iterator[Batch]:
    """Neighbours of one source and language share a batch."""
    for (source, language), alike in groupby(documents, itemgetter(2, 3)):
        for some in batches(alike, size_of, BATCH_CHARS):
            yield Batch([each[0] for each in some], [each[1] for each in some], source, language)


def unbatched(some: Iterable[Batch]) -> Iterator[Document]:
    return chain.from_iterable(map(Batch.documents, some))


def size_of(document: Document) -> int:
    return max(len(document[1]), LEAST_LENGTH)


def texts_in(some: Iterable[Batch]) -> Iterator[str]:
    return chain.from_iterable(batch.texts for batch in some)


def by_language(some: Iterable[Batch]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for batch in some:
        groups.setdefault(batch.language, []).extend(batch.texts)
    return groups


def first_id(file_split: int) -> int:
    """Ids rise through a corpus, and those of a file split do not depend on the ones before it."""
    return file_split << 36


def rank_of(document_id: int, seed: int) -> int:
    """A seeded draw below RANKS. A draw by content would keep or drop all copies of a line."""
    return xxh3_64_intdigest(document_id.to_bytes(8), seed)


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
        self._heap: list[tuple[int, Document, int]] = []  # Negated rank, document and size.

    def offer(self, rank: int, document: Document, size: int) -> list[Document]:
        if rank >= self.threshold:
            return [document]
        size = max(size, LEAST_LENGTH)
        heapq.heappush(self._heap, (-rank, document, size))
        self._size += size
        dropped = []
        while self._size > self.capacity:
            dropped += self.lower_to(-self._heap[0][0])
        return dropped

    def lower_to(self, threshold: int) -> list[Document]:
        self.threshold = min(self.threshold, threshold)
        dropped = []
        while self._heap and -self._heap[0][0] >= threshold:
            _, document, size = heapq.heappop(self._heap)
            self._size -= size
            dropped.append(document)
        return dropped

    def fresh(self) -> Self:
        """An empty one that already turns away what this one would."""
        other = type(self)(self.capacity)
        other.threshold = self.threshold
        return other

    def merge(self, other: Self) -> list[Document]:
        dropped = self.lower_to(other.threshold)
        for rank, document, size in other.entries():
            dropped += self.offer(rank, document, size)
        return dropped

    def entries(self) -> list[tuple[int, Document, int]]:
        """The rank, the document and the size of each that is held."""
        return [(-negated, document, size) for negated, document, size in self._heap]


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
