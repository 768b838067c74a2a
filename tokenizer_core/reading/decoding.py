"""Bytes to text, in blocks, with line ends as \\n."""

import codecs
import io
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import IO

from tokenizer_core.base.errors import InputError, say
from tokenizer_core.reading.report import FileReport

BLOCK_BYTES = 1 << 18
_SAMPLE_BYTES = 1 << 16
_WITH_BOM = ("utf-32-le", "utf-32-be", "utf-8", "utf-16-le", "utf-16-be")
# Files labelled with the left name routinely hold characters that only the right one has.
_SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "utf-8-sig": "utf-8",
}
_EAST_ASIAN = ("gb18030", "cp950", "cp932", "cp949")
_USUAL = ("gb18030", "big5hkscs", "cp932", "cp949", "cp1252")
SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_EVERYDAY = re.compile("[\n\r ,.0-9a-z，。、！？]")
_NON_ASCII = re.compile(b"[\x80-\xff]")
_LOOKALIKES = ("shift_jis_2004", "iso8859-15")
"""chardet often prefers these rare encodings on files in cp932 and cp1252."""
_TELLING_BYTES = 40
"""Fewer bytes beyond ASCII fit many a rare encoding by chance, so only _USUAL are tried."""

# No codec yields a lone surrogate, so this marks a bad byte where U+FFFD could be real text.
_BAD = "\udc80"
_MARK = "tokenizer-lab-mark"


def _mark(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return _BAD * (error.end - error.start), error.end


codecs.register_error(_MARK, _mark)


class NotTextError(InputError):
    """The file holds no text at all: inside a folder or an archive, it is passed over."""


def codec_name(label: str) -> str:
    """codec_name("GBK") is "gb18030"."""
    try:
        b"a".decode(label, _MARK)  # Also refuses codecs that are not text encodings, like hex.
    except (LookupError, ValueError) as error:
        raise InputError(
            "There is no encoding called {name}. Try utf-8, gb18030, big5, utf-16, shift_jis, "
            "euc-kr or cp1252.",
            name=repr(label),
        ) from error
    name = codecs.lookup(label).name
    return _SUPERSETS.get(name, name)


def decode(
    stream: IO[bytes],
    report: FileReport,
    encoding: str | None,
    file_encoding: Callable[[], str] | None = None,
) -> Iterator[str]:
    """A few undecodable bytes are dropped and counted in `report`; many are an error.

    A section may hold too little to tell its encoding by, so it asks `file_encoding` instead.
    """
    head = stream.read(BLOCK_BYTES)
    report.encoding = _encoding_from_head(head[:_SAMPLE_BYTES], encoding)
    texts = _decode_blocks(chain([head], _blocks(stream)), report, file_encoding)
    first = next(filter(None, texts), "").removeprefix("\ufeff")
    if _is_binary(first[:_SAMPLE_BYTES]):
        raise not_text(report.name)
    yield first
    yield from texts


def decode_section(
    stream: IO[bytes], report: FileReport, file_encoding: Callable[[], str]
) -> Iterator[str]:
    """A later section of a file has no BOM, and is known to be text."""
    return _decode_blocks(_blocks(stream), report, file_encoding)


def encoding_of(stream: IO[bytes], name: str, asked: str | None) -> str:
    """The encoding that `decode` finds. This reads up to the first text that is not ASCII."""
    report = FileReport(name)
    for text in decode(stream, report, asked):
        if asked or not text.isascii():
            break
    return report.encoding or "utf-8"


def has_plain_line_ends(encoding: str) -> bool:
    """Whether the byte 0x0A is always a line end, after which decoding can start afresh."""
    shifts = encoding.startswith(("iso2022", "utf-7", "hz"))
    return not shifts and "a\n".encode(encoding) == b"a\n"


def checked_text(text: str) -> str:
    if not isinstance(text, str):
        raise _not_a_string(text)
    try:
        text.encode("utf-16")  # Far faster than a search.
    except UnicodeEncodeError as error:
        raise InputError(
            "The text has half a character (a lone surrogate) at position {position}. Remove it, "
            "or check that the text is UTF-8.",
            position=error.start,
        ) from None
    return text


def _not_a_string(value: object) -> InputError:
    name = type(value).__name__
    if value is None or name in ("float", "NAType"):  # As pandas gives an empty cell.
        fix = say('Leave out the missing values, as with df["text"].dropna().')
    elif isinstance(value, os.PathLike):
        fix = say("To read files, pass Corpus(paths).")
    elif hasattr(value, "as_py"):
        fix = say('Convert the column first, as with table["text"].to_pylist().')
    else:
        fix = say('Pass one string for each document, such as [row["text"] for row in rows].')
    return InputError(
        "Each text must be a string, but one is of type {type}. {fix}", type=name, fix=fix
    )


def not_text(name: str) -> NotTextError:
    return NotTextError(
        "{file} is not a text file. Save its text as .txt, .csv or .jsonl and use that.", file=name
    )


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, BLOCK_BYTES), b"")


