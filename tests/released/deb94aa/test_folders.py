"""Folders that the release wrote keep their ids, and the exports that it added still work."""

import json
from pathlib import Path

import gguf
import pytest
import sentencepiece

from tokenizer_core import export, load

from ..pins import KINDS, SENTENCE, lines_of, reference_outputs, spelled
from .pins import CHAT, CHATML, CHECK, SENTENCES, assert_as_released, assert_shaped, released

FOLDERS = [
    *(*KINDS, "classic-bpe", "qwen2", "llama3", "parity-bpe", "parity-byte-bpe"),
    *("english", "extended", "pruned", "pruned-bpe"),
    *("bpe.huggingface", "qwen2.huggingface", "bpe.gguf", "qwen2.gguf", "classic-bpe.merges"),
]


def test_only_the_stored_parity_bpe_needs_training_again(folders):
    told = [name for name in FOLDERS if "training again" in str(load(folders / name).notes)]
    assert told == ["parity-bpe"]


@pytest.mark.parametrize("name", FOLDERS)
def test_a_stored_folder_loads(folders, name):
    tokenizer = load(folders / name)
    framed = tokenizer.encode("图书馆", add_special_tokens=True)
    assert_as_released(
        f"folder {name}", reference_outputs(tokenizer) | {"framed": spelled(framed.ids)}
    )


@pytest.mark.parametrize("name", ["bpe", "qwen2"])
def test_the_gguf_export(cli, folders, name):
    def tokenizer_fields(folder):
        fields = gguf.GGUFReader(Path(folder, "tokenizer.gguf")).fields
        return {key: fields[key].contents() for key in fields if key.startswith("tokenizer.")}

    found = cli("export", folders / name, "--format", "gguf", "--out", "e", "--json")
    assert_shaped(found, {"format": "gguf", "out": "e", "check": CHECK | {"warnings": SENTENCES}})
    assert_shaped(tokenizer_fields("e"), tokenizer_fields(folders / f"{name}.gguf"))
    ids = load("e/tokenizer.gguf").encode(SENTENCE).ids
    assert spelled(ids) == released(f"folder {name}")["ids"]


def test_the_merges_export_of_a_classic_bpe(folders):
    check = export(load(folders / "classic-bpe"), "e", "merges")
    assert_shaped([check.checked, check.warnings], [SENTENCES, SENTENCES])
    for name in ("merges.txt", "vocab.txt"):
        assert lines_of(Path("e", name)) == lines_of(folders / "classic-bpe.merges" / name)
    assert lines_of(Path("e/merges.txt"))[0] == "#version: 0.1"
    assert Path("e/pattern.json").exists()


@pytest.mark.slow
def test_the_hugging_face_export_keeps_the_chat_template(folders):
    from transformers import AutoTokenizer

    export(load(folders / "qwen2"), "e")
    loaded = AutoTokenizer.from_pretrained("e")
    assert loaded.apply_chat_template(CHAT, tokenize=False) == CHATML
    assert spelled(loaded(CHATML).input_ids) == released("chat ids")
    assert spelled(loaded(SENTENCE).input_ids) == released("folder qwen2")["ids"]
    assert loaded.eos_token == "<|im_end|>"


@pytest.mark.slow
def test_the_hugging_face_export_of_a_bpe_has_a_sentencepiece_model(folders):
    export(load(folders / "bpe"), "e")
    ids = sentencepiece.SentencePieceProcessor(model_file="e/tokenizer.model").encode(SENTENCE)
    assert spelled(ids) == released("folder bpe")["ids"]
    config = json.loads(Path("e/tokenizer_config.json").read_text("utf-8"))
    assert not config.get("split_special_tokens")
