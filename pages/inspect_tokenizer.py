"""One tokenizer from the inside: the model's input, the vocabulary, the audit and the files."""

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import checking, choices, inspect_page, run_controls, session, shell

corpus, reading = session.corpus_if_read()
all_runs = session.runs_of(corpus)
with st.container(horizontal=True, vertical_alignment="bottom"):
    run = run_controls.pick_run(all_runs, t("Tokenizer")) if all_runs else None
    run_controls.import_button()
    if run:
        run_controls.run_menu(run)
if run_controls.import_progress() and run is None:
    shell.stop()
if run is None:
    shell.next_step(
        t("Train a tokenizer, or import a pretrained one."), "corpus", t("Go to the Corpus page")
    )

views = {
    "input": t("Model input"),
    "vocabulary": t("Vocabulary"),
    "derivation": t("How it got there"),
    "audit": t("Audit"),
    "diff": t("Differences"),
    "files": t("Files"),
}
view = choices.VIEW.draw(
    st.segmented_control, t("View"), views, required=True, wrap=True, label_visibility="collapsed"
)
if view == "input":
    inspect_page.model_input_section(run)
elif view == "vocabulary":
    inspect_page.vocabulary_section(run, corpus.id if corpus else None)
elif view == "derivation":
    inspect_page.derivation_section(run)
elif view == "audit":
    checking.audit_section(run, corpus)
elif view == "diff":
    checking.diff_section(run, all_runs, corpus)
else:
    inspect_page.files_section(run)
