"""The Export page's offer of the corpus as token files."""

import streamlit as st

from tokenizer_app import downloads
from tokenizer_app.view import markup
from tokenizer_app.view.translation import t
from tokenizer_app.web import kept, session
from tokenizer_app.web.parts import elements, job_progress
from tokenizer_app.web.session import NamedRun
from tokenizer_core.analysis.findings import percent
from tokenizer_core.base.errors import InputError
from tokenizer_core.formats.sharding import end_token_of
from tokenizer_core.tokenizer.losses import keeps_every_character
from tokenizer_core.workspace.jobs.sharding import ZIP_FILE, ShardJob, StoredShards
from tokenizer_core.workspace.store.corpora import StoredCorpus

_SHARES = {"0": "0%", "0.01": "1%", "0.1": "10%"}
_LARGEST_DOWNLOAD = 500_000_000
"""A download is held in the server's memory."""


def draw(run: NamedRun, corpus: StoredCorpus) -> None:
    st.subheader(t("The corpus as token files"), anchor=False)
    try:
        end_token_of(run.tokenizer)
    except InputError as error:
        elements.caption(t(error.message))
        return
    st.caption(
        t("For a training loop: the ids in order, with an end token after each record or file.")
    )
    with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
        formats = {"bin": "nanoGPT", "megatron": "Megatron"}
        format = kept.control(st.radio, t("Read by"), "files", "bin", formats, horizontal=True)
        share = kept.control(st.radio, t("For validation"), "val", "0.01", _SHARES, horizontal=True)
        allow_loss = False
        if not keeps_every_character(run.tokenizer.definition):
            label = t("Allow over 1% of the text to be lost")
            allow_loss = kept.control(st.checkbox, label, f"loss-{run.id}", False, lasts=False)
        slot = st.container(width="content")
    job = ShardJob(
        corpus=corpus.id, run_id=run.id, format=format, holdout=float(share), allow_loss=allow_loss
    )
    written = job.result(session.workspace())
    if written is None or written.lost_rate is None:
        job_progress.offer(slot, t("Encode the corpus"), job)
    if written:
        _result(job, written, downloads.file_stem(corpus.name))


def _result(job: ShardJob, written: StoredShards, name: str) -> None:
    figures = {
        t("Documents"): f"{written.documents:,}",
        t("Tokens"): f"{written.tokens:,}",
        t("Tokens for validation"): f"{written.val_tokens:,}",
        t("Type of an id"): written.dtype,
    }
    if job.has_stray_end_tokens(session.workspace()):
        warning = t(
            "An earlier version made these files. It put end tokens in the middle of running "
            "text, so encode the corpus again before you train on them."
        )
        elements.callout("warning", warning)
    if written.lost_rate is not None:
        figures[t("Text lost")] = percent(written.lost_rate)
    st.html(markup.statistics(figures))
    path = job.folder(session.workspace()) / ZIP_FILE
    if path.stat().st_size > _LARGEST_DOWNLOAD:
        elements.callout("info", t("The files are too large to download here. Use `toklab shard`."))
    else:
        elements.zip_button(
            path, f"{name}-{job.run_id[:4]}-{job.format}", t("Download the token files")
        )
