"""tokenizer_config.json, and the other files in which transformers keeps a configuration.

Most functions take the path of the file that holds the vocabulary, and look at those beside it.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.formats import sentencepiece
from tokenizer_core.tokenizer.backends import ids_around_text
from tokenizer_core.tokenizer.definition import (
    ROLES,
    AddedToken,
    Config,
    Definition,
    ReferenceOutputs,
)

CONFIG_FILE = "tokenizer_config.json"
TEMPLATE_FILE = "chat_template.jinja"
ROLES_FILE = "special_tokens_map.json"
ADDED_FILE = "added_tokens.json"
MODEL_CONFIG_FILE = "config.json"
CONFIG_FILES = (CONFIG_FILE, ROLES_FILE, TEMPLATE_FILE, ADDED_FILE, MODEL_CONFIG_FILE)

BASE_SIZE = "base_vocab_size"
"""The setting in which an extended tokenizer keeps its first new id."""
PRUNED_SIZE = "pruned_vocab_size"
"""The setting in which a pruned tokenizer keeps the number of tokens that its model has."""
BASE_MODEL = "base_model_config"
"""The setting that keeps what the model's config.json says about its embeddings."""
WIDTH_KEYS = (
    *("hidden_size", "n_embd", "n_embed", "d_model", "dim"),
    *("word_embed_proj_dim", "embedding_size"),
)
"""The names that model families give the width of their embeddings.

If a config has two, the smaller is right: ALBERT's embeddings are narrower than its layers, and
OLMo's `embedding_size` is the number of embeddings.
"""
_MODEL_KEYS = (*WIDTH_KEYS, "model_type", "tie_word_embeddings", "dtype", "torch_dtype")
_KEPT_SETTINGS = (
    BASE_SIZE,
    PRUNED_SIZE,
    BASE_MODEL,
    "model_max_length",
    "model_input_names",
    "padding_side",
    "truncation_side",
    "clean_up_tokenization_spaces",
    "processor_class",
)
"""The settings that an export carries over, because they mean the same for every class."""
_MAX_ID_GAP = 1_000_000


# Reading


def values_in(file: Path) -> dict[str, Any]:
    """Return the object in a JSON file, or an empty dict if there is no such file."""
    try:
        return {**json.loads(file.read_bytes())} if file.is_file() else {}
    except (ValueError, TypeError) as error:
        raise InputError(
            "This is not a usable tokenizer: its {file} is not a JSON object ({reason}). Fix that "
            "file, or copy or download it again.",
            file=file.name,
            reason=str(error)[:200],
        ) from error


def values_beside(path: Path) -> dict[str, Any]:
    """Return the values of all the configuration files beside `path`, merged into one dict."""
    values = values_in(path.with_name(CONFIG_FILE))
    for name, value in values_in(path.with_name(ROLES_FILE)).items():
        own = values.get(name)
        are_lists = isinstance(own, list) and isinstance(value, list)
        values[name] = [*dict.fromkeys(map(_content, own + value))] if are_lists else own or value
    if (file := path.with_name(TEMPLATE_FILE)).is_file():
        values["chat_template"] = file.read_text("utf-8")
    # The tokenizer does not depend on config.json, so one that is missing or broken is passed over.
    with suppress(OSError, ValueError, AttributeError, TypeError):
        model = json.loads(path.with_name(MODEL_CONFIG_FILE).read_text("utf-8-sig"))
        model |= model.get("text_config") or {}
        if model.keys() & WIDTH_KEYS:
            values[BASE_MODEL] = {key: model[key] for key in _MODEL_KEYS if key in model}
    return values


def read_beside(path: Path) -> Config:
    """Return the part of those values that a definition keeps, and that an export carries over."""
    values = values_beside(path)
    named = {role: _content(values.get(f"{role}_token")) for role in ROLES}
    settings = {name: value for name, value in values.items() if name in _KEPT_SETTINGS}
    # transformers 5 renamed this list. Both versions read it under its old name.
    for more in map(values.get, ("extra_special_tokens", "additional_special_tokens")):
        if isinstance(more, list) and not settings.get("additional_special_tokens"):
            settings["additional_special_tokens"] = [_content(token) for token in more]
    # It also renamed the tokens that a processor asks for by name, such as `image_token`.
    named_extra = values.get("model_specific_special_tokens") or values.get("extra_special_tokens")
    if isinstance(named_extra, dict) and named_extra:
        settings["extra_special_tokens"] = {n: _content(t) for n, t in named_extra.items()}
    roles = {role: token for role, token in named.items() if token}
    return Config(roles, chat_template=values.get("chat_template"), settings=settings)


