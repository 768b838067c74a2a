"""The findings first, then a sentence, the charts and the table."""

import streamlit as st

from tokenizer_app.view import tables
from tokenizer_app.view.words import t
from tokenizer_app.web import (
    bring,
    job_view,
    results,
    run_list,
    sentence,
    session,
    shell,
    show,
    train_form,
    trial,
)

corpus, reading = shell.corpus_if_read()
every = session.runs_of(corpus)
with st.container():
    training = corpus and job_view.show_jobs(corpus.id, "train")
    if corpus and reading and not training and all(shown.is_brought for shown in every):
        show.callout("info", t("Nothing has been trained on this corpus yet."))
        train_form.quick_start(corpus, reading)
if training and not every:
    shell.stop()

findings = st.container()
with st.container(horizontal=True, vertical_alignment="center"):
    chosen = run_list.picker(every) if every else []
    bring.button()
    if corpus:
        trial.chooser(corpus)
bring.progress()
if chosen:
    st.header(t("Try a sentence"), anchor=False)
    sentence.draw(chosen)
if not corpus or not reading:
    shell.require_corpus()
if not (corpus and reading and chosen):
    shell.stop()

with findings:
    measured = trial.results(corpus, chosen)
    if measured is None:
        shell.stop()
    compared = results.Compared(corpus, chosen, measured)
    results.verdict(compared)

st.header(t("Figures"), anchor=False)
if compared.is_tested:
    results.test_charts(compared)
results.cost_charts(compared, is_chinese=reading.profile.scripts.get("Han", 0) > 0.2)
results.table_section(compared)

if compared.is_tested:
    st.header(t("Most often out of vocabulary"), anchor=False)
    st.html(tables.oov_units(compared.entries, compared.colors))
if compared.is_tested and len(chosen) > 1:
    st.header(t("Where they disagree most"), anchor=False)
    results.disagreement_section(compared)
st.page_link("pages/export.py", label=t("Export a tokenizer"), icon=":material/arrow_forward:")
