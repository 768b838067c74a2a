r"""Decoding bytes to text, and splitting text into lines.

Text travels in blocks that may end anywhere. Only \n ends a line: `str.splitlines` would also split
at U+2028, which can stand inside a JSON string.
"""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO

from tokenizer_core.base.batches import batches
from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.report import FileReport

BLOCK_BYTES = 1 << 18
_SAMPLE_BYTES = 1 << 12
"""The sample is short, so that a stray byte later in the file cannot spoil the detection."""
_WITH_BOM = ("utf-32-le", "utf-32-be", "utf-8", "utf-16-le", "utf-16-be")
# Files that are labelled with a key here often hold characters that only its superset has.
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
"""chardet's confidence grows with the text, but it gets these two right from a few characters."""
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_NOT_ASCII = re.compile(b"[\x80-\xff]")
_LONG_ASCII = re.compile(rb"([\0-\x7f]{8})[\0-\x7f]+([\0-\x7f]{8})")
"""Only the ends of a run of ASCII are sampled, or English would outweigh a few Chinese words."""
_DECLARATION = re.compile(
    rb"\s*(<\?xml[^>]*encoding[^>]*>)|\s*<.*?(<meta\b[^>]*charset[^>]*>)", re.I | re.S
)

# A bad byte is marked by a lone surrogate, which no codec yields. U+FFFD could be real text.
_BAD = "\udc80"
_MARK = "tokenizer-lab-mark"


def _mark(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return _BAD * (error.end - error.start), error.end


codecs.register_error(_MARK, _mark)


class NotTextError(InputError):
    """The file holds no text at all: inside a folder or an archive, it is passed over."""


def not_text(name: str) -> NotTextError:
    return NotTextError(
        "{file} is not a text file. Save its text as .txt, .csv or .jsonl and use that.", file=name
    )


def decode(
    stream: IO[bytes],
    report: FileReport,
    encoding: str | None,
    file_encoding: Callable[[], str] | None = None,
) -> Iterator[str]:
    r"""Decode a file into blocks of text, with every line end turned into \n.

    A few undecodable bytes are dropped and counted in `report`, and many are an error. A file split
    may hold too little text for detection, so it passes `file_encoding`, which finds the encoding
    of the whole file.
    """
    head = stream.read(BLOCK_BYTES)
    report.encoding = _named_encoding(head, encoding) or _unmarked_wide(head[:_SAMPLE_BYTES])
    texts = _decode_blocks(chain([head], _blocks(stream)), report, file_encoding)
    first = next(filter(None, texts), "").removeprefix("\ufeff")
    if _is_binary(first[: 1 << 16]):
        raise not_text(report.name)
    yield first
    yield from texts


def decode_continuation(
    stream: IO[bytes], report: FileReport, file_encoding: Callable[[], str]
) -> Iterator[str]:
    """Decode a file split other than the first. It has no BOM, and is known to be text."""
    return _decode_blocks(_blocks(stream), report, file_encoding)


def encoding_of(stream: IO[bytes], name: str, asked: str | None) -> str:
    """The encoding that `decode` finds. This reads up to the first text that is not ASCII."""
    report = FileReport(name)
    for text in decode(stream, report, asked):
        if asked or not text.isascii():
            break
    return report.encoding or "utf-8"


def codec_name(label: str) -> str:
    """The codec to use for an encoding's label. For example, "GBK" gives "gb18030"."""
    try:
        b"a".decode(label, _MARK)  # This also refuses codecs such as hex, which give no text.
    except (LookupError, ValueError) as error:
        raise InputError(
            "There is no encoding called {name}. Try utf-8, gb18030, big5, utf-16, shift_jis, "
            "euc-kr or cp1252.",
            name=repr(label),
        ) from error
    name = codecs.lookup(label).name
    return _SUPERSETS.get(name, name)


def has_plain_line_ends(encoding: str) -> bool:
    """Whether the byte 0x0A is always a line end, after which decoding can start afresh."""
    shifts = encoding.startswith(("iso2022", "utf-7", "hz"))
    return not shifts and "a\n".encode(encoding) == b"a\n"


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, BLOCK_BYTES), b"")


def _decode_blocks(
    blocks: Iterator[bytes], report: FileReport, file_encoding: Callable[[], str] | None
) -> Iterator[str]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    if report.encoding is None:
        # ASCII is the same in every candidate encoding, so detection waits for another byte.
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
        # Translating line ends is slow on Chinese, even if there is no carriage return.
        has_returns = "\r" in text or newlines.getstate()[1]
        yield newlines.decode(text, final=not block) if has_returns else text


def _is_binary(text: str) -> bool:
    controls = len(_CONTROL.findall(text.strip("\0")))
    return controls > max(1, len(text) // 50) or (bool(text) and not text.strip("\0"))


# Detecting the encoding


def _named_encoding(head: bytes, asked: str | None) -> str | None:
    """The encoding that the user names, or else that of a byte order mark (BOM)."""
    marked = next((name for name in _WITH_BOM if head.startswith("\ufeff".encode(name))), None)
    name = asked and codec_name(asked)
    if name in ("utf-16", "utf-32") and not (marked or "").startswith(name):
        # Python's incremental decoders need a BOM for these, so the zero bytes decide the order.
        is_big_endian = head[::4].count(0) > head[3::4].count(0)
        return f"{name}-be" if is_big_endian else f"{name}-le"
    return marked if name in (None, "utf-16", "utf-32") else name


def _unmarked_wide(head: bytes) -> str | None:
    """Detect UTF-16 or UTF-32 without a BOM. `_detect` cannot, as their bytes may all be ASCII."""
    if b"\0" not in head:
        return None
    import chardet

    found = chardet.detect(head, compat_names=False)["encoding"] or ""
    return found if found.startswith(("utf-16", "utf-32")) else None


def _detect(head: bytes, block: bytes, name: str) -> str:
    """Detect the encoding from the non-ASCII lines of `block`, and any declaration in `head`."""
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


def _bad_bytes(sample: bytes, encoding: str) -> int:
    """Count the undecodable bytes. An incomplete character at the end does not count."""
    return codecs.getincrementaldecoder(encoding)(_MARK).decode(sample).count(_BAD)


# Splitting text into lines


def lines_of(blocks: Iterable[str], file: str) -> Iterator[str]:
    r"""Yield the lines without their line ends. The blocks "a\nb" and "c" give "a" and "bc"."""
    for block in whole_lines(blocks, file):
        yield from block.removesuffix("\n").split("\n")


def whole_lines(blocks: Iterable[str], file: str) -> Iterator[str]:
    """Yield the same text in blocks that end only where a line ends."""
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
    """Group the non-blank lines up to each line that equals `closer`.

    Each group comes with the number of its first line.
    """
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
    """Join all of a file's text into one string, or refuse it if it is over the limit."""
    parts = next(batches(texts, len, limits.MAX_RECORD_CHARS + 1), [])
    if sum(map(len, parts)) > limits.MAX_RECORD_CHARS:
        raise InputError(
            "{file} is read in one piece, and is over the limit of {limit} MB for that. Split it "
            "into smaller files.",
            file=file,
            limit=limits.MAX_RECORD_CHARS >> 20,
        )
    return between.join(parts)


def record_too_large(file: str, line: int) -> InputError:
    return InputError(
        "{file}, line {line}: a record is over the limit of {limit} MB. Split it into smaller "
        "records, or save the text as a plain text file.",
        file=file,
        line=line,
        limit=limits.MAX_RECORD_CHARS >> 20,
    )
