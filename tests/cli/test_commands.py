import json
import socket
from itertools import chain, repeat

import pytest

import tokenizer_core
from support import INPUTS, KINDS, SAMPLES
from tokenizer_app.cli import corpus_options

NEWS = SAMPLES / "news.txt"


def test_every_public_name_imports():
    assert [
        getattr(tokenizer_core, name).__name__ for name in tokenizer_core.__all__
    ] == tokenizer_core.__all__


@pytest.mark.slow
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
        (["compare", NEWS, "--hidden-size", "0"], "--hidden-size cannot be 0"),
        (["compare", NEWS, "--kinds", "lzw"], "not a choice for --kinds."),
        (["compare", NEWS, "--model", "gpt9"], "not a choice for --model."),
        (["compare", NEWS, "--max-memory", "lots"], " --max-memory cannot be"),
        (["sweep", NEWS, "--kinds", "lzw"], "not a choice for --kinds."),
        (["sweep", NEWS, "--sizes", "1k,1b"], "--sizes cannot be 1000000000"),
        (["sweep", NEWS, "--training-characters", "0"], "--training-characters cannot be 0"),
        (["train", NEWS, "--out", NEWS], "not a folder"),
        (["train", NEWS], "--out"),
        (["encode", "nowhere/at/all", "好"], "no tokenizer"),
        (["encode", "nowhere"], "either"),
        (["read", NEWS, "--encoding", "hex"], "no encoding"),
        (["read", NEWS, "--drop-emp"], "unrecognized arguments: --drop-emp"),
        (["encode", "nowhere", "--jsno"], "unrecognized arguments: --jsno"),
        (["train", NEWS, "--out", "--json"], "--out: expected one argument"),
        (["read", NEWS, "--language-name", "zh"], "NAME=VALUE"),
        (["frobnicate"], "invalid choice"),
        (["app", "--port", "70000"], "65,535"),
    ],
)
def test_a_mistake_exits_with_2_and_one_message(toklab, command, message):
    assert message in toklab(*command, fails=True)


def test_a_flag_that_the_command_lacks_is_named_with_a_command_that_has_it(toklab, write, tmp_path):
    toklab("train", NEWS, "--kind", "char", "--out", tmp_path / "tok")
    broken = write("a.json", '[{"text": "你好"}, {"text": oops}]')
    assert "(--input-format text)" in toklab("read", broken, fails=True)
    export = ("export", tmp_path / "tok", "--out", tmp_path / "out", "--test", broken)
    assert "(`toklab read --input-format text`)" in toklab(*export, fails=True)


def test_a_port_in_use_is_explained(toklab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in toklab("app", "--port", taken.getsockname()[1], fails=True)


def test_a_budget_that_was_exceeded_gets_a_warning(toklab, monkeypatch, tmp_path):
    peaks = chain([10**8], repeat(7 * 10**8))
    monkeypatch.setattr(corpus_options, "peak_memory", lambda: next(peaks))
    toklab("train", SAMPLES, "--kind", "char", "--out", tmp_path, "--max-memory", "600MB")
    assert "peaked at 700 MB, above the 600 MB allowed" in toklab.notes
