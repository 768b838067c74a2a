"""The Extend page: extending or pruning a base, and the commands that fit its model."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokenizer_app import escaping
from tokenizer_app.view import charts, figures, markup
from tokenizer_app.view.charts import METHOD_COLORS
from tokenizer_app.view.markup import ColoredTokenizer
from tokenizer_app.view.translation import t
from tokenizer_app.web import choices, elements, job_progress, run_controls, session
from tokenizer_app.web.elements import choice_box
from tokenizer_app.web.session import NamedRun
from tokenizer_app.workspace import extensions, runs
from tokenizer_app.workspace.adapting_jobs import PruneJob, model_of
from tokenizer_app.workspace.corpora import Reading, StoredCorpus
from tokenizer_app.workspace.extensions import EarlierRequest, ExtensionRequest, PruningRequest
from tokenizer_core.adapting.audit import EmbeddingTable, changed_lines, other_lines
from tokenizer_core.adapting.extension import ExtensionResult
from tokenizer_core.adapting.pruning import HOW_MEASURED, STEP, PruningResult
from tokenizer_core.adapting.scripts import SCRIPTS, scripts_in
from tokenizer_core.corpus.fields import SURROGATE
from tokenizer_core.evaluation.cost import LIMITS
from tokenizer_core.formats.loader import load
from tokenizer_core.tokenizer.pre_tokenizer import DIGIT_GROUP
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_PRESETS = (
    "白日依山尽，黄河入海流。欲穷千里目，更上一层楼。",
    "The primary use of a tokenizer is to turn text into ids.",
)


def extension_form(
    corpus: StoredCorpus, reading: Reading, base: NamedRun, all_runs: list[NamedRun]
) -> ExtensionRequest:
    """Draw the controls into the caller's horizontal container."""
    add = choices.control(st.number_input, t("Tokens to add"), "add", 8000, step=1000, width=170)
    donors = {"": t("A BPE trained on this corpus")}
    donors |= {run.id: run.name for run in all_runs if run is not base}
    with st.popover(t("More options")):
        scripts = choices.control(
            st.multiselect,
            t("Scripts"),
            f"scripts-{corpus.id}",
            [],
            {name: t(name) for name in SCRIPTS},
            placeholder=t("Automatic"),
            help=t("Every new token holds a character of these. Text without one keeps its ids."),
        )
        label = t("Append the pieces of")
        donor = choices.control(st.selectbox, label, f"donor-{base.id}", "", donors) or None
        label = t("Most digits in a token")
        digit_group = choices.control(st.number_input, label, "extend-digits", DIGIT_GROUP, step=1)
    targets = tuple(scripts) or scripts_in(reading.profile.scripts)
    return ExtensionRequest(corpus.id, base.id, add, targets, donor, digit_group)


def verdict(results: dict[str, ExtensionResult]) -> None:
    lines = []
    for method, result in results.items():
        found = result.audit
        changed = sum(round((each.rate or 0) * each.lines) for each in found.changed.values())
        if found.chars_per_token and found.chars_per_token_before:
            lines.append(
                t(
                    "{method}: {added:,} new tokens take held-out text from {before:.2f} to "
                    "{after:.2f} characters a token. Lines of other text that changed: "
                    "{changed:,} of {lines:,}.",
                    method=figures.METHOD_NAMES[method],
                    added=found.added,
                    before=found.chars_per_token_before,
                    after=found.chars_per_token,
                    changed=changed,
                    lines=sum(each.lines for each in found.changed.values()),
                )
            )
    ratios = {method: result.audit.chars_per_token or 0 for method, result in results.items()}
    if 0 < 1.05 * ratios.get("continue", 0) < ratios.get("append", 0):
        lines.append(
            t(
                "Continuing adds no tokens for numbers, or for marks that English uses too. That "
                "is why appending saves more here."
            )
        )
    elements.callout("info", *lines)
    notes = [(method, note) for method, result in results.items() for note in result.notes]
    elements.callout(
        "warning",
        *(t("{names}: {reason}", names=figures.METHOD_NAMES[m], reason=n) for m, n in notes),
    )


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def _extended(folder: Path) -> Tokenizer:
    return load(folder / extensions.TOKENIZER_FOLDER)


