"""The Vocabulary size page: the user's model, the size curves, and training a point of them."""

from dataclasses import replace

import streamlit as st

from tokenizer_app.view.markup import name_in
from tokenizer_app.view.translation import t
from tokenizer_app.web import choices, elements, forms, job_progress, run_controls, session, sources
from tokenizer_app.web.choices import Choice
from tokenizer_app.workspace import corpora, runs
from tokenizer_app.workspace.corpora import StoredCorpus
from tokenizer_app.workspace.training_jobs import SweepJob, TrainJob
from tokenizer_core.evaluation.curves import Curve, Recommendation
from tokenizer_core.evaluation.sweep import DEFAULT_TRAINING_CHARACTERS, CurveResult
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.recipe import KINDS, Recipe, check_options, kinds_named

_TRAINING_CHARACTERS = Choice("training_characters", DEFAULT_TRAINING_CHARACTERS)


def planned_characters() -> int:
    """Draw the model's controls, and return how many characters it will be trained on."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        forms.model_form()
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
    return _TRAINING_CHARACTERS.get()


def curves_of(corpus: StoredCorpus) -> tuple[list[CurveResult], TrainOptions]:
    """Let the user choose kinds. Return the curves that exist, and offer to draw the rest."""
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        kinds = forms.kinds_picker("sweep")
        guided = forms.guided_switch("sweep")
        slot = st.container(width="content")
    options = TrainOptions(word_guided=guided, shares=sources.shares_of(corpus))
    with st.container(), elements.showing_errors():
        elements.callout("warning", *map(t, check_options(kinds_named(kinds), options)))
    found = _stored(corpus, kinds, options)
    job = _sweep_job(corpus, found, options)
    running = job_progress.offer(slot, t("Draw the curves"), job)
    drawn = [] if running else [stored for stored in found.values() if stored]
    with st.container():
        if drawn and job.steps:
            names = ", ".join(map(session.kind_label, job.steps))
            elements.callout(
                "warning", t("Not drawn yet, and so left out of the answer: {kinds}.", kinds=names)
            )
    return drawn, options


def answer(
    corpus: StoredCorpus, drawn: list[Curve], advice: Recommendation | None, options: TrainOptions
) -> None:
    """The recommendation, and the buttons that train it or another point, and then export that."""
    names = {}
    labels = {curve.kind: name_in(curve.label) for curve in drawn}
    if advice:
        recommended = f"{labels[advice.curve.kind]} {advice.vocab_size:,}"
        names[f"{advice.curve.kind} {advice.vocab_size}"] = f"{recommended} · {t('recommended')}"
    for entry in (point.entry for curve in drawn for point in curve.points):
        name = f"{labels[entry.kind]} {entry.vocab_size:,}"
        names.setdefault(f"{entry.kind} {entry.vocab_size}", name)
    # The choice is named for its default, so that a new recommendation is selected when it comes.
    first = next(iter(names))
    point = Choice(f"point-{first}", first, of=corpus.id)
    with elements.answer(t(advice.headline) if advice else t("There is no size to recommend.")):
        chosen = point.draw(st.selectbox, t("Size"), names, label_visibility="collapsed", width=270)
        kind, size = chosen.split()
        sized = replace(options, vocab_size=int(size))
        id_ = runs.id_for(corpus.id, Recipe.of(kind, sized))
        if id_ not in {run.id for run in session.runs_of(corpus)}:
            if elements.start_button(t("Train this size")):
                with elements.showing_errors():
                    forms.start_training(corpus, [kind], sized)
        else:
            if elements.export_button(t("Export it")):
                run_controls.go_to_export(id_)
            elements.link("compare", t("Compare it"))
    with st.container():
        if advice and advice.offers_word_guided:
            _offer_word_guided(corpus, drawn, options)
        job_progress.show_jobs(corpus.id, TrainJob)


def _offer_word_guided(corpus: StoredCorpus, drawn: list[Curve], options: TrainOptions) -> None:
    with st.container(horizontal=True, vertical_alignment="center"), elements.showing_errors():
        if st.button(t("Draw them word-guided"), icon=":material/add:"):
            forms.guided_choice("sweep").set(True)
            guided = replace(options, word_guided=True)
            job = _sweep_job(
                corpus, _stored(corpus, [curve.kind for curve in drawn], guided), guided
            )
            if job.steps:
                job_progress.start(job)
            st.rerun()
        st.caption(t("On Chinese, word-guided training may give a better model."))


def _stored(
    corpus: StoredCorpus, kinds: list[str], options: TrainOptions
) -> dict[str, CurveResult | None]:
    workspace = session.workspace()
    return {
        name: corpora.curve_of(workspace, corpus.id, Recipe.of(name, options), corpus.test)
        for name in KINDS
        if name in kinds
    }


def _sweep_job(
    corpus: StoredCorpus, stored: dict[str, CurveResult | None], options: TrainOptions
) -> SweepJob:
    missing = tuple(name for name, curve in stored.items() if curve is None)
    return SweepJob(corpus=corpus.id, steps=missing, options=options, test=corpus.test)
