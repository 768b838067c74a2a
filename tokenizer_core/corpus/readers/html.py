"""HTML and MHTML, through lxml: the text that a browser shows, without the menus around it.

The readers of EPUB and DOCX also use `ShownText` for the HTML inside their files.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from itertools import chain

from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.charset import codec_name, decode, whole_lines
from tokenizer_core.corpus.cleaning import BLOCK_TAGS
from tokenizer_core.corpus.contents import OpenFile, RunningText, readable_as
from tokenizer_core.corpus.report import FileReport


def tag_set(names: str) -> frozenset[str]:
    return frozenset(names.split())


HEADINGS = tag_set("h1 h2 h3 h4 h5 h6")
_UNSEEN = tag_set(
    """annotation annotation-xml datalist iframe noembed noframes noscript rp rt rtc script style
    svg template title"""
)
_VOID = tag_set("embed keygen source track wbr")
"""These have no end tag, which libxml2 does not know."""
_SCOPE = tag_set("button caption noscript object svg table td template th")
_LISTS = _SCOPE | {"dl", "menu", "ol", "ul"}
_IMPLIED_ENDS = {
    tag: (tag_set(ended), barriers)
    for tags, ended, barriers in [
        ("li", "li", _LISTS),
        ("dd dt", "dd dt", _LISTS),
        ("td th", "td th", tag_set("table template")),
        ("tr", "tr", tag_set("table template")),
        ("rp rt", "rb rp rt", tag_set("ruby")),
        ("rb rtc", "rb rp rt rtc", tag_set("ruby")),
    ]
    for tag in tags.split()
}
"""For a start tag: the open elements that it ends, and the elements at which that search stops."""
_ENDS_PARAGRAPH = BLOCK_TAGS - tag_set("body br caption legend option td textarea th tr")

_REGIONS = HEADINGS | {"a", "article", "blockquote", "figure", "main", "section"}
_TAG_OF_ROLE = {
    "banner": "header",
    "complementary": "aside",
    "contentinfo": "footer",
    "navigation": "nav",
    "article": "article",
    "main": "main",
    "search": "search",
}
_BOILERPLATE = {
    "nav": set(),
    "search": set(),
    "aside": {"article"},
    "footer": {"article", "blockquote", "figure"},
    "header": {"article", "blockquote", "figure", "main", "section"},
}
"""Each key is boilerplate, unless it is inside one of the elements that are listed for it."""
_NOTE = re.compile("note|admonition|callout")

_OPENS_PAGE = re.compile(
    r"(?>\s+|<\?xml[^>]*>|<!--.*?-->)*+"
    r"(<!doctype\s+html|<(\w+:)?html[\s>]|<head>|<body[\s>]|<meta\s)",
    re.IGNORECASE | re.DOTALL,
)
_ANY_TAG = re.compile(r"<[A-Za-z][^<>]*>")
_MHTML_HEADERS = re.compile(
    r"([\w-]+:.*\n([ \t].*\n)*)*?content-type: *multipart/related", re.IGNORECASE
)
_NAMESPACES = {
    "http://www.w3.org/1999/xhtml",
    "http://www.w3.org/2000/svg",
    "http://www.w3.org/1998/Math/MathML",
}
_DISPLAY = re.compile(r"(?:^|;)\s*+display\s*+:\s*+([\w-]+)\s*+(!\s*+important)?")
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_INTERNAL_SUBSET = re.compile(r"<!DOCTYPE[^[<>]*+\[(.*?)(?:\]\s*+>|\Z)", re.DOTALL)
_ENTITY_DECLARATION = re.compile(r"""<!ENTITY\s++([\w.-]{1,30})\s++(["'])([^<]{0,200}?)\2""")
_ENTITY = re.compile(r"&([\w.-]{1,30});")
_UNFINISHED = re.compile(r"(?:<[!\[CDAT]*|\]\]?|&[\w.-]*)\Z")

# Until a line is complete, a run of whitespace is written as \f, or as \r if it holds a line end.
_GAP = re.compile(r"[ \t\n\r\f]+")
_GAPS = re.compile(r"[\f\r]+")
_WIDE = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"
_WRAP_IN_CHINESE = re.compile(rf"(?<={_WIDE})\r+(?={_WIDE})")


def read_html(file: OpenFile) -> RunningText | None:
    named = file.is_named("html", "htm", "xhtml", "shtml") and _ANY_TAG.search(file.head)
    if not (file.asked_format or named or _OPENS_PAGE.match(file.head)):
        return None
    is_xhtml = file.is_named("xhtml", "xml") or file.head.lstrip().startswith("<?xml")
    page = as_html(file.text()) if is_xhtml else file.text()
    return RunningText("html", WebPage(file.report.name).read(page))


def read_mhtml(file: OpenFile) -> RunningText | None:
    if file.asked_format or not is_mhtml(file.head):
        return None
    return RunningText("mhtml", _mhtml_text(file))


def is_mhtml(head: str) -> bool:
    return bool(_MHTML_HEADERS.match(head[:5000]))


def _mhtml_text(file: OpenFile) -> Iterator[str]:
    for page in mhtml_pages(file.whole_text().encode(), file.report, is_recoded=True):
        yield from WebPage(file.report.name).read(page)


def mhtml_pages(
    archive: bytes, report: FileReport, is_recoded: bool = False
) -> Iterator[Iterator[str]]:
    """Yield the markup of each page in an MHTML archive.

    If the archive `is_recoded` to UTF-8, its unescaped parts are UTF-8 whatever they declare.
    """
    import email

    for part in email.message_from_bytes(archive.lstrip().removeprefix(b"\xef\xbb\xbf")).walk():
        if part.get_content_type() != "text/html":
            continue
        is_utf8 = is_recoded and not str(part.get_payload()).isascii()
        encoding = "utf-8" if is_utf8 else _declared_encoding(part.get_content_charset())
        if isinstance(page := part.get_payload(decode=True), bytes):
            yield decode(BytesIO(page), report, encoding)


def _declared_encoding(charset: str | None) -> str | None:
    """Ignore ASCII and Latin-1, which programs declare when they do not know the encoding."""
    with suppress(InputError):
        if charset and codec_name(charset) not in ("ascii", "iso8859-1"):
            return charset
    return None


# The text that a browser shows


@dataclass(slots=True)
class Element:
    """An open element. It inherits `unseen`, `keeps_spaces` and `regions` from its parent."""

    tag: str
    depth: int
    unseen: bool = False
    keeps_spaces: bool = False
    regions: frozenset[str] = frozenset()
    """The parts of the page that it is in, as a subclass of ShownText names them."""


class ShownText:
    """A parser target that collects the visible text of a page, without building a tree.

    libxml2 ends elements by the rules of HTML 4, so a hidden element with no end tag would hide too
    much. This class therefore tracks which elements a browser would have open.
    """

    unseen_tags = _UNSEEN
    block_tags = BLOCK_TAGS

    def __init__(self, file: str) -> None:
        self._file = file
        self._parts: list[str] = []
        self._open = [Element("", 0)]
        self._open_in_parser: list[Element] = []
        self._depths: defaultdict[str, list[int]] = defaultdict(list)
        self._prefixes: set[str] = set()

    def read(self, page: Iterable[str]) -> Iterator[str]:
        """Turn blocks of markup into blocks of text, with a line for each block element."""
        return tidy_lines(self._parsed(page), self._file)

    def _parsed(self, page: Iterable[str]) -> Iterator[str]:
        from lxml import etree

        parser = etree.HTMLParser(target=self, huge_tree=True, no_network=True)
        with readable_as("HTML", self._file):
            for block in page:
                parser.feed(block)
                yield self._take()
            parser.feed("<br>")  # The parser refuses a page with nothing in it.
            parser.close()
            yield self._take()

    def _take(self) -> str:
        text = "".join(self._parts)
        self._parts.clear()
        return text

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open_in_parser) >= limits.MAX_HTML_DEPTH:
            raise nested_too_deep(self._file, limits.MAX_HTML_DEPTH)
        attributes = attributes or {}  # lxml's own empty mapping is slow to search.
        if ":" in tag or tag in ("html", "svg"):
            tag = self._without_prefix(tag, attributes)
        if tag in _IMPLIED_ENDS:
            self._end_implied(*_IMPLIED_ENDS[tag])
        if tag in _ENDS_PARAGRAPH and self._depths["p"]:
            self._end_implied(["p"], _SCOPE)
        parent = self._open[-1]
        element = Element(
            tag,
            len(self._open),
            parent.unseen or tag in self.unseen_tags or _is_hidden(tag, attributes),
            parent.keeps_spaces or tag in ("pre", "textarea"),
            parent.regions,
        )
        self._open_in_parser.append(element)
        if tag not in _VOID:
            self._open.append(element)
            self._depths[tag].append(element.depth)
        self._mark_edge(element)
        if not element.unseen:
            self.enter(element, attributes)

    def end(self, _tag: str) -> None:
        element = self._open_in_parser.pop()
        if element.depth < len(self._open) and self._open[element.depth] is element:
            self._end_from(element.depth)
        self._mark_edge(element)

    def data(self, text: str) -> None:
        element = self._open[-1]
        if not element.unseen:
            self.write(text if element.keeps_spaces else with_gaps(text), element)

    def close(self) -> None:
        """The parser calls this at the end of the page."""

    def enter(self, element: Element, attributes: Mapping[str, str]) -> None:
        """A subclass overrides this to inspect each visible element as it starts."""

    def write(self, text: str, element: Element) -> None:
        self._parts.append(text)

    def end_line(self, element: Element) -> None:
        self.write("\n", element)

    def _mark_edge(self, element: Element) -> None:
        if element.tag in self.block_tags and not element.unseen:
            self.end_line(element)

    def _without_prefix(self, tag: str, attributes: Mapping[str, str]) -> str:
        """Treat <h:p> as <p> if h is the XHTML namespace. Word's <o:p> keeps its prefix."""
        declared = (name for name, value in attributes.items() if value in _NAMESPACES)
        self._prefixes.update(name.removeprefix("xmlns:") for name in declared)
        prefix, _, name = tag.rpartition(":")
        return name if prefix in self._prefixes else tag

    def _end_implied(self, ended: Iterable[str], barriers: Iterable[str]) -> None:
        if depths := self._innermost(ended):
            barrier = max(self._innermost(barriers), default=0)
            if inside := [depth for depth in depths if depth > barrier]:
                element = self._open[min(inside)]
                self._end_from(element.depth)
                self._mark_edge(element)

    def _innermost(self, tags: Iterable[str]) -> list[int]:
        return [depths[-1] for tag in tags if (depths := self._depths.get(tag))]

    def _end_from(self, depth: int) -> None:
        while len(self._open) > depth:
            self._depths[self._open.pop().tag].pop()


