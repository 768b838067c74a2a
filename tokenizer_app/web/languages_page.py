"""The Languages page: the parallel text, training for fairness, and what each language pays."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from tokenizer_app.samples import PARALLEL_SAMPLE, samples
from tokenizer_app.view import inspection, language_charts, markup
from tokenizer_app.view.charts import text_color
from tokenizer_app.view.figures import FIGURES, Row
from tokenizer_app.view.language_charts import listed, named
from tokenizer_app.view.tokens import token_count
from tokenizer_app.view.translation import t
from tokenizer_app.web import choices, elements, forms, run_controls, session, sources
from tokenizer_app.web.choices import Choice
from tokenizer_app.web.session import NamedRun
from tokenizer_app.workspace import corpora, runs
from tokenizer_app.workspace.corpora import Reading, StoredCorpus
from tokenizer_app.workspace.home import StoredFile, Workspace
from tokenizer_app.workspace.runs import FairnessResult
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, say
from tokenizer_core.corpus.files import joined_names
from tokenizer_core.corpus.languages import matched, training_shares
from tokenizer_core.corpus.parallel_text import ParallelText, complete_lines
from tokenizer_core.evaluation.fairness import reference_of, shared_tokens, tokens_for_corpus
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.recipe import DEFAULT_KIND, KINDS

_FIELDS = (
    "premium",
    "chars_per_token",
    "bytes_per_token",
    "single_char_token_rate",
    "oov_rate",
    "lost_rate",
)
_WORST = 5
_SHOWN_CHARACTERS = 400
_EXAMPLE_LANGUAGES = ("en", "zh", "ja", "ar", "hi", "th", "am")
_PARALLEL_FILES = Choice("parallel", ())
_PARALLEL_TEXT_IS = say(
    "A parallel text has the same sentences in each language, so its tokens show what each pays "
    "for the same meaning."
)


@dataclass(frozen=True)
class ParallelChoice:
    """The parallel text in use, and what is to be measured on it."""

    files: tuple[StoredFile, ...]
    name: str
    parallel: ParallelText
    languages: tuple[str, ...]
    """The languages to measure."""
    reference: str
    column_of: dict[str, str]
    """For each language of the corpus that the parallel text has, its name there."""


def choose_parallel_text(trained_on: Collection[str]) -> ParallelChoice:
    """Draw the controls into the caller's row. `trained_on` holds the corpus's languages."""
    workspace = session.workspace()
    with st.popover(t("Parallel text"), icon=":material/translate:", key="parallel-text"):
        own = _own_parallel_text(workspace)
    sample = PARALLEL_SAMPLE
    files = own or (corpora.store_upload(workspace, sample.name, sample.read_bytes()),)
    parallel = _read_parallel(workspace, files)
    languages = list(parallel)
    column_of = matched(trained_on, languages)
    shared = [code for code in languages if code in column_of.values()]
    if 1 < len(shared) < len(languages):
        about = t("Also those that the corpus does not have.")
        if not Choice("all-languages", False).draw(st.toggle, t("All languages"), help=about):
            languages = shared
    names = {code: named(code) for code in languages}
    usual = reference_of(languages)
    reference = Choice("reference", usual).draw(st.selectbox, t("Reference"), names, width=170)
    name = joined_names([file.name for file in own]) if own else t("the model-written sample")
    return ParallelChoice(files, name, parallel, tuple(languages), reference, column_of)


def _parallel_uploader(workspace: Workspace, key: str) -> None:
    """Let the user upload a parallel text. If it cannot be read, the earlier one stays in use."""

    def take(given: list[UploadedFile]) -> None:
        files = elements.store_uploads(given)
        _read_parallel(workspace, files)
        _PARALLEL_FILES.set(files)

    elements.caption(t(_PARALLEL_TEXT_IS))
    label = t("A table with a column a language, or a line-aligned file for each")
    elements.uploader(label, key, take, accept_multiple_files=True)


def _own_parallel_text(workspace: Workspace) -> tuple[StoredFile, ...]:
    _parallel_uploader(workspace, "parallel")
    own = _PARALLEL_FILES.get()
    if not own:
        elements.caption(t("In use: a small model-written sample."))
        return ()
    elements.caption(t("In use: {file}.", file=joined_names([file.name for file in own])))
    if st.button(t("Stop using it")):
        _PARALLEL_FILES.set(())
        st.rerun()
    return own


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def _read_parallel(workspace: Workspace, files: tuple[StoredFile, ...]) -> ParallelText:
    return runs.parallel_of(workspace, files)


def offer_languages(corpus: StoredCorpus | None, reading: Reading | None) -> None:
    """For a corpus with no languages, offer to label it or to use the sample instead."""
    files = reading.report.files if reading else []
    has_fields = any(file.other_fields for file in files)
    tried = bool(corpus and corpus.options.by_language)
    needs = t(
        "To train for several languages, a corpus needs a file or folder for each, or a "
        "language field in its records."
    )
    lines = [t("Only one language was found in this corpus."), needs] if tried else [needs]
    elements.callout("info", *lines)
    can_label = has_fields or (len(files) > 1 and not tried)
    with st.container(horizontal=True, vertical_alignment="bottom"), elements.showing_errors():
        if corpus and can_label:
            field = ""
            if has_fields:
                field = Choice("language-field", "", of=corpus.id, saved=False).draw(
                    st.text_input, t("Language field"), placeholder=t("Automatic"), width=180
                )
            if st.button(t("Read this corpus by language"), type="primary"):
                options = replace(
                    corpus.options, by_language=True, language_field=field.strip() or None
                )
                session.read_again(corpus, options)
                st.rerun()
        if st.button(
            t("Use the sample in ten languages"),
            type="secondary" if can_label else "primary",
            help=t(samples()["languages"].note),
        ):
            session.add_sample("languages")
            st.rerun()


def training_form(corpus: StoredCorpus, reading: Reading, text: ParallelChoice) -> None:
    sizes = reading.profile.languages
    left, right = st.columns([2, 3], gap="large")
    with left:
        about = t(
            "A language's weight follows its share to the power 1/T. At 1 the corpus is as it is."
        )
        temperature = Choice("temperature", 5.0).draw(
            st.slider, t("Temperature"), min_value=1.0, max_value=10.0, step=0.5, help=about
        )
        with st.expander(t("Names and weights")):
            weights = _names_and_weights(corpus, sizes)
        with st.container(horizontal=True):
            kinds = {name: session.kind_label(name) for name in KINDS if KINDS[name].learns}
            kind = Choice("languages-kind", DEFAULT_KIND).draw(st.selectbox, t("Kind"), kinds)
            size = forms.size_input("languages", corpus, reading)
        with elements.showing_errors():
            options = TrainOptions(
                vocab_size=size, temperature=temperature, language_weights=weights
            )
            _training_buttons(corpus, kind, options, list(sizes), text)
        if sources.shares_of(corpus):
            st.caption(t("Runs that are trained here follow the temperature, not the shares."))
    with right:
        before = training_shares(sizes, 1, {})
        after = training_shares(sizes, temperature, dict(weights))
        elements.chart(language_charts.shares(before, after))


def _names_and_weights(
    corpus: StoredCorpus, sizes: dict[str, int]
) -> tuple[tuple[str, float], ...]:
    """Draw the table of languages, and return the weights that are not 1."""
    names = {name: Choice(f"name-{name}", name, of=corpus.id, saved=False) for name in sizes}
    weights = {name: _weight(corpus, name) for name in sizes}
    choices.table(
        f"languages-{corpus.id}-{storage.fingerprint(list(sizes))}",
        {"name": [*names.values()], "characters": [*sizes.values()], "weight": [*weights.values()]},
        column_config={
            "name": st.column_config.TextColumn(t("Language"), required=True, max_chars=40),
            "characters": st.column_config.NumberColumn(t("Characters"), disabled=True),
            "weight": st.column_config.NumberColumn(
                t("Weight"), min_value=0.01, max_value=1000, required=True
            ),
        },
        alt=t("Names and weights"),
    )
    typed = {old: choice.get().strip() for old, choice in names.items()}
    renamed = {old: new for old, new in typed.items() if new not in ("", old)}
    merges = len({renamed.get(name, name) for name in sizes}) < len(sizes)
    if renamed:
        elements.caption(", ".join(f"{old} → {new}" for old, new in renamed.items()))
    if merges:
        elements.caption(
            t(
                "Languages of one name become one. That makes a new corpus; the runs stay with "
                "this one."
            )
        )
    with elements.showing_errors():
        if st.button(t("Apply the new names")):
            _rename_languages(corpus, renamed, merges)
            for name, choice in names.items():
                choice.set(name)
            st.rerun()
    return tuple((name, weight.get()) for name, weight in weights.items() if weight.get() != 1)


def _weight(corpus: StoredCorpus, language: str) -> Choice:
    return Choice(f"weight-{language}", 1.0, of=corpus.id)


def _rename_languages(corpus: StoredCorpus, renamed: dict[str, str], merges: bool) -> None:
    """New names alone leave the held-out text as it is, so the corpus keeps its runs."""
    if not renamed:
        raise InputError("No name was changed. Double-click one in the table to edit it.")
    earlier = {source: renamed.get(name, name) for source, name in corpus.options.language_names}
    options = replace(corpus.options, language_names=tuple((renamed | earlier).items()))
    if merges or not corpora.has_same_files(corpus):
        session.read_again(corpus, options)
        return
    corpora.rename_languages(session.workspace(), corpus, options)
    weights = {new: _weight(corpus, old).get() for old, new in renamed.items()}
    for name, weight in weights.items():
        _weight(corpus, name).set(weight)


def _training_buttons(
    corpus: StoredCorpus,
    kind: str,
    options: TrainOptions,
    languages: list[str],
    text: ParallelChoice,
) -> None:
    temperatures = list(dict.fromkeys((1.0, (1 + options.temperature) / 2, options.temperature)))
    lacking = [code for code in languages if code not in text.column_of]
    has_parity = "parity" in KINDS[kind].options
    with st.container(horizontal=True):
        values = ", ".join(f"{each:g}" for each in temperatures)
        about = t("Trains a run at each of T = {values}.", values=values)
        plain = elements.start_button(t("Train"), help=about)
        about = t(
            "Each merge goes to the language that is worst served, whatever the temperature. Every "
            "other line of the parallel text steers it; the rest measure it."
        )
        for_parity = has_parity and st.button(
            t("Train for parity"), help=about, disabled=bool(lacking)
        )
    if has_parity and lacking:
        elements.caption(
            t(
                "Parity training needs a parallel text that also has: {languages}.",
                languages=listed(lacking),
            )
        )
        _parallel_uploader(session.workspace(), "parallel-for-parity")
    if plain:
        every = [replace(options, temperature=each) for each in temperatures]
        started = [forms.start_training(corpus, [kind], each) for each in every]
        if not any(started):
            elements.callout("info", t(forms.ALREADY_TRAINED))
    if for_parity and options.language_weights:
        raise InputError(
            "Parity training shares out the merges itself, and cannot use weights. Set them back "
            "to 1, or press Train."
        )
    if for_parity:
        lines = complete_lines({code: text.parallel[text.column_of[code]] for code in languages})
        half = tuple((code, tuple(some[::2])) for code, some in lines.items())
        parity = TrainOptions(vocab_size=options.vocab_size, parity=half)
        if not forms.start_training(corpus, [kind], parity):
            elements.callout("info", t(forms.ALREADY_TRAINED))


def verdict(
    chosen: list[NamedRun], result: FairnessResult, text: ParallelChoice, sizes: dict[str, int]
) -> None:
    """`sizes` holds the characters of each of the corpus's languages."""
    unmeasured = [code for code in sizes if code not in text.column_of] if len(sizes) > 1 else []
    on_corpus = [tokens_for_corpus(rows, sizes) for rows in result.held_out]
    found = result.on_parallel
    pairs = list(zip(chosen, found["tokenizers"], strict=True))
    measured = t(
        "Measured on {count:,} lines of {source}. This is what languages pay in tokens, not how "
        "well a model will speak them.",
        count=found["lines"],
        source=text.name,
    )
    worst = []
    if fairest := _fairest(pairs):
        run, row = fairest
        figures = {"name": run.name, "gini": row["gini"]}
        headline = (
            t("{name} shares most evenly, with a Gini of {gini:.3f}.", **figures)
            if len(pairs) > 1
            else t("{name} has a Gini of {gini:.3f}.", **figures)
        )
        with elements.answer(headline):
            if elements.export_button(t("Export it")):
                run_controls.go_to_export(run.id)
        worst = [_worst_premium(row, found["reference"])]
    elements.paragraph(*worst, measured, t(_PARALLEL_TEXT_IS))
    run_controls.warn_of_faults(chosen)
    warnings = [
        t(
            "{name} loses most of the text in {languages}. Few tokens there are no saving, and "
            "flatter its Gini.",
            name=run.name,
            languages=listed(row["mostly_lost"]),
        )
        for run, row in pairs
        if row["mostly_lost"]
    ]
    warnings += _parity_warnings(chosen, on_corpus)
    if left_out := found["lines_left_out"]:
        warnings.append(
            t(
                "Lines not measured, because parity training used them or a translation is "
                "missing: {count:,}.",
                count=left_out,
            )
        )
    if unmeasured:
        warnings.append(
            t(
                "Not measured, because the parallel text lacks them: {languages}.",
                languages=listed(unmeasured),
            )
        )
    elements.callout("warning", *warnings)
    if unmeasured:
        with st.popover(t("Add a parallel text"), icon=":material/upload:"):
            _parallel_uploader(session.workspace(), "parallel-for-measuring")


