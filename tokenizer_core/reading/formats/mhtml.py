"""A web page that a browser saved as one file, through Python's reader of MIME."""

import re
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO

from tokenizer_core.base.errors import InputError
from tokenizer_core.reading.contents import OpenFile, RunningText
from tokenizer_core.reading.decoding import codec_name, decode
from tokenizer_core.reading.formats import html
from tokenizer_core.reading.report import FileReport

_HEADERS = re.compile(r"([\w-]+:.*\n([ \t].*\n)*)*?content-type: *multipart/related", re.IGNORECASE)


def read(file: OpenFile) -> RunningText | None:
    if file.asked_format or not opens_archive(file.head):
        return None
    return RunningText("mhtml", _text(file))


def opens_archive(head: str) -> bool:
    return bool(_HEADERS.match(head[:5000]))


def _text(file: OpenFile) -> Iterator[str]:
    for page in pages(file.whole_text().encode(), file.report, is_recoded=True):
        yield from html.text_of(page, file.report.name)


def pages(archive: bytes, report: FileReport, is_recoded: bool = False) -> Iterator[Iterator[str]]:
    """The markup of each page. In a recoded archive, unescaped text is UTF-8 whatever it says."""
    import email

    for part in email.message_from_bytes(archive.lstrip().removeprefix(b"\xef\xbb\xbf")).walk():
        if part.get_content_type() != "text/html":
            continue
        is_utf8 = is_recoded and not str(part.get_payload()).isascii()
        encoding = "utf-8" if is_utf8 else _encoding(part.get_content_charset())
        if isinstance(page := part.get_payload(decode=True), bytes):
            yield decode(BytesIO(page), report, encoding)


def _encoding(charset: str | None) -> str | None:
    """ASCII and Latin-1 are what a writer says when it does not know."""
    with suppress(InputError):
        if charset and codec_name(charset) not in ("ascii", "iso8859-1"):
            return charset
    return None
