"""The libraries that run a definition: tokenizers, sentencepiece, or our jieba kernels.

Each is wrapped in a `Backend`, so that ids, offsets and special tokens follow one convention.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, groupby, takewhile
from typing import Any

import numpy as np
import sentencepiece
import tokenizers
from numpy.typing import NDArray
from sentencepiece import sentencepiece_model_pb2 as proto

from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.components import Component
from tokenizer_core.tokenizer.definition import AddedToken, Definition, JiebaSplit
from tokenizer_core.tokenizer.encoding import BatchEncoding, Ids, Offsets, Status
from tokenizer_core.tokenizer.jieba import WordSegmenter, word_segmenter
from tokenizer_core.tokenizer.models import BYTE_TOKENS, WholeWords


@dataclass(frozen=True)
class Slot:
    """One position in a post-processor's template: an input text or a special token."""

    text: int | None
    """The index of the text that goes here, or None for the special token `id`."""
    id: int
    type_id: int


class Backend(ABC):
    """The interface that `Tokenizer` needs from a library."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        model = definition.model
        self._unknown = None if model.unknown is None else definition.vocab.get(model.unknown)
        self._byte_values = np.full(len(definition.tokens), -1, np.int16)
        """By id, the byte that a byte fallback token stands for, or -1 for other tokens."""
        for value, token in enumerate(BYTE_TOKENS):
            if model.byte_fallback and token in definition.vocab:
                self._byte_values[definition.vocab[token]] = value

    @abstractmethod
    def tokenize(self, texts: Sequence[str]) -> BatchEncoding:
        """Tokenize the texts. A special token that is written in one counts as plain text."""

    @abstractmethod
    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        """Return the text of each row. The caller has checked that all ids are in range."""

    @abstractmethod
    def normalize(self, text: str) -> str: ...

    @abstractmethod
    def pre_tokenize(self, text: str) -> list[str]:
        """Return the pre-tokens that the model is given, normalized and in its own alphabet."""

    @abstractmethod
    def tokenize_piece(self, piece: str) -> list[int]:
        """Return the ids that the model alone gives for one pre-token."""

    def template(self, texts: int, add_special_tokens: bool) -> list[Slot]:
        """Return the post-processor's template for a single text (1) or a pair (2)."""
        return [Slot(text, 0, text) for text in range(texts)]

    def ids(self, texts: Sequence[str]) -> Ids:
        """Return the ids without offsets. A subclass overrides this if it has a faster way."""
        batch = self.tokenize(texts)
        return Ids(batch.ids.astype(np.int32), batch.lengths)

    def tokenize_with_specials(self, texts: Sequence[str]) -> BatchEncoding:
        """Tokenize the texts, and read each special token that is written in one as that token.

        As in transformers, the text between two special tokens is encoded by itself.
        """
        splits = [self._special_pattern.split(text) for text in texts]
        plain = self.tokenize([part for parts in splits for part in parts[::2]])
        # This lists the special token after each plain part, and "" after a text's last part.
        following = [name for parts in splits for name in (*parts[1::2], "")]
        widths = np.array([*map(len, following)], np.int64)
        moved = np.cumsum(widths)
        shift = np.repeat(moved - widths, plain.lengths)
        ends = np.cumsum([len(part) for parts in splits for part in parts[::2]]) + moved
        has_one = widths > 0
        at = np.cumsum(plain.lengths)[has_one]
        ids = [self._definition.vocab[name] for name in following if name]
        firsts = np.cumsum([0, *(len(parts) // 2 + 1 for parts in splits)])[:-1]
        return BatchEncoding(
            np.insert(plain.ids, at, ids),
            np.insert(plain.starts + shift, at, (ends - widths)[has_one]),
            np.insert(plain.ends + shift, at, ends[has_one]),
            np.insert(plain.status, at, Status.KNOWN),
            np.add.reduceat(plain.lengths + has_one, firsts),
        )

    @cached_property
    def _special_pattern(self) -> re.Pattern[str]:
        longest_first = sorted(self._definition.specials, key=len, reverse=True)
        return re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")


# tokenizers


class HuggingFaceBackend(Backend):
    """Runs the definition's tokenizer.json in the tokenizers library."""

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        self._library = self._open()
        self._library.encode_special_tokens = True  # No file can hold this setting.

    def _open(self) -> Any:
        library = tokenizers.Tokenizer.from_str(self._definition.to_json())
        # Truncation or padding in the file would alter every figure.
        library.no_truncation()
        library.no_padding()
        return library

    @cached_property
    def _library_with_specials(self) -> Any:
        """A second copy of the tokenizer, since switching the first would affect other threads."""
        return self._open()

    @cached_property
    def _widths(self) -> NDArray[np.int64] | None:
        """The number of characters that start in each token, by id.

        It is None unless the tokens of any text concatenate to exactly that text.
        """
        definition = self._definition
        changes_text = definition.normalizer or definition.pre_tokenizer
        strips = any(token.lstrip or token.rstrip for token in definition.added_tokens)
        has_marks = definition.model.prefix or definition.model.suffix
        is_byte = self._byte_values >= 0
        if changes_text or strips or has_marks or np.count_nonzero(is_byte) < 256:
            return None
        starts_character = self._byte_values & 0xC0 != 0x80
        return np.where(is_byte, starts_character, [len(token) for token in definition.tokens])

    def tokenize(self, texts: Sequence[str]) -> BatchEncoding:
        batch = self._tokenize_by_widths(texts) or self._tokenize_by_offsets(self._library, texts)
        if self._definition.is_only_bytes:
            batch.status[:] = Status.KNOWN
        return batch

    def _tokenize_by_widths(self, texts: Sequence[str]) -> BatchEncoding | None:
        """Compute the offsets from token widths, if possible, which halves the time."""
        if self._widths is None:
            return None
        rows = self._rows(texts)
        ids = np.fromiter(chain.from_iterable(rows), np.int64)
        status = np.where(self._byte_values[ids] >= 0, Status.SPELLED, Status.KNOWN)
        batch = BatchEncoding.tiling(
            ids, self._widths[ids], status.astype(np.int8), [*map(len, rows)]
        )
        # A pretrained Unigram can read the text <0x41> as one byte, which spoils the widths.
        covered = batch.ends[-1] if len(ids) else 0
        return batch if covered == sum(map(len, texts)) else None

    def _tokenize_by_offsets(self, library: Any, texts: Sequence[str]) -> BatchEncoding:
        encodings = library.encode_batch(list(texts), add_special_tokens=False)
        ids = [self._hidden_to_unknown(encoding.ids) for encoding in encodings]
        offsets = [encoding.offsets for encoding in encodings]
        batch = BatchEncoding.of(texts, ids, offsets, self._byte_values, self._unknown)
        if (marker := self._definition.vocab.get("▁")) is not None:
            # A prepended ▁ stands for no text, but the library gives it the next character.
            text = "".join(texts)
            for at in np.flatnonzero(batch.ids == marker).tolist():
                if text[batch.starts[at] : batch.ends[at]].strip().strip("▁"):
                    batch.ends[at] = batch.starts[at]
        return batch

    def _rows(self, texts: Sequence[str]) -> list[list[int]]:
        encodings = self._library.encode_batch_fast(list(texts), add_special_tokens=False)
        return [self._hidden_to_unknown(encoding.ids) for encoding in encodings]

    def _hidden_to_unknown(self, ids: list[int]) -> list[int]:
        """Replace the ids that the library gave to hidden pieces with the unknown token's."""
        if not self._definition.model.hidden:
            return ids
        size = len(self._definition.tokens)
        return [id_ if id_ < size else self._unknown or 0 for id_ in ids]

    def ids(self, texts: Sequence[str]) -> Ids:
        return Ids.of(self._rows(texts))

    def tokenize_with_specials(self, texts: Sequence[str]) -> BatchEncoding:
        return self._tokenize_by_offsets(self._library_with_specials, texts)

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        texts = self._library.decode_batch(rows, skip_special_tokens=False)
        suffix = self._definition.model.suffix
        if suffix and (self._definition.decoder or {}).get("type") == "ByteLevel":
            # CLIP's decoder leaves the suffix in, and transformers then takes it out like this.
            return [text.replace(suffix, " ").strip() for text in texts]
        return texts

    def normalize(self, text: str) -> str:
        normalizer = self._library.normalizer
        return normalizer.normalize_str(text) if normalizer else text

    def pre_tokenize(self, text: str) -> list[str]:
        text = self.normalize(text)
        if self._library.pre_tokenizer is None:
            return [text] if text else []
        return [piece for piece, _ in self._library.pre_tokenizer.pre_tokenize_str(text)]

    def tokenize_piece(self, piece: str) -> list[int]:
        return self._hidden_to_unknown([token.id for token in self._library.model.tokenize(piece)])

    def template(self, texts: int, add_special_tokens: bool) -> list[Slot]:
        if self._definition.post_processor is None:
            return super().template(texts, add_special_tokens)
        probe = self._library.encode(*["a"] * texts, add_special_tokens=add_special_tokens)
        slots: list[Slot] = []
        for slot in map(Slot, probe.sequence_ids, probe.ids, probe.type_ids):
            # A text fills one slot, however many tokens it has.
            if slot.text is None or not slots or slots[-1].text != slot.text:
                slots.append(slot)
        return slots


def template_of(post_processor: Component | None, texts: int) -> list[Slot]:
    """Return a post-processor's template for one or two texts, without loading a vocabulary."""
    model = WholeWords(vocab={"?": 0}, unknown="?")
    backend = HuggingFaceBackend(Definition(model=model, post_processor=post_processor))
    return backend.template(texts, add_special_tokens=True)


def around_text(slots: Sequence[Slot]) -> tuple[list[int], list[int]]:
    """Return the ids before the text in a single text's template, and those after it."""
    before = [slot.id for slot in takewhile(lambda slot: slot.text is None, slots)]
    return before, [slot.id for slot in slots[len(before) + 1 :]]


def ids_around_text(post_processor: Component | None) -> tuple[list[int], list[int]]:
    """Return the ids that a post-processor puts before a single text, and those after it."""
    return around_text(template_of(post_processor, 1))


# sentencepiece

_Piece = proto.ModelProto.SentencePiece
_WORD_CHARACTER = re.compile(r"\w")


class SentencePieceBackend(Backend):
    """Runs a SentencePiece model on the text between the added tokens that the model lacks."""

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        self._model = proto.ModelProto.FromString(definition.source_files.sentencepiece)
        pieces = self._model.pieces
        self._outside_model = []
        """The added tokens that the model does not find by itself."""
        for token in definition.added_tokens:
            is_found = token.id < len(pieces) and pieces[token.id].type == _Piece.USER_DEFINED
            if is_found and token.special:  # The model must not find special tokens in text.
                pieces[token.id].type = _Piece.CONTROL
            if token.special or not is_found:
                self._outside_model.append(token)
        self._library = _processor(self._model)
        self._decoded_by_name = {token.id for token in self._outside_model} - {self._unknown}
        self._decoded_by_name |= {*range(len(pieces), len(definition.tokens))}
        self._symbols = _AddedTokenFinder(
            token for token in self._outside_model if not token.special
        )

    @cached_property
    def _library_after_token(self) -> Any:
        """The model for text that follows an added token, which may get no dummy prefix."""
        if self._definition.pre_tokenizer != components.PREFIX_ONCE:
            return self._library
        model = proto.ModelProto()
        model.CopyFrom(self._model)
        model.normalizer_spec.add_dummy_prefix = False
        return _processor(model)

    @cached_property
    def _symbols_and_specials(self) -> "_AddedTokenFinder":
        return _AddedTokenFinder(self._outside_model)

    @cached_property
    def _as_json(self) -> Backend:
        """The equivalent tokenizer.json, since sentencepiece does not expose its stages."""
        return HuggingFaceBackend(self._definition)

    def tokenize(self, texts: Sequence[str]) -> BatchEncoding:
        return self._tokenize_with(texts, self._symbols)

    def tokenize_with_specials(self, texts: Sequence[str]) -> BatchEncoding:
        return self._tokenize_with(texts, self._symbols_and_specials)

    def _tokenize_with(self, texts: Sequence[str], added: "_AddedTokenFinder") -> BatchEncoding:
        whole = ["" if added.occur_in(text) else text for text in texts]
        encodings = self._library.encode(whole, return_type="offset_mapping")
        ids = [encoding["ids"] for encoding in encodings]
        offsets = [encoding["offsets"] for encoding in encodings]
        for index, text in enumerate(texts):
            if text and not whole[index]:
                ids[index], offsets[index] = self._encode_around_tokens(text, added)
        return BatchEncoding.of(texts, ids, offsets, self._byte_values, self._unknown)

    def _encode_around_tokens(
        self, text: str, added: "_AddedTokenFinder"
    ) -> tuple[list[int], Offsets]:
        ids: list[int] = []
        offsets: Offsets = []
        for start, end, id_ in added.split(text):
            if id_ is None:
                library = self._library_after_token if start else self._library
                encoding = library.encode(text[start:end], return_type="offset_mapping")
                ids += encoding["ids"]
                offsets += ((start + first, start + last) for first, last in encoding["offsets"])
            else:
                ids.append(id_)
                offsets.append((start, end))
        return ids, offsets

    def ids(self, texts: Sequence[str]) -> Ids:
        if any(map(self._symbols.occur_in, texts)):
            return super().ids(texts)
        return Ids.of(self._library.encode(list(texts)))

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        return [self._decode(row) for row in rows]

    def _decode(self, ids: Sequence[int]) -> str:
        parts: list[str] = []
        for is_named, run in groupby(ids, self._decoded_by_name.__contains__):
            if is_named:  # sentencepiece decodes special tokens as nothing, and lacks added ones.
                parts += (self._definition.tokens[id_] for id_ in run)
            else:
                library = self._library_after_token if parts else self._library
                parts.append(library.decode(list(run)))
        return "".join(parts)

    def normalize(self, text: str) -> str:
        return self._as_json.normalize(text)

    def pre_tokenize(self, text: str) -> list[str]:
        return self._as_json.pre_tokenize(text)

    def tokenize_piece(self, piece: str) -> list[int]:
        return self._as_json.tokenize_piece(piece)

    def template(self, texts: int, add_special_tokens: bool) -> list[Slot]:
        return self._as_json.template(texts, add_special_tokens)


def _processor(model: Any) -> Any:
    return sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString())


class _AddedTokenFinder:
    """Finds added tokens as the tokenizers library does: the leftmost, and there the longest."""

    def __init__(self, tokens: Iterable[AddedToken]) -> None:
        self._tokens = {token.content: token for token in tokens}
        longest_first = sorted(self._tokens, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)))

    def occur_in(self, text: str) -> bool:
        return bool(self._tokens and self._pattern.search(text))

    def split(self, text: str) -> Iterator[tuple[int, int, int | None]]:
        """The start, end and id of each token in `text`. The text between them has no id."""
        done = 0
        for match in self._pattern.finditer(text):
            token = self._tokens[match[0]]
            start, end = match.span()
            neighbours = text[max(0, start - 1) : start] + text[end : end + 1]
            if token.single_word and _WORD_CHARACTER.search(neighbours):
                continue
            while token.lstrip and start > done and text[start - 1].isspace():
                start -= 1
            while token.rstrip and text[end : end + 1].isspace():
                end += 1
            if start > done:
                yield done, start, None
            yield start, end, token.id
            done = end
        if done < len(text):
            yield done, len(text), None


