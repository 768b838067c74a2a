"""Validation of a pretrained tokenizer, since a library can abort the process on a damaged one.

The vocabulary and the merges are checked here, in Python. The components are tried in a child
process, around a vocabulary of one token. The child runs this module and must start quickly, so
the heavy imports are inside the functions.
"""

import base64
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from tokenizer_core.base.errors import Message, say
from tokenizer_core.base.processes import ChildFailedError, answer_parent, ask_child
from tokenizer_core.tokenizer.models import MAX_ID, WholeWords

if TYPE_CHECKING:
    from tokenizer_core.tokenizer.definition import Definition

PROBE_TEXT = "好书 a1 😀龘\n"
BAD_IDS = say("it needs tokens with ids from 0 to {last:,}", last=MAX_ID)
CRASHED = say("its library crashed on it")


def fault_in(definition: "Definition") -> Message | None:
    """Return why the definition is not safe to open in this process, or None if it is."""
    ids = definition.vocab.values()
    if not ids or min(ids) < 0 or max(ids) > MAX_ID:
        return BAD_IDS
    if merge := definition.model.first_invalid_merge():
        return say("the merge {merge} does not fit its vocabulary", merge=repr(merge)[:80])
    try:
        if request := _without_vocabulary(definition):
            ask_child(__name__, request)
    except ChildFailedError:
        return CRASHED
    return None


def _without_vocabulary(definition: "Definition") -> list[str] | None:
    """Return a library's name and a tiny file with the same components, if any need trying."""
    from sentencepiece import sentencepiece_model_pb2 as proto

    if definition.jieba:
        return None
    if not definition.runs_in_sentencepiece:
        tiny = replace(definition, model=WholeWords(vocab={"?": 0}, unknown="?"))
        return ["tokenizers", tiny.to_json()]
    whole = proto.ModelProto.FromString(definition.source_files.sentencepiece)
    specs = {name: getattr(whole, name) for name in ("normalizer_spec", "denormalizer_spec")}
    if not any(spec.precompiled_charsmap for spec in specs.values()):
        return None  # sentencepiece checks everything else itself.
    piece = proto.ModelProto.SentencePiece
    pieces = [piece(piece="<unk>", type=piece.UNKNOWN), piece(piece="a")]
    data = proto.ModelProto(pieces=pieces, **specs).SerializeToString()
    return ["sentencepiece", base64.b64encode(data).decode()]


def _try_in_child(request: list[str]) -> None:
    library, content = request
    # Only a crash matters here. The parent meets an ordinary error again, and reports it.
    with suppress(Exception):
        if library == "tokenizers":
            import tokenizers

            tokenizer = tokenizers.Tokenizer.from_str(content)
            tokenizer.no_padding()
            tokenizer.no_truncation()
            tokenizer.decode(tokenizer.encode(PROBE_TEXT).ids)
        else:
            import sentencepiece

            model = sentencepiece.SentencePieceProcessor(model_proto=base64.b64decode(content))
            model.decode(model.encode(PROBE_TEXT))


if __name__ == "__main__":
    answer_parent(_try_in_child)
