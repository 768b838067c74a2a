"""Token files, as nanoGPT and Megatron read them, and the meta.json that lists them.

`shard` has `corpus_encoding` encode the corpus, and writes each block of ids as it arrives.
"""

import hashlib
import json
import os
import re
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
from tokenizer_core.base.errors import InputError, Message, check_choice, nearest_of, say
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.base.resources import using
from tokenizer_core.corpus.corpus import (
    Corpus,
    keeping_conversations,
    shares_of,
)
from tokenizer_core.corpus.files import GENERATOR, META_FILE
from tokenizer_core.corpus.passes import accumulate
from tokenizer_core.formats.atomic_writes import not_ours, replace_files
from tokenizer_core.formats.corpus_encoding import (
    Block,
    CorpusEncoding,
    SourceNames,
    template_notes,
)
from tokenizer_core.formats.loader import load
from tokenizer_core.formats.token_mix import TokenMix
from tokenizer_core.tokenizer.definition import guess_roles
from tokenizer_core.tokenizer.encoding import Ids
from tokenizer_core.tokenizer.tokenizer import Tokenizer

STEP = "shard"
TOKEN_FORMATS = ("bin", "megatron")
SIDES = ("train", "val")
MAX_LOST_RATE = 0.01
_ENDS_A_TURN = re.compile(r"im_end|eot|turn|<\|end\|>|<\|user\|>", re.IGNORECASE)
"""As in <|im_end|>, <|eot_id|>, <end_of_turn> and <|return|>."""


@dataclass(frozen=True)
class Shards:
    """What `shard` wrote. The totals include the text that was held out."""

    documents: int
    """The number of records and files, or of lines with `document="line"`."""
    tokens: int
    """The number of tokens, including the end token of each document."""
    dtype: str
    val_documents: int
    """The number of documents that were held out, whole or in part."""
    val_tokens: int
    lost_rate: float
    """The share of the characters that became an unknown token or were dropped."""
    end_token: str
    conversations: int
    """The number of documents that went through the chat template."""
    sources: dict[str, int]
    """The tokens that each source gave."""
    left_out: dict[str, int]
    """The tokens of each source that its share had no room for."""
    notes: list[Message]


