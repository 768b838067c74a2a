"""The landing page: add a corpus, see what was read, and train with one click."""

import streamlit as st

from tokenizer_app.view.words import t
from tokenizer_app.web import (
    corpus_input,
    corpus_view,
    job_view,
    reading_form,
    session,
    shell,
    show,
    train_form,
    workspace_view,
)
from tokenizer_core.workspace import documents, tasks

space, corpus = session.workspace(), session.corpus()
reading = documents.reading_of(space, corpus.id) if corpus else None

st.write(
    t(
        "Train tokenizers on your own text, see how each cuts it and what each costs, "
        "and export the one you choose."
    )
)
left, right = st.columns([2, 3], gap="large")
with left:
    corpus_input.draw()

with right, st.container(border=True):
    if corpus is None:
        st.subheader(t("Start with a corpus"), anchor=False)
        st.write(
            t(
                "1. Upload your text, or pick a sample.\n"
                "2. Press **Train and compare**. It takes seconds.\n"
                "3. Type a sentence, read the figures, and export."
            )
        )
        st.caption(
            workspace_view.terms() if space.shared else t("Your text never leaves this computer.")
        )
        shell.stop()
    corpus_view.heading(corpus)
    if reading:
        corpus_view.summary(reading)
        train_form.quick_start(corpus, reading)
    else:
        job_view.ensure(tasks.reading(corpus.id))

report = reading.report if reading else documents.refused_report(space, corpus.id)
if reading and reading.profile.banners:
    reading_form.suggest(corpus, reading.profile.banners)
if reading and reading.report.cleaning:
    corpus_view.cleaning_result(reading.report)
if report:
    with st.expander(t("Reading options and cleaning"), expanded=reading is None):
        reading_form.draw(corpus, report)
if reading:
    with st.expander(t("Reading report")):
        corpus_view.reading_report(reading.report)
    profile = st.expander(t("Scripts, coverage and duplicates"), key="profile", on_change="rerun")
    if profile.open:
        with profile:
            corpus_view.profile_charts(reading.profile)
    show.preload_charts()
