"""Documents: their ids, the batches that they travel in, and how running text is cut into them."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, repeat
from operator import itemgetter

from xxhash import xxh3_64_intdigest

from tokenizer_core.base.batches import batches
from tokenizer_core.base.errors import InputError, say
from tokenizer_core.corpus.report import FileReport

Document = tuple[int, str, str, str]
"""The id, text, source and language of one document. It is a plain tuple for speed."""

RANKS = 2**64
LEAST_LENGTH = 20
"""In a memory budget, a shorter document counts as this long, for its Python objects."""

BATCH_CHARS = 1 << 16
DOCUMENT_CHARS = 2000
LONG_LINE_CHARS = 20_000
SMALL_CORPUS_CHARS = 1_000_000

_LINE_ENDS = re.compile(r"\n+")
_BREAKS = (re.compile(r"[。！？]+[”’」』）]*|[.!?](?= )"), re.compile(r"[，；、]|\S(?=\s)"))


@dataclass(frozen=True, slots=True)
class Batch:
    """Documents that have the same source and the same language."""

    ids: Sequence[int]
    """A document's id gives its order in the corpus, and is the same in every process."""
    texts: Sequence[str]
    source: str = ""
    """The name of its source, or an empty string if that is not known."""
    language: str = ""
    """An empty string unless the corpus is read by language."""
    file_id: int | None = None
    """None if each text is a whole record or file. Otherwise the texts were cut from running
    text, and all batches of that file have the same number here."""

    @property
    def size(self) -> int:
        """The number of characters, plus an allowance for the Python objects of each document."""
        return sum(map(len, self.texts)) + LEAST_LENGTH * len(self.texts)

    def documents(self) -> Iterator[Document]:
        return zip(self.ids, self.texts, repeat(self.source), repeat(self.language))


def batched(documents: Iterable[Document]) -> Iterator[Batch]:
    """Gather consecutive documents of the same source and language into batches."""
    for (source, language), alike in groupby(documents, itemgetter(2, 3)):
        for some in batches(alike, size_of, BATCH_CHARS):
            yield Batch([each[0] for each in some], [each[1] for each in some], source, language)


def unbatched(some: Iterable[Batch]) -> Iterator[Document]:
    return chain.from_iterable(map(Batch.documents, some))


def size_of(document: Document) -> int:
    return max(len(document[1]), LEAST_LENGTH)


def texts_in(some: Iterable[Batch]) -> Iterator[str]:
    return chain.from_iterable(batch.texts for batch in some)


def by_language(some: Iterable[Batch]) -> dict[str, list[str]]:
    """Group the texts by their language, in the order in which the languages first appear."""
    groups: dict[str, list[str]] = {}
    for batch in some:
        groups.setdefault(batch.language, []).extend(batch.texts)
    return groups


def first_id(file_split: int) -> int:
    """The id of a file split's first document.

    Each split has its own range of ids, so a worker needs no count of the documents before it.
    """
    return file_split << 36


def rank_of(document_id: int, seed: int) -> int:
    """A seeded random number below RANKS, by which documents are sampled.

    It is a hash of the id. A hash of the text would keep or drop all copies of a line together.
    """
    return xxh3_64_intdigest(document_id.to_bytes(8), seed)


def blocks_of(documents: Iterable[str], characters: int) -> Iterator[list[str]]:
    """Group whole documents into lists of about that many characters."""
    return batches(documents, lambda document: max(len(document), LEAST_LENGTH), characters)


def first_of(documents: Iterable[str], characters: int = 1_000_000) -> list[str]:
    """The first documents, up to about that many characters. The rest is not read."""
    return next(blocks_of(documents, characters), [])


def checked_text(text: str) -> str:
    """Return a caller's text, or refuse it if it is not a string that can be encoded."""
    if not isinstance(text, str):
        raise _not_a_string(text)
    try:
        text.encode("utf-16")  # This finds a surrogate far faster than a regex does.
    except UnicodeEncodeError as error:
        raise InputError(
            "The text has half a character (a lone surrogate) at position {position}. Remove it, "
            "or check that the text is UTF-8.",
            position=error.start,
        ) from None
    return text


def _not_a_string(value: object) -> InputError:
    name = type(value).__name__
    if value is None or name in ("float", "NAType"):  # pandas gives these for an empty cell.
        fix = say('Leave out the missing values, as with df["text"].dropna().')
    elif isinstance(value, os.PathLike):
        fix = say("To read files, pass Corpus(paths).")
    elif hasattr(value, "as_py"):
        fix = say('Convert the column first, as with table["text"].to_pylist().')
    else:
        fix = say('Pass one string for each document, such as [row["text"] for row in rows].')
    return InputError(
        "Each text must be a string, but one is of type {type}. {fix}", type=name, fix=fix
    )


def document_length(corpus_chars: int) -> int:
    """How long the documents that are cut from running text should be.

    They are shorter in a small corpus, so that a tenth of them is still a fair sample.
    """
    return max(1, min(corpus_chars, SMALL_CORPUS_CHARS) * DOCUMENT_CHARS // SMALL_CORPUS_CHARS)


def cut_documents(blocks: Iterable[str], length: int, report: FileReport) -> Iterator[str]:
    """Cut running text into documents of whole lines, each about `length` characters long.

    The documents join up to exactly the text, and do not depend on where its blocks end.
    """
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
    newline = text.find("\n", goal - 1, horizon)  # This is far faster than a regex.
    if newline >= 0 and (line_ends := _LINE_ENDS.match(text, newline, horizon)):
        return line_ends.end()
    if horizon > len(text):
        return len(text)
    return text.rfind("\n", start, goal) + 1


def _sentence_end(text: str, goal: int) -> int:
    """The first sentence end soon after `goal`, or else a clause or word end, or else `goal`."""
    for pattern in _BREAKS:
        if found := pattern.search(text, goal, goal + DOCUMENT_CHARS):
            return found.end()
    return goal
