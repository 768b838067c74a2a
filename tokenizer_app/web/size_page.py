"""The Vocabulary size page."""

from dataclasses import replace

import streamlit as st

from tokenizer_app.view.markup import point_name
from tokenizer_app.view.translation import language, t
from tokenizer_app.web import elements, forms, job_progress, run_controls, session
from tokenizer_app.web.elements import choice_box, persistent
from tokenizer_app.workspace import corpora, home, runs
from tokenizer_app.workspace.corpora import StoredCorpus
from tokenizer_app.workspace.home import Preferences
from tokenizer_app.workspace.training_jobs import SweepJob, TrainJob
from tokenizer_core.base import storage
from tokenizer_core.evaluation.sweep import Curve, CurveResult, Recommendation
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.recipe import KINDS, Recipe, check_options, kinds_named


def curves_of(corpus: StoredCorpus) -> tuple[list[CurveResult], TrainOptions]:
    """Let the user choose kinds. Return the curves that exist, and offer to draw the rest."""
    workspace = session.workspace()
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        kinds = forms.kinds_picker("sweep", _initial_preferences().swept_kinds)
        guided = forms.guided_switch("sweep", _initial_preferences().swept_guided)
        slot = st.container(width="content")
    options = TrainOptions(word_guided=guided)
    with st.container(), elements.showing_errors():
        elements.callout("warning", *map(t, check_options(kinds_named(kinds), options)))
    found = {
        name: corpora.curve_of(workspace, corpus.id, Recipe.of(name, options), corpus.test)
        for name in KINDS
        if name in kinds
    }
    missing = tuple(name for name, stored in found.items() if stored is None)
    job = SweepJob(corpus=corpus.id, steps=missing, options=options, test=corpus.test)
    running = job_progress.offer(slot, t("Draw the curves"), job)
    drawn = [] if running else [stored for stored in found.values() if stored]
    with st.container():
        if drawn and missing:
            names = ", ".join(map(session.kind_label, missing))
            elements.callout(
                "warning", t("Not drawn yet, and so left out of the answer: {kinds}.", kinds=names)
            )
    return drawn, options


def _initial_preferences() -> Preferences:
    """The preferences when this tab opened, because a widget's default must not change."""
    return st.session_state.setdefault("preferences", home.preferences_of(session.workspace()))


def planned_characters() -> int:
    """Draw the model's controls, and return how many characters it will be trained on."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        millions = st.number_input(
            t("Training text (million characters)"),
            0.01,
            1e9,
            _initial_preferences().training_characters / 1e6,
            step=100.0,
            format="%g",
            width=240,
            **persistent("planned"),
        )
        forms.model_form()
    planned = round(millions * 1e6)
    home.change_preferences(session.workspace(), training_characters=planned)
    return planned


def point_picker(
    corpus: StoredCorpus, drawn: list[Curve], advice: Recommendation | None, options: TrainOptions
) -> None:
    """Offer to train one point of the curves, and then to export or compare that run."""
    names = {}
    if advice:
        best = (advice.kind, advice.vocab_size)
        names[best] = f"{point_name(*best)} · {t('recommended')}"
    for entry in (point.entry for curve in drawn for point in curve.points):
        names.setdefault((entry.kind, entry.vocab_size), point_name(entry.kind, entry.vocab_size))
    with st.container(horizontal=True, vertical_alignment="center"):
        key = f"point-{storage.fingerprint(list(names), language())}"
        kind, size = st.selectbox(
            t("Size"), **choice_box(names), key=key, label_visibility="collapsed", width=290
        )
        sized = replace(options, vocab_size=size)
        id_ = runs.id_for(corpus.id, Recipe.of(kind, sized))
        if id_ not in {run.id for run in session.runs_of(corpus)}:
            if elements.start_button(t("Train this size")):
                with elements.showing_errors():
                    forms.start_training(corpus, [kind], sized)
        else:
            if st.button(t("Export it"), type="primary", icon=":material/download:"):
                run_controls.export(id_)
            elements.link("compare", t("Compare it"))
    with st.container():
        job_progress.show_jobs(corpus.id, TrainJob)
