"""The libraries that run a definition: tokenizers, sentencepiece, or our jieba kernels.

Tokens that were added beside the model are found first, and the model cuts the text between them.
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
from tokenizer_core.tokenizer.jieba import word_cutter
from tokenizer_core.tokenizer.models import BYTE_TOKENS, WholeWords

_Piece = proto.ModelProto.SentencePiece
_WORD_CHARACTER = re.compile(r"\w")

# A token travels as one number, which holds its width in characters, its status and its id.
_STATUS_SHIFT = 24
_WIDTH_SHIFT = 26
_ID_MASK = (1 << _STATUS_SHIFT) - 1


@dataclass(frozen=True)
class Slot:
    """One place in the template that is filled for a text or a pair of texts."""

    text: int | None
    """Which text goes here, or None for the special token `id`."""
    id: int
    type_id: int


class Backend(ABC):
    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        model = definition.model
        self._unknown = None if model.unknown is None else definition.vocab.get(model.unknown)
        self._byte_values = np.full(len(definition.tokens), -1, np.int16)
        """By id, the byte that a fallback token spells, or -1."""
        for value, token in enumerate(BYTE_TOKENS):
            if model.byte_fallback and token in definition.vocab:
                self._byte_values[definition.vocab[token]] = value

    @abstractmethod
    def tokenize(self, texts: Sequence[str]) -> BatchEncoding: ...

    @abstractmethod
    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        """The ids must be those of the vocabulary."""

    @abstractmethod
    def normalize(self, text: str) -> str: ...

    @abstractmethod
    def pre_tokenize(self, text: str) -> list[str]:
        """The pieces that the model is given, normalised and written as its tokens are."""

    @abstractmethod
    def tokenize_piece(self, piece: str) -> list[int]:
        """The ids that the model alone gives for one such piece."""

    def template(self, texts: int, add_special_tokens: bool) -> list[Slot]:
        """What the post-processor makes of that many texts."""
        return [Slot(text, 0, text) for text in range(texts)]

    def ids(self, texts: Sequence[str]) -> Ids:
        """A library may have a faster way than that with offsets."""
        cuts = self.tokenize(texts)
        return Ids(cuts.ids.astype(np.int32), cuts.lengths)

    def tokenize_with_specials(self, texts: Sequence[str]) -> BatchEncoding:
        """As in transformers, the text between two special tokens is encoded by itself."""
        splits = [self._special_pattern.split(text) for text in texts]
        plain = self.tokenize([part for parts in splits for part in parts[::2]])
        # For each plain part, the special token after it. A text's last part has none.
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


class HuggingFaceBackend(Backend):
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
    def _reading_specials(self) -> Any:
        """A second copy, because switching the first would disturb the other threads."""
        return self._open()

    @cached_property
    def _widths(self) -> NDArray[np.int64] | None:
        """By id, how many characters start in a token, if the tokens join up to the text."""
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
        cuts = self._cut_by_widths(texts) or self._cut_by_offsets(self._library, texts)
        if self._definition.is_only_bytes:
            cuts.status[:] = Status.KNOWN
        return cuts

    def _cut_by_widths(self, texts: Sequence[str]) -> BatchEncoding | None:
        """The fast way, where it works: the library's offsets cost as much again as its ids."""
        if self._widths is None:
            return None
        rows = self._rows(texts)
        ids = np.fromiter(chain.from_iterable(rows), np.int64)
        status = np.where(self._byte_values[ids] >= 0, Status.SPELLED, Status.KNOWN)
        cuts = BatchEncoding.tiling(
            ids, self._widths[ids], status.astype(np.int8), [*map(len, rows)]
        )
        # A foreign Unigram can take the text <0x41> for one byte, and so not cover the text.
        covered = cuts.ends[-1] if len(ids) else 0
        return cuts if covered == sum(map(len, texts)) else None

    def _cut_by_offsets(self, library: Any, texts: Sequence[str]) -> BatchEncoding:
        encodings = library.encode_batch(list(texts), add_special_tokens=False)
        ids = [self._known(encoding.ids) for encoding in encodings]
        offsets = [encoding.offsets for encoding in encodings]
        cuts = BatchEncoding.of(texts, ids, offsets, self._byte_values, self._unknown)
        if (marker := self._definition.vocab.get("▁")) is not None:
            # A ▁ that is put before a word stands for no text, but gets the first character.
            text = "".join(texts)
            for at in np.flatnonzero(cuts.ids == marker).tolist():
                if text[cuts.starts[at] : cuts.ends[at]].strip().strip("▁"):
                    cuts.ends[at] = cuts.starts[at]
        return cuts

    def _rows(self, texts: Sequence[str]) -> list[list[int]]:
        encodings = self._library.encode_batch_fast(list(texts), add_special_tokens=False)
        return [self._known(encoding.ids) for encoding in encodings]

    def _known(self, ids: list[int]) -> list[int]:
        """The library numbers the hidden pieces too."""
        if not self._definition.model.hidden:
            return ids
        size = len(self._definition.tokens)
        return [id_ if id_ < size else self._unknown or 0 for id_ in ids]

    def ids(self, texts: Sequence[str]) -> Ids:
        return Ids.of(self._rows(texts))

    def tokenize_with_specials(self, texts: Sequence[str]) -> BatchEncoding:
        return self._cut_by_offsets(self._reading_specials, texts)

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        return self._library.decode_batch(rows, skip_special_tokens=False)

    def normalize(self, text: str) -> str:
        normalizer = self._library.normalizer
        return normalizer.normalize_str(text) if normalizer else text

    def pre_tokenize(self, text: str) -> list[str]:
        text = self.normalize(text)
        if self._library.pre_tokenizer is None:
            return [text] if text else []
        return [piece for piece, _ in self._library.pre_tokenizer.pre_tokenize_str(text)]

    def tokenize_piece(self, piece: str) -> list[int]:
        return self._known([token.id for token in self._library.model.tokenize(piece)])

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
    """What a post-processor makes of that many texts, found without loading a vocabulary."""
    model = WholeWords(vocab={"?": 0}, unknown="?")
    backend = HuggingFaceBackend(Definition(model=model, post_processor=post_processor))
    return backend.template(texts, add_special_tokens=True)


