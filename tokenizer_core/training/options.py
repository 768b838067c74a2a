"""How to train. The defaults lose no text."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from numbers import Real
from pathlib import Path
from typing import Self

from tokenizer_core.base.errors import InputError, argument, check_choice, check_range, say
from tokenizer_core.corpus.files import with_home
from tokenizer_core.corpus.sources import checked_shares
from tokenizer_core.formats.loader import load
from tokenizer_core.formats.objects import is_foreign_tokenizer
from tokenizer_core.tokenizer import chat
from tokenizer_core.tokenizer.components import TextRules
from tokenizer_core.tokenizer.jieba import UserWord, parse_dictionary
from tokenizer_core.tokenizer.pre_tokenizer import MAX_PRETOKEN
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.families import FAMILIES, Family
from tokenizer_core.training.special_tokens import CHATML_NAME, Reserved, read_template
from tokenizer_core.training.terms import checked_terms, read_terms

NATIVE_ENGINE = "native"
ENGINES = (NATIVE_ENGINE, "sentencepiece")
MAX_DIGIT_GROUP = 16
MAX_RESERVE = 10_000
MAX_VOCAB_SIZE = 4_000_000
DEFAULT_SPECIAL_TOKENS = ("<unk>", "<s>", "</s>", "<pad>")

SHARES_OR_LANGUAGES = say(
    "Shares and the weighing of languages both set the mix. Leave out the shares, or "
    "{arg[temperature]}, {arg[language_weights]} and {arg[parity]}."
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
    """How to train, for whichever kinds are chosen. docs/training.md explains each option.

    Making one reads no file and calls no Hub: paths and names are followed when training starts.

    >>> options = TrainOptions(vocab_size=1000, special_tokens=["<unk>", "eos=<end>"])
    >>> train(corpus, "bpe", options).special_tokens
    {'eos': '<end>', 'unk': '<unk>'}
    """

    vocab_size: int | None = None
    """Counts special and byte tokens. None suits the size to the corpus."""
    character_coverage: float | None = None
    """None lets a rare character give up its slot to a token that saves more."""
    min_frequency: int = 1
    max_token_length: int = 16
    special_tokens: tuple[str, ...] = DEFAULT_SPECIAL_TOKENS
    """In the order of their ids. Usual names get their roles; "eos=<|im_end|>" assigns one."""
    symbols: tuple[str, ...] = ()
    terms: tuple[str, ...] | Path = ()
    """Words that become ordinary tokens, or the path of a file with one on each line."""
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
    shares: tuple[tuple[str, float], ...] = ()
    """Pairs of a source and its share of the characters. They override the corpus's own."""
    temperature: float = 1.0
    """A language's weight follows its share to the power 1 / T."""
    language_weights: tuple[tuple[str, float], ...] = ()
    """Pairs of a language and a factor on its weight."""
    parity: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Pairs of a language and its lines of a parallel text, which steer the merges."""
    engine: str = NATIVE_ENGINE
    like: str | Family | Path | None = None
    """For byte-bpe: "gpt2", "llama3" or "qwen2"; or a byte-level tokenizer, or its path or name."""
    chat_template: str | Path | None = None
    """It is "chatml", a template's text, or the path of a file with one."""
    reserve: int = 0
    """How many spare special tokens to set aside."""

    def __post_init__(self) -> None:
        check_choice("engine", self.engine, ENGINES)
        for name in ("vocab_size", "min_frequency", "max_token_length", "digit_group", "reserve"):
            object.__setattr__(self, name, _whole_number(name, getattr(self, name)))
        check_range("vocab_size", self.vocab_size, 1, MAX_VOCAB_SIZE)
        check_range("character_coverage", self.character_coverage, 0.01, 1)
        check_range("min_frequency", self.min_frequency, 1, 10**12)
        check_range("max_token_length", self.max_token_length, 1, MAX_PRETOKEN)
        check_range("digit_group", self.digit_group, 1, MAX_DIGIT_GROUP)
        check_range("temperature", self.temperature, 0.1, 1000)
        check_range("reserve", self.reserve, 0, MAX_RESERVE)
        weights = {name: float(weight) for name, weight in dict(self.language_weights).items()}
        for weight in weights.values():
            check_range("language_weights", weight, 0.001, 1000)
        # Callers may pass lists, dicts or one string, and equal options must be stored alike.
        stored = {
            "special_tokens": _as_tuple(self.special_tokens),
            "symbols": _as_tuple(self.symbols),
            "terms": _terms_given(self.terms),
            "shares": tuple(checked_shares(self.shares).items()),
            "dictionary": _as_tuple(self.dictionary),
            "temperature": float(self.temperature),
            "language_weights": tuple(weights.items()),
            "parity": tuple((name, tuple(lines)) for name, lines in dict(self.parity).items()),
            "like": _family_given(self.like),
            "chat_template": _template_given(self.chat_template),
        }
        for name, value in stored.items():
            object.__setattr__(self, name, value)
        if self.like and (self.nfkc or self.lowercase or self.digit_group):
            raise InputError(
                "With {arg[like]}, the family decides how text is normalised and split. Leave out "
                "{arg[nfkc]}, {arg[lowercase]} and {arg[digit_group]}."
            )
        if self.shares and self.weighs_languages:
            raise InputError(SHARES_OR_LANGUAGES)
        self.user_words()
        self._check_named_tokens()

    def _check_named_tokens(self) -> None:
        if not self._names_a_tokenizer:
            self._named_tokens()

    def resolved(self) -> Self:
        """With the family, chat template and terms themselves, in place of their paths or names."""
        like = self.like
        if isinstance(like, str | Path) and self._names_a_tokenizer:
            like = _loaded_family(like)
        template = self.chat_template
        if isinstance(template, str) and template != CHATML_NAME and not chat.is_template(template):
            template = Path(template)
        if isinstance(template, Path):
            template = read_template(template.expanduser())
        terms = read_terms(self.terms) if isinstance(self.terms, Path) else self.terms
        return replace(self, like=like, chat_template=template, terms=terms)

    def normalized_terms(self) -> tuple[str, ...]:
        """The terms as they read after the normalizer. A path must have been `resolved` first."""
        assert not isinstance(self.terms, Path)
        return tuple(dict.fromkeys(filter(None, map(self.rules.normalize, self.terms))))

    @property
    def family(self) -> Family | None:
        """The family that `like` names. A path or a Hub name must have been `resolved` first."""
        assert not isinstance(self.like, Path) and not self._names_a_tokenizer
        return FAMILIES[self.like] if isinstance(self.like, str) else self.like

    @property
    def weighs_languages(self) -> bool:
        return self.temperature != 1 or bool(self.language_weights or self.parity)

    @property
    def rules(self) -> TextRules:
        """The normalizer, and the symbols as they read after it."""
        normalize = TextRules(self.nfkc, self.lowercase).normalize
        symbols = dict.fromkeys(map(normalize, self.symbols))
        return TextRules(self.nfkc, self.lowercase, tuple(symbols))

    def user_words(self) -> tuple[UserWord, ...]:
        """The dictionary's words, normalised like the text so that they can still match it."""
        normalize = TextRules(self.nfkc, self.lowercase).normalize
        entries = parse_dictionary(self.dictionary)
        return tuple(UserWord(normalize(entry.word), entry.frequency) for entry in entries)

    def reserved(self) -> Reserved:
        """The tokens that are not learned: those named, the chat template's, and the spares."""
        reserved = self._named_tokens()
        if self.chat_template:
            template = chat.CHATML if self.chat_template == CHATML_NAME else self.chat_template
            assert isinstance(template, str)
            has_own_end = any(entry.startswith("eos=") for entry in self.special_tokens)
            reserved = reserved.with_template(template, keeps_end=has_own_end)
        elif self.family:
            reserved = replace(reserved, chat_template=self.family.chat_template)
        return reserved.with_spares(self.reserve)

    @property
    def _names_a_tokenizer(self) -> bool:
        return isinstance(self.like, str | Path) and self.like not in FAMILIES

    def _named_tokens(self) -> Reserved:
        """The special tokens and symbols. A family's special tokens replace the default ones."""
        typed = TextRules(self.nfkc, self.lowercase, self.symbols)
        family = self.family
        if family is None:
            return Reserved.parse(self.special_tokens, typed, self.fallback)
        own = () if self.special_tokens == DEFAULT_SPECIAL_TOKENS else self.special_tokens
        entries = [
            *family.specials,
            *(f"{role}={token}" for role, token in family.roles.items()),
            *(entry for entry in own if entry not in family.specials),
        ]
        return Reserved.parse(entries, typed, self.fallback, needs_unknown=False)


