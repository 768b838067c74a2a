r"""Bytes to text, and text to lines. Only \n ends a line: `str.splitlines` would also cut at U+2028."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO

from tokenizer_core.base.errors import InputError
from tokenizer_core.base.processes import batches
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.report import FileReport

BLOCK_BYTES = 1 << 18
_SAMPLE_BYTES = 1 << 12
"""So short a sample keeps a stray byte later in the file from spoiling the guess."""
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
_LOOKALIKES = ("shift_jis_2004", *(f"iso8859-{part}" for part in (3, 4, 10, 14, 15, 16)))
"""chardet often prefers these rare encodings on files in cp932 and cp1252."""
_SURE = 0.2
_SURE_OF_USUAL = {"gb18030": 0.04, "cp1252": 0.04}
"""chardet's confidence grows with the text. These two are right from a few characters on."""
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_NOT_ASCII = re.compile(b"[\x80-\xff]")
_LONG_ASCII = re.compile(rb"([\0-\x7f]{8})[\0-\x7f]+([\0-\x7f]{8})")
"""Only its ends are sampled, or a long English line would outvote its few Chinese words."""
_DECLARATION = re.compile(
    rb"\s*(<\?xml[^>]*encoding[^>]*>)|\s*<.*?(<meta\b[^>]*charset[^>]*>)", re.I | re.S
)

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
    report.encoding = _named_encoding(head, encoding) or _unmarked_wide(head[:_SAMPLE_BYTES])
    texts = _decode_blocks(chain([head], _blocks(stream)), report, file_encoding)
    first = next(filter(None, texts), "").removeprefix("\ufeff")
    if _is_binary(first[: 1 << 16]):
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
        head = None
        for block in blocks:
            head = head or block[:_SAMPLE_BYTES]
            if not block.isascii():
                block += next(blocks, b"")
                report.encoding = (
                    file_encoding() if file_encoding else _detect(head, block, report.name)
                )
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
                    "({arg[encoding=gb18030]}, for example), or save it again as UTF-8.",
                    file=report.name,
                    encoding=report.encoding,
                )
            text = text.replace(_BAD, "")
        # The translation is slow on Chinese even where it has nothing to do.
        has_returns = "\r" in text or newlines.getstate()[1]
        yield newlines.decode(text, final=not block) if has_returns else text


def _bad_bytes(sample: bytes, encoding: str) -> int:
    """A sample may end in the middle of a character."""
    return codecs.getincrementaldecoder(encoding)(_MARK).decode(sample).count(_BAD)


def _is_binary(text: str) -> bool:
    controls = len(_CONTROL.findall(text.strip("\0")))
    return controls > max(1, len(text) // 50) or (bool(text) and not text.strip("\0"))


def _named_encoding(head: bytes, asked: str | None) -> str | None:
    """The one that the user names, or else that of a byte order mark."""
    marked = next((name for name in _WITH_BOM if head.startswith("\ufeff".encode(name))), None)
    name = asked and codec_name(asked)
    if name in ("utf-16", "utf-32") and not (marked or "").startswith(name):
        # Python's incremental decoders insist on a BOM for these, so the zeros tell the order.
        is_big_endian = head[::4].count(0) > head[3::4].count(0)
        return f"{name}-be" if is_big_endian else f"{name}-le"
    return marked if name in (None, "utf-16", "utf-32") else name


def _unmarked_wide(head: bytes) -> str | None:
    """UTF-16 or UTF-32 with no BOM. Its lines cannot be sampled, and may all pass for ASCII."""
    if b"\0" not in head:
        return None
    import chardet

    found = chardet.detect(head, compat_names=False)["encoding"] or ""
    return found if found.startswith(("utf-16", "utf-32")) else None


def _detect(head: bytes, block: bytes, name: str) -> str:
    """Judge by the first lines of `block` that are not ASCII, and by a declaration in `head`."""
    first = _NOT_ASCII.search(block)
    assert first is not None
    lines = block[max(0, first.start() - 200) :][: 1 << 16].splitlines(keepends=True)
    sample = _LONG_ASCII.sub(rb"\1 \2", b"".join(filter(_NOT_ASCII.search, lines)))[:_SAMPLE_BYTES]
    # chardet takes 0.2 s to start, and is sure of cp1252 for English in UTF-8 with one bad byte.
    if 4 * _bad_bytes(sample, "utf-8") <= len(_NOT_ASCII.findall(sample)) // 2:
        return "utf-8"
    import chardet

    declared = _DECLARATION.match(head)
    guess = chardet.detect(
        # The line end keeps chardet from taking the first line for a binary format's signature.
        (declared[1] or declared[2] if declared else b"\n") + sample,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO,
        exclude_encodings=None if declared else _LOOKALIKES,
        prefer_superset=True,
        compat_names=False,
    )
    if guess["encoding"] is None:
        raise not_text(name)
    found = codec_name(guess["encoding"])
    if guess["confidence"] < _SURE_OF_USUAL.get(found, _SURE):
        raise InputError(
            "The encoding of {file} is not clear: it has little text beyond ASCII, or a damaged "
            "byte near its start. Name it ({arg[encoding=gb18030]}, for example), or save the file "
            "again as UTF-8.",
            file=name,
        )
    if found == "big5hkscs":  # Windows' Big5 is the usual one; the two differ in punctuation.
        return min(("cp950", found), key=partial(_bad_bytes, sample))
    return found


def record_too_large(file: str, line: int) -> InputError:
    return InputError(
        "{file}, line {line}: a record is over the limit of {limit} MB. Split it into smaller "
        "records, or save the text as a plain text file.",
        file=file,
        line=line,
        limit=limits.MAX_RECORD_CHARS >> 20,
    )


def lines_of(blocks: Iterable[str], file: str) -> Iterator[str]:
    """["a\\nb", "c"] gives "a" and "bc"."""
    for block in whole_lines(blocks, file):
        yield from block.removesuffix("\n").split("\n")


def whole_lines(blocks: Iterable[str], file: str) -> Iterator[str]:
    """The same text in blocks that end where a line does."""
    unfinished: list[str] = []
    size = 0
    number = 1
    for block in blocks:
        end = block.rfind("\n") + 1
        size += block.find("\n") if end else len(block)
        if size > limits.MAX_RECORD_CHARS:
            raise record_too_large(file, number)
        if end:
            yield "".join([*unfinished, block[:end]])
            unfinished = []
            size = len(block) - end
            number += block.count("\n")
        unfinished.append(block[end:])
    if size:
        yield "".join(unfinished)


def paragraphs_of(lines: Iterable[str], closer: str, file: str) -> Iterator[tuple[int, list[str]]]:
    """The filled lines up to each line that is `closer`, with the number of the first."""
    paragraph: list[str] = []
    first = size = 0
    for number, line in enumerate(chain(lines, [closer]), 1):
        if line.strip() == closer:
            if paragraph:
                yield first, paragraph
            paragraph = []
            size = 0
        elif line.strip():
            first = first if paragraph else number
            paragraph.append(line)
            if (size := size + len(line)) > limits.MAX_RECORD_CHARS:
                raise record_too_large(file, first)


def joined(texts: Iterable[str], file: str, between: str = "") -> str:
    """All of a file's text as one string."""
    parts = next(batches(texts, len, limits.MAX_RECORD_CHARS + 1), [])
    if sum(map(len, parts)) > limits.MAX_RECORD_CHARS:
        raise InputError(
            "{file} is read in one piece, and is over the limit of {limit} MB for that. Split it "
            "into smaller files.",
            file=file,
            limit=limits.MAX_RECORD_CHARS >> 20,
        )
    return between.join(parts)
