"""A corpus to ids, with an end token only where a record or a file ends.

Running text arrives in passages of whole lines, which are what is held out. Encoding each by itself
would change the tokens at its edges: GPT-2 cuts "\\n\\n" otherwise at the end of a text, and Llama
puts a space before one. So the passages of a text are joined and parted again at the end of a word,
and each later piece is encoded after a letter, whose tokens are then taken off.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from tokenizer_core.base.processes import batches, map_on_all_cores
from tokenizer_core.corpus.documents import LEAST_LENGTH, RANKS, Batch
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.encoding import Ids
from tokenizer_core.tokenizer.tokenizer import LossFinder, Tokenizer

_BLOCK_CHARACTERS = 190_000
_GOES_ON, _STOPS, _ENDS = range(3)
"""What follows a piece: more of its text; nothing on this side of the hold-out; the end token."""
_Piece = tuple[str, str, int, bool, int]
"""Its context, its text, its place, whether it is held out, and what follows it.

There is one for each record, and a dataclass would take as long to make as the record to encode.
"""


@dataclass(frozen=True)
class Block:
    """Some encoded pieces. Each array but `ids.ids` has an entry for each."""

    ids: Ids
    places: NDArray[np.int64]
    held: NDArray[np.bool_]
    closes: NDArray[np.bool_]
    """Whether the piece is the last that its side has of its document."""
    documents: int
    """How many end tokens it has."""
    characters: int
    lost: int


@dataclass
class _OpenText:
    """The running text that is being read."""

    place: int | None = None
    tails: dict[bool, tuple[str, str]] = field(default_factory=dict)
    """For each side, a context and the text that waits for the start of its next passage."""
    is_held: bool = False
    """The side of the latest passage, which gets the end token."""


@dataclass
class _Part:
    """What a worker made of a part of the corpus. Only the whole can join it to its neighbours."""

    first: _OpenText | None = None
    heads: dict[bool, str] = field(default_factory=dict)
    """For each side, the text before the first word end of `first`."""
    blocks: list[Block] = field(default_factory=list)
    last: _OpenText = field(default_factory=_OpenText)
    passages: int = 0


class CorpusEncoding:
    """The fold that encodes. The whole writes each block; a part keeps its own for the whole."""

    def __init__(
        self, tokenizer: Tokenizer, end: int, holdout: float, write: Callable[[Block], None] | None
    ) -> None:
        self._tokenizer = tokenizer
        self._end = end
        self._holdout = holdout
        self._write = write
        self._word_end = _word_end_pattern(tokenizer.definition)
        self._letter = _known_letter(tokenizer.definition)
        self._losses = LossFinder(tokenizer)
        self._part = _Part()

    @property
    def passages(self) -> int:
        """How many records and passages there were to hold some out of."""
        return self._part.passages

    def read(self, read: Iterable[Batch]) -> None:
        self._encode_all(chain.from_iterable(map(self._pieces, read)))

    def finish(self) -> None:
        self._encode_all(self._close(_ENDS))

    def fresh(self) -> Self:
        return type(self)(self._tokenizer, self._end, self._holdout, None)

    def summary(self) -> _Part:
        return self._part

    def merge(self, summary: _Part) -> None:
        if (first := summary.first) is None:
            return
        pieces = self._go_to(first.place)
        pieces += [self._joined(head, held) for held, head in summary.heads.items()]
        tails = self._part.last.tails
        if first is not summary.last:  # It ended in the part, which wrote its end token.
            pieces += self._close(_STOPS)
            tails = {}
        self._encode_all(pieces)
        for block in summary.blocks:
            self._take(block)
        self._part.last = summary.last
        self._part.last.tails = tails | summary.last.tails
        self._part.passages += summary.passages

    def _pieces(self, batch: Batch) -> Iterator[_Piece]:
        part = self._part
        threshold = self._holdout * RANKS
        start = batch.file_id
        if start != part.last.place or part.first is None:
            yield from self._go_to(start)
            part.first = part.first or part.last
        part.passages += len(batch.texts)
        for place, text in zip(batch.ids, batch.texts, strict=True):
            held = threshold > 0 and xxh3_64_intdigest(text.encode()) < threshold
            if start is None:
                yield "", text, place, held, _ENDS
                continue
            context, seam = self._seam_in(text)
            if self._write is None and part.last is part.first and held not in part.heads:
                part.heads[held] = text[:seam]
            else:
                yield self._joined(text[:seam], held)
            part.last.tails[held] = (context, text[seam:])
            part.last.is_held = held

    def _seam_in(self, passage: str) -> tuple[str, int]:
        """Where to part it, and the context for what follows."""
        for found in self._word_end.finditer(passage):
            if found.lastgroup:
                return self._letter, found.end()
        return "\n", len(passage)

    def _joined(self, head: str, held: bool) -> _Piece:
        text = self._part.last
        context, tail = text.tails.pop(held, ("", ""))
        return context, tail + head, text.place or 0, held, _GOES_ON

    def _go_to(self, place: int | None) -> list[_Piece]:
        """Open the text that starts at `place`, and end the one before it."""
        if place == self._part.last.place:
            return []
        pieces = self._close(_ENDS)
        self._part.last = _OpenText(place)
        return pieces

    def _close(self, follows: int) -> list[_Piece]:
        text = self._part.last
        return [
            (context, tail, text.place or 0, held, follows if held == text.is_held else _STOPS)
            for held, (context, tail) in text.tails.items()
        ]

    def _encode_all(self, pieces: Iterable[_Piece]) -> None:
        blocks = batches(pieces, lambda piece: len(piece[1]) + LEAST_LENGTH, _BLOCK_CHARACTERS)
        for block in map_on_all_cores(self._encoded, blocks):
            self._take(block)

    def _take(self, block: Block) -> None:
        (self._write or self._part.blocks.append)(block)

    def _encoded(self, pieces: list[_Piece]) -> Block:
        contexts, texts, places, held, follows = zip(*pieces, strict=True)
        if any(contexts):
            (ids, lengths), lost = self._in_context(contexts, texts)
        else:
            (ids, lengths), positions = self._losses.encode(list(texts))
            lost = len(positions)
        following = np.array(follows)
        ends = following == _ENDS
        return Block(
            ids=Ids(np.insert(ids, np.cumsum(lengths)[ends], self._end), lengths + ends),
            places=np.array(places, np.int64),
            held=np.array(held, np.bool_),
            closes=following != _GOES_ON,
            documents=int(ends.sum()),
            characters=sum(map(len, texts)),
            lost=lost,
        )

    def _in_context(self, contexts: Iterable[str], texts: Iterable[str]) -> tuple[Ids, int]:
        """The ids that each text has after its context, and how many characters are lost."""
        contexts, texts = list(contexts), list(texts)
        alone = sorted(set(contexts))
        given = [*alone, *map(str.__add__, contexts, texts)]
        (ids, lengths), lost = self._losses.encode(given)
        bounds = [0, *np.cumsum(lengths).tolist()]
        rows = [ids[start:end] for start, end in pairwise(bounds)]
        leads = {context: row.tolist() for context, row in zip(alone, rows, strict=False)}
        kept = []
        for context, text, row in zip(contexts, texts, rows[len(alone) :], strict=True):
            lead = leads[context]
            if row[: len(lead)].tolist() == lead and self._losses.unknown not in lead:
                kept.append(row[len(lead) :])
            else:  # A token holds both the context and some of the text.
                kept.append(self._tokenizer.flat_ids([text]))
        if len(lost):
            starts = np.cumsum([0, *map(len, given)])[:-1]
            lost = np.setdiff1d(lost, starts[[*map(bool, [*alone, *contexts])]], assume_unique=True)
        return Ids(np.concatenate(kept), np.fromiter(map(len, kept), np.int64)), len(lost)


def _word_end_pattern(definition: Definition) -> re.Pattern[str]:
    """Its one group matches a word's last character. A symbol matches first, and so stays whole."""
    if definition.marks_word_ends or definition.model.suffix:
        # Punctuation does not end its words, and PhoBERT takes a line end into the word too.
        word_end = r"(?P<last>\S)(?= )"
    else:
        word_end = r"(?P<last>[^\W_])(?=[ \n，。、；：！？])"
    symbols = [re.escape(symbol) for symbol in definition.symbols if re.search(word_end, symbol)]
    return re.compile("|".join([*symbols, word_end]))


def _known_letter(definition: Definition) -> str:
    """An unknown letter could share its unknown token with the text after it."""
    if "a" in definition.vocab or definition.model.byte_fallback:
        return "a"
    return next((token for token in definition.tokens if len(token) == 1 and token.isalpha()), "a")
