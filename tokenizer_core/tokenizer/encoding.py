"""The results of tokenizing: ids and offsets, under one convention for all libraries.

Users get an `Encoding` or a list of `Span`s for one text. Within the project many texts travel
together as arrays: `Ids` without offsets, and `BatchEncoding` with them.
"""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np
import regex
from numpy.typing import NDArray

from tokenizer_core.base.processes import map_on_all_cores

T = TypeVar("T")
Offsets = list[tuple[int, int]]
SHORT_TEXT = 8192
"""The most characters in a text that an encoder takes by itself, without making arrays."""


@dataclass(frozen=True)
class Encoding:
    """The tokens of one text."""

    ids: list[int]
    tokens: list[str]
    offsets: list[tuple[int, int]]
    """Each token's [start, end) in code points. Each byte of a character has its offsets."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> list[Any]:
            """See `deferred`."""
            if name not in ("tokens", "offsets"):
                raise AttributeError(name)
            own = vars(self)
            return own.setdefault(name, own["_make"](own["_key"], name))

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}


def deferred(make: Callable[[T, str], list[Any]], key: T, ids: list[int]) -> Encoding:
    """An encoding whose tokens and offsets are computed on first use, by `make(key, name)`.

    Making those lists takes ten times as long as encoding, and few callers read them.
    """
    encoding = object.__new__(Encoding)
    own = encoding.__dict__
    own["ids"] = ids
    own["_make"] = make
    own["_key"] = key
    return encoding


class Status(IntEnum):
    """How well a tokenizer covers a piece of text."""

    KNOWN = 0
    SPELLED = 1
    """The text is not in the vocabulary, and fell back to bytes or characters."""
    LOST = 2
    """The text became an unknown token, or no token at all."""


class Ids(NamedTuple):
    """The ids of several texts in one array, and the number of ids in each text."""

    ids: NDArray[np.int32]
    lengths: NDArray[np.int64]

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Self:
        lengths = np.fromiter(map(len, rows), np.int64)
        return cls(np.fromiter(chain.from_iterable(rows), np.int32), lengths)

    def between(self, before: list[int], after: list[int]) -> "Ids":
        """With these ids around each text."""
        if not (before or after):
            return self
        ends = self.lengths.cumsum()
        places = np.column_stack([*[ends - self.lengths] * len(before), *[ends] * len(after)])
        ids = np.insert(self.ids, places.ravel(), np.tile(before + after, len(ends)))
        return Ids(ids, self.lengths + len(before) + len(after))

    @classmethod
    def joined(cls, parts: Iterable["Ids"]) -> Self:
        return cls(*map(np.concatenate, zip(cls.of([]), *parts, strict=True)))


@dataclass(frozen=True)
class BatchEncoding:
    """The tokens of several texts as arrays, with offsets into the concatenated texts."""

    ids: NDArray[np.int64]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    status: NDArray[np.int8]
    lengths: NDArray[np.int64]
    """The number of tokens in each text."""
    units: list[str] | None = None
    """The out-of-vocabulary words of a word tokenizer. For other tokenizers this is None."""

    @classmethod
    def of(
        cls,
        texts: Sequence[str],
        ids: Sequence[Sequence[int]],
        offsets: Sequence[Sequence[tuple[int, int]]],
        byte_values: NDArray[np.int16],
        unknown: int | None,
    ) -> Self:
        """Build one from a library's ids and offsets for each text.

        `byte_values` has the byte of each byte fallback token by id, and -1 for other tokens.
        """
        lengths = np.fromiter(map(len, ids), np.int64, len(ids))
        flat = np.fromiter(chain.from_iterable(ids), np.int64)
        pairs = np.fromiter(chain.from_iterable(chain.from_iterable(offsets)), np.int64)
        shift = _text_starts(texts, lengths)
        starts = pairs[0::2] + shift
        ends = pairs[1::2] + shift
        values = byte_values[flat]
        _align_bytes(values, starts, ends)
        status = np.where(values >= 0, Status.SPELLED, Status.KNOWN).astype(np.int8)
        status[flat == unknown] = Status.LOST
        return cls(flat, starts, ends, status, lengths)

    @classmethod
    def tiling(
        cls,
        ids: NDArray[np.int64],
        widths: NDArray[np.int64],
        status: NDArray[np.int8],
        lengths: Sequence[int],
    ) -> Self:
        """Build one from tokens that cover their texts without gaps.

        `widths` counts the characters of each token. A character's later bytes have width 0.
        """
        ends = np.cumsum(widths)
        return cls(ids, ends - widths.clip(1), ends, status, np.array(lengths, np.int64))

    @classmethod
    def joined(cls, parts: Sequence["BatchEncoding"], characters: Sequence[int]) -> Self:
        """Concatenate batches. `characters` has the total length of the texts of each."""
        shift = np.repeat(np.cumsum([0, *characters])[:-1], [len(part.ids) for part in parts])
        return cls(
            ids=np.concatenate([part.ids for part in parts]),
            starts=np.concatenate([part.starts for part in parts]) + shift,
            ends=np.concatenate([part.ends for part in parts]) + shift,
            status=np.concatenate([part.status for part in parts]),
            lengths=np.concatenate([part.lengths for part in parts]),
            units=None if parts[0].units is None else [u for p in parts for u in p.units or ()],
        )

    def rows(self) -> list[list[int]]:
        """Return a list of ids for each text."""
        return self._by_text(self.ids.tolist())

    def offsets(self, texts: Sequence[str]) -> list[Offsets]:
        """Return a list of offsets for each text, counted from that text's start."""
        shift = _text_starts(texts, self.lengths)
        pairs = zip((self.starts - shift).tolist(), (self.ends - shift).tolist(), strict=True)
        return self._by_text(list(pairs))

    def _by_text(self, values: list[T]) -> list[list[T]]:
        bounds = [0, *np.cumsum(self.lengths).tolist()]
        return [values[start:end] for start, end in pairwise(bounds)]