class WebPage(ShownText):
    """The visible text of a page, without boilerplate if it has text in a <main> or an <article>.

    Menus come before the article, so text is buffered from the first menu until that is known.
    """

    def __init__(self, file: str) -> None:
        super().__init__(file)
        self._has_article = False
        self._held: list[tuple[str, frozenset[str]]] = []
        self._held_chars = 0

    def enter(self, element: Element, attributes: Mapping[str, str]) -> None:
        tag = element.tag
        if "role" in attributes:
            tag = _TAG_OF_ROLE.get(attributes["role"].strip().lower(), tag)
        regions = element.regions
        if tag == "main" or (tag == "article" and regions.isdisjoint(("aside", "footer"))):
            # An article inside a menu that was never closed is not boilerplate.
            element.regions = regions.difference(_BOILERPLATE, ["boilerplate"]) | {tag}
        elif tag in _REGIONS:
            element.regions = regions | {tag}
        elif tag in _BOILERPLATE and regions.isdisjoint(_BOILERPLATE[tag]):
            kind = f"{attributes.get('role')} {attributes.get('class')}"
            if not (tag == "aside" and _NOTE.search(kind)):
                element.regions = regions | {tag, "boilerplate"}

    def write(self, text: str, element: Element) -> None:
        regions = element.regions
        is_boilerplate = "boilerplate" in regions
        if self._has_article:
            self._parts.append("\n" if is_boilerplate else text)
        elif not is_boilerplate and ("main" in regions or "article" in regions) and text.strip():
            self._start_article(has_heading=not regions.isdisjoint(HEADINGS))
            self._parts.append(text)
        elif (is_boilerplate or self._held) and self._held_chars < limits.MAX_CHARS_BEFORE_ARTICLE:
            self._held.append((text, regions))
            self._held_chars += len(text)
        else:
            self.close()
            self._parts.append(text)

    def _start_article(self, has_heading: bool) -> None:
        """Drop the buffered boilerplate, but keep the header's <h1> if the article has no heading.

        An <h1> that is a link is taken for the name of the site, and is dropped too.
        """
        self._has_article = True
        for text, regions in self._held:
            is_heading = not has_heading and {"header", "h1"} <= regions and "a" not in regions
            self._parts.append(text if is_heading or "boilerplate" not in regions else "\n")
        self._held.clear()

    def close(self) -> None:
        if self._held:
            self._parts.extend(text for text, _ in self._held)
            self._held.clear()


