"""A vocabulary is published with its model, so it must not hold its corpus's own text."""

import json
import random
import re
from collections import Counter
from functools import cache

import pytest
import regex
from hypothesis import assume, given
from hypothesis import strategies as st

from benchmarks.tickets import Leaks, Tickets
from support import documents, json_of, manual_lines
from tokenizer_core import Corpus, InputError, TrainOptions, compare, extend, load, train
from tokenizer_core.tokenizer.pretoken_counts import PretokenCounts
from tokenizer_core.training.privacy import each_clause_once, without_addresses

JOINING = ["word", "bpe", "unigram", "byte-bpe", "wordpiece", "classic-bpe"]
WAYS = [
    *({"kind": kind} for kind in JOINING),
    *({"kind": kind, "engine": "sentencepiece"} for kind in ("bpe", "unigram")),
    *({"kind": kind, "word_guided": True} for kind in ("bpe", "unigram")),
]
NONE = Leaks([], [], [])


def way_id(way):
    return "-".join(map(str, way.values()))


def sentences():
    return re.findall(r"[^\s。]{10,60}。", "".join(documents()))


@cache
def tickets():
    return Tickets(sentences())


def texts_of(tokenizer, start=0):
    return [tokenizer.decode([id_]) for id_ in range(start, tokenizer.vocab_size)]


def longest_number(tokenizer, start=0):
    found = regex.findall(r"\d+", " ".join(texts_of(tokenizer, start)))
    return max(map(len, found), default=0)


def train_by(corpus, kind, **options):
    return train(corpus, kind, TrainOptions(**{"vocab_size": 16_000, **options}))


def by_language(write):
    """The tickets in two languages, and a parallel text for them."""
    records = [{"text": text, "lang": "zh"} for text in tickets().documents]
    records += [{"text": text, "lang": "en"} for text in manual_lines()[:600]]
    path = write("two.jsonl", "\n".join(map(json.dumps, records)))
    return Corpus(path), {"zh": sentences()[:60], "en": manual_lines()[600:660]}


def test_the_search_finds_what_was_planted():
    name = tickets().names[0]
    found = tickets().leaks(
        ["123", "a１２３４", f" {name}", name[:-1], "即可领取", "新人专享大礼包"]
    )
    assert found == Leaks(["a１２３４"], [f" {name}"], ["新人专享大礼包"])


@pytest.mark.parametrize("size", [4000, 16_000])
@pytest.mark.parametrize("way", [*WAYS, {"kind": "byte-bpe", "like": "gpt2"}], ids=way_id)
def test_no_kind_memorises_the_tickets(way, size):
    tokenizer = train_by(tickets().documents, vocab_size=size, **way)
    assert tickets().leaks(texts_of(tokenizer)) == NONE
    assert longest_number(tokenizer) == (3 if way["kind"] == "byte-bpe" else 1)


@pytest.mark.parametrize("kind", ["bpe", "unigram", "byte-bpe"])
def test_nor_does_a_vocabulary_that_is_too_large_for_them(kind):
    few = Tickets(["订单还没有发货。", "商品有质量问题。", "我想申请退款。"])
    assert few.leaks(texts_of(train_by(few.documents, kind))) == NONE


@pytest.mark.parametrize("kind", ["bpe", "byte-bpe"])
@pytest.mark.parametrize("sharing", ["temperature", "weight", "parity"])
def test_nor_does_sharing_among_languages(kind, sharing, write):
    corpus, parallel = by_language(write)
    options = {
        "temperature": {"temperature": 5},
        "weight": {"language_weights": {"zh": 20}},
        "parity": {"parity": parallel, "vocab_size": 6000},
    }
    tokenizer = train_by(corpus, kind, **options[sharing])
    assert tickets().leaks(texts_of(tokenizer)) == NONE


@pytest.mark.full
@pytest.mark.parametrize("method", ["continue", "append"])
@pytest.mark.parametrize("base_kind", ["bpe", "byte-bpe"])
def test_nor_does_an_extension(base_kind, method, tmp_path):
    base = train_by(manual_lines(), base_kind, vocab_size=1000)
    scripts = ("Han", "Latin", "Arabic")
    extend(base, tickets().documents, 8000, tmp_path / "out", method=method, scripts=scripts)
    extended = load(tmp_path / "out")
    assert tickets().leaks(texts_of(extended, base.vocab_size)) == NONE
    assert longest_number(extended, base.vocab_size) == 1


@pytest.mark.parametrize("way", [way for way in WAYS if way["kind"] != "word"], ids=way_id)
def test_a_digit_group_is_honoured(way):
    assert longest_number(train_by(tickets().documents, digit_group=2, **way)) == 2


def test_a_digit_group_is_honoured_by_words_parity_and_extensions(write, tmp_path):
    words = train_by(["共 12 个，共 345 个。"] * 9, "word", digit_group=2)
    assert {"12", "345"} & set(texts_of(words)) == {"12"}
    corpus, parallel = by_language(write)
    parallel["zh"] = [f"{line}1212" for line in parallel["zh"]]
    assert longest_number(train_by(corpus, "bpe", parity=parallel, digit_group=2)) == 2
    base = train_by(manual_lines(), "bpe", vocab_size=1000)
    extend(base, tickets().documents, 4000, tmp_path / "out", method="append", digit_group=2)
    assert longest_number(load(tmp_path / "out"), base.vocab_size) == 2


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_every_number_is_cut_alike(kind):
    tokenizer = train_by(tickets().documents, kind)
    for text in ("67890", "号67890元", "is 67890."):
        tokens = [tokenizer.decode([id_]) for id_ in tokenizer.encode(text).ids]
        assert [token for token in tokens if regex.search(r"\d", token)] == [*"67890"]


