"""This visitor's workspace, corpus and runs."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from tokenizer_app.samples import samples
from tokenizer_app.view.markup import color
from tokenizer_app.view.translation import t
from tokenizer_app.web import server
from tokenizer_app.workspace import corpora, extensions, home, runs, upkeep
from tokenizer_app.workspace.corpora import StoredCorpus
from tokenizer_app.workspace.home import Workspace, is_visitor
from tokenizer_app.workspace.runs import EvaluationSet, Run
from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus.cleaning import Cleaning
from tokenizer_core.evaluation import advice
from tokenizer_core.evaluation.ranking import distinct
from tokenizer_core.tokenizer.tokenizer import Tokenizer


def identify_visitor() -> None:
    """Find the workspace as a page starts. The request's headers go when its browser leaves."""
    st.session_state["visitor-workspace"] = _workspace_of_request()


def workspace() -> Workspace:
    return st.session_state["visitor-workspace"]


def _workspace_of_request() -> Workspace:
    if not server.is_shared(st.get_option("server.address"), st.context.headers):
        return Workspace.local()
    upkeep.start_sharing()
    if header := server.user_header():
        if len(users := st.context.headers.get_all(header)) != 1 or not users[0].strip():
            raise InputError(
                "This server is for people who have signed in. Open it at its sign-in address."
            )
        return Workspace.of_visitor(f"user:{users[0].strip()}")
    visitor = st.context.cookies.get(server.COOKIE, "")
    if not is_visitor(visitor):
        raise InputError(
            "This server keeps each visitor's work apart with a cookie. Allow cookies for this "
            "site, and reload the page."
        )
    return Workspace.of_visitor(visitor)


def corpus_names() -> dict[str, str]:
    """The ids of the corpora that can be trained on, oldest first, and what to call each."""
    names = {c.id: _name(c) for c in corpora.list_all(workspace()) if c.role == "train"}
    return dict(zip(names, distinct(list(names.values())), strict=True))


def _name(corpus: StoredCorpus) -> str:
    sample = samples().get(corpus.sample or "")
    name = t(sample.title) if sample else corpus.name
    return name if corpus.options.cleaning == Cleaning() else t("{name}, cleaned", name=name)


def corpus() -> StoredCorpus | None:
    """The corpus of this browser tab. A new tab opens on the one that was chosen last."""
    known = corpus_names()
    own = st.session_state.get("corpus") or _corpus_of_linked_run()
    wanted = (own, home.preferences_of(workspace()).corpus, *reversed(known))
    st.session_state["corpus"] = chosen = next((id_ for id_ in wanted if id_ in known), None)
    return corpora.get(workspace(), chosen) if chosen else None


def _corpus_of_linked_run() -> str | None:
    with suppress(InputError):
        return runs.get(workspace(), st.query_params.get("tokenizer", "")).corpus
    return None


def evaluation_set(corpus: StoredCorpus) -> EvaluationSet:
    """The text that the corpus's runs are measured on."""
    return EvaluationSet(corpus.id, corpus.test, corpus.gold)


def choose_corpus(id_: str) -> None:
    st.session_state["corpus"] = id_
    home.change_preferences(workspace(), corpus=id_)
    upkeep.delete_refused(workspace(), but=id_)


@dataclass(frozen=True)
class NamedRun:
    """A stored run, with the name and the colour that the pages give it."""

    stored: Run
    name: str
    color: str

    @property
    def id(self) -> str:
        return self.stored.id

    @property
    def is_pretrained(self) -> bool:
        """Whether the user brought it pretrained, so that it belongs to no corpus."""
        return self.stored.corpus == runs.PRETRAINED

    @property
    def options(self) -> dict[str, Any]:
        """Those that it was trained with here. Empty for any other tokenizer."""
        return self.stored.provenance.options if self.stored.provenance else {}

    @property
    def tokenizer(self) -> Tokenizer:
        return _tokenizer(workspace(), self.id)


@st.cache_resource(max_entries=32, ttl="1h", show_spinner=False)
def _tokenizer(workspace: Workspace, run_id: str) -> Tokenizer:
    return runs.tokenizer_of(workspace, run_id)


def kind_label(kind: str) -> str:
    return t(advice.kind_label(kind))


def automatic_name(run: Run) -> str:
    name = f"{kind_label(run.kind)} {run.vocab_size:,}"
    options = run.provenance.options if run.provenance else {}
    if options.get("temperature", 1) != 1:
        name += f" T={options['temperature']:g}"
    if family := options.get("like"):
        name = t("{name} like {family}", name=name, family=family)
    if run.provenance and run.provenance.steered:
        name = t("{name} parity", name=name)
    if options.get("chat_template"):
        name = t("{name} chat", name=name)
    if options.get("language_weights"):
        name = t("{name} weighted", name=name)
    if options.get("word_guided"):
        name = t("{name} guided", name=name)
    return t("{name}, all text", name=name) if run.on_all_text else name


def runs_of(corpus: StoredCorpus | None) -> list[NamedRun]:
    """The runs of the corpus, followed by the tokenizers that were brought."""
    found = [*map(_with_notes, runs.list_for(workspace(), corpus.id))] if corpus else []
    found += sorted(runs.list_for(workspace(), runs.PRETRAINED), key=lambda run: run.created)
    # Of two runs with one name, the newer gets the "(2)".
    by_age = sorted(found, key=lambda run: run.created)
    names = distinct([run.name or automatic_name(run) for run in by_age])
    named = dict(zip((run.id for run in by_age), names, strict=True))
    return [NamedRun(run, named[run.id], color(run.color)) for run in found]


def _with_notes(run: Run) -> Run:
    if extensions.is_pruning_outdated(workspace(), run):
        return replace(run, notes=(extensions.OUTDATED, *run.notes))
    return run


def comparable_runs(corpus: StoredCorpus | None, on_other_text: bool = False) -> list[NamedRun]:
    """Without those that were trained or pruned on the held-out text too.

    The pruned ones join a comparison `on_other_text`, since no other run stands for them.
    """
    return [
        run
        for run in runs_of(corpus)
        if not run.stored.on_all_text or (on_other_text and not run.stored.provenance)
    ]
