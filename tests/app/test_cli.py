import json
import socket
import subprocess
import sys

import pytest

import tokenizer_core
from support import INPUTS, KINDS, ROOT, SAMPLES
from tokenizer_app.cli import option_groups
from tokenizer_core.analysis.cost import PRESETS
from tokenizer_core.formats.registry import FORMATS
from tokenizer_core.training import kinds, options

NEWS = SAMPLES / "news.txt"


def test_help_loads_no_heavy_library():
    script = (
        "import sys\nfrom tokenizer_app.cli.main import main\n"
        "try: main(['compare', '--help'])\nfinally: print(*sys.modules, file=sys.stderr)"
    )
    child = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert "--kinds" in child.stdout
    assert not {"numpy", "tokenizers", "streamlit", "rich", "pydantic"} & set(child.stderr.split())


def test_help_names_what_the_registries_hold():
    assert option_groups.KINDS.split(", ") == list(kinds.KINDS)
    assert option_groups.FORMATS.split(", ") == list(FORMATS)
    assert option_groups.MODELS.split(", ") == list(PRESETS)
    assert option_groups.ENGINES.split(", ") == list(options.ENGINES)


def test_every_public_name_imports():
    assert [
        getattr(tokenizer_core, name).__name__ for name in tokenizer_core.__all__
    ] == tokenizer_core.__all__


def test_train_encode_evaluate_export(toklab, tmp_path, write):
    out = tmp_path / "bpe"
    summary = toklab(
        "train", SAMPLES, "--kind", "bpe", "--vocab-size", "3k", "--out", out, "--json"
    )
    assert summary["vocab_size"] == 3000
    encoded = toklab("encode", out, "--json", "我爱😀")
    assert list(encoded) == ["ids", "tokens", "offsets", "decoded"]
    assert (encoded["decoded"], encoded["offsets"][-1]) == ("我爱😀", [2, 3])
    test = write("test.jsonl", '{"text": "我爱😀"}\n{"text": "北京"}\n')
    assert toklab("encode", out / "tokenizer.json", "--input", test, "--json")[0] == encoded

    assert "Reloaded in sentencepiece" in toklab(
        "export", out, "--format", "sentencepiece", "--out", tmp_path / "sp"
    )
    model = tmp_path / "sp" / "tokenizer.model"
    assert toklab("encode", model, "我爱😀", "--json") == encoded
    first, second = toklab("evaluate", out, model, "--test", NEWS, "--json")["tokenizers"]
    assert first == {**second, "name": "bpe"}


def test_compare_as_json_and_as_a_table(toklab, tmp_path):
    toklab("train", NEWS, "--kind", "char", "--no-fallback", "--out", tmp_path / "[bold]x")
    rows = toklab("compare", SAMPLES, "--vocab-size", 3000, "--hidden-size", 10, "--json")[
        "tokenizers"
    ]
    assert [row["name"] for row in rows] == KINDS
    assert rows[2]["embedding_params"] == 30_000
    table = toklab(
        "compare",
        NEWS,
        "--kinds",
        "word",
        "--test",
        SAMPLES / "chat.txt",
        "--with",
        tmp_path / "[bold]x",
    )
    assert "[bold]x (lossy)" in table
    assert "Characters per token" in table


def test_text_cannot_drive_the_terminal(toklab, tmp_path):
    toklab("train", NEWS, "--kind", "char", "--out", tmp_path)
    shown = toklab("encode", tmp_path, "--", "-\x1b[2J[red]")
    assert "\x1b" not in shown
    assert "-‹1B›[2J[red]" in shown


def test_read_prints_a_json_line_a_document(toklab, write):
    path = write("a.jsonl", '{"text": "第一行\u2028还在第一行。"}\n')
    assert [json.loads(line) for line in toklab("read", path).splitlines()] == [
        {"text": "第一行\u2028还在第一行。"}
    ]


def test_a_user_dictionary_in_gbk(toklab, write, tmp_path):
    words = write("words.txt", "绝绝子\r\n长江大桥 10 ns\r\n".encode("gbk"))
    toklab(
        "train",
        write("c.txt", "甜品绝绝子"),
        "--kind",
        "word",
        "--user-dict",
        words,
        "--out",
        tmp_path / "w",
    )
    assert toklab("encode", tmp_path / "w", "绝绝子", "--json")["tokens"] == ["绝绝子"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["compare", "missing.txt", "--json"], "no file or folder missing.txt"),
        (["compare", INPUTS / "blank.txt"], "holds no text"),
        (["read", INPUTS / "blank.txt"], "holds no text"),
        (["compare", INPUTS / "picture.txt"], "not a text file"),
        (["compare", NEWS, "--kinds", "bpe,lzw"], "char, word, bpe"),
        (["compare", NEWS, "--vocab-size", "10"], "leaves no room"),
        (["compare", NEWS, "--vocab-size", "many"], "not a whole number"),
        (["compare", NEWS, "--hidden-size", "0"], "hidden-size"),
        (["train", NEWS, "--out", NEWS], "not a folder"),
        (["train", NEWS], "--out"),
        (["encode", "nowhere/at/all", "好"], "no tokenizer"),
        (["encode", "nowhere"], "either"),
        (["read", NEWS, "--encoding", "hex"], "no encoding"),
        (["frobnicate"], "invalid choice"),
        (["app", "--port", "70000"], "65,535"),
    ],
)
def test_a_mistake_exits_with_2_and_one_message(toklab, command, message):
    assert message in toklab(*command, fails=True)


def test_a_port_in_use_is_explained(toklab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in toklab("app", "--port", taken.getsockname()[1], fails=True)
