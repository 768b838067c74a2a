"""Loading a TOKENIZER argument, with notes on any download and on how its files were read."""

from argparse import Namespace
from collections.abc import Sequence

from tokenizer_app.cli.terminal import note
from tokenizer_core import Tokenizer, load
from tokenizer_core.base.progress import Stage
from tokenizer_core.formats.loader import PATTERN_NOT_USED, OwnPatternError


def open_tokenizer(source: str, arguments: Namespace) -> Tokenizer:
    return _load(source, arguments.pattern)


def open_tokenizers(sources: Sequence[str], arguments: Namespace) -> list[Tokenizer]:
    """Load several. --pattern goes to those that take one, and is refused if none does."""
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
