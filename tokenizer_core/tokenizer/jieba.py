"""Word segmentation that gives exactly jieba's words, from its dictionary and HMM, but faster."""

import math
import re
import threading
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenizer_core import native
from tokenizer_core.base.errors import InputError
from tokenizer_core.base.unicode import code_points
from tokenizer_core.native.words import FIRST_HAN, LAST_HAN, STATES, Hmm

_CAN_MATCH = re.compile(r"[\u4e00-\u9fd5a-zA-Z0-9+#&._%\-]+")
"""jieba looks words up only within runs of these characters."""
_IMPOSSIBLE = -3.14e100  # jieba's log probability of what its model never saw.
_BUILDING = threading.Lock()
_DICTIONARY_LINE = re.compile(r"(.+?)(?:[ \t]+([0-9]+))?(?:[ \t]+[a-z]+)?")
_MAX_FREQUENCY = 10**12


@dataclass(frozen=True)
class UserWord:
    word: str
    frequency: int | None = None
    """With None, jieba chooses a frequency that keeps the word whole. 0 removes the word."""


def parse_dictionary(lines: Iterable[str]) -> tuple[UserWord, ...]:
    """Read jieba's format: on each line a word, an optional frequency and an optional tag."""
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


def without_effect(dictionary: Iterable[UserWord]) -> list[str]:
    """List the words that jieba can never match, such as those with a space in them."""
    words = (entry.word for entry in dictionary if entry.frequency != 0)
    return [word for word in words if len(word) > 1 and not _CAN_MATCH.fullmatch(word)]


def private_jieba(dictionary: Sequence[UserWord] = ()) -> Any:
    """Return a jieba tokenizer that shares no state and does not touch jieba.cache."""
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


def _jieba_file(name: str) -> Path:
    """Locate a file of jieba without importing it, which takes longer than segmenting a novel."""
    spec = find_spec("jieba")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent / name


def dictionary_file() -> Path:
    """Return jieba's own dictionary, whose lines have a word, its frequency and its tag."""
    return _jieba_file("dict.txt")


def _jieba_table(name: str) -> dict[str, Any]:
    """Read a table of jieba's HMM. Importing its module would import all of jieba."""
    names: dict[str, Any] = {}
    code = SourceFileLoader(name, str(_jieba_file(f"finalseg/{name}.py"))).get_code(name)
    assert code is not None
    exec(code, names)
    return names["P"]


@cache
def _hmm() -> Hmm:
    start, moves, emits = map(_jieba_table, ("prob_start", "prob_trans", "prob_emit"))
    emission = np.full((0x10000, len(STATES)), _IMPOSSIBLE)
    for column, state in enumerate(STATES):
        emission[code_points("".join(emits[state])), column] = list(emits[state].values())
    transition = [[moves[old].get(new, _IMPOSSIBLE) for new in STATES] for old in STATES]
    first = [start[state] for state in STATES]
    return Hmm(np.array(first), np.array(transition), emission[FIRST_HAN : LAST_HAN + 1].copy())


class WordSegmenter:
    """Splits text into words with our kernel, as `jieba.cut` does."""

    def __init__(self, dictionary: Sequence[UserWord] = (), hmm: bool = True) -> None:
        lines = dictionary_file().read_text("utf-8").rstrip("\n") + "\n"
        added = []
        if dictionary:
            # jieba itself chooses the frequencies that the user left out.
            reference = private_jieba(dictionary)
            added = [entry.word for entry in dictionary if _CAN_MATCH.fullmatch(entry.word)]
            lines += "".join(f"{word} {reference.FREQ[word]}\n" for word in added)
        slots = 1 << (750_000 + 2 * sum(map(len, added))).bit_length()
        self._trie, total = native.words.build_trie(code_points(lines), slots)
        self._log_total = math.log(reference.total if dictionary else total)
        self._hmm = _hmm()
        self._use_hmm = hmm

    def ends(
        self, points: NDArray[np.int32], bounds: NDArray[np.int64] | None = None
    ) -> NDArray[np.bool_]:
        """Tell for each code point whether a word ends with it.

        If `points` holds several texts, `bounds` has the index at which each starts, and the end.
        """
        bounds = np.array([0, len(points)]) if bounds is None else bounds
        return native.words.word_ends(
            self._trie, self._log_total, self._hmm, self._use_hmm, points, bounds
        )

    def knows(self, word: str) -> bool:
        """Whether the word is in the dictionary."""
        if not _CAN_MATCH.fullmatch(word):
            return False
        return bool(native.words.has_word(self._trie, code_points(word)))

    def cut(self, text: str) -> list[str]:
        """Return the words, which join up to the text: "我爱北京" gives 我, 爱 and 北京."""
        bounds = (np.flatnonzero(self.ends(code_points(text))) + 1).tolist()
        return [text[start:end] for start, end in pairwise([0, *bounds])]


_cached_cutter = lru_cache(maxsize=4)(WordSegmenter)


def word_segmenter(dictionary: tuple[UserWord, ...], hmm: bool) -> WordSegmenter:
    """Return a cached cutter. Threads can share it, because it never changes once it is built."""
    with _BUILDING:
        return _cached_cutter(dictionary, hmm)
