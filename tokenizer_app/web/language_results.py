"""Languages: what each language pays under each tokenizer."""

from __future__ import annotations

import streamlit as st

from tokenizer_app.samples import PARALLEL_SAMPLE
from tokenizer_app.view import inspection, language_charts, markup
from tokenizer_app.view.figures import FIGURES, Row
from tokenizer_app.view.token_rows import token_count
from tokenizer_app.view.words import t
from tokenizer_app.web import inspect_vocabulary, run_list, session, show
from tokenizer_app.web.session import Shown
from tokenizer_core.analysis.fairness import shared_tokens
from tokenizer_core.corpus.parallel import Parallel
from tokenizer_core.workspace import corpora, fairness
from tokenizer_core.workspace.corpora import StoredFile
from tokenizer_core.workspace.fairness import Answer
from tokenizer_core.workspace.home import Workspace

_FIELDS = (
    "premium",
    "chars_per_token",
    "bytes_per_token",
    "single_char_token_rate",
    "oov_rate",
    "lost_rate",
)
_WORST = 5
_EXAMPLE_LANGUAGES = ("en", "zh", "ja", "ar", "hi", "th", "am")


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def _read(space: Workspace, files: tuple[StoredFile, ...]) -> Parallel:
    return fairness.parallel_of(space, files)


def parallel_text() -> tuple[tuple[StoredFile, ...], Parallel]:
    """The visitor's own, or else the sample. Draws its chooser."""
    space = session.workspace()

    def uploaded() -> None:
        if files := st.session_state[key]:
            stored = (corpora.store_upload(space, file.name, file.getvalue()) for file in files)
            fairness.choose_parallel(space, tuple(stored))

    def dropped() -> None:
        fairness.choose_parallel(space, ())
        st.session_state["parallel-round"] += 1  # Which empties the uploader.

    own = fairness.chosen_parallel(space)
    key = f"parallel-files-{st.session_state.setdefault('parallel-round', 0)}"
    with st.popover(t("Parallel text"), icon=":material/translate:"):
        st.file_uploader(
            t("A table with a column a language, or a line-aligned file for each"),
            accept_multiple_files=True,
            key=key,
            on_change=uploaded,
        )
        show.caption(
            ", ".join(file.name for file in own[:5])
            if own
            else t("In use: a small model-written sample.")
        )
        if own:
            st.button(t("Stop using it"), on_click=dropped)
    files = own or (
        corpora.store_upload(space, PARALLEL_SAMPLE.name, PARALLEL_SAMPLE.read_bytes()),
    )
    return files, _read(space, files)


def _kept(row: Row) -> list[Row]:
    """Its languages that are not mostly lost, the worst served first."""
    return sorted(
        (each for each in row["languages"] if not each["mostly_lost"]),
        key=lambda each: -each["tokens"],
    )


def verdict(chosen: list[Shown], answer: Answer) -> None:
    found = answer.on_parallel
    pairs = list(zip(chosen, found["tokenizers"], strict=True))
    lines = [
        t(
            "Measured on {count:,} parallel lines. This is what languages pay in tokens, not how "
            "well a model will speak them.",
            count=found["lines"],
        )
    ]
    if whole := [
        (shown, row) for shown, row in pairs if not row["mostly_lost"] and row["gini"] is not None
    ]:
        shown, row = min(whole, key=lambda pair: pair[1]["gini"])
        worst = _kept(row)[0]
        lines.insert(
            0,
            t(
                "{name} shares most evenly, with a Gini of {gini:.3f}. Its worst-served language, "
                "{language}, takes {premium:.2f} times the tokens of {reference}.",
                name=shown.name,
                gini=row["gini"],
                language=worst["language"],
                premium=worst["premium"] or 0,
                reference=found["reference"],
            ),
        )
    show.callout("info", *lines)
    warnings = [
        t(
            "{name} loses most of the text in {languages}. Few tokens there are no saving, and "
            "flatter its Gini.",
            name=shown.name,
            languages=", ".join(row["mostly_lost"][:12]),
        )
        for shown, row in pairs
        if row["mostly_lost"]
    ]
    if left_out := found["lines_left_out"]:
        warnings.append(
            t(
                "Lines left out, which steered a tokenizer or lack a language: {count:,}.",
                count=left_out,
            )
        )
    show.callout("warning", *warnings)
    rows = [
        (
            markup.named(shown.name, shown.color),
            "–" if row["gini"] is None else f"{row['gini']:.3f}",
            f"{sum(each['tokens'] for each in row['languages']):,}",
            inspection.chips(
                [each["language"] for each in _kept(row)[:_WORST]],
                notes=[f"{each['premium'] or 0:.2f}×" for each in _kept(row)[:_WORST]],
            ),
        )
        for shown, row in pairs
    ]
    st.html(
        markup.table(
            [t("Tokenizer"), t("Gini"), t("Tokens"), t("Worst served, with their premiums")],
            rows,
            "tl-fairness",
        )
    )


