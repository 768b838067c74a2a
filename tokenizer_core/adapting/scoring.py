"""The text that a model learns from and is scored on, and how well it predicts that text.

A CPU sees only some thousand tokens a minute. So a position also learns what follows its last one
or two tokens elsewhere in the corpus, and one step then teaches what many would.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.corpus.corpus import batches_of, documents_of
from tokenizer_core.corpus.documents import first_of
from tokenizer_core.corpus.sampling import Holdout, Sample
from tokenizer_core.tokenizer.tokenizer import Tokenizer

SCORED_CHARACTERS = 20_000
SCORING_STOPPED = say("The scoring was stopped. The model was written before that, and is whole.")
_WINDOW = 512
_ROUNDING = 0.05
"""How much a later token may seem to move earlier logits, as a share of how it moves its own."""

_LEAST_CHARACTERS = 1000
_CHECKED_STRETCHES = 8
_STRETCH = 250

_DRAWS = 64
_FADING_TOKENS = 100_000
"""Once this many have been seen, what follows a single token counts half as much as at first."""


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


@dataclass(frozen=True)
class AdaptingText:
    training: list[str]
    is_sample: bool
    check: str
    test: str
    """It takes no part in training or in picking the best state."""


def parted(corpus: Iterable[str], test: Iterable[str] | None) -> AdaptingText:
    holdout = Holdout()
    sample = Sample().filled_from(holdout.split(batches_of(corpus)))
    training, held = sample.documents(), "".join(holdout.test)
    if sum(map(len, training)) + len(held) < _LEAST_CHARACTERS:
        raise InputError(
            "The corpus has under {least:,} characters, too few to learn from. Give more text.",
            least=_LEAST_CHARACTERS,
        )
    if len(held) < _LEAST_CHARACTERS // 10:  # A corpus of one long document has none held out.
        text = "".join(training) + held
        training, held = [text[: -len(text) // 10]], text[-len(text) // 10 :]
    size = min(_STRETCH, len(held) // (2 * _CHECKED_STRETCHES))
    stretches = [held[at : at + size] for at in range(0, len(held), size)]
    checked = slice(0, None, -(-len(stretches) // _CHECKED_STRETCHES))
    check = "".join(stretches[checked])
    del stretches[checked]
    if test is None:  # Stretches from all over the corpus, long enough to give some context.
        longer = ["".join(stretches[at : at + 4]) for at in range(0, len(stretches), 4)]
        scored = longer[:: -(-len(held) // SCORED_CHARACTERS)]
    else:
        scored = first_of(documents_of(test), SCORED_CHARACTERS)
    if not any(scored):
        raise InputError("The test text is empty. Give some, or leave it out to hold some out.")
    return AdaptingText(training, sample.is_sample, check, "".join(scored)[:SCORED_CHARACTERS])


@dataclass(frozen=True)
class Batch:
    ids: NDArray[np.int64]
    """A row for each sequence."""
    targets: NDArray[np.int64]
    """A row for each position of each sequence. The token that does follow is first."""
    weights: NDArray[np.float32]
    """For the columns of `targets`. They add up to 1."""


class _Contexts:
    """Finds the other places of a text that have the same context."""

    def __init__(self, keys: NDArray[np.int64]) -> None:
        self._keys = keys
        self._order = np.argsort(keys, kind="stable")
        self._sorted = keys[self._order]

    def like(self, places: NDArray[np.int64], random: np.random.Generator) -> NDArray[np.int64]:
        wanted = self._keys[places, None]
        start, end = self._sorted.searchsorted(wanted), self._sorted.searchsorted(wanted, "right")
        return self._order[random.integers(start, end, (len(places), _DRAWS))]


class Examples:
    def __init__(self, ids: NDArray[np.int32], sequences: int, length: int) -> None:
        self._ids, self._next = ids[:-1].astype(np.int64), ids[1:].astype(np.int64)
        self._sequences, self._length = sequences, min(length, len(self._ids))
        self._contexts = [_Contexts(self._ids), _Contexts(self._ids << 32 | np.roll(self._ids, 1))]
        self._random = np.random.default_rng(0)
        self.seen = 0
        """How many tokens the batches have held."""

    def batch(self) -> Batch:
        starts = self._random.integers(len(self._ids) - self._length + 1, size=(self._sequences, 1))
        places = starts + np.arange(self._length)
        alike = [contexts.like(places.ravel(), self._random) for contexts in self._contexts]
        after_one, after_two = 0.5 / (1 + self.seen / _FADING_TOKENS), 0.5
        weights = np.repeat([after_one, after_two], _DRAWS) / _DRAWS
        self.seen += places.size
        return Batch(
            self._ids[places],
            self._next[np.hstack([places.reshape(-1, 1), *alike])],
            np.append(1 - weights.sum(), weights).astype(np.float32),
        )
