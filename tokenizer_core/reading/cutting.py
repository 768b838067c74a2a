"""Running text to documents of whole lines."""

import re
from collections.abc import Iterable, Iterator

from tokenizer_core.base.errors import say
from tokenizer_core.reading.report import FileReport

DOCUMENT_CHARS = 2000
LONG_LINE_CHARS = 20_000
SMALL_CORPUS_CHARS = 1_000_000

_LINE_ENDS = re.compile(r"\n+")
_BREAKS = (re.compile(r"[。！？]+[”’」』）]*|[.!?](?= )"), re.compile(r"[，；、]|\S(?=\s)"))


class Passage(str):
    """A document that was cut from running text, and knows from which."""

    start: int
    """The place at which its file starts, which all the passages of that file share."""


def passage(text: str, start: int) -> Passage:
    document = Passage(text)
    document.start = start
    return document


def document_length(corpus_chars: int) -> int:
    """Shorter in a small corpus, so that a tenth of its documents is still a fair sample."""
    return max(1, min(corpus_chars, SMALL_CORPUS_CHARS) * DOCUMENT_CHARS // SMALL_CORPUS_CHARS)


def cut_documents(blocks: Iterable[str], length: int, report: FileReport) -> Iterator[str]:
    """The documents join up to exactly the text, and do not depend on where its blocks end."""
    blocks = iter(blocks)
    text = ""
    start = 0
    in_long_line = False
    while True:
        while len(text) - start <= LONG_LINE_CHARS and (block := next(blocks, None)) is not None:
            text = text[start:] + block
            start = 0
        if start == len(text):
            return
        goal = start + length
        horizon = start + (2 * DOCUMENT_CHARS if in_long_line else LONG_LINE_CHARS)
        end = _line_end(text, start, goal, horizon)
        if not end and not in_long_line:
            report.note(say("Lines over {limit:,} characters were cut up.", limit=LONG_LINE_CHARS))
        in_long_line = not end
        end = end or _sentence_end(text, goal)
        yield text[start:end]
        start = end


def _line_end(text: str, start: int, goal: int, horizon: int) -> int:
    """The first line end from `goal` to `horizon`, or else the last before `goal`, or else 0."""
    newline = text.find("\n", goal - 1, horizon)  # Far faster than a search by pattern.
    if newline >= 0 and (line_ends := _LINE_ENDS.match(text, newline, horizon)):
        return line_ends.end()
    if horizon > len(text):
        return len(text)
    return text.rfind("\n", start, goal) + 1


def _sentence_end(text: str, goal: int) -> int:
    for pattern in _BREAKS:
        if found := pattern.search(text, goal, goal + DOCUMENT_CHARS):
            return found.end()
    return goal
