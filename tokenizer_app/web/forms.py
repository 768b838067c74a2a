"""The forms that several pages share: training, the user's model, and deleting a corpus."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import choices, elements, job_progress, run_controls, session, sources
from tokenizer_app.web.choices import Choice
from tokenizer_app.workspace import runs, scheduler, upkeep
from tokenizer_app.workspace.corpora import Reading, StoredCorpus
from tokenizer_app.workspace.training_jobs import TrainJob
from tokenizer_core.base.errors import InputError, say
from tokenizer_core.evaluation.cost import LIMITS, PRESET_NAMES, PRESETS
from tokenizer_core.training.options import TrainOptions, default_vocab_size
from tokenizer_core.training.recipe import (
    DEFAULT_KIND,
    DEFAULT_KINDS,
    FAMILY_KIND,
    KINDS,
    Recipe,
    compared_recipes,
)

ALREADY_TRAINED = say("These runs exist already, so nothing was trained.")
WORD_GUIDED_HELP = say(
    "For Chinese: learn pieces within jieba's words. It takes more tokens and tends to give a "
    "better model. The export needs no jieba."
)
_REHEARSED_CHARACTERS = 1_500_000
"""So small a corpus is trained while its preview is read. No other job then waits long for that."""
_TRAINED = say("Training has ended. The new run is selected for Inspect and Export.")


def kinds_choice(page: str) -> Choice:
    return Choice(f"{page}-kinds", list(DEFAULT_KINDS))


def guided_choice(page: str) -> Choice:
    return Choice(f"{page}-guided", False)


def kinds_picker(page: str) -> list[str]:
    return kinds_choice(page).draw(
        st.pills,
        t("Kinds"),
        {name: session.kind_label(name) for name in KINDS},
        selection_mode="multi",
        wrap=True,
        help="\n\n".join(f"**{t(kind.label)}**: {t(kind.summary)}" for kind in KINDS.values()),
    )


def size_input(page: str, corpus: StoredCorpus, reading: Reading) -> int:
    """The widget has no limits, because Streamlit hides a value out of range from the page.

    A button would then train the previous size. `TrainOptions` checks the range instead.
    """
    size = Choice(f"{page}-size", default_vocab_size(reading.profile.characters), of=corpus.id)
    about = t("Special and byte tokens included.")
    return size.draw(st.number_input, t("Vocabulary size"), step=1000, help=about)


def guided_switch(page: str) -> bool:
    label = t("Word-guided BPE and Unigram")
    return guided_choice(page).draw(st.toggle, label, help=t(WORD_GUIDED_HELP))


def start_training(
    corpus: StoredCorpus, kinds: list[str], options: TrainOptions, follows_advice: bool = False
) -> bool:
    """Start the runs that are missing, and return whether any was.

    Once they exist, the one that was meant is selected. With `follows_advice`, or among the first
    runs of a corpus, that is left to the advice.
    """
    if not kinds:
        raise InputError("No kind was chosen. Choose at least one.")
    ids = {kind: runs.id_for(corpus.id, Recipe.of(kind, options)) for kind in kinds}
    run_controls.include(ids.values())
    shares = sources.shares_of(corpus)
    job = TrainJob.for_missing(session.workspace(), corpus.id, kinds, options, shares)
    if job is None:
        return False
    is_first = not runs.list_for(session.workspace(), corpus.id)
    job_progress.start(job)
    kind = DEFAULT_KIND if DEFAULT_KIND in job.steps else job.steps[0]
    if options.like and FAMILY_KIND in kinds:
        run_controls.expect_run(job.id, ids[FAMILY_KIND], _TRAINED)
    elif follows_advice or (is_first and len(kinds) > 1):
        run_controls.expect_advice(job.id, ids[kind])
    else:
        run_controls.expect_run(job.id, ids[kind], _TRAINED)
    return True


def quick_start(corpus: StoredCorpus, reading: Reading) -> None:
    size = default_vocab_size(reading.profile.characters)
    recipe = sources.recipe_of(corpus)
    options = TrainOptions(vocab_size=size, shares=sources.shares_of(corpus))
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = elements.start_button(t("Train and compare"))
        if recipe and recipe.candidates:
            names = ", ".join(candidate["name"] for candidate in recipe.candidates)
            elements.caption(t("The candidates of your recipe: {names}.", names=names))
        elif recipe:
            st.caption(t("The usual kinds, with the options of your recipe."))
        else:
            st.caption(
                t("Character, jieba word, BPE and Unigram, up to {size:,} tokens.", size=size)
            )
    if pressed:
        with elements.showing_errors():
            if recipe:
                _start_recipe(corpus, recipe)
            else:
                start_training(corpus, list(DEFAULT_KINDS), options, follows_advice=True)
            st.switch_page("pages/compare.py")
    elif not recipe and reading.profile.characters <= _REHEARSED_CHARACTERS:
        workspace = session.workspace()
        if job := TrainJob.for_missing(
            workspace, corpus.id, DEFAULT_KINDS, options, sources.shares_of(corpus)
        ):
            scheduler.LAUNCHER.expect_training(workspace, job)


def _start_recipe(corpus: StoredCorpus, recipe: Recipe) -> None:
    """Train what `toklab compare` would train with this recipe, at the shares that are set now."""
    shares = sources.shares_of(corpus)
    chosen, _ = compared_recipes(replace(recipe, shares=shares), DEFAULT_KINDS)
    run_controls.include([runs.id_for(corpus.id, each) for each in chosen])
    known = {run.id for run in runs.list_for(session.workspace(), corpus.id)}
    if missing := tuple(each for each in chosen if runs.id_for(corpus.id, each) not in known):
        steps = tuple(each.label for each in missing)
        job = TrainJob(
            corpus=corpus.id, steps=steps, options=TrainOptions(), shares=shares, candidates=missing
        )
        job_progress.start(job)
        first = next((each for each in missing if each.kind == recipe.kind), missing[0])
        run_controls.expect_advice(job.id, runs.id_for(corpus.id, first))


def model_form() -> None:
    """Draw the model's controls into the caller's horizontal container."""
    model = choices.MODEL.get()
    choices.control(
        st.selectbox,
        t("Model"),
        "model",
        next((name for name in PRESETS if PRESETS[name] == model), None),
        lambda name: choices.MODEL.set(PRESETS.get(name, choices.MODEL.get())),
        PRESET_NAMES,
        placeholder=t("Your own"),
        width=170,
    )
    numbers = {
        "hidden_size": (t("Hidden size"), 128),
        "layers": (t("Layers"), 1),
        "context": (t("Context (tokens)"), 512),
    }
    for field, (label, step) in numbers.items():
        choices.control(
            st.number_input,
            label,
            f"model-{field}",
            getattr(model, field),
            partial(_change_model, field),
            min_value=1,
            max_value=LIMITS[field],
            step=step,
            width=140,
        )
    choices.control(
        st.number_input,
        t("Layer size"),
        "model-layer_size",
        float(model.layer_size),
        partial(_change_model, "layer_size"),
        min_value=1.0,
        max_value=float(LIMITS["layer_size"]),
        step=0.5,
        format="%g",
        width=140,
        help=t("A layer's parameters, over the hidden size squared. It is 12 in GPT-2 and BERT."),
    )
    change = partial(_change_model, "tied")
    choices.control(st.toggle, t("Tied output layer"), "model-tied", model.tied, change)


def _change_model(field: str, value: Any) -> None:
    choices.MODEL.set(replace(choices.MODEL.get(), **{field: value}))


def confirm_deletion(corpus_id: str, key: str | None = None) -> None:
    workspace = session.workspace()
    count = len(runs.list_for(workspace, corpus_id))
    st.write(t("Delete this corpus and its runs ({count})?", count=count))
    st.button(t("Delete corpus"), key, on_click=upkeep.delete_corpus, args=(workspace, corpus_id))
