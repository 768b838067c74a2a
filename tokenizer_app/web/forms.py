"""The controls that several pages share: of a corpus, of training, and of the user's model."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from tokenizer_app.samples import samples
from tokenizer_app.view.translation import language, t
from tokenizer_app.web import choices, elements, job_progress, session
from tokenizer_app.web.elements import choice_box
from tokenizer_app.workspace import corpora, home, runs, upkeep
from tokenizer_app.workspace.corpora import Reading, StoredCorpus
from tokenizer_app.workspace.home import StoredFile
from tokenizer_app.workspace.training_jobs import TrainJob
from tokenizer_core.base.errors import InputError, say
from tokenizer_core.corpus.file_splits import ReadOptions
from tokenizer_core.evaluation.cost import LIMITS, PRESET_NAMES, PRESETS, Model
from tokenizer_core.training.options import TrainOptions, default_vocab_size
from tokenizer_core.training.recipe import DEFAULT_KIND, DEFAULT_KINDS, KINDS, Recipe

TRAINED = say("Training has ended. The new run is selected for Inspect and Export.")
EXISTING = say("These runs exist already, so nothing was trained.")
WORD_GUIDED_HELP = say(
    "For Chinese: learn pieces within jieba's words. It takes more tokens and tends to give a "
    "better model. The export needs no jieba."
)


def add_corpus(
    files: Sequence[StoredFile], options: ReadOptions | None = None, sample: str | None = None
) -> str:
    """Add a corpus, make it the current one, and return its id."""
    corpus = corpora.add(session.workspace(), files, options, sample=sample)
    session.choose_corpus(corpus.id)
    return corpus.id


def add_sample(name: str) -> None:
    workspace = session.workspace()
    sample = samples()[name]
    files = [corpora.store_upload(workspace, *file) for file in sample.contents().items()]
    add_corpus(files, ReadOptions(by_language=sample.by_language), name)


def read_again(corpus: StoredCorpus, options: ReadOptions) -> None:
    """Other options make a new corpus. The old one stays only if work was done on it."""
    workspace = session.workspace()
    if options == corpus.options:
        raise InputError("No option was changed, so the corpus is as it was.")
    other = corpora.with_options(workspace, corpus, options)
    if other.test and (test := corpora.get(workspace, other.test)):
        test = corpora.with_options(workspace, test, options.for_test_text())
        corpora.save(workspace, replace(other, test=test.id))
    session.choose_corpus(other.id)
    if other.id != corpus.id:
        upkeep.delete_if_unused(workspace, corpus.id)
    st.rerun()


def rename_languages(corpus: StoredCorpus, options: ReadOptions, merges: bool) -> None:
    """New names alone leave the held-out text as it is, so the corpus keeps its runs."""
    workspace = session.workspace()
    if merges or not corpora.has_same_files(corpus):
        read_again(corpus, options)
    corpora.rename_languages(workspace, corpus, options)
    st.rerun()


def confirm_deletion(corpus_id: str, key: str | None = None) -> None:
    workspace = session.workspace()
    count = len(runs.list_for(workspace, corpus_id))
    st.write(t("Delete this corpus and its runs ({count})?", count=count))
    st.button(t("Delete corpus"), key, on_click=upkeep.delete_corpus, args=(workspace, corpus_id))


def start_training(
    corpus: StoredCorpus, kinds: list[str], options: TrainOptions, confirm: bool = True
) -> bool:
    """Start training, and select a run of it. Return False if all of these runs exist already."""
    if not kinds:
        raise InputError("No kind was chosen. Choose at least one.")
    job = TrainJob.for_missing(session.workspace(), corpus.id, kinds, options)
    if job:
        job_progress.start(job)
        kind = DEFAULT_KIND if DEFAULT_KIND in job.steps else job.steps[0]
        choices.expect_run(
            job.id, runs.id_for(corpus.id, Recipe.of(kind, options)), TRAINED if confirm else None
        )
    return job is not None


def size_input(name: str, reading: Reading) -> int:
    """It has no limits of its own: a value that Streamlit marks invalid never reaches the page."""
    usual = default_vocab_size(reading.profile.characters)
    about = t("Special and byte tokens included.")
    return choices.control(
        st.number_input, t("Vocabulary size"), name, usual, step=1000, help=about
    )


def quick_start(corpus: StoredCorpus, reading: Reading) -> None:
    size = default_vocab_size(reading.profile.characters)
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = elements.start_button(t("Train and compare"))
        st.caption(t("Character, jieba word, BPE and Unigram, up to {size:,} tokens.", size=size))
    if pressed:
        with elements.showing_errors():
            start_training(
                corpus, list(DEFAULT_KINDS), TrainOptions(vocab_size=size), confirm=False
            )
            st.switch_page("pages/compare.py")


def kinds_picker(page: str, default: Sequence[str] = DEFAULT_KINDS) -> list[str]:
    return choices.control(
        st.pills,
        t("Kinds"),
        f"{page}-kinds",
        list(default),
        {name: session.kind_label(name) for name in KINDS},
        selection_mode="multi",
        wrap=True,
        help="\n\n".join(f"**{t(kind.label)}**: {t(kind.summary)}" for kind in KINDS.values()),
    )


def guided_switch(page: str, default: bool = False) -> bool:
    label = t("Word-guided BPE and Unigram")
    return choices.control(st.toggle, label, f"{page}-guided", default, help=t(WORD_GUIDED_HELP))


def current_model() -> Model:
    if "model" not in st.session_state:
        st.session_state["model"] = home.preferences_of(session.workspace()).model
    model: Model = st.session_state["model"]
    return model


def _use(model: Model) -> None:
    st.session_state["model"] = model
    home.change_preferences(session.workspace(), model=model)


def _change(field: str) -> None:
    _use(replace(current_model(), **{field: st.session_state[f"model-{field}"]}))


def _use_preset(key: str) -> None:
    _use(PRESETS.get(st.session_state[key], current_model()))


def model_form() -> None:
    """Draw the controls into the caller's horizontal container."""
    model = current_model()
    key = f"model-preset-{language()}"
    st.session_state[key] = next((name for name in PRESETS if PRESETS[name] == model), None)
    for field in (*LIMITS, "tied"):
        st.session_state[f"model-{field}"] = getattr(model, field)
    st.selectbox(
        t("Model"),
        **choice_box(PRESET_NAMES),
        index=None,
        key=key,
        on_change=_use_preset,
        args=(key,),
        placeholder=t("Your own"),
        width=170,
    )
    inputs = {
        "hidden_size": (t("Hidden size"), 128),
        "layers": (t("Layers"), 1),
        "context": (t("Context (tokens)"), 512),
    }
    for field, (label, step) in inputs.items():
        key = f"model-{field}"
        st.number_input(
            label, 1, LIMITS[field], step=step, key=key, on_change=_change, args=(field,), width=140
        )
    st.toggle(t("Tied output layer"), key="model-tied", on_change=_change, args=("tied",))
