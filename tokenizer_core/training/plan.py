"""Sharing out a vocabulary's slots between characters and longer tokens."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.text.chunks import DIGIT_GROUP, NEVER_TOKENS
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.reserved import Reserved


def savings(characters: Mapping[str, int]) -> dict[str, int]:
    """The tokens that a slot saves each character: its extra bytes, and at least one.

    >>> savings({"好": 10, "a": 10})
    {'好': 20, 'a': 10}
    """
    return {char: count * max(1, len(char.encode()) - 1) for char, count in characters.items()}


@dataclass(frozen=True)
class VocabularyPlan:
    """The vocabulary that one kind is to fill."""

    options: TrainOptions
    reserved: Reserved
    size: int
    required: list[str]
    """Characters that are tokens whatever the corpus holds."""
    notes: list[Message] = field(default_factory=list)
    """Training adds here what the user should be told."""
    progress: Callable[[float], None] = lambda share: None
    digit_group: int = DIGIT_GROUP

    @classmethod
    def of(cls, options: TrainOptions, reserved: Reserved, size: int, required: str) -> Self:
        barred = {*NEVER_TOKENS, *reserved.rules.symbols}
        characters = [char for char in dict.fromkeys(required) if char not in barred]
        least = len(reserved.tokens) + len(characters)
        if size <= least:
            raise InputError(
                "A vocabulary of {size:,} leaves no room: special tokens, bytes and required "
                "characters take {least:,}. Choose a size above {least:,}.",
                size=size,
                least=least,
            )
        return cls(options, reserved, size, characters)

    @property
    def slots(self) -> int:
        """How many tokens it may have besides the reserved ones."""
        return self.size - len(self.reserved.tokens)

    def alphabet(self, characters: dict[str, int], rivals: Sequence[int] = ()) -> list[str]:
        """The characters that earn a slot, most frequent first.

        `rivals` holds the number of tokens that each longer candidate would save, highest first.
        """
        barred = {*self.required, *self.reserved.rules.symbols}
        frequent = sorted(characters, key=lambda char: (-characters[char], char))
        least = self.options.min_frequency
        others = [char for char in frequent if char not in barred and characters[char] >= least]
        free = self.slots - len(self.required)
        if (coverage := self.options.character_coverage) is not None:
            others = self._covering(others, characters, coverage)[:free]
        elif self.reserved.fallback or len(others) > free:
            saved = savings(characters)
            others.sort(key=lambda char: -saved[char])
            gains = np.array([saved[char] for char in others], np.int64)
            rivals_ahead = np.searchsorted(-np.asarray(rivals, np.int64), -gains, side="left")
            others = others[: int(np.sum(np.arange(len(others)) + rivals_ahead < free))]
        kept = [*self.required, *others]
        return sorted(kept, key=lambda char: (-characters.get(char, 0), char))

    def _covering(self, others: list[str], counts: dict[str, int], coverage: float) -> list[str]:
        """The first of `others` that are needed to cover that share of the text."""
        allowed = (1 - coverage) * sum(counts.values())
        left_out = np.cumsum([counts[char] for char in reversed(others)])
        needed = len(others) - int(np.searchsorted(left_out, allowed, side="right"))
        if needed + len(self.required) > self.slots and not self.notes:
            self.notes.append(
                say(
                    "The character coverage needs {needed:,} characters, and the size has room "
                    "for {room:,}. Raise the size to reach it.",
                    needed=needed + len(self.required),
                    room=self.slots,
                )
            )
        return others[:needed]
