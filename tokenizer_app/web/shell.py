"""What every page has: the style, the heading, the corpus and language switches, and errors."""

from contextlib import suppress
from importlib.resources import files
from typing import NoReturn

import streamlit as st

from tokenizer_app.view import markup, translation
from tokenizer_app.view.translation import LANGUAGES, t
from tokenizer_app.web import choices, elements, forms, session
from tokenizer_app.web.elements import choice_box
from tokenizer_app.workspace import corpora, limits, runs, scheduler, upkeep
from tokenizer_app.workspace.corpora import Reading, StoredCorpus
from tokenizer_app.workspace.limits import server_limits
from tokenizer_core.base.resources import format_bytes


class _PageEnd(Exception):
    pass


def stop() -> NoReturn:
    """End the page here.

    After `st.stop`, Streamlit keeps the previous run's fragments. A progress poll that is still
    on its way would then draw into a container that has gone.
    """
    raise _PageEnd


def prepare() -> None:
    icon = files(__package__).joinpath("icon.svg").read_text("utf-8")
    st.set_page_config(page_icon=icon, layout="wide")
    st.logo(icon)
    # Streamlit cannot translate the uploader's two texts, so the style sheet replaces them.
    limit = t("Up to {size:,} MB a file", size=st.get_option("server.maxUploadSize"))
    texts = f':root {{ --upload: "{t("Choose files")}"; --upload-limit: "{limit}"; }}'
    st.html(f"<style>{texts}{markup.STYLE}</style>")
    script = files(__package__).joinpath("close_drawer.js").read_text("utf-8")
    with st.container(key="script"):
        st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


def run(page: st.Page) -> None:
    st.set_page_config(page_title=f"{page.title} · Tokenizer Lab")
    with elements.showing_errors():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.title("Tokenizer Lab" if not page.url_path else page.title, anchor=False)
            switches = st.container(horizontal=True, width="content", vertical_alignment="center")
        session.identify_visitor()
        with switches:
            corpus_slot = st.empty()
            workspace_button()
            language_switch()
        with corpus_slot:
            _corpus_switch()
        with st.container():
            workspace_notices()
        _run_until_current(page)
        choices.announce_runs()  # It comes last, because a run that starts again drops its toasts.


def _run_until_current(page: st.Page) -> None:
    """A job can end after the page has looked for its results and before it looks for the job.

    The page then shows neither, and has no poll that would draw it again.
    """
    running = scheduler.running_in(session.workspace())
    with suppress(_PageEnd):
        page.run()
    if running and running - scheduler.running_in(session.workspace()):
        st.rerun()


def _corpus_switch() -> None:
    corpus = session.corpus()
    if corpus is None:
        return
    names = session.corpus_names()
    # A new key makes a new widget, so that a corpus chosen elsewhere shows here too.
    key = f"corpus-switch-{corpus.id}-{len(names)}-{current_language()}"
    index = list(names).index(corpus.id)
    picked = st.selectbox(
        t("Corpus"),
        **choice_box(names),
        index=index,
        key=key,
        label_visibility="collapsed",
        width=220,
    )
    # An on_change callback would also fire when nothing was picked, and could swallow a click.
    if picked != corpus.id:
        del st.session_state[key]
        session.choose_corpus(picked)
        st.rerun()


def next_step(text: str, page: str, label: str) -> NoReturn:
    """End a page that has nothing to show, with a link to where the user can go on."""
    elements.callout("info", text)
    elements.link(page, label)
    stop()


def corpus_if_read() -> tuple[StoredCorpus, Reading] | tuple[None, None]:
    corpus = session.corpus()
    reading = corpus and corpora.reading_of(session.workspace(), corpus.id)
    return (corpus, reading) if corpus and reading else (None, None)


def point_to_corpus() -> None:
    unread = session.corpus() is not None
    text = t("This corpus has not been read yet.") if unread else t("There is no corpus yet.")
    elements.callout("info", text)
    elements.link("corpus", t("Go to the Corpus page"))