def _added_beside(path: Path) -> list[AddedToken]:
    """Return the added tokens that the files beside `path` list, in the order of their ids."""
    values = values_beside(path)
    listed = values_in(path.with_name(ADDED_FILE))
    entries = {id_: {"content": token} for token, id_ in listed.items()}
    entries |= {int(id_): entry for id_, entry in values.get("added_tokens_decoder", {}).items()}
    config = read_beside(path)
    specials = {*config.roles.values(), *config.settings.get("additional_special_tokens", ())}

    def token(id_: int, entry: dict[str, Any]) -> AddedToken:
        special = entry["content"] in specials
        usual = {"special": special, "normalized": not special}
        return storage.from_plain(AddedToken, {**usual, **entry, "id": id_})

    return [token(id_, entries[id_]) for id_ in sorted(entries)]


def _content(token: Any) -> Any:
    """Return a token's text. A config writes a token as a string, or as an object with options."""
    return token.get("content") if isinstance(token, dict) else token


def class_in(folder: Path) -> str | None:
    """Return the class that a folder's config names, if it has a readable config."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((folder / CONFIG_FILE).read_bytes())["tokenizer_class"])[:80]
    return None


# Applying a configuration to a definition


def configured(
    definition: Definition,
    path: Path,
    outputs: ReferenceOutputs | None = None,
    class_settings: Mapping[str, Any] | None = None,
) -> Definition:
    """Return the definition with the roles, chat template and settings of the files beside `path`.

    If transformers loaded the folder, its `outputs` and `class_settings` take precedence.
    """
    beside = read_beside(path)
    if outputs:
        named = outputs.roles
    elif definition.source_files.tokenizer_json and beside.roles:
        # A tokenizer.json names only its unknown token. Its other roles were guesses.
        named = {"unk": definition.model.unknown or "", **beside.roles}
    else:
        named = {**definition.config.roles, **beside.roles}
    definition = definition.with_config(
        roles={role: token for role, token in named.items() if token in definition.vocab},
        chat_template=beside.chat_template or definition.config.chat_template,
        settings={**beside.settings, **(class_settings or {})},
    )
    if definition.source_files.tokenizer_json and not definition.source_files.sentencepiece:
        model = sentencepiece.model_beside(path, definition)
        definition = definition.with_source_files(sentencepiece=model)
    return definition.with_source_files(reference_outputs=outputs)


def apply(definition: Definition, path: Path, may_grow: bool) -> Definition:
    """Apply the files beside `path` as transformers would, for a folder without a usable class.

    With `may_grow`, special tokens that the vocabulary lacks get new ids. The result's notes name
    whatever could not be applied.
    """
    notes = [*definition.source_files.notes, *_unapplied_settings(definition, path)]
    definition = _with_added_tokens(definition, path)
    definition, left_out = _with_special_tokens(definition, path, may_grow)
    definition = _with_template(configured(definition, path), path)
    return definition.with_source_files(notes=(*notes, *left_out))


def _unapplied_settings(definition: Definition, path: Path) -> list[Message]:
    """Return a note on settings that contradict the file, and that only a class could apply."""
    values = values_beside(path)
    every = definition.preprocessing
    bert = next((component for component in every if component["type"] == "BertNormalizer"), {})
    lowercases = bert.get("lowercase", any(component["type"] == "Lowercase" for component in every))
    has_prefix = definition.has_dummy_prefix or any(
        component.get("add_prefix_space") for component in every
    )
    as_read = {
        "add_prefix_space": has_prefix,
        "do_lower_case": lowercases,
        "strip_accents": lowercases if bert.get("strip_accents") is None else bert["strip_accents"],
        "tokenize_chinese_chars": bert.get("handle_chinese_chars", False),
    }
    names = [name for name, value in as_read.items() if values.get(name) not in (None, value)]
    if not all(_fits(definition, token) for token in _added_beside(path)):
        names.append("added_tokens_decoder")
    note = say("These settings beside it were not applied: {names}.", names=", ".join(names))
    return [note] if names else []


def _with_added_tokens(definition: Definition, path: Path) -> Definition:
    known = {token.content for token in definition.added_tokens}
    listed = _added_beside(path)
    new = [token for token in listed if token.content not in known and _fits(definition, token)]
    return _with_tokens(definition, new)


def _with_special_tokens(
    definition: Definition, path: Path, may_grow: bool
) -> tuple[Definition, list[Message]]:
    """Make the special tokens that the config names special, and return any note.

    New ones get the next ids, as in transformers. Without `may_grow` they are left out instead.
    """
    known = {token.content for token in definition.added_tokens}
    named = read_beside(path).special_tokens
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
    """Return the definition with these added tokens, and with its source files brought in line."""
    if not new:
        return definition
    # They go into the model, since the library would number those outside it without gaps.
    vocab = {**definition.vocab, **{token.content: token.id for token in new}}
    if definition.has_dummy_prefix or definition.runs_in_sentencepiece:
        # A normalized token would get the dummy prefix too, and so match only after a space.
        new = [replace(token, normalized=False) for token in new]
    added = sorted([*definition.added_tokens, *new], key=lambda token: token.id)
    grown = replace(
        definition, model=replace(definition.model, vocab=vocab), added_tokens=tuple(added)
    )
    if definition.runs_in_sentencepiece:
        return grown.with_files_of(definition)
    if definition.source_files.tokenizer_json:
        return grown.with_files_of(definition, tokenizer_json=grown.to_json())
    return grown


def _fits(definition: Definition, token: AddedToken) -> bool:
    """Whether the vocabulary has the token under its id, or has neither the token nor the id."""
    is_free = not "".join(definition.tokens[token.id : token.id + 1])
    is_near = 0 <= token.id < len(definition.tokens) + _MAX_ID_GAP
    return (
        definition.vocab.get(token.content, token.id if is_free and is_near else None) == token.id
    )


def _with_template(definition: Definition, path: Path) -> Definition:
    """Apply add_bos_token and add_eos_token, except to a JSON file, which has its own template."""
    values = values_beside(path)
    if path.suffix == ".json" or not values.keys() & {"add_bos_token", "add_eos_token"}:
        return definition
    roles = definition.config.roles
    starts = values.get("add_bos_token", definition.post_processor is not None) and "bos" in roles
    ends = values.get("add_eos_token") and "eos" in roles
    return definition.with_template(
        [roles["bos"]] if starts else [], [roles["eos"]] if ends else []
    )


# Writing


def write(definition: Definition, **overrides: Any) -> bytes:
    """Return the tokenizer_config.json of an export."""
    config = definition.config
    inputs = ["input_ids", "attention_mask"]
    if definition.model.is_wordpiece:
        inputs.insert(1, "token_type_ids")
    values: dict[str, Any] = {
        # With any other class, transformers 5 rebuilds the pipeline and changes the ids.
        "tokenizer_class": "PreTrainedTokenizerFast",
        "clean_up_tokenization_spaces": False,
        "split_special_tokens": False,
        "model_input_names": inputs,
        "additional_special_tokens": [
            t for t in definition.specials if t not in config.roles.values()
        ],
        **config.settings,
    }
    if (definition.pre_tokenizer or {}).get("add_prefix_space"):
        values["add_prefix_space"] = True  # transformers would otherwise turn it off.
    if config.chat_template:
        values["chat_template"] = config.chat_template
    values |= {f"{role}_token": token for role, token in sorted(config.roles.items())}
    return json.dumps(values | overrides, ensure_ascii=False, indent=2).encode()


def for_llama_cpp(definition: Definition) -> dict[str, Any]:
    """Return the settings that llama.cpp's converter needs, lest it assume Llama's defaults."""
    before, after = ids_around_text(definition.post_processor)
    added = {token.id: asdict(token) for token in definition.added_tokens}
    for entry in added.values():
        del entry["id"]
    return {
        "add_prefix_space": definition.has_dummy_prefix,
        "add_bos_token": bool(before),
        "add_eos_token": bool(after),
        "added_tokens_decoder": added,
    }
