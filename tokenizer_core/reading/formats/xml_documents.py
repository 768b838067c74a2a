"""Books and papers in DocBook and JATS. They are running text, in which a short cell counts too."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from tokenizer_core.reading import limits
from tokenizer_core.reading.formats.shown_text import nested_too_deep, tag_set, with_gaps

_ROOT = re.compile(
    r"<(\w+:)?(appendix|article|book|book-part|book-part-wrapper|chapter|glossary|part"
    r"|pmc-articleset|preface|refentry|reference|sect[1-5]|section|set|topic)[\s>]"
)
_SIGN = re.compile(
    r"docbook\.org/ns/|//DTD DocBook|//NLM//DTD|<(\w+:)?(para|simpara|itemizedlist|orderedlist"
    r"|tgroup|article-meta|journal-meta|book-meta|sec|list-item|table-wrap)[\s>]"
)
_SIGN_OF_RECORDS = re.compile(r"<(doc|id|record|url)>")
"""Neither format has these, and a corpus of articles may borrow the other names."""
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
"""These are printed with a space after them that the file need not have."""
_MAX_WAITING_CHARS = 100_000


def is_document(head: str, root_at: int) -> bool:
    return bool(
        _ROOT.match(head, root_at) and _SIGN.search(head) and not _SIGN_OF_RECORDS.search(head)
    )


@dataclass(frozen=True, slots=True)
class _Context:
    unseen: bool = False
    is_metadata: bool = False
    is_footnote: bool = False
    keeps_spaces: bool = False


class DocumentText:
    """The parser calls `start`, `end`, `data` and `close`, and builds no tree."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._parts: list[str] = []
        self._footnotes: list[str] = []
        """They wait for the end of the line, so that they do not split a sentence."""
        self._footnote_chars = 0
        self._open = [_Context()]
        self._blocks = _BLOCKS

    def take(self) -> str:
        """The text since the last call, for `tidy_lines`."""
        text = "".join(self._parts)
        self._parts.clear()
        return text

    def start(self, tag: str, _attributes: Mapping[str, str]) -> None:
        if len(self._open) > limits.MAX_JSON_DEPTH + 1:
            raise nested_too_deep(self._file, limits.MAX_JSON_DEPTH)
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
