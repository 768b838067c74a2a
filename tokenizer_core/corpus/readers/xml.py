"""XML, through lxml, and WikiExtractor's output, which only looks like XML.

Most XML is read as records: the element that repeats is a record. DocBook and JATS are read as
running text, unless the user names fields.
"""

from __future__ import annotations

import posixpath
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any
from urllib.parse import unquote

from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.charset import lines_of, paragraphs_of, record_too_large
from tokenizer_core.corpus.cleaning import BLOCK_TAGS, without_entities
from tokenizer_core.corpus.contents import Contents, OpenFile, Records, RunningText
from tokenizer_core.corpus.readers.html import nested_too_deep, tag_set, tidy_lines, with_gaps
from tokenizer_core.corpus.records import Record, too_deep

_OPENS_XML = re.compile(r"\s*<(\?xml\s|doc[\s>])", re.IGNORECASE)
_PROLOG = re.compile(r"(?>\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^[>]*(\[.*?\]\s*)?>)*+", re.DOTALL)
_DECLARATION = re.compile(r"<\?xml\s[^<>]*>")
_DECLARED_ENTITY = re.compile(r"<!ENTITY\s+(\w+)")
_LINE_TAGS = BLOCK_TAGS | {"head", "l", "lb"}
_ROOT = "file"
"""This element is put around the whole file, since corpora often have records with no root."""
_AMPERSAND = "\ufdd0"
"""This noncharacter replaces a stray & during parsing. Corpora often have them in URLs."""
_UNDECLARED_ENTITY = re.compile(rf"{_AMPERSAND}(\w+;)?")
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")
_INDENT = re.compile(r"\n[ \t]+")

_DOCUMENT_ROOT = re.compile(
    r"<(\w+:)?(appendix|article|book|book-part|book-part-wrapper|chapter|glossary|part"
    r"|pmc-articleset|preface|refentry|reference|sect[1-5]|section|set|topic)[\s>]"
)
_SIGN_OF_DOCUMENT = re.compile(
    r"docbook\.org/ns/|//DTD DocBook|//NLM//DTD|<(\w+:)?(para|simpara|itemizedlist|orderedlist"
    r"|tgroup|article-meta|journal-meta|book-meta|sec|list-item|table-wrap)[\s>]"
)
_SIGN_OF_RECORDS = re.compile(r"<(doc|id|record|url)>")
"""DocBook and JATS lack these tags. A corpus of records may use the same other tags as they do."""
_VERBATIM = tag_set("address literallayout preformat programlisting screen synopsis")
_BLOCKS = _VERBATIM | tag_set(
    """abstract ack answer app article attrib attribution biblioentry bibliomixed blockquote body
    book boxed-text break bridgehead caption chapter cmdsynopsis def def-head def-item disp-formula
    disp-quote entry fig figure funcprototype glossdef glossentry item kwd line list list-item
    listitem member p para question ref refname refpurpose row sbr sec section seg segtitle simpara
    speaker step subtitle table td term term-head textobject th title title-group tr
    trans-title verse-line"""
)
_METADATA = re.compile(r"\w*info|front|front-stub|[\w-]+-meta|element-citation|biblioentry")
_TEXT_IN_METADATA = tag_set(
    "abstract article-title book-title-group subtitle title title-group trans-abstract"
)
_UNSEEN = tag_set(
    """alt alt-text alt-title annotation annotation-xml indexterm index-term object-id remark rp rt
    tex-math titleabbrev"""
)
_SPACED = tag_set("arg firstname given-names label othername surname")
"""These elements are printed with a space after them, which the file may lack."""
_MAX_WAITING_CHARS = 100_000

_ARTICLE_OPENING = re.compile(
    r'\s*+<doc (?=[^>]*\bid=")(?:\w+="[^"]*" )*title="(.*?)"(?: \w+="[^"]*")*>\s*$'
)


def read_xml(file: OpenFile) -> Contents | None:
    is_named = file.is_named("xml", "tmx", "nxml", "dbk", "docbook")
    opens_xml = _OPENS_XML.match(file.head) or (is_named and file.head.lstrip().startswith("<"))
    if not (file.asked_format or opens_xml):
        return None
    prolog = _PROLOG.match(file.head)
    if prolog and not file.expects_records and _is_document(file.head, prolog.end()):
        return RunningText("xml", _document_text(file))
    return Records("xml", [_records(file)])


def _is_document(head: str, root_at: int) -> bool:
    """Whether the file is DocBook or JATS."""
    return bool(
        _DOCUMENT_ROOT.match(head, root_at)
        and _SIGN_OF_DOCUMENT.search(head)
        and not _SIGN_OF_RECORDS.search(head)
    )


