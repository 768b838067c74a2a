import json
from argparse import ArgumentParser
from importlib import import_module

import pytest

from support import ROOT, SAMPLES
from tokenizer_app.cli.commands import COMMANDS
from tokenizer_app.cli.main import main
from tokenizer_core.adapting.extension import METHODS
from tokenizer_core.adapting.resizing import INITS
from tokenizer_core.evaluation.cost import PRESETS
from tokenizer_core.formats.registry import FORMATS
from tokenizer_core.training.options import ENGINES
from tokenizer_core.training.recipe import DEFAULT_KINDS, KINDS


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("char")
    assert main(["train", str(SAMPLES / "news.txt"), "--kind=char", f"--out={folder}"]) == 0
    return folder


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("train", ", ".join(KINDS)),
        ("train", ", ".join(ENGINES)),
        ("compare", f"{', '.join(KINDS)} (default {','.join(DEFAULT_KINDS)})"),
        ("sweep", "(default 1,000,000,000)"),
        ("evaluate", ", ".join(PRESETS)),
        ("export", f"{', '.join(FORMATS)} (default huggingface)"),
        ("extend", f"{', '.join(METHODS)} (default continue)"),
        ("resize", f"{', '.join(INITS)} (default pieces)"),
    ],
)
def test_help_names_the_librarys_choices_and_defaults(command, expected, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "500")
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert expected in capsys.readouterr().out


@pytest.mark.parametrize("text", ["-5", "- item", "-", "", "[1, 2]"])
def test_a_text_that_is_no_option_is_encoded_as_typed(toklab, tokenizer, text):
    assert toklab("encode", tokenizer, "--json", text)["decoded"] == text


@pytest.mark.parametrize("text", ["-x", "--help", "--", "--input=--", "plain", ""])
def test_two_minuses_end_the_options_wherever_those_stand(toklab, tokenizer, text):
    for words in (
        ["--json", tokenizer, "--"],
        [tokenizer, "--json", "--"],
        ["--json", "--", tokenizer],
    ):
        assert toklab("encode", *words, text)["decoded"] == text


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "app"])
def test_every_command_takes_positionals_before_options_and_after_two_minuses(name, monkeypatch):
    command = import_module(f"tokenizer_app.cli.commands.{name}")
    parser = ArgumentParser()
    actions = [action for option in command.OPTIONS for action in option.add_to(parser)]
    required = [f"{a.option_strings[0]}=9" for a in actions if a.option_strings and a.required]
    places = [action for action in actions if not action.option_strings]
    last = "-1" if name == "decode" else "-x"
    first = ["a"] * (len(places) - 1 + (places[-1].nargs == "+" and name != "decode"))
    seen = []
    monkeypatch.setattr(command, "run", seen.append)
    assert main([name, *first, *required, "--json", "--", last]) == 0
    assert getattr(seen[0], places[-1].dest) in ("-x", ["-x"], ["a", "-x"], [[-1]])
    assert seen[0].json


def test_two_minuses_can_be_a_value_but_give_none(toklab, tokenizer, write):
    mail = write("mail.txt", "留下\n-- 签名\n")
    assert json.loads(toklab("read", mail, "--drop-starting=--"))["text"].strip() == "留下"
    assert "expected one argument" in toklab("encode", tokenizer, "--input", "--", mail, fails=True)
    assert "arguments: -y." in toklab("encode", tokenizer, "--", "-x", "-y", fails=True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evaluate TOK --test TEXT --tied --untied", "--tied and --untied contradict"),
        ("prune TOK TEXT --keep 500 --out OUT --untied --tied", "--untied and --tied contradict"),
        ("prune TOK TEXT --keep 500 --out OUT --untied", "Give --hidden-size or --model"),
        ("encode TOK --input TEXT --input TOK", "--input names two files"),
        ("encode TOK 你好 --encoding gb18030", "--encoding says how a file is read"),
        ("encode TOK 你好 --pattern gpt2", "leave out --pattern"),
        ("decode TOK 5 --pattern gpt2", "leave out --pattern"),
        ("evaluate TOK TOK --test TEXT --pattern gpt2", "leave out --pattern"),
        ("compare TEXT --with TOK --pattern gpt2", "leave out --pattern"),
        ("compare TEXT --pattern gpt2", "given with --with"),
        ("compare TEXT --test-field title", "Give --test FILE"),
        ("sweep TEXT --test-field title", "Give --test FILE"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(toklab, tokenizer, tmp_path, words, message):
    paths = {"TOK": tokenizer, "TEXT": SAMPLES / "news.txt", "OUT": tmp_path / "out"}
    assert message in toklab(*(paths.get(word, word) for word in words.split()), fails=True)
    assert not paths["OUT"].exists()


def test_an_option_may_be_repeated_with_the_same_value(toklab, tokenizer):
    assert toklab("encode", "--json", tokenizer, "好", "--json")["decoded"] == "好"
    assert not toklab.notes


def test_a_later_value_overrides_an_earlier_one_with_a_note(toklab, write):
    lines = write("lines.txt", "一\n二\n")
    assert toklab("read", lines, "--document=file", "--document=line", "--json")["documents"] == 2
    assert toklab.notes.count("--document was given more than once") == 1


def test_among_several_tokenizers_a_pattern_goes_to_those_that_take_one(toklab, tokenizer, write):
    ranks = ROOT / "tests" / "pretrained" / "tiktoken_named_pattern"
    options = ["--test", write("test.txt", "Hello there 12345"), "--json"]
    both = toklab("evaluate", tokenizer, ranks, "--pattern=cl100k_base", *options)["tokenizers"]
    assert f"{tokenizer.name}: It has its own way of splitting text" in toklab.notes
    (alone,) = toklab("evaluate", ranks, "--pattern=cl100k_base", *options)["tokenizers"]
    assert both[1]["chars_per_token"] == alone["chars_per_token"]


@pytest.mark.slow
def test_a_pattern_goes_to_a_base_of_ranks_and_not_to_its_donor(toklab, tokenizer, tmp_path):
    ranks = ROOT / "tests" / "pretrained" / "tiktoken_named_pattern"
    command = ["extend", ranks, SAMPLES / "news.txt", "--add=5", "--out", tmp_path / "out"]
    donor = ["--method=append", "--from", tokenizer]
    assert toklab(*command, *donor, "--pattern=cl100k_base", "--json")["added"] == 5
    assert f"{tokenizer.name}: It has its own way of splitting text" in toklab.notes


def test_an_option_can_repeat_and_stand_between_files(toklab, write):
    first = write("a.txt", "- 列表\n留下一\n")
    second = write("b.txt", "-x 选项\n留下二\n")
    printed = toklab(
        "read", first, "--drop-starting", "- ", second, "--drop-starting=-x", "--document=line"
    )
    assert [json.loads(line)["text"] for line in printed.splitlines()] == ["留下一", "留下二"]


@pytest.mark.parametrize(("command", "flag"), [("count", "--input"), ("evaluate", "--test")])
def test_a_second_text_without_its_flag(toklab, tokenizer, write, command, flag):
    texts = write("a.txt", "第一篇。"), write("b.txt", "第二篇。")
    said = toklab(command, tokenizer, flag, *texts, fails=True)
    assert "b.txt" in said
    assert f"put {flag} before it" in said
