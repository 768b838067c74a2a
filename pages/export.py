"""Pick a tokenizer and where it is going, see it verified, and download it."""

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import session, shell
from tokenizer_app.web.export import conversation, sections, token_files
from tokenizer_app.web.extend import pruning
from tokenizer_app.web.parts import elements, job_progress, run_picker
from tokenizer_core.workspace.jobs.training import FinalJob, TrainJob

corpus, _ = shell.corpus_if_read()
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
    run = run_picker.one(all_runs, t("Tokenizer"))
    elements.caption(run_picker.describe(run))
    run_picker.warn_of_faults([run])
    target = sections.destination_picker(run)
    with st.container():
        if not (corpus and job_progress.show_jobs(corpus.id, FinalJob)):
            sections.offer_all_text(run, all_runs)
with right:
    pruning.warn_if_outdated(run)
    sections.download(run, target, sections.measured_on(run, corpus))
conversation.draw(run.tokenizer)
if corpus:
    token_files.draw(run, corpus)
