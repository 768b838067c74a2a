"""A document's place in its corpus, which every process works out alike, and draws by place."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from xxhash import xxh3_64_intdigest

Placed = tuple[int, str]
RANKS = 2**64
LEAST_LENGTH = 20
"""What a shorter document counts as, where text is held: its Python objects take as much."""


def first_place(section: int) -> int:
    """Places rise through a corpus, and a section's do not depend on the sections before it."""
    return section << 36


def rank_of(place: int, seed: int) -> int:
    """As good as random, below RANKS. By content, all copies of a line would share one fate."""
    return xxh3_64_intdigest(place.to_bytes(8), seed)


def placed_blocks(documents: Iterable[Placed], characters: int) -> Iterator[list[Placed]]:
    block, size = [], 0
    for placed in documents:
        block.append(placed)
        if (size := size + max(len(placed[1]), LEAST_LENGTH)) >= characters:
            yield block
            block, size = [], 0
    if block:
        yield block


def blocks_of(documents: Iterable[str], characters: int) -> Iterator[list[str]]:
    """Whole documents, in lists of about that many characters."""
    for block in placed_blocks(enumerate(documents), characters):
        yield [document for _, document in block]


def first_of(documents: Iterable[str], characters: int = 1_000_000) -> list[str]:
    """As much of a test text of any size as a check or an example needs."""
    return next(blocks_of(documents, characters), [])
