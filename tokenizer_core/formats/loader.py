"""Loading a tokenizer from a folder, a file, a zip, some uploads or the Hub.

Every source comes down to one local file, which `open_file` opens in these steps:

1. `detection` picks the file that holds the vocabulary, and the function that reads it.
2. A folder that we wrote, and that is unchanged, is trusted: `_open_ours` only reads it.
3. Any other is pretrained. If its config names a class, `auto_tokenizer` asks transformers what
   that class makes of it. If not, `tokenizer_config` applies the config's settings itself.
4. A pretrained tokenizer is validated and tried once, so that a damaged one gives a message.
"""

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.base.janitor import temporary_folder
from tokenizer_core.base.progress import Progress, Stage, silent
from tokenizer_core.corpus.archives import Unpacker
from tokenizer_core.corpus.files import MANIFEST_FILE, printable
from tokenizer_core.formats import (
    auto_tokenizer,
    gguf,
    hub,
    huggingface,
    sentencepiece,
    tiktoken,
    tokenizer_config,
    validation,
    vocab_files,
)
from tokenizer_core.formats.auto_tokenizer import ClassError
from tokenizer_core.formats.detection import USUAL_FILES, Reader, file_in, main_file_for, reader_for
from tokenizer_core.formats.folder import Manifest, read_manifest
from tokenizer_core.formats.objects import is_foreign_tokenizer, write_object
from tokenizer_core.tokenizer.definition import Definition, ReferenceOutputs, Template
from tokenizer_core.tokenizer.models import BPE, IdTooHighError
from tokenizer_core.tokenizer.tokenizer import Tokenizer

HUB_STEP = "Hugging Face"
MAX_BYTES = 512 << 20
PATTERN_NOT_USED = say("It has its own way of splitting text, so the pattern was not used.")
_READERS_WITHOUT_CLASS = (tiktoken.read, tiktoken.read_tekken, gguf.read)
"""transformers does not read these files, so a class in the config beside one does not apply."""
_SAFE_NAME = re.compile(
    r"[\w-][\w .()-]{0,100}\.(json|txt|model(\.v\w+)?|spm|tiktoken|jinja|gguf|codes|bpe)|codes",
    re.IGNORECASE,
)
"""An uploaded file keeps its name only if that is a plain name of a tokenizer's file."""


class OwnPatternError(InputError):
    """A pattern was given for a tokenizer that cannot take one."""

    def __init__(self, file: str) -> None:
        super().__init__(
            "{file} has its own way of splitting text. Only a file of ranks or a byte-level "
            "merges.txt takes a pattern, so leave out {arg[pattern]}.",
            file=file,
        )


def load(source: Any, *, pattern: str | None = None, progress: Progress = silent) -> Tokenizer:
    """Open a tokenizer from the disk or from Hugging Face. Code that comes with it is never run.

    Args:
        source: A folder, a file or a zip, or a model's name or address on Hugging Face.
            docs/pretrained.md lists the formats. Or a tokenizer of transformers or tokenizers.
        pattern: How to split text for a .tiktoken file or a byte-level merges.txt: a regular
            expression, or a name such as "cl100k_base". It is refused for any other tokenizer.
        progress: Called with a step and a stage when a download starts and when it ends.

    Returns:
        The tokenizer. Its `notes` tell what was left out or changed.

    >>> check = export(bpe, "my-bpe", "sentencepiece")
    >>> tokenizer = load("my-bpe")
    >>> tokenizer.name, tokenizer.kind
    ('my-bpe', 'bpe')
    >>> tokenizer.encode("我爱北京").ids == bpe.encode("我爱北京").ids
    True
    """
    if isinstance(source, Tokenizer) and not pattern:
        return source
    if not isinstance(source, str | os.PathLike):
        return _load_object(source, pattern)
    given = Path(source).expanduser()
    # An address can be too long for a file name, on which Path.exists would raise.
    if isinstance(source, str) and hub.is_name_or_address(source) and not os.path.exists(given):  # noqa: PTH110
        progress(HUB_STEP, Stage.READING)
        tokenizer = load_from_hub(source, pattern)
        progress(HUB_STEP, Stage.DONE)
        return tokenizer
    if given.is_dir() or not given.exists():
        return _named(open_file(file_in(given), pattern), given.absolute().name, given)
    with given.open("rb") as stream:
        if stream.read(4) == b"PK\3\4":
            stream.seek(0)
            return _named(load_streams([(given.name, stream)], pattern), given.stem)
    is_generic = given.stem in ("tokenizer", "vocab", "merges", "word_vocab")
    name = given.absolute().parent.name if is_generic else given.name
    folder = given.parent if is_generic else None
    return _named(open_file(given, pattern, is_named=True), name, folder)


