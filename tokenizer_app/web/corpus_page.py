"""The Corpus page: adding a corpus, what reading found, and how to read and clean it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import streamlit as st

from tokenizer_app.samples import samples
from tokenizer_app.view import charts, markup
from tokenizer_app.view.markup import tag
from tokenizer_app.view.translation import language, t
from tokenizer_app.web import choices, elements, forms, job_progress, session
from tokenizer_app.web.choices import Choice
from tokenizer_app.workspace import corpora, recipes, runs
from tokenizer_app.workspace.corpora import AllDocuments, Reading, StoredCorpus
from tokenizer_app.workspace.corpus_jobs import BannerJob, count_banners
from tokenizer_app.workspace.home import Workspace
from tokenizer_app.workspace.runs import BannerCounts, BannerLines
from tokenizer_core.base.errors import InputError, check_range
from tokenizer_core.base.resources import format_bytes
from tokenizer_core.corpus.cleaning import Cleaning
from tokenizer_core.corpus.contents import FORMAT_NAMES
from tokenizer_core.corpus.file_splits import ReadOptions
from tokenizer_core.corpus.files import ALL
from tokenizer_core.corpus.profile import BANNER_CHARACTERS, Profile, is_advertising
from tokenizer_core.corpus.report import ReadingReport
from tokenizer_core.evaluation.advice import percent

_LISTED_FILES = 200
_LISTED_NOTES = 4
_LONGEST_LINE = 100_000
_ENCODINGS = ("utf-8", "gb18030", "big5", "utf-16", "shift_jis", "euc-kr", "cp1252", "cp1251")


def add_form() -> None:
    is_local = not session.workspace().shared
    titles = [t("Upload"), t("Paste")]
    if is_local:
        titles.append(t("Path"))
    tabs = st.tabs(titles)
    with tabs[0]:
        _uploader()
    with tabs[1], st.form("paste", border=False), elements.showing_errors():
        _paste_fields()
    if is_local:
        with tabs[2], st.form("path", border=False), elements.showing_errors():
            _path_fields()
    names = {name: t(sample.title) for name, sample in samples().items()}
    choices.control(st.pills, t("Or try a sample"), "sample", None, _use_sample, names, wrap=True)


def _uploader() -> None:
    elements.uploader(
        t("Corpus files"),
        "corpus",
        lambda files: session.add_uploads(elements.store_uploads(files)),
        accept_multiple_files=True,
        label_visibility="collapsed",
    )
    st.caption(
        t(
            "Text, Word, PDF, e-books, web pages, subtitles, tables, JSON, datasets or archives of "
            "them, in any usual encoding. Files that you choose together are one corpus."
        )
    )


def _paste_fields() -> None:
    text = st.text_area(t("Your text"), height=140, key="pasted", label_visibility="collapsed")
    if st.form_submit_button(t("Use this text")):
        if not text.strip():
            raise InputError("There is no text yet. Paste some into the box.")
        file = corpora.store_upload(session.workspace(), "pasted.txt", text.encode(errors="ignore"))
        session.add_corpus([file], ReadOptions(encoding="utf-8"))
        st.rerun()


def _path_fields() -> None:
    text = st.text_input(t("A file or folder on this computer"), key="corpus-path")
    if st.form_submit_button(t("Read it")):
        if not text.strip():
            raise InputError("There is no path yet. Type that of a file or a folder.")
        file = corpora.refer_to_path(session.workspace(), text)
        session.choose_corpus(recipes.add_path(session.workspace(), file).id)
        st.rerun()


def _use_sample(name: str | None) -> None:
    if name:
        with elements.showing_errors():
            session.add_sample(name)


def heading(corpus: StoredCorpus) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(tag("p", "tl-title", session.corpus_names()[corpus.id]))
        with st.popover(t("Delete"), type="tertiary", key=f"delete-{corpus.id}"):
            forms.confirm_deletion(corpus.id)
    if sample := samples().get(corpus.sample or ""):
        elements.caption(t(sample.note))


def summary(reading: Reading) -> None:
    profile = reading.profile
    report = reading.report
    totals = {
        t("Size"): format_bytes(profile.bytes),
        t("Characters"): f"{profile.characters:,}",
        t("Documents"): f"{profile.documents:,}",
        t("Distinct characters"): f"{profile.distinct_characters:,}",
    }
    st.html(markup.statistics(totals))
    elements.caption(
        t(
            "The size is that of the text in UTF-8. A document is a record, or a passage of up to "
            "about 2,000 characters; a tenth of them is held out for testing."
        )
    )
    paragraphs = (tag("p", "", text.strip("\n"), dir="auto") for text in profile.preview)
    st.html(tag("div", "tl-preview", *paragraphs, tabindex="0"))
    if fields := list(dict.fromkeys(name for file in report.files for name in file.fields)):
        elements.caption(t("Text taken from: {fields}", fields=", ".join(fields[:20])))
    notes = [t("{names}: {reason}", names=name, reason=note) for name, note in report.notes()]
    if len(notes) > _LISTED_NOTES:
        notes[_LISTED_NOTES:] = [t("The reading report has the rest.")]
    elements.callout("warning", *notes)


def banner_section(corpus: StoredCorpus, profile: Profile) -> None:
    with st.container(border=True), elements.showing_errors():
        st.write(t("These lines recur. Tick those that are banners, and not part of the text:"))
        if (found := _banner_counts(corpus.id, profile)) is None:
            return
        ticked = [
            banner.text
            for number, banner in enumerate(found.banners)
            if _banner_checkbox(corpus, number, banner)
        ]
        if profile.characters > BANNER_CHARACTERS:
            elements.caption(
                t("They were found near the start of the corpus, and counted in all of it.")
            )
        if st.button(t("Drop the lines that contain them"), icon=":material/cleaning_services:"):
            if not ticked:
                raise InputError("None is ticked. Tick those that you want to drop.")
            cleaning = corpus.options.cleaning
            cleaning = replace(cleaning, drop_containing=(*cleaning.drop_containing, *ticked))
            session.read_again(corpus, replace(corpus.options, cleaning=cleaning))
            st.rerun()


def _banner_counts(corpus_id: str, profile: Profile) -> BannerCounts | None:
    """Count the banners in all of the corpus. While a job does so for a large one, return None."""
    workspace = session.workspace()
    texts = tuple(banner.text for banner in profile.banners)
    if profile.characters <= BANNER_CHARACTERS:
        return _count_banners(workspace, corpus_id, texts)
    if (found := runs.banners_of(workspace, corpus_id)) is None:
        job_progress.ensure(BannerJob(corpus=corpus_id, texts=texts))
    return found


@st.cache_data(max_entries=16, ttl="30m", show_spinner=False)
def _count_banners(workspace: Workspace, corpus_id: str, texts: tuple[str, ...]) -> BannerCounts:
    return count_banners(AllDocuments(workspace, corpus_id), texts)


def _banner_checkbox(corpus: StoredCorpus, number: int, banner: BannerLines) -> bool:
    """One that does not advertise, or also occurs inside prose, may be the author's refrain."""
    is_sure = is_advertising(banner.text) and not banner.is_in_prose
    drop = Choice(f"banner-{number}", is_sure, of=corpus.id)
    parts = [markup.chip(banner.text, f"×{banner.lines:,}")]
    if banner.longer:
        parts.append(
            markup.caption(t("Longer lines that would go: {count:,}.", count=banner.longer))
        )
        parts += map(markup.caption, banner.examples)
    with st.container(horizontal=True, wrap=False):
        is_ticked = drop.draw(st.checkbox, t("Drop it"), label_visibility="collapsed")
        st.html(tag("div", "tl-banners", *parts))
    return is_ticked


