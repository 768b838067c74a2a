"""A vocabulary token by token: its text and script, its uses, and whether it can be produced."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import regex
from numpy.typing import NDArray

from tokenizer_core.base.processes import map_on_all_cores
from tokenizer_core.base.resources import MB, Resources
from tokenizer_core.base.unicode import code_points, script_of
from tokenizer_core.corpus.documents import blocks_of
from tokenizer_core.tokenizer.components import END, END_CHARACTER, from_byte_level
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.jieba import word_segmenter
from tokenizer_core.tokenizer.models import BYTE_TOKENS
from tokenizer_core.tokenizer.tokenizer import Tokenizer

# These are shown as the script of a special token, and of a token with part of a character.
SPECIAL = "Special"
PARTIAL = "Bytes"
_BYTE_OF = {token: bytes([value]) for value, token in enumerate(BYTE_TOKENS)}
_HAN = regex.compile(r"\p{Han}")
_HAN_PAIR = regex.compile(r"\p{Han}{2}")
_BLOCK_CHARACTERS = 200_000
_BLOCK_BYTES = 100 * MB
"""The memory that is set aside for tokenizing one block."""
_script_of = cache(script_of)


@dataclass(frozen=True)
class Overlap:
    shared: int
    only_here: list[str]
    only_there: list[str]


@dataclass(frozen=True)
class Usage:
    """How a text uses a vocabulary. A workspace stores it."""

    characters: int
    frequencies: list[int]
    """How often each token occurs, by id."""
    crossing: list[int]
    """The ids of Han tokens that are not words and mostly start or end inside one, as 工智 does."""


class Vocabulary:
    """A tokenizer's vocabulary as a table. Each attribute is a column that is indexed by id."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self.tokens = tokenizer.definition.tokens
        self._bytes = _bytes_of(tokenizer.definition)
        specials = tokenizer.definition.specials
        self.texts = [data.decode(errors="backslashreplace") for data in self._bytes]
        whole = [data.decode(errors="replace") for data in self._bytes]
        self.special = np.array([token in specials for token in self.tokens])
        self.partial = np.array([a != b for a, b in zip(self.texts, whole, strict=True)])
        self.lengths = np.array([len(text.strip()) or len(text) for text in whole])
        self.scripts = np.array([_script_of((text.strip() or " ")[0]) for text in whole], object)
        self.scripts[self.partial] = PARTIAL
        self.scripts[self.special] = SPECIAL

    def usage_in(self, documents: Iterable[str], resources: Resources | None = None) -> Usage:
        """Count each token's uses. Only a few blocks of documents are in memory at a time."""
        size = len(self.tokens)
        may_cross = np.array([bool(_HAN_PAIR.search(text)) for text in self.texts])

        def count(block: list[str]) -> tuple[int, NDArray[np.int64], NDArray[np.int64]]:
            """Returns the characters, the ids, and the ids that start or end inside a word."""
            text = "".join(block)
            # Offsets and jieba's words take most of the time, and only Han tokens need them.
            if not (may_cross.any() and _HAN.search(text)):
                ids = self._tokenizer.flat_ids(block).astype(np.int64)
                return len(text), ids, ids[:0]
            encoded = self._tokenizer.tokenize(block)
            bounds = np.cumsum([0, *map(len, block)])
            is_edge = np.append(True, word_segmenter((), True).ends(code_points(text), bounds))
            return (
                len(text),
                encoded.ids,
                encoded.ids[~(is_edge[encoded.starts] & is_edge[encoded.ends])],
            )

        characters = 0
        uses = np.zeros(size, np.int64)
        inside = np.zeros(size, np.int64)
        blocks = blocks_of(documents, _BLOCK_CHARACTERS)
        at_once = (resources or Resources()).at_once(_BLOCK_BYTES)
        for length, ids, ids_inside in map_on_all_cores(count, blocks, at_once):
            characters += length
            uses += np.bincount(ids, minlength=size)
            inside += np.bincount(ids_inside, minlength=size)
        mostly = np.flatnonzero(may_cross & (inside > uses / 2)).tolist()
        crossing = [i for i in mostly if not word_segmenter((), True).knows(self.texts[i].strip())]
        return Usage(characters, uses.tolist(), crossing)

    @cached_property
    def unreachable(self) -> NDArray[np.bool_]:
        """Marks the learned tokens that no text can produce; never a special or byte token."""
        found = np.zeros(len(self.tokens), bool)
        definition = self._tokenizer.definition
        if definition.jieba:
            return found
        not_judged = {"", *_BYTE_OF, *definition.specials, *definition.symbols}
        for id_, token in enumerate(self.tokens):
            if token not in not_judged:
                found[id_] = not (
                    self._model_can_produce(id_) and self._survives_pre_tokenizer(id_)
                )
        return found

    def _model_can_produce(self, id_: int) -> bool:
        """A model that splits a token's own text also splits it within any longer text."""
        model = self._tokenizer.definition.model
        if model.prefix or model.suffix:
            return True  # A token with a mark such as ## cannot be tokenized by itself.
        return self._tokenizer.backend.tokenize_piece(self.tokens[id_]) == [id_]

    def _survives_pre_tokenizer(self, id_: int) -> bool:
        """Whether the token's text can be within one pre-token once it is normalised."""
        token = self.tokens[id_]
        text = self.texts[id_]
        if self.partial[id_] or text.isspace() or token.endswith((END, END_CHARACTER)):
            return True
        pre_tokenize = self._tokenizer.backend.pre_tokenize
        if self._tokenizer.definition.model.prefix and token != text:
            return any(text in pretoken[1:] for pretoken in pre_tokenize(text[0] + text))
        return any(token in pretoken for pretoken in pre_tokenize(text))

    def matching(self, query: str) -> NDArray[np.bool_]:
        """Marks the tokens that contain `query` in any letter case, and the one with that id."""
        query = query.casefold()
        found = np.array([query in text for text in self._searchable])
        if query.isascii() and query.isdigit() and len(query) < 10 and int(query) < len(found):
            found[int(query)] = True
        return found

    @cached_property
    def _searchable(self) -> list[str]:
        return [f"{a}\0{b}".casefold() for a, b in zip(self.texts, self.tokens, strict=True)]

    def by_script(self) -> dict[str, int]:
        return dict(Counter(self.scripts.tolist()).most_common())

    def overlap(self, other: Self) -> Overlap:
        """Compare by the bytes that the tokens stand for, so that Ġthe and ▁the are the same."""
        here = self.ordinary()
        there = other.ordinary()
        only_here = [text for data, text in here.items() if data not in there]
        return Overlap(
            len(here) - len(only_here), only_here, [t for d, t in there.items() if d not in here]
        )

    def ordinary(self) -> dict[bytes, str]:
        """The texts of the tokens that are not special, by their bytes."""
        rows = zip(self._bytes, self.texts, self.special.tolist(), strict=True)
        return {data: text for data, text, special in rows if not special}


def _bytes_of(definition: Definition) -> list[bytes]:
    """The text of each token, without the marks of its format: Ġa and ▁a are " a", ##a is "a"."""
    if definition.is_byte_level:
        return list(map(from_byte_level, definition.tokens))
    prefix = definition.model.prefix or ""
    return [
        _BYTE_OF.get(token)
        or (token.removeprefix(prefix) or token).replace("▁", " ").replace(END, " ").encode()
        for token in definition.written_tokens
    ]
