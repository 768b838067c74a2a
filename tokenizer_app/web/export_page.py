"""The Export page: a run's files, a conversation through its chat template, and token files."""

from dataclasses import replace

import streamlit as st

from tokenizer_app import escaping
from tokenizer_app.escaping import visible
from tokenizer_app.view import markup
from tokenizer_app.view.tokens import token_count
from tokenizer_app.view.translation import in_language, t
from tokenizer_app.web import checking, elements, job_progress, run_controls, session, sources
from tokenizer_app.web.choices import Choice
from tokenizer_app.web.session import NamedRun
from tokenizer_app.workspace import corpora, recipes, runs
from tokenizer_app.workspace.corpora import StoredCorpus
from tokenizer_app.workspace.export_jobs import ZIP_FILE, ExportJob, ShardJob, StoredShards
from tokenizer_app.workspace.runs import EvaluationSet
from tokenizer_app.workspace.training_jobs import FinalJob
from tokenizer_core.base.errors import InputError, say
from tokenizer_core.corpus.files import RECIPE_FILE, joined_names
from tokenizer_core.evaluation.advice import percent
from tokenizer_core.formats.base import Format
from tokenizer_core.formats.card import snippet
from tokenizer_core.formats.registry import FORMATS, formats_for
from tokenizer_core.formats.token_files import end_token_of
from tokenizer_core.formats.verification import CHECKS, Verification
from tokenizer_core.tokenizer import chat
from tokenizer_core.tokenizer.tokenizer import Tokenizer, keeps_every_character

_MESSAGES = (
    ("system", say("System"), ""),
    ("user", say("User"), "图书馆在哪里？"),
    ("assistant", say("Assistant"), "在河边。"),
    ("user", say("User again"), ""),
)
_MOST_SHOWN = 2000
_NAME_KEPT = runs.MAX_NAME - len(", all text")
_SHARES = {"0": "0%", "0.01": "1%", "0.1": "10%"}
_LARGEST_DOWNLOAD = 500_000_000
"""The limit in bytes. The server holds a whole download in memory."""


def destination_picker(run: NamedRun) -> Format:
    """Every destination is offered, so that one which does not suit can say why."""
    captions = [
        t("Not for this tokenizer.")
        if entry.refusal(run.tokenizer.definition)
        else t(entry.summary)
        for entry in FORMATS.values()
    ]
    names = {name: entry.destination for name, entry in FORMATS.items()}
    label = t("Where is it going?")
    return FORMATS[Choice("to", next(iter(names))).draw(st.radio, label, names, captions=captions)]


def offer_all_text(run: NamedRun, all_runs: list[NamedRun]) -> None:
    """Offer to train the run again on all of the corpus, with the held-out tenth."""
    if run.is_pretrained or not run.stored.provenance or run.stored.on_all_text:
        return
    final_id = runs.id_on_all_text(run.id)
    about = t("This run learned from nine tenths of the corpus, and was measured on the rest.")
    with elements.showing_errors():
        if st.button(t("Train it on all of the corpus"), icon=":material/play_arrow:"):
            name = run.stored.name and t("{name}, all text", name=run.stored.name[:_NAME_KEPT])
            job = FinalJob(
                corpus=run.stored.corpus, steps=(run.stored.kind,), run_id=run.id, name=name
            )
            if all(other.id != final_id for other in all_runs):
                runs.recipe_of(session.workspace(), run.stored)  # It raises if that cannot work.
                job_progress.start(job)
            confirmation = say("The run on all of the corpus is selected.")
            run_controls.expect_run(job.id, final_id, confirmation)
            st.rerun()
    st.caption(about)


def download_section(run: NamedRun, target: Format, corpus: StoredCorpus | None) -> None:
    if reason := target.refusal(run.tokenizer.definition):
        others = ", ".join(FORMATS[name].destination for name in formats_for(run.tokenizer))
        elements.callout(
            "warning",
            t(
                "It cannot go to {destination}: {reason}.",
                destination=target.destination,
                reason=reason,
            ),
            t("It can go to: {destinations}.", destinations=others or "–"),
        )
        return
    stem = _file_stem(run, target)
    chosen = _evaluation_set(run, corpus)
    workspace = session.workspace()
    # The container keeps the snippet below in one place, whatever is shown above it.
    with st.container():
        if check := runs.export_check(workspace, run.id, target.name, chosen):
            _show_verification(check)
            elements.zip_button(runs.export_path(workspace, run.id, target.name, chosen), stem)
            elements.callout("warning", *map(t, check.warnings))
        else:
            job_progress.ensure(ExportJob.of(run.id, target.name, chosen))
    with st.container():
        checking.verdict_line(run, corpus)
    st.caption(t("Unzip it into a folder of the same name, then:"))
    st.code(snippet(run.tokenizer, target, stem), language="python", wrap_lines=True)


def _file_stem(run: NamedRun, target: Format) -> str:
    """The name holds part of the run's id, because runs of two corpora can share a name."""
    with in_language("en"):
        title = run.stored.name or session.automatic_name(run.stored)
    return f"{escaping.file_stem(title)}-{run.id[:4]}-{target.name}"


def _evaluation_set(run: NamedRun, corpus: StoredCorpus | None) -> EvaluationSet | None:
    """The text for the export's figures. A test file that has given none is passed over."""
    if corpus is None or run.stored.on_all_text:
        return None
    chosen = sources.evaluation_set(corpus)
    held_out = replace(chosen, test=None, gold=None)
    return chosen if runs.is_measured(session.workspace(), run.id, chosen) else held_out


