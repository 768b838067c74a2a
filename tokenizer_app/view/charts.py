"""The Plotly charts of a comparison, a sweep, a corpus and an extension, and their shared parts.

Plotly reads HTML tags in labels, so every name that a user chose goes through `label`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby
from typing import Any

import plotly.graph_objects as go
from rich.cells import cell_len

from tokenizer_app.view.figures import FIGURES, Row, lossy_mark
from tokenizer_app.view.markup import (
    NEUTRAL,
    color,
    curve_color,
    curve_name,
    kind_color,
    shortened,
    source_label,
)
from tokenizer_app.view.translation import METHOD_NAMES, t
from tokenizer_core.adapting.audit import ExtensionAudit
from tokenizer_core.base.resources import format_bytes
from tokenizer_core.evaluation import ranking
from tokenizer_core.evaluation.advice import percent
from tokenizer_core.evaluation.cost import BYTES_PER_PARAMETER, Model
from tokenizer_core.evaluation.curves import Recommendation
from tokenizer_core.evaluation.ranking import MeasuredTokenizer

_NO_MARGIN = {"l": 0, "r": 0, "t": 4, "b": 0}
LAYOUT = {"margin": _NO_MARGIN, "dragmode": False}
LEGEND_ABOVE = {"orientation": "h", "y": 1.02, "yanchor": "bottom"}
METHOD_COLORS = {"continue": color(2), "append": color(1)}

_LABEL_CHARACTERS = 32
_MOST_SOURCES = 12
_PIXELS_A_COLUMN = 8
_GUIDE = {"color": "#8C96A3", "width": 1, "dash": "dot"}
_LOST_COLOR = "#e0483e"
_SYMBOLS = ("square", "diamond", "circle", "triangle-up", "cross", "x", "pentagon")
_LEAST_SPAN = 0.05
"""The quality axis spans at least this share each way, so that a small gap looks small."""


@dataclass(frozen=True)
class Chart:
    key: str
    title: str
    about: str | None
    figure: Any


def field_chart(key: str, field: str, figure: Any) -> Chart:
    """A chart that takes its title and help from the field that it shows."""
    return Chart(key, t(FIGURES[field].label), t(FIGURES[field].help), figure)


def label(name: str) -> str:
    """Shorten and escape a name for a chart."""
    return escape(shortened(name, _LABEL_CHARACTERS), quote=False)


def text_color(dark: bool) -> str:
    """The theme's text colour, for marks that Streamlit does not recolour."""
    return "#e6e9ef" if dark else "#1d2430"


def bars(
    names: Sequence[str], traces: list[Any], unit: str, ends: Sequence[float], values: Sequence[str]
) -> Any:
    """Horizontal bars. Each of `values` is written at the matching position in `ends`."""
    positions = list(range(len(names)))
    written = {"showarrow": False, "xanchor": "left", "align": "left", "xshift": 4}
    widest = max(map(cell_len, values))
    return (
        go.Figure(traces)
        .update_traces(orientation="h", y=positions, hoverinfo="skip")
        .update_layout(
            # The values reach into the margin, so that long names cannot push them off the chart.
            **LAYOUT | {"margin": {**_NO_MARGIN, "r": 8 + _PIXELS_A_COLUMN * widest}},
            height=90 + 38 * len(names),
            barmode="stack",
            bargap=0.35,
            showlegend=False,
            xaxis={"title": unit, "range": [0, 1.04 * max(ends) or 1], "showgrid": True},
            yaxis={
                "tickvals": positions,
                "ticktext": list(map(label, names)),
                "range": [len(names) - 0.5, -0.5],
                "showgrid": False,
                "zeroline": False,
            },
            annotations=[
                {"x": end, "y": y, "text": text, **written}
                for y, end, text in zip(positions, ends, values, strict=True)
            ],
        )
    )


def _tokenizer_bars(
    rows: Sequence[Row], traces: list[Any], unit: str, ends: Sequence[float], values: Sequence[str]
) -> Any:
    """Each name stands above its bar, so that the chart fits a third of the page, or a phone."""
    figure = bars([row["name"] for row in rows], traces, unit, ends, values)
    above = {"ticklabelposition": "inside top", "ticklabelshift": 7, "ticklabeloverflow": "allow"}
    return figure.update_layout(
        height=70 + 46 * len(rows),
        # Margins that Plotly works out for itself take as long again to draw.
        margin={"l": 6, "b": 44},
        bargap=0.66,
        yaxis={"range": [len(rows) - 0.6, -0.7], "automargin": False, **above},
        xaxis={"title": {"font": {"size": 12}, "standoff": 6}, "automargin": False},
    )


