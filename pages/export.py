"""Pick a tokenizer and a format, see it verified, and download it."""

import streamlit as st

from tokenizer_app import downloads
from tokenizer_app.view.words import t
from tokenizer_app.web import job_view, run_list, session, shell, show, trial
from tokenizer_core.formats.card import snippet
from tokenizer_core.formats.registry import FORMATS
from tokenizer_core.workspace import runs, tasks

space = session.workspace()
corpus, _ = shell.corpus_if_read()
with st.container():
    training = corpus and job_view.show_jobs(corpus.id, "train")
every, measured_on = session.runs_of(corpus), trial.of(corpus) if corpus else None
if not every:
    shell.require_corpus()
    if training:
        shell.stop()
    shell.next_step(
        t("Nothing has been trained on this corpus yet."), "train", t("Go to the Train page")
    )

left, right = st.columns([2, 3], gap="large")
with left:
    shown = run_list.one_of(every, t("Tokenizer"), "chosen")
    id_ = shown.run.id
    show.caption(run_list.describe(shown))
    refusals = {name: entry.refusal(shown.tokenizer) for name, entry in FORMATS.items()}
    usable = [name for name, reason in refusals.items() if reason is None]
    format_name = st.radio(
        t("Format"),
        usable,
        captions=[t(FORMATS[name].summary) for name in usable],
        key="export-format",
    )
    for name, reason in refusals.items():
        if reason:
            show.caption(
                t("It cannot be exported as {format}: {reason}.", format=name, reason=reason)
            )

# In a container of its own, so that the snippet below keeps its place.
with right, st.container():
    title = shown.run.name or f"{shown.run.kind} {shown.run.vocab_size}"
    stem = f"{downloads.file_stem(title)}-{format_name}"
    check = runs.export_check(space, id_, format_name, measured_on)
    if check is None:
        job_view.ensure(tasks.exporting(id_, format_name, measured_on))
    else:
        lines = [
            t(
                "Verified. These files were reloaded in {library}, which gave the same {tokens:,} "
                "ids on {texts:,} texts: test documents, awkward strings and the vocabulary "
                "itself.",
                library=check.library,
                tokens=check.tokens,
                texts=check.texts,
            )
        ]
        if check.exception:
            lines.append(
                t(
                    "One exception: this format reads a literal {mark} as a space.",
                    mark=check.exception,
                )
            )
        show.callout("success", *lines)
        path = runs.export_path(space, id_, format_name, measured_on)
        show.zip_button(path, stem)
with right:
    st.caption(t("Unzip it into a folder of the same name, then:"))
    st.code(
        snippet(shown.tokenizer, FORMATS[format_name], stem), language="python", wrap_lines=True
    )
