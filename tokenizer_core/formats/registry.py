"""The export formats. A new one is a module and a line here."""

from __future__ import annotations

from tokenizer_core.errors import InputError, check_choice
from tokenizer_core.formats import huggingface, sentencepiece
from tokenizer_core.formats.base import Format
from tokenizer_core.tokenizer.base import Tokenizer

FORMATS = {entry.name: entry for entry in (huggingface.FORMAT, sentencepiece.FORMAT)}


def formats_for(tokenizer: Tokenizer) -> list[str]:
    return [name for name, entry in FORMATS.items() if entry.refusal(tokenizer) is None]


def usable_format(tokenizer: Tokenizer, name: str) -> Format:
    check_choice("format", name, FORMATS)
    if reason := FORMATS[name].refusal(tokenizer):
        raise InputError(
            "This {kind} tokenizer cannot be exported as {format}: {reason}. Use: {formats}.",
            kind=tokenizer.kind,
            format=name,
            reason=reason,
            formats=", ".join(formats_for(tokenizer)),
        )
    return FORMATS[name]
