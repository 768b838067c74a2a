"""Encoding a corpus to ids, with an end token only where a record or a file really ends.

Running text arrives in passages of whole lines, which are the unit that is held out. Encoding each
by itself would change the tokens at its edges: GPT-2 tokenizes a blank line differently at the end
of a text, and Llama puts a space before a text. So we move each boundary to the end of a word, and
call the result pieces. A piece that continues a text is encoded after a context of one letter,
whose tokens are then removed. The training side and the held-out side are joined separately.

A conversation is one piece: the text that the tokenizer's chat template makes of it.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from tokenizer_core.base.batches import batches
from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.base.processes import map_on_all_cores
from tokenizer_core.corpus.conversations import Conversation, Messages
from tokenizer_core.corpus.corpus import Corpus, name_of
from tokenizer_core.corpus.documents import LEAST_LENGTH, RANKS, Batch, first_id
from tokenizer_core.corpus.fields import SURROGATE
from tokenizer_core.tokenizer import chat
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.encoding import Ids
from tokenizer_core.tokenizer.markers import Markers
from tokenizer_core.tokenizer.tokenizer import LossFinder, Tokenizer

_BLOCK_CHARACTERS = 190_000
_CONTINUES, _STOPS, _ENDS = range(3)
"""What follows a piece: more of its text, nothing more on its side, or the end token."""
_Piece = tuple[str, str, int, bool, int]
"""A piece's context, text and document id, whether it is held out, and what follows it.

It is a tuple because each record needs one, and making a dataclass takes as long as encoding it.
"""


class _Rendered(str):
    """A conversation as its chat template writes it, with special tokens that are meant as such."""


@dataclass(frozen=True)
class Block:
    """Some encoded pieces. Every array but `ids.ids` has one entry for each piece."""

    ids: Ids
    document_ids: NDArray[np.int64]
    held: NDArray[np.bool_]
    closes: NDArray[np.bool_]
    """Whether the piece is the last of its document on its side."""
    ends: NDArray[np.bool_]
    """Whether its document ends with the piece, and so with the end token."""
    rendered: NDArray[np.bool_]
    """Whether the piece went through the chat template."""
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
    conversations: int = 0


class CorpusEncoding:
    """The accumulator that encodes a corpus.

    The one in the main process passes each block to `write`. A worker's has no `write`, and keeps
    its blocks until it is merged.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        end: int | None,
        holdout: float,
        allow_special: bool,
        write: Callable[[Block], None] | None,
    ) -> None:
        """With no `end`, the ids are only to be counted: they get no end token, and no `lost`."""
        self._tokenizer = tokenizer
        self._end = end
        self._holdout = holdout
        self._allow_special = allow_special
        self._write = write
        self._word_end = _word_end_pattern(tokenizer.definition)
        self._letter = _known_letter(tokenizer.definition)
        self._losses = LossFinder(tokenizer)
        self._markers = Markers(tokenizer)
        template = chat.default_of(tokenizer.definition.config.chat_template)
        self._renderer = chat.Renderer(template, tokenizer.special_tokens) if template else None
        self._part = _Part()

    @property
    def passages(self) -> int:
        """The number of records and passages that have been read."""
        return self._part.passages

    @property
    def conversations(self) -> int:
        """The number of conversations among them, whether or not there is a template."""
        return self._part.conversations

    @property
    def has_template(self) -> bool:
        return self._renderer is not None

    def read(self, read: Iterable[Batch]) -> None:
        self._encode_all(chain.from_iterable(map(self._pieces, read)))

    def finish(self) -> None:
        """Encode what is left of the last text."""
        self._encode_all(self._close(_ENDS))

    def close(self) -> None:
        """End the process that renders conversations."""
        if self._renderer:
            self._renderer.close()

    def fresh(self) -> Self:
        return type(self)(self._tokenizer, self._end, self._holdout, self._allow_special, None)

    def summary(self) -> _Part:
        self.close()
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
        self._part.conversations += summary.conversations

    def _pieces(self, batch: Batch) -> Iterator[_Piece]:
        part = self._part
        threshold = self._holdout * RANKS
        start = batch.file_id
        if start != part.last.document_id or part.first is None:
            yield from self._start_text(start)
            part.first = part.first or part.last
        part.passages += len(batch.texts)
        texts = batch.texts if start is not None else self._with_template(batch.texts)
        for document_id, text in zip(batch.ids, texts, strict=True):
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

    def _with_template(self, texts: Sequence[str]) -> Sequence[str]:
        """Render the conversations among the texts, if the tokenizer has a template."""
        if Conversation not in set(map(type, texts)):
            return texts
        found = {at: text for at, text in enumerate(texts) if isinstance(text, Conversation)}
        self._part.conversations += len(found)
        if self._renderer is None:
            return texts
        requests = [(self._messages_of(each), each.tools) for each in found.values()]
        texts = list(texts)
        for at, text in zip(found, self._renderer.render(requests), strict=True):
            if isinstance(text, chat.Refusal):
                raise InputError(
                    "The chat template of {name} fails on the conversation that starts {start} "
                    "({reason}). Mend or drop that record. To encode conversations as plain text, "
                    "name their text field ({arg[text_fields]}).",
                    name=self._tokenizer.name,
                    start=repr(texts[at][:60]),
                    reason=text.reason,
                )
            texts[at] = _Rendered(SURROGATE.sub("", text))
        return texts

    def _messages_of(self, conversation: Conversation) -> Messages:
        """What a message spells is plain text, so that no message can end its own turn."""

        def hidden(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: hidden(item) for key, item in value.items()}
            if isinstance(value, list):
                return list(map(hidden, value))
            return self._markers.hidden(value) if isinstance(value, str) else value

        return conversation.messages if self._allow_special else hidden(conversation.messages)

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
        is_rendered = [type(text) is _Rendered for text in texts]
        if any(contexts):
            (ids, lengths), lost = self._in_context(contexts, texts, is_rendered)
        else:
            (ids, lengths), positions = self._encode(list(texts), is_rendered)
            lost = len(positions)
        following = np.array(follows)
        ends = following == _ENDS
        adding = ends & (self._end is not None)
        if any(is_rendered) and self._end is not None:
            end = self._tokenizer.definition.tokens[self._end]
            adding &= [not (type(t) is _Rendered and t.rstrip().endswith(end)) for t in texts]
        return Block(
            ids=Ids(np.insert(ids, np.cumsum(lengths)[adding], self._end or 0), lengths + adding),
            document_ids=np.array(document_ids, np.int64),
            held=np.array(held, np.bool_),
            closes=following != _CONTINUES,
            ends=ends,
            rendered=np.array(is_rendered, np.bool_),
            characters=sum(map(len, texts)),
            lost=lost,
        )

    def _encode(self, texts: list[str], is_rendered: list[bool]) -> tuple[Ids, NDArray[np.int64]]:
        """Return the ids, and the indices of the lost characters in the joined texts."""
        markers = self._markers
        nothing_lost = np.zeros(0, np.int64)
        has_specials = self._allow_special and markers.pattern.search("\n".join(texts))
        if not (has_specials or any(is_rendered)):
            if self._end is None:
                return self._tokenizer.ids_of_block(texts), nothing_lost
            return self._losses.encode(texts)
        pairs = zip(texts, is_rendered, strict=True)
        read = [
            t if is_meant or self._allow_special else markers.hidden(t) for t, is_meant in pairs
        ]
        if self._end is None or self._losses.keeps_all:
            return markers.ids(read), nothing_lost
        return markers.ids(read), self._losses.encode([*map(markers.blanked, texts)])[1]

    def _in_context(
        self, contexts: Iterable[str], texts: Iterable[str], is_rendered: list[bool]
    ) -> tuple[Ids, int]:
        """Return each text's ids after its context, and the number of lost characters."""
        contexts, texts = list(contexts), list(texts)
        alone = sorted(set(contexts))
        given = [*alone, *map(str.__add__, contexts, texts)]
        (ids, lengths), lost = self._encode(given, [False] * len(alone) + is_rendered)
        bounds = [0, *np.cumsum(lengths).tolist()]
        rows = [ids[start:end] for start, end in pairwise(bounds)]
        leads = {context: row.tolist() for context, row in zip(alone, rows, strict=False)}
        kept = []
        for context, text, row in zip(contexts, texts, rows[len(alone) :], strict=True):
            lead = leads[context]
            if row[: len(lead)].tolist() == lead and self._losses.unknown not in lead:
                kept.append(row[len(lead) :])
            else:  # A token holds both the context and some of the text.
                kept.append(self._encode([text], [False])[0].ids)
        if len(lost):
            starts = np.cumsum([0, *map(len, given)])[:-1]
            lost = np.setdiff1d(lost, starts[[*map(bool, [*alone, *contexts])]], assume_unique=True)
        return Ids(np.concatenate(kept), np.fromiter(map(len, kept), np.int64)), len(lost)


