"""Controls for runs: choosing, describing, importing, renaming and deleting them."""

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from tokenizer_app.samples import samples
from tokenizer_app.view.translation import t
from tokenizer_app.web import choices, elements, job_progress, session
from tokenizer_app.web.elements import callout, choice_box
from tokenizer_app.web.session import NamedRun
from tokenizer_app.workspace import runs
from tokenizer_app.workspace.corpus_jobs import ImportJob, Upload, UsageJob
from tokenizer_app.workspace.home import Workspace
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, say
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
    """Its kind and size, and the options that are not the defaults."""
    stored = run.stored
    parts = [session.kind_label(stored.kind)] if stored.name else []
    parts.append(t("{count:,} tokens", count=stored.vocab_size))
    kind = KINDS.get(stored.kind)
    defaults = _DEFAULTS | {"digit_group": kind and kind.digit_group}
    for name, value in run.options.items():
        if name in _OPTION_LABELS and value != defaults[name]:
            written = " ".join(map(_written, value))[:80] if isinstance(value, list) else str(value)
            parts.append(t(_OPTION_LABELS[name].template, value=written))
    if stored.on_all_text and not stored.provenance:
        parts.append(t("pruned on all of the corpus, so Compare needs a test file for it"))
    elif stored.on_all_text:
        parts.append(t("no text was held out, so it has no figures"))
    return " · ".join(parts)


def _written(value: object) -> str:
    """A language's weight is stored as a pair."""
    return "{}×{:g}".format(*value) if isinstance(value, list) else str(value)


def faults_of(chosen: list[NamedRun]) -> list[str]:
    """A line for each run that needs training again."""
    return [
        t("{names}: {reason}", names=run.name, reason=fault)
        for run in chosen
        for fault in run.stored.faults
    ]


def warn_of_faults(chosen: list[NamedRun]) -> None:
    callout("warning", *faults_of(chosen))


def pick_runs(all_runs: list[NamedRun]) -> list[NamedRun]:
    """Choose the runs to compare. The ticks on the Train page change the same choice."""
    hidden = set(choices.get("hidden", []))
    names = {run.id: run.name for run in all_runs}
    chosen = [id_ for id_ in names if id_ not in hidden]
    key = f"picked-{storage.fingerprint(names, chosen)}"

    def changed() -> None:
        choices.choose("hidden", sorted((hidden | names.keys()) - set(st.session_state[key])))

    st.multiselect(
        t("Tokenizers"),
        **choice_box(names),
        default=chosen,
        key=key,
        on_change=changed,
        label_visibility="collapsed",
        placeholder=t("Choose tokenizers"),
        wrap=True,
    )
    return [run for run in all_runs if run.id in chosen]


def pick_run(
    all_runs: list[NamedRun], label: str, name: str = choices.TOKENIZER, advised: str | None = None
) -> NamedRun:
    """Choose a run. Pages that give the same `name` share the choice. It starts at `advised`."""
    names = {run.id: run.name for run in all_runs}
    usual = next((run.id for run in all_runs if run.stored.kind == DEFAULT_KIND), all_runs[0].id)
    chosen = choices.control(st.selectbox, label, name, advised or usual, names, width=380)
    return next(run for run in all_runs if run.id == chosen)


def export(run_id: str) -> None:
    """Go to the Export page with that run."""
    choices.choose(choices.TOKENIZER, run_id)
    st.switch_page("pages/export.py")


def import_button() -> None:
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
    stored = tuple(map(Upload.of, elements.stored_uploads(files)))
    job = ImportJob(name=name, files=stored, pattern=pattern or None)
    job_progress.start(job)
    choices.expect_run(job.id, job.id, say("The tokenizer was added, and is selected."))
    choices.choose("base", job.id)


def import_progress() -> bool:
    """Also shows the notes on the one that is selected, as a new one is."""
    with st.container():
        is_running = job_progress.show_jobs(runs.PRETRAINED, ImportJob)
        for run in session.runs_of(None):
            if run.id == choices.get(choices.TOKENIZER):
                notes = (t("{names}: {reason}", names=run.name, reason=n) for n in run.stored.notes)
                elements.callout("warning", *notes)
    return is_running


def run_menu(run: NamedRun) -> None:
    """Draw into the caller's horizontal container."""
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
    return _cached(session.workspace(), run.id, run.tokenizer)


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def _cached(workspace: Workspace, run_id: str, _tokenizer: Tokenizer) -> Vocabulary:
    return Vocabulary(_tokenizer)


def usage_of(run: NamedRun, corpus_id: str | None) -> Usage | None:
    """In all of the corpus, or with no corpus in the Chinese sample.

    While the corpus has not been counted, show the job that counts it and return None.
    """
    workspace = session.workspace()
    if corpus_id is None:
        return _in_sample(workspace, run.id, vocabulary_of(run))
    if (usage := runs.usage_of(workspace, corpus_id, run.id)) is None:
        job_progress.ensure(UsageJob(corpus=corpus_id, run_id=run.id))
    return usage


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def _in_sample(workspace: Workspace, run_id: str, _vocabulary: Vocabulary) -> Usage:
    text = b"".join(samples()["chinese"].contents().values()).decode()
    return _vocabulary.usage_in(text.split("\n"))
