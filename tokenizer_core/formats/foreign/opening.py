"""Opening one file as a tokenizer. One that is not exactly as we wrote it is checked first."""

from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.formats.files import gguf_vocabulary, merges, sentencepiece_model, tiktoken
from tokenizer_core.formats.files.tokenizer_config import CONFIG_FILE
from tokenizer_core.formats.folder import MANIFEST_FILE, Manifest, read_manifest
from tokenizer_core.formats.foreign.checking import CRASHED, fault_in
from tokenizer_core.formats.foreign.configuring import configured, read_with_folder
from tokenizer_core.formats.foreign.probe import PROBE_TEXT
from tokenizer_core.formats.foreign.recognising import Reader, main_file_for, reader_for
from tokenizer_core.reading.files import printable
from tokenizer_core.tokenizer.behaviour import Behaviour
from tokenizer_core.tokenizer.definition import Definition, Frame
from tokenizer_core.tokenizer.models import BPE
from tokenizer_core.tokenizer.tokenizer import Tokenizer

MAX_BYTES = 512 << 20
PATTERN_NOT_USED = say("It has its own way of splitting text, so the pattern was not used.")


class OwnPatternError(InputError):
    def __init__(self, file: str) -> None:
        super().__init__(
            "{file} has its own way of splitting text. Only a file of ranks or a byte-level "
            "merges.txt takes a pattern, so leave out --pattern.",
            file=file,
        )


def open_file(
    path: Path, pattern: str | None, is_named: bool = False, distrust: bool = False
) -> Tokenizer:
    """`is_named` tells that the user gave this file, and not the folder around it."""
    path = main_file_for(path)
    read = reader_for(path)
    tokenizer = _opened(path, read, pattern, is_named, distrust)
    takes_pattern = read in (tiktoken.read, merges.read) and tokenizer.definition.is_byte_level
    if pattern and not takes_pattern:
        raise OwnPatternError(printable(path.name))
    return tokenizer


def _opened(
    path: Path, read: Reader, pattern: str | None, is_named: bool, distrust: bool
) -> Tokenizer:
    if path.stat().st_size > MAX_BYTES and read is not gguf_vocabulary.read:
        raise _unusable(path, say("it is over {limit} MB", limit=MAX_BYTES >> 20))
    manifest = read_manifest(path.parent) if path.name != MANIFEST_FILE else None
    if manifest and not (path.name in manifest.files and manifest.vouches_for(path)):
        manifest = None
    if manifest and not distrust and manifest.is_intact(path.parent):
        definition = read(path, pattern)
        if CONFIG_FILE in manifest.files and not definition.jieba:
            definition = configured(definition, path, None)
        return _tokenizer(definition, manifest, manifest.source)
    try:
        definition = read_with_folder(path, pattern, not distrust, is_named)
        if fault := fault_in(definition):
            raise _unusable(path, fault)
        tokenizer = _tokenizer(definition, manifest, definition.original.behaviour)
        tokenizer.decode(tokenizer.encode(PROBE_TEXT, add_special_tokens=True).ids)
    except InputError:
        raise
    except Exception as error:
        raise _unusable(path, _reason(error, read)) from error
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Rust's panic has no class to import.
            raise
        raise _unusable(path, CRASHED) from error
    return tokenizer


def _without_dropout(definition: Definition) -> Definition:
    if not (isinstance(model := definition.model, BPE) and model.dropout):
        return definition
    steady = replace(definition, model=replace(model, dropout=None))
    note = say(
        "Its BPE dropout of {rate:g} was turned off: it cuts text at random.", rate=model.dropout
    )
    kept = {
        "notes": (*definition.original.notes, note),
        "sentencepiece": definition.original.sentencepiece,
    }
    return steady.with_original(tokenizer_json=steady.to_json(), **kept)


def _tokenizer(
    definition: Definition, manifest: Manifest | None, source: Behaviour | None
) -> Tokenizer:
    definition = _without_dropout(definition)
    if manifest is None:
        return Tokenizer(definition)
    if manifest.origin and not manifest.origin.options.get("like"):
        definition = definition.with_our_frame()
    elif definition.original.tokenizer_json:
        definition = definition.with_original(behaviour=source)
        if manifest.runs_in_sentencepiece and (data := definition.original.sentencepiece):
            definition = _run_by_model(definition, data, manifest.frame)
    return Tokenizer(
        definition,
        kind=manifest.kind,
        origin=manifest.origin,
        merge_counts=manifest.merge_counts,
    )


def _run_by_model(definition: Definition, data: bytes, frame: Frame | None) -> Definition:
    """It takes the model's scores too. The tokenizer.json of a BPE has none."""
    own = sentencepiece_model.parse(data, definition.specials)
    model = replace(own.model, vocab=definition.model.vocab)
    restored = replace(definition, model=model, config=replace(definition.config, frame=frame))
    return restored.with_original(**vars(definition.original) | {"tokenizer_json": None})


def _reason(error: Exception, read: Reader) -> Message | str:
    if read is sentencepiece_model.read:  # That library's messages are lines of C++.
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
