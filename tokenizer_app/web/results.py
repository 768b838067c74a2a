"""The sections of a comparison, below its findings."""

from __future__ import annotations

import streamlit as st

from tokenizer_app import downloads
from tokenizer_app.figures import FIGURES, shown
from tokenizer_app.visible import visible
from tokenizer_app.web import charts, markup, sentence, session
from tokenizer_app.web.language import t
from tokenizer_app.web.markup import tag
from tokenizer_app.web.session import Shown
from tokenizer_core.analysis import findings
from tokenizer_core.analysis.cost import BYTES_PER_PARAMETER, MAX_HIDDEN_SIZE, Model
from tokenizer_core.analysis.disagreement import SAMPLED_SENTENCES, most_disputed
from tokenizer_core.analysis.findings import Entry
from tokenizer_core.corpus.holdout import first_of
from tokenizer_core.tokenizer.base import Tokenizer
from tokenizer_core.workspace.documents import StoredDocuments
from tokenizer_core.workspace.home import Workspace


def model() -> Model:
    """As the controls beside the embedding chart have it; the findings above them need it too."""
    state = st.session_state
    return Model(state.get("hidden-size", Model.hidden_size), state.get("tied", Model.tied))


def verdict(entries: list[Entry], overlap: float) -> None:
    if found := findings.findings(entries, model()):
        markup.callout("info", *map(t, found))
    if warned := findings.warnings(entries, overlap):
        markup.callout("warning", *map(t, warned))


def chart_section(entries: list[Entry], colors: list[str]) -> None:
    if entries[0].metrics.tokens is not None:
        left, right = st.columns(2, border=True)
        with left:
            charts.compression(entries, colors)
        with right:
            charts.out_of_vocabulary(entries, colors)
    with st.container(border=True):
        chart, controls = st.columns([2, 1], gap="large", vertical_alignment="center")
        with controls:
            st.number_input(
                t("Hidden size"),
                1,
                MAX_HIDDEN_SIZE,
                Model.hidden_size,
                step=128,
                key="hidden-size",
                persist_state="session",
            )
            precision = st.segmented_control(
                t("Precision"),
                list(BYTES_PER_PARAMETER),
                default="bf16",
                required=True,
                key="precision",
                persist_state="session",
            )
            st.toggle(
                t("Output layer tied to the embeddings"),
                Model.tied,
                key="tied",
                persist_state="session",
            )
        with chart:
            charts.embeddings(entries, colors, model(), precision)


def table_section(entries: list[Entry], colors: list[str]) -> None:
    rows = [entry.row(model()) for entry in entries]
    names = [
        markup.named(entry.name + f" ({t('lossy')})" * bool(entry.metrics.lost_rate), color)
        for entry, color in zip(entries, colors, strict=True)
    ]
    lines = [
        (tag("span", "", t(f.label), tag("small", "", t(f.help))), *(shown(f, row) for row in rows))
        for f in FIGURES
    ]
    markup.table(["", *names], lines, "tl-numbers")
    files = {"CSV": (downloads.as_csv, "text/csv"), "JSON": (downloads.as_json, "application/json")}
    with st.container(horizontal=True):
        for label, (write, mime) in files.items():
            name = f"comparison.{label.lower()}"
            st.download_button(
                label, write(rows), name, mime, on_click="ignore", icon=":material/download:"
            )


def oov_section(entries: list[Entry], colors: list[str]) -> None:
    rows = []
    for entry, color in zip(entries, colors, strict=True):
        units = [
            tag("span", "tl-unit", visible(unit[:40], spaces=True), tag("i", "", f"×{count:,}"))
            for unit, count in entry.measurement.oov_units[:14]
        ]
        rows.append(
            (markup.named(entry.name, color), tag("div", "", *units) if units else t("None"))
        )
    markup.table([t("Tokenizer"), t("Unit and count in the test text")], rows, "tl-oov")


@st.cache_data(max_entries=64, show_spinner=False)
def _disputed(
    space: Workspace, test_id: str, run_ids: list[str], _tokenizers: list[Tokenizer]
) -> list[str]:
    return most_disputed(_tokenizers, first_of(StoredDocuments(space, test_id, "test")), 3)


def disagreement_section(test_id: str, compared: list[Shown]) -> None:
    ids, tokenizers = [s.run.id for s in compared], [s.tokenizer for s in compared]
    sentences = _disputed(session.workspace(), test_id, ids, tokenizers)
    if not sentences:
        markup.caption(t("No test sentence was found that they cut differently."))
        return
    markup.caption(t("From up to {count:,} sentences of the test text.", count=SAMPLED_SENTENCES))
    for text in sentences:
        st.html(sentence.rows(text, compared))
