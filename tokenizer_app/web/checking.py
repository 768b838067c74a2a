"""The audit, the diff and the lengths, as the Inspect, Export and Compare pages show them."""

from dataclasses import replace

import streamlit as st

from tokenizer_app.view import checking, report
from tokenizer_app.view.markup import tag
from tokenizer_app.view.tokens import ColoredTokenizer, token_rows
from tokenizer_app.view.translation import t
from tokenizer_app.web import choices, elements, job_progress, run_controls, session
from tokenizer_app.web.choices import Choice
from tokenizer_app.web.sentences import test_sample
from tokenizer_app.web.session import NamedRun
from tokenizer_app.workspace import runs
from tokenizer_app.workspace.adapting_jobs import PruneJob
from tokenizer_app.workspace.checking_jobs import LEARNED_TEXT, AuditJob, LengthsJob, lengths_of
from tokenizer_app.workspace.corpora import AllDocuments, StoredCorpus
from tokenizer_app.workspace.extensions import PruningRequest
from tokenizer_app.workspace.home import Workspace
from tokenizer_core.adapting import pruning
from tokenizer_core.base.errors import say
from tokenizer_core.corpus.documents import first_of
from tokenizer_core.evaluation.checks import Finding, Verdict, gravest
from tokenizer_core.evaluation.difference import Diff, diff_of
from tokenizer_core.evaluation.lengths import MAX_LENGTH
from tokenizer_core.evaluation.vocabulary import Vocabulary

_DIFFED_BYTES = 1_000_000
_SHOWN_LINES = 4
_SHORTEST_RULE = 5
"""A shorter token also stands in lines that are sound."""


def _findings_of(run: NamedRun, corpus: StoredCorpus | None) -> list[Finding] | None:
    """While the run has no audit, show the job that makes it."""
    job = AuditJob(corpus=corpus.id if corpus else runs.PRETRAINED, run_id=run.id)
    if (findings := job.result(session.workspace())) is None:
        job_progress.ensure(job)
    return findings


def verdict_line(run: NamedRun, corpus: StoredCorpus | None) -> None:
    if (findings := _findings_of(run, corpus)) is None:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if gravest(each.status for each in findings) == Verdict.FAIL:
            st.html(checking.verdict(findings))
        else:
            st.html(tag("p", "tl-audit", checking.verdict_text(findings)))
        if st.button(t("See the audit"), type="tertiary", icon=":material/arrow_forward:"):
            choices.TOKENIZER.set(run.id)
            choices.VIEW.set("audit")
            st.switch_page("pages/inspect_tokenizer.py")


def audit_section(run: NamedRun, corpus: StoredCorpus | None) -> None:
    with st.container():
        findings = _findings_of(run, corpus)
    if findings is None:
        return
    vocabulary = run_controls.vocabulary_of(run)
    st.html(checking.verdict(findings))
    flagged = [id_ for each in findings if each.name in LEARNED_TEXT for id_ in each.ids]
    with st.container():
        if corpus and flagged:
            _remedies(run, corpus, flagged, _cleaning_rules(findings, vocabulary))
    in_order = sorted(findings, key=lambda each: -list(Verdict).index(each.status))
    st.html(tag("div", "", *(checking.finding(each, vocabulary) for each in in_order)))
    page = report.of_audit(run.name, findings, vocabulary)
    with st.container(horizontal=True, vertical_alignment="center"):
        elements.file_button(t("Report"), page, "audit.html", "text/html")
        st.caption(t("Personal data is masked in this report."))


def _cleaning_rules(findings: list[Finding], vocabulary: Vocabulary) -> list[str]:
    """Not every flagged token makes a rule: an address's domain stands in sound lines too."""
    flagged = (each.ids if each.name == "boilerplate" else each.leaks for each in findings)
    texts = {vocabulary.texts[id_].strip() for ids in flagged for id_ in ids}
    whole = [text for text in sorted(texts) if not any(text in other for other in texts - {text})]
    return [text for text in whole if len(text) >= _SHORTEST_RULE and "\n" not in text]


