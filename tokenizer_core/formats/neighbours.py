"""Files beside a tokenizer's own: a model's weights, and what transformers reads with it."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.formats.files.tokenizer_config import (
    ADDED_FILE,
    CONFIG_FILE,
    ROLES_FILE,
    TEMPLATE_FILE,
)
from tokenizer_core.formats.foreign.recognising import file_in
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_WEIGHTS = re.compile(
    r".+\.(safetensors|pt|pth|ckpt|onnx|keras|nemo)|(pytorch_|adapter_|openvino_)?model.*\.bin"
    r"|tf_model.*\.h5|flax_model.*\.msgpack|.+\.ckpt\.index|(?!tokenizer\.|ggml-vocab).+\.gguf",
    re.IGNORECASE,
)


def weights_in(folder: Path) -> list[str]:
    return sorted(filter(_WEIGHTS.fullmatch, (path.name for path in folder.glob("[!.]*"))))


def check_fits_model(folder: Path, tokenizer: Tokenizer | None) -> None:
    """Refuse another vocabulary than the model's in `folder`. None is one yet to be made."""
    if tokenizer is None or not _could_be_the_models(folder, tokenizer):
        raise InputError(
            "{path} holds a model's weights ({file}), which would not fit another vocabulary. "
            "Write to a new folder. To give the model an extended or pruned tokenizer, then run "
            "`toklab resize`.",
            path=str(folder),
            file=weights_in(folder)[0],
        )


def _could_be_the_models(folder: Path, tokenizer: Tokenizer) -> bool:
    from tokenizer_core.formats.loading import load  # Loading imports this module.

    try:
        file_in(folder)
    except InputError:
        if (folder / CONFIG_FILE).exists():  # It has a tokenizer that we cannot read.
            return False
        # The model has no tokenizer yet, as in a checkpoint.
        rows = _rows_in(folder / "config.json")
        return rows is None or tokenizer.vocab_size <= rows
    with suppress(InputError):
        return load(folder).get_vocab() == tokenizer.get_vocab()
    return False


def _rows_in(config: Path) -> int | None:
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        settings = json.loads(config.read_bytes())
        return int(settings.get("text_config", settings)["vocab_size"])
    return None


def warnings_about(folder: Path, written: Collection[str]) -> list[Message]:
    """What another tokenizer left in the folder, and transformers reads over our config."""
    names = (TEMPLATE_FILE, ROLES_FILE, ADDED_FILE) if CONFIG_FILE in written else ()
    return [
        say(
            "{file} in this folder is not of this export, but transformers will read it too. "
            "Move it away, unless it belongs to this tokenizer.",
            file=name,
        )
        for name in names
        if (folder / name).exists()
    ]
