"""Training a model's new embeddings in a few minutes: the batches, the loss and the optimizer.

This module imports torch, which is an extra, so import it only where it is needed.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding, linear
from torch.overrides import TorchFunctionMode

from tokenizer_core.adapting.model_files import embedding_matrices

_SAMPLED_TARGETS = 64
_UNIGRAM_HALF_LIFE = 100_000
"""After this many tokens, the targets sampled by one token of context have half their weight."""
_LEARNING_RATE = 0.025
"""It is relative to the standard deviation of the model's old embeddings."""
_BETA1 = 0.8
_BETA2 = 0.95
_STEPS_BETWEEN_ROTATIONS = 5
_WARM_UP_STEPS = 3
_VALIDATIONS = 10


@dataclass(frozen=True)
class Batch:
    ids: NDArray[np.int64]
    """The input, of shape (sequences, length)."""
    targets: NDArray[np.int64]
    """Next tokens, of shape (sequences * length, targets). The true next token is first."""
    weights: NDArray[np.float32]
    """The weight of each column of `targets`. They add up to 1."""


class _ContextIndex:
    """Finds the positions of a text that have the same context, given a key for each context."""

    def __init__(self, keys: NDArray[np.int64]) -> None:
        self._keys = keys
        self._order = np.argsort(keys, kind="stable")
        self._sorted = keys[self._order]

    def sample(
        self, positions: NDArray[np.int64], random: np.random.Generator
    ) -> NDArray[np.int64]:
        wanted = self._keys[positions, None]
        start = self._sorted.searchsorted(wanted, "left")
        end = self._sorted.searchsorted(wanted, "right")
        return self._order[random.integers(start, end, (len(positions), _SAMPLED_TARGETS))]


class BatchSampler:
    """Draws batches from a corpus's ids, with many next tokens for each position.

    A CPU trains on only a few thousand tokens a minute. So each position also learns the tokens
    that follow its last one or two tokens elsewhere in the corpus, and a step teaches more.
    """

    def __init__(self, ids: NDArray[np.int32], sequences: int, length: int) -> None:
        self._ids = ids[:-1].astype(np.int64)
        self._next = ids[1:].astype(np.int64)
        self._sequences = sequences
        self._length = min(length, len(self._ids))
        bigrams = self._ids << 32 | np.roll(self._ids, 1)
        self._contexts = [_ContextIndex(self._ids), _ContextIndex(bigrams)]
        self._random = np.random.default_rng(0)
        self.tokens_seen = 0

    def batch(self) -> Batch:
        starts = self._random.integers(len(self._ids) - self._length + 1, size=(self._sequences, 1))
        positions = starts + np.arange(self._length)
        similar = [index.sample(positions.ravel(), self._random) for index in self._contexts]
        unigram_weight = 0.5 / (1 + self.tokens_seen / _UNIGRAM_HALF_LIFE)
        weights = np.repeat([unigram_weight, 0.5], _SAMPLED_TARGETS) / _SAMPLED_TARGETS
        self.tokens_seen += positions.size
        return Batch(
            self._ids[positions],
            self._next[np.hstack([positions.reshape(-1, 1), *similar])],
            np.append(1 - weights.sum(), weights).astype(np.float32),
        )