def _remedies(run: NamedRun, corpus: StoredCorpus, ids: list[int], rules: list[str]) -> None:
    with st.container(horizontal=True), elements.showing_errors():
        can_train = run.stored.provenance and not run.is_pretrained and rules
        label = t("Drop these lines and train again")
        if can_train and st.button(label, icon=":material/cleaning_services:"):
            cleaning = corpus.options.cleaning
            cleaning = replace(cleaning, drop_containing=(*cleaning.drop_containing, *rules))
            session.read_again(corpus, replace(corpus.options, cleaning=cleaning))
            st.switch_page("pages/corpus.py")
        can_prune = pruning.refusal(run.tokenizer.definition) is None
        if can_prune and st.button(t("Remove these tokens"), icon=":material/content_cut:"):
            request = PruningRequest(corpus.id, run.id, None, remove=tuple(sorted(set(ids))))
            job = PruneJob(corpus=corpus.id, steps=(pruning.STEP,), request=request)
            job_progress.start(job)
            confirmation = say(
                "The tokenizer without those tokens is selected. Its ids have moved."
            )
            run_controls.expect_run(job.id, request.run_id, confirmation)
            st.rerun()
    job_progress.show_jobs(corpus.id, PruneJob)


def diff_section(run: NamedRun, all_runs: list[NamedRun], corpus: StoredCorpus | None) -> None:
    if not (others := [other for other in all_runs if other is not run]):
        elements.callout("info", t("Train or import a second tokenizer, to see how they differ."))
        return
    other = run_controls.pick_run(others, t("Compared with"), Choice("overlap"))
    with st.spinner(t("Reading")):
        pair = run_controls.vocabulary_of(run), run_controls.vocabulary_of(other)
        found = _diff(session.workspace(), corpus.id if corpus else None, run.id, other.id, pair)
    st.html(checking.diff_table(found, run.name, other.name))
    st.subheader(t("Settings"), anchor=False)
    if found.settings:
        st.html(checking.settings_table(found, run.name, other.name))
    else:
        elements.caption(t("Their settings and templates are the same."))
    if found.corpus:
        st.subheader(t("The lines that they cut most differently"), anchor=False)
        elements.caption(
            t(
                "Of a sample of {lines:,} lines, {changed:,} are cut differently.",
                lines=found.corpus["lines"],
                changed=found.corpus["changed"],
            )
        )
        both = [ColoredTokenizer(each.name, each.color, each.tokenizer) for each in (run, other)]
        for example in found.examples[:_SHOWN_LINES]:
            st.html(token_rows(example["text"], both))


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def _diff(
    workspace: Workspace,
    corpus_id: str | None,
    first_id: str,
    second_id: str,
    _pair: tuple[Vocabulary, Vocabulary],
) -> Diff:
    if corpus_id is None:
        return diff_of(*_pair, None)
    # The held-out text comes from every source, which the start of the corpus does not.
    text = test_sample(workspace, corpus_id, _DIFFED_BYTES)
    return diff_of(*_pair, text or first_of(AllDocuments(workspace, corpus_id), _DIFFED_BYTES))


def lengths_section(corpus: StoredCorpus, compared: list[NamedRun], context: int) -> None:
    """`context` is the length of the user's model, which is the limit until they type another."""
    found = {run.id: lengths_of(session.workspace(), corpus.id, run.id) for run in compared}
    if missing := tuple(id_ for id_, lengths in found.items() if lengths is None):
        job_progress.ensure(LengthsJob(corpus=corpus.id, runs=missing))
        return
    lengths = [each for each in found.values() if each]
    limit = Choice("longest-document", context).draw(
        st.number_input, t("Maximum length"), min_value=1, max_value=MAX_LENGTH, step=512, width=200
    )
    names, colors = [run.name for run in compared], [run.color for run in compared]
    rows = [each.row(name, limit) for name, each in zip(names, lengths, strict=True)]
    elements.callout("warning", *(t(note) for each in lengths for note in each.notes))
    elements.caption(t("Counted in all of the corpus. A document is a whole record or file."))
    elements.chart(checking.histogram(names, lengths, colors, limit))
    st.html(checking.lengths_table(rows, colors))
