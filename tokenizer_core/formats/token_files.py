"""Token files, as nanoGPT and Megatron read them, and the meta.json that lists them."""

import hashlib
import json
import os
import struct
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import xxhash
from numpy.typing import NDArray

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, check_choice, say
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.base.resources import using
from tokenizer_core.corpus.corpus import Corpus, check_texts, name_of
from tokenizer_core.corpus.documents import first_id
from tokenizer_core.corpus.file_splits import file_splits_of
from tokenizer_core.corpus.files import GENERATOR, META_FILE
from tokenizer_core.corpus.passes import accumulate
from tokenizer_core.formats.atomic_writes import not_ours, replace_files
from tokenizer_core.formats.corpus_encoding import Block, CorpusEncoding
from tokenizer_core.tokenizer.encoding import Ids
from tokenizer_core.tokenizer.tokenizer import Tokenizer

STEP = "shard"
MAX_LOST_RATE = 0.01

TOKEN_FORMATS = ("bin", "megatron")
SIDES = ("train", "val")
_NAMES = [f"{side}.{suffix}" for side in SIDES for suffix in ("bin", "idx")]
_MEGATRON_TYPES = {"uint16": 8, "int32": 4}
_DOCUMENTS_AT_ONCE = 1 << 18
_LONGEST_SEQUENCE = 2**31 - 1
"""Megatron's index holds a length in 32 bits, so a longer document becomes several sequences."""


Stamps = dict[str, tuple[int, int, int]]
"""By name, a file's inode, size and time of change."""


@dataclass(frozen=True)
class Shards:
    documents: int
    """The records and files, or with `document="line"` the lines. Each has one end token."""
    tokens: int
    """Both count what is held out too. The end tokens are among the tokens."""
    dtype: str
    val_documents: int
    """Those that are held out, whole or in part."""
    val_tokens: int
    lost_rate: float
    """The share of the characters that are under an unknown token, or under none."""


