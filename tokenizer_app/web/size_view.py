"""The parts of the Vocabulary size page."""

from __future__ import annotations

from dataclasses import replace

import streamlit as st

from tokenizer_app.view import tables
from tokenizer_app.view.colors import kind_color
from tokenizer_app.view.words import language, t
from tokenizer_app.web import job_view, model_form, session, show, train_form
from tokenizer_core import storage
from tokenizer_core.analysis.curve import Curve
from tokenizer_core.analysis.findings import rows as rows_of
from tokenizer_core.analysis.recommendation import DEFAULT_TRAINING_CHARACTERS, Recommendation
from tokenizer_core.training.kinds import KINDS
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.workspace import curves, jobs, runs, tasks
from tokenizer_core.workspace.corpora import StoredCorpus
from tokenizer_core.workspace.curves import StoredCurve


def curves_of(corpus: StoredCorpus) -> tuple[list[StoredCurve], TrainOptions]:
    """Those of the chosen kinds that have been drawn, with a button for the rest."""
    space = session.workspace()
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        kinds = train_form.kinds_picker("sweep")
        options = TrainOptions(word_guided=train_form.guided_switch("sweep"))
        slot = st.container(width="content")
    found = {
        name: curves.get(space, corpus.id, KINDS[name], options, corpus.test)
        for name in KINDS
        if name in kinds
    }
    missing = [name for name, stored in found.items() if stored is None]
    with st.container():
        running = job_view.show_jobs(corpus.id, "sweep")
    if (
        missing
        and not running
        and slot.button(t("Draw the curves"), type="primary", icon=":material/play_arrow:")
    ):
        jobs.start(space, tasks.sweeping(corpus.id, missing, options, corpus.test))
        st.rerun()
    return ([] if running else [stored for stored in found.values() if stored]), options


def plan() -> int:
    """The model's controls, and the characters that it will be trained on."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        millions = st.number_input(
            t("Training text (million characters)"),
            0.01,
            1e9,
            DEFAULT_TRAINING_CHARACTERS / 1e6,
            step=100.0,
            format="%g",
            key="planned",
            persist_state="session",
            width=240,
        )
        model_form.draw()
    return round(millions * 1e6)


def take_a_point(
    corpus: StoredCorpus, drawn: list[Curve], advice: Recommendation | None, options: TrainOptions
) -> None:
    """Makes it a run like any other, and leads on once it is one."""
    points = {
        (point.entry.kind, point.entry.vocab_size): "" for curve in drawn for point in curve.points
    }
    if advice:
        best = (advice.kind, advice.vocab_size)
        points.pop(best, None)
        points = {best: f" · {t('recommended')}", **points}
    names = {
        point: f"{session.kind_label(point[0])} {point[1]:,}{mark}"
        for point, mark in points.items()
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        kind, size = st.selectbox(
            t("Size"),
            list(names),
            format_func=names.__getitem__,
            label_visibility="collapsed",
            width=290,
            key=f"point-{storage.fingerprint(list(names), language())}",
        )
        sized = replace(options, vocab_size=size)
        id_ = runs.id_for(corpus.id, KINDS[kind], sized)
        if id_ not in {shown.run.id for shown in session.runs_of(corpus)}:
            if st.button(t("Make it a run"), type="primary", icon=":material/play_arrow:"):
                train_form.start(corpus, [kind], sized)
        else:
            if st.button(t("Export it"), type="primary", icon=":material/download:"):
                st.session_state["chosen"] = id_
                st.switch_page("pages/export.py")
            st.page_link("pages/compare.py", label=t("Compare it"), icon=":material/arrow_forward:")
    with st.container():
        job_view.show_jobs(corpus.id, "train")


def cost_table(drawn: list[Curve], advice: Recommendation | None) -> None:
    """For each kind, the measured point nearest the recommended size."""
    target = advice.vocab_size if advice else 1
    nearest = [
        min(
            curve.points,
            key=lambda p: max(p.entry.vocab_size / target, target / p.entry.vocab_size),
        ).entry
        for curve in drawn
    ]
    named = [
        replace(entry, name=f"{session.kind_label(entry.kind)} {entry.vocab_size:,}")
        for entry in nearest
    ]
    show.caption(t("At each kind's measured size nearest the recommended one."))
    st.html(
        tables.costs(
            rows_of(named, model_form.current()), [kind_color(entry.kind) for entry in named]
        )
    )
