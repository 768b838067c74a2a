"""The Vocabulary size page: the user's model, the size curves, and training a point of them."""

from dataclasses import replace

import streamlit as st

from tokenizer_app.view.markup import point_name
from tokenizer_app.view.translation import t
from tokenizer_app.web import choices, elements, forms, job_progress, run_controls, session, sources
from tokenizer_app.web.choices import Choice
from tokenizer_app.workspace import corpora, runs
from tokenizer_app.workspace.corpora import StoredCorpus
from tokenizer_app.workspace.training_jobs import SweepJob, TrainJob
from tokenizer_core.evaluation.sweep import (
    DEFAULT_TRAINING_CHARACTERS,
    Curve,
    CurveResult,
    Recommendation,
)
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.recipe import KINDS, Recipe, check_options, kinds_named

_TRAINING_CHARACTERS = Choice("training_characters", DEFAULT_TRAINING_CHARACTERS)


def planned_characters() -> int:
    """Draw the model's controls, and return how many characters it will be trained on."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choices.control(
            st.number_input,
            t("Training text (million characters)"),
            "training-text",
            _TRAINING_CHARACTERS.get() / 1e6,
            lambda millions: _TRAINING_CHARACTERS.set(round(millions * 1e6)),
            min_value=0.01,
            max_value=1e9,
            step=100.0,
            format="%g",
            width=240,
        )
        forms.model_form()
    return _TRAINING_CHARACTERS.get()


def curves_of(corpus: StoredCorpus) -> tuple[list[CurveResult], TrainOptions]:
    """Let the user choose kinds. Return the curves that exist, and offer to draw the rest."""
    workspace = session.workspace()
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        kinds = forms.kinds_picker("sweep")
        guided = forms.guided_switch("sweep")
        slot = st.container(width="content")
    options = TrainOptions(word_guided=guided, shares=sources.shares_of(corpus))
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


def point_picker(
    corpus: StoredCorpus, drawn: list[Curve], advice: Recommendation | None, options: TrainOptions
) -> None:
    """Offer to train one point of the curves, and then to export or compare that run."""
    names = {}
    if advice:
        recommended = point_name(advice.kind, advice.vocab_size)
        names[f"{advice.kind} {advice.vocab_size}"] = f"{recommended} · {t('recommended')}"
    for entry in (point.entry for curve in drawn for point in curve.points):
        name = point_name(entry.kind, entry.vocab_size)
        names.setdefault(f"{entry.kind} {entry.vocab_size}", name)
    # The choice is named for its default, so that a new recommendation is selected when it comes.
    first = next(iter(names))
    point = Choice(f"point-{first}", first, of=corpus.id)
    with st.container(horizontal=True, vertical_alignment="center"):
        chosen = point.draw(st.selectbox, t("Size"), names, label_visibility="collapsed", width=290)
        kind, size = chosen.split()
        sized = replace(options, vocab_size=int(size))
        id_ = runs.id_for(corpus.id, Recipe.of(kind, sized))
        if id_ not in {run.id for run in session.runs_of(corpus)}:
            if elements.start_button(t("Train this size")):
                with elements.showing_errors():
                    forms.start_training(corpus, [kind], sized)
        else:
            if st.button(t("Export it"), type="primary", icon=":material/download:"):
                run_controls.go_to_export(id_)
            elements.link("compare", t("Compare it"))
    with st.container():
        job_progress.show_jobs(corpus.id, TrainJob)