def on_all_lines(
    request: ExtensionRequest, base: NamedRun, method: str, result: ExtensionResult
) -> ExtensionResult:
    """Earlier releases left out the lines that hold a target script, so those are counted again."""
    counted = {name: each.lines for name, each in result.audit.changed.items()}
    if counted == {name: len(lines) for name, lines in other_lines().items()}:
        return result
    extended = _extended(extensions.folder_of(session.workspace(), request, method))
    changed = changed_lines(base.tokenizer, extended)
    recounted = replace(result.audit, changed=changed, english_source="model-written")
    return replace(result, audit=recounted)


def sentences(
    request: ExtensionRequest, base: NamedRun, results: dict[str, ExtensionResult]
) -> None:
    tokenizers = [ColoredTokenizer(base.name, base.color, base.tokenizer)]
    for method in results:
        extended = _extended(extensions.folder_of(session.workspace(), request, method))
        name = t(figures.METHOD_NAMES[method])
        tokenizers.append(ColoredTokenizer(name, METHOD_COLORS[method], extended))
    typed = st.text_input(
        t("Test sentence"),
        _PRESETS[0],
        max_chars=300,
        key="extend-sentence",
        label_visibility="collapsed",
    )
    for text in filter(None, (SURROGATE.sub("", typed or ""), _PRESETS[1])):
        st.html(markup.token_rows(text, tokenizers))
    changes = [each for result in results.values() for each in result.audit.changed.values()]
    examples = [line for each in changes for line in each.examples[:2]]
    if examples:
        with st.expander(t("Lines whose ids changed")):
            for line in examples:
                st.html(markup.token_rows(line.strip()[:120], tokenizers))


def audit_section(base: NamedRun, results: dict[str, ExtensionResult]) -> None:
    audits = [result.audit for result in results.values()]
    embeddings = embeddings_note(base, audits[0].embeddings)
    left, right = st.columns([3, 2], gap="large")
    methods = [markup.named(t(figures.METHOD_NAMES[m]), METHOD_COLORS[m]) for m in results]
    lines = figures.extension_lines(audits, embeddings)
    left.html(markup.table(["", t("Base"), *methods], lines, "tl-numbers"))
    left.caption(" ".join(map(t, figures.english_source(audits))))
    with right:
        elements.chart(charts.extension_gain(audits))


def download(
    request: ExtensionRequest, base: NamedRun, results: dict[str, ExtensionResult]
) -> None:
    names = {method: t(figures.METHOD_NAMES[method]) for method in results}
    method = st.radio(
        t("Method"), **choice_box(names), horizontal=True, label_visibility="collapsed"
    )
    libraries = ", ".join(check.library for check in results[method].checks)
    elements.callout(
        "success", t("Verified. The files give the same ids in: {libraries}.", libraries=libraries)
    )
    short = escaping.file_stem(base.name.rpartition("/")[2])
    workspace = session.workspace()
    run_id = extensions.run_id_of(workspace, request, method)
    stem = f"{short}-{method}-{results[method].audit.added}-{run_id[:4]}"
    is_listed = any(run.id == run_id for run in runs.list_for(workspace, request.corpus))
    with st.container(horizontal=True):
        elements.zip_button(extensions.zip_of(workspace, request, method), stem)
        if is_listed and st.button(t("Other formats"), icon=":material/arrow_forward:"):
            run_controls.export(run_id)
    st.caption(
        t(
            "Unzip it into a folder of the same name, give the model rows for the new tokens, and "
            "train those rows. A model that writes the language well takes more training still."
        )
    )
    commands(base, stem, adapts=True)


