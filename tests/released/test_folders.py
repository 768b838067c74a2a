"""Folders that the release wrote still load, and each export still works in its own library."""

import base64
import json
import shutil
from pathlib import Path

import pytest
import sentencepiece
import tiktoken
import tokenizers

from tokenizer_core import export, load

from .pins import (
    GPT2_PATTERN,
    KINDS,
    SENTENCE,
    TEST,
    ZH,
    assert_as_released,
    lines_of,
    reference_outputs,
    released,
    spelled,
)

EXPORTS = [
    *(f"{kind}.huggingface" for kind in KINDS),
    *(f"{kind}.sentencepiece" for kind in ("char", "bpe", "unigram")),
    "byte-bpe.tiktoken",
    "byte-bpe.merges",
]


def names_in(folder):
    return {path.name for path in Path(folder).iterdir()}


@pytest.mark.parametrize("name", [*KINDS, *EXPORTS])
def test_a_stored_folder_loads(stored, name):
    tokenizer = load(stored / name)
    framed = tokenizer.encode("图书馆", add_special_tokens=True)
    assert_as_released(
        f"folder {name}", reference_outputs(tokenizer) | {"framed": spelled(framed.ids)}
    )


@pytest.mark.parametrize("file", ["bpe/tokenizer.json", "bpe.sentencepiece/tokenizer.model"])
def test_a_file_loads_by_itself(stored, file):
    alone = shutil.copy(stored / file, ".")
    assert spelled(load(alone).encode(SENTENCE).ids) == released("folder bpe")["ids"]


def test_a_zip_loads(stored):
    archive = shutil.make_archive("unigram", "zip", stored / "unigram.huggingface")
    assert spelled(load(archive).encode(SENTENCE).ids) == released("folder unigram")["ids"]


def test_a_tiktoken_file_loads_with_a_pattern(lone_tiktoken):
    assert_as_released(
        "lone tiktoken", reference_outputs(load(lone_tiktoken, pattern=GPT2_PATTERN))
    )


def test_training_replaces_a_folder_of_the_release(cli, stored):
    shutil.copytree(stored / "word.huggingface", "t")
    cli("train", ZH, "--kind", "char", "--out", "t")
    assert load("t").kind == "char"


@pytest.mark.slow
def test_the_default_export_is_a_hugging_face_folder(cli, stored):
    assert_as_released("export huggingface", cli("export", stored / "bpe", "--out", "e", "--json"))
    assert names_in("e") >= {
        "tokenizer.json",
        "tokenizer_config.json",
        "tokenizer_lab.json",
        "README.md",
    }
    ids = tokenizers.Tokenizer.from_file("e/tokenizer.json").encode(SENTENCE).ids
    assert spelled(ids) == released("folder bpe")["ids"]


def test_the_sentencepiece_export_and_its_test_text(cli, stored):
    command = ["export", "--format", "sentencepiece", stored / "unigram", "--json", "--out=e"]
    once = cli(*command, "--test", TEST)
    twice = cli(*command, "--test", TEST, f"--test={ZH}")
    assert_as_released("export sentencepiece", once)
    assert twice["check"]["tokens"] > once["check"]["tokens"]
    assert names_in("e") >= {"tokenizer.model", "tokenizer.vocab"}
    ids = sentencepiece.SentencePieceProcessor(model_file="e/tokenizer.model").encode(SENTENCE)
    assert spelled(ids) == released("folder unigram")["ids"]


def test_the_tiktoken_export_from_the_library(stored):
    check = export(load(stored / "byte-bpe"), "e", "tiktoken", test=lines_of(TEST))
    assert "tiktoken" in check.library
    assert check.tokens > check.texts > len(lines_of(TEST))
    rows = map(str.split, lines_of(Path("e/tokenizer.tiktoken")))
    settings = json.loads(Path("e/pattern.json").read_text("utf-8"))
    assert_as_released("pattern.json", settings)
    encoding = tiktoken.Encoding(
        "exported",
        pat_str=settings["pattern"],
        mergeable_ranks={base64.b64decode(token): int(rank) for token, rank in rows},
        special_tokens=settings["special_tokens"],
    )
    assert spelled(encoding.encode(SENTENCE)) == released("folder byte-bpe")["ids"]


def test_the_merges_export_of_a_file_with_a_pattern(cli, lone_tiktoken):
    out = cli("export", lone_tiktoken, "--pattern", GPT2_PATTERN, "--format=merges", "--out", "e")
    assert out.strip()
    assert "pattern.json" in names_in("e")
    loaded = tokenizers.Tokenizer(tokenizers.models.BPE.from_file("e/vocab.json", "e/merges.txt"))
    loaded.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    assert spelled(loaded.encode(SENTENCE).ids) == released("lone tiktoken")["ids"]
