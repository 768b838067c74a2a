"""Loading a transformers model, and writing a copy of its files with another vocabulary.

The copy changes only the tensors and the config fields that depend on the vocabulary, so it loads
wherever the source does. `save_pretrained` would not do. It gives every tensor one dtype, and drops
those that transformers does not run, such as Qwen3.5's layers for multi-token prediction. It also
writes the config in the installed version's form: 4.57 silently reads the `rope_theta` that version
5 writes as 10,000.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from difflib import SequenceMatcher
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.corpus.files import MANIFEST_FILE
from tokenizer_core.formats import hub, huggingface
from tokenizer_core.formats.atomic_writes import OWN_PREFIX, replace_files
from tokenizer_core.formats.base import EDGE_CASES
from tokenizer_core.formats.detection import USUAL_FILES
from tokenizer_core.formats.folder import check_folder, read_manifest
from tokenizer_core.formats.tokenizer_config import (
    ADDED_FILE,
    MODEL_CONFIG_FILE,
    ROLES_FILE,
    TEMPLATE_FILE,
)
from tokenizer_core.tokenizer.tokenizer import Tokenizer

PER_LAYER_EMBEDDINGS = "embed_tokens_per_layer"
_PROCESSOR_TEMPLATE_FILE = "chat_template.json"
_SINGLE_FILE = "model.safetensors"
_INDEX_FILE = "model.safetensors.index.json"
_ENTRY_FILES = (_SINGLE_FILE, _INDEX_FILE, "pytorch_model.bin", "pytorch_model.bin.index.json")
"""transformers looks for the weights in this order."""

_ID_ENDINGS = ("_token_id", "_token_ids", "_token_index", "suppress_tokens", "_to_id")
_ID_SEQUENCES = ("bad_words_ids", "force_words_ids", "sequence_bias")
_POSITIONS_AND_IDS = "forced_decoder_ids"
_CONFIG_ENDINGS = ("generation_config.json", "processor_config.json")
"""Besides config.json, the files whose names end like this hold token ids."""

Settings = dict[str, Any]

_TOKENIZER_FILES = {*huggingface.FILES, ROLES_FILE, ADDED_FILE, MANIFEST_FILE}.union(
    USUAL_FILES, *USUAL_FILES.values()
)
_STALE = re.compile(
    r"""
    # Weights in any format, and their indexes.
    .+\.(safetensors|bin|pt|pth|ckpt|h5|msgpack|ot|npz|keras|nemo|pb|pdparams)(\.index\.json)?
    | .+\.ckpt\..+ | params\.json
    # Exports.
    | .+\.(onnx\w*|onnx\.data|ort|gguf|ggml|llamafile|tflite|mlmodel|task|litertlm|pte|engine)
    | openvino_.+ | .+\.(zip|tar|gz)
    # The state and the logs of a training run.
    | (trainer_state|\w+_results)\.json | events\.out\..+
    # Vocabularies under other names, and their code.
    | tokeniz(er|ation)[._].+ | tekken.*\.json | encoder\.json
    | .+\.(model(\.v\w+)?|spm|tiktoken|vocab|codes|bpe)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_COPIED_SUBFOLDERS = re.compile(r"(additional_chat_templates|[1-9]\d*_[A-Z]\w+)/[^./][^/]*")
"""These hold chat templates, and sentence-transformers' later modules, such as `1_Pooling`."""


def check_ready(out: Path) -> None:
    """Refuse, before any long work, if torch is missing or `out` cannot take a model."""
    if find_spec("torch") is None:
        raise InputError("Changing a model needs PyTorch. Install it with: pip install torch")
    check_folder(out)
    _check_empty(out)


def _check_empty(out: Path) -> None:
    if any(not path.name.startswith(OWN_PREFIX) for path in out.glob("*")):
        raise InputError(
            "{path} exists, and no model is ever overwritten. Name a new folder.", path=str(out)
        )


