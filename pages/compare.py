"""Compare the runs: the recommendation first, then a sentence, the charts and the table."""

import streamlit as st

from tokenizer_app.view import markup
from tokenizer_app.view.translation import t
from tokenizer_app.web import (
    compare_page,
    elements,
    forms,
    job_progress,
    run_controls,
    session,
    shell,
)
from tokenizer_app.workspace.training_jobs import TrainJob

corpus, reading = session.corpus_if_read()
all_runs = session.comparable_runs(corpus, on_other_text=bool(corpus and corpus.test))
with st.container():
    training = corpus and job_progress.show_jobs(corpus.id, TrainJob)
    if corpus and reading and not training and all(run.is_pretrained for run in all_runs):
        elements.callout("info", t("Nothing has been trained on this corpus yet."))
        forms.quick_start(corpus, reading)
if training and not all_runs:
    shell.stop()

findings = st.container()
with st.container(horizontal=True, vertical_alignment="center"):
    chosen = run_controls.pick_runs(all_runs) if all_runs else []
    run_controls.import_button()
    if corpus:
        compare_page.test_text_button(corpus)
run_controls.import_progress()
if chosen:
    st.header(t("Try a sentence"), anchor=False)
    compare_page.sentence_section(chosen, corpus, reading)
if not corpus or not reading:
    shell.require_corpus()
if not (corpus and reading and chosen):
    shell.stop()

with findings:
    measured = compare_page.results(corpus, chosen)
    if measured is None:
        shell.stop()
    compared = compare_page.Compared(corpus, chosen, measured)
    compare_page.verdict(compared)

st.header(t("Figures"), anchor=False)
if compared.is_tested:
    compare_page.measured_charts(compared)
compare_page.cost_charts(compared, reading)
compare_page.table_section(compared, reading)

if compared.is_tested:
    st.header(t("Most often out of vocabulary"), anchor=False)
    st.html(markup.oov_units_table(compared.entries, compared.colors))
if compared.is_tested and len(chosen) > 1:
    st.header(t("Where they disagree most"), anchor=False)
    compare_page.disagreement_section(compared)
st.header(t("Your choice"), anchor=False)
compare_page.export_section(compared)