def shard(
    tokenizer: Tokenizer,
    corpus: Iterable[str],
    out: str | os.PathLike[str],
    format: str = "bin",
    *,
    holdout: float = 0,
    end_token: str | None = None,
    allow_special: bool = False,
    allow_loss: bool = False,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Shards:
    """Encode a corpus into files of ids for training, with an end token after each document.

    Args:
        tokenizer: Anything that `load` takes. Conversations go through its chat template.
        corpus: Anything that `train` takes as a corpus. If it has shares, the largest mix in those
            shares of the tokens is written.
        out: The folder for train.bin and meta.json. Only token files that we wrote are replaced.
        format: "bin" for nanoGPT's bare ids, or "megatron", which adds train.idx.
        holdout: About what share of the text goes to val.bin instead, such as 0.01.
        end_token: The token after each document. The default is eos or, where that ends a chat's
            turn, the end-of-text token.
        allow_special: Whether a special token that is written in a text becomes that token.
        allow_loss: Whether to accept a tokenizer that loses over 1% of the text.
        scheduler: The address of a Dask scheduler that is to encode the corpus, or "local".
        progress: Called with the step "shard", a stage and sometimes a fraction.

    Returns:
        The numbers of `documents` and `tokens`, the `val_documents` and `val_tokens` among them,
        the `dtype` of an id, the `lost_rate`, and the tokens of the `sources` and those `left_out`.

    >>> written = shard(words, ["我爱北京", "天安门"], "tokens")
    >>> written.documents, written.tokens, written.dtype
    (2, 6, 'uint16')
    >>> words.decode(np.fromfile("tokens/train.bin", written.dtype))
    '我爱北京</s>天安门</s>'
    """
    check_choice(say("the format"), format, TOKEN_FORMATS)
    if not 0 <= holdout < 1:
        raise InputError(
            "holdout cannot be {value}. Give a share from 0 to below 1, such as 0.01.",
            value=holdout,
        )
    tokenizer = load(tokenizer)
    end = end_token_of(tokenizer, end_token)
    dtype = _dtype_for(format, tokenizer.vocab_size)
    folder = Path(out).expanduser()
    storage.check_writable(folder)
    results = []

    def write(text: Iterable[str], new: Path, stack: ExitStack) -> tuple[Shards, list["TokenFile"]]:
        sides = SIDES if holdout else SIDES[:1]
        files = [stack.enter_context(_open_token_file(new / side, format, dtype)) for side in sides]
        writer = _Writer(files, SourceNames(text))
        mix = None
        if shares := shares_of(text):
            waiting = stack.enter_context(tempfile.TemporaryFile(dir=new))  # noqa: SIM115
            mix = TokenMix(waiting, shares, end, writer.names.names_in)
        encoding = CorpusEncoding(
            tokenizer, end, holdout, allow_special, mix.add if mix else writer.write
        )
        stack.callback(encoding.close)
        with using(None, scheduler) as resources:
            accumulate(
                encoding, text, resources.cluster, at_stage(Stage.ENCODING, [STEP], progress)
            )
        encoding.finish()
        for block in mix.mixed() if mix else ():
            writer.write(block)
        if not allow_loss:
            _check_loss(writer.lost_rate)
        _check_sides(encoding.passages, files, holdout)
        sources = writer.sources()
        rest = {name: n - sources.get(name, 0) for name, n in (mix.totals() if mix else {}).items()}
        left_out = {name: tokens for name, tokens in rest.items() if tokens > 0}
        written = Shards(
            documents=writer.documents,
            tokens=sum(file.tokens for file in files),
            dtype=dtype,
            val_documents=files[1].documents if holdout else 0,
            val_tokens=files[1].tokens if holdout else 0,
            lost_rate=writer.lost_rate,
            end_token=tokenizer.id_to_token(end) or "",
            conversations=writer.conversations,
            sources=sources,
            left_out=left_out,
            notes=[*template_notes(tokenizer, encoding), *_mix_notes(sources, left_out)],
        )
        return written, files

    def fill(new: Path) -> list[str]:
        earlier = _earlier_files(folder)
        with keeping_conversations(corpus) as text, ExitStack() as stack:
            _check_inputs(text, [folder / name for name in earlier])
            written, files = write(text, new, stack)
        meta = Meta(
            dtype=dtype,
            vocab_size=tokenizer.vocab_size,
            end_id=end,
            tokens=written.tokens,
            val_tokens=written.val_tokens,
            documents=written.documents,
            lost_rate=written.lost_rate,
            sources=[SourceTokens(*source) for source in written.sources.items()],
            files={name: hash_ for file in files for name, hash_ in file.hashes.items()},
        )
        _write_meta(new, meta)
        results.append(written)
        # Encoding can take hours, in which another program may have put a file there.
        earlier = _earlier_files(folder, earlier)
        # An earlier val.bin would overlap this train.bin, and an earlier index would not fit it.
        return [name for name in earlier if not (new / name).exists()]

    replace_files(folder, fill)
    progress(STEP, Stage.DONE)
    return results[-1]


def end_token_of(tokenizer: Tokenizer, chosen: str | None = None) -> int:
    """The id of the token that ends a document. A chat model's eos ends only a turn."""
    specials = tokenizer.definition.specials
    if chosen is not None:
        if (id_ := tokenizer.token_to_id(chosen)) is None:
            raise InputError(
                "The tokenizer has no token {token} ({arg[end_token]}). {hint}",
                token=repr(chosen),
                hint=nearest_of(chosen, list(specials)[:20]) if specials else "",
            )
        return id_
    name = tokenizer.special_tokens.get("eos")
    if name and _ENDS_A_TURN.search(name):
        name = guess_roles(specials).get("eos", name)
    if name is None or (id_ := tokenizer.token_to_id(name)) is None:
        raise InputError(
            "This tokenizer has no end token (eos), so nothing would separate the documents. Name "
            "one of its tokens ({arg[end_token]}), or train it with one ({arg[special_tokens]})."
        )
    return id_


def _mix_notes(kept: Mapping[str, int], left_out: Mapping[str, int]) -> list[Message]:
    return [
        say(
            "To keep the shares, {tokens:,} tokens of {name} were left out: {share:.0%} of it.",
            tokens=tokens,
            name=repr(name),
            share=tokens / (tokens + kept.get(name, 0)),
        )
        for name, tokens in left_out.items()
    ]


def _dtype_for(format: str, vocab_size: int) -> str:
    """Return the smallest type that holds every id. Megatron has no unsigned 32-bit type."""
    if vocab_size <= 1 << 16:
        return "uint16"
    return "int32" if format == "megatron" else "uint32"


def _check_inputs(corpus: Iterable[str], replaced: Sequence[Path]) -> None:
    for file in corpus.files if isinstance(corpus, Corpus) else ():
        if isinstance(file.location, Path) and any(map(file.location.samefile, replaced)):
            raise InputError(
                "{path} is part of the corpus, and the token files would replace it. Choose "
                "another output folder.",
                path=str(file.location),
            )


def _check_loss(lost_rate: float) -> None:
    if lost_rate > MAX_LOST_RATE:
        raise InputError(
            "This tokenizer loses {share:.2%} of the text, so nothing was written. Use one with "
            "byte fallback, or accept the loss ({arg[allow_loss=True]}).",
            share=lost_rate,
        )


def _check_sides(passages: int, files: Sequence["TokenFile"], holdout: float) -> None:
    if not passages:
        raise InputError("There is no text to encode. Give at least one document with text.")
    if not all(file.tokens for file in files):
        raise InputError(
            "Holding out {share:g} of {count:,} documents leaves one of the two files empty. "
            "Choose another share, or split the corpus into more documents ({arg[document=line]}).",
            share=holdout,
            count=passages,
        )


# meta.json, and the files of an earlier run

_NAMES = [f"{side}.{suffix}" for side in SIDES for suffix in ("bin", "idx")]
Stamps = dict[str, tuple[int, int, int]]
"""The inode, size and modification time of each file, by name."""


@dataclass(frozen=True)
class FileHash:
    """The size and hash by which we recognize a file that we wrote."""

    bytes: int
    xxh3_128: str


@dataclass(frozen=True)
class SourceTokens:
    name: str
    tokens: int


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
    files: dict[str, FileHash]


def _write_meta(folder: Path, meta: Meta) -> None:
    content = {"format_version": storage.FORMAT_VERSION, **storage.to_plain(meta)}
    storage.write_bytes(folder / META_FILE, _with_checksum(content))


def _with_checksum(content: Mapping[str, object]) -> bytes:
    """Write the fields with their hash, so that a meta.json that was edited is never replaced."""
    fields = {name: value for name, value in content.items() if name != "checksum"}
    complete = {**fields, "checksum": storage.fingerprint(fields)}
    return json.dumps(complete, ensure_ascii=False, indent=2).encode() + b"\n"


def _earlier_files(folder: Path, checked: Stamps | None = None) -> Stamps:
    """Return the token files in `folder`, and refuse any that is not as `shard` wrote it.

    A file that is unchanged since it was `checked` is not hashed again.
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
        hash_ = listed.get(name)
        if hash_ is None or hash_.bytes != status.st_size or hash_ != _hash_of(path):
            raise not_ours(path)
    return stamps


def _listed_in(path: Path) -> dict[str, FileHash] | None:
    """Return the files that our meta.json lists, or None if it is missing, edited or not ours."""
    with suppress(OSError, ValueError, AttributeError, RecursionError, InputError):
        content = path.read_bytes() if path.is_file() else b""
        if json.loads(content) == json.loads(_with_checksum(json.loads(content))):
            return storage.loads(content, Meta, path.name).files
    return None


def _hash_of(path: Path) -> FileHash:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, xxhash.xxh3_128)  # type: ignore[arg-type]
    return FileHash(path.stat().st_size, digest.hexdigest())


# Writing the ids

_MEGATRON_TYPES = {"uint16": 8, "int32": 4}
_DOCUMENTS_AT_ONCE = 1 << 18
_LONGEST_SEQUENCE = 2**31 - 1
"""Megatron's index holds a length in 32 bits, so a longer document becomes several sequences."""


class TokenFile:
    """An open train.bin or val.bin. For Megatron, it also records the sequences' lengths."""

    def __init__(self, data: IO[bytes], lengths: IO[bytes] | None, dtype: str) -> None:
        self._data = data
        self._lengths = lengths
        self._dtype = np.dtype(dtype).newbyteorder("<")
        self._hash = xxhash.xxh3_128()
        self._closed_tokens = 0
        self.documents = 0
        self.sequences = 0
        self.tokens = 0
        self.hashes: dict[str, FileHash] = {}
        """The hash of each file that it wrote, by name. It is filled when they are complete."""

    def write(self, pieces: Ids, closes: NDArray[np.bool_]) -> None:
        """Append ids. A document ends with a piece that `closes` it, perhaps in a later call."""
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

    def data_hash(self) -> FileHash:
        return FileHash(self.tokens * self._dtype.itemsize, self._hash.hexdigest())


@contextmanager
def _open_token_file(stem: Path, format: str, dtype: str) -> Iterator[TokenFile]:
    """Open STEM.bin, and for Megatron write STEM.idx at the end.

    Until then the sequences' lengths are kept in a temporary file, so that memory does not grow.
    """
    with ExitStack() as stack:
        data = stack.enter_context(storage.synced(stem.with_suffix(".bin")))
        lengths = None
        if format == "megatron":
            lengths = stack.enter_context(tempfile.TemporaryFile(dir=stem.parent))
        yield (file := TokenFile(data, lengths, dtype))
        file.hashes[f"{stem.name}.bin"] = file.data_hash()
        if lengths:
            with storage.synced(path := stem.with_suffix(".idx")) as index:
                _write_index(index, lengths, file.sequences, dtype)
            file.hashes[path.name] = _hash_of(path)


def _write_index(index: IO[bytes], lengths: IO[bytes], documents: int, dtype: str) -> None:
    """Write Megatron's index: each sequence's length and byte offset, and then the documents."""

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


class _Writer:
    """Divides each block between train.bin and val.bin, and keeps the totals."""

    def __init__(self, files: Sequence[TokenFile], names: SourceNames) -> None:
        self._files = files
        self.names = names
        self._tokens = np.zeros(len(names.names), np.int64)
        """The number of tokens from each source."""
        self._characters = 0
        self._lost = 0
        self.documents = 0
        self.conversations = 0

    def write(self, block: Block) -> None:
        ids, lengths = block.ids
        if block.held.any():
            for file, chosen in zip(self._files, (~block.held, block.held), strict=True):
                some = Ids(ids[np.repeat(chosen, lengths)], lengths[chosen])
                file.write(some, block.closes[chosen])
        else:
            self._files[0].write(block.ids, block.closes)
        np.add.at(self._tokens, self.names.numbers_in(block), lengths)
        self.documents += int(block.ends.sum())
        self.conversations += int(block.rendered.sum())
        self._characters += block.characters
        self._lost += block.lost

    @property
    def lost_rate(self) -> float:
        return self._lost / (self._characters or 1)

    def sources(self) -> dict[str, int]:
        totals = zip(self.names.names, self._tokens.tolist(), strict=True)
        return {name: tokens for name, tokens in totals if tokens}
