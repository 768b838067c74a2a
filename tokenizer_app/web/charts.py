"""The Plotly charts. Plotly reads tags in labels, so every name is escaped."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from tokenizer_app.web import markup
from tokenizer_app.web.colors import color
from tokenizer_app.web.language import t
from tokenizer_core.analysis.cost import Model
from tokenizer_core.analysis.findings import Entry, percent

_NEUTRAL = color(2)
_LOST = "#e0483e"
_LABEL_CHARACTERS = 24


def warm_up() -> None:
    """Plotly loads its validators on first use, which takes longer than drawing."""
    figure = _bars(["a"], [go.Bar(x=[1], y=[0], error_x={"array": [0]})], "", [1], [""])
    figure.add_trace(go.Scatter(x=[0], y=[0])).to_json()


def preload() -> None:
    """An unseen chart, so that the browser fetches Plotly while the user reads the preview."""
    with st.container(key="preload"):
        st.plotly_chart(go.Figure(), key="chart-preload", config={"staticPlot": True})


def _draw(figure: go.Figure, key: str, title: str, about: str | None = None) -> None:
    st.subheader(title, anchor=False, help=about)
    st.plotly_chart(figure, key=f"chart-{key}", alt=title, config={"displayModeBar": False})


def _bars(
    names: Sequence[str],
    traces: list[go.Bar],
    unit: str,
    ends: Sequence[float],
    labels: Sequence[str],
) -> go.Figure:
    """Horizontal bars, each with its value written after `ends`."""
    short = [n if len(n) <= _LABEL_CHARACTERS else f"{n[: _LABEL_CHARACTERS - 1]}…" for n in names]
    places = list(range(len(names)))
    figure = go.Figure(traces)
    figure.update_traces(orientation="h", y=places, hoverinfo="skip")
    figure.update_layout(
        height=90 + 38 * len(names),
        margin={"l": 0, "r": 0, "t": 4, "b": 0},
        barmode="stack",
        bargap=0.35,
        showlegend=False,
        dragmode=False,
        xaxis={"title": unit, "range": [0, 1.45 * max(ends) or 1], "showgrid": True},
        yaxis={
            "tickvals": places,
            "ticktext": [escape(name, quote=False) for name in short],
            "range": [len(names) - 0.5, -0.5],
            "showgrid": False,
            "zeroline": False,
        },
        annotations=[
            {
                "x": end,
                "y": place,
                "text": text,
                "showarrow": False,
                "xanchor": "left",
                "align": "left",
                "xshift": 4,
            }
            for place, end, text in zip(places, ends, labels, strict=True)
        ],
    )
    return figure


def compression(entries: Sequence[Entry], colors: Sequence[str]) -> None:
    values = [entry.metrics.chars_per_token or 0 for entry in entries]
    bounds = [
        e.metrics.chars_per_token_interval or (v, v) for e, v in zip(entries, values, strict=True)
    ]
    lossy = [bool(entry.metrics.lost_rate) for entry in entries]
    whiskers: dict[str, Any] = {
        "array": [high - value for value, (_, high) in zip(values, bounds, strict=True)],
        "arrayminus": [value - low for value, (low, _) in zip(values, bounds, strict=True)],
        "visible": any(entry.metrics.chars_per_token_interval for entry in entries),
        "color": "#e6e9ef" if st.context.theme.type == "dark" else "#1d2430",
        "thickness": 1.5,
    }
    marker = {"color": colors, "pattern": {"shape": ["/" * lost for lost in lossy]}}
    labels = [f"{v:.2f}" + f" ({t('lossy')})" * lost for v, lost in zip(values, lossy, strict=True)]
    bar = go.Bar(x=values, marker=marker, error_x=whiskers)
    names, ends = [entry.name for entry in entries], [high for _, high in bounds]
    about = t("Higher means shorter sequences. It measures cost, not model quality.")
    unit = (
        t("characters per token, with 95% interval")
        if whiskers["visible"]
        else t("characters per token")
    )
    _draw(_bars(names, [bar], unit, ends, labels), "compression", t("Characters per token"), about)


def out_of_vocabulary(entries: Sequence[Entry], colors: Sequence[str]) -> None:
    lost = [entry.metrics.lost_rate or 0 for entry in entries]
    totals = [
        max(entry.metrics.oov_rate or 0, rate) for entry, rate in zip(entries, lost, strict=True)
    ]
    spelled = [total - rate for total, rate in zip(totals, lost, strict=True)]
    traces = [
        go.Bar(x=[100 * rate for rate in lost], marker={"color": _LOST, "pattern": {"shape": "/"}}),
        go.Bar(x=[100 * rate for rate in spelled], marker={"color": colors}),
    ]
    labels = [
        t("{share} lost", share=percent(rate)) if rate else percent(total)
        for total, rate in zip(totals, lost, strict=True)
    ]
    unit = (
        t("% of characters: lost (hatched) or spelled out")
        if any(lost)
        else t("% of characters, all spelled out")
    )
    figure = _bars(
        [entry.name for entry in entries], traces, unit, [100 * v for v in totals], labels
    )
    about = t(
        "Characters in a unit that the vocabulary lacks: a jieba word for the word kind, "
        "else a character."
    )
    _draw(figure, "oov", t("OOV rate"), about)


def embeddings(
    entries: Sequence[Entry], colors: Sequence[str], model: Model, precision: str
) -> None:
    millions = [model.embedding_params(entry.vocab_size) / 1e6 for entry in entries]
    memory = [markup.size(model.embedding_bytes(entry.vocab_size, precision)) for entry in entries]
    labels = [f"{count:,.1f} M<br>{size}" for count, size in zip(millions, memory, strict=True)]
    bar = go.Bar(x=millions, marker={"color": colors})
    unit = t("million parameters, with memory at {precision}", precision=precision)
    figure = _bars([entry.name for entry in entries], [bar], unit, millions, labels)
    about = t("Vocabulary size times hidden size; twice that with an untied output layer.")
    _draw(figure, "embeddings", t("Embedding parameters"), about)


def scripts(shares: Mapping[str, float]) -> None:
    largest = dict(list(shares.items())[:8])
    values = [100 * share for share in largest.values()]
    bar = go.Bar(x=values, marker={"color": _NEUTRAL})
    labels = list(map(percent, largest.values()))
    figure = _bars([t(name) for name in largest], [bar], t("% of characters"), values, labels)
    _draw(figure.update_layout(height=260), "scripts", t("Scripts"))


def coverage(points: Sequence[tuple[int, float]]) -> None:
    line = go.Scatter(
        x=[rank for rank, _ in points],
        y=[100 * share for _, share in points],
        mode="lines",
        line={"color": _NEUTRAL},
        hovertemplate="%{x:,}: %{y:.2f}%<extra></extra>",
    )
    figure = go.Figure(line).update_layout(
        height=260,
        margin={"l": 0, "r": 0, "t": 4, "b": 0},
        dragmode=False,
        xaxis={"title": t("most frequent characters (count)")},
        yaxis={"title": t("% of the text covered"), "range": [0, 103]},
    )
    _draw(figure, "coverage", t("Character coverage"))