def _is_hidden(tag: str, attributes: Mapping[str, str]) -> bool:
    """Whether an element is hidden. Text that a script or a search reveals counts as shown."""
    if tag in ("html", "body"):
        return False
    style = attributes.get("style", "").lower()
    if "display" in style and (declared := _DISPLAY.findall(_CSS_COMMENT.sub("", style))):
        important = [each for each in declared if each[1]]
        return bool((important or declared)[-1][0] == "none")
    if "hidden" in attributes:
        return attributes["hidden"].lower() != "until-found"
    return tag == "dialog" and "open" not in attributes


def nested_too_deep(file: str, limit: int) -> InputError:
    return InputError(
        "{file} has tags nested more than {limit:,} deep. Save its text as a .txt file.",
        file=file,
        limit=limit,
    )


def with_gaps(text: str) -> str:
    """Replace each run of whitespace with a mark that `tidy_lines` resolves."""
    return _GAP.sub(_gap, text)


def _gap(spaces: re.Match[str]) -> str:
    return "\r" if "\n" in spaces[0] else "\f"


def tidy_lines(blocks: Iterable[str], file: str) -> Iterator[str]:
    """Turn the marks of `with_gaps` into spaces, except where the source wrapped Chinese text."""
    for block in whole_lines(blocks, file):
        lines = (line.strip("\f\r") for line in _WRAP_IN_CHINESE.sub("", block).split("\n"))
        yield "".join(_GAPS.sub(" ", line) + "\n" for line in lines if line.strip())


