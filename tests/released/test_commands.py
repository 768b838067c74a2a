"""The commands: their flags in the forms that the release takes, exit codes, and JSON."""

import json
import re
from pathlib import Path

import pytest
import tokenizers

from tokenizer_core import load

from .flags import ALL_FOR_RECORDS, FLAGS, READ_RECORDS
from .pins import (
    CORPUS,
    DICTIONARY,
    EN,
    GOLD,
    GPT2_PATTERN,
    PARALLEL,
    SENTENCE,
    STEERING,
    TEST,
    ZH,
    assert_as_released,
    digest,
    lines_of,
    reference_outputs,
    released,
    spelled,
)

# Every training flag that `bpe` honours, but for --parity and those of the size.
TRAIN_BPE = [
    *("--word-guided", "--user-dict", DICTIONARY, "--no-hmm", "--nfkc", "--lowercase"),
    *("--character-coverage", ".98", "--min-frequency", "2", "--max-token-length", "5"),
    *("--special-tokens", "<unk>,eos=<end>", "--symbol", "火车去", "--symbol", "+="),
    *("--no-fallback", "--temperature", "2.5"),
    *("--language-weight", "zh=2", "--language-weight", "en=0.5"),
]
OWN_MODEL = ["--model", "llama-1b", "--hidden-size", "64", "--layers=3", "--context", "2k"]


def documents(output):
    return [json.loads(line)["text"] for line in output.splitlines()]


def write(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


@pytest.mark.parametrize("arguments", [[], ["--help"], ["-h"]])
def test_help_names_every_command(cli, arguments):
    assert {*FLAGS, "--version"} <= set(re.findall(r"[\w-]+", cli(*arguments)))


@pytest.mark.parametrize("command", FLAGS)
@pytest.mark.parametrize("flag", ["--help", "-h"])
def test_help_names_every_flag(cli, command, flag):
    assert set(FLAGS[command].split()) <= set(re.findall(r"--[\w-]+", cli(command, flag)))


def test_version(cli):
    assert re.fullmatch(r"toklab \d+\.\d+\S*\n", cli("--version"))


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ([], ["  a   b ", "", "x, y", "- item", "12", "x, y", "the end"]),
        (["--drop-empty"], ["  a   b ", "x, y", "- item", "12", "x, y", "the end"]),
        (["--drop-repeated"], ["  a   b ", "", "x, y", "- item", "12", "the end"]),
        (["--normalize-whitespace"], ["a b", "", "x, y", "- item", "12", "x, y", "the end"]),
        (["--min-line-length", "5"], ["  a   b ", "- item", "the end"]),
        (["--drop-containing", "x, y", "--drop-containing", "e"], ["  a   b ", "", "12"]),
        (["--drop-starting=-", "--drop-starting", "x"], ["  a   b ", "", "12", "the end"]),
        (["--drop-matching", r"^\d{1,2}$", "--drop-matching=[ex]"], ["  a   b ", ""]),
    ],
)
def test_read_with_a_cleaning_rule(cli, flags, kept):
    file = write("a.txt", "  a   b \n\nx, y\n- item\n12\nx, y\nthe end\n")
    assert "".join(documents(cli("read", file, "--input-format=text", *flags))).splitlines() == kept


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("id,text\n1,one\n", ["--input-format", "csv", "--text-field", "id"], ["1"]),
        ('[{"a": "one", "b": "two"}]', ["--input-format", "json", "--text-field=a"], ["one"]),
        ('{"a": {"b": "one"}}\n', ["--input-format", "jsonl", "--text-field", "a.b"], ["one"]),
        ('{"a": "one", "b": "two"}\n', ["--text-field", "a", "--text-field", "b"], ["one\ntwo"]),
        ('{"text": "one"}', ["--input-format", "text"], ['{"text": "one"}']),
        ("one\n\ntwo\n", ["--document", "line"], ["one", "two"]),
        ("one\n\ntwo\n", ["--document", "auto"], ["one\n\n", "two\n"]),
    ],
)
def test_read_with_a_reading_option(cli, text, flags, expected):
    assert documents(cli("read", write("a.dat", text), *flags)) == expected


def test_read_in_a_given_encoding(cli):
    file = write("a.txt", "café", "utf-8")
    assert documents(cli("read", file, "--encoding", "latin-1")) == ["cafÃ©"]


def test_read_with_every_flag(cli, records):
    assert_as_released("read documents", digest(documents(cli("read", records, *ALL_FOR_RECORDS))))
    assert_as_released("read report", cli("read", *ALL_FOR_RECORDS, records, "--json"))


def test_the_report_of_skipped_records_and_banners(cli):
    rows = [
        json.dumps({"text": f"{line}\n本书由某某网站整理，请访问 www.example.com"})
        for line in lines_of(ZH)
    ]
    file = write("a.jsonl", "\n".join([*rows[:20], '{"text": broken', *rows[20:]]))
    assert_as_released("read skipped", cli("read", file, "--json"))


