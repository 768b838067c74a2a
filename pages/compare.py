"""The findings first, then a sentence, the charts and the table."""

import streamlit as st

from tokenizer_app.web import (
    job_view,
    markup,
    results,
    run_list,
    sentence,
    session,
    shell,
    train_form,
    trial,
)
from tokenizer_app.web.language import t
from tokenizer_core.analysis.findings import Entry

corpus, reading = shell.require_corpus()
with st.container():
    training = job_view.show_training(corpus.id)
every = session.runs_of(corpus)
if not every:
    if not training:
        markup.callout("info", t("Nothing has been trained on this corpus yet."))
        train_form.quick_start(corpus, reading)
    st.stop()

findings = st.container()
with st.container(horizontal=True, vertical_alignment="center"):
    compared = run_list.picker(every)
    trial.chooser(corpus)
if not compared:
    st.stop()

st.header(t("Try a sentence"), anchor=False)
sentence.show(compared)

with findings:
    measured = trial.results(corpus, compared)
    if measured is None:
        st.stop()
    colors = [shown.color for shown in compared]
    entries = [
        Entry(shown.name, shown.run.kind, shown.run.vocab_size, result.measurement)
        for shown, result in zip(compared, measured, strict=True)
    ]
    results.verdict(entries, measured[0].overlap)

st.header(t("Figures"), anchor=False)
tested = measured[0].measurement.documents > 0
if tested:
    markup.caption(trial.describe(corpus, measured[0]))
results.chart_section(entries, colors)
results.table_section(entries, colors)

if tested:
    st.header(t("Most often out of vocabulary"), anchor=False)
    results.oov_section(entries, colors)
if tested and len(compared) > 1:
    st.header(t("Where they disagree most"), anchor=False)
    results.disagreement_section(corpus.test or corpus.id, compared)
st.page_link("pages/export.py", label=t("Export a tokenizer"), icon=":material/arrow_forward:")
