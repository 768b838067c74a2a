"""A recipe says how one tokenizer is made: its kind, and the options that the kind reads.

A new kind is a module in this package, and an entry in KINDS.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain, count
from typing import Any, Self

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, argument, check_choice, say
from tokenizer_core.tokenizer.pre_tokenizer import NEVER_TOKENS, PreTokenizer
from tokenizer_core.training import bpe, byte_bpe, character, classic_bpe, unigram, word, wordpiece
from tokenizer_core.training.options import (
    NATIVE_ENGINE,
    TrainOptions,
    default_vocab_size,
)
from tokenizer_core.training.plan import Kind, VocabularyPlan
from tokenizer_core.training.special_tokens import CHATML_NAME, OWN_TEMPLATE

KINDS = {
    kind.name: kind
    for kind in (
        character.CHAR,
        word.KIND,
        bpe.KIND,
        unigram.KIND,
        byte_bpe.KIND,
        wordpiece.KIND,
        character.BYTE,
        classic_bpe.KIND,
    )
}
DEFAULT_KIND = "bpe"
DEFAULT_KINDS = ("char", "word", "bpe", "unigram")
FAMILY_KIND = byte_bpe.KIND.name
"""The kind that can be made like a model family."""


@dataclass(frozen=True, kw_only=True)
class Recipe(TrainOptions):
    """The one thing that is trained. It is a plain value, and making one does no I/O."""

    kind: str = DEFAULT_KIND

    def __post_init__(self) -> None:
        super().__post_init__()
        check_options([self.algorithm], self)

    def _check_named_tokens(self) -> None:
        """`plan` checks them, so that a clash which only this kind has fails only this kind."""

    @classmethod
    def of(cls, kind: str, options: TrainOptions) -> Self:
        """From options that may be meant for several kinds. Equal trainings give equal recipes."""
        algorithm = kind_named(kind)
        # Parity is kept, so that `plan` fails a kind that lacks it and the others go on.
        read = {*algorithm.reads(options), "parity"}
        if options.digit_group == algorithm.digit_group:
            read.discard("digit_group")
        return cls(kind=kind, **{name: getattr(options, name) for name in read})

    @property
    def algorithm(self) -> Kind:
        return kind_named(self.kind)

    @cached_property
    def pre_tokenizer(self) -> PreTokenizer:
        return self.algorithm.pre_tokenizer(self)

    def changes(self) -> dict[str, Any]:
        """The options that are not at their defaults, as JSON values."""
        return {name: v for name, v in storage.non_defaults(self).items() if name != "kind"}

    def plan(self, characters: int | None = None) -> VocabularyPlan:
        """The vocabulary to fill from a corpus of that many characters.

        Without them, this serves to refuse a size that is too small before any reading.
        """
        kind = self.algorithm
        if self.parity and "parity" not in kind.options:
            raise InputError(
                "Parity training is for bpe and byte-bpe, not {kind}. Use a temperature.",
                kind=kind.name,
            )
        reserved = kind.reserve(self)
        size = self.vocab_size or default_vocab_size(characters)
        if not kind.learns and size >= len(reserved.tokens):
            return VocabularyPlan(self, self.pre_tokenizer, reserved, len(reserved.tokens), [])
        barred = {*NEVER_TOKENS, *reserved.rules.symbols}
        required = [char for char in dict.fromkeys(kind.required(reserved)) if char not in barred]
        least = len(reserved.tokens) + len(required)
        if size <= least:
            raise InputError(
                "A vocabulary of {size:,} leaves no room: special tokens, bytes and required "
                "characters take {least:,}. Choose a size above {least:,}.",
                size=size,
                least=least,
            )
        return VocabularyPlan(self, self.pre_tokenizer, reserved, size, required)

    def summary(self, size: int) -> dict[str, Any]:
        """The view of it that a manifest, a card and a run's caption show.

        These are published, so the user's own dictionary, template and parallel text are left out.
        """
        read = self.algorithm.reads(self) - {"parity"}
        shown = {name: value for name, value in storage.to_plain(self).items() if name in read}
        shown["vocab_size"] = size
        if self.algorithm.joins:
            shown["digit_group"] = self.pre_tokenizer.digit_group
        if "dictionary" in shown:
            shown["dictionary"] = len(self.user_words())
        if self.family:
            shown["like"] = self.family.name
        if self.chat_template not in (None, CHATML_NAME):
            shown["chat_template"] = OWN_TEMPLATE
        return shown


def recipes_of(kinds: Sequence[str], options: TrainOptions) -> list[Recipe]:
    """A recipe for each kind, ready to train. A file or name that the options give is read now."""
    chosen = kinds_named(kinds)
    options = options.resolved()
    return [Recipe.of(kind.name, options) for kind in chosen]


def check_options(kinds: Sequence[Kind], options: TrainOptions) -> list[Message]:
    """Refuse an option that none of the kinds can apply, and warn of one that only some can."""
    if options.parity and options.engine != NATIVE_ENGINE:
        raise InputError("Parity training has its own engine. Leave out {arg[engine]}.")
    warnings = []
    # Parity has its own refusal, which fails just the kinds that lack it.
    given = {f.name for f in fields(TrainOptions) if getattr(options, f.name) != f.default}
    for name in sorted(given - {"parity"}):
        ignoring = [kind.name for kind in kinds if name not in kind.reads(options) | kind.always]
        option = argument(name)
        if len(ignoring) == len(kinds):
            raise InputError(
                "{option} does nothing for {kinds}. Leave it out, or choose a kind that has it: "
                "{others}.",
                option=option,
                kinds=", ".join(ignoring),
                others=", ".join(k.name for k in KINDS.values() if name in k.reads(options)),
            )
        if ignoring:
            listed = ", ".join(ignoring)
            warnings.append(say("{option} does not apply to {kinds}.", option=option, kinds=listed))
    return warnings


def kind_named(name: str) -> Kind:
    check_choice("kind", name, KINDS)
    return KINDS[name]


def kinds_named(names: Sequence[str]) -> list[Kind]:
    if not names:
        raise InputError("No kind was chosen. Choose at least one.")
    if isinstance(names, str):
        names = [names]
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(
            "{kind} is among the kinds twice. Name each kind once. To compare two settings of one "
            "kind, train each and then evaluate both.",
            kind=repr(twice[0]),
        )
    for name in names:
        check_choice("kinds", name, KINDS)
    return [KINDS[name] for name in names]


def color_slot(kind: str | None, used: Collection[int]) -> int:
    """A kind's first tokenizer has the kind's own colour. Further ones take the spare colours."""
    own = [list(KINDS).index(kind)] if kind in KINDS else []
    return next(slot for slot in chain(own, count(len(KINDS))) if slot not in used)