@pytest.mark.parametrize(
    "arguments",
    [
        ["--document", "line", ZH, EN],
        [ZH, "--document", "line", EN],
        [ZH, EN, "--document=line"],
        ["--document", "line", "--", ZH, EN],
        ["--document", "auto", ZH, EN, "--document", "line"],
    ],
    ids=["before", "between", "after", "double dash", "the last one wins"],
)
def test_a_flag_may_stand_anywhere(cli, arguments):
    assert documents(cli("read", *arguments)) == lines_of(ZH) + lines_of(EN)


@pytest.mark.parametrize("size", ["1000", "1,000", "1k", "1K"])
def test_a_size_as_people_write_it(cli, size):
    assert cli("train", CORPUS, "--vocab-size", size, "--out", "t", "--json")["vocab_size"] == 1000


def test_train_with_every_flag(cli, records):
    size = ["--vocab-size", "500", "--max-memory", "4GB"]
    summary = cli("train", "--out", "t", *ALL_FOR_RECORDS, records, *TRAIN_BPE, *size, "--json")
    assert_as_released("train every flag", {"summary": summary, **reference_outputs(load("t"))})


@pytest.mark.slow
def test_train_on_a_local_cluster(cli):
    pytest.importorskip("distributed")
    cli("train", CORPUS, "--vocab-size=900", "--scheduler", "local", "--max-memory=1GB", "--out=t")
    assert reference_outputs(load("t"))["all_ids"] == released("train bpe plain")["all_ids"]


@pytest.mark.slow
def test_the_address_of_a_scheduler_gives_the_same_figures(cli, stored):
    distributed = pytest.importorskip("distributed")
    commands = [
        ["compare", CORPUS, "--kinds", "bpe", "--json"],
        ["sweep", CORPUS, "--kinds", "bpe", "--sizes", "800,900", "--json"],
        ["evaluate", stored / "bpe", "--test", TEST, "--json"],
    ]
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        for command in commands:
            assert cli(*command, "--scheduler", cluster.scheduler_address) == cli(*command)


def test_compare_with_defaults(cli):
    assert_as_released("compare defaults", cli("compare", CORPUS, "--json"))


def test_compare_with_every_flag(cli, records, questions, stored, lone_tiktoken):
    found = cli(
        *("compare", records, *ALL_FOR_RECORDS, *TRAIN_BPE, *OWN_MODEL, "--untied"),
        *("--kinds", "bpe,unigram", "--vocab-size", "500", "--engine", "native"),
        *("--test", questions, "--test-field", "question", "--test-field=answer", "--gold", GOLD),
        *("--with", stored / "word", f"--with={lone_tiktoken}", "--pattern", GPT2_PATTERN),
        *("--report", "report.html", "--max-memory", "4GiB", "--json"),
    )
    assert_as_released("compare every flag", found)
    assert "<html" in Path("report.html").read_text("utf-8")


def test_compare_by_language_with_parity(cli):
    if not hasattr(tokenizers.trainers, "ParityBpeTrainer"):
        pytest.skip("this version of tokenizers has no parity trainer")
    found = cli(
        *("compare", ZH, "--kinds=byte-bpe", EN, "--vocab-size", "600", "--digit-group", "2"),
        *("--parity", STEERING, "--model", "llama-7b", "--tied", "--json"),
    )
    assert_as_released("compare parity", found)


def test_sweep_with_default_sizes(cli):
    found = cli("sweep", CORPUS, "--kinds", "bpe", "--training-characters", "2b", "--json")
    assert_as_released("sweep default sizes", found)


def test_sweep_with_every_flag(cli, records, questions):
    found = cli(
        *("sweep", records, *ALL_FOR_RECORDS, *TRAIN_BPE, *OWN_MODEL, "--untied"),
        *("--kinds", "bpe, unigram", "--sizes", "450,500", "--training-characters", "100k"),
        *("--test", questions, "--test-field", "question", "--test-field", "answer"),
        *("--report=report.html", "--max-memory", "4GB", "--json"),
    )
    # Every point loses text under --no-fallback, so none is recommended.
    assert_as_released("sweep every flag", found)
    assert "<html" in Path("report.html").read_text("utf-8")


def test_sweep_byte_bpe_on_two_test_files(cli):
    found = cli(
        *("sweep", CORPUS, "--kinds=byte-bpe", "--sizes=600,1k", "--digit-group", "1"),
        *("--test", TEST, "--test", GOLD, "--model=llama-7b", "--tied"),
        *("--training-characters=1m", "--json"),
    )
    assert_as_released("sweep byte-bpe", found)


def test_evaluate_with_every_flag(cli, records, stored, lone_tiktoken):
    found = cli(
        *("evaluate", stored / "bpe", "--test", records, lone_tiktoken, *READ_RECORDS),
        *("--pattern", GPT2_PATTERN, "--gold", GOLD, *OWN_MODEL, "--untied"),
        *("--max-memory", "4GB", "--json"),
    )
    assert_as_released("evaluate every flag", found)


@pytest.mark.parametrize("model", ["bert-base", "gpt2", "llama-1b", "llama-7b"])
def test_evaluate_for_a_named_model(cli, stored, model):
    found = cli(
        "evaluate", "--test", TEST, "--test", GOLD, "--model", model, stored / "char", "--json"
    )
    assert_as_released(f"evaluate {model}", found)