def _show_verification(check: Verification) -> None:
    lines = [
        t(
            "Verified. These files were reloaded in {library}, which gave the same {tokens:,} "
            "ids on {texts:,} texts: test documents, edge cases and the vocabulary itself.",
            library=check.library,
            tokens=check.tokens,
            texts=check.texts,
        )
    ]
    if check.checked:
        lines.append(
            t("Also checked: {what}.", what=t("; ").join(t(CHECKS[name]) for name in check.checked))
        )
    if mark := check.exception:
        lines.append(t("One exception: this format reads a literal {mark} as a space.", mark=mark))
    elements.callout("success", *lines)


def recipe_section(run: NamedRun) -> None:
    """The recipe is a download of its own, because it is not for publishing."""
    workspace = session.workspace()
    if run.is_pretrained or not run.stored.provenance:
        return
    has_sources = bool(corpora.source_sizes(workspace, run.stored.corpus))
    section = st.expander(
        t("Train it again on your full data"),
        has_sources,
        key=f"repeat-{has_sources}",
        on_change="rerun",
    )
    if not section.open:
        return
    with section, elements.showing_errors():
        content, paths = recipes.for_download(workspace, run.stored)
        elements.file_button(t("Download the recipe"), content, RECIPE_FILE, "application/toml")
        elements.caption(
            t(
                "Save it beside {paths}, or edit its paths. Then run:",
                paths=joined_names(paths),
            )
        )
        st.code(f"toklab train --recipe {RECIPE_FILE} --out my-tokenizer", "sh", wrap_lines=True)
        st.caption(t("It holds your terms and cleaning rules, so it is not in the export."))


def conversation_section(tokenizer: Tokenizer) -> None:
    template = chat.default_of(tokenizer.definition.config.chat_template)
    if not template:
        return
    st.header(t("A conversation"), anchor=False)
    left, right = st.columns([2, 3], gap="large")
    with left:
        conversation = _message_inputs()
    with right, elements.showing_errors():
        if not conversation:
            st.caption(t("Type a message."))
            return
        with st.spinner():
            text = chat.render(template, conversation, tokenizer.special_tokens)
        _show_tokens(tokenizer, text)


def _message_inputs() -> chat.Conversation:
    messages = []
    for number, (role, label, example) in enumerate(_MESSAGES):
        message = Choice(f"message-{number}", example)
        if content := message.draw(st.text_input, t(label), max_chars=1000):
            messages.append({"role": role, "content": content})
    return messages


def _show_tokens(tokenizer: Tokenizer, text: str) -> None:
    encoding = tokenizer.encode(text, allow_special=True)
    specials = set(tokenizer.definition.specials.values())
    # Tokens that cover the same character, as its byte tokens do, share a chip.
    chips: list[tuple[int, int, list[int]]] = []
    for id_, (start, end) in zip(encoding.ids[:_MOST_SHOWN], encoding.offsets, strict=False):
        if chips and start < chips[-1][1]:
            first, last, ids = chips.pop()
            chips.append((first, max(last, end), [*ids, id_]))
        else:
            chips.append((start, end, [id_]))
    drawn = (
        markup.chip(
            visible(text[start:end], spaces=True), " ".join(map(str, ids)), ids[0] in specials
        )
        for start, end, ids in chips
    )
    st.html(markup.tag("div", "tl-chips tl-conversation", *drawn))
    elements.caption(
        t(
            "{count}, with their ids. Special tokens are highlighted.",
            count=token_count(len(encoding.ids)),
        )
    )


def token_files_section(run: NamedRun, corpus: StoredCorpus) -> None:
    st.subheader(t("The corpus as token files"), anchor=False)
    try:
        end_token_of(run.tokenizer)
    except InputError as error:
        elements.caption(t(error.message))
        return
    st.caption(
        t(
            "For a training loop: the ids in order, with an end token after each record or file. "
            "Conversations go through the chat template."
        )
    )
    with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
        formats = {"bin": "nanoGPT", "megatron": "Megatron"}
        format = Choice("files", "bin").draw(st.radio, t("Read by"), formats, horizontal=True)
        share = Choice("val", "0.01").draw(st.radio, t("For validation"), _SHARES, horizontal=True)
        allow_loss = False
        if not keeps_every_character(run.tokenizer.definition):
            label = t("Allow over 1% of the text to be lost")
            allow_loss = Choice("loss", False, of=run.id, saved=False).draw(st.checkbox, label)
        slot = st.container(width="content")
    job = ShardJob(
        corpus=corpus.id,
        run_id=run.id,
        format=format,
        holdout=float(share),
        allow_loss=allow_loss,
        shares=sources.shares_of(corpus),
    )
    written = job.result(session.workspace())
    if written is None or written.lost_rate is None:
        job_progress.offer(slot, t("Encode the corpus"), job)
    if written:
        _show_token_files(job, written, escaping.file_stem(corpus.name))


def _show_token_files(job: ShardJob, written: StoredShards, name: str) -> None:
    figures = {
        t("Documents"): f"{written.documents:,}",
        t("Tokens"): f"{written.tokens:,}",
        t("Tokens for validation"): f"{written.val_tokens:,}",
        t("Type of an id"): written.dtype,
    }
    elements.callout("warning", *map(t, written.faults))
    elements.callout("info", *map(t, written.notes))
    if written.lost_rate is not None:
        figures[t("Text lost")] = percent(written.lost_rate)
    st.html(markup.statistics(figures))
    path = job.folder(session.workspace()) / ZIP_FILE
    if path.stat().st_size > _LARGEST_DOWNLOAD:
        elements.callout("info", t("The files are too large to download here. Use `toklab shard`."))
    else:
        elements.zip_button(
            path, f"{name}-{job.run_id[:4]}-{job.format}", t("Download the token files")
        )