def around_text(slots: Sequence[Slot]) -> tuple[list[int], list[int]]:
    """The ids before the text of a template for one text, and those after it."""
    before = [slot.id for slot in takewhile(lambda slot: slot.text is None, slots)]
    return before, [slot.id for slot in slots[len(before) + 1 :]]


class _AddedTokens:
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


class SentencePieceBackend(Backend):
    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        self._model = proto.ModelProto.FromString(definition.source_files.sentencepiece)
        pieces = self._model.pieces
        self._beside = []
        """The added tokens that the model does not find by itself."""
        for token in definition.added_tokens:
            is_found = token.id < len(pieces) and pieces[token.id].type == _Piece.USER_DEFINED
            if is_found and token.special:  # Text that spells a special token is plain text.
                pieces[token.id].type = _Piece.CONTROL
            if token.special or not is_found:
                self._beside.append(token)
        self._library = _processor(self._model)
        self._named = {token.id for token in self._beside} - {self._unknown}
        self._named |= {*range(len(pieces), len(definition.tokens))}
        self._symbols = _AddedTokens(token for token in self._beside if not token.special)

    @cached_property
    def _after_a_token(self) -> Any:
        """The library for text that follows an added token."""
        if self._definition.pre_tokenizer != components.PREFIX_ONCE:
            return self._library
        model = proto.ModelProto()
        model.CopyFrom(self._model)
        model.normalizer_spec.add_dummy_prefix = False
        return _processor(model)

    @cached_property
    def _symbols_and_specials(self) -> _AddedTokens:
        return _AddedTokens(self._beside)

    @cached_property
    def _stages(self) -> Backend:
        """sentencepiece does not show its stages, so they are those of the tokenizer.json."""
        return HuggingFaceBackend(self._definition)

    def tokenize(self, texts: Sequence[str]) -> BatchEncoding:
        return self._cut(texts, self._symbols)

    def tokenize_with_specials(self, texts: Sequence[str]) -> BatchEncoding:
        return self._cut(texts, self._symbols_and_specials)

    def _cut(self, texts: Sequence[str], added: _AddedTokens) -> BatchEncoding:
        whole = ["" if added.occur_in(text) else text for text in texts]
        encodings = self._library.encode(whole, return_type="offset_mapping")
        ids = [encoding["ids"] for encoding in encodings]
        offsets = [encoding["offsets"] for encoding in encodings]
        for place, text in enumerate(texts):
            if text and not whole[place]:
                ids[place], offsets[place] = self._around_tokens(text, added)
        return BatchEncoding.of(texts, ids, offsets, self._byte_values, self._unknown)

    def _around_tokens(self, text: str, added: _AddedTokens) -> tuple[list[int], Offsets]:
        ids: list[int] = []
        offsets: Offsets = []
        for start, end, id_ in added.split(text):
            if id_ is None:
                library = self._after_a_token if start else self._library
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
        for is_named, run in groupby(ids, self._named.__contains__):
            if is_named:  # The library writes nothing for a special token, and lacks the others.
                parts += (self._definition.tokens[id_] for id_ in run)
            else:
                library = self._after_a_token if parts else self._library
                parts.append(library.decode(list(run)))
        return "".join(parts)

    def normalize(self, text: str) -> str:
        return self._stages.normalize(text)

    def pre_tokenize(self, text: str) -> list[str]:
        return self._stages.pre_tokenize(text)

    def tokenize_piece(self, piece: str) -> list[int]:
        return self._stages.tokenize_piece(piece)

    def template(self, texts: int, add_special_tokens: bool) -> list[Slot]:
        return self._stages.template(texts, add_special_tokens)