def test_a_word_that_the_user_named_keeps_its_digits():
    tokenizer = train_by(["C919起飞了，A320降落了。"] * 9, "word", dictionary=["C919"])
    assert {"C919", "A320"} & set(texts_of(tokenizer)) == {"C919"}


@pytest.mark.parametrize("kind", JOINING)
def test_words_and_idioms_still_become_tokens(kind):
    """The first is too new for jieba's dictionary. The second is in it, and stands alone."""
    chance = random.Random(0)
    lines = [
        f"{chance.choice(sentences())[:6]}碳达峰{chance.choice(sentences())[:6]}，实事求是，"
        f"{chance.choice(sentences())[:3]}，中华人民共和国，"
        for _ in range(200)
    ]
    found = " ".join(texts_of(train_by([*documents(), *lines], kind, vocab_size=8000)))
    assert "实事求是" in found
    assert "中华人民共和国" in found
    assert "碳达峰" in found or kind == "word"


def test_the_characters_of_what_is_not_counted_stay_in_the_alphabet():
    tokenizer = train_by(["写给 ñandú@example.com 吧"] * 5, "bpe", fallback=False)
    assert tokenizer.decode(tokenizer.encode("ñandú@example.com").ids) == "ñandú@example.com"


@pytest.mark.parametrize("kind", ["bpe", "unigram", "byte-bpe"])
def test_the_order_of_the_documents_changes_nothing(kind):
    forwards = train_by(tickets().documents, kind, vocab_size=5000)
    backwards = train_by(tickets().documents[::-1], kind, vocab_size=5000)
    assert json_of(forwards) == json_of(backwards)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("写给li.wei+shop@mail.example.cn谢谢", "写给\0谢谢"),
        ("<o'brien@example.org>, b@example.org.", "<\0>, \0."),
        ("ｗｅｉ＠example.com", "\0"),
        ("邮箱：张伟@example.cn", "邮箱：\0"),
        ("josé@correo.example", "\0"),
        ("@property\ndef f(): return a @ b", "@property\ndef f(): return a @ b"),
        ("转发@小明 看看", "转发@小明 看看"),
    ],
)
def test_addresses_worked_by_hand(text, expected):
    assert without_addresses(text) == expected


def once(counts):
    found = Counter()
    for chunk, times in each_clause_once(PretokenCounts.from_counts(counts)).items():
        found[chunk] += times
    return found


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        (
            {"天气很好": 7, "今天天气好": 7, " weather": 7},
            {"天气很好": 7, "今天天气好": 1, " weather": 7},
        ),
        ({"中华人民共和国": 7}, {"中华人民共和国": 7}),
        ({"哈" * 30: 7, "好书" * 9: 7}, {"哈" * 30: 1, "好书" * 9: 1}),
        (
            {"ありがとう": 7, "ありがとうございました": 7},
            {"ありがとう": 7, "ありがとうございました": 1},
        ),
        ({"สวัสดีครับ": 7, "ฉันชอบกินข้าวทุกวัน": 7}, {"สวัสดีครับ": 7, "ฉันชอบกินข้าวทุกวัน": 1}),
    ],
)
def test_clauses_worked_by_hand(counts, expected):
    assert once(counts) == expected


def stretches(chunk):
    """Where its clauses of 5 to 8 Han characters, and its passages of 9, start and end."""
    found = [run.span() for run in re.finditer("[甲乙]+", chunk) if 5 <= len(run[0]) <= 8]
    han = [at for at, character in enumerate(chunk) if character in "甲乙"]
    windows = [(first, last + 1) for first, last in zip(han, han[8:], strict=False)]
    return found + [(a, b) for a, b in windows if not repeats_one_word(chunk[a:b])]


def repeats_one_word(text):
    return any(text[period:] == text[:-period] for period in range(1, 5))


chunks = st.text("甲甲甲甲乙乙乙a", min_size=1, max_size=16)


@given(st.dictionaries(chunks, st.integers(1, 9), min_size=1, max_size=12), st.randoms())
def test_no_clause_or_passage_is_left_twice(counts, chance):
    found = once(counts)
    shuffled = dict(chance.sample(list(counts.items()), len(counts)))
    assert once(shuffled) == found
    windows = Counter()
    for chunk, times in found.items():
        for start, end in stretches(chunk):
            windows[chunk[start:end]] += times * (len(chunk[start:end].replace("a", "")) == 9)
    assert max(windows.values(), default=0) <= 1


@given(st.dictionaries(chunks, st.integers(1, 9), min_size=1, max_size=6))
def test_chunks_that_share_nothing_stay_whole(counts):
    seen = Counter(chunk[start:end] for chunk in counts for start, end in stretches(chunk))
    assume(max(seen.values(), default=0) <= 1)
    expected = {c: 1 if len(c.replace("a", "")) >= 5 else times for c, times in counts.items()}
    assert once(counts) == expected


def test_parity_joins_a_space_to_its_word(write):
    corpus, parallel = by_language(write)
    tokenizer = train_by(corpus, "bpe", parity=parallel, vocab_size=4000)
    assert [tokenizer.decode([id_]) for id_ in tokenizer.encode(" of the").ids] == [" of", " the"]


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("char", {"digit_group": 2}, "digit_group does nothing"),
        ("byte-bpe", {"digit_group": 3, "like": "qwen2"}, "the family decides"),
        ("bpe", {"engine": "sentencepiece", "parity": {"en": ["a"]}}, "its own engine"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(kind, options, cause):
    with pytest.raises(InputError, match=cause):
        train_by(["a"], kind, **options)


def test_a_kind_that_is_named_twice_is_refused():
    with pytest.raises(InputError, match="'bpe' is among the kinds twice"):
        compare(["a"], ["bpe", "char", "bpe"])
