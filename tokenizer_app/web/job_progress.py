"""Starting background jobs, and showing their progress bars and errors."""

import time
from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokenizer_app.view.markup import Html, kind_color, tag
from tokenizer_app.view.translation import METHOD_NAMES, t
from tokenizer_app.web import elements, session
from tokenizer_app.workspace import scheduler
from tokenizer_app.workspace.corpus_jobs import ImportJob
from tokenizer_app.workspace.job import Job
from tokenizer_app.workspace.job_records import StepState
from tokenizer_app.workspace.scheduler import JobStatus
from tokenizer_core.base.errors import say
from tokenizer_core.base.progress import Stage

_POLL_SECONDS = 0.25
_SHARED_POLL_SECONDS = 1.0
_STAGES = {
    Stage.WAITING: say("Starting"),
    Stage.COMPILING: say("Compiling, once"),
    Stage.READING: say("Reading"),
    Stage.TRAINING: say("Training"),
    Stage.MEASURING: say("Measuring"),
    Stage.ENCODING: say("Encoding the corpus"),
    Stage.WRITING: say("Saving"),
    Stage.VERIFYING: say("Verifying"),
    Stage.DONE: say("Done"),
    Stage.FAILED: say("Failed"),
}
_STEPS = {
    "read": say("Corpus"),
    "measure": say("Test text"),
    "estimate": say("Quality"),
    ImportJob.steps[0]: say("Tokenizer"),
    "export": say("Export"),
    "shard": say("Token files"),
    "prune": say("Prune"),
    "usage": say("Frequency"),
    "audit": say("Audit"),
    "count": say("Lengths"),
    "banners": say("Banners"),
}


def start(job: Job) -> None:
    """Start a job, and dismiss the earlier jobs of its type that failed."""
    _dismiss_failed(job.corpus, type(job))
    scheduler.start(session.workspace(), job)


def dismiss_on_change(corpus_id: str, job_type: type[Job], request: object) -> None:
    """An error is about what was asked for, so it goes once the form asks for something else."""
    requests = session.state().requests
    key = f"{job_type.__name__}-{corpus_id}"
    if requests.setdefault(key, request) != request:
        requests[key] = request
        _dismiss_failed(corpus_id, job_type)


def _dismiss_failed(corpus_id: str, job_type: type[Job]) -> None:
    workspace = session.workspace()
    for status in scheduler.list_for(workspace, corpus_id, job_type):
        if not status.running:
            scheduler.dismiss(workspace, status.id)


def expect_export() -> None:
    """Get ready for the user's next export, but not while a job needs the cores."""
    if not scheduler.running_in(session.workspace()):
        scheduler.LAUNCHER.expect_export()


def show_jobs(corpus_id: str, job_type: type[Job]) -> bool:
    """Show the corpus's jobs of one type, and return whether any is running."""
    found = scheduler.list_for(session.workspace(), corpus_id, job_type)
    if running := [status for status in found if status.running]:
        _show_running(running)
    if failed := [status for status in found if not status.running]:
        _show_failed(failed, dismissible=True)
    return bool(running)


def offer(slot: DeltaGenerator, label: str, job: Job) -> bool:
    """Like `show_jobs`, with a start button in `slot` while steps remain and no job runs."""
    dismiss_on_change(job.corpus, type(job), replace(job, steps=()))
    with st.container():
        running = show_jobs(job.corpus, type(job))
        if job.steps and not running:
            with slot:
                pressed = elements.start_button(label)
            if pressed:
                with elements.showing_errors():
                    start(job)
                    st.rerun()
    return running


def ensure(job: Job) -> None:
    """Start and show a job whose result the page needs. A failed job is not started again."""
    workspace = session.workspace()
    status = scheduler.status_of(workspace, job.id)
    if status is None or not (status.running or status.errors):
        with elements.showing_errors():
            scheduler.start(workspace, job)
        status = scheduler.status_of(workspace, job.id)
    if status and status.errors and not status.running:
        _show_failed([status], dismissible=False)
    elif status:
        _show_running([status])


def _show_running(running: list[JobStatus]) -> None:
    """The jobs share one poll, so that the page is rerun once, when the last has ended."""
    workspace = session.workspace()
    ids = [status.id for status in running]
    interval = _SHARED_POLL_SECONDS if workspace.shared else _POLL_SECONDS

    def cancel() -> None:
        for id_ in ids:
            scheduler.cancel(workspace, id_)

    with st.container(border=True):
        elements.fragment(_poll, run_every=interval)(ids)
        # The button is outside the fragment, where the next poll could discard its click.
        st.button(t("Cancel"), key=f"cancel-{ids[0]}", on_click=cancel)


def _poll(job_ids: list[str]) -> None:
    found = [status for id_ in job_ids if (status := scheduler.status_of(session.workspace(), id_))]
    if not any(status.running for status in found):
        st.rerun()
    bars = (_bar(status, name, step) for status in found for name, step in status.steps.items())
    st.html(tag("div", "tl-steps", *bars))


def _bar(status: JobStatus, name: str, step: StepState) -> Html:
    percent = f"{100 * step.stage.overall(step.fraction):.0f}"
    fill = tag("div", "", style=f"width:{percent}%;--c:{kind_color(name)}")
    bar = tag("div", "tl-bar", fill, role="progressbar", aria_valuenow=percent, aria_label=name)
    seconds = (step.ended or time.time()) - status.started
    caption = t("{stage} · {seconds:.1f} s", stage=_STAGES[step.stage], seconds=seconds)
    if status.place:
        caption = t("Number {place} in the queue", place=status.place)
    title = f"{_step_name(name)} {status.job.title_suffix}".rstrip()
    return tag("div", "tl-step", tag("b", "", title), bar, tag("span", "tl-caption", caption))


def _show_failed(failed: list[JobStatus], dismissible: bool) -> None:
    workspace = session.workspace()
    key = failed[0].id
    _show_errors(failed)
    with st.container(horizontal=True), elements.showing_errors():
        if st.button(t("Try again"), key=f"retry-{key}", icon=":material/refresh:"):
            for status in failed:
                scheduler.retry(workspace, status)
            st.rerun()
        if dismissible and st.button(t("Dismiss"), key=f"dismiss-{key}", type="tertiary"):
            for status in failed:
                scheduler.dismiss(workspace, status.id)
            st.rerun()


def _show_errors(failed: list[JobStatus]) -> None:
    """Steps that failed for one reason share a line."""
    steps: dict[str, list[str]] = {}
    for name, error in (item for status in failed for item in status.errors.items()):
        if name not in steps.setdefault(t(error), []):
            steps[t(error)].append(name)
    lines = [
        t("{names}: {reason}", names=", ".join(map(_step_name, names)), reason=reason)
        if names[0] not in _STEPS
        else reason
        for reason, names in steps.items()
    ]
    elements.callout("warning" if all(status.cancelled for status in failed) else "error", *lines)


def _step_name(name: str) -> str:
    if name in METHOD_NAMES:
        return t(METHOD_NAMES[name])
    return t(_STEPS[name]) if name in _STEPS else session.kind_label(name)
