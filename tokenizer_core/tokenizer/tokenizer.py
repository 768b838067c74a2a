"""`Tokenizer`, which runs a `Definition`, and the detection of text that a tokenizer loses."""

import os
import threading
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import accumulate, chain, groupby, islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.base.processes import map_on_all_cores, on_one_core
from tokenizer_core.base.resources import collector_paused
from tokenizer_core.base.unicode import code_points
from tokenizer_core.corpus.documents import blocks_of, checked_text
from tokenizer_core.native.characters import CODE_POINTS
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.backends import (
    Backend,
    HuggingFaceBackend,
    JiebaBackend,
    SentencePieceBackend,
    around_text,
)
from tokenizer_core.tokenizer.components import BYTE_ALPHABET, as_stored
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.encoding import (
    SHORT_TEXT,
    BatchEncoding,
    Encoding,
    Ids,
    Span,
    Status,
    deferred,
    ids_in_segments,
    is_long,
    joins_previous,
    spans_of,
    tokenize_in_segments,
)
from tokenizer_core.tokenizer.models import BYTE_TOKENS

if TYPE_CHECKING:
    from tokenizer_core.tokenizer.base_encoder import Encoder
    from tokenizer_core.training.recipe import Recipe

T = TypeVar("T")
WORTH_OUR_ENCODER = 50_000
"""The characters that one call, or all the calls for single texts, need before our encoder is
built. A backend is faster on fewer."""
_BLOCK_CHARACTERS = 200_000
"""How much text is encoded in one call. A library's results take far more memory than the text."""
_TEXTS_AT_ONCE = 8192
_WORTH_SHARING = 5_000
_CALL_CHARACTERS = 100
"""What a backend's call for one text costs besides the text, in characters."""
_NOT_COPIED = ("backend", "_router", "_numbers", "recipe")
_BROKEN_PARITY = say(
    "It needs training again: version 0.1.0's parity training never joined a space to a word, so "
    "it wastes tokens on every language that has spaces, and its Gini misleads."
)


@dataclass(frozen=True)
class Provenance:
    """How a tokenizer was trained here. Every export stores it in tokenizer_lab.json."""

    version: str
    corpus: str
    characters: int
    options: dict[str, Any]
    notes: list[Message] = field(default_factory=list)
    steered: list[str] = field(default_factory=list)
    """Hashes of the parallel lines of parity training, so that fairness is not measured on them."""
    sampled: int | None = None
    """If its longer tokens were learned from a sample, the number of characters in that sample."""
    cleaning: list[str] | None = None
    """The names of the corpus's cleaning rules, or None if they are unknown.

    The rules' texts are left out, because they may be private.
    """

    def as_applied(self, specials: Collection[str]) -> Self:
        """Return a copy without the options that the family, kind or parity training overrode."""
        replaced = {"digit_group", "nfkc", "lowercase"} if self.options.get("like") else set()
        if self.steered:
            replaced.add("engine")
        for entry in self.options.get("special_tokens", ()):
            if entry not in specials and entry.partition("=")[2] not in specials:
                replaced.add("special_tokens")
        return replace(self, options={k: v for k, v in self.options.items() if k not in replaced})

    def faults(self, kind: str) -> list[Message]:
        """List the known defects of a tokenizer of this kind from the version that trained it."""
        is_broken = kind == "bpe" and self.steered and self.version == "0.1.0"
        return [_BROKEN_PARITY] if is_broken else []


@dataclass(frozen=True)
class SourceShare:
    name: str
    characters: int
    share: float
    """The fraction of the training that it was given."""


@dataclass(frozen=True)
class TrainingReport:
    """What a training tells its user. It names files and terms, so no export holds it."""

    sources: list[SourceShare] = field(default_factory=list)
    warnings: list[Message] = field(default_factory=list)
    absent_terms: list[str] = field(default_factory=list)
    impossible_terms: list[str] = field(default_factory=list)


