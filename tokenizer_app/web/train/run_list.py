"""The list of runs, where each can be ticked for comparison, renamed or deleted."""

import streamlit as st

from tokenizer_app.view import markup
from tokenizer_app.view.markup import tag
from tokenizer_app.view.translation import t
from tokenizer_app.web import kept
from tokenizer_app.web.parts import run_actions, run_picker
from tokenizer_app.web.session import NamedRun


def draw(all_runs: list[NamedRun]) -> None:
    for run in all_runs:
        with st.container(
            border=True, horizontal=True, vertical_alignment="center", key=f"run-{run.id}"
        ):
            seconds = t("{seconds:.1f} s", seconds=run.stored.seconds)
            origin = run.stored.origin
            notes = [*run.stored.faults, *run.stored.notes, *(origin.notes if origin else ())]
            lines = [f"{run_picker.describe(run)} · {seconds}", *map(t, notes)]
            captions = map(markup.caption, lines)
            st.html(tag("div", "tl-run", markup.named(run.name, run.color), *captions))
            if not run.stored.on_all_text:
                _tick(run)
            run_actions.draw(run)


def _tick(run: NamedRun) -> None:
    hidden = set(kept.get("hidden", []))
    st.checkbox(
        t("Compare"),
        run.id not in hidden,
        key=f"compared-{run.id}-{run.id in hidden}",
        on_change=lambda: kept.choose("hidden", sorted({*kept.get("hidden", [])} ^ {run.id})),
    )