def _events(
    blocks: Iterable[str], file: str, target: _DocumentText | None = None
) -> Iterator[tuple[int, list[tuple[str, Any]]]]:
    """Yield each block's size and parser events. External entities are never resolved."""
    from lxml import etree

    parser = etree.XMLPullParser(
        ("start", "end"),
        target=target,
        resolve_entities="internal",
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        huge_tree=True,
        collect_ids=False,
    )
    try:
        for block in _well_formed(iter(blocks)):
            parser.feed(block)
            yield len(block), list(parser.read_events())
        parser.close()
        yield 0, list(parser.read_events())
    except etree.XMLSyntaxError as error:
        raise InputError(
            "{file}, line {line}: this is not valid XML ({reason}), or the file was cut short. "
            "Fix that line, or take all text between its tags ({arg[format=html]}).",
            file=file,
            line=error.lineno,
            reason=error.msg.rpartition(", line")[0][:200],
        ) from error


def _well_formed(blocks: Iterator[str]) -> Iterator[str]:
    """Add a root, and remove or mask what XML forbids but corpora often have."""
    head = next(blocks)
    prolog = _PROLOG.match(head)
    assert prolog is not None
    names = "|".join(["amp|lt|gt|quot|apos|#x?[0-9a-fA-F]+", *_DECLARED_ENTITY.findall(prolog[0])])
    stray = re.compile(f"&(?!(?:{names});)")
    yield _DECLARATION.sub("", prolog[0]) + f"<{_ROOT}>"
    rest = ""
    for block in chain([head[prolog.end() :]], blocks, [f"</{_ROOT}>"]):
        # What follows the last > may be half of an entity or of a declaration.
        whole, mark, after = (rest + block).rpartition(">")
        whole, rest = (whole + mark, after) if mark else (after[:-50], after[-50:])
        yield _FORBIDDEN.sub("", stray.sub(_AMPERSAND, _DECLARATION.sub("", whole)))


# Records


def _records(file: OpenFile) -> Iterator[Record]:
    name = file.report.name
    record_depth = _record_depth(file.head, name)
    depth = unread = line = 0
    for size, events in _events(file.text(), name):
        if (unread := unread + size) > limits.MAX_RECORD_CHARS:
            raise record_too_large(name, line)
        for event, element in events:
            if event == "start":
                depth += 1
                if depth > limits.MAX_DEPTH + 1:
                    raise too_deep(name, element.sourceline)
                if depth <= record_depth:
                    line = element.sourceline
                    yield from _text_before(element)
                continue
            if depth == record_depth or (depth < record_depth and not len(element)):
                has_fields = len(element) and not _is_mixed(element)
                yield line, list(_fields(element, "" if has_fields else _local_name(element.tag)))
                element.clear(keep_tail=True)
                unread = 0
            elif depth < record_depth:
                yield from _loose_text(element, element[-1].tail)
            depth -= 1


def _record_depth(head: str, file: str) -> int:
    """The depth of the first element that repeats, on the path that holds most of the text."""
    element = None
    with suppress(InputError):  # The head usually ends in the middle of an element.
        for _, events in _events([head], file):
            element = events[0][1] if element is None and events else element
    depth = 1
    while element is not None and len(element) and not _is_mixed(element):
        sizes: Counter[str] = Counter()
        for child in element:
            sizes[child.tag] += 1 + len("".join(child.itertext()).strip())
        element, *others = element.iterchildren(sizes.most_common(1)[0][0])
        depth += 1
        if others:
            break
    return depth


def _text_before(element: Any) -> Iterator[Record]:
    """Yield any text before an element, and free the previous record so that memory stays flat."""
    parent = element.getparent()
    if (before := element.getprevious()) is not None and parent is not None:
        yield from _loose_text(parent, before.tail)
        parent.remove(before)
    elif parent is not None:
        yield from _loose_text(parent, parent.text)


def _loose_text(parent: Any, text: str | None) -> Iterator[Record]:
    if text and text.strip():
        yield parent.sourceline, {_local_name(parent.tag): _tidy(text)}


def _fields(element: Any, path: str) -> Iterator[dict[str, str]]:
    for name, value in element.items():
        yield {f"{path}.{_local_name(name)}".lstrip("."): _tidy(value)}
    if len(element) and not _is_mixed(element):
        for child in element:
            yield from _fields(child, f"{path}.{_local_name(child.tag)}".lstrip("."))
    else:
        yield {path: _tidy("".join(_running_text(element)))}


def _is_mixed(element: Any) -> bool:
    """Whether its children are marks in running text, as in <p>a <b>bold</b> word</p>."""
    return any((text or "").strip() for text in [element.text, *(each.tail for each in element)])


def _running_text(element: Any) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        edge = "\n" if _local_name(child.tag).lower() in _LINE_TAGS else ""
        yield from (edge if len(child) or child.text else "", *_running_text(child), edge)
        yield child.tail or ""


def _local_name(tag: str) -> str:
    return tag.rpartition("}")[2]


def _tidy(text: str) -> str:
    """Strip a text. If it starts on a line of its own, also remove the indent of its lines."""
    text = _INDENT.sub("\n", text) if text.startswith("\n") else text
    return text.strip(" \t\n").replace(_AMPERSAND, "&")