def test_encode_a_text(cli, stored):
    assert_as_released("encode", cli("encode", stored / "bpe", "--json", "图书馆 is 😀"))
    framed = cli("encode", "--add-special-tokens", stored / "bpe", "图书馆", "--json")
    assert_as_released("encode framed", framed)


@pytest.mark.parametrize(
    "words",
    [["-5"], ["-1.5"], ["- an item"], ["--", "-x"], ["--", "--input"], [""], ["1,2"], ["[1]"]],
)
def test_encode_a_text_that_looks_like_something_else(cli, stored, words):
    assert cli("encode", "--json", stored / "bpe", *words)["decoded"] == words[-1]


def test_encode_takes_the_name_of_a_special_token_as_plain_text(cli, stored):
    assert_as_released("encode special name", cli("encode", stored / "bpe", "<s>a</s>", "--json"))


def test_encode_with_a_pattern(cli, lone_tiktoken):
    found = cli("encode", lone_tiktoken, "--pattern", GPT2_PATTERN, SENTENCE, "--json")
    assert spelled(found["ids"]) == released("lone tiktoken")["ids"]


def test_encode_a_file(cli, stored, records):
    command = ["encode", stored / "bpe", "--input", records, *READ_RECORDS]
    found = cli(*command, "--json")
    texts = documents(cli("read", records, *READ_RECORDS))
    assert [each["decoded"] for each in found] == texts
    assert_as_released("encode first document", found[0])
    assert list(map(json.loads, cli(*command).splitlines())) == [each["ids"] for each in found]


def test_languages(cli, stored, lone_tiktoken):
    assert_as_released(
        "languages", cli("languages", stored / "bpe", "--parallel", PARALLEL, "--json")
    )
    found = cli(
        *("languages", "--reference", "zh", stored / "wordpiece", f"--parallel={PARALLEL}"),
        *(lone_tiktoken, "--pattern", GPT2_PATTERN, "--json"),
    )
    assert_as_released("languages every flag", found)


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["train", CORPUS, "--vocab-size", "900", "--out", "t"], "900"),
        (["compare", CORPUS, "--kinds", "bpe", "--vocab-size", "900"], "900"),
        (["sweep", CORPUS, "--kinds", "bpe", "--sizes", "800,900"], "800"),
        (["evaluate", "bpe", "--test", TEST], "900"),
        (["encode", "bpe", "图书馆"], "图书馆"),
        (["languages", "bpe", "--parallel", PARALLEL], "zh"),
    ],
    ids=["train", "compare", "sweep", "evaluate", "encode", "languages"],
)
def test_without_json_the_answer_is_on_standard_output(cli, stored, arguments, shown):
    command, subject, *rest = arguments
    assert shown in cli(command, stored / subject if subject == "bpe" else subject, *rest)


MISTAKES = [
    "frobnicate",
    "--frobnicate",
    "app --port 70000",
    "app --port many",
    "read",
    "read missing.txt",
    "read ZH --frobnicate",
    "read ZH --encoding",
    "read ZH --encoding nonsense",
    "read ZH --input-format nonsense",
    "read ZH --document nonsense",
    "read ZH --drop-matching (",
    "read ZH --language-name nonsense",
    "train ZH",
    "train ZH --out ZH",
    "train ZH --out t --kind nonsense",
    "train ZH --out t --engine nonsense",
    "train ZH --out t --vocab-size many",
    "train ZH --out t --vocab-size 10",
    "train ZH --out t --vocab-size -5",
    "train ZH --out t --character-coverage 2",
    "train ZH --out t --temperature warm",
    "train ZH --out t --language-weight zh=heavy",
    "train ZH --out t --max-memory plenty",
    "compare missing.txt --json",
    "compare ZH --kinds bpe,nonsense",
    "compare ZH --model nonsense",
    "compare ZH --hidden-size 0",
    "sweep ZH --sizes 500,many",
    "sweep ZH EN --kinds bpe --parity STEERING",
    "evaluate BPE",
    "evaluate --test ZH",
    "encode BPE",
    "encode BPE one two",
    "encode BPE text --input ZH",
    "encode no/such/folder text",
    "export BPE",
    "export BPE --out e --format nonsense",
    "export BPE --out e --format tiktoken",
    "extend BPE ZH --out e",
    "extend BPE ZH --add 10",
    "extend BPE ZH --add 10 --out e --method nonsense",
    "extend BPE ZH --add 10 --out e --scripts Nonsense",
    "resize BPE --out e",
    "resize BPE --tokenizer BPE --out e --init nonsense",
    "languages BPE",
    "languages BPE --parallel STEERING --reference nonsense",
]


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_exits_with_2_and_one_message(run, stored, line):
    paths = {"ZH": ZH, "EN": EN, "STEERING": STEERING, "BPE": stored / "bpe"}
    code, out, err = run(*(paths.get(word, word) for word in line.split()))
    assert (code, out) == (2, "")
    assert len(err.splitlines()) == 1
