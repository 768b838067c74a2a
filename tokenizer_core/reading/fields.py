"""Records to their texts: the chosen fields in the record's order, a line each."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from tokenizer_core.base.errors import say
from tokenizer_core.reading.columns import texts_by_column
from tokenizer_core.reading.field_choice import FieldChoice
from tokenizer_core.reading.labels import labelled
from tokenizer_core.reading.records import Batch, InBatches, Record, batches_of, flatten
from tokenizer_core.reading.report import FileReport
from tokenizer_core.reading.strings import SURROGATE


def texts_of(
    records: Iterable[Record],
    asked: Sequence[str],
    report: FileReport,
    language_fields: Sequence[str] = (),
    file_start: Iterable[Record] | None = None,
) -> Iterator[list[str]]:
    """One text a record, in lists.

    The fields are chosen by the first records of `file_start`, or else by the first of these.
    """
    batches = batches_of(records)
    if file_start is None:
        first: list[Batch] = []
        choice = FieldChoice(InBatches(_kept_in(first, batches)), asked, report)
        batches = chain(first, batches)
    else:
        choice = FieldChoice(file_start, asked, report)
    try:
        for lines, values in batches:
            at_once = len(values) > 1 and not language_fields
            texts = texts_by_column(values, choice) if at_once else None
            if texts is None or _has_surrogates("".join(texts)):
                each = zip(lines, values, strict=True)
                texts = [_text_of(record, choice, report, language_fields) for record in each]
            if not all(texts):
                for line in (line for line, text in zip(lines, texts, strict=True) if not text):
                    report.skip(line, say("no text in the chosen fields"))
                texts = list(filter(None, texts))
            yield texts
    finally:
        choice.add_to_report()


def _kept_in(kept: list[Batch], batches: Iterable[Batch]) -> Iterator[Batch]:
    for batch in batches:
        kept.append(batch)
        yield batch


def _text_of(
    record: Record, choice: FieldChoice, report: FileReport, language_fields: Sequence[str]
) -> str:
    leaves = flatten(record[1], report.name, record[0])
    for path, value in leaves:
        choice.meet(path, value)
    text = "\n".join([value for path, value in leaves if choice.taken.get(path) and value.strip()])
    if _has_surrogates(text):
        report.note(say("Halves of characters (lone surrogates) were dropped."))
        text = SURROGATE.sub("", text)
        text = text if text.strip() else ""
    return _with_language(text, leaves, language_fields) if language_fields else text


def _with_language(text: str, leaves: list[tuple[str, str]], names: Sequence[str]) -> str:
    for path, value in leaves:
        if value.strip() and {path.casefold(), path.rpartition(".")[2].casefold()} & {*names}:
            return labelled(text, SURROGATE.sub("", value.strip()[:40]))
    return text


def _has_surrogates(text: str) -> bool:
    try:
        text.encode("utf-16")  # Far faster than a search, and than UTF-8.
    except UnicodeEncodeError:
        return True
    return False
