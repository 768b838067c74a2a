"""The HTML of pages and reports: basic elements, colours, tables of figures and rows of tokens.

Streamlit's own text elements read Markdown, so anything that can hold a user's text is shown
through these functions, which escape it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from html import escape
from importlib.resources import files
from itertools import pairwise
from typing import Literal

from tokenizer_app.escaping import visible
from tokenizer_app.view.figures import (
    COST_FIELDS,
    FIGURES,
    LEADING_FIELDS,
    METRIC_FIELDS,
    POINT_FIELDS,
    Row,
    format_figure,
    lossy_mark,
)
from tokenizer_app.view.translation import t
from tokenizer_core.base.resources import format_bytes
from tokenizer_core.evaluation.advice import kind_label
from tokenizer_core.evaluation.cost import BYTES_PER_PARAMETER, TRAINING_BYTES_PER_PARAMETER, Model
from tokenizer_core.evaluation.ranking import MeasuredTokenizer, rows_of
from tokenizer_core.evaluation.sweep import Curve, Recommendation, at_size
from tokenizer_core.tokenizer.encoding import Span, Status
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.recipe import KINDS, color_slot

STYLE = files(__package__).joinpath("style.css").read_text("utf-8")
Tone = Literal["info", "success", "warning", "error"]

# Okabe and Ito's palette, then some of Paul Tol's. Colour-blind readers can tell them apart,
# and they show on both themes.
_PALETTE = (
    "#8C96A3",
    "#E69F00",
    "#2F86D0",
    "#009E73",
    "#CC79A7",
    "#D55E00",
    "#56B4E9",
    "#9A6FD6",
    "#999933",
    "#CC6677",
    "#44AA99",
    "#A6761D",
    "#B0548F",
    "#6C7FD8",
    "#7FA83C",
)
NEUTRAL = _PALETTE[2]
_STATUS_CLASSES = {Status.KNOWN: "", Status.SPELLED: " tl-spelled", Status.LOST: " tl-lost"}


class Html(str):
    """Markup that is already safe."""


def safe(text: str) -> Html:
    if isinstance(text, Html):
        return text
    return Html(escape("\n".join(map(visible, text.split("\n")))))


def tag(name: str, css: str, *content: str, **attributes: str) -> Html:
    """An element with the class `css`. Attributes are escaped, and so is content unless `Html`."""
    pairs = {"class": css, **attributes}.items()
    written = "".join(f' {k.replace("_", "-")}="{escape(v)}"' for k, v in pairs if v)
    return Html(f"<{name}{written}>{''.join(map(safe, content))}</{name}>")


def callout(tone: Tone, *lines: str) -> Html:
    role = "alert" if tone == "error" else "status"
    paragraphs = [tag("p", "", line) for line in lines]
    return tag("div", f"tl-callout tl-{tone}", *paragraphs, role=role) if lines else Html()


def caption(text: str) -> Html:
    return tag("p", "tl-caption", text)


def named(name: str, color: str) -> Html:
    return tag("span", "tl-name", name, style=f"--c:{color}", title=name)


def chip(text: str, note: str = "", marked: bool = False) -> Html:
    content = [text, tag("i", "", note)] if note else [text]
    return tag("span", "tl-unit tl-marked" if marked else "tl-unit", *content)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], css: str = "") -> Html:
    head = tag("thead", "", tag("tr", "", *(tag("th", "", cell) for cell in header)))
    body = tag("tbody", "", *(tag("tr", "", *(tag("td", "", c) for c in row)) for row in rows))
    return tag("div", "tl-scroll", tag("table", f"tl-table {css}", head, body), tabindex="0")


def statistics(values: dict[str, str]) -> Html:
    items = (tag("div", "", tag("dt", "", k), tag("dd", "", v)) for k, v in values.items())
    return tag("dl", "tl-stats", *items)


def color(slot: int) -> str:
    return _PALETTE[slot % len(_PALETTE)]


def kind_color(kind: str) -> str:
    """The colour that a kind's first run gets."""
    return color(list(KINDS).index(kind)) if kind in KINDS else NEUTRAL


def metrics_table(rows: Sequence[Row], colors: Sequence[str]) -> Html:
    return _column_per_tokenizer(
        rows, colors, _figure_lines(rows, [*LEADING_FIELDS, *METRIC_FIELDS])
    )


