"""Word documents, through lxml. python-docx would leave out tracked insertions and text boxes."""

from __future__ import annotations

import posixpath
import re
import string
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from typing import IO, Any

from tokenizer_core.base.errors import say
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.charset import NotTextError, decode, whole_lines
from tokenizer_core.corpus.contents import OpenFile, RunningText, readable_as
from tokenizer_core.corpus.readers.html import ShownText, as_html, is_mhtml, mhtml_pages
from tokenizer_core.corpus.readers.xml import linked_member, parse_member, read_member
from tokenizer_core.corpus.records import too_deep
from tokenizer_core.corpus.report import FileReport

_BODY = re.compile(r"word/document\d*\.xml")
_NOTES = ("word/footnotes.xml", "word/endnotes.xml")
_MARKS = {"br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-"}
_UNSEEN = {"del", "moveFrom", "pPr", "rt"}
"""The elements that are not read: deleted text, tab stops, and the pinyin above characters."""
_PROPERTIES = {
    "pStyle": ("p", "pPr"),
    "rStyle": ("r", "rPr"),
    "tblStyle": ("tbl", "tblPr"),
    "vanish": ("r", "rPr"),
}
"""The grandparent and parent under which each property applies. A tracked change has others."""
_GREEK = "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ"
_SYMBOL_FONTS = {
    "Symbol": dict(zip(string.ascii_letters, _GREEK, strict=True)),
    "Wingdings": {"J": "☺", "K": "😐", "L": "☹"},
}
"""These fonts draw other characters in the places of letters. Word turns :) into that J."""
_MAX_ANCESTORS = 100
"""The search through base styles has a limit, since they may form a cycle."""


def read_docx(file: OpenFile) -> RunningText | None:
    if not _text_parts(file.raw.zip_members):
        return None
    return RunningText("docx", _text(file.raw.stream, file.report))


def _text_parts(members: Collection[str]) -> list[str]:
    bodies = sorted(filter(_BODY.fullmatch, members))
    return [bodies[0], *filter(members.__contains__, _NOTES)] if bodies else []


def _text(stream: IO[bytes], report: FileReport) -> Iterator[str]:
    with readable_as("DOCX", report.name, NotTextError), zipfile.ZipFile(stream) as archive:
        pieces = _Document(archive, report, _EmbeddedBudget()).pieces()
        yield from filter(str.strip, whole_lines(pieces, report.name))


@dataclass(slots=True)
class _Element:
    """An open element. It is `unseen` if it is never read, and `hidden` if Word hides it."""

    name: str
    unseen: bool = False
    hidden: bool = False
    style: str | None = None
    vanish: bool | None = None
    """The run's own Hidden setting, which overrides every style."""
    texts_before: int | None = None
    """In an AlternateContent element, how many texts had been read before its first choice."""


