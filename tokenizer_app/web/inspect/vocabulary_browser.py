"""Inspect: browsing a vocabulary."""

import math

import numpy as np
import streamlit as st

from tokenizer_app.view import inspection, markup
from tokenizer_app.view.token_rows import token_count
from tokenizer_app.view.translation import language, t
from tokenizer_app.visible import visible
from tokenizer_app.web.parts import elements, run_picker, vocabularies
from tokenizer_app.web.parts.elements import choices
from tokenizer_app.web.session import NamedRun
from tokenizer_core.analysis.inspection.vocabulary import Usage, Vocabulary

_ROWS_PER_PAGE = 500


def draw(run: NamedRun, all_runs: list[NamedRun], corpus_id: str | None) -> None:
    with st.spinner(t("Reading")):
        vocabulary = vocabularies.of(run)
    with st.container():  # It keeps the browser in one place, with or without a progress bar.
        usage = vocabularies.usage_of(run, corpus_id)
        elements.caption(_what_was_counted(usage, corpus_id))
    _browser(vocabulary, usage, run.id)
    elements.side_by_side(
        inspection.by_script(vocabulary.by_script(), run.color),
        inspection.by_length(vocabulary.lengths[~vocabulary.special], run.color),
    )
    if others := [other for other in all_runs if other is not run]:
        other = run_picker.one(others, t("Overlap with"), "overlap")
        found = vocabulary.overlap(vocabularies.of(other))
        lines = [(t("In both"), f"{found.shared:,}", "")]
        for each, only in ((run, found.only_here), (other, found.only_there)):
            examples = inspection.chips(only[:: max(1, len(only) // 12)][:12])
            lines.append((t("Only in {name}", name=each.name), f"{len(only):,}", examples))
        st.html(markup.table(["", t("Tokens"), t("For example")], lines, "tl-overlap"))


def _what_was_counted(usage: Usage | None, corpus_id: str | None) -> str:
    if usage is None:
        return t("Frequencies and word crossings appear once all of the corpus has been counted.")
    if corpus_id is None:
        return t("Frequencies and word crossings are read from the Chinese sample.")
    return t(
        "Counted in all {count:,} characters of the corpus, the held-out text too. Tokens that it "
        "never uses: {unused:,}.",
        count=usage.characters,
        unused=usage.frequencies.count(0),
    )


@elements.fragment
def _browser(vocabulary: Vocabulary, usage: Usage | None, run_id: str) -> None:
    passed = _filters(vocabulary, usage, run_id)
    if passed is None:
        elements.callout("info", t("This filter works once all of the corpus has been counted."))
        return
    chosen = np.flatnonzero(passed)
    table = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(markup.tag("p", "tl-caption tl-found", token_count(len(chosen))))
        is_sorted = st.toggle(
            t("Most frequent first"), True, key="by-frequency", disabled=not usage
        )
        if usage and is_sorted:
            chosen = chosen[np.argsort(-np.array(usage.frequencies)[chosen], kind="stable")]
        pages = math.ceil(len(chosen) / _ROWS_PER_PAGE)
        page = st.pagination(pages, key=f"page-{run_id}-{len(chosen)}") if pages > 1 else 1
    ids = chosen[(page - 1) * _ROWS_PER_PAGE : page * _ROWS_PER_PAGE].tolist()
    columns = {
        "id": ids,
        t("Token"): [visible(vocabulary.tokens[id_], spaces=True) for id_ in ids],
        t("Text"): [visible(vocabulary.texts[id_], spaces=True) for id_ in ids],
        t("Script"): [t(vocabulary.scripts[id_]) for id_ in ids],
        t("Length"): vocabulary.lengths[ids].tolist(),
    }
    if usage:
        columns[t("Frequency")] = [usage.frequencies[id_] for id_ in ids]
    table.dataframe(columns, hide_index=True, height=320, alt=t("Vocabulary"))


def _filters(vocabulary: Vocabulary, usage: Usage | None, run_id: str) -> np.ndarray | None:
    """Draw the filters, and return a mask of the tokens that pass them.

    It is None while a filter that is set lacks its counts.
    """
    oddities = {
        "partial": t("Not whole characters"),
        "crosses_words": t("Cut across words"),
        "unreachable": t("Can never be produced"),
    }
    present = {name: t(name) for name in vocabulary.by_script()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = st.text_input(t("Search"), live="150ms", placeholder=t("Text or id"), key="search")
        key = f"scripts-{run_id}-{language()}"
        scripts = st.multiselect(t("Script"), **choices(present), placeholder=t("Any"), key=key)
        shortest, longest = st.slider(
            t("Length"), 1, 16, (1, 16), key="lengths", help=t("16 stands for 16 or more.")
        )
        least = st.number_input(t("Seen at least"), 0, key="least", width=130)
        most = st.number_input(
            t("At most"), 0, value=None, key="at-most", width=130, placeholder=t("Any")
        )
    label = t("Only those that are")
    odd = st.pills(label, **choices(oddities), key="odd", label_visibility="collapsed", wrap=True)
    lengths = vocabulary.lengths.clip(1, 16)
    keep = (shortest <= lengths) & (lengths <= longest)
    if usage:
        frequencies = np.array(usage.frequencies)
        keep &= frequencies >= least
        if most is not None:
            keep &= frequencies <= most
        if odd == "crosses_words":
            keep &= np.isin(np.arange(len(keep)), usage.crossing)
    elif least or most is not None or odd == "crosses_words":
        return None
    if query:
        keep &= vocabulary.matching(query)
    if scripts:
        keep &= np.isin(vocabulary.scripts, scripts)
    if odd in ("partial", "unreachable"):
        with st.spinner(t("Reading")):
            keep &= getattr(vocabulary, odd)
    return keep
