"""The one pass over the training documents that serves every kind."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from tokenizer_core.corpus.chunks import ChunkCounter, ChunkTable
from tokenizer_core.corpus.text_rules import TextRules
from tokenizer_core.corpus.words import WordCutter


@dataclass(frozen=True)
class Counts:
    characters: int
    chunks: ChunkTable
    words: Counter[str]
    """Empty unless a cutter was given."""


def count(documents: Iterable[str], rules: TextRules, cutter: WordCutter | None) -> Counts:
    chunks = ChunkCounter()
    words: Counter[str] = Counter()
    characters = 0
    for document in documents:
        characters += len(document)
        for text in rules.split(rules.normalize(document))[::2]:
            chunks.add(text)
            if cutter:
                words.update(cutter.cut(text))
    return Counts(characters, chunks.table(), words)
