"""What a kind consists of. A kind is a training recipe, and says nothing about a loaded file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from tokenizer_core.base.errors import InputError, Message
from tokenizer_core.counting.counts import WORD_UNITS, Counts, Unit
from tokenizer_core.text.chunks import DIGIT_GROUP
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.training.options import TrainOptions, default_vocab_size, reserved_by
from tokenizer_core.training.plan import VocabularyPlan
from tokenizer_core.training.reserved import Reserved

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
