"""Training new rows against the clock, and keeping their best state."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Event

from torch import Tensor

from tokenizer_core.adapting.checkpoint import token_tables
from tokenizer_core.adapting.examples import Examples
from tokenizer_core.adapting.row_gradients import NewRows
from tokenizer_core.adapting.row_optimizer import RowOptimizer

_CHECKS = 10
_WARM_UP_STEPS = 3


@dataclass
class Trained:
    best: list[Tensor]
    curve: list[tuple[float, float]] = field(default_factory=list)
    """Minutes, and what the check gave then."""
    interrupted: bool = False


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
