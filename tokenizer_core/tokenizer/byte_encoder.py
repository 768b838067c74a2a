"""The fast encoder for a byte-level BPE, such as GPT-2's, Llama 3's, Qwen's or our own."""

import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import normalizers

from tokenizer_core.base.processes import cores
from tokenizer_core.base.unicode import code_points
from tokenizer_core.native import byte_merges, merges, splits
from tokenizer_core.native.kernels import bound
from tokenizer_core.native.splits import GPT2, LLAMA3, OURS, Split
from tokenizer_core.native.vocabulary import (
    NO_TOKEN,
    NO_TRIE,
    Alphabet,
    Trie,
    trie_of,
)
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.base_encoder import (
    Encoder,
    bounds_of,
    joined_points,
    merge_rows,
    unknown_id,
)
from tokenizer_core.tokenizer.components import BYTE_ALPHABET
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.encoding import SHORT_TEXT, BatchEncoding, Ids
from tokenizer_core.tokenizer.models import BPE, Vocab
from tokenizer_core.tokenizer.pre_tokenizer import PATTERN_CLASSES, byte_pattern

_PAGE = 512
_KEPT_BYTES = 4_000_000
"""Arrays that grew larger than this for one long text are not kept for the next."""
_SPLITS: dict[tuple[str, ...] | None, Split] = {
    (components.GPT2_PATTERN,): Split(GPT2, 0),
    (r"\p{N}", components.GPT2_PATTERN): Split(GPT2, 0, isolates_digits=True),
    (components.LLAMA3_PATTERN,): Split(LLAMA3, 3),
    (components.QWEN2_PATTERN,): Split(LLAMA3, 1),
    **{(byte_pattern(group),): Split(OURS, group) for group in range(1, 11)},
}
"""The pre-tokenizers that the splitting kernel implements, keyed by their patterns."""


def byte_bpe_encoder(definition: Definition) -> Encoder | None:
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
        spelling = Alphabet(symbols, np.zeros(0, np.int32), unknown_id(definition), False)
        # The library applies NFC to an added token too, before it looks for that token.
        composed = [unicodedata.normalize("NFC", symbol) for symbol in definition.symbols]
        super().__init__(definition, spelling, composed if composes else ())
        self._split = split
        self._composes = composes
        self.accepts_any &= not (lacking or composes)
        data, starts, is_bytes = _token_bytes(definition)
        self._sizes = np.diff(starts)
        rows = merge_rows(model.merges, model.vocab)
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
        found = arrays.encode(data, bounds_of(encoded))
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