def cleaning_result(report: ReadingReport) -> None:
    st.subheader(t("What cleaning did"), anchor=False)
    rules = [(t(r.rule), f"{r.lines:,}", "\n".join(r.examples)) for r in report.cleaning]
    st.html(markup.table([t("Rule"), t("Lines"), t("For example")], rules, "tl-rules"))
    lines = [
        (before if after is not None else tag("del", "", before or "↵"), after or "")
        for before, after in report.first_lines
    ]
    with st.container(height=300 if len(lines) > 8 else "content", border=False):
        st.html(markup.table([t("Before"), t("After")], lines, "tl-halves"))


def is_being_read(corpus_id: str) -> Choice:
    """Whether the user is trying reading options on it, so that they stay unfolded."""
    return Choice("reading-open", False, of=corpus_id, saved=False)


def reading_form(corpus: StoredCorpus, report: ReadingReport) -> None:
    """`report` lists the record fields to pick from. It may come from a reading that failed."""
    with st.form(f"reading-{corpus.id}", border=False), elements.showing_errors():
        options = _reading_fields(corpus, report)
        rules = _cleaning_fields(corpus)
        if st.form_submit_button(t("Read again with these options"), type="primary"):
            check_range("min_line_length", rules["min_line_length"], 0, _LONGEST_LINE)
            session.read_again(corpus, replace(options, cleaning=Cleaning(**rules)))
            is_being_read(choices.CORPUS.get()).set(True)
            st.rerun()


