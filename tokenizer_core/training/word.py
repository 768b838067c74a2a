"""The most frequent jieba words, and the characters that spell the others."""

from tokenizer_core.corpus.counting import Counts, Unit
from tokenizer_core.tokenizer.base import Tokenizer
from tokenizer_core.tokenizer.word import WordModel, WordTokenizer
from tokenizer_core.training.budget import Budget
from tokenizer_core.training.options import user_words


def train(counts: Counts, budget: Budget) -> Tokenizer:
    options, reserved = budget.options, budget.reserved
    barred, frequencies = set(reserved.tokens), dict(counts.tables[Unit.WORDS].items())
    # With no fallback nothing is spelled, so a character counts only as a word of its own.
    shortest = 2 if reserved.fallback else 1
    ranked = sorted(
        (-count, word)
        for word, count in frequencies.items()
        if shortest <= len(word) <= options.max_token_length
        and count >= options.min_frequency
        and word not in barred
    )
    alphabet = budget.required
    if reserved.fallback:
        alphabet = budget.alphabet(
            counts.tables[Unit.CHUNKS].characters, [-count for count, _ in ranked]
        )
    words = list(dict.fromkeys([*alphabet, *(word for _, word in ranked)]))[: budget.room]
    model = WordModel(
        specials=reserved.specials,
        roles=reserved.roles,
        rules=reserved.rules,
        fallback=reserved.fallback,
        hmm=options.hmm,
        dictionary=user_words(options),
        words=tuple(sorted(words, key=lambda word: (-frequencies.get(word, 0), word))),
    )
    return WordTokenizer(model)
