import os
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import (
    DATA,
    KINDS,
    MORE_KINDS,
    ROOT,
    SAMPLES,
    documents,
    needs_data,
    texts,
    trained,
    vocabulary,
)
from tokenizer_core import Corpus, InputError, TrainOptions, evaluate, train
from tokenizer_core.training.recipe import Recipe

SUBWORD = ["bpe", "unigram"]
engines = pytest.mark.parametrize("engine", ["native", "sentencepiece"])


def learned(tokenizer):
    return [token for token in vocabulary(tokenizer)[260:] if len(token) > 1]


@engines
@pytest.mark.parametrize("size", [400, 1000, 5000])
@pytest.mark.parametrize("kind", ["word", *SUBWORD])
def test_any_size_is_met_exactly_even_below_the_alphabet(engine, kind, size):
    tokenizer = trained(kind, engine=engine, vocab_size=size)
    assert len(set(vocabulary(tokenizer))) == tokenizer.vocab_size == size
    assert {" ", "\n"} <= set(vocabulary(tokenizer))
    assert not tokenizer.provenance.notes


@pytest.mark.parametrize("kind", KINDS)
def test_too_large_a_size_gives_the_largest_with_a_note(kind):
    tokenizer = train(["我爱北京天安门"], kind, TrainOptions(vocab_size=1_000_000))
    assert tokenizer.vocab_size < 400
    assert "fewer than the 1,000,000" in str(tokenizer.provenance.notes[0])


@pytest.mark.parametrize(
    ("kind", "reserved"), [("char", 262), ("word", 262), ("bpe", 262), ("unigram", 356)]
)
def test_only_a_size_with_no_room_is_refused(kind, reserved):
    with pytest.raises(InputError, match=f"above {reserved}"):
        train(["好好好书"], kind, TrainOptions(vocab_size=reserved))
    assert "好" in vocabulary(train(["好好好书"], kind, TrainOptions(vocab_size=reserved + 1)))


@pytest.mark.slow
@engines
@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=15)
@given(st.lists(texts.filter(bool), min_size=1, max_size=5), st.integers(357, 420))
def test_any_corpus_trains_within_its_size_and_loses_nothing(engine, kind, corpus, size):
    options = Recipe.of(kind, TrainOptions(engine=engine, vocab_size=size))
    tokenizer = train(corpus, kind, options)
    assert tokenizer.vocab_size <= size
    assert "▁" not in "".join(vocabulary(tokenizer))
    assert [tokenizer.decode(tokenizer.encode(text).ids) for text in corpus] == corpus


@engines
@pytest.mark.parametrize("kind", SUBWORD)
def test_lines_that_sentencepiece_would_skip_are_trained_on(engine, kind):
    corpus = ["熊" * 1398, *[f"{n}▅魑魅魍魉" for n in range(50)]]
    tokenizer = train(corpus, kind, TrainOptions(engine=engine, vocab_size=600))
    assert len(tokenizer.encode("熊" * 64).ids) <= 8
    assert tokenizer.encode("▅魑魅魍魉").tokens == ["▅", "魑魅魍魉"]


@engines
@pytest.mark.parametrize("kind", SUBWORD)
def test_punctuation_and_whitespace_are_learned_as_they_are(engine, kind):
    corpus = [f"{n}好，看书吗？（１）……\t\ta    b" for n in range(50)]
    tokens = (
        train(corpus, kind, TrainOptions(engine=engine, vocab_size=600)).encode(corpus[0]).tokens
    )
    assert {"，", "１", "）……", "\t\t", "    "} <= set(tokens)


@engines
@pytest.mark.parametrize("kind", SUBWORD)
def test_combining_marks_stay_with_their_letters(engine, kind):
    tokenizer = train(["मुझे किताबें पसंद"] * 30, kind, TrainOptions(engine=engine, vocab_size=600))
    assert tokenizer.encode("मुझे किताबें पसंद").tokens == ["मुझे", " किताबें", " पसंद"]


def test_a_megabyte_on_one_line_trains():
    line = "".join(c for c in "".join(documents()) if "一" <= c <= "龥") * 11
    assert train([line], "bpe", TrainOptions(vocab_size=4000)).vocab_size == 4000


