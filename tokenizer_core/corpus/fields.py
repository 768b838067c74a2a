"""Which fields of a record hold its text, and taking that text out."""

import os
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, groupby, islice
from operator import itemgetter
from os.path import commonprefix
from typing import Any

from tokenizer_core.base.errors import InputError, say
from tokenizer_core.base.processes import batches
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.charset import NotTextError
from tokenizer_core.corpus.records import (
    BARE,
    PROSE_WORDS,
    InBatches,
    Record,
    RecordBatch,
    flatten,
    is_punctuated,
    mean_words,
    names_other,
    names_text,
    names_user_turn,
    record_batches,
    words_in,
)
from tokenizer_core.corpus.report import FileReport

_SAMPLE_RECORDS = 1000
_SAMPLE_CHARS = 2_000_000
_JUDGED_VALUES = 200
_PLACEHOLDER_TIMES = 10
_LIST_MARK = re.compile(r"\[\*?\]|\.\*(?=\.|$)")
_LEGAL_NAME = re.compile("licen[cs]e|copyright|disclaimer|许可|版权|声明", re.IGNORECASE)

_NUMBERS = {int, float, bool, type(None)}

SURROGATE = re.compile("[\ud800-\udfff]")


def texts_of(
    records: Iterable[Record],
    asked: Sequence[str],
    report: FileReport,
    language_fields: Sequence[str] = (),
    file_start: Iterable[Record] | None = None,
) -> Iterator[tuple[str, list[str]]]:
    """One text a record, in lists, each with the language that its records name, if any.

    The fields are chosen by the first records of `file_start`, or else by the first of these.
    """
    batches = record_batches(records)
    if file_start is None:
        first: list[RecordBatch] = []
        choice = FieldChoice(InBatches(_kept_in(first, batches)), asked, report)
        batches = chain(first, batches)
    else:
        choice = FieldChoice(file_start, asked, report)
    try:
        for lines, values in batches:
            at_once = len(values) > 1 and not language_fields
            texts = texts_by_column(values, choice) if at_once else None
            if texts is not None and not _has_surrogates("".join(texts)):
                _report_empty(lines, texts, report)
                yield "", texts if all(texts) else list(filter(None, texts))
                continue
            each = zip(lines, values, strict=True)
            found = [_text_of(record, choice, report, language_fields) for record in each]
            _report_empty(lines, [text for _, text in found], report)
            for language, alike in groupby(filter(itemgetter(1), found), itemgetter(0)):
                yield language, [text for _, text in alike]
    finally:
        choice.add_to_report()


def _report_empty(lines: Sequence[int], texts: Sequence[str], report: FileReport) -> None:
    if not all(texts):
        for line in (line for line, text in zip(lines, texts, strict=True) if not text):
            report.skip(line, say("no text in the chosen fields"))


def _kept_in(kept: list[RecordBatch], batches: Iterable[RecordBatch]) -> Iterator[RecordBatch]:
    for batch in batches:
        kept.append(batch)
        yield batch


class FieldChoice:
    """The first records decide. A field that they lack, or hold empty, is judged as it turns up."""

    def __init__(self, records: Iterable[Record], asked: Sequence[str], report: FileReport) -> None:
        self._asked = asked
        self._report = report
        columns = _columns(records, report.name)
        chosen = {p for p in columns if _is_asked(p, asked)} if asked else _prose_fields(columns)
        self.taken = {path: path in chosen for path in columns}
        self._judged = {path for path in columns if columns[path]}
        doubtful = [p for p in columns if p not in chosen and mean_words(columns[p]) > 2.5]
        if doubtful and chosen and not asked:
            listed = SURROGATE.sub("\ufffd", ", ".join(doubtful[:10]))
            report.note(
                say(
                    "Left out as labels, though they hold words: {fields} ({arg[text_fields]}).",
                    fields=listed,
                )
            )

    def is_open(self, path: str) -> bool:
        """Whether a later value may still have this field taken."""
        return not (self.taken.get(path) or path in self._judged)

    def meet(self, path: str, value: str) -> None:
        if self.is_open(path) and (path in self.taken or len(self.taken) < limits.MAX_FIELDS):
            asked = self._asked
            self.taken[path] = _is_asked(path, asked) if asked else _is_prose(path, [value], ())

    def add_to_report(self) -> None:
        names = {SURROGATE.sub("\ufffd", path): keep for path, keep in self.taken.items()}
        for path, keep in names.items():
            group = self._report.fields if keep else self._report.other_fields
            if path not in group:
                group.append(path)


