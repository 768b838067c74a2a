"""A corpus that is in memory: a DataFrame, an Arrow table, a dataset, or rows and batches of them.

Each becomes records, whose text fields are then chosen as those of a file are. The types are known
by their methods, so none of their libraries is imported.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby, islice
from typing import Any

from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus.conversations import is_message
from tokenizer_core.corpus.files import TRAIN, File
from tokenizer_core.corpus.records import RecordBatch

_BATCH_ROWS = 1000


class Table:
    def __init__(self, data: Any, name: str | None = None) -> None:
        self.name = name or type(data).__name__
        self._data = _train_split(data) if _is_of_splits(data) else data

    def __repr__(self) -> str:
        return f"<{self.name}>"

    @property
    def file(self) -> File:
        """It stands in the list of a corpus's files."""
        return File(self.name, self.name, named=True, size=0, table=self.batches)

    def batches(self) -> Iterator[RecordBatch]:
        """The records, numbered from 1 as the lines of a file are."""
        first = 1
        for rows in filter(None, _row_batches(self._data)):
            yield range(first, first + len(rows)), rows
            first += len(rows)


def is_table(value: object) -> bool:
    """Whether it has columns, so that iterating over it would not give texts."""
    cls = type(value)
    return isinstance(value, Mapping) or hasattr(cls, "columns") or hasattr(cls, "column_names")


def paths_or_table(given: Any) -> tuple[str | Table, ...]:
    """Tell paths from data, by the first item if there are several."""
    if isinstance(given, str | os.PathLike):
        return (os.fspath(given),)
    if isinstance(given, Table) or is_table(given):
        return (given if isinstance(given, Table) else Table(given),)
    if isinstance(given, bytes) or not isinstance(given, Iterable):
        raise _unusable(given)
    if getattr(given, "ndim", None) == 1:  # A column holds texts, and never paths.
        return (Table({"text": list(given)}, type(given).__name__),)
    items = iter(given)
    first = list(islice(items, 1))
    # An iterator has lost its first item, but a list is kept so that it can be read again.
    every = chain(first, items) if items is given else given
    if all(isinstance(item, str | os.PathLike | Table) for item in first):
        return tuple(chain.from_iterable(map(paths_or_table, every)))
    return (Table(every, type(given).__name__),)


def _unusable(value: object) -> InputError:
    return InputError(
        "A {type} is not a corpus. Give paths, a table such as a DataFrame, or rows.",
        type=type(value).__name__,
    )


def _is_of_splits(data: Any) -> bool:
    """Whether it is a DatasetDict, or a dict like one."""
    return (
        isinstance(data, Mapping)
        and bool(data)
        and all(is_table(each) and not isinstance(each, Mapping) for each in data.values())
    )


def _train_split(splits: Mapping[str, Any]) -> Any:
    if TRAIN not in splits and len(splits) > 1:
        raise InputError(
            'These datasets have no train split: {splits}. Pass one of them, as in data["{first}"]',
            splits=", ".join(map(str, splits)),
            first=str(next(iter(splits))),
        )
    return splits[TRAIN] if TRAIN in splits else next(iter(splits.values()))


def _row_batches(data: Any) -> Iterator[list[Any]]:
    if isinstance(data, Mapping):
        if not _is_columns(data):
            raise InputError(
                "This dict is not a table of columns. Pass the texts that it holds, such as "
                "data.values()."
            )
        yield from _in_batches(_rows_of_columns(data))
    elif hasattr(data, "with_format"):  # datasets
        yield from map(list, map(_rows_of_columns, data.with_format(None).iter(_BATCH_ROWS)))
    elif any(hasattr(type(data), name) for name in ("iloc", "slice")) and is_table(data):
        if hasattr(type(data), "collect"):  # A lazy frame of polars.
            data = data.collect()
        for start in range(0, len(data), _BATCH_ROWS):
            yield _rows_of_frame(data, start)
    else:
        for is_batch, items in groupby(data, _is_batch):
            if is_batch:
                yield from chain.from_iterable(map(_row_batches, items))
            else:
                yield from _in_batches(map(_plain, items))


def _rows_of_frame(frame: Any, start: int) -> list[Any]:
    if hasattr(frame, "iloc"):  # pandas
        some = frame.iloc[start : start + _BATCH_ROWS].astype(object)
        names = list(map(str, some.columns))
        rows = some.where(some.notna(), None).to_numpy().tolist()
        return [dict(zip(names, map(_plain, row), strict=True)) for row in rows]
    if hasattr(frame, "to_dicts"):  # polars
        return frame.slice(start, _BATCH_ROWS).to_dicts()
    if hasattr(frame, "to_pylist"):  # Arrow
        return frame.slice(start, _BATCH_ROWS).to_pylist()
    raise _unusable(frame)


def _is_batch(item: Any) -> bool:
    if isinstance(item, Mapping):
        return _is_columns(item)
    return is_table(item) or (_is_column(item) and not is_message(next(iter(item), None)))


def _is_column(value: Any) -> bool:
    return isinstance(value, list) or getattr(value, "ndim", 0) == 1


def _is_columns(data: Mapping[Any, Any]) -> bool:
    """A row that holds only a conversation looks like a column of messages, but is not one."""
    columns = list(data.values())
    if not (all(map(_is_column, columns)) and len(set(map(len, columns))) == 1):
        return False
    return not is_message(next(iter(columns[0]), None))


def _rows_of_columns(columns: Mapping[Any, Any]) -> Iterator[dict[str, Any]]:
    names = list(map(str, columns))
    for row in zip(*columns.values(), strict=True):
        yield dict(zip(names, map(_plain, row), strict=True))


def _in_batches(rows: Iterator[Any]) -> Iterator[list[Any]]:
    return iter(lambda: list(islice(rows, _BATCH_ROWS)), [])


def _plain(value: Any) -> Any:
    """A value as JSON would hold it. pandas keeps lists as arrays, and an empty cell as NaN."""
    if isinstance(value, str):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return None if isinstance(value, float) and value != value else value
