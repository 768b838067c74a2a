"""The names, signatures and results that the release added to docs/library.md."""

import inspect

import pytest

import tokenizer_core
from tokenizer_core import Corpus, TrainOptions, compare, load, train

from ..pins import CORPUS, SENTENCE, TEST, lines_of, spelled
from ..test_library import REQUIRED, assert_takes
from .pins import released

# The parameters that go by place or by name, in order; then those that go by name alone.
SIGNATURES = {
    "prune": (dict.fromkeys(["base", "corpus", "keep", "out"], REQUIRED), {"test": None}),
    "resize": (
        dict.fromkeys(["model", "tokenizer", "out"], REQUIRED),
        {"init": "pieces", "test": None},
    ),
    "adapt": (dict.fromkeys(["model", "corpus", "out"], REQUIRED), {"minutes": 10, "test": None}),
    "shard": (
        {"tokenizer": REQUIRED, "corpus": REQUIRED, "out": REQUIRED, "format": "bin"},
        {"holdout": 0, "scheduler": None},
    ),
    "extend": (dict.fromkeys(["base", "corpus", "add", "out"], REQUIRED), {"english": None}),
}
METHODS = {
    "encode": ({"text": REQUIRED, "add_special_tokens": False}, {"allow_special": False}),
    "encode_batch": ({"texts": REQUIRED, "add_special_tokens": False}, {"allow_special": False}),
    "decode_batch": ({"rows": REQUIRED}, {}),
    "token_to_id": ({"token": REQUIRED}, {}),
    "id_to_token": ({"id": REQUIRED}, {}),
    "get_vocab": ({}, {}),
}
WITH_PROGRESS = [
    *SIGNATURES,
    "train",
    "compare",
    "evaluate",
    "sweep",
    "languages",
    "load",
    "export",
]


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_signature(name):
    assert name in tokenizer_core.__all__
    assert_takes(getattr(tokenizer_core, name), *SIGNATURES[name])


@pytest.mark.parametrize("name", METHODS)
def test_a_method_of_a_tokenizer(folders, name):
    assert_takes(getattr(load(folders / "bpe"), name), *METHODS[name])


@pytest.mark.parametrize("name", WITH_PROGRESS)
def test_a_function_takes_progress(name):
    assert "progress" in inspect.signature(getattr(tokenizer_core, name)).parameters


def test_progress_gets_a_step_a_stage_and_sometimes_a_fraction():
    calls = []

    def record(step, stage, fraction=None):
        calls.append((step, stage))

    train(Corpus(CORPUS), "char", progress=record)
    assert calls[-1] == ("char", "done")
    assert all(isinstance(step, str) and isinstance(stage, str) for step, stage in calls)


def test_the_defaults_of_the_options_for_a_model():
    options = TrainOptions()
    assert (options.like, options.chat_template, options.reserve) == (None, None, 0)


def test_batches(folders):
    tokenizer = load(folders / "bpe")
    texts = [SENTENCE, "", "<s>"]
    batch = tokenizer.encode_batch(texts)
    assert spelled(batch[0].ids) == released("folder bpe")["ids"]
    for found, alone in zip(batch, map(tokenizer.encode, texts), strict=True):
        assert (found.ids, found.tokens, found.offsets) == (alone.ids, alone.tokens, alone.offsets)
    assert tokenizer.decode_batch([each.ids for each in batch]) == texts
    assert tokenizer.encode_batch(["<pad>"], True, allow_special=True)[0].ids == [1, 3, 2]


def test_the_vocabulary(folders):
    tokenizer = load(folders / "bpe")
    assert tokenizer.get_vocab() == {tokenizer.id_to_token(id_): id_ for id_ in range(900)}
    assert tokenizer.token_to_id("</s>") == 2
    assert tokenizer.token_to_id("no such token") is None
    assert tokenizer.id_to_token(900) is None
    assert list(tokenizer.notes) == []


def test_a_corpus_without_markup_and_by_the_file(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"<b>one</b>\ntwo\n")
    corpus = Corpus(tmp_path / "a.txt", format="text", strip_markup=True, document="file")
    assert list(corpus) == ["one\ntwo\n"]


def test_a_comparison_names_the_best():
    best = compare(Corpus(CORPUS), ["char", "bpe"], test=lines_of(TEST) * 4).best
    assert best.keys() >= {"quality", "compression", "compute"}
    assert list(best["compression"]) == ["bpe"]
