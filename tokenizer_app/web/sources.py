"""A corpus's sources on the pages: their shares, and the recipe that the corpus came with."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import choices, elements, session
from tokenizer_app.web.choices import Choice
from tokenizer_app.workspace import corpora, recipes
from tokenizer_app.workspace.corpora import SharePairs, StoredCorpus
from tokenizer_app.workspace.runs import EvaluationSet
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus.sources import fractions_of
from tokenizer_core.training.mixing import stretch_warning
from tokenizer_core.training.options import default_vocab_size
from tokenizer_core.training.recipe import Recipe

_parsed = lru_cache(maxsize=8)(recipes.parse_stored)


def recipe_of(corpus: StoredCorpus) -> Recipe | None:
    """The recipe that the corpus was added with. It has no sources of its own."""
    with suppress(FileNotFoundError, InputError):
        return _parsed(storage.read_bytes(corpora.recipe_path(session.workspace(), corpus.id)))
    return None


def shares_of(corpus: StoredCorpus) -> SharePairs:
    """The shares that training and the figures follow. There are none until one is set."""
    cells = _cells(corpus)
    if any(cell.get() != cell.default for cell in cells.values()):
        # Shares that are all 0 are an edit in progress, about which the Corpus page tells.
        is_usable = any(cell.get() for cell in cells.values())
        return tuple((name, cell.get()) for name, cell in cells.items()) if is_usable else ()
    recipe = recipe_of(corpus)
    return recipe.shares if recipe and cells else ()


def evaluation_set(corpus: StoredCorpus) -> EvaluationSet:
    """The text that the corpus's runs are measured on, and how its sources are weighed."""
    return EvaluationSet(corpus.id, corpus.test, corpus.gold, shares_of(corpus))


def _cells(corpus: StoredCorpus) -> dict[str, Choice]:
    """Each source's share as a percentage. It starts as the recipe has it, or else by its size."""
    sizes = corpora.source_sizes(session.workspace(), corpus.id)
    if not sizes:
        return {}
    recipe = recipe_of(corpus)
    given = dict(recipe.shares) if recipe else {}
    fractions = fractions_of({}, sizes)
    with suppress(InputError):  # Training names the cause.
        fractions = fractions_of(given, sizes)
    # A recipe with other shares starts the edits afresh.
    prefix = f"share-{storage.fingerprint(given)[:6]}"
    return {
        name: Choice(f"{prefix}-{name}", float(f"{100 * fraction:.3g}"), of=corpus.id)
        for name, fraction in fractions.items()
    }


def sources_section(corpus: StoredCorpus) -> None:
    """Draw the table of sources. A corpus that is one source has none."""
    if not (cells := _cells(corpus)):
        return
    sizes = corpora.source_sizes(session.workspace(), corpus.id)
    total = sum(sizes.values())
    resets = Choice("share-resets", 0, of=corpus.id, saved=False)
    st.subheader(t("Sources"), anchor=False)
    st.caption(
        t(
            "Edit a share to give a source more or less say in the vocabulary than its size does. "
            "No text is copied, and only the ratios count."
        )
    )
    fractions = fractions_of({}, sizes)
    with st.container(), elements.showing_errors():
        if not any(cell.get() for cell in cells.values()):
            raise InputError("Every share is 0, which leaves no text. Raise one.")
        fractions = fractions_of(dict(shares_of(corpus)), sizes)
    defaults = storage.fingerprint([cell.key for cell in cells.values()])
    percent: dict[str, Any] = {"format": "%.1f%%", "disabled": True}
    choices.table(
        f"sources-{corpus.id}-{defaults}-{resets.get()}",
        {
            "name": [*sizes],
            "characters": [*sizes.values()],
            "size": [100 * size / total for size in sizes.values()],
            "share": [*cells.values()],
            "trained": [100 * fraction for fraction in fractions.values()],
        },
        column_config={
            "name": st.column_config.TextColumn(t("Source"), disabled=True),
            "characters": st.column_config.NumberColumn(
                t("Characters"), format="localized", disabled=True
            ),
            "size": st.column_config.NumberColumn(t("Of the corpus"), **percent),
            "share": st.column_config.NumberColumn(
                t("Share"), min_value=0.0, max_value=1e6, required=True
            ),
            "trained": st.column_config.NumberColumn(t("In training"), **percent),
        },
        alt=t("Sources"),
    )
    size = default_vocab_size(total)
    stretched = (stretch_warning(name, sizes[name], total, fractions[name], size) for name in sizes)
    elements.callout("warning", *map(t, filter(None, stretched)))

    def reset() -> None:
        for cell in cells.values():
            cell.set(cell.default)
        resets.set(resets.get() + 1)  # The table keeps its edits until it has another key.

    if any(cell.get() != cell.default for cell in cells.values()):
        st.button(t("Reset the shares"), icon=":material/undo:", on_click=reset)
