"""A private copy of a tokenizer in the tokenizers library, for asking about its parts."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import tokenizers

from tokenizer_core.formats.huggingface import as_json_backed
from tokenizer_core.tokenizer.base import Tokenizer
from tokenizer_core.tokenizer.huggingface import HuggingFaceTokenizer

_COPIES: WeakKeyDictionary[Tokenizer, Any] = WeakKeyDictionary()


def backend_of(tokenizer: Tokenizer) -> Any:
    """None for `word`. Unlike the tokenizer itself, the copy reads special tokens in text."""
    if tokenizer not in _COPIES:
        backed, copy = as_json_backed(tokenizer), None
        if isinstance(backed, HuggingFaceTokenizer):
            copy = tokenizers.Tokenizer.from_str(backed._source)
            copy.no_padding()
            copy.no_truncation()
        _COPIES[tokenizer] = copy
    return _COPIES[tokenizer]


def normalized(backend: Any, text: str) -> str:
    return backend.normalizer.normalize_str(text) if backend.normalizer else text


def pre_split(backend: Any, text: str) -> list[str]:
    """The stretches that the model itself is given, written as its tokens are."""
    text = normalized(backend, text)
    if backend.pre_tokenizer is None:
        return [text] if text else []
    return [piece for piece, _ in backend.pre_tokenizer.pre_tokenize_str(text)]
