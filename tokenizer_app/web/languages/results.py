"""What each language pays under each tokenizer."""

import streamlit as st

from tokenizer_app.view import inspection, language_charts, markup
from tokenizer_app.view.charts import text_color
from tokenizer_app.view.figures import FIGURES, Row
from tokenizer_app.view.language_names import listed, named
from tokenizer_app.view.token_rows import token_count
from tokenizer_app.view.translation import t
from tokenizer_app.web import kept
from tokenizer_app.web.languages.parallel_text import ParallelChoice
from tokenizer_app.web.parts import elements, run_picker, vocabularies
from tokenizer_app.web.parts.elements import choices
from tokenizer_app.web.session import NamedRun
from tokenizer_core.analysis.fairness import shared_tokens, tokens_for_corpus
from tokenizer_core.base.errors import say
from tokenizer_core.text.language_codes import matched
from tokenizer_core.workspace.store.fairness import FairnessResult

_FIELDS = (
    "premium",
    "chars_per_token",
    "bytes_per_token",
    "single_char_token_rate",
    "oov_rate",
    "lost_rate",
)
_WORST = 5
_SHOWN_CHARACTERS = 400
_EXAMPLE_LANGUAGES = ("en", "zh", "ja", "ar", "hi", "th", "am")


def _worst_served(row: Row) -> list[Row]:
    """A tokenizer's languages, most tokens first, without those whose text is mostly lost."""
    return sorted(
        (each for each in row["languages"] if not each["mostly_lost"]),
        key=lambda each: -each["tokens"],
    )


def _fairest(pairs: list[tuple[NamedRun, Row]], reference: str) -> list[str]:
    whole = [
        (run, row)
        for run, row in pairs
        if not (row["mostly_lost"] or run.stored.faults or row["gini"] is None)
    ]
    if not whole:
        return []
    run, row = min(whole, key=lambda pair: pair[1]["gini"])
    worst = _worst_served(row)[0]
    figures = {"name": run.name, "gini": row["gini"]}
    first = (
        say("{name} shares most evenly, with a Gini of {gini:.3f}.", **figures)
        if len(pairs) > 1
        else say("{name} has a Gini of {gini:.3f}.", **figures)
    )
    second = say(
        "Its worst-served language, {language}, takes {premium:.2f} times the tokens of "
        "{reference}.",
        language=named(worst["language"]),
        premium=worst["premium"] or 0,
        reference=named(reference),
    )
    return [t("{first} {second}", first=first, second=second)]


def verdict(
    chosen: list[NamedRun], result: FairnessResult, text: ParallelChoice, sizes: dict[str, int]
) -> None:
    """`sizes` holds the characters of each of the corpus's languages."""
    unmeasured = [code for code in sizes if code not in text.column_of] if len(sizes) > 1 else []
    on_corpus = [tokens_for_corpus(rows, sizes) for rows in result.held_out]
    found = result.on_parallel
    pairs = list(zip(chosen, found["tokenizers"], strict=True))
    measured = t(
        "Measured on {count:,} lines of {source}. This is what languages pay in tokens, not how "
        "well a model will speak them.",
        count=found["lines"],
        source=text.name,
    )
    elements.callout("info", *_fairest(pairs, found["reference"]), measured)
    run_picker.warn_of_faults(chosen)
    warnings = [
        t(
            "{name} loses most of the text in {languages}. Few tokens there are no saving, and "
            "flatter its Gini.",
            name=run.name,
            languages=listed(row["mostly_lost"]),
        )
        for run, row in pairs
        if row["mostly_lost"]
    ]
    warnings += _costly(chosen, on_corpus)
    if left_out := found["lines_left_out"]:
        warnings.append(
            t(
                "Lines not measured, because parity training used them or a translation is "
                "missing: {count:,}.",
                count=left_out,
            )
        )
    if unmeasured:
        warnings.append(
            t(
                "Not measured, because the parallel text lacks them: {languages}.",
                languages=listed(unmeasured),
            )
        )
    elements.callout("warning", *warnings)
    _gini_table(pairs, on_corpus)


def _costly(chosen: list[NamedRun], on_corpus: list[float | None]) -> list[str]:
    """Parity training learns from the parallel text too, so its tokens there flatter it."""
    known = {run.name: tokens for run, tokens in zip(chosen, on_corpus, strict=True) if tokens}
    cheapest = min(known, key=known.__getitem__, default="")
    return [
        t(
            "{name} takes {more:.0%} more tokens for your corpus than {other}. It was trained on "
            "other lines of the parallel text, so it looks cheaper there than it is.",
            name=run.name,
            more=known[run.name] / known[cheapest] - 1,
            other=cheapest,
        )
        for run in chosen
        if run.stored.origin and run.stored.origin.steered and not run.stored.faults
        if known.get(run.name, 0) > 1.01 * known.get(cheapest, 0)
    ]


