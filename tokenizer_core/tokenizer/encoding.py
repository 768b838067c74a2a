"""The result of tokenizing: ids and offsets, under one convention for all libraries."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np
import regex
from numpy.typing import NDArray

T = TypeVar("T")
Offsets = list[tuple[int, int]]

STRETCH = 200_000
_CONTEXT = 1_000
_TRIES = 8
_WORD_END = regex.compile(r"(?<=[\p{L}\p{N}])[\p{P}\s]")
"""Every usual split starts afresh here, whatever came before the word."""


@dataclass(frozen=True)
class Encoding:
    ids: list[int]
    tokens: list[str]
    offsets: list[tuple[int, int]]
    """[start, end) in code points. Each byte of a character has the offsets of that character."""

    @classmethod
    def deferred(cls, make: Callable[[str], list[Any]]) -> Self:
        """`make` gives a field by its name when it is first read.

        Making the three lists takes ten times as long as encoding, and few callers read them all.
        """
        encoding = object.__new__(cls)
        vars(encoding)["_make"] = make
        return encoding

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> list[Any]:
            if name not in ("ids", "tokens", "offsets"):
                raise AttributeError(name)
            return vars(self).setdefault(name, vars(self)["_make"](name))

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}


class Status(IntEnum):
    KNOWN = 0
    SPELLED = 1
    """Not in the vocabulary, and written with smaller tokens by the fallback."""
    LOST = 2
    """Under an unknown token, or under no token."""


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    ids: tuple[int, ...]
    status: Status


class Ids(NamedTuple):
    """The ids of several texts, one after another, and how many each text has."""

    ids: NDArray[np.int32]
    lengths: NDArray[np.int64]

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Self:
        lengths = np.fromiter(map(len, rows), np.int64)
        return cls(np.fromiter(chain.from_iterable(rows), np.int32), lengths)

    @classmethod
    def joined(cls, parts: Iterable["Ids"]) -> Self:
        return cls(*map(np.concatenate, zip(cls.of([]), *parts, strict=True)))


@dataclass(frozen=True)
class BatchEncoding:
    """The tokens of several texts, with offsets into those texts joined together."""

    ids: NDArray[np.int64]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    status: NDArray[np.int8]
    lengths: NDArray[np.int64]
    """The number of tokens in each text."""
    units: list[str] | None = None
    """The out-of-vocabulary units, where those are not single characters."""

    @classmethod
    def of(
        cls,
        texts: Sequence[str],
        ids: Sequence[Sequence[int]],
        offsets: Sequence[Sequence[tuple[int, int]]],
        byte_values: NDArray[np.int16],
        unknown: int | None,
    ) -> Self:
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
        """For tokens that cover their texts end to end. A character's later bytes have width 0."""
        ends = np.cumsum(widths)
        return cls(ids, ends - widths.clip(1), ends, status, np.array(lengths, np.int64))

    @classmethod
    def joined(cls, parts: Sequence["BatchEncoding"], characters: Sequence[int]) -> Self:
        """The parts' texts follow one another, and have so many characters."""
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
        """The ids of each text."""
        return self._by_text(self.ids.tolist())

    def offsets(self, texts: Sequence[str]) -> list[Offsets]:
        """The offsets of each text, counted from its own start."""
        shift = _text_starts(texts, self.lengths)
        pairs = zip((self.starts - shift).tolist(), (self.ends - shift).tolist(), strict=True)
        return self._by_text(list(pairs))

    def _by_text(self, values: list[T]) -> list[list[T]]:
        bounds = [0, *np.cumsum(self.lengths).tolist()]
        return [values[start:end] for start, end in pairwise(bounds)]


