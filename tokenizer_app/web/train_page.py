"""The Train page: the form with every option, and the list of runs."""

import io
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from tokenizer_app.view import markup
from tokenizer_app.view.markup import tag
from tokenizer_app.view.translation import t
from tokenizer_app.web import choices, elements, forms, run_controls, session
from tokenizer_app.web.elements import nonblank_lines, persistent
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

_DEFAULTS = TrainOptions()


def training_form(corpus: StoredCorpus, reading: Reading) -> None:
    left, right = st.columns([3, 1])
    with left:
        kinds = forms.kinds_picker("train")
    with right:
        size = forms.size_input(f"train-size-{corpus.id}", reading)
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
    if elements.start_button(t("Train")):
        with st.container(), elements.showing_errors():
            options = TrainOptions(vocab_size=size, word_guided=guided, **_resolved(chosen))
            elements.callout("warning", *map(t, check_options(kinds_named(kinds), options)))
            if not forms.start_training(corpus, kinds, options):
                elements.callout("info", t(forms.EXISTING))


def _number(label: str, field: str, about: str | None = None) -> dict[str, int]:
    """TrainOptions checks its range. A value that Streamlit marks invalid would never arrive."""
    default = getattr(_DEFAULTS, field)
    return {
        field: st.number_input(label, value=default, help=about, **persistent(f"train-{field}"))
    }


def _vocabulary_options() -> dict[str, Any]:
    coverage = st.number_input(
        t("Character coverage (%)"),
        value=None,
        step=0.05,
        placeholder=t("Automatic"),
        help=t(
            "The share of the text that the alphabet must cover. When automatic, a rare "
            "character gives up its slot to a token that saves more."
        ),
        **persistent("train-coverage"),
    )
    rarer = t("Tokens that occur less often in the corpus are left out.")
    return {
        "character_coverage": coverage,
        **_number(t("Minimum frequency"), "min_frequency", rarer),
        **_number(t("Longest token (characters)"), "max_token_length"),
        "digit_group": st.number_input(
            t("Most digits in a token"),
            value=None,
            step=1,
            placeholder=t("Automatic"),
            help=t(
                "When automatic, each digit is a token, and Byte BPE takes up to three. Longer "
                "groups can put phone or card numbers into the vocabulary."
            ),
            **persistent("train-digit_group"),
        ),
        "engine": st.selectbox(
            t("Engine for BPE and Unigram"), ENGINES, **persistent("train-engine")
        ),
    }


def _text_options() -> dict[str, Any]:
    specials = st.text_area(
        t("Special tokens"),
        "\n".join(_DEFAULTS.special_tokens),
        height=122,
        help=t(
            "One a line, in the order of their ids. Usual names get their roles; "
            "`eos=<|im_end|>` assigns one."
        ),
        **persistent("train-specials"),
    )
    symbols = st.text_area(
        t("Symbols that are never split"),
        height=68,
        placeholder=t("One a line"),
        **persistent("train-symbols"),
    )
    return {
        "special_tokens": nonblank_lines(specials),
        "symbols": nonblank_lines(symbols),
        "fallback": not st.toggle(
            t("No fallback"),
            help=t("What the vocabulary lacks becomes the unknown token, and is lost."),
            **persistent("train-fallback"),
        ),
        "nfkc": st.toggle(
            t("Normalise to NFKC"),
            help=t("Changes text: ， becomes , and ① becomes 1."),
            **persistent("train-nfkc"),
        ),
        "lowercase": st.toggle(t("Lower case"), **persistent("train-lowercase")),
    }


def _word_options() -> dict[str, Any]:
    typed = st.text_area(
        t("jieba user dictionary"),
        height=122,
        placeholder="绝绝子\n江大桥 20000",
        help=t("A word a line, then perhaps its frequency."),
        **persistent("train-dictionary"),
    )
    elements.uploader(t("Or a dictionary file"), "dictionary", _load_dictionary)
    name, loaded = st.session_state.get("dictionary-loaded", ("", ()))
    if loaded:
        elements.caption(t("Using {count:,} words from {file}.", count=len(loaded), file=name))
        st.button(t("Stop using it"), on_click=lambda: st.session_state.pop("dictionary-loaded"))
    no_hmm = st.toggle(t("No guessing of new words (HMM)"), **persistent("train-hmm"))
    return {"dictionary": (*loaded, *nonblank_lines(typed)), "hmm": not no_hmm}


def _load_dictionary(files: list[UploadedFile]) -> None:
    (file,) = files
    text = "".join(decode(io.BytesIO(file.getvalue()), FileReport(file.name), None))
    if not (lines := nonblank_lines(text)):
        raise InputError("{file} holds no text. Choose a file that does.", file=file.name)
    st.session_state["dictionary-loaded"] = (file.name, lines)


def _model_options() -> dict[str, Any]:
    """What makes the vocabulary fit a model's code."""
    brought = {run.id: run.name for run in session.runs_of(None) if run.stored.kind == FAMILY_KIND}
    families = {"": t("None")} | {name: name for name in FAMILIES} | brought
    templates = {"": t("None"), CHATML_NAME: "ChatML", OWN_TEMPLATE: t("My own")}
    left, middle, right = st.columns(3, gap="medium")
    with left:
        about = t(
            "Takes the family's split and special tokens, so it fits that code and llama.cpp."
        )
        label = t("Byte BPE: like a model family")
        like = choices.control(st.selectbox, label, "like", "", families, lasts=False, help=about)
    with middle:
        about = t(
            "Its special tokens are added, and the one that ends a turn becomes the end token."
        )
        label = t("Chat template")
        template = choices.control(
            st.selectbox, label, "template", "", templates, lasts=False, help=about
        )
    with right:
        spare = _number(t("Spare special tokens"), "reserve")
    chosen = {"like": like or None, "chat_template": template or None, **spare}
    if template == OWN_TEMPLATE:
        chosen["chat_template"] = st.text_area(
            t("The template, in Jinja"), max_chars=chat.MAX_CHARACTERS, **persistent("train-jinja")
        )
    return chosen


def _resolved(chosen: dict[str, Any]) -> dict[str, Any]:
    """The options as the library takes them. Typed text must never be taken for a path."""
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
                _tick(run)
            run_controls.run_menu(run)


def _tick(run: NamedRun) -> None:
    hidden = set(choices.get("hidden", []))
    st.checkbox(
        t("Compare"),
        run.id not in hidden,
        key=f"compared-{run.id}-{run.id in hidden}",
        on_change=lambda: choices.choose("hidden", sorted({*choices.get("hidden", [])} ^ {run.id})),
    )
