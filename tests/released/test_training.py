"""Each kind and option gives the released ids, on the command line and in the library alike."""

import csv
from pathlib import Path

import pytest
import tokenizers

from tokenizer_core import Corpus, TrainOptions, load, train

from .pins import (
    CORPUS,
    DICTIONARY,
    EN,
    KINDS,
    STEERING,
    ZH,
    assert_as_released,
    digest,
    lines_of,
    reference_outputs,
)

WORDS = tuple(lines_of(DICTIONARY))
COLUMNS = {name: lines for name, *lines in zip(*csv.reader(lines_of(STEERING)), strict=True)}
SUBWORD = ["bpe", "unigram"]

# A name, the kinds that honour the options, the flags, and the library's form of the flags.
OPTIONS = [
    ("plain", KINDS[:-1], [], {}),
    ("sentencepiece", SUBWORD, ["--engine", "sentencepiece"], {"engine": "sentencepiece"}),
    ("native", ["bpe"], ["--engine=native"], {"engine": "native"}),
    ("guided", SUBWORD, ["--word-guided"], {"word_guided": True}),
    ("nfkc", ["bpe", "word"], ["--nfkc"], {"nfkc": True}),
    ("lowercase", ["unigram", "byte-bpe", "wordpiece"], ["--lowercase"], {"lowercase": True}),
    ("no-fallback", ["char", "word", *SUBWORD], ["--no-fallback"], {"fallback": False}),
    ("coverage", ["char", "bpe"], ["--character-coverage", "0.9"], {"character_coverage": 0.9}),
    ("frequency", ["word", "bpe"], ["--min-frequency", "4"], {"min_frequency": 4}),
    ("length", [*SUBWORD, "byte-bpe"], ["--max-token-length=2"], {"max_token_length": 2}),
    ("digits", ["byte-bpe"], ["--digit-group", "1"], {"digit_group": 1}),
    ("dictionary", ["word"], ["--user-dict", DICTIONARY], {"dictionary": WORDS}),
    ("no-hmm", ["word"], ["--no-hmm"], {"hmm": False}),
    (
        "symbols",
        ["word", *SUBWORD, "byte-bpe"],
        ["--symbol", "河边散步", "--symbol=+=", "--symbol", "a,b"],
        {"symbols": ("河边散步", "+=", "a,b")},
    ),
    (
        "specials",
        ["bpe", "byte-bpe"],
        ["--special-tokens", "[PAD], eos=<|end|>,<extra>"],
        {"special_tokens": ("[PAD]", "eos=<|end|>", "<extra>")},
    ),
    ("temperature", [*SUBWORD, "byte-bpe"], ["--temperature", "5"], {"temperature": 5}),
    (
        "weights",
        ["bpe"],
        ["--language-weight", "zh=3", "--language-weight=en=0.5"],
        {"language_weights": {"zh": 3, "en": 0.5}},
    ),
    ("parity", ["bpe", "byte-bpe"], ["--parity", STEERING], {"parity": COLUMNS}),
]
CASES = [
    pytest.param(kind, name, flags, options, id=f"{kind}-{name}")
    for name, kinds, flags, options in OPTIONS
    for kind in kinds
]


def assert_trained_as_released(name, summary, from_library):
    """`summary` is what `toklab train --json` printed."""
    from_command = reference_outputs(load(summary["out"]))
    assert reference_outputs(from_library) == from_command
    found = {"summary": summary, **from_command}
    if summary["kind"] != "word":
        file = tokenizers.Tokenizer.from_file(str(Path(summary["out"], "tokenizer.json")))
        found["vocabulary_in_file"] = digest(sorted(file.get_vocab().items()))
    assert_as_released(f"train {name}", found)


@pytest.mark.parametrize(("kind", "name", "flags", "options"), CASES)
def test_a_kind_with_options(cli, kind, name, flags, options):
    if name == "parity" and not hasattr(tokenizers.trainers, "ParityBpeTrainer"):
        pytest.skip("this version of tokenizers has no parity trainer")
    paths = [ZH, EN] if name in ("temperature", "weights", "parity") else [CORPUS]
    summary = cli("train", *paths, "--kind", kind, "--vocab-size=900", *flags, "--out=t", "--json")
    tokenizer = train(Corpus(paths), kind, TrainOptions(vocab_size=900, **options))
    assert_trained_as_released(f"{kind} {name}", summary, tokenizer)


def test_the_byte_kind(cli):
    summary = cli("train", CORPUS, "--kind", "byte", "--out", "t", "--json")
    assert_trained_as_released("byte", summary, train(Corpus(CORPUS), "byte"))


def test_the_default_kind_and_size(cli):
    summary = cli("train", CORPUS, "--out", "t", "--json")
    assert_trained_as_released("defaults", summary, train(Corpus(CORPUS)))


def test_any_iterable_of_strings_is_a_corpus():
    tokenizer = train(iter(lines_of(ZH)), "bpe", TrainOptions(vocab_size=700))
    assert_as_released("train on strings", reference_outputs(tokenizer))
