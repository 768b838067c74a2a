"""The models that turn a pre-token into tokens: BPE, Unigram, WordPiece and whole words."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

Vocab = Mapping[str, int]
Merge = tuple[str, str]

BYTE_TOKENS = tuple(f"<0x{value:02X}>" for value in range(256))
MAX_ID = 2**24 - 1
"""Ids are limited because several arrays are as long as the highest id."""
NEVER_CHOSEN = -10_000.0
"""The Unigram score of special and byte tokens. It is so low that no ordinary text gets them."""
NEW_PIECE_SCORE = -1.0
"""The Unigram score of a token that is added later. It is high enough to beat the token's parts."""
HIDDEN_KEY = "pieces_without_id"
"""Our own key in a tokenizer.json, which counts the hidden pieces. tokenizers ignores it."""
WHITESPACE_SCORE = -1e9
"""Llama's score for runs of spaces. At this magnitude float32 cannot tell close scores apart."""


@dataclass(frozen=True, kw_only=True)
class TokenModel(ABC):
    """The fields that all models share. The class variables tell which algorithm it is."""

    name: ClassVar[str]
    is_bpe: ClassVar[bool] = False
    is_unigram: ClassVar[bool] = False
    is_wordpiece: ClassVar[bool] = False
    is_whole_words: ClassVar[bool] = False

    vocab: Vocab
    unknown: str | None = None
    byte_fallback: bool = False
    """Whether a character that the vocabulary lacks is encoded as BYTE_TOKENS."""
    merges: Sequence[Merge] = ()
    """BPE's merges, best first."""
    scores: Mapping[str, float] | None = None
    """Unigram's log probabilities, or the scores that rank the pieces of a SentencePiece BPE."""
    prefix: str | None = None
    """The mark of a token that continues a word, such as ##."""
    suffix: str | None = None
    """The mark of a token that ends a word, such as </w>."""
    hidden: Sequence[str] = ()
    """Pieces that the model can produce but that have no id, and so become the unknown token.

    PhoBERT's merges make such pieces.
    """

    @property
    def every_piece(self) -> Vocab:
        """The vocabulary, followed by the hidden pieces under the next ids."""
        if not self.hidden:
            return self.vocab
        first = max(self.vocab.values()) + 1
        return {**self.vocab, **{piece: id_ for id_, piece in enumerate(self.hidden, first)}}

    def _hidden_json(self) -> dict[str, int]:
        return {HIDDEN_KEY: len(self.hidden)} if self.hidden else {}

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Return the "model" object of a tokenizer.json."""

    def with_tokens(
        self, new: Vocab, added: Vocab, merges: Sequence[Merge] | None, first: bool
    ) -> Self:
        """Return a copy with the tokens of `new`. `Definition.with_tokens` has the details.

        The added tokens, `added`, go into the model too. tokenizers numbers added tokens outside
        the model from the model's size, so their ids would move when it grows.
        """
        return replace(self, vocab=_by_id({**self.vocab, **added, **new}))

    def renumbered(self, ids: Vocab) -> Self:
        """Return a copy that has only the tokens of `ids`, with those ids."""
        vocab = {token: ids[token] for token in self.vocab if token in ids}
        merges = [merge for merge in self.merges if {*merge, self.joined(merge)} <= vocab.keys()]
        scores = self.scores and {t: score for t, score in self.scores.items() if t in vocab}
        return replace(self, vocab=vocab, merges=merges, scores=scores)

    def joined(self, merge: Merge) -> str:
        """Return the token that a merge makes: ("a", "##b") makes "ab"."""
        left, right = merge
        return left + right.removeprefix(self.prefix or "")

    def first_invalid_merge(self) -> Merge | None:
        """Find a merge that does not fit the vocabulary, on which tokenizers could abort."""
        known = self.every_piece
        prefix = self.prefix or ""
        for left, right in self.merges:
            is_made = right.startswith(prefix) and left + right[len(prefix) :] in known
            if not (is_made and left in known and right in known):
                return left, right
        return None


@dataclass(frozen=True, kw_only=True)
class BPE(TokenModel):
    name = "bpe"
    is_bpe = True

    fuse_unknown: bool = False
    """Whether a run of unknown characters is one unknown token."""
    ignore_merges: bool = False
    """Whether a pre-token that is in the vocabulary is taken whole, as tiktoken does."""
    dropout: float | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "type": "BPE",
            "dropout": self.dropout,
            "unk_token": self.unknown,
            "continuing_subword_prefix": self.prefix,
            "end_of_word_suffix": self.suffix,
            "fuse_unk": self.fuse_unknown,
            "byte_fallback": self.byte_fallback,
            "ignore_merges": self.ignore_merges,
            "vocab": self.every_piece,
            "merges": self.merges,
            **self._hidden_json(),
        }

    def with_tokens(
        self, new: Vocab, added: Vocab, merges: Sequence[Merge] | None, first: bool
    ) -> Self:
        grown = super().with_tokens(new, added, merges, first)
        if self.scores is not None:
            new_scores = scores_beside(self.scores.values(), len(new), first)
            scores = {**self.scores, **dict(zip(new, new_scores, strict=True))}
            return replace(grown, scores=scores, merges=merges_by_score(scores))
        if merges is None:
            merges = merges_of(new, grown.vocab.keys() - {*BYTE_TOKENS, *added})
        ranked = [*merges, *self.merges] if first else [*self.merges, *merges]
        return replace(grown, merges=ranked)


@dataclass(frozen=True, kw_only=True)
class Unigram(TokenModel):
    name = "unigram"
    is_unigram = True

    def to_json(self) -> dict[str, Any]:
        scores = self.scores or {}
        # A piece's id is its index in the list, so an unused id needs a placeholder piece.
        tokens = tokens_by_id(self.every_piece)
        pieces = [token or f"\0unused{id_}" for id_, token in enumerate(tokens)]
        return {
            "type": "Unigram",
            "unk_id": None if self.unknown is None else self.vocab[self.unknown],
            "vocab": [(piece, scores.get(piece, NEVER_CHOSEN)) for piece in pieces],
            "byte_fallback": self.byte_fallback,
            **self._hidden_json(),
        }

    def with_tokens(
        self, new: Vocab, added: Vocab, merges: Sequence[Merge] | None, first: bool
    ) -> Self:
        scores = {**(self.scores or {}), **dict.fromkeys(new, NEW_PIECE_SCORE)}
        return replace(super().with_tokens(new, added, merges, first), scores=scores)


@dataclass(frozen=True, kw_only=True)
class WordPiece(TokenModel):
    name = "wordpiece"
    is_wordpiece = True

    prefix: str = "##"
    longest_word: int = 100
    """A word with more characters than this becomes the unknown token."""

    def to_json(self) -> dict[str, Any]:
        return {
            "type": "WordPiece",
            "unk_token": self.unknown,
            "continuing_subword_prefix": self.prefix,
            "max_input_chars_per_word": self.longest_word,
            "vocab": self.vocab,
        }


@dataclass(frozen=True, kw_only=True)
class WholeWords(TokenModel):
    name = "wordlevel"
    is_whole_words = True

    def to_json(self) -> dict[str, Any]:
        return {"type": "WordLevel", "vocab": self.vocab, "unk_token": self.unknown}


def numbered(tokens: Iterable[str]) -> dict[str, int]:
    return {token: id_ for id_, token in enumerate(tokens)}


class IdTooHighError(ValueError):
    """A file has an id above MAX_ID. This is raised before an array of that length is made."""


def tokens_by_id(vocab: Vocab) -> list[str]:
    """List the tokens in the order of their ids. An unused id gets the empty string."""
    if (highest := max(vocab.values(), default=-1)) > MAX_ID:
        raise IdTooHighError(highest)
    tokens = [""] * (highest + 1)
    for token, id_ in vocab.items():
        tokens[id_] = token
    return tokens


def _by_id(vocab: Vocab) -> dict[str, int]:
    return dict(sorted(vocab.items(), key=lambda entry: entry[1]))


def merges_of(pieces: Collection[str], known: Container[str] | None = None) -> list[Merge]:
    """List every split of each piece into two `known` pieces, as SentencePiece would merge them.

    >>> merges_of(["a", "b", "ab", "bb", "abb"])
    [('a', 'b'), ('b', 'b'), ('a', 'bb'), ('ab', 'b')]
    """
    known = set(pieces) if known is None else known
    return [
        (left, right)
        for piece in pieces
        for at in range(1, len(piece))
        if (left := piece[:at]) in known and (right := piece[at:]) in known
    ]


def merges_by_score(scores: Mapping[str, float]) -> list[Merge]:
    """Return the merges of a SentencePiece BPE, best first.

    Among equal scores SentencePiece merges the leftmost pair, so Llama's runs of spaces grow from
    the left. To match that, ties go to the longer piece, and then to the longer left part.
    """

    def rank(merge: Merge) -> tuple[float, int, int]:
        piece = merge[0] + merge[1]
        return -scores[piece], -len(piece), -len(merge[0])

    return sorted(merges_of(scores), key=rank)


def scores_beside(scores: Iterable[float], count: int, first: bool) -> list[float]:
    """Return `count` falling scores for new pieces of a SentencePiece BPE.

    They lie below the old `scores`, or above them if `first` is true. No two are equal, because
    sentencepiece and tokenizers break ties differently. They are whole numbers, because
    sentencepiece 0.3 drops the fraction.
    """
    if first:
        return [float(count - rank) for rank in range(count)]
    lowest = min((score for score in scores if score > WHITESPACE_SCORE / 10), default=0)
    return [int(lowest) - 2 - rank for rank in range(count)]
