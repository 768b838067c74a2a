"""A model's own config files, with only its vocabulary size and its token ids changed.

transformers would write them anew in the installed version's form. Version 4.57 reads the
`rope_theta` that version 5 writes as 10,000, and says nothing.
"""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from tokenizer_core.base.errors import Message, say
from tokenizer_core.formats.files.tokenizer_config import MODEL_CONFIG_FILE

_ID_ENDINGS = ("_token_id", "_token_ids", "_token_index", "suppress_tokens", "_to_id")
_SEQUENCES = ("bad_words_ids", "force_words_ids", "sequence_bias")
_POSITIONS_AND_IDS = "forced_decoder_ids"
_OTHER_CONFIGS = ("generation_config.json", "processor_config.json")
"""How the names end of the other files that hold token ids."""

Settings = dict[str, Any]


def is_config(file: str) -> bool:
    return file == MODEL_CONFIG_FILE or file.endswith(_OTHER_CONFIGS)


def sections(config: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """A loaded config and those inside it, each with the keys that lead to it."""
    yield path, config
    for name, value in vars(config).items():
        if hasattr(value, "sub_configs"):
            yield from sections(value, (*path, name))


class ConfigChanges:
    """Make it before the model is resized, since it compares the config then and later."""

    def __init__(self, config: Any) -> None:
        self._config = config
        self._before = deepcopy(config)
        self._shortened: set[str] = set()
        self.new_ids: Mapping[int, int] | None = None
        """After pruning, the new id of each token that was kept."""

    def applied_to(self, file: str, source: Settings) -> Settings:
        settings = deepcopy(source)
        if file == MODEL_CONFIG_FILE:
            settings.pop("transformers_weights", None)  # The weights get the usual file names.
            self._set_sizes(settings)
            self._add_default_ids(settings)
        self._renumber(settings)
        return settings

    def notes(self) -> list[Message]:
        """On the files that were changed so far."""
        return [
            say("The model's {setting} named a pruned token, so that entry was dropped.", setting=s)
            for s in sorted(self._shortened)
        ]

    def _set_sizes(self, settings: Settings) -> None:
        before = dict(sections(self._before))
        for path, config in sections(self._config):
            section = _section_at(settings, path)
            for name, size in vars(config).items():
                old = vars(before[path]).get(name)
                if "vocab_size" in name and size != old:
                    section |= dict.fromkeys(_keys_for(name, config, section) or [name], size)
                    if old and settings.get(name) == old:  # LLaVA's repeats it at the top.
                        settings[name] = size

    def _add_default_ids(self, settings: Settings) -> None:
        """A file may leave out an id that is its class's default, until that id moves."""
        for path, config in sections(self._before):
            section = _section_at(settings, path)
            if self.new_ids is None or self._has_own_vocabulary(vars(config)):
                continue
            for name, value in vars(config).items():
                is_default = _holds_ids(name) and not _keys_for(name, config, section)
                if is_default and self._moved(name, value) != value:
                    section[name] = value

    def _has_own_vocabulary(self, section: Settings) -> bool:
        """As an audio codec has, whose ids are not the tokenizer's."""
        texts = [config.get_text_config() for config in (self._before, self._config)]
        sizes = [getattr(text, "vocab_size", None) for text in texts]
        return section.get("vocab_size") not in (None, *sizes)

    def _renumber(self, section: Settings) -> None:
        for name, value in section.items():
            if _holds_ids(name):
                section[name] = self._moved(name, value)
            elif isinstance(value, dict) and not self._has_own_vocabulary(value):
                self._renumber(value)

    def _moved(self, name: str, value: Any) -> Any:
        if self.new_ids is None or value in ([], {}):
            return value
        if isinstance(value, dict):
            return {key: self._moved(name, id_) for key, id_ in value.items()}
        if name == _POSITIONS_AND_IDS and isinstance(value, list):
            return [[position, self._moved(name, id_)] for position, id_ in value]
        if isinstance(value, list):
            items = [self._moved(name, item) for item in value]
            is_one_entry = name in _SEQUENCES and not all(isinstance(i, list) for i in value)
            if is_one_entry and None in items:
                return None
            return [item for item in items if item is not None] or None
        if type(value) is not int or value < 0:
            return value
        if value not in self.new_ids:
            self._shortened.add(name)
        return self.new_ids.get(value)


def _holds_ids(name: str) -> bool:
    return name.endswith(_ID_ENDINGS) or name in (*_SEQUENCES, _POSITIONS_AND_IDS)


def _section_at(settings: Settings, path: tuple[str, ...]) -> Settings:
    """An older file, such as Qwen2-VL's, has at its top what is loaded as `text_config`."""
    for name in path:
        if isinstance(settings.get(name), dict):
            settings = settings[name]
    return settings


def _keys_for(name: str, config: Any, section: Settings) -> list[str]:
    """The keys that give this attribute. Gemma 3 takes `image_token_id` for `image_token_index`."""
    return [key for key in section if config.attribute_map.get(key, key) == name]
