"""Loading a tokenizer from a folder, a file, a zip, some uploads or the Hub."""

import base64
import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import IO

from pydantic import ValidationError
from sentencepiece import sentencepiece_model_pb2 as proto

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.base.janitor import temporary_folder
from tokenizer_core.base.processes import ChildFailedError, ask_child
from tokenizer_core.base.progress import Progress, Stage, silent
from tokenizer_core.corpus.archives import Unpacker
from tokenizer_core.corpus.files import MANIFEST_FILE, printable
from tokenizer_core.formats import (
    auto_tokenizer,
    gguf,
    hub,
    huggingface,
    probe,
    sentencepiece,
    tiktoken,
    tokenizer_config,
    vocab_files,
)
from tokenizer_core.formats.auto_tokenizer import ClassError, Loaded, loaded_from
from tokenizer_core.formats.detection import USUAL_FILES, Reader, file_in, main_file_for, reader_for
from tokenizer_core.formats.folder import Manifest, read_manifest
from tokenizer_core.formats.probe import PROBE_TEXT
from tokenizer_core.formats.sentencepiece import Piece
from tokenizer_core.formats.tokenizer_config import CONFIG_FILE
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.definition import AddedToken, Definition, ReferenceOutputs, Template
from tokenizer_core.tokenizer.models import BPE, WholeWords
from tokenizer_core.tokenizer.tokenizer import Tokenizer

HUB_STEP = "Hugging Face"
_PLAIN_NAME = re.compile(
    r"[\w-][\w .()-]{0,100}\.(json|txt|model(\.v\w+)?|spm|tiktoken|jinja|gguf|codes|bpe)|codes",
    re.IGNORECASE,
)

MAX_BYTES = 512 << 20
PATTERN_NOT_USED = say("It has its own way of splitting text, so the pattern was not used.")

_WITHOUT_CLASS = (tiktoken.read, tiktoken.read_tekken, gguf.read)

OF_A_CLASS = {"add_prefix_space", "strip_accents", "tokenize_chinese_chars"}
"""The settings that change how text is cut, which only a class knows how to apply."""
_MAX_GAP = 1_000_000

CRASHED = say("its library crashed on it")
_MAX_ID = 2**24 - 1
"""Arrays are as long as the highest id."""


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


class OwnPatternError(InputError):
    def __init__(self, file: str) -> None:
        super().__init__(
            "{file} has its own way of splitting text. Only a file of ranks or a byte-level "
            "merges.txt takes a pattern, so leave out {arg[pattern]}.",
            file=file,
        )


def open_file(
    path: Path, pattern: str | None, is_named: bool = False, distrust: bool = False
) -> Tokenizer:
    """`is_named` tells that the user gave this file, and not the folder around it."""
    path = main_file_for(path)
    read = reader_for(path)
    tokenizer = _opened(path, read, pattern, is_named, distrust)
    takes_pattern = (
        read in (tiktoken.read, vocab_files.read_merges) and tokenizer.definition.is_byte_level
    )
    if pattern and not takes_pattern:
        raise OwnPatternError(printable(path.name))
    return tokenizer


def _opened(
    path: Path, read: Reader, pattern: str | None, is_named: bool, distrust: bool
) -> Tokenizer:
    if path.stat().st_size > MAX_BYTES and read is not gguf.read:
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
        tokenizer = _tokenizer(definition, manifest, definition.source_files.reference_outputs)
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
        "notes": (*definition.source_files.notes, note),
        "sentencepiece": definition.source_files.sentencepiece,
    }
    return steady.with_source_files(tokenizer_json=steady.to_json(), **kept)


def _tokenizer(
    definition: Definition, manifest: Manifest | None, source: ReferenceOutputs | None
) -> Tokenizer:
    definition = _without_dropout(definition)
    if manifest is None:
        return Tokenizer(definition)
    if manifest.origin and not manifest.origin.options.get("like"):
        definition = definition.with_our_template()
    elif definition.source_files.tokenizer_json:
        definition = definition.with_source_files(reference_outputs=source)
        if manifest.runs_in_sentencepiece and (data := definition.source_files.sentencepiece):
            definition = _run_by_model(definition, data, manifest.frame)
    return Tokenizer(
        definition,
        kind=manifest.kind,
        provenance=manifest.origin,
        merge_counts=manifest.merge_counts,
    )


def _run_by_model(definition: Definition, data: bytes, template: Template | None) -> Definition:
    """It takes the model's scores too. The tokenizer.json of a BPE has none."""
    own = sentencepiece.parse(data, definition.specials)
    model = replace(own.model, vocab=definition.model.vocab)
    restored = replace(
        definition, model=model, config=replace(definition.config, template=template)
    )
    return restored.with_source_files(**vars(definition.source_files) | {"tokenizer_json": None})


def _reason(error: Exception, read: Reader) -> Message | str:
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


