"""`toklab convert`, with llama.cpp's real converter, and with stand-ins for clones that fail."""

import json
import os
import shutil

import pytest
from gguf import GGUFReader
from transformers import AutoTokenizer

from libraries import LLAMA_CPP, in_llama_cpp, needs_converter, needs_llama_cpp, tiny_model
from support import DATA, completed, documents, folder_bytes, needs_data, pretrained, trained
from tokenizer_core import InputError, convert, extend, load
from tokenizer_core.formats.folder import save

pytestmark = pytest.mark.slow

TEXT = "我爱北京 hi\n" + "\n".join(documents()[::5]) + "  It's 2025: 😀龘\r\n"


def names_in(folder):
    return [path.name for path in folder.iterdir()]


def bpe(folder):
    save(trained("bpe", chat_template="chatml"), folder)


def like_qwen2(folder):
    save(trained("byte-bpe", like="qwen2", chat_template="chatml"), folder)


def extended_smollm(folder):
    extend(pretrained("HuggingFaceTB/SmolLM2-135M-Instruct"), documents(), 300, folder)


def extended_mistral(folder):
    extend(load(DATA / "mistral.model"), documents(), 300, folder)


@pytest.fixture(scope="module")
def tokenizers(tmp_path_factory):
    """Gives the folder that a function above writes, and makes each only once."""
    root = tmp_path_factory.mktemp("tokenizers")

    def folder_of(make):
        if not (root / make.__name__).exists():
            make(root / make.__name__)
        return root / make.__name__

    return folder_of


@pytest.fixture(scope="module")
def model(tokenizers, tmp_path_factory):
    folder = shutil.copytree(tokenizers(bpe), tmp_path_factory.mktemp("tiny") / "model")
    tiny_model("Qwen3", 5000, folder)
    return folder


@needs_llama_cpp
@needs_converter
@pytest.mark.parametrize(
    ("family", "make", "is_checkpoint"),
    [
        ("Llama", bpe, True),
        ("Llama", like_qwen2, False),
        ("Llama", extended_smollm, True),
        ("Qwen3", bpe, False),
        ("Qwen3", like_qwen2, True),
        ("Qwen3", extended_smollm, False),
        pytest.param("Qwen3", extended_mistral, True, marks=needs_data),
    ],
)
def test_llama_cpp_gives_the_ids_of_transformers(
    family, make, is_checkpoint, tokenizers, toklab, tmp_path
):
    folder, out = tmp_path / "model", tmp_path / "new" / "a {ftype}.gguf"
    reference = AutoTokenizer.from_pretrained(tokenizers(make))
    if is_checkpoint:
        reference.save_pretrained(folder)
    else:
        shutil.copytree(tokenizers(make), folder)
    rows = len(reference) + 24 * is_checkpoint
    tiny_model(family, rows, folder)
    before = folder_bytes(folder)
    result = toklab("convert", folder, "--llama-cpp", LLAMA_CPP, "--out", out, "--json")
    assert result["check"]["library"] == "llama.cpp"
    assert in_llama_cpp(out, TEXT) == reference(TEXT).input_ids
    assert folder_bytes(folder) == before
    assert [*out.parent.iterdir()] == [out]
    written = GGUFReader(out)
    embeddings = next(each for each in written.tensors if each.name == "token_embd.weight")
    assert embeddings.shape[1] == len(written.fields["tokenizer.ggml.tokens"].data) == rows
    assert written.fields["general.architecture"].contents() == family.lower()
    assert written.fields["tokenizer.ggml.eos_token_id"].contents() == reference.eos_token_id
    if reference.chat_template:
        assert written.fields["tokenizer.chat_template"].contents() == reference.chat_template


