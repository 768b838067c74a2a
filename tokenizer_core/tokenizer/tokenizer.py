"""What a tokenizer does, whichever library runs it."""

import threading
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import accumulate, chain, groupby, islice, pairwise, starmap
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.base.processes import map_on_all_cores
from tokenizer_core.base.unicode import code_points
from tokenizer_core.corpus.documents import blocks_of
from tokenizer_core.corpus.fields import checked_text
from tokenizer_core.native.characters import CODE_POINTS
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.backends import (
    Backend,
    HuggingFaceBackend,
    JiebaBackend,
    SentencePieceBackend,
    around_text,
)
from tokenizer_core.tokenizer.components import BYTE_ALPHABET, as_held
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.encoding import (
    BatchEncoding,
    Encoding,
    Ids,
    Span,
    Status,
    ids_in_stretches,
    is_long,
    joins_previous,
    spans_of,
    tokenize_in_stretches,
)
from tokenizer_core.tokenizer.models import BYTE_TOKENS

if TYPE_CHECKING:
    from tokenizer_core.tokenizer.encoders import Encoder


_BLOCK_CHARACTERS = 200_000
"""How much text a library is given at once. Its results take far more memory than ours."""
_LOADED = ("backend", "_router")
_BROKEN_PARITY = say(
    "It needs training again: version 0.1.0's parity training never joined a space to a word, so "
    "it wastes tokens on every language that has spaces, and its Gini misleads."
)
T = TypeVar("T")

WORTH_OUR_ENCODER = 50_000
"""The characters that a call must have. A library finishes fewer before our tables are built."""


_KEEPING_STEPS = ("NFC", "NFKC", "Lowercase", "Prepend", "Metaspace", "ByteLevel", "Digits")
_UNTRIED, _KEPT, _LOST = range(3)


@dataclass(frozen=True)
class Provenance:
    """How one of our tokenizers was trained. It travels with every export."""

    version: str
    corpus: str
    characters: int
    options: dict[str, Any]
    notes: list[Message] = field(default_factory=list)
    steered: list[str] = field(default_factory=list)
    """Hashes of the parallel lines used in training, so that fairness is not measured on them."""
    sampled: int | None = None
    """The number of characters that its longer tokens were learned from, if that was a sample."""
    cleaning: list[str] | None = None
    """The corpus's cleaning rules, without their texts, which may be private. None is unknown."""

    def as_applied(self, specials: Collection[str]) -> Self:
        """Without the options that a family, a kind or parity training replaced with its own."""
        replaced = {"digit_group", "nfkc", "lowercase"} if self.options.get("like") else set()
        if self.steered:
            replaced.add("engine")
        for entry in self.options.get("special_tokens", ()):
            if entry not in specials and entry.partition("=")[2] not in specials:
                replaced.add("special_tokens")
        return replace(self, options={k: v for k, v in self.options.items() if k not in replaced})

    def faults(self, kind: str) -> list[Message]:
        """What is wrong with a tokenizer that an earlier version trained this way."""
        is_broken = kind == "bpe" and self.steered and self.version == "0.1.0"
        return [_BROKEN_PARITY] if is_broken else []


class Router:
    def __init__(self, definition: Definition, library: Callable[[], Backend]) -> None:
        self._definition = definition
        self._library = library
        self._lock = threading.Lock()
        self._encoders: list[Encoder | None] = []

    def tokenize(self, texts: Sequence[str]) -> BatchEncoding:
        runs = self._runs(texts, needs_offsets=True)
        parts = [engine.tokenize(some) for engine, some in runs]
        if len(parts) == 1:
            return parts[0]
        return BatchEncoding.joined(parts, [sum(map(len, some)) for _, some in runs])

    def ids(self, texts: Sequence[str]) -> Ids:
        parts = [engine.ids(some) for engine, some in self._runs(texts, needs_offsets=False)]
        return parts[0] if len(parts) == 1 else Ids.joined(parts)

    def _runs(
        self, texts: Sequence[str], needs_offsets: bool
    ) -> list[tuple["Encoder | Backend", Sequence[str]]]:
        encoder = self._encoder(sum(map(len, texts)))
        if encoder is None or (needs_offsets and not encoder.has_offsets):
            return [(self._library(), texts)]
        runs = groupby(texts, encoder.takes)
        return [(encoder if taken else self._library(), list(some)) for taken, some in runs]

    def _encoder(self, characters: int) -> "Encoder | None":
        with self._lock:
            if not self._encoders and characters >= WORTH_OUR_ENCODER:
                from tokenizer_core.tokenizer.encoders import encoder_for

                self._encoders.append(encoder_for(self._definition))
        return self._encoders[0] if self._encoders and characters else None


