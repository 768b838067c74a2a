"""Give a pretrained tokenizer this corpus's vocabulary or prune it, audit it, and download it."""

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import (
    choices,
    elements,
    extend_page,
    job_progress,
    run_controls,
    session,
    shell,
)
from tokenizer_app.workspace import extensions
from tokenizer_app.workspace.adapting_jobs import ExtendJob
from tokenizer_core.adapting.extension import METHODS
from tokenizer_core.adapting.new_tokens import can_continue
from tokenizer_core.formats.tokenizer_config import BASE_SIZE, PRUNED_SIZE

workspace = session.workspace()
corpus, reading = shell.require_corpus()
all_runs = session.runs_of(corpus)


def is_base(run: session.NamedRun) -> bool:
    """A brought tokenizer, or one that was pruned here and has not been extended since."""
    if run.is_pretrained:
        return not run.tokenizer.definition.model.is_whole_words
    settings = {} if run.stored.provenance else run.tokenizer.definition.config.settings
    return PRUNED_SIZE in settings and BASE_SIZE not in settings


bases = list(filter(is_base, all_runs))
if not bases:
    elements.callout(
        "info", t("Bring the tokenizer of the model that you want to teach this corpus's language.")
    )
    run_controls.import_button()
    run_controls.import_progress()
    shell.stop()

with st.container(horizontal=True, vertical_alignment="bottom"):
    base = run_controls.pick_run(bases, t("Base"), "base")
    run_controls.import_button()
    changes = {"extend": t("Add tokens"), "prune": t("Remove tokens")}
    change = choices.control(st.selectbox, t("Change"), "change", "extend", changes, width=170)
    request = (
        extend_page.pruning_form(corpus, base)
        if change == "prune"
        else extend_page.extension_form(corpus, reading, base, all_runs)
    )
    slot = st.container(width="content")
run_controls.import_progress()
extend_page.warn_if_outdated(base)
if isinstance(request, extensions.PruningRequest):
    extend_page.pruning_section(slot, request, base, all_runs)
    shell.stop()

methods = METHODS if can_continue(base.tokenizer) else METHODS[1:]
found = {method: extensions.result_of(workspace, request, method) for method in methods}
missing = tuple(
    method
    for method, result in found.items()
    if result is None or extensions.is_outdated(workspace, request, method)
)
job = ExtendJob(corpus=corpus.id, steps=missing, request=request)
running = job_progress.offer(slot, t("Extend"), job)
results = {m: extend_page.on_all_lines(request, base, m, r) for m, r in found.items() if r}
if not results or running:
    st.caption(
        t(
            "Two methods run side by side. Continuing goes on with the base's own BPE and changes "
            "only text in the target scripts; appending is the classic script."
        )
        if len(methods) > 1
        else t("This base has no BPE merges to go on from, so pieces can only be appended.")
    )
    shell.stop()

if any(method in results for method in missing):
    st.caption(
        t(
            "An earlier version made this result, so its tokens may hold numbers and whole clauses "
            "of your corpus. Press Extend to make it again."
        )
    )
extend_page.verdict(results)
st.header(t("Before and after"), anchor=False)
extend_page.sentences(request, base, results)
st.header(t("Audit"), anchor=False)
extend_page.audit_section(base, results)
st.header(t("Export"), anchor=False)
extend_page.download(request, base, results)