class Tokenizer:
    """A trained or pretrained tokenizer. `train` and `load` return one.

    A special token that is written in a text, such as "<s>", is plain text by default.

    Args:
        definition: The model, added tokens, components and configuration to run.
        kind: The kind that it was trained as. By default it is the name of its model.
        name: What tables and reports call it. By default it is the kind.
        provenance: How it was trained, if it was trained here.
        merge_counts: By id, how often a BPE's merged pair occurred in training.

    >>> words.kind, words.special_tokens["eos"]
    ('word', '</s>')
    >>> words.decode(words.encode("我爱北京").ids)
    '我爱北京'
    """

    recipe: "Recipe | None" = None
    """For what `train` returned, the recipe that gives it again."""
    folder: Path | None = None
    """The folder that it was loaded from, which may be a model's."""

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
        """The special token of each role, such as "bos". A role that is set here is exported."""
        self.kind = kind or definition.model_name
        """The kind that it was trained as, or the name of a pretrained tokenizer's model."""
        self.name = name or self.kind
        self.provenance = provenance and provenance.as_applied(definition.specials)
        self.merge_counts = merge_counts
        """By id, how often the token's pair occurred when our own BPE trainer merged it."""
        self.report = TrainingReport()

    def __len__(self) -> int:
        return self.vocab_size

    @property
    def sources(self) -> list[SourceShare]:
        """For one that was just trained, the `name`, `characters` and `share` of each source."""
        return self.report.sources

    @property
    def vocab_size(self) -> int:
        """The number of ids, which is one more than the highest id."""
        return len(self.definition.tokens)

    @property
    def notes(self) -> list[str]:
        """Sentences on what `load` left out or changed, or on what `train` warned of."""
        faults = self.provenance.faults(self.kind) if self.provenance else []
        return [*map(str, (*self._definition.source_files.notes, *faults, *self.report.warnings))]

    @property
    def definition(self) -> Definition:
        """The definition, with any changes that were made to `special_tokens`."""
        if self.special_tokens != self._definition.config.roles:
            self._definition = self._definition.with_config(roles=dict(self.special_tokens))
        return self._definition

    @cached_property
    def backend(self) -> Backend:
        """The library that runs it, loaded on first use. It can also normalize and pre-tokenize."""
        if self.definition.jieba:
            return JiebaBackend(self.definition, self.definition.jieba)
        if self.definition.runs_in_sentencepiece:
            return SentencePieceBackend(self.definition)
        return HuggingFaceBackend(self.definition)

    @cached_property
    def _router(self) -> "_Router":
        # A weak reference avoids a cycle, so the tables are freed as soon as the tokenizer is.
        tokenizer = weakref.proxy(self)
        return _Router(self.definition, lambda: tokenizer.backend)

    def encode(
        self, text: str, add_special_tokens: bool = False, *, allow_special: bool = False
    ) -> Encoding:
        """Tokenize one text.

        Args:
            text: The text.
            add_special_tokens: Whether to put the template's tokens, such as "<s>", around it.
            allow_special: Whether a special token that is written in the text becomes that token.

        Returns:
            An encoding with the lists `ids`, `tokens` and `offsets`. Offsets count code points.

        >>> encoding = words.encode("我爱北京天安门")
        >>> encoding.tokens
        ['我', '爱', '北京', '天安门']
        >>> encoding.offsets
        [(0, 1), (1, 2), (2, 4), (4, 7)]
        >>> words.encode("北京</s>", allow_special=True).tokens
        ['北京', '</s>']
        """
        if allow_special or type(text) is not str or len(text) > SHORT_TEXT:
            return self.encode_batch([text], add_special_tokens, allow_special=allow_special)[0]
        try:
            ids = self._router.ids_of(text)
        except UnicodeEncodeError:
            checked_text(text)
            raise
        if not add_special_tokens:
            return deferred(self._field_of, (text, (), ()), ids)
        before, after = self.template_ids()
        return deferred(self._field_of, (text, before, after), [*before, *ids, *after])

    def _field_of(self, key: tuple[str, Sequence[int], Sequence[int]], name: str) -> list[Any]:
        """The tokens or the offsets of one text, with the ids that stand before and after it."""
        text, before, after = key
        if name == "tokens":
            tokens = self.definition.written_tokens
            return [tokens[id_] for id_ in (*before, *self._router.ids_of(text), *after)]
        (offsets,) = self.tokenize([text]).offsets([text])
        return [*[(0, 0)] * len(before), *offsets, *[(len(text), len(text))] * len(after)]

    def encode_batch(
        self, texts: Iterable[str], add_special_tokens: bool = False, *, allow_special: bool = False
    ) -> list[Encoding]:
        """Tokenize many texts, on all cores.

        Args:
            texts: Any iterable of strings.
            add_special_tokens: Whether to put the template's tokens around each text.
            allow_special: Whether a special token that is written in a text becomes that token.

        Returns:
            What `encode` gives for each text. Tokens and offsets are made when they are first read.

        >>> [encoding.tokens for encoding in words.encode_batch(["我爱", "北京"])]
        [['我', '爱'], ['北京']]
        """
        before, after = self.template_ids() if add_special_tokens else ([], [])
        tokens = self.definition.written_tokens

        def encodings_of(block: list[str]) -> list[Encoding]:
            # Offsets double the time, so a block computes them only when one is read.
            batch = cache(lambda: self.tokenize(block, allow_special=allow_special))
            starts = cache(lambda: [*accumulate(map(len, block), initial=0)])
            found = batch() if allow_special else self.ids_of_block(block)
            bounds = [0, *found.lengths.cumsum().tolist()]

            def field_of(index: int, name: str) -> list[Any]:
                span = slice(bounds[index], bounds[index + 1])
                if name == "tokens":
                    return [tokens[id_] for id_ in (*before, *found.ids[span].tolist(), *after)]
                start, length = starts()[index], len(block[index])
                sides = ((side[span] - start).tolist() for side in (batch().starts, batch().ends))
                pairs = zip(*sides, strict=True)
                return [*[(0, 0)] * len(before), *pairs, *[(length, length)] * len(after)]

            is_many = len(found.ids) > _WORTH_SHARING
            flat = (self._numbers.take(found.ids) if is_many else found.ids).tolist()
            rows = [flat[start:end] for start, end in pairwise(bounds)]
            if before or after:
                rows = [before + row + after for row in rows]
            return list(map(partial(deferred, field_of), range(len(rows)), rows))

        blocks = list(_checked_blocks(texts))  # The caller's own iterator runs with the collector.
        with collector_paused():
            return list(chain.from_iterable(_by_block(encodings_of, iter(blocks))))

    def encode_arrays(
        self, texts: Iterable[str], add_special_tokens: bool = False, *, allow_special: bool = False
    ) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """Tokenize many texts into one array, on all cores. This is the fastest way.

        Args:
            texts: Any iterable of strings.
            add_special_tokens: Whether to put the template's tokens around each text.
            allow_special: Whether a special token that is written in a text becomes that token.

        Returns:
            Two numpy arrays: the ids of all the texts in order, and where each text's ids start.

        >>> ids, starts = words.encode_arrays(["我爱", "北京"])
        >>> [words.decode(row) for row in np.split(ids, starts[1:])]
        ['我爱', '北京']
        """
        before, after = self.template_ids() if add_special_tokens else ([], [])

        def ids_of(block: list[str]) -> Ids:
            if allow_special:
                batch = self.tokenize(block, allow_special=True)
                return Ids(batch.ids.astype(np.int32), batch.lengths).between(before, after)
            return self.ids_of_block(block).between(before, after)

        ids, lengths = Ids.joined(_by_block(ids_of, _checked_blocks(texts)))
        return ids, lengths.cumsum() - lengths

    @cached_property
    def _numbers(self) -> NDArray[Any]:
        """Each id as a Python integer. Lists that share these take a fifth of the memory."""
        return np.arange(self.vocab_size).astype(object)

    def decode(self, ids: Sequence[int], skip_special_tokens: bool = False) -> str:
        """Turn ids back into text.

        Args:
            ids: The ids. One that is out of range raises `InputError`.
            skip_special_tokens: Whether to leave out the special tokens, the unknown one included.

        Returns:
            The text. By default, special tokens are written out by name.

        >>> words.decode(words.encode("北京", add_special_tokens=True).ids)
        '<s>北京</s>'
        """
        return self.decode_batch([ids], skip_special_tokens)[0]

    def decode_batch(
        self, rows: Iterable[Sequence[int]], skip_special_tokens: bool = False
    ) -> list[str]:
        """Turn several rows of ids back into texts.

        Args:
            rows: A sequence of ids for each text.
            skip_special_tokens: Whether to leave out the special tokens.

        Returns:
            What `decode` gives for each row.

        >>> words.decode_batch(encoding.ids for encoding in words.encode_batch(["我爱", "北京"]))
        ['我爱', '北京']
        """
        checked = [list(map(int, row)) for row in rows]
        size = self.vocab_size
        for row in checked:
            if outside := [id_ for id_ in row if not 0 <= id_ < size]:
                raise InputError(
                    "{id} is not an id of this tokenizer. Its ids run from 0 to {last}.",
                    id=outside[0],
                    last=size - 1,
                )
        if skip_special_tokens:
            specials = set(self.definition.specials.values())
            checked = [[id_ for id_ in row if id_ not in specials] for row in checked]
        return self.backend.decode(checked)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the folder that `toklab train` writes, which `load` and transformers open.

        After `train` it holds the recipe too, which may quote private text. To publish, `export`.

        Args:
            folder: The folder. Only the files of an earlier tokenizer in it are replaced.

        >>> bpe.save("my-bpe")
        >>> load("my-bpe").get_vocab() == bpe.get_vocab()
        True
        """
        from tokenizer_core.formats.folder import save

        save(self, Path(folder).expanduser())

    def to_transformers(self) -> Any:
        """Make the tokenizer of transformers that its export would load as.

        Returns:
            What `AutoTokenizer.from_pretrained` gives.

        >>> bpe.to_transformers().encode("北京", add_special_tokens=False) == bpe.encode("北京").ids
        True
        """
        from tokenizer_core.formats.objects import to_transformers

        return to_transformers(self)

    def token_to_id(self, token: str) -> int | None:
        """Look up the id of a token.

        Args:
            token: A token as `encode` and `get_vocab` write it.

        Returns:
            Its id, or None if the vocabulary lacks it.

        >>> words.token_to_id("<s>"), words.token_to_id("no such token")
        (1, None)
        """
        definition = self.definition
        return definition.vocab.get(as_stored(token) if definition.marks_word_ends else token)

    def id_to_token(self, id: int) -> str | None:
        """Look up the token of an id.

        Args:
            id: Any integer.

        Returns:
            Its token, or None if no token has that id.

        >>> words.id_to_token(1), words.id_to_token(-1)
        ('<s>', None)
        """
        token = self.definition.tokens[id] if 0 <= id < self.vocab_size else None
        return self.definition.written_tokens[id] if token in self.definition.vocab else None

    def get_vocab(self) -> dict[str, int]:
        """Copy the vocabulary.

        Returns:
            A dict from every token to its id. Special tokens are included.

        >>> words.get_vocab()["</s>"]
        2
        """
        written = self.definition.written_tokens
        if not self.definition.marks_word_ends:
            return dict(self.definition.vocab)
        return {written[id_]: id_ for id_ in self.definition.vocab.values()}

    def spans(self, text: str) -> list[Span]:
        """Divide a text into the ranges that its tokens stand for.

        Args:
            text: The text.

        Returns:
            Spans that cover the text without gaps, each with `start`, `end`, `ids` and `status`.
            Tokens that share a character share a span. The status is KNOWN, SPELLED (by byte
            fallback) or LOST.

        >>> for span in words.spans("北京龘"):
        ...     print(span.start, span.end, len(span.ids), span.status.name)
        0 2 1 KNOWN
        2 3 3 SPELLED
        """
        return spans_of(self.tokenize([checked_text(text)]), text)

    # The methods below are for the rest of the project, and are not part of the public interface.

    def tokenize(self, texts: Sequence[str], *, allow_special: bool = False) -> BatchEncoding:
        """Tokenize one block of texts into arrays of ids, offsets and statuses."""
        tokenize = self.backend.tokenize_with_specials if allow_special else self._router.tokenize
        return (
            tokenize_in_segments(tokenize, texts) if any(map(is_long, texts)) else tokenize(texts)
        )

    def id_blocks(self, texts: Iterable[str]) -> Iterator[Ids]:
        """Encode any number of texts on all cores, and yield their ids block by block."""
        return _by_block(self.ids_of_block, blocks_of(texts, _BLOCK_CHARACTERS))

    def ids_of_block(self, block: list[str]) -> Ids:
        """Encode one block of texts, without offsets."""
        router = self._router
        if is_long(max(block, key=len, default="")):
            return ids_in_segments(router.tokenize, router.ids, block)
        return router.ids(block)

    def flat_ids(self, texts: Iterable[str]) -> NDArray[np.int32]:
        """Encode any number of texts, and return all their ids in one array."""
        return Ids.joined(self.id_blocks(texts)).ids

    def template_ids(self) -> tuple[list[int], list[int]]:
        """Return the ids that `add_special_tokens` puts before a text, and those after it."""
        vocab = self.definition.vocab
        if template := self.definition.config.template:
            first, last = template.tokens(self.special_tokens)
            return [vocab[token] for token in first], [vocab[token] for token in last]
        return around_text(self.backend.template(1, add_special_tokens=True))

    def __getstate__(self) -> dict[str, Any]:
        """Leave the loaded libraries out of a copy, such as one that is sent to a cluster."""
        return {name: value for name, value in vars(self).items() if name not in _NOT_COPIED}

    def __repr__(self) -> str:
        return f"<Tokenizer {self.name!r}: {self.kind}, {self.vocab_size:,} tokens>"


def _by_block(work: Callable[[list[str]], T], blocks: Iterator[list[str]]) -> Iterator[T]:
    """Apply `work` to the blocks on all cores. A single block starts no threads."""

    def alone(block: list[str]) -> T:
        with on_one_core():  # A long text would start threads of its own.
            return work(block)

    first = list(islice(blocks, 2))
    return map_on_all_cores(alone, chain(first, blocks)) if len(first) > 1 else map(work, first)


def _checked_blocks(texts: Iterable[str]) -> Iterator[list[str]]:
    """A caller's texts in blocks. Python does nothing for each one, unless one is at fault."""
    if isinstance(texts, str):
        raise InputError("This takes a list of texts. For one text, use encode.")
    remaining = iter(texts)
    while some := list(islice(remaining, _TEXTS_AT_ONCE)):
        if set(map(type, some)) != {str}:
            some = [*map(checked_text, some)]
        numbers = np.fromiter(map(len, some), np.int64).cumsum() // _BLOCK_CHARACTERS
        for start, end in pairwise([0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), None]):
            block = some[start:end]
            try:
                if not (joined := "".join(block)).isascii():
                    checked_text(joined)
            except InputError:
                block = [*map(checked_text, block)]  # This names the position within its own text.
            yield block