def _text_starts(texts: Sequence[str], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each token, where its text starts among the joined texts."""
    return np.repeat(np.cumsum([0, *map(len, texts)], dtype=np.int64)[:-1], lengths)


def _align_bytes(
    values: NDArray[np.int16], starts: NDArray[np.int64], ends: NDArray[np.int64]
) -> None:
    """Give every fallback byte the offsets of its own character.

    SentencePiece leaves all but a character's last byte empty, and the Unigram of tokenizers
    gives each byte the offsets of the whole run of unknown characters.
    """
    places = np.flatnonzero(values >= 0)
    if not len(places):
        return
    leads = values[places] & 0xC0 != 0x80
    leads[0] = True
    firsts = np.flatnonzero(leads)
    character = np.cumsum(leads) - 1
    begin = np.minimum.reduceat(starts[places], firsts)
    end = np.maximum.reduceat(ends[places], firsts)
    opens_run = np.append(True, (begin[1:] != begin[:-1]) | (end[1:] != end[:-1]))
    run = np.cumsum(opens_run) - 1
    within = np.arange(len(run)) - np.flatnonzero(opens_run)[run]
    # A normaliser may have changed the number of characters; the run's offsets then stand.
    fits = np.bincount(run)[run] == end - begin
    starts[places] = np.where(fits, begin + within, begin)[character]
    ends[places] = np.where(fits, begin + within + 1, end)[character]


def joins_previous(character: str) -> bool:
    """Whether normalising may have folded this character into the one before it."""
    folded = unicodedata.normalize("NFKD", character)[0]
    return unicodedata.category(folded)[0] == "M" or "\u1160" <= folded <= "\u11ff"


def spans_of(cuts: BatchEncoding, text: str) -> list[Span]:
    """Tokens that share a character share a span: 好😀 gives 好 with one id and 😀 with four."""
    spans: list[Span] = []
    waiting: tuple[int, ...] = ()  # Tokens that stand for no text, like a dummy prefix.

    def cover_up_to(position: int) -> None:
        reached = spans[-1].end if spans else 0
        while spans and reached < position and joins_previous(text[reached]):
            reached += 1
            spans[-1] = replace(spans[-1], end=reached)
        if reached < position and text[reached:position].isspace():
            # Some tokenizers keep only that there was whitespace, or leave it out of their offsets.
            spans.append(Span(reached, position, (), Status.KNOWN))
        elif reached < position:
            spans.append(Span(reached, position, (), Status.LOST))

    columns = (cuts.ids, cuts.starts, cuts.ends, cuts.status)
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


Cutter = Callable[[Sequence[str]], BatchEncoding]


def is_long(text: str) -> bool:
    return len(text) > 2 * STRETCH


def tokenize_in_stretches(cut: Cutter, texts: Sequence[str]) -> BatchEncoding:
    """What `cut(texts)` gives."""
    parts, firsts = _parted(cut, texts)
    cuts = BatchEncoding.joined([cut([part]) for part in parts], [*map(len, parts)])
    return replace(cuts, lengths=np.add.reduceat(cuts.lengths, firsts))


def ids_in_stretches(cut: Cutter, ids: Callable[[Sequence[str]], Ids], texts: Sequence[str]) -> Ids:
    """What `ids(texts)` gives."""
    parts, firsts = _parted(cut, texts)
    found = Ids.joined(ids([part]) for part in parts)
    return Ids(found.ids, np.add.reduceat(found.lengths, firsts))


def _parted(cut: Cutter, texts: Sequence[str]) -> tuple[list[str], list[int]]:
    """The stretches of all the texts, and which is the first of each."""
    parts: list[str] = []
    firsts = []
    for text in texts:
        firsts.append(len(parts))
        parts += stretches(cut, text)
    return parts, firsts


def stretches(cut: Cutter, text: str) -> Iterator[str]:
    """The text is parted only at the end of a word, and only where that changes no token.

    So it stays whole for a tokenizer that puts a space before every text.
    """
    start = 0
    for near in range(STRETCH, len(text) - STRETCH, STRETCH):
        for found in islice(_WORD_END.finditer(text, near, near + STRETCH // 2), _TRIES):
            if _is_clean_break(cut, text, found.start()):
                yield text[start : found.start()]
                start = found.start()
                break
    yield text[start:]


def _is_clean_break(cut: Cutter, text: str, at: int) -> bool:
    sides = [text[max(0, at - _CONTEXT) : at], text[at : at + _CONTEXT]]
    apart = cut(sides)
    joined = cut(["".join(sides)])
    return all(
        np.array_equal(getattr(apart, column), getattr(joined, column))
        for column in ("ids", "starts", "ends", "status")
    )
