"""Each compiled kernel against a slow, obvious version."""

import json
import math
import os
import shutil
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import tokenizers
from hypothesis import example, given, settings
from hypothesis import strategies as st

from support import DATA, ROOT, documents, json_of, needs_data, trained, vocabulary
from tokenizer_core import Corpus, TrainOptions, compare, train
from tokenizer_core.tokenizer.jieba import word_segmenter
from tokenizer_core.tokenizer.pre_tokenizer import ScriptRuns
from tokenizer_core.training import unigram
from tokenizer_core.training.bpe import Sequences, learn_merges
from tokenizer_core.training.counts import CountingPlan, count


def sequences(weighted, alphabet_size=3):
    symbols = np.array([symbol for row, _ in weighted for symbol in row], np.int32)
    starts = np.cumsum([0, *(len(row) for row, _ in weighted)])
    return Sequences(symbols, starts, np.array([w for _, w in weighted], np.int64), alphabet_size)


def obvious_bpe(weighted, wanted, max_span, min_count):
    spans, merges = [1, 1, 1], []
    while len(merges) < wanted:
        counts = Counter()
        for row, weight in weighted:
            for left, right in pairwise(row):
                if min(left, right) >= 0 and spans[left] + spans[right] <= max_span:
                    counts[left, right] += weight
        best = min(counts, key=lambda pair: (-counts[pair], pair), default=None)
        if best is None or counts[best] < min_count:
            break
        merges.append([*best, counts[best]])
        weighted = [(joined(row, best, len(spans)), weight) for row, weight in weighted]
        spans.append(spans[best[0]] + spans[best[1]])
    return merges


def joined(row, pair, symbol):
    result = []
    for item in row:
        if result and (result[-1], item) == pair:
            result[-1] = symbol
        else:
            result.append(item)
    return result


rows = st.lists(st.sampled_from([0, 0, 0, 1, 1, 2, -1]), max_size=40)
weights = st.sampled_from([1, 1, 2, 3, 2**31 + 1, 2**45])


@settings(max_examples=600)
@given(
    st.lists(st.tuples(rows, weights), max_size=12),
    st.integers(0, 40),
    st.integers(1, 12),
    st.integers(1, 3),
)
@example([([0] * 4, 1), ([0] * 7, 1)], 9, 12, 1)
@example([([0, 1] * 200, 1), ([2, 2], 1)], 2, 2, 1)  # The first floor is too high.
def test_merges_equal_the_obvious_ones(weighted, wanted, max_span, min_count):
    merges = learn_merges(sequences(weighted), wanted, max_span, min_count)
    assert merges.tolist() == obvious_bpe(weighted, wanted, max_span, min_count)


def test_the_classic_example():
    corpus = ["low"] * 5 + ["lower"] * 2 + ["newest"] * 6 + ["widest"] * 3
    assert vocabulary(train(corpus, "bpe"))[272:276] == ["es", "est", "lo", "low"]


def test_compression_matches_the_trainer_of_tokenizers_on_the_same_chunks():
    def chunks(corpus):
        table = count(corpus, CountingPlan([ScriptRuns()])).tables[ScriptRuns()]
        return [chunk for chunk, times in table.items() for _ in range(times)]

    options = TrainOptions(vocab_size=4000, fallback=False, max_token_length=64)
    ours, theirs = train(documents(), "bpe", options), tokenizers.Tokenizer(tokenizers.models.BPE())
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=4000 - 4, show_progress=False)
    theirs.train_from_iterator(every := chunks(documents()), trainer)
    expected = sum(len(encoding.ids) for encoding in theirs.encode_batch(every))
    assert len(ours.tokenize(every).ids) == pytest.approx(expected, rel=0.001)


def cuts_of(row, pieces):
    if not row:
        yield []
    for index, piece in enumerate(pieces):
        if tuple(row[: len(piece)]) == piece:
            yield from ([index, *rest] for rest in cuts_of(row[len(piece) :], pieces))


def enumerated_counts(weighted, pieces, logs):
    counts = np.zeros(len(pieces))
    for row, weight in weighted:
        cuts = list(cuts_of(row, pieces))
        odds = [math.exp(sum(logs[index] for index in cut)) for cut in cuts]
        for cut, share in zip(cuts, odds, strict=True):
            np.add.at(counts, cut, weight * share / sum(odds))
    return counts