def specimen() -> Any:
    """A chart that is drawn unseen. Plotly is slow at first use, in Python and in the browser."""
    bar = go.Bar(x=[1], error_x={"array": [0]})
    return _tokenizer_bars([{"name": "a"}], [bar], "a", [1], ["a"]).add_scatter(x=[0], y=[0])


def compression(rows: Sequence[Row], colors: Sequence[str], dark: bool = False) -> Chart:
    values = [row["chars_per_token"] or 0 for row in rows]
    bounds = [
        row["chars_per_token_interval"] or (v, v) for row, v in zip(rows, values, strict=True)
    ]
    lossy = [bool(row["lost_rate"]) for row in rows]
    has_intervals = any(row["chars_per_token_interval"] for row in rows)
    whiskers = {
        "array": [high - value for value, (_, high) in zip(values, bounds, strict=True)],
        "arrayminus": [value - low for value, (low, _) in zip(values, bounds, strict=True)],
        "visible": has_intervals,
        "color": text_color(dark),
        "thickness": 1.5,
    }
    marker = {"color": colors, "pattern": {"shape": ["/" if lost else "" for lost in lossy]}}
    written = [f"{v:.2f}" + lossy_mark(lost) for v, lost in zip(values, lossy, strict=True)]
    unit = t("characters per token, 95% interval") if has_intervals else t("characters per token")
    bar = go.Bar(x=values, marker=marker, error_x=whiskers)
    ends = [high for _, high in bounds]
    return field_chart(
        "compression", "chars_per_token", _tokenizer_bars(rows, [bar], unit, ends, written)
    )


def out_of_vocabulary(rows: Sequence[Row], colors: Sequence[str]) -> Chart:
    lost = [row["lost_rate"] or 0 for row in rows]
    pairs = [(max(row["oov_rate"] or 0, rate), rate) for row, rate in zip(rows, lost, strict=True)]
    traces = [
        go.Bar(
            x=[100 * rate for rate in lost],
            marker={"color": _LOST_COLOR, "pattern": {"shape": "/"}},
        ),
        go.Bar(x=[100 * (total - rate) for total, rate in pairs], marker={"color": colors}),
    ]
    written = [
        f"{percent(total)} · {t('{share} lost', share=percent(rate))}" if rate else percent(total)
        for total, rate in pairs
    ]
    unit = (
        t("% of characters; hatched is lost")
        if any(lost)
        else t("% of characters, all kept by fallback")
    )
    ends = [100 * total for total, _ in pairs]
    return field_chart("oov", "oov_rate", _tokenizer_bars(rows, traces, unit, ends, written))


def by_source(rows: Sequence[Row], colors: Sequence[str]) -> Chart:
    """Characters per token on each source, as a group of bars. It shows the largest shares."""
    measured = [at for at, source in enumerate(rows[0]["sources"]) if source["characters"]]
    shown = sorted(
        sorted(measured, key=lambda at: -rows[0]["sources"][at]["share"])[:_MOST_SOURCES]
    )
    positions = list(range(len(shown)))
    figure = go.Figure()
    for row, own_color in zip(rows, colors, strict=True):
        values = [row["sources"][at]["chars_per_token"] or 0 for at in shown]
        figure.add_bar(
            x=values,
            y=positions,
            orientation="h",
            name=label(row["name"]) + lossy_mark(bool(row["lost_rate"])),
            marker={"color": own_color, "pattern": {"shape": "/" if row["lost_rate"] else ""}},
            text=[f"{value:.2f}" for value in values],
            textposition="outside",
            cliponaxis=False,
            hoverinfo="skip",
        )
    sources = [rows[0]["sources"][at] for at in shown]
    figure.update_layout(
        **LAYOUT | {"margin": {**_NO_MARGIN, "r": 40}},
        height=120 + len(shown) * (14 + 18 * len(rows)),
        barmode="group",
        showlegend=True,
        legend=LEGEND_ABOVE,
        xaxis={"title": t("characters per token"), "showgrid": True},
        yaxis={
            "tickvals": positions,
            "ticktext": [source_label({**each, "name": label(each["name"])}) for each in sources],
            "range": [len(shown) - 0.5, -0.5],
            "showgrid": False,
            "zeroline": False,
        },
    )
    about = t("Each source has its own test text. The overall figures weigh them by these shares.")
    if len(shown) < len(measured):
        about += " " + t("The table has the smaller sources too.")
    return Chart("sources", t("Characters per token, by source"), about, figure)


