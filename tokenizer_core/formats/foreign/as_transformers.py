"""Asking transformers what a folder is, since its class has defaults that no file states.

GPT-2's bos token and XLM-R's sep token are such defaults. transformers runs in a child process, on
the tokenizer's files alone, and never runs code that came with them.
"""

import json
import os
import re
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import platformdirs
import xxhash

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.base.janitor import temporary_folder
from tokenizer_core.base.processes import ChildFailedError, answer_parent, ask_child
from tokenizer_core.formats.files import tokenizer_config
from tokenizer_core.formats.files.tokenizer_config import (
    ADDED_FILE,
    CONFIG_FILE,
    MODEL_CONFIG_FILE,
    ROLES_FILE,
)
from tokenizer_core.formats.files.tokenizer_json import TOKENIZER_FILE
from tokenizer_core.formats.foreign.python_classes import counterpart_of
from tokenizer_core.formats.foreign.recognising import USUAL_FILES
from tokenizer_core.tokenizer.backends.huggingface import template_of
from tokenizer_core.tokenizer.behaviour import Behaviour, observe

_OF_THE_CLASS = (
    "model_input_names",
    "padding_side",
    "truncation_side",
    "clean_up_tokenization_spaces",
)
_REASONS = {
    "unknown": say(
        "transformers has no such class, and code that comes with a folder is never run"
    ),
    "unlike": say("it cuts text by rules of its own, which no standard tokenizer matches"),
    "empty": say("that class does not read this file"),
}
_MAX_SECONDS = 120
_REVISION = 7
"""Raise it when the child's answer changes, so that those in the cache are not used."""


@dataclass(frozen=True)
class Loaded:
    """A folder as transformers loads it."""

    behaviour: Behaviour
    settings: dict[str, Any]
    """Values for tokenizer_config.json, with the class's defaults among them."""
    tokenizer_json: str | None
    """None if the folder's own says it all."""
    differs_on: str | None = None
    """An awkward text on which a class that runs in Python is known to give other ids."""


class ClassError(Exception):
    """The folder names a class that cannot be honoured."""

    def __init__(self, name: str, reason: Message | str) -> None:
        super().__init__(name)
        self.name = name
        self.reason = reason


def loaded_from(path: Path, remember: bool, usual_class: str | None = None) -> Loaded | None:
    """None if the folder names no class, and there is no `usual_class` to take in its place.

    With `remember`, the answer is kept in the user's cache, since it takes seconds.
    """
    config = _harmless(tokenizer_config.values_beside(path))
    if usual_class:
        config["tokenizer_class"] = usual_class
    model_type = None if config.get("tokenizer_class") else _model_type_beside(path)
    if not (config.get("tokenizer_class") or model_type):
        return None
    # transformers reads the roles' own file too, so that a fault in our reading of it would show.
    roles = _harmless(tokenizer_config.values_in(path.with_name(ROLES_FILE)))
    # Its lists are joined with the config's already, and transformers 5 would take just one.
    roles = {name: token for name, token in roles.items() if token and not isinstance(token, list)}
    configs = {CONFIG_FILE: {name: _typed(v) for name, v in config.items()}, ROLES_FILE: roles}
    beside = map(path.with_name, (*USUAL_FILES.get(path.name, ()), ADDED_FILE))
    files = [path, *filter(Path.is_file, beside)]
    contents = {file.name: xxhash.xxh3_128_hexdigest(file.read_bytes()) for file in files}
    name = storage.fingerprint(contents, configs, model_type, version("transformers"), _REVISION)
    cached = platformdirs.user_cache_path("tokenizer-lab") / "folders" / f"{name}.json"
    with suppress(OSError, InputError):
        return storage.load(cached, Loaded)
    loaded = _ask(files, configs, model_type)
    if loaded and remember:
        with suppress(OSError):
            storage.save(cached, loaded)
    return loaded


def _harmless(config: dict[str, Any]) -> dict[str, Any]:
    """Without the values that could name a file or code on this machine."""

    def is_harmless(name: str, value: Any) -> bool:
        is_about_tokens = re.fullmatch(r"\w+_tokens?|added_tokens_decoder|chat_template", name)
        is_word = isinstance(value, str) and re.fullmatch(r"[\w-]+", value)
        is_plain = value is None or isinstance(value, bool | int | float)
        return bool(is_about_tokens or is_word or is_plain or name == "model_input_names")

    return {name: value for name, value in config.items() if is_harmless(name, value)}


