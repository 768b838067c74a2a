"""One tokenizer from the inside: the model's input, the vocabulary, the merges and the files."""

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import inspect_page, run_controls, session, shell
from tokenizer_app.web.choices import Choice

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
    "files": t("Files"),
}
view = Choice("view", "input").draw(
    st.segmented_control, t("View"), views, required=True, label_visibility="collapsed"
)
if view == "input":
    inspect_page.model_input_section(run)
elif view == "vocabulary":
    inspect_page.vocabulary_section(run, all_runs, corpus.id if corpus else None)
elif view == "derivation":
    inspect_page.derivation_section(run)
else:
    inspect_page.files_section(run)
