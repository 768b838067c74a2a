"""A sentence as several tokenizers cut it: a row of tokens for each, aligned by character."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tokenizer_app.escaping import visible
from tokenizer_app.view.markup import Html, shortened, tag
from tokenizer_app.view.translation import t
from tokenizer_core.tokenizer.encoding import Span, Status
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_STATUS_CLASSES = {Status.KNOWN: "", Status.SPELLED: " tl-spelled", Status.LOST: " tl-lost"}
_NAME_CHARACTERS = 26


@dataclass(frozen=True)
class ColoredTokenizer:
    name: str
    color: str
    tokenizer: Tokenizer
    in_short: str = ""
    """A line on how its kind works."""
    about: Callable[[Span], str] | None = None
    """What to show when one of its tokens is selected."""


@dataclass(frozen=True)
class _TokenRow:
    of: ColoredTokenizer
    spans: Sequence[Span]
    baseline: bool
    """Whether it never joins characters. Differences from such a row are not highlighted."""


def token_rows(text: str, tokenizers: Sequence[ColoredTokenizer], with_ids: bool = False) -> Html:
    """Show how each tokenizer segments `text`, a row each, with the characters aligned.

    The rows are drawn in groups that end at the boundaries that all share, and wrap between groups.
    """
    rows = [
        _TokenRow(
            each,
            each.tokenizer.spans(text),
            not each.tokenizer.definition.joins_characters,
        )
        for each in tokenizers
    ]
    boundaries = [{0, *(span.end for span in row.spans)} for row in rows]
    shared = sorted(set.intersection(*boundaries))
    groups = [_aligned_group(text, rows, start, end, with_ids) for start, end in pairwise(shared)]
    labels = [_row_label(row) for row in rows]
    is_explained = any(each.in_short for each in tokenizers)
    # The browser decides where to wrap, so the labels repeat for as many lines as it may make.
    repeats = [tag("div", "", *labels, aria_hidden="true")] * min(len(groups), len(text) // 3)
    return tag(
        "div",
        "tl-rows" + " tl-with-ids" * with_ids + " tl-explained" * is_explained,
        tag("div", "tl-labels", tag("div", "", *labels), *repeats),
        tag("div", "tl-flow", *groups),
        data_text=text,
        tabindex="0" if any(each.about for each in tokenizers) else "",
    )


def _row_label(row: _TokenRow) -> Html:
    words = token_count(sum(len(span.ids) for span in row.spans))
    in_short = [tag("small", "", row.of.in_short)] if row.of.in_short else []
    return tag("div", "tl-label", _name_of(row.of), tag("span", "tl-count", words), *in_short)


def _name_of(each: ColoredTokenizer) -> Html:
    short = shortened(each.name, _NAME_CHARACTERS)
    return tag("span", "tl-name", short, style=f"--c:{each.color}", title=each.name)


def kinds_in_short(tokenizers: Sequence[ColoredTokenizer]) -> Html:
    """The lines that a phone has no room for beside the rows."""
    lines = (tag("p", "tl-caption", _name_of(x), " ", x.in_short) for x in tokenizers if x.in_short)
    return tag("div", "tl-kinds", *lines)


def _aligned_group(
    text: str, rows: Sequence[_TokenRow], start: int, end: int, with_ids: bool
) -> Html:
    """A grid of the tokens of every row from `start` to `end`, marked if the rows differ."""
    inside = [[span for span in row.spans if start <= span.start < end] for row in rows]
    edges = sorted({start, *(span.end for spans in inside for span in spans)})
    tokens = []
    for number, (row, spans) in enumerate(zip(rows, inside, strict=True), 1):
        for span in spans:
            first = edges.index(span.start)
            last = edges.index(span.end)
            parts = [text[a:b] for a, b in pairwise(edges[first : last + 1])]
            style = f"grid-area:{number}/{first + 1}/auto/{last + 1};--c:{row.of.color}"
            about = row.of.about(span) if row.of.about else ""
            tokens.append(_token(parts, span, style, number, with_ids, about))
    shapes = [tuple((span.end, len(span.ids)) for span in spans) for spans in inside]
    joining = [shape for row, shape in zip(rows, shapes, strict=True) if not row.baseline]
    differs = len(set(joining if len(joining) > 1 else shapes)) > 1
    css = ""
    if len(set(shapes)) > 1:
        css = " tl-differs" if differs else " tl-joined"
    return tag("div", f"tl-stretch{css}", *tokens)


def _token(parts: list[str], span: Span, style: str, row: int, with_ids: bool, about: str) -> Html:
    ids = " ".join(map(str, span.ids))
    content = [tag("span", "", visible(part, spaces=True)) for part in parts]
    if len(span.ids) > 1:
        content.append(tag("b", "", str(len(span.ids))))
    if with_ids:
        content.append(tag("small", "tl-ids", ids or "–"))
    selectable = {"tabindex": "-1", "data_about": about} if about else {}
    is_in_bytes = span.status == Status.KNOWN and len(span.ids) > 1
    css = f"tl-token{_STATUS_CLASSES[Status.SPELLED if is_in_bytes else span.status]}"
    return tag("div", css, *content, style=style, title=ids, data_row=str(row), **selectable)


def token_count(count: int) -> str:
    return t("1 token") if count == 1 else t("{count:,} tokens", count=count)


def token_legend(is_selectable: bool = False) -> Html:
    entries = {
        "tl-differs": t("the segmentations differ"),
        "tl-spelled": t("out of vocabulary, spelled out in several tokens"),
        "tl-lost": t("lost"),
    }
    keys = (tag("span", "", tag("span", f"tl-key {css}"), text) for css, text in entries.items())
    hint = [tag("span", "", t("Select a token to see where it comes from."))] * is_selectable
    return tag("p", "tl-caption tl-legend", *keys, *hint)
