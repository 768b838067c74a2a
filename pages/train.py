"""Choose kinds and options, watch them train, and manage the runs."""

import streamlit as st

from tokenizer_app.view.words import t
from tokenizer_app.web import bring, job_view, run_list, session, shell, train_form

corpus, reading = shell.require_corpus()
train_form.draw(corpus, reading)
job_view.show_jobs(corpus.id, "train")

with st.container(horizontal=True, vertical_alignment="center"):
    st.header(t("Runs"), anchor=False)
    bring.button()
bring.progress()
if every := session.runs_of(corpus):
    run_list.draw(every)
    st.page_link(
        "pages/compare.py", label=t("Compare the ticked runs"), icon=":material/arrow_forward:"
    )
else:
    st.caption(t("None yet. Each kind that you train becomes a run, and stays here."))
