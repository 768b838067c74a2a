"""Choose kinds and options, watch them train, and manage the runs."""

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import elements, job_progress, run_controls, session, shell, train_page
from tokenizer_app.workspace.training_jobs import TrainJob

corpus, reading = session.corpus_if_read()
with st.container():
    if corpus and reading:
        train_page.training_form(corpus, reading)
        job_progress.show_jobs(corpus.id, TrainJob)
    else:
        shell.point_to_corpus()

with st.container(horizontal=True, vertical_alignment="center"):
    st.header(t("Runs"), anchor=False)
    run_controls.import_button()
run_controls.import_progress()
if all_runs := session.runs_of(corpus):
    train_page.run_list(all_runs, reading)
    elements.link("compare", t("Compare the ticked runs"))
else:
    st.caption(t("None yet. Each kind that you train becomes a run, and stays here."))
