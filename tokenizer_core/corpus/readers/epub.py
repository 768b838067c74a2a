"""EPUB books: the chapters in the order of the spine, without the table of contents.

A book marks where its table of contents starts but not where it ends, and chapters may follow in
the same file. So each line from there on is judged by itself, and a doubtful line is kept.
"""

import re
import zipfile
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from tokenizer_core.base.errors import say
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.charset import NotTextError, decode
from tokenizer_core.corpus.contents import OpenFile, RunningText, readable_as
from tokenizer_core.corpus.readers.html import HEADINGS, Element, ShownText, as_html, tag_set
from tokenizer_core.corpus.readers.xml import linked_member, parse_member
from tokenizer_core.corpus.records import is_punctuated, words_in

_CONTAINER = "META-INF/container.xml"
_ENCRYPTION = "META-INF/encryption.xml"
_PAGE_TYPE = re.compile("html|svg|dtbook|oeb1-document")
_MAX_FALLBACKS = 10

_TITLE = re.compile(
    r"\W*((tableof)?contents|目[录錄次]|목차|차례|inhalt(sverzeichnis)?|tabledesmatières|sommaire"
    r"|[íi]ndice|inhoud|содержание|оглавление)\W*",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"\s*(第.{1,8}?[章回节節卷篇]|chapter\s+\w+)", re.IGNORECASE)
_OUTSIDE_LINK = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_REGION_OF_TAG = dict.fromkeys(HEADINGS, "heading") | dict.fromkeys(
    ["dd", "dt", "li", "tr"], "list"
)
_MAX_ENTRY_LETTERS = 100
"""An entry of the table of contents has at most this many letters outside its links."""
_MAX_LABELS = 3


def read_epub(file: OpenFile) -> RunningText | None:
    return RunningText("epub", _text(file)) if _CONTAINER in file.raw.zip_members else None


def _text(file: OpenFile) -> Iterator[str]:
    report = file.report
    members = file.raw.zip_members
    with (
        readable_as("EPUB", report.name, NotTextError),
        zipfile.ZipFile(file.raw.stream) as book,
    ):
        chapters = _chapters(book, report.name)
        # Many books without DRM list their obfuscated fonts here, so only chapters count.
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
    """Map the name of each page in the spine to the ids at which a table of contents starts."""
    path = parse_member(book, _CONTAINER, file).find(".//{*}rootfile").get("full-path")
    package = parse_member(book, path, file)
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
    """The link to an item's page. For a picture in the spine, that is its fallback page."""
    for _ in range(_MAX_FALLBACKS):
        if item_id is None or (item := items.get(item_id)) is None:
            break
        if _PAGE_TYPE.search(item.get("media-type", "html")):
            return str(item.get("href", ""))
        item_id = item.get("fallback")
    return None


def _encrypted(book: zipfile.ZipFile, file: str) -> set[str]:
    entries = parse_member(book, _ENCRYPTION, file).iterfind(".//{*}CipherReference")
    return {unquote(entry.get("URI", "")) for entry in entries}


@dataclass
class _Line:
    """A line that may belong to the table of contents. A row of a table counts as one line."""

    parts: list[str] = field(default_factory=list)
    size: int = 0
    first_regions: frozenset[str] | None = None
    targets: set[str] = field(default_factory=set)
    linked_chars: int = 0
    plain_letters: int = 0
    has_sentence: bool = False

    @property
    def text(self) -> str:
        return "".join(self.parts)

    def starts_in(self, region: str) -> bool:
        return region in (self.first_regions or ())

    def is_short(self) -> bool:
        return self.plain_letters <= _MAX_ENTRY_LETTERS and not self.has_sentence


