"""Every compiled kernel. Kernels work on plain arrays, and know nothing of the other parts.

| Subject | Modules |
|---|---|
| pre-tokenizing and counting | `pretokens`, `splits` (byte-level patterns), `words` (jieba) |
| training | `bpe`, `unigram`, `clauses` (repeated text) |
| encoding | `merges` (BPE), `byte_merges`, `pieces` (Unigram and words), `vocabulary` |
| evaluation | `ngrams` |

`kernels` says how to write one, `compiler` compiles them, and `loader` caches and loads the code.
A module of kernels, such as `native.bpe`, is imported when it is first used.
"""

from importlib import import_module
from typing import Any

MODULES = (
    "pretokens",
    "clauses",
    "words",
    "bpe",
    "vocabulary",
    "unigram",
    "merges",
    "pieces",
    "splits",
    "byte_merges",
    "ngrams",
)
"""The modules that hold kernels. Each is compiled and cached on its own."""


def __getattr__(name: str) -> Any:
    if name not in MODULES:
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
