"""Translation into the reader's language. The English text is the key in locales/."""

import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.resources import files

from tokenizer_core.base.errors import Message, say

LANGUAGES = {"en": "English", "zh": "中文"}
_fixed: ContextVar[str | None] = ContextVar("language", default=None)
_source: Callable[[], str] | None = None

_CONTROLS = {
    "add": say("Tokens to add"),
    "allow-loss": say("Allow over 1% of the text to be lost"),
    "character-coverage": say("Character coverage (%)"),
    "chat-template": say("Chat template"),
    "digit-group": say("Most digits in a token"),
    "document": say("A document is"),
    "encoding": say("Encoding"),
    "engine": say("Engine for BPE and Unigram"),
    "input-format": say("Format"),
    "keep": say("Tokens to keep"),
    "language-field": say("Language field"),
    "language-name": say("Names and weights"),
    "language-weight": say("Weight"),
    "like": say("Byte BPE: like a model family"),
    "lowercase": say("Lower case"),
    "max-token-length": say("Longest token (characters)"),
    "method": say("Method"),
    "min-frequency": say("Minimum frequency"),
    "min-line-length": say("Shortest line kept (characters)"),
    "nfkc": say("Normalise to NFKC"),
    "no-fallback": say("No fallback"),
    "no-hmm": say("No guessing of new words (HMM)"),
    "pattern": say("For a .tiktoken file, the pattern that splits text"),
    "reserve": say("Spare special tokens"),
    "scripts": say("Scripts"),
    "special-tokens": say("Special tokens"),
    "split": say("Dataset split"),
    "strip-markup": say("Strip HTML tags"),
    "symbol": say("Symbols that are never split"),
    "text-field": say("Text fields"),
    "user-dict": say("jieba user dictionary"),
    "vocab-size": say("Vocabulary size"),
    "word-guided": say("Word-guided BPE and Unigram"),
}
_WITHOUT_CONTROL = say("on the command line")
_FLAG = re.compile(r"`[^`]*`|--(document) (?:line|file)|--([a-z-]+)")
"""A whole command in backticks stays as it is."""


def follow(source: Callable[[], str]) -> None:
    """Ask `source` for the language from now on, as the app does. Messages then name controls."""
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


def language() -> str:
    return _fixed.get() or (_source() if _source else "en")


@cache
def catalogue(name: str) -> dict[str, str]:
    file = files("tokenizer_app") / "locales" / f"{name}.toml"
    return tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}


def t(text: str | Message, /, **values: str | float | Message) -> str:
    """`text` in the reader's language. Never show a user's `values` as Markdown."""
    words = catalogue(language())
    message = text if isinstance(text, Message) else Message(text, values)
    render = with_controls if _source else Message.render
    return render(message, lambda template: words.get(template, template))


def with_controls(message: Message, translate: Callable[[str], str]) -> str:
    """Only templates and the names of options are rewritten, never a user's text."""

    def control(name: str) -> str:
        known = _CONTROLS.get(name)
        return f"“{known.render(translate)}”" if known else _WITHOUT_CONTROL.render(translate)

    def for_flag(found: re.Match[str]) -> str:
        return control(name) if (name := found[1] or found[2]) else found[0]

    values = {
        name: with_controls(value, translate) if isinstance(value, Message) else value
        for name, value in message.values.items()
    }
    if (option := str(values.get("option")).removeprefix("--")) in _CONTROLS:
        values["option"] = control(option)
    return _FLAG.sub(for_flag, translate(message.template)).format(**values)
