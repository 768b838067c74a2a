"""The Train page: the form with every option, and the list of runs."""

import io
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from tokenizer_app.view import markup
from tokenizer_app.view.markup import tag
from tokenizer_app.view.settings import changed_options
from tokenizer_app.view.translation import t
from tokenizer_app.web import choices, elements, forms, job_progress, run_controls, session, sources
from tokenizer_app.web.choices import Choice
from tokenizer_app.web.session import NamedRun
from tokenizer_app.workspace.corpora import Reading, StoredCorpus
from tokenizer_app.workspace.training_jobs import TrainJob
from tokenizer_core.base.errors import InputError, check_range
from tokenizer_core.corpus.charset import decode
from tokenizer_core.corpus.report import FileReport
from tokenizer_core.tokenizer import chat
from tokenizer_core.training.families import FAMILIES, Family
from tokenizer_core.training.options import ENGINES, TrainOptions, default_vocab_size
from tokenizer_core.training.recipe import DEFAULT_KINDS, FAMILY_KIND, check_options, kinds_named
from tokenizer_core.training.special_tokens import CHATML_NAME, OWN_TEMPLATE
from tokenizer_core.training.terms import terms_in

Lines = tuple[str, ...]
_DEFAULTS = TrainOptions()
_FAMILY_NAMES = {"gpt2": "GPT-2", "llama3": "Llama 3", "qwen2": "Qwen2"}
_SPECIAL_TOKEN = re.compile(r"(?:<[^<>\n]*>|\[[^][\n]*\]|[^,，、\n])+")
"""Commas part special tokens as line ends do, except within brackets."""


def training_form(corpus: StoredCorpus, reading: Reading) -> None:
    chosen = _model_options()
    left, right = st.columns([3, 1])
    with left:
        kinds = forms.kinds_picker("train")
    with right:
        size = forms.size_input("train", corpus, reading)
    guided = forms.guided_switch("train")
    groups = {
        t("Special tokens"): _special_options,
        t("Your terms and words"): _word_options,
        t("How text is changed or kept"): _text_options,
        t("Limits on tokens, and the engine"): _vocabulary_options,
    }
    folded: dict[str, Any] = {}
    with st.container(gap="xsmall"):
        for title, draw in groups.items():
            with st.expander(title):
                folded |= draw()
    chosen |= folded | {"shares": sources.shares_of(corpus)}
    job_progress.dismiss_on_change(corpus.id, TrainJob, (kinds, size, guided, chosen))
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = elements.start_button(t("Train"))
        _show_what_is_set(folded)
    if pressed:
        with st.container(), elements.showing_errors():
            options = TrainOptions(vocab_size=size, word_guided=guided, **_for_library(chosen))
            elements.callout("warning", *map(t, check_options(kinds_named(kinds), options)))
            if not forms.start_training(corpus, kinds, options):
                elements.callout("info", t(forms.ALREADY_TRAINED))


def _option(name: str, default: Any = None) -> Choice:
    """An option is kept for its corpus, and is not saved, because a later visit could overlook it.

    Numbers have no limits, for the reason given in `forms.size_input`.
    """
    return Choice(f"train-{name}", default, of=choices.CORPUS.get(), saved=False)


def _show_what_is_set(folded: dict[str, Any]) -> None:
    plain = {name: list(v) if isinstance(v, tuple) else v for name, v in folded.items()}
    counts = {name: len(folded[name]) for name in ("terms", "dictionary")}
    if phrases := changed_options(plain | counts):
        chips = (markup.chip(phrase, marked=True) for phrase in phrases)
        st.html(tag("div", "tl-chips tl-set", t("Set above:"), " ", *chips))


def _model_options() -> dict[str, Any]:
    """Draw the options that make the vocabulary fit a model's code."""
    imported = {run.id: run.name for run in session.runs_of(None) if run.stored.kind == FAMILY_KIND}
    names = {name: _FAMILY_NAMES.get(name, name) for name in FAMILIES} | imported
    families = {"": t("A new model of my own")}
    families |= {key: t("One like {family}", family=name) for key, name in names.items()}
    templates = {"": t("None"), CHATML_NAME: "ChatML", OWN_TEMPLATE: t("My own")}
    like = _option("like", "")

    def choose_family(name: str) -> None:
        """Only Byte BPE can be like a family."""
        like.set(name)
        forms.kinds_choice("train").set([FAMILY_KIND] if name else list(DEFAULT_KINDS), save=False)

    with st.container(horizontal=True):
        family = choices.control(
            st.selectbox,
            t("What model is it for?"),
            like.key,
            like.get() if like.get() in families else "",
            choose_family,
            families,
            width=380,
            help=t(
                "Takes the family's split and special tokens, so it fits that code and llama.cpp."
            ),
        )
        about = t(
            "Its special tokens are added, and the one that ends a turn becomes the end token."
        )
        label = t("Chat template")
        template = _option("template", "").draw(
            st.selectbox, label, templates, help=about, width=200
        )
    if template == OWN_TEMPLATE:
        own = _option("jinja", "").draw(
            st.text_area, t("The template, in Jinja"), max_chars=chat.MAX_CHARACTERS
        )
        return {"like": family or None, "chat_template": own}
    return {"like": family or None, "chat_template": template or None}


