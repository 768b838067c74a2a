"""The Train page: the form with every option, and the list of runs."""

import io
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from tokenizer_app.view import markup
from tokenizer_app.view.markup import tag
from tokenizer_app.view.translation import t
from tokenizer_app.web import elements, forms, run_controls, session, sources
from tokenizer_app.web.choices import Choice
from tokenizer_app.web.session import NamedRun
from tokenizer_app.workspace.corpora import Reading, StoredCorpus
from tokenizer_core.base.errors import InputError, check_range
from tokenizer_core.corpus.charset import decode
from tokenizer_core.corpus.report import FileReport
from tokenizer_core.tokenizer import chat
from tokenizer_core.training.families import FAMILIES, Family
from tokenizer_core.training.options import ENGINES, TrainOptions
from tokenizer_core.training.recipe import FAMILY_KIND, check_options, kinds_named
from tokenizer_core.training.special_tokens import CHATML_NAME, OWN_TEMPLATE
from tokenizer_core.training.terms import terms_in

Lines = tuple[str, ...]
_DEFAULTS = TrainOptions()
_DICTIONARY_FILE = Choice("train-dictionary-file", ("", ()), saved=False)
"""The name and the lines of an uploaded dictionary."""
_TERMS_FILE = Choice("train-terms-file", ("", ()), saved=False)


def training_form(corpus: StoredCorpus, reading: Reading) -> None:
    left, right = st.columns([3, 1])
    with left:
        kinds = forms.kinds_picker("train")
    with right:
        size = forms.size_input("train", corpus, reading)
    guided = forms.guided_switch("train")
    with st.expander(t("More options")):
        vocabulary, text, words = st.columns(3, gap="medium")
        with vocabulary:
            chosen = _vocabulary_options()
        with text:
            chosen |= _text_options()
        with words:
            chosen |= _word_options()
        chosen |= _model_options()
        chosen |= {"terms": _terms(), "shares": sources.shares_of(corpus)}
    if elements.start_button(t("Train")):
        with st.container(), elements.showing_errors():
            options = TrainOptions(vocab_size=size, word_guided=guided, **_for_library(chosen))
            elements.callout("warning", *map(t, check_options(kinds_named(kinds), options)))
            if not forms.start_training(corpus, kinds, options):
                elements.callout("info", t(forms.ALREADY_TRAINED))


def _option(name: str, default: Any = None) -> Choice:
    """The choices under More options are not saved, because a later visit could overlook them.

    Their numbers have no limits, for the reason given in `forms.size_input`.
    """
    return Choice(f"train-{name}", default, saved=False)


def _vocabulary_options() -> dict[str, Any]:
    return {
        "character_coverage": _option("coverage").draw(
            st.number_input,
            t("Character coverage (%)"),
            step=0.05,
            placeholder=t("Automatic"),
            help=t(
                "The share of the text that the alphabet must cover. When automatic, a rare "
                "character gives up its slot to a token that saves more."
            ),
        ),
        "min_frequency": _option("min-frequency", _DEFAULTS.min_frequency).draw(
            st.number_input,
            t("Minimum frequency"),
            help=t("Tokens that occur less often in the corpus are left out."),
        ),
        "max_token_length": _option("max-token-length", _DEFAULTS.max_token_length).draw(
            st.number_input, t("Longest token (characters)")
        ),
        "digit_group": _option("digit-group").draw(
            st.number_input,
            t("Most digits in a token"),
            step=1,
            placeholder=t("Automatic"),
            help=t(
                "When automatic, each digit is a token, and Byte BPE takes up to three. Longer "
                "groups can put phone or card numbers into the vocabulary."
            ),
        ),
        "engine": _option("engine", _DEFAULTS.engine).draw(
            st.selectbox, t("Engine for BPE and Unigram"), {name: name for name in ENGINES}
        ),
    }


def _text_options() -> dict[str, Any]:
    specials = _option("specials", "\n".join(_DEFAULTS.special_tokens)).draw(
        st.text_area,
        t("Special tokens"),
        height=122,
        help=t(
            "One a line, in the order of their ids. Usual names get their roles; "
            "`eos=<|im_end|>` assigns one."
        ),
    )
    symbols = _option("symbols", "").draw(
        st.text_area,
        t("Symbols that are never split"),
        height=68,
        placeholder=t("One a line"),
        help=t("Each is one token even inside a word. For words, use Terms."),
    )
    return {
        "special_tokens": _nonblank_lines(specials),
        "symbols": _nonblank_lines(symbols),
        "fallback": not _option("no-fallback", False).draw(
            st.toggle,
            t("No fallback"),
            help=t("What the vocabulary lacks becomes the unknown token, and is lost."),
        ),
        "nfkc": _option("nfkc", False).draw(
            st.toggle, t("Normalise to NFKC"), help=t("Changes text: ， becomes , and ① becomes 1.")
        ),
        "lowercase": _option("lowercase", False).draw(st.toggle, t("Lower case")),
    }