def source_of(model: str | os.PathLike[str]) -> str:
    """Turn a folder, a Hub name or the address of a model's page into what transformers takes."""
    given = os.path.expanduser(model)  # noqa: PTH111 (a Path would change an address)
    if hub.is_name(given) or not hub.is_name_or_address(given):
        return given
    location = hub.location_of(given)
    if location != hub.Location(location.repository):
        raise InputError(
            "{address} names a revision or a subfolder of a model. Download that with `hf "
            "download`, and name its folder.",
            address=repr(given),
        )
    return location.repository


def load_model(source: str) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        # Any class but the one that saved the model could drop its output layer.
        cls = getattr(transformers, (config.architectures or ["AutoModel"])[0])
        model = cls.from_pretrained(source, dtype="auto")
        matrix = embedding_matrices(model)[0]
        dtype = _stored_dtype(_shards_in(_folder_of(source), config), matrix.shape)
        if dtype not in (None, matrix.dtype):  # The config's dtype may have rounded the embeddings.
            del model, matrix
            model = cls.from_pretrained(source, dtype=dtype)
    except Exception as error:
        raise InputError(
            "{name} cannot be opened as a model ({reason}). Name a folder or a Hugging Face model "
            "that transformers loads with no remote code.",
            name=source,
            reason=str(error).partition("\n")[0][:200],
        ) from error
    if getattr(model, "peft_config", None):
        raise InputError(
            "{name} holds a LoRA or other adapter. Merge that into the model first.", name=source
        )
    return model.eval()


def embedding_matrices(model: Any) -> list[Any]:
    """Return the input embedding matrix, and the output one unless the two are tied."""
    matrix = model.get_input_embeddings().weight
    head = model.get_output_embeddings()
    return [matrix] if head is None or head.weight is matrix else [matrix, head.weight]


def _folder_of(source: str) -> Path:
    """Return a local source itself, or the cached snapshot of a Hub model that has been loaded."""
    from transformers.utils import cached_file

    return Path(cached_file(source, MODEL_CONFIG_FILE, local_files_only=True)).parent


class ModelCopy:
    """A loaded model to change, and then to write as a copy of its source's files."""

    def __init__(self, source: str) -> None:
        self.model = load_model(source)
        self.config = ConfigChanges(self.model.config)
        folder = _folder_of(source)
        self._checkpoint = _Checkpoint(_shards_in(folder, self.model.config), self.model)
        self._files, self._notes = copied_files(source, folder)

    def processor_template(self) -> str | None:
        """Return the processor's own chat template, if it has one beside the tokenizer's."""
        path = self._files.get(_PROCESSOR_TEMPLATE_FILE)
        return _read_json(path).get("chat_template") if path else None

    def write(self, tokenizer: Tokenizer, out: Path) -> list[Message]:
        """Write the model and `tokenizer` atomically, and return notes about the files."""
        notes: list[Message] = []

        def fill(staging: Path) -> list[str]:
            _check_empty(out)
            self._write_other_files(tokenizer, staging)
            _check_shapes(self.model, staging)
            self._checkpoint.write(self.model, staging)
            # safetensors writes files that only their owner can read.
            for shard in staging.glob("*.safetensors"):
                shutil.copymode(staging / MODEL_CONFIG_FILE, shard)
            notes[:] = _write_tokenizer(tokenizer, staging)
            return []

        replace_files(out, fill)
        return [*self.config.notes(), *self._checkpoint.notes, *self._notes, *notes]

    def _write_other_files(self, tokenizer: Tokenizer, folder: Path) -> None:
        template = tokenizer.definition.config.chat_template
        for name, path in self._files.items():
            target = folder / name
            target.parent.mkdir(exist_ok=True)
            if name == MODEL_CONFIG_FILE or name.endswith(_CONFIG_ENDINGS):
                settings = _read_json(path)
                if (changed := self.config.applied_to(name, settings)) != settings:
                    storage.write_bytes(target, f"{json.dumps(changed, indent=2)}\n".encode())
                    continue
            if name == TEMPLATE_FILE and isinstance(template, str):
                # A processor reads only this file, and it overrules the tokenizer's config.
                storage.write_bytes(target, template.encode())
            else:
                shutil.copyfile(path, target)