def load_each(sources: Any) -> list[Tokenizer]:
    """Open whatever `load` takes, or a list of such things, or a dict of them by name."""
    if isinstance(sources, Mapping):
        return [_named(copy(load(source)), str(name)) for name, source in sources.items()]
    is_one = isinstance(sources, str) or is_foreign_tokenizer(sources)
    return list(map(load, [sources] if is_one or not isinstance(sources, Iterable) else sources))


def distinct(names: Sequence[str]) -> list[str]:
    """Number the names that repeat: ["bpe", "bpe"] gives "bpe" and "bpe (2)"."""
    seen: Counter[str] = Counter()
    result: list[str] = []
    for name in names:
        candidate = name
        while candidate in result:
            seen[name] += 1
            candidate = f"{name} ({seen[name] + 1})"
        result.append(candidate)
    return result


def _load_object(source: Any, pattern: str | None) -> Tokenizer:
    if not (is_foreign_tokenizer(source) or isinstance(source, Tokenizer)):
        raise InputError(
            "A {type} is not a tokenizer. Give a path, a name on Hugging Face, or a tokenizer of "
            "transformers or tokenizers.",
            type=type(source).__name__,
        )
    if pattern:
        raise OwnPatternError(type(source).__name__)
    with temporary_folder() as folder:
        try:
            name = write_object(source, folder)
        except Exception as error:  # tokenizers raises a bare Exception for a step in Python.
            raise InputError(
                "This tokenizer cannot be written to files ({reason}). Use one that its own "
                "library can save.",
                reason=str(error)[:200],
            ) from error
        return _named(open_file(file_in(folder), None), name)


def _named(tokenizer: Tokenizer, name: str, folder: Path | None = None) -> Tokenizer:
    tokenizer.folder = folder.absolute() if folder else tokenizer.folder
    tokenizer.name = printable(name)
    return tokenizer


def load_from_hub(name: str, pattern: str | None, use_token: bool = True) -> Tokenizer:
    """Download a tokenizer and open it. Without `use_token`, the user's login is not used."""
    path, notes = hub.download(name, use_token)
    definition = open_file(path, pattern).definition.with_notes(*notes)
    return _named(Tokenizer(definition), str(hub.location_of(name)), path.parent)


def load_streams(files: Iterable[tuple[str, IO[bytes]]], pattern: str | None) -> Tokenizer:
    """Open uploads, given as names and streams. Archives are unpacked into one flat folder."""
    unpacker = Unpacker(MAX_BYTES)
    with temporary_folder() as scratch:
        upload_of: dict[str, tuple[int, str]] = {}
        """For each unpacked file, the index and the name of the upload that it came from."""
        for index, (name, stream) in enumerate(files):
            for number, source in enumerate(unpacker.open(stream, name, named=True)):
                last = source.name.rpartition("/")[2]
                if source.named or _SAFE_NAME.fullmatch(last):
                    safe = last if _SAFE_NAME.fullmatch(last) else f"file{index}-{number}.model"
                    if upload_of.setdefault(safe, (index, name))[0] != index:
                        raise _two_tokenizers(upload_of[safe][1], name)
                    with Path(scratch, safe).open("wb") as copy:
                        shutil.copyfileobj(source.stream, copy)
        found = list(scratch.iterdir())
        main = found[0] if len(found) == 1 else file_in(scratch, name)
        tokenizer = open_file(main, pattern, is_upload=True)
        for other in found:
            is_separate = upload_of[other.name][0] != upload_of[main.name][0]
            if is_separate and _is_another_tokenizer(other, tokenizer.definition, pattern):
                raise _two_tokenizers(upload_of[main.name][1], upload_of[other.name][1])
        return tokenizer