def read_with_folder(path: Path, pattern: str | None, remember: bool, is_named: bool) -> Definition:
    """With `is_named`, the user asked for this very file, so a class that fails is only a note."""
    read = reader_for(path)
    if read is huggingface.read_word_vocab:
        return read(path, pattern)
    # A pattern is an order to split text otherwise than the folder's class would.
    is_overruled = bool(pattern) and read is vocab_files.read_merges
    has_class = path.name in USUAL_FILES and read not in _WITHOUT_CLASS and not is_overruled
    notes = []
    loaded = None
    try:
        loaded = loaded_from(path, remember) if has_class else None
        if has_class and not loaded and (usual := _usual_class(path, read)):
            loaded = loaded_from(path, remember, usual)
    except ClassError as error:
        notes.append(_without_class(path, read, error, is_named))
    if loaded and loaded.differs_on is not None:
        notes.append(
            say(
                "Its class runs in Python, and gives other ids for unusual text such as {text}.",
                text=repr(loaded.differs_on[:40]),
            )
        )

    if loaded and loaded.tokenizer_json:
        definition = _as_built(path, read, loaded.tokenizer_json)
    else:
        definition = read(path, pattern)
    notes += definition.source_files.notes
    if not loaded:
        not_applied = unapplied_settings(definition, path)
        definition = with_added_tokens(definition, path)
        # The ids after a file of ranks are up to its model's own code, so none is made up.
        definition, lacking = with_named_tokens(
            definition, path, may_grow=read not in _WITHOUT_CLASS
        )
        notes += not_applied + lacking
    definition = configured(definition, path, loaded)
    if not loaded:
        definition = with_template(definition, path)
    return definition.with_source_files(notes=tuple(notes))


def _usual_class(path: Path, read: Reader) -> str | None:
    """For a folder that names no class, but has settings that only a class can apply."""
    if not tokenizer_config.values_beside(path).keys() & OF_A_CLASS:
        return None
    if read is vocab_files.read_vocab_txt:
        return "BertTokenizer"
    if read is vocab_files.read_merges:
        is_gpt2 = components.split_patterns(read(path, None).pre_tokenizer) == (
            components.GPT2_PATTERN,
        )
        return "GPT2Tokenizer" if is_gpt2 else None
    return None


def _without_class(path: Path, read: Reader, error: ClassError, is_named: bool) -> Message:
    """A tokenizer.json is whole by itself. Any other file would be a guess at the class's ids."""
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


def configured(definition: Definition, path: Path, loaded: Loaded | None) -> Definition:
    """With the roles, the chat template and the settings of the folder around `path`."""
    beside = tokenizer_config.read_beside(path)
    if loaded:
        named = loaded.reference_outputs.roles
    elif definition.source_files.tokenizer_json and beside.roles:
        # The file has no roles but the model's unknown token. The others were only guessed.
        named = {"unk": definition.model.unknown or "", **beside.roles}
    else:
        named = {**definition.config.roles, **beside.roles}
    definition = definition.with_config(
        roles={role: token for role, token in named.items() if token in definition.vocab},
        chat_template=beside.chat_template or definition.config.chat_template,
        settings={**beside.settings, **(loaded.settings if loaded else {})},
    )
    if definition.source_files.tokenizer_json and not definition.source_files.sentencepiece:
        model = sentencepiece.beside(path, definition)
        definition = definition.with_source_files(sentencepiece=model)
    return definition.with_source_files(reference_outputs=loaded and loaded.reference_outputs)


def _as_built(path: Path, read: Reader, content: str) -> Definition:
    """`content` is the tokenizer.json that transformers made of the folder."""
    built = huggingface.parse_tokenizer_json(content)
    if read is not sentencepiece.read or built.model.hidden:
        return built
    config = tokenizer_config.values_beside(path)
    return auto_tokenizer.combined(path.read_bytes(), built, config)


def _fits(definition: Definition, token: AddedToken) -> bool:
    """Whether the vocabulary has it under that id, or has neither the token nor the id."""
    is_free = not "".join(definition.tokens[token.id : token.id + 1])
    is_near = 0 <= token.id < len(definition.tokens) + _MAX_GAP
    return (
        definition.vocab.get(token.content, token.id if is_free and is_near else None) == token.id
    )


def with_added_tokens(definition: Definition, path: Path) -> Definition:
    known = {token.content for token in definition.added_tokens}
    listed = tokenizer_config.added_beside(path)
    new = [token for token in listed if token.content not in known and _fits(definition, token)]
    return _with_tokens(definition, new)


