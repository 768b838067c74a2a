"""Encoding a corpus to ids, with an end token only where a record or a file really ends.

Running text arrives in passages of whole lines, which are the unit that is held out. Encoding each
by itself would change the tokens at its edges: GPT-2 tokenizes a blank line differently at the end
of a text, and Llama puts a space before a text. So we move each boundary to the end of a word, and
call the result pieces. A piece that continues a text is encoded after a context of one letter,
whose tokens are then removed. The training side and the held-out side are joined separately.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from tokenizer_core.base.batches import batches
from tokenizer_core.base.processes import map_on_all_cores
from tokenizer_core.corpus.documents import LEAST_LENGTH, RANKS, Batch
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.encoding import Ids
from tokenizer_core.tokenizer.tokenizer import LossFinder, Tokenizer

_BLOCK_CHARACTERS = 190_000
_CONTINUES, _STOPS, _ENDS = range(3)
"""What follows a piece: more of its text, nothing more on its side, or the end token."""
_Piece = tuple[str, str, int, bool, int]
"""A piece's context, text and document id, whether it is held out, and what follows it.

It is a tuple because each record needs one, and making a dataclass takes as long as encoding it.
"""


@dataclass(frozen=True)
class Block:
    """Some encoded pieces. Every array but `ids.ids` has one entry for each piece."""

    ids: Ids
    document_ids: NDArray[np.int64]
    held: NDArray[np.bool_]
    closes: NDArray[np.bool_]
    """Whether the piece is the last of its document on its side."""
    documents: int
    """The number of end tokens in the block."""
    characters: int
    lost: int


@dataclass
class _OpenText:
    """The running text that is being read."""

    document_id: int | None = None
    tails: dict[bool, tuple[str, str]] = field(default_factory=dict)
    """For each side, a context and the text that is waiting to be joined to the next passage."""
    is_held: bool = False
    """The side of the latest passage, which gets the end token."""


@dataclass
class _Part:
    """What a worker made of a part of the corpus, whose edges are joined when it is merged."""

    first: _OpenText | None = None
    heads: dict[bool, str] = field(default_factory=dict)
    """For each side, the text before the first word end of `first`."""
    blocks: list[Block] = field(default_factory=list)
    last: _OpenText = field(default_factory=_OpenText)
    passages: int = 0


class CorpusEncoding:
    """The accumulator that encodes a corpus.

    The one in the main process passes each block to `write`. A worker's has no `write`, and keeps
    its blocks until it is merged.
    """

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
        """The number of records and passages that have been read."""
        return self._part.passages

    def read(self, read: Iterable[Batch]) -> None:
        self._encode_all(chain.from_iterable(map(self._pieces, read)))

    def finish(self) -> None:
        """Encode what is left of the last text."""
        self._encode_all(self._close(_ENDS))

    def fresh(self) -> Self:
        return type(self)(self._tokenizer, self._end, self._holdout, None)

    def summary(self) -> _Part:
        return self._part

    def merge(self, summary: _Part) -> None:
        if (first := summary.first) is None:
            return
        pieces = self._start_text(first.document_id)
        pieces += [self._joined(head, held) for held, head in summary.heads.items()]
        tails = self._part.last.tails
        if first is not summary.last:  # The part has ended that text, and has its end token.
            pieces += self._close(_STOPS)
            tails = {}
        self._encode_all(pieces)
        for block in summary.blocks:
            self._emit(block)
        self._part.last = summary.last
        self._part.last.tails = tails | summary.last.tails
        self._part.passages += summary.passages

    def _pieces(self, batch: Batch) -> Iterator[_Piece]:
        part = self._part
        threshold = self._holdout * RANKS
        start = batch.file_id
        if start != part.last.document_id or part.first is None:
            yield from self._start_text(start)
            part.first = part.first or part.last
        part.passages += len(batch.texts)
        for document_id, text in zip(batch.ids, batch.texts, strict=True):
            held = threshold > 0 and xxh3_64_intdigest(text.encode()) < threshold
            if start is None:
                yield "", text, document_id, held, _ENDS
                continue
            context, boundary = self._boundary_in(text)
            if self._write is None and part.last is part.first and held not in part.heads:
                part.heads[held] = text[:boundary]
            else:
                yield self._joined(text[:boundary], held)
            part.last.tails[held] = (context, text[boundary:])
            part.last.is_held = held

    def _boundary_in(self, passage: str) -> tuple[str, int]:
        """Return the context for the text after the passage's first word end, and that index."""
        for found in self._word_end.finditer(passage):
            if found.lastgroup:
                return self._letter, found.end()
        return "\n", len(passage)

    def _joined(self, head: str, held: bool) -> _Piece:
        """Return the piece that consists of a side's waiting tail and this head."""
        text = self._part.last
        context, tail = text.tails.pop(held, ("", ""))
        return context, tail + head, text.document_id or 0, held, _CONTINUES

    def _start_text(self, document_id: int | None) -> list[_Piece]:
        """Start the text with this id, and return the last pieces of the one before it."""
        if document_id == self._part.last.document_id:
            return []
        pieces = self._close(_ENDS)
        self._part.last = _OpenText(document_id)
        return pieces

    def _close(self, follows: int) -> list[_Piece]:
        text = self._part.last
        return [
            (
                context,
                tail,
                text.document_id or 0,
                held,
                follows if held == text.is_held else _STOPS,
            )
            for held, (context, tail) in text.tails.items()
        ]

    def _encode_all(self, pieces: Iterable[_Piece]) -> None:
        blocks = batches(pieces, lambda piece: len(piece[1]) + LEAST_LENGTH, _BLOCK_CHARACTERS)
        for block in map_on_all_cores(self._encoded, blocks):
            self._emit(block)

    def _emit(self, block: Block) -> None:
        (self._write or self._part.blocks.append)(block)

    def _encoded(self, pieces: list[_Piece]) -> Block:
        contexts, texts, document_ids, held, follows = zip(*pieces, strict=True)
        if any(contexts):
            (ids, lengths), lost = self._in_context(contexts, texts)
        else:
            (ids, lengths), positions = self._losses.encode(list(texts))
            lost = len(positions)
        following = np.array(follows)
        ends = following == _ENDS
        return Block(
            ids=Ids(np.insert(ids, np.cumsum(lengths)[ends], self._end), lengths + ends),
            document_ids=np.array(document_ids, np.int64),
            held=np.array(held, np.bool_),
            closes=following != _CONTINUES,
            documents=int(ends.sum()),
            characters=sum(map(len, texts)),
            lost=lost,
        )

    def _in_context(self, contexts: Iterable[str], texts: Iterable[str]) -> tuple[Ids, int]:
        """Return each text's ids after its context, and the number of lost characters."""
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
    """Return a pattern whose group matches a word's last character, but never within a symbol."""
    if definition.marks_word_ends or definition.model.suffix:
        # Punctuation does not end its words, and PhoBERT takes a line end into the word too.
        word_end = r"(?P<last>\S)(?= )"
    else:
        word_end = r"(?P<last>[^\W_])(?=[ \n，。、；：！？])"
    symbols = [re.escape(symbol) for symbol in definition.symbols if re.search(word_end, symbol)]
    return re.compile("|".join([*symbols, word_end]))


def _known_letter(definition: Definition) -> str:
    """Choose a context that the tokenizer knows, since unknown characters can fuse."""
    if "a" in definition.vocab or definition.model.byte_fallback:
        return "a"
    return next((token for token in definition.tokens if len(token) == 1 and token.isalpha()), "a")