def embeddings(rows: Sequence[Row], colors: Sequence[str], precision: str) -> Chart:
    millions = [row["embedding_params"] / 1e6 for row in rows]
    written = [
        f"{n:,.1f} M · {format_bytes(1e6 * n * BYTES_PER_PARAMETER[precision])}" for n in millions
    ]
    unit = t("million parameters; memory at {precision}", precision=precision)
    bar = go.Bar(x=millions, marker={"color": colors})
    return field_chart(
        "embeddings", "embedding_params", _tokenizer_bars(rows, [bar], unit, millions, written)
    )


def quality_against_cost(
    entries: Sequence[MeasuredTokenizer], colors: Sequence[str], model: Model
) -> Chart | None:
    scored = ranking.estimated(entries)
    if not scored:
        return None
    figure = go.Figure()
    best = ranking.best_quality(entries, model)
    starred = best or ranking.least_compute(entries, model)
    heights = []
    for entry, own_color in zip(entries, colors, strict=True):
        if (y := entry.metrics.bits_per_byte) is None:
            continue
        low, high = entry.metrics.bits_per_byte_interval or (y, y)
        heights += [low, high, (1 - _LEAST_SPAN) * y, (1 + _LEAST_SPAN) * y]
        is_starred = entry in starred
        figure.add_scatter(
            x=[ranking.compute_of(entry, model).value / 1e6],
            y=[y],
            error_y={"array": [high - y], "arrayminus": [y - low], "visible": low < high},
            mode="markers",
            name=label(entry.name),
            marker={
                "color": own_color,
                "size": 19 if is_starred else 11,
                "symbol": "star" if is_starred else "circle",
            },
            hovertemplate="%{x:,.0f} · %{y:.3f}",
            cliponaxis=False,
        )
    unit = t("bits per byte")
    if ranking.is_rough(scored[0].metrics.bits_per_byte_characters):
        unit = t("{figure} (rough)", figure=unit)
    figure.update_layout(
        **LAYOUT,
        height=320,
        showlegend=True,
        legend=LEGEND_ABOVE,
        xaxis={"title": t("training MFLOPs for each character"), "showgrid": True},
        yaxis={"title": unit, "range": [0.99 * min(heights), 1.01 * max(heights)]},
    )
    about = (
        t(
            "Lower is better on both axes, and lines are 95% intervals. A star should give the "
            "best model for the same compute."
        )
        if best
        else t(
            "Lower is better on both axes, and lines are 95% intervals. Quality cannot be ranked "
            "here, so stars go by cost alone."
        )
    )
    return Chart("quality", t("Quality against cost"), about, figure)


def compute_curves(rows: Sequence[Row], advice: Recommendation | None) -> Chart:
    """A sweep's main chart: compute against size, with the recommended size marked."""
    chart = _curve_chart(rows, "flops_per_character", 1e-6, t("MFLOPs"))
    chart.figure.update_layout(height=360)
    if advice is None:
        return chart
    tint = kind_color(advice.curve.kind)
    chart.figure.add_vrect(*advice.size_range, fillcolor=tint, opacity=0.12, line_width=0)
    marks = [
        (advice.scaling_law_size, t("scaling law<br>(for English)"), _GUIDE, 0.8),
        (advice.vocab_size, t("recommended"), {"color": tint, "width": 2}, 1.0),
    ]
    largest = max(size for size, *_ in marks)
    edge = max(row["vocab_size"] for row in rows) / 3
    for size, text, line, height in marks:
        # Each label stands on the side away from the other line, where that has room.
        side = "left" if size == largest < edge else "right"
        chart.figure.add_shape(type="line", x0=size, x1=size, y0=0, y1=1, yref="paper", line=line)
        # On a log axis an annotation, unlike a shape, is placed by the logarithm.
        position = {"x": math.log10(size), "y": height, "yref": "paper", "yanchor": "top"}
        words = f"{text}<br>{size:,}"
        chart.figure.add_annotation(
            **position, text=words, showarrow=False, xanchor=side, align=side
        )
    about = t(
        "The shaded sizes are nearly as good. The scaling law (Tao et al. 2024) weighs loss too, "
        "for this model and this much training, but was fitted on English."
    )
    return replace(chart, about=f"{chart.about} {about}")


