"""Which language a document is in, and how much each language weighs in training."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from tokenizer_core.errors import InputError

LANGUAGE_FIELDS = ("language", "lang", "语言", "语种")
MAX_LANGUAGES = 2000
_CODE = re.compile(r"[a-z]{2,3}([_-][A-Za-z0-9]{2,4})*")


class Labelled(str):
    """A document that knows its language. Everything that only needs text takes it as text."""

    language: str


def labelled(text: str, language: str) -> Labelled:
    document = Labelled(text)
    document.language = language
    return document


def language_of(document: str) -> str:
    """ "" where the corpus has no languages."""
    return getattr(document, "language", "")


def like(document: str, text: str) -> str:
    """`text`, in the language of `document`."""
    return labelled(text, document.language) if isinstance(document, Labelled) else text


def by_language(documents: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for document in documents:
        groups.setdefault(language_of(document), []).append(document)
    return groups


def language_from_name(name: str) -> str:
    """ "th.txt" and "all.zip/data/th/1.txt" are "th"; "Thai/news.txt" is "Thai"."""
    parts = name.split("/")
    inside = [part for part in parts[:-1] if "." not in part] + parts[-1:]
    stems = [part.partition(".")[0] or part for part in inside]
    return next(filter(_CODE.fullmatch, stems), stems[0])


def training_shares(
    sizes: Mapping[str, float], temperature: float, weights: Mapping[str, float]
) -> dict[str, float]:
    """Each language's share to the power 1 / T, times its weight, over the sum of all."""
    if unknown := [name for name in weights if name not in sizes]:
        raise InputError(
            "The corpus has no language {name}. It has: {languages}.",
            name=repr(unknown[0]),
            languages=", ".join(list(sizes)[:40]),
        )
    largest = max(sizes.values())
    raised = {
        name: (size / largest) ** (1 / temperature) * weights.get(name, 1)
        for name, size in sizes.items()
    }
    return {name: value / sum(raised.values()) for name, value in raised.items()}