class NewEmbeddings(TorchFunctionMode):
    """A frozen model's embeddings from id `first` up to `end`, as its only parameters.

    Inside a `with` block of this object, the model computes with `parameters` in place of that
    part of its own matrices. Autograd then skips the gradient of all the old embeddings. A hook on
    the embedding module would not do, because Gemma's also scales what it looks up.
    """

    def __init__(self, model: Any, first: int, end: int) -> None:
        super().__init__()
        self.model = model.requires_grad_(False)
        self.first = first
        self.end = end
        self.matrices = embedding_matrices(model)
        self.parameters = [part.requires_grad_() for part in self.read()]
        """The input embeddings, and then the output embeddings unless the two are tied."""

    def read(self) -> list[Tensor]:
        """Return a float32 copy of what the model's own matrices hold."""
        return [matrix[self.first : self.end].float().clone() for matrix in self.matrices]

    def write(self, values: Sequence[Tensor]) -> None:
        """Put these values into the model's own matrices."""
        for matrix, part in zip(self.matrices, values, strict=True):
            matrix[self.first : self.end] = part.detach()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func is embedding and args[1] is self.matrices[0]:
            is_new = args[0] >= self.first
            result[is_new] = self.parameters[0][args[0][is_new] - self.first].to(result.dtype)
        elif func is linear and args[1] is self.matrices[-1]:
            result[..., self.first : self.end] = self.output_layer(args[0])
        return result

    def output_layer(self, hidden: Tensor) -> Tensor:
        """Return the output layer's result for the new tokens alone."""
        bias = getattr(self.model.get_output_embeddings(), "bias", None)
        result = linear(hidden.float(), self.parameters[-1])
        return result if bias is None else result + bias[self.first : self.end]

    def loss(self, batch: Batch) -> Tensor:
        """Return the weighted next-token loss, averaged over the batch's positions."""
        ids, targets, weights = (
            torch.from_numpy(array).to(self.model.device)
            for array in (batch.ids, batch.targets, batch.weights)
        )
        with self:
            logits = self.model(ids, use_cache=False).logits.flatten(0, 1).float()
        return -(logits.log_softmax(-1).gather(1, targets) @ weights).mean()


class RetentionLoss:
    """How much the new tokens raise the model's loss on a text that has none of them.

    That text's hidden states do not depend on the new embeddings, so the model reads it only once.
    """

    def __init__(self, new: NewEmbeddings, windows: Sequence[Tensor]) -> None:
        self._new = new
        hidden, old_totals = [], []

        def record(_: Any, inputs: tuple[Tensor]) -> None:
            hidden.append(inputs[0][0].float())

        with new.model.get_output_embeddings().register_forward_pre_hook(record), torch.no_grad():
            for window in windows:
                logits = new.model(window[None], use_cache=False).logits
                old_totals.append(logits[0, :, : new.first].float().logsumexp(-1))
        self._hidden = torch.cat(hidden)
        self._old_totals = torch.cat(old_totals)
        # Cohere scales the output layer's result, and Gemma 2 soft-caps it. Each family has its
        # own config names for this, so the scale and the cap are measured.
        small = 2**-10
        self._scale = self._logit_for(small, windows[0][None, :2]) / small
        self._cap = self._logit_for(math.inf, windows[0][None, :2])

    def _logit_for(self, output: float, ids: Tensor) -> float:
        def replace(_: Any, inputs: tuple[Tensor], result: Tensor) -> Tensor:
            return torch.full_like(result, output, dtype=torch.float32)

        model = self._new.model
        with model.get_output_embeddings().register_forward_hook(replace):
            return model(ids, use_cache=False).logits[0, 0, self._new.first].item()

    def __call__(self) -> Tensor:
        logits = self._scale * self._new.output_layer(self._hidden)
        if math.isfinite(self._cap):
            logits = self._cap * (logits / self._cap).tanh()
        return (logits.logsumexp(-1).logaddexp(self._old_totals) - self._old_totals).mean()


class _Grouping:
    """Adam's moments for groups of tokens. Tokens with the same label take the same step."""

    def __init__(self, labels: Sequence[int], embeddings: Tensor, rate: float = 1) -> None:
        groups, self.group_of = embeddings.new_tensor(labels, dtype=torch.int64).unique(
            return_inverse=True
        )
        self.rate = rate
        self.mean = embeddings.new_zeros(len(groups), embeddings.shape[1])
        self.square = torch.zeros_like(self.mean)


