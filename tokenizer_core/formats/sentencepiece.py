"""SentencePiece's tokenizer.model: reading one, building one, and the export format.

A model that was read stays in the definition's source files, and sentencepiece runs it. The
definition also gets equivalent components, from which a tokenizer.json can be written.
"""

import base64
import re
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import sentencepiece
from google.protobuf.message import DecodeError
from sentencepiece import sentencepiece_model_pb2 as proto

from tokenizer_core.base.errors import Message, say
from tokenizer_core.formats.base import Files, Format, Reloaded
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.components import (
    DUMMY_PREFIX,
    ESCAPE_SPACES,
    Component,
    TextRules,
    normalizer_of,
)
from tokenizer_core.tokenizer.definition import Definition, Template, overlaps
from tokenizer_core.tokenizer.models import (
    BPE,
    BYTE_TOKENS,
    NEVER_CHOSEN,
    NEW_PIECE_SCORE,
    WHITESPACE_SCORE,
    TokenModel,
    Unigram,
    WholeWords,
    merges_by_score,
    numbered,
    scores_beside,
)

MODEL_FILE = "tokenizer.model"
Piece = proto.ModelProto.SentencePiece
DUMMY_SUFFIX = components.replacing({"Regex": r"(?<=[\s\S])\z"}, "▁")
"""A model with treat_whitespace_as_suffix puts ▁ after a text, in place of the dummy prefix."""
_CONTROL_ROLES = ("bos", "eos", "pad")
_MODEL_NAMES = {
    proto.TrainerSpec.UNIGRAM: "unigram",
    proto.TrainerSpec.BPE: "bpe",
    proto.TrainerSpec.CHAR: "char",
    proto.TrainerSpec.WORD: "wordlevel",
}


# From a model to a definition


def read(path: Path, pattern: str | None = None) -> Definition:
    return parse(path.read_bytes())


def parse(data: bytes, made_special: Container[str] = ()) -> Definition:
    """Parse a model. User-defined pieces become symbols, unless `made_special` has them."""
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
        symbols = ()  # A Unigram only favours them, so they stay ordinary pieces.
    roles = _parse_roles(spec, types)
    model = _parse_model(source, roles["unk"])
    template = Template()
    post_processor = None
    if spec.byte_fallback and spec.model_type == spec.BPE and has_dummy:
        # A Llama-style model expects <s> before a text, and nothing after it.
        template = Template(ends=False)
        if bos := roles.get("bos"):
            post_processor = components.template_processing([bos], [], model.vocab)
    definition = Definition.of(
        model,
        specials,
        roles,
        TextRules(symbols=symbols),
        normalizer=normalizer_of_model(source, symbols, has_dummy),
        post_processor=post_processor,
        decoder=_decoder(has_dummy, spec.treat_whitespace_as_suffix),
    )
    name = _MODEL_NAMES[spec.model_type]
    return definition.with_config(template=template).with_source_files(
        sentencepiece=data, model_name=name
    )


def _parse_roles(spec: Any, types: dict[str, int]) -> dict[str, str]:
    unknown = next((token for token, type_ in types.items() if type_ == Piece.UNKNOWN), None)
    if unknown is None:
        raise ValueError("sentencepiece needs an unknown piece")
    roles = {"unk": unknown}
    for role in _CONTROL_ROLES:
        token = getattr(spec, f"{role}_piece")
        if types.get(token) == Piece.CONTROL:
            roles[role] = token
    return roles


def _parse_model(source: Any, unknown: str) -> TokenModel:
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


