"""Files of token ids, as nanoGPT and Megatron read them, and the meta.json that lists them."""

import hashlib
import json
import os
import struct
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import xxhash
from numpy.typing import NDArray

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError
from tokenizer_core.formats.replacing import not_ours
from tokenizer_core.reading.files import GENERATOR, META_FILE
from tokenizer_core.tokenizer.cuts import Ids

TOKEN_FORMATS = ("bin", "megatron")
SIDES = ("train", "val")
_NAMES = [f"{side}.{suffix}" for side in SIDES for suffix in ("bin", "idx")]
_MEGATRON_TYPES = {"uint16": 8, "int32": 4}
_DOCUMENTS_AT_ONCE = 1 << 18
_LONGEST_SEQUENCE = 2**31 - 1
"""Megatron's index holds a length in 32 bits, so a longer document becomes several sequences."""


@dataclass(frozen=True)
class SourceTokens:
    name: str
    tokens: int


@dataclass(frozen=True)
class FileMark:
    """What tells a file that we wrote from another of its name."""

    bytes: int
    xxh3_128: str


@dataclass(frozen=True, kw_only=True)
class Meta:
    """meta.json. docs/token-files.md describes the fields."""

    generator: str = GENERATOR
    dtype: str
    vocab_size: int
    end_id: int
    tokens: int
    val_tokens: int
    documents: int
    lost_rate: float
    sources: list[SourceTokens]
    files: dict[str, FileMark]


def dtype_for(format: str, vocab_size: int) -> str:
    """Megatron has no type for unsigned 32 bits."""
    if vocab_size <= 1 << 16:
        return "uint16"
    return "int32" if format == "megatron" else "uint32"


class TokenFile:
    def __init__(self, data: IO[bytes], lengths: IO[bytes] | None, dtype: str) -> None:
        self._data = data
        self._lengths = lengths
        self._dtype = np.dtype(dtype).newbyteorder("<")
        self._hash = xxhash.xxh3_128()
        self._closed_tokens = 0
        self.documents = self.sequences = self.tokens = 0
        self.marks: dict[str, FileMark] = {}
        """By name, the files that it wrote. It is filled when they are complete."""

    def write(self, pieces: Ids, closes: NDArray[np.bool_]) -> None:
        """A document is the pieces up to one that `closes` it, which may come in a later call."""
        data = pieces.ids.astype(self._dtype).data
        self._data.write(data)
        self._hash.update(data)
        ends = self.tokens + np.cumsum(pieces.lengths)[closes]
        lengths = np.diff(ends, prepend=self._closed_tokens)
        lengths = lengths[lengths > 0]
        self._closed_tokens += int(lengths.sum())
        self.documents += len(lengths)
        self.tokens += len(pieces.ids)
        if self._lengths:
            counts = -(-lengths // _LONGEST_SEQUENCE)
            sequences = np.full(counts.sum(), _LONGEST_SEQUENCE, "<i4")
            sequences[np.cumsum(counts) - 1] = lengths - (counts - 1) * _LONGEST_SEQUENCE
            self._lengths.write(sequences.data)
            self.sequences += len(sequences)

    def data_mark(self) -> FileMark:
        return FileMark(self.tokens * self._dtype.itemsize, self._hash.hexdigest())


@contextmanager
def token_file(stem: Path, format: str, dtype: str) -> Iterator[TokenFile]:
    """STEM.bin, and for Megatron STEM.idx. Until that is written, the lengths wait on the disk."""
    with ExitStack() as stack:
        data = stack.enter_context(storage.synced(stem.with_suffix(".bin")))
        lengths = None
        if format == "megatron":
            lengths = stack.enter_context(tempfile.TemporaryFile(dir=stem.parent))
        yield (file := TokenFile(data, lengths, dtype))
        file.marks[f"{stem.name}.bin"] = file.data_mark()
        if lengths:
            with storage.synced(path := stem.with_suffix(".idx")) as index:
                _write_index(index, lengths, file.sequences, dtype)
            file.marks[path.name] = _mark_of(path)


def _write_index(index: IO[bytes], lengths: IO[bytes], documents: int, dtype: str) -> None:
    """Each document is one sequence: their lengths, their byte offsets, and their numbers."""

    def blocks() -> Iterator[NDArray[np.int32]]:
        lengths.seek(0)
        while block := lengths.read(4 * _DOCUMENTS_AT_ONCE):
            yield np.frombuffer(block, "<i4")

    index.write(b"MMIDIDX\0\0")
    index.write(struct.pack("<QBQQ", 1, _MEGATRON_TYPES[dtype], documents, documents + 1))
    for block in blocks():
        index.write(block.data)
    offset = 0
    for block in blocks():
        sizes = block.astype(np.int64) * np.dtype(dtype).itemsize
        index.write((offset + np.cumsum(sizes) - sizes).astype("<i8").data)
        offset += int(sizes.sum())
    for first in range(0, documents + 1, _DOCUMENTS_AT_ONCE):
        last = min(first + _DOCUMENTS_AT_ONCE, documents + 1)
        index.write(np.arange(first, last, dtype="<i8").data)


def write_meta(folder: Path, meta: Meta) -> None:
    content = {"format_version": storage.FORMAT_VERSION, **storage.to_plain(meta)}
    storage.write_bytes(folder / META_FILE, _sealed(content))


def _sealed(content: Mapping[str, object]) -> bytes:
    """With a hash of its own fields, so that a meta.json that someone added to is not replaced."""
    fields = {name: value for name, value in content.items() if name != "checksum"}
    sealed = {**fields, "checksum": storage.fingerprint(fields)}
    return json.dumps(sealed, ensure_ascii=False, indent=2).encode() + b"\n"


Stamps = dict[str, tuple[int, int, int]]
"""By name, a file's inode, size and time of change."""


def earlier_files(folder: Path, checked: Stamps | None = None) -> Stamps:
    """The token files in `folder`. One that is not exactly as `shard` wrote it is refused.

    A file that is unchanged since it was `checked` is not read again.
    """
    listed = _listed_in(folder / META_FILE)
    stamps = {}
    for name in (*_NAMES, META_FILE):
        if not os.path.lexists(path := folder / name):
            continue
        if listed is None or not path.is_file():
            raise not_ours(path)
        status = path.stat()
        stamps[name] = (status.st_ino, status.st_size, status.st_mtime_ns)
        if name == META_FILE or (checked and checked.get(name) == stamps[name]):
            continue
        mark = listed.get(name)
        if mark is None or mark.bytes != status.st_size or mark != _mark_of(path):
            raise not_ours(path)
    return stamps


def _listed_in(path: Path) -> dict[str, FileMark] | None:
    """None if there is no meta.json, or it is another program's."""
    with suppress(OSError, ValueError, AttributeError, RecursionError, InputError):
        content = path.read_bytes() if path.is_file() else b""
        if json.loads(content) == json.loads(_sealed(json.loads(content))):
            return storage.loads(content, Meta, path.name).files
    return None


def _mark_of(path: Path) -> FileMark:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, xxhash.xxh3_128)  # type: ignore[arg-type]
    return FileMark(path.stat().st_size, digest.hexdigest())