class _Router:
    """Sends each text to our fast encoder if that can take it, and otherwise to the backend."""

    def __init__(self, definition: Definition, backend: Callable[[], Backend]) -> None:
        self._definition = definition
        self._backend = backend
        self._lock = threading.Lock()
        self._encoders: list[Encoder | None] = []
        """It is empty until an encoder has been looked for, and then holds the result."""
        self._spent = 0
        """The characters of the single texts that the backend has been given."""

    def ids_of(self, text: str) -> list[int]:
        """The ids of one short text."""
        if self._encoders:
            encoder = self._encoders[0]
        else:
            self._spent += len(text) + _CALL_CHARACTERS
            encoder = self._encoder(self._spent)
        if encoder and (encoder.accepts_any or encoder.accepts(text)):
            return encoder.ids_of(text)
        return self._backend().ids([checked_text(text)]).ids.tolist()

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
        """Group consecutive texts by whether the encoder or the backend will run them."""
        encoder = self._encoder(sum(map(len, texts)))
        if encoder is None or (needs_offsets and not encoder.has_offsets):
            return [(self._backend(), texts)]
        if encoder.accepts_any or encoder.accepts("\n".join(texts)):
            return [(encoder, texts)]
        if not needs_offsets:
            texts = [t if encoder.accepts(t) else encoder.with_same_ids(t) for t in texts]
        runs = groupby(texts, encoder.accepts)
        return [(encoder if accepted else self._backend(), list(some)) for accepted, some in runs]

    def _encoder(self, characters: int) -> "Encoder | None":
        with self._lock:
            if not self._encoders and characters >= WORTH_OUR_ENCODER:
                from tokenizer_core.tokenizer.encoders import encoder_for

                self._encoders.append(encoder_for(self._definition))
        return self._encoders[0] if self._encoders and characters else None