def _reading_fields(corpus: StoredCorpus, report: ReadingReport) -> ReadOptions:
    now = corpus.options
    automatic = t("Automatic")
    has_splits = len(set(report.splits())) > 1 or now.split is not None
    columns = st.columns(5 if has_splits else 4)

    def select(
        column: int, label: str, value: str | None, usual: Iterable[str], **more: Any
    ) -> Any:
        """Offer Automatic, which gives None, the usual values and the current one."""
        options = list(dict.fromkeys([automatic, *usual, value or automatic]))
        index = options.index(value or automatic)
        key = f"reading-{label}-{corpus.id}"
        chosen = columns[column].selectbox(label, options, index, key=key, **more)
        return None if chosen == automatic else chosen

    found = [name for file in report.files for name in file.fields + file.other_fields]
    text_fields = columns[0].multiselect(
        t("Text fields"),
        list(dict.fromkeys([*found, *now.text_fields])),
        list(now.text_fields),
        placeholder=automatic,
        key=f"fields-{corpus.id}",
        accept_new_options=True,
    )
    encoding = select(1, t("Encoding"), now.encoding, _ENCODINGS, accept_new_options=True)
    format_name = select(2, t("Format"), now.format, FORMAT_NAMES)
    units = {"auto": automatic, "line": t("Each line"), "file": t("Each file")}
    document = columns[3].selectbox(
        t("A document is"),
        list(units),
        list(units).index(now.document),
        format_func=units.__getitem__,
        key=f"document-{corpus.id}-{language()}",
    )
    split = None
    if has_splits:
        names = {ALL: t("All splits")}
        splits = [*report.splits(), ALL]
        split = select(
            4, t("Dataset split"), now.split, splits, format_func=lambda n: names.get(n, n)
        )
    return replace(
        now,
        split=split,
        text_fields=tuple(text_fields),
        encoding=encoding,
        format=format_name,
        document=document,
    )


def _cleaning_fields(corpus: StoredCorpus) -> dict[str, Any]:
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


def reading_report(report: ReadingReport) -> None:
    files = report.files[:_LISTED_FILES]
    header = [t("File"), t("Encoding"), t("Format"), t("Fields taken"), t("Fields left")]
    rows = [
        (
            file.name,
            file.encoding or "–",
            file.format or t("passed over"),
            ", ".join(file.fields) or "–",
            ", ".join(file.other_fields[:30]) or "–",
            f"{file.documents:,}",
            "\n".join(map(t, file.all_notes())) or "–",
        )
        for file in files
    ]
    st.html(markup.table([*header, t("Documents"), t("Notes")], rows))
    if len(report.files) > len(files):
        elements.caption(
            t("The first {count} files. `toklab read --json` lists all.", count=len(files))
        )
    if skipped := [(f.name, str(run.line), t(run.reason)) for f in files for run in f.skipped]:
        st.html(markup.table([t("File"), t("Line"), t("Skipped because")], skipped[:_LISTED_FILES]))


def profile_charts(profile: Profile) -> None:
    scripts, coverage = st.columns(2)
    with scripts:
        elements.chart(charts.scripts(profile.scripts))
    with coverage:
        elements.chart(charts.coverage(profile.coverage))
    if (rate := profile.duplicate_line_rate) is not None:
        elements.caption(t("{share} of the lines repeat an earlier line.", share=percent(rate)))
