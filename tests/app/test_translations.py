import ast
import inspect
import re
from argparse import ArgumentParser
from dataclasses import asdict
from functools import cache
from importlib import import_module
from pathlib import Path
from string import Formatter

import pytest

import tokenizer_core
from tokenizer_app.cli.commands import COMMANDS
from tokenizer_app.cli.main import Flags
from tokenizer_app.samples import samples
from tokenizer_app.view.translation import Controls, catalogue
from tokenizer_core.base.errors import argument, say
from tokenizer_core.base.unicode import SCRIPT_NAMES
from tokenizer_core.corpus.cleaning import Cleaning
from tokenizer_core.corpus.file_splits import ReadOptions
from tokenizer_core.evaluation.vocabulary import PARTIAL, SPECIAL

ROOT = Path(__file__).parents[2]
SPEAKERS = {"t", "say", "InputError", "NotTextError", "__init__"}


@cache
def english_texts():
    """Every literal that can reach a page, in the order of the source."""
    files = [ROOT / "app.py"]
    for folder in ("pages", "tokenizer_app", "tokenizer_core"):
        files += sorted(path for path in (ROOT / folder).rglob("*.py") if "cli" not in path.parts)
    texts = []
    for file in files:
        calls = [n for n in ast.walk(ast.parse(file.read_text("utf-8"))) if isinstance(n, ast.Call)]
        for call in sorted(calls, key=lambda call: call.lineno):
            name = getattr(call.func, "id", None) or getattr(call.func, "attr", None)
            if name in SPEAKERS and call.args and isinstance(call.args[0], ast.Constant):
                texts.append(call.args[0].value)
    texts += [text for sample in samples().values() for text in (sample.title, sample.note)]
    return list(dict.fromkeys([*texts, *SCRIPT_NAMES, SPECIAL, PARTIAL]))


def placeholders(template):
    return {(name, spec) for _, name, spec, _ in Formatter().parse(template) if name}


def test_every_text_is_translated_and_no_translation_is_left_over():
    assert set(english_texts()) ^ set(catalogue("zh")) == set()


def test_translations_keep_their_placeholders_and_options():
    for english, chinese in catalogue("zh").items():
        assert placeholders(english) == placeholders(chinese), english


def test_no_message_spells_out_a_flag():
    for template in [*english_texts(), *catalogue("zh").values()]:
        assert "--" not in re.sub("`.*`", "", template)


def test_each_reader_gets_the_names_that_it_knows_and_users_text_stays():
    message = say(
        "{option} for {file} ({arg[text_fields]}, {arg[fallback=False]}, {arg[method=append]}), "
        "or {call[resize]}.",
        option=argument("like"),
        file="--nfkc {arg[like]}",
    )
    assert str(message) == (
        'like for --nfkc {arg[like]} (text_fields, fallback=False, method="append"), or resize().'
    )
    assert message.render(naming=Flags()) == (
        "--like for --nfkc {arg[like]} (--text-field, --no-fallback, --method append), "
        "or `toklab resize`."
    )
    assert message.render(naming=Controls()) == (
        "“What model is it for?” for --nfkc {arg[like]} (“Text fields”, “Byte fallback” turned "
        "off, “Appended”), or `toklab resize`."
    )


@cache
def named_arguments():
    named = re.findall(r"\{arg\[(\w+)", " ".join(english_texts()))
    return {*named, *asdict(tokenizer_core.TrainOptions())}


def test_what_a_message_names_exists_in_the_library():
    public = [getattr(tokenizer_core, name) for name in tokenizer_core.__all__]
    takers = [
        *filter(inspect.isfunction, public),
        tokenizer_core.TrainOptions,
        ReadOptions,
        Cleaning,
    ]
    arguments = {name for taker in takers for name in inspect.signature(taker).parameters}
    assert named_arguments() <= arguments
    functions = re.findall(r"\{call\[(\w+)", " ".join(english_texts()))
    assert set(functions) <= {*tokenizer_core.__all__} & {*COMMANDS}


@cache
def flags_of(command):
    parser = ArgumentParser()
    for option in import_module(f"tokenizer_app.cli.commands.{command}").OPTIONS:
        option.add_to(parser)
    return parser._option_string_actions.keys()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_flag_in_a_message_is_the_commands_own_or_comes_with_its_command(command):
    for name in named_arguments():
        *other, flag = Flags(command).argument(name, "").strip("`").split()
        assert flag in flags_of(other[-1] if other else command)
        assert bool(other) == (flag not in flags_of(command))
