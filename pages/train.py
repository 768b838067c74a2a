"""Choose kinds and options, watch them train, and manage the runs."""

import streamlit as st

from tokenizer_app.web import job_view, run_list, session, shell, train_form
from tokenizer_app.web.language import t

corpus, reading = shell.require_corpus()
train_form.show(corpus, reading)
job_view.show_training(corpus.id)

st.header(t("Runs"), anchor=False)
if every := session.runs_of(corpus):
    run_list.show(every)
    st.page_link(
        "pages/compare.py", label=t("Compare the ticked runs"), icon=":material/arrow_forward:"
    )
else:
    st.caption(t("None yet. Each kind that you train becomes a run, and stays here."))
