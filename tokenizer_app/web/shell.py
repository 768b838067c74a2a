"""The frame around every page, and the ways in which a page can end early."""

from contextlib import suppress
from importlib.resources import files
from typing import NoReturn

import streamlit as st

from tokenizer_app.view import markup, translation
from tokenizer_app.view.translation import LANGUAGES, t
from tokenizer_app.web import choices, elements, forms, run_controls, session
from tokenizer_app.web.choices import Choice
from tokenizer_app.workspace import corpora, limits, migrations, runs, scheduler, upkeep
from tokenizer_app.workspace.corpora import Reading, StoredCorpus
from tokenizer_app.workspace.limits import server_limits
from tokenizer_core.base.resources import format_bytes

_SURE = Choice("sure-to-delete", False, saved=False)


def prepare() -> None:
    """Set the language, the icon, the style and the script that every page has."""
    translation.follow(current_language)
    icon = files(__package__).joinpath("icon.svg").read_text("utf-8")
    st.set_page_config(page_icon=icon, layout="wide")
    st.logo(icon)
    # Streamlit cannot translate the uploader's two texts, so the style sheet replaces them.
    limit = t("Up to {size:,} MB a file", size=st.get_option("server.maxUploadSize"))
    texts = f':root {{ --upload: "{t("Choose files")}"; --upload-limit: "{limit}"; }}'
    st.html(f"<style>{texts}{markup.STYLE}</style>")
    scripts = ("close_drawer.js", "select_token.js")
    script = "".join(files(__package__).joinpath(name).read_text("utf-8") for name in scripts)
    with st.container(key="script"):
        st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


def run(page: st.Page) -> None:
    """Draw the heading, the switches and the workspace's notices, and then the page."""
    st.set_page_config(page_title=f"{page.title} · Tokenizer Lab")
    with elements.showing_errors():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.title("Tokenizer Lab" if not page.url_path else page.title, anchor=False)
            switches = st.container(horizontal=True, width="content", vertical_alignment="center")
        session.begin()
        with switches:
            with st.empty():  # The slot keeps the other switches in place when there is no corpus.
                _corpus_switch()
            _workspace_button()
            _language_switch()
        with st.container():
            _workspace_notices()
        _run_page(page)


def _run_page(page: st.Page) -> None:
    """Run the page, and run it again if a job ended meanwhile.

    A job can end after the page has looked for its results and before it looks for the job. The
    page then shows neither, and has no poll that would draw it again.
    """
    running = scheduler.running_in(session.workspace())
    confirmations = run_controls.select_finished(running)
    with suppress(_PageEnd):
        page.run()
    if running and running - scheduler.running_in(session.workspace()):
        st.rerun()
    while confirmations:  # These come last, because a rerun drops earlier toasts.
        st.toast(t(confirmations.pop()), icon=":material/check:")


def _corpus_switch() -> None:
    if corpus := session.corpus():
        choices.control(
            st.selectbox,
            t("Corpus"),
            "corpus",
            corpus.id,
            session.choose_corpus,
            session.corpus_names(),
            label_visibility="collapsed",
            width=200,
        )


def _language_choice() -> Choice:
    """It is not saved, so a new visit follows the browser. The address keeps it for a reload."""
    of_browser = "zh" if (st.context.locale or "").lower().startswith("zh") else "en"
    return Choice("lang", of_browser, saved=False)


def current_language() -> str:
    choice = _language_choice()
    return choice.get() if choice.get() in LANGUAGES else choice.default


def _language_switch() -> None:
    label = "Language / 语言"
    _language_choice().draw(
        st.segmented_control, label, LANGUAGES, required=True, label_visibility="collapsed"
    )


def workspace_terms() -> str:
    return t(
        "Your files are kept on this server, in a workspace that other visitors cannot open. It "
        "holds {quota}, and is deleted after {days:g} days without a visit.",
        quota=format_bytes(server_limits().quota),
        days=server_limits().keep_days,
    )


def _workspace_button() -> None:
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
            sure = _SURE.draw(st.checkbox, t("I no longer need any of my corpora and runs"))
            st.button(t("Delete them all"), disabled=not sure, on_click=_delete_workspace)


def _delete_workspace() -> None:
    upkeep.delete(session.workspace())
    _SURE.set(False)


def _workspace_notices() -> None:
    """Say so if the workspace has expired, or if a part of it cannot be opened."""
    workspace = session.workspace()
    if workspace.shared and upkeep.has_expired(workspace):
        days = server_limits().keep_days
        elements.callout(
            "info",
            t("Your earlier workspace was deleted after {days:g} days without a visit.", days=days),
        )
    damaged_runs = runs.damaged(workspace)
    if unread := tuple(each.id for each in damaged_runs if not (each.run or each.is_newer)):
        migrations.upgrade(workspace, unread)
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
            "Train or import it again, or delete it.",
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


class _PageEnd(Exception):
    pass


def stop() -> NoReturn:
    """End the page here.

    After `st.stop`, Streamlit keeps the previous run's fragments. A progress poll that is still
    on its way would then draw into a container that has gone.
    """
    raise _PageEnd


def next_step(text: str, page: str, label: str) -> NoReturn:
    """End a page that has nothing to show, with a link to where the user can go on."""
    elements.callout("info", text)
    elements.link(page, label)
    stop()


def point_to_corpus() -> None:
    unread = session.corpus() is not None
    text = t("This corpus has not been read yet.") if unread else t("There is no corpus yet.")
    elements.callout("info", text)
    elements.link("corpus", t("Go to the Corpus page"))


def require_corpus() -> tuple[StoredCorpus, Reading]:
    """Return the chosen corpus. If none has been read, end the page with a link to add one."""
    corpus, reading = session.corpus_if_read()
    if not corpus or not reading:
        point_to_corpus()
        stop()
    return corpus, reading
