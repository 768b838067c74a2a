"""The most frequent jieba words, and the characters that spell the others."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from tokenizer_core.base.errors import say
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.models import WholeWords, numbered
from tokenizer_core.training.counts import Counts
from tokenizer_core.training.plan import (
    CHARACTER_OPTIONS,
    JIEBA_OPTIONS,
    JOINING_OPTIONS,
    Kind,
    Trained,
    VocabularyPlan,
    jieba_words,
    whitespace,
)
from tokenizer_core.training.privacy import digits_in


def _train(counts: Counts, plans: Sequence[VocabularyPlan]) -> Iterator[Trained]:
    options = plans[0].options
    reserved = plans[0].reserved
    split = plans[0].pre_tokenizer
    characters = counts.tables[split].characters
    frequencies = dict(counts.tables[split].items())
    # With no fallback nothing is spelled, so a character counts only as a word of its own.
    shortest = 2 if reserved.fallback else 1
    # A word that the user named, such as C919, keeps its digits.
    named = {entry.word for entry in options.user_words()}
    numbers = {
        word for word in frequencies if not word.isalpha() and digits_in(word) > split.digit_group
    }
    barred = {*reserved.tokens, *(numbers - named)}
    ranked = sorted(
        (-count, word)
        for word, count in frequencies.items()
        if shortest <= len(word) <= options.max_token_length
        and count >= options.min_frequency
        and word not in barred
    )
    gains = [-count for count, _ in ranked]
    for plan in plans:
        alphabet = plan.alphabet(characters, gains) if reserved.fallback else plan.required
        candidates = chain(alphabet, (word for _, word in islice(ranked, plan.slots)))
        words = list(dict.fromkeys(candidates))[: plan.slots]
        words.sort(key=lambda word: (-frequencies.get(word, 0), word))
        model = WholeWords(
            vocab=numbered([*reserved.tokens, *words]),
            unknown=reserved.roles["unk"],
            byte_fallback=reserved.fallback,
        )
        uses = {word: frequencies.get(word, 0) for word in words}
        yield Trained(
            Definition.of(
                model, reserved.specials, reserved.roles, reserved.rules, **split.components()
            ),
            _with_spelling(uses, characters) if reserved.fallback else [*uses.values()],
        )


def _with_spelling(uses: dict[str, int], characters: dict[str, int]) -> list[int]:
    """A character is used wherever no longer word of the vocabulary holds it."""
    alone = Counter(characters)
    for word, count in uses.items():
        if len(word) > 1:
            for character in word:
                alone[character] -= count
    return [count if len(word) > 1 else alone[word] for word, count in uses.items()]


KIND = Kind(
    name="word",
    label=say("jieba word"),
    summary=say("The most frequent jieba words, plus the characters."),
    train=_train,
    options=CHARACTER_OPTIONS | JOINING_OPTIONS | JIEBA_OPTIONS,
    always=frozenset({"word_guided"}),
    pre_tokenizer=jieba_words,
    required=whitespace,
)
