"""The entry point. It imports only the command that runs, so that --help answers at once."""

import atexit
import errno
import gc
import io
import os
import re
import sys
import warnings
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from tokenizer_app.cli.commands import COMMANDS
from tokenizer_app.escaping import visible
from tokenizer_core.base.errors import InputError, Naming, TrainingWarning, explain, named_by
from tokenizer_core.version import __version__

_LITERAL = "\0"
"""This prefix keeps argparse from reading a word as an option. No real argument contains it."""
_FLAGS = {
    "dictionary": "--user-dict",
    "fallback": "--no-fallback",
    "format": "--input-format",
    "hmm": "--no-hmm",
    "language_names": "--language-name",
    "language_weights": "--language-weight",
    "shares": "--share",
    "symbols": "--symbol",
    "text_fields": "--text-field",
}
"""The flags that are not just the name of their argument in the library."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run `toklab`. Returns 0, or 2 for a user's mistake, 1 for another failure, 130 for Ctrl-C.

    `toklab audit` returns 3 if a check fails.
    """
    if argv is None:
        argv = sys.argv[1:]
        if argv[:1] != ["app"]:
            _tune_for_one_command()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        with named_by(Flags(*argv[:1])), warnings.catch_warnings():
            # A command prints the notes of training itself.
            warnings.simplefilter("ignore", TrainingWarning)
            return _exit_status(argv)
    except KeyboardInterrupt:
        return 130


def _exit_status(argv: Sequence[str]) -> int:
    """Run the command, and report a failure in one message."""
    try:
        status = _run(argv)
        sys.stdout.flush()
    except Exception as error:
        if _is_closed_pipe(error):
            # The reader has had enough, as `head` does. Python's flush at exit must not fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        if os.environ.get("TOKLAB_DEBUG"):
            raise
        words = [str(explain(error)), *getattr(error, "__notes__", ())]
        sys.stderr.write(f"Error: {visible(' '.join(words))}\n")
        return 2 if isinstance(error, InputError | OSError) else 1
    return status


def _run(argv: Sequence[str]) -> int:
    root = _Parser(prog="toklab", description="Train, compare and export tokenizers.")
    root.add_argument("--version", action="version", version=f"toklab {__version__}")
    parsers = root.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        parsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    name = root.parse_args(argv[:1] or ["--help"]).command

    command = _module_of(name)
    parser = parsers.choices[name]
    actions = [action for option in command.OPTIONS for action in option.add_to(parser)]
    arguments = _parse(parser, actions, argv[1:])
    from tokenizer_app.cli.paths import checked_paths  # `toklab --help` does not need it.

    with checked_paths(arguments, actions):
        return command.run(arguments) or 0


def _module_of(command: str) -> ModuleType:
    return import_module(f"tokenizer_app.cli.commands.{command}")


class _Parser(ArgumentParser):
    """A parser that reports a mistake as every other mistake is reported."""

    def error(self, message: str) -> NoReturn:
        fault = message.replace(_LITERAL, "")
        raise InputError("{fault}. See `{command} --help`.", fault=fault, command=self.prog)


def _parse(parser: ArgumentParser, actions: Sequence[Action], words: Sequence[str]) -> Namespace:
    """Parse with options allowed between positionals, and only positionals after "--".

    argparse does only one of these at a time, and drops a value that is itself "--". So such words
    get the prefix `_LITERAL`, which each option's type removes again.
    """
    for parse in {action.type for action in actions if callable(action.type)}:
        parser.register("type", parse, partial(_unmarked, parse))
    end = words.index("--") if "--" in words else len(words)
    before = [re.sub(r"^(--[a-z-]+=)(?=--\Z)", rf"\g<1>{_LITERAL}", word) for word in words[:end]]
    after = [_LITERAL + word for word in words[end + 1 :]]
    return parser.parse_intermixed_args([*before, "--", *after] if after else before)


def _unmarked(parse: Callable[[str], object], word: str) -> object:
    return parse(word.removeprefix(_LITERAL))


def _is_closed_pipe(error: Exception) -> bool:
    """Windows reports a write to a closed pipe as an invalid argument."""
    is_invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (is_invalid and sys.platform == "win32")


def _tune_for_one_command() -> None:
    """Settings for a short-lived process. Together they save a third of a short command's time."""
    # numpy would start threads that we never use, and pydantic search every package for plugins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # A vocabulary is very many objects with no cycles, so the collector would scan it in vain.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


class Flags(Naming):
    """On the command line, a message names flags and commands.

    A flag that the running `command` lacks is written with a command that has it. So when
    `toklab export` cannot decode its test file, it suggests `toklab read --encoding gb18030`.
    """

    def __init__(self, command: str = "") -> None:
        self._command = command

    def argument(self, name: str, value: str) -> str:
        flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
        written = flag if value in ("", "True", "False") else f"{flag} {value}"
        if self._command not in COMMANDS or flag in _flags_of(self._command):
            return written
        likeliest_first = ("read", "train", "export", *COMMANDS)
        other = next((each for each in likeliest_first if flag in _flags_of(each)), None)
        return f"`toklab {other} {written}`" if other else written

    def function(self, name: str) -> str:
        return f"`toklab {name}`"


def _flags_of(command: str) -> set[str]:
    return {flag for option in _module_of(command).OPTIONS for flag in option.flags}


if __name__ == "__main__":
    sys.exit(main())
