"""Offering to drop the lines that look like banners, with what else would go."""

from dataclasses import replace

import streamlit as st

from tokenizer_app.view import markup
from tokenizer_app.view.markup import tag
from tokenizer_app.view.translation import t
from tokenizer_app.web import session
from tokenizer_app.web.parts import corpus_actions, elements, job_progress
from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus.profile import BANNER_CHARACTERS, Profile
from tokenizer_core.workspace.jobs.counting import BannerJob, count_banners
from tokenizer_core.workspace.store import counts
from tokenizer_core.workspace.store.corpora import StoredCorpus
from tokenizer_core.workspace.store.counts import BannerCounts, BannerLines
from tokenizer_core.workspace.store.documents import AllDocuments
from tokenizer_core.workspace.store.home import Workspace


def _counted(corpus_id: str, profile: Profile) -> BannerCounts | None:
    """In all of the corpus. For a large one, show the job that counts, and return None."""
    workspace = session.workspace()
    texts = tuple(banner.text for banner in profile.banners)
    if profile.characters <= BANNER_CHARACTERS:
        return _counted_here(workspace, corpus_id, texts)
    if (found := counts.banners_of(workspace, corpus_id)) is None:
        job_progress.ensure(BannerJob(corpus=corpus_id, texts=texts))
    return found


@st.cache_data(max_entries=16, ttl="30m", show_spinner=False)
def _counted_here(workspace: Workspace, corpus_id: str, texts: tuple[str, ...]) -> BannerCounts:
    return count_banners(AllDocuments(workspace, corpus_id), texts)


def offer_to_drop(corpus: StoredCorpus, profile: Profile) -> None:
    with st.container(border=True), elements.showing_errors():
        st.write(t("These look like banners, not text:"))
        if (found := _counted(corpus.id, profile)) is None:
            return
        ticked = [b.text for at, b in enumerate(found.banners) if _tick(f"{corpus.id}-{at}", b)]
        if profile.characters > BANNER_CHARACTERS:
            elements.caption(
                t("They were found near the start of the corpus, and counted in all of it.")
            )
        if st.button(t("Drop the lines that contain them"), icon=":material/cleaning_services:"):
            if not ticked:
                raise InputError("None is ticked. Tick those that you want to drop.")
            cleaning = corpus.options.cleaning
            cleaning = replace(cleaning, drop_containing=(*cleaning.drop_containing, *ticked))
            corpus_actions.read_again(corpus, replace(corpus.options, cleaning=cleaning))


def _tick(key: str, banner: BannerLines) -> bool:
    """One that also stands inside prose can be a refrain of the text, so it starts unticked."""
    parts = [markup.chip(banner.text, f"×{banner.lines:,}")]
    if banner.longer:
        parts.append(
            markup.caption(t("Longer lines that would go: {count:,}.", count=banner.longer))
        )
        parts += map(markup.caption, banner.examples)
    with st.container(horizontal=True, wrap=False):
        is_ticked = st.checkbox(
            t("Drop it"), not banner.is_in_prose, key=f"banner-{key}", label_visibility="collapsed"
        )
        st.html(tag("div", "tl-banners", *parts))
    return is_ticked