class Tokenizer:
    """Runs a `Definition`. Text that spells a special token, such as "<s>", is plain text."""

    def __init__(
        self,
        definition: Definition,
        *,
        kind: str | None = None,
        name: str | None = None,
        provenance: Provenance | None = None,
        merge_counts: Sequence[int] = (),
    ) -> None:
        self._definition = definition
        self.special_tokens = dict(definition.config.roles)
        """From a role, such as "bos", to its token. A change here reaches the exports."""
        self.kind = kind or definition.model_name
        """The recipe that trained it, or else the name of its model."""
        self.name = name or self.kind
        self.provenance = provenance and provenance.as_applied(definition.specials)
        self.merge_counts = merge_counts
        """By id, how often the token's pair stood in the corpus when our own BPE merged it."""

    @property
    def vocab_size(self) -> int:
        return len(self.definition.tokens)

    @property
    def notes(self) -> list[str]:
        """What `load` left out or changed, such as dropout that it turned off."""
        faults = self.provenance.faults(self.kind) if self.provenance else []
        return [*map(str, (*self._definition.source_files.notes, *faults))]

    @property
    def definition(self) -> Definition:
        if self.special_tokens != self._definition.config.roles:
            self._definition = self._definition.with_config(roles=dict(self.special_tokens))
        return self._definition

    @cached_property
    def backend(self) -> Backend:
        """The library that runs it, loaded on first use. It can also normalise and pre-tokenize."""
        if self.definition.jieba:
            return JiebaBackend(self.definition, self.definition.jieba)
        if self.definition.runs_in_sentencepiece:
            return SentencePieceBackend(self.definition)
        return HuggingFaceBackend(self.definition)

    @cached_property
    def _router(self) -> Router:
        # A weak reference, so that a tokenizer's tables are freed as soon as it is dropped.
        tokenizer = weakref.proxy(self)
        return Router(self.definition, lambda: tokenizer.backend)

    def encode(
        self, text: str, add_special_tokens: bool = False, *, allow_special: bool = False
    ) -> Encoding:
        """With `allow_special`, text that spells a special token is that token.

        >>> words.encode("我爱北京天安门").tokens
        ['我', '爱', '北京', '天安门']
        """
        (found,) = self.encode_batch([text], add_special_tokens, allow_special=allow_special)
        return Encoding(found.ids, found.tokens, found.offsets)

    def encode_batch(
        self, texts: Iterable[str], add_special_tokens: bool = False, *, allow_special: bool = False
    ) -> list[Encoding]:
        """What `encode` gives for each text, worked out on all cores.

        >>> [encoding.tokens for encoding in words.encode_batch(["我爱", "北京"])]
        [['我', '爱'], ['北京']]
        """
        if isinstance(texts, str):
            raise InputError("encode_batch takes a list of texts. For one text, use encode.")
        before, after = self.template_ids() if add_special_tokens else ([], [])
        tokens = self.definition.written_tokens

        def encodings_of(block: list[str]) -> list[Encoding]:
            # Offsets take as long again, so a batch works them out only if one is read.
            cuts = cache(lambda: self.tokenize(block, allow_special=allow_special))
            found = cuts() if allow_special or len(block) == 1 else self.ids_of_block(block)

            def field_of(span: slice, start: int, end: int, name: str) -> list[Any]:
                """For the text from `start` to `end`, whose tokens are `span`."""
                if name == "offsets":
                    sides = ((side[span] - start).tolist() for side in (cuts().starts, cuts().ends))
                    pairs = zip(*sides, strict=True)
                    return [*[(0, 0)] * len(before), *pairs, *[(end - start,) * 2] * len(after)]
                ids = found.ids[span].tolist()
                ids = [*before, *ids, *after] if before or after else ids
                return ids if name == "ids" else [tokens[id_] for id_ in ids]

            spans = starmap(slice, pairwise(accumulate(found.lengths.tolist(), initial=0)))
            bounds = pairwise(accumulate(map(len, block), initial=0))
            return [
                Encoding.deferred(partial(field_of, span, *bound))
                for span, bound in zip(spans, bounds, strict=True)
            ]

        return list(chain.from_iterable(_by_block(encodings_of, map(checked_text, texts))))

    def decode(self, ids: Sequence[int]) -> str:
        """Special tokens, the unknown token among them, are written out by name.

        >>> words.decode(words.encode("北京", add_special_tokens=True).ids)
        '<s>北京</s>'
        """
        return self.decode_batch([ids])[0]

    def decode_batch(self, rows: Iterable[Sequence[int]]) -> list[str]:
        """What `decode` gives for each row of ids."""
        checked = [list(map(int, row)) for row in rows]
        size = self.vocab_size
        for row in checked:
            if outside := [id_ for id_ in row if not 0 <= id_ < size]:
                raise InputError(
                    "{id} is not an id of this tokenizer. Its ids run from 0 to {last}.",
                    id=outside[0],
                    last=size - 1,
                )
        return self.backend.decode(checked)

    def token_to_id(self, token: str) -> int | None:
        """None for a token that it lacks.

        >>> words.token_to_id("<s>")
        1
        """
        definition = self.definition
        return definition.vocab.get(as_held(token) if definition.marks_word_ends else token)

    def id_to_token(self, id: int) -> str | None:
        """None for an id that no token has.

        >>> words.id_to_token(1)
        '<s>'
        """
        token = self.definition.tokens[id] if 0 <= id < self.vocab_size else None
        return self.definition.written_tokens[id] if token in self.definition.vocab else None

    def get_vocab(self) -> dict[str, int]:
        """A copy of the vocabulary, special tokens included."""
        written = self.definition.written_tokens
        if not self.definition.marks_word_ends:
            return dict(self.definition.vocab)
        return {written[id_]: id_ for id_ in self.definition.vocab.values()}

    def spans(self, text: str) -> list[Span]:
        """The text in stretches that join up to it, each with the tokens that stand for it."""
        return spans_of(self.tokenize([checked_text(text)]), text)

    def tokenize(self, texts: Sequence[str], *, allow_special: bool = False) -> BatchEncoding:
        """The tokens of some documents as arrays, which is how they are measured."""
        cut = self.backend.tokenize_with_specials if allow_special else self._router.tokenize
        return tokenize_in_stretches(cut, texts) if any(map(is_long, texts)) else cut(texts)

    def id_blocks(self, texts: Iterable[str]) -> Iterator[Ids]:
        """The ids of any number of documents, some at a time, worked out on all cores."""
        return _by_block(self.ids_of_block, texts)

    def ids_of_block(self, block: list[str]) -> Ids:
        router = self._router
        if any(map(is_long, block)):
            return ids_in_stretches(router.tokenize, router.ids, block)
        return router.ids(block)

    def flat_ids(self, texts: Iterable[str]) -> NDArray[np.int32]:
        """The ids of any number of documents, one after another in one array."""
        return Ids.joined(self.id_blocks(texts)).ids

    def template_ids(self) -> tuple[list[int], list[int]]:
        """The ids that go before a text and after it, when special tokens are asked for."""
        vocab = self.definition.vocab
        if template := self.definition.config.template:
            first, last = template.tokens(self.special_tokens)
            return [vocab[token] for token in first], [vocab[token] for token in last]
        return around_text(self.backend.template(1, add_special_tokens=True))

    def __getstate__(self) -> dict[str, Any]:
        """A copy, such as one sent to a cluster, loads its library again."""
        return {name: value for name, value in vars(self).items() if name not in _LOADED}

    def __repr__(self) -> str:
        return f"<Tokenizer {self.name!r}: {self.kind}, {self.vocab_size:,} tokens>"


