"""HTML and XHTML, through lxml: the text that a browser would show, a line for each block."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

from tokenizer_core.base.errors import InputError
from tokenizer_core.reading import limits
from tokenizer_core.reading.contents import readable_as
from tokenizer_core.reading.lines import whole_lines
from tokenizer_core.reading.markup import BLOCK_TAGS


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
"""For a start tag, the elements that it ends in the HTML standard, and those that shield them."""
_ENDS_PARAGRAPH = BLOCK_TAGS - tag_set("body br caption legend option td textarea th tr")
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

# Until a line is whole, a gap in the source stands as \f, or as \r if it holds a line end.
_GAP = re.compile(r"[ \t\n\r\f]+")
_GAPS = re.compile(r"[\f\r]+")
_WIDE = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"
_WRAP_IN_CHINESE = re.compile(rf"(?<={_WIDE})\r+(?={_WIDE})")


@dataclass(slots=True)
class Element:
    """An open element. Its last three fields start as its parent's."""

    tag: str
    depth: int
    unseen: bool = False
    keeps_spaces: bool = False
    regions: frozenset[str] = frozenset()
    """The parts of the page that it is in, as a subclass of ShownText names them."""


class ShownText:
    """The parser calls `start`, `end`, `data` and `close`, and builds no tree.

    libxml2 ends elements by the rules of HTML 4. A hidden element with no end tag would hide too
    much, so the elements that a browser would have open are tracked here as well.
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
        """Both the page and its text come in blocks."""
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
        """The page has ended."""

    def enter(self, element: Element, attributes: Mapping[str, str]) -> None:
        """A subclass looks at each shown element here."""

    def write(self, text: str, element: Element) -> None:
        self._parts.append(text)

    def end_line(self, element: Element) -> None:
        self.write("\n", element)

    def _mark_edge(self, element: Element) -> None:
        if element.tag in self.block_tags and not element.unseen:
            self.end_line(element)

    def _without_prefix(self, tag: str, attributes: Mapping[str, str]) -> str:
        """<h:p> is a paragraph if h stands for XHTML. Word's <o:p> is none."""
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


def nested_too_deep(file: str, limit: int) -> InputError:
    return InputError(
        "{file} has tags nested more than {limit:,} deep. Save its text as a .txt file.",
        file=file,
        limit=limit,
    )


def _is_hidden(tag: str, attributes: Mapping[str, str]) -> bool:
    """Text that a script or a search reveals is kept: a hidden body, and visibility:hidden."""
    if tag in ("html", "body"):
        return False
    style = attributes.get("style", "").lower()
    if "display" in style and (declared := _DISPLAY.findall(_CSS_COMMENT.sub("", style))):
        important = [each for each in declared if each[1]]
        return bool((important or declared)[-1][0] == "none")
    if "hidden" in attributes:
        return attributes["hidden"].lower() != "until-found"
    return tag == "dialog" and "open" not in attributes


def with_gaps(text: str) -> str:
    """The text with its white space marked for `tidy_lines`."""
    return _GAP.sub(_gap, text)


def _gap(spaces: re.Match[str]) -> str:
    return "\r" if "\n" in spaces[0] else "\f"


def tidy_lines(blocks: Iterable[str], file: str) -> Iterator[str]:
    """A run of gaps becomes a space, except where a line of Chinese was wrapped in the source."""
    for block in whole_lines(blocks, file):
        lines = (line.strip("\f\r") for line in _WRAP_IN_CHINESE.sub("", block).split("\n"))
        yield "".join(_GAPS.sub(" ", line) + "\n" for line in lines if line.strip())


def as_html(xhtml: Iterable[str]) -> Iterator[str]:
    """XHTML with its CDATA sections and its own entities written out.

    An XML parser would do this, but would refuse the many books that are not well-formed.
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
    """No block ends inside an entity or one of the marks around CDATA."""
    rest = ""
    for block in blocks:
        text = rest + block
        unfinished = _UNFINISHED.search(text[-32:])
        rest = unfinished[0] if unfinished else ""
        yield text.removesuffix(rest)
    yield rest
