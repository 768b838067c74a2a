"""Choosing the fields of a record that hold its text, and taking that text out.

A field is named by its path, such as "messages.content".
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, compress, islice
from operator import itemgetter
from os.path import commonprefix
from typing import Any

from tokenizer_core.base.batches import batches
from tokenizer_core.base.errors import say
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.charset import NotTextError
from tokenizer_core.corpus.conversations import LIST_KEYS, as_conversation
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

Texts = tuple[list[str], list[str]]
"""Some texts, and for each the language that its record names, or an empty string."""


def texts_of(
    records: Iterable[Record],
    asked: Sequence[str],
    report: FileReport,
    language_fields: Sequence[str] = (),
    file_start: Iterable[Record] | None = None,
    with_conversations: bool = False,
) -> Iterator[Texts]:
    """Yield one text for each record that has any, and report the other records as skipped.

    The fields are those in `asked`. If there are none, they are chosen by the first records of
    `file_start`, or else by the first of `records`. With `with_conversations`, the text of a record
    that is one is a `Conversation`, unless fields within it were asked for.
    """
    if isinstance(records, InBatches):
        record_batches = iter(records.batches)
    else:
        record_batches = (([line], [value]) for line, value in records)
    first: list[RecordBatch] = []
    if file_start is None:
        file_start = InBatches(_saved_to(first, record_batches))
    choice = _FieldChoice(file_start, asked, language_fields, report)
    with_conversations &= set(asked) <= set(LIST_KEYS)
    try:
        for lines, values in chain(first, record_batches):
            found = _by_column(values, choice) if len(values) > 1 else None
            texts, languages = found or _by_record(lines, values, choice, report)
            if with_conversations:
                texts = list(map(as_conversation, texts, values))
            if not all(texts):
                for line in (line for line, text in zip(lines, texts, strict=True) if not text):
                    report.skip(line, say("no text in the chosen fields"))
                languages = list(compress(languages, texts))
                texts = list(filter(None, texts))
            yield texts, languages
    finally:
        choice.add_to_report()


def _saved_to(saved: list[RecordBatch], some: Iterable[RecordBatch]) -> Iterator[RecordBatch]:
    for batch in some:
        saved.append(batch)
        yield batch


def check_fields(report: FileReport, asked: Sequence[str]) -> None:
    """Once a file has been read, refuse it if it has fields but none was taken as text."""
    if report.other_fields and not report.fields:
        raise no_such_field(report.name, report.other_fields, asked)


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


# Choosing the fields


class _FieldChoice:
    """Which fields hold the text, and which the language.

    The first records decide. A field that is missing or empty in them is judged when it appears.
    """

    def __init__(
        self,
        records: Iterable[Record],
        asked: Sequence[str],
        language_fields: Sequence[str],
        report: FileReport,
    ) -> None:
        self._asked = asked
        self.language_fields = frozenset(language_fields)
        self._report = report
        columns = _sampled_columns(records, report.name)
        chosen = {p for p in columns if _is_asked(p, asked)} if asked else _prose_fields(columns)
        self.taken = {path: path in chosen for path in columns}
        """For each field that has been seen, whether it is a text field."""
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

    def is_undecided(self, path: str) -> bool:
        """Whether a later value can still make this a text field."""
        return not (self.taken.get(path) or path in self._judged)

    def judge(self, path: str, value: str) -> None:
        """Decide an undecided field by one value."""
        if path in self.taken or len(self.taken) < limits.MAX_FIELDS:
            asked = self._asked
            self.taken[path] = _is_asked(path, asked) if asked else _is_prose(path, [value], ())

    def is_language(self, path: str) -> bool:
        path = path.casefold()
        return path in self.language_fields or path.rpartition(".")[2] in self.language_fields

    def add_to_report(self) -> None:
        names = {SURROGATE.sub("\ufffd", path): keep for path, keep in self.taken.items()}
        for path, keep in names.items():
            group = self._report.fields if keep else self._report.other_fields
            if path not in group:
                group.append(path)


def _sampled_columns(records: Iterable[Record], file: str) -> dict[str, list[str]]:
    """For each field of the first records, a sample of its values."""

    def size_of(leaves: list[tuple[str, str]]) -> int:
        return sum(len(value) + 20 for _, value in leaves)

    flat = (flatten(value, file, line) for line, value in islice(records, _SAMPLE_RECORDS))
    columns: dict[str, list[str]] = {}
    for leaves in next(batches(flat, size_of, _SAMPLE_CHARS), []):
        for path, value in leaves:
            values = columns.setdefault(path, [])
            if value.strip():
                values.append(value)
    return {path: _values_to_judge(values) for path, values in columns.items()}


def _values_to_judge(values: list[str]) -> list[str]:
    """Sample a column. If it holds sentences, placeholders such as "none" are left out."""
    repeated = (value for value, times in Counter(values).items() if times >= _PLACEHOLDER_TIMES)
    placeholders = {value for value in repeated if words_in(value) < PROSE_WORDS}
    filled = _sample([value for value in values if value not in placeholders])
    are_sentences = len(set(filled)) >= 4 and mean_words(filled) >= PROSE_WORDS
    return filled if are_sentences or not placeholders else _sample(values)


def _sample(values: list[str]) -> list[str]:
    return random.Random(0).sample(values, min(len(values), _JUDGED_VALUES))


def _is_asked(path: str, asked: Sequence[str]) -> bool:
    """Whether a name in `asked` selects this field.

    A name selects its field and all fields below it. It may also start with the key under which the
    list of records is kept, as "data.text" does.
    """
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
    # A list of names or search terms has no sentences, but is still a corpus.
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
    """Whether a field holds text. In doubt it does: stray labels harm less than lost sentences."""
    words = mean_words(values)
    if not words or (_LEGAL_NAME.search(path) and _is_boilerplate(values)):
        return False
    punctuated = sum(map(is_punctuated, values)) >= 0.3 * len(values)
    if names_text(path) or (words >= 2 and names_user_turn(path, paths)):
        return words >= 2 or punctuated or not _is_boilerplate(values)
    if _is_boilerplate(values):
        # A premise or a passage may recur in several rows, but a licence has only a few values.
        few = max(1, min(5, len(values) / 2.5), len(values) / 20)
        return punctuated and words >= PROSE_WORDS and few < len(set(values)) < len(values)
    if names_other(path):
        return words >= (PROSE_WORDS if punctuated else 4 * PROSE_WORDS)
    return punctuated or (words > 2.5 and not _are_keywords(values))


def _are_keywords(values: Sequence[str]) -> bool:
    """Whether the values are lists of short terms with commas between them."""
    terms = [term for value in values for term in value.split(",")]
    return len(terms) >= 2 * len(values) and mean_words(terms) < 3


# Taking the text out


def _by_record(
    lines: Sequence[int], values: list[Any], choice: _FieldChoice, report: FileReport
) -> Texts:
    """Take the text and the language of each record in turn. This works for any record."""
    texts = []
    languages = []
    for line, record in zip(lines, values, strict=True):
        parts = []
        language = ""
        for path, value in flatten(record, report.name, line):
            if choice.is_undecided(path):
                choice.judge(path, value)
            if choice.taken.get(path) and value.strip():
                parts.append(value)
            if choice.language_fields and not language and choice.is_language(path):
                language = value.strip()
        text = "\n".join(parts)
        if _has_surrogates(text):
            report.note(say("Halves of characters (lone surrogates) were dropped."))
            text = SURROGATE.sub("", text)
            text = text if text.strip() else ""
        texts.append(text)
        languages.append(language and _language_label(language))
    return texts, languages


def _language_label(value: str) -> str:
    return SURROGATE.sub("", value.strip()[:40])


def _has_surrogates(text: str) -> bool:
    try:
        text.encode("utf-16")  # This is far faster than a regex, or than encoding to UTF-8.
    except UnicodeEncodeError:
        return True
    return False


def _by_column(values: list[Any], choice: _FieldChoice) -> Texts | None:
    """Give what `_by_record` gives, several times as fast; or None if the records need that one."""
    blanks = [""] * len(values)
    try:
        texts = _Columns(choice, choice.taken.__getitem__, "\n".join).read(values) or blanks
        languages = blanks
        if choice.language_fields and any(map(choice.is_language, choice.taken)):
            found = _Columns(choice, choice.is_language, _first).read(values) or blanks
            labels = {value: _language_label(value) for value in set(found)}
            languages = [labels[value] for value in found]
    except _NeedsEachRecordError:
        return None
    return None if _has_surrogates("".join(texts)) else (texts, languages)


def _first(values: Iterator[str]) -> str:
    return next(values, "")


class _NeedsEachRecordError(Exception):
    """A field has not been judged yet, or a value has an unusual type."""


@dataclass(frozen=True)
class _Columns:
    """Reads some fields out of many records at once, a column at a time."""

    choice: _FieldChoice
    is_wanted: Callable[[str], bool]
    combine: Callable[[Iterator[str]], str]
    """Makes one string of a record's wanted values, which come in order and are not blank."""

    def read(self, values: list[Any], path: str = "", depth: int = 0) -> list[str]:
        """One string for each value, or an empty list if no field under `path` is wanted."""
        if depth > limits.MAX_DEPTH:
            raise _NeedsEachRecordError
        combine = self.combine
        types = set(map(type, values))
        if types.isdisjoint((dict, list, tuple)):
            return self._leaves(values, types, path or BARE) if values else []
        if types == {list}:
            inner = self.read(list(chain.from_iterable(values)), path, depth + 1)
            items = iter(inner)
            return inner and [combine(filter(None, [*islice(items, len(v))])) for v in values]
        if types == {dict} and (columns := _transposed(values)) is not None:
            prefix = path and f"{path}."
            found = (self.read(column, prefix + key, depth + 1) for key, column in columns.items())
            wanted = list(filter(None, found))
            if len(wanted) < 2:
                return wanted[0] if wanted else []
            if len(set(map(tuple, values))) == 1:  # All records have their keys in the same order.
                return [combine(filter(None, row)) for row in zip(*wanted, strict=True)]
        if tuple in types:
            raise _NeedsEachRecordError
        return self._by_shape(values, path, depth)

    def _by_shape(self, values: list[Any], path: str, depth: int) -> list[str]:
        """Values that differ in their type or keys are read in groups that are alike."""
        groups: dict[object, list[int]] = {}
        for index, value in enumerate(values):
            groups.setdefault(tuple(value) if type(value) is dict else type(value), []).append(
                index
            )
        texts = [""] * len(values)
        for indexes in groups.values():
            found = self.read([values[index] for index in indexes], path, depth)
            for index, text in zip(indexes, found, strict=False):
                texts[index] = text
        return texts

    def _leaves(self, values: list[Any], types: set[type], path: str) -> list[str]:
        choice = self.choice
        if path not in choice.taken or (choice.is_undecided(path) and not {*values} <= {"", None}):
            raise _NeedsEachRecordError
        if not self.is_wanted(path):
            return []
        if types != {str}:
            if not types <= {str, *_NUMBERS}:
                raise _NeedsEachRecordError
            values = ["" if value is None else str(value) for value in values]
        texts = values.copy()
        for index in compress(range(len(texts)), map(str.isspace, texts)):
            texts[index] = ""
        return texts


def _transposed(records: list[dict[str, Any]]) -> dict[str, list[Any]] | None:
    """The values of each key, or None unless all records have the same keys."""
    if sum(map(len, records)) == len(records) * len(records[0]):
        with suppress(KeyError):
            return {key: list(map(itemgetter(key), records)) for key in records[0]}
    return None
