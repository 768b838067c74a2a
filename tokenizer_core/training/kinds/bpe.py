"""BPE over characters, with bytes for those that the vocabulary lacks."""

from collections.abc import Iterator, Sequence

from tokenizer_core.base.errors import say
from tokenizer_core.counting.counts import Counts
from tokenizer_core.training.engines import engine_named, parity
from tokenizer_core.training.kinds.base import (
    CHARACTER_OPTIONS,
    JOINING_OPTIONS,
    Kind,
    Trained,
    chunks_or_words,
    whitespace,
)
from tokenizer_core.training.plan import VocabularyPlan


def _train(counts: Counts, plans: Sequence[VocabularyPlan]) -> Iterator[Trained]:
    options = plans[0].options
    (unit,) = chunks_or_words(options)
    if options.parity:
        learned = parity.bpe(counts, unit, plans)
    else:
        learned = engine_named(options.engine).bpe(counts.tables[unit], plans)
    for plan, found in zip(plans, learned, strict=True):
        definition = plan.reserved.bpe_definition(found.pieces)
        merge_counts = [found.merge_counts.get(token, 0) for token in definition.tokens]
        yield Trained(definition, found.uses, merge_counts if found.merge_counts else ())


KIND = Kind(
    name="bpe",
    label=say("BPE"),
    summary=say("Joins the most frequent pair of tokens, again and again."),
    train=_train,
    kernels=("bpe",),
    options=CHARACTER_OPTIONS | JOINING_OPTIONS | {"engine", "word_guided", "parity"},
    units=chunks_or_words,
    required=whitespace,
    turn=1,
)
