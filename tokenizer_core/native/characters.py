"""The classes and widths of characters, and the limits that kernels and their callers share."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

CODE_POINTS = 0x110000
MAX_PRETOKEN = 64
"""The most characters in a pre-token, and so in a token."""
HAN_WIDTH = 6
"""The width of a Han character: a measure of how much it says. Kana and Thai letters have less."""
CLAUSE_WIDTH = 5 * HAN_WIDTH
"""A run of unspaced text that is at least this wide is a clause, not a word or an idiom."""
PASSAGE_WIDTH = 9 * HAN_WIDTH
"""Text of this width counts as a duplicate when it recurs, even inside different clauses."""

UNSEEN, SEPARATOR, HAN, LETTER, MARK, DIGIT, SPACE, OTHER = range(8)


class ClassTable:
    """The class of each code point, filled in on demand.

    Classifying all of Unicode in advance would take longer than counting a novel.
    """

    def __init__(self, classify: Callable[[NDArray[np.int32]], ArrayLike]) -> None:
        self._classify = classify
        self._classes = np.zeros(CODE_POINTS, np.uint8)

    def covering(self, text: NDArray[np.int32]) -> NDArray[np.uint8]:
        """The classes by code point, with none of those in `text` left UNSEEN."""
        unseen = np.unique(text[self._classes.take(text) == UNSEEN])
        if len(unseen):
            self._classes[unseen] = self._classify(unseen)
        return self._classes
