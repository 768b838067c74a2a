"""CSV and TSV: splitting them into rows, and telling them from prose."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from tokenizer_core.corpus import limits
from tokenizer_core.corpus.charset import lines_of
from tokenizer_core.corpus.contents import OpenFile, Records
from tokenizer_core.corpus.files import COMPRESSED
from tokenizer_core.corpus.records import (
    SAMPLE_ROWS,
    TITLE_ROWS,
    Row,
    column,
    filled,
    find_layout,
    is_punctuated,
    mean_words,
    names_other,
    names_text,
    records_of,
    usual_width,
)

_SEPARATORS = "\t,;|"
_LONG_SEPARATOR = re.compile(r"[_!|#@$%^&+~:=*]{2,9}|<sep>|<SEP>")
_NO_SEPARATOR = re.compile(r"([_!=*+&$~])\1*")
"""Runs such as ** and == are emphasis, rules or operators, and never separators."""
_TABLE_NAME = re.compile(rf"\.[ct]sv{COMPRESSED}$", re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_CHARS))


def read_csv(file: OpenFile) -> Records | None:
    first_lines = file.first_lines()
    expected = file.expects_records or bool(file.asked_format)
    separator = find_separator(first_lines, file.raw.name, expected)
    if not (separator or file.asked_format):
        return None
    separator = separator or ","
    lines = lines_of(file.text(), file.report.name)
    rows = rows_of(lines, separator, is_padded(first_lines, separator))
    name = "tsv" if separator == "\t" else "csv"
    return Records(name, [records_of(rows, file.report, separator)])


def rows_of(lines: Iterable[str], separator: str, padded: bool = False) -> Iterator[Row]:
    """Split lines into rows. An unclosed quote is text, and does not swallow the rows after it."""
    if len(separator) > 1:  # Writers choose a long separator so that no cell needs quotes.
        for number, line in enumerate(lines, 1):
            yield number, [cell.strip(" ") for cell in line.split(separator)]
        return
    source = iter(lines)
    consumed: list[str] = []  # The lines of the row that is being read.
    returned: deque[str] = deque()  # The lines that a stray quote took, to be read again.

    def feed() -> Iterator[str]:
        while (line := returned.popleft() if returned else next(source, None)) is not None:
            consumed.append(line)
            yield line + "\n"

    number = 1
    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=separator, strict=True, skipinitialspace=padded
            ):
                if len(consumed) > 1 and _are_rows(consumed, separator, len(cells)):
                    raise csv.Error
                yield number, cells
                number += len(consumed)
                consumed.clear()
            return
        except csv.Error:
            yield number, consumed[0].split(separator)
            number += 1
            returned.extendleft(reversed(consumed[1:]))
            consumed.clear()


def _are_rows(lines: Sequence[str], separator: str, width: int) -> bool:
    """Whether each line of what looked like one quoted TSV row is a whole row itself."""
    return separator == "\t" and width > 1 and all(line.count("\t") == width - 1 for line in lines)


def is_padded(lines: Sequence[str], separator: str) -> bool:
    """Whether a space follows every separator, as in "id, text". Such spaces are stripped."""
    rows = (cells for _, cells in rows_of(lines, separator) if filled(cells) > 1)
    return all(row[1].startswith(" ") for row in islice(rows, SAMPLE_ROWS))


# Finding the separator


def find_separator(lines: Sequence[str], name: str, expected: bool) -> str | None:
    """The separator, or None if these first lines are not a table.

    In a doubtful case, a name such as a.csv or `expected` decides for a table. csv.Sniffer is not
    used: it finds a separator in any prose with commas, and none under a title.
    """
    named = bool(_TABLE_NAME.search(name))
    if (mark := _long_separator(lines)) and _score(lines, mark, named or expected):
        return mark
    scores = {mark: _score(lines, mark, named or expected) for mark in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores["\t"] >= 0.95 and scores[best] <= 2:  # With no header, prefer tabs to commas.
        return "\t"
    if scores[best]:
        return best
    return "," if _is_one_column(lines, named) else None


def _long_separator(lines: Sequence[str]) -> str | None:
    """A mark such as _!_ or ||| that most lines hold."""
    sample = list(filter(str.strip, lines[:SAMPLE_ROWS]))
    marks = Counter(
        mark
        for line in sample
        for mark in dict.fromkeys(_LONG_SEPARATOR.findall(line))
        if (mark == mark[::-1] or mark[0] == "<") and not _NO_SEPARATOR.fullmatch(mark)
    )
    return next((mark for mark, count in marks.most_common(1) if count > len(sample) / 2), None)


def _sample(lines: Sequence[str], separator: str) -> list[list[str]]:
    rows = rows_of(lines, separator, is_padded(lines, separator))
    return list(islice((cells for _, cells in rows if filled(cells)), SAMPLE_ROWS))


def _score(lines: Sequence[str], separator: str, expected: bool) -> float:
    """Score how regular a table the separator makes. The score is 0 if it makes no table."""
    if not any(separator in line for line in lines):
        return 0
    rows = _sample(lines, separator)
    # Most prose is ruled out here, before the slow work of judging cells.
    least = (0.5 if expected else 0.9) * (len(rows) - TITLE_ROWS - 1)
    if not rows or sum(len(row) > 1 for row in rows) < least:
        return 0
    layout = find_layout(rows)
    first = rows[layout.start]
    body = rows[layout.start + layout.has_header :]
    if not body:
        return 1 if expected and layout.has_header and len(first) > 1 else 0
    width = len(first) if layout.has_header else usual_width(body)
    even = [row for row in body if len(row) == width]
    columns = [column(even, index) for index in range(width)]
    is_markdown = separator == "|" and width > 0 and not columns[0] and not columns[-1]
    if width < 2 or is_markdown:
        return 0
    regular = len(even) / len(body)
    wide = sum(len(row) >= width for row in body) / len(body)
    # Indented prose fills only one column, and so does code whose lines end in a semicolon.
    has_columns = sum(len(values) > len(even) / 2 for values in columns) > 1
    has_header = layout.has_header and filled(first) > 1
    if has_header and (expected or _names_columns(first, has_columns)):
        return 2 + regular if wide >= (0.5 if expected else 0.9) else 0
    if not has_columns or layout.start > len(body):
        return 0
    if expected and wide >= 0.95 and all(row[0].strip().isdigit() for row in body):
        return 1 + regular
    if regular < (0.8 if expected else 0.95):
        return 0
    # Prose has a space after each comma. A table with no header has a column of ids or labels.
    spaced = sum(f"{separator} " in line for line in lines) > sum(map(bool, lines)) / 2
    words = [mean_words(values) for values in columns if values]
    has_key = min(words) == 0 or any(map(_is_label_column, columns))
    if expected:
        return regular if separator != "," or has_key or not (spaced or _are_sentences(even)) else 0
    if len(even) < 3 or max(words) < 2:
        return 0
    return regular if separator not in (",", ";", "|") or (has_key and not spaced) else 0


def _names_columns(header: Sequence[str], has_columns: bool) -> bool:
    known = any(names_text(cell) or names_other(cell) for cell in header)
    plain = all(cell.strip().isidentifier() for cell in header if cell)
    return known or (plain and has_columns)


def _is_label_column(values: Sequence[str]) -> bool:
    return len(set(values)) <= len(values) / 2 and 0 < mean_words(values) < 3


def _are_sentences(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the commas stand inside sentences that end in the last cell."""
    inside = sum(is_punctuated(row[-1]) and row[0][-1:].isalpha() for row in rows)
    return inside > len(rows) / 2


def _is_one_column(lines: Sequence[str], named: bool) -> bool:
    rows = _sample(lines, ",")
    if len(rows) < 2 or not named or rows[0][0].startswith("# "):
        return False
    layout = find_layout([[",".join(row)] for row in rows])
    return layout.has_header or all(len(row) == 1 for row in rows)