# Lost text

_LOSSLESS_COMPONENTS = ("NFC", "NFKC", "Lowercase", "Prepend", "Metaspace", "ByteLevel", "Digits")
_UNTRIED, _KEPT, _LOST = range(3)


def lost_characters(
    tokenizer: Tokenizer, texts: Sequence[str], batch: BatchEncoding
) -> NDArray[np.bool_]:
    """Tell for each character of the concatenated texts whether it is lost.

    A character is lost if an unknown token covers it, or if no token does. There are three
    exceptions to the latter: whitespace, a mark that was composed with the letter before it, and a
    character that decoding restores.
    """
    text = "".join(texts)
    dropped = cover(batch, slice(None), len(text)) == 0
    indices = np.flatnonzero(dropped)
    points, which = np.unique(code_points(text)[indices], return_inverse=True)
    matters = [not (c.isspace() or joins_previous(c)) for c in map(chr, points.tolist())]
    dropped[indices] = np.array(matters, np.bool_)[which]
    if dropped.any():
        decoded = tokenizer.backend.decode(batch.rows())
        differs = [back != sent for back, sent in zip(decoded, texts, strict=True)]
        dropped &= np.repeat(differs, [*map(len, texts)])
    return dropped | (cover(batch, batch.status == Status.LOST, len(text)) > 0)


