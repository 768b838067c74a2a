"""The HTML of pages and reports: basic elements, colours, tables of figures and rows of tokens.

Streamlit's own text elements read Markdown, so anything that can hold a user's text is shown
through these functions, which escape it.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from html import escape, unescape
from importlib.resources import files
from itertools import chain, repeat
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
from tokenizer_core.base.errors import Message
from tokenizer_core.base.resources import format_bytes
from tokenizer_core.evaluation.advice import kind_label
from tokenizer_core.evaluation.cost import BYTES_PER_PARAMETER, TRAINING_BYTES_PER_PARAMETER, Model
from tokenizer_core.evaluation.curves import Curve, Recommendation, at_size
from tokenizer_core.evaluation.ranking import MeasuredTokenizer, rows_of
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
_MOST_COLUMNS = 5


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


def answer(headline: str, *reasons: str) -> Html:
    """The bold line that a page or a report opens with, and what explains it."""
    lines = [tag("p", "tl-headline", headline), *(tag("p", "", each) for each in reasons)]
    return tag("div", "tl-answer", *lines, role="status")


def caption(text: str) -> Html:
    return tag("p", "tl-caption", text)


def named(name: str, color: str) -> Html:
    return tag("span", "tl-name", name, style=f"--c:{color}", title=name)


def shortened(name: str, most: int) -> str:
    """A long name loses its owner, and then its middle. Its end is what tells it from others."""
    if len(name) > most:
        name = name.rstrip("/").rpartition("/")[2] if " " not in name.partition("/")[0] else name
    start = most // 3
    return name if len(name) <= most else f"{name[:start]}…{name[start + 1 - most :]}"


def chip(text: str, note: str = "", marked: bool = False) -> Html:
    content = [text, tag("i", "", note)] if note else [text]
    return tag("span", "tl-unit tl-marked" if marked else "tl-unit", *content)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], css: str = "") -> Html:
    head = tag("thead", "", tag("tr", "", *(tag("th", "", cell) for cell in header)))
    # On a phone a wide table's rows become cards, where each cell is shown with its heading.
    is_wide = len(header) > _MOST_COLUMNS and "tl-input" not in css
    labels = [unescape(re.sub("<[^>]*>", "", safe(cell))) * is_wide for cell in header]
    css += " tl-wide" * is_wide

    def line(row: Sequence[str]) -> Html:
        pairs = zip(row, chain(labels, repeat("")), strict=False)
        return tag("tr", "", *(tag("td", "", cell, data_label=label) for cell, label in pairs))

    body = tag("tbody", "", *map(line, rows))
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


def name_in(label: Message | str) -> str:
    """A user's own name is not translated."""
    return label if isinstance(label, str) else t(label)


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
    names = [f"{name_in(c.label)} {entry.vocab_size:,}" for c, entry in pairs]
    entries = [replace(entry, name=name) for entry, name in zip(entries, names, strict=True)]
    about = t(
        "Each kind at {size:,} tokens, or as near as its curve goes. Sizes between the measured "
        "ones are interpolated.",
        size=size,
    )
    points = [{"kind": curve.kind, "candidate": curve.name} for curve in curves]
    colors = [curve_color(point, points) for point in points]
    return tag("div", "", caption(about), costs_table(rows_of(entries, model), colors))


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