class _Document:
    """Reads the text of a Word document, and of the documents embedded in it."""

    def __init__(
        self, archive: zipfile.ZipFile, report: FileReport, budget: _EmbeddedBudget, layer: int = 0
    ) -> None:
        self._archive = archive
        self._report = report
        self._budget = budget
        self._layer = layer
        self._members = {name.lower(): name for name in archive.namelist()}
        self._unread = set(self._members)
        self._links: dict[str, dict[str, str]] = {}
        self._styles = _HidingStyles(self._parsed("word/styles.xml"))
        self._hidden_notes: set[tuple[str, str]] = set()
        self._texts = 0

    def pieces(self) -> Iterator[str]:
        for part in _text_parts(self._archive.namelist()):
            with self._archive.open(part) as markup:
                yield from self._pieces_of(markup, part)

    def _parsed(self, part: str) -> Any:
        member = self._members.get(part.lower())
        return parse_member(self._archive, member, self._report.name) if member else None

    def _pieces_of(self, markup: IO[bytes], part: str) -> Iterator[str]:
        path = [_Element(""), _Element("")]  # These stand for the parents that the root lacks.
        for event, node in _events(markup, self._report.name):
            if event == "start":
                if len(path) > limits.MAX_DEPTH:
                    raise too_deep(self._report.name, node.sourceline)
                element = self._started(node, path)
                path.append(element)
                if element.name == "txbxContent" and not (element.unseen or element.hidden):
                    yield "\n"
                continue
            element = path.pop()
            if element.name == "altChunk" and not element.unseen:
                yield from self._embedded(part, _attribute(node, "id"))
                yield "\n"
            elif not element.unseen and (text := _text_in(element.name, node)):
                if not element.hidden:
                    self._texts += element.name != "p"
                    yield text
                elif text.strip():
                    self._report.note(say("Hidden text was passed over."))
            node.clear()
            while node.getprevious() is not None and len(path) > 2:
                del node.getparent()[0]

    def _started(self, node: Any, path: list[_Element]) -> _Element:
        name = node.tag.rpartition("}")[2]
        parent = path[-1]
        element = _Element(name, parent.unseen or name in _UNSEEN, parent.hidden)
        if parent.name == "r" and name != "rPr":
            element.hidden = element.hidden or self._is_hidden(path)
        if name in _PROPERTIES and _PROPERTIES[name] == (path[-2].name, parent.name):
            if name == "vanish":
                path[-2].vanish = _is_on(node)
            else:
                path[-2].style = _attribute(node, "val")
        elif name in ("Choice", "Fallback"):
            # These are copies of one thing, such as a text box. The first with text is read.
            if parent.texts_before is None:
                parent.texts_before = self._texts
            element.unseen = element.unseen or self._texts > parent.texts_before
        elif name in ("footnoteReference", "endnoteReference") and element.hidden:
            self._hidden_notes.add((name.removesuffix("Reference"), _attribute(node, "id")))
        elif name in ("footnote", "endnote"):
            element.hidden = (name, _attribute(node, "id")) in self._hidden_notes
        return element

    def _is_hidden(self, path: list[_Element]) -> bool:
        """Whether the run at the end of `path` is hidden. Its properties must have been read."""
        if path[-1].vanish is not None or not self._styles.hiding:
            return bool(path[-1].vanish)
        styles = {element.name: element.style for element in path}
        return self._styles.hide(styles.get("tbl"), styles.get("p"), styles["r"])

    def _embedded(self, part: str, link: str) -> Iterator[str]:
        """Read an altChunk: a file that Word merges into the document as it opens it."""
        target = self._target(part, link).lower()
        if target not in self._members:
            self._note_unread()
            return
        if target not in self._unread:
            return
        self._unread.remove(target)
        report = self._report
        member = self._members[target]
        kind = self._types.get(f"/{target}") or self._types.get(target.rpartition(".")[2], "")
        with self._archive.open(member) as stream:
            head = stream.read(5000)
            stream.seek(0)
            if head.startswith(b"PK\3\4"):
                data = read_member(self._archive, member, report.name)
                with zipfile.ZipFile(BytesIO(data)) as inner:
                    self._budget.spend(inner, self._layer + 1, report.name)
                    yield from _Document(inner, report, self._budget, self._layer + 1).pieces()
            elif head.startswith((b"{\\rtf", b"\xd0\xcf\x11\xe0")):
                self._note_unread()
            elif kind == "text/plain":
                yield from decode(stream, report, None)
            elif kind == "message/rfc822" or is_mhtml(head.decode("latin-1")):
                for page in mhtml_pages(read_member(self._archive, member, report.name), report):
                    yield from ShownText(report.name).read(page)
            elif kind.endswith("/xml") and b"<html" not in head:
                yield from self._pieces_of(stream, member)
            else:
                page = decode(stream, report, None)
                yield from ShownText(report.name).read(as_html(page) if "xml" in kind else page)

    def _target(self, part: str, link: str) -> str:
        if part not in self._links:
            folder, name = posixpath.split(part)
            listing = self._parsed(f"{folder}/_rels/{name}.rels")
            self._links[part] = {
                entry.get("Id"): linked_member(part, entry.get("Target", ""))
                for entry in ([] if listing is None else listing.iterfind("{*}Relationship"))
            }
        return self._links[part].get(link, "")

    @cached_property
    def _types(self) -> dict[str, str]:
        """The media types, by a part's name or by its extension."""
        listing = self._parsed("[Content_Types].xml")
        return {
            entry.get("PartName", entry.get("Extension", "")).lower(): entry.get("ContentType", "")
            for entry in ([] if listing is None else listing.iterfind("*"))
        }

    def _note_unread(self) -> None:
        self._report.note(
            say(
                "An embedded part that is missing, or is in RTF or .doc format, was passed over. "
                "Open the document in Word and save it again."
            )
        )


