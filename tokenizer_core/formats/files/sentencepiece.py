"""tokenizer.model and tokenizer.vocab, for the sentencepiece library."""

from collections.abc import Callable
from pathlib import Path

import sentencepiece

from tokenizer_core.base.errors import Message, say
from tokenizer_core.formats.base import Files, Format, Reloaded
from tokenizer_core.formats.files.sentencepiece_model import DUMMY_SUFFIX, MODEL_FILE, Piece
from tokenizer_core.formats.files.sentencepiece_writing import model_of, rules_of, was_converted
from tokenizer_core.tokenizer import steps
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.overlaps import overlaps

_ESCAPES = str.maketrans({"\n": "\\n", "\r": "\\r", "\t": "\\t"})
_SNIPPET = f"""# pip install sentencepiece
import sentencepiece

tokenizer = sentencepiece.SentencePieceProcessor(model_file=f"{{path}}/{MODEL_FILE}")
ids = tokenizer.encode(text)
"""


def structure_refusal(definition: Definition) -> Message | None:
    """Why no model can hold its pieces and its steps, if none can."""
    model = definition.model
    if definition.original.sentencepiece:
        return None
    if definition.jieba:
        return say("a SentencePiece model cannot run jieba")
    is_converted = was_converted(definition)
    if definition.pre_tokenizer and not is_converted:
        return say("it splits text before encoding, which a SentencePiece model cannot do")
    has_pieces = (model.is_bpe or model.is_unigram) and not (
        definition.is_only_bytes or model.hidden
    )
    has_steps = is_converted or rules_of(definition) is not None
    if not (has_pieces and has_steps and "unk" in definition.config.roles):
        return say("a SentencePiece model has no way to hold its settings")
    return None


def _refusal(definition: Definition) -> Message | None:
    if (reason := structure_refusal(definition)) or definition.original.sentencepiece:
        return reason
    if any(" " in symbol or "▁" in symbol for symbol in definition.symbols):
        return say("a SentencePiece model cannot keep a symbol with a space or ▁ in it whole")
    if definition.model.is_unigram and (overlap := next(overlaps(definition.symbols), None)):
        return say(
            "its symbols overlap in {text}, which a SentencePiece Unigram can cut the other way "
            "round; a bpe with those symbols would do",
            text=repr(overlap.text),
        )
    return None


def _files(definition: Definition) -> Files:
    model = model_of(definition)
    listing = "".join(f"{p.piece.translate(_ESCAPES)}\t{p.score:.9g}\n" for p in model.pieces)
    data = definition.original.sentencepiece or model.SerializeToString()
    return {MODEL_FILE: data, "tokenizer.vocab": listing.encode()}


def reads_space_mark(definition: Definition) -> str:
    """A tokenizer that has real spaces tells ▁ from a space, and a model of it does not."""
    return "▁" if " " in definition.model.vocab else ""


def prefix_differs(definition: Definition) -> bool:
    """Metaspace puts no ▁ after an added token. sentencepiece does."""
    return definition.has_pre_tokenizer("Metaspace") and definition.has_dummy_prefix


def first_space_differs(definition: Definition) -> bool:
    """Metaspace puts no ▁ before a text that starts with a space. sentencepiece does."""
    return prefix_differs(definition) and definition.pre_tokenizer != steps.PREFIX_ONCE


def has_dummy_suffix(definition: Definition) -> bool:
    return DUMMY_SUFFIX in steps.flattened(definition.normalizer)


def _symbols_left_out(definition: Definition) -> list[str]:
    """Those that were added beside the source's model, and are not in it."""
    if not definition.original.sentencepiece:
        return []
    pieces = model_of(definition).pieces

    def is_left_out(id_: int) -> bool:
        if id_ >= len(pieces):
            return True
        # The model may have it as an ordinary piece, which it does not always keep whole.
        return definition.runs_in_sentencepiece and pieces[id_].type != Piece.USER_DEFINED

    return [token for token, id_ in definition.symbols.items() if is_left_out(id_)]


def _specials_found_in_text(definition: Definition) -> list[str]:
    """Those that are user-defined pieces of the source's model, which finds them in any text."""
    if not definition.original.sentencepiece:
        return []
    pieces = model_of(definition).pieces
    within = [pieces[id_] for id_ in definition.specials.values() if id_ < len(pieces)]
    return [piece.piece for piece in within if piece.type == Piece.USER_DEFINED]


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


def _reload(folder: Path, plain: list[str], marked: list[str]) -> Reloaded:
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
