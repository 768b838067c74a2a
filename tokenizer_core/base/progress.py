"""Progress callbacks. The library only calls them; the app and the command line draw the bars."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Protocol


class Stage(StrEnum):
    """What a step of some work is doing. The values are stored in job files, so they must stay."""

    WAITING = "waiting"
    COMPILING = "compiling"
    READING = "reading"
    TRAINING = "training"
    MEASURING = "measuring"
    ENCODING = "encoding"
    LEARNING = "learning"
    SCORING = "scoring"
    CONVERTING = "converting"
    WRITING = "writing"
    VERIFYING = "verifying"
    DONE = "done"
    FAILED = "failed"

    def overall(self, fraction: float | None) -> float:
        """The position of a progress bar. Each stage has its own range, so it never goes back."""
        start, end = _RANGES[self]
        return start + (end - start) * (fraction or 0)


_RANGES = {
    Stage.WAITING: (0.0, 0.0),
    Stage.COMPILING: (0.02, 0.02),
    Stage.READING: (0.02, 0.4),
    Stage.TRAINING: (0.4, 0.8),
    Stage.MEASURING: (0.8, 0.9),
    Stage.ENCODING: (0.02, 0.95),
    Stage.LEARNING: (0.02, 0.95),
    Stage.SCORING: (0.0, 1.0),
    Stage.CONVERTING: (0.4, 0.6),
    Stage.VERIFYING: (0.6, 0.95),
    Stage.WRITING: (0.95, 1.0),
    Stage.DONE: (1.0, 1.0),
    Stage.FAILED: (0.0, 0.0),
}


class Progress(Protocol):
    def __call__(self, step: str, stage: Stage, fraction: float | None = None) -> None:
        """Report on `step`, a kind or a tokenizer's name. `fraction` is how far this stage is."""


def silent(step: str, stage: Stage, fraction: float | None = None) -> None:
    """Ignore progress. This is the default callback."""


def at_stage(
    stage: Stage, steps: Sequence[str], progress: Progress
) -> Callable[[float | None], None]:
    """Make a callback that reports a fraction of one stage for all of these steps."""

    def report(fraction: float | None) -> None:
        for step in steps:
            progress(step, stage, fraction)

    return report


def as_step(name: str, progress: Progress) -> Progress:
    """Make a callback that reports every step under the one `name`."""
    return lambda step, stage, fraction=None: progress(name, stage, fraction)
