"""Web pages: the text that a browser would show, without the menus around an article."""

import re
from collections.abc import Iterable, Iterator, Mapping

from tokenizer_core.reading import limits
from tokenizer_core.reading.contents import OpenFile, RunningText
from tokenizer_core.reading.formats.shown_text import HEADINGS, Element, ShownText, as_html

_OPENS_PAGE = re.compile(
    r"(?>\s+|<\?xml[^>]*>|<!--.*?-->)*+"
    r"(<!doctype\s+html|<(\w+:)?html[\s>]|<head>|<body[\s>]|<meta\s)",
    re.IGNORECASE | re.DOTALL,
)
_ANY_TAG = re.compile(r"<[A-Za-z][^<>]*>")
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
"""Each of these is boilerplate, unless it is inside one of the elements that it can belong to."""
_REGIONS = HEADINGS | {"a", "article", "blockquote", "figure", "main", "section"}
_NOTE = re.compile("note|admonition|callout")


def read(file: OpenFile) -> RunningText | None:
    named = file.is_named("html", "htm", "xhtml", "shtml") and _ANY_TAG.search(file.head)
    if not (file.asked_format or named or _OPENS_PAGE.match(file.head)):
        return None
    is_xhtml = file.is_named("xhtml", "xml") or file.head.lstrip().startswith("<?xml")
    page = as_html(file.text()) if is_xhtml else file.text()
    return RunningText("html", text_of(page, file.report.name))


def text_of(page: Iterable[str], file: str) -> Iterator[str]:
    """Both the page and its text come in blocks."""
    return _WebPage(file).read(page)


class _WebPage(ShownText):
    """Boilerplate is left out if the page has a main or an article with text in it.

    Menus come first, so the text from the first one on is held back until that is known.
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
            # A menu that was never closed must not take the article with it.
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
        """An article with no heading has it in the page's header. A site's name there is a link."""
        self._has_article = True
        for text, regions in self._held:
            is_heading = not has_heading and {"header", "h1"} <= regions and "a" not in regions
            self._parts.append(text if is_heading or "boilerplate" not in regions else "\n")
        self._held.clear()

    def close(self) -> None:
        if self._held:
            self._parts.extend(text for text, _ in self._held)
            self._held.clear()
