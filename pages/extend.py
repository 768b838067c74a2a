"""Give a pretrained tokenizer this corpus's vocabulary or prune it, audit it, and download it."""

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import choices, elements, extend_page, run_controls, session, shell
from tokenizer_app.workspace.extensions import PruningRequest

corpus, reading = shell.require_corpus()
all_runs = session.runs_of(corpus)
bases = extend_page.bases()
if not bases:
    elements.callout(
        "info",
        t("Import the tokenizer of the model that you want to teach this corpus's language."),
    )
    run_controls.import_button()
    run_controls.import_progress()
    shell.stop()

answer = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    base = run_controls.pick_run(bases, t("Base"), choices.BASE)
    run_controls.import_button()
    changes = {"extend": t("Add tokens"), "prune": t("Remove tokens")}
    change = extend_page.CHANGE.draw(st.selectbox, t("Change"), changes, width=170)
    request = (
        extend_page.pruning_form(corpus, base)
        if change == "prune"
        else extend_page.extension_form(corpus, reading, base, all_runs)
    )
    slot = st.container(width="content")
run_controls.import_progress()
run_controls.warn_of_faults([base])
if isinstance(request, PruningRequest):
    extend_page.pruning_section(answer, slot, request, base)
else:
    extend_page.extension_section(answer, slot, request, base)
