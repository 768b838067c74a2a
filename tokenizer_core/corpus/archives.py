"""Unpacking a file: compression, zip and tar archives, and any nesting of them."""

import errno
import io
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

from tokenizer_core.base.errors import InputError, Message
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.files import ALL, CLUTTER, SplitChoice, printable

# Each group is named as fsspec names the compression. fsspec's own detection trusts the file name.
_COMPRESSION = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\(\xb5/\xfd|[\x50-\x5f]\*M\x18)"
)


@dataclass(frozen=True)
class RawFile:
    """One unpacked file, as bytes that have not been decoded."""

    name: str
    stream: IO[bytes]
    named: bool = True
    """Whether the user named this file directly, and not a folder or an archive around it."""
    signature: bytes = b""
    """Its first bytes. They were only peeked at, so `stream` still starts with them."""
    zip_members: frozenset[str] = frozenset()
    """The names inside a document that is stored as a zip, as xlsx, docx and EPUB are."""
    skipped: Message | None = None
    """The reason why it is not read, if there is one. Its stream is then empty."""


class Unpacker:
    """Unpacks files as streams, and limits their total size and number.

    No member is ever written to disk under its own name, so a hostile path does no harm.
    """

    def __init__(self, max_bytes: int | None, split: str | None = ALL) -> None:
        self.split = split
        """The dataset split to read from the archives that are opened next."""
        self._max_bytes = max_bytes
        self._unpacked = 0
        self._members = 0

    def open(self, stream: IO[bytes], name: str, named: bool, depth: int = 0) -> Iterator[RawFile]:
        """Yield the file itself or the files inside it. Read each before taking the next."""
        if depth > limits.MAX_PACKING_LAYERS:
            raise InputError(
                "{file} is packed inside too many archives. Unpack it first.", file=name
            )
        if depth or not stream.seekable():
            stream = io.BufferedReader(_CountedStream(stream, name, self._count), 1 << 16)
        signature = stream.peek(512)[:512]  # type: ignore[attr-defined]
        if compression := _COMPRESSION.match(signature):
            from fsspec.compression import compr

            unpacked = compr[compression.lastgroup](stream, mode="rb")
            yield from self.open(unpacked, name, named, depth + 1)
        elif signature[257:263] in (b"ustar\0", b"ustar "):
            yield from self._tar_members(stream, name, depth)
        elif signature.startswith((b"PK\3\4", b"PK\5\6")):
            with seekable(stream) as file:
                yield from self._zip_members(file, name, named, depth)
        else:
            yield RawFile(name, stream, named, signature)

    def _zip_members(
        self, file: IO[bytes], name: str, named: bool, depth: int
    ) -> Iterator[RawFile]:
        with _broken_archive(name):
            archive = zipfile.ZipFile(file)
        members = [member for member in archive.infolist() if not member.is_dir()]
        self._count_members(len(members), name)
        size = sum(member.file_size for member in members)
        self._check_size(self._unpacked + size, name)
        names = frozenset(archive.namelist())
        if names & {"[Content_Types].xml", "mimetype", "META-INF/container.xml"}:
            self._unpacked += size  # zipfile gives no more of a member than its stated size.
            yield RawFile(name, file, named, zip_members=names)
            return
        choice = SplitChoice(self.split, map(_name_in_zip, members))
        for member in members:
            inner = _name_in_zip(member)
            if CLUTTER.search(inner):
                continue
            if reason := choice.reason_to_skip(inner):
                yield RawFile(f"{name}/{inner}", io.BytesIO(), False, skipped=reason)
                continue
            if member.flag_bits & 1:
                raise InputError("{file} needs a password. Unpack it first.", file=name)
            with _broken_archive(name):
                stream = archive.open(member)
            yield from self.open(stream, f"{name}/{inner}", False, depth + 1)

    def _tar_members(self, stream: IO[bytes], name: str, depth: int) -> Iterator[RawFile]:
        choice = SplitChoice(self.split)
        with _broken_archive(name), tarfile.open(fileobj=stream, mode="r|") as archive:
            files = self._files_in(archive, name)
            for inner, member in _undecided_last(
                files, choice, lambda size: self._count(size, name)
            ):
                if reason := choice.reason_to_skip(inner):
                    yield RawFile(f"{name}/{inner}", io.BytesIO(), False, skipped=reason)
                else:
                    yield from self.open(member, f"{name}/{inner}", False, depth + 1)

    def _files_in(
        self, archive: tarfile.TarFile, name: str
    ) -> Iterator[tuple[str, int, IO[bytes]]]:
        for member in archive:
            self._count_members(1, name)
            wanted = member.isfile() and not CLUTTER.search(member.name)
            if wanted and (stream := archive.extractfile(member)):
                yield printable(member.name), member.size, stream

    def _count_members(self, count: int, name: str) -> None:
        self._members += count
        if self._members > limits.MAX_ARCHIVE_MEMBERS:
            raise InputError(
                "{file} has more than {limit:,} members. Join them into fewer files, or unpack it "
                "and name the folder.",
                file=name,
                limit=limits.MAX_ARCHIVE_MEMBERS,
            )

    def _count(self, size: int, name: str) -> None:
        self._unpacked += size
        self._check_size(self._unpacked, name)

    def _check_size(self, size: int, name: str) -> None:
        if self._max_bytes is not None and size > self._max_bytes:
            raise InputError(
                "{file} unpacks to more than {limit:,} MB, which is the limit. Use a part of it; "
                "or, for a corpus, the command line, which has no such limit.",
                file=name,
                limit=self._max_bytes >> 20,
            )