def shard(
    tokenizer: Tokenizer,
    corpus: Iterable[str],
    out: str | os.PathLike[str],
    format: str = "bin",
    *,
    holdout: float = 0,
    allow_loss: bool = False,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Shards:
    """Write the ids of `corpus` to `out`/train.bin, with an end token after each record or file.

    About the share `holdout` of the text goes to val.bin instead. A tokenizer that loses over 1%
    of the text is refused, unless `allow_loss` is true.

    >>> shard(tokenizer, Corpus("novel.txt"), "tokens", holdout=0.01).documents
    1
    """
    check_choice(say("the format"), format, TOKEN_FORMATS)
    if not 0 <= holdout < 1:
        raise InputError(
            "holdout cannot be {value}. Give a share from 0 to below 1, such as 0.01.",
            value=holdout,
        )
    check_texts(corpus)
    end = end_token_of(tokenizer)
    dtype = dtype_for(format, tokenizer.vocab_size)
    folder = Path(out).expanduser()
    storage.check_writable(folder)
    results = []

    def fill(new: Path) -> list[str]:
        earlier = earlier_files(folder)
        _check_inputs(corpus, [folder / name for name in earlier])
        with ExitStack() as stack:
            sides = SIDES if holdout else SIDES[:1]
            files = [stack.enter_context(token_file(new / side, format, dtype)) for side in sides]
            writer = _Writer(files, corpus)
            encoding = CorpusEncoding(tokenizer, end, holdout, writer.write)
            with using(None, scheduler) as resources:
                report = at_stage(Stage.ENCODING, [STEP], progress)
                accumulate(encoding, corpus, resources.cluster, report)
            encoding.finish()
            if not allow_loss:
                _check_loss(writer.lost_rate)
            _check_sides(encoding.passages, files, holdout)
        val_documents, val_tokens = (files[1].documents, files[1].tokens) if holdout else (0, 0)
        tokens = sum(file.tokens for file in files)
        written = Shards(
            writer.documents, tokens, dtype, val_documents, val_tokens, writer.lost_rate
        )
        meta = Meta(
            dtype=dtype,
            vocab_size=tokenizer.vocab_size,
            end_id=end,
            tokens=tokens,
            val_tokens=val_tokens,
            documents=written.documents,
            lost_rate=written.lost_rate,
            sources=writer.sources(),
            files={name: mark for file in files for name, mark in file.marks.items()},
        )
        write_meta(new, meta)
        results.append(written)
        # Encoding can take hours, in which another program may have put a file there.
        earlier = earlier_files(folder, earlier)
        # An earlier val.bin would overlap this train.bin, and an earlier index would not fit it.
        return [name for name in earlier if not (new / name).exists()]

    replace_files(folder, fill)
    progress(STEP, Stage.DONE)
    return results[-1]


def end_token_of(tokenizer: Tokenizer) -> int:
    name = tokenizer.special_tokens.get("eos")
    if name is None or (id_ := tokenizer.token_to_id(name)) is None:
        raise InputError(
            "This tokenizer has no end token (eos), so nothing would part the documents. Name one "
            "as eos_token in its tokenizer_config.json, or train it with one "
            "({arg[special_tokens]})."
        )
    return id_


def _check_inputs(corpus: Iterable[str], replaced: Sequence[Path]) -> None:
    for file in corpus.files if isinstance(corpus, Corpus) else ():
        if isinstance(file.location, Path) and any(map(file.location.samefile, replaced)):
            raise InputError(
                "{path} is part of the corpus, and the token files would replace it. Choose "
                "another output folder.",
                path=str(file.location),
            )


@dataclass(frozen=True)
class FileMark:
    """What tells a file that we wrote from another of its name."""

    bytes: int
    xxh3_128: str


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


def _check_sides(passages: int, files: Sequence[TokenFile], holdout: float) -> None:
    if not passages:
        raise InputError("There is no text to encode. Give at least one document with text.")
    if not all(file.tokens for file in files):
        raise InputError(
            "Holding out {share:g} of {count:,} documents leaves one of the two files empty. "
            "Choose another share, or cut the corpus into more documents ({arg[document=line]}).",
            share=holdout,
            count=passages,
        )


def _check_loss(lost_rate: float) -> None:
    if lost_rate > MAX_LOST_RATE:
        raise InputError(
            "This tokenizer loses {share:.2%} of the text, so nothing was written. Use one with "
            "byte fallback, or accept the loss ({arg[allow_loss=True]}).",
            share=lost_rate,
        )


@dataclass(frozen=True)
class SourceTokens:
    name: str
    tokens: int


class _Writer:
    """Deals each block out to the files, and adds up what it held."""

    def __init__(self, files: Sequence[TokenFile], corpus: Iterable[str]) -> None:
        self._files = files
        names = [name_of(corpus) or "texts"]
        if isinstance(corpus, Corpus):
            names = [
                section.file.source for section in file_splits_of(corpus.files, corpus.options)
            ]
        self._names = names
        self._tokens = np.zeros(len(names), np.int64)
        """By section."""
        self._characters = self._lost = self.documents = 0

    def write(self, block: Block) -> None:
        ids, lengths = block.ids
        if block.held.any():
            for file, chosen in zip(self._files, (~block.held, block.held), strict=True):
                some = Ids(ids[np.repeat(chosen, lengths)], lengths[chosen])
                file.write(some, block.closes[chosen])
        else:
            self._files[0].write(block.ids, block.closes)
        sections = np.minimum(block.places // first_id(1), len(self._names) - 1)
        np.add.at(self._tokens, sections, lengths)
        self.documents += block.documents
        self._characters += block.characters
        self._lost += block.lost

    @property
    def lost_rate(self) -> float:
        return self._lost / (self._characters or 1)

    def sources(self) -> list[SourceTokens]:
        totals: dict[str, int] = {}
        for name, tokens in zip(self._names, self._tokens.tolist(), strict=True):
            totals[name] = totals.get(name, 0) + tokens
        return [SourceTokens(name, tokens) for name, tokens in totals.items() if tokens]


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
