"""One token a character, or one a byte. Both are a BPE with no merges."""

from collections.abc import Iterator, Sequence

from tokenizer_core.base.errors import say
from tokenizer_core.training.counts import Counts
from tokenizer_core.training.plan import (
    CHARACTER_OPTIONS,
    COMMON_OPTIONS,
    Kind,
    Trained,
    VocabularyPlan,
    whitespace,
)


def _train_char(counts: Counts, plans: Sequence[VocabularyPlan]) -> Iterator[Trained]:
    characters = counts.tables[plans[0].pre_tokenizer].characters
    for plan in plans:
        alphabet = plan.alphabet(characters)
        uses = [characters.get(character, 0) for character in alphabet]
        yield Trained(plan.reserved.bpe_definition(alphabet), uses)


CHAR = Kind(
    name="char",
    label=say("Character"),
    in_short=say("One token a character: small, but long sequences."),
    summary=say("One token a character."),
    train=_train_char,
    options=CHARACTER_OPTIONS,
    always=frozenset({"max_token_length", "word_guided"}),
    required=whitespace,
)


def _train_byte(counts: Counts, plans: Sequence[VocabularyPlan]) -> Iterator[Trained]:
    for plan in plans:
        yield Trained(plan.reserved.bpe_definition([]))


BYTE = Kind(
    name="byte",
    label=say("Byte"),
    in_short=say("One token a byte: tiny, but the longest sequences."),
    summary=say("One token a byte, as in ByT5."),
    train=_train_byte,
    options=COMMON_OPTIONS,
    always=frozenset({"max_token_length", "word_guided"}),
    learns=False,
)
