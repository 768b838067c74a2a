"""A run's vocabulary, and how often each of its tokens is used."""

import streamlit as st

from tokenizer_app.samples import samples
from tokenizer_app.web import session
from tokenizer_app.web.parts import job_progress
from tokenizer_app.web.session import NamedRun
from tokenizer_core.analysis.inspection.vocabulary import Usage, Vocabulary
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.workspace.jobs.counting import UsageJob
from tokenizer_core.workspace.store import counts
from tokenizer_core.workspace.store.home import Workspace


def of(run: NamedRun) -> Vocabulary:
    return _cached(session.workspace(), run.id, run.tokenizer)


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def _cached(workspace: Workspace, run_id: str, _tokenizer: Tokenizer) -> Vocabulary:
    return Vocabulary(_tokenizer)


def usage_of(run: NamedRun, corpus_id: str | None) -> Usage | None:
    """In all of the corpus, or with no corpus in the Chinese sample.

    While the corpus has not been counted, show the job that counts it and return None.
    """
    workspace = session.workspace()
    if corpus_id is None:
        return _in_sample(workspace, run.id, of(run))
    if (usage := counts.usage_of(workspace, corpus_id, run.id)) is None:
        job_progress.ensure(UsageJob(corpus=corpus_id, run_id=run.id))
    return usage


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def _in_sample(workspace: Workspace, run_id: str, _vocabulary: Vocabulary) -> Usage:
    text = b"".join(samples()["chinese"].contents().values()).decode()
    return _vocabulary.usage_in(text.split("\n"))