def _by_block(work: Callable[[list[str]], T], texts: Iterable[str]) -> Iterator[T]:
    """A single block starts no threads."""
    blocks = blocks_of(texts, _BLOCK_CHARACTERS)
    first = list(islice(blocks, 2))
    return map_on_all_cores(work, chain(first, blocks)) if len(first) > 1 else map(work, first)


def lost_characters(
    tokenizer: Tokenizer, texts: Sequence[str], cuts: BatchEncoding
) -> NDArray[np.bool_]:
    """For each character of the joined texts, whether it is under an unknown token or under none.

    Whitespace is not lost, since it still parts the words. Nor is a mark that joined the letter
    before it, or a character that decoding restores.
    """
    text = "".join(texts)
    dropped = cover(cuts, slice(None), len(text)) == 0
    places = np.flatnonzero(dropped)
    points, which = np.unique(code_points(text)[places], return_inverse=True)
    matters = [not (c.isspace() or joins_previous(c)) for c in map(chr, points.tolist())]
    dropped[places] = np.array(matters, np.bool_)[which]
    if dropped.any():
        decoded = tokenizer.backend.decode(cuts.rows())
        differs = [back != sent for back, sent in zip(decoded, texts, strict=True)]
        dropped &= np.repeat(differs, [*map(len, texts)])
    return dropped | (cover(cuts, cuts.status == Status.LOST, len(text)) > 0)


