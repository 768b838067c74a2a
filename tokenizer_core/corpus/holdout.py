"""Test text: the part of a corpus that is held out, and the start of a test text that is long."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby
from operator import itemgetter

from xxhash import xxh3_64_intdigest

from tokenizer_core.base.batches import batches
from tokenizer_core.corpus.corpus import Batches, Documents, batches_of, source_names_of
from tokenizer_core.corpus.documents import (
    LEAST_LENGTH,
    RANKS,
    Batch,
    Document,
    batched,
    size_of,
    texts_in,
    unbatched,
)
from tokenizer_core.corpus.sampling import LowestHashes, SourceSamples

TEST_BYTES = 2_000_000
_LANGUAGE_TEST_BYTES = 100_000
_TENTH = RANKS // 10
_SEED = 0


class Holdout:
    """Sets a tenth of each source aside as test text, up to `cap` bytes in all.

    Each language has a cap of its own. Documents are ranked by a hash of their text, so all copies
    of one fall on the same side. The methods yield each training document as soon as it is certain
    not to be held out.
    """

    def __init__(self, cap: int = TEST_BYTES) -> None:
        self._cap = cap
        self._held: dict[str, SourceSamples] = {}
        self._trained: set[tuple[str, str]] = set()
        """The languages and sources that have at least one training document so far."""
        self._trained_ranks = LowestHashes()
        self.batches: list[Batch] = []
        """The test documents, once `finish` has run. It is empty if all documents are the same."""

    @property
    def test(self) -> list[str]:
        return list(texts_in(self.batches))

    def split(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Read a whole corpus, and yield all of its training documents."""
        yield from self.read(batches)
        yield from self.finish()

    def read(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            samples = self._held_of(batch.language)
            held = samples.of(batch.source)
            rejected: list[Document] = []
            ranks = []
            evicted: list[Document] = []
            in_tenth = 0
            for document in batch.documents():
                data = document[1].encode()
                rank = xxh3_64_intdigest(data, _SEED)
                fits = len(data) <= samples.capacity
                if rank < _TENTH and fits:
                    in_tenth += max(len(data), LEAST_LENGTH)
                if rank >= held.threshold or not fits:
                    rejected.append(document)
                    ranks.append(rank)
                else:
                    evicted += held.offer(rank, document, len(data))
                    # A source with no document in the tenth keeps its lowest.
                    evicted += held.lower_to(max(_TENTH, rank + 1))
            self._trained_ranks.add(ranks)
            if rejected:
                self._trained.add((batch.language, batch.source))
                is_whole = len(rejected) == len(batch.texts)
                yield from [batch] if is_whole else _rebatched(rejected)
            yield from self._released([*evicted, *samples.grow({batch.source: in_tenth})])

    def fresh(self) -> Holdout:
        other = Holdout(self._cap)
        other._held = {language: samples.fresh() for language, samples in self._held.items()}
        return other

    def merge(self, other: Holdout) -> Iterator[Batch]:
        self._trained |= other._trained
        self._trained_ranks.merge(other._trained_ranks.hashes())
        for language, theirs in other._held.items():
            yield from self._released(self._held_of(language).merge(theirs))

    def finish(self) -> Iterator[Batch]:
        """Release what training must have, and fill `batches` with the rest."""
        for language, samples in self._held.items():
            yield from self._released(self._last_to_release(language, samples))
        test = []
        for samples in self._held.values():
            entries = samples.entries()
            # Sources differ in their thresholds, so one can train on a copy of what another holds.
            is_trained = self._trained_ranks.has([rank for rank, _, _ in entries])
            is_trained &= len(samples.sources) > 1
            documents = [document for _, document, _ in entries]
            copies = [each for each, is_copy in zip(documents, is_trained, strict=True) if is_copy]
            test += [
                each for each, is_copy in zip(documents, is_trained, strict=True) if not is_copy
            ]
            yield from _rebatched(copies)
        self.batches = list(batched(sorted(test)))

    def _last_to_release(self, language: str, samples: SourceSamples) -> list[Document]:
        """Leave each source a document on either side.

        A source that is a single document cannot have both, so those are divided as one source.
        """
        released = []
        lone = {}
        for source, held in samples.sources.items():
            ranks = {rank for rank, _, _ in held.entries()}
            if ranks and (language, source) not in self._trained:
                if len(ranks) == 1:
                    lone[source] = min(ranks)
                else:
                    released += held.lower_to(max(ranks))
        if lone:
            others = [held for source, held in samples.sources.items() if source not in lone]
            threshold = _TENTH
            if not any(held.entries() for held in others):
                threshold = max(threshold, min(lone.values()) + 1)
            if not others:
                threshold = min(threshold, max(lone.values()))
            for source in lone:
                released += samples.of(source).lower_to(threshold)
        return released

    def _released(self, documents: list[Document]) -> Iterator[Batch]:
        """Hand over documents that were held, and note that training has them."""
        self._trained.update((language, source) for _, _, source, language in documents)
        self._trained_ranks.add([xxh3_64_intdigest(each[1].encode(), _SEED) for each in documents])
        return _rebatched(documents)

    def _held_of(self, language: str) -> SourceSamples:
        if language not in self._held:
            cap = min(self._cap, _LANGUAGE_TEST_BYTES) if language else self._cap
            self._held[language] = SourceSamples(cap)
        return self._held[language]


def _rebatched(documents: list[Document]) -> Iterator[Batch]:
    """Batches of the documents that the hold-out gave up. Its cap already bounds their size."""
    for (source, language), group in groupby(documents, itemgetter(2, 3)):
        alike = list(group)
        yield Batch([each[0] for each in alike], [each[1] for each in alike], source, language)


class HeldOut(Batches):
    """Test text that an earlier pass held out of the corpus. It is used whole, however long."""


def start_of(test: Iterable[str]) -> tuple[list[Batch], Iterable[str] | None]:
    """Read the start of a test text. Also returns all of the text, or None if no more follows."""
    if isinstance(test, HeldOut):
        return list(test.batches()), None
    if len(source_names_of(test)) > 1:
        return _start_of_each_source(test)
    documents = unbatched(batches_of(test))
    start = next(batches(documents, size_of, TEST_BYTES), [])
    if (following := next(documents, None)) is None:
        return list(batched(start)), None
    if not isinstance(test, Documents):  # It may be a stream, which cannot be read again.
        test = (document[1] for document in chain(start, [following], documents))
    return list(batched(start)), test


def _start_of_each_source(test: Iterable[str]) -> tuple[list[Batch], Iterable[str] | None]:
    samples = SourceSamples(TEST_BYTES)
    is_cut = False
    for batch in batches_of(test):
        kept = samples.of(batch.source)
        for document in batch.documents():
            is_cut |= bool(kept.offer(document[0], document, len(document[1])))
        is_cut |= bool(samples.grow({batch.source: sum(map(size_of, batch.documents()))}))
    start = sorted(document for _, document, _ in samples.entries())
    return list(batched(start)), test if is_cut else None


def by_source(some: Iterable[Batch]) -> Mapping[str, list[str]]:
    """Group the texts by their source, in the order in which the sources first appear."""
    groups: dict[str, list[str]] = defaultdict(list)
    for batch in some:
        groups[batch.source] += batch.texts
    return groups