def costs_table(rows: Sequence[Row], colors: Sequence[str]) -> Html:
    sizes = {
        t("Embedding memory, {precision}", precision=p): n for p, n in BYTES_PER_PARAMETER.items()
    }
    sizes[t("Embedding memory in training, with Adam's state")] = TRAINING_BYTES_PER_PARAMETER
    memory = [
        [name, *(format_bytes(row["embedding_params"] * each) for row in rows)]
        for name, each in sizes.items()
    ]
    lines = _figure_lines(rows, COST_FIELDS)
    return _column_per_tokenizer(rows, colors, [*lines[:3], *memory, *lines[3:]])


def sources_table(rows: Sequence[Row], colors: Sequence[str]) -> Html:
    """The main figures of each tokenizer on each source."""
    lines = [
        [
            tag("span", "", source_label(cells[0]), tag("small", "", t(FIGURES[field].label))),
            *(format_figure(field, cell) for cell in cells),
        ]
        for field in ("chars_per_token", "oov_rate", "bits_per_byte")
        for cells in zip(*(row["sources"] for row in rows), strict=True)
        if cells[0]["characters"]
    ]
    return _column_per_tokenizer(rows, colors, [*lines])


def points_by_source(rows: Sequence[Row]) -> Html:
    """Characters per token on each source, for each point of a sweep."""
    lines = [
        [
            named(f"{curve_name(row)} {row['vocab_size']:,}", curve_color(row, rows)),
            *(format_figure("chars_per_token", source) for source in row["sources"]),
        ]
        for row in rows
    ]
    header = [t(FIGURES["chars_per_token"].label), *map(source_label, rows[0]["sources"])]
    return table(header, lines, "tl-numbers")


def source_label(source: Row) -> str:
    return f"{source['name']} ({source['share']:.0%})"


def curve_name(point: Row) -> str:
    return point.get("candidate") or t(kind_label(point["kind"]))


def curve_color(point: Row, points: Sequence[Row]) -> str:
    """A kind has its own colour. Further candidates of that kind take the spare ones."""
    slots: dict[tuple[str, str | None], int] = {}
    for curve in dict.fromkeys((each["kind"], each.get("candidate")) for each in points):
        slots[curve] = color_slot(curve[0], slots.values())
    return color(slots[point["kind"], point.get("candidate")])


def costs_at_size_table(
    curves: Sequence[Curve], advice: Recommendation | None, model: Model
) -> Html:
    """Each kind's costs at the recommended size, or as near to it as its curve goes."""
    size = advice.vocab_size if advice else curves[0].points[-1].entry.vocab_size
    entries = [at_size(curve, size) for curve in curves]
    pairs = zip(curves, entries, strict=True)
    names = [f"{c.name or t(kind_label(c.kind))} {entry.vocab_size:,}" for c, entry in pairs]
    entries = [replace(entry, name=name) for entry, name in zip(entries, names, strict=True)]
    about = t(
        "Each kind at {size:,} tokens, or as near as its curve goes. Sizes between the measured "
        "ones are interpolated.",
        size=size,
    )
    points = [{"kind": curve.kind, "candidate": curve.name} for curve in curves]
    colors = [curve_color(point, points) for point in points]
    return tag("div", "", caption(about), costs_table(rows_of(entries, model), colors))


def point_name(kind: str, size: int) -> str:
    return f"{t(kind_label(kind))} {size:,}"


def points_table(rows: Sequence[Row]) -> Html:
    lines = [
        [
            named(curve_name(row), curve_color(row, rows)),
            *(format_figure(field, row) for field in POINT_FIELDS),
        ]
        for row in rows
    ]
    return table(["", *(t(FIGURES[field].label) for field in POINT_FIELDS)], lines, "tl-numbers")


def oov_units_table(entries: Sequence[MeasuredTokenizer], colors: Sequence[str]) -> Html:
    lines = []
    for entry, color in zip(entries, colors, strict=True):
        units = [
            chip(visible(unit[:40], spaces=True), f"×{count:,}")
            for unit, count in entry.measurement.oov_units[:14]
        ]
        lines.append((named(entry.name, color), tag("div", "", *units) if units else t("None")))
    return table([t("Tokenizer"), t("Unit and count in the test text")], lines, "tl-oov")


