import json

import pytest

from support import folder_bytes, json_of, trained
from tokenizer_core import InputError, Tokenizer, export, load
from tokenizer_core.formats.folder import save, write_folder
from tokenizer_core.formats.registry import FORMATS


def names(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.slow
def test_a_new_tokenizer_replaces_our_files_and_only_ours(tmp_path, write):
    write("notes.txt", "mine")
    save(trained("bpe"), tmp_path)
    export(load(tmp_path), tmp_path, "sentencepiece")
    assert {"tokenizer.json", "tokenizer.model"} <= names(tmp_path)
    save(trained("word"), tmp_path)
    assert names(tmp_path) == {
        *("notes.txt", "word_vocab.json", "tokenization_jieba.py"),
        *("tokenizer_config.json", "tokenizer_lab.json"),
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "format_name"),
    [("bpe", "sentencepiece"), ("byte-bpe", "tiktoken"), ("byte-bpe", "merges")],
)
def test_converting_an_export_in_its_folder_keeps_its_files(kind, format_name, tmp_path):
    export(trained(kind), tmp_path, format_name)
    before = names(tmp_path)
    export(load(tmp_path), tmp_path, "huggingface")
    added = {"tokenizer.json", "tokenizer_config.json", "tokenization_unchanged.py"}
    assert names(tmp_path) == before | added


def test_a_file_that_is_not_ours_is_never_overwritten(tmp_path, write):
    theirs = write("tokenizer.json", "{}")
    with pytest.raises(InputError, match="Move it away"):
        save(trained("bpe"), tmp_path)
    assert theirs.read_text() == "{}"


def test_code_in_a_folder_is_not_run(tmp_path):
    save(trained("word"), tmp_path)
    (tmp_path / "tokenization_jieba.py").write_text("raise SystemExit('ran')")
    assert load(tmp_path).encode("我爱北京").tokens == ["我", "爱", "北京"]


def test_truncation_and_padding_in_a_file_change_nothing(write):
    definition = json.loads(json_of(trained("char")))
    definition["truncation"] = {"max_length": 2, "strategy": "LongestFirst", "stride": 0}
    assert len(load(write("t.json", json.dumps(definition))).encode("我爱北京").ids) == 4


def test_the_same_tokenizer_in_other_bytes_keeps_its_earlier_export(tmp_path):
    tokenizer = trained("byte-bpe")
    content = json.loads(json_of(tokenizer))
    del content["model"]["dropout"]  # As the first release wrote it.
    earlier = tokenizer.definition.with_source_files(tokenizer_json=json.dumps(content))
    save(Tokenizer(earlier), tmp_path)
    write_folder(tokenizer, FORMATS["merges"].files(tokenizer.definition), tmp_path)
    assert {"tokenizer.json", "tokenizer_config.json", "merges.txt"} <= names(tmp_path)
    other = trained("byte-bpe", vocab_size=400)
    write_folder(other, FORMATS["merges"].files(other.definition), tmp_path)
    assert "tokenizer.json" not in names(tmp_path)


def test_a_role_that_is_set_is_exported(tmp_path):
    tokenizer = Tokenizer(trained("char").definition)
    tokenizer.special_tokens["pad"] = "</s>"
    tokenizer.special_tokens = {**tokenizer.special_tokens, "bos": "<pad>"}
    save(tokenizer, tmp_path)
    assert json.loads((tmp_path / "tokenizer_config.json").read_bytes())["pad_token"] == "</s>"
    assert tokenizer.encode("我", add_special_tokens=True).tokens == ["<pad>", "我", "</s>"]
    assert trained("char").special_tokens["pad"] == "<pad>"


def test_a_slip_in_the_config_of_our_own_folder_gets_a_message(tmp_path, write):
    save(trained("char"), tmp_path)
    write("tokenizer_config.json", '{"eos_token": ')
    with pytest.raises(InputError, match="not a usable tokenizer"):
        load(tmp_path)


def test_a_missing_tokenizer_and_a_newer_format(tmp_path, write):
    with pytest.raises(InputError, match="no tokenizer at"):
        load(tmp_path)
    save(trained("char"), tmp_path)
    write("tokenizer_lab.json", '{"format_version": 99}')
    with pytest.raises(InputError, match="newer"):
        load(tmp_path)


WEIGHTS = ["model.safetensors", "pytorch_model-00001-of-00002.bin", "ckpt.pt", "model-q4.gguf"]


@pytest.mark.parametrize("weights", WEIGHTS)
def test_a_model_keeps_its_vocabulary(weights, tmp_path, write):
    save(trained("bpe"), tmp_path)
    write(weights, "weights")
    before = folder_bytes(tmp_path)
    for writing in (save, export, lambda *arguments: export(*arguments, "gguf")):
        with pytest.raises(InputError, match=rf"weights \({weights}\).*new folder"):
            writing(trained("char"), tmp_path)
    save(trained("bpe"), tmp_path)
    assert folder_bytes(tmp_path) == before


@pytest.mark.parametrize("has_tokenizer", [False, True])
@pytest.mark.parametrize("command", ["train", "prune", "extend"])
def test_no_new_vocabulary_is_made_for_a_model_s_folder(command, has_tokenizer, toklab, write):
    model = write("model/model.safetensors", "weights").parent
    if has_tokenizer:
        save(trained("char"), model)
    save(trained("bpe"), base := model.parent / "base")
    before = folder_bytes(model)
    words = {"train": (), "prune": (base, "--keep=3000"), "extend": (base, "--add=9")}[command]
    unreadable = write("a.json", '[{"text": ')  # The refusal comes before it is read.
    assert "toklab resize" in toklab(command, *words, unreadable, "--out", model, fails=True)
    assert folder_bytes(model) == before


def test_a_checkpoint_takes_a_tokenizer_that_it_has_the_embeddings_for(tmp_path, write):
    tokenizer = trained("byte-bpe")
    write("model.safetensors", "weights")
    write("config.json", json.dumps({"vocab_size": tokenizer.vocab_size - 1}))
    with pytest.raises(InputError, match="weights"):
        save(tokenizer, tmp_path)
    write("config.json", json.dumps({"vocab_size": tokenizer.vocab_size}))
    save(tokenizer, tmp_path)
    (tmp_path / "tokenizer_lab.json").unlink()  # As in the folder that resize writes.
    (tmp_path / "tokenizer_config.json").unlink()
    write_folder(tokenizer, FORMATS["tiktoken"].files(tokenizer.definition), tmp_path)
    assert {"tokenizer.json", "tokenizer.tiktoken"} <= names(tmp_path)


def test_a_config_token_files_and_a_gguf_vocabulary_are_no_weights(tmp_path, write):
    for name in ("config.json", "train.bin", "training_args.bin", "tokenizer.gguf"):
        write(name, '{"vocab_size": 9}')
    save(trained("bpe"), tmp_path)
    save(trained("char"), tmp_path)
    assert load(tmp_path).kind == "char"
