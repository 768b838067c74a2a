"""The Compare page: the test text, the pick, the charts, and the details."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from tokenizer_app.view import charts, markup, report
from tokenizer_app.view.figures import QUALITY_HELP, Row
from tokenizer_app.view.translation import t
from tokenizer_app.web import (
    checking,
    choices,
    elements,
    forms,
    job_progress,
    run_controls,
    sentences,
    session,
    sources,
)
from tokenizer_app.web.choices import Choice
from tokenizer_app.web.session import NamedRun
from tokenizer_app.workspace import corpora, runs
from tokenizer_app.workspace.corpora import Reading, StoredCorpus
from tokenizer_app.workspace.runs import RunResult
from tokenizer_app.workspace.training_jobs import EstimateJob, MeasureJob
from tokenizer_core.base.errors import say
from tokenizer_core.corpus.documents import first_of
from tokenizer_core.corpus.file_splits import LINES
from tokenizer_core.evaluation import ranking
from tokenizer_core.evaluation.advice import Advice, advise, findings, is_chinese
from tokenizer_core.evaluation.advice import warnings as warnings_of
from tokenizer_core.evaluation.comparison import said_of
from tokenizer_core.evaluation.cost import BYTES_PER_PARAMETER
from tokenizer_core.evaluation.metrics import gold_text
from tokenizer_core.evaluation.ranking import MeasuredTokenizer, rows_of
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.trainer import sample_note

_TRIED_CHARACTERS = 50_000
_PRECISION = Choice("precision", report.USUAL_PRECISION)


def test_text_button(corpus: StoredCorpus) -> None:
    labels = {
        "test": (
            t("Your own test file"),
            t("Text from another source gives a sterner, fairer test."),
        ),
        "gold": (t("A gold file for word F1"), t("A sentence a line, with spaces between words.")),
    }
    with st.popover(t("Test text"), icon=":material/fact_check:", key="test-text"):
        for role, (label, about) in labels.items():
            if name := _corpus_name(getattr(corpus, role)):
                elements.caption(t("{names}: {reason}", names=label, reason=name))
                st.button(
                    t("Stop using it"),
                    key=f"drop-{role}",
                    on_click=_set_test_file,
                    args=(corpus, role, None),
                )
            else:
                take = partial(_add_test_file, corpus, role)
                elements.uploader(label, f"{role}-{corpus.id}", take, help=about)


def _add_test_file(corpus: StoredCorpus, role: str, files: list[UploadedFile]) -> None:
    """The start of the file is read at once, so that an unusable file changes nothing."""
    workspace = session.workspace()
    options = LINES if role == "gold" else corpus.options.for_test_text()
    added = corpora.add(workspace, elements.store_uploads(files), options, role=role)
    start = first_of(corpora.source_of(workspace, added), _TRIED_CHARACTERS)
    if role == "gold":
        gold_text(start)
    _set_test_file(corpus, role, added.id)


def _set_test_file(corpus: StoredCorpus, role: str, chosen: str | None) -> None:
    changed = replace(corpus, gold=chosen) if role == "gold" else replace(corpus, test=chosen)
    corpora.save(session.workspace(), changed)


def _corpus_name(corpus_id: str | None) -> str | None:
    corpus = corpora.get(session.workspace(), corpus_id) if corpus_id else None
    return corpus.name if corpus else None


def results(corpus: StoredCorpus, compared: list[NamedRun]) -> list[RunResult] | None:
    """Return each run's result. While any is missing, show the job that measures it instead."""
    measured_on = sources.evaluation_set(corpus)
    found = {run.id: runs.result_of(session.workspace(), run.id, measured_on) for run in compared}
    if missing := tuple(id_ for id_, result in found.items() if result is None):
        job_progress.ensure(MeasureJob(corpus=corpus.id, runs=missing, evaluation_set=measured_on))
        return None
    return [result for result in found.values() if result]


