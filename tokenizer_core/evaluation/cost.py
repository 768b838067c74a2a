"""What a vocabulary costs a transformer. docs/choosing.md has the formulas and their limits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tokenizer_core.base.errors import Message, check_range, say
from tokenizer_core.formats.tokenizer_config import BASE_MODEL, WIDTH_KEYS
from tokenizer_core.tokenizer.tokenizer import Tokenizer

BYTES_PER_PARAMETER = {"fp32": 4.0, "bf16": 2.0, "int8": 1.0, "4-bit": 0.5}
TRAINING_BYTES_PER_PARAMETER = 16.0
"""Mixed-precision Adam takes 2 bytes each for the weight and its gradient, and 4 each for the
master copy and the two moments."""
LIMITS = {"hidden_size": 1_000_000, "layers": 10_000, "context": 100_000_000, "layer_size": 100_000}


@dataclass(frozen=True, kw_only=True)
class Model:
    """The transformer that a tokenizer is for. Costs and advice depend on it.

    The defaults are GPT-2's. Pass it as `model` to `compare`, `evaluate` or `sweep`.

    Args:
        hidden_size: The model's width, which is also the length of an embedding.
        layers: Its depth.
        context: Its context length, in tokens.
        tied: Whether the output layer shares the input embeddings.
        layer_size: A layer's parameters, divided by the square of the hidden size.

    Returns:
        A frozen value. A size that is out of range is refused with an `InputError`.

    >>> model = Model(hidden_size=4096, layers=32, tied=False)
    >>> (row,) = evaluate([bpe], ["我爱北京天安门"], model=model).rows
    >>> row["embedding_params"] == 2 * 4096 * bpe.vocab_size
    True
    """

    hidden_size: int = 768
    layers: int = 12
    context: int = 1024
    tied: bool = True
    layer_size: float = 12.0

    def __post_init__(self) -> None:
        for name, most in LIMITS.items():
            check_range(name, getattr(self, name), 1, most)


PRESETS = {
    "bert-base": Model(context=512),
    "gpt2": Model(),
    "llama-1b": Model(hidden_size=2048, layers=16, context=8192, layer_size=14.5),
    "llama-7b": Model(hidden_size=4096, layers=32, context=4096, tied=False, layer_size=12.0625),
    "qwen3-1.7b": Model(hidden_size=2048, layers=28, context=4096),
    "qwen3-8b": Model(hidden_size=4096, layers=36, context=4096, tied=False, layer_size=11.5),
}
"""A context is the one that most of the model's training used."""
PRESET_NAMES = {
    "bert-base": "BERT-base",
    "gpt2": "GPT-2",
    "llama-1b": "Llama 3.2 1B",
    "llama-7b": "Llama 2 7B",
    "qwen3-1.7b": "Qwen3 1.7B",
    "qwen3-8b": "Qwen3 8B",
}


def described(model: Model) -> Message:
    for preset, name in PRESET_NAMES.items():
        if PRESETS[preset] == model:
            return say("a model like {name}", name=name)
    shape = say(
        "a model of {layers:,} layers and width {width:,}",
        layers=model.layers,
        width=model.hidden_size,
    )
    if model.layer_size == Model.layer_size:
        return shape
    return say("{model} (layer size {size:g})", model=shape, size=model.layer_size)


def body_params(model: Model) -> float:
    """The parameters that do not depend on the vocabulary."""
    return model.layers * model.layer_size * model.hidden_size**2


def embedding_params(model: Model, vocab_size: int) -> int:
    return vocab_size * model.hidden_size * (1 if model.tied else 2)


def flops_per_token(model: Model, vocab_size: Any) -> Any:
    """The FLOPs of the forward and the backward pass. `vocab_size` may be an array.

    The output layer counts whether or not it is tied. Looking up an embedding costs nothing.
    """
    products = body_params(model) + vocab_size * model.hidden_size
    return 6 * products + 12 * model.layers * model.hidden_size * model.context


def scaling_law_size(model: Model, flops: float) -> int:
    """The vocabulary size with the lowest loss for `flops` of training, by Tao et al. 2024, eq. 8.

    They fitted the law on English. It takes parameters in millions and tokens in billions.
    """
    sizes = np.geomspace(256, 4_000_000, 10_000)
    embeddings = sizes * model.hidden_size
    tokens = flops / (6 * (body_params(model) + embeddings))
    loss = 0.196 / (embeddings / 1e6) ** 0.671 + 2.124 / (tokens / 1e9) ** 0.447
    return round(sizes[loss.argmin()])


def costs(
    model: Model, vocab_size: int, chars_per_token: float | None, baseline: float = 1.0
) -> dict[str, float | None]:
    """The cost fields of a row. `baseline` is the characters per token of the `char` kind."""
    params = embedding_params(model, vocab_size)
    ratio = chars_per_token
    return {
        "embedding_params": params,
        "embedding_share": params / (params + body_params(model)),
        "context_characters": round(model.context * ratio) if ratio else None,
        "attention_cost": (baseline / ratio) ** 2 if ratio else None,
        "flops_per_character": flops_per_token(model, vocab_size) / ratio if ratio else None,
    }


# The embeddings of a pretrained model

_DTYPE_BYTES = {"float64": 8, "float32": 4, "bfloat16": 2, "float16": 2}


@dataclass(frozen=True)
class EmbeddingMatrix:
    """The embedding matrix of the model that a pretrained tokenizer belongs to."""

    width: int
    tied: bool
    """Whether the output layer shares it, so that a token has one embedding and not two."""
    dtype: str | None = None

    def params(self, tokens: int) -> int:
        return tokens * self.width * (1 if self.tied else 2)

    def bytes(self, tokens: int) -> int | None:
        return (
            self.params(tokens) * _DTYPE_BYTES[self.dtype] if self.dtype in _DTYPE_BYTES else None
        )


def embedding_matrix_of(tokenizer: Tokenizer) -> EmbeddingMatrix | None:
    """Describe the model's embedding matrix, or return None if no config.json came with it."""
    config = tokenizer.definition.config.settings.get(BASE_MODEL)
    if not isinstance(config, dict):
        return None
    widths = [value for value in map(config.get, WIDTH_KEYS) if type(value) is int and value > 0]
    if not widths:
        return None
    tied = config.get("tie_word_embeddings")
    if not isinstance(tied, bool):
        tied = _is_tied_by_default(str(config.get("model_type")))
    # An older config names no dtype, and its weights are float32.
    dtype = config.get("dtype") or config.get("torch_dtype") or "float32"
    return EmbeddingMatrix(min(widths), tied, str(dtype) if str(dtype) in _DTYPE_BYTES else None)


def _is_tied_by_default(model_type: str) -> bool:
    """A config omits `tie_word_embeddings` at its default: true for GPT-2, false for Llama."""
    from transformers import CONFIG_MAPPING

    if model_type not in CONFIG_MAPPING:
        return True
    return bool(getattr(CONFIG_MAPPING[model_type](), "tie_word_embeddings", True))
