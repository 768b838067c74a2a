"""Pick a tokenizer and where it is going, see it verified, and download it."""

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import elements, export_page, job_progress, run_controls, session, shell
from tokenizer_app.workspace.training_jobs import FinalJob, TrainJob

corpus, _ = session.corpus_if_read()
with st.container():
    training = corpus and job_progress.show_jobs(corpus.id, TrainJob)
all_runs = session.runs_of(corpus)
if not all_runs:
    shell.require_corpus()
    if training:
        shell.stop()
    shell.next_step(
        t("Nothing has been trained on this corpus yet."), "train", t("Go to the Train page")
    )

left, right = st.columns([2, 3], gap="large")
with left:
    run = run_controls.pick_run(all_runs, t("Tokenizer"))
    elements.caption(run_controls.describe(run))
    run_controls.warn_of_faults([run])
    target = export_page.destination_picker(run)
    with st.container():
        if not (corpus and job_progress.show_jobs(corpus.id, FinalJob)):
            export_page.offer_all_text(run, all_runs)
with right:
    export_page.download_section(run, target, corpus)
    export_page.recipe_section(run)
export_page.conversation_section(run.tokenizer)
if corpus:
    export_page.token_files_section(run, corpus)
job_progress.expect_export()
