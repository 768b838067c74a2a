"""Fast encoders that run on our own kernels, and give exactly the ids of the backend.

Each handles one family of definitions. `encoder_for` tries them in turn, and a definition that none
of them fits is left to its backend.
"""

from abc import abstractmethod
from codecs import utf_32_le_encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.base.unicode import code_points
from tokenizer_core.native import merges, pieces
from tokenizer_core.native.vocabulary import (
    NO_TOKEN,
    Alphabet,
    Output,
    Trie,
    output_for,
    trie_of,
)
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.base_encoder import Encoder, joined_points, merge_rows, unknown_id
from tokenizer_core.tokenizer.byte_encoder import byte_bpe_encoder
from tokenizer_core.tokenizer.components import DUMMY_PREFIX, ESCAPE_SPACES
from tokenizer_core.tokenizer.definition import Definition, JiebaSplit
from tokenizer_core.tokenizer.encoding import SHORT_TEXT, BatchEncoding, Ids, Status
from tokenizer_core.tokenizer.jieba import word_segmenter
from tokenizer_core.tokenizer.models import BPE, BYTE_TOKENS, NEVER_CHOSEN, Merge, Vocab


def encoder_for(definition: Definition) -> "Encoder | None":
    """Return an encoder that matches the backend on this definition, if there is one."""
    model = definition.model
    is_unusual = model.prefix or model.suffix or model.hidden or getattr(model, "dropout", None)
    if is_unusual or definition.runs_in_sentencepiece:
        return None
    makers = (_word_encoder, byte_bpe_encoder, _bpe_encoder, _unigram_encoder)
    return next(filter(None, (make(definition) for make in makers)), None)


class _PointEncoder(Encoder):
    """An encoder whose kernel reads code points, and writes where each token ends."""

    @abstractmethod
    def _encode(self, text: NDArray[np.int32], bounds: NDArray[np.int64], output: Output) -> int:
        """Run the kernel on the texts between `bounds`, and return the number of tokens."""

    def _tokens(self, text: NDArray[np.int32], bounds: NDArray[np.int64]) -> Output:
        output = output_for(text, self._spelling)
        size = self._encode(text, bounds, output)
        return Output(output.ids[:size].copy(), output.ends[:size])

    def ids(self, texts: Sequence[str]) -> Ids:
        text, bounds = joined_points(texts)
        ids, ends = self._tokens(text, bounds)
        return Ids(ids, _tokens_between(ends, bounds))

    def tokenize(self, texts: Sequence[str]) -> BatchEncoding:
        text, bounds = joined_points(texts)
        return self._batch_of(self._tokens(text, bounds), bounds)

    def _batch_of(self, tokens: Output, bounds: NDArray[np.int64]) -> BatchEncoding:
        ids, ends = (column.astype(np.int64) for column in tokens)
        starts = np.minimum(np.append(0, ends)[:-1], ends - 1)
        return BatchEncoding(
            ids, starts, ends, self._status[ids], _tokens_between(tokens.ends, bounds)
        )


class _SubwordEncoder(_PointEncoder):
    """One whose kernel needs nothing but the text, and so can be bound to reused arrays."""

    @cached_property
    def _idle(self) -> list[tuple[memoryview, memoryview, Callable[[], int], memoryview]]:
        """The arrays that no thread is using. Taking one from a list needs no lock."""
        return []

    @abstractmethod
    def _bound(
        self, text: NDArray[np.int32], bounds: NDArray[np.int64], output: Output
    ) -> Callable[[], int]: ...

    def ids_of(self, text: str) -> list[int]:
        try:
            arrays = self._idle.pop()
        except IndexError:
            points = np.empty(SHORT_TEXT + 1, np.int32)  # There is room for a dummy prefix.
            whole = np.array([0, len(points)], np.int64)
            output = output_for(points, self._spelling)
            call = self._bound(points, whole, output)
            arrays = points.data.cast("B"), whole.data, call, output.ids.data
        buffer, bounds, encode, ids = arrays
        data, bounds[1] = utf_32_le_encode(text)
        buffer[: len(data)] = data
        found = ids[: encode()].tolist()
        self._idle.append(arrays)
        return found


def _tokens_between(ends: NDArray[np.int32], bounds: NDArray[np.int64]) -> NDArray[np.int64]:
    """Count the tokens of each text, given where the tokens end and where the texts do."""
    return np.diff(np.searchsorted(ends, bounds.astype(np.int32), "right"))


