"""Cutting a stream into lists of about one size. It imports nothing, so a reader starts fast."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batches(items: Iterable[T], size_of: Callable[[T], int], enough: int) -> Iterator[list[T]]:
    """Group items into lists, each closed as soon as its total size reaches `enough`."""
    batch = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= enough:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch
