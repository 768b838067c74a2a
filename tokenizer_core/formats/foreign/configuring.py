"""Giving a tokenizer's file the configuration that its folder holds."""

from pathlib import Path

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.formats.files import (
    gguf_vocabulary,
    merges,
    sentencepiece_model,
    tekken,
    tiktoken,
    tokenizer_config,
    tokenizer_json,
    vocab_txt,
    word_vocab,
)
from tokenizer_core.formats.foreign import plain_settings, sentencepiece_folder
from tokenizer_core.formats.foreign.as_transformers import ClassError, Loaded, loaded_from
from tokenizer_core.formats.foreign.recognising import USUAL_FILES, Reader, reader_for
from tokenizer_core.tokenizer import steps
from tokenizer_core.tokenizer.definition import Definition

_WITHOUT_CLASS = (tiktoken.read, tekken.read, gguf_vocabulary.read)


def read_with_folder(path: Path, pattern: str | None, remember: bool, is_named: bool) -> Definition:
    """With `is_named`, the user asked for this very file, so a class that fails is only a note."""
    read = reader_for(path)
    if read is word_vocab.read:
        return read(path, pattern)
    # A pattern is an order to split text otherwise than the folder's class would.
    is_overruled = bool(pattern) and read is merges.read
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
    notes += definition.original.notes
    if not loaded:
        not_applied = plain_settings.not_applied(definition, path)
        definition = plain_settings.with_added_tokens(definition, path)
        # The ids after a file of ranks are up to its model's own code, so none is made up.
        definition, lacking = plain_settings.with_named_tokens(
            definition, path, may_grow=read not in _WITHOUT_CLASS
        )
        notes += not_applied + lacking
    definition = configured(definition, path, loaded)
    if not loaded:
        definition = plain_settings.with_frame(definition, path)
    return definition.with_original(notes=tuple(notes))


def _usual_class(path: Path, read: Reader) -> str | None:
    """For a folder that names no class, but has settings that only a class can apply."""
    if not tokenizer_config.values_beside(path).keys() & plain_settings.OF_A_CLASS:
        return None
    if read is vocab_txt.read:
        return "BertTokenizer"
    if read is merges.read:
        is_gpt2 = steps.split_patterns(read(path, None).pre_tokenizer) == (steps.GPT2_PATTERN,)
        return "GPT2Tokenizer" if is_gpt2 else None
    return None


def _without_class(path: Path, read: Reader, error: ClassError, is_named: bool) -> Message:
    """A tokenizer.json is whole by itself. Any other file would be a guess at the class's ids."""
    if read is tokenizer_json.read or is_named:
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
        named = loaded.behaviour.roles
    elif definition.original.tokenizer_json and beside.roles:
        # The file has no roles but the model's unknown token. The others were only guessed.
        named = {"unk": definition.model.unknown or "", **beside.roles}
    else:
        named = {**definition.config.roles, **beside.roles}
    definition = definition.with_config(
        roles={role: token for role, token in named.items() if token in definition.vocab},
        chat_template=beside.chat_template or definition.config.chat_template,
        settings={**beside.settings, **(loaded.settings if loaded else {})},
    )
    if definition.original.tokenizer_json and not definition.original.sentencepiece:
        model = sentencepiece_model.beside(path, definition)
        definition = definition.with_original(sentencepiece=model)
    return definition.with_original(behaviour=loaded and loaded.behaviour)


def _as_built(path: Path, read: Reader, content: str) -> Definition:
    """`content` is the tokenizer.json that transformers made of the folder."""
    built = tokenizer_json.parse(content)
    if read is not sentencepiece_model.read or built.model.hidden:
        return built
    config = tokenizer_config.values_beside(path)
    return sentencepiece_folder.combined(path.read_bytes(), built, config)
