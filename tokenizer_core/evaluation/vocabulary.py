"""A vocabulary token by token: its text and script, its uses, and whether it can be produced."""

import string
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import regex
from numpy.typing import NDArray

from tokenizer_core.base.errors import InputError
from tokenizer_core.base.processes import map_on_all_cores
from tokenizer_core.base.resources import MB, Resources
from tokenizer_core.base.unicode import code_points, script_of
from tokenizer_core.corpus.documents import blocks_of
from tokenizer_core.tokenizer.components import BYTE_ALPHABET, END, END_CHARACTER, from_byte_level
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.jieba import word_segmenter
from tokenizer_core.tokenizer.models import BYTE_TOKENS
from tokenizer_core.tokenizer.tokenizer import Tokenizer

# These are shown as the script of a special token, and of a token with part of a character.
SPECIAL = "Special"
PARTIAL = "Bytes"
_BYTE_OF = {token: bytes([value]) for value, token in enumerate(BYTE_TOKENS)}
_HAN = regex.compile(r"\p{Han}")
_STARTS_WORD = regex.compile(r"(?!\p{Han})[\p{L}\p{N}]")
_HAN_PAIR = regex.compile(r"\p{Han}{2}")
NO_MATCH = 3
_OF_STORED_FORM = regex.compile("[\u0100-\u0143▁]|^##.|^<0x")
"""A query such as Ġthe, ▁the, ##ing or <0xE4 is meant for tokens as their files write them."""
_SEARCH_SECONDS = 3
_ENDINGS = ("s", "ed", "ing", "ment", "tion")
_BLOCK_CHARACTERS = 200_000
_BLOCK_BYTES = 100 * MB
"""The memory that is set aside for tokenizing one block."""
_script_of = cache(script_of)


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
        self.tokenizer = tokenizer
        definition = tokenizer.definition
        self.tokens = definition.tokens
        self._bytes = _bytes_of(definition)
        whole = [data.decode(errors="replace") for data in self._bytes]
        self.texts = [
            data.decode(errors="backslashreplace") if "\ufffd" in text else text
            for data, text in zip(self._bytes, whole, strict=True)
        ]
        self.special = np.zeros(len(self.tokens), np.bool_)
        self.special[list(definition.specials.values())] = True
        self.ordinary = ~self.special & np.array([*map(bool, self.tokens)])
        """Neither special, nor an id without a token."""
        self.fallback = np.zeros(len(self.tokens), np.bool_)
        """The tokens such as <0xE4>."""
        self.fallback[[definition.vocab[each] for each in _BYTE_OF if each in definition.vocab]] = (
            True
        )
        self.partial = np.array([a != b for a, b in zip(self.texts, whole, strict=True)])
        self._stripped = [text.strip() for text in whole]
        self.lengths = np.array([len(a or b) for a, b in zip(self._stripped, whole, strict=True)])

    @cached_property
    def scripts(self) -> NDArray[np.object_]:
        scripts = np.array([_script_of(text[:1] or " ") for text in self._stripped], object)
        scripts[self.partial] = PARTIAL
        scripts[self.special] = SPECIAL
        return scripts

    @cached_property
    def learned(self) -> NDArray[np.bool_]:
        """The ordinary tokens but for the bytes, which any vocabulary needs to lose no text."""
        is_byte = self.fallback.copy()
        if self.tokenizer.definition.is_byte_level:
            is_byte |= np.array([len(data) == 1 for data in self._bytes])
        return self.ordinary & ~is_byte

    @cached_property
    def meanings(self) -> list[bytes]:
        """What each token stands for, so that Ġthe, ▁the and WordPiece's the are all " the".

        WordPiece sets punctuation and Han characters apart even with no space, so they get none.
        """
        definition = self.tokenizer.definition
        if not definition.model.prefix:
            return self._bytes
        added = {token.content for token in definition.added_tokens}
        return [
            b" " + data if _STARTS_WORD.match(token) and token not in added else data
            for token, data in zip(self.tokens, self._bytes, strict=True)
        ]

    def ids_by_meaning(self) -> dict[tuple[bytes, int], int]:
        """Tokens that mean the same are numbered, and one such as <0x41> comes last of them."""
        seen: Counter[bytes] = Counter()
        found = {}
        for id_ in np.argsort(self.fallback, kind="stable").tolist():
            if self.tokens[id_]:
                meaning = self.meanings[id_]
                found[meaning, seen[meaning]] = id_
                seen[meaning] += 1
        return found

    def texts_in(self, text: str) -> list[str]:
        """The texts of the tokens that `text` is cut into."""
        return [self.texts[id_] for id_ in self.tokenizer.encode(text).ids]

    def is_word(self, text: str) -> bool:
        """Whether another token has it in another letter case or with an ending, as no name is."""
        word = text.strip().lstrip(string.punctuation)
        others = {word.lower(), word.capitalize(), *(word + ending for ending in _ENDINGS)} - {word}
        return word.isalpha() and not self._known_texts.isdisjoint(others)

    @cached_property
    def _known_texts(self) -> set[str]:
        return set(self._stripped)

    @cached_property
    def has_capitals(self) -> bool:
        return self.tokenizer.backend.normalize("A").strip("▁␃") != "a"

    def usage_in(self, documents: Iterable[str], resources: Resources | None = None) -> Usage:
        """Count each token's uses. Only a few blocks of documents are in memory at a time."""
        size = len(self.tokens)
        may_cross = np.array([bool(_HAN_PAIR.search(text)) for text in self.texts])

        def count(block: list[str]) -> tuple[int, NDArray[np.int64], NDArray[np.int64]]:
            """Returns the characters, the ids, and the ids that start or end inside a word."""
            text = "".join(block)
            # Offsets and jieba's words take most of the time, and only Han tokens need them.
            if not (may_cross.any() and _HAN.search(text)):
                ids = self.tokenizer.flat_ids(block).astype(np.int64)
                return len(text), ids, ids[:0]
            encoded = self.tokenizer.tokenize(block)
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
        definition = self.tokenizer.definition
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
        model = self.tokenizer.definition.model
        if model.prefix or model.suffix:
            return True  # A token with a mark such as ## cannot be tokenized by itself.
        return self.tokenizer.backend.tokenize_piece(self.tokens[id_]) == [id_]

    def _survives_pre_tokenizer(self, id_: int) -> bool:
        """Whether the token's text can be within one pre-token once it is normalised."""
        token = self.tokens[id_]
        text = self.texts[id_]
        if self.partial[id_] or text.isspace() or token.endswith((END, END_CHARACTER)):
            return True
        pre_tokenize = self.tokenizer.backend.pre_tokenize
        if self.tokenizer.definition.model.prefix and token != text:
            return any(text in pretoken[1:] for pretoken in pre_tokenize(text[0] + text))
        return any(token in pretoken for pretoken in pre_tokenize(text))

    def search(self, query: str) -> NDArray[np.int8]:
        """Rank each token: 0 if it is the query, 1 if nearly so, 2 if it holds it, or NO_MATCH.

        Letter case counts only for the rank. A byte of a split character matches only as \\xe6.
        """
        folded = query.casefold()
        is_stored_form = bool(_OF_STORED_FORM.search(query))
        texts = self._folded if not query.startswith("\\x") else self.texts
        ranks = np.full(len(self.tokens), NO_MATCH, np.int8)
        for id_, (text, token) in enumerate(zip(texts, self.tokens, strict=True)):
            if query in (self.texts[id_], token):
                ranks[id_] = 0
            elif folded in text:
                ranks[id_] = 1 if text.strip() == folded.strip() else 2
            elif is_stored_form and query in token:
                ranks[id_] = 2
        if query.isascii() and query.isdigit() and len(query) < 10 and int(query) < len(ranks):
            ranks[int(query)] = min(ranks[int(query)], 1)
        return ranks

    def matching(self, pattern: str) -> NDArray[np.bool_]:
        """Marks the tokens in whose text a regular expression finds a match."""
        deadline = time.monotonic() + _SEARCH_SECONDS
        try:
            if any(int(count) > 100 for count in regex.findall(r"(?<=[{,])[0-9]+", pattern)):
                raise regex.error("a count is over 100")  # Compiling would take all the memory.
            search = regex.compile(pattern).search
            return np.array(
                [
                    bool(search(text, timeout=max(0.001, deadline - time.monotonic())))
                    for text in self._characters
                ]
            )
        except (regex.error, RecursionError, OverflowError) as error:
            raise InputError(
                "That is not a regular expression: {reason}.", reason=str(error)
            ) from error
        except TimeoutError as error:
            raise InputError("That regular expression takes too long. Simplify it.") from error

    @cached_property
    def _characters(self) -> list[str]:
        """The texts, with U+FFFD for part of a character."""
        return [data.decode(errors="replace") for data in self._bytes]

    @cached_property
    def _folded(self) -> list[str]:
        return [text.casefold() for text in self._characters]

    def by_script(self) -> dict[str, int]:
        return dict(Counter(self.scripts.tolist()).most_common())


def readable(tokenizer: Tokenizer, tokens: Iterable[str]) -> list[str]:
    """A byte-level tokenizer's tokens as text, such as 机 for æľº. Others stay as they are."""
    if not tokenizer.definition.is_byte_level:
        return list(tokens)
    added = {token.content for token in tokenizer.definition.added_tokens}
    return [
        t if t in added else from_byte_level(t).decode(errors="backslashreplace") for t in tokens
    ]


def _bytes_of(definition: Definition) -> list[bytes]:
    """The text of each token, without the marks of its format: Ġa and ▁a are " a", ##a is "a"."""
    if definition.is_byte_level:
        # An added token is written as its text, even one such as café that could be read as a byte.
        added = {token.content for token in definition.added_tokens} - {*BYTE_ALPHABET}
        return [t.encode() if t in added else from_byte_level(t) for t in definition.tokens]
    prefix = definition.model.prefix or ""
    return [
        _BYTE_OF.get(token)
        or (token.removeprefix(prefix) or token).replace("▁", " ").replace(END, " ").encode()
        for token in definition.written_tokens
    ]
