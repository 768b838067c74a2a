"""JSON and JSON Lines, read one record at a time so that a file can have any size.

ijson is not used. It refuses NaN, raw tabs in strings and trailing commas, which real corpora have.
It also spoils strings with a lone surrogate, and gives no line numbers.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from tokenizer_core.base.errors import InputError, say
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.charset import record_too_large, whole_lines
from tokenizer_core.corpus.contents import OpenFile, Records
from tokenizer_core.corpus.records import InBatches, Record, RecordBatch, too_deep
from tokenizer_core.corpus.report import FileReport

_OPENS_JSON = re.compile(r'\s*(\[\s*)*(\{\s*("(?:[^"\\]|\\.){0,500}"\s*:|\})|\[\s*("|\]\s*$))')
_OPENS_DEEP = re.compile(r"\s*\[{50}")
_PREAMBLE = re.compile(r"(\s*(//|```json).*\n)+")

_WHOLE_OBJECT_CHARS = 1 << 21
"""A longer object is a wrapper around records, and is read key by key."""
_WRAPPER_DEPTH = 4

# The decoder is lenient, since a raw tab or line break in a string is common and unambiguous.
_DECODER = json.JSONDecoder(strict=False)
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_TOO_LONG = object()


def read_json(file: OpenFile) -> Records | None:
    head = file.head
    lines = file.first_lines()
    if not file.is_continuation and (bare := _without_preamble(head)):
        head = bare
        lines = bare.split("\n")[: len(lines)]
    name = file.asked_format or find_format(head, lines)
    if not name:
        return None
    if head != file.head:
        file.report.note(say("The comment or fence above the JSON was left out."))
    text = chain([head], file.decoded)
    if name == "json":
        return Records(name, [document_records(text, file.report)])
    return Records(name, [InBatches(line_batches(text, file.report))])


def find_format(head: str, lines: Sequence[str]) -> str | None:
    """Return "jsonl", "json", or None for other text. `lines` are the complete lines of `head`."""
    filled = [line for line in lines if line.strip()][:100]
    records = sum(map(_is_record, filled))
    if len(filled) > 1 and records >= len(filled) / 2 and filled[0].strip() not in ("[", "{"):
        # Lines of dialogue in straight quotes are JSON strings only by accident.
        unquoted = sum(line.lstrip()[0] != '"' for line in filled)
        in_array = filled[-1].rstrip().endswith(",")
        if not in_array and (unquoted or records == len(filled)):
            return "jsonl" if unquoted >= records / 2 or not unquoted else None
    if not (_OPENS_JSON.match(head) or _OPENS_DEEP.match(head)):
        return None
    if len(filled) > 1 and _is_record(filled[0]):
        return "jsonl" if filled[1].lstrip()[0] in "{[" else None
    return "json" if _goes_on_as_json(head.strip()) else None


def _goes_on_as_json(head: str) -> bool:
    """False for Markdown under JSON front matter, and for a line of dialogue in brackets."""
    try:
        end = _DECODER.raw_decode(head)[1]
    except json.JSONDecodeError as error:
        return (
            error.pos > 200 or "Unterminated" in error.msg or bool(re.search(r'":|",', head[:400]))
        )
    except (ValueError, RecursionError):
        return True
    return head[end:].lstrip()[:1] in ("", "{", "[", ",", "`")


def _without_preamble(head: str) -> str | None:
    """Blank out the comments or the Markdown fence above JSON. Return None if there are none."""
    preamble = _PREAMBLE.match(head)
    if not preamble or not _OPENS_JSON.match(head, preamble.end()):
        return None
    rest = head[preamble.end() :]
    return None if re.search(r"\n```\s*\S", rest) else "\n" * preamble[0].count("\n") + rest


def _is_record(line: str) -> bool:
    try:
        value = _DECODER.decode(line.strip("\ufeff"))
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict | str) or (isinstance(value, list) and _text_length(value) > 0)


# JSON Lines


def line_batches(blocks: Iterable[str], report: FileReport) -> Iterator[RecordBatch]:
    """Parse JSON Lines a block at a time. An invalid line is skipped and reported."""
    first = 1
    for block in whole_lines(blocks, report.name):
        body = block.removesuffix("\n")
        items = body.replace("\n", ",\n")
        numbers = range(first, first + 1 + len(items) - len(body))
        first = numbers.stop
        # Parsing a whole block in one call is fast. Strict parsing lets no string span two lines.
        try:
            values = json.loads(f"[{items}]")
        except (ValueError, RecursionError):
            values = []
        if len(values) == len(numbers):
            yield numbers, values
        elif records := list(_each_line(zip(numbers, body.split("\n"), strict=True), report)):
            yield [number for number, _ in records], [value for _, value in records]


def _each_line(lines: Iterable[tuple[int, str]], report: FileReport) -> Iterator[Record]:
    for number, line in lines:
        if line := line.strip().removeprefix("\ufeff"):
            try:
                yield number, _DECODER.decode(line.removesuffix(","))
            except ValueError:
                report.skip(number, say("not valid JSON"))
            except RecursionError:
                raise too_deep(report.name, number) from None


# JSON documents


def document_records(blocks: Iterable[str], report: FileReport) -> Iterator[Record]:
    """Yield the records of an array, of the arrays in an object, or of concatenated values."""
    cursor = _Cursor(iter(blocks), report.name)
    while cursor.peek() not in ("", "`"):
        yield from _walk(cursor, report, "", 0)
        cursor.accept(",")
    while cursor.accept("`"):  # The end of a Markdown fence.
        pass
    if cursor.peek():
        raise cursor.invalid()


def _walk(cursor: _Cursor, report: FileReport, key: str, depth: int) -> Iterator[Record]:
    """Yield the records in the next value, which is stored under `key`."""
    if cursor.accept("["):
        while not cursor.accept("]"):
            line = cursor.line
            yield line, _under_key(cursor.value(), key)
            cursor.end_of_item("]")
        return
    line = cursor.line
    if cursor.peek() != "{" or depth >= _WRAPPER_DEPTH:
        yield line, _under_key(cursor.value(), "")
    elif (whole := cursor.small_value(_WHOLE_OBJECT_CHARS)) is not None:
        yield from ((line, record) for record in _unwrap(whole, key, report))
    else:
        cursor.accept("{")
        while not cursor.accept("}"):
            name = str(cursor.value())
            if not cursor.accept(":"):
                raise cursor.invalid()
            yield from _walk(cursor, report, name, depth + 1)
            cursor.end_of_item("}")


def _unwrap(value: dict[str, Any], key: str, report: FileReport, depth: int = 0) -> Iterator[Any]:
    """Yield the records in an object.

    For example, {"version": 2, "data": [a, b]} gives a and b, and {"title": a, "text": b} is one
    record.
    """
    if (items := _as_list(value)) is not None:
        yield from (_under_key(item, key) for item in items)
        return
    lengths = {name: _text_length(item) for name, item in value.items()}
    lists = {name: found for name, item in value.items() if (found := _as_list(item))}
    longest = max(lengths, key=lengths.__getitem__, default="")
    if lists and sum(lengths[name] for name in lists) >= sum(lengths.values()) / 2:
        in_columns = len({*map(len, lists.values())}) == 1 and not any(
            isinstance(items[0], dict) for items in lists.values()
        )
        if in_columns:  # pandas writes a table in this way.
            for row in zip(*lists.values(), strict=True):
                yield dict(zip(lists, row, strict=True))
        else:
            yield from (_under_key(item, name) for name, items in lists.items() for item in items)
        taken = set(lists)
    elif (
        isinstance(value.get(longest), dict)
        and lengths[longest] >= 0.8 * sum(lengths.values())
        and depth < _WRAPPER_DEPTH
    ):
        yield from _unwrap(value[longest], longest, report, depth + 1)
        taken = {longest}
    else:
        yield value
        return
    if beside := [name for name in value if lengths[name] and name not in taken]:
        names = ", ".join(beside[:10]).encode(errors="replace").decode()
        if len(report.notes) < 10:
            report.note(say("Keys beside the list of records were left out: {keys}.", keys=names))


def _as_list(value: Any) -> list[Any] | None:
    """The items of a list, or of an object whose keys are ids. Other values give None."""
    if isinstance(value, dict) and value:
        items = list(value.values())
        numbered = all(key[-1:].isdigit() for key in value)
        alike = all(isinstance(item, dict) and item.keys() == items[0].keys() for item in items)
        columns = alike and all(key.isdigit() for key in items[0])
        if numbered or len(items) > 50 or (alike and len(items) > 1 and not columns):
            return items
    return value if isinstance(value, list) else None


def _under_key(value: Any, key: str) -> Any:
    """Wrap a record that is not an object, with its list's key as the field name."""
    return value if isinstance(value, dict) or not key else {key: value}