def _special_options() -> dict[str, Any]:
    left, middle, right = st.columns(3, gap="medium")
    with left:
        specials = _option("specials", "\n".join(_DEFAULTS.special_tokens)).draw(
            st.text_area,
            t("Special tokens"),
            height=122,
            help=t(
                "One a line or with commas, in the order of their ids. Usual names get their "
                "roles; `eos=<|im_end|>` assigns one."
            ),
        )
    with middle:
        symbols = _option("symbols", "").draw(
            st.text_area,
            t("Symbols that are never split"),
            height=122,
            placeholder=t("One a line"),
            help=t("Each is one token even inside a word. For words, use Terms."),
        )
    with right:
        label = t("Spare special tokens")
        reserve = _option("reserve", _DEFAULTS.reserve).draw(st.number_input, label)
    return {
        "special_tokens": _nonblank_lines("\n".join(_SPECIAL_TOKEN.findall(specials))),
        "symbols": _nonblank_lines(symbols),
        "reserve": reserve,
    }


def _word_options() -> dict[str, Any]:
    left, right = st.columns(2, gap="medium")
    with left:
        typed = _option("terms", "").draw(
            st.text_area,
            t("Terms"),
            height=100,
            placeholder="自注意力\nRAG",
            help=t("One a line. Each becomes an ordinary token, alone and after a space."),
        )
        loaded = _word_file(t("Or a file of terms"), "terms", terms_in)
        terms = (*loaded, *(line.partition("\t")[0] for line in _nonblank_lines(typed)))
    with right:
        typed = _option("dictionary", "").draw(
            st.text_area,
            t("jieba user dictionary"),
            height=100,
            placeholder="绝绝子\n江大桥 20000",
            help=t("A word a line, then perhaps its frequency."),
        )
        loaded = _word_file(t("Or a dictionary file"), "dictionary")
        hmm = _option("hmm", True).draw(st.toggle, t("jieba guesses new words (HMM)"))
    return {"terms": terms, "dictionary": (*loaded, *_nonblank_lines(typed)), "hmm": hmm}


def _text_options() -> dict[str, Any]:
    with st.container(horizontal=True, gap="large"):
        return {
            "fallback": _option("fallback", True).draw(
                st.toggle,
                t("Byte fallback"),
                help=t(
                    "Without it, what the vocabulary lacks becomes the unknown token, and is lost."
                ),
            ),
            "nfkc": _option("nfkc", False).draw(
                st.toggle,
                t("Normalise to NFKC"),
                help=t("Changes text: ， becomes , and ① becomes 1."),
            ),
            "lowercase": _option("lowercase", False).draw(st.toggle, t("Lower case")),
        }


def _vocabulary_options() -> dict[str, Any]:
    with st.container(horizontal=True):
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


def _word_file(
    label: str,
    key: str,
    parse: Callable[[Lines, str], Lines] = lambda lines, file: lines,
) -> Lines:
    """Draw an uploader for a list of words, and return those of the file that it last took."""
    kept = _option(f"{key}-file", ("", ()))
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


def run_list(all_runs: list[NamedRun], reading: Reading | None) -> None:
    # The usual size is only an upper limit, which the user did not ask for.
    usual = reading and default_vocab_size(reading.profile.characters)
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
            notes = [note for note in notes if not usual or note.values.get("asked") != usual]
            lines = [f"{run_controls.describe(run)} · {seconds}", *map(t, notes)]
            captions = map(markup.caption, lines)
            st.html(tag("div", "tl-run", markup.named(run.name, run.color), *captions))
            if not run.stored.on_all_text:
                run_controls.compare_checkbox(run)
            run_controls.run_menu(run)
