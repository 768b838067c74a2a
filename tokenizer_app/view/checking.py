"""The HTML and charts of an audit, a diff and a corpus's lengths, for pages and reports."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import plotly.graph_objects as go

from tokenizer_app.escaping import visible
from tokenizer_app.view import inspection, markup
from tokenizer_app.view.charts import LAYOUT, LEGEND_ABOVE, Chart, label
from tokenizer_app.view.figures import Row, length_lines
from tokenizer_app.view.markup import Html, Tone, tag
from tokenizer_app.view.translation import t
from tokenizer_core.base.errors import say
from tokenizer_core.corpus.personal_data import MASK, masked
from tokenizer_core.evaluation.checks import Example, Finding, Verdict, gravest
from tokenizer_core.evaluation.difference import Diff
from tokenizer_core.evaluation.lengths import Lengths
from tokenizer_core.evaluation.vocabulary import Vocabulary

SHOWN_TOKENS = 40
_BINS = 40
_TITLES = {
    "round_trip": say("Round trip"),
    "special_tokens": say("Special tokens"),
    "model": say("Fit to its model"),
    "unreachable": say("Unreachable tokens"),
    "duplicates": say("Duplicates"),
    "numbers": say("Numbers"),
    "indentation": say("Indentation"),
    "personal_data": say("Personal data"),
    "boilerplate": say("Boilerplate"),
    "unused": say("Unused tokens"),
    "rare": say("Rare tokens"),
    "fallback": say("Fallback"),
}
_VERDICTS = {
    Verdict.PASS: say("Pass"),
    Verdict.WARN: say("Warning"),
    Verdict.FAIL: say("Fail"),
    Verdict.SKIPPED: say("Skipped"),
}
TONES: dict[Verdict, Tone] = {Verdict.WARN: "warning", Verdict.FAIL: "error"}


def verdict_text(findings: Sequence[Finding]) -> str:
    status = gravest(each.status for each in findings)
    names = t("; ").join(t(_TITLES[each.name]) for each in findings if each.status == status)
    if status == Verdict.FAIL:
        return t("The audit fails: {checks}. Mend this before you publish it.", checks=names)
    if any(each.name == "personal_data" and each.status == Verdict.SKIPPED for each in findings):
        found = t("The audit finds no wrong result. To look for leaks, it needs a corpus.")
        return (
            f"{found} {t('It warns of: {checks}.', checks=names)}"
            if status == Verdict.WARN
            else found
        )
    if status == Verdict.WARN:
        return t(
            "The audit finds no leak and no wrong result. It warns of: {checks}.", checks=names
        )
    return t("The audit finds no leak, no wrong result and nothing to warn of.")


def verdict(findings: Sequence[Finding]) -> Html:
    tone = TONES.get(gravest(each.status for each in findings), "success")
    return markup.callout(tone, verdict_text(findings))


def masker(private_tokens: Sequence[str]) -> Callable[[str], str]:
    """A function that hides these tokens, their parts, and any long number, wherever they stand."""
    texts = sorted({text.strip() for text in private_tokens}, key=len, reverse=True)
    pattern = re.compile("|".join([*map(re.escape, texts), r"\d{4,}"]))
    joined = "\n".join(texts)

    def mask(text: str) -> str:
        if len(text.strip()) > 2 and text.strip() in joined:
            return MASK * len(text)
        return pattern.sub(lambda found: MASK * len(found[0]), masked(text))

    return mask


def finding(
    found: Finding, vocabulary: Vocabulary, mask: Callable[[str], str] | None = None
) -> Html:
    """One check: its verdict and summary, and unless it passed its tokens, examples and fix."""
    badge = tag("span", f"tl-badge tl-is-{found.status}", t(_VERDICTS[found.status]))
    parts = [tag("p", "", " ".join(map(t, found.summary)))]
    if found.status in TONES:
        if found.ids:
            ids = found.ids[:SHOWN_TOKENS]
            texts = [(mask or str)(vocabulary.texts[id_]) for id_ in ids]
            more = ["…"] * (len(found.ids) > len(ids))
            parts.append(inspection.chips([*texts, *more], notes=[*map(str, ids)]))
        parts += (_example(example, mask) for example in found.examples)
    if found.fix:
        parts.append(tag("p", "tl-fix", t(found.fix)))
    heading = tag("div", "", badge, tag("b", "", t(_TITLES[found.name])))
    return tag("div", "tl-check", heading, tag("div", "", *parts))


def _example(example: Example, mask: Callable[[str], str] | None) -> Html:
    """Only an example from a corpus can hold personal data."""
    texts = [example.before, example.text, example.after]
    if mask and example.masked:
        texts = list(map(mask, example.masked))
    before, text, after = map(visible, texts)
    result = []
    if example.result is not None:
        result = [" → ", tag("mark", "", visible(example.result, spaces=True) or "∅")]
    return tag("p", "tl-example", before, tag("mark", "", text or "∅"), after, *result)


def diff_table(found: Diff, first: str, second: str) -> Html:
    def examples(key: str) -> Html:
        texts = found.tokens[key]
        return inspection.chips(texts[:: max(1, len(texts) // 12)][:12])

    lines = [
        (t("In both"), f"{found.shared:,}", ""),
        (t("In both, at another id"), f"{found.moved:,}", examples("moved")),
        (t("Only in {name}", name=first), f"{found.only_first:,}", examples("only_first")),
        (t("Only in {name}", name=second), f"{found.only_second:,}", examples("only_second")),
    ]
    return markup.table(["", t("Tokens"), t("For example")], lines, "tl-overlap")


def settings_table(found: Diff, first: str, second: str) -> Html:
    lines = [
        [
            each["name"],
            *("–" if each[k] is None else str(each[k])[:600] for k in ("first", "second")),
        ]
        for each in found.settings
    ]
    return markup.table([t("Setting"), first, second], lines, "tl-halves")


def lengths_table(rows: Sequence[Row], colors: Sequence[str]) -> Html:
    names = [markup.named(row["name"], color) for row, color in zip(rows, colors, strict=True)]
    return markup.table(["", *names], length_lines(rows), "tl-numbers")


def histogram(
    names: Sequence[str], lengths: Sequence[Lengths], colors: Sequence[str], max_length: int | None
) -> Chart:
    """The bins grow in ratio, since lengths spread over several powers of ten."""
    histograms = [np.array(each.histogram).T for each in lengths]
    shortest = max(1, min(each[0, 0] for each in histograms))
    longest = max(each[0, -1] for each in histograms)
    edges = np.unique(np.geomspace(shortest, longest + 1, _BINS + 1).round())
    edges = edges if len(edges) > 1 else np.array([shortest, shortest + 1])
    ranges = [f"{low:,.0f}–{high - 1:,.0f}" for low, high in pairwise(edges)]
    figure = go.Figure()
    for name, (values, times), color in zip(names, histograms, colors, strict=True):
        counts, _ = np.histogram(values.clip(1), edges, weights=times)
        figure.add_scatter(
            x=[edges[0], *edges.tolist()],
            y=[0, *counts.tolist(), 0],
            text=["", *ranges, ""],
            name=label(name),
            mode="lines",
            line={"color": color, "shape": "hv"},
            fill="tozeroy" if len(names) == 1 else None,
            hovertemplate="%{text}: %{y:,}",
        )
    if max_length and shortest <= max_length <= longest:
        line = {"color": "#8C96A3", "dash": "dot"}
        figure.add_shape(
            type="line", x0=max_length, x1=max_length, y0=0, y1=1, yref="paper", line=line
        )
    # A few documents would get ticks at halves.
    is_few = max(max(line.y) for line in figure.data) < 5
    figure.update_layout(
        **LAYOUT,
        height=300,
        showlegend=True,
        legend=LEGEND_ABOVE,
        xaxis={"title": t("tokens in a document"), "type": "log", "tickformat": "~s"},
        yaxis={"title": t("documents"), "rangemode": "tozero", "dtick": 1 if is_few else None},
    )
    about = t("A document is a whole record or file. A dotted line marks the maximum length.")
    return Chart("lengths", t("Lengths of the documents"), about, figure)
