"""Parquet and Arrow, through pyarrow. The `datasets` library saves its tables as Arrow."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from tokenizer_core.corpus.archives import RawFile, seekable
from tokenizer_core.corpus.contents import OpenFile, Records, readable_as
from tokenizer_core.corpus.records import InBatches, RecordBatch

_ARROW_STREAM = b"\xff\xff\xff\xff"
_ARROW_FILE = b"ARROW1\0\0"
_BATCH_BYTES = 1 << 20


def read_parquet(file: OpenFile) -> Records | None:
    if not re.match(rb"PAR1[\x00-\x1f]", file.raw.signature):
        return None
    batches = _record_batches(_parquet_batches(file.raw), "Parquet", file.raw.name)
    return Records("parquet", [InBatches(batches)])


def read_arrow(file: OpenFile) -> Records | None:
    start = file.raw.signature
    is_stream = start.startswith(_ARROW_STREAM) and start[7:8] == b"\0" and start[4] % 8 == 0
    if not (is_stream or start.startswith(_ARROW_FILE)):
        return None
    batches = _record_batches(_arrow_batches(file.raw), "Arrow", file.raw.name)
    return Records("arrow", [InBatches(batches)])


def _parquet_batches(raw: RawFile) -> Iterator[Any]:
    import pyarrow.parquet

    with seekable(raw.stream) as stream:
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        row_bytes = max((g.total_byte_size // max(g.num_rows, 1) for g in groups), default=0)
        batch_size = max(1, min(256, _BATCH_BYTES // (row_bytes + 1)))
        yield from file.iter_batches(batch_size, use_threads=False)


def _arrow_batches(raw: RawFile) -> Iterator[Any]:
    import pyarrow.ipc

    if raw.signature.startswith(_ARROW_STREAM):
        yield from pyarrow.ipc.open_stream(raw.stream)
        return
    with seekable(raw.stream) as stream:
        file = pyarrow.ipc.open_file(stream)
        yield from map(file.get_batch, range(file.num_record_batches))


def _record_batches(batches: Iterable[Any], format_name: str, file: str) -> Iterator[RecordBatch]:
    """Convert pyarrow's batches to numbered Python records, about a megabyte at a time."""
    first = 1
    with readable_as(format_name, file):
        for batch in batches:
            batch.validate(full=True)  # pyarrow would otherwise follow a damaged offset.
            step = max(1, min(4096, len(batch) * _BATCH_BYTES // (batch.nbytes + 1)))
            for start in range(0, len(batch), step):
                rows = batch.slice(start, step).to_pylist()
                yield range(first, first + len(rows)), rows
                first += len(rows)
