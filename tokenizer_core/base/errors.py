"""What the library says to a user: messages, and the error that carries one.

A template names an argument as {arg[vocab_size]} or {arg[document=line]}, and a function as
{call[resize]}. A `Naming` writes them as its reader knows them: as Python, flags or controls.
"""

from __future__ import annotations

import errno
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


class Naming:
    """How messages write the library's arguments and functions. This one writes Python."""

    def argument(self, name: str, value: str) -> str:
        """`value` is empty where the message names only the argument."""
        if not value:
            return name
        return f"{name}={value}" if value in ("True", "False") else f'{name}="{value}"'

    def function(self, name: str) -> str:
        return f"{name}()"


_namings = [Naming()]


@contextmanager
def named_by(naming: Naming) -> Iterator[None]:
    """For a whole program, such as the command line: results hold messages as finished text."""
    _namings.append(naming)
    try:
        yield
    finally:
        _namings.pop()


@dataclass(frozen=True)
class _Lookup:
    """What `str.format` indexes for {arg[...]} and {call[...]}."""

    write: Callable[[str], str]

    def __getitem__(self, key: str) -> str:
        return self.write(key)


@dataclass(frozen=True)
class Message:
    """An English template and its values, kept apart so that a page can translate it."""

    template: str
    values: dict[str, int | float | str | Message] = field(default_factory=dict)

    def render(self, translate: Callable[[str], str] = str, naming: Naming | None = None) -> str:
        names = naming or _namings[-1]
        values = {
            name: value.render(translate, names) if isinstance(value, Message) else value
            for name, value in self.values.items()
        }
        arguments = _Lookup(lambda key: names.argument(*key.partition("=")[::2]))
        # A message's own values come last, since some have one that is named `call`.
        lookups = {"arg": arguments, "call": _Lookup(names.function)}
        return translate(self.template).format_map(lookups | values)

    def __str__(self) -> str:
        return self.render()


def argument(name: str, value: str = "") -> Message:
    """An argument as the value of a message, where its name is not known in advance."""
    return Message(f"{{arg[{name}={value}]}}")


def say(template: str, /, **values: str | float | Message) -> Message:
    """say("{file} is empty.", file="a.txt") reads "a.txt is empty."."""
    return Message(template, values)


class InputError(ValueError):
    """A fault that the user can fix. The message names the cause and the fix.

    >>> try:
    ...     TrainOptions(vocab_size=0)
    ... except InputError as error:
    ...     print(error)
    vocab_size cannot be 0. Choose a value from 1 to 4,000,000.
    """

    def __init__(self, template: str | Message, /, **values: str | float | Message) -> None:
        self.message = template if isinstance(template, Message) else Message(template, values)
        super().__init__(self.message)


class TrainingWarning(UserWarning):
    """`train` gives this for each of a tokenizer's `notes`, which are easy to overlook."""


_IN_USE = (5, 32)
"""Windows' codes for access denied and a sharing violation. A file that is open gives either."""
DISK_FULL = say("The disk is full. What was finished is safe. Free some space, and try again.")


def check_choice(option: str | Message, value: str, choices: Collection[str]) -> None:
    """`option` is the name of an argument, or a message that says what is being chosen."""
    if value not in choices:
        raise InputError(
            "{value} is not a choice for {option}. Choose from: {choices}.",
            value=repr(value),
            option=_named(option),
            choices=", ".join(choices),
        )


def nearest_of(name: str, choices: Collection[str], lists_all: bool = False) -> Message:
    """A sentence that suggests the choice which `name` is most like, or else lists them."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    listed = say("Choose from: {choices}.", choices=", ".join(choices))
    if not (near := get_close_matches(name.casefold(), by_folded, 1, 0.5)):
        return listed
    suggestion = say("Did you mean {name}?", name=repr(by_folded[near[0]]))
    return say("{first} {second}", first=suggestion, second=listed) if lists_all else suggestion


def check_range(option: str | Message, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise InputError(
            "{option} cannot be {value}. Choose a value from {least:,} to {most:,}.",
            option=_named(option),
            value=str(value),
            least=least,
            most=most,
        )


def _named(option: str | Message) -> Message:
    return argument(option) if isinstance(option, str) else option


def explain(error: BaseException, paths: bool = True) -> Message:
    """One message for any failure, for the places that must never show a traceback.

    Without `paths`, it does not tell where on the machine a file is.
    """
    if isinstance(error, InputError):
        return error.message
    if isinstance(error, MemoryError):
        return say("There was not enough memory. Use a smaller corpus or vocabulary.")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    if isinstance(error, OSError) and error.errno == errno.EFBIG:
        return say(
            "A file would be larger than this system allows. Raise the limit (ulimit -f), or "
            "write to another disk."
        )
    if isinstance(error, OSError) and getattr(error, "winerror", None) in _IN_USE:
        return say(
            "Windows refused to change {file}. Close any program that has it open, check its "
            "permissions, and try again.",
            file=str(error.filename) if error.filename and paths else say("a file"),
        )
    if isinstance(error, OSError) and error.strerror:
        where = f" ({error.filename})" if error.filename and paths else ""
        return say(
            "The system refused a file operation: {reason}. "
            "Check the path, its permissions and the free disk space.",
            reason=error.strerror + where,
        )
    return say(
        "Tokenizer Lab failed unexpectedly ({reason}). Try again, and report it if it repeats.",
        reason=f"{type(error).__name__}: {error}"[:300],
    )