@st.fragment
def heat_map(chosen: list[Shown], answer: Answer) -> None:
    names, columns = (
        [shown.name for shown in chosen],
        [row["languages"] for row in answer.on_parallel["tokenizers"]],
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labels = {field: t(FIGURES[field].label) for field in _FIELDS}
        field = st.selectbox(
            t("Figure"), _FIELDS, format_func=labels.__getitem__, key="heat-field", width=280
        )
        by = st.selectbox(t("Sort by"), [*names, t("Language")], width=280)
        if (
            field != "premium"
            and answer.held_out[0]
            and st.toggle(t("On the corpus's held-out text"), key="heat-held-out")
        ):
            columns = answer.held_out
    rows = sorted(columns[names.index(by) if by in names else 0], key=lambda row: row["language"])
    if by in names:
        sign = 1 if field.endswith("_per_token") else -1
        rows.sort(key=lambda row: (not row["mostly_lost"], sign * (row[field] or 0)))
    chart = language_charts.heat_map(names, columns, field, [row["language"] for row in rows])
    chart.figure.update_traces(
        textfont={"size": 12, "color": "#e6e9ef" if st.context.theme.type == "dark" else "#1d2430"}
    )
    with st.container(height=720 if len(rows) > 28 else "content", border=True):
        show.chart(chart)


def temperature_chart(chosen: list[Shown], answer: Answer, sizes: dict[str, int]) -> None:
    """For the newest runs that differ only in their temperature."""
    series: dict[str, list[tuple[float, Row]]] = {}
    for shown, row in sorted(
        zip(chosen, answer.on_parallel["tokenizers"], strict=True),
        key=lambda pair: -pair[0].run.created,
    ):
        if (
            (origin := shown.run.origin)
            and "temperature" in origin.options
            and not origin.steered
            and not shown.is_brought
        ):
            key = str((shown.run.kind, {**origin.options, "temperature": 1}))
            series.setdefault(key, []).append((origin.options["temperature"], row))
    points = sorted(
        next((each for each in series.values() if len(each) > 1), []), key=lambda point: point[0]
    )
    largest = max(
        (name for name in sizes if name in answer.lines), key=sizes.__getitem__, default=None
    )
    if points and largest:
        paid = [
            next(each["tokens"] for each in row["languages"] if each["language"] == largest)
            for _, row in points
        ]
        curve = [
            (temperature, row["gini"], tokens / paid[0] - 1)
            for (temperature, row), tokens in zip(points, paid, strict=True)
        ]
        with st.container(border=True):
            show.chart(language_charts.against_temperature(curve, largest))


@st.fragment
def close_look(chosen: list[Shown], answer: Answer) -> None:
    every = list(answer.lines)
    usual = [name for name in every if name in _EXAMPLE_LANGUAGES] or every[:5]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        shown = run_list.one_of(chosen, t("Tokenizer"), "chosen")
        line = st.number_input(t("Line"), 1, len(answer.lines[every[0]]), width=130)
        names = st.multiselect(t("Languages"), every, usual, wrap=True)
    texts = {name: answer.lines[name][line - 1][:400] for name in names}
    rows = [
        (
            name,
            token_count(len(shown.tokenizer.encode(text).ids)),
            language_charts.cut_inline(text, shown.tokenizer, shown.color),
        )
        for name, text in texts.items()
    ]
    st.html(markup.table([], rows, "tl-stages"))
    show.caption(t("A dotted line marks a letter that takes several tokens."))
    left, right = st.columns(2, border=True)
    with left:
        vocabulary = inspect_vocabulary.vocabulary_of(
            session.workspace(), shown.run.id, None, shown.tokenizer
        )
        show.chart(inspection.by_script(vocabulary.by_script(), shown.color))
    with right:
        st.subheader(t("Tokens that two languages share"), anchor=False)
        pair = ["zh", "ja"] if {"zh", "ja"} <= set(every) else every[:2]
        pair = st.multiselect(
            t("Two languages"), every, pair, max_selections=2, label_visibility="collapsed"
        )
        if len(pair) == 2:
            shared = shared_tokens(shown.tokenizer, *(answer.lines[name] for name in pair))
            show.caption(
                t("Tokens with letters that both use in these lines: {count:,}.", count=len(shared))
            )
            st.html(inspection.chips(shared[:60]))
