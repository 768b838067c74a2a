"""How well a model predicts a text."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tokenizer_core.base.errors import Message, say
from tokenizer_core.tokenizer.tokenizer import Tokenizer

SCORED_CHARACTERS = 20_000
SCORING_STOPPED = say("The scoring was stopped. The model was written before that, and is whole.")
_WINDOW = 512
_ROUNDING = 0.05
"""How much a later token may seem to move earlier logits, as a share of how it moves its own."""


@dataclass(frozen=True)
class Score:
    bits_per_byte: float
    perplexity: float
    """It is for each token, so it does not compare across tokenizers."""


def why_not_next_token(model: Any) -> Message | None:
    """None for a model that predicts each token from the text before it.

    The name of its class does not tell: Gemma 3's and T5's both end in ForConditionalGeneration.
    """
    import torch

    if model.config.is_encoder_decoder:
        return say("is an encoder-decoder model")
    if not model.can_generate() or model.get_output_embeddings() is None:
        return say("does not generate text")
    middle = len(model.get_input_embeddings().weight) // 2  # Special tokens are at either end.
    ids = torch.tensor([[middle, middle + 1], [middle, middle + 2]], device=model.device)
    try:
        with torch.no_grad():
            logits = model(ids, use_cache=False).logits.float()
        first, second = (logits[0] - logits[1]).norm(dim=-1)
    except Exception:  # Each class has its own error for a missing picture or sound.
        return say("does not run on text alone")
    return say("sees the tokens that it should predict") if first > _ROUNDING * second else None


def start_id(model: Any) -> int:
    """The token that the model expects before a text."""
    configs = (model.config, model.config.get_text_config())
    named = (getattr(c, f"{role}_token_id", None) for role in ("bos", "eos") for c in configs)
    return next((id_ for id_ in named if isinstance(id_, int)), 0)


def within_context(model: Any, length: int) -> int:
    return min(length, getattr(model.config.get_text_config(), "max_position_embeddings", length))


def windows(model: Any, tokenizer: Tokenizer, text: str) -> list[Any]:
    """The text's ids in stretches that each start with the token before them."""
    import torch

    ids = torch.tensor([start_id(model), *tokenizer.encode(text).ids], device=model.device)
    size = within_context(model, _WINDOW)
    return [ids[at : at + size + 1] for at in range(0, len(ids) - 1, size)]


def score(
    model: Any,
    tokenizer: Tokenizer,
    text: str,
    report: Callable[[float], None] = lambda fraction: None,
    rows: int | None = None,
) -> Score:
    """With `rows`, the model chooses among only its first tokens, as it did before it grew."""
    import torch

    parts = windows(model, tokenizer, text)
    nats = 0.0
    with torch.no_grad():
        for done, part in enumerate(parts):
            report(done / len(parts))
            logits = model(part[None, :-1], use_cache=False).logits[0, :, :rows].float()
            nats += torch.nn.functional.cross_entropy(logits, part[1:], reduction="sum").item()
    tokens = max(1, sum(len(part) - 1 for part in parts))
    return Score(nats / math.log(2) / len(text.encode()), math.exp(min(nats / tokens, 700)))


def run_fast(model: Any) -> Any:
    """Move the model to a GPU if there is one. It is then no longer fit to be saved.

    On a CPU it gets float32, since most of them multiply 16-bit numbers many times slower.
    """
    import torch

    if not torch.cuda.is_available():
        return model.float()
    return (model if model.dtype == torch.bfloat16 else model.float()).cuda()
