"""Where a SentencePiece model and a tokenizer.json of it cut text differently, and why."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import sentencepiece
from sentencepiece import sentencepiece_model_pb2 as proto

from tokenizer_core.base.errors import Message, say
from tokenizer_core.formats.files.sentencepiece_model import Piece, tied_texts
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.tokenizer import Tokenizer

TIES = say(
    "the model has pieces with equal scores, and a tokenizer.json cannot choose among them as "
    "sentencepiece does"
)
EQUAL_CUTS = say("two ways to cut that text score the same, and the libraries choose differently")
_NORMALISES = say("the two libraries normalise that text differently")
_SYMBOLS = say("the two libraries treat the model's user-defined symbols differently")


class Conversion:
    """For a definition that came with a SentencePiece model."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._data = definition.original.sentencepiece or b""

    @cached_property
    def _model(self) -> Any:
        return proto.ModelProto.FromString(self._data)

    @cached_property
    def _pieces(self) -> dict[str, Any]:
        return {piece.piece: piece for piece in self._model.pieces}

    def reason(self, one: list[int], other: list[int]) -> Message | None:
        """Why a text has these two rows of ids, if that is one of the known differences."""
        tokens = self._definition.tokens
        sides = [[tokens[id_] for id_ in row] for row in _around_difference(one, other)]
        spelled = {"".join(side) for side in sides}
        if len(spelled) == 1 and self._is_tie(*sides):
            return EQUAL_CUTS if self._definition.model.is_unigram else TIES
        found = (self._pieces.get(token) for side in sides for token in side)
        if any(piece and piece.type == Piece.USER_DEFINED for piece in found):
            return _SYMBOLS
        spec = self._model.normalizer_spec
        normalises = spec.precompiled_charsmap or spec.remove_extra_whitespaces
        return _NORMALISES if len(spelled) > 1 and normalises else None

    def _is_tie(self, one: list[str], other: list[str]) -> bool:
        if self._definition.model.is_unigram:
            totals = [
                sum(self._pieces[token].score for token in side if token in self._pieces)
                for side in (one, other)
            ]
            return math.isclose(*totals, abs_tol=0.01)  # sentencepiece adds them up in float32.
        text = "".join(one)
        longest = max(map(len, [*one, *other]))
        parts = {text[at : at + size] for at in range(len(text)) for size in range(2, longest + 1)}
        found = [self._pieces[part] for part in parts if part in self._pieces]
        scores = Counter(piece.score for piece in found if piece.type == Piece.NORMAL)
        return any(count > 1 for count in scores.values())

    def tied_text(self, as_json: Tokenizer) -> str | None:
        """A text that a tie makes the two cut differently, though no test text may show it."""
        if not (texts := tied_texts(self._data)):
            return None
        in_model = sentencepiece.SentencePieceProcessor(model_proto=self._data).encode(texts)
        for text, one, other in zip(texts, in_model, as_json.cut(texts).rows(), strict=True):
            if one != other and self.reason(one, other) == TIES:
                return text
        return None


def first_difference(one: list[int], other: list[int]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))


def _around_difference(one: list[int], other: list[int]) -> list[Sequence[int]]:
    """The ids from the first difference to the last, and one more on each side."""
    start = first_difference(one, other)
    same_end = first_difference(one[start:][::-1], other[start:][::-1])
    return [row[max(0, start - 1) : len(row) - same_end + 1] for row in (one, other)]


def warning(text: str, reason: Message) -> Message:
    return say(
        "In transformers, text such as {text} gets other ids than from the SentencePiece model: "
        "{reason}. If a model was trained on sentencepiece's ids, keep using that library.",
        text=repr(text),
        reason=reason,
    )
