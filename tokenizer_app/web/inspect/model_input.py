"""Inspect: what a model receives."""

import re
from collections.abc import Sequence

import streamlit as st

from tokenizer_app.view import inspection, markup
from tokenizer_app.view.translation import t
from tokenizer_app.web import kept
from tokenizer_app.web.parts import elements
from tokenizer_app.web.session import NamedRun
from tokenizer_core.analysis.inspection.model_input import (
    InputSettings,
    model_input,
    padding_token,
    stages,
)
from tokenizer_core.reading.strings import SURROGATE

_MAX_ROWS = 16
_PAIR = re.compile(r" ?\|\|\| ?")
_EXAMPLE = "我爱北京天安门\n今天天气很好。 ||| Nice weather."


def draw(run: NamedRun) -> None:
    tokenizer = run.tokenizer
    label = t("A sentence a line; write a pair as first ||| second")
    typed = kept.control(st.text_area, label, "batch", _EXAMPLE, max_chars=4000)
    given = [line for line in SURROGATE.sub("", typed or "").split("\n") if line.strip()]
    batch = [_PAIR.split(line, 1) for line in given[:_MAX_ROWS]]
    if len(given) > _MAX_ROWS:
        left_out = t(
            "Only the first {shown} of these {count} lines are shown.",
            shown=_MAX_ROWS,
            count=len(given),
        )
        elements.callout("warning", left_out)
    settings = _settings()
    with elements.showing_errors():
        for row in model_input(tokenizer, batch, settings):
            st.html(inspection.batch_row(row))
    if settings.padding and "pad" not in tokenizer.special_tokens:
        filler = padding_token(tokenizer)
        elements.caption(
            t("It has no pad token, so padding uses {token}, as is the custom.", token=filler)
            if filler
            else t("It has no token to pad with.")
        )
    if not tokenizer.definition.model.is_wordpiece:
        elements.caption(
            t("transformers returns token types only to models that use them, such as BERT.")
        )

    left, right = st.columns([3, 2], gap="large")
    with left:
        st.subheader(t("The stages of the first sentence"), anchor=False)
        found = stages(tokenizer, batch[0][0] if batch else "", not settings.split_special_tokens)
        lines: dict[str, Sequence[object]] = {
            t("Normalised"): [found.normalized],
            t("Pre-split"): found.pre_split,
            t("tokens"): found.tokens,
            "ids": found.ids,
        }
        rows = [(name, inspection.chips(values)) for name, values in lines.items()]
        st.html(markup.table([], rows, "tl-stages"))
    with right, elements.showing_errors():
        st.subheader(t("Ids back to text"), anchor=False)
        example = " ".join(map(str, found.ids))
        typed = st.text_input("ids", placeholder=example, label_visibility="collapsed", key="ids")
        ids = [int(number) for number in re.findall(r"-?[0-9]{1,12}", typed or example)]
        decoded = markup.tag("p", "", tokenizer.decode(ids))
        st.html(markup.tag("div", "tl-preview tl-decoded", decoded))


def _settings() -> InputSettings:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        names = {
            "longest": t("To the longest"),
            "max_length": t("To the maximum"),
            "none": t("None"),
        }
        padding = kept.control(st.selectbox, t("Padding"), "padding", "longest", names, width=180)
        most = st.number_input(
            t("Maximum length"), 1, 512, None, placeholder=t("No truncation"), key="most", width=200
        )
        special = st.toggle(t("Add special tokens"), True, key="add-special")
        read = st.toggle(t("Read special tokens in the text"), True, key="read-special")
    return InputSettings(special, padding != "none", most, padding == "max_length", not read)