def require_corpus() -> tuple[StoredCorpus, Reading]:
    corpus, reading = corpus_if_read()
    if not corpus or not reading:
        point_to_corpus()
        stop()
    return corpus, reading


def _of_browser() -> str:
    return "zh" if (st.context.locale or "").lower().startswith("zh") else "en"


def current_language() -> str:
    if "language" not in st.session_state:
        asked = st.query_params.get("lang")
        st.session_state["language"] = asked if asked in LANGUAGES else _of_browser()
    return str(st.session_state["language"])


def language_switch() -> None:
    """The choice goes into the address, so that it survives a reload and travels with a link."""
    if current_language() != _of_browser():
        if st.query_params.get("lang") != current_language():
            st.query_params["lang"] = current_language()
    elif "lang" in st.query_params:
        del st.query_params["lang"]

    def chosen() -> None:
        st.session_state["language"] = st.session_state["language-switch"] or current_language()

    # The language has a key of its own, because an interrupted run can lose a widget's state.
    st.session_state["language-switch"] = current_language()
    st.segmented_control(
        "Language / 语言",
        **choice_box(LANGUAGES),
        key="language-switch",
        on_change=chosen,
        required=True,
        label_visibility="collapsed",
    )


def workspace_terms() -> str:
    return t(
        "Your files are kept on this server, in a workspace that other visitors cannot open. It "
        "holds {quota}, and is deleted after {days:g} days without a visit.",
        quota=format_bytes(server_limits().quota),
        days=server_limits().keep_days,
    )


def workspace_button() -> None:
    """On a shared server, show the disk space in use. A click opens the limits."""
    if not (workspace := session.workspace()).shared:
        return
    upkeep.note_visit(workspace)
    allowed = server_limits()
    used = t(
        "{used} of {quota}",
        used=format_bytes(limits.disk_usage(workspace)),
        quota=format_bytes(allowed.quota),
    )
    with st.popover(used, icon=":material/storage:", type="tertiary", key="workspace"):
        elements.caption(workspace_terms())
        job_limits = t(
            "Jobs run {jobs} at a time. Each may take {memory} of memory and {minutes:g} minutes.",
            jobs=allowed.jobs,
            memory=format_bytes(allowed.job_memory),
            minutes=allowed.job_minutes,
        )
        elements.caption(job_limits)
        if workspace.root.exists():
            sure = st.checkbox(t("I no longer need any of my corpora and runs"))
            st.button(
                t("Delete them all"), disabled=not sure, on_click=upkeep.delete, args=(workspace,)
            )


def workspace_notices() -> None:
    workspace = session.workspace()
    if workspace.shared and upkeep.has_expired(workspace):
        days = server_limits().keep_days
        elements.callout(
            "info",
            t("Your earlier workspace was deleted after {days:g} days without a visit.", days=days),
        )
    damaged_runs = runs.damaged(workspace)
    unreadable = corpora.unreadable(workspace)
    if any(each.is_newer for each in damaged_runs) or any(unreadable.values()):
        elements.callout(
            "warning",
            t("Some of this workspace was made by a newer Tokenizer Lab. Upgrade to open it."),
        )
    for each in (each for each in damaged_runs if not each.is_newer):
        text = t(
            "The run {name} is damaged on the disk, so it is left out. The other runs are intact. "
            "Train or bring it again, or delete it.",
            name=(each.run.name or session.automatic_name(each.run)) if each.run else each.id[:8],
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            elements.callout("warning", text)
            st.button(
                t("Delete"),
                key=f"damaged-{each.id}",
                on_click=runs.remove,
                args=(workspace, each.id),
            )
    for id_ in (id_ for id_, is_newer in unreadable.items() if not is_newer):
        with st.container(horizontal=True, vertical_alignment="center"):
            elements.callout(
                "warning",
                t("A corpus is damaged on the disk. Add its files again, and its runs come back."),
            )
            with st.popover(t("Delete"), key=f"damaged-{id_}"):
                forms.confirm_deletion(id_, key=f"delete-{id_}")


translation.follow(current_language)