def _is_another_tokenizer(path: Path, definition: Definition, pattern: str | None) -> bool:
    """Whether the file holds a vocabulary of which the definition lacks over a tenth."""
    try:
        tokens = reader_for(path)(path, pattern or "gpt2").tokens
    except IdTooHighError:
        return True
    except Exception:  # The file is a config, or only one part of a tokenizer.
        return False
    known = {token.replace(" ", "▁") for token in definition.tokens}
    return sum(token.replace(" ", "▁") in known for token in tokens) < 0.9 * len(tokens)


def _two_tokenizers(first: str, second: str) -> InputError:
    return InputError(
        "{first} and {second} are of two tokenizers. Import one at a time.",
        first=first,
        second=second,
    )


# Opening one file, together with the files beside it


def open_file(
    path: Path, pattern: str | None, is_named: bool = False, is_upload: bool = False
) -> Tokenizer:
    """Open the tokenizer whose vocabulary is in `path`.

    `is_named` means that the user named this very file, and not its folder. An upload is always
    validated, since anyone can put a manifest in one, and it leaves nothing in the user's cache.
    """
    path = main_file_for(path)
    read = reader_for(path)
    if path.stat().st_size > MAX_BYTES and read is not gguf.read:
        raise _unusable(path, say("it is over {limit} MB", limit=MAX_BYTES >> 20))
    manifest = _manifest_for(path)
    if manifest and not is_upload and manifest.is_intact(path.parent):
        tokenizer = _open_ours(path, read, pattern, manifest)
    else:
        with _explaining_errors(path, read):
            definition = _read_pretrained(path, read, pattern, is_named, is_upload)
            if fault := validation.fault_in(definition):
                raise _unusable(path, fault)
            outputs = definition.source_files.reference_outputs
            tokenizer = _tokenizer_of(definition, manifest, outputs)
            tokenizer.decode(tokenizer.encode(validation.PROBE_TEXT, add_special_tokens=True).ids)
    takes_pattern = read in (tiktoken.read, vocab_files.read_merges)
    if pattern and not (takes_pattern and tokenizer.definition.is_byte_level):
        raise OwnPatternError(printable(path.name))
    return tokenizer


def _manifest_for(path: Path) -> Manifest | None:
    """Return the manifest beside the file, if that lists the file as it is now."""
    manifest = read_manifest(path.parent) if path.name != MANIFEST_FILE else None
    is_listed = manifest and path.name in manifest.files and manifest.vouches_for(path)
    return manifest if is_listed else None


def _open_ours(path: Path, read: Reader, pattern: str | None, manifest: Manifest) -> Tokenizer:
    """Open a folder of our own. Its manifest has the reference outputs, so no child is needed."""
    definition = read(path, pattern)
    if tokenizer_config.CONFIG_FILE in manifest.files and not definition.jieba:
        definition = tokenizer_config.configured(definition, path)
    return _tokenizer_of(definition, manifest, manifest.source)


def _read_pretrained(
    path: Path, read: Reader, pattern: str | None, is_named: bool, is_upload: bool
) -> Definition:
    """Read the file with the class that its config names, or else with that config's settings."""
    if read is huggingface.read_word_vocab:  # This file holds its whole configuration.
        return read(path, pattern)
    notes = []
    is_for_transformers = read not in _READERS_WITHOUT_CLASS
    # With a pattern, the user asks for another split than the class would make.
    overrides_class = bool(pattern) and read is vocab_files.read_merges
    if is_for_transformers and path.name in USUAL_FILES and not overrides_class:
        try:
            if definition := auto_tokenizer.read_with_class(path, read, remember=not is_upload):
                return definition
        except ClassError as error:
            notes.append(_note_or_refusal(path, read, error, is_named))
    # Only a model's own code knows the ids that follow a file of ranks, so none is made up.
    definition = tokenizer_config.apply(read(path, pattern), path, may_grow=is_for_transformers)
    return definition.with_source_files(notes=(*notes, *definition.source_files.notes))


