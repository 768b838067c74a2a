"""Training a model's new embeddings against the clock. No other weight changes.

Hidden states vary far more in some directions than in others, so steps are scaled along the
gradients' principal axes, as in SOAP (Vyas et al. 2024). And rows move together as well as alone:
all of them, and those whose old spelling starts or ends alike, so a rare token learns from others.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from tokenizer_core.adapting.model_files import token_tables
from tokenizer_core.adapting.scoring import Batch, Examples

_CHECKS = 10
_WARM_UP_STEPS = 3

_MOMENTUM = 0.8
_MEMORY = 0.95
_STEPS_BETWEEN_AXES = 5
# Step sizes, as shares of the spread of the model's old rows.
_ALONE = _ALIKE = 0.025
_TOGETHER = 0.05


@dataclass
class Trained:
    best: list[Tensor]
    curve: list[tuple[float, float]] = field(default_factory=list)
    """Minutes, and what the check gave then."""
    interrupted: bool = False


class NewRows:
    """The rows from `first` to `end`, as one matrix for each table: a tied model has one."""

    def __init__(self, model: Any, first: int, end: int) -> None:
        self.model = model.requires_grad_(False)
        self.first, self.end = first, end
        self._guard_loss: Callable[[Tensor], Tensor] | None = None

    def read(self) -> list[Tensor]:
        return [table[self.first : self.end].float().clone() for table in token_tables(self.model)]

    def write(self, rows: Sequence[Tensor]) -> None:
        for table, some in zip(token_tables(self.model), rows, strict=True):
            table[self.first : self.end] = some

    def guard(self, windows: Sequence[Tensor]) -> None:
        """From now on the new rows also learn to stay unlikely in this text, which has none.

        Its hidden states do not depend on them, so the model reads it only once.
        """
        head = self.model.get_output_embeddings()
        states, totals = [], []

        def keep(_: Any, inputs: tuple[Tensor]) -> None:
            states.append(inputs[0][0].float())

        with head.register_forward_pre_hook(keep), torch.no_grad():
            for window in windows:
                logits = self.model(window[None], use_cache=False).logits
                totals.append(logits[0, :, : self.first].float().logsumexp(-1))
        hidden, of_old = torch.cat(states), torch.cat(totals)
        bias = 0 if getattr(head, "bias", None) is None else head.bias[self.first : self.end]
        scale, cap = self._scale_and_cap(windows[0][None, :2])

        def loss(rows: Tensor) -> Tensor:
            logits = scale * (hidden @ rows.T + bias)
            if math.isfinite(cap):
                logits = cap * (logits / cap).tanh()
            return (logits.logsumexp(-1).logaddexp(of_old) - of_old).mean()

        self._guard_loss = loss

    def _scale_and_cap(self, ids: Tensor) -> tuple[float, float]:
        """What the model does to its output layer's result: Cohere scales it, Gemma 2 soft-caps it.

        Each family has its own name for these in its config, so they are measured.
        """

        def logit_for(value: float) -> float:
            def replace(_: Any, inputs: tuple[Tensor], result: Tensor) -> Tensor:
                return torch.full_like(result, value, dtype=torch.float32)

            with self.model.get_output_embeddings().register_forward_hook(replace):
                return self.model(ids, use_cache=False).logits[0, 0, self.first].item()

        small = 2**-10
        return logit_for(small) / small, logit_for(math.inf)

    def gradients(self, batch: Batch) -> list[Tensor]:
        """Of the weighted next-token loss, averaged over the batch's positions."""
        ids, targets, weights = (
            torch.from_numpy(each).to(self.model.device)
            for each in (batch.ids, batch.targets, batch.weights)
        )
        rows = self.read()
        found = [torch.zeros_like(some) for some in rows]
        with self._collecting(found[0], found[-1]), torch.enable_grad():
            logits = self.model(ids, use_cache=False).logits.flatten(0, 1).float()
            (-logits.log_softmax(-1).gather(1, targets) @ weights).mean().backward()
        if self._guard_loss:
            with torch.enable_grad():
                loss = self._guard_loss(rows[-1].requires_grad_())
            found[-1] += torch.autograd.grad(loss, rows[-1])[0]
        return found

    @contextmanager
    def _collecting(self, of_input: Tensor, of_output: Tensor) -> Iterator[None]:
        """Autograd would work out both whole tables' gradients, and nearly all of those is old."""

        def on_lookup(ids: Tensor, vectors: Tensor) -> Tensor:
            is_new = ids >= self.first

            def add(gradient: Tensor) -> None:
                of_input.index_add_(0, ids[is_new] - self.first, gradient[is_new].float())

            vectors.requires_grad_().register_hook(add)
            return vectors.clone()

        def on_logits(_: Any, inputs: tuple[Tensor], logits: Tensor) -> None:
            states = inputs[0].detach().flatten(0, 1).float()

            def add(gradient: Tensor) -> None:
                of_output.addmm_(gradient.flatten(0, 1)[:, self.first : self.end].float().T, states)

            logits.register_hook(add)

        with (
            _LookupHook(self.model.get_input_embeddings().weight, on_lookup),
            self.model.get_output_embeddings().register_forward_hook(on_logits),
        ):
            yield


