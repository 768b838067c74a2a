"""Callouts, charts, buttons and the other small elements that the pages are made of."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ParamSpec

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from tokenizer_app import escaping
from tokenizer_app.view import markup, translation
from tokenizer_app.view.charts import Chart, specimen
from tokenizer_app.view.figures import Row
from tokenizer_app.view.translation import t
from tokenizer_app.web import session
from tokenizer_app.workspace import corpora
from tokenizer_app.workspace.home import StoredFile
from tokenizer_core.base.errors import InputError, explain, say
from tokenizer_core.corpus.files import joined_names

P = ParamSpec("P")


def caption(text: str) -> None:
    st.html(markup.caption(text))


def paragraph(*sentences: str) -> None:
    if sentences:
        st.html(markup.tag("p", "tl-reasons", " ".join(sentences)))


def bullets(*sentences: str) -> None:
    st.html(markup.tag("ul", "tl-reasons", *(markup.tag("li", "", each) for each in sentences)))


@contextmanager
def answer(headline: str) -> Iterator[None]:
    """The bold line that a page opens with. The body draws its buttons."""
    with st.container(horizontal=True, vertical_alignment="center", key="answer"):
        st.html(markup.answer(headline))
        yield


def export_button(label: str) -> bool:
    return st.button(label, type="primary", icon=":material/download:")


def callout(tone: markup.Tone, *lines: str) -> None:
    if lines:
        st.html(markup.callout(tone, *lines))


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show an input error or a disk error here, and go on with the rest of the page."""
    try:
        yield
    except (InputError, OSError) as error:
        show_error(error)


def show_error(error: Exception) -> bool:
    """Show an error. This is also Streamlit's error handler, where True hides its own message."""
    if isinstance(error, OSError):
        logging.getLogger(__name__).warning("%s", error)
    callout("error", t(explain(error, paths=False)))
    return True


def fragment(draw: Callable[P, None], run_every: float | None = None) -> Callable[P, None]:
    """Like `st.fragment`, but the fragment is alone in a container.

    When a fragment runs again before the page has been sent, Streamlit drops its first output and
    keeps its siblings'. A sibling after it then has no place, and the browser blanks the whole app.
    """
    redraw = st.fragment(draw, run_every=run_every)  # noqa: TID251

    def contained(*arguments: P.args, **named: P.kwargs) -> None:
        with st.container():
            redraw(*arguments, **named)

    return contained


def link(page: str, label: str) -> None:
    st.page_link(f"pages/{page}.py", label=label, icon=":material/arrow_forward:")


def start_button(label: str, **options: Any) -> bool:
    """Draw the button that starts a job."""
    return st.button(label, type="primary", icon=":material/play_arrow:", **options)


def chart(drawn: Chart) -> None:
    st.subheader(drawn.title, anchor=False, help=drawn.about)
    config = {"displayModeBar": False}
    st.plotly_chart(drawn.figure, key=f"chart-{drawn.key}", alt=drawn.title, config=config)


def side_by_side(*charts: Chart) -> None:
    for column, drawn in zip(st.columns(len(charts), border=True), charts, strict=True):
        with column:
            chart(drawn)


def preload_charts() -> None:
    """Draw a hidden chart, so that the browser fetches Plotly while the user reads the preview."""
    with st.container(key="preload"):
        st.plotly_chart(specimen(), key="chart-preload", config={"staticPlot": True})


def download_buttons(stem: str, key: str, rows: Sequence[Row], report: Callable[[], bytes]) -> None:
    """Offer a report, and the rows as CSV and JSON.

    `report` is called after the page has run, so it must not read the session's state.
    """
    language = translation.language()

    def translated() -> bytes:
        with translation.in_language(language):
            return report()

    with st.container(horizontal=True):
        built_file_button(
            t("Report"), t("Make the report"), translated, f"{stem}.html", "text/html"
        )
        file_button("CSV", escaping.as_csv(rows), f"{stem}.csv", "text/csv")
        file_button("JSON", escaping.as_json(key, rows), f"{stem}.json", "application/json")


def built_file_button(
    label: str, first_label: str, build: Callable[[], bytes], name: str, mime: str
) -> None:
    """Offer a file that is built only when it is wanted.

    Streamlit deletes a file that is built on a click once any visitor's page has run twice. A busy
    server can do so before the browser has the file, so a shared one builds it on a first click.
    """
    if not session.workspace().shared:
        file_button(label, build, name, mime)
    elif st.button(first_label, icon=":material/description:"):
        file_button(label, build(), name, mime)


def zip_button(path: Path, stem: str, label: str = "") -> None:
    """The file is read now and not on the click, for the reason given in `built_file_button`."""
    file_button(
        label or t("Download zip"), path.read_bytes(), f"{stem}.zip", "application/zip", "primary"
    )


def file_button(
    label: str, data: bytes | Callable[[], bytes], name: str, mime: str, style: Any = "secondary"
) -> None:
    icon = ":material/download:"
    st.download_button(label, data, name, mime, on_click="ignore", type=style, icon=icon)


def uploader(
    label: str, name: str, take: Callable[[list[UploadedFile]], object], **settings: Any
) -> None:
    """Pass uploaded files to `take`. If it refuses them, show why until the next upload."""
    uploads = session.state().uploads
    count, refusal = uploads.get(name, (0, None))
    # A new key empties the uploader. A callback would be lost if another run overtook its own.
    given = st.file_uploader(label, key=f"uploader-{name}-{count}", **settings)
    if files := given if isinstance(given, list) else [*filter(None, [given])]:
        try:
            take(files)
            refusal = None
        except (InputError, OSError) as error:
            names = joined_names([file.name for file in files])
            refusal = explain(error, paths=False)
            if names not in str(refusal):
                refusal = say("{names}: {reason}", names=names, reason=refusal)
        uploads[name] = (count + 1, refusal)
        st.rerun()
    if refusal:
        callout("error", t(refusal))


def store_uploads(files: list[UploadedFile]) -> tuple[StoredFile, ...]:
    workspace = session.workspace()
    return tuple(corpora.store_upload(workspace, file.name, file.getvalue()) for file in files)
