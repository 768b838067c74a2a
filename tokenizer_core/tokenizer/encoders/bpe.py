"""BPE over characters, with no pre-tokenizer or with Llama 2's ▁ for a space."""

from collections.abc import Sequence
from operator import add, itemgetter

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.native import merges
from tokenizer_core.native.spelling import NO_TOKEN, Output
from tokenizer_core.native.tries import NO_TRIE
from tokenizer_core.tokenizer import steps
from tokenizer_core.tokenizer.cuts import Ids
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.encoders.base import Encoder, can_spell, spelling_of
from tokenizer_core.tokenizer.models import BPE, BYTE_TOKENS, Merge, Vocab

_TO_MARK = steps.replacing({"String": " "}, "▁")
_MARK_FIRST = {"type": "Prepend", "prepend": "▁"}


def encoder_for(definition: Definition) -> Encoder | None:
    model = definition.model
    if not isinstance(model, BPE) or model.ignore_merges or not can_spell(definition):
        return None
    # The kernel never merges what stands for an unknown character.
    stand_ins = {model.unknown, *(BYTE_TOKENS if model.byte_fallback else ())}
    if not all(stand_ins.isdisjoint(map(itemgetter(side), model.merges)) for side in (0, 1)):
        return None
    before = [*steps.flattened(definition.normalizer), *steps.flattened(definition.pre_tokenizer)]
    if not before:
        return _CharacterBpe(definition, model)
    if any(" " in symbol or "▁" in symbol for symbol in definition.symbols):
        return None
    if before in ([_TO_MARK], [_MARK_FIRST, _TO_MARK], [_TO_MARK, _MARK_FIRST]):
        return _MarkedBpe(definition, model, once=False)
    if before == [_TO_MARK, *steps.flattened(steps.PREFIX_ONCE)]:
        return _MarkedBpe(definition, model, once=False)
    if len(before) == 1 and before[0].get("replacement") == "▁" and before[0].get("split") is False:
        return _MarkedBpe(definition, model, once=True)
    return None


def merge_table(pairs: Sequence[Merge], vocab: Vocab) -> merges.Merges:
    lefts, rights = ([*map(itemgetter(side), pairs)] for side in (0, 1))
    rows = [
        np.fromiter(map(vocab.__getitem__, column), np.int64)
        for column in (lefts, rights, map(add, lefts, rights))
    ]
    edges = [
        [vocab.get(left[-1:], NO_TOKEN) for left in lefts],
        [vocab.get(right[:1], NO_TOKEN) for right in rights],
    ]
    return merges.merges_from(np.column_stack(rows), np.array(edges, np.int64).T)


class _CharacterBpe(Encoder):
    def __init__(self, definition: Definition, model: BPE) -> None:
        characters = {token: id_ for token, id_ in model.vocab.items() if len(token) == 1}
        super().__init__(definition, spelling_of(definition, characters, model.fuse_unknown))
        self._merges = merge_table(model.merges, model.vocab)
        spells = bool(model.byte_fallback)
        # A text such as <0x41> could merge into the token of a byte, and be counted as one.
        self.has_offsets = not spells or not any(
            map(set(BYTE_TOKENS).__contains__, map("".join, model.merges))
        )

    def _encode(self, text: NDArray[np.int32], bounds: NDArray[np.int64], output: Output) -> int:
        return merges.encode(self._merges, NO_TRIE, self._spelling, text, bounds, output)


class _MarkedBpe(_CharacterBpe):
    """With `once`, a text that starts with a space gets no other ▁ before it."""

    def __init__(self, definition: Definition, model: BPE, once: bool) -> None:
        super().__init__(definition, model)
        self.has_offsets = False
        self._prefix = "▁" if definition.has_dummy_prefix else ""
        self._once = once

    def ids(self, texts: Sequence[str]) -> Ids:
        return super().ids([*map(self._marked, texts)])

    def _marked(self, text: str) -> str:
        text = text.replace(" ", "▁")
        return text if not text or (self._once and text[0] == "▁") else self._prefix + text
