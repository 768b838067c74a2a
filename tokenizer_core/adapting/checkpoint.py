"""A model's files of weights, copied with only the tensors that have a row for each token changed.

`save_pretrained` would give every tensor one dtype, and drop those that transformers does not run,
such as Qwen3.5's layers for multi-token prediction. A copy keeps the names, the dtypes and the
tying that the source's config describes, whichever version wrote it.
"""

import json
from collections.abc import Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, say

PER_LAYER_TABLE = "embed_tokens_per_layer"
_SINGLE_FILE = "model.safetensors"
_INDEX_FILE = "model.safetensors.index.json"
_ENTRY_FILES = (_SINGLE_FILE, _INDEX_FILE, "pytorch_model.bin", "pytorch_model.bin.index.json")
"""In the order in which transformers looks for them."""


def token_tables(model: Any) -> list[Any]:
    """The embeddings, and the output layer's weight unless it is the same tensor."""
    table, head = model.get_input_embeddings().weight, model.get_output_embeddings()
    return [table] if head is None or head.weight is table else [table, head.weight]


def shards_in(folder: Path, config: Any) -> list[Path]:
    """The files that transformers loads the model from."""
    names = filter(None, [getattr(config, "transformers_weights", None), *_ENTRY_FILES])
    entry = next((folder / n for n in names if (folder / n).is_file()), None)
    if entry is None:
        raise FileNotFoundError(f"it has no {_SINGLE_FILE}")
    if entry.suffix != ".json":
        return [entry]
    shards = set(json.loads(entry.read_bytes())["weight_map"].values())
    return [folder / name for name in sorted(shards)]


def _read(shard: Path) -> dict[str, Any]:
    import torch
    from safetensors.torch import load_file

    if shard.suffix == ".safetensors":
        return load_file(shard)
    # Tensors of a pickle can share their memory, which safetensors refuses.
    stored = torch.load(shard, map_location="cpu", weights_only=True)
    return {key: stored.pop(key).contiguous().clone() for key in list(stored)}


def stored_dtype(shards: list[Path], shape: tuple[int, ...]) -> Any:
    """That of the first tensor of this shape that is not quantized, or None."""
    tensors = (tensor for shard in shards for tensor in _read(shard).values())
    return next((t.dtype for t in tensors if t.shape == shape and t.element_size() > 1), None)


class Checkpoint:
    """Make it before the model is changed.

    transformers renames tensors as it loads them, so they are found again by their values.
    """

    def __init__(self, shards: list[Path], model: Any) -> None:
        self._shards = shards
        self._names: dict[str, str] = {}
        """For a stored tensor with a row for each token, its name in the loaded model."""
        self.notes: list[Message] = []
        tables = token_tables(model)
        loaded = {
            name: tensor
            for name, tensor in model.state_dict().items()
            if any(len(table) in tensor.shape for table in tables) or PER_LAYER_TABLE in name
        }
        for shard in shards:
            for key, stored in _read(shard).items():
                if name := _name_of(key, stored, loaded):
                    self._names[key] = name
                elif stored.shape == tables[0].shape:
                    self.notes.append(
                        say(
                            "transformers does not use the tensor {name}, so it was left as it is.",
                            name=key,
                        )
                    )
        found = {loaded[name].data_ptr() for name in self._names.values()}
        if any(table.data_ptr() not in found for table in tables):
            raise InputError(
                "The model's files do not hold its embeddings and output layer as plain tensors. "
                "Give a whole model that is not quantized."
            )

    def write(self, model: Any, folder: Path) -> None:
        state = model.state_dict()
        files: dict[str, str] = {}
        size = 0
        for number, shard in enumerate(self._shards, 1):
            tensors = _read(shard)
            for key in tensors.keys() & self._names.keys():
                tensors[key] = state[self._names[key]].to(tensors[key].dtype, copy=True)
            numbered = f"model-{number:05}-of-{len(self._shards):05}.safetensors"
            _save(tensors, folder / (numbered if len(self._shards) > 1 else _SINGLE_FILE))
            files |= dict.fromkeys(tensors, numbered)
            size += sum(tensor.nbytes for tensor in tensors.values())
        if len(self._shards) > 1:
            index = {"metadata": {"total_size": size}, "weight_map": files}
            storage.write_bytes(folder / _INDEX_FILE, json.dumps(index, indent=2).encode())


def _name_of(key: str, stored: Any, loaded: Mapping[str, Any]) -> str | None:
    """Of several loaded tensors with its values, the one whose name is most like its key."""
    same = [
        name
        for name, tensor in loaded.items()
        if tensor.shape == stored.shape and _bits(tensor).equal(_bits(stored.to(tensor.dtype)))
    ]
    return max(same, key=lambda name: SequenceMatcher(None, name, key).ratio(), default=None)


def _bits(tensor: Any) -> Any:
    """As numbers, a NaN in an unused row would not equal itself."""
    import torch

    return tensor.flatten().view(torch.uint8)


def _save(tensors: dict[str, Any], path: Path) -> None:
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
