"""Text as an array of code points, and the script that a character belongs to."""

import numpy as np
import regex
from numpy.typing import NDArray

_SCRIPTS = (
    "Han Latin Hiragana Katakana Hangul Cyrillic Greek Arabic Hebrew Devanagari Bengali Tamil "
    "Telugu Thai Lao Khmer Myanmar Tibetan Ethiopic Georgian Armenian Mongolian"
)
_SCRIPT = regex.compile(
    "|".join(rf"(?P<{name}>\p{{{name}}})" for name in _SCRIPTS.split())
    + r"|(?P<Whitespace>\s)|(?P<Digits>\p{N})|(?P<Punctuation>[\p{P}\p{S}])|(?P<Other>.)"
)
SCRIPT_NAMES = tuple(_SCRIPT.groupindex)


def code_points(text: str) -> NDArray[np.int32]:
    return np.frombuffer(text.encode("utf-32-le"), np.int32)


def text_of(points: NDArray[np.integer]) -> str:
    return points.astype("<i4").tobytes().decode("utf-32-le")


def script_of(character: str) -> str:
    """The name in SCRIPT_NAMES of the script or class that a character belongs to."""
    return str(_SCRIPT.match(character).lastgroup)
