"""What a kind consists of, and the plan of the vocabulary that it is to fill.

Each name in `options.ENGINES` is a module here with the functions of `Engine`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Protocol, Self, cast

import numpy as np

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.pre_tokenizer import DIGIT_GROUP, NEVER_TOKENS, PretokenCounts
from tokenizer_core.training.counts import WORD_UNITS, Counts, Unit
from tokenizer_core.training.recipe import TrainOptions, default_vocab_size, reserved_by
from tokenizer_core.training.special_tokens import Reserved

COMMON_OPTIONS = frozenset(
    {"vocab_size", "special_tokens", "symbols", "nfkc", "lowercase"}
    | {"temperature", "language_weights", "chat_template", "reserve"}
)
CHARACTER_OPTIONS = COMMON_OPTIONS | {"character_coverage", "min_frequency", "fallback"}
"""Those of a kind whose alphabet is the corpus's characters."""
JOINING_OPTIONS = frozenset({"max_token_length", "digit_group"})
"""Those of a kind whose tokens can be longer than a character."""


@dataclass(frozen=True)
class Trained:
    definition: Definition
    uses: Sequence[float] = ()
    """How often the training text uses each learned token, as the trainer counted."""
    merge_counts: Sequence[int] = ()
    """By id, how often the token's pair stood in the corpus when it was merged."""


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


@dataclass(frozen=True, kw_only=True)
class Kind:
    name: str
    label: Message
    summary: Message
    train: Callable[[Counts, Sequence[VocabularyPlan]], Iterator[Trained]]
    """Gives a result for each plan. The plans differ only in size, and come smallest first."""
    options: frozenset[str]
    """The fields of TrainOptions that it reads."""
    always: frozenset[str] = frozenset()
    """The fields that it need not read, because it meets them by its nature."""
    units: Callable[[TrainOptions], list[Unit]] = lambda options: []
    """The tables that it reads, besides that of the characters."""
    required: Callable[[Reserved], str] = lambda reserved: ""
    """Characters that are tokens whatever the corpus holds."""
    reserve: Callable[[TrainOptions], Reserved] = reserved_by
    digit_group: int = DIGIT_GROUP
    """The most digits in a token, unless the options say otherwise."""
    kernels: tuple[str, ...] = ()
    """The modules of native/ that it trains with. Naming them lets them compile side by side."""
    turn: int = 0
    """Side by side, a lower turn starts first: the slowest, and last one that reuses its work."""
    learns: bool = True
    """Whether it has any tokens besides the reserved ones."""

    @property
    def joins(self) -> bool:
        """Whether a token can be longer than a character."""
        return "max_token_length" in self.options

    def reads(self, options: TrainOptions) -> frozenset[str]:
        """Its options, and jieba's too where it counts words."""
        counts_words = WORD_UNITS.intersection(self.units(options))
        return self.options | ({"dictionary", "hmm"} if counts_words else set())

    def honours(self, name: str, options: TrainOptions) -> bool:
        return name in self.reads(options) or name in self.always

    def relevant(self, options: TrainOptions) -> TrainOptions:
        """`options` with those that this kind ignores back at their defaults."""
        read = self.reads(options)
        if options.digit_group == self.digit_group:
            read -= {"digit_group"}
        return TrainOptions(**{name: getattr(options, name) for name in read})

    def plan(self, options: TrainOptions, counts: Counts | None = None) -> VocabularyPlan:
        """Without counts, this serves to refuse a size that is too small before any reading."""
        if options.parity and "parity" not in self.options:
            raise InputError(
                "Parity training is for bpe and byte-bpe, not {kind}. Use a temperature.",
                kind=self.name,
            )
        options = self.relevant(options)
        reserved = self.reserve(options)
        size = options.vocab_size or default_vocab_size(counts.characters if counts else None)
        if not self.learns and size >= len(reserved.tokens):
            return VocabularyPlan(options, reserved, len(reserved.tokens), [])
        plan = VocabularyPlan.of(options, reserved, size, self.required(reserved))
        return replace(plan, digit_group=options.digit_group or self.digit_group)


def whitespace(reserved: Reserved) -> str:
    return " \n"


def chunks_or_words(options: TrainOptions) -> list[Unit]:
    """The table that a subword kind learns from."""
    return [Unit.WORDS_AS_CHUNKS if options.word_guided else Unit.CHUNKS]


def savings(characters: Mapping[str, int]) -> dict[str, int]:
    """The tokens that a slot saves each character: its extra bytes, and at least one.

    >>> savings({"好": 10, "a": 10})
    {'好': 20, 'a': 10}
    """
    return {char: count * max(1, len(char.encode()) - 1) for char, count in characters.items()}


@dataclass(frozen=True)
class BpePieces:
    pieces: list[str]
    """The characters, and then the merged pieces by rank."""
    uses: Sequence[float] = ()
    merge_counts: Mapping[str, int] = field(default_factory=dict)
    """How often each piece's pair stood in the corpus, where the engine tells."""


@dataclass(frozen=True)
class UnigramPieces:
    scores: dict[str, float]
    """Log probabilities."""
    uses: Sequence[float] = ()


class Engine(Protocol):
    """Each function gives a result for each plan. The plans differ only in size, smallest first."""

    def bpe(
        self, table: PretokenCounts, plans: Sequence[VocabularyPlan]
    ) -> Iterator[BpePieces]: ...

    def unigram(
        self, table: PretokenCounts, plans: Sequence[VocabularyPlan]
    ) -> Iterator[UnigramPieces]: ...


def engine_named(name: str) -> Engine:
    return cast(Engine, import_module(f"{__name__}.{name}"))
