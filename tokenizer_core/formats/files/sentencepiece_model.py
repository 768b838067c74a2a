"""Reading a SentencePiece .model, with the steps that give its ids in a tokenizer.json too."""

import base64
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from sentencepiece import sentencepiece_model_pb2 as proto

from tokenizer_core.text.rules import TextRules
from tokenizer_core.tokenizer import steps
from tokenizer_core.tokenizer.definition import Definition, Frame
from tokenizer_core.tokenizer.models import (
    BPE,
    TokenModel,
    Unigram,
    WholeWords,
    merges_by_score,
    numbered,
)
from tokenizer_core.tokenizer.overlaps import overlaps
from tokenizer_core.tokenizer.steps import Step

MODEL_FILE = "tokenizer.model"
Piece = proto.ModelProto.SentencePiece
CONTROL_ROLES = ("bos", "eos", "pad")
DUMMY_PREFIX: Step = {"type": "Prepend", "prepend": "▁"}
DUMMY_SUFFIX = steps.replacing({"Regex": r"(?<=[\s\S])\z"}, "▁")
"""What a model with treat_whitespace_as_suffix has in place of the dummy prefix."""
ESCAPE_SPACES = steps.replacing({"String": " "}, "▁")
_MOST_TIED_TEXTS = 2000
_MODEL_NAMES = {
    proto.TrainerSpec.UNIGRAM: "unigram",
    proto.TrainerSpec.BPE: "bpe",
    proto.TrainerSpec.CHAR: "char",
    proto.TrainerSpec.WORD: "wordlevel",
}


def read(path: Path, pattern: str | None = None) -> Definition:
    return parse(path.read_bytes())


def beside(path: Path, definition: Definition) -> bytes | None:
    """The tokenizer.model beside a file, if its pieces are the definition's first tokens."""
    with suppress(OSError, DecodeError):
        data = path.with_name(MODEL_FILE).read_bytes()
        pieces = [piece.piece for piece in proto.ModelProto.FromString(data).pieces]
        if pieces and pieces == definition.tokens[: len(pieces)]:
            return data
    return None


def parse(data: bytes, made_special: Container[str] = ()) -> Definition:
    """The user-defined pieces that are in `made_special` become special tokens, not symbols."""
    source = proto.ModelProto.FromString(data)
    spec = source.trainer_spec
    has_dummy = source.normalizer_spec.add_dummy_prefix
    for piece in source.pieces if made_special else ():
        if piece.piece in made_special and piece.type == Piece.USER_DEFINED:
            piece.type = Piece.CONTROL
    types = {piece.piece: piece.type for piece in source.pieces}
    specials = [token for token, type_ in types.items() if type_ in (Piece.CONTROL, Piece.UNKNOWN)]
    symbols = tuple(token for token, type_ in types.items() if type_ == Piece.USER_DEFINED)
    if has_dummy and spec.model_type != spec.BPE:
        symbols = ()  # A Unigram only favours them, so they stay pieces.
    roles = _roles(spec, types)
    model = _model(source, roles["unk"])
    frame = Frame()
    post_processor = None
    if spec.byte_fallback and spec.model_type == spec.BPE and has_dummy:
        # A Llama-style model expects <s> before a text, and nothing after it.
        frame = Frame(ends=False)
        if bos := roles.get("bos"):
            post_processor = steps.framing([bos], [], model.vocab)
    definition = Definition.of(
        model,
        specials,
        roles,
        TextRules(symbols=symbols),
        normalizer=normalizer_of(source, symbols, has_dummy),
        post_processor=post_processor,
        decoder=_decoder(has_dummy, spec.treat_whitespace_as_suffix),
    )
    name = _MODEL_NAMES[spec.model_type]
    return definition.with_config(frame=frame).with_original(sentencepiece=data, model_name=name)


