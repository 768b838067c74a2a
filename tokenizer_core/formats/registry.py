"""The export formats. A new one is a module and a line here."""

from tokenizer_core.base.errors import InputError, check_choice, say
from tokenizer_core.formats import gguf, huggingface, sentencepiece, tiktoken, vocab_files
from tokenizer_core.formats.base import Files, Format
from tokenizer_core.tokenizer.tokenizer import Tokenizer

FORMATS = {
    entry.name: entry
    for entry in (
        huggingface.FORMAT,
        sentencepiece.FORMAT,
        tiktoken.FORMAT,
        vocab_files.FORMAT,
        gguf.FORMAT,
    )
}


def formats_for(tokenizer: Tokenizer) -> list[str]:
    """Return the names of the formats that can give this tokenizer's ids."""
    return [name for name, entry in FORMATS.items() if not entry.refusal(tokenizer.definition)]


def usable_format(tokenizer: Tokenizer, name: str) -> Format:
    """Return the format of that name, or raise InputError if it cannot hold the tokenizer."""
    check_choice(say("the format"), name, FORMATS)
    if reason := FORMATS[name].refusal(tokenizer.definition):
        raise InputError(
            "This {kind} tokenizer cannot be exported as {format}: {reason}. Use: {formats}.",
            kind=tokenizer.kind,
            format=name,
            reason=reason,
            formats=", ".join(formats_for(tokenizer)) or say("its own files"),
        )
    return FORMATS[name]


def own_files(tokenizer: Tokenizer) -> Files:
    """Return the files that hold the whole tokenizer, including any SentencePiece model."""
    return huggingface.FORMAT.files(tokenizer.definition)
