"""Reading the vocabulary of a GGUF file. Its weights are not read."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sentencepiece import sentencepiece_model_pb2 as proto

from tokenizer_core.base.errors import InputError
from tokenizer_core.formats.files import sentencepiece_model
from tokenizer_core.formats.files.llama_cpp_splits import split_named
from tokenizer_core.formats.files.sentencepiece_model import DUMMY_PREFIX, ESCAPE_SPACES, Piece
from tokenizer_core.text.rules import TextRules
from tokenizer_core.tokenizer import steps
from tokenizer_core.tokenizer.definition import Definition, Frame
from tokenizer_core.tokenizer.models import BPE, numbered

_PREFIX = "tokenizer.ggml."
_ROLE_KEYS = {
    "bos": "bos",
    "eos": "eos",
    "unk": "unknown",
    "pad": "padding",
    "sep": "seperator",
    "mask": "mask",
}
"""GGUF spells "seperator" so."""


def read(path: Path, pattern: str | None = None) -> Definition:
    import gguf

    fields = gguf.GGUFReader(path).fields
    values = {name.removeprefix(_PREFIX): field.contents() for name, field in fields.items()}
    if not (tokens := values.get("tokens")):
        raise InputError(
            "This GGUF file holds no vocabulary. Use the model's own, or its first part."
        )
    values.setdefault("token_type", [Piece.NORMAL] * len(tokens))
    ids = {role: values.get(f"{key}_token_id", -1) for role, key in _ROLE_KEYS.items()}
    roles = {role: tokens[id_] for role, id_ in ids.items() if 0 <= id_ < len(tokens)}
    if values["model"] == "gpt2":
        definition = _over_bytes(values)
    elif values["model"] in ("llama", "t5"):
        definition = _over_pieces(values)
    else:
        raise _unsupported(values["model"])

    # These are the defaults of llama.cpp.
    split = split_named(values.get("pre", "default")) if values["model"] == "gpt2" else None
    starts = split.adds_bos if split else values["model"] == "llama"
    frame = Frame(values.get("add_bos_token", starts), values.get("add_eos_token", False))
    roles = {**definition.config.roles, **roles}
    framed = definition.with_frame(*frame.tokens(roles))
    return framed.with_config(roles=roles, chat_template=values.get("tokenizer.chat_template"))


def _over_bytes(values: dict[str, Any]) -> Definition:
    split = split_named(name := values.get("pre", "default"))
    if split is None:
        raise _unsupported(name)
    types = dict(zip(values["tokens"], values["token_type"], strict=True))
    specials = [token for token, type_ in types.items() if type_ in (Piece.CONTROL, Piece.UNKNOWN)]
    symbols = tuple(token for token, type_ in types.items() if type_ == Piece.USER_DEFINED)
    merges = [(left, right) for left, right in (merge.split(" ") for merge in values["merges"])]
    model = BPE(vocab=numbered(values["tokens"]), merges=merges, ignore_merges=split.ignores_merges)
    splitter = steps.pre_tokenizers(*map(steps.split_by, split.patterns), steps.BYTE_LEVEL)
    rules = TextRules(symbols=symbols)
    return Definition.of(
        model, specials, {}, rules, pre_tokenizer=splitter, decoder=steps.BYTE_LEVEL
    )


def _over_pieces(values: dict[str, Any]) -> Definition:
    model = proto.ModelProto()
    is_bpe = values["model"] == "llama"
    for token, score, type_ in zip(
        values["tokens"], values["scores"], values["token_type"], strict=True
    ):
        model.pieces.add(piece=token, score=score, type=type_)
    model.trainer_spec.model_type = proto.TrainerSpec.BPE if is_bpe else proto.TrainerSpec.UNIGRAM
    model.trainer_spec.byte_fallback = Piece.BYTE in values["token_type"]
    spec = model.normalizer_spec
    spec.add_dummy_prefix = values.get("add_space_prefix", is_bpe)
    spec.remove_extra_whitespaces = not is_bpe and values.get("remove_extra_whitespaces", False)
    if not is_bpe:
        spec.precompiled_charsmap = bytes(values.get("precompiled_charsmap", []))
    definition = sentencepiece_model.parse(model.SerializeToString())
    if not (is_bpe and definition.symbols and spec.add_dummy_prefix):
        return definition
    # llama.cpp finds the symbols first, and puts ▁ before the text after each.
    added = tuple(replace(token, normalized=False) for token in definition.added_tokens)
    normalizer = {"type": "Sequence", "normalizers": [DUMMY_PREFIX, ESCAPE_SPACES]}
    return replace(definition, added_tokens=added, normalizer=normalizer)


def _unsupported(name: str) -> InputError:
    return InputError(
        "This GGUF file has a tokenizer of the sort {name}, which Tokenizer Lab cannot run. Use "
        "the tokenizer.json of the model that it was made from.",
        name=repr(name[:80]),
    )