@dataclass(frozen=True)
class Compared:
    """The chosen runs of a corpus, and the result of each."""

    corpus: StoredCorpus
    reading: Reading
    runs: list[NamedRun]
    results: list[RunResult]

    @cached_property
    def entries(self) -> list[MeasuredTokenizer]:
        return [run.measured(result) for run, result in zip(self.runs, self.results, strict=True)]

    @cached_property
    def advice(self) -> Advice:
        return advise(self.entries, choices.MODEL.get(), is_chinese(self.test))

    @property
    def test(self) -> list[str]:
        return sentences.test_sample(session.workspace(), self.test_id)

    @property
    def to_estimate(self) -> tuple[str, ...]:
        """The runs that lack a quality estimate, or all if theirs learned from different text."""
        pairs = zip(self.runs, self.results, strict=True)
        waiting = tuple(run.id for run, result in pairs if not result.estimated)
        if waiting or ranking.are_alike(self.entries):
            return waiting
        return tuple(run.id for run in self.runs)

    @cached_property
    def rows(self) -> list[Row]:
        return [*rows_of(self.entries, choices.MODEL.get())]

    @property
    def colors(self) -> list[str]:
        return [run.color for run in self.runs]

    @property
    def warnings(self) -> list[str]:
        samples = [
            say("{names}: {reason}", names=run.name, reason=sample_note(o.sampled, o.characters))
            for run in self.runs
            if (o := run.stored.provenance) and o.sampled and not run.is_pretrained
        ]
        trained = [run for run in self.runs if run.stored.provenance and not run.is_pretrained]
        samples += said_of((run.name, note) for run in trained for note in run.stored.notes)
        found = warnings_of(self.entries, self.results[0].overlap)
        return [*run_controls.faults_of(self.runs), *map(t, found + samples)]

    @property
    def is_tested(self) -> bool:
        return self.results[0].measurement.documents > 0

    @property
    def has_sources(self) -> bool:
        return all("sources" in row for row in self.rows)

    @property
    def test_id(self) -> str:
        """The id of the corpus that holds the test text."""
        return self.corpus.test or self.corpus.id

    @property
    def tokenizers(self) -> list[Tokenizer]:
        return [run.tokenizer for run in self.runs]


def answer(compared: Compared) -> None:
    """The pick in one line, with the button that exports that very run."""
    found = compared.advice
    model = choices.MODEL.get()
    # With too little test text for a pick, the headline names the cheapest.
    rivals = compared.entries if len(compared.runs) == 1 else ranking.contenders(compared.entries)
    entry = found.pick or min(
        rivals, key=lambda e: ranking.compute_of(e, model).value, default=None
    )
    run = compared.runs[compared.entries.index(entry)] if entry else None
    others = [*findings(compared.entries), say("Nothing was measured, so there is no pick.")]
    with elements.answer(t(found.headline or others[0])):
        if run and elements.export_button(t("Export it")):
            run_controls.go_to_export(run.id)
        if run is None:
            elements.link("export", t("Choose one to export"))
    is_large = not ranking.is_rough(round(0.9 * compared.reading.profile.characters))
    if is_large and compared.is_tested and compared.to_estimate:
        elements.caption(t("Quality is still being estimated, which may change the pick."))
    elif found.offers_word_guided:
        _offer_word_guided(compared, t("On Chinese, word-guided training may give a better model."))
    elements.callout("warning", *compared.warnings)


def _offer_word_guided(compared: Compared, reason: str) -> None:
    """Offer to train the same sizes and options that way. Such runs that exist are shown again."""
    size = (compared.advice.pick or compared.entries[0]).vocab_size
    trained = [run for run in compared.runs if not run.is_pretrained]
    trained.sort(key=lambda run: -abs(run.stored.vocab_size - size))  # The last of a kind is taken.
    if not (plain := {run.stored.kind: run for run in trained if "word_guided" in run.options}):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(t("Add the word-guided variants"), icon=":material/add:"):
            with elements.showing_errors():
                for kind, run in plain.items():
                    options = runs.recipe_of(session.workspace(), run.stored)
                    guided = replace(options, word_guided=True, parity=())
                    forms.start_training(compared.corpus, [kind], guided, follows_advice=True)
                st.rerun()
        st.caption(reason)


def main_charts(compared: Compared) -> None:
    rows, colors = compared.rows, compared.colors
    embeddings = charts.embeddings(rows, colors, _PRECISION.get())
    if not compared.is_tested:
        elements.side_by_side(embeddings)
        return
    compression = charts.compression(rows, colors, st.context.theme.type == "dark")
    elements.side_by_side(compression, charts.out_of_vocabulary(rows, colors), embeddings)
    measured_on = _describe_test_text(compared.corpus, compared.results[0])
    elements.paragraph(*map(t, findings(compared.entries)), measured_on)