def _covers_unknown(definition: Definition) -> bool:
    """Whether an unknown character always becomes bytes, or always the unknown token."""
    model = definition.model
    if model.byte_fallback:
        return all(token in model.vocab for token in BYTE_TOKENS)
    return model.unknown in model.vocab


def _spelling_of(definition: Definition, symbols: Mapping[str, int], fuses: bool) -> Alphabet:
    """Build the kernels' table of characters. `symbols` gives each character its number."""
    model = definition.model
    points = code_points("".join(symbols))
    table = np.full(points.max(initial=0) + 1, NO_TOKEN, np.int32)
    table[points] = list(symbols.values())
    byte_ids = [model.vocab[token] for token in BYTE_TOKENS if model.byte_fallback]
    return Alphabet(table, np.array(byte_ids, np.int32), unknown_id(definition), fuses)


def _piece_trie(definition: Definition, pieces: Mapping[str, int]) -> tuple[Alphabet, Trie]:
    """Number the characters of the pieces, and build a trie of the pieces over those numbers."""
    text, bounds = joined_points(list(pieces))
    alphabet = np.flatnonzero(np.bincount(text)).tolist()
    spelling = _spelling_of(definition, {chr(c): n for n, c in enumerate(alphabet)}, fuses=True)
    ids = np.fromiter(pieces.values(), np.int64)
    return spelling, trie_of(spelling.symbols[text], bounds, ids, len(alphabet))


# BPE over characters


def _bpe_encoder(definition: Definition) -> Encoder | None:
    model = definition.model
    if not isinstance(model, BPE) or model.ignore_merges or not _covers_unknown(definition):
        return None
    # The kernel cannot apply a merge that involves the unknown token or a byte fallback token.
    stand_ins = {model.unknown, *(BYTE_TOKENS if model.byte_fallback else ())}
    if not all(stand_ins.isdisjoint(map(itemgetter(side), model.merges)) for side in (0, 1)):
        return None
    before = definition.preprocessing
    if not before:
        return _CharacterBpe(definition, model)
    if any(" " in symbol or "▁" in symbol for symbol in definition.symbols):
        return None
    if before in ([ESCAPE_SPACES], [DUMMY_PREFIX, ESCAPE_SPACES], [ESCAPE_SPACES, DUMMY_PREFIX]):
        return _MetaspaceBpe(definition, model, once=False)
    if before == [ESCAPE_SPACES, *components.flattened(components.PREFIX_ONCE)]:
        return _MetaspaceBpe(definition, model, once=False)
    if len(before) == 1 and before[0].get("replacement") == "▁" and before[0].get("split") is False:
        return _MetaspaceBpe(definition, model, once=True)
    return None


def merge_table(pairs: Sequence[Merge], vocab: Vocab) -> merges.Merges:
    """Convert merges to the arrays that the BPE kernel reads."""
    edges = [
        [vocab.get(left[-1:], NO_TOKEN) for left, _ in pairs],
        [vocab.get(right[:1], NO_TOKEN) for _, right in pairs],
    ]
    return merges.merges_from(merge_rows(pairs, vocab), np.array(edges, np.int64).T)


class _CharacterBpe(_SubwordEncoder):
    """A BPE over characters with no normalizer or pre-tokenizer, like those trained here."""

    def __init__(self, definition: Definition, model: BPE) -> None:
        characters = {token: id_ for token, id_ in model.vocab.items() if len(token) == 1}
        super().__init__(definition, _spelling_of(definition, characters, model.fuse_unknown))
        self._merges = merge_table(model.merges, model.vocab)
        has_fallback = bool(model.byte_fallback)
        # A text such as <0x41> could merge into the token of a byte, and be counted as one.
        self.has_offsets = not has_fallback or not any(
            map(set(BYTE_TOKENS).__contains__, map("".join, model.merges))
        )

    def _encode(self, text: NDArray[np.int32], bounds: NDArray[np.int64], output: Output) -> int:
        return merges.encode(self._merges, self._spelling, text, bounds, output)

    def _bound(
        self, text: NDArray[np.int32], bounds: NDArray[np.int64], output: Output
    ) -> Callable[[], int]:
        return merges.bound_encode(self._merges, self._spelling, text, bounds, output)