def with_named_tokens(
    definition: Definition, path: Path, may_grow: bool
) -> tuple[Definition, list[Message]]:
    """The tokens that the config names become special. New ones get the next ids, as in
    transformers. Without `may_grow` they are left out, and there is a note on them.
    """
    known = {token.content for token in definition.added_tokens}
    named = tokenizer_config.read_beside(path).special_tokens
    lacking = [token for token in named if token not in definition.vocab]
    ids = {token: definition.vocab[token] for token in named if token in definition.vocab}
    if may_grow:
        ids |= {token: id_ for id_, token in enumerate(lacking, len(definition.tokens))}
    new = [
        AddedToken(id=id_, content=token, normalized=False, special=True)
        for token, id_ in ids.items()
        if token not in known
    ]
    note = say(
        "The config beside it names special tokens that have no id, so they were left out: "
        "{tokens}.",
        tokens=", ".join(map(repr, lacking))[:200],
    )
    return _with_tokens(definition, new), [note] if lacking and not may_grow else []


def _with_tokens(definition: Definition, new: list[AddedToken]) -> Definition:
    if not new:
        return definition
    # They go into the model, since the library would number those outside it without gaps.
    vocab = {**definition.vocab, **{token.content: token.id for token in new}}
    if definition.has_dummy_prefix or definition.runs_in_sentencepiece:
        # A normalised token would need a space before it.
        new = [replace(token, normalized=False) for token in new]
    added = sorted([*definition.added_tokens, *new], key=lambda token: token.id)
    grown = replace(
        definition, model=replace(definition.model, vocab=vocab), added_tokens=tuple(added)
    )
    as_json = None if definition.runs_in_sentencepiece else grown.to_json()
    is_from_file = definition.source_files.tokenizer_json or definition.source_files.sentencepiece
    kept = vars(definition.source_files) | {"tokenizer_json": as_json}
    return grown.with_source_files(**kept) if is_from_file else grown


def with_template(definition: Definition, path: Path) -> Definition:
    """A tokenizer.json has a frame of its own, and keeps it."""
    values = tokenizer_config.values_beside(path)
    if path.suffix == ".json" or not values.keys() & {"add_bos_token", "add_eos_token"}:
        return definition
    roles = definition.config.roles
    starts = values.get("add_bos_token", definition.post_processor is not None) and "bos" in roles
    ends = values.get("add_eos_token") and "eos" in roles
    return definition.with_template(
        [roles["bos"]] if starts else [], [roles["eos"]] if ends else []
    )


def unapplied_settings(definition: Definition, path: Path) -> list[Message]:
    """A note on the settings that ask for something else than the file does by itself."""
    values = tokenizer_config.values_beside(path)
    every = [
        *components.flattened(definition.normalizer),
        *components.flattened(definition.pre_tokenizer),
    ]
    bert = next((step for step in every if step["type"] == "BertNormalizer"), {})
    lowercases = bert.get("lowercase", any(step["type"] == "Lowercase" for step in every))
    has_prefix = definition.has_dummy_prefix or any(step.get("add_prefix_space") for step in every)
    as_read = {
        "add_prefix_space": has_prefix,
        "do_lower_case": lowercases,
        "strip_accents": lowercases if bert.get("strip_accents") is None else bert["strip_accents"],
        "tokenize_chinese_chars": bert.get("handle_chinese_chars", False),
    }
    names = [name for name, value in as_read.items() if values.get(name) not in (None, value)]
    if not all(_fits(definition, token) for token in tokenizer_config.added_beside(path)):
        names.append("added_tokens_decoder")
    note = say("These settings beside it were not applied: {names}.", names=", ".join(names))
    return [note] if names else []


def fault_in(definition: Definition) -> Message | None:
    ids = definition.vocab.values()
    if not ids or min(ids) < 0 or max(ids) > _MAX_ID:
        return say("it needs tokens with ids from 0 to {last:,}", last=_MAX_ID)
    if merge := definition.model.first_invalid_merge():
        return say("the merge {merge} does not fit its vocabulary", merge=repr(merge)[:80])
    try:
        if request := _steps_alone(definition):
            ask_child(probe.__name__, request)
    except ChildFailedError:
        return CRASHED
    return None


def _steps_alone(definition: Definition) -> list[str] | None:
    """A library, and a file for it with the same steps around a vocabulary of one token."""
    if definition.jieba:
        return None
    if not definition.runs_in_sentencepiece:
        small = replace(definition, model=WholeWords(vocab={"?": 0}, unknown="?"))
        return ["tokenizers", small.to_json()]
    whole = proto.ModelProto.FromString(definition.source_files.sentencepiece)
    specs = {name: getattr(whole, name) for name in ("normalizer_spec", "denormalizer_spec")}
    if not any(spec.precompiled_charsmap for spec in specs.values()):
        return None  # sentencepiece checks everything else itself.
    pieces = [Piece(piece="<unk>", type=Piece.UNKNOWN), Piece(piece="a")]
    data = proto.ModelProto(pieces=pieces, **specs).SerializeToString()
    return ["sentencepiece", base64.b64encode(data).decode()]
