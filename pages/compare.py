"""The decision first, then a sentence, the charts and the table."""

import streamlit as st

from tokenizer_app.view import tables
from tokenizer_app.view.translation import t
from tokenizer_app.web import session, shell
from tokenizer_app.web.compare import evaluation, sections, sentence
from tokenizer_app.web.parts import bring_form, elements, job_progress, run_picker, train_controls
from tokenizer_core.workspace.jobs.training import TrainJob

corpus, reading = shell.corpus_if_read()
all_runs = session.comparable_runs(corpus, on_other_text=bool(corpus and corpus.test))
with st.container():
    training = corpus and job_progress.show_jobs(corpus.id, TrainJob)
    if corpus and reading and not training and all(run.is_brought for run in all_runs):
        elements.callout("info", t("Nothing has been trained on this corpus yet."))
        train_controls.quick_start(corpus, reading)
if training and not all_runs:
    shell.stop()

findings = st.container()
with st.container(horizontal=True, vertical_alignment="center"):
    chosen = run_picker.several(all_runs) if all_runs else []
    bring_form.button()
    if corpus:
        evaluation.file_chooser(corpus)
bring_form.progress()
if chosen:
    st.header(t("Try a sentence"), anchor=False)
    sentence.draw(chosen, corpus, reading)
if not corpus or not reading:
    shell.require_corpus()
if not (corpus and reading and chosen):
    shell.stop()

with findings:
    measured = evaluation.results(corpus, chosen)
    if measured is None:
        shell.stop()
    compared = sections.Compared(corpus, chosen, measured)
    sections.verdict(compared)

st.header(t("Figures"), anchor=False)
if compared.is_tested:
    sections.measured_charts(compared)
sections.cost_charts(compared, is_chinese=sentence.is_chinese(reading))
sections.table_section(compared)

if compared.is_tested:
    st.header(t("Most often out of vocabulary"), anchor=False)
    st.html(tables.oov_units(compared.entries, compared.colors))
if compared.is_tested and len(chosen) > 1:
    st.header(t("Where they disagree most"), anchor=False)
    sections.disagreement_section(compared)
st.header(t("Your choice"), anchor=False)
sections.choice(compared)