def _roles(spec: Any, types: dict[str, int]) -> dict[str, str]:
    unknown = next((token for token, type_ in types.items() if type_ == Piece.UNKNOWN), None)
    if unknown is None:
        raise ValueError("sentencepiece needs an unknown piece")
    roles = {"unk": unknown}
    for role in CONTROL_ROLES:
        token = getattr(spec, f"{role}_piece")
        if types.get(token) == Piece.CONTROL:
            roles[role] = token
    return roles


def _model(source: Any, unknown: str) -> TokenModel:
    spec = source.trainer_spec
    scores = {
        piece.piece: piece.score
        for piece in source.pieces
        if piece.type in (Piece.NORMAL, Piece.USER_DEFINED)
    }
    common: dict[str, Any] = {
        "vocab": numbered(piece.piece for piece in source.pieces),
        "unknown": unknown,
        "byte_fallback": spec.byte_fallback,
    }
    if spec.model_type == spec.UNIGRAM:
        return Unigram(scores=scores, **common)
    if spec.model_type == spec.WORD:
        return WholeWords(**common)
    return BPE(scores=scores, merges=merges_by_score(scores), fuse_unknown=True, **common)


def normalizer_of(source: Any, symbols: Sequence[str], with_dummy: bool) -> Step:
    """With `with_dummy`, it adds the ▁ that a model puts before a text, or after it."""
    spec = source.normalizer_spec
    members: list[Step] = []
    if spec.precompiled_charsmap:
        table = base64.b64encode(spec.precompiled_charsmap).decode()
        members.append({"type": "Precompiled", "precompiled_charsmap": table})
    if spec.remove_extra_whitespaces:
        members.append(steps.replacing({"Regex": r"\A +| +\z|(?<= ) +"}, ""))
    if with_dummy and source.trainer_spec.treat_whitespace_as_suffix:
        members.append(DUMMY_SUFFIX)
        if symbols:  # The reason is that of `sparing`.
            alone = "|".join(rf"\A{symbol}" for symbol in _escaped(symbols))
            members.append(steps.replacing({"Regex": rf"(?<={alone})▁\z"}, ""))
    elif with_dummy:
        members += [DUMMY_PREFIX, *sparing(symbols)]
    members.append(ESCAPE_SPACES)
    return {"type": "Sequence", "normalizers": members}


def sparing(symbols: Collection[str]) -> list[Step]:
    """The step that takes the dummy prefix off a text that is just one of the symbols.

    tokenizers normalises an added token too, and with a prefix would find it only after a space.
    """
    any_symbol = "|".join(_escaped(symbols))
    return [steps.replacing({"Regex": rf"\A▁(?=(?:{any_symbol})\z)"}, "")] if symbols else []


def _escaped(symbols: Collection[str]) -> list[str]:
    return [re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", symbol) for symbol in sorted(symbols)]


def _decoder(has_dummy: bool, is_suffix: bool) -> Step:
    members = [steps.replacing({"String": "▁"}, " "), *steps.JOIN_BYTES]
    if has_dummy and is_suffix:
        members.append(steps.replacing({"Regex": r" \z"}, ""))
    elif has_dummy:
        members.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    return {"type": "Sequence", "decoders": members}


def tied_texts(data: bytes) -> list[str]:
    """Texts in which two pieces of a BPE overlap and have the same score.

    sentencepiece takes the left one, and a tokenizer.json the one whose merge is listed first.
    Runs of spaces are left out, since `merges_by_score` orders those to give the same result.
    """
    source = proto.ModelProto.FromString(data)
    if source.trainer_spec.model_type != proto.TrainerSpec.BPE:
        return []
    counts = Counter(piece.score for piece in source.pieces)
    by_score = defaultdict(list)
    for piece in source.pieces:
        if counts[piece.score] > 1 and piece.type == Piece.NORMAL and piece.piece.strip("▁"):
            by_score[piece.score].append(piece.piece)
    found = (each for tied in by_score.values() for each in overlaps(tied))
    texts = (each.text.replace("▁", " ") for each in found if each.first != each.second)
    return [*islice(texts, _MOST_TIED_TEXTS)]
