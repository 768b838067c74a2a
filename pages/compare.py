"""Compare the runs: the pick, a sentence and three charts, and then the details in tabs."""

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import (
    compare_page,
    elements,
    forms,
    job_progress,
    run_controls,
    sentences,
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
    answer = st.container()

sentence = st.container()
with st.container(horizontal=True, vertical_alignment="center"):
    chosen = run_controls.pick_runs(all_runs) if all_runs else []
    run_controls.import_button()
    if corpus:
        compare_page.test_text_button(corpus)
run_controls.import_progress()
if not (corpus and reading):
    if chosen:
        with sentence:
            sentences.sentence_section(chosen, corpus, reading)
    shell.require_corpus()
if not (corpus and reading and chosen):
    shell.stop()

with answer:
    measured = compare_page.results(corpus, chosen)
    compared = measured and compare_page.Compared(corpus, reading, chosen, measured)
    if compared:
        compare_page.answer(compared)
with sentence:
    sentences.sentence_section(chosen, corpus, reading)
if compared:
    compare_page.main_charts(compared)
    compare_page.details(compared)
    job_progress.expect_export()
