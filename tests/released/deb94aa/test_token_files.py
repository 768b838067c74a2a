"""`shard` and its two layouts. Each document here is a record or a whole file."""

import json
import struct
from itertools import accumulate, chain
from pathlib import Path

import numpy as np
import pytest
import tokenizers

from tokenizer_core import load, shard

from ..pins import EN, ZH, lines_of
from .pins import assert_as_released, assert_shaped

TEXTS = [*lines_of(ZH), *lines_of(EN)]
END = 2


@pytest.fixture
def corpus():
    Path("a.jsonl").write_bytes("".join(json.dumps({"text": t}) + "\n" for t in TEXTS).encode())
    return "a.jsonl"


@pytest.fixture(scope="module")
def encode(folders):
    """The ids that the tokenizers library gives a document, and then the end token."""
    reference = tokenizers.Tokenizer.from_file(str(folders / "bpe" / "tokenizer.json"))
    reference.encode_special_tokens = True
    return lambda text: [*reference.encode(text, add_special_tokens=False).ids, END]


def ids_in(path, dtype="<u2"):
    return np.fromfile(path, dtype).tolist()


def megatron_index(lengths, dtype_code=8, width=2):
    count = len(lengths)
    offsets = [width * start for start in accumulate(lengths[:-1], initial=0)]
    head = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, dtype_code, count, count + 1)
    return head + struct.pack(f"<{count}i{2 * count + 1}q", *lengths, *offsets, *range(count + 1))


def test_the_default_is_the_ids_alone(cli, folders, corpus, encode):
    found = cli("shard", folders / "bpe", corpus, "--out", "s", "--json")
    expected = list(chain(*map(encode, TEXTS)))
    assert ids_in("s/train.bin") == expected
    assert_shaped(found, {"documents": len(TEXTS), "tokens": len(expected), "dtype": "uint16"})
    assert not Path("s/val.bin").exists()


def test_a_document_for_each_file(cli, folders, encode):
    cli("shard", folders / "bpe", ZH, EN, "--document", "file", "--format=bin", "--out=s")
    assert ids_in("s/train.bin") == encode(ZH.read_text("utf-8")) + encode(EN.read_text("utf-8"))


@pytest.mark.parametrize("share", ["0.25", "25%"])
def test_megatron_with_documents_held_out(cli, folders, corpus, encode, share):
    flags = ["--format", "megatron", "--holdout", share, "--out", "s", "--json"]
    found = cli("shard", folders / "bpe", corpus, *flags)
    rows = list(map(encode, TEXTS))
    assert_shaped(found, {"documents": len(rows), "tokens": sum(map(len, rows))})
    held = f" {END} {' '.join(map(str, ids_in('s/val.bin')))} "
    is_held = [f" {END} {' '.join(map(str, row))} " in held for row in rows]
    for side, wanted in (("train", False), ("val", True)):
        own = [row for row, each in zip(rows, is_held, strict=True) if each == wanted]
        assert ids_in(f"s/{side}.bin") == list(chain(*own))
        assert Path(f"s/{side}.idx").read_bytes() == megatron_index(list(map(len, own)))
    assert_as_released("held out", [place for place, each in enumerate(is_held) if each])


def test_new_files_replace_those_of_an_earlier_run(cli, folders, corpus):
    cli("shard", folders / "bpe", corpus, "--format=megatron", "--holdout=0.25", "--out=s")
    cli("shard", folders / "bpe", corpus, "--out=s")
    assert [path.name for path in Path("s").iterdir() if path.suffix in (".bin", ".idx")] == [
        "train.bin"
    ]


def test_the_library_takes_special_names_as_plain_text(folders, encode):
    texts = [*TEXTS, "a</s>b"]
    found = shard(load(folders / "bpe"), texts, "s", holdout=0.25)
    train, val = ids_in("s/train.bin"), ids_in("s/val.bin")
    assert sorted(train + val) == sorted(chain(*map(encode, texts)))
    assert (found.documents, found.tokens, found.dtype) == (len(texts), len(train + val), "uint16")
    assert (found.val_documents, found.val_tokens) == (val.count(END), len(val))


def test_past_65536_tokens_an_id_takes_four_bytes():
    vocabulary = {"<unk>": 0, "</s>": 1} | {f"w{id_}": id_ for id_ in range(2, 65_537)}
    large = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token="<unk>"))
    large.add_special_tokens(["<unk>", "</s>"])
    large.save("tokenizer.json")
    tokenizer = load("tokenizer.json")
    tokenizer.special_tokens["eos"] = "</s>"
    assert shard(tokenizer, ["w65536"], "bin").dtype == "uint32"
    assert shard(tokenizer, ["w65536"], "megatron", "megatron").dtype == "int32"
    assert ids_in("bin/train.bin", "<u4") == ids_in("megatron/train.bin", "<i4") == [65_536, 1]
    assert Path("megatron/train.idx").read_bytes() == megatron_index([2], dtype_code=4, width=4)
