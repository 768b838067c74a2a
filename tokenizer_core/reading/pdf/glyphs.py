"""The characters of a page, and where PDFium says that each is printed."""

import ctypes
import math
import re
from collections.abc import Iterable
from functools import partial
from typing import Any

ERASED = "\0"
"""Stands in for a character that was taken out, so that the others keep their indexes."""
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_USUAL_SIZE = 10.0


class Glyphs:
    """A call to PDFium costs as much as reading a character does, so callers ask about few."""

    def __init__(self, layer: Any) -> None:
        from pypdfium2 import raw

        self._raw = raw
        self._page = layer.raw
        self._x = ctypes.c_double()
        self._y = ctypes.c_double()
        self._box = raw.FS_RECTF()
        self._matrix = raw.FS_MATRIX()
        # ctypes would make these again for each call.
        self._to_x = ctypes.byref(self._x)
        self._to_y = ctypes.byref(self._y)
        self._to_box = ctypes.byref(self._box)
        self._to_matrix = ctypes.byref(self._matrix)
        text = layer.get_text_range(errors="surrogatepass")
        count = layer.count_chars()
        self.text: str = text if len(text) == count else _ASTRAL.sub(_surrogates, text)
        """In UTF-16 code units, as PDFium counts."""
        # PDFium leaves some control characters out of the text, but not out of its indexes.
        shifted = partial(raw.FPDFText_GetCharIndexFromTextIndex, self._page)
        self._index = int if len(self.text) == count else shifted

    def erase(self, indexes: Iterable[int]) -> None:
        if indexes := list(indexes):
            characters = list(self.text)
            for index in indexes:
                characters[index] = ERASED
            self.text = "".join(characters)

    def origin(self, index: int) -> tuple[float, float]:
        self._raw.FPDFText_GetCharOrigin(self._page, self._index(index), self._to_x, self._to_y)
        return self._x.value, self._y.value

    def box(self, index: int) -> Any:
        """Has `left`, `right`, `top` and `bottom`, which the next call overwrites."""
        self._raw.FPDFText_GetLooseCharBox(self._page, self._index(index), self._to_box)
        return self._box

    def size(self, index: int) -> float:
        """The font size as it is printed. TeX's bitmap fonts state none that makes sense."""
        index = self._index(index)
        matrix = self._matrix
        self._raw.FPDFText_GetMatrix(self._page, index, self._to_matrix)
        size = abs(self._raw.FPDFText_GetFontSize(self._page, index))
        size *= math.hypot(matrix.c, matrix.d)
        return size if size > 1.5 else _USUAL_SIZE

    def count_runs(self) -> int:
        """How many stretches of the text are drawn by one text object each."""
        return int(self._raw.FPDFText_CountRects(self._page, 0, -1))

    def is_generated(self, index: int) -> bool:
        """Whether PDFium made this space up from a gap between two glyphs."""
        return self._raw.FPDFText_IsGenerated(self._page, self._index(index)) == 1

    def is_hyphen(self, index: int) -> bool:
        return self._raw.FPDFText_IsHyphen(self._page, self._index(index)) == 1

    def is_unmapped(self, index: int) -> bool:
        """Whether the font names no character for the glyph, so that its code stands instead."""
        return self._raw.FPDFText_HasUnicodeMapError(self._page, self._index(index)) == 1


def _surrogates(match: re.Match[str]) -> str:
    high, low = divmod(ord(match[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)