words = st.lists(st.integers(0, 2), min_size=1, max_size=9)
longer_pieces = st.dictionaries(
    st.lists(st.integers(0, 2), min_size=2, max_size=5).map(tuple), st.integers(1, 99)
)


@given(
    st.lists(st.tuples(words, st.integers(1, 50)), min_size=1, max_size=6),
    longer_pieces,
    st.integers(3, 8),
)
def test_the_e_step_equals_enumeration_before_and_after_pruning(weighted, longer, size):
    seeds = {(0,): 5, (1,): 7, (2,): 1, **longer}
    model = unigram.UnigramModel(sequences(weighted), sequences(list(seeds.items())))
    for _ in range(2):
        pieces = [list(seeds)[index] for index in model.kept]
        expected = enumerated_counts(weighted, pieces, model.log_probabilities())
        assert model.expected_counts() == pytest.approx(expected, abs=1e-9)
        model.prune(size)
    assert model.kept[:3].tolist() == [0, 1, 2]
    assert len(model.kept) == min(size, len(seeds))


def test_the_longest_chunk_of_the_rarest_character_does_not_underflow():
    model = unigram.UnigramModel(
        sequences([([0] * 64, 1), ([1] * 64, 1)], 2), sequences([([0], 1), ([1], 10**15)], 2)
    )
    assert model.expected_counts() == pytest.approx([64, 64])


def test_pruning_keeps_the_piece_whose_removal_costs_most():
    seeds = [([0], 100), ([1], 100), ([2], 5), ([0, 1], 12), ([2, 2], 10)]
    model = unigram.UnigramModel(sequences([([0, 1], 1)]), sequences(seeds))
    model.prune(4)  # 0 1 is rarer than chance, and 2 2 far more common.
    assert model.kept.tolist() == [0, 1, 2, 4]


def test_the_number_of_shares_changes_no_bit(monkeypatch):
    results = []
    for cores in (1, 7):
        monkeypatch.setattr(unigram, "cores", lambda cores=cores: cores)
        results.append(json_of(train(documents(), "unigram")))
    assert results[0] == results[1]


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["native", "sentencepiece"])
@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_word_guided_pieces_lie_within_words_and_need_no_jieba(kind, engine):
    tokenizer = trained(kind, word_guided=True, engine=engine)
    words = "\0".join({word for text in documents() for word in word_segmenter((), True).cut(text)})
    assert all(
        token.removeprefix(" ") in words for token in vocabulary(tokenizer)[260:] if len(token) > 1
    )
    assert json.loads(json_of(tokenizer))["pre_tokenizer"] is None
    assert tokenizer.encode("我爱北京天安门").tokens == ["我", "爱", "北京", "天安门"]


@pytest.mark.slow
@needs_data
@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_no_more_than_one_percent_more_tokens_than_sentencepiece(kind):
    corpus = list(Corpus(DATA / "zh" / "luxun.txt"))
    ours, theirs = (
        compare(corpus, [kind], TrainOptions(vocab_size=8000, engine=engine)).rows[0]["tokens"]
        for engine in ("native", "sentencepiece")
    )
    assert ours <= 1.01 * theirs


@pytest.mark.full
def test_kernels_are_compiled_once_where_the_install_cannot_be_written(tmp_path, write):
    site = tmp_path / "site"
    for package in ("tokenizer_core", "tokenizer_app"):
        shutil.copytree(
            ROOT / package, site / package, ignore=shutil.ignore_patterns("__pycache__")
        )
    for folder in [path for path in site.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()  # Stops even root from making the folder.
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path)}
    command = [sys.executable, "-m", "tokenizer_app.cli.main", "train", write("a.txt", "好书")]
    command += ["--kind", "char", "--out", tmp_path / "out"]
    first, second = (
        subprocess.run(
            command, cwd=site, env=environment, capture_output=True, text=True, check=True
        )
        for _ in range(2)
    )
    assert ("Compiling" in first.stderr, "Compiling" in second.stderr) == (True, False)