def _word_options() -> dict[str, Any]:
    typed = _option("dictionary", "").draw(
        st.text_area,
        t("jieba user dictionary"),
        height=122,
        placeholder="绝绝子\n江大桥 20000",
        help=t("A word a line, then perhaps its frequency."),
    )
    loaded = _word_file(t("Or a dictionary file"), "dictionary", _DICTIONARY_FILE)
    no_hmm = _option("no-hmm", False).draw(st.toggle, t("No guessing of new words (HMM)"))
    return {"dictionary": (*loaded, *_nonblank_lines(typed)), "hmm": not no_hmm}


def _terms() -> tuple[str, ...]:
    typing, uploading = st.columns([2, 1], gap="medium")
    with typing:
        typed = _option("terms", "").draw(
            st.text_area,
            t("Terms"),
            height=100,
            placeholder="自注意力\nRAG",
            help=t("One a line. Each becomes an ordinary token, alone and after a space."),
        )
    with uploading:
        loaded = _word_file(t("Or a file of terms"), "terms", _TERMS_FILE, terms_in)
    return (*loaded, *(line.partition("\t")[0] for line in _nonblank_lines(typed)))


def _word_file(
    label: str,
    key: str,
    kept: Choice,
    parse: Callable[[Lines, str], Lines] = lambda lines, file: lines,
) -> Lines:
    """Draw an uploader for a list of words, and return those of the file that it last took."""
    elements.uploader(label, key, partial(_load_words, kept, parse))
    name, loaded = kept.get()
    if loaded:
        elements.caption(t("Using {count:,} words from {file}.", count=len(loaded), file=name))
        st.button(t("Stop using it"), f"stop-{key}", on_click=kept.set, args=(("", ()),))
    return loaded


def _load_words(
    kept: Choice, parse: Callable[[Lines, str], Lines], files: list[UploadedFile]
) -> None:
    (file,) = files
    text = "".join(decode(io.BytesIO(file.getvalue()), FileReport(file.name), None))
    if not (lines := _nonblank_lines(text)):
        raise InputError("{file} holds no text. Choose a file that does.", file=file.name)
    kept.set((file.name, parse(lines, file.name)))


def _nonblank_lines(text: str) -> tuple[str, ...]:
    return tuple(line.strip() for line in text.split("\n") if line.strip())


def _model_options() -> dict[str, Any]:
    """Draw the options that make the vocabulary fit a model's code."""
    imported = {run.id: run.name for run in session.runs_of(None) if run.stored.kind == FAMILY_KIND}
    families = {"": t("None")} | {name: name for name in FAMILIES} | imported
    templates = {"": t("None"), CHATML_NAME: "ChatML", OWN_TEMPLATE: t("My own")}
    left, middle, right = st.columns(3, gap="medium")
    with left:
        about = t(
            "Takes the family's split and special tokens, so it fits that code and llama.cpp."
        )
        label = t("Byte BPE: like a model family")
        like = _option("like", "").draw(st.selectbox, label, families, help=about)
    with middle:
        about = t(
            "Its special tokens are added, and the one that ends a turn becomes the end token."
        )
        label = t("Chat template")
        template = _option("template", "").draw(st.selectbox, label, templates, help=about)
    with right:
        label = t("Spare special tokens")
        reserve = _option("reserve", _DEFAULTS.reserve).draw(st.number_input, label)
    chosen = {"like": like or None, "chat_template": template or None, "reserve": reserve}
    if template == OWN_TEMPLATE:
        chosen["chat_template"] = _option("jinja", "").draw(
            st.text_area, t("The template, in Jinja"), max_chars=chat.MAX_CHARACTERS
        )
    return chosen


def _for_library(chosen: dict[str, Any]) -> dict[str, Any]:
    """Convert the controls' values into arguments of `TrainOptions`."""
    # The library would take any other text for a path, and a visitor must not name one.
    template = chosen["chat_template"]
    if template not in (None, CHATML_NAME) and not chat.is_template(template):
        raise InputError("That is no chat template. Paste one in Jinja, or choose ChatML.")
    coverage = chosen["character_coverage"]
    check_range("character_coverage", coverage, 1, 100)
    resolved = chosen | {"character_coverage": coverage and coverage / 100}
    for run in session.runs_of(None):
        if run.id == chosen["like"]:
            resolved["like"] = replace(Family.of(run.tokenizer), name=run.name)
    return resolved


def run_list(all_runs: list[NamedRun]) -> None:
    for run in all_runs:
        with st.container(
            border=True, horizontal=True, vertical_alignment="center", key=f"run-{run.id}"
        ):
            seconds = t("{seconds:.1f} s", seconds=run.stored.seconds)
            provenance = run.stored.provenance
            notes = [
                *run.stored.faults,
                *run.stored.notes,
                *(provenance.notes if provenance else ()),
            ]
            lines = [f"{run_controls.describe(run)} · {seconds}", *map(t, notes)]
            captions = map(markup.caption, lines)
            st.html(tag("div", "tl-run", markup.named(run.name, run.color), *captions))
            if not run.stored.on_all_text:
                run_controls.compare_checkbox(run)
            run_controls.run_menu(run)
