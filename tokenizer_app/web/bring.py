"""Bringing a pretrained tokenizer, by name or as files."""

from __future__ import annotations

import streamlit as st

from tokenizer_app.view.words import t
from tokenizer_app.web import job_view, session, show
from tokenizer_core.formats.hub import SUGGESTIONS
from tokenizer_core.workspace import corpora, runs, tasks


def button() -> None:
    # The key changes with each one asked for, which closes the popover and empties its form.
    round_ = st.session_state.setdefault("brought", 0)
    with (
        st.popover(t("Bring a tokenizer"), icon=":material/add:", key=f"bring-{round_}"),
        st.form(f"bring-form-{round_}", border=False),
        show.failures(),
    ):
        name = st.selectbox(
            t("A Hugging Face name"),
            SUGGESTIONS,
            None,
            accept_new_options=True,
            placeholder=t("Choose or type one"),
        )
        uploads = st.file_uploader(t("Or its files"), accept_multiple_files=True)
        st.caption(
            t(
                "tokenizer.json, a SentencePiece .model, vocab.txt, a .tiktoken file, a "
                "vocabulary with merges.txt, or one of our zips."
            )
        )
        pattern = st.text_input(t("For a .tiktoken file, the pattern that splits text"))
        if st.form_submit_button(t("Add it"), type="primary") and (name or uploads):
            space = session.workspace()
            files = [corpora.store_upload(space, file.name, file.getvalue()) for file in uploads]
            job_view.start(tasks.bringing(None if files else name, files, pattern or None))
            st.session_state["brought"] += 1
            st.rerun()


def progress() -> bool:
    with st.container():
        return job_view.show_jobs(runs.BROUGHT, "bring")
