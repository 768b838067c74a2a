"""Detection of the file that holds a folder's vocabulary, and of the reader that a file needs."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from pathlib import Path

from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus.files import printable
from tokenizer_core.formats import (
    gguf,
    huggingface,
    sentencepiece,
    tiktoken,
    tokenizer_config,
    vocab_files,
)
from tokenizer_core.tokenizer.definition import Definition

Reader = Callable[[Path, str | None], Definition]
"""A function that reads a file, given its path and the user's pattern. Most ignore the pattern."""

USUAL_FILES = {
    "tokenizer.json": (),
    "tokenizer.model": (),
    "spiece.model": (),
    "spm.model": (),
    "sentencepiece.model": (),
    "sentencepiece.bpe.model": ("vocab.json", "dict.txt"),
    "source.spm": ("vocab.json", "target.spm", "target_vocab.json"),
    "tekken.json": (),
    "tiktoken.model": (),
    "qwen.tiktoken": (),
    "merges.txt": ("vocab.json",),
    "bpe.codes": ("vocab.txt",),
    "vocab.txt": (),
}
"""The names that vocabularies are published under, best first, each with its companion files."""
_OTHER_PATTERNS = (
    *("*.model", "*.model.v*", "*.spm", "*.tiktoken", "tekken*.json"),
    *("*.codes", "*.bpe", "codes", "codes.txt"),
)
_LAST_RESORT = ("vocab.txt", "*.gguf")
"""These come after all others, since a vocab.txt is often only a part of another tokenizer."""
_HEAD_BYTES = 1 << 16


def file_in(folder: Path, shown_as: str | None = None) -> Path:
    """Return the best vocabulary file in a folder. Messages call the folder `shown_as`."""
    usual = [name for name in USUAL_FILES if name not in _LAST_RESORT]
    for name in (usual[0], huggingface.WORD_FILE, *usual[1:], *_OTHER_PATTERNS, *_LAST_RESORT):
        for path in sorted(filter(Path.is_file, folder.glob(name))):
            return path
    if class_name := tokenizer_config.class_in(folder):
        raise InputError(
            "{path} is for the class {name}, and has no vocabulary file that Tokenizer Lab reads. "
            "Add its tokenizer.json, if it has one.",
            path=printable(shown_as or str(folder)),
            name=class_name,
        )
    raise InputError(
        "There is no tokenizer at {path}. Give a tokenizer.json, a SentencePiece .model, a "
        "vocab.txt, a .tiktoken, Tekken or GGUF file, or a vocabulary with its merges.",
        path=printable(shown_as or str(folder)),
    )


def main_file_for(path: Path) -> Path:
    """Return the merges or the model beside a bare vocabulary, or else the path itself."""
    if path.name == "vocab.txt":
        names = ["merges.txt", "bpe.codes"]
    elif path.name in ("vocab.json", "encoder.json"):
        names = [name for name, others in USUAL_FILES.items() if "vocab.json" in others]
        names += ["*.codes", "*.bpe", "codes", "codes.txt"]
    else:
        return path
    return next((file for name in names for file in sorted(path.parent.glob(name))), path)


def reader_for(path: Path) -> Reader:
    """Choose a reader by the file's name and first bytes. The default is SentencePiece's."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).removeprefix(BOM_UTF8)
    if head.startswith(b"GGUF"):
        return gguf.read
    if path.name == huggingface.WORD_FILE:
        return huggingface.read_word_vocab
    if path.name == vocab_files.MERGES_FILE:
        return vocab_files.read_merges
    if re.match(rb"[A-Za-z0-9+/=]{4,} \d+\r?\n", head):
        return tiktoken.read
    if re.match(rb"\s*\{\s*[\"}]", head):
        is_tekken = re.search(rb'"(token_bytes|default_num_special_tokens)"\s*:', head)
        return tiktoken.read_tekken if is_tekken else huggingface.read_tokenizer_json
    if re.match(rb"(#version: \S+\s+)?(\S+ \S+( \d+)?\r?\n){2}", head) and b"</w>" in head:
        return vocab_files.read_codes
    if head.startswith(b"#version:"):
        return vocab_files.read_merges
    return vocab_files.read_vocab_txt if path.suffix.lower() == ".txt" else sentencepiece.read