def normalizer_of_model(source: Any, symbols: Sequence[str], with_dummy: bool) -> Component:
    """Imitate the model's normalization. `with_dummy` includes its dummy prefix or suffix."""
    spec = source.normalizer_spec
    members: list[Component] = []
    if spec.precompiled_charsmap:
        table = base64.b64encode(spec.precompiled_charsmap).decode()
        members.append({"type": "Precompiled", "precompiled_charsmap": table})
    if spec.remove_extra_whitespaces:
        members.append(components.replacing({"Regex": r"\A +| +\z|(?<= ) +"}, ""))
    if with_dummy and source.trainer_spec.treat_whitespace_as_suffix:
        members.append(DUMMY_SUFFIX)
        if symbols:  # `_unprefixed_symbols` tells why a lone symbol must not get it.
            alone = "|".join(rf"\A{symbol}" for symbol in _escaped(symbols))
            members.append(components.replacing({"Regex": rf"(?<={alone})▁\z"}, ""))
    elif with_dummy:
        members += [DUMMY_PREFIX, *_unprefixed_symbols(symbols)]
    members.append(ESCAPE_SPACES)
    return components.normalizer_sequence(*members)


def _unprefixed_symbols(symbols: Collection[str]) -> list[Component]:
    """Return a normalizer that takes the dummy prefix off a text that is just one symbol.

    tokenizers normalizes an added token too. With the prefix, it would match only after a space.
    """
    any_symbol = "|".join(_escaped(symbols))
    return [components.replacing({"Regex": rf"\A▁(?=(?:{any_symbol})\z)"}, "")] if symbols else []