def _fairest(pairs: list[tuple[NamedRun, Row]]) -> tuple[NamedRun, Row] | None:
    """The run with the lowest Gini, among those that keep the text and were trained rightly.

    A pruning's fault does not count, since its Gini is still true.
    """
    whole = [
        (run, row)
        for run, row in pairs
        if not (row["mostly_lost"] or row["gini"] is None)
        if not (run.stored.provenance and run.stored.faults)
    ]
    return min(whole, key=lambda pair: pair[1]["gini"], default=None)


def _worst_premium(row: Row, reference: str) -> str:
    """If the reference is itself the worst served, it is set against the best served."""
    served = _worst_served(row)
    others = (each for each in served[1:] if each["language"] == reference)
    worst, other = served[0], next(others, served[-1])
    return t(
        "Its worst-served language, {language}, takes {premium:.2f} times the tokens of "
        "{reference}.",
        language=named(worst["language"]),
        premium=worst["tokens"] / (other["tokens"] or 1),
        reference=named(other["language"]),
    )


def _worst_served(row: Row) -> list[Row]:
    """A tokenizer's languages, most tokens first, without those whose text is mostly lost."""
    return sorted(
        (each for each in row["languages"] if not each["mostly_lost"]),
        key=lambda each: -each["tokens"],
    )


