"""A language's code as a reader knows the language."""

from __future__ import annotations

from collections.abc import Iterable

from babel import Locale

from tokenizer_app.view.words import language, t

_LISTED = 20


def named(code: str) -> str:
    """ "my" is "Burmese (my)". A label that is no known code stays as it is."""
    names = Locale.parse(language()).languages
    name = names.get(code.replace("-", "_")) or names.get(code.replace("-", "_").partition("_")[0])
    return t("{name} ({code})", name=name, code=code) if name else code


def listed(codes: Iterable[str]) -> str:
    every = list(codes)
    return ", ".join(every[:_LISTED]) + (f" +{len(every) - _LISTED}" if every[_LISTED:] else "")
