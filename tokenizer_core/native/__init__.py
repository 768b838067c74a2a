"""Every compiled kernel. Kernels work on plain arrays, and know nothing of the other parts.

A module such as `native.chunks` is imported when it is first used.
"""

from importlib import import_module
from typing import Any

MODULES = (
    "chunks",
    "clauses",
    "words",
    "bpe",
    "tries",
    "unigram",
    "merges",
    "pieces",
    "splits",
    "ngrams",
)


def __getattr__(name: str) -> Any:
    if name not in MODULES:
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
