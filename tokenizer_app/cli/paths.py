"""The files that a command reads and writes.

An option declares the role of its path by its parser, such as `input_path` or `output_folder`.
`checked_paths` then treats every command alike: ~ is the home folder, - is standard input, and an
output that cannot be written, or that would overwrite an input, is refused before the work.
"""

import codecs
import os
import shutil
import sys
from argparse import Action, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError
from tokenizer_core.base.janitor import temporary_folder
from tokenizer_core.corpus.files import list_files, with_home, written_in

STANDARD_INPUT = "-"
_PIPE = Path("/dev/stdin")
_TABLE_HEADER = b"id,token,text,uses"
_REPORT_MARK = b'<meta name="generator" content="Tokenizer Lab">'


def input_path(text: str) -> str:
    """A text file or folder that may be read more than once."""
    return with_home(text)


def stream_path(text: str) -> str:
    """A text file or folder that is read only once, so that a pipe needs no copy."""
    return with_home(text)


def tokenizer_path(text: str) -> str:
    """A tokenizer that is measured or changed, and that the output must not replace."""
    return with_home(text)


def kept_path(text: str) -> str:
    """An input that may be in the output folder, since the command itself keeps it intact."""
    return with_home(text)


def output_folder(text: str) -> str:
    if text in ("", STANDARD_INPUT):
        raise ArgumentTypeError(f"{text!r} is not a name to write to")
    return with_home(text)


def output_file(text: str) -> str:
    """An output file that the command checks for itself."""
    return output_folder(text)


def report_path(text: str) -> Path | None:
    return Path(output_folder(text)) if text else None


def table_path(text: str) -> Path:
    return Path(output_folder(text))


@contextmanager
def checked_paths(arguments: Namespace, actions: Sequence[Action]) -> Iterator[None]:
    """Check the outputs, and replace - in `arguments` with a path while the command runs."""

    def values(*parsers: Callable) -> list[str]:
        return [v for a in actions if a.type in parsers for v in _values(arguments, a)]

    texts = [Path(name) for name in values(input_path, stream_path)]
    tokenizers = [Path(name) for name in values(tokenizer_path)]
    for out in values(output_folder):
        check_output_folder(Path(out), texts, tokenizers)
    for report in values(report_path):
        _check_report(Path(report), [*texts, *tokenizers])
    for table in values(table_path):
        _check_table(Path(table), [*texts, *tokenizers])

    inputs = (input_path, stream_path, tokenizer_path, kept_path)
    if values(*inputs).count(STANDARD_INPUT) > 1:
        raise InputError("Standard input (-) can be read only once. Name a file for the others.")
    piped = [a for a in actions if a.type in inputs and STANDARD_INPUT in _values(arguments, a)]
    if not piped:
        yield
        return
    with _standard_input(is_read_once=piped[0].type is stream_path) as path:
        arguments.standard_input = str(path)
        given = getattr(arguments, piped[0].dest)
        if isinstance(given, list):
            given[given.index(STANDARD_INPUT)] = str(path)
        else:
            setattr(arguments, piped[0].dest, str(path))
        yield


def check_recipe_inputs(sources: Sequence[Any], arguments: Namespace) -> None:
    """Check the outputs against a recipe's paths, as `checked_paths` does against CORPUS."""
    texts = [Path(path) for source in sources for path in source.path]
    if out := getattr(arguments, "out", None):
        check_output_folder(Path(out), texts, [])
    if report := getattr(arguments, "report", None):
        _check_report(report, texts)
    if table := getattr(arguments, "tokens", None):
        _check_table(table, texts)


def _values(arguments: Namespace, action: Action) -> list[str]:
    given = getattr(arguments, action.dest)
    return given if isinstance(given, list) else [given] if given else []


@contextmanager
def _standard_input(is_read_once: bool) -> Iterator[Path]:
    if sys.stdin is None:
        raise InputError("Standard input (-) is closed. Pipe the text in, or name a file.")
    if is_read_once and sys.stdin is sys.__stdin__ and _PIPE.is_fifo():
        yield _PIPE
        return
    with temporary_folder() as folder:
        with (folder / _PIPE.name).open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        yield folder / _PIPE.name


def _is_same(one: Path, other: Path) -> bool:
    """Whether both name one file, also through links. A value that is not a path gives False."""
    return os.path.exists(one) and os.path.exists(other) and one.samefile(other)  # noqa: PTH110


def _overwrites(path: Path, option: str) -> InputError:
    return InputError(
        "{path} is read by this command, and {option} would overwrite it. Write somewhere else.",
        path=str(path),
        option=option,
    )


def check_output_folder(out: Path, texts: Sequence[Path], tokenizers: Sequence[Path]) -> None:
    """Refuse an output folder that cannot be written, or whose files are inputs of the command.

    Only the files that Tokenizer Lab wrote there matter, because no others are ever replaced.
    """
    from tokenizer_core.formats.folder import check_folder

    check_folder(out)
    if ours := [out / name for name in written_in(out)]:
        for path in (*texts, *tokenizers):
            is_folder_read = path in tokenizers and _is_same(path, out)
            if is_folder_read or any(_is_same(path, file) for file in ours):
                raise _overwrites(path, "--out")


def _check_report(report: Path, inputs: Sequence[Path]) -> None:
    storage.check_writable(report.parent)
    if not report.exists():
        return
    if report.is_dir() or report.suffix.lower() not in (".html", ".htm"):
        raise InputError("{path} exists and is no report. Name an .html file.", path=str(report))
    read = list(inputs)
    if not _is_report(report):
        folders = [path for path in inputs if os.path.isdir(path)]  # noqa: PTH112
        read += [Path(file.location) for file in list_files(folders)]
    if any(_is_same(path, report) for path in read):
        raise _overwrites(report, "--report")


def _check_table(table: Path, inputs: Sequence[Path]) -> None:
    """Only an earlier table of tokens is replaced, since any other CSV may be a corpus."""
    storage.check_writable(table.parent)
    if any(_is_same(path, table) for path in inputs):
        raise _overwrites(table, "--tokens")
    if table.exists() and not (table.is_file() and _is_token_table(table)):
        raise InputError("{path} exists and is no table of tokens. Name another.", path=str(table))


def _is_token_table(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(100).removeprefix(codecs.BOM_UTF8).strip() in (_TABLE_HEADER, b"")


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _REPORT_MARK in file.read(1024)


def is_earlier_report(location: Path | str, arguments: Namespace) -> bool:
    """Whether a file in a corpus folder is this command's --report or --tokens, from before."""
    outputs = filter(None, (getattr(arguments, name, None) for name in ("report", "tokens")))
    return any(_is_same(Path(location), output) for output in outputs)


def write_report(path: Path, page: bytes) -> None:
    storage.write_output(path, page.replace(b"<head>", b"<head>" + _REPORT_MARK, 1))
