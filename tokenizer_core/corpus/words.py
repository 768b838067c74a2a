"""jieba's word cuts, made by the much faster rjieba and corrected where the two differ."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tokenizer_core.errors import InputError

# rjieba joins these Han characters into words; jieba leaves each alone.
_BEYOND_JIEBA = re.compile("([\u3400-\u4dbf\u9fd6-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f])")
# With the HMM on, rjieba keeps Node.js and GPT-4o whole; jieba cuts them by the second pattern.
_JOINED_ASCII = re.compile(r"[._\-](?<=[a-zA-Z0-9].)[a-zA-Z0-9]")
_JIEBA_ASCII = re.compile(r"([a-zA-Z0-9]+(?:\.\d+)?%?)")
_DICTIONARY_LINE = re.compile(r"(.+?)(?:[ \t]+([0-9]+))?(?:[ \t]+[a-z]+)?")
_MAX_FREQUENCY = 10**12


@dataclass(frozen=True)
class UserWord:
    word: str
    frequency: int | None = None
    """None lets jieba choose one that keeps the word whole; 0 removes the word."""


def parse_dictionary(lines: Iterable[str]) -> tuple[UserWord, ...]:
    """jieba's format: a word a line, then perhaps a frequency and a part of speech."""
    words = []
    for number, line in enumerate(lines, 1):
        if entry := _DICTIONARY_LINE.fullmatch(line.strip()):
            if entry[2] and (len(entry[2]) > 13 or int(entry[2]) > _MAX_FREQUENCY):
                raise InputError(
                    "Line {line} of the user dictionary has a frequency above {limit:,}. Lower it.",
                    line=number,
                    limit=_MAX_FREQUENCY,
                )
            words.append(UserWord(entry[1], int(entry[2]) if entry[2] else None))
    return tuple(words)


def private_jieba(dictionary: Sequence[UserWord] = ()) -> Any:
    """A jieba that shares no state with any other, and neither reads nor writes jieba.cache."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import jieba

    cutter = jieba.Tokenizer()
    cutter.FREQ, cutter.total = cutter.gen_pfdict(cutter.get_dict_file())
    cutter.initialized = True
    for entry in dictionary:
        if entry.frequency == 0:
            # add_word(word, 0) would also forbid the word to every other jieba in the process.
            cutter.FREQ[entry.word] = 0
        else:
            cutter.add_word(entry.word, entry.frequency)
    return cutter


class WordCutter:
    """cut("我爱北京天安门") is ["我", "爱", "北京", "天安门"]. The words join up to the text."""

    def __init__(self, dictionary: Sequence[UserWord] = (), hmm: bool = True) -> None:
        import rjieba

        self._hmm = hmm
        self._removed = {entry.word for entry in dictionary if entry.frequency == 0}
        self._jieba = None
        # The module's own instance is already built, and nothing here ever changes it.
        self._fast: Any = rjieba.Jieba() if dictionary else rjieba
        if dictionary:
            self._copy_dictionary(dictionary)

    def _copy_dictionary(self, dictionary: Sequence[UserWord]) -> None:
        reference, plain = private_jieba(dictionary), private_jieba()
        if self._removed:  # rjieba cannot forget a word.
            self._jieba = reference
            return
        total = plain.total
        for word in dict.fromkeys(entry.word for entry in dictionary):
            self._fast.add_word(word, reference.FREQ[word], None)
            total += reference.FREQ[word] - plain.FREQ.get(word, 0)
        # jieba counts a replaced word's old frequency in its total; a word that no text can
        # match carries that surplus.
        self._fast.add_word("\0", reference.total - total, None)

    def cut(self, text: str) -> list[str]:
        if self._jieba:
            words = self._jieba.lcut(text, HMM=self._hmm)
            return [p for w in words for p in (w if self._is_forbidden(w) else [w])]
        if _BEYOND_JIEBA.search(text):
            return [word for part in _BEYOND_JIEBA.split(text) for word in self._cut_fast(part)]
        return self._cut_fast(text)

    def _is_forbidden(self, word: str) -> bool:
        """jieba breaks up a removed word only where its HMM, which reads Han alone, made it."""
        return word in self._removed and not word.isascii()

    def _cut_fast(self, text: str) -> list[str]:
        words: list[str] = self._fast.cut(text, self._hmm)
        if not (self._hmm and _JOINED_ASCII.search(text)):
            return words
        corrected: list[str] = []
        for word in words:
            if len(word) > 2 and _JOINED_ASCII.search(word) and not self._fast.has_word(word):
                corrected += filter(None, _JIEBA_ASCII.split(word))
            else:
                corrected.append(word)
        return corrected


@lru_cache(maxsize=4)
def word_cutter(dictionary: tuple[UserWord, ...], hmm: bool) -> WordCutter:
    return WordCutter(dictionary, hmm)
