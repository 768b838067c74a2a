"""The landing page: add a corpus, see what was read, and train with one click."""

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import session, shell
from tokenizer_app.web.corpus import banners, overview, reading_form, sources
from tokenizer_app.web.parts import elements, job_progress, train_controls, workspace_status
from tokenizer_core.workspace.jobs.adding import ReadJob
from tokenizer_core.workspace.store import documents

workspace = session.workspace()
corpus = session.corpus()
reading = documents.reading_of(workspace, corpus.id) if corpus else None

st.write(
    t(
        "Train tokenizers on your own text, see how each cuts it and what each costs, "
        "and export the one you choose."
    )
)
left, right = st.columns([2, 3], gap="large")
with left:
    sources.draw()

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
            workspace_status.terms()
            if workspace.shared
            else t("Your text never leaves this computer.")
        )
        shell.stop()
    overview.heading(corpus)
    if reading:
        overview.summary(reading)
        train_controls.quick_start(corpus, reading)
    else:
        job_progress.ensure(ReadJob(corpus=corpus.id))

report = reading.report if reading else documents.refused_report(workspace, corpus.id)
if reading and reading.profile.banners:
    banners.offer_to_drop(corpus, reading.profile)
if reading and reading.report.cleaning:
    overview.cleaning_result(reading.report)
if report:
    with st.expander(t("Reading options and cleaning"), expanded=reading is None):
        reading_form.draw(corpus, report)
if reading:
    with st.expander(t("Reading report")):
        overview.reading_report(reading.report)
    profile = st.expander(t("Scripts, coverage and duplicates"), key="profile", on_change="rerun")
    if profile.open:
        with profile:
            overview.profile_charts(reading.profile)
    elements.preload_charts()
