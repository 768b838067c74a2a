"""The Extend page's other job: pruning a base."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokenizer_app import downloads
from tokenizer_app.view import audit, markup
from tokenizer_app.view.translation import t
from tokenizer_app.web import kept, session
from tokenizer_app.web.extend import its_model
from tokenizer_app.web.parts import elements, job_progress, run_picker
from tokenizer_app.web.session import NamedRun
from tokenizer_core.adapting.pruning import HOW_MEASURED, STEP, PruningResult
from tokenizer_core.workspace.jobs.adapting import PruneJob
from tokenizer_core.workspace.store import prunings
from tokenizer_core.workspace.store.corpora import StoredCorpus
from tokenizer_core.workspace.store.prunings import EarlierRequest, PruningRequest


def request_form(corpus: StoredCorpus, base: NamedRun) -> PruningRequest:
    """Draw the control into the caller's horizontal container."""
    size = base.stored.vocab_size
    half = size // 2000 * 1000 or size // 2
    label = t("Tokens to keep")
    keep = kept.control(st.number_input, label, f"keep-{base.id}", half, step=1000, width=170)
    return PruningRequest(corpus.id, base.id, keep)


def draw(
    slot: DeltaGenerator, request: PruningRequest, base: NamedRun, all_runs: list[NamedRun]
) -> None:
    """Show the result of the request. While it has none, put the Prune button in `slot`."""

    def result_of(asked: PruningRequest) -> PruningResult | None:
        is_listed = any(run.id == asked.run_id for run in all_runs)
        return prunings.result_of(session.workspace(), asked) if is_listed else None

    result = result_of(request)
    job = PruneJob(corpus=request.corpus, steps=() if result else (STEP,), request=request)
    is_running = job_progress.offer(slot, t("Prune"), job)
    earlier = EarlierRequest(request.corpus, request.base, request.keep)
    if not is_running and result:
        _outcome(request, base, result)
    elif not is_running and (result := result_of(earlier)):
        elements.callout("warning", t(prunings.OUTDATED))
        _outcome(earlier, base, result)
    else:
        st.caption(t("Pruning removes the tokens that this corpus needs least, to shrink a model."))


def warn_if_outdated(run: NamedRun) -> None:
    if prunings.is_outdated(session.workspace(), run.stored):
        elements.callout(
            "warning", t("{names}: {reason}", names=run.name, reason=prunings.OUTDATED)
        )


def _outcome(request: PruningRequest, base: NamedRun, result: PruningResult) -> None:
    found = result.audit
    if found.more_tokens is not None:
        verdict = t(
            "{removed:,} of {before:,} tokens are gone, and held-out text takes {more:.2%} more "
            "tokens. Text of another sort pays more, but any text can still be encoded.",
            removed=found.removed,
            before=found.vocab_size_before,
            more=found.more_tokens,
        )
        elements.callout("info", verdict, *([t(HOW_MEASURED)] if found.repruned else []))
    elements.callout("warning", *map(t, result.notes))
    st.header(t("Audit"), anchor=False)
    lines = audit.pruning_lines(found, its_model.embeddings(base, found.embeddings))
    st.columns([3, 2])[0].html(markup.table(["", t("Base"), t("Pruned")], lines, "tl-numbers"))
    st.header(t("Export"), anchor=False)
    _download(request, base, result)


def _download(request: PruningRequest, base: NamedRun, result: PruningResult) -> None:
    libraries = ", ".join(check.library for check in result.checks)
    elements.callout(
        "success", t("Verified. The files give the same ids in: {libraries}.", libraries=libraries)
    )
    workspace = session.workspace()
    short = downloads.file_stem(base.name.rpartition("/")[2])
    stem = f"{short}-pruned-{result.audit.vocab_size}-{request.run_id[:4]}"
    with st.container(horizontal=True):
        elements.zip_button(prunings.zip_of(workspace, request), stem)
        if st.button(t("Other formats"), icon=":material/arrow_forward:"):
            run_picker.export(request.run_id)
        if st.button(t("Add tokens to it"), icon=":material/add:"):
            kept.choose("base", request.run_id)
            kept.choose("change", "extend")
            st.rerun()
    st.caption(
        t("Its ids have moved. Unzip it into a folder of the same name, and move the model's rows.")
    )
    its_model.commands(base, stem, adapts=False)
