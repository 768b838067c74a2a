"""Options as data, so that a command lists its own beside those that it shares."""

import inspect
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from tokenizer_app.cli.paths import (
    input_path,
    output_folder,
    report_path,
    stream_path,
    tokenizer_path,
)
from tokenizer_app.cli.terminal import note


class Option:
    """One flag or positional argument.

    `usage` is as the help shows it: "TEXT", "--json" or "--out DIR". `parse` reads the value, and
    `settings` go to argparse's `add_argument`. An option that is left out is None, unless it has a
    `default`.
    """

    def __init__(self, usage: str, help: str, parse: Callable = str, **settings: Any) -> None:
        name, _, metavar = usage.partition(" ")
        self.flags = [name] if name.startswith("--") else []
        if settings.get("action") == "append":
            help += "; repeatable"
        if "shown_default" in settings:  # It stays None, so that it overrides no recipe.
            help += f" (default {settings.pop('shown_default')})"
        if "default" in settings:
            help += " (default %(default)s)"
        if not self.flags:
            self.settings = {"dest": name.lower(), "metavar": name, "type": parse}
        elif metavar:
            self.settings = {"metavar": metavar, "type": parse, "action": _Store}
        else:
            self.settings = {"action": _Store, "nargs": 0, "const": True}
        self.settings.update(settings, help=help)

    def add_to(self, parser: Any) -> list[Action]:
        return [parser.add_argument(*self.flags, **self.settings)]


class Group:
    """Options that the help shows under one title."""

    def __init__(self, title: str, *options: Option) -> None:
        self.title = title
        self.options = options
        self.flags = [flag for option in options for flag in option.flags]

    def add_to(self, parser: ArgumentParser) -> list[Action]:
        section = parser.add_argument_group(self.title)
        return [action for option in self.options for action in option.add_to(section)]


class _Store(Action):
    """Store a value, and notice a repeated option, which argparse would override silently.

    A later value overrides an earlier one with a note, so that a script can append to its usual
    options. Two input files are refused, since whoever names both expects both to be read.
    """

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: Any, flag: str | None = None
    ) -> None:
        value = self.const if self.nargs == 0 else values
        typed = vars(namespace).setdefault("typed", {})
        earlier_flag, earlier = typed.get(self.dest, (flag, value))
        if earlier != value:
            if earlier_flag != flag:
                parser.error(f"{earlier_flag} and {flag} contradict each other. Leave one out")
            if self.type in (input_path, stream_path):
                parser.error(f"{flag} names two files, and reads only one. Give it once")
            note(f"{flag} was given more than once, and its last value counts.")
        typed[self.dest] = flag, value
        setattr(namespace, self.dest, value)


TOKENIZER_HELP = "a tokenizer's folder, file or zip, or a Hugging Face name or address"
TOKENIZER = Option("TOKENIZER", TOKENIZER_HELP, tokenizer_path)
TOKENIZERS = Option("TOKENIZER", TOKENIZER_HELP, tokenizer_path, nargs="+", dest="tokenizers")
PATTERN = Option(
    "--pattern REGEX",
    "how a .tiktoken or merges.txt file splits text; or a name, such as cl100k_base",
)
OUT = Option("--out DIR", "the folder to write", output_folder, required=True)
ALLOW_SPECIAL = Option("--allow-special", "text that spells a special token is that token")
REPORT = Option("--report F.html", "also write a report that opens offline", report_path)
JSON = Option("--json", "print one JSON value")


def default_of(function: Callable, parameter: str) -> Any:
    """The library's default for a parameter, so that the command line need not repeat it."""
    return inspect.signature(function).parameters[parameter].default


def given(arguments: Namespace, *classes: type) -> dict[str, Any]:
    """The options that have a value and are named like a field of one of the dataclasses."""
    wanted = {field.name for cls in classes for field in fields(cls)}
    return {k: v for k, v in vars(arguments).items() if k in wanted and v is not None}


def typed_flags(arguments: Namespace, group: Group) -> list[str]:
    """The options of a group that were given. None of them may have a default."""
    actions = group.add_to(ArgumentParser())
    return [a.option_strings[0] for a in actions if getattr(arguments, a.dest) is not None]


def integer(text: str) -> int:
    """Parse a whole number, also as people write sizes: 32,000, 32k or 500m."""
    digits = text.lower().replace(",", "")
    scale = {"k": 10**3, "m": 10**6, "b": 10**9}.get(digits[-1:], 1)
    try:
        return int(digits[:-1] if scale > 1 else digits) * scale
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a whole number") from None


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def share(text: str) -> tuple[str, float]:
    name, number = pair(text)
    try:
        return name, float(number.removesuffix("%"))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not of the form NAME=30") from None


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not (name and equals and value):
        raise ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value
