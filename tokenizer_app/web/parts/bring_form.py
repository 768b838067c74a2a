"""The form that brings a pretrained tokenizer into the workspace, by name or as files."""

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from tokenizer_app.view.translation import t
from tokenizer_app.web import kept, session
from tokenizer_app.web.parts import arrivals, elements, job_progress, uploads
from tokenizer_core.base.errors import InputError, say
from tokenizer_core.formats.foreign.hub import SUGGESTIONS
from tokenizer_core.workspace.jobs.adding import BringJob, Upload
from tokenizer_core.workspace.store import runs


def button() -> None:
    # The keys change after each submission, which closes the popover and empties its form.
    submissions = st.session_state.setdefault("brought", 0)
    with (
        st.popover(t("Bring a tokenizer"), icon=":material/add:", key=f"bring-{submissions}"),
        st.form(f"bring-form-{submissions}", border=False),
        elements.showing_errors(),
    ):
        name = st.selectbox(
            t("A Hugging Face name or address"),
            SUGGESTIONS,
            None,
            accept_new_options=True,
            placeholder=t("Choose, type or paste one"),
        )
        files = st.file_uploader(t("Or its files"), accept_multiple_files=True)
        st.caption(
            t(
                "All of a folder's tokenizer files, or a zip of them. Or one tokenizer.json, "
                "SentencePiece .model, vocab.txt, .tiktoken, Tekken or GGUF file."
            )
        )
        pattern = st.text_input(
            t("For a .tiktoken file, the pattern that splits text"),
            placeholder="cl100k_base, o200k_base, llama3, qwen2…",
        )
        if st.form_submit_button(t("Add it"), type="primary"):
            _start(name, files, pattern)
            st.session_state["brought"] += 1
            st.rerun()


def _start(name: str | None, files: list[UploadedFile], pattern: str) -> None:
    if not (name or files):
        raise InputError("There is nothing to add yet. Give a name, or choose files.")
    if name and files:
        raise InputError("There is both a name and a file. Clear the one that you do not mean.")
    stored = tuple(map(Upload.of, uploads.stored(files)))
    job = BringJob(name=name, files=stored, pattern=pattern or None)
    job_progress.start(job)
    arrivals.expect(job.id, job.id, say("The tokenizer was added, and is selected."))
    kept.choose("base", job.id)


def progress() -> bool:
    """Also shows the notes on the one that is selected, as a new one is."""
    with st.container():
        is_running = job_progress.show_jobs(runs.BROUGHT, BringJob)
        for run in session.runs_of(None):
            if run.id == kept.get(kept.TOKENIZER):
                notes = (t("{names}: {reason}", names=run.name, reason=n) for n in run.stored.notes)
                elements.callout("warning", *notes)
    return is_running