def _figure_lines(rows: Sequence[Row], fields: Sequence[str]) -> list[Sequence[str]]:
    return [
        [
            tag("span", "", t(FIGURES[field].label), tag("small", "", t(FIGURES[field].help))),
            *(format_figure(field, row) for row in rows),
        ]
        for field in fields
    ]


def _column_per_tokenizer(
    rows: Sequence[Row], colors: Sequence[str], lines: list[Sequence[str]]
) -> Html:
    names = [
        named(row["name"] + lossy_mark(bool(row["lost_rate"])), color)
        for row, color in zip(rows, colors, strict=True)
    ]
    return table(["", *names], lines, "tl-numbers")


@dataclass(frozen=True)
class ColoredTokenizer:
    name: str
    color: str
    tokenizer: Tokenizer


@dataclass(frozen=True)
class _TokenRow:
    name: str
    color: str
    spans: Sequence[Span]
    baseline: bool
    """Whether it never joins characters. Differences from such a row are not highlighted."""


def token_rows(text: str, tokenizers: Sequence[ColoredTokenizer], with_ids: bool = False) -> Html:
    """Show how each tokenizer segments `text`, a row each, with the characters aligned.

    The rows are drawn in groups that end at the boundaries that all share, and wrap between groups.
    """
    rows = [
        _TokenRow(
            each.name,
            each.color,
            each.tokenizer.spans(text),
            not each.tokenizer.definition.joins_characters,
        )
        for each in tokenizers
    ]
    boundaries = [{0, *(span.end for span in row.spans)} for row in rows]
    shared = sorted(set.intersection(*boundaries))
    groups = [_aligned_group(text, rows, start, end, with_ids) for start, end in pairwise(shared)]
    labels = [_row_label(row) for row in rows]
    # The browser decides where to wrap, so the labels repeat for as many lines as it may make.
    repeats = [tag("div", "", *labels, aria_hidden="true")] * min(len(groups), len(text) // 3)
    return tag(
        "div",
        "tl-rows tl-with-ids" if with_ids else "tl-rows",
        tag("div", "tl-labels", tag("div", "", *labels), *repeats),
        tag("div", "tl-flow", *groups),
        data_text=text,
    )


def _row_label(row: _TokenRow) -> Html:
    words = token_count(sum(len(span.ids) for span in row.spans))
    return tag("div", "tl-label", named(row.name, row.color), tag("span", "tl-count", words))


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
            style = f"grid-area:{number}/{first + 1}/auto/{last + 1};--c:{row.color}"
            tokens.append(_token(parts, span, style, number, with_ids))
    shapes = [tuple((span.end, len(span.ids)) for span in spans) for spans in inside]
    joining = [shape for row, shape in zip(rows, shapes, strict=True) if not row.baseline]
    differs = len(set(joining if len(joining) > 1 else shapes)) > 1
    css = ""
    if len(set(shapes)) > 1:
        css = " tl-differs" if differs else " tl-joined"
    return tag("div", f"tl-stretch{css}", *tokens)


def _token(parts: list[str], span: Span, style: str, row: int, with_ids: bool) -> Html:
    ids = " ".join(map(str, span.ids))
    content = [tag("span", "", visible(part, spaces=True)) for part in parts]
    if len(span.ids) > 1:
        content.append(tag("b", "", str(len(span.ids))))
    if with_ids:
        content.append(tag("small", "tl-ids", ids or "–"))
    css = f"tl-token{_STATUS_CLASSES[span.status]}"
    return tag("div", css, *content, style=style, title=ids, data_row=str(row))


def token_count(count: int) -> str:
    return t("1 token") if count == 1 else t("{count:,} tokens", count=count)


def token_legend() -> Html:
    entries = {
        "tl-differs": t("the segmentations differ"),
        "tl-spelled": t("out of vocabulary, covered by fallback (a number counts its tokens)"),
        "tl-lost": t("lost"),
    }
    keys = (tag("span", "", tag("span", f"tl-key {css}"), text) for css, text in entries.items())
    return tag("p", "tl-caption tl-legend", *keys)