def _parity_warnings(chosen: list[NamedRun], on_corpus: list[float | None]) -> list[str]:
    """A parity run has learned from the parallel text, so it looks cheaper there than it is."""
    known = {run.name: tokens for run, tokens in zip(chosen, on_corpus, strict=True) if tokens}
    cheapest = min(known, key=known.__getitem__, default="")
    return [
        t(
            "{name} takes {more:.0%} more tokens for your corpus than {other}. It was trained on "
            "other lines of the parallel text, so it looks cheaper there than it is.",
            name=run.name,
            more=known[run.name] / known[cheapest] - 1,
            other=cheapest,
        )
        for run in chosen
        if run.stored.provenance and run.stored.provenance.steered and not run.stored.faults
        if known.get(run.name, 0) > 1.01 * known.get(cheapest, 0)
    ]


def gini_table(chosen: list[NamedRun], result: FairnessResult, sizes: dict[str, int]) -> None:
    pairs = list(zip(chosen, result.on_parallel["tokenizers"], strict=True))
    on_corpus = [tokens_for_corpus(rows, sizes) for rows in result.held_out]
    fewest = min(filter(None, on_corpus), default=None)
    rows = []
    for (run, row), needed in zip(pairs, on_corpus, strict=True):
        gini = "–" if row["gini"] is None else f"{row['gini']:.3f}"
        tokens = sum(each["tokens"] for each in row["languages"])
        worst = _worst_served(row)[:_WORST]
        names = [named(each["language"]) for each in worst]
        premiums = [f"{each['premium'] or 0:.2f}×" for each in worst]
        chips = inspection.chips(names, notes=premiums, spaces=False)
        cost = f"{needed:,.0f} ({needed / fewest - 1:+.0%})" if needed and fewest else "–"
        costs = [cost] if fewest else []
        rows.append((markup.named(run.name, run.color), gini, *costs, f"{tokens:,}", chips))
    header = [t("Tokenizer"), t("Gini"), *([t("Tokens for your corpus")] if fewest else [])]
    header += [t("Tokens for the parallel text"), t("Worst served, with their premiums")]
    st.html(markup.table(header, rows, "tl-fairness"))
    elements.caption(
        t("A Gini of 0 means that every language needs as many tokens for the same text.")
    )
    if fewest:
        elements.caption(
            t("The corpus's tokens are estimated from the held-out text of each language.")
        )


