"""The charts, language names and tokenized sentences of the Languages page."""

import re
from collections.abc import Mapping, Sequence
from html import escape

import plotly.graph_objects as go
import regex
from babel import Locale

from tokenizer_app.view.charts import LAYOUT, LEGEND_ABOVE, Chart, field_chart, label
from tokenizer_app.view.figures import FIGURES, Row
from tokenizer_app.view.markup import Html, color, tag
from tokenizer_app.view.translation import language, t
from tokenizer_core.corpus.languages import language_named
from tokenizer_core.tokenizer.encoding import Span, Status
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_ROW_PIXELS = 22
_SHOWN_LANGUAGES = 40
# The colours are translucent, so that the theme's own text colour stays readable on them.
_SCALE = [[0, "rgba(230,159,0,0.04)"], [1, "rgba(213,94,0,0.8)"]]
_LISTED_CODES = 20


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
    figure.update_layout(**LAYOUT, **axes, height=260, legend=LEGEND_ABOVE)
    about = t("Of more than 40, the 20 largest and the 20 smallest.")
    return Chart("shares", t("Share of each language"), about, figure)


def heat_map(
    names: Sequence[str], columns: Sequence[Sequence[Row]], field: str, order: Sequence[str]
) -> Chart:
    """A row for each language and a column for each tokenizer. Lost text gets no number."""
    by_language = [{row["language"]: row for row in column} for column in columns]
    cells = [[column[language] for column in by_language] for language in order]

    def value_of(cell: Row) -> float | None:
        # Lost text makes every figure look better, except the two that count the loss.
        is_flattered = cell["mostly_lost"] and field not in ("lost_rate", "oov_rate")
        return None if is_flattered else cell[field]

    def text_of(cell: Row) -> str:
        if value_of(cell) is not None:
            return FIGURES[field].write(cell[field])
        return t("lost") if cell["mostly_lost"] else ""

    values = [list(map(value_of, row)) for row in cells]
    known = [value for row in values for value in row if value is not None]
    worse_if_low = field.endswith("_per_token")
    worst = min(known, default=0) if worse_if_low else max(known, default=0)
    trace = go.Heatmap(
        z=[[worst if value is None else value for value in row] for row in values],
        text=[list(map(text_of, row)) for row in cells],
        texttemplate="%{text}",
        hoverinfo="skip",
        colorscale=_SCALE,
        reversescale=worse_if_low,
        showscale=False,
        xgap=3,
        ygap=2,
    )
    figure = go.Figure(trace).update_layout(
        **LAYOUT,
        height=70 + _ROW_PIXELS * len(order),
        xaxis={"side": "top", **_named_axis(names)},
        yaxis={"autorange": "reversed", **_named_axis([named(code) for code in order])},
    )
    return field_chart("heat-map", field, figure)


def _named_axis(names: Sequence[str]) -> dict[str, object]:
    ticks = {"tickvals": list(range(len(names))), "ticktext": list(map(label, names))}
    return {**ticks, "showgrid": False, "zeroline": False}


def against_temperature(series: Mapping[float, Row], largest: str) -> Chart:
    """The Gini at each temperature, and how many more tokens the `largest` language takes."""
    temperatures = list(series)
    ginis = [row["gini"] for row in series.values()]
    tokens = [
        next(each["tokens"] for each in row["languages"] if each["language"] == largest)
        for row in series.values()
    ]
    figure = go.Figure()
    figure.add_scatter(
        x=temperatures, y=ginis, name=t("Gini"), line={"color": color(2)}, mode="lines+markers"
    )
    figure.add_scatter(
        x=temperatures,
        y=[100 * (count / tokens[0] - 1) for count in tokens],
        yaxis="y2",
        mode="lines+markers",
        name=t("Extra tokens: {language}", language=label(named(largest))),
        line={"color": color(1), "dash": "dash"},
    )
    figure.update_layout(
        **LAYOUT,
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
    about = t("A lower Gini is fairer. The largest language pays for it.")
    return Chart("temperature", t("Fairness against temperature"), about, figure)


def inline_tokens(text: str, tokenizer: Tokenizer, tint: str) -> Html:
    """Running text with its tokens in alternating tints, which keeps joining and direction intact.

    Tokens that separate a letter from its combining marks are drawn as one, with a dotted line.
    """
    letter_ends = {match.end() for match in regex.finditer(r"\X", text)}
    stretches: list[Html] = []
    pending: list[Span] = []
    start = 0
    for span in tokenizer.spans(text):
        pending.append(span)
        if span.end in letter_ends:
            stretches.append(_stretch(text[start : span.end], pending, len(stretches)))
            pending = []
            start = span.end
    return tag("div", "tl-inline", *stretches, dir="auto", style=f"--c:{tint}")


def _stretch(text: str, spans: Sequence[Span], number: int) -> Html:
    count = sum(len(span.ids) for span in spans)
    css = "tl-odd" if number % 2 else "tl-even"
    if any(span.status == Status.LOST for span in spans):
        css = "tl-gone"
    if count > 1:
        css += " tl-several"
    # `tag` would make invisible characters visible, which breaks up joined letters.
    return tag("span", css, Html(escape(text)), title=str(count))


def named(code: str) -> str:
    """named("my") is "Burmese (my)". A label that is no known code stays as it is."""
    known = language_named(code)
    name = known and Locale.parse(language()).languages.get(known.code)
    is_code = code.isascii() and len(re.split("[-_]", code)[0]) <= 3
    return t("{name} ({code})", name=name, code=code) if name and is_code else code


def listed(codes: Sequence[str]) -> str:
    return ", ".join(codes[:_LISTED_CODES]) + (
        f" +{len(codes) - _LISTED_CODES}" if codes[_LISTED_CODES:] else ""
    )
