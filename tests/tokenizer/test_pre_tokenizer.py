from collections import Counter

import pytest
import regex
from hypothesis import assume, given
from hypothesis import strategies as st

from support import documents, texts
from tokenizer_core.tokenizer.jieba import word_segmenter
from tokenizer_core.tokenizer.pre_tokenizer import JiebaWords, ScriptRuns, WordGuided
from tokenizer_core.training import counts
from tokenizer_core.training.counts import CountingPlan, count
from tokenizer_core.training.privacy import without_addresses

SCRIPT_RUNS = ScriptRuns()
HAN = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
MARK = r"[[\p{M}\u200c\u200d]--\p{Han}]"
RUNS = [
    HAN,
    rf"[[\p{{L}}{MARK}]--{HAN}]",
    rf"[^\s\p{{L}}\p{{N}}{MARK}{HAN}▁\0]",
]
OBVIOUS = regex.compile(
    "|".join(f" {run}[{run}{MARK}]{{0,62}}|{run}[{run}{MARK}]{{0,63}}" for run in RUNS)
    + rf"|[\p{{N}}--{HAN}]|\s{{1,64}}",
    regex.VERSION1,
)


def table(corpus, pre_tokenizer=SCRIPT_RUNS):
    return count(corpus, CountingPlan([pre_tokenizer])).tables[pre_tokenizer]


def pretokens(*corpus):
    return dict(table(corpus).items())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我爱 BPE2024！！", ["我爱", " BPE", "2", "0", "2", "4", "！！"]),
        ("共 ４٢ 元", ["共", " ", "４", "٢", " 元"]),
        ("a  b\n    c", ["a", "  ", "b", "\n    ", "c"]),
        ("コーヒーを飲む", ["コーヒーを飲む"]),
        ("मुझे किताबें पसंद", ["मुझे", " किताबें", " पसंद"]),
        ("ฉันชอบกินข้าว", ["ฉันชอบกินข้าว"]),
        ("熊" * 130, ["熊" * 64, "熊" * 64, "熊熊"]),
        (" " + "a" * 64, [" " + "a" * 63, "a"]),
        ("a▁b\0c", ["a", "b", "c"]),
    ],
)
def test_worked_by_hand(text, expected):
    assert pretokens(text) == Counter(expected)


def test_pretokens_do_not_cross_documents():
    assert pretokens("好", "好 ", "好") == {"好": 3, " ": 1}


@given(st.lists(texts))
def test_the_kernel_equals_a_regular_expression(corpus):
    assume(all(without_addresses(text) == text for text in corpus))
    assert pretokens(*corpus) == Counter(
        chunk for text in corpus for chunk in OBVIOUS.findall(text)
    )


@pytest.mark.parametrize("pre_tokenizer", [ScriptRuns(), JiebaWords(), WordGuided()])
@given(texts)
def test_every_character_is_counted_once(pre_tokenizer, text):
    assume(without_addresses(text) == text)
    counted = "".join(chunk * times for chunk, times in table([text], pre_tokenizer).items())
    assert Counter(counted) == Counter(c for c in text if c not in "▁\0")


def test_many_blocks_add_up_in_order(monkeypatch):
    monkeypatch.setattr(counts, "BLOCK_CHARACTERS", 300)
    expected = Counter(chunk for text in documents() for chunk in OBVIOUS.findall(text))
    assert list(table(documents()).items()) == list(expected.items())
    words = Counter(word for text in documents() for word in word_segmenter((), True).cut(text))
    assert dict(table(documents(), JiebaWords()).items()) == words


def test_words_as_chunks_take_a_lone_space_and_are_capped():
    found = table(["我爱 北京  a " + "b" * 70 + " "], WordGuided())
    expected = ["我", "爱", " 北京", " ", " ", "a", " " + "b" * 63, "b" * 7, " "]
    assert dict(found.items()) == Counter(expected)
