"""Scoring a language model on a text, in bits per byte and perplexity."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from tokenizer_core.base.errors import Message, say
from tokenizer_core.corpus.corpus import documents_of
from tokenizer_core.corpus.documents import first_of
from tokenizer_core.tokenizer.tokenizer import Tokenizer

SCORED_CHARACTERS = 20_000
SCORING_STOPPED = say("The scoring was stopped. The model was written before that, and is whole.")
_WINDOW = 512
_CAUSALITY_TOLERANCE = 0.05
"""Rounding may let a token move the logits before it by this share of how it moves its own."""


@dataclass(frozen=True)
class Score:
    bits_per_byte: float
    perplexity: float
    """Perplexity is per token, so it cannot be compared across tokenizers."""


def why_not_causal(model: Any) -> Message | None:
    """Return why the model does not predict each token from those before it, or None if it does.

    The class name does not tell: Gemma 3's and T5's both end in ForConditionalGeneration.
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
    if first > _CAUSALITY_TOLERANCE * second:
        return say("sees the tokens that it should predict")
    return None


def on_best_device(model: Any) -> Any:
    """Move the model to a GPU if there is one. Its dtype may change, so do not save it afterwards.

    On a CPU it gets float32, since most CPUs multiply 16-bit numbers many times slower.
    """
    import torch

    if not torch.cuda.is_available():
        return model.float()
    return (model if model.dtype == torch.bfloat16 else model.float()).cuda()


def text_to_score(documents: Iterable[str]) -> str:
    return "".join(first_of(documents_of(documents), SCORED_CHARACTERS))[:SCORED_CHARACTERS]


def score(
    model: Any,
    tokenizer: Tokenizer,
    text: str,
    report: Callable[[float], None] = lambda fraction: None,
    vocab_size: int | None = None,
) -> Score:
    """With `vocab_size`, the model predicts only that many tokens, as it did before resizing."""
    import torch

    parts = windows(model, tokenizer, text)
    nats = 0.0
    with torch.no_grad():
        for done, part in enumerate(parts):
            report(done / len(parts))
            logits = model(part[None, :-1], use_cache=False).logits[0, :, :vocab_size].float()
            nats += torch.nn.functional.cross_entropy(logits, part[1:], reduction="sum").item()
    tokens = max(1, sum(len(part) - 1 for part in parts))
    return Score(nats / math.log(2) / len(text.encode()), math.exp(min(nats / tokens, 700)))


def windows(model: Any, tokenizer: Tokenizer, text: str) -> list[Any]:
    """Return the text's ids in windows that overlap by one token, so each is predicted once."""
    import torch

    ids = torch.tensor([_start_id(model), *tokenizer.encode(text).ids], device=model.device)
    size = within_context(model, _WINDOW)
    return [ids[at : at + size + 1] for at in range(0, len(ids) - 1, size)]


def within_context(model: Any, length: int) -> int:
    return min(length, getattr(model.config.get_text_config(), "max_position_embeddings", length))


def _start_id(model: Any) -> int:
    """Return the id that the model expects before a text."""
    configs = (model.config, model.config.get_text_config())
    named = (getattr(c, f"{role}_token_id", None) for role in ("bos", "eos") for c in configs)
    return next((id_ for id_ in named if isinstance(id_, int)), 0)
