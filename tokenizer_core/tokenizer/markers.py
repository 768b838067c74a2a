"""Encoding texts in which special tokens are written out, as a chat template writes them."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tokenizer_core.tokenizer.encoding import Ids
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_HIDDEN = re.compile("\ufdd0([0-9]{1,8})\ufdd1")
"""It stands for a special token's name that is to stay plain text. These are noncharacters."""


class Markers:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._ids = tokenizer.definition.specials
        self._names = {str(id_): name for name, id_ in self._ids.items()}
        longest_first = sorted(self._ids, key=len, reverse=True)
        self.pattern = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")

    def hidden(self, text: str) -> str:
        """The text in a form in which `ids` takes no special token from it."""
        return self.pattern.sub(lambda found: f"\ufdd0{self._ids[found[0]]}\ufdd1", text)

    def shown(self, text: str) -> str:
        return _HIDDEN.sub(lambda found: self._names.get(found[1], found[0]), text)

    def blanked(self, text: str) -> str:
        """The text with spaces in place of its special tokens, to count what else is lost."""
        return self.pattern.sub(lambda found: " " * len(found[0]), text)

    def ids(self, texts: Sequence[str]) -> Ids:
        """The ids that transformers gives, but for the tokens that are `hidden`."""
        if self._can_split:
            return self._by_splitting(texts)
        if any("\ufdd0" in text for text in texts):
            return Ids.joined(
                self._by_splitting([text]) if "\ufdd0" in text else self.ids([text])
                for text in texts
            )
        batch = self._tokenizer.tokenize(texts, allow_special=True)
        return Ids(batch.ids.astype(np.int32), batch.lengths)

    @cached_property
    def _can_split(self) -> bool:
        """Whether the text between two special tokens gets the ids that it gets alone."""
        definition = self._tokenizer.definition
        specials = [token for token in definition.added_tokens if token.special]
        has_rules = any(t.lstrip or t.rstrip or t.single_word for t in specials)
        is_normalized = definition.normalizer and any(token.normalized for token in specials)
        return not (has_rules or is_normalized or definition.has_dummy_prefix)

    def _by_splitting(self, texts: Sequence[str]) -> Ids:
        splits = [self.pattern.split(text) for text in texts]
        parts = [part for split in splits for part in split[::2]]
        ids, lengths = self._tokenizer.ids_of_block(
            [self.shown(part) if "\ufdd0" in part else part for part in parts]
        )
        following = np.array(
            [id_ for split in splits for id_ in (*map(self._ids.get, split[1::2]), -1)], np.int32
        )
        has_one = following >= 0
        firsts = np.cumsum([0, *(len(split) // 2 + 1 for split in splits)])[:-1]
        return Ids(
            np.insert(ids, np.cumsum(lengths)[has_one], following[has_one]),
            np.add.reduceat(lengths + has_one, firsts),
        )
