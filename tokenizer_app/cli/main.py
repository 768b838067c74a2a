"""The entry point. It imports only the command that runs, so that --help answers at once."""

import atexit
import errno
import gc
import io
import os
import re
import sys
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import NoReturn

from tokenizer_app.cli.commands import COMMANDS
from tokenizer_app.escaping import visible
from tokenizer_core.base.errors import InputError, Naming, explain, named_by
from tokenizer_core.version import __version__

_LITERAL = "\0"
"""It marks a word that is no option, whatever it looks like. No real argument can hold it."""


_FLAGS = {
    "dictionary": "--user-dict",
    "fallback": "--no-fallback",
    "format": "--input-format",
    "hmm": "--no-hmm",
    "language_names": "--language-name",
    "language_weights": "--language-weight",
    "symbols": "--symbol",
    "text_fields": "--text-field",
}
"""The flags that are not just the name of their argument in the library."""


class Flags(Naming):
    """On the command line, a message names flags and commands."""

    def argument(self, name: str, value: str) -> str:
        flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
        return flag if value in ("", "True", "False") else f"{flag} {value}"

    def function(self, name: str) -> str:
        return f"`toklab {name}`"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        fault = message.replace(_LITERAL, "")
        raise InputError("{fault}. See `{command} --help`.", fault=fault, command=self.prog)


def _parsed(parser: ArgumentParser, actions: Sequence[Action], words: Sequence[str]) -> Namespace:
    """Options may stand between positionals, and all that follows "--" is positional.

    argparse does only one of these at a time, and drops a value that is itself "--". So such words
    are marked, and each option's type takes the mark off.
    """
    for parse in {action.type for action in actions if callable(action.type)}:
        parser.register("type", parse, partial(_unmarked, parse))
    end = words.index("--") if "--" in words else len(words)
    before = [re.sub(r"^(--[a-z-]+=)(?=--\Z)", rf"\g<1>{_LITERAL}", word) for word in words[:end]]
    after = [_LITERAL + word for word in words[end + 1 :]]
    return parser.parse_intermixed_args([*before, "--", *after] if after else before)


def _unmarked(parse: Callable[[str], object], word: str) -> object:
    return parse(word.removeprefix(_LITERAL))


def _run(argv: Sequence[str]) -> None:
    root = _Parser(prog="toklab", description="Train, compare and export tokenizers.")
    root.add_argument("--version", action="version", version=f"toklab {__version__}")
    parsers = root.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        parsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    name = root.parse_args(argv[:1] or ["--help"]).command

    command = import_module(f"tokenizer_app.cli.commands.{name}")
    parser = parsers.choices[name]
    actions = [action for option in command.OPTIONS for action in option.add_to(parser)]
    arguments = _parsed(parser, actions, argv[1:])
    from tokenizer_app.cli.paths import prepared

    with prepared(arguments, actions):
        command.run(arguments)


def _reader_has_left(error: Exception) -> bool:
    """Windows reports a write to a closed pipe as an invalid argument."""
    is_invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (is_invalid and sys.platform == "win32")


def _tune_for_one_command() -> None:
    """Together these save a third of a short command's time."""
    os.environ.setdefault(
        "OPENBLAS_NUM_THREADS", "1"
    )  # numpy would start threads that we never use.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # It would search every package for one.
    gc.set_threshold(200_000)  # A vocabulary is very many objects, and no cycle.
    atexit.register(gc.freeze)


@named_by(Flags())
def main(argv: Sequence[str] | None = None) -> int:
    """Returns 2 for a user's mistake, 1 for any other failure and 130 when interrupted."""
    if argv is None and sys.argv[1:2] != ["app"]:
        _tune_for_one_command()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        _run(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if _reader_has_left(error):  # As `| head` does. Python's last flush would fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        if os.environ.get("TOKLAB_DEBUG"):
            raise
        words = [str(explain(error)), *getattr(error, "__notes__", ())]
        sys.stderr.write(f"Error: {visible(' '.join(words))}\n")
        return 2 if isinstance(error, InputError | OSError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