def cover(
    batch: BatchEncoding, chosen: NDArray[np.bool_] | slice, length: int
) -> NDArray[np.int64]:
    """Count for each character how many of the chosen tokens cover it."""
    opened = np.bincount(batch.starts[chosen], minlength=length + 1)
    closed = np.bincount(batch.ends[chosen], minlength=length + 1)
    return np.cumsum(opened - closed)[:length]


class LossFinder:
    """Encodes texts and finds their lost characters.

    Offsets are slow, so they are computed only for a block that may have lost something.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        definition = tokenizer.definition
        self.unknown = definition.vocab.get(definition.model.unknown or "", -1)
        """The id of the unknown token, or -1."""
        self.keeps_all = keeps_every_character(definition)
        self._outcomes = np.full(0 if self.keeps_all else CODE_POINTS, _UNTRIED, np.int8)

    def encode(self, texts: list[str]) -> tuple[Ids, NDArray[np.int64]]:
        """Return the ids of one block, and the indices of its lost characters."""
        if self.keeps_all or not self._has_lossy_character("".join(texts)):
            found = self._tokenizer.ids_of_block(texts)
            if self.unknown not in found.ids:
                return found, np.zeros(0, np.int64)
        batch = self._tokenizer.tokenize(texts)
        lost = np.flatnonzero(lost_characters(self._tokenizer, texts, batch))
        return Ids(batch.ids.astype(np.int32), batch.lengths), lost

    def _has_lossy_character(self, text: str) -> bool:
        """A dropped character leaves no trace in the ids, so each new one is tried by itself."""
        points = code_points(text)
        outcomes = self._outcomes[points]
        if len(untried := np.unique(points[outcomes == _UNTRIED])):
            alone = [*map(chr, untried.tolist())]
            lost = lost_characters(self._tokenizer, alone, self._tokenizer.tokenize(alone))
            self._outcomes[untried] = np.where(lost, _LOST, _KEPT)
            outcomes = self._outcomes[points]
        return _LOST in outcomes


def keeps_every_character(definition: Definition) -> bool:
    """Whether it has a token for every byte, and no component that could remove text."""
    model = definition.model
    needed = BYTE_ALPHABET if definition.is_byte_level else BYTE_TOKENS
    has_bytes = definition.is_byte_level or model.byte_fallback
    has_every_byte = has_bytes and all(map(model.vocab.__contains__, needed))
    return has_every_byte and all(map(_keeps_text, definition.preprocessing))


def _keeps_text(component: components.Component) -> bool:
    if component["type"] == "Split":
        return component["behavior"] != "Removed"
    if component["type"] == "Replace":
        return bool(component["content"])
    return component["type"] in _LOSSLESS_COMPONENTS
