"""The landing page: add a corpus, see what was read, and train with one click."""

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import corpus_page, elements, forms, job_progress, session, shell, sources
from tokenizer_app.workspace import corpora
from tokenizer_app.workspace.corpus_jobs import ReadJob

workspace = session.workspace()
corpus = session.corpus()
reading = corpora.reading_of(workspace, corpus.id) if corpus else None

st.write(
    t(
        "Train tokenizers on your own text, see how each segments it and what each costs, "
        "and export the one you choose."
    )
)
# On a phone the columns are stacked, and the style sheet then puts a chosen corpus first.
with st.container(key="corpus-columns"):
    left, right = st.columns([2, 3], gap="large")
with left:
    corpus_page.add_form()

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
            shell.workspace_terms()
            if workspace.shared
            else t("Your text never leaves this computer.")
        )
        shell.stop()
    corpus_page.heading(corpus)
    if reading:
        forms.quick_start(corpus, reading)
        corpus_page.summary(reading)
    else:
        job_progress.ensure(ReadJob(corpus=corpus.id))

report = reading.report if reading else corpora.refused_report(workspace, corpus.id)
if reading:
    with st.container():
        sources.sources_section(corpus)
if reading and reading.profile.banners:
    corpus_page.banner_section(corpus, reading.profile)
if reading and reading.report.cleaning:
    corpus_page.cleaning_result(reading.report)
if report:
    is_open = reading is None or corpus_page.is_being_read(corpus.id).get()
    with st.expander(t("Reading options and cleaning"), expanded=is_open):
        corpus_page.reading_form(corpus, report)
if reading:
    with st.expander(t("Reading report")):
        corpus_page.reading_report(reading.report)
    profile = st.expander(t("Scripts, coverage and duplicates"), key="profile", on_change="rerun")
    if profile.open:
        with profile:
            corpus_page.profile_charts(reading.profile)
    elements.preload_charts()
