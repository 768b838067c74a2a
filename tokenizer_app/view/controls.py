"""The library's messages name flags. In the app, they name the control that does the same."""

import re
from collections.abc import Callable

from tokenizer_core.base.errors import Message, say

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


def render(message: Message, translate: Callable[[str], str]) -> str:
    """Only templates and the names of options are rewritten, never a user's text."""

    def control(name: str) -> str:
        known = _CONTROLS.get(name)
        return f"“{known.render(translate)}”" if known else _WITHOUT_CONTROL.render(translate)

    def for_flag(found: re.Match[str]) -> str:
        return control(name) if (name := found[1] or found[2]) else found[0]

    values = {
        name: render(value, translate) if isinstance(value, Message) else value
        for name, value in message.values.items()
    }
    if (option := str(values.get("option")).removeprefix("--")) in _CONTROLS:
        values["option"] = control(option)
    return _FLAG.sub(for_flag, translate(message.template)).format(**values)
