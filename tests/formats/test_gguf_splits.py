"""The splits of a byte-level GGUF vocabulary, compared with llama.cpp's own."""

import random
from base64 import b64encode
from dataclasses import replace
from functools import cache
from itertools import pairwise

import pytest
import regex
import tiktoken

from libraries import LLAMA_CPP, in_llama_cpp, needs_llama_cpp
from tokenizer_core import export, load
from tokenizer_core.formats import gguf, patterns
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.components import from_byte_level, to_byte_level
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.models import BPE, numbered

HINDI_AND_THAI = "मुझे किताबें पसंद हैं। ฉันชอบกินข้าวที่บ้าน"
FRAGMENTS = [
    *HINDI_AND_THAI.split(),
    *("河边", "𠮷", "〇", "々", "パン", "안녕", "مَرحبا", "Привет", "café", "e\u0301", "É", "ＡＢ"),
    *("It", "'s", "'T", "'ll", "McDonald", "ABC", "x", "xyz", "_", "1", "23456", "１２", "½"),
    *(" ", " ", "  ", "\t", "\n", "\r\n", "\u3000", "\u00a0", "\u2003", "\u200d"),
    *("/", "+=", "$", ".", "(", "`", "，", "。", "“", "…", "€", "😀"),
]
TEXT = HINDI_AND_THAI + "".join(random.Random(0).choices(FRAGMENTS, k=6000))
WHOLE = "xyz"
"""A token that no merge makes, so that only `ignore_merges` gives it."""
NAMES = [name for split in gguf.SPLITS for name in split.names]


@cache
def telling_definition():
    """Any two neighbours in TEXT merge, so a split between them shows in the ids."""
    characters = [to_byte_level(character.encode()) for character in TEXT]
    merges = [(c[:at], c[at]) for c in sorted(set(characters)) for at in range(1, len(c))]
    pairs = sorted(set(pairwise(characters)))
    random.Random(0).shuffle(pairs)
    merges = [*dict.fromkeys(merges + pairs)]
    alphabet = to_byte_level(bytes(range(256)))
    vocab = numbered(dict.fromkeys([*alphabet, *map("".join, merges), WHOLE, "<s>", "</s>"]))
    roles = {"bos": "<s>", "eos": "</s>"}
    model = BPE(vocab=vocab, merges=merges)
    return Definition.of(model, roles.values(), roles, pre_tokenizer=components.BYTE_LEVEL)


@pytest.fixture
def file_with(tmp_path, monkeypatch):
    """Writes a GGUF file that names a split, and does not say whether a text starts with <s>."""

    def file_with(name):
        with monkeypatch.context() as patch:
            split = replace(gguf.SPLITS[0], names=(name,))
            patch.setattr(gguf, "split_of", lambda _: split)
            patch.setattr("gguf.GGUFWriter.add_add_bos_token", lambda *_: None)
            data = gguf.FORMAT.files(telling_definition())["tokenizer.gguf"]
        (path := tmp_path / f"{name}.gguf").write_bytes(data)
        return path

    return file_with


@pytest.mark.slow
@needs_llama_cpp
@pytest.mark.parametrize("name", NAMES)
def test_each_split_is_llama_cpps(name, file_with):
    path = file_with(name)
    text = TEXT
    # b9222 and other older builds lack two corrections. What those concern is left out for them.
    if gguf.split_named(name).splits_marks_in_old_builds:
        if len(in_llama_cpp(path, "मु", "--no-bos")) > 1:
            text = regex.sub(r"\p{M}", "", text)
    elif name == "glm4" and len(in_llama_cpp(path, WHOLE, "--no-bos")) > 1:
        text = text.replace(WHOLE, "xy")
    assert load(path).encode(text, True).ids == in_llama_cpp(path, text, "--no-parse-special")


@pytest.mark.full
def test_the_text_tells_every_split_from_every_other(file_with):
    splits = gguf.SPLITS
    rows = {tuple(load(file_with(split.names[0])).encode(TEXT, True).ids) for split in splits}
    assert len(rows) == len(splits)


@pytest.mark.parametrize("name", ["tekken", "gpt-4o", "llama4"])
def test_marks_count_as_letters(name, file_with):
    pieces = load(file_with(name)).backend.pre_tokenize(HINDI_AND_THAI)
    words = [from_byte_level(piece).decode() for piece in pieces]
    assert words == ["मुझे", " किताबें", " पसंद", " हैं", "।", " ฉันชอบกินข้าวที่บ้าน"]


def test_glm4_takes_a_token_whole_and_adds_no_start(file_with):
    assert load(file_with("glm4")).encode(WHOLE, True).tokens == [WHOLE]
    assert load(file_with("llama-bpe")).encode(WHOLE, True).tokens == ["<s>", WHOLE]
    assert WHOLE not in load(file_with("chatglm-bpe")).encode(WHOLE).tokens


@pytest.mark.slow
@needs_llama_cpp
@pytest.mark.parametrize("split", gguf.SPLITS, ids=lambda split: split.names[0])
def test_each_split_is_exported_again(split, file_with, tmp_path):
    tokenizer = load(file_with(split.names[0]))
    check = export(tokenizer, tmp_path / "out", "gguf", test=[TEXT])
    assert check.library == "llama.cpp"
    assert (
        any("combining marks" in str(w) for w in check.warnings) == split.splits_marks_in_old_builds
    )
    again = load(tmp_path / "out" / "tokenizer.gguf")
    assert again.encode(TEXT, True).ids == tokenizer.encode(TEXT, True).ids


@pytest.mark.full
@pytest.mark.parametrize("name", ["deepseek-llm", "deepseek-coder"])
def test_deepseeks_real_vocabularies_give_the_ids_that_llama_cpp_keeps_for_them(name):
    path = LLAMA_CPP / "models" / f"ggml-vocab-{name}.gguf"
    if not path.exists():
        pytest.skip("TOKLAB_TEST_LLAMA_CPP names no clone of llama.cpp")
    texts = path.with_suffix(".gguf.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")
    lines = path.with_suffix(".gguf.out").read_text("utf-8").splitlines()
    assert load(path).tokenize(texts[:-1]).rows() == [[*map(int, line.split())] for line in lines]


def test_kimis_own_pattern_splits_as_in_tiktoken(write):
    definition = telling_definition()
    ordinary = [token for token in definition.tokens if token not in definition.specials]
    ranks = numbered(map(from_byte_level, ordinary))
    path = write(
        "kimi.tiktoken", b"".join(b"%s %d\n" % (b64encode(t), n) for t, n in ranks.items())
    )
    pattern = patterns.NAMED["kimi_k2"]
    reference = tiktoken.Encoding("x", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    tokenizer = load(path, pattern="kimi-k2")
    assert tokenizer.encode(TEXT).ids == reference.encode_ordinary(TEXT)
    pieces = tokenizer.backend.pre_tokenize("河边McDonald's मुझे")
    assert [from_byte_level(p).decode() for p in pieces] == ["河边", "Mc", "Donald's", " मुझे"]