def _decode_blocks(
    blocks: Iterator[bytes], report: FileReport, file_encoding: Callable[[], str] | None
) -> Iterator[str]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    if report.encoding is None:
        # ASCII reads alike in every candidate, so the choice waits for the first other byte.
        report.encoding = "utf-8"
        for block in blocks:
            if not block.isascii():
                block += next(blocks, b"")
                report.encoding = file_encoding() if file_encoding else _detect(block, report.name)
                blocks = chain([block], blocks)
                break
            yield newlines.decode(block.decode("ascii"))
    decoder = codecs.getincrementaldecoder(report.encoding)(_MARK)
    characters = 0
    for block in chain(blocks, [b""]):
        text = decoder.decode(block, final=not block)
        characters += len(text)
        if _BAD in text:
            report.dropped_bytes += text.count(_BAD)
            if report.dropped_bytes > 4 + characters // 100:
                raise InputError(
                    "{file} has many bytes that are not valid {encoding}. Name its encoding "
                    "(--encoding gb18030, for example), or save it again as UTF-8.",
                    file=report.name,
                    encoding=report.encoding,
                )
            text = text.replace(_BAD, "")
        # The translation is slow on Chinese even where it has nothing to do.
        has_returns = "\r" in text or newlines.getstate()[1]
        yield newlines.decode(text, final=not block) if has_returns else text


def _attempt(sample: bytes, encoding: str) -> str:
    """Decode a sample, which may end in the middle of a character."""
    return codecs.getincrementaldecoder(encoding)(_MARK).decode(sample)


def _is_binary(text: str) -> bool:
    controls = len(_CONTROL.findall(text.strip("\0")))
    return controls > max(1, len(text) // 50) or (bool(text) and not text.strip("\0"))


def _encoding_from_head(head: bytes, asked: str | None) -> str | None:
    marked = next((name for name in _WITH_BOM if head.startswith("\ufeff".encode(name))), None)
    if asked is None:
        return marked or _unmarked_utf16(head)
    name = codec_name(asked)
    if name in ("utf-16", "utf-32"):  # Python's incremental decoders insist on a BOM for these.
        found = marked or _unmarked_utf16(head) or ""
        return found if found.startswith(name) else f"{name}-le"
    return name


def _unmarked_utf16(head: bytes) -> str | None:
    """chardet misses Chinese UTF-16 with no BOM. Real text is known by its spaces and commas."""
    if b"\0" not in head and _BAD not in _attempt(head, "utf-8"):
        return None
    scores = {}
    for name in ("utf-16-le", "utf-16-be"):
        text = _attempt(head[:8192], name)
        everyday = len(_EVERYDAY.findall(text))
        odd = sum(not (char.isprintable() or char.isspace()) for char in text)
        if everyday > len(text) / 200 and odd <= len(text) / 50:
            scores[name] = everyday
    if not scores or (max(scores.values()) < 3 and _is_utf8(head)):
        return None
    return max(scores, key=scores.__getitem__)


def _is_utf8(sample: bytes) -> bool:
    """Unlike chardet, this allows a few bad bytes."""
    text = _attempt(sample, "utf-8")
    bad = text.count(_BAD)
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    return good > 0 and good >= 3 * bad


def _detect(block: bytes, name: str) -> str:
    """The encoding of a block that holds a byte beyond ASCII."""
    first = _NON_ASCII.search(block)
    assert first is not None
    sample = block[max(0, first.start() - 200) :][:_SAMPLE_BYTES]
    if _is_utf8(sample):
        return "utf-8"
    if _is_binary(sample.decode("latin-1")):
        raise not_text(name)
    import chardet

    sample = _without_damaged_lines(sample)
    candidates = _USUAL if len(_NON_ASCII.findall(sample)) < _TELLING_BYTES else None
    best = chardet.detect(
        sample,
        include_encodings=candidates,
        exclude_encodings=_LOOKALIKES,
        prefer_superset=True,
        compat_names=False,
    )
    if best["encoding"] is None:
        raise not_text(name)
    found = codec_name(best["encoding"])
    if found == "big5hkscs":  # Windows' Big5 is the usual one; the two differ in punctuation.
        return min(("cp950", found), key=lambda big5: _attempt(sample, big5).count(_BAD))
    return found


def _without_damaged_lines(sample: bytes) -> bytes:
    """One bad byte makes chardet rule the right encoding out, so it must not see any."""
    lines = [line for line in sample.splitlines(keepends=True) if not line.isascii()]
    if len(lines) < 4:
        lines = [part for part in re.split(b"(?<=[\x00-\x2f])", b"".join(lines)) if part]
    whole = max(
        ([line for line in lines if _BAD not in line.decode(name, _MARK)] for name in _EAST_ASIAN),
        key=len,
    )
    damaged = len(lines) - len(whole)
    if damaged <= 1 + len(lines) // 50 and sum(map(len, whole)) > sum(map(len, lines)) / 2:
        lines = whole
    kept = b"".join(lines)
    return sample if kept.isascii() else kept
