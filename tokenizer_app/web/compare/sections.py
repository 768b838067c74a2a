"""The sections of a comparison."""

from dataclasses import dataclass, replace
from functools import cached_property

import streamlit as st

from tokenizer_app.view import comparison_charts, markup, report, tables
from tokenizer_app.view.figures import QUALITY_HELP, Row
from tokenizer_app.view.translation import t
from tokenizer_app.web import kept, session
from tokenizer_app.web.compare import evaluation, sentence
from tokenizer_app.web.parts import elements, job_progress, model_form, run_picker, train_controls
from tokenizer_app.web.session import NamedRun
from tokenizer_core.analysis import findings, ranking
from tokenizer_core.analysis.cost import BYTES_PER_PARAMETER
from tokenizer_core.analysis.decision import decision, picked
from tokenizer_core.analysis.disagreement import SAMPLED_SENTENCES
from tokenizer_core.analysis.table import MeasuredTokenizer, rows_of
from tokenizer_core.base.errors import say
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.trainer import sample_note
from tokenizer_core.workspace.jobs.measuring import EstimateJob
from tokenizer_core.workspace.store import runs
from tokenizer_core.workspace.store.corpora import StoredCorpus
from tokenizer_core.workspace.store.runs import RunResult


@dataclass(frozen=True)
class Compared:
    """The chosen runs of a corpus, and the result of each."""

    corpus: StoredCorpus
    runs: list[NamedRun]
    results: list[RunResult]

    @cached_property
    def entries(self) -> list[MeasuredTokenizer]:
        pairs = zip(self.runs, self.results, strict=True)
        return [
            MeasuredTokenizer(run.name, run.stored.kind, run.stored.vocab_size, result.measurement)
            for run, result in pairs
        ]

    @cached_property
    def rows(self) -> list[Row]:
        return [*rows_of(self.entries, model_form.current())]

    @property
    def colors(self) -> list[str]:
        return [run.color for run in self.runs]

    @property
    def warnings(self) -> list[str]:
        samples = [
            say("{names}: {reason}", names=run.name, reason=sample_note(o.sampled, o.characters))
            for run in self.runs
            if (o := run.stored.origin) and o.sampled and not run.is_brought
        ]
        found = findings.warnings(self.entries, self.results[0].overlap)
        return [*run_picker.faults_of(self.runs), *map(t, found + samples)]

    @property
    def is_tested(self) -> bool:
        return self.results[0].measurement.documents > 0

    @property
    def test_id(self) -> str:
        """The id of the corpus that holds the test text."""
        return self.corpus.test or self.corpus.id

    @property
    def tokenizers(self) -> list[Tokenizer]:
        return [run.tokenizer for run in self.runs]


def verdict(compared: Compared) -> None:
    elements.callout("info", *map(t, decision(compared.entries, model_form.current())))
    elements.callout("warning", *compared.warnings)


def measured_charts(compared: Compared) -> None:
    elements.caption(evaluation.describe(compared.corpus, compared.results[0]))
    found = " ".join(map(t, findings.findings(compared.entries)))
    st.html(markup.tag("p", "", found))
    dark = st.context.theme.type == "dark"
    elements.side_by_side(
        comparison_charts.compression(compared.rows, compared.colors, dark),
        comparison_charts.out_of_vocabulary(compared.rows, compared.colors),
    )


def cost_charts(compared: Compared, is_chinese: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model_form.draw()
        precisions = {name: name for name in BYTES_PER_PARAMETER}
        precision = kept.control(
            st.segmented_control,
            t("Precision"),
            "precision",
            report.USUAL_PRECISION,
            precisions,
            required=True,
        )
    columns = st.columns(2 if compared.is_tested else 1, border=True)
    with columns[0]:
        elements.chart(comparison_charts.embeddings(compared.rows, compared.colors, precision))
    if compared.is_tested:
        with columns[1]:
            _quality(compared)
        if is_chinese:
            _offer_word_guided(compared)


def _quality(compared: Compared) -> None:
    pairs = zip(compared.runs, compared.results, strict=True)
    waiting = tuple(run.id for run, result in pairs if not result.estimated)
    if not waiting and not ranking.are_alike(compared.entries):
        waiting = tuple(run.id for run in compared.runs)
    if waiting:
        st.subheader(t("Quality against cost"), anchor=False)
        chosen = session.evaluation_set(compared.corpus)
        job_progress.ensure(EstimateJob(corpus=chosen.corpus, runs=waiting, evaluation_set=chosen))
    elif chart := comparison_charts.quality_against_cost(
        compared.entries, compared.colors, model_form.current()
    ):
        elements.chart(chart)
    else:
        st.write(t("None of these keeps the text exactly, so there is no quality estimate."))
    elements.caption(t(QUALITY_HELP))


def _offer_word_guided(compared: Compared) -> None:
    """If no run is word-guided yet, offer to train the same sizes and options that way."""
    trained = [run for run in session.comparable_runs(compared.corpus) if not run.is_brought]
    plain = {run.stored.kind: run for run in trained if "word_guided" in run.options}
    if not plain or any(run.options.get("word_guided") for run in trained):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(t("Add the word-guided variants"), icon=":material/add:"):
            with elements.showing_errors():
                for kind, run in plain.items():
                    options = runs.options_of(session.workspace(), run.stored)
                    guided = replace(options, word_guided=True, parity=())
                    train_controls.start(compared.corpus, [kind], guided, confirm=False)
                st.rerun()
        st.caption(t(train_controls.WORD_GUIDED_HELP))


def table_section(compared: Compared) -> None:
    figures, costs = st.tabs([t("Metrics"), t("Cost for your model")])
    figures.html(tables.metrics(compared.rows, compared.colors))
    costs.html(tables.costs(compared.rows, compared.colors))
    # The report is built outside the session, so all that it needs from there is read now.
    tokenizers = compared.tokenizers
    warnings = compared.warnings
    model = model_form.current()
    test = sentence.sample_of_test(session.workspace(), compared.test_id)
    typed = sentence.latest()
    precision = kept.get("precision", report.USUAL_PRECISION)

    def build() -> bytes:
        return report.of_comparison(
            compared.entries,
            tokenizers,
            compared.colors,
            warnings,
            model,
            typed,
            test,
            precision,
        )

    elements.download_buttons("comparison", "tokenizers", compared.rows, build)


def disagreement_section(compared: Compared) -> None:
    sentences = sentence.disputed(compared.test_id, compared.runs)[: sentence.MOST_DISPUTED]
    if not sentences:
        elements.caption(t("No test sentence was found that they cut differently."))
        return
    elements.caption(t("From up to {count:,} sentences of the test text.", count=SAMPLED_SENTENCES))
    for text in sentences:
        st.html(sentence.rows(text, compared.runs))


def choice(compared: Compared) -> None:
    pick = picked(compared.entries, model_form.current())
    advised = compared.runs[compared.entries.index(pick)].id if pick else None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = run_picker.one(compared.runs, t("Tokenizer"), advised=advised)
        if st.button(t("Export it"), type="primary", icon=":material/download:"):
            run_picker.export(run.id)