def _text_length(value: Any, depth: int = 0) -> int:
    """The characters of text in a value."""
    if isinstance(value, dict | list) and depth < limits.MAX_DEPTH:
        items = value.values() if isinstance(value, dict) else value
        return sum(_text_length(item, depth + 1) for item in items)
    return len(value) if isinstance(value, str) else 0


class _Cursor:
    """A position in a stream of JSON. It finds where values start, and `json` parses them."""

    def __init__(self, blocks: Iterator[str], file: str) -> None:
        self._blocks = blocks
        self._file = file
        self._text = ""
        self._at = 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is not whitespace, or "" at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._move_to(len(self._text))
            if not self._grow():
                return ""
        self._move_to(found.start())
        return found[0]

    def accept(self, mark: str) -> bool:
        """Step over `mark` if it comes next."""
        found = self.peek() == mark
        self._at += found
        return found

    def end_of_item(self, closer: str) -> None:
        if not self.accept(",") and self.peek() != closer:
            raise self.invalid()

    def value(self) -> Any:
        if (value := self._parse(limits.MAX_RECORD_CHARS)) is _TOO_LONG:
            raise record_too_large(self._file, self.line)
        return value

    def small_value(self, limit: int) -> Any:
        """Read the next value. If it is longer than about `limit`, return None and do not move."""
        value = self._parse(limit)
        return None if value is _TOO_LONG else value

    def invalid(self, position: int | None = None) -> InputError:
        return InputError(
            "{file}, line {line}: this is not valid JSON, or the file was cut short. Fix that "
            "line, export the file again, or read it as text ({arg[format=text]}).",
            file=self._file,
            line=self.line + self._text.count("\n", self._at, position or self._at),
        )

    def _parse(self, limit: int) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                may_go_on = error.pos > len(self._text) - 16 or "Unterminated" in error.msg
                if may_go_on and len(self._text) - self._at > limit:
                    return _TOO_LONG
                if not (may_go_on and self._grow()):
                    raise self.invalid(error.pos) from None
            except ValueError:  # An integer of thousands of digits.
                raise self.invalid() from None
            except RecursionError:
                raise too_deep(self._file, self.line) from None
            else:
                # A number near the end of the buffer may go on in the next block.
                length = end - self._at
                if len(self._text) - end > 2 or not self._grow():
                    self._move_to(self._at + length)
                    return value

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._at, position)
        self._at = position

    def _grow(self) -> bool:
        """Double the unread part of the buffer, so that retrying a long value takes linear time."""
        parts = [self._text[self._at :]]
        added = 0
        wanted = min(len(parts[0]), limits.MAX_RECORD_CHARS - len(parts[0]))
        for block in self._blocks:
            parts.append(block)
            added += len(block)
            if added > wanted:
                break
        if added:
            self._text = "".join(parts)
            self._at = 0
        return added > 0
