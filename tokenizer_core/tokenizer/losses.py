"""Which characters of a text a tokenizer loses: the one definition of `lost_rate`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.native.limits import CODE_POINTS
from tokenizer_core.text.code_points import code_points
from tokenizer_core.tokenizer import byte_level, steps
from tokenizer_core.tokenizer.cuts import Cuts, Ids, Status, joins_previous
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.models import BYTE_TOKENS
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_KEEPING_STEPS = ("NFC", "NFKC", "Lowercase", "Prepend", "Metaspace", "ByteLevel", "Digits")
_UNTRIED, _KEPT, _LOST = range(3)


def lost_characters(tokenizer: Tokenizer, texts: Sequence[str], cuts: Cuts) -> NDArray[np.bool_]:
    """For each character of the joined texts, whether it is under an unknown token or under none.

    Whitespace is not lost, since it still parts the words. Nor is a mark that joined the letter
    before it, or a character that decoding restores.
    """
    text = "".join(texts)
    dropped = cover(cuts, slice(None), len(text)) == 0
    places = np.flatnonzero(dropped)
    points, which = np.unique(code_points(text)[places], return_inverse=True)
    matters = [not (c.isspace() or joins_previous(c)) for c in map(chr, points.tolist())]
    dropped[places] = np.array(matters, np.bool_)[which]
    if dropped.any():
        decoded = tokenizer.backend.decode(cuts.rows())
        differs = [back != sent for back, sent in zip(decoded, texts, strict=True)]
        dropped &= np.repeat(differs, [*map(len, texts)])
    return dropped | (cover(cuts, cuts.status == Status.LOST, len(text)) > 0)


def cover(cuts: Cuts, chosen: NDArray[np.bool_] | slice, length: int) -> NDArray[np.int64]:
    """For each character, how many of the chosen tokens lie over it."""
    opened = np.bincount(cuts.starts[chosen], minlength=length + 1)
    closed = np.bincount(cuts.ends[chosen], minlength=length + 1)
    return np.cumsum(opened - closed)[:length]


class LossFinder:
    """Encodes texts, and works out offsets, which are slow, only where text may have been lost."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        definition = tokenizer.definition
        self.unknown = definition.vocab.get(definition.model.unknown or "", -1)
        """The id of the unknown token, or -1."""
        self._keeps_all = keeps_every_character(definition)
        self._fates = np.full(0 if self._keeps_all else CODE_POINTS, _UNTRIED, np.int8)

    def encode(self, texts: list[str]) -> tuple[Ids, NDArray[np.int64]]:
        """The ids of one block, and where the lost characters are in the joined texts."""
        if self._keeps_all or not self._has_lossy_character("".join(texts)):
            found = self._tokenizer.ids_of_block(texts)
            if self.unknown not in found.ids:
                return found, np.zeros(0, np.int64)
        cuts = self._tokenizer.cut(texts)
        lost = np.flatnonzero(lost_characters(self._tokenizer, texts, cuts))
        return Ids(cuts.ids.astype(np.int32), cuts.lengths), lost

    def _has_lossy_character(self, text: str) -> bool:
        """A dropped character leaves no trace in the ids, so each is tried by itself, once."""
        points = code_points(text)
        fates = self._fates[points]
        if len(untried := np.unique(points[fates == _UNTRIED])):
            alone = [*map(chr, untried.tolist())]
            lost = lost_characters(self._tokenizer, alone, self._tokenizer.cut(alone))
            self._fates[untried] = np.where(lost, _LOST, _KEPT)
            fates = self._fates[points]
        return _LOST in fates


def keeps_every_character(definition: Definition) -> bool:
    """Whether it has a token for every byte, and no step that could remove text."""
    model = definition.model
    needed = byte_level.ALPHABET if definition.is_byte_level else BYTE_TOKENS
    spells = definition.is_byte_level or model.byte_fallback
    before = [*steps.flattened(definition.normalizer), *steps.flattened(definition.pre_tokenizer)]
    return spells and all(map(model.vocab.__contains__, needed)) and all(map(_keeps_text, before))


def _keeps_text(step: steps.Step) -> bool:
    if step["type"] == "Split":
        return step["behavior"] != "Removed"
    return bool(step["content"]) if step["type"] == "Replace" else step["type"] in _KEEPING_STEPS
