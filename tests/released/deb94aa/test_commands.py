"""The commands and flags that the release added, with their exit codes and JSON."""

import io
import json
import re
from pathlib import Path

import pytest

from tokenizer_core import load

from ..flags import CORPUS as CORPUS_FLAGS
from ..flags import EMBEDDINGS
from ..pins import CORPUS, EN, GPT2_PATTERN, SENTENCE, TEST, ZH, spelled
from .pins import assert_shaped, released

READING = f"{CORPUS_FLAGS} --strip-markup"
FOR_A_MODEL = "--like --chat-template --reserve"
FLAGS = {
    "read": "--strip-markup",
    "train": f"{FOR_A_MODEL} --strip-markup",
    "compare": f"{FOR_A_MODEL} --strip-markup",
    "sweep": f"{FOR_A_MODEL} --strip-markup",
    "encode": "--allow-special",
    "decode": "--pattern --json",
    "shard": f"--out --format --holdout --pattern {READING} --scheduler --json",
    "extend": "--english --strip-markup",
    "prune": f"--keep --out --test --pattern {READING} {EMBEDDINGS} --json",
    "adapt": f"--out --minutes --test {READING} --json",
}


def documents(output):
    return [json.loads(line)["text"] for line in output.splitlines()]


def test_help_names_every_command(cli):
    assert set(FLAGS) <= set(re.findall(r"[\w-]+", cli("--help")))


@pytest.mark.parametrize("command", FLAGS)
def test_help_names_every_flag(cli, command):
    assert set(FLAGS[command].split()) <= set(re.findall(r"--[\w-]+", cli(command, "--help")))


@pytest.mark.parametrize(
    ("format", "text", "expected"),
    [
        ("html", "<html><script>no()</script><p>one &amp; two</p><p>three</p>", "one & two|three"),
        ("xml", "<a><b><text>one</text></b><b><text>two</text></b></a>", "one|two"),
        ("subtitles", "1\n00:00:01,000 --> 00:00:02,000\none two\n\n", "one two"),
        ("wikiextractor", '<doc id="1" url="u" title="T">\nT\n\none two\n</doc>\n', "one two"),
        ("conllu", "# text = one\n1\tone\tone\tNUM\t_\t_\t0\troot\t_\t_\n\n", "one"),
    ],
)
def test_read_in_an_input_format(cli, format, text, expected):
    Path("a.dat").write_bytes(text.encode())
    found = "\n".join(documents(cli("read", "a.dat", "--input-format", format)))
    assert [line for line in found.splitlines() if line] == expected.split("|")


def test_read_a_file_as_one_document(cli):
    found = documents(cli("read", ZH, EN, "--document", "file"))
    assert found == [ZH.read_text("utf-8"), EN.read_text("utf-8")]


def test_read_without_markup(cli):
    Path("a.txt").write_bytes(b"<b>one</b> &amp; <unk>, a<b\n")
    found = cli("read", "a.txt", "--input-format=text", "--strip-markup")
    assert documents(found) == ["one & <unk>, a<b\n"]


@pytest.mark.parametrize("form", ["words", "list", "standard input"])
def test_decode(cli, folders, monkeypatch, form):
    ids = released("folder bpe")["ids"]
    monkeypatch.setattr("sys.stdin", io.StringIO(ids))
    given = {"words": ids.split(), "list": [f"[{', '.join(ids.split())}]"], "standard input": ["-"]}
    assert cli("decode", folders / "bpe", *given[form], "--json")["text"] == SENTENCE


def test_decode_prints_the_text_of_a_file_with_a_pattern(cli, lone_tiktoken):
    ids = load(lone_tiktoken, pattern=GPT2_PATTERN).encode("图书馆").ids
    assert cli("decode", lone_tiktoken, "--pattern", "gpt2", *ids) == "图书馆\n"


@pytest.mark.parametrize(
    "name", ["r50k_base", "p50k_base", "cl100k_base", "o200k_base", "llama3", "llama4", "qwen2"]
)
def test_a_pattern_by_its_name(cli, lone_tiktoken, name):
    found = cli("encode", lone_tiktoken, "--pattern", name, SENTENCE, "--json")
    assert spelled(found["ids"]) == released("patterns")[name]


def test_encode_with_special_tokens_allowed(cli, folders):
    assert cli("encode", folders / "bpe", "<s></s>", "--allow-special", "--json")["ids"] == [1, 2]


def test_compare_names_the_best(cli):
    found = cli("compare", CORPUS, "--kinds", "char,classic-bpe", "--test", TEST, "--json")
    assert [row["kind"] for row in found["tokenizers"]] == ["char", "classic-bpe"]
    names = {"<each>": "<str>"}
    assert_shaped(found["best"], {"quality": names, "compression": names, "compute": names})
    row = found["tokenizers"][0]
    assert "bits_per_byte_interval" in row
    assert_shaped(row, {"bits_per_byte_characters": "<int>"})


def test_sweep_gives_a_range_of_sizes(cli):
    found = cli("sweep", CORPUS, "--kinds", "bpe", "--sizes", "800,900", "--json")
    low, high = found["recommended"]["vocab_size_range"]
    assert 800 <= low <= found["recommended"]["vocab_size"] <= high <= 900
    assert {"rare_token_rate", "rare_in_corpus_rate"} <= found["points"][0].keys()


MISTAKES = [
    "decode BPE",
    "decode BPE twelve",
    "decode BPE 99999",
    "train ZH --out t --like no/such/family",
    "train ZH --out t --kind unigram --like qwen2",
    "train ZH --out t --chat-template missing.jinja",
    "train ZH --out t --reserve many",
    "export WORDPIECE --out e --format gguf",
    "shard BPE ZH",
    "shard BPE --out s",
    "shard BPE missing.txt --out s",
    "shard BPE ZH --out s --format nonsense",
    "shard BPE ZH --out s --holdout some",
    "shard BPE ZH --out s --holdout 2",
    "prune BPE ZH --out p",
    "prune BPE ZH --keep 500",
    "prune BPE ZH --keep many --out p",
    "prune BPE ZH --keep 500 --out BPE",
    "prune WORD ZH --keep 500 --out p",
    "adapt BPE ZH",
    "adapt BPE ZH --out a --minutes soon",
    "adapt BPE ZH --out a",
]


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_exits_with_2_and_one_message(run, folders, line):
    paths = {"ZH": ZH} | {name.upper(): folders / name for name in ("bpe", "word", "wordpiece")}
    code, out, err = run(*(paths.get(word, word) for word in line.split()))
    assert (code, out) == (2, "")
    assert len(err.splitlines()) == 1
