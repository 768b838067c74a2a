"""The charts and cut sentences of the Languages page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape

import plotly.graph_objects as go
import regex

from tokenizer_app.view.charts import FRAME, LEGEND_ABOVE, Chart, label
from tokenizer_app.view.colors import color
from tokenizer_app.view.figures import FIGURES, Row
from tokenizer_app.view.language_names import named
from tokenizer_app.view.markup import Html, tag
from tokenizer_app.view.words import t
from tokenizer_core.tokenizer.base import Tokenizer
from tokenizer_core.tokenizer.cuts import Status

_ROW_PIXELS = 22
_SHOWN_LANGUAGES = 40
# See-through, so that the theme's own text colour stays readable on it.
_SCALE = [[0, "rgba(230,159,0,0.04)"], [1, "rgba(213,94,0,0.8)"]]


def shares(before: Mapping[str, float], after: Mapping[str, float]) -> Chart:
    names = sorted(before, key=lambda name: -before[name])
    if len(names) > _SHOWN_LANGUAGES:
        names = names[: _SHOWN_LANGUAGES // 2] + names[-_SHOWN_LANGUAGES // 2 :]
    figure = go.Figure()
    for name, values, slot in ((t("in the corpus"), before, 0), (t("as weighted"), after, 2)):
        figure.add_bar(
            x=list(map(label, names)),
            y=[100 * values[n] for n in names],
            name=name,
            marker_color=color(slot),
        )
    axes = {"xaxis": {"type": "category"}, "yaxis": {"title": t("% of characters")}}
    figure.update_layout(**FRAME, **axes, height=260, legend=LEGEND_ABOVE)
    return Chart(
        "shares",
        t("Share of each language"),
        t("Of more than 40, the 20 largest and the 20 smallest."),
        figure,
    )


def heat_map(
    names: Sequence[str], columns: Sequence[Sequence[Row]], field: str, order: Sequence[str]
) -> Chart:
    """A row a language, a column a tokenizer. A language that is mostly lost gets no number."""
    by_language = [{row["language"]: row for row in column} for column in columns]
    cells = [[column[language] for column in by_language] for language in order]
    flattered = field not in ("lost_rate", "oov_rate")
    hidden = [
        [(cell["mostly_lost"] and flattered) or cell[field] is None for cell in row]
        for row in cells
    ]
    pairs = [list(zip(row, gaps, strict=True)) for row, gaps in zip(cells, hidden, strict=True)]
    values = [[None if gap else cell[field] for cell, gap in row] for row in pairs]
    texts = [
        [
            t("lost") * cell["mostly_lost"] if gap else FIGURES[field].write(cell[field])
            for cell, gap in row
        ]
        for row in pairs
    ]
    worse_if_low = field.endswith("_per_token")
    worst = (min if worse_if_low else max)(
        (v for row in values for v in row if v is not None), default=0
    )
    trace = go.Heatmap(
        z=[[worst if value is None else value for value in row] for row in values],
        text=texts,
        texttemplate="%{text}",
        hoverinfo="skip",
        colorscale=_SCALE,
        reversescale=worse_if_low,
        showscale=False,
        xgap=3,
        ygap=2,
    )
    figure = go.Figure(trace).update_layout(
        **FRAME,
        height=70 + _ROW_PIXELS * len(order),
        xaxis={
            "side": "top",
            "tickvals": list(range(len(names))),
            "ticktext": list(map(label, names)),
            "showgrid": False,
            "zeroline": False,
        },
        yaxis={
            "tickvals": list(range(len(order))),
            "ticktext": [label(named(code)) for code in order],
            "autorange": "reversed",
            "showgrid": False,
            "zeroline": False,
        },
    )
    return Chart("heat-map", t(FIGURES[field].label), t(FIGURES[field].help), figure)


def against_temperature(points: Sequence[tuple[float, float, float]], largest: str) -> Chart:
    """Points of (temperature, Gini, how many more tokens the largest language takes)."""
    temperatures, ginis, paid = zip(*points, strict=True)
    figure = go.Figure()
    figure.add_scatter(
        x=temperatures, y=ginis, name=t("Gini"), line={"color": color(2)}, mode="lines+markers"
    )
    figure.add_scatter(
        x=temperatures,
        y=[100 * share for share in paid],
        yaxis="y2",
        mode="lines+markers",
        name=t("Extra tokens: {language}", language=label(named(largest))),
        line={"color": color(1), "dash": "dash"},
    )
    figure.update_layout(
        **FRAME,
        height=300,
        legend=LEGEND_ABOVE,
        xaxis={"title": t("Temperature")},
        yaxis={"title": t("Gini")},
        yaxis2={
            "title": t("% more tokens"),
            "overlaying": "y",
            "side": "right",
            "showgrid": False,
            "tickmode": "auto",
        },
    )
    return Chart(
        "temperature",
        t("Fairness against temperature"),
        t("A lower Gini is fairer. The largest language pays for it."),
        figure,
    )


def cut_inline(text: str, tokenizer: Tokenizer, tint: str) -> Html:
    """Running text with its tokens tinted in turn, so that joining and direction stay intact.

    Tokens that part a letter from its marks share a stretch, which then shows their number.
    """
    whole = {match.end() for match in regex.finditer(r"\X", text)}
    stretches, start, count, lost = list[Html](), 0, 0, False
    for span in tokenizer.spans(text):
        count, lost = count + len(span.ids), lost or span.status == Status.LOST
        if span.end in whole:
            css = "tl-gone" if lost else "tl-odd" if len(stretches) % 2 else "tl-even"
            # Html, since making invisible characters visible would break up joined letters.
            stretches.append(
                tag(
                    "span",
                    css + " tl-several" * (count > 1),
                    Html(escape(text[start : span.end])),
                    title=str(count),
                )
            )
            start, count, lost = span.end, 0, False
    return tag("div", "tl-inline", *stretches, dir="auto", style=f"--c:{tint}")