def _name_in_zip(member: zipfile.ZipInfo) -> str:
    if not member.flag_bits & 0x800:  # Without the UTF-8 flag, zipfile assumed code page 437.
        with suppress(UnicodeEncodeError):
            return printable(member.filename.encode("cp437").decode(errors="surrogateescape"))
    return member.filename


def _undecided_last(
    files: Iterator[tuple[str, int, IO[bytes]]], choice: SplitChoice, count: Callable[[int], None]
) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield the files of a tar, with those that may be in an unwanted split last.

    A tar has no index, so a test split is copied to a temporary file in case a train split follows.
    """
    with ExitStack() as stack:
        waiting = None
        for name, size, stream in files:
            choice.meet(name)
            if not choice.is_undecided(name):
                yield name, stream
                continue
            if waiting is None:
                copy = stack.enter_context(tempfile.TemporaryFile())
                waiting = stack.enter_context(tarfile.open(fileobj=copy, mode="w"))
            count(size)
            entry = tarfile.TarInfo(name)
            entry.size = size
            waiting.addfile(entry, stream)
        if waiting is not None:
            waiting.close()
            copy.seek(0)
            for entry in (archive := stack.enter_context(tarfile.open(fileobj=copy))):
                yield entry.name, archive.extractfile(entry) or io.BytesIO()


@contextmanager
def _broken_archive(name: str) -> Iterator[None]:
    """Turn the errors of any decompressor into one message."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        # bz2 and gzip report damage as an OSError with no errno, unlike a full disk.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise InputError(
            "{file} is damaged or cut short ({reason}). Download or pack it again.",
            file=name,
            reason=printable(str(error))[:200],
        ) from error


@contextmanager
def seekable(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Give the stream itself if it can seek, and otherwise a temporary copy of it."""
    if stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy


class _CountedStream(io.RawIOBase):
    """Counts the bytes that are read from a stream, and turns its errors into messages."""

    def __init__(self, stream: IO[bytes], name: str, count: Callable[[int, str], None]) -> None:
        self._stream = stream
        self._name = name
        self._count = count

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _broken_archive(self._name):
            data = self._stream.read(len(buffer))
        self._count(len(data), self._name)
        buffer[: len(data)] = data
        return len(data)
