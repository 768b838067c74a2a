"""The stored text, and the comparison of a result with what the release gave."""

import hashlib
import json
from functools import cache
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
TEXT = HERE / "text"
CORPUS = TEXT / "corpus"
ZH = CORPUS / "zh.txt"
EN = CORPUS / "en.txt"
TEST = TEXT / "test.txt"
GOLD = TEXT / "gold.txt"
PARALLEL = TEXT / "parallel.csv"
STEERING = TEXT / "steering.csv"
DICTIONARY = TEXT / "dictionary.txt"

KINDS = ["char", "word", "bpe", "unigram", "byte-bpe", "wordpiece", "byte"]
SENTENCE = "人工智能在河边散步，The ＧＰＵ library's  2025 龘😀\n\tcounts[word] += 1"
GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"

_TYPES = {"<str>": (str,), "<int>": (int,), "<number>": (int, float), "<bool>": (bool,)}


def lines_of(path):
    return path.read_text("utf-8").splitlines()


def digest(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def spelled(ids):
    return " ".join(map(str, ids))


def reference_outputs(tokenizer, sentence=SENTENCE):
    """What a tokenizer is and does, seen through its documented members alone."""
    lines = [line for path in (ZH, EN, CORPUS / "code.txt", TEST) for line in lines_of(path)]
    encoding = tokenizer.encode(sentence)
    return {
        "kind": tokenizer.kind,
        "vocab_size": tokenizer.vocab_size,
        "special_tokens": dict(tokenizer.special_tokens),
        "ids": spelled(encoding.ids),
        "tokens": digest(list(encoding.tokens)),
        "offsets": digest(list(encoding.offsets)),
        "decoded": digest(tokenizer.decode(encoding.ids)),
        "all_ids": digest([list(tokenizer.encode(line).ids) for line in lines]),
        "vocabulary": digest([tokenizer.decode([id_]) for id_ in range(tokenizer.vocab_size)]),
    }


@cache
def _expected():
    return json.loads((HERE / "expected.json").read_text("utf-8"))


def released(name):
    return _expected()[name]


def assert_as_released(name, found):
    """`found` holds all that the release gave under `name`. It may hold further fields."""
    assert_holds(found, released(name), name)


def assert_holds(found, expected, where):
    if isinstance(expected, dict) and "<each>" in expected:
        assert isinstance(found, list | tuple), where
        for place, item in enumerate(found):
            assert_holds(item, expected["<each>"], f"{where}[{place}]")
    elif isinstance(expected, dict):
        assert expected.keys() <= found.keys(), f"{where} lacks {expected.keys() - found.keys()}"
        for key, value in expected.items():
            assert_holds(found[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        assert isinstance(found, list | tuple), where
        assert len(found) == len(expected), f"{where} has {len(found)} items, not {len(expected)}"
        for place, value in enumerate(expected):
            assert_holds(found[place], value, f"{where}[{place}]")
    elif isinstance(expected, str) and expected in _TYPES:
        assert isinstance(found, _TYPES[expected]), f"{where} is {found!r}, not {expected}"
    else:
        wanted = pytest.approx(expected, rel=1e-5) if isinstance(expected, float) else expected
        message = f"{where} is {found!r}, and the release gave {expected!r}"
        assert found == wanted, message
        assert isinstance(found, type(expected)), message
