"""The sections of the Extend page."""

from dataclasses import replace
from pathlib import Path

import streamlit as st

from tokenizer_app import downloads
from tokenizer_app.view import audit, extension_charts, markup, token_rows
from tokenizer_app.view.extension_charts import METHOD_COLORS
from tokenizer_app.view.token_rows import ColoredTokenizer
from tokenizer_app.view.translation import t
from tokenizer_app.web import kept, session
from tokenizer_app.web.extend import its_model
from tokenizer_app.web.parts import elements, run_picker
from tokenizer_app.web.parts.elements import choices
from tokenizer_app.web.session import NamedRun
from tokenizer_core.adapting.audit import changed_lines
from tokenizer_core.adapting.extending import ExtensionResult
from tokenizer_core.adapting.other_text import other_lines
from tokenizer_core.adapting.scripts import SCRIPTS, scripts_in
from tokenizer_core.formats.loading import load
from tokenizer_core.reading.strings import SURROGATE
from tokenizer_core.text.chunks import DIGIT_GROUP
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.workspace.store import extensions, runs
from tokenizer_core.workspace.store.corpora import StoredCorpus
from tokenizer_core.workspace.store.documents import Reading
from tokenizer_core.workspace.store.extensions import ExtensionRequest

_PRESETS = (
    "白日依山尽，黄河入海流。欲穷千里目，更上一层楼。",
    "The primary use of a tokenizer is to turn text into ids.",
)


def request_form(
    corpus: StoredCorpus, reading: Reading, base: NamedRun, all_runs: list[NamedRun]
) -> ExtensionRequest:
    """Draw the controls into the caller's horizontal container."""
    add = kept.control(st.number_input, t("Tokens to add"), "add", 8000, step=1000, width=170)
    donors = {"": t("A BPE trained on this corpus")}
    donors |= {run.id: run.name for run in all_runs if run is not base}
    with st.popover(t("More options")):
        scripts = kept.control(
            st.multiselect,
            t("Scripts"),
            f"scripts-{corpus.id}",
            [],
            {name: t(name) for name in SCRIPTS},
            placeholder=t("Automatic"),
            help=t("Every new token holds a character of these. Text without one keeps its ids."),
        )
        label = t("Append the pieces of")
        donor = kept.control(st.selectbox, label, f"donor-{base.id}", "", donors) or None
        label = t("Most digits in a token")
        digit_group = kept.control(st.number_input, label, "extend-digits", DIGIT_GROUP, step=1)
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
                    method=audit.METHOD_NAMES[method],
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
        *(t("{names}: {reason}", names=audit.METHOD_NAMES[m], reason=n) for m, n in notes),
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
        name = t(audit.METHOD_NAMES[method])
        tokenizers.append(ColoredTokenizer(name, METHOD_COLORS[method], extended))
    typed = st.text_input(
        t("Test sentence"),
        _PRESETS[0],
        max_chars=300,
        key="extend-sentence",
        label_visibility="collapsed",
    )
    for text in filter(None, (SURROGATE.sub("", typed or ""), _PRESETS[1])):
        st.html(token_rows.render(text, tokenizers))
    changes = [each for result in results.values() for each in result.audit.changed.values()]
    examples = [line for each in changes for line in each.examples[:2]]
    if examples:
        with st.expander(t("Lines whose ids changed")):
            for line in examples:
                st.html(token_rows.render(line.strip()[:120], tokenizers))


def audit_section(base: NamedRun, results: dict[str, ExtensionResult]) -> None:
    audits = [result.audit for result in results.values()]
    embeddings = its_model.embeddings(base, audits[0].embeddings)
    left, right = st.columns([3, 2], gap="large")
    methods = [markup.named(t(audit.METHOD_NAMES[m]), METHOD_COLORS[m]) for m in results]
    lines = audit.lines(audits, embeddings)
    left.html(markup.table(["", t("Base"), *methods], lines, "tl-numbers"))
    left.caption(" ".join(map(t, audit.english_source(audits))))
    with right:
        elements.chart(extension_charts.gain(audits))


def download(
    request: ExtensionRequest, base: NamedRun, results: dict[str, ExtensionResult]
) -> None:
    names = {method: t(audit.METHOD_NAMES[method]) for method in results}
    method = st.radio(t("Method"), **choices(names), horizontal=True, label_visibility="collapsed")
    libraries = ", ".join(check.library for check in results[method].checks)
    elements.callout(
        "success", t("Verified. The files give the same ids in: {libraries}.", libraries=libraries)
    )
    short = downloads.file_stem(base.name.rpartition("/")[2])
    workspace = session.workspace()
    run_id = extensions.run_id_of(workspace, request, method)
    stem = f"{short}-{method}-{results[method].audit.added}-{run_id[:4]}"
    is_listed = any(run.id == run_id for run in runs.list_for(workspace, request.corpus))
    with st.container(horizontal=True):
        elements.zip_button(extensions.zip_of(workspace, request, method), stem)
        if is_listed and st.button(t("Other formats"), icon=":material/arrow_forward:"):
            run_picker.export(run_id)
    st.caption(
        t(
            "Unzip it into a folder of the same name, give the model rows for the new tokens, and "
            "train those rows. A model that writes the language well takes more training still."
        )
    )
    its_model.commands(base, stem, adapts=True)
