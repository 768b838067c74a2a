"""The most frequent jieba words, and the characters that spell the others."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from tokenizer_core.base.errors import say
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.jieba import UserWord, without_effect, word_segmenter
from tokenizer_core.tokenizer.models import WholeWords, numbered
from tokenizer_core.tokenizer.pre_tokenizer import JiebaWords, PreTokenizer
from tokenizer_core.training.counts import Counts
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.plan import (
    CHARACTER_OPTIONS,
    JIEBA_OPTIONS,
    JOINING_OPTIONS,
    Kind,
    Trained,
    VocabularyPlan,
    jieba_words,
    unsplit_terms,
    whitespace,
)
from tokenizer_core.training.privacy import digits_in
from tokenizer_core.training.terms import Terms

_TERM_FREQUENCY = 20_000
"""jieba's own choice keeps a term whole by itself, but not always beside a common word."""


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
        if terms := plan.terms.forms:
            needed = dict.fromkeys([*alphabet, *terms])
            slots = plan.slots_with_terms(len(needed), len(set(terms).difference(words)))
            words = list(dict.fromkeys([*needed, *(word for _, word in ranked[:slots])]))[:slots]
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


def _split(options: TrainOptions) -> JiebaWords:
    """A term joins jieba's dictionary, unless it is one that jieba keeps whole by itself.

    As a word of the dictionary, RAG would be cut out of STORAGE.
    """
    split = jieba_words(options)
    named = {entry.word for entry in split.dictionary}
    terms = [
        UserWord(term, _TERM_FREQUENCY if len(term) > 2 else None)
        for term in options.normalized_terms()
        if len(term) > 1 and term not in named and not (term.isascii() and term.isalnum())
    ]
    idle = set(without_effect(terms))
    added = (entry for entry in terms if entry.word not in idle)
    return replace(split, dictionary=(*split.dictionary, *added))


def _terms(options: TrainOptions, split: PreTokenizer) -> Terms:
    assert isinstance(split, JiebaWords)
    segmenter = word_segmenter(split.dictionary, split.hmm)
    unsplit = unsplit_terms(options, split)
    terms = Terms.of(unsplit.whole, lambda text: len(segmenter.cut(text)) == 1)
    return replace(terms, impossible=[*unsplit.impossible, *terms.impossible])


KIND = Kind(
    name="word",
    label=say("jieba word"),
    in_short=say("Dictionary words: readable, but misses new words."),
    summary=say("The most frequent jieba words, plus the characters."),
    train=_train,
    options=CHARACTER_OPTIONS | JOINING_OPTIONS | JIEBA_OPTIONS | {"terms"},
    always=frozenset({"word_guided"}),
    pre_tokenizer=_split,
    terms=_terms,
    required=whitespace,
)
