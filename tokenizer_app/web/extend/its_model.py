"""The model behind a base: what its rows cost, and the commands that fit it to the result."""

import shlex
from collections.abc import Sequence

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import kept, session
from tokenizer_app.web.session import NamedRun
from tokenizer_core.adapting.embedding_table import EmbeddingTable
from tokenizer_core.analysis.cost import LIMITS
from tokenizer_core.workspace.jobs.provenance import model_of


def embeddings(base: NamedRun, known: EmbeddingTable | None) -> EmbeddingTable | None:
    """Those of the base's config.json, or else what the user says."""
    if known:
        return known
    st.caption(
        t("No config.json came with this tokenizer. Give its model's width to see the cost.")
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        width = kept.control(
            st.number_input,
            t("Hidden size"),
            f"width-{base.id}",
            None,
            min_value=1,
            max_value=LIMITS["hidden_size"],
            step=64,
            width=170,
        )
        tied = kept.control(st.toggle, t("Tied output layer"), f"tied-{base.id}", True)
    return EmbeddingTable(width, tied) if width else None


def commands(base: NamedRun, folder: str, adapts: bool) -> None:
    """`folder` is the unzipped tokenizer."""
    model = model_of(session.workspace(), base.stored) or "YOUR_MODEL"
    resized = f"{folder}-model"
    lines: list[Sequence[str]] = [
        ["toklab", "resize", model, "--tokenizer", folder, "--out", resized]
    ]
    if adapts:
        lines.append(["toklab", "adapt", resized, "YOUR_CORPUS", "--out", f"{folder}-adapted"])
    st.code("\n".join(map(shlex.join, lines)), language="bash", wrap_lines=True)