# jieba

# For speed, a token is packed into one integer: its width in characters, its status and its id.
_STATUS_SHIFT = 24
_WIDTH_SHIFT = 26
_ID_MASK = (1 << _STATUS_SHIFT) - 1


class JiebaBackend(Backend):
    """Splits text into jieba's words and looks each up, with a fallback to characters and bytes."""

    def __init__(self, definition: Definition, split: JiebaSplit) -> None:
        super().__init__(definition)
        self._split = split
        byte_tokens = BYTE_TOKENS if definition.model.byte_fallback else ()
        self._byte_ids = [definition.vocab[token] for token in byte_tokens]
        not_text = {*definition.specials, *byte_tokens}
        self._word_ids = {t: id_ for t, id_ in definition.vocab.items() if t not in not_text}
        # This gives a token for each normalized character, with its offsets in the original text.
        self._aligner = tokenizers.Tokenizer(tokenizers.models.BPE({"?": 0}, [], unk_token="?"))
        self._aligner.normalizer = split.rules.normalizer

    def tokenize(self, texts: Sequence[str]) -> BatchEncoding:
        normalized = [self.normalize(text) for text in texts]
        words = [self._words(text) for text in normalized]
        tokens_of = cache(self._tokens_of)
        rows = [list(chain.from_iterable(map(tokens_of, each))) for each in words]
        packed = np.fromiter(chain.from_iterable(rows), np.int64)
        status = (packed >> _STATUS_SHIFT & 3).astype(np.int8)
        batch = BatchEncoding.tiling(
            packed & _ID_MASK, packed >> _WIDTH_SHIFT, status, [*map(len, rows)]
        )
        if normalized != list(texts):
            batch = self._in_original(batch, texts, [*map(len, normalized)])
        missing = [word for each in words for word in each if word not in self._word_ids]
        return replace(batch, units=missing)

    def _in_original(
        self, batch: BatchEncoding, texts: Sequence[str], lengths: list[int]
    ) -> BatchEncoding:
        """Map offsets from the normalized texts, which have these lengths, back to `texts`."""
        # Normalization leaves NUL alone, so NUL can separate the texts. Its offsets are dropped.
        offsets = np.array(self._aligner.encode("\0".join(texts)).offsets, np.int64)
        joints = np.cumsum([length + 1 for length in lengths[:-1]], dtype=np.int64) - 1
        shift = np.repeat(np.arange(len(texts)), lengths)
        offsets = np.delete(offsets, joints, axis=0) - shift[:, None]
        return replace(batch, starts=offsets[batch.starts, 0], ends=offsets[batch.ends - 1, 1])

    @cached_property
    def _segmenter(self) -> WordSegmenter:
        """Finding it hashes the user's dictionary, which can take longer than cutting a text."""
        return word_segmenter(self._split.dictionary, self._split.hmm)

    def _words(self, normalized: str) -> list[str]:
        words = []
        for index, part in enumerate(self._split.rules.split(normalized)):
            words += [part] if index % 2 else self._segmenter.cut(part)
        return words

    def _tokens_of(self, word: str) -> list[int]:
        if word in self._word_ids:
            return [_packed(len(word), Status.KNOWN, self._word_ids[word])]
        if not self._byte_ids:
            assert self._unknown is not None
            return [_packed(len(word), Status.LOST, self._unknown)]
        return [
            _packed(0 if index else 1, Status.SPELLED, id_)
            for character in word
            for index, id_ in enumerate(self._fallback_ids(character))
        ]

    def _fallback_ids(self, character: str) -> list[int]:
        if character in self._word_ids:
            return [self._word_ids[character]]
        return [self._byte_ids[value] for value in character.encode()]

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        tokens = self._definition.tokens
        values = {id_: value for value, id_ in enumerate(self._byte_ids)}
        return [
            "".join(
                bytes(map(values.__getitem__, run)).decode(errors="replace")
                if is_byte
                else "".join(map(tokens.__getitem__, run))
                for is_byte, run in groupby(row, values.__contains__)
            )
            for row in rows
        ]

    def normalize(self, text: str) -> str:
        return self._split.rules.normalize(text)

    def pre_tokenize(self, text: str) -> list[str]:
        return self._words(self.normalize(text))

    def tokenize_piece(self, piece: str) -> list[int]:
        return [packed & _ID_MASK for packed in self._tokens_of(piece)]


def _packed(width: int, status: Status, id_: int) -> int:
    return width << _WIDTH_SHIFT | status << _STATUS_SHIFT | id_
