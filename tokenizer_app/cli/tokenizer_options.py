"""Opening a TOKENIZER, with a word on a download and on how its files were read."""

from argparse import Namespace
from collections.abc import Sequence

from tokenizer_app.cli.terminal import note
from tokenizer_core import Tokenizer, load
from tokenizer_core.base.progress import Stage
from tokenizer_core.formats.loader import PATTERN_NOT_USED, OwnPatternError


def open_tokenizer(source: str, arguments: Namespace) -> Tokenizer:
    return _opened(source, arguments.pattern)


def open_tokenizers(sources: Sequence[str], arguments: Namespace) -> list[Tokenizer]:
    """--pattern goes to those that take one, and is refused if none does."""
    tokenizers = []
    with_own: list[Tokenizer] = []
    for source in sources:
        try:
            tokenizers.append(_opened(source, arguments.pattern))
        except OwnPatternError:
            if len(with_own) == len(sources) - 1:
                raise
            with_own.append(_opened(source, None))
            tokenizers.append(with_own[-1])
    for tokenizer in with_own:
        note(f"{tokenizer.name}: {PATTERN_NOT_USED}")
    return tokenizers


def _opened(source: str, pattern: str | None) -> Tokenizer:
    def show(step: str, stage: Stage, fraction: float | None = None) -> None:
        if stage is Stage.READING:
            note(f"Asking {step} for {source}…")

    tokenizer = load(source, pattern=pattern, progress=show)
    for text in tokenizer.notes:
        note(f"{tokenizer.name}: {text}")
    return tokenizer