def _describe_test_text(corpus: StoredCorpus, result: RunResult) -> str:
    count = sum(result.measurement.characters)
    if name := _corpus_name(corpus.test):
        reading = corpora.reading_of(session.workspace(), corpus.test or "")
        lines = [t("Measured on {count:,} characters of {file}.", count=count, file=name)]
        if fields := [
            name for file in (reading.report.files if reading else ()) for name in file.fields
        ]:
            lines.append(t("Text taken from: {fields}", fields=", ".join(dict.fromkeys(fields))))
        return " ".join(lines)
    return t("Measured on {count:,} characters that were held out from training.", count=count)


def details(compared: Compared) -> None:
    is_tested = compared.is_tested
    sections = {
        t("Why"): _reasons if is_tested else None,
        t("Metrics"): _metrics,
        t("Your model"): _costs,
        t("By source"): _sources if compared.has_sources else None,
        t("Lengths"): _lengths,
        t("Out of vocabulary"): _oov_units if is_tested else None,
        t("Where they disagree"): _disagreement if is_tested and compared.runs[1:] else None,
    }
    shown = {title: draw for title, draw in sections.items() if draw}
    tabs = st.tabs(list(shown), key="tab", on_change="rerun")
    for tab, draw in zip(tabs, shown.values(), strict=True):
        if tab.open or draw not in (_lengths, _disagreement):  # Those two take time.
            with tab:
                draw(compared)
    _downloads(compared)


def _reasons(compared: Compared) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        elements.bullets(*map(t, compared.advice.reasons))
        elements.caption(t(QUALITY_HELP))
        is_plain = not any(entry.word_guided for entry in compared.entries)
        if is_plain and is_chinese(compared.test) and not compared.advice.offers_word_guided:
            _offer_word_guided(compared, t(forms.WORD_GUIDED_HELP))
    with right:
        _quality_chart(compared)


def _quality_chart(compared: Compared) -> None:
    if waiting := compared.to_estimate:
        st.subheader(t("Quality against cost"), anchor=False)
        chosen = sources.evaluation_set(compared.corpus)
        job_progress.ensure(EstimateJob(corpus=chosen.corpus, runs=waiting, evaluation_set=chosen))
    elif chart := charts.quality_against_cost(
        compared.entries, compared.colors, choices.MODEL.get()
    ):
        elements.chart(chart)
    else:
        st.write(t("None of these keeps the text exactly, so there is no quality estimate."))


def _metrics(compared: Compared) -> None:
    st.html(markup.metrics_table(compared.rows, compared.colors))


def _costs(compared: Compared) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        forms.model_form()
        precisions = {name: name for name in BYTES_PER_PARAMETER}
        _PRECISION.draw(st.segmented_control, t("Precision"), precisions, required=True)
    st.html(markup.costs_table(compared.rows, compared.colors))


def _sources(compared: Compared) -> None:
    elements.chart(charts.by_source(compared.rows, compared.colors))
    st.html(markup.sources_table(compared.rows, compared.colors))


def _lengths(compared: Compared) -> None:
    checking.lengths_section(compared.corpus, compared.runs, choices.MODEL.get().context)


def _oov_units(compared: Compared) -> None:
    st.html(markup.oov_units_table(compared.entries, compared.colors))


def _disagreement(compared: Compared) -> None:
    sentences.disagreement_section(compared.runs, compared.test_id)


def _downloads(compared: Compared) -> None:
    # The report is built outside the session, so all that it needs from there is read now.
    shown = (compared.entries, compared.tokenizers, compared.colors, compared.warnings)
    model = choices.MODEL.get()
    test = compared.test
    precision = _PRECISION.get()
    # Typing reruns only the sentence's fragment, so the sentence is read when the report is built.
    sentence = sentences.sentence_choice(compared.runs, compared.corpus, compared.reading).getter()

    def build() -> bytes:
        return report.of_comparison(*shown, model, [sentence()], test, precision)

    elements.download_buttons("comparison", "tokenizers", compared.rows, build)
