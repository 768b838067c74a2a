"""XML, through lxml. The element that repeats is the record, and its children are the fields.

DocBook and JATS are running text, unless the user names fields.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from tokenizer_core.base.errors import InputError
from tokenizer_core.reading import limits
from tokenizer_core.reading.contents import Contents, OpenFile, Records, RunningText
from tokenizer_core.reading.formats.shown_text import tidy_lines
from tokenizer_core.reading.formats.xml_documents import DocumentText, is_document
from tokenizer_core.reading.lines import record_too_large
from tokenizer_core.reading.markup import BLOCK_TAGS, without_entities
from tokenizer_core.reading.records import Record, too_deep

_OPENS_XML = re.compile(r"\s*<(\?xml\s|doc[\s>])", re.IGNORECASE)
_PROLOG = re.compile(r"(?>\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^[>]*(\[.*?\]\s*)?>)*+", re.DOTALL)
_DECLARATION = re.compile(r"<\?xml\s[^<>]*>")
_DECLARED_ENTITY = re.compile(r"<!ENTITY\s+(\w+)")
_LINE_TAGS = BLOCK_TAGS | {"head", "l", "lb"}
_ROOT = "file"
"""It is put around everything, since corpora often hold their records with no root."""
_AMPERSAND = "\ufdd0"
"""This noncharacter takes a stray & past the parser. Corpora have them in every address."""
_UNDECLARED_ENTITY = re.compile(rf"{_AMPERSAND}(\w+;)?")
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")
_INDENT = re.compile(r"\n[ \t]+")


def read(file: OpenFile) -> Contents | None:
    named = file.is_named("xml", "tmx", "nxml", "dbk", "docbook") and file.head.lstrip().startswith(
        "<"
    )
    if not (file.asked_format or named or _OPENS_XML.match(file.head)):
        return None
    prolog = _PROLOG.match(file.head)
    if prolog and not file.expects_records and is_document(file.head, prolog.end()):
        return RunningText("xml", _document(file))
    return Records("xml", [_records(file)])


def _document(file: OpenFile) -> Iterator[str]:
    """The DTD is never fetched. Its entities, such as &mdash;, mean what they do in HTML."""
    name = file.report.name
    target = DocumentText(name)
    for block in tidy_lines((target.take() for _ in _parsed(file.text(), name, target)), name):
        yield _UNDECLARED_ENTITY.sub(lambda found: without_entities(f"&{found[0][1:]}"), block)


def _records(file: OpenFile) -> Iterator[Record]:
    name = file.report.name
    record_depth = _record_depth(file.head, name)
    depth = unread = line = 0
    for size, events in _parsed(file.text(), name):
        if (unread := unread + size) > limits.MAX_RECORD_CHARS:
            raise record_too_large(name, line)
        for event, element in events:
            if event == "start":
                depth += 1
                if depth > limits.MAX_JSON_DEPTH + 1:
                    raise too_deep(name, element.sourceline)
                if depth <= record_depth:
                    line = element.sourceline
                    yield from _text_before(element)
                continue
            if depth == record_depth or (depth < record_depth and not len(element)):
                has_fields = len(element) and not _is_mixed(element)
                yield line, list(_fields(element, "" if has_fields else _name(element.tag)))
                element.clear(keep_tail=True)
                unread = 0
            elif depth < record_depth:
                yield from _loose_text(element, element[-1].tail)
            depth -= 1


def _text_before(element: Any) -> Iterator[Record]:
    """This also lets go of the record before, which keeps memory flat."""
    parent = element.getparent()
    if (before := element.getprevious()) is not None and parent is not None:
        yield from _loose_text(parent, before.tail)
        parent.remove(before)
    elif parent is not None:
        yield from _loose_text(parent, parent.text)


def _loose_text(parent: Any, text: str | None) -> Iterator[Record]:
    if text and text.strip():
        yield parent.sourceline, {_name(parent.tag): _tidy(text)}


def _parsed(
    blocks: Iterable[str], file: str, target: DocumentText | None = None
) -> Iterator[tuple[int, list[tuple[str, Any]]]]:
    """The size of each block and its events. Only entities in the file itself are resolved."""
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
            "Mend that line, or take all text between its tags (--input-format html).",
            file=file,
            line=error.lineno,
            reason=error.msg.rpartition(", line")[0][:200],
        ) from error


def _well_formed(blocks: Iterator[str]) -> Iterator[str]:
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


def _record_depth(head: str, file: str) -> int:
    """The depth of the first element that repeats, going down by where most of the text is."""
    element = None
    with suppress(InputError):  # The head usually ends in the middle of an element.
        for _, events in _parsed([head], file):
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


def _fields(element: Any, path: str) -> Iterator[dict[str, str]]:
    for name, value in element.items():
        yield {f"{path}.{_name(name)}".lstrip("."): _tidy(value)}
    if len(element) and not _is_mixed(element):
        for child in element:
            yield from _fields(child, f"{path}.{_name(child.tag)}".lstrip("."))
    else:
        yield {path: _tidy("".join(_running_text(element)))}


def _is_mixed(element: Any) -> bool:
    """Whether its children are marks in running text, as in <p>a <b>bold</b> word</p>."""
    return any((text or "").strip() for text in [element.text, *(each.tail for each in element)])


def _running_text(element: Any) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        edge = "\n" if _name(child.tag).lower() in _LINE_TAGS else ""
        yield from (edge if len(child) or child.text else "", *_running_text(child), edge)
        yield child.tail or ""


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]


def _tidy(text: str) -> str:
    """Text that starts on a line of its own was indented with its tags."""
    text = _INDENT.sub("\n", text) if text.startswith("\n") else text
    return text.strip(" \t\n").replace(_AMPERSAND, "&")