@elements.fragment
def heat_map(chosen: list[NamedRun], result: FairnessResult) -> None:
    ids = [run.id for run in chosen]
    names = [run.name for run in chosen]
    columns = [row["languages"] for row in result.on_parallel["tokenizers"]]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labels = {field: t(FIGURES[field].label) for field in _FIELDS}
        field = Choice("heat-field", _FIELDS[0]).draw(st.selectbox, t("Figure"), labels, width=280)
        orders = {run.id: run.name for run in chosen} | {"language": t("Language")}
        by = Choice("heat-order", ids[0]).draw(st.selectbox, t("Sort by"), orders, width=280)
        if (
            field != "premium"
            and result.held_out[0]
            and Choice("heat-held-out", False).draw(st.toggle, t("On the corpus's held-out text"))
        ):
            columns = result.held_out
    rows = sorted(columns[ids.index(by) if by in ids else 0], key=lambda row: row["language"])
    if by in ids:
        sign = 1 if field.endswith("_per_token") else -1
        rows.sort(key=lambda row: (not row["mostly_lost"], sign * (row[field] or 0)))
    chart = language_charts.heat_map(names, columns, field, [row["language"] for row in rows])
    chart.figure.update_traces(
        textfont={"size": 12, "color": text_color(st.context.theme.type == "dark")}
    )
    with st.container(height=720 if len(rows) > 28 else "content", border=True):
        elements.chart(chart)


