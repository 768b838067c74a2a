"""One tokenizer from the inside: the model's input, the vocabulary, the merges and the files."""

import streamlit as st

from tokenizer_app.view.words import t
from tokenizer_app.web import (
    bring,
    inspect_derivation,
    inspect_files,
    inspect_input,
    inspect_vocabulary,
    run_list,
    session,
    shell,
)

corpus, reading = shell.corpus_if_read()
every = session.runs_of(corpus)
with st.container(horizontal=True, vertical_alignment="bottom"):
    shown = run_list.one_of(every, t("Tokenizer"), "chosen") if every else None
    bring.button()
if bring.progress() and shown is None:
    shell.stop()
if shown is None:
    shell.next_step(
        t("Train a tokenizer, or bring a pretrained one."), "corpus", t("Go to the Corpus page")
    )

views = {
    "input": t("Model input"),
    "vocabulary": t("Vocabulary"),
    "derivation": t("How it got there"),
    "files": t("Files"),
}
view = st.segmented_control(
    t("View"),
    list(views),
    default="input",
    format_func=views.__getitem__,
    required=True,
    key="inspect-view",
    persist_state="session",
    label_visibility="collapsed",
)
if view == "input":
    inspect_input.draw(shown)
elif view == "vocabulary":
    inspect_vocabulary.draw(shown, every, corpus.id if corpus else None)
elif view == "derivation":
    inspect_derivation.draw(shown)
else:
    inspect_files.draw(shown)
