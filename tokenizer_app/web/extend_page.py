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
from tokenizer_app.view.tokens import ColoredTokenizer, token_rows
from tokenizer_app.view.translation import METHOD_NAMES, t
from tokenizer_app.web import (
    choices,
    elements,
    job_progress,
    run_controls,
    sentences,
    session,
    sources,
)
from tokenizer_app.web.choices import Choice
from tokenizer_app.web.session import NamedRun
from tokenizer_app.workspace import corpora, extensions, runs
from tokenizer_app.workspace.adapting_jobs import ExtendJob, PruneJob
from tokenizer_app.workspace.corpora import Reading, StoredCorpus
from tokenizer_app.workspace.extensions import ExtensionRequest, PruningRequest, StoredPruning
from tokenizer_core.adapting.audit import ExtensionAudit
from tokenizer_core.adapting.extension import METHODS, ExtensionResult
from tokenizer_core.adapting.new_tokens import can_continue
from tokenizer_core.adapting.pruning import HOW_MEASURED, STEP
from tokenizer_core.adapting.scripts import SCRIPTS, scripts_in
from tokenizer_core.evaluation.cost import LIMITS, EmbeddingMatrix
from tokenizer_core.formats.loader import load
from tokenizer_core.formats.tokenizer_config import BASE_SIZE, PRUNED_SIZE
from tokenizer_core.formats.verification import Verification
from tokenizer_core.tokenizer.pre_tokenizer import DIGIT_GROUP
from tokenizer_core.tokenizer.tokenizer import Tokenizer

CHANGE = Choice("change", "extend")
"""Whether the base is to be extended or pruned."""
_CHINESE_EXAMPLE = "白日依山尽，黄河入海流。欲穷千里目，更上一层楼。"
_ENGLISH_EXAMPLE = "The primary use of a tokenizer is to turn text into ids."


def bases() -> list[NamedRun]:
    """Imported tokenizers come first, so that a new pruning does not become the default base."""
    found = {run.id: run for run in session.runs_of(None) if _is_base(run)}
    for id_, name in session.corpus_names().items():
        own = session.runs_of(corpora.get(session.workspace(), id_))
        for run in (run for run in own if not run.is_pretrained and _is_base(run)):
            is_here = id_ == choices.CORPUS.get()
            found[run.id] = run if is_here else replace(run, name=f"{run.name} · {name}")
    return list(found.values())


def _is_base(run: NamedRun) -> bool:
    """Whether it is an imported subword tokenizer, or was pruned here and not extended since."""
    if run.is_pretrained:
        return not run.tokenizer.definition.model.is_whole_words
    settings = {} if run.stored.provenance else run.tokenizer.definition.config.settings
    return PRUNED_SIZE in settings and BASE_SIZE not in settings


def extension_form(
    corpus: StoredCorpus, reading: Reading, base: NamedRun, all_runs: list[NamedRun]
) -> ExtensionRequest:
    """Draw the controls into the caller's horizontal container."""
    add = Choice("add", 8000).draw(st.number_input, t("Tokens to add"), step=1000, width=170)
    donors = {"": t("A BPE trained on this corpus")}
    donors |= {run.id: run.name for run in all_runs if run is not base}
    with st.popover(t("More options")):
        scripts = Choice("scripts", [], of=corpus.id).draw(
            st.multiselect,
            t("Scripts"),
            {name: t(name) for name in SCRIPTS},
            placeholder=t("Automatic"),
            help=t("Every new token holds a character of these. Text without one keeps its ids."),
        )
        label = t("Append the pieces of")
        donor = Choice("donor", "", of=base.id).draw(st.selectbox, label, donors) or None
        label = t("Most digits in a token")
        digit_group = Choice("extend-digits", DIGIT_GROUP).draw(st.number_input, label, step=1)
    targets = tuple(scripts) or scripts_in(reading.profile.scripts)
    return ExtensionRequest(
        corpus.id, base.id, add, targets, donor, digit_group, sources.shares_of(corpus)
    )


def extension_section(
    answer: DeltaGenerator, slot: DeltaGenerator, request: ExtensionRequest, base: NamedRun
) -> None:
    """Show the results of the request. While any is missing, put the Extend button in `slot`."""
    workspace = session.workspace()
    methods = METHODS if can_continue(base.tokenizer) else METHODS[1:]
    found = {method: extensions.result_of(workspace, request, method) for method in methods}
    results = {method: result for method, result in found.items() if result}
    faults = {method: extensions.faults_of(workspace, request, method) for method in results}
    missing = tuple(method for method in methods if method not in results or faults[method])
    job = ExtendJob(corpus=request.corpus, steps=missing, request=request)
    running = job_progress.offer(slot, t("Extend"), job)
    if not results or running:
        st.caption(
            t(
                "Two methods run side by side. Continuing goes on with the base's own BPE and "
                "changes only text in the target scripts; appending is the classic script."
            )
            if len(methods) > 1
            else t("This base has no BPE merges to go on from, so pieces can only be appended.")
        )
        return
    for text in dict.fromkeys(t(fault) for each in faults.values() for fault in each):
        elements.callout("warning", text)
    results = dict(sorted(results.items(), key=lambda item: bool(faults[item[0]])))
    advised = next(iter(results))
    with answer, elements.answer(_extension_headline(advised, results[advised].audit)):
        _extension_zip(request, base, advised, results[advised])
    _extension_notes(results)
    left, right = st.columns([3, 2], gap="large")
    with left:
        _before_and_after(request, base, results)
    with right:
        elements.chart(charts.extension_gain([result.audit for result in results.values()]))
    steps, figures_tab = st.tabs([t("Next steps"), t("Audit")])
    with steps:
        _extension_steps(request, base, results)
    with figures_tab:
        _extension_audit(base, results)


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def _extended(folder: Path) -> Tokenizer:
    return load(folder / extensions.TOKENIZER_FOLDER)


