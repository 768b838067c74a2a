"""Translation into the reader's language. The English text is the key in locales/."""

import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.resources import files

from tokenizer_core.base.errors import Message, Naming, say

LANGUAGES = {"en": "English", "zh": "中文"}
_fixed: ContextVar[str | None] = ContextVar("language", default=None)
_source: Callable[[], str] | None = None

_CONTROLS = {
    "add": say("Tokens to add"),
    "allow_loss": say("Allow over 1% of the text to be lost"),
    "character_coverage": say("Character coverage (%)"),
    "chat_template": say("Chat template"),
    "dictionary": say("jieba user dictionary"),
    "digit_group": say("Most digits in a token"),
    "document": say("A document is"),
    "drop_containing": say("Drop lines that contain"),
    "encoding": say("Encoding"),
    "engine": say("Engine for BPE and Unigram"),
    "fallback": say("Byte fallback"),
    "format": say("Format"),
    "hmm": say("jieba guesses new words (HMM)"),
    "keep": say("Tokens to keep"),
    "language_field": say("Language field"),
    "language_names": say("Names and weights"),
    "language_weights": say("Weight"),
    "like": say("What model is it for?"),
    "lowercase": say("Lower case"),
    "max_token_length": say("Longest token (characters)"),
    "min_frequency": say("Minimum frequency"),
    "min_line_length": say("Shortest line kept (characters)"),
    "nfkc": say("Normalise to NFKC"),
    "pattern": say("For a .tiktoken file, the pattern that splits text"),
    "remove_flagged": say("Remove these tokens"),
    "reserve": say("Spare special tokens"),
    "scripts": say("Scripts"),
    "shares": say("Share"),
    "special_tokens": say("Special tokens"),
    "split": say("Dataset split"),
    "strip_markup": say("Strip HTML tags"),
    "symbols": say("Symbols that are never split"),
    "temperature": say("Temperature"),
    "terms": say("Terms"),
    "text_fields": say("Text fields"),
    "vocab_size": say("Vocabulary size"),
    "word_guided": say("Word-guided BPE and Unigram"),
}
"""By the name of the library's argument, the label of the control that sets it."""
_WITH_OWN_LABELS = ("document", "remove_flagged")
"""Their values are not what the control shows."""
METHOD_NAMES = {"continue": say("Continued"), "append": say("Appended")}
_WITHOUT_CONTROL = say("on the command line")


def t(text: str | Message, /, **values: str | float | Message) -> str:
    """`text` in the reader's language. Never show a user's `values` as Markdown."""
    words = catalogue(language())
    message = text if isinstance(text, Message) else Message(text, values)
    naming = Controls() if _source else None
    return message.render(lambda template: words.get(template, template), naming)


def language() -> str:
    return _fixed.get() or (_source() if _source else "en")


def follow(source: Callable[[], str]) -> None:
    """Take the language from `source` from now on, and name the app's controls in messages."""
    global _source
    _source = source


@contextmanager
def in_language(name: str) -> Iterator[None]:
    """Fix the language, for work outside a visitor's session such as building a download."""
    token = _fixed.set(name)
    try:
        yield
    finally:
        _fixed.reset(token)


@cache
def catalogue(name: str) -> dict[str, str]:
    file = files("tokenizer_app") / "locales" / f"{name}.toml"
    return tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}


class Controls(Naming):
    """In the app, a message names the control that sets an argument."""

    def argument(self, name: str, value: str) -> str:
        if name == "method" and value:
            return f"“{t(METHOD_NAMES[value])}”"
        if name not in _CONTROLS:
            return t(_WITHOUT_CONTROL)
        label = f"“{t(_CONTROLS[name])}”"
        if value == "False":
            return t("{switch} turned off", switch=label)
        return label if value in ("", "True") or name in _WITH_OWN_LABELS else f"{label} {value}"

    def function(self, name: str) -> str:
        return f"`toklab {name}`"
