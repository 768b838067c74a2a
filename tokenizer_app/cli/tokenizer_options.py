"""Loading a TOKENIZER argument, with notes on any download and on how its files were read."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from tokenizer_app.cli.terminal import note
from tokenizer_core import InputError, Tokenizer, load
from tokenizer_core.base.progress import Stage
from tokenizer_core.formats.loader import PATTERN_NOT_USED, OwnPatternError


def open_tokenizer(source: str, arguments: Namespace) -> Tokenizer:
    return _load(source, arguments.pattern)


def open_tokenizers(
    sources: Sequence[str], arguments: Namespace, text_flag: str = ""
) -> list[Tokenizer]:
    """Load several. --pattern goes to those that take one, and is refused if none does.

    `text_flag` takes one text. The other files of a pattern such as *.txt end up in `sources`.
    """
    tokenizers = []
    with_own_pattern: list[Tokenizer] = []
    for source in sources:
        try:
            tokenizers.append(_load(source, arguments.pattern))
        except OwnPatternError:
            if len(with_own_pattern) == len(sources) - 1:
                raise
            with_own_pattern.append(_load(source, None))
            tokenizers.append(with_own_pattern[-1])
        except InputError as error:
            if not (text_flag and len(sources) > 1 and Path(source).exists()):
                raise
            raise InputError(
                "{problem} If it is text and no tokenizer, put {flag} before it.",
                problem=error.message,
                flag=text_flag,
            ) from error
    for tokenizer in with_own_pattern:
        note(f"{tokenizer.name}: {PATTERN_NOT_USED}")
    return tokenizers


def _load(source: str, pattern: str | None) -> Tokenizer:
    def show(step: str, stage: Stage, fraction: float | None = None) -> None:
        if stage is Stage.READING:
            note(f"Asking {step} for {source}…")

    tokenizer = load(source, pattern=pattern, progress=show)
    for text in tokenizer.notes:
        note(f"{tokenizer.name}: {text}")
    return tokenizer
