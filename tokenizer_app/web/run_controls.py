"""Runs on the pages: describing, choosing, importing and managing them, and their vocabularies."""

from collections.abc import Collection
from dataclasses import replace

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from tokenizer_app.samples import samples
from tokenizer_app.view.translation import t
from tokenizer_app.web import choices, elements, job_progress, session
from tokenizer_app.web.choices import Choice
from tokenizer_app.web.session import NamedRun
from tokenizer_app.workspace import runs, scheduler
from tokenizer_app.workspace.corpus_jobs import ImportJob, Upload, UsageJob
from tokenizer_app.workspace.home import Workspace
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.evaluation.vocabulary import Usage, Vocabulary
from tokenizer_core.formats.hub import SUGGESTIONS
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.recipe import DEFAULT_KIND, KINDS

_DEFAULTS = storage.to_plain(TrainOptions()) | {"dictionary": 0}
_OPTION_LABELS = {
    "character_coverage": say("coverage {value}"),
    "min_frequency": say("minimum frequency {value}"),
    "max_token_length": say("longest token {value}"),
    "special_tokens": say("special tokens {value}"),
    "symbols": say("symbols {value}"),
    "terms": say("{value} terms"),
    "shares": say("shares {value}"),
    "nfkc": say("NFKC"),
    "lowercase": say("lower case"),
    "fallback": say("no fallback"),
    "dictionary": say("dictionary of {value} words"),
    "hmm": say("no HMM"),
    "word_guided": say("word-guided"),
    "digit_group": say("digit groups of {value}"),
    "temperature": say("temperature {value}"),
    "language_weights": say("weights {value}"),
    "engine": say("engine {value}"),
    "like": say("like {value}"),
    "chat_template": say("chat template"),
    "reserve": say("{value} spare tokens"),
}


def describe(run: NamedRun) -> str:
    """One line with the run's kind and size, and each option that is not at its default."""
    stored = run.stored
    parts = [session.kind_label(stored.kind)] if stored.name else []
    parts.append(t("{count:,} tokens", count=stored.vocab_size))
    kind = KINDS.get(stored.kind)
    defaults = _DEFAULTS | {"digit_group": kind and kind.digit_group}
    for name, value in run.options.items():
        if name in _OPTION_LABELS and value != defaults[name]:
            text = " ".join(map(_item_text, value))[:80] if isinstance(value, list) else value
            parts.append(t(_OPTION_LABELS[name].template, value=str(text)))
    if stored.on_all_text and not stored.provenance:
        parts.append(t("pruned on all of the corpus, so Compare needs a test file for it"))
    elif stored.on_all_text:
        parts.append(t("no text was held out, so it has no figures"))
    return " · ".join(parts)


def _item_text(value: object) -> str:
    """Format one item of a list option. A weight or a share is stored as a pair."""
    return "{}×{:g}".format(*value) if isinstance(value, list) else str(value)


def faults_of(chosen: list[NamedRun]) -> list[str]:
    """A line for each run that needs training again."""
    return [
        t("{names}: {reason}", names=run.name, reason=fault)
        for run in chosen
        for fault in run.stored.faults
    ]


def warn_of_faults(chosen: list[NamedRun]) -> None:
    elements.callout("warning", *faults_of(chosen))


def pick_run(
    all_runs: list[NamedRun],
    label: str,
    choice: Choice = choices.TOKENIZER,
    advised: str | None = None,
) -> NamedRun:
    """Let the user choose one run. The default is `advised`, or else a run of the default kind."""
    names = {run.id: run.name for run in all_runs}
    usual = next((run.id for run in all_runs if run.stored.kind == DEFAULT_KIND), all_runs[0].id)
    chosen = replace(choice, default=advised or usual).draw(st.selectbox, label, names, width=380)
    return next(run for run in all_runs if run.id == chosen)


def pick_runs(all_runs: list[NamedRun]) -> list[NamedRun]:
    """Let the user choose the runs to compare."""
    names = {run.id: run.name for run in all_runs}
    chosen = choices.control(
        st.multiselect,
        t("Tokenizers"),
        "compared",
        [id_ for id_ in names if id_ not in choices.HIDDEN.get()],
        lambda chosen: _compare_only(chosen, among=names),
        names,
        label_visibility="collapsed",
        placeholder=t("Choose tokenizers"),
        wrap=True,
    )
    return [run for run in all_runs if run.id in chosen]