def _note_or_refusal(path: Path, read: Reader, error: ClassError, is_named: bool) -> Message:
    """Return a note that the file is read without its class, or refuse to read it so.

    A tokenizer.json is complete by itself. With any other file we could only guess the class's
    ids, so the user must ask for that by naming the file.
    """
    if read is huggingface.read_tokenizer_json or is_named:
        return say(
            "{file} was read without its class {name} ({reason}), which may give other ids.",
            file=path.name,
            name=error.name,
            reason=error.reason,
        )
    raise InputError(
        "This tokenizer needs the class {name}, which cannot be used: {reason}. Use its "
        "tokenizer.json if it has one, or give {file} by itself to read just that.",
        name=error.name,
        reason=error.reason,
        file=path.name,
    )


def _tokenizer_of(
    definition: Definition, manifest: Manifest | None, outputs: ReferenceOutputs | None
) -> Tokenizer:
    """Make the tokenizer, with what only a manifest records: its kind, provenance and backend."""
    definition = _without_dropout(definition)
    if manifest is None:
        return Tokenizer(definition)
    if manifest.origin and not manifest.origin.options.get("like"):
        definition = definition.with_our_template()
    elif definition.source_files.tokenizer_json:
        definition = definition.with_source_files(reference_outputs=outputs)
        if manifest.runs_in_sentencepiece and (data := definition.source_files.sentencepiece):
            definition = _run_by_sentencepiece(definition, data, manifest.frame)
    return Tokenizer(
        definition,
        kind=manifest.kind,
        provenance=manifest.origin,
        merge_counts=manifest.merge_counts,
    )


def _without_dropout(definition: Definition) -> Definition:
    if not (isinstance(model := definition.model, BPE) and model.dropout):
        return definition
    changed = replace(definition, model=replace(model, dropout=None))
    note = say(
        "Its BPE dropout of {rate:g} was turned off: it makes tokenizing random.",
        rate=model.dropout,
    )
    return changed.with_source_files(
        tokenizer_json=changed.to_json(),
        sentencepiece=definition.source_files.sentencepiece,
        notes=(*definition.source_files.notes, note),
    )


def _run_by_sentencepiece(
    definition: Definition, data: bytes, template: Template | None
) -> Definition:
    """Make the SentencePiece model run it again, with the scores that a tokenizer.json lacks."""
    model = sentencepiece.parse(data, definition.specials).model
    restored = replace(
        definition,
        model=replace(model, vocab=definition.model.vocab),
        config=replace(definition.config, template=template),
    )
    return restored.with_files_of(definition, tokenizer_json=None)


# Messages for files that cannot be used


@contextmanager
def _explaining_errors(path: Path, read: Reader) -> Iterator[None]:
    """Turn whatever a reader or a library raises on a damaged file into an InputError."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise _unusable(path, _reason(error, read)) from error
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # A Rust panic has no class to import.
            raise
        raise _unusable(path, validation.CRASHED) from error


def _reason(error: Exception, read: Reader) -> Message | str:
    if isinstance(error, IdTooHighError):
        return validation.BAD_IDS
    if read is sentencepiece.read:  # That library's messages are lines of C++.
        return say("neither JSON nor a SentencePiece model")
    if isinstance(error, KeyError):
        return say("it has no {key}", key=str(error)[:80])
    if isinstance(error, TypeError | AttributeError | IndexError | ValidationError):
        return say("a value in it is missing or has the wrong type")
    return str(error)


def _unusable(path: Path, reason: Message | str) -> InputError:
    return InputError(
        "{file} is not a usable tokenizer ({reason}). Check that it is whole and is a tokenizer's "
        "file, and copy or download it again.",
        file=printable(path.name),
        reason=" ".join(reason.split())[:200] if isinstance(reason, str) else reason,
    )
