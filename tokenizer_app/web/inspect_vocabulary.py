"""Inspect: browsing a vocabulary."""

from __future__ import annotations

import numpy as np
import streamlit as st

from tokenizer_app.samples import samples
from tokenizer_app.view import inspection, markup
from tokenizer_app.view.token_rows import token_count
from tokenizer_app.view.words import language, t
from tokenizer_app.visible import visible
from tokenizer_app.web import run_list, session, show
from tokenizer_app.web.session import Shown
from tokenizer_core.analysis.inspection.vocabulary import Vocabulary
from tokenizer_core.corpus.places import first_of
from tokenizer_core.tokenizer.base import Tokenizer
from tokenizer_core.workspace.documents import StoredDocuments
from tokenizer_core.workspace.home import Workspace

_PAGE = 500
_COUNTED_CHARACTERS = 500_000


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def vocabulary_of(
    space: Workspace, run_id: str, corpus_id: str | None, _tokenizer: Tokenizer
) -> Vocabulary:
    if corpus_id:
        return Vocabulary(
            _tokenizer, first_of(StoredDocuments(space, corpus_id, "train"), _COUNTED_CHARACTERS)
        )
    text = b"".join(samples()["chinese"].contents().values()).decode()
    return Vocabulary(_tokenizer, text.split("\n"))


def draw(shown: Shown, every: list[Shown], corpus_id: str | None) -> None:
    with st.spinner(t("Reading")):
        vocabulary = vocabulary_of(session.workspace(), shown.run.id, corpus_id, shown.tokenizer)
    _browser(vocabulary, shown.run.id)
    show.caption(
        t(
            "Frequencies and word crossings are read from the first {count:,} characters of the "
            "training text.",
            count=_COUNTED_CHARACTERS,
        )
        if corpus_id
        else t("Frequencies and word crossings are read from the Chinese sample.")
    )
    left, right = st.columns(2, border=True)
    with left:
        show.chart(inspection.by_script(vocabulary.by_script(), shown.color))
    with right:
        show.chart(inspection.by_length(vocabulary.lengths[~vocabulary.special], shown.color))
    if others := [other for other in every if other is not shown]:
        other = run_list.one_of(others, t("Overlap with"), "overlap")
        found = vocabulary.overlap(
            vocabulary_of(session.workspace(), other.run.id, corpus_id, other.tokenizer)
        )
        lines = [(t("In both"), f"{found.shared:,}", "")]
        for each, only in ((shown, found.only_here), (other, found.only_there)):
            examples = inspection.chips(only[:: max(1, len(only) // 12)][:12])
            lines.append((t("Only in {name}", name=each.name), f"{len(only):,}", examples))
        st.html(markup.table(["", t("Tokens"), t("For example")], lines, "tl-overlap"))


@show.fragment
def _browser(vocabulary: Vocabulary, run_id: str) -> None:
    chosen = np.flatnonzero(_filtered(vocabulary, run_id))
    table = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(markup.tag("p", "tl-caption tl-found", token_count(len(chosen))))
        if st.toggle(t("Most frequent first"), True, key="by-frequency"):
            chosen = chosen[np.argsort(-vocabulary.frequencies[chosen], kind="stable")]
        pages = max(1, -(-len(chosen) // _PAGE))
        page = st.pagination(pages, key=f"page-{run_id}-{len(chosen)}") if pages > 1 else 1
    ids = chosen[(page - 1) * _PAGE : page * _PAGE].tolist()
    columns = {
        "id": ids,
        t("Token"): [visible(vocabulary.tokens[id_], spaces=True) for id_ in ids],
        t("Text"): [visible(vocabulary.texts[id_], spaces=True) for id_ in ids],
        t("Script"): [t(vocabulary.scripts[id_]) for id_ in ids],
        t("Length"): vocabulary.lengths[ids].tolist(),
        t("Frequency"): vocabulary.frequencies[ids].tolist(),
    }
    table.dataframe(columns, hide_index=True, height=320, alt=t("Vocabulary"))


def _filtered(vocabulary: Vocabulary, run_id: str) -> np.ndarray:
    oddities = {
        "partial": t("Not whole characters"),
        "crosses_words": t("Cut across words"),
        "unreachable": t("Can never be produced"),
    }
    present = {name: t(name) for name in vocabulary.by_script()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = st.text_input(t("Search"), live="150ms", placeholder=t("Text or id"), key="search")
        scripts = st.multiselect(
            t("Script"),
            list(present),
            format_func=present.__getitem__,
            placeholder=t("Any"),
            key=f"scripts-{run_id}-{language()}",
        )
        shortest, longest = st.slider(
            t("Length"), 1, 16, (1, 16), key="lengths", help=t("16 stands for 16 or more.")
        )
        least = st.number_input(t("Seen at least"), 0, key="least", width=130)
        most = st.number_input(
            t("At most"), 0, value=None, key="at-most", width=130, placeholder=t("Any")
        )
    odd = st.pills(
        t("Only those that are"),
        list(oddities),
        format_func=oddities.__getitem__,
        key="odd",
        label_visibility="collapsed",
        wrap=True,
    )
    lengths, frequencies = vocabulary.lengths.clip(1, 16), vocabulary.frequencies
    keep = (shortest <= lengths) & (lengths <= longest) & (frequencies >= least)
    if most is not None:
        keep &= frequencies <= most
    if query:
        keep &= vocabulary.matching(query)
    if scripts:
        keep &= np.isin(vocabulary.scripts, scripts)
    if odd:
        with st.spinner(t("Reading")):
            keep &= getattr(vocabulary, odd)
    return keep
