"""Token files in set shares: the largest mix of the sources that repeats no document.

How much of a source fits is known only once all are encoded. So the ids wait in a temporary file,
and are then thinned out evenly, with whole documents taken from all over each source.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import IO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus.sources import Shares, fractions_of
from tokenizer_core.formats.corpus_encoding import Block
from tokenizer_core.tokenizer.encoding import Ids

_COLUMNS = ("document_ids", "held", "closes", "ends", "rendered")
_Side = tuple[str, bool]
"""A source, and whether this is its held-out part."""


@dataclass
class _Quota:
    """Chooses the documents of one side of one source, as they pass in order."""

    wanted: float
    total: int
    seen: int = 0
    kept: int = 0
    room: float = 0
    """The tokens that the current document may still add."""

    def start(self, length: int, is_in_pieces: bool) -> None:
        self.seen += length
        lacking = self.wanted - self.kept
        is_due = self.kept + length / 2 <= self.wanted * self.seen / self.total
        is_needed = self.total - self.seen < lacking
        self.room = 0
        if is_in_pieces and (is_due or is_needed):
            self.room = min(length, lacking)
        elif is_due or (is_needed and length < 2 * lacking):
            self.room = length


class TokenMix:
    def __init__(
        self, file: IO[bytes], shares: Shares, end: int, sources_of: Callable[[Block], list[str]]
    ) -> None:
        self._file = file
        self._shares = shares
        self._end = end
        self._sources_of = sources_of
        self._blocks = 0
        self._totals: Counter[_Side] = Counter()
        self._long: Counter[tuple[int, bool]] = Counter()
        """The tokens of each document that has several pieces, by its id and its side."""

    def add(self, block: Block) -> None:
        for source, id_, held, length, closes in self._pieces_of(block):
            self._totals[source, held] += length
            if not closes or (id_, held) in self._long:
                self._long[id_, held] += length
        arrays: list[ArrayLike] = [
            block.ids.ids,
            block.ids.lengths,
            *(getattr(block, name) for name in _COLUMNS),
        ]
        for array in arrays:
            np.save(self._file, array)
        np.save(self._file, [block.characters, block.lost])
        self._blocks += 1

    def mixed(self) -> Iterator[Block]:
        """The blocks again, without what the shares have no room for."""
        quotas = self._quotas()
        is_open: dict[_Side, bool] = {}
        self._file.seek(0)
        for _ in range(self._blocks):
            ids = Ids(np.load(self._file), np.load(self._file))
            columns = {name: np.load(self._file) for name in _COLUMNS}
            characters, lost = np.load(self._file).tolist()
            block = Block(ids=ids, characters=characters, lost=lost, **columns)
            kept = []
            cut = []
            for source, id_, is_held, length, is_last in self._pieces_of(block):
                quota = quotas[side := (source, is_held)]
                if not is_open.get(side):
                    quota.start(self._long.get((id_, is_held), length), not is_last)
                is_open[side] = not is_last
                kept.append(quota.room > 0)
                if kept[-1]:
                    quota.kept += length
                    quota.room -= length
                cut.append(kept[-1] and quota.room <= 0 and not is_last)
            yield self._chosen(block, np.array(kept), np.array(cut))
        for (source, is_held), quota in quotas.items():
            if quota.wanted and not (is_held or quota.kept):
                raise InputError(
                    "The shares leave room for {room:,} tokens of {name}, which is less than one "
                    "of its documents. Raise its share, or add text to the other sources.",
                    room=quota.wanted,
                    name=repr(source),
                )

    def totals(self) -> dict[str, int]:
        """All the tokens of each source."""
        sources = dict.fromkeys(source for source, _ in self._totals)
        return {name: self._totals[name, False] + self._totals[name, True] for name in sources}

    def _quotas(self) -> dict[_Side, _Quota]:
        """The training side gets the shares. A held-out side is thinned at the same rate."""
        sizes = {source: size for (source, held), size in self._totals.items() if not held and size}
        fractions = fractions_of(self._shares, sizes)
        largest = min(sizes[name] / share for name, share in fractions.items() if share)
        rates = {name: largest * share / sizes[name] for name, share in fractions.items()}
        return {
            side: _Quota(round(rates.get(side[0], 0) * size), size or 1)
            for side, size in self._totals.items()
        }

    def _pieces_of(self, block: Block) -> Iterator[tuple[str, int, bool, int, bool]]:
        columns = (block.document_ids, block.held, block.ids.lengths, block.closes)
        return zip(self._sources_of(block), *(each.tolist() for each in columns), strict=True)

    def _chosen(self, block: Block, kept: NDArray[np.bool_], cut: NDArray[np.bool_]) -> Block:
        """A text that is `cut` short gets its end token there."""
        cut = cut[kept]
        lengths = block.ids.lengths[kept]
        ids = block.ids.ids[np.repeat(kept, block.ids.lengths)]
        return replace(
            block,
            ids=Ids(np.insert(ids, np.cumsum(lengths)[cut], self._end), lengths + cut),
            document_ids=block.document_ids[kept],
            held=block.held[kept],
            closes=block.closes[kept] | cut,
            ends=block.ends[kept] | cut,
            rendered=block.rendered[kept],
        )