# XHTML


def as_html(xhtml: Iterable[str]) -> Iterator[str]:
    """Expand the CDATA sections and custom entities of XHTML, so that an HTML parser can read it.

    An XML parser would do this, but it would refuse the many books that are not well-formed.
    """
    blocks = iter(xhtml)
    head = next(blocks, "")
    entities: dict[str, str] = {}
    if subset := _INTERNAL_SUBSET.search(head):
        entities = {name: value for name, _, value in _ENTITY_DECLARATION.findall(subset[1])}
        head = head[: subset.start()] + head[subset.end() :] if subset[0].endswith(">") else head

    def expanded(text: str) -> str:
        return _ENTITY.sub(lambda name: entities.get(name[1], name[0]), text) if entities else text

    in_cdata = False
    for block in _with_whole_marks(chain([head], blocks)):
        start = 0
        while start < len(block):
            mark = "]]>" if in_cdata else "<![CDATA["
            end = block.find(mark, start)
            text = block[start:] if end < 0 else block[start:end]
            yield html.escape(text) if in_cdata else expanded(text)
            in_cdata ^= end >= 0
            start += len(text) + len(mark)


def _with_whole_marks(blocks: Iterable[str]) -> Iterator[str]:
    """Move the ends of blocks, so that none falls inside an entity or a CDATA delimiter."""
    rest = ""
    for block in blocks:
        text = rest + block
        unfinished = _UNFINISHED.search(text[-32:])
        rest = unfinished[0] if unfinished else ""
        yield text.removesuffix(rest)
    yield rest
