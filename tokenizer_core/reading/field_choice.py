"""Which fields of a table hold the text."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from os.path import commonprefix

from tokenizer_core.base.batches import batches
from tokenizer_core.base.errors import say
from tokenizer_core.reading import limits, prose
from tokenizer_core.reading.decoding import NotTextError
from tokenizer_core.reading.records import Record, flatten
from tokenizer_core.reading.report import FileReport
from tokenizer_core.reading.strings import SURROGATE

_SAMPLE_RECORDS = 1000
_SAMPLE_CHARS = 2_000_000
_JUDGED_VALUES = 200
_PLACEHOLDER_TIMES = 10
_LIST_MARK = re.compile(r"\[\*?\]|\.\*(?=\.|$)")
_LEGAL_NAME = re.compile("licen[cs]e|copyright|disclaimer|许可|版权|声明", re.IGNORECASE)


class FieldChoice:
    """The first records decide. A field that they lack, or hold empty, is judged as it turns up."""

    def __init__(self, records: Iterable[Record], asked: Sequence[str], report: FileReport) -> None:
        self._asked = asked
        self._report = report
        columns = _columns(records, report.name)
        chosen = {p for p in columns if _is_asked(p, asked)} if asked else _prose_fields(columns)
        self.taken = {path: path in chosen for path in columns}
        self._judged = {path for path in columns if columns[path]}
        doubtful = [p for p in columns if p not in chosen and prose.mean_words(columns[p]) > 2.5]
        if doubtful and chosen and not asked:
            listed = SURROGATE.sub("\ufffd", ", ".join(doubtful[:10]))
            report.note(
                say(
                    "Left out as labels, though they hold words: {fields} (--text-field).",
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


def no_such_field(file: str, present: Sequence[str], asked: Sequence[str]) -> NotTextError:
    listed = ", ".join(present[:30]) + (", ..." if len(present) > 30 else "")
    if asked:
        return NotTextError(
            "{file} has no field {asked}. It has: {fields}. Choose one of these (--text-field).",
            file=file,
            asked=", ".join(map(repr, asked)),
            fields=listed,
        )
    return NotTextError(
        "{file} has no field that looks like prose. It has: {fields}. If one of these is the "
        "text, choose it (--text-field).",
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
    placeholders = {value for value in repeated if prose.words_in(value) < prose.PROSE_WORDS}
    filled = _sample([value for value in values if value not in placeholders])
    are_sentences = len(set(filled)) >= 4 and prose.mean_words(filled) >= prose.PROSE_WORDS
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
    words = {path: prose.mean_words(values) for path, values in columns.items()}
    wordy = [path for path in columns if words[path] >= 1 and not prose.names_other(path)]
    varied = [path for path in wordy if not _is_boilerplate(columns[path])]
    sentences = [path for path in wordy if words[path] >= prose.PROSE_WORDS]
    best = max(sentences or varied or wordy, key=words.__getitem__, default=None)
    return set() if best is None else {best}


def _is_boilerplate(values: Sequence[str]) -> bool:
    """Whether these are labels, which repeat, or notices that differ only at their ends."""
    if len(values) < 4:
        return False
    shared = len(commonprefix(values))  # noqa: RUF071 (these are not paths)
    notice = shared >= 15 and prose.mean_words([value[shared:] for value in values]) < 2.5
    return notice or len(set(values)) <= len(values) / 2


def _is_prose(path: str, values: Sequence[str], paths: Iterable[str]) -> bool:
    """In doubt a field is taken: a stray place name harms a corpus less than lost sentences."""
    words = prose.mean_words(values)
    if not words or (_LEGAL_NAME.search(path) and _is_boilerplate(values)):
        return False
    punctuated = sum(map(prose.is_punctuated, values)) >= 0.3 * len(values)
    if prose.names_text(path) or (words >= 2 and prose.names_user_turn(path, paths)):
        return words >= 2 or punctuated or not _is_boilerplate(values)
    if _is_boilerplate(values):
        # A premise or a passage may stand in several rows. A licence is one of a few for all.
        few = max(1, min(5, len(values) / 2.5), len(values) / 20)
        return punctuated and words >= prose.PROSE_WORDS and few < len(set(values)) < len(values)
    if prose.names_other(path):
        return words >= (prose.PROSE_WORDS if punctuated else 4 * prose.PROSE_WORDS)
    return punctuated or (words > 2.5 and not _are_keywords(values))


def _are_keywords(values: Sequence[str]) -> bool:
    """Lists of short terms with commas between them."""
    terms = [term for value in values for term in value.split(",")]
    return len(terms) >= 2 * len(values) and prose.mean_words(terms) < 3
