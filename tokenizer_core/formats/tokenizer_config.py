"""tokenizer_config.json, and the other files in which transformers keeps a configuration."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError
from tokenizer_core.tokenizer.backends import around_text, template_of
from tokenizer_core.tokenizer.definition import ROLES, AddedToken, Config, Definition

CONFIG_FILE = "tokenizer_config.json"
TEMPLATE_FILE = "chat_template.jinja"
ROLES_FILE = "special_tokens_map.json"
ADDED_FILE = "added_tokens.json"
MODEL_CONFIG_FILE = "config.json"
CONFIG_FILES = (CONFIG_FILE, ROLES_FILE, TEMPLATE_FILE, ADDED_FILE, MODEL_CONFIG_FILE)
BASE_SIZE = "base_vocab_size"
"""The setting in which an extended tokenizer keeps its first new id."""
PRUNED_SIZE = "pruned_vocab_size"
"""The setting in which a pruned tokenizer keeps how many of its first tokens its model has."""
BASE_MODEL = "base_model_config"
"""The setting that keeps what the model's config.json says of its embeddings."""
WIDTH_KEYS = (
    *("hidden_size", "n_embd", "n_embed", "d_model", "dim"),
    *("word_embed_proj_dim", "embedding_size"),
)
"""As the families name it. Of two, the smaller is the embeddings' width: ALBERT's are narrower than
its layers, and OLMo's `embedding_size` is a number of rows."""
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
"""Those that hold for any class. The others are written anew, or are steps in tokenizer.json."""


def values_in(file: Path) -> dict[str, Any]:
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
    """All that the configuration files beside a tokenizer's file say."""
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
    """What an export carries over of them."""
    values = values_beside(path)
    named = {role: _content(values.get(f"{role}_token")) for role in ROLES}
    settings = {name: value for name, value in values.items() if name in _KEPT_SETTINGS}
    # transformers 5 renamed this list. Both versions read it under its old name.
    for more in map(values.get, ("extra_special_tokens", "additional_special_tokens")):
        if isinstance(more, list) and not settings.get("additional_special_tokens"):
            settings["additional_special_tokens"] = [_content(token) for token in more]
    # It also renamed the tokens that a processor asks for by name, such as `image_token`.
    named_further = values.get("model_specific_special_tokens") or values.get(
        "extra_special_tokens"
    )
    if isinstance(named_further, dict) and named_further:
        settings["extra_special_tokens"] = {n: _content(t) for n, t in named_further.items()}
    roles = {role: token for role, token in named.items() if token}
    return Config(roles, chat_template=values.get("chat_template"), settings=settings)


def added_beside(path: Path) -> list[AddedToken]:
    """The added tokens that the files beside a tokenizer's list, in the order of their ids."""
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
    """A token is written as a string, or as an object with its options."""
    return token.get("content") if isinstance(token, dict) else token


def for_llama_cpp(definition: Definition) -> dict[str, Any]:
    """What llama.cpp's converter reads beside a tokenizer.model. Its defaults are Llama's."""
    before, after = around_text(template_of(definition.post_processor, 1))
    added = {token.id: asdict(token) for token in definition.added_tokens}
    for entry in added.values():
        del entry["id"]
    return {
        "add_prefix_space": definition.has_dummy_prefix,
        "add_bos_token": bool(before),
        "add_eos_token": bool(after),
        "added_tokens_decoder": added,
    }


def write(definition: Definition, **overrides: Any) -> bytes:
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
        values["add_prefix_space"] = True  # transformers would switch the step's own off.
    if config.chat_template:
        values["chat_template"] = config.chat_template
    values |= {f"{role}_token": token for role, token in sorted(config.roles.items())}
    return json.dumps(values | overrides, ensure_ascii=False, indent=2).encode()


def class_in(folder: Path) -> str | None:
    """The class that a folder's config names, if it has a config that can be read."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((folder / CONFIG_FILE).read_bytes())["tokenizer_class"])[:80]
    return None