def figure_curves(rows: Sequence[Row]) -> list[Chart]:
    """A sweep's other charts."""
    charts = [
        _curve_chart(rows, "chars_per_token", 1, t("characters per token")),
        _curve_chart(rows, "oov_rate", 100, t("% of characters")),
        _curve_chart(rows, "vocab_used_rate", 100, t("% of the vocabulary")),
        _curve_chart(rows, "rare_token_rate", 100, t("% of the learned tokens")),
    ]
    alone = _curves(rows, "rare_in_corpus_rate", 100, "")
    alone.update_traces(mode="lines", line_dash="dot", showlegend=False)
    title = t("vocabulary size (tokens); dotted: trained on this corpus alone")
    charts[-1].figure.add_traces(alone.data).update_xaxes(title=title)
    for chart in charts[2:]:
        chart.figure.update_yaxes(range=[-3, 103])
    return charts


def _curve_chart(rows: Sequence[Row], field: str, scale: float, unit: str) -> Chart:
    return field_chart(field, field, _curves(rows, field, scale, unit))


def _curves(rows: Sequence[Row], field: str, scale: float, unit: str) -> Any:
    """A line for each kind, of `field` times `scale` against the vocabulary size."""
    figure = go.Figure()
    for index, (name, group) in enumerate(groupby(rows, curve_name)):
        every = list(group)
        points = [row for row in every if row[field] is not None]
        figure.add_scatter(
            x=[row["vocab_size"] for row in points],
            y=[row[field] * scale for row in points],
            mode="lines+markers",
            name=label(name) + lossy_mark(any(row["lost_rate"] for row in points)),
            line={"color": curve_color(every[0], rows)},
            marker={"symbol": _SYMBOLS[index % len(_SYMBOLS)], "size": 7},
            hovertemplate="%{x:,}: %{y:,.3~f}",
        )
    ticks = [size * 10**power for power in range(2, 7) for size in (1, 2, 5)]
    return figure.update_layout(
        **LAYOUT,
        height=300,
        showlegend=True,
        legend=LEGEND_ABOVE,
        xaxis={
            "title": t("vocabulary size (tokens)"),
            "type": "log",
            "tickvals": ticks,
            "tickformat": "~s",
        },
        yaxis={"title": unit},
    )


def scripts(shares: Mapping[str, float]) -> Chart:
    largest = dict(list(shares.items())[:8])
    values = [100 * share for share in largest.values()]
    bar = go.Bar(x=values, marker={"color": NEUTRAL})
    written = list(map(percent, largest.values()))
    figure = bars([t(name) for name in largest], [bar], t("% of characters"), values, written)
    return Chart("scripts", t("Scripts"), None, figure.update_layout(height=260))


def coverage(points: Sequence[tuple[int, float]]) -> Chart:
    line = go.Scatter(
        x=[rank for rank, _ in points],
        y=[100 * share for _, share in points],
        mode="lines",
        line={"color": NEUTRAL},
        hovertemplate="%{x:,}: %{y:.2f}%<extra></extra>",
    )
    figure = go.Figure(line).update_layout(
        **LAYOUT,
        height=260,
        xaxis={"title": t("most frequent characters (count)")},
        yaxis={"title": t("% of the text covered"), "range": [0, 103]},
    )
    return Chart("coverage", t("Character coverage"), None, figure)


def extension_gain(audits: Sequence[ExtensionAudit]) -> Chart:
    figure = go.Figure()
    for audit in audits:
        dash = "dash" if audit.method == "append" else "solid"
        figure.add_scatter(
            x=[added for added, _ in audit.curve],
            y=[ratio for _, ratio in audit.curve],
            name=t(METHOD_NAMES[audit.method]),
            line={"color": METHOD_COLORS[audit.method], "dash": dash},
            mode="lines+markers",
        )
    axes = {"xaxis": {"title": t("tokens added")}, "yaxis": {"title": t("characters per token")}}
    figure.update_layout(**LAYOUT, **axes, height=380, legend=LEGEND_ABOVE)
    return Chart("gain", t("Gain against tokens added"), None, figure)
