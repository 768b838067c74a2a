"""Opening a tokenizer from a folder, a file, a zip, some uploads or the Hub."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from tokenizer_core.base.errors import InputError
from tokenizer_core.base.janitor import temporary_folder
from tokenizer_core.base.progress import Progress, Stage, silent
from tokenizer_core.formats.foreign import hub
from tokenizer_core.formats.foreign.opening import MAX_BYTES, open_file
from tokenizer_core.formats.foreign.recognising import file_in, reader_for
from tokenizer_core.reading.files import printable
from tokenizer_core.reading.sources import Unpacker
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.tokenizer import Tokenizer

HUB_STEP = "Hugging Face"
_PLAIN_NAME = re.compile(
    r"[\w-][\w .()-]{0,100}\.(json|txt|model(\.v\w+)?|spm|tiktoken|jinja|gguf|codes|bpe)|codes",
    re.IGNORECASE,
)


def load(
    source: str | os.PathLike[str], *, pattern: str | None = None, progress: Progress = silent
) -> Tokenizer:
    """Open a tokenizer by its path, or by its Hugging Face name or address.

    docs/pretrained.md has the formats. `pattern` splits the text of a .tiktoken file or a
    byte-level merges.txt, and is refused for any other. Code that comes with one is never run.
    """
    given = Path(source).expanduser()
    # An address can be too long for a file's name, which Path.exists takes for an error.
    if isinstance(source, str) and hub.is_name_or_address(source) and not os.path.exists(given):  # noqa: PTH110
        progress(HUB_STEP, Stage.READING)
        tokenizer = load_from_hub(source, pattern)
        progress(HUB_STEP, Stage.DONE)
        return tokenizer
    if given.is_dir() or not given.exists():
        return _named(open_file(file_in(given), pattern), given.absolute().name)
    with given.open("rb") as stream:
        if stream.read(4) == b"PK\3\4":
            stream.seek(0)
            return _named(load_streams([(given.name, stream)], pattern), given.stem)
    is_generic = given.stem in ("tokenizer", "vocab", "merges", "word_vocab")
    name = given.absolute().parent.name if is_generic else given.name
    return _named(open_file(given, pattern, is_named=True), name)


def load_from_hub(name: str, pattern: str | None, use_token: bool = True) -> Tokenizer:
    path, notes = hub.download(name, use_token)
    definition = open_file(path, pattern).definition.with_notes(*notes)
    return Tokenizer(definition, name=str(hub.location_of(name)))


def _named(tokenizer: Tokenizer, name: str) -> Tokenizer:
    tokenizer.name = printable(name)
    return tokenizer


def load_streams(files: Iterable[tuple[str, IO[bytes]]], pattern: str | None) -> Tokenizer:
    """Open uploads or archives. Only files with plain names are unpacked, and no folders."""
    unpacker = Unpacker(MAX_BYTES)
    with temporary_folder() as scratch:
        given_as: dict[str, tuple[int, str]] = {}
        """By the name of a copy, which of `files` it came from."""
        for place, (name, stream) in enumerate(files):
            for number, source in enumerate(unpacker.open(stream, name, named=True)):
                last = source.name.rpartition("/")[2]
                if source.named or _PLAIN_NAME.fullmatch(last):
                    plain = last if _PLAIN_NAME.fullmatch(last) else f"file{place}-{number}.model"
                    if given_as.setdefault(plain, (place, name))[0] != place:
                        raise _two_tokenizers(given_as[plain][1], name)
                    with Path(scratch, plain).open("wb") as copy:
                        shutil.copyfileobj(source.stream, copy)
        found = list(scratch.iterdir())
        main = found[0] if len(found) == 1 else file_in(scratch, name)
        # Anyone can put a manifest in an upload, so that is no proof that the files are ours.
        tokenizer = open_file(main, pattern, distrust=True)
        for other in found:
            is_apart = given_as[other.name][0] != given_as[main.name][0]
            if is_apart and _is_of_another(other, tokenizer.definition, pattern):
                raise _two_tokenizers(given_as[main.name][1], given_as[other.name][1])
        return tokenizer


def _is_of_another(path: Path, definition: Definition, pattern: str | None) -> bool:
    """Whether the file holds a vocabulary, and that is mostly not the definition's."""
    try:
        tokens = reader_for(path)(path, pattern or "gpt2").tokens
    except Exception:  # It is a config, or half of a tokenizer.
        return False
    known = {token.replace(" ", "▁") for token in definition.tokens}
    return sum(token.replace(" ", "▁") in known for token in tokens) < 0.9 * len(tokens)


def _two_tokenizers(first: str, second: str) -> InputError:
    return InputError(
        "{first} and {second} are of two tokenizers. Bring one at a time.",
        first=first,
        second=second,
    )
