"""Fast encoders that run on our own kernels, and give exactly the ids of the backend.

Each handles one family of definitions. `encoder_for` tries them in turn, and a definition that none
of them fits is left to its backend.
"""

import re
import unicodedata
from abc import ABC, abstractmethod
from codecs import utf_32_le_encode
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from operator import add, itemgetter

import numpy as np
from numpy.typing import NDArray
from tokenizers import normalizers

from tokenizer_core.base.processes import cores
from tokenizer_core.base.unicode import code_points
from tokenizer_core.native import byte_merges, merges, pieces, splits
from tokenizer_core.native.kernels import bound
from tokenizer_core.native.splits import GPT2, LLAMA3, OURS, Split
from tokenizer_core.native.vocabulary import (
    NO_TOKEN,
    NO_TRIE,
    Alphabet,
    Output,
    Trie,
    output_for,
    trie_of,
)
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.components import BYTE_ALPHABET, DUMMY_PREFIX, ESCAPE_SPACES
from tokenizer_core.tokenizer.definition import Definition, JiebaSplit
from tokenizer_core.tokenizer.encoding import SHORT_TEXT, BatchEncoding, Ids, Status
from tokenizer_core.tokenizer.jieba import word_segmenter
from tokenizer_core.tokenizer.models import BPE, BYTE_TOKENS, NEVER_CHOSEN, Merge, Vocab
from tokenizer_core.tokenizer.pre_tokenizer import PATTERN_CLASSES, byte_pattern

_PAGE = 512
_KEPT_BYTES = 4_000_000
"""Arrays that grew larger than this for one long text are not kept for the next."""


def encoder_for(definition: Definition) -> "Encoder | None":
    """Return an encoder that matches the backend on this definition, if there is one."""
    model = definition.model
    is_unusual = model.prefix or model.suffix or model.hidden or getattr(model, "dropout", None)
    if is_unusual or definition.runs_in_sentencepiece:
        return None
    makers = (_word_encoder, _byte_bpe_encoder, _bpe_encoder, _unigram_encoder)
    return next(filter(None, (make(definition) for make in makers)), None)


class Encoder(ABC):
    """The base class. An encoder gives what the backend gives, for the texts that it `accepts`."""

    has_offsets = True
    """Whether `tokenize` may be used. Otherwise only `ids` matches the backend."""

    def __init__(
        self, definition: Definition, spelling: Alphabet, avoided: Iterable[str] = ()
    ) -> None:
        self._spelling = spelling
        marks = [*definition.symbols, *avoided]
        self._avoided = re.compile("|".join(map(re.escape, marks))) if marks else None
        self.accepts_any = not marks
        """Whether `accepts` need not be asked."""
        self._status = np.full(len(definition.tokens), Status.KNOWN, np.int8)
        if not definition.is_only_bytes:
            self._status[spelling.byte_ids] = Status.SPELLED
        if spelling.unknown != NO_TOKEN:
            self._status[spelling.unknown] = Status.LOST

    def accepts(self, text: str) -> bool:
        """Whether it can encode the text. The rare text with an added token needs the backend."""
        return not (self._avoided and self._avoided.search(text))

    def with_same_ids(self, text: str) -> str:
        """For a text that it does not accept, one with the same ids that it does, if possible."""
        return text

    @abstractmethod
    def ids(self, texts: Sequence[str]) -> Ids: ...

    @abstractmethod
    def tokenize(self, texts: Sequence[str]) -> BatchEncoding: ...

    def ids_of(self, text: str) -> list[int]:
        """The ids of one text of at most SHORT_TEXT characters. Most make no arrays for it."""
        return self.ids([text]).ids.tolist()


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


