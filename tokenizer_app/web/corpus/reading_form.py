"""Overriding how a corpus is read, and cleaning it."""

from dataclasses import replace
from typing import Any

import streamlit as st

from tokenizer_app.view.translation import language, t
from tokenizer_app.web.parts import corpus_actions, elements
from tokenizer_core.base.errors import check_range
from tokenizer_core.corpus.cleaning import Cleaning
from tokenizer_core.corpus.options import ReadOptions
from tokenizer_core.reading.formats.registry import FORMAT_NAMES
from tokenizer_core.reading.report import ReadingReport
from tokenizer_core.reading.splits import ALL
from tokenizer_core.workspace.store.corpora import StoredCorpus

_LONGEST_LINE = 100_000
_ENCODINGS = ("utf-8", "gb18030", "big5", "utf-16", "shift_jis", "euc-kr", "cp1252", "cp1251")


def draw(corpus: StoredCorpus, report: ReadingReport) -> None:
    """`report` lists the fields to pick from. It may come from a reading that failed."""
    with st.form(f"reading-{corpus.id}", border=False), elements.showing_errors():
        options = _reading_controls(corpus, report)
        rules = _cleaning_controls(corpus)
        if st.form_submit_button(t("Read again with these options"), type="primary"):
            check_range("min-line-length", rules["min_line_length"], 0, _LONGEST_LINE)
            corpus_actions.read_again(corpus, replace(options, cleaning=Cleaning(**rules)))


def _reading_controls(corpus: StoredCorpus, report: ReadingReport) -> ReadOptions:
    now = corpus.options
    automatic = t("Automatic")
    found = [name for file in report.files for name in file.fields + file.other_fields]
    fields = dict.fromkeys([*found, *now.text_fields])
    encodings = list(dict.fromkeys([*_ENCODINGS, *filter(None, [now.encoding])]))
    splits = list(dict.fromkeys([*report.splits(), *filter(None, [now.split])]))
    has_splits = len(splits) > 1 or now.split is not None
    columns = st.columns(5 if has_splits else 4)
    text_fields = columns[0].multiselect(
        t("Text fields"),
        list(fields),
        list(now.text_fields),
        placeholder=automatic,
        key=f"fields-{corpus.id}",
        accept_new_options=True,
    )
    encoding = columns[1].selectbox(
        t("Encoding"),
        [automatic, *encodings],
        1 + encodings.index(now.encoding) if now.encoding else 0,
        key=f"encoding-{corpus.id}-{language()}",
        accept_new_options=True,
    )
    format_name = columns[2].selectbox(
        t("Format"),
        [automatic, *FORMAT_NAMES],
        1 + FORMAT_NAMES.index(now.format) if now.format else 0,
        key=f"format-{corpus.id}-{language()}",
    )
    units = {"auto": automatic, "line": t("Each line"), "file": t("Each file")}
    document = columns[3].selectbox(
        t("A document is"),
        **elements.choices(units),
        index=list(units).index(now.document),
        key=f"document-{corpus.id}-{language()}",
    )
    split = automatic
    if has_splits:
        splits = list(dict.fromkeys([*splits, ALL]))
        split = columns[4].selectbox(
            t("Dataset split"),
            [automatic, *splits],
            1 + splits.index(now.split) if now.split else 0,
            format_func=lambda name: t("All splits") if name == ALL else name,
            key=f"split-{corpus.id}-{language()}",
        )
    return replace(
        now,
        split=None if split == automatic else split,
        text_fields=tuple(text_fields),
        encoding=None if encoding == automatic else encoding,
        format=None if format_name == automatic else format_name,
        document=document,
    )


def _cleaning_controls(corpus: StoredCorpus) -> dict[str, Any]:
    now = corpus.options.cleaning
    chosen: dict[str, Any] = {}
    boxes = {
        "drop_containing": t("Drop lines that contain"),
        "drop_starting": t("Drop lines that start with"),
        "drop_matching": t("Drop lines that match a regular expression"),
    }
    for column, (name, label) in zip(st.columns(3), boxes.items(), strict=True):
        value = "\n".join(getattr(now, name))
        typed = column.text_area(
            label, value, key=f"{name}-{corpus.id}", placeholder=t("One a line")
        )
        # A rule's spaces count: " ad " must not drop "had made bread".
        chosen[name] = tuple(line for line in (typed or "").split("\n") if line.strip())
    switches = {
        "strip_markup": t("Strip HTML tags"),
        "drop_empty": t("Drop empty lines"),
        "drop_repeated": t("Drop repeated lines"),
        "normalize_whitespace": t("Normalise whitespace"),
    }
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        chosen["min_line_length"] = st.number_input(
            t("Shortest line kept (characters)"),
            value=now.min_line_length,
            key=f"min-line-{corpus.id}",
            width=230,
        )
        for name, label in switches.items():
            chosen[name] = st.checkbox(label, getattr(now, name), key=f"{name}-{corpus.id}")
    return chosen
