import io
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from subword_nmt.apply_bpe import BPE

from support import documents, trained
from tokenizer_core import TrainOptions, export, load, train
from tokenizer_core.tokenizer.components import as_written


def merges_in(tokenizer):
    return [tuple(map(as_written, merge)) for merge in tokenizer.definition.model.merges]


def merged(word, pair):
    result = []
    for symbol in word:
        if result and (result[-1], symbol) == pair:
            result[-1] += symbol
        else:
            result.append(symbol)
    return tuple(result)


def slow_merges(text, tokenizer):
    """Sennrich's loop. Of equally frequent pairs it takes the one of the earliest tokens."""
    words = Counter((*word, "</w>") for word in text.split())
    rank = tokenizer.get_vocab()
    merges = []
    while True:
        pairs = Counter()
        for word, count in words.items():
            for pair in pairwise(word):
                pairs[pair] += count
        if not pairs:
            return merges
        merges.append(min(pairs, key=lambda pair: (-pairs[pair], *map(rank.get, pair))))
        words = {merged(word, merges[-1]): count for word, count in words.items()}


def test_the_example_of_the_paper():
    text = "low " * 5 + "lower " * 2 + "newest " * 6 + "widest " * 3
    tokenizer = train([text], "classic-bpe", TrainOptions(vocab_size=4 + 11 + 3))
    assert tokenizer.encode("lowest").tokens == ["l", "o", "w", "est</w>"]
    assert tokenizer.decode(tokenizer.encode("lowest \n newer").ids) == "lowest newer"


@given(st.lists(st.text("ab好", min_size=1, max_size=7), min_size=1, max_size=25))
def test_its_merges_are_those_of_the_slow_version(words):
    text = " ".join(words)
    tokenizer = train([text], "classic-bpe", TrainOptions(vocab_size=500))
    assert merges_in(tokenizer) == slow_merges(text, tokenizer)


def test_a_long_unspaced_line_is_one_word():
    tokenizer = train(["好书" * 100_000], "classic-bpe", TrainOptions(vocab_size=12))
    assert merges_in(tokenizer)[:2] == [("好", "书"), ("好书", "好书")]
    assert tokenizer.encode("好书" * 8).tokens == ["好书" * 8 + "</w>"]


@pytest.mark.slow
def test_subword_nmt_cuts_text_alike_with_the_exported_merges(tmp_path):
    tokenizer = trained("classic-bpe")
    export(tokenizer, tmp_path, "merges")
    assert {"vocab.txt", "merges.txt"} <= {path.name for path in tmp_path.iterdir()}
    reference = BPE(io.StringIO((tmp_path / "merges.txt").read_text("utf-8")), separator="")
    words = " ".join(documents()[::4]).split()
    ours = tokenizer.encode(" ".join(words))
    pieces = [token.removesuffix("</w>") for token in ours.tokens if token != "</w>"]
    assert pieces == reference.segment_tokens(words)
    (tmp_path / "tokenizer_lab.json").unlink()
    assert load(tmp_path).encode(" ".join(words)) == ours