def _text_of(
    record: Record, choice: FieldChoice, report: FileReport, language_fields: Sequence[str]
) -> tuple[str, str]:
    """The record's language and its text. Either can be empty."""
    leaves = flatten(record[1], report.name, record[0])
    for path, value in leaves:
        choice.meet(path, value)
    text = "\n".join([value for path, value in leaves if choice.taken.get(path) and value.strip()])
    if _has_surrogates(text):
        report.note(say("Halves of characters (lone surrogates) were dropped."))
        text = SURROGATE.sub("", text)
        text = text if text.strip() else ""
    return _language_in(leaves, language_fields) if language_fields else "", text


def _language_in(leaves: list[tuple[str, str]], names: Sequence[str]) -> str:
    for path, value in leaves:
        if value.strip() and {path.casefold(), path.rpartition(".")[2].casefold()} & {*names}:
            return SURROGATE.sub("", value.strip()[:40])
    return ""


def _has_surrogates(text: str) -> bool:
    try:
        text.encode("utf-16")  # Far faster than a search, and than UTF-8.
    except UnicodeEncodeError:
        return True
    return False


def no_such_field(file: str, present: Sequence[str], asked: Sequence[str]) -> NotTextError:
    listed = ", ".join(present[:30]) + (", ..." if len(present) > 30 else "")
    if asked:
        return NotTextError(
            "{file} has no field {asked}. It has: {fields}. Choose one of these "
            "({arg[text_fields]}).",
            file=file,
            asked=", ".join(map(repr, asked)),
            fields=listed,
        )
    return NotTextError(
        "{file} has no field that looks like prose. It has: {fields}. If one of these is the text, "
        "choose it ({arg[text_fields]}).",
        file=file,
        fields=listed,
    )


def unmatched(asked: Sequence[str], fields: Sequence[str]) -> list[str]:
    """The names in `asked` that select none of `fields`."""
    return [name for name in asked if not any(_is_asked(path, [name]) for path in fields)]


def _columns(records: Iterable[Record], file: str) -> dict[str, list[str]]:
    """For each field of the first records, the values that it is judged by."""

    def size_of(leaves: list[tuple[str, str]]) -> int:
        return sum(len(value) + 20 for _, value in leaves)

    flat = (flatten(value, file, line) for line, value in islice(records, _SAMPLE_RECORDS))
    columns: dict[str, list[str]] = {}
    for leaves in next(batches(flat, size_of, _SAMPLE_CHARS), []):
        for path, value in leaves:
            values = columns.setdefault(path, [])
            if value.strip():
                values.append(value)
    return {path: _judged(values) for path, values in columns.items()}


def _judged(values: list[str]) -> list[str]:
    """A sample from all over a column. Among sentences, a placeholder such as "none" is a blank."""
    repeated = (value for value, times in Counter(values).items() if times >= _PLACEHOLDER_TIMES)
    placeholders = {value for value in repeated if words_in(value) < PROSE_WORDS}
    filled = _sample([value for value in values if value not in placeholders])
    are_sentences = len(set(filled)) >= 4 and mean_words(filled) >= PROSE_WORDS
    return filled if are_sentences or not placeholders else _sample(values)


def _sample(values: list[str]) -> list[str]:
    return random.Random(0).sample(values, min(len(values), _JUDGED_VALUES))


def _is_asked(path: str, asked: Sequence[str]) -> bool:
    """A name selects its field and all below it, and may start at the key that holds the list."""
    path = path.strip().casefold()
    for name in asked:
        name = _LIST_MARK.sub("", name).strip().casefold()
        if path == name or path.startswith(f"{name}.") or name.endswith(f".{path}"):
            return True
    return False


def _prose_fields(columns: dict[str, list[str]]) -> set[str]:
    chosen = {path for path, values in columns.items() if _is_prose(path, values, columns)}
    if chosen:
        return chosen
    # A list of names or search terms has no sentences, and is a corpus all the same.
    words = {path: mean_words(values) for path, values in columns.items()}
    wordy = [path for path in columns if words[path] >= 1 and not names_other(path)]
    varied = [path for path in wordy if not _is_boilerplate(columns[path])]
    sentences = [path for path in wordy if words[path] >= PROSE_WORDS]
    best = max(sentences or varied or wordy, key=words.__getitem__, default=None)
    return set() if best is None else {best}


def _is_boilerplate(values: Sequence[str]) -> bool:
    """Whether these are labels, which repeat, or notices that differ only at their ends."""
    if len(values) < 4:
        return False
    shared = len(commonprefix(values))  # noqa: RUF071 (these are not paths)
    notice = shared >= 15 and mean_words([value[shared:] for value in values]) < 2.5
    return notice or len(set(values)) <= len(values) / 2


