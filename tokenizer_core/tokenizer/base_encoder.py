"""What our fast encoders have in common: their base class, and the arrays that all need."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import add, itemgetter

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.base.unicode import code_points
from tokenizer_core.native.vocabulary import (
    NO_TOKEN,
    Alphabet,
)
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.encoding import BatchEncoding, Ids, Status
from tokenizer_core.tokenizer.models import Merge, Vocab


class Encoder(ABC):
    """The base class. An encoder gives what the backend gives, for the texts that it `accepts`."""

    has_offsets = True
    """Whether `tokenize` may be used. Otherwise only `ids` matches the backend."""

    def __init__(
        self, definition: Definition, spelling: Alphabet, avoided: Iterable[str] = ()
    ) -> None:
        self._spelling = spelling
        marks = [*definition.symbols, *avoided]
        self._avoided = re.compile("|".join(map(re.escape, marks))) if marks else None
        self.accepts_any = not marks
        """Whether `accepts` need not be asked."""
        self._status = np.full(len(definition.tokens), Status.KNOWN, np.int8)
        if not definition.is_only_bytes:
            self._status[spelling.byte_ids] = Status.SPELLED
        if spelling.unknown != NO_TOKEN:
            self._status[spelling.unknown] = Status.LOST

    def accepts(self, text: str) -> bool:
        """Whether it can encode the text. The rare text with an added token needs the backend."""
        return not (self._avoided and self._avoided.search(text))

    def with_same_ids(self, text: str) -> str:
        """For a text that it does not accept, one with the same ids that it does, if possible."""
        return text

    @abstractmethod
    def ids(self, texts: Sequence[str]) -> Ids: ...

    @abstractmethod
    def tokenize(self, texts: Sequence[str]) -> BatchEncoding: ...

    def ids_of(self, text: str) -> list[int]:
        """The ids of one text of at most SHORT_TEXT characters. Most make no arrays for it."""
        return self.ids([text]).ids.tolist()


def joined_points(texts: Sequence[str]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Return the code points of the concatenated texts, and the bounds of each text."""
    return code_points("".join(texts)), bounds_of(texts)


def bounds_of(parts: Iterable[str | bytes]) -> NDArray[np.int64]:
    return np.fromiter(chain([0], map(len, parts)), np.int64).cumsum()


def unknown_id(definition: Definition) -> int:
    unknown = definition.model.unknown
    return NO_TOKEN if unknown is None else definition.vocab.get(unknown, NO_TOKEN)


def merge_rows(pairs: Sequence[Merge], vocab: Vocab) -> NDArray[np.int64]:
    """For each merge, the ids of its two parts and of its result."""
    lefts, rights = ([*map(itemgetter(side), pairs)] for side in (0, 1))
    columns = (lefts, rights, map(add, lefts, rights))
    return np.column_stack([np.fromiter(map(vocab.__getitem__, c), np.int64) for c in columns])
