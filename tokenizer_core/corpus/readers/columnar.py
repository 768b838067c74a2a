"""Parquet and Arrow, through pyarrow. `datasets` saves its tables as Arrow."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from tokenizer_core.corpus.archives import Source, seekable
from tokenizer_core.corpus.contents import OpenFile, Records, readable_as
from tokenizer_core.corpus.records import InBatches, RecordBatch

_STREAM = b"\xff\xff\xff\xff"
_FILE = b"ARROW1\0\0"
BATCH_BYTES = 1 << 20


def read_parquet(file: OpenFile) -> Records | None:
    if not re.match(rb"PAR1[\x00-\x1f]", file.source.signature):
        return None
    batches = numbered(_parquet_batches(file.source), "Parquet", file.source.name)
    return Records("parquet", [InBatches(batches)])


def _parquet_batches(source: Source) -> Iterator[Any]:
    import pyarrow.parquet

    with seekable(source.stream) as stream:
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        row_bytes = max((g.total_byte_size // max(g.num_rows, 1) for g in groups), default=0)
        batch_size = max(1, min(256, BATCH_BYTES // (row_bytes + 1)))
        yield from file.iter_batches(batch_size, use_threads=False)


def read_arrow(file: OpenFile) -> Records | None:
    signature = file.source.signature
    is_stream = signature.startswith(_STREAM) and signature[7:8] == b"\0" and signature[4] % 8 == 0
    if not (is_stream or signature.startswith(_FILE)):
        return None
    return Records(
        "arrow", [InBatches(numbered(_arrow_batches(file.source), "Arrow", file.source.name))]
    )


def _arrow_batches(source: Source) -> Iterator[Any]:
    import pyarrow.ipc

    if source.signature.startswith(_STREAM):
        yield from pyarrow.ipc.open_stream(source.stream)
        return
    with seekable(source.stream) as stream:
        file = pyarrow.ipc.open_file(stream)
        yield from map(file.get_batch, range(file.num_record_batches))


def numbered(batches: Iterable[Any], format_name: str, file: str) -> Iterator[RecordBatch]:
    """pyarrow's batches as ours."""
    first = 1
    with readable_as(format_name, file):
        for batch in batches:
            batch.validate(full=True)  # pyarrow would otherwise follow a damaged offset.
            step = max(1, min(4096, len(batch) * BATCH_BYTES // (batch.nbytes + 1)))
            for start in range(0, len(batch), step):
                rows = batch.slice(start, step).to_pylist()
                yield range(first, first + len(rows)), rows
                first += len(rows)