class GroupedSoap(torch.optim.Optimizer):
    """Adam with two changes that help when there is time for only a few hundred steps.

    Hidden states vary far more in some directions than in others, so steps are scaled along the
    gradients' principal axes, as in SOAP (Vyas et al. 2024). And each embedding also takes the
    steps of its groups, so that a rare token learns from others: all new tokens, those with the
    same first piece, and those with the same last piece. benchmarks/adapting.py runs it beside
    AdamW.
    """

    def __init__(self, embeddings: Tensor, pieces: Sequence[Sequence[int]], lr: float) -> None:
        """`pieces` has, for each new token, the ids that the base tokenizes it into."""
        super().__init__([embeddings], {"lr": lr})
        self._embeddings = embeddings
        self._groupings = [
            _Grouping(range(len(embeddings)), embeddings),
            _Grouping([0] * len(embeddings), embeddings, rate=2),
            _Grouping([ids[0] if ids else -1 for ids in pieces], embeddings),
            _Grouping([ids[-1] if ids else -1 for ids in pieces], embeddings),
        ]
        self._axes = torch.eye(embeddings.shape[1], device=embeddings.device)
        self._covariance = torch.zeros_like(self._axes)
        self._steps = 0

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        gradient = self._embeddings.grad
        if gradient is None or not 0 < (norm := gradient.norm().item()) < math.inf:
            return
        gradient = gradient / norm
        self._steps += 1
        self._covariance.addmm_(gradient.T, gradient, beta=_BETA2)
        if self._steps < _STEPS_BETWEEN_ROTATIONS or self._steps % _STEPS_BETWEEN_ROTATIONS == 0:
            self._rotate()
        rotated = gradient @ self._axes
        update = torch.zeros_like(gradient)
        for each in self._groupings:
            total = torch.zeros_like(each.mean).index_add_(0, each.group_of, rotated)
            each.mean.lerp_(total, 1 - _BETA1)
            each.square.lerp_(total**2, 1 - _BETA2)
            update += (each.rate * each.mean / (each.square.sqrt() + 1e-9))[each.group_of]
        bias_correction = (1 - _BETA2**self._steps) ** 0.5 / (1 - _BETA1**self._steps)
        self._embeddings -= self.param_groups[0]["lr"] * bias_correction * update @ self._axes.T

    def _rotate(self) -> None:
        """Find the current principal axes, and express the moments in them."""
        axes = torch.linalg.eigh(self._covariance.double()).eigenvectors.float()
        rotation = self._axes.T @ axes
        self._axes = axes
        for each in self._groupings:
            each.mean = each.mean @ rotation
            each.square = each.square @ rotation**2


def optimizers_for(new: NewEmbeddings, pieces: Sequence[Sequence[int]]) -> list[GroupedSoap]:
    return [
        GroupedSoap(parameter, pieces, _LEARNING_RATE * matrix[: new.first].std().item())
        for parameter, matrix in zip(new.parameters, new.matrices, strict=True)
    ]


@dataclass
class TrainingRun:
    best: list[Tensor]
    """The embeddings that had the lowest validation loss."""
    curve: list[tuple[float, float]] = field(default_factory=list)
    """Pairs of minutes and validation loss."""
    interrupted: bool = False


def train_embeddings(
    new: NewEmbeddings,
    optimizers: Sequence[torch.optim.Optimizer],
    next_loss: Callable[[], Tensor],
    validation_loss: Callable[[], float],
    minutes: float,
    report: Callable[[float], None],
    stop: Event,
    clock: Callable[[], float] = time.monotonic,
) -> TrainingRun:
    """Minimize `next_loss` until the time is up or `stop` is set.

    The learning rate warms up for a few steps, and falls to zero over the last two thirds of the
    time. The model is left with the last embeddings, which need not be the best.
    """
    run = TrainingRun(new.read())
    seconds = 60 * minutes

    def validate(elapsed: float) -> None:
        new.write(new.parameters)
        loss = validation_loss()
        if all(loss < earlier for _, earlier in run.curve):
            run.best = new.read()
        run.curve.append((elapsed / 60, loss))

    began = clock()
    validate(0)
    # Validation may take about a tenth of the time, at most.
    interval = max(seconds / _VALIDATIONS, 10 * (clock() - began))
    due = interval
    steps = 0
    began = clock()
    while (elapsed := clock() - began) < seconds and not stop.is_set():
        report(elapsed / seconds)
        if elapsed >= due:
            validate(elapsed)
            due += interval
        steps += 1
        scale = min(steps / _WARM_UP_STEPS, 1) * min(1.5 * (1 - elapsed / seconds), 1)
        with torch.enable_grad():
            next_loss().backward()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = scale * optimizer.defaults["lr"]
            optimizer.step()
            optimizer.zero_grad()
    run.interrupted = stop.is_set()
    report(1)
    validate(elapsed)
    return run