def train_rows(
    rows: NewRows,
    pieces: Sequence[Sequence[int]],
    examples: Examples,
    check: Callable[[], float],
    minutes: float,
    report: Callable[[float], None],
    stop: Event,
) -> Trained:
    """`check` gives the model's loss on text that it does not learn from."""
    trained, seconds = Trained(rows.read()), 60 * minutes
    optimizers = [
        RowOptimizer(some, pieces, table[: rows.first].std().item())
        for some, table in zip(trained.best, token_tables(rows.model), strict=True)
    ]

    def note_state(at: float) -> None:
        loss = check()
        if all(loss < earlier for _, earlier in trained.curve):
            trained.best = rows.read()
        trained.curve.append((at / 60, loss))

    began = time.monotonic()
    note_state(0)
    # Checks take at most about a tenth of the time.
    between = max(seconds / _CHECKS, 10 * (time.monotonic() - began))
    began, steps, due = time.monotonic(), 0, between
    while (elapsed := time.monotonic() - began) < seconds and not stop.is_set():
        report(elapsed / seconds)
        if elapsed >= due:
            note_state(elapsed)
            due += between
        steps += 1
        scale = min(steps / _WARM_UP_STEPS, 1) * min(1.5 * (1 - elapsed / seconds), 1)
        for each, gradient in zip(optimizers, rows.gradients(examples.batch()), strict=True):
            each.step(gradient, scale)
        rows.write([each.rows for each in optimizers])
    trained.interrupted = stop.is_set()
    report(1)
    note_state(elapsed)
    return trained


class _LookupHook(TorchFunctionMode):
    """A hook on the bare lookup in a table. Gemma's embedding module scales what it looks up."""

    def __init__(self, table: Tensor, hook: Callable[[Tensor, Tensor], Tensor]) -> None:
        super().__init__()
        self._table, self._hook = table, hook

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        is_lookup = func is torch.nn.functional.embedding and args[1] is self._table
        return self._hook(args[0], result) if is_lookup else result


class _Family:
    """Rows with the same label take the same step."""

    def __init__(self, labels: Sequence[int], rows: Tensor, rate: float) -> None:
        distinct, self.members = torch.tensor(labels).to(rows.device).unique(return_inverse=True)
        self.rate = rate
        self.mean = rows.new_zeros(len(distinct), rows.shape[1])
        self.square = torch.zeros_like(self.mean)


class RowOptimizer:
    def __init__(self, rows: Tensor, pieces: Sequence[Sequence[int]], spread: float) -> None:
        """`pieces` has the old ids that spelled each row's token."""
        self.rows = rows.clone()
        self._families = [
            _Family(range(len(rows)), rows, _ALONE * spread),
            _Family([0] * len(rows), rows, _TOGETHER * spread),
            _Family([some[0] if some else -1 for some in pieces], rows, _ALIKE * spread),
            _Family([some[-1] if some else -1 for some in pieces], rows, _ALIKE * spread),
        ]
        self._axes = torch.eye(rows.shape[1], device=rows.device)
        self._covariance = torch.zeros_like(self._axes)
        self._steps = 0

    def step(self, gradient: Tensor, scale: float) -> None:
        if not 0 < (norm := gradient.norm().item()) < float("inf"):
            return
        gradient = gradient / norm
        self._steps += 1
        self._covariance.addmm_(gradient.T, gradient, beta=_MEMORY)
        if self._steps < _STEPS_BETWEEN_AXES or self._steps % _STEPS_BETWEEN_AXES == 0:
            self._turn_axes()
        along_axes, change = gradient @ self._axes, torch.zeros_like(gradient)
        unbiased = (1 - _MEMORY**self._steps) ** 0.5 / (1 - _MOMENTUM**self._steps)
        for family in self._families:
            total = torch.zeros_like(family.mean).index_add_(0, family.members, along_axes)
            family.mean.lerp_(total, 1 - _MOMENTUM)
            family.square.lerp_(total**2, 1 - _MEMORY)
            change += (family.rate * family.mean / (family.square.sqrt() + 1e-9))[family.members]
        self.rows -= scale * unbiased * change @ self._axes.T

    def _turn_axes(self) -> None:
        axes = torch.linalg.eigh(self._covariance.double()).eigenvectors.float()
        turn, self._axes = self._axes.T @ axes, axes
        for family in self._families:
            family.mean, family.square = family.mean @ turn, family.square @ turn**2
