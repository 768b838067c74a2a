"""Exports in a real llama.cpp: tokenizer.gguf, and folders through its own converter."""

import json
import re
import subprocess
import sys

import pytest

from libraries import LLAMA_CPP, in_llama_cpp, needs_converter, needs_llama_cpp, tiny_model
from support import DATA, documents, needs_data, pretrained, trained
from tokenizer_core import InputError, export, extend, load
from tokenizer_core.formats import gguf
from tokenizer_core.formats.folder import save

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
PLAIN = ("--no-bos", "--no-parse-special")
RUNNABLE = [
    ("bpe", {}),
    ("char", {}),
    ("bpe", {"chat_template": "chatml", "symbols": ("==", "===", "<br>", "a b")}),
    ("unigram", {"fallback": False}),
    ("unigram", {"fallback": False, "lowercase": True}),
    ("byte-bpe", {"like": "gpt2"}),
    ("byte-bpe", {"like": "llama3", "reserve": 3}),
    ("byte-bpe", {"like": "qwen2", "chat_template": "chatml", "symbols": ("<br>",)}),
]


def prose_and_code():
    return "\n".join(
        [*documents()[::3], "  It's 2025:  a==b,\ta====b <br> 😀龘 <s> <|im_end|>\r\n"]
    )


@pytest.mark.slow
@needs_llama_cpp
@pytest.mark.parametrize(("kind", "options"), RUNNABLE)
def test_llama_cpp_gives_our_ids(kind, options, tmp_path):
    tokenizer, text = trained(kind, **options), prose_and_code()
    assert export(tokenizer, tmp_path, "gguf").library == "llama.cpp"
    path = tmp_path / "tokenizer.gguf"
    assert in_llama_cpp(path, text, *PLAIN) == tokenizer.encode(text).ids
    # With no option it does what transformers does: it reads markers, and only Llama 3 has a start.
    start = [0] if options.get("like") == "llama3" else []
    assert in_llama_cpp(path, text) == start + tokenizer.encode(text, allow_special=True).ids


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "options"), [RUNNABLE[0], RUNNABLE[3], RUNNABLE[-1]])
def test_with_no_llama_cpp_the_file_is_read_back_and_that_is_said(
    kind, options, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", str(tmp_path))
    tokenizer, text = trained(kind, **options), prose_and_code()
    check = export(tokenizer, tmp_path, "gguf")
    assert check.library.startswith("gguf ")
    assert "only read back" in str(check.warnings[0])
    again = load(tmp_path)
    assert again.encode(text).ids == tokenizer.encode(text).ids
    assert again.definition.config.chat_template == tokenizer.definition.config.chat_template


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options", "advice"),
    [
        ("byte-bpe", {}, 'like="gpt2"'),
        ("unigram", {}, "or fallback=False"),
        ("bpe", {"fallback": False}, "do not train with fallback=False"),
        ("bpe", {"nfkc": True}, "leave out nfkc"),
        ("bpe", {"symbols": ("ab", "bcd")}, "overlap in 'abcd'"),
        ("bpe", {"special_tokens": ("<unk>",)}, "eos="),
        ("bpe", {"special_tokens": ("eos=的了",)}, "special token '的了'"),
        *((kind, {}, "bpe or char") for kind in ("word", "wordpiece", "byte", "classic-bpe")),
    ],
)
def test_what_llama_cpp_cannot_run_is_refused_with_what_would_do(kind, options, advice, tmp_path):
    with pytest.raises(InputError, match=advice):
        export(trained(kind, **options), tmp_path, "gguf")


@pytest.mark.slow
@needs_llama_cpp
@pytest.mark.parametrize(
    "base", ["openai-community/gpt2", SMOLLM, pytest.param("mistral", marks=needs_data)]
)
def test_an_extended_tokenizer(base, tmp_path):
    source = load(DATA / "mistral.model") if base == "mistral" else pretrained(base)
    extend(source, documents(), 500, tmp_path / "extended")
    tokenizer, text = load(tmp_path / "extended"), prose_and_code()
    export(tokenizer, tmp_path / "out", "gguf")
    ids = in_llama_cpp(tmp_path / "out" / "tokenizer.gguf", text, *PLAIN)
    assert ids == tokenizer.encode(text).ids
    assert max(ids) >= source.vocab_size


@pytest.mark.slow
@needs_llama_cpp
def test_the_snippet_runs(tmp_path):
    export(trained("bpe"), tmp_path, "gguf")
    code = re.search(
        r"```python\n(.*?)```", (tmp_path / "README.md").read_text("utf-8"), re.DOTALL
    )[1]
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert json.loads(printed) == trained("bpe").encode("我爱北京天安门").ids


@pytest.mark.slow
@needs_llama_cpp
@needs_converter
def test_the_default_bpe_in_a_llama_through_the_converter_alone(tmp_path):
    tokenizer, text = trained("bpe", chat_template="chatml"), prose_and_code()
    save(tokenizer, tmp_path)
    tiny_model("Llama", tokenizer.vocab_size, tmp_path)
    whole = tmp_path / "model.gguf"
    converter = LLAMA_CPP / "convert_hf_to_gguf.py"
    subprocess.run([sys.executable, converter, tmp_path, "--outfile", whole], check=True)
    assert in_llama_cpp(whole, text) == tokenizer.encode(text, allow_special=True).ids


def test_the_same_tokenizer_gives_the_same_bytes():
    definition = trained("char").definition
    assert gguf.FORMAT.files(definition) == gguf.FORMAT.files(definition)