def _read_json(path: Path) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(settings := json.loads(path.read_bytes()), dict):
            return settings
    raise InputError("{path} is not a JSON object. Repair or remove it.", path=str(path))


def _check_shapes(model: Any, folder: Path) -> None:
    """Refuse a class that derives an embedding matrix's size in its own way: it would not load."""
    import torch

    with torch.device("meta"):
        described = type(model)(type(model.config).from_pretrained(folder)).state_dict()
    vocab_size = len(embedding_matrices(model)[0])
    for name, tensor in model.state_dict().items():
        if vocab_size in tensor.shape and described.get(name, tensor).shape != tensor.shape:
            raise InputError(
                "A {kind} cannot be resized: the size of its {name} does not follow the "
                "vocab_size in its config. Use it with its own tokenizer.",
                kind=type(model).__name__,
                name=name,
            )


def _write_tokenizer(tokenizer: Tokenizer, folder: Path) -> list[Message]:
    """Write it and check its ids: a model's config can make transformers use another class."""
    import transformers

    for name, data in huggingface.FORMAT.files(tokenizer.definition).items():
        storage.write_bytes(folder / name, data)
    loaded = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    plain = {"add_special_tokens": False, "split_special_tokens": True}
    if all(loaded.encode(text, **plain) == tokenizer.encode(text).ids for text in EDGE_CASES):
        return []
    return [
        say(
            "In this folder AutoTokenizer picks the model's own class, which gives other ids. "
            "Load the tokenizer with PreTrainedTokenizerFast.from_pretrained."
        )
    ]


class _Checkpoint:
    """A model's weight files, which are copied with only the per-token tensors replaced.

    transformers renames tensors as it loads them, so the stored ones are matched to the loaded ones
    by their values. Create this before the model is changed.
    """

    def __init__(self, shards: list[Path], model: Any) -> None:
        self._shards = shards
        self._names: dict[str, str] = {}
        """Maps the key of each stored per-token tensor to its name in the loaded model."""
        self.notes: list[Message] = []
        matrices = embedding_matrices(model)
        loaded = {
            name: tensor
            for name, tensor in model.state_dict().items()
            if any(len(each) in tensor.shape for each in matrices) or PER_LAYER_EMBEDDINGS in name
        }
        for shard in shards:
            for key, stored in _read_shard(shard).items():
                if name := _loaded_name(key, stored, loaded):
                    self._names[key] = name
                elif stored.shape == matrices[0].shape:
                    self.notes.append(
                        say(
                            "transformers does not use the tensor {name}, so it was left as it is.",
                            name=key,
                        )
                    )
        found = {loaded[name].data_ptr() for name in self._names.values()}
        if any(matrix.data_ptr() not in found for matrix in matrices):
            raise InputError(
                "The model's files do not hold its embeddings and output layer as plain tensors. "
                "Give a whole model that is not quantized."
            )

    def write(self, model: Any, folder: Path) -> None:
        state = model.state_dict()
        files: dict[str, str] = {}
        size = 0
        for number, shard in enumerate(self._shards, 1):
            tensors = _read_shard(shard)
            for key in tensors.keys() & self._names.keys():
                tensors[key] = state[self._names[key]].to(tensors[key].dtype, copy=True)
            numbered = f"model-{number:05}-of-{len(self._shards):05}.safetensors"
            _save_shard(tensors, folder / (numbered if len(self._shards) > 1 else _SINGLE_FILE))
            files |= dict.fromkeys(tensors, numbered)
            size += sum(tensor.nbytes for tensor in tensors.values())
        if len(self._shards) > 1:
            index = {"metadata": {"total_size": size}, "weight_map": files}
            storage.write_bytes(folder / _INDEX_FILE, json.dumps(index, indent=2).encode())


