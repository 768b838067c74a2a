"""The Inspect page: a tokenizer's model input, vocabulary, derivations and files."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st

from tokenizer_app import escaping
from tokenizer_app.escaping import visible
from tokenizer_app.view import inspection, markup
from tokenizer_app.view.tokens import token_count
from tokenizer_app.view.translation import t
from tokenizer_app.web import elements, run_controls, session
from tokenizer_app.web.choices import Choice
from tokenizer_app.web.session import NamedRun
from tokenizer_app.workspace.home import Workspace
from tokenizer_core.base.resources import format_bytes
from tokenizer_core.corpus.files import MANIFEST_FILE
from tokenizer_core.evaluation.inspection import (
    CLASSIC_WORDS,
    BestSegmentations,
    InputSettings,
    MergeReplay,
    classic_tokenizer,
    model_input,
    padding_token,
    stages,
)
from tokenizer_core.evaluation.vocabulary import NO_MATCH, Usage, Vocabulary, readable
from tokenizer_core.formats.card import CARD_FILE
from tokenizer_core.formats.registry import FORMATS, formats_for
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_ROWS_PER_PAGE = 500
_MAX_ROWS = 16
_LONGEST_INPUT = 512
_PAIR = re.compile(r" ?\|\|\| ?")
_EXAMPLE = "我爱北京天安门\n今天天气很好。 ||| Nice weather."


def model_input_section(run: NamedRun) -> None:
    tokenizer = run.tokenizer
    label = t("A sentence a line; write a pair as first ||| second")
    typed = Choice("batch", _EXAMPLE).draw(st.text_area, label, max_chars=4000)
    given = [line for line in typed.split("\n") if line.strip()]
    batch = [_PAIR.split(line, 1) for line in given[:_MAX_ROWS]]
    if len(given) > _MAX_ROWS:
        left_out = t(
            "Only the first {shown} of these {count} lines are shown.",
            shown=_MAX_ROWS,
            count=len(given),
        )
        elements.callout("warning", left_out)
    settings = _input_settings()
    with elements.showing_errors():
        for row in model_input(tokenizer, batch, settings):
            st.html(inspection.batch_row(replace(row, tokens=readable(tokenizer, row.tokens))))
    _explain_bytes(tokenizer)
    if settings.padding and "pad" not in tokenizer.special_tokens:
        filler = padding_token(tokenizer)
        elements.caption(
            t("It has no pad token, so padding uses {token}, as is the custom.", token=filler)
            if filler
            else t("It has no token to pad with.")
        )
    if not tokenizer.definition.model.is_wordpiece:
        elements.caption(
            t("transformers returns token types only to models that use them, such as BERT.")
        )

    left, right = st.columns([3, 2], gap="large")
    with left:
        st.subheader(t("The stages of the first sentence"), anchor=False)
        found = stages(tokenizer, batch[0][0] if batch else "", not settings.split_special_tokens)
        lines: dict[str, Sequence[object]] = {
            t("Normalised"): [found.normalized],
            t("Pre-tokenized"): readable(tokenizer, found.pretokens),
            t("tokens"): readable(tokenizer, found.tokens),
            "ids": found.ids,
        }
        rows = [(name, inspection.chips(values)) for name, values in lines.items()]
        st.html(markup.table([], rows, "tl-stages"))
    with right, elements.showing_errors():
        st.subheader(t("Ids back to text"), anchor=False)
        example = " ".join(map(str, found.ids))
        typed = Choice("ids", "", saved=False).draw(
            st.text_input, "ids", placeholder=example, label_visibility="collapsed"
        )
        ids = [int(number) for number in re.findall(r"-?[0-9]{1,12}", typed or example)]
        decoded = markup.tag("p", "", tokenizer.decode(ids))
        st.html(markup.tag("div", "tl-preview tl-decoded", decoded))


def _input_settings() -> InputSettings:
    names = {"longest": t("To the longest"), "max_length": t("To the maximum"), "none": t("None")}
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        padding = Choice("padding", "longest").draw(st.selectbox, t("Padding"), names, width=180)
        most = Choice("max-length").draw(
            st.number_input,
            t("Maximum length"),
            min_value=1,
            max_value=_LONGEST_INPUT,
            placeholder=t("None, or up to {most}", most=_LONGEST_INPUT),
            help=t("Longer input is truncated. This page takes up to {most}.", most=_LONGEST_INPUT),
            width=200,
        )
        special = Choice("add-special", True).draw(st.toggle, t("Add special tokens"))
        read = Choice("read-special", True).draw(st.toggle, t("Read special tokens in the text"))
    if padding == "max_length" and most is None:
        elements.callout("info", t("There is no maximum to pad to yet. Type a maximum length."))
        padding = "none"
    return InputSettings(special, padding != "none", most, padding == "max_length", not read)


def vocabulary_section(run: NamedRun, corpus_id: str | None) -> None:
    with st.spinner(t("Reading")):
        vocabulary = run_controls.vocabulary_of(run)
    with st.container():  # This keeps the table in one place, with or without a progress bar.
        usage = run_controls.usage_of(run, corpus_id)
        elements.caption(_what_was_counted(usage, corpus_id))
    _token_table(vocabulary, usage, run.id)
    _explain_bytes(run.tokenizer)
    elements.side_by_side(
        inspection.by_script(vocabulary.by_script(), run.color),
        inspection.by_length(vocabulary.lengths[~vocabulary.special], run.color),
    )


def _explain_bytes(tokenizer: Tokenizer) -> None:
    if tokenizer.definition.is_byte_level:
        elements.caption(
            t(
                "Its tokens are bytes, shown here as text: \\xe6 is one byte of a character that "
                "is split. Its files write each byte as a letter: 机 is æľº, and a space is Ġ."
            )
        )


def _what_was_counted(usage: Usage | None, corpus_id: str | None) -> str:
    if usage is None:
        return t("Frequencies and word crossings appear once all of the corpus has been counted.")
    if corpus_id is None:
        return t("Frequencies and word crossings are read from the Chinese sample.")
    return t(
        "Counted in all {count:,} characters of the corpus, the held-out text too. Tokens that it "
        "never uses: {unused:,}.",
        count=usage.characters,
        unused=usage.frequencies.count(0),
    )


@elements.fragment
def _token_table(vocabulary: Vocabulary, usage: Usage | None, run_id: str) -> None:
    filters = st.container()
    ranks = None
    with elements.showing_errors():
        with filters:
            ranks = _filters(vocabulary, usage, run_id)
        if ranks is None:
            elements.callout(
                "info", t("This filter works once all of the corpus has been counted.")
            )
    if ranks is None:
        return
    chosen = np.flatnonzero(ranks < NO_MATCH)
    table = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(markup.tag("p", "tl-caption tl-found", token_count(len(chosen))))
        label = t("Most frequent first")
        is_sorted = Choice("by-frequency", True).draw(st.toggle, label, disabled=not usage)
        if usage and is_sorted:
            chosen = chosen[np.argsort(-np.array(usage.frequencies)[chosen], kind="stable")]
        chosen = chosen[np.argsort(ranks[chosen], kind="stable")]
        tokens = vocabulary.tokenizer.definition.written_tokens
        uses = usage.frequencies if usage else None
        as_csv = partial(escaping.token_table, tokens, vocabulary.texts, uses, chosen.tolist())
        elements.built_file_button("CSV", t("Make the CSV"), as_csv, "tokens.csv", "text/csv")
        pages = math.ceil(len(chosen) / _ROWS_PER_PAGE)
        position = Choice(f"page-{len(chosen)}", 1, of=run_id, saved=False)
        page = position.draw(st.pagination, pages) if pages > 1 else 1
    ids = chosen[(page - 1) * _ROWS_PER_PAGE : page * _ROWS_PER_PAGE].tolist()
    columns = {
        "id": ids,
        t("Token"): [visible(vocabulary.texts[id_], spaces=True) for id_ in ids],
        t("In its files"): [visible(tokens[id_], spaces=True) for id_ in ids],
        t("Script"): [t(vocabulary.scripts[id_]) for id_ in ids],
        t("Length"): vocabulary.lengths[ids].tolist(),
    }
    if usage:
        columns[t("Frequency")] = [usage.frequencies[id_] for id_ in ids]
    table.dataframe(columns, hide_index=True, height=320, alt=t("Vocabulary"))


def _filters(vocabulary: Vocabulary, usage: Usage | None, run_id: str) -> np.ndarray | None:
    """Draw the filters, and return each token's rank in the search, or NO_MATCH.

    Return None if a filter needs the frequencies and the corpus has not been counted yet.
    """
    oddities = {
        "partial": t("Not whole characters"),
        "crosses_words": t("Across word boundaries"),
        "unreachable": t("Can never be produced"),
    }
    present = {name: t(name) for name in vocabulary.by_script()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = Choice("search", "").draw(
            st.text_input, t("Search"), live="150ms", max_chars=200, placeholder=t("Text or id")
        )
        is_pattern = Choice("search-pattern", False).draw(st.toggle, t("Regular expression"))
        scripts = Choice("filter-scripts", [], of=run_id).draw(
            st.multiselect, t("Script"), present, placeholder=t("Any")
        )
        shortest, longest = Choice("lengths", [1, 16]).draw(
            st.slider, t("Length"), min_value=1, max_value=16, help=t("16 stands for 16 or more.")
        )
        least = Choice("at-least", 0).draw(
            st.number_input, t("Seen at least"), min_value=0, width=130
        )
        most = Choice("at-most").draw(
            st.number_input, t("At most"), min_value=0, width=130, placeholder=t("Any")
        )
    odd = Choice("oddity").draw(
        st.pills, t("Only those that are"), oddities, label_visibility="collapsed", wrap=True
    )
    lengths = vocabulary.lengths.clip(1, 16)
    keep = (shortest <= lengths) & (lengths <= longest)
    if usage:
        frequencies = np.array(usage.frequencies)
        keep &= frequencies >= least
        if most is not None:
            keep &= frequencies <= most
        if odd == "crosses_words":
            keep &= np.isin(np.arange(len(keep)), usage.crossing)
    elif least or most is not None or odd == "crosses_words":
        return None
    ranks = np.zeros(len(keep), np.int8)
    if query and is_pattern:
        keep &= vocabulary.matching(escaping.without_marks(query))
    elif query:
        ranks = np.minimum(*map(vocabulary.search, (query, escaping.without_marks(query))))
    if scripts:
        keep &= np.isin(vocabulary.scripts, scripts)
    if odd in ("partial", "unreachable"):
        with st.spinner(t("Reading")):
            keep &= getattr(vocabulary, odd)
    return np.where(keep, ranks, NO_MATCH)


def derivation_section(run: NamedRun) -> None:
    model = run.tokenizer.definition.model
    if not (model.merges or model.is_unigram):
        elements.callout(
            "info",
            t("This kind has no merges or scores to step through. Choose a BPE or a Unigram."),
        )
    elif word := Choice("word", _example_word(run.tokenizer), of=run.id).draw(
        st.text_input, t("A word"), max_chars=40, live=True, width=400
    ):
        if model.is_unigram:
            _show_segmentations(_segmenter(session.workspace(), run.id, run.tokenizer), word)
        else:
            _show_merges(_replay(session.workspace(), run.id, run.tokenizer), word, run.id)
        # The tables above leave out symbols and a Unigram's byte fallback. The result has both.
        tokens = readable(run.tokenizer, run.tokenizer.encode(word).tokens)
        result = [(token_count(len(tokens)), inspection.chips(tokens))]
        st.html(markup.table([t("Result"), ""], result, "tl-stages tl-result"))
        _explain_bytes(run.tokenizer)
    classic = st.expander(
        t("The classic example: low, lower, newest, widest"), key="classic", on_change="rerun"
    )
    if classic.open:
        with classic:
            _classic_example()


def _example_word(tokenizer: Tokenizer) -> str:
    """Pick an early token that took several merges, because a fixed word might take none."""
    texts = (tokenizer.decode([id_]).strip() for id_ in range(min(tokenizer.vocab_size, 20_000)))
    return next((text for text in texts if len(text) >= 4 and text.isalpha()), "人工智能")


def _classic_example() -> None:
    counts = [f"×{count}" for count in CLASSIC_WORDS.values()]
    st.html(inspection.chips(CLASSIC_WORDS, notes=counts))
    st.caption(
        t(
            "BPE trained on these words joins e and s first: that pair occurs 9 times, "
            "and none more often."
        )
    )
    word = Choice("classic-word", "lowest").draw(
        st.text_input, t("A word"), max_chars=40, width=400
    )
    _show_merges(_classic_replay(), word, None)


def _show_merges(merges: MergeReplay, word: str, run_id: str | None) -> None:
    first, steps = merges.of(word)
    shown = partial(readable, merges.tokenizer)
    done = len(steps)
    if steps:
        position = Choice(f"{word}-merges", len(steps), of=run_id, saved=False)
        done = position.draw(
            st.slider, t("Merges applied"), min_value=0, max_value=len(steps), width=400
        )
    lines = [("", "", "", inspection.chips(shown(first)))]
    for step in steps[:done]:
        count = "–" if step.count is None else f"{step.count:,}"
        now = inspection.chips(shown(step.symbols), marked=shown([step.left + step.right])[0])
        pair = inspection.chips(shown([step.left, step.right]))
        lines.append((f"{step.rank:,}", pair, count, now))
    header = [t("Merge no."), t("Pair"), t("Count in training"), t("The word")]
    st.html(markup.table(header, lines, "tl-merges"))
    if not steps:
        elements.caption(t("No merge applies to this word."))


def _show_segmentations(paths: BestSegmentations, word: str) -> None:
    lines = []
    for path in paths.of(word):
        pieces = inspection.chips(path.pieces, notes=[f"{score:.1f}" for score in path.scores])
        lines.append((f"{sum(path.scores):.2f}", pieces))
    st.html(markup.table([t("Log probability"), t("Segmentation")], lines, "tl-paths"))
    elements.caption(t("The highest wins. Beside each piece is its own log probability."))


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def _replay(workspace: Workspace, run_id: str, _tokenizer: Tokenizer) -> MergeReplay:
    return MergeReplay(_tokenizer)


@st.cache_resource(max_entries=1, show_spinner=False)
def _classic_replay() -> MergeReplay:
    return MergeReplay(classic_tokenizer())


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def _segmenter(workspace: Workspace, run_id: str, _tokenizer: Tokenizer) -> BestSegmentations:
    return BestSegmentations(_tokenizer)


def files_section(run: NamedRun) -> None:
    sizes = _file_sizes(session.workspace(), run.id, run.tokenizer)
    lines = [
        (format_name, file, format_bytes(size), t(inspection.FILES[file]))
        for format_name, files in sizes.items()
        for file, size in files.items()
    ]
    for file in (CARD_FILE, MANIFEST_FILE):
        lines.append((t("Any"), file, "", t(inspection.FILES[file])))
    st.html(markup.table([t("Format"), t("File"), t("Size"), t("What it is for")], lines))


@st.cache_data(max_entries=32, show_spinner=False)
def _file_sizes(
    workspace: Workspace, run_id: str, _tokenizer: Tokenizer
) -> dict[str, dict[str, int]]:
    written = {name: FORMATS[name].files(_tokenizer.definition) for name in formats_for(_tokenizer)}
    return {
        name: {file: len(data) for file, data in files.items()} for name, files in written.items()
    }