def joined_points(texts: Sequence[str]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Return the code points of the concatenated texts, and the bounds of each text."""
    return code_points("".join(texts)), _bounds_of(texts)


def _bounds_of(parts: Iterable[str | bytes]) -> NDArray[np.int64]:
    return np.fromiter(chain([0], map(len, parts)), np.int64).cumsum()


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
    return Alphabet(table, np.array(byte_ids, np.int32), _unknown_id(definition), fuses)


def _unknown_id(definition: Definition) -> int:
    unknown = definition.model.unknown
    return NO_TOKEN if unknown is None else definition.vocab.get(unknown, NO_TOKEN)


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
    return merges.merges_from(_merge_rows(pairs, vocab), np.array(edges, np.int64).T)


def _merge_rows(pairs: Sequence[Merge], vocab: Vocab) -> NDArray[np.int64]:
    """For each merge, the ids of its two parts and of its result."""
    lefts, rights = ([*map(itemgetter(side), pairs)] for side in (0, 1))
    columns = (lefts, rights, map(add, lefts, rights))
    return np.column_stack([np.fromiter(map(vocab.__getitem__, c), np.int64) for c in columns])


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


# Byte-level BPE

_SPLITS: dict[tuple[str, ...] | None, Split] = {
    (components.GPT2_PATTERN,): Split(GPT2, 0),
    (r"\p{N}", components.GPT2_PATTERN): Split(GPT2, 0, isolates_digits=True),
    (components.LLAMA3_PATTERN,): Split(LLAMA3, 3),
    (components.QWEN2_PATTERN,): Split(LLAMA3, 1),
    **{(byte_pattern(group),): Split(OURS, group) for group in range(1, 11)},
}
"""The pre-tokenizers that the splitting kernel implements, keyed by their patterns."""


def _byte_bpe_encoder(definition: Definition) -> Encoder | None:
    model = definition.model
    if not (isinstance(model, BPE) and definition.is_byte_level):
        return None
    # A pattern after ByteLevel would be matched against the characters that stand for bytes.
    types = [component["type"] for component in components.flattened(definition.pre_tokenizer)]
    split = _SPLITS.get(components.split_patterns(definition.pre_tokenizer))
    if split is None or types.index("ByteLevel") != len(types) - 1:
        return None
    if len(set(definition.vocab.values())) < len(definition.vocab):
        return None  # Two tokens share an id, so an id does not tell its bytes.
    before = [*components.flattened(definition.normalizer)]
    if before not in ([], [components.NFC]):
        return None
    return _ByteBpe(definition, model, split, composes=bool(before))


class _ByteBpe(Encoder):
    def __init__(self, definition: Definition, model: BPE, split: Split, composes: bool) -> None:
        symbols = np.array([model.vocab.get(each, NO_TOKEN) for each in BYTE_ALPHABET], np.int32)
        # SmolLM lacks some control bytes. A text that has one goes to the library.
        lacking = bytes(np.flatnonzero(symbols == NO_TOKEN).tolist())
        self._lacking = re.compile(b"[%s]" % re.escape(lacking)) if lacking else None
        spelling = Alphabet(symbols, np.zeros(0, np.int32), _unknown_id(definition), False)
        # The library applies NFC to an added token too, before it looks for that token.
        composed = [unicodedata.normalize("NFC", symbol) for symbol in definition.symbols]
        super().__init__(definition, spelling, composed if composes else ())
        self._split = split
        self._composes = composes
        self.accepts_any &= not (lacking or composes)
        data, starts, is_bytes = _token_bytes(definition)
        self._sizes = np.diff(starts)
        rows = _merge_rows(model.merges, model.vocab)
        edges = np.full((len(rows), 2), NO_TOKEN, np.int64)
        byte_merges.junctions(data, starts, rows.ravel(), edges.ravel())
        whole = NO_TRIE
        if model.ignore_merges:
            whole = _byte_trie(model.vocab, symbols[data], starts, is_bytes, int(symbols.max()) + 1)
        self._model = byte_merges.ByteModel(merges.merges_from(rows, edges), whole, spelling)
        self._idle: list[_ByteArrays] = []
        """The arrays that no thread is using. Taking one from a list needs no lock."""
        after = components.flattened(definition.post_processor)
        self.has_offsets = not (
            model.byte_fallback or any(component.get("trim_offsets") for component in after)
        )

    def accepts(self, text: str) -> bool:
        if self._lacking and self._lacking.search(text.encode()):
            return False
        return super().accepts(text) and (
            not self._composes or unicodedata.is_normalized("NFC", text)
        )

    def with_same_ids(self, text: str) -> str:
        """Loading the library with a large vocabulary takes longer than encoding megabytes."""
        if not (self._composes and super().accepts(text)):
            return text
        composed = normalizers.NFC().normalize_str(text)
        return composed if self.accepts(composed) else text

    def _arrays(self) -> "_ByteArrays":
        try:
            return self._idle.pop()
        except IndexError:
            return _ByteArrays(self._split, self._model)

    def ids_of(self, text: str) -> list[int]:
        arrays = self._arrays()
        found = arrays.encode_one(text.encode())
        self._idle.append(arrays)
        return found

    def _bytes_and_ids(self, texts: Sequence[str]) -> tuple[bytes, Ids]:
        encoded = [*map(str.encode, texts)]
        data = b"".join(encoded)
        arrays = self._arrays()
        found = arrays.encode(data, _bounds_of(encoded))
        if len(data) <= _KEPT_BYTES and len(self._idle) < cores():
            self._idle.append(arrays)
        return data, found

    def ids(self, texts: Sequence[str]) -> Ids:
        return self._bytes_and_ids(texts)[1]

    def tokenize(self, texts: Sequence[str]) -> BatchEncoding:
        """Each token gets the offsets of all the characters of which it holds a byte."""
        data, (ids, lengths) = self._bytes_and_ids(texts)
        ends = np.cumsum(self._sizes[ids])
        # This counts the characters that have begun, up to each byte.
        begun = np.cumsum(np.frombuffer(data, np.uint8) & 0xC0 != 0x80, dtype=np.int64)
        starts = begun[np.append(0, ends)[:-1]] - 1
        return BatchEncoding(
            ids.astype(np.int64), starts, begun[ends - 1], self._status[ids], lengths
        )


class _ByteArrays:
    """What one thread needs to encode bytes. It is reused, and so its cache fills up."""

    def __init__(self, split: Split, model: byte_merges.ByteModel) -> None:
        self._split = split
        self._model = model
        self._table = PATTERN_CLASSES.covering(np.zeros(0, np.int32))
        self._cache = byte_merges.new_cache()
        self._grow(4 * SHORT_TEXT)

    def _grow(self, size: int) -> None:
        """Pages of memory that are never written cost nothing."""
        self._size = size
        self._data, self._classes = np.empty((2, size + splits.PADDING), np.uint8)
        self._ends, self._ids = np.empty((2, size + splits.PADDING), np.int32)
        self._scratch = byte_merges.Scratch(*merges.cells_for(size), self._cache)
        bounds = np.zeros(2, np.int64)
        calls = self._calls(bounds, np.zeros(1, np.int64))
        self._for_one = self._data.data, bounds.data, *calls, self._ids.data

    def _calls(
        self, bounds: NDArray[np.int64], lengths: NDArray[np.int64]
    ) -> tuple[Callable[[], int], Callable[[], int]]:
        data, ends = self._data, self._ends
        return (
            bound(
                splits.find_pretokens, self._split, data, bounds, self._table, self._classes, ends
            ),
            bound(
                byte_merges.encode,
                self._model,
                data,
                bounds,
                ends,
                self._scratch,
                self._ids,
                lengths,
            ),
        )

    def encode(self, data: bytes, bounds: NDArray[np.int64]) -> Ids:
        if len(data) > self._size:
            self._grow(len(data) + min(len(data) // 4, _KEPT_BYTES))
        self._data.data[: len(data)] = data
        lengths = np.empty(len(bounds) - 1, np.int64)
        split, merge = self._calls(bounds, lengths)
        while (count := split()) < 0:
            _classify_around(self._ends[:-count])
        return Ids(self._ids[: merge()].copy(), lengths)

    def encode_one(self, data: bytes) -> list[int]:
        buffer, bounds, split, merge, ids = self._for_one
        bounds[1] = len(data)
        buffer[: len(data)] = data
        while (count := split()) < 0:
            _classify_around(self._ends[:-count])
        return ids[: merge()].tolist()


def _classify_around(points: NDArray[np.int32]) -> None:
    """Classify whole pages of Unicode. One call for each new character would cost far more."""
    pages = np.unique(points // _PAGE)
    PATTERN_CLASSES.covering((pages[:, None] * _PAGE + np.arange(_PAGE)).astype(np.int32).ravel())


def _token_bytes(
    definition: Definition,
) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.bool_]]:
    """The bytes of all the tokens, where each starts, and whether each character stood for one."""
    points, starts = joined_points(definition.tokens)
    alphabet = code_points("".join(BYTE_ALPHABET))
    values = np.full(alphabet.max() + 2, -1, np.int16)
    values[alphabet] = range(256)
    found = values.take(points, mode="clip")
    return np.pad(found.astype(np.uint8), (0, splits.PADDING)), starts, found >= 0


def _byte_trie(
    vocab: Vocab,
    symbols: NDArray[np.int32],
    starts: NDArray[np.int64],
    is_bytes: NDArray[np.bool_],
    alphabet_size: int,
) -> Trie:
    """Build a trie of the model's tokens that are written wholly in its bytes."""
    symbols = symbols[: len(is_bytes)]
    sizes = np.diff(starts)
    faults = np.diff(np.append(0, np.cumsum(~is_bytes | (symbols == NO_TOKEN)))[starts])
    is_kept = np.zeros(len(sizes), np.bool_)
    is_kept[np.fromiter(vocab.values(), np.int64)] = True
    is_kept &= (faults == 0) & (sizes > 0)
    bounds = np.append(0, np.cumsum(sizes[is_kept]))
    kept = symbols[np.repeat(is_kept, sizes)]
    return trie_of(kept, bounds, np.flatnonzero(is_kept), alphabet_size)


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