def _escaped(symbols: Collection[str]) -> list[str]:
    return [re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", symbol) for symbol in sorted(symbols)]


def _decoder(has_dummy: bool, is_suffix: bool) -> Component:
    members = [components.replacing({"String": "▁"}, " "), *components.JOIN_BYTES]
    if has_dummy and is_suffix:
        members.append(components.replacing({"Regex": r" \z"}, ""))
    elif has_dummy:
        members.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    return {"type": "Sequence", "decoders": members}


def model_beside(path: Path, definition: Definition) -> bytes | None:
    """Return the tokenizer.model beside a file, if its pieces are the definition's first tokens."""
    with suppress(OSError, DecodeError):
        data = path.with_name(MODEL_FILE).read_bytes()
        pieces = [piece.piece for piece in proto.ModelProto.FromString(data).pieces]
        if pieces and pieces == definition.tokens[: len(pieces)]:
            return data
    return None


# From a definition to a model


def structure_refusal(definition: Definition) -> Message | None:
    """Return why no model can hold the definition's pieces and components, if that is so."""
    model = definition.model
    if definition.source_files.sentencepiece:
        return None
    if definition.jieba:
        return say("a SentencePiece model cannot run jieba")
    is_converted = _was_converted(definition)
    if definition.pre_tokenizer and not is_converted:
        return say("it splits text before encoding, which a SentencePiece model cannot do")
    has_pieces = (model.is_bpe or model.is_unigram) and not (
        definition.is_only_bytes or model.hidden
    )
    has_components = is_converted or _rules_of(definition) is not None
    if not (has_pieces and has_components and "unk" in definition.config.roles):
        return say("a SentencePiece model has no way to hold its settings")
    return None


def _rules_of(definition: Definition) -> TextRules | None:
    """Return the training options that give the definition's normalizer, if any do."""
    possible = (TextRules(nfkc, lower) for nfkc in (False, True) for lower in (False, True))
    return next((r for r in possible if normalizer_of(r) == definition.normalizer), None)


def _was_converted(definition: Definition) -> bool:
    """Whether it is a SentencePiece BPE that was converted to a tokenizer.json, like Llama 2's."""
    model = definition.model
    around = definition.preprocessing
    only_escapes = all(
        component in (DUMMY_PREFIX, ESCAPE_SPACES, *_unprefixed_symbols(definition.symbols))
        or (component["type"] == "Metaspace" and not component.get("split", True))
        for component in around
    )
    is_plain_bpe = model.is_bpe and not (model.prefix or model.suffix)
    return bool(around) and only_escapes and is_plain_bpe and "▁" in model.vocab


def keeps_text(definition: Definition) -> bool:
    """Whether it does nothing to a text but write spaces as ▁, and perhaps add a dummy prefix."""
    return _was_converted(definition) or not (definition.normalizer or definition.pre_tokenizer)


def model_of(definition: Definition) -> Any:
    """Return the ModelProto of a definition for which `structure_refusal` finds no reason."""
    if definition.source_files.sentencepiece:
        return proto.ModelProto.FromString(definition.source_files.sentencepiece)
    return (
        _model_from_conversion(definition)
        if _was_converted(definition)
        else _model_from_ours(definition)
    )


def whole_model_of(definition: Definition) -> Any:
    """Return `model_of`, with pieces also for the tokens that only a config had added."""
    has_own = definition.source_files.sentencepiece or "▁" not in definition.model.vocab
    model = model_of(definition) if has_own else _model_from_conversion(definition)
    specials = definition.specials
    for token in definition.tokens[len(model.pieces) :]:
        model.pieces.add(
            piece=token, type=Piece.CONTROL if token in specials else Piece.USER_DEFINED
        )
    return model


def _model_from_ours(definition: Definition) -> Any:
    """Build the model of a tokenizer like those trained here, whose BPE ids follow its merges."""
    model = _empty_model(definition)
    types = _piece_types(definition)
    is_unigram = definition.model.is_unigram
    scores = definition.model.scores or {}
    for id_, token in enumerate(definition.tokens):
        if is_unigram and types.get(token) == Piece.USER_DEFINED:
            # Unigram only favours a user-defined piece: 北京 + 天安门 would beat the symbol 京天.
            model.pieces.add(piece=token, score=40 * len(token) + len(token) ** 2 / 4)
        elif token in types:
            model.pieces.add(piece=token, score=0, type=types[token])
        else:
            score = scores.get(token, NEVER_CHOSEN) if is_unigram else -id_
            model.pieces.add(piece=token.replace(" ", "▁"), score=score)
    spec = model.trainer_spec
    spec.vocab_size = len(model.pieces)
    spec.split_by_whitespace = False
    spec.allow_whitespace_only_pieces = True
    spec.unk_surface = definition.config.roles["unk"]
    rules = _rules_of(definition)
    if rules and rules.normalizer:
        model.normalizer_spec.precompiled_charsmap = _charsmap(rules)
        model.normalizer_spec.name = "user_defined"
    model.normalizer_spec.escape_whitespaces = True
    return model


def _model_from_conversion(definition: Definition) -> Any:
    """Build the model of a converted BPE, with scores that follow the order of its merges."""
    model = _empty_model(definition)
    model.normalizer_spec.add_dummy_prefix = definition.has_dummy_prefix
    types = _piece_types(definition)
    made = dict.fromkeys(left + right for left, right in definition.model.merges)
    ranks = {piece: rank for rank, piece in enumerate(made)}
    for token in definition.tokens:
        is_spaces = token in ranks and not token.strip("▁")
        score = WHITESPACE_SCORE if is_spaces else -ranks.get(token, 0)
        model.pieces.add(piece=token, score=score, type=types.get(token, Piece.NORMAL))
    return model


def _empty_model(definition: Definition) -> Any:
    """Return a model with the definition's algorithm and roles, no pieces and no normalization."""
    model = proto.ModelProto()
    spec = model.trainer_spec
    spec.model_type = spec.UNIGRAM if definition.model.is_unigram else spec.BPE
    spec.byte_fallback = definition.model.byte_fallback
    for role in ("unk", *_CONTROL_ROLES):
        token = definition.config.roles.get(role)
        setattr(spec, f"{role}_id", definition.vocab[token] if token else -1)
        if token:
            setattr(spec, f"{role}_piece", token)
    model.normalizer_spec.name = "identity"
    model.normalizer_spec.add_dummy_prefix = False
    model.normalizer_spec.remove_extra_whitespaces = False
    return model


def _piece_types(definition: Definition) -> dict[str, Any]:
    """Return the type of each token that is not an ordinary piece."""
    return {
        **dict.fromkeys(BYTE_TOKENS if definition.model.byte_fallback else (), Piece.BYTE),
        **dict.fromkeys(definition.specials, Piece.CONTROL),
        **dict.fromkeys(definition.symbols, Piece.USER_DEFINED),
        definition.config.roles["unk"]: Piece.UNKNOWN,
    }


def _charsmap(rules: TextRules) -> bytes:
    """Compile what tokenizers makes of each character, and of each sequence that composes.

    SentencePiece's own NFKC is of another Unicode version, and it has no plain lower case.
    """
    sentencepiece.set_min_log_level(2)
    every = map(chr, range(1, sys.maxunicode + 1))
    keys = [char for char in every if unicodedata.category(char) not in ("Cs", "Co")]
    if rules.nfkc:
        table = sentencepiece.SentencePieceNormalizer(rule_name="nfkc").Decompile()
        keys += [key for key, _ in table if len(key) > 1]
    # NUL can separate the keys, since it is never changed and composes with nothing.
    results = rules.normalize("\0".join(keys)).split("\0")
    changed = [(key, result) for key, result in zip(keys, results, strict=True) if key != result]
    spec = sentencepiece.SentencePieceNormalizer(norm_map=changed).serialized_normalizer_spec()
    return proto.NormalizerSpec.FromString(spec).precompiled_charsmap


def extended_model(base: Definition, tokens: Sequence[str], first: bool) -> bytes:
    """Return the model of `base.with_tokens(tokens, first=first)`.

    `base` is a SentencePiece model, or a tokenizer.json that was converted from one.
    """
    model = whole_model_of(base)
    scores = scores_beside((piece.score for piece in model.pieces), len(tokens), first)
    for token, score in zip(tokens, scores, strict=True):
        model.pieces.add(piece=token, score=score if base.model.is_bpe else NEW_PIECE_SCORE)
    model.trainer_spec.vocab_size = len(model.pieces)
    return bytes(model.SerializeToString())


def pruned_model(data: bytes, removed: Container[str]) -> bytes:
    """Return the model without these pieces. Later ids move down, including those of its roles."""
    model = proto.ModelProto.FromString(data)
    kept = [id_ for id_, piece in enumerate(model.pieces) if piece.piece not in removed]
    for role in ("unk", *_CONTROL_ROLES):
        if (id_ := getattr(model.trainer_spec, f"{role}_id")) in kept:
            setattr(model.trainer_spec, f"{role}_id", kept.index(id_))
    pieces = [model.pieces[id_] for id_ in kept]
    model.ClearField("pieces")
    model.pieces.extend(pieces)
    model.trainer_spec.vocab_size = len(kept)
    return bytes(model.SerializeToString())


# Where a model and a tokenizer.json differ

_MOST_TIED_TEXTS = 2000


def tied_texts(data: bytes) -> list[str]:
    """Return texts in which two pieces of a BPE overlap and have the same score.

    sentencepiece takes the left one, and a tokenizer.json the one whose merge is listed first. Runs
    of spaces are left out, since `merges_by_score` orders those to give the same result.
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


def reads_space_mark(definition: Definition) -> str:
    """Return "▁" if the tokenizer tells that from a space, which its model cannot do."""
    return "▁" if " " in definition.model.vocab else ""


def prefix_differs(definition: Definition) -> bool:
    """Whether it has a Metaspace, which unlike sentencepiece puts no ▁ after an added token."""
    return definition.has_pre_tokenizer("Metaspace") and definition.has_dummy_prefix


def first_space_differs(definition: Definition) -> bool:
    """Whether, unlike sentencepiece, it puts no ▁ before a text that starts with a space."""
    return prefix_differs(definition) and definition.pre_tokenizer != components.PREFIX_ONCE


def has_dummy_suffix(definition: Definition) -> bool:
    return DUMMY_SUFFIX in components.flattened(definition.normalizer)


def _symbols_left_out(definition: Definition) -> list[str]:
    """Return the symbols that a config added, and that the source model does not keep whole."""
    if not definition.source_files.sentencepiece:
        return []
    pieces = model_of(definition).pieces

    def is_left_out(id_: int) -> bool:
        if id_ >= len(pieces):
            return True
        # The model may have it as an ordinary piece, which it does not always keep whole.
        return definition.runs_in_sentencepiece and pieces[id_].type != Piece.USER_DEFINED

    return [token for token, id_ in definition.symbols.items() if is_left_out(id_)]


def _specials_found_in_text(definition: Definition) -> list[str]:
    """Return the special tokens that the source model finds in any text, as user-defined pieces."""
    if not definition.source_files.sentencepiece:
        return []
    pieces = model_of(definition).pieces
    within = [pieces[id_] for id_ in definition.specials.values() if id_ < len(pieces)]
    return [piece.piece for piece in within if piece.type == Piece.USER_DEFINED]


# The export format

_ESCAPES = str.maketrans({"\n": "\\n", "\r": "\\r", "\t": "\\t"})
_SNIPPET = f"""# pip install sentencepiece
import sentencepiece

tokenizer = sentencepiece.SentencePieceProcessor(model_file=f"{{path}}/{MODEL_FILE}")
ids = tokenizer.encode(text)
"""


def _refusal(definition: Definition) -> Message | None:
    if (reason := structure_refusal(definition)) or definition.source_files.sentencepiece:
        return reason
    if any(" " in symbol or "▁" in symbol for symbol in definition.symbols):
        return say("a SentencePiece model cannot keep a symbol with a space or ▁ in it whole")
    if definition.model.is_unigram and (overlap := next(overlaps(definition.symbols), None)):
        return say(
            "its symbols overlap in {text}, which a SentencePiece Unigram can tokenize the other "
            "way round; a bpe with those symbols would do",
            text=repr(overlap.text),
        )
    return None


def _files(definition: Definition) -> Files:
    model = model_of(definition)
    listing = "".join(f"{p.piece.translate(_ESCAPES)}\t{p.score:.9g}\n" for p in model.pieces)
    data = definition.source_files.sentencepiece or model.SerializeToString()
    return {MODEL_FILE: data, "tokenizer.vocab": listing.encode()}


def _skips(definition: Definition) -> Callable[[str], bool]:
    starts = (" ", "▁") if first_space_differs(definition) else ()
    tokens = [*_symbols_left_out(definition), *_specials_found_in_text(definition)]
    return lambda text: text.startswith(starts) or any(token in text for token in tokens)


def _warnings(definition: Definition) -> list[Message]:
    warnings = []
    if first_space_differs(definition):
        warnings.append(say("A text that starts with a space gets one more ▁ than it does here."))
    if missing := _symbols_left_out(definition):
        warnings.append(
            say(
                "tokenizer.model lacks the tokens that were added beside it, such as {token}.",
                token=repr(missing[0]),
            )
        )
    return warnings


def _reload(folder: Path, plain: list[str], with_specials: list[str]) -> Reloaded:
    loaded = sentencepiece.SentencePieceProcessor(model_file=str(folder / MODEL_FILE))
    ids = loaded.encode(plain)
    decoded = [loaded.decode(row) for row in ids]
    return Reloaded(f"sentencepiece {sentencepiece.__version__}", ids, decoded)


FORMAT = Format(
    name="sentencepiece",
    destination="SentencePiece",
    summary=say("tokenizer.model and tokenizer.vocab."),
    refusal=_refusal,
    files=_files,
    snippet=lambda _: _SNIPPET,
    reload=_reload,
    exception=reads_space_mark,
    skips=_skips,
    warnings=_warnings,
)