def _processor(model: Any) -> Any:
    return sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString())


class JiebaBackend(Backend):
    def __init__(self, definition: Definition, split: JiebaSplit) -> None:
        super().__init__(definition)
        self._split = split
        byte_tokens = BYTE_TOKENS if definition.model.byte_fallback else ()
        self._byte_ids = [definition.vocab[token] for token in byte_tokens]
        not_text = {*definition.specials, *byte_tokens}
        self._word_ids = {t: id_ for t, id_ in definition.vocab.items() if t not in not_text}
        # This gives a token for each normalised character, with its offsets in the original text.
        self._aligner = tokenizers.Tokenizer(tokenizers.models.BPE({"?": 0}, [], unk_token="?"))
        self._aligner.normalizer = split.rules.normalizer

    def tokenize(self, texts: Sequence[str]) -> BatchEncoding:
        normalized = [self.normalize(text) for text in texts]
        words = [self._words(text) for text in normalized]
        tokens_of = cache(self._tokens_of)
        rows = [list(chain.from_iterable(map(tokens_of, each))) for each in words]
        packed = np.fromiter(chain.from_iterable(rows), np.int64)
        status = (packed >> _STATUS_SHIFT & 3).astype(np.int8)
        cuts = BatchEncoding.tiling(
            packed & _ID_MASK, packed >> _WIDTH_SHIFT, status, [*map(len, rows)]
        )
        if normalized != list(texts):
            cuts = self._in_original(cuts, texts, [*map(len, normalized)])
        missing = [word for each in words for word in each if word not in self._word_ids]
        return replace(cuts, units=missing)

    def _in_original(
        self, cuts: BatchEncoding, texts: Sequence[str], lengths: list[int]
    ) -> BatchEncoding:
        """Turn offsets in the normalised texts, which have these lengths, into those in `texts`."""
        # Normalising leaves NUL alone, so it keeps the texts apart. It is then taken out again.
        offsets = np.array(self._aligner.encode("\0".join(texts)).offsets, np.int64)
        joints = np.cumsum([length + 1 for length in lengths[:-1]], dtype=np.int64) - 1
        shift = np.repeat(np.arange(len(texts)), lengths)
        offsets = np.delete(offsets, joints, axis=0) - shift[:, None]
        return replace(cuts, starts=offsets[cuts.starts, 0], ends=offsets[cuts.ends - 1, 1])

    def _words(self, normalized: str) -> list[str]:
        cutter = word_cutter(self._split.dictionary, self._split.hmm)
        words = []
        for place, part in enumerate(self._split.rules.split(normalized)):
            words += [part] if place % 2 else cutter.cut(part)
        return words

    def _tokens_of(self, word: str) -> list[int]:
        if word in self._word_ids:
            return [_packed(len(word), Status.KNOWN, self._word_ids[word])]
        if not self._byte_ids:
            assert self._unknown is not None
            return [_packed(len(word), Status.LOST, self._unknown)]
        return [
            _packed(0 if place else 1, Status.SPELLED, id_)
            for character in word
            for place, id_ in enumerate(self._spell(character))
        ]

    def _spell(self, character: str) -> list[int]:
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
