"""What a kind consists of, and the plan of the vocabulary that it is to fill."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil

import numpy as np

from tokenizer_core.base.errors import Message, argument, say
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.pre_tokenizer import (
    DIGIT_GROUP,
    Characters,
    JiebaWords,
    PreTokenizer,
    ScriptRuns,
    WordGuided,
)
from tokenizer_core.training.counts import Counts
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.special_tokens import Reserved
from tokenizer_core.training.terms import Terms, too_many

COMMON_OPTIONS = frozenset(
    {"vocab_size", "special_tokens", "symbols", "nfkc", "lowercase"}
    | {"shares", "temperature", "language_weights", "chat_template", "reserve"}
)
CHARACTER_OPTIONS = COMMON_OPTIONS | {"character_coverage", "min_frequency", "fallback"}
"""Those of a kind whose alphabet is the corpus's characters."""
JOINING_OPTIONS = frozenset({"max_token_length", "digit_group"})
"""Those of a kind whose tokens can be longer than a character."""
JIEBA_OPTIONS = frozenset({"dictionary", "hmm"})
_TERMS_WITHIN = 0.02
"""Terms may take this share of a vocabulary, which costs other text about 0.2% more tokens."""
_MULTIPLE = 128


@dataclass(frozen=True)
class Trained:
    definition: Definition
    uses: Sequence[float] = ()
    """How often the training text uses each learned token, as the trainer counted."""
    merge_counts: Sequence[int] = ()
    """By id, how often the token's pair occurred in the corpus when it was merged."""


@dataclass(frozen=True)
class VocabularyPlan:
    """The vocabulary that one kind is to fill."""

    options: TrainOptions
    pre_tokenizer: PreTokenizer
    reserved: Reserved
    size: int
    required: list[str]
    """Characters that are tokens whatever the corpus holds."""
    notes: list[Message] = field(default_factory=list)
    """Training adds here what the user should be told."""
    progress: Callable[[float], None] = lambda share: None
    terms: Terms = field(default_factory=Terms)

    @property
    def slots(self) -> int:
        """How many tokens it may have besides the reserved ones."""
        return self.size - len(self.reserved.tokens)

    @property
    def slots_to_learn(self) -> int:
        """With terms it is more than `slots`, since their merges put some tokens out of reach."""
        return self.slots + (self.slots // 8 + 64 if self.terms.forms else 0)

    def slots_with_terms(self, needed: int, extra: int) -> int:
        """The slots for a vocabulary whose terms add `extra` tokens to what was learned.

        A size that the user left open grows, so that many terms cost other text nothing. `needed`
        is the number of tokens that the terms and the alphabet cannot do without.
        """
        reserved = len(self.reserved.tokens)
        if self.options.vocab_size is None and extra > _TERMS_WITHIN * self.size:
            return _MULTIPLE * ceil((self.size + extra) / _MULTIPLE) - reserved
        if needed > self.slots:
            raise too_many(needed + reserved, argument("vocab_size"))
        if extra > _TERMS_WITHIN * self.size:
            self.notes.append(
                say(
                    "The terms take the place of {count:,} learned tokens, so other text needs "
                    "more tokens. Raise {arg[vocab_size]} by as much to avoid that.",
                    count=extra,
                )
            )
        return self.slots

    def alphabet(self, characters: dict[str, int], rivals: Sequence[int] = ()) -> list[str]:
        """The characters that earn a slot in the vocabulary, most frequent first.

        A rare character gives up its slot to a longer token that saves more. `rivals` holds the
        number of tokens that each longer candidate would save, highest first.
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
    """A training algorithm. It says nothing about a tokenizer that was loaded from a file."""

    name: str
    label: Message
    summary: Message
    train: Callable[[Counts, Sequence[VocabularyPlan]], Iterator[Trained]]
    """Gives a result for each plan. The plans differ only in size, and come smallest first."""
    options: frozenset[str]
    """The fields of TrainOptions that it reads."""
    always: frozenset[str] = frozenset()
    """The fields that it need not read, because it meets them by its nature."""
    pre_tokenizer: Callable[[TrainOptions], PreTokenizer] = lambda o: Characters(rules=o.rules)
    """How the text that it learns from is split."""
    required: Callable[[Reserved], str] = lambda reserved: ""
    """Characters that are tokens whatever the corpus holds."""
    terms: Callable[[TrainOptions, PreTokenizer], Terms] = lambda options, split: Terms()
    """Which of the options' terms it can make tokens of."""
    reserve: Callable[[TrainOptions], Reserved] = TrainOptions.reserved
    kernels: tuple[str, ...] = ()
    """The modules of native/ that it trains with. Naming them lets them compile side by side."""
    priority: int = 0
    """Kinds that train in parallel start in this order, highest first. The slowest should lead."""
    in_short: Message | None = None
    """How it works and what it trades, in a few words."""
    learns: bool = True
    """Whether it has any tokens besides the reserved ones."""

    @cached_property
    def digit_group(self) -> int:
        """The most digits in a token, unless the options say otherwise."""
        return self.pre_tokenizer(TrainOptions()).digit_group

    @property
    def joins(self) -> bool:
        """Whether a token can be longer than a character."""
        return "max_token_length" in self.options

    def reads(self, options: TrainOptions) -> frozenset[str]:
        """Its options, and jieba's too where it is guided by jieba's words."""
        is_guided = options.word_guided and "word_guided" in self.options
        return self.options | JIEBA_OPTIONS if is_guided else self.options


def script_runs(options: TrainOptions) -> PreTokenizer:
    """The pre-tokenizer of a subword kind over characters."""
    if options.word_guided:
        return jieba_words(options, WordGuided)
    return ScriptRuns(rules=options.rules, digit_group=options.digit_group or DIGIT_GROUP)


def jieba_words(options: TrainOptions, split: type[JiebaWords] = JiebaWords) -> JiebaWords:
    return split(
        rules=options.rules,
        digit_group=options.digit_group or DIGIT_GROUP,
        dictionary=options.user_words(),
        hmm=options.hmm,
    )


def unsplit_terms(options: TrainOptions, split: PreTokenizer) -> Terms:
    """The terms of a kind that splits text only at its symbols when it encodes."""
    reserved = set(options.reserved().tokens)
    rules = split.rules
    terms = (term for term in options.normalized_terms() if term not in rules.symbols)
    return Terms.of(terms, lambda text: text not in reserved and len(rules.split(text)) == 1)


def whitespace(reserved: Reserved) -> str:
    """The characters that most kinds require."""
    return " \n"


def savings(characters: Mapping[str, int]) -> dict[str, int]:
    """For each character, the tokens that it saves over byte fallback: at least one a use.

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
    """How often each piece's pair occurred in the corpus, where the engine tells."""
    spare: Sequence[str] = ()
    """The pieces that were learned next, for a plan with terms."""


@dataclass(frozen=True)
class UnigramPieces:
    scores: dict[str, float]
    """Log probabilities."""
    uses: Sequence[float] = ()
