"""A folder whose vocabulary is a SentencePiece model, and whose config names a class.

transformers converts such a model to a tokenizer.json, which can cut text differently. So the model
cuts the text, and the class gives the added tokens and the special tokens around a text.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sentencepiece import sentencepiece_model_pb2 as proto

from tokenizer_core.base.errors import say
from tokenizer_core.formats.files import sentencepiece_model
from tokenizer_core.formats.files.sentencepiece_model import Piece
from tokenizer_core.tokenizer import steps
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.steps import Step

_STEPS_OF_A_MODEL = (
    *("Precompiled", "NFC", "Prepend", "Strip"),
    *("Metaspace", "WhitespaceSplit", "Split"),
)
"""The steps with which transformers imitates what a model does by itself."""


def combined(data: bytes, built: Definition, config: Mapping[str, Any]) -> Definition:
    """`data` is the model, and `built` is what transformers made of it and of `config`."""
    source = proto.ModelProto.FromString(data)
    if config.get("add_prefix_space") is False and source.normalizer_spec.add_dummy_prefix:
        # transformers writes true into any config that it saves, so only false is an order.
        source.normalizer_spec.add_dummy_prefix = False
        data = source.SerializeToString()
    own = sentencepiece_model.parse(data, built.specials)
    keeps_ids = built.tokens[: len(own.tokens)] == own.tokens
    every = [*steps.flattened(built.normalizer), *steps.flattened(built.pre_tokenizer)]
    keeps_text = all(map(_imitates_model, every))
    if not (keeps_ids and keeps_text):
        return _as_converted(own, built, keeps_ids, keeps_text)

    in_model = {piece.piece for piece in source.pieces if piece.type == Piece.USER_DEFINED}
    added = {token.content: token for token in own.added_tokens}
    for token in built.added_tokens:
        if token.special or token.content not in in_model:
            added[token.content] = replace(token, normalized=False)
    definition = replace(
        own,
        model=replace(own.model, vocab=built.vocab),
        added_tokens=tuple(sorted(added.values(), key=lambda token: token.id)),
        post_processor=built.post_processor,
        config=built.config,
    )
    # A model that strips spaces would join the words on either side of an added token.
    is_once = config.get("legacy") is False and not source.normalizer_spec.remove_extra_whitespaces
    if is_once and own.has_dummy_prefix:
        normalizer = sentencepiece_model.normalizer_of(source, (), with_dummy=False)
        definition = replace(definition, normalizer=normalizer, pre_tokenizer=steps.PREFIX_ONCE)
    return definition.with_original(**vars(own.original))


def _imitates_model(step: Step) -> bool:
    if step["type"] == "Replace":
        return not step["content"].strip(" ▁")
    return step["type"] in _STEPS_OF_A_MODEL


def _as_converted(
    own: Definition, built: Definition, keeps_ids: bool, keeps_text: bool
) -> Definition:
    """For a class that renumbers the pieces, as XLM-R's, or changes the text, as ALBERT's."""
    changes: dict[str, Any] = {}
    if own.model.is_bpe and built.model.is_bpe and own.vocab.keys() <= built.vocab.keys():
        # transformers 5 ranks merges by their ids, and not by their scores.
        changes["model"] = replace(built.model, merges=own.model.merges, scores=own.model.scores)
    if keeps_text and built.has_dummy_prefix != own.has_dummy_prefix:
        changes |= {"normalizer": own.normalizer, "pre_tokenizer": None, "decoder": own.decoder}
    converted = replace(built, **changes) if changes else built
    data = own.original.sentencepiece
    notes = [
        say(
            "Its class changes the model's ids or text, so it is run as a tokenizer.json. That "
            "cannot cut pieces with equal scores as the model does, in text such as {text}.",
            text=repr(text),
        )
        for text in sentencepiece_model.tied_texts(data or b"")[:1]
    ]
    return converted.with_original(
        tokenizer_json=converted.to_json(),
        sentencepiece=data if keeps_ids else None,
        notes=tuple(notes),
    )
