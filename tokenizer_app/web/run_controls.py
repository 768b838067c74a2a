"""Runs on the pages: describing, choosing, importing and managing them, and their vocabularies."""

from collections.abc import Collection
from dataclasses import replace

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from tokenizer_app.samples import samples
from tokenizer_app.view.settings import changed_options
from tokenizer_app.view.translation import t
from tokenizer_app.web import choices, elements, job_progress, session, sources
from tokenizer_app.web.choices import Choice
from tokenizer_app.web.session import ExpectedRun, NamedRun
from tokenizer_app.workspace import runs
from tokenizer_app.workspace.corpus_jobs import ImportJob, Upload, UsageJob
from tokenizer_app.workspace.home import Workspace
from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.evaluation.advice import advise
from tokenizer_core.evaluation.vocabulary import Usage, Vocabulary
from tokenizer_core.formats.hub import SUGGESTIONS
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.recipe import DEFAULT_KIND


def describe(run: NamedRun) -> str:
    """One line with the run's kind and size, and each option that is not at its default."""
    stored = run.stored
    parts = [session.kind_label(stored.kind)] if stored.name else []
    parts.append(t("{count:,} tokens", count=stored.vocab_size))
    parts += changed_options(run.options, stored.kind)
    if stored.on_all_text and not stored.provenance:
        parts.append(t("pruned on all of the corpus, so Compare needs a test file for it"))
    elif stored.on_all_text:
        parts.append(t("no text was held out, so it has no figures"))
    return " · ".join(parts)


def faults_of(chosen: list[NamedRun]) -> list[str]:
    """A line for each run that needs training again."""
    return [
        t("{names}: {reason}", names=run.name, reason=fault)
        for run in chosen
        for fault in run.stored.faults
    ]


def warn_of_faults(chosen: list[NamedRun]) -> None:
    elements.callout("warning", *faults_of(chosen))


def _advised_id() -> str | None:
    """The run that Compare picks, if the runs that it shows have all been measured."""
    if (corpus := session.corpus_if_read()[0]) is None:
        return None
    every = session.comparable_runs(corpus, on_other_text=bool(corpus.test))
    shown = [run for run in every if run.id not in choices.HIDDEN.get()]
    measured_on = sources.evaluation_set(corpus)
    found = ((run, runs.result_of(session.workspace(), run.id, measured_on)) for run in shown)
    entries = [run.measured(result) for run, result in found if result]
    pick = advise(entries, choices.MODEL.get()).pick if len(entries) == len(shown) else None
    return shown[entries.index(pick)].id if pick else None


def pick_run(all_runs: list[NamedRun], label: str, choice: Choice = choices.TOKENIZER) -> NamedRun:
    """Let the user choose one run. The default is the advised one, or one of the default kind."""
    names = {run.id: run.name for run in all_runs}
    usual = next((run.id for run in all_runs if run.stored.kind == DEFAULT_KIND), all_runs[0].id)
    advised = _advised_id() if choice == choices.TOKENIZER else None
    default = advised if advised in names else usual
    chosen = replace(choice, default=default).draw(st.selectbox, label, names, width=380)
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


def expect_run(job_id: str, run_id: str, confirmation: Message | None, *also: Choice) -> None:
    """Select the run that a job makes once it exists, unless the user chooses another meanwhile.

    `confirmation` is then shown as Markdown, so it must hold no text of the user's.
    """
    include([run_id])
    selects = {choice: choice.get() for choice in (choices.TOKENIZER, *also)}
    session.state().expected_runs = {job_id: ExpectedRun(run_id, run_id, selects, confirmation)}


def expect_advice(job_id: str, run_id: str) -> None:
    """Once that run exists, drop the selection, so that it follows the advice again."""
    selects = {choices.TOKENIZER: choices.TOKENIZER.get()}
    session.state().expected_runs = {job_id: ExpectedRun(run_id, None, selects, None)}


def include(run_ids: Collection[str]) -> None:
    """Put the runs into comparisons, though they were left out before."""
    _compare_only(run_ids, among=run_ids)


def select_finished(running: Collection[str]) -> list[Message]:
    """Select the expected runs of the jobs that have ended well. Return what is to be announced."""
    state = session.state()
    for job_id in [each for each in state.expected_runs if each not in running]:
        expected = state.expected_runs.pop(job_id)
        if expected.id not in session.workspace().names("runs"):
            continue
        untouched = [choice for choice, was in expected.selects.items() if choice.get() == was]
        for choice in untouched:
            choice.set(expected.selection)
        if expected.confirmation and choices.TOKENIZER in untouched:
            state.confirmations.append(expected.confirmation)
    return state.confirmations


def import_button() -> None:
    # The keys change after each submission, which closes the popover and empties its form.
    state = session.state()
    with (
        st.popover(t("Import a tokenizer"), icon=":material/add:", key=f"import-{state.imports}"),
        st.form(f"import-form-{state.imports}", border=False),
        elements.showing_errors(),
    ):
        typed = st.text_input(t("A Hugging Face name or address"), placeholder=SUGGESTIONS[0])
        known = st.selectbox(
            t("Or a well-known one"), SUGGESTIONS, None, placeholder=t("Choose one")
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
            _start_import(typed.strip(), known, files, pattern)
            state.imports += 1
            st.rerun()


def _start_import(typed: str, known: str | None, files: list[UploadedFile], pattern: str) -> None:
    if typed and known and typed != known:
        raise InputError("There are two names. Clear the one that you do not mean.")
    name = typed or known
    if not (name or files):
        raise InputError("There is nothing to add yet. Give a name, or choose files.")
    if name and files:
        raise InputError("There is both a name and a file. Clear the one that you do not mean.")
    stored = tuple(map(Upload.of, elements.store_uploads(files)))
    job = ImportJob(name=name, files=stored, pattern=pattern or None)
    job_progress.start(job)
    expect_run(job.id, job.id, say("The tokenizer was added, and is selected."), choices.BASE)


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