def _extension_headline(method: str, found: ExtensionAudit) -> str:
    """Continuing is advised wherever it is possible, since other text then keeps its ids."""
    if not (found.chars_per_token and found.chars_per_token_before):
        return t(
            "Download {method}, with {added:,} new tokens.",
            method=METHOD_NAMES[method],
            added=found.added,
        )
    return t(
        "Download {method}: your text takes {saving:.0%} fewer tokens.",
        method=METHOD_NAMES[method],
        saving=1 - found.chars_per_token_before / found.chars_per_token,
    )


def _extension_notes(results: dict[str, ExtensionResult]) -> None:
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
                    method=METHOD_NAMES[method],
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
    if list(results) == list(METHODS):
        lines.append(
            t(
                "Continued is advised: text in other scripts is sure to keep its ids, and under "
                "Appended it may not."
            )
        )
    st.html(markup.tag("div", "", *map(markup.caption, lines)))
    notes = [(method, note) for method, result in results.items() for note in result.notes]
    elements.callout(
        "warning",
        *(t("{names}: {reason}", names=METHOD_NAMES[m], reason=n) for m, n in notes),
    )


def _before_and_after(
    request: ExtensionRequest, base: NamedRun, results: dict[str, ExtensionResult]
) -> None:
    tokenizers = [ColoredTokenizer(base.name, base.color, base.tokenizer)]
    for method in results:
        extended = _extended(extensions.folder_of(session.workspace(), request, method))
        name = t(METHOD_NAMES[method])
        tokenizers.append(ColoredTokenizer(name, METHOD_COLORS[method], extended))
    st.subheader(t("Before and after"), anchor=False)
    workspace = session.workspace()
    ids = [base.id, extensions.run_id_of(workspace, request, next(iter(results)))]
    pair = [each.tokenizer for each in tokenizers[:2]]
    own = sentences.disputed(workspace, request.corpus, ids, pair)
    typed = Choice("extend-sentence", [*own, _CHINESE_EXAMPLE][0], of=request.corpus).draw(
        st.text_input, t("Test sentence"), max_chars=300, label_visibility="collapsed"
    )
    for text in filter(None, (typed, _ENGLISH_EXAMPLE)):
        st.html(token_rows(text, tokenizers))
    changes = [each for result in results.values() for each in result.audit.changed.values()]
    examples = [line for each in changes for line in each.examples[:2]]
    if examples:
        with st.expander(t("Lines whose ids changed")):
            for line in examples:
                st.html(token_rows(line.strip()[:120], tokenizers))


def _extension_audit(base: NamedRun, results: dict[str, ExtensionResult]) -> None:
    audits = [result.audit for result in results.values()]
    embeddings = _embedding_matrix(base, audits[0].embeddings)
    methods = [markup.named(t(METHOD_NAMES[m]), METHOD_COLORS[m]) for m in results]
    lines = figures.extension_lines(audits, embeddings)
    st.html(markup.table(["", t("Base"), *methods], lines, "tl-numbers"))
    st.caption(" ".join(map(t, figures.english_source(audits))))


def _extension_stem(request: ExtensionRequest, base: NamedRun, method: str, added: int) -> str:
    run_id = extensions.run_id_of(session.workspace(), request, method)
    return f"{_file_stem(base)}-{method}-{added}-{run_id[:4]}"


def _extension_zip(
    request: ExtensionRequest, base: NamedRun, method: str, result: ExtensionResult
) -> None:
    workspace = session.workspace()
    stem = _extension_stem(request, base, method, result.audit.added)
    elements.zip_button(extensions.zip_of(workspace, request, method), stem)
    run_id = extensions.run_id_of(workspace, request, method)
    is_listed = any(run.id == run_id for run in runs.list_for(workspace, request.corpus))
    if is_listed and st.button(t("Other formats"), icon=":material/arrow_forward:"):
        run_controls.go_to_export(run_id)