def _text_starts(texts: Sequence[str], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return, for each token, where its text starts in the concatenated texts."""
    return np.repeat(np.cumsum([0, *map(len, texts)], dtype=np.int64)[:-1], lengths)


def _align_bytes(
    values: NDArray[np.int16], starts: NDArray[np.int64], ends: NDArray[np.int64]
) -> None:
    """Give every byte fallback token the offsets of its own character, in place.

    SentencePiece gives empty offsets to all but a character's last byte, and the Unigram of
    tokenizers gives each byte the offsets of the whole run of unknown characters.
    """
    indices = np.flatnonzero(values >= 0)
    if not len(indices):
        return
    leads = values[indices] & 0xC0 != 0x80
    leads[0] = True
    firsts = np.flatnonzero(leads)
    character = np.cumsum(leads) - 1
    begin = np.minimum.reduceat(starts[indices], firsts)
    end = np.maximum.reduceat(ends[indices], firsts)
    opens_run = np.append(True, (begin[1:] != begin[:-1]) | (end[1:] != end[:-1]))
    run = np.cumsum(opens_run) - 1
    within = np.arange(len(run)) - np.flatnonzero(opens_run)[run]
    # If a normalizer changed the number of characters, each byte keeps the run's offsets.
    fits = np.bincount(run)[run] == end - begin
    starts[indices] = np.where(fits, begin + within, begin)[character]
    ends[indices] = np.where(fits, begin + within + 1, end)[character]


# Spans


@dataclass(frozen=True)
class Span:
    """A range of a text, with the tokens that stand for it."""

    start: int
    end: int
    ids: tuple[int, ...]
    status: Status


def spans_of(batch: BatchEncoding, text: str) -> list[Span]:
    """Divide a text into spans. Tokens that share a character, as its bytes do, share a span."""
    spans: list[Span] = []
    waiting: tuple[int, ...] = ()  # These stand for no text, as a dummy prefix does.

    def cover_up_to(position: int) -> None:
        reached = spans[-1].end if spans else 0
        while spans and reached < position and joins_previous(text[reached]):
            reached += 1
            spans[-1] = replace(spans[-1], end=reached)
        if reached < position and text[reached:position].isspace():
            # Uncovered whitespace is not lost: some tokenizers leave it out of their offsets.
            spans.append(Span(reached, position, (), Status.KNOWN))
        elif reached < position:
            spans.append(Span(reached, position, (), Status.LOST))

    columns = (batch.ids, batch.starts, batch.ends, batch.status)
    for id_, start, end, status in zip(*(column.tolist() for column in columns), strict=True):
        if start == end:
            waiting += (id_,)
            continue
        ids = (*waiting, id_)
        waiting = ()
        if spans and start < spans[-1].end:
            last = spans.pop()
            start = last.start
            end = max(last.end, end)
            ids = last.ids + ids
            status = max(last.status, status)
        else:
            cover_up_to(start)
        spans.append(Span(start, end, ids, Status(status)))
    cover_up_to(len(text))
    if waiting and spans:
        spans[-1] = replace(spans[-1], ids=spans[-1].ids + waiting)
    return spans


def joins_previous(character: str) -> bool:
    """Whether normalization may have composed this character with the one before it."""
    decomposed = unicodedata.normalize("NFKD", character)[0]
    return unicodedata.category(decomposed)[0] == "M" or "\u1160" <= decomposed <= "\u11ff"


# Long texts

Tokenize = Callable[[Sequence[str]], BatchEncoding]
SEGMENT_LENGTH = 200_000
"""About how many characters of a long text are tokenized at a time, to bound the memory."""
_CONTEXT_LENGTH = 1_000
_BOUNDARIES_TRIED = 8
_WORD_END = regex.compile(r"(?<=[\p{L}\p{N}])[\p{P}\s]")
"""Every usual pre-tokenizer starts a new pre-token here, whatever came before the word."""


def is_long(text: str) -> bool:
    return len(text) > 2 * SEGMENT_LENGTH


def tokenize_in_segments(tokenize: Tokenize, texts: Sequence[str]) -> BatchEncoding:
    """Return the same as `tokenize(texts)`, but tokenize one segment at a time."""
    parts, firsts = _all_segments(tokenize, texts)
    batch = BatchEncoding.joined([tokenize([part]) for part in parts], [*map(len, parts)])
    return replace(batch, lengths=np.add.reduceat(batch.lengths, firsts))


def ids_in_segments(
    tokenize: Tokenize, ids: Callable[[Sequence[str]], Ids], texts: Sequence[str]
) -> Ids:
    """Return the same as `ids(texts)`, but encode one segment at a time."""
    parts, firsts = _all_segments(tokenize, texts)
    found = Ids.joined(map_on_all_cores(lambda part: ids([part]), parts))
    return Ids(found.ids, np.add.reduceat(found.lengths, firsts))


def _all_segments(tokenize: Tokenize, texts: Sequence[str]) -> tuple[list[str], list[int]]:
    """Return the segments of all the texts, and the index of each text's first segment."""
    parts: list[str] = []
    firsts = []
    for text in texts:
        firsts.append(len(parts))
        parts += segments(tokenize, text)
    return parts, firsts


def segments(tokenize: Tokenize, text: str) -> Iterator[str]:
    """Split a text at word ends, and only where that changes no token.

    The text therefore stays whole for a tokenizer that puts a space before every text.
    """
    start = 0
    for near in range(SEGMENT_LENGTH, len(text) - SEGMENT_LENGTH, SEGMENT_LENGTH):
        for found in islice(
            _WORD_END.finditer(text, near, near + SEGMENT_LENGTH // 2), _BOUNDARIES_TRIED
        ):
            if _is_safe_boundary(tokenize, text, found.start()):
                yield text[start : found.start()]
                start = found.start()
                break
    yield text[start:]


def _is_safe_boundary(tokenize: Tokenize, text: str, at: int) -> bool:
    sides = [text[max(0, at - _CONTEXT_LENGTH) : at], text[at : at + _CONTEXT_LENGTH]]
    apart = tokenize(sides)
    joined = tokenize(["".join(sides)])
    return all(
        np.array_equal(getattr(apart, column), getattr(joined, column))
        for column in ("ids", "starts", "ends", "status")
    )