# DocBook and JATS


def _document_text(file: OpenFile) -> Iterator[str]:
    """The DTD is never fetched. Its entities, such as &mdash;, mean what they do in HTML."""
    name = file.report.name
    target = _DocumentText(name)
    for block in tidy_lines((target.take() for _ in _events(file.text(), name, target)), name):
        yield _UNDECLARED_ENTITY.sub(lambda found: without_entities(f"&{found[0][1:]}"), block)


@dataclass(frozen=True, slots=True)
class _Context:
    unseen: bool = False
    is_metadata: bool = False
    is_footnote: bool = False
    keeps_spaces: bool = False


class _DocumentText:
    """A parser target that collects the text of DocBook or JATS, without building a tree."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._parts: list[str] = []
        self._footnotes: list[str] = []
        """Footnotes are written after the current line, so that they do not split a sentence."""
        self._footnote_chars = 0
        self._open = [_Context()]
        self._blocks = _BLOCKS

    def take(self) -> str:
        """The text since the last call, for `tidy_lines`."""
        text = "".join(self._parts)
        self._parts.clear()
        return text

    def start(self, tag: str, _attributes: Mapping[str, str]) -> None:
        if len(self._open) > limits.MAX_DEPTH + 1:
            raise nested_too_deep(self._file, limits.MAX_DEPTH)
        name = tag.rpartition("}")[2]
        context = self._open[-1]
        if name in ("front", "sec"):  # Code is a block in JATS, and is inline in DocBook.
            self._blocks = _BLOCKS | {"code"}
        if name in _UNSEEN:
            context = replace(context, unseen=True)
        elif name in _VERBATIM or (name == "code" and name in self._blocks):
            context = replace(context, keeps_spaces=True)
        elif name in ("fn", "footnote"):
            context = replace(context, is_footnote=True)
        elif name in _TEXT_IN_METADATA or _METADATA.fullmatch(name):
            context = replace(context, is_metadata=name not in _TEXT_IN_METADATA)
        self._open.append(context)
        self._mark_edge(name, context)

    def end(self, tag: str) -> None:
        name = tag.rpartition("}")[2]
        if name in _SPACED:
            self._write("\f", self._open[-1])
        self._mark_edge(name, self._open.pop())

    def data(self, text: str) -> None:
        context = self._open[-1]
        self._write(text if context.keeps_spaces else with_gaps(text), context)

    def close(self) -> None:
        self._parts += ["\n", *self._footnotes, "\n"]
        self._footnotes.clear()
        self._footnote_chars = 0

    def _mark_edge(self, name: str, context: _Context) -> None:
        if context.is_footnote and (name in self._blocks or name in ("fn", "footnote")):
            self._write("\n", context)
        elif name in self._blocks and not context.unseen:
            self.close()

    def _write(self, text: str, context: _Context) -> None:
        if context.unseen or context.is_metadata:
            return
        if not context.is_footnote:
            self._parts.append(text)
            return
        self._footnotes.append(text)
        self._footnote_chars += len(text)
        if self._footnote_chars > _MAX_WAITING_CHARS:
            self.close()


# WikiExtractor


def read_wikiextractor(file: OpenFile) -> Records | None:
    first, second, *_ = [*filter(str.strip, file.first_lines()), "", ""]
    if not (
        file.asked_format or (_ARTICLE_OPENING.match(first) and not re.match(r"\s*<\w+>", second))
    ):
        return None
    return Records("wikiextractor", [_wiki_articles(file)])


def _wiki_articles(file: OpenFile) -> Iterator[Record]:
    name = file.report.name
    for number, lines in paragraphs_of(lines_of(file.text(), name), "</doc>", name):
        if opening := _ARTICLE_OPENING.match(lines[0]):
            title = without_entities(opening[1])
            repeats_title = [without_entities(line.strip()) for line in lines[1:2]] == [title]
            del lines[: 1 + repeats_title]
        yield number, {"text": without_entities("\n".join(lines))}


# XML inside a zip, for the readers of DOCX and EPUB


def parse_member(archive: zipfile.ZipFile, member: str, file: str) -> Any:
    """Parse one XML file in a zip, and return its root element."""
    from lxml import etree

    data = read_member(archive, member, file)
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False))


def read_member(archive: zipfile.ZipFile, member: str, file: str) -> bytes:
    if archive.getinfo(member).file_size > limits.MAX_RECORD_CHARS:
        raise record_too_large(f"{file}/{member}", 1)
    return archive.read(member)


def linked_member(member: str, link: str) -> str:
    """Resolve a link in a zip. From "OPS/book.opf", "../a%20b.xhtml#top" gives "a b.xhtml"."""
    path = posixpath.join(posixpath.dirname(member), unquote(link.partition("#")[0]))
    return posixpath.normpath(path).lstrip("/")
