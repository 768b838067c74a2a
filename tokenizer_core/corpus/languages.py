"""Languages: their names and codes, finding them in file names, and their shares in training."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from tokenizer_core.base.errors import InputError

MAX_LANGUAGES = 2000
LANGUAGE_FIELDS = ("language", "lang", "语言", "语种")
"""The fields that are taken to name a record's language, unless the user names one."""
_CODE = re.compile(r"[a-z]{2,3}([_-][A-Za-z0-9]{2,4})*")


class Language(NamedTuple):
    code: str
    """Its shortest code, such as en."""
    script: str


@lru_cache(maxsize=4096)
def language_named(name: str) -> Language | None:
    """The language that a code or an English or Chinese name stands for, or None if unknown."""
    from babel import Locale
    from babel.core import get_global

    written = _codes_by_name().get(name.strip().lower(), name.strip())
    code, *rest = written.replace("-", "_").split("_")
    code = get_global("language_aliases").get(code.lower(), code.lower()).partition("_")[0]
    if code not in Locale("en").languages:
        return None
    likely = get_global("likely_subtags")
    tags = likely.get("_".join([code, *map(str.upper, rest)]), likely.get(code, "")).split("_")
    return Language(code, next((tag.title() for tag in (*rest, *tags) if len(tag) == 4), ""))


@cache
def _codes_by_name() -> dict[str, str]:
    from babel import Locale

    names = {"中文": "zh", "汉语": "zh", "英文": "en", "日文": "ja", "韩文": "ko"}
    for reader in ("zh", "en"):
        names |= {name.lower(): code for code, name in Locale(reader).languages.items()}
    return names


def matched(names: Iterable[str], among: Collection[str]) -> dict[str, str]:
    """Map each name to the label in `among` for the same language and script, if there is one."""
    labels = {language_named(label): label for label in reversed(list(among))}
    labels.pop(None, None)
    found = {name: name if name in among else labels.get(language_named(name)) for name in names}
    return {name: label for name, label in found.items() if label}


def language_from_name(name: str) -> str:
    """Both "th.txt" and "all.zip/data/th/1.txt" give "th", and "Thai/news.txt" gives "Thai"."""
    parts = name.split("/")
    inside = [part for part in parts[:-1] if "." not in part] + parts[-1:]
    stems = [part.partition(".")[0] or part for part in inside]
    return next(filter(_CODE.fullmatch, stems), stems[0])


def training_shares(
    sizes: Mapping[str, float], temperature: float, weights: Mapping[str, float]
) -> dict[str, float]:
    """The share of training that each language gets, by temperature sampling.

    Each size is raised to the power 1 / temperature and multiplied by its weight. The shares add up
    to 1.
    """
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