def _shards_in(folder: Path, config: Any) -> list[Path]:
    """Return the files that transformers loads the weights from."""
    names = filter(None, [getattr(config, "transformers_weights", None), *_ENTRY_FILES])
    entry = next((folder / n for n in names if (folder / n).is_file()), None)
    if entry is None:
        raise FileNotFoundError(f"it has no {_SINGLE_FILE}")
    if entry.suffix != ".json":
        return [entry]
    shards = set(json.loads(entry.read_bytes())["weight_map"].values())
    return [folder / name for name in sorted(shards)]


def _stored_dtype(shards: list[Path], shape: tuple[int, ...]) -> Any:
    """Return the dtype of the first tensor of this shape that is not quantized, or None."""
    tensors = (tensor for shard in shards for tensor in _read_shard(shard).values())
    return next((t.dtype for t in tensors if t.shape == shape and t.element_size() > 1), None)


def _loaded_name(key: str, stored: Any, loaded: Mapping[str, Any]) -> str | None:
    """Find the loaded tensor that equals `stored`. Of several, take the name most like `key`."""
    same = [
        name
        for name, tensor in loaded.items()
        if tensor.shape == stored.shape and _bits(tensor).equal(_bits(stored.to(tensor.dtype)))
    ]
    return max(same, key=lambda name: SequenceMatcher(None, name, key).ratio(), default=None)


def _bits(tensor: Any) -> Any:
    """Tensors are compared as bytes, because an unused embedding may hold NaN."""
    import torch

    return tensor.flatten().view(torch.uint8)


def _read_shard(shard: Path) -> dict[str, Any]:
    import torch
    from safetensors.torch import load_file

    if shard.suffix == ".safetensors":
        return load_file(shard)
    # Tensors of a pickle can share their memory, which safetensors refuses.
    stored = torch.load(shard, map_location="cpu", weights_only=True)
    return {key: stored.pop(key).contiguous().clone() for key in list(stored)}


def _save_shard(tensors: dict[str, Any], path: Path) -> None:
    from safetensors import SafetensorError
    from safetensors.torch import save_file

    try:
        save_file(tensors, path, metadata={"format": "pt"})
    except SafetensorError as error:
        raise InputError(
            "The model could not be written ({reason}). Check the free disk space, and any limit "
            "on the size of a file.",
            reason=str(error)[:200],
        ) from error


class ConfigChanges:
    """Writes a resized model's vocabulary size and token ids into its source's config files.

    Create this before the model is resized, since it compares the loaded config before and after.
    """

    def __init__(self, config: Any) -> None:
        self._config = config
        self._before = deepcopy(config)
        self._with_dropped_ids: set[str] = set()
        self.new_ids: Mapping[int, int] | None = None
        """After pruning, this maps the old id of each kept token to its new id."""

    def applied_to(self, file: str, source: Settings) -> Settings:
        settings = deepcopy(source)
        if file == MODEL_CONFIG_FILE:
            settings.pop("transformers_weights", None)  # The weights get the usual file names.
            self._set_sizes(settings)
            self._add_default_ids(settings)
        self._renumber(settings)
        return settings

    def notes(self) -> list[Message]:
        """Return the notes about the files that `applied_to` has been given so far."""
        return [
            say("The model's {setting} named a pruned token, so that entry was dropped.", setting=s)
            for s in sorted(self._with_dropped_ids)
        ]

    def _set_sizes(self, settings: Settings) -> None:
        before = dict(config_sections(self._before))
        for path, config in config_sections(self._config):
            section = _section_at(settings, path)
            for name, size in vars(config).items():
                old = vars(before[path]).get(name)
                if "vocab_size" in name and size != old:
                    section |= dict.fromkeys(_keys_for(name, config, section) or [name], size)
                    if old and settings.get(name) == old:  # LLaVA's repeats it at the top.
                        settings[name] = size

    def _add_default_ids(self, settings: Settings) -> None:
        """A file may omit an id that is its class's default, so add those that pruning moved."""
        for path, config in config_sections(self._before):
            section = _section_at(settings, path)
            if self.new_ids is None or self._has_own_vocabulary(vars(config)):
                continue
            for name, value in vars(config).items():
                is_default = _holds_ids(name) and not _keys_for(name, config, section)
                if is_default and self._renumbered(name, value) != value:
                    section[name] = value

    def _has_own_vocabulary(self, section: Settings) -> bool:
        """Return whether this sub-config's ids are not the tokenizer's, as in an audio codec."""
        texts = [config.get_text_config() for config in (self._before, self._config)]
        sizes = [getattr(text, "vocab_size", None) for text in texts]
        return section.get("vocab_size") not in (None, *sizes)

    def _renumber(self, section: Settings) -> None:
        for name, value in section.items():
            if _holds_ids(name):
                section[name] = self._renumbered(name, value)
            elif isinstance(value, dict) and not self._has_own_vocabulary(value):
                self._renumber(value)

    def _renumbered(self, name: str, value: Any) -> Any:
        if self.new_ids is None or value in ([], {}):
            return value
        if isinstance(value, dict):
            return {key: self._renumbered(name, id_) for key, id_ in value.items()}
        if name == _POSITIONS_AND_IDS and isinstance(value, list):
            return [[position, self._renumbered(name, id_)] for position, id_ in value]
        if isinstance(value, list):
            items = [self._renumbered(name, item) for item in value]
            is_one_entry = name in _ID_SEQUENCES and not all(isinstance(i, list) for i in value)
            if is_one_entry and None in items:
                return None
            return [item for item in items if item is not None] or None
        if type(value) is not int or value < 0:
            return value
        if value not in self.new_ids:
            self._with_dropped_ids.add(name)
        return self.new_ids.get(value)