@dataclass
class _EmbeddedBudget:
    """Limits embedded Word documents, which the limit on an upload's unpacked size cannot see."""

    unpacked: int = 0

    def spend(self, archive: zipfile.ZipFile, layer: int, file: str) -> None:
        self.unpacked += sum(member.file_size for member in archive.infolist())
        if self.unpacked > limits.MAX_EMBEDDED_BYTES or layer > limits.MAX_PACKING_LAYERS:
            raise NotTextError(
                "{file} has more Word documents embedded in it than can be read. Open it in Word "
                "and save it again, which merges them.",
                file=file,
            )


def _events(markup: IO[bytes], file: str) -> Iterator[tuple[str, Any]]:
    from lxml import etree

    try:
        yield from etree.iterparse(markup, ("start", "end"), resolve_entities=False)
    except etree.XMLSyntaxError as error:
        if "XML_PARSE_HUGE" not in error.msg:  # libxml2 names this option at each of its limits.
            raise
        raise NotTextError(
            "{file} has a run of text over the limit of 10 MB. Split it into paragraphs, or save "
            "the text as a .txt file.",
            file=file,
        ) from error


def _text_in(name: str, node: Any) -> str | None:
    if name == "t":
        return str(node.text or "")
    if name in ("sym", "symEx"):
        return _symbol(_attribute(node, "font"), _attribute(node, "char"))
    return "\n" if name == "p" else _MARKS.get(name)


def _symbol(font: str, number: str) -> str | None:
    """The character of a symbol, or None for a symbol font's picture that _SYMBOL_FONTS lacks."""
    code = int(number, 16) if re.fullmatch("[0-9A-Fa-f]{1,8}", number) else 0
    if 0xF000 <= code <= 0xF0FF or (code <= 0xFF and font.startswith(("Symbol", "Wing", "Web"))):
        return _SYMBOL_FONTS.get(font, {}).get(chr(code & 0xFF))
    return chr(code) if 0x20 <= code < 0xD800 or 0xE000 <= code <= 0x10FFFF else None


def _attribute(element: Any, name: str, default: str = "") -> str:
    """Get an attribute in any namespace, since strict and transitional documents differ in that."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.rpartition("}")[2] == name), default)


def _is_on(switch: Any) -> bool:
    return _attribute(switch, "val", "true") not in ("0", "false", "off")


class _HidingStyles:
    """The styles of a document that hide their text."""

    def __init__(self, styles: Any) -> None:
        """`styles` is the root of styles.xml, or None."""
        found = [] if styles is None else styles.findall("{*}style")
        by_id = {_attribute(style, "styleId"): style for style in found}
        self.hiding = {name for name in by_id if _hides(name, by_id)}
        self._default = {
            _attribute(style, "type"): name
            for name, style in by_id.items()
            if _attribute(style, "default") in ("1", "true", "on")
        }

    def hide(self, table: str | None, paragraph: str | None, character: str | None) -> bool:
        """Hidden is a toggle, so a hiding character style in a hidden paragraph shows its text."""
        names = (table, paragraph or self._default.get("paragraph"), character)
        return sum(name in self.hiding for name in names) % 2 == 1


def _hides(name: str, styles: dict[str, Any]) -> bool:
    for _ in range(_MAX_ANCESTORS):
        if not name or name not in styles:
            break
        if (switch := styles[name].find("{*}rPr/{*}vanish")) is not None:
            return _is_on(switch)
        name = _attribute(styles[name].find("{*}basedOn"), "val")
    return False
