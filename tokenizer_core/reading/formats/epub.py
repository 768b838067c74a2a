"""E-books in EPUB: the chapters in the order of the spine, without the table of contents."""

import re
import zipfile
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from tokenizer_core.base.errors import say
from tokenizer_core.reading.contents import OpenFile, RunningText, readable_as
from tokenizer_core.reading.decoding import NotTextError, decode
from tokenizer_core.reading.formats.book_page import BookPage
from tokenizer_core.reading.formats.shown_text import as_html
from tokenizer_core.reading.formats.zipped_xml import linked_member, parsed

_CONTAINER = "META-INF/container.xml"
_ENCRYPTION = "META-INF/encryption.xml"
_PAGE_TYPE = re.compile("html|svg|dtbook|oeb1-document")
_MAX_FALLBACKS = 10


def read(file: OpenFile) -> RunningText | None:
    return RunningText("epub", _text(file)) if _CONTAINER in file.source.zip_members else None


def _text(file: OpenFile) -> Iterator[str]:
    report = file.report
    members = file.source.zip_members
    with (
        readable_as("EPUB", report.name, NotTextError),
        zipfile.ZipFile(file.source.stream) as book,
    ):
        chapters = _chapters(book, report.name)
        # Many a book that is not locked lists its fonts here.
        if _ENCRYPTION in members and _encrypted(book, report.name).intersection(chapters):
            raise NotTextError(
                "{file} is locked by its seller (DRM), so its text cannot be read. Use a copy that "
                "is not locked.",
                file=report.name,
            )
        for chapter, anchors in chapters.items():
            if chapter not in members:
                report.note(say("Chapters that the book lists are missing from it."))
                continue
            with book.open(chapter) as page:
                yield from BookPage(report.name, anchors).read(as_html(decode(page, report, None)))


def _chapters(book: zipfile.ZipFile, file: str) -> dict[str, set[str]]:
    """The names of the spine's pages, each with the ids in it at which contents start."""
    path = parsed(book, _CONTAINER, file).find(".//{*}rootfile").get("full-path")
    package = parsed(book, path, file)
    items = {item.get("id"): item for item in package.iterfind(".//{*}item")}
    spine = (_page(entry.get("idref"), items) for entry in package.iterfind(".//{*}itemref"))
    chapters: dict[str, set[str]] = {linked_member(path, link): set() for link in spine if link}
    contents = [
        *(each for each in package.iterfind(".//{*}reference") if each.get("type") == "toc"),
        *(item for item in items.values() if "nav" in item.get("properties", "").split()),
    ]
    for link in (entry.get("href", "") for entry in contents):
        if (name := linked_member(path, link)) in chapters:
            chapters[name].add(unquote(link.partition("#")[2]))
    return chapters


def _page(item_id: str | None, items: dict[str | None, Any]) -> str | None:
    """The link to an item's page. A picture in the spine names a page to show in its place."""
    for _ in range(_MAX_FALLBACKS):
        if item_id is None or (item := items.get(item_id)) is None:
            break
        if _PAGE_TYPE.search(item.get("media-type", "html")):
            return str(item.get("href", ""))
        item_id = item.get("fallback")
    return None


def _encrypted(book: zipfile.ZipFile, file: str) -> set[str]:
    entries = parsed(book, _ENCRYPTION, file).iterfind(".//{*}CipherReference")
    return {unquote(entry.get("URI", "")) for entry in entries}
