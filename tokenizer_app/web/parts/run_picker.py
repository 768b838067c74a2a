"""Choosing one run or several, and describing a run."""

import streamlit as st

from tokenizer_app.view.translation import t
from tokenizer_app.web import kept, session
from tokenizer_app.web.parts.elements import callout, choices
from tokenizer_app.web.session import NamedRun
from tokenizer_core.base import storage
from tokenizer_core.base.errors import say
from tokenizer_core.training.kinds import DEFAULT_KIND, KINDS
from tokenizer_core.training.options import TrainOptions

_DEFAULTS = storage.to_plain(TrainOptions()) | {"dictionary": 0}
_OPTION_LABELS = {
    "character_coverage": say("coverage {value}"),
    "min_frequency": say("minimum frequency {value}"),
    "max_token_length": say("longest token {value}"),
    "special_tokens": say("special tokens {value}"),
    "symbols": say("symbols {value}"),
    "nfkc": say("NFKC"),
    "lowercase": say("lower case"),
    "fallback": say("no fallback"),
    "dictionary": say("dictionary of {value} words"),
    "hmm": say("no HMM"),
    "word_guided": say("word-guided"),
    "digit_group": say("digit groups of {value}"),
    "temperature": say("temperature {value}"),
    "language_weights": say("weights {value}"),
    "engine": say("engine {value}"),
    "like": say("like {value}"),
    "chat_template": say("chat template"),
    "reserve": say("{value} spare tokens"),
}


def describe(run: NamedRun) -> str:
    """Its kind and size, and the options that are not the defaults."""
    stored = run.stored
    parts = [session.kind_label(stored.kind)] if stored.name else []
    parts.append(t("{count:,} tokens", count=stored.vocab_size))
    kind = KINDS.get(stored.kind)
    defaults = _DEFAULTS | {"digit_group": kind and kind.digit_group}
    for name, value in run.options.items():
        if name in _OPTION_LABELS and value != defaults[name]:
            written = " ".join(map(_written, value))[:80] if isinstance(value, list) else str(value)
            parts.append(t(_OPTION_LABELS[name].template, value=written))
    if stored.on_all_text and not stored.origin:
        parts.append(t("pruned on all of the corpus, so Compare needs a test file for it"))
    elif stored.on_all_text:
        parts.append(t("no text was held out, so it has no figures"))
    return " · ".join(parts)


def _written(value: object) -> str:
    """A language's weight is stored as a pair."""
    return "{}×{:g}".format(*value) if isinstance(value, list) else str(value)


def faults_of(chosen: list[NamedRun]) -> list[str]:
    """A line for each run that needs training again."""
    return [
        t("{names}: {reason}", names=run.name, reason=fault)
        for run in chosen
        for fault in run.stored.faults
    ]


def warn_of_faults(chosen: list[NamedRun]) -> None:
    callout("warning", *faults_of(chosen))


def several(all_runs: list[NamedRun]) -> list[NamedRun]:
    """Choose the runs to compare. The ticks on the Train page change the same choice."""
    hidden = set(kept.get("hidden", []))
    names = {run.id: run.name for run in all_runs}
    chosen = [id_ for id_ in names if id_ not in hidden]
    key = f"picked-{storage.fingerprint(names, chosen)}"

    def changed() -> None:
        kept.choose("hidden", sorted((hidden | names.keys()) - set(st.session_state[key])))

    st.multiselect(
        t("Tokenizers"),
        **choices(names),
        default=chosen,
        key=key,
        on_change=changed,
        label_visibility="collapsed",
        placeholder=t("Choose tokenizers"),
        wrap=True,
    )
    return [run for run in all_runs if run.id in chosen]


def one(
    all_runs: list[NamedRun], label: str, name: str = kept.TOKENIZER, advised: str | None = None
) -> NamedRun:
    """Choose a run. Pages that give the same `name` share the choice. It starts at `advised`."""
    names = {run.id: run.name for run in all_runs}
    usual = next((run.id for run in all_runs if run.stored.kind == DEFAULT_KIND), all_runs[0].id)
    chosen = kept.control(st.selectbox, label, name, advised or usual, names, width=380)
    return next(run for run in all_runs if run.id == chosen)


def export(run_id: str) -> None:
    """Go to the Export page with that run."""
    kept.choose(kept.TOKENIZER, run_id)
    st.switch_page("pages/export.py")