def config_sections(
    config: Any, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield a loaded config and its sub-configs, each with the keys that lead to it."""
    yield path, config
    for name, value in vars(config).items():
        if hasattr(value, "sub_configs"):
            yield from config_sections(value, (*path, name))


def _holds_ids(name: str) -> bool:
    return name.endswith(_ID_ENDINGS) or name in (*_ID_SEQUENCES, _POSITIONS_AND_IDS)


def _section_at(settings: Settings, path: tuple[str, ...]) -> Settings:
    """Follow `path` where it exists. An older file, such as Qwen2-VL's, has no `text_config`."""
    for name in path:
        if isinstance(settings.get(name), dict):
            settings = settings[name]
    return settings


def _keys_for(name: str, config: Any, section: Settings) -> list[str]:
    """Return the keys that set an attribute. Gemma 3's `image_token_index` has an alias."""
    return [key for key in section if config.attribute_map.get(key, key) == name]


def copied_files(source: str, folder: Path) -> tuple[dict[str, Path], list[Message]]:
    """Return, by name, the files that stay valid when the vocabulary changes, and any notes.

    For a `source` on the Hub, `folder` is its cached snapshot, and missing files are downloaded.
    """
    notes = [] if Path(source).is_dir() else _download(source, revision=folder.name)
    manifest = read_manifest(folder)
    paths = filter(Path.is_file, [*folder.glob("*"), *folder.glob("*/*")])
    files = {path.relative_to(folder).as_posix(): path for path in sorted(paths)}
    exported = manifest.files if manifest else ()
    return {name: path for name, path in files.items() if _is_copied(name, exported)}, notes


def _is_copied(name: str, exported: Collection[str] = ()) -> bool:
    if "/" in name:
        return bool(_COPIED_SUBFOLDERS.fullmatch(name))
    is_old = name in _TOKENIZER_FILES or name in exported or _STALE.fullmatch(name)
    return not (is_old or name.startswith("."))


def _download(name: str, revision: str) -> list[Message]:
    import huggingface_hub

    try:
        for file in filter(_is_copied, huggingface_hub.list_repo_files(name, revision=revision)):
            huggingface_hub.hf_hub_download(name, file, revision=revision)
    except Exception as error:  # Its HTTP library, and so these errors, vary by version.
        return [
            say(
                "Hugging Face cannot be reached ({reason}), so of the model's other files, such as "
                "its processor's, only those in the cache were copied.",
                reason=type(error).__name__,
            )
        ]
    return []
