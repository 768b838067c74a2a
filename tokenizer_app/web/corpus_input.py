"""Ways to add a corpus: upload, paste, sample or path."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from tokenizer_app.samples import samples
from tokenizer_app.view.words import t
from tokenizer_app.web import session, show
from tokenizer_core.corpus.options import ReadOptions
from tokenizer_core.workspace import corpora, tasks
from tokenizer_core.workspace.home import StoredFile


def draw() -> None:
    space = session.workspace()
    titles = [t("Upload"), t("Paste"), *([] if space.shared else [t("Path")])]
    upload, paste, *path = st.tabs(titles)
    with upload:
        uploads = st.file_uploader(
            t("Corpus files"),
            accept_multiple_files=True,
            key="uploads",
            label_visibility="collapsed",
        )
        st.caption(t("Text, CSV, Excel, JSON, Parquet or archives of them, in any usual encoding."))
    # Compared here and not in a callback, which is lost if its run is overtaken by another.
    if (
        uploads
        and {file.file_id for file in uploads} != st.session_state.get("uploaded", (None, None))[1]
    ):
        with upload, show.failures():
            _uploaded(uploads)
            st.rerun()
    with paste, st.form("paste", border=False), show.failures():
        text = st.text_area(t("Your text"), height=140, key="pasted", label_visibility="collapsed")
        if st.form_submit_button(t("Use this text")):
            file = corpora.store_upload(space, "pasted.txt", text.encode(errors="ignore"))
            _adopt([file], ReadOptions(encoding="utf-8"))
            st.rerun()
    for tab in path:
        with tab, st.form("path", border=False):
            _path_form()
    st.pills(
        t("Or try a sample"),
        list(samples()),
        format_func={name: t(sample.title) for name, sample in samples().items()}.__getitem__,
        key="sample",
        wrap=True,
        on_change=_sampled,
    )


def _path_form() -> None:
    text = st.text_input(t("A file or folder on this computer"), key="corpus-path")
    if st.form_submit_button(t("Read it")) and text.strip():
        with show.failures():
            _adopt([corpora.refer_to_path(session.workspace(), text)])
            st.rerun()


def _adopt(
    files: Sequence[StoredFile], options: ReadOptions | None = None, sample: str | None = None
) -> str:
    corpus = corpora.add(session.workspace(), files, options, sample=sample)
    session.choose_corpus(corpus.id)
    return corpus.id


def _uploaded(uploads: Sequence[UploadedFile]) -> None:
    """The files in the uploader are one corpus, so adding a file replaces the one before."""
    space = session.workspace()
    known = session.corpus_names()
    id_ = _adopt([corpora.store_upload(space, file.name, file.getvalue()) for file in uploads])
    held = {file.file_id for file in uploads}
    earlier, earlier_held = st.session_state.get("uploaded", (None, set()))
    if earlier and earlier != id_ and held & earlier_held:
        tasks.delete_if_unused(space, earlier)
    st.session_state["uploaded"] = (None if id_ in known else id_, held)


def _sampled() -> None:
    name, st.session_state["sample"] = st.session_state["sample"], None
    if name:
        with show.failures():
            adopt_sample(name)


def adopt_sample(name: str) -> None:
    space, sample = session.workspace(), samples()[name]
    files = [corpora.store_upload(space, file, data) for file, data in sample.contents().items()]
    _adopt(files, ReadOptions(by_language=sample.by_language), name)