def _extension_steps(
    request: ExtensionRequest, base: NamedRun, results: dict[str, ExtensionResult]
) -> None:
    (method, result), *others = results.items()
    stem = _extension_stem(request, base, method, result.audit.added)
    _show_verified(result.checks)
    st.caption(
        t(
            "Unzip it into a folder of the same name, give the model embeddings for the new "
            "tokens, and train them. A model that writes the language well takes more training "
            "still."
        )
    )
    _model_commands(base, stem, adapts=True)
    for method, result in others:
        elements.file_button(
            t("Download {method} instead", method=METHOD_NAMES[method]),
            extensions.zip_of(session.workspace(), request, method).read_bytes(),
            f"{_extension_stem(request, base, method, result.audit.added)}.zip",
            "application/zip",
        )


def pruning_form(corpus: StoredCorpus, base: NamedRun) -> PruningRequest:
    """Draw the control into the caller's horizontal container."""
    size = base.stored.vocab_size
    half = size // 2000 * 1000 or size // 2
    label = t("Tokens to keep")
    keep = Choice("keep", half, of=base.id).draw(st.number_input, label, step=1000, width=170)
    return PruningRequest(corpus.id, base.id, keep, sources.shares_of(corpus))


def pruning_section(
    answer: DeltaGenerator, slot: DeltaGenerator, request: PruningRequest, base: NamedRun
) -> None:
    """Show the result of the request. While it has no sound one, put the Prune button in `slot`."""
    if request.keep is not None and request.keep >= base.stored.vocab_size:
        size = base.stored.vocab_size
        elements.callout(
            "info", t("It has {count:,} tokens, so none would go. Keep fewer.", count=size)
        )
        return
    pruning = extensions.pruning_of(session.workspace(), request)
    steps = () if pruning and not pruning.run.faults else (STEP,)
    job = PruneJob(corpus=request.corpus, steps=steps, request=request)
    if not job_progress.offer(slot, t("Prune"), job) and pruning:
        elements.callout("warning", *map(t, pruning.run.faults))
        _pruning_result(answer, base, pruning)
    else:
        st.caption(t("Pruning removes the tokens that this corpus needs least, to shrink a model."))


def _pruning_result(answer: DeltaGenerator, base: NamedRun, pruning: StoredPruning) -> None:
    result = pruning.result
    found = result.audit
    headline = t(
        "{removed:,} of {before:,} tokens are gone.",
        removed=found.removed,
        before=found.vocab_size_before,
    )
    stem = f"{_file_stem(base)}-pruned-{pruning.run.vocab_size}-{pruning.run.id[:4]}"
    with answer, elements.answer(headline):
        elements.zip_button(pruning.zip, stem)
        if st.button(t("Other formats"), icon=":material/arrow_forward:"):
            run_controls.go_to_export(pruning.run.id)
        if st.button(t("Add tokens to it"), icon=":material/add:"):
            choices.BASE.set(pruning.run.id)
            CHANGE.set("extend")
            st.rerun()
    if found.more_tokens is not None:
        cost = t(
            "Held-out text takes {more:.2%} more tokens. Text of another sort pays more, but any "
            "text can still be encoded.",
            more=found.more_tokens,
        )
        elements.paragraph(cost, *([t(HOW_MEASURED)] if found.repruned else []))
    elements.callout("warning", *map(t, result.notes))
    lines = figures.pruning_lines(found, _embedding_matrix(base, found.embeddings))
    st.columns([3, 2])[0].html(markup.table(["", t("Base"), t("Pruned")], lines, "tl-numbers"))
    _show_verified(result.checks)
    st.caption(
        t(
            "Its ids have moved. Unzip it into a folder of the same name, and reorder the model's "
            "embeddings."
        )
    )
    _model_commands(base, stem, adapts=False)


def _embedding_matrix(base: NamedRun, known: EmbeddingMatrix | None) -> EmbeddingMatrix | None:
    """The embedding matrix that the base's config.json describes. Without one, ask the user."""
    if known:
        return known
    st.caption(
        t("No config.json came with this tokenizer. Give its model's width to see the cost.")
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        width = Choice("width", of=base.id).draw(
            st.number_input,
            t("Hidden size"),
            min_value=1,
            max_value=LIMITS["hidden_size"],
            step=64,
            width=170,
        )
        tied = Choice("tied", True, of=base.id).draw(st.toggle, t("Tied output layer"))
    return EmbeddingMatrix(width, tied) if width else None


def _show_verified(checks: Sequence[Verification]) -> None:
    libraries = ", ".join(check.library for check in checks)
    elements.callout(
        "success", t("Verified. The files give the same ids in: {libraries}.", libraries=libraries)
    )


def _file_stem(base: NamedRun) -> str:
    return escaping.file_stem(base.name.rpartition("/")[2])


def _model_commands(base: NamedRun, folder: str, adapts: bool) -> None:
    """Show the commands that fit the base's model to the tokenizer unzipped in `folder`."""
    model = base.stored.model or "YOUR_MODEL"
    resized = f"{folder}-model"
    lines: list[Sequence[str]] = [
        ["toklab", "resize", model, "--tokenizer", folder, "--out", resized]
    ]
    if adapts:
        lines.append(["toklab", "adapt", resized, "YOUR_CORPUS", "--out", f"{folder}-adapted"])
    st.code("\n".join(map(shlex.join, lines)), language="bash", wrap_lines=True)