def _gini_table(pairs: list[tuple[NamedRun, Row]], on_corpus: list[float | None]) -> None:
    fewest = min(filter(None, on_corpus), default=None)
    rows = []
    for (run, row), needed in zip(pairs, on_corpus, strict=True):
        gini = "–" if row["gini"] is None else f"{row['gini']:.3f}"
        tokens = sum(each["tokens"] for each in row["languages"])
        worst = _worst_served(row)[:_WORST]
        names = [named(each["language"]) for each in worst]
        premiums = [f"{each['premium'] or 0:.2f}×" for each in worst]
        chips = inspection.chips(names, notes=premiums, spaces=False)
        cost = f"{needed:,.0f} ({needed / fewest - 1:+.0%})" if needed and fewest else "–"
        costs = [cost] if fewest else []
        rows.append((markup.named(run.name, run.color), gini, *costs, f"{tokens:,}", chips))
    header = [t("Tokenizer"), t("Gini"), *([t("Tokens for your corpus")] if fewest else [])]
    header += [t("Tokens for the parallel text"), t("Worst served, with their premiums")]
    st.html(markup.table(header, rows, "tl-fairness"))
    elements.caption(
        t("A Gini of 0 means that every language needs as many tokens for the same text.")
    )
    if fewest:
        elements.caption(
            t("The corpus's tokens are estimated from the held-out text of each language.")
        )


@elements.fragment
def heat_map(chosen: list[NamedRun], result: FairnessResult) -> None:
    names = [run.name for run in chosen]
    columns = [row["languages"] for row in result.on_parallel["tokenizers"]]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labels = {field: t(FIGURES[field].label) for field in _FIELDS}
        field = kept.control(st.selectbox, t("Figure"), "heat-field", _FIELDS[0], labels, width=280)
        by = st.selectbox(t("Sort by"), [*names, t("Language")], width=280)
        if (
            field != "premium"
            and result.held_out[0]
            and st.toggle(t("On the corpus's held-out text"), key="heat-held-out")
        ):
            columns = result.held_out
    rows = sorted(columns[names.index(by) if by in names else 0], key=lambda row: row["language"])
    if by in names:
        sign = 1 if field.endswith("_per_token") else -1
        rows.sort(key=lambda row: (not row["mostly_lost"], sign * (row[field] or 0)))
    chart = language_charts.heat_map(names, columns, field, [row["language"] for row in rows])
    chart.figure.update_traces(
        textfont={"size": 12, "color": text_color(st.context.theme.type == "dark")}
    )
    with st.container(height=720 if len(rows) > 28 else "content", border=True):
        elements.chart(chart)


def _temperature_series(chosen: list[NamedRun], result: FairnessResult) -> dict[float, Row]:
    """The figures, by temperature, of the newest runs that differ in nothing else."""
    pairs = zip(chosen, result.on_parallel["tokenizers"], strict=True)
    series: dict[str, dict[float, Row]] = {}
    for run, row in sorted(pairs, key=lambda pair: -pair[0].stored.created):
        origin = run.stored.origin
        if origin and "temperature" in origin.options and not (origin.steered or run.is_brought):
            key = str((run.stored.kind, {**origin.options, "temperature": 1}))
            series.setdefault(key, {})[origin.options["temperature"]] = row
    return next((dict(sorted(each.items())) for each in series.values() if len(each) > 1), {})


def temperature_chart(
    chosen: list[NamedRun], result: FairnessResult, sizes: dict[str, int]
) -> None:
    series = _temperature_series(chosen, result)
    measured = [name for name in sizes if name in result.lines]
    if series and measured:
        largest = max(measured, key=sizes.__getitem__)
        with st.container(border=True):
            elements.chart(language_charts.against_temperature(series, largest))


def _shortened(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"


@elements.fragment
def one_sentence(chosen: list[NamedRun], result: FairnessResult) -> None:
    codes = list(result.lines)
    labels = {code: named(code) for code in codes}
    examples = matched(_EXAMPLE_LANGUAGES, codes)
    usual = [name for name in codes if name in examples.values()] or codes[:5]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = run_picker.one(chosen, t("Tokenizer"))
        line = st.number_input(t("Line"), 1, len(result.lines[codes[0]]), width=130)
        names = st.multiselect(t("Languages to show"), **choices(labels), default=usual, wrap=True)
    texts = {name: result.lines[name][line - 1] for name in names}
    rows = [
        (
            labels[name],
            token_count(len(run.tokenizer.encode(text).ids)),
            language_charts.cut_inline(_shortened(text), run.tokenizer, run.color),
        )
        for name, text in texts.items()
    ]
    st.html(markup.table([], rows, "tl-stages"))
    elements.caption(t("A dotted line marks a letter that takes several tokens."))
    left, right = st.columns(2, border=True)
    with left:
        elements.chart(inspection.by_script(vocabularies.of(run).by_script(), run.color))
    with right:
        st.subheader(t("Tokens that two languages share"), anchor=False)
        pair = [examples["zh"], examples["ja"]] if {"zh", "ja"} <= examples.keys() else codes[:2]
        label = t("Two languages")
        pair = st.multiselect(
            label, **choices(labels), default=pair, max_selections=2, label_visibility="collapsed"
        )
        if len(pair) == 2:
            shared = shared_tokens(run.tokenizer, *(result.lines[name] for name in pair))
            elements.caption(
                t("Tokens with letters that both use in these lines: {count:,}.", count=len(shared))
            )
            st.html(inspection.chips(shared[:60]))