def _typed(value: Any) -> Any:
    """A token with options, as a config must write it. special_tokens_map.json names no type."""
    if isinstance(value, list):
        return [*map(_typed, value)]
    is_token = isinstance(value, dict) and "content" in value
    return value | {"__type": "AddedToken"} if is_token else value


def _model_type_beside(path: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError, TypeError):  # Any program can have a config.json.
        return str(json.loads(path.with_name(MODEL_CONFIG_FILE).read_bytes())["model_type"])
    return None


def _ask(files: list[Path], configs: dict[str, Any], model_type: str | None) -> Loaded | None:
    config = configs[CONFIG_FILE]
    with temporary_folder() as scratch:
        for file in files:
            shutil.copyfile(file, Path(scratch, file.name))
        for name, values in configs.items():
            Path(scratch, name).write_text(json.dumps(values))
        if model_type:
            Path(scratch, MODEL_CONFIG_FILE).write_text(json.dumps({"model_type": model_type}))
        named = str(config.get("tokenizer_class") or model_type)[:80]
        request = [str(scratch), files[0].name, config.get("tokenizer_class"), model_type]
        try:
            answer = ask_child(__name__, request, _MAX_SECONDS, HF_HUB_OFFLINE="1")
        except ChildFailedError as error:
            raise ClassError(named, error.reason.replace(str(scratch), ".")) from error
    if isinstance(answer, str):
        raise ClassError(named, _REASONS[answer])
    return answer and storage.from_plain(Loaded, answer)


def _load_here(request: Any) -> Any:
    """A plain Loaded, a key of _REASONS, or None for a type of model that is not known."""
    from transformers import CONFIG_MAPPING, AutoTokenizer
    from transformers.models.auto.tokenization_auto import tokenizer_class_from_name

    folder, file, class_name, model_type = request
    os.chdir(folder)
    if model_type and model_type not in CONFIG_MAPPING:
        return None
    if class_name and tokenizer_class_from_name(class_name) is None:
        return "unknown"  # transformers 5 would take another class in its place.
    try:
        loaded = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:
        sys.exit(" ".join(str(error).split()).rstrip(".") or type(error).__name__)
    # transformers 5 passes over this list if the config also has further tokens with names.
    listed = tokenizer_config.read_beside(Path(file)).settings.get("additional_special_tokens", [])
    passed_over = [token for token in listed if token and token not in loaded.all_special_tokens]
    loaded.add_tokens(passed_over, special_tokens=True)
    differs_on = None
    if hasattr(loaded, "backend_tokenizer"):
        content = _tokenizer_json(loaded)
    elif Path(file).name == TOKENIZER_FILE:
        content = None
    elif found := counterpart_of(loaded, Path(file)):
        content, differs_on = found
    else:
        return "unlike"
    if content and len(loaded) <= len(loaded.added_tokens_decoder):
        return "empty"  # transformers 5 makes a class without its file, and says nothing.
    settings = {name: getattr(loaded, name) for name in _OF_THE_CLASS}
    # transformers 5 lists a SentencePiece model's user-defined symbols among the special tokens.
    symbols = {token.content for token in loaded.added_tokens_decoder.values() if not token.special}
    behaviour = observe(loaded)
    for token in symbols - {*listed, *behaviour.roles.values()}:
        behaviour.specials.pop(token, None)
    specials = [*behaviour.specials, *passed_over]
    if behaviour.max_length:
        settings["model_max_length"] = behaviour.max_length
    further = [token for token in specials if token not in behaviour.roles.values()]
    settings["additional_special_tokens"] = further
    return storage.to_plain(Loaded(behaviour, settings, content, differs_on))


def _tokenizer_json(loaded: Any) -> str | None:
    """A folder's own steps stand: transformers 5 rebuilds them, and so can change the ids."""
    text = str(loaded.backend_tokenizer.to_str())
    if not Path(TOKENIZER_FILE).exists():
        return text
    built = json.loads(text)
    own = json.loads(Path(TOKENIZER_FILE).read_text("utf-8-sig"))
    changes = {}
    known = {token["content"]: token for token in own.get("added_tokens", [])}
    added = known | {
        token["content"]: known.get(token["content"], token) | {"special": token["special"]}
        for token in built["added_tokens"]
    }
    if added != known:
        changes["added_tokens"] = sorted(added.values(), key=lambda token: token["id"])
    processors = (own.get("post_processor"), built["post_processor"])
    if template_of(processors[0], 1) != template_of(processors[1], 1):
        changes["post_processor"] = built["post_processor"]
    return json.dumps(own | changes, ensure_ascii=False) if changes else None


if __name__ == "__main__":
    answer_parent(_load_here)