def template_notes(tokenizer: Tokenizer, encoding: CorpusEncoding) -> list[Message]:
    if not encoding.conversations or encoding.has_template:
        return []
    return [
        say(
            "{name} has no chat template, so its {count:,} conversations were encoded as plain "
            "text, with no roles.",
            name=tokenizer.name,
            count=encoding.conversations,
        )
    ]


class SourceNames:
    """Tells the source of each piece of a block from its document's id."""

    def __init__(self, corpus: Iterable[str]) -> None:
        of_splits = [name_of(corpus) or "texts"]
        if isinstance(corpus, Corpus):
            of_splits = [file_split.file.source for file_split in corpus.file_splits()]
        self.names = list(dict.fromkeys(of_splits))
        numbers = {name: number for number, name in enumerate(self.names)}
        self._numbers = np.array([numbers[name] for name in of_splits], np.int64)

    def numbers_in(self, block: Block) -> NDArray[np.int64]:
        """Indices into `names`."""
        return self._numbers[np.minimum(block.document_ids // first_id(1), len(self._numbers) - 1)]

    def names_in(self, block: Block) -> list[str]:
        return [self.names[number] for number in self.numbers_in(block).tolist()]


def _word_end_pattern(definition: Definition) -> re.Pattern[str]:
    """Return a pattern whose group matches a word's last character, but never in an added token."""
    if definition.marks_word_ends or definition.model.suffix:
        # Punctuation does not end its words, and PhoBERT takes a line end into the word too.
        word_end = r"(?P<last>\S)(?= )"
    else:
        word_end = r"(?P<last>[^\W_])(?=[ \n，。、；：！？])"
    added = [token.content for token in definition.added_tokens]
    return re.compile(
        "|".join([*(re.escape(t) for t in added if re.search(word_end, t)), word_end])
    )


def _known_letter(definition: Definition) -> str:
    """Choose a context that the tokenizer knows, since unknown characters can fuse."""
    if "a" in definition.vocab or definition.model.byte_fallback:
        return "a"
    return next((token for token in definition.tokens if len(token) == 1 and token.isalpha()), "a")
