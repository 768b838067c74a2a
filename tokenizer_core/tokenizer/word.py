"""A vocabulary of jieba words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, groupby

import numpy as np
import tokenizers

from tokenizer_core.corpus.text_rules import TextRules
from tokenizer_core.corpus.words import UserWord, word_cutter
from tokenizer_core.tokenizer.base import BYTE_TOKENS, Tokenizer, byte_values
from tokenizer_core.tokenizer.cuts import Cuts, Status


@dataclass(frozen=True)
class WordModel:
    """Ids run through the special tokens, the symbols, the bytes (with fallback) and the words."""

    specials: tuple[str, ...]
    roles: dict[str, str]
    rules: TextRules
    fallback: bool
    hmm: bool
    dictionary: tuple[UserWord, ...]
    words: tuple[str, ...]


class WordTokenizer(Tokenizer):
    def __init__(self, model: WordModel) -> None:
        self.model = model
        self.name = self.kind = "word"
        self.special_tokens = model.roles
        bytes_ = BYTE_TOKENS if model.fallback else ()
        self._tokens = [*model.specials, *model.rules.symbols, *bytes_, *model.words]
        self.vocab_size = len(self._tokens)
        self._ids = {token: id_ for id_, token in enumerate(self._tokens)}
        self._text_ids = {word: self._ids[word] for word in (*model.rules.symbols, *model.words)}
        self._byte_ids = [self._ids[token] for token in bytes_]
        self._byte_values = byte_values(self.vocab_size, self._byte_ids)
        self._unknown = self._ids[model.roles["unk"]]
        # One token a normalised character: its offsets lead back to the original text.
        self._aligner = tokenizers.Tokenizer(tokenizers.models.BPE({"?": 0}, [], unk_token="?"))
        self._aligner.normalizer = model.rules.normalizer

    def _cut(self, texts: Sequence[str]) -> Cuts:
        missing: list[str] = []
        spelled: list[bool] = []
        encoded = [self._encode(text, spelled, missing) for text in texts]
        ids, offsets = [ids for ids, _ in encoded], [offsets for _, offsets in encoded]
        cuts = Cuts.of(texts, ids, offsets, self._byte_values, self._unknown)
        cuts.status[np.array(spelled, bool)] = Status.SPELLED
        return replace(cuts, units=missing)

    def _ids_of(self, texts: Sequence[str]) -> np.ndarray:
        @cache
        def ids_of_word(word: str) -> list[int]:
            if word in self._text_ids or not self.model.fallback:
                return [self._text_ids.get(word, self._unknown)]
            return [id_ for character in word for id_ in self._spell(character)]

        words = chain.from_iterable(map(self._words, map(self.model.rules.normalize, texts)))
        return np.fromiter(chain.from_iterable(map(ids_of_word, words)), np.int64)

    def _encode(
        self, text: str, spelled: list[bool], missing: list[str]
    ) -> tuple[list[int], list[tuple[int, int]]]:
        normalized = self.model.rules.normalize(text)
        ids, offsets, start = [], [], 0
        for word in self._words(normalized):
            id_ = self._text_ids.get(word)
            if id_ is None:
                missing.append(word)
            if id_ is not None or not self.model.fallback:
                ids.append(self._unknown if id_ is None else id_)
                offsets.append((start, start := start + len(word)))
                spelled.append(False)
                continue
            for character in word:
                spelling = self._spell(character)
                ids += spelling
                offsets += [(start, start := start + 1)] * len(spelling)
                spelled += [True] * len(spelling)
        if normalized != text:
            places = self._aligner.encode(text).offsets
            offsets = [(places[start][0], places[end - 1][1]) for start, end in offsets]
        return ids, offsets

    def _words(self, text: str) -> list[str]:
        cutter = word_cutter(self.model.dictionary, self.model.hmm)
        words = []
        for place, part in enumerate(self.model.rules.split(text)):
            words += [part] if place % 2 else cutter.cut(part)
        return words

    def _spell(self, character: str) -> list[int]:
        if character in self._text_ids:
            return [self._text_ids[character]]
        return [self._byte_ids[value] for value in character.encode()]

    def _decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        values = {id_: value for value, id_ in enumerate(self._byte_ids)}
        return [
            "".join(
                bytes(map(values.__getitem__, run)).decode(errors="replace")
                if is_byte
                else "".join(map(self._tokens.__getitem__, run))
                for is_byte, run in groupby(row, values.__contains__)
            )
            for row in rows
        ]

    def _token(self, id_: int) -> str:
        return self._tokens[id_]

    def _id(self, token: str) -> int:
        return self._ids[token]
