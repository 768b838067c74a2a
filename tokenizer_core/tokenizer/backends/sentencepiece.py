"""Running a SentencePiece model with the sentencepiece library.

Tokens that were added beside the model are found first, and the model cuts the text between them.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import sentencepiece
from sentencepiece import sentencepiece_model_pb2 as proto

from tokenizer_core.tokenizer import steps
from tokenizer_core.tokenizer.backends.base import Backend, Slot
from tokenizer_core.tokenizer.backends.huggingface import HuggingFaceBackend
from tokenizer_core.tokenizer.cuts import Cuts, Ids, Offsets
from tokenizer_core.tokenizer.definition import AddedToken, Definition

_Piece = proto.ModelProto.SentencePiece
_WORD_CHARACTER = re.compile(r"\w")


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
        self._model = proto.ModelProto.FromString(definition.original.sentencepiece)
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
        if self._definition.pre_tokenizer != steps.PREFIX_ONCE:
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

    def cut(self, texts: Sequence[str]) -> Cuts:
        return self._cut(texts, self._symbols)

    def cut_with_specials(self, texts: Sequence[str]) -> Cuts:
        return self._cut(texts, self._symbols_and_specials)

    def _cut(self, texts: Sequence[str], added: _AddedTokens) -> Cuts:
        whole = ["" if added.occur_in(text) else text for text in texts]
        encodings = self._library.encode(whole, return_type="offset_mapping")
        ids = [encoding["ids"] for encoding in encodings]
        offsets = [encoding["offsets"] for encoding in encodings]
        for place, text in enumerate(texts):
            if text and not whole[place]:
                ids[place], offsets[place] = self._around_tokens(text, added)
        return Cuts.of(texts, ids, offsets, self._byte_values, self._unknown)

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
