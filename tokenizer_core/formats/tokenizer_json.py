"""Building the tokenizer.json of a `char`, `bpe` or `unigram` vocabulary.

It has real spaces and no pre-tokenizer, because a SentencePiece model has none: that is what
lets the two files give the same ids.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tokenizer_core.corpus.text_rules import TextRules
from tokenizer_core.tokenizer.base import BYTE_TOKENS
from tokenizer_core.tokenizer.huggingface import HuggingFaceTokenizer

NEVER_CHOSEN = -10_000.0
"""The Unigram score of special and byte tokens, so that text which spells one is not it."""
SCORE_STEP = 64
"""Sums of multiples of 1/64 are exact, so both libraries see the same ties."""


@dataclass(frozen=True)
class Reserved:
    """The tokens that are not learned, in the order of their ids."""

    specials: tuple[str, ...]
    roles: dict[str, str]
    rules: TextRules
    fallback: bool

    @property
    def tokens(self) -> list[str]:
        return [*self.specials, *self.rules.symbols, *(BYTE_TOKENS if self.fallback else ())]


def merges_of(pieces: Sequence[str]) -> list[list[str]]:
    """Every split of a piece into two pieces, as SentencePiece would join them, best first."""
    rank = {piece: index for index, piece in enumerate(pieces)}
    merges = []
    for piece in pieces:
        splits = [[piece[:cut], piece[cut:]] for cut in range(1, len(piece))]
        merges += [pair for pair in splits if pair[0] in rank and pair[1] in rank]
    return merges


def bpe(reserved: Reserved, pieces: Sequence[str]) -> HuggingFaceTokenizer:
    """`pieces` are the characters, then the merged pieces by rank."""
    model = {
        "type": "BPE",
        "dropout": None,
        "unk_token": reserved.roles["unk"],
        "continuing_subword_prefix": None,
        "end_of_word_suffix": None,
        "fuse_unk": True,
        "byte_fallback": reserved.fallback,
        "ignore_merges": False,
        "vocab": {token: id_ for id_, token in enumerate([*reserved.tokens, *pieces])},
        "merges": merges_of(pieces),
    }
    return _tokenizer(reserved, model)


def unigram(reserved: Reserved, scores: dict[str, float]) -> HuggingFaceTokenizer:
    """`scores` are log probabilities."""
    rounded = {piece: round(score * SCORE_STEP) / SCORE_STEP for piece, score in scores.items()}
    ranked = sorted(rounded.items(), key=lambda entry: (-entry[1], entry[0]))
    model = {
        "type": "Unigram",
        "unk_id": reserved.specials.index(reserved.roles["unk"]),
        "vocab": [*((token, NEVER_CHOSEN) for token in reserved.tokens), *ranked],
        "byte_fallback": reserved.fallback,
    }
    return _tokenizer(reserved, model)


def normalizer_of(rules: TextRules) -> dict[str, Any] | None:
    return json.loads(rules.normalizer.__getstate__()) if rules.normalizer else None


def _tokenizer(reserved: Reserved, model: dict[str, Any]) -> HuggingFaceTokenizer:
    added = [
        {
            "id": id_,
            "content": token,
            "single_word": False,
            "lstrip": False,
            "rstrip": False,
            "normalized": token not in reserved.specials,
            "special": token in reserved.specials,
        }
        for id_, token in enumerate([*reserved.specials, *reserved.rules.symbols])
    ]
    definition = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": added,
        "normalizer": normalizer_of(reserved.rules),
        "pre_tokenizer": None,
        "post_processor": None,
        "decoder": {"type": "Sequence", "decoders": [{"type": "ByteFallback"}, {"type": "Fuse"}]},
        "model": model,
    }
    return HuggingFaceTokenizer(json.dumps(definition, ensure_ascii=False), reserved.roles)
