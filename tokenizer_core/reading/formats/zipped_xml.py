"""The small XML files that describe an e-book or a Word document, and the links in them."""

import posixpath
import zipfile
from typing import Any
from urllib.parse import unquote

from tokenizer_core.reading import limits
from tokenizer_core.reading.lines import record_too_large


def parsed(archive: zipfile.ZipFile, member: str, file: str) -> Any:
    """The root element of a member."""
    from lxml import etree

    if archive.getinfo(member).file_size > limits.MAX_RECORD_CHARS:
        raise record_too_large(f"{file}/{member}", 1)
    return etree.fromstring(archive.read(member), etree.XMLParser(resolve_entities=False))


def linked_member(member: str, link: str) -> str:
    """linked_member("OPS/book.opf", "../a%20b.xhtml#top") is "a b.xhtml"."""
    path = posixpath.join(posixpath.dirname(member), unquote(link.partition("#")[0]))
    return posixpath.normpath(path).lstrip("/")