def _is_prose(path: str, values: Sequence[str], paths: Iterable[str]) -> bool:
    """In doubt a field is taken: a stray place name harms a corpus less than lost sentences."""
    words = mean_words(values)
    if not words or (_LEGAL_NAME.search(path) and _is_boilerplate(values)):
        return False
    punctuated = sum(map(is_punctuated, values)) >= 0.3 * len(values)
    if names_text(path) or (words >= 2 and names_user_turn(path, paths)):
        return words >= 2 or punctuated or not _is_boilerplate(values)
    if _is_boilerplate(values):
        # A premise or a passage may stand in several rows. A licence is one of a few for all.
        few = max(1, min(5, len(values) / 2.5), len(values) / 20)
        return punctuated and words >= PROSE_WORDS and few < len(set(values)) < len(values)
    if names_other(path):
        return words >= (PROSE_WORDS if punctuated else 4 * PROSE_WORDS)
    return punctuated or (words > 2.5 and not _are_keywords(values))


def _are_keywords(values: Sequence[str]) -> bool:
    """Lists of short terms with commas between them."""
    terms = [term for value in values for term in value.split(",")]
    return len(terms) >= 2 * len(values) and mean_words(terms) < 3


class _NeedsEachRecordError(Exception):
    """A field has yet to be judged, or a value is unusual."""


def texts_by_column(values: list[Any], choice: FieldChoice) -> list[str] | None:
    """A text for each value, empty where it has none; or None if they must be read one by one."""
    try:
        return _texts(values, "", 0, choice) or [""] * len(values)
    except _NeedsEachRecordError:
        return None


def _texts(values: list[Any], path: str, depth: int, choice: FieldChoice) -> list[str]:
    """An empty list if no field at or below `path` is taken."""
    if depth > limits.MAX_JSON_DEPTH:
        raise _NeedsEachRecordError
    types = set(map(type, values))
    if types.isdisjoint((dict, list, tuple)):
        return _leaves(values, types, path or BARE, choice) if values else []
    if types == {list}:
        inner = _texts(list(chain.from_iterable(values)), path, depth + 1, choice)
        items = iter(inner)
        return inner and ["\n".join(filter(None, islice(items, len(value)))) for value in values]
    if types == {dict} and (columns := _column_values(values)) is not None:
        prefix = path and f"{path}."
        found = (_texts(column, prefix + key, depth + 1, choice) for key, column in columns.items())
        taken = list(filter(None, found))
        if len(taken) < 2:
            return taken[0] if taken else []
        if len(set(map(tuple, values))) == 1:  # The keys come in one order too.
            return ["\n".join(filter(None, row)) for row in zip(*taken, strict=True)]
    if tuple in types:
        raise _NeedsEachRecordError
    return _texts_by_shape(values, path, depth, choice)


def _column_values(records: list[dict[str, Any]]) -> dict[str, list[Any]] | None:
    """None unless all have the same keys."""
    if sum(map(len, records)) == len(records) * len(records[0]):
        with suppress(KeyError):
            return {key: list(map(itemgetter(key), records)) for key in records[0]}
    return None


def _texts_by_shape(values: list[Any], path: str, depth: int, choice: FieldChoice) -> list[str]:
    groups: dict[object, list[int]] = {}
    for place, value in enumerate(values):
        groups.setdefault(tuple(value) if type(value) is dict else type(value), []).append(place)
    texts = [""] * len(values)
    for places in groups.values():
        found = _texts([values[place] for place in places], path, depth, choice)
        for place, text in zip(places, found, strict=False):
            texts[place] = text
    return texts


def _leaves(values: list[Any], types: set[type], path: str, choice: FieldChoice) -> list[str]:
    if path not in choice.taken or (choice.is_open(path) and not {*values} <= {"", None}):
        raise _NeedsEachRecordError
    if not choice.taken[path]:
        return []
    if types != {str}:
        if not types <= {str, *_NUMBERS}:
            raise _NeedsEachRecordError
        values = ["" if value is None else str(value) for value in values]
    texts = values.copy()
    for place in compress(range(len(texts)), map(str.isspace, texts)):
        texts[place] = ""
    return texts


def checked_text(text: str) -> str:
    if not isinstance(text, str):
        raise _not_a_string(text)
    try:
        text.encode("utf-16")  # Far faster than a search.
    except UnicodeEncodeError as error:
        raise InputError(
            "The text has half a character (a lone surrogate) at position {position}. Remove it, "
            "or check that the text is UTF-8.",
            position=error.start,
        ) from None
    return text


def _not_a_string(value: object) -> InputError:
    name = type(value).__name__
    if value is None or name in ("float", "NAType"):  # As pandas gives an empty cell.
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