class _MetaspaceBpe(_CharacterBpe):
    """A BPE that writes spaces as ▁, like Llama 2's.

    With `once`, a text that starts with a space gets no dummy prefix.
    """

    def __init__(self, definition: Definition, model: BPE, once: bool) -> None:
        super().__init__(definition, model)
        self.has_offsets = False
        self._prefix = "▁" if definition.has_dummy_prefix else ""
        self._once = once

    def ids(self, texts: Sequence[str]) -> Ids:
        return super().ids([*map(self._escaped, texts)])

    def ids_of(self, text: str) -> list[int]:
        return super().ids_of(self._escaped(text))

    def _escaped(self, text: str) -> str:
        text = text.replace(" ", "▁")
        return text if not text or (self._once and text[0] == "▁") else self._prefix + text


# Unigram

_UNKNOWN_PENALTY = 10
"""tokenizers scores an unknown character this far below the lowest piece."""


def _unigram_encoder(definition: Definition) -> Encoder | None:
    model = definition.model
    if not model.is_unigram or definition.normalizer or definition.pre_tokenizer:
        return None
    if model.unknown is None or not _covers_unknown(definition) or "" in model.vocab:
        return None
    ids = np.fromiter(model.vocab.values(), np.int64)
    given = model.scores or {}
    scores = np.full(len(definition.tokens), NEVER_CHOSEN)
    scores[ids] = [given.get(piece, NEVER_CHOSEN) for piece in model.vocab]
    # The library may parse a score that is no multiple of 1/64 one bit differently, and so
    # break a tie the other way.
    if ids.max() >= len(ids) or np.any(scores * 64 % 1):
        return None
    return _Unigram(definition, scores, scores[ids].min() - _UNKNOWN_PENALTY)


class _Unigram(_SubwordEncoder):
    def __init__(self, definition: Definition, scores: NDArray[np.float64], unknown: float) -> None:
        spelling, self._trie = _piece_trie(definition, definition.model.vocab)
        # The library has rules of its own for a text that contains one of these strings.
        super().__init__(definition, spelling, [definition.model.unknown or "", "<0x"])
        self._scores = scores
        self._unknown_score = unknown

    def _encode(self, text: NDArray[np.int32], bounds: NDArray[np.int64], output: Output) -> int:
        return self._bound(text, bounds, output)()

    def _bound(
        self, text: NDArray[np.int32], bounds: NDArray[np.int64], output: Output
    ) -> Callable[[], int]:
        return pieces.bound_viterbi(
            self._trie, self._scores, self._unknown_score, self._spelling, text, bounds, output
        )


# jieba's words


def _word_encoder(definition: Definition) -> Encoder | None:
    split = definition.jieba
    if split is None or split.rules.normalizer or not _covers_unknown(definition):
        return None
    return _Words(definition, split)


class _Words(_PointEncoder):
    def __init__(self, definition: Definition, split: JiebaSplit) -> None:
        not_text = {
            "",
            *definition.specials,
            *(BYTE_TOKENS if definition.model.byte_fallback else ()),
        }
        words = {word: id_ for word, id_ in definition.vocab.items() if word not in not_text}
        spelling, self._trie = _piece_trie(definition, words)
        super().__init__(definition, spelling, split.rules.symbols)
        self._cutter = word_segmenter(split.dictionary, split.hmm)

    def _encode(self, text: NDArray[np.int32], bounds: NDArray[np.int64], output: Output) -> int:
        missing = np.zeros(len(text), np.bool_)
        ends = self._cutter.ends(text, bounds)
        return pieces.whole_words(self._trie, self._spelling, text, ends, output, missing)

    def tokenize(self, texts: Sequence[str]) -> BatchEncoding:
        text, bounds = joined_points(texts)
        word_ends = self._cutter.ends(text, bounds)
        missing = np.zeros(len(text), np.bool_)
        output = output_for(text, self._spelling)
        size = pieces.whole_words(self._trie, self._spelling, text, word_ends, output, missing)
        batch = self._batch_of(Output(output.ids[:size], output.ends[:size]), bounds)
        status = np.maximum(batch.status, missing[batch.starts] * np.int8(Status.SPELLED))
        edges = np.flatnonzero(np.append(True, word_ends))
        lacking = np.flatnonzero(missing[edges[:-1]])
        joined = "".join(texts)
        spans = zip(edges[lacking].tolist(), edges[lacking + 1].tolist(), strict=True)
        return replace(batch, status=status, units=[joined[start:end] for start, end in spans])