def compare_checkbox(run: NamedRun) -> None:
    """Draw one run's part of the choice that `pick_runs` shows."""
    choices.control(
        st.checkbox,
        t("Compare"),
        f"compared-{run.id}",
        run.id not in choices.HIDDEN.get(),
        lambda is_ticked: _compare_only([run.id] if is_ticked else [], among=[run.id]),
    )


def _compare_only(chosen: Collection[str], among: Collection[str]) -> None:
    choices.HIDDEN.set(sorted({*choices.HIDDEN.get(), *among} - {*chosen}))


def go_to_export(run_id: str) -> None:
    choices.TOKENIZER.set(run_id)
    st.switch_page("pages/export.py")


def expect_run(job_id: str, run_id: str, confirmation: Message | None) -> None:
    """Select the run that a job is making, and show `confirmation` once the run exists.

    `confirmation` is shown as Markdown, so it must hold no text of the user's.
    """
    choices.TOKENIZER.set(run_id)
    _compare_only([run_id], among=[run_id])
    if confirmation:
        session.state().expected_runs[job_id] = (run_id, confirmation)


def announce_runs() -> None:
    """Show the confirmation of each expected run whose job has ended well."""
    workspace = session.workspace()
    if expected := session.state().expected_runs:
        for job_id in expected.keys() - scheduler.running_in(workspace):
            run_id, confirmation = expected.pop(job_id)
            if run_id in workspace.names("runs"):
                st.toast(t(confirmation), icon=":material/check:")


def import_button() -> None:
    # The keys change after each submission, which closes the popover and empties its form.
    state = session.state()
    with (
        st.popover(t("Import a tokenizer"), icon=":material/add:", key=f"import-{state.imports}"),
        st.form(f"import-form-{state.imports}", border=False),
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
            _start_import(name, files, pattern)
            state.imports += 1
            st.rerun()


def _start_import(name: str | None, files: list[UploadedFile], pattern: str) -> None:
    if not (name or files):
        raise InputError("There is nothing to add yet. Give a name, or choose files.")
    if name and files:
        raise InputError("There is both a name and a file. Clear the one that you do not mean.")
    stored = tuple(map(Upload.of, elements.store_uploads(files)))
    job = ImportJob(name=name, files=stored, pattern=pattern or None)
    job_progress.start(job)
    expect_run(job.id, job.id, say("The tokenizer was added, and is selected."))
    choices.BASE.set(job.id)


def import_progress() -> bool:
    """Show the import jobs and the selected import's notes. Return whether a job is running."""
    with st.container():
        is_running = job_progress.show_jobs(runs.PRETRAINED, ImportJob)
        for run in session.runs_of(None):
            if run.id == choices.TOKENIZER.get():
                notes = (t("{names}: {reason}", names=run.name, reason=n) for n in run.stored.notes)
                elements.callout("warning", *notes)
    return is_running


def run_menu(run: NamedRun) -> None:
    """Draw Rename and Delete into the caller's horizontal container."""
    workspace = session.workspace()
    with (
        st.popover(t("Rename"), type="tertiary", key=f"rename-{run.id}-{run.stored.name}"),
        st.form(f"rename-form-{run.id}", border=False),
    ):
        name = st.text_input(t("Name"), run.name, max_chars=runs.MAX_NAME)
        if st.form_submit_button(t("Save")):
            runs.rename(workspace, run.id, name or "")
            st.rerun()
    with st.popover(t("Delete"), type="tertiary", key=f"ask-delete-{run.id}"):
        st.button(
            t("Delete run"), key=f"delete-{run.id}", on_click=runs.remove, args=(workspace, run.id)
        )


def vocabulary_of(run: NamedRun) -> Vocabulary:
    return _vocabulary(session.workspace(), run.id, run.tokenizer)


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def _vocabulary(workspace: Workspace, run_id: str, _tokenizer: Tokenizer) -> Vocabulary:
    return Vocabulary(_tokenizer)


def usage_of(run: NamedRun, corpus_id: str | None) -> Usage | None:
    """Each token's uses in all of the corpus, or in the Chinese sample if there is no corpus.

    While the corpus has not been counted, show the job that counts it and return None.
    """
    workspace = session.workspace()
    if corpus_id is None:
        return _usage_in_sample(workspace, run.id, vocabulary_of(run))
    if (usage := runs.usage_of(workspace, corpus_id, run.id)) is None:
        job_progress.ensure(UsageJob(corpus=corpus_id, run_id=run.id))
    return usage


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def _usage_in_sample(workspace: Workspace, run_id: str, _tokens: Vocabulary) -> Usage:
    text = b"".join(samples()["chinese"].contents().values()).decode()
    return _tokens.usage_in(text.split("\n"))
