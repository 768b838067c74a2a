"""No output overwrites an input, and ~ and - mean what they mean everywhere."""

import io
import json
import shutil
import sys

import pytest

from support import INPUTS, SAMPLES, completed, folder_bytes, trained
from tokenizer_core import load
from tokenizer_core.formats.folder import save

NEWS = (SAMPLES / "news.txt").read_bytes()
CHAR = ("--kind", "char")
QUICK = {"compare": ("--kinds", "char"), "sweep": ("--kinds", "char", "--sizes", "800")}


@pytest.fixture(autouse=True)
def _a_corpus_and_a_tokenizer(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    write("c/page.html", NEWS)
    write("empty.txt", "")
    save(trained("bpe"), tmp_path / "tok")


def pipe_in(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


@pytest.mark.parametrize(
    "words",
    [
        "compare c/page.html --report c/page.html",
        "compare c --report c/../c/page.html",
        "compare link.html --report c/page.html",
        "sweep c --report link.html",
        "compare empty.txt --test c --report c/page.html",
        "compare empty.txt --gold c/page.html --report c/page.html",
        "sweep empty.txt --user-dict c/page.html --report c/page.html",
        "train tok/tokenizer.json --out tok",
        "train c --like tok --out tok",
        "train c --chat-template tok/tokenizer_config.json --out tok",
        "extend tok c --add 10 --out tok",
        "extend tok/tokenizer.json c --add 10 --out ./tok/",
    ],
)
def test_an_output_never_overwrites_an_input(words, toklab, tmp_path):
    (tmp_path / "link.html").symlink_to("c/page.html")
    before = folder_bytes(tmp_path / "tok")
    assert "would overwrite it" in toklab(*words.split(), fails=True)
    assert ((tmp_path / "c/page.html").read_bytes(), folder_bytes(tmp_path / "tok")) == (
        NEWS,
        before,
    )


@pytest.mark.parametrize("folder", ["empty.txt/x", "/proc/x", "n" * 300, "dangling"])
@pytest.mark.parametrize(
    "words",
    [
        "train missing --out {}",
        "export missing --out {}",
        "extend missing missing --add 1 --out {}",
        "resize missing --tokenizer missing --out {}",
        "compare missing --report {}/r.html",
        "sweep missing --report {}/r.html",
    ],
)
def test_an_unwritable_output_is_found_before_any_input_is_opened(words, folder, toklab, tmp_path):
    (tmp_path / "dangling").symlink_to("nowhere/at/all")
    assert "not a folder that can be written" in toklab(*words.format(folder).split(), fails=True)


def test_a_file_in_the_way_of_an_export_is_found_before_its_check(toklab, write):
    write("out/README.md", "mine")
    words = ("export", "tok", "--test", INPUTS / "picture.txt", "--out")
    assert "Move it away" in toklab(*words, "out", fails=True)
    assert "not a text file" in toklab(*words, "new", fails=True)


def test_a_family_is_no_input_even_if_the_output_has_its_name(toklab, tmp_path):
    (tmp_path / "tok").rename("gpt2")
    assert toklab("train", "c", "--like", "gpt2", "--out", "gpt2", "--json")["kind"] == "byte-bpe"


@pytest.mark.parametrize("out", ["c/tok", "c"])
def test_training_never_reads_its_own_output(out, toklab, tmp_path):
    first = toklab("train", "c", *CHAR, "--out", out, "--json")
    files = folder_bytes(tmp_path / out)
    assert toklab("train", "c", *CHAR, "--out", out, "--json") == first
    assert (first["characters"], folder_bytes(tmp_path / out)) == (len(NEWS.decode()), files)


@pytest.mark.slow
@pytest.mark.parametrize("command", QUICK)
def test_a_report_in_the_corpus_folder_is_replaced_and_not_read(command, toklab):
    words = (command, "c", *QUICK[command], "--report", "c/report.html", "--json")
    assert toklab(*words) == toklab(*words)


@pytest.mark.slow
def test_a_tilde_is_the_home_folder(toklab, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "c"))
    assert toklab("train", "~", *CHAR, "--out=~/x", "--json")["out"] == str(tmp_path / "c/x")
    toklab("compare", "~", *QUICK["compare"], "--with=~/x", "--report=~/r.html")
    assert (tmp_path / "c/r.html").exists()
    assert not (tmp_path / "~").exists()


def test_a_name_that_only_starts_with_a_tilde_is_a_name(toklab, write):
    write("~draft.txt", "你好")
    assert json.loads(toklab("read", "~draft.txt")) == {"text": "你好"}


@pytest.mark.slow
def test_a_pipe_trains_the_same_tokenizer_as_its_file(toklab, tmp_path):
    shutil.copy("c/page.html", "stdin")
    toklab("train", "stdin", "--out", "a")
    assert completed("train", "-", "--out", "b", piped=NEWS)[0] == 0
    from_file, from_pipe = (folder_bytes(tmp_path / name) for name in "ab")
    assert from_file["tokenizer.json"] == from_pipe["tokenizer.json"]
    assert b"path =" in from_file["recipe.toml"]
    assert b"path =" not in from_pipe["recipe.toml"]


@pytest.mark.parametrize(
    ("words", "file"),
    [
        ("read {}", "c/page.html"),
        ("encode tok --input {}", "c/page.html"),
        ("evaluate tok --test {} --json", "c/page.html"),
        pytest.param("encode {} 北京 --json", "tok/tokenizer.json", marks=pytest.mark.slow),
    ],
)
def test_a_minus_is_standard_input(words, file, toklab, monkeypatch, tmp_path):
    pipe_in(monkeypatch, (tmp_path / file).read_bytes())
    assert toklab(*words.format("-").split()) == toklab(*words.format(file).split())


def test_ids_can_be_piped_and_a_text_can_be_a_minus(toklab, monkeypatch):
    pipe_in(monkeypatch, str(load("tok").encode("-").ids).encode())
    assert toklab("decode", "tok", "-") == "-\n"
    assert toklab("encode", "tok", "-", "--json")["decoded"] == "-"


def test_a_minus_is_read_once_and_never_written(toklab):
    assert "only once" in toklab("compare", "-", "--test", "-", fails=True)
    assert "not a name to write to" in toklab("train", "c", "--out", "-", fails=True)
    assert "not a name to write to" in toklab("compare", "c", "--report", "-", fails=True)