OPTION_NAMES = tuple(each.name for each in fields(TrainOptions))


def _terms_given(terms: Iterable[str] | os.PathLike[str]) -> tuple[str, ...] | Path:
    if isinstance(terms, str | os.PathLike):
        return Path(with_home(terms)).absolute()
    return checked_terms(terms)


def _family_given(like: object) -> object:
    if isinstance(like, Tokenizer):
        return Family.of(like)
    if is_foreign_tokenizer(like):
        return Family.of(load(like))
    if isinstance(like, os.PathLike):
        return Path(like)
    return like.lower() if isinstance(like, str) and like.lower() in FAMILIES else like


def _loaded_family(like: str | Path) -> Family:
    if isinstance(like, str) and not ("/" in like or Path(like).exists()):
        raise InputError(
            "{value} is no family and no file. For {arg[like]}, give a byte-level tokenizer or: "
            "{families}.",
            value=repr(like),
            families=", ".join(FAMILIES),
        )
    return Family.of(load(like))


def _template_given(template: str | os.PathLike[str] | None) -> str | Path | None:
    if template is None:
        return None
    if isinstance(template, os.PathLike):
        return Path(template)
    if chat.is_template(template):
        check_range(say("the length of a chat template"), len(template), 1, chat.MAX_CHARACTERS)
    return CHATML_NAME if template.lower() == CHATML_NAME else template


def _whole_number(name: str, value: object) -> int | None:
    """A notebook's numbers are often numpy's, or written as 32e3."""
    if value is None:
        return None
    if not (isinstance(value, Real) and float(value).is_integer()):
        raise InputError(
            "{option} must be a whole number, and not {value}.",
            option=argument(name),
            value=repr(value),
        )
    return int(float(value))


def _as_tuple(value: Iterable[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)