def cover(cuts: BatchEncoding, chosen: NDArray[np.bool_] | slice, length: int) -> NDArray[np.int64]:
    """For each character, how many of the chosen tokens lie over it."""
    opened = np.bincount(cuts.starts[chosen], minlength=length + 1)
    closed = np.bincount(cuts.ends[chosen], minlength=length + 1)
    return np.cumsum(opened - closed)[:length]


class LossFinder:
    """Encodes texts, and works out offsets, which are slow, only where text may have been lost."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        definition = tokenizer.definition
        self.unknown = definition.vocab.get(definition.model.unknown or "", -1)
        """The id of the unknown token, or -1."""
        self._keeps_all = keeps_every_character(definition)
        self._fates = np.full(0 if self._keeps_all else CODE_POINTS, _UNTRIED, np.int8)

    def encode(self, texts: list[str]) -> tuple[Ids, NDArray[np.int64]]:
        """The ids of one block, and where the lost characters are in the joined texts."""
        if self._keeps_all or not self._has_lossy_character("".join(texts)):
            found = self._tokenizer.ids_of_block(texts)
            if self.unknown not in found.ids:
                return found, np.zeros(0, np.int64)
        cuts = self._tokenizer.tokenize(texts)
        lost = np.flatnonzero(lost_characters(self._tokenizer, texts, cuts))
        return Ids(cuts.ids.astype(np.int32), cuts.lengths), lost

    def _has_lossy_character(self, text: str) -> bool:
        """A dropped character leaves no trace in the ids, so each is tried by itself, once."""
        points = code_points(text)
        fates = self._fates[points]
        if len(untried := np.unique(points[fates == _UNTRIED])):
            alone = [*map(chr, untried.tolist())]
            lost = lost_characters(self._tokenizer, alone, self._tokenizer.tokenize(alone))
            self._fates[untried] = np.where(lost, _LOST, _KEPT)
            fates = self._fates[points]
        return _LOST in fates


def keeps_every_character(definition: Definition) -> bool:
    """Whether it has a token for every byte, and no step that could remove text."""
    model = definition.model
    needed = BYTE_ALPHABET if definition.is_byte_level else BYTE_TOKENS
    spells = definition.is_byte_level or model.byte_fallback
    before = [
        *components.flattened(definition.normalizer),
        *components.flattened(definition.pre_tokenizer),
    ]
    return spells and all(map(model.vocab.__contains__, needed)) and all(map(_keeps_text, before))


def _keeps_text(step: components.Component) -> bool:
    if step["type"] == "Split":
        return step["behavior"] != "Removed"
    return bool(step["content"]) if step["type"] == "Replace" else step["type"] in _KEEPING_STEPS
