"""How to train. The defaults lose no text."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tokenizer_core.base.errors import InputError, check_choice, check_range, say
from tokenizer_core.formats.loader import load
from tokenizer_core.native.limits import MAX_CHUNK
from tokenizer_core.tokenizer import chat
from tokenizer_core.tokenizer.components import TextRules
from tokenizer_core.tokenizer.jieba import UserWord, parse_dictionary
from tokenizer_core.tokenizer.pre_tokenizer import BYTE_DIGIT_GROUP
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.families import FAMILIES, Family
from tokenizer_core.training.special_tokens import CHATML_NAME, Reserved, template_given

NATIVE_ENGINE = "native"
ENGINES = (NATIVE_ENGINE, "sentencepiece")
MAX_DIGIT_GROUP = 16
MAX_RESERVE = 10_000
MAX_VOCAB_SIZE = 4_000_000
DEFAULT_SPECIAL_TOKENS = ("<unk>", "<s>", "</s>", "<pad>")
RULES_OF_FAMILY = say(
    "With --like, the family decides how text is normalised and split. Leave out --nfkc, "
    "--lowercase and --digit-group."
)

_DEFAULT_SIZES = ((10_000_000, 32_000), (2_000_000, 16_000), (100_000, 8_000), (5_000, 4_000))
"""Characters of corpus, and a size whose last merges still recur in that much text."""


def default_vocab_size(characters: int | None) -> int:
    """For a corpus whose size is not known yet, the largest default."""
    if characters is None:
        return _DEFAULT_SIZES[0][1]
    return next((size for least, size in _DEFAULT_SIZES if characters >= least), 2_000)


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    vocab_size: int | None = None
    """Counts special and byte tokens. None suits the size to the corpus."""
    character_coverage: float | None = None
    """None lets a rare character give up its slot to a token that saves more."""
    min_frequency: int = 1
    max_token_length: int = 16
    special_tokens: tuple[str, ...] = DEFAULT_SPECIAL_TOKENS
    """In the order of their ids. Usual names get their roles; "eos=<|im_end|>" assigns one."""
    symbols: tuple[str, ...] = ()
    nfkc: bool = False
    lowercase: bool = False
    fallback: bool = True
    dictionary: tuple[str, ...] = ()
    """Lines of a jieba user dictionary."""
    hmm: bool = True
    word_guided: bool = False
    """Learn pieces within jieba's words. The result still encodes without jieba."""
    digit_group: int | None = None
    """The most digits in a token. None is 1, as in Qwen; for byte-bpe it is 3, as in Llama 3."""
    temperature: float = 1.0
    """A language's weight follows its share to the power 1 / T."""
    language_weights: tuple[tuple[str, float], ...] = ()
    """Pairs of a language and a factor on its weight."""
    parity: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Pairs of a language and its lines of a parallel text, which steer the merges."""
    engine: str = NATIVE_ENGINE
    like: str | Family | None = None
    """For byte-bpe: "gpt2", "llama3" or "qwen2"; or a byte-level tokenizer, or its path or name."""
    chat_template: str | None = None
    """It is "chatml", a template's text, or the path of a file with one."""
    reserve: int = 0
    """How many spare special tokens to set aside."""

    def __post_init__(self) -> None:
        check_choice("engine", self.engine, ENGINES)
        check_range("vocab-size", self.vocab_size, 1, MAX_VOCAB_SIZE)
        check_range("character-coverage", self.character_coverage, 0.01, 1)
        check_range("min-frequency", self.min_frequency, 1, 10**12)
        check_range("max-token-length", self.max_token_length, 1, MAX_CHUNK)
        check_range("digit-group", self.digit_group, 1, MAX_DIGIT_GROUP)
        check_range("temperature", self.temperature, 0.1, 1000)
        check_range("reserve", self.reserve, 0, MAX_RESERVE)
        weights = {name: float(weight) for name, weight in dict(self.language_weights).items()}
        for weight in weights.values():
            check_range("language-weight", weight, 0.001, 1000)
        # Callers may pass lists, dicts or one string, and equal options must be stored alike.
        stored = {
            "special_tokens": _as_tuple(self.special_tokens),
            "symbols": _as_tuple(self.symbols),
            "dictionary": _as_tuple(self.dictionary),
            "temperature": float(self.temperature),
            "language_weights": tuple(weights.items()),
            "parity": tuple((name, tuple(lines)) for name, lines in dict(self.parity).items()),
            "like": None if self.like is None else _family_given(self.like),
            "chat_template": None
            if self.chat_template is None
            else template_given(self.chat_template),
        }
        for name, value in stored.items():
            object.__setattr__(self, name, value)
        own_digits = self.digit_group not in (None, BYTE_DIGIT_GROUP)
        if self.like and (self.nfkc or self.lowercase or own_digits):
            raise InputError(RULES_OF_FAMILY)
        _named_tokens(self)
        user_words(self)

    @property
    def family(self) -> Family | None:
        return FAMILIES[self.like] if isinstance(self.like, str) else self.like


def _family_given(like: str | os.PathLike[str] | Tokenizer | Family) -> Any:
    """A known family stays a name. Any other is kept whole, so that it needs no file."""
    if isinstance(like, Family):
        return like
    if isinstance(like, str) and like.lower() in FAMILIES:
        return like.lower()
    if isinstance(like, str) and not ("/" in like or Path(like).exists()):
        raise InputError(
            "{value} is no family and no file. For --like, give a byte-level tokenizer or: "
            "{families}.",
            value=repr(like),
            families=", ".join(FAMILIES),
        )
    return Family.of(like if isinstance(like, Tokenizer) else load(like))


def _as_tuple(value: Iterable[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def needs_languages(options: TrainOptions) -> bool:
    return options.temperature != 1 or bool(options.language_weights or options.parity)


def user_words(options: TrainOptions) -> tuple[UserWord, ...]:
    """They are normalised like the text. Otherwise lower case would hide those with capitals."""
    rules = TextRules(options.nfkc, options.lowercase)
    entries = parse_dictionary(options.dictionary)
    return tuple(UserWord(rules.normalize(entry.word), entry.frequency) for entry in entries)


def reserved_by(options: TrainOptions) -> Reserved:
    reserved = _named_tokens(options)
    if options.chat_template:
        template = chat.CHATML if options.chat_template == CHATML_NAME else options.chat_template
        has_own_end = any(entry.startswith("eos=") for entry in options.special_tokens)
        reserved = reserved.with_template(template, keeps_end=has_own_end)
    elif options.family:
        reserved = replace(reserved, chat_template=options.family.chat_template)
    return reserved.with_spares(options.reserve)


def _named_tokens(options: TrainOptions) -> Reserved:
    """Those that the options name themselves. A family's tokens replace the default ones."""
    typed = TextRules(options.nfkc, options.lowercase, options.symbols)
    family = options.family
    if family is None:
        return Reserved.parse(options.special_tokens, typed, options.fallback)
    own = () if options.special_tokens == DEFAULT_SPECIAL_TOKENS else options.special_tokens
    entries = [
        *family.specials,
        *(f"{role}={token}" for role, token in family.roles.items()),
        *(entry for entry in own if entry not in family.specials),
    ]
    return Reserved.parse(entries, typed, options.fallback, needs_unknown=False)
