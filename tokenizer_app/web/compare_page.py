"""The Compare page: the test text, a sentence to try, the figures, and the run to export."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from tokenizer_app.view import charts, markup, report
from tokenizer_app.view.figures import QUALITY_HELP, Row
from tokenizer_app.view.markup import ColoredTokenizer, Html
from tokenizer_app.view.translation import t
from tokenizer_app.web import (
    checking,
    choices,
    elements,
    forms,
    job_progress,
    run_controls,
    session,
    sources,
)
from tokenizer_app.web.choices import Choice
from tokenizer_app.web.session import NamedRun
from tokenizer_app.workspace import corpora, runs
from tokenizer_app.workspace.corpora import Reading, StoredCorpus, StoredDocuments
from tokenizer_app.workspace.home import Workspace
from tokenizer_app.workspace.runs import RunResult
from tokenizer_app.workspace.training_jobs import EstimateJob, MeasureJob
from tokenizer_core.base.errors import Message, say
from tokenizer_core.corpus.documents import first_of
from tokenizer_core.corpus.file_splits import LINES
from tokenizer_core.corpus.holdout import TEST_BYTES
from tokenizer_core.corpus.sampling import Sample
from tokenizer_core.evaluation import advice, ranking
from tokenizer_core.evaluation.advice import decision, picked
from tokenizer_core.evaluation.comparison import SAMPLED_SENTENCES, most_disputed, said_of
from tokenizer_core.evaluation.cost import BYTES_PER_PARAMETER
from tokenizer_core.evaluation.metrics import gold_text
from tokenizer_core.evaluation.ranking import MeasuredTokenizer, rows_of
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.trainer import sample_note

_MAX_CHARACTERS = 500
_MOST_DISPUTED = 3
_OWN_SENTENCES = 30
_TRIED_CHARACTERS = 50_000
_PRECISION = Choice("precision", report.USUAL_PRECISION)
_CHINESE = {
    "我爱北京天安门": None,
    "南京市长江大桥": None,
    "研究生命科学": None,
    "这家店真是YYDS，甜品绝绝子": say("New slang"),
    "白日依山尽，黄河入海流。": say("Verse"),
    "我用Python训练了一个tokenizer，效果not bad": say("Chinese and English"),
    "for i in range(10):\tprint(i ** 2)  # 平方": say("Code"),
    "今天好开心😀🎉 给你点赞👍🏽": say("Emoji"),
}
_LATIN = {
    "Unbelievably, the tokenizers disagreed again.": say("Long words"),
    "It rose 12.5% to $1,048,576 in 2025.": say("Numbers"),
    "for i in range(10):\tprint(i ** 2)  # squares": say("Code"),
    "What a day 😀🎉 well done 👍🏽": say("Emoji"),
}
_ANY_SCRIPT = {"12.5% · 1,048,576 · 2025-03-14": say("Numbers"), "😀🎉 👍🏽": say("Emoji")}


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


@elements.fragment
def sentence_section(
    compared: list[NamedRun], corpus: StoredCorpus | None, reading: Reading | None
) -> None:
    sentence = _sentence_choice(compared, corpus, reading)
    own = _own_sentences(compared, corpus)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(key="sentence-input"):
            text = sentence.draw(
                st.text_input,
                t("Test sentence"),
                live="30ms",
                max_chars=_MAX_CHARACTERS,
                placeholder=t("Type a sentence"),
                label_visibility="collapsed",
            )
        if len(own) > 1:
            about = t("A held-out sentence of your corpus that they tokenize differently.")
            st.button(t("Another sentence"), help=about, on_click=_next_of, args=(own, sentence))
        with_ids = Choice("with-ids", False).draw(st.toggle, t("Show ids"))
    choices.control(
        st.pills,
        t("Examples"),
        "example",
        None,
        lambda example: sentence.set(example or sentence.get()),
        {text: t(label) if label else text for text, label in _examples(reading).items()},
        wrap=True,
        label_visibility="collapsed",
    )
    if text:
        with st.container(key="sentence-rows"):
            st.html(_token_rows(text, compared, with_ids) + markup.token_legend())
    else:
        elements.caption(t("Type a sentence, or pick an example."))


def _sentence_choice(
    compared: list[NamedRun], corpus: StoredCorpus | None, reading: Reading | None
) -> Choice:
    """The default is a held-out sentence that the runs tokenize differently, or else an example."""
    default = [*_own_sentences(compared, corpus), *_examples(reading)][0]
    return Choice("sentence", default, of=corpus.id if corpus else None)


def _own_sentences(compared: list[NamedRun], corpus: StoredCorpus | None) -> list[str]:
    """The most disputed sentences come last, because the page shows them further down."""
    found = _disputed(corpus.id, compared) if corpus else []
    return [*found[_MOST_DISPUTED:], *found[:_MOST_DISPUTED]]


def _next_of(own: list[str], sentence: Choice) -> None:
    now = sentence.get()
    sentence.set(own[(own.index(now) + 1) % len(own) if now in own else 0])


def _examples(reading: Reading | None) -> Mapping[str, Message | None]:
    if reading is None or _is_chinese(reading):
        return _CHINESE
    return _LATIN if reading.profile.scripts.get("Latin", 0) > 0.2 else _ANY_SCRIPT


def _is_chinese(reading: Reading) -> bool:
    """Japanese text has Han characters too, so they must outnumber the hiragana."""
    scripts = reading.profile.scripts
    return scripts.get("Han", 0) > max(0.2, scripts.get("Hiragana", 0))


def _disputed(corpus_id: str, compared: list[NamedRun]) -> list[str]:
    """The test sentences that the runs tokenize differently, the most different first."""
    tokenizers = [run.tokenizer for run in compared]
    return _cached_disputed(
        session.workspace(), corpus_id, [run.id for run in compared], tokenizers
    )


@st.cache_data(max_entries=64, ttl="30m", show_spinner=False)
def _cached_disputed(
    workspace: Workspace, corpus_id: str, run_ids: list[str], _tokenizers: list[Tokenizer]
) -> list[str]:
    return most_disputed(_tokenizers, _test_sample(workspace, corpus_id), _OWN_SENTENCES)


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def _test_sample(workspace: Workspace, corpus_id: str) -> list[str]:
    """All of the held-out text, or documents from all over a longer test file."""
    test = StoredDocuments(workspace, corpus_id, "test")
    return Sample(TEST_BYTES).filled_from(test.batches()).documents()


def _token_rows(text: str, compared: list[NamedRun], with_ids: bool = False) -> Html:
    tokenizers = [ColoredTokenizer(run.name, run.color, run.tokenizer) for run in compared]
    return markup.token_rows(text, tokenizers, with_ids)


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
        return [*rows_of(self.entries, forms.MODEL.get())]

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
        found = advice.warnings(self.entries, self.results[0].overlap)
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


def verdict(compared: Compared) -> None:
    elements.callout("info", *map(t, decision(compared.entries, forms.MODEL.get())))
    elements.callout("warning", *compared.warnings)


def measured_charts(compared: Compared) -> None:
    elements.caption(_describe_test_text(compared.corpus, compared.results[0]))
    found = " ".join(map(t, advice.findings(compared.entries)))
    st.html(markup.tag("p", "", found))
    dark = st.context.theme.type == "dark"
    elements.side_by_side(
        charts.compression(compared.rows, compared.colors, dark),
        charts.out_of_vocabulary(compared.rows, compared.colors),
    )
    if compared.has_sources:
        with st.container(border=True):
            elements.chart(charts.by_source(compared.rows, compared.colors))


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


def cost_charts(compared: Compared, reading: Reading) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        forms.model_form()
        precisions = {name: name for name in BYTES_PER_PARAMETER}
        precision = _PRECISION.draw(st.segmented_control, t("Precision"), precisions, required=True)
    columns = st.columns(2 if compared.is_tested else 1, border=True)
    with columns[0]:
        elements.chart(charts.embeddings(compared.rows, compared.colors, precision))
    if compared.is_tested:
        with columns[1]:
            _quality_chart(compared)
        if _is_chinese(reading):
            _offer_word_guided(compared)


def _quality_chart(compared: Compared) -> None:
    pairs = zip(compared.runs, compared.results, strict=True)
    waiting = tuple(run.id for run, result in pairs if not result.estimated)
    if not waiting and not ranking.are_alike(compared.entries):
        waiting = tuple(run.id for run in compared.runs)
    if waiting:
        st.subheader(t("Quality against cost"), anchor=False)
        chosen = sources.evaluation_set(compared.corpus)
        job_progress.ensure(EstimateJob(corpus=chosen.corpus, runs=waiting, evaluation_set=chosen))
    elif chart := charts.quality_against_cost(compared.entries, compared.colors, forms.MODEL.get()):
        elements.chart(chart)
    else:
        st.write(t("None of these keeps the text exactly, so there is no quality estimate."))
    elements.caption(t(QUALITY_HELP))


def _offer_word_guided(compared: Compared) -> None:
    """If no run is word-guided yet, offer to train the same sizes and options that way."""
    trained = [run for run in session.comparable_runs(compared.corpus) if not run.is_pretrained]
    plain = {run.stored.kind: run for run in trained if "word_guided" in run.options}
    if not plain or any(run.options.get("word_guided") for run in trained):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(t("Add the word-guided variants"), icon=":material/add:"):
            with elements.showing_errors():
                for kind, run in plain.items():
                    options = runs.recipe_of(session.workspace(), run.stored)
                    guided = replace(options, word_guided=True, parity=())
                    forms.start_training(compared.corpus, [kind], guided, confirm=False)
                st.rerun()
        st.caption(t(forms.WORD_GUIDED_HELP))


def table_section(compared: Compared, reading: Reading) -> None:
    titles = [t("Metrics"), t("Cost for your model"), *[t("By source")] * compared.has_sources]
    figures, costs, *by_source, lengths = st.tabs(
        [*titles, t("Lengths")], key="tab", on_change="rerun"
    )
    if lengths.open:
        with lengths:
            checking.lengths_section(compared.corpus, compared.runs, forms.MODEL.get().context)
    for tab in by_source:
        tab.html(markup.sources_table(compared.rows, compared.colors))
    figures.html(markup.metrics_table(compared.rows, compared.colors))
    costs.html(markup.costs_table(compared.rows, compared.colors))
    # The report is built outside the session, so all that it needs from there is read now.
    tokenizers = compared.tokenizers
    warnings = compared.warnings
    model = forms.MODEL.get()
    test = _test_sample(session.workspace(), compared.test_id)
    # Typing reruns only the sentence's fragment, so the sentence is read when the report is built.
    sentence = _sentence_choice(compared.runs, compared.corpus, reading).getter()
    precision = _PRECISION.get()

    def build() -> bytes:
        return report.of_comparison(
            compared.entries,
            tokenizers,
            compared.colors,
            warnings,
            model,
            [sentence()],
            test,
            precision,
        )

    elements.download_buttons("comparison", "tokenizers", compared.rows, build)


def disagreement_section(compared: Compared) -> None:
    sentences = _disputed(compared.test_id, compared.runs)[:_MOST_DISPUTED]
    if not sentences:
        elements.caption(t("No test sentence was found that they tokenize differently."))
        return
    elements.caption(t("From up to {count:,} sentences of the test text.", count=SAMPLED_SENTENCES))
    for text in sentences:
        st.html(_token_rows(text, compared.runs))


def export_section(compared: Compared) -> None:
    pick = picked(compared.entries, forms.MODEL.get())
    advised = compared.runs[compared.entries.index(pick)].id if pick else None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = run_controls.pick_run(compared.runs, t("Tokenizer"), advised=advised)
        if st.button(t("Export it"), type="primary", icon=":material/download:"):
            run_controls.go_to_export(run.id)
