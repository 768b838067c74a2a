"""Spans of words, and tables of pre-tokens, against plain Python."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tokenizer_core.base.unicode import code_points
from tokenizer_core.native.characters import MAX_PRETOKEN, ClassTable
from tokenizer_core.tokenizer.components import TextRules
from tokenizer_core.tokenizer.pre_tokenizer import (
    Characters,
    JiebaWords,
    NormalizedText,
    WordGuided,
)
from tokenizer_core.tokenizer.pretoken_counts import PretokenCounter, PretokenCounts

WORDS = st.lists(st.sampled_from(["a", "好书", " ", "\n", "\0", "b" * 63, "c" * 130]))
TABLES = st.lists(st.dictionaries(st.text("ab好😀", min_size=1, max_size=3), st.integers(1, 2**40)))


def slow_words_as_pretokens(words):
    """A space with no whitespace on either side joins the next word. Long words are split."""
    pretokens = []
    space = ""
    for before, word, after in zip(["a", *words], words, [*words[1:], "\0"], strict=False):
        if word == " " and not before.isspace() and not after.isspace() and after != "\0":
            space = " "
        elif word != "\0":
            joined = space + word
            pretokens += [
                joined[at : at + MAX_PRETOKEN] for at in range(0, len(joined), MAX_PRETOKEN)
            ]
            space = ""
    return pretokens


@given(WORDS)
def test_word_spans_equal_a_slow_version(words):
    block = NormalizedText("".join(words), TextRules())
    ends = np.array([at == len(word) - 1 for word in words for at in range(len(word))], np.bool_)
    block.word_ends = lambda dictionary, hmm: ends
    assert dict(JiebaWords().count(block).items()) == Counter(w for w in words if w != "\0")
    assert dict(WordGuided().count(block).items()) == Counter(slow_words_as_pretokens(words))


@given(TABLES)
def test_tables_add_up_as_counters_do(tables):
    counter = PretokenCounter()
    pretokens = Counter()
    characters = Counter()
    for table in tables:
        counter.add(PretokenCounts.from_counts(table))
        pretokens.update(table)
    for pretoken, count in pretokens.items():
        for character in pretoken:
            characters[character] += count
    assert list(counter.table().items()) == list(pretokens.items())
    assert counter.table().characters == characters


def test_pretokens_with_the_same_hash_stay_apart():
    # A hash has 31 bits, so about twenty pairs of this many pretokens share one.
    table = PretokenCounts.from_counts({str(number): 1 for number in range(300_000)})
    counter = PretokenCounter()
    counter.add(table)
    counter.add(table)
    assert counter.table().counts.tolist() == [2] * 300_000


@given(st.text())
def test_characters_are_counted_as_a_counter_does(text):
    expected = Counter(character for character in text if character not in "▁\0")
    assert dict(Characters().count(NormalizedText(text, TextRules())).items()) == expected


def test_a_class_table_classifies_each_character_once():
    asked = []

    def classify(points):
        asked.extend(points.tolist())
        return 1 + points % 7

    table = ClassTable(classify)
    for text in ("abca", "", "c好\U0010ffff"):
        points = code_points(text)
        assert table.covering(points)[points].tolist() == [1 + ord(c) % 7 for c in text]
    assert asked == list(map(ord, "abc好\U0010ffff"))