def pruning_form(corpus: StoredCorpus, base: NamedRun) -> PruningRequest:
    """Draw the control into the caller's horizontal container."""
    size = base.stored.vocab_size
    half = size // 2000 * 1000 or size // 2
    label = t("Tokens to keep")
    keep = choices.control(st.number_input, label, f"keep-{base.id}", half, step=1000, width=170)
    return PruningRequest(corpus.id, base.id, keep)


def pruning_section(
    slot: DeltaGenerator, request: PruningRequest, base: NamedRun, all_runs: list[NamedRun]
) -> None:
    """Show the result of the request. While it has none, put the Prune button in `slot`."""

    def result_of(asked: PruningRequest) -> PruningResult | None:
        is_listed = any(run.id == asked.run_id for run in all_runs)
        return extensions.pruning_of(session.workspace(), asked) if is_listed else None

    result = result_of(request)
    job = PruneJob(corpus=request.corpus, steps=() if result else (STEP,), request=request)
    is_running = job_progress.offer(slot, t("Prune"), job)
    earlier = EarlierRequest(request.corpus, request.base, request.keep)
    if not is_running and result:
        _outcome(request, base, result)
    elif not is_running and (result := result_of(earlier)):
        elements.callout("warning", t(extensions.OUTDATED))
        _outcome(earlier, base, result)
    else:
        st.caption(t("Pruning removes the tokens that this corpus needs least, to shrink a model."))


def warn_if_outdated(run: NamedRun) -> None:
    if extensions.is_pruning_outdated(session.workspace(), run.stored):
        elements.callout(
            "warning", t("{names}: {reason}", names=run.name, reason=extensions.OUTDATED)
        )


def _outcome(request: PruningRequest, base: NamedRun, result: PruningResult) -> None:
    found = result.audit
    if found.more_tokens is not None:
        verdict = t(
            "{removed:,} of {before:,} tokens are gone, and held-out text takes {more:.2%} more "
            "tokens. Text of another sort pays more, but any text can still be encoded.",
            removed=found.removed,
            before=found.vocab_size_before,
            more=found.more_tokens,
        )
        elements.callout("info", verdict, *([t(HOW_MEASURED)] if found.repruned else []))
    elements.callout("warning", *map(t, result.notes))
    st.header(t("Audit"), anchor=False)
    lines = figures.pruning_lines(found, embeddings_note(base, found.embeddings))
    st.columns([3, 2])[0].html(markup.table(["", t("Base"), t("Pruned")], lines, "tl-numbers"))
    st.header(t("Export"), anchor=False)
    _download(request, base, result)


def _download(request: PruningRequest, base: NamedRun, result: PruningResult) -> None:
    libraries = ", ".join(check.library for check in result.checks)
    elements.callout(
        "success", t("Verified. The files give the same ids in: {libraries}.", libraries=libraries)
    )
    workspace = session.workspace()
    short = escaping.file_stem(base.name.rpartition("/")[2])
    stem = f"{short}-pruned-{result.audit.vocab_size}-{request.run_id[:4]}"
    with st.container(horizontal=True):
        elements.zip_button(extensions.pruning_zip(workspace, request), stem)
        if st.button(t("Other formats"), icon=":material/arrow_forward:"):
            run_controls.export(request.run_id)
        if st.button(t("Add tokens to it"), icon=":material/add:"):
            choices.choose("base", request.run_id)
            choices.choose("change", "extend")
            st.rerun()
    st.caption(
        t("Its ids have moved. Unzip it into a folder of the same name, and move the model's rows.")
    )
    commands(base, stem, adapts=False)


def embeddings_note(base: NamedRun, known: EmbeddingTable | None) -> EmbeddingTable | None:
    """Those of the base's config.json, or else what the user says."""
    if known:
        return known
    st.caption(
        t("No config.json came with this tokenizer. Give its model's width to see the cost.")
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        width = choices.control(
            st.number_input,
            t("Hidden size"),
            f"width-{base.id}",
            None,
            min_value=1,
            max_value=LIMITS["hidden_size"],
            step=64,
            width=170,
        )
        tied = choices.control(st.toggle, t("Tied output layer"), f"tied-{base.id}", True)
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