@pytest.mark.slow
def test_one_core_and_another_hash_seed_give_the_same_bytes(tmp_path):
    script = (
        "import os, sys\n"
        "if sys.argv[2] == '1' and hasattr(os, 'sched_setaffinity'):\n"
        "    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
        "from tokenizer_app.cli.main import main\n"
        f"for kind in {KINDS + MORE_KINDS}:\n"
        "    out = f'{sys.argv[1]}/{kind}'\n"
        f"    assert not main(['train', {str(SAMPLES)!r}, '--kind', kind, '--out', out])\n"
    )
    written = []
    for seed in "12":
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        command = [sys.executable, "-c", script, tmp_path / seed, seed]
        subprocess.run(command, env=environment, cwd=ROOT, check=True)
        written.append([path.read_bytes() for path in sorted((tmp_path / seed).glob("*/*"))])
    assert len(written[0]) == 38
    assert written[0] == written[1]


@pytest.mark.slow
@engines
@needs_data
@pytest.mark.parametrize("kind", SUBWORD)
def test_rare_characters_give_way_in_a_small_vocabulary(engine, kind):
    corpus = list(Corpus(DATA / "zh" / "wikipedia.txt"))
    both = [
        train(corpus, kind, TrainOptions(engine=engine, vocab_size=4000, character_coverage=c))
        for c in (None, 1)
    ]
    automatic, whole = evaluate(both, Corpus(DATA / "zh_test.txt")).rows
    assert automatic["chars_per_token"] > 1.08
    assert whole["chars_per_token"] < 1


def test_character_coverage_keeps_the_fewest_characters_that_reach_it():
    corpus = ["甲" * 80 + "乙" * 15 + "丙" * 4 + "丁"]
    tokenizer = train(corpus, "char", TrainOptions(character_coverage=0.95))
    assert set(vocabulary(tokenizer)[260:]) == set("甲乙 \n")


@engines
@pytest.mark.parametrize("kind", ["word", *SUBWORD])
def test_minimum_frequency_and_longest_token(engine, kind):
    tokens = learned(trained(kind, engine=engine, min_frequency=5, max_token_length=3))
    text = "\0".join(documents())
    occurrences = Counter(text[i : i + n] for n in (2, 3) for i in range(len(text)))
    assert max(map(len, tokens)) == 3
    assert min(occurrences[token] for token in tokens) >= 5


@pytest.mark.parametrize("kind", KINDS)
def test_special_tokens_take_the_first_ids_in_order(kind):
    tokenizer = trained(kind, special_tokens=("[PAD]", "[UNK]", "eos=<|im_end|>", "<tool>"))
    assert vocabulary(tokenizer)[:4] == ["[PAD]", "[UNK]", "<|im_end|>", "<tool>"]
    assert tokenizer.special_tokens == {"pad": "[PAD]", "unk": "[UNK]", "eos": "<|im_end|>"}


@pytest.mark.parametrize("kind", KINDS)
def test_symbols_are_never_split_nor_joined(kind):
    tokens = trained(kind, symbols=("<br>", "京天")).encode("北京天安门<br>").tokens
    assert (tokens[:2], tokens[-1]) == (["北", "京天"], "<br>")


def test_user_dictionary_and_hmm():
    corpus = ["甜品绝绝子，他来到了杭研大厦"]
    assert "绝绝子" in vocabulary(train(corpus, "word", TrainOptions(dictionary=("绝绝子",))))
    assert "杭研" in vocabulary(train(corpus, "word"))
    assert "杭研" not in vocabulary(train(corpus, "word", TrainOptions(hmm=False)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocab_size": 10**9}, "4,000,000"),
        ({"vocab_size": 0}, "vocab_size"),
        ({"character_coverage": float("nan")}, "character_coverage"),
        ({"max_token_length": 65}, "1 to 64"),
        ({"engine": "fast"}, "sentencepiece"),
        ({"special_tokens": ("<s>", "<s>")}, "twice"),
        ({"special_tokens": ("好",)}, "cannot be reserved"),
        ({"symbols": ("<0x41>",)}, "cannot be reserved"),
        ({"symbols": ("<s>",)}, "twice"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        TrainOptions(**options)


def test_a_path_is_not_mistaken_for_documents():
    with pytest.raises(InputError, match="Corpus"):
        train("corpus.txt")
    with pytest.raises(InputError, match="no text"):
        train([])
