"""Languages: labelling a corpus, weighting its languages, and training."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import streamlit as st

from tokenizer_app.samples import samples
from tokenizer_app.view import language_charts
from tokenizer_app.view.words import t
from tokenizer_app.web import corpus_input, reading_form, session, show, train_form
from tokenizer_core.corpus.languages import training_shares
from tokenizer_core.corpus.parallel import Parallel, complete_lines
from tokenizer_core.training.kinds import KINDS
from tokenizer_core.training.options import MAX_VOCAB_SIZE, TrainOptions, default_vocab_size
from tokenizer_core.workspace.corpora import StoredCorpus
from tokenizer_core.workspace.documents import Reading


def offer(corpus: StoredCorpus | None) -> None:
    """For a visitor whose corpus has no languages yet."""
    show.callout(
        "info",
        t(
            "To train for several languages, a corpus needs a file or folder for each, or a "
            "language field in its records."
        ),
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if st.button(
            t("Use the sample in ten languages"),
            type="primary",
            help=t(samples()["languages"].note),
        ):
            corpus_input.adopt_sample("languages")
            st.rerun()
        if corpus:
            field = st.text_input(t("Language field"), placeholder=t("Automatic"), width=180)
            if st.button(t("Read this corpus by language")):
                reading_form.apply(
                    corpus,
                    replace(corpus.options, by_language=True, language_field=field.strip() or None),
                )


def draw(corpus: StoredCorpus, reading: Reading, parallel: Parallel) -> None:
    sizes = reading.profile.languages
    left, right = st.columns([2, 3], gap="large")
    with left:
        temperature = st.slider(
            t("Temperature"),
            1.0,
            10.0,
            5.0,
            0.5,
            key="temperature",
            persist_state="session",
            help=t(
                "A language's weight follows its share to the power 1/T. At 1 the corpus is as it "
                "is."
            ),
        )
        with st.expander(t("Names and weights")):
            weights = _names_and_weights(corpus, sizes)
        with st.container(horizontal=True):
            labels = {name: session.kind_label(name) for name in KINDS if KINDS[name].learns}
            kind = st.selectbox(
                t("Kind"),
                list(labels),
                list(labels).index("bpe"),
                labels.__getitem__,
                key="fair-kind",
            )
            usual = default_vocab_size(reading.profile.characters)
            size = st.number_input(
                t("Vocabulary size"), 1, MAX_VOCAB_SIZE, usual, 1000, key=f"fair-size-{corpus.id}"
            )
        options = TrainOptions(vocab_size=size, language_weights=weights)
        with st.container(horizontal=True):
            if st.button(
                t("Train"),
                type="primary",
                icon=":material/play_arrow:",
                help=t("At this temperature, at 1, and halfway, to draw the curve."),
            ):
                for each in dict.fromkeys((1.0, (1 + temperature) / 2, temperature)):
                    train_form.start(corpus, [kind], replace(options, temperature=each))
            about = t(
                "Each merge goes to the language that is worst served. Every other line of the "
                "parallel text steers it; the rest measure it."
            )
            if "parity" in KINDS[kind].options and st.button(t("Train for parity"), help=about):
                half = tuple(
                    (name, tuple(lines[::2])) for name, lines in complete_lines(parallel).items()
                )
                train_form.start(corpus, [kind], TrainOptions(vocab_size=size, parity=half))
    with right:
        show.chart(
            language_charts.shares(
                training_shares(sizes, 1, {}), training_shares(sizes, temperature, dict(weights))
            )
        )


def _names_and_weights(
    corpus: StoredCorpus, sizes: dict[str, int]
) -> tuple[tuple[str, float], ...]:
    table: dict[str, list[Any]] = {
        "name": list(sizes),
        "characters": list(sizes.values()),
        "weight": [1.0] * len(sizes),
    }
    columns = {
        "name": st.column_config.TextColumn(t("Language"), required=True, max_chars=40),
        "characters": st.column_config.NumberColumn(t("Characters"), disabled=True),
        "weight": st.column_config.NumberColumn(
            t("Weight"), min_value=0.01, max_value=1000, required=True
        ),
    }
    edited = st.data_editor(
        table,
        column_config=columns,
        hide_index=True,
        key=f"languages-{corpus.id}",
        alt=t("Names and weights"),
    )
    renamed = {
        old: new.strip()
        for old, new in zip(sizes, edited["name"], strict=True)
        if new.strip() not in ("", old)
    }
    if st.button(
        t("Apply the new names"),
        disabled=not renamed,
        help=t("Languages that are given one name become one."),
    ):
        earlier = {
            source: renamed.get(name, name) for source, name in corpus.options.language_names
        }
        reading_form.apply(
            corpus, replace(corpus.options, language_names=tuple((renamed | earlier).items()))
        )
    return tuple(
        (name, weight) for name, weight in zip(sizes, edited["weight"], strict=True) if weight != 1
    )