class BookPage(ShownText):
    """The visible text of one page of a book, without its table of contents.

    `anchors` has the ids at which a table of contents starts, with "" for the top of the page.
    """

    unseen_tags = ShownText.unseen_tags - {"svg"} | tag_set("defs desc epub:case metadata nav")
    block_tags = ShownText.block_tags | {"foreignobject", "text"}

    def __init__(self, file: str, anchors: Collection[str]) -> None:
        super().__init__(file)
        self._anchors = anchors
        self._is_judging = "" in anchors
        self._is_in_list = self._is_judging
        """True from a title or an entry of the table of contents until the next running text."""
        self._has_title = False
        self._has_entries = False
        self._targets: set[str] = set()
        self._line = _Line()
        self._labels: list[_Line] = []
        """Lines such as "Part One", which belong to the contents only if an entry follows."""
        self._baseline: str | None = None

    def enter(self, element: Element, attributes: Mapping[str, str]) -> None:
        if element.tag in _REGION_OF_TAG:
            element.regions |= {_REGION_OF_TAG[element.tag]}
        if not attributes:
            return
        if element.tag in ("text", "tspan"):
            self._wrap(element, attributes)
        if attributes.get("display") == "none":  # SVG has this as an attribute.
            element.unseen = True
        ids = {attributes.get("id"), attributes.get("name")} - {None, ""}
        kinds = f"{attributes.get('epub:type')} {attributes.get('role')}".split()
        if self._is_judging and not ids.isdisjoint(self._targets):
            self.close()
        elif not ids.isdisjoint(self._anchors) or "toc" in kinds or "doc-toc" in kinds:
            self._is_judging = True
            self._is_in_list = True
        link = attributes.get("href") if element.tag == "a" and self._is_judging else None
        if link and not _OUTSIDE_LINK.match(link):
            target = unquote(link.partition("#")[2])
            if not (target and target in self._anchors):  # Headings link back to the contents.
                element.regions |= {"link"}
                self._line.targets.add(target)

    def _wrap(self, element: Element, attributes: Mapping[str, str]) -> None:
        """Mark a line wrap in SVG, which wraps a paragraph by moving each printed line down."""
        baseline = attributes.get("y", self._baseline)
        if baseline != self._baseline or re.search("[1-9]", attributes.get("dy", "")):
            self.write("\r", element)
        self._baseline = baseline

    def write(self, text: str, element: Element) -> None:
        if not self._is_judging:
            self._parts.append(text)
            return
        line = self._line
        line.parts.append(text)
        line.size += len(text)
        if line.first_regions is None and text.strip():
            line.first_regions = element.regions
        if "link" in element.regions:
            line.linked_chars += len(text.strip())
        elif line.is_short():
            line.plain_letters += sum(map(str.isalpha, text))
            line.has_sentence = "。" in text
        if line.size > limits.MAX_RECORD_CHARS:
            self.close()

    def end_line(self, element: Element) -> None:
        self.write("\n", element)
        if self._is_judging and element.tag not in ("td", "th"):
            self._judge(self._line)
            self._line = _Line()

    def _judge(self, line: _Line) -> None:
        if line.first_regions is None:
            self._parts.append("\n")
        elif not self._has_entries and _TITLE.fullmatch("".join(line.text.split())):
            self._keep_labels()
            self._has_title = True
            self._is_in_list = True
        elif self._is_entry(line):
            self._drop_entry(line)
        elif self._is_in_list and _is_label(line):
            if _NUMBERED.match(line.text):
                self._drop_unlinked_entry()
            self._labels.append(line)
            if len(self._labels) > _MAX_LABELS:
                self._keep_labels()
                self._is_in_list = False
        else:
            self._keep_labels()
            self._parts.append(line.text)
            self._is_in_list = False

    def _is_entry(self, line: _Line) -> bool:
        if not self._is_in_list:
            return bool(line.linked_chars and not (line.plain_letters or line.starts_in("heading")))
        if not line.is_short():
            return False
        if not line.linked_chars:
            is_first_list = self._has_title and not (self._has_entries or self._labels)
            return is_first_list and line.starts_in("list")
        is_mostly_link = line.linked_chars >= line.plain_letters
        return is_mostly_link or line.starts_in("link") or line.starts_in("list")

    def _drop_entry(self, line: _Line) -> None:
        if not (self._has_title or self._has_entries):
            # The last heading is the title of the contents, and what precedes it is the book's.
            if self._labels and self._labels[-1].starts_in("heading"):
                self._labels.pop()
            self._keep_labels()
        self._labels.clear()
        self._targets |= line.targets
        self._has_entries |= bool(line.linked_chars)
        self._is_in_list = True

    def _drop_unlinked_entry(self) -> None:
        """A line such as "Chapter 2" is an entry if no text comes before the next one."""
        last = self._labels[-1] if self._labels else None
        if last and _NUMBERED.match(last.text) and not last.starts_in("heading"):
            self._labels.pop()

    def _keep_labels(self) -> None:
        self._parts.extend(label.text for label in self._labels)
        self._labels.clear()

    def close(self) -> None:
        """End the table of contents: at the end of the page, or at the target of an entry."""
        if self._has_title and not self._has_entries:
            self._drop_unlinked_entry()
        self._keep_labels()
        self._parts.append(self._line.text)
        self._line = _Line()
        self._targets.clear()
        self._is_judging = False
        self._has_title = False
        self._has_entries = False


def _is_label(line: _Line) -> bool:
    if not line.is_short():
        return False
    if line.starts_in("heading") or line.starts_in("list") or _NUMBERED.match(line.text):
        return True
    return words_in(line.text) < 3 and not is_punctuated(line.text)