@needs_converter
def test_without_llama_tokenize_the_file_is_read_back(model, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    check = convert(model, LLAMA_CPP, tmp_path / "m.gguf", outtype="q8_0")
    assert check.library.startswith("gguf")
    assert "only read back" in str(check.warnings[0])
    assert "Q8_0" in {each.tensor_type.name for each in GGUFReader(tmp_path / "m.gguf").tensors}


@needs_converter
@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")
@pytest.mark.parametrize(
    ("script", "cause"), [("echo '[1, 2]'", "failed its check"), ("exit 1", "cannot load")]
)
def test_the_clones_own_llama_tokenize_judges_the_file(script, cause, model, write, tmp_path):
    write("clone/build/bin/llama-tokenize", f"#!/bin/sh\n{script}\n").chmod(0o755)
    for name in ("convert_hf_to_gguf.py", "conversion", "gguf-py"):
        if (LLAMA_CPP / name).exists():
            (tmp_path / "clone" / name).symlink_to(LLAMA_CPP / name)
    with pytest.raises(InputError, match=cause):
        convert(model, tmp_path / "clone", tmp_path / "m.gguf")
    assert names_in(tmp_path) == ["clone"]


_STAND_IN = """
class ModelBase:
    hparams = {hparams}
    def write(self):
        open(sys.argv[-1], "w").write("GGUF")

def main():
    ModelBase().write()
"""


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("import a_package_of_the_future", "No module named 'a_package_of_the_future'"),
        ("def main(): pass", "no attribute 'ModelBase'"),
        ("def main(:", "SyntaxError"),
        (_STAND_IN.format(hparams={}), "did not ask for the vocabulary"),
        (_STAND_IN.format(hparams={"rope_parameters": {}}), "older than transformers 5"),
    ],
)
def test_a_clone_that_cannot_be_driven(script, cause, model, write, tmp_path):
    clone = write("clone/convert_hf_to_gguf.py", f"import sys\n{script}").parent
    with pytest.raises(InputError, match="cannot be driven") as refusal:
        convert(model, clone, tmp_path / "new" / "m.gguf")
    assert cause in str(refusal.value)
    assert (names_in(tmp_path), names_in(clone)) == (["clone"], ["convert_hf_to_gguf.py"])


@needs_converter
@pytest.mark.parametrize(
    ("rows", "architecture", "cause"),
    [(4000, "Qwen3ForCausalLM", "embeddings for 4,000"), (5000, "Unheard", "is not supported")],
)
def test_a_model_that_cannot_be_converted(rows, architecture, cause, model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    tiny_model("Qwen3", rows, folder)
    config = json.loads((folder / "config.json").read_text()) | {"architectures": [architecture]}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match=cause):
        convert(folder, LLAMA_CPP, tmp_path / "m.gguf")
    assert names_in(tmp_path) == ["model"]


@needs_converter
@pytest.mark.skipif(os.name == "nt", reason="it needs ulimit")
def test_a_disk_that_fills_leaves_no_file(model, tmp_path):
    arguments = (model, "--llama-cpp", LLAMA_CPP, "--outtype", "f32", "--out", tmp_path / "m.gguf")
    status, _, notes = completed("convert", *arguments, ulimit="-f 500")
    assert (status, names_in(tmp_path)) == (2, [])
    assert "Free some space" in notes


def test_what_is_refused_before_the_converter_runs(model, tokenizers, write, tmp_path):
    clone = write("clone/convert_hf_to_gguf.py", "").parent
    mine = write("mine.gguf", "mine")
    save(trained("byte-bpe"), own_split := tmp_path / "own-split")
    tiny_model("Llama", 5000, own_split)
    for folder, given, out, cause in [
        (model, tmp_path, "new.gguf", "has no convert_hf_to_gguf.py"),
        (tokenizers(bpe), clone, "new.gguf", "not a model's folder"),
        (model, clone, "mine.gguf", "no model is ever overwritten"),
        (own_split, clone, "new.gguf", "none that llama.cpp has"),
    ]:
        with pytest.raises(InputError, match=cause):
            convert(folder, given, tmp_path / out)
    assert mine.read_text() == "mine"
    assert not (tmp_path / "new.gguf").exists()