def temperature_chart(
    chosen: list[NamedRun], result: FairnessResult, sizes: dict[str, int]
) -> None:
    series = _temperature_series(chosen, result)
    measured = [name for name in sizes if name in result.lines]
    if series and measured:
        largest = max(measured, key=sizes.__getitem__)
        with st.container(border=True):
            elements.chart(language_charts.against_temperature(series, largest))


def _temperature_series(chosen: list[NamedRun], result: FairnessResult) -> dict[float, Row]:
    """The figures, by temperature, of the newest runs that differ in nothing else."""
    pairs = zip(chosen, result.on_parallel["tokenizers"], strict=True)
    series: dict[str, dict[float, Row]] = {}
    for run, row in sorted(pairs, key=lambda pair: -pair[0].stored.created):
        provenance = run.stored.provenance
        if (
            provenance
            and "temperature" in provenance.options
            and not (provenance.steered or run.is_pretrained)
        ):
            key = str((run.stored.kind, {**provenance.options, "temperature": 1}))
            series.setdefault(key, {})[provenance.options["temperature"]] = row
    return next((dict(sorted(each.items())) for each in series.values() if len(each) > 1), {})


@elements.fragment
def one_sentence(chosen: list[NamedRun], result: FairnessResult) -> None:
    codes = list(result.lines)
    labels = {code: named(code) for code in codes}
    examples = matched(_EXAMPLE_LANGUAGES, codes)
    usual = [name for name in codes if name in examples.values()] or codes[:5]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = run_controls.pick_run(chosen, t("Tokenizer"))
        line = Choice("line", 1, saved=False).draw(
            st.number_input,
            t("Line"),
            min_value=1,
            max_value=len(result.lines[codes[0]]),
            width=130,
        )
        names = Choice("shown-languages", usual).draw(
            st.multiselect, t("Languages to show"), labels, wrap=True
        )
    texts = {name: result.lines[name][line - 1] for name in names}
    rows = [
        (
            labels[name],
            token_count(len(run.tokenizer.encode(text).ids)),
            language_charts.inline_tokens(_shortened(text), run.tokenizer, run.color),
        )
        for name, text in texts.items()
    ]
    st.html(markup.table([], rows, "tl-stages"))
    elements.caption(t("A dotted line marks a letter that takes several tokens."))
    left, right = st.columns(2, border=True)
    with left:
        elements.chart(inspection.by_script(run_controls.vocabulary_of(run).by_script(), run.color))
    with right:
        st.subheader(t("Tokens that two languages share"), anchor=False)
        pair = [examples["zh"], examples["ja"]] if {"zh", "ja"} <= examples.keys() else codes[:2]
        pair = Choice("language-pair", pair).draw(
            st.multiselect,
            t("Two languages"),
            labels,
            max_selections=2,
            label_visibility="collapsed",
        )
        if len(pair) == 2:
            shared = shared_tokens(run.tokenizer, *(result.lines[name] for name in pair))
            elements.caption(
                t("Tokens with letters that both use in these lines: {count:,}.", count=len(shared))
            )
            st.html(inspection.chips(shared[:60]))


def _shortened(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"
