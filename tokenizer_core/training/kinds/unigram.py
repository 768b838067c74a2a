"""The pieces that make the corpus most probable, each with its log probability."""

from collections.abc import Iterator, Mapping, Sequence

from tokenizer_core.base.errors import say
from tokenizer_core.counting.counts import Counts
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.models import Unigram, numbered
from tokenizer_core.training.engines import engine_named
from tokenizer_core.training.kinds.base import (
    CHARACTER_OPTIONS,
    JOINING_OPTIONS,
    Kind,
    Trained,
    chunks_or_words,
    whitespace,
)
from tokenizer_core.training.plan import VocabularyPlan
from tokenizer_core.training.reserved import Reserved

_SCORE_STEPS = 64
"""Sums of multiples of 1/64 are exact, so sentencepiece and tokenizers see the same ties."""
_PRINTABLE_ASCII = "".join(map(chr, range(0x21, 0x7F)))


def _train(counts: Counts, plans: Sequence[VocabularyPlan]) -> Iterator[Trained]:
    options = plans[0].options
    (unit,) = chunks_or_words(options)
    learned = engine_named(options.engine).unigram(counts.tables[unit], plans)
    for plan, found in zip(plans, learned, strict=True):
        lowest = min(found.scores.values(), default=-1.0)
        scores = dict.fromkeys(plan.required, lowest) | found.scores
        yield Trained(definition_of(plan.reserved, scores), found.uses)


def definition_of(reserved: Reserved, scores: Mapping[str, float]) -> Definition:
    taken = set(reserved.tokens)
    rounded = {
        piece: round(score * _SCORE_STEPS) / _SCORE_STEPS
        for piece, score in scores.items()
        if piece not in taken
    }
    ranked = sorted(rounded, key=lambda piece: (-rounded[piece], piece))
    model = Unigram(
        vocab=numbered([*reserved.tokens, *ranked]),
        scores=rounded,
        unknown=reserved.roles["unk"],
        byte_fallback=reserved.fallback,
    )
    return reserved.definition(model)


def _required(reserved: Reserved) -> str:
    """Text that spells a reserved token needs another way to be written."""
    return whitespace(reserved) + _PRINTABLE_ASCII + "".join(reserved.specials)


KIND = Kind(
    name="unigram",
    label=say("Unigram"),
    summary=say("Keeps the pieces that make the corpus most probable."),
    train=_train,
    kernels=("bpe", "tries", "unigram"),
    options=CHARACTER_OPTIONS | JOINING_OPTIONS | {"engine", "word_guided"},
    units=chunks_or_words,
    required=_required,
    turn=-1,
)
