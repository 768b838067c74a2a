"""What one browser tab works on: the visitor's workspace, the chosen corpus and its runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from tokenizer_app.samples import samples
from tokenizer_app.view.markup import color
from tokenizer_app.view.translation import t
from tokenizer_app.web import choices, server
from tokenizer_app.web.choices import Choice
from tokenizer_app.workspace import corpora, migrations, recipes, runs, upkeep
from tokenizer_app.workspace.corpora import Reading, StoredCorpus
from tokenizer_app.workspace.home import StoredFile, Workspace, is_visitor
from tokenizer_app.workspace.runs import Run, RunResult
from tokenizer_core.base.errors import InputError, Message
from tokenizer_core.corpus.cleaning import Cleaning
from tokenizer_core.corpus.file_splits import ReadOptions
from tokenizer_core.evaluation import advice
from tokenizer_core.evaluation.comparison import is_guided
from tokenizer_core.evaluation.ranking import MeasuredTokenizer
from tokenizer_core.formats.loader import distinct
from tokenizer_core.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class ExpectedRun:
    id: str
    selection: str | None
    selects: dict[Choice, str | None]
    """The choices that are to become `selection`, and what each was when its job started."""
    confirmation: Message | None


@dataclass
class State:
    """What a tab remembers between runs of a page, apart from the user's choices."""

    workspace: Workspace
    uploads: dict[str, tuple[int, Message | None]] = field(default_factory=dict)
    """For each uploader, how often it was used and why its last files were refused."""
    imports: int = 0
    """How often the import form was submitted."""
    expected_runs: dict[str, ExpectedRun] = field(default_factory=dict)
    """By its id, the job that this tab started last, and the run that it makes."""
    confirmations: list[Message] = field(default_factory=list)
    """What is still to be announced of the jobs that have ended."""
    requests: dict[str, object] = field(default_factory=dict)
    """For each form that starts a job, what it asked for when it was last drawn."""


def begin() -> None:
    """Find the workspace before a page runs. The headers are gone once the browser has left."""
    found = _workspace_of_request()
    migrations.upgrade(found)
    st.session_state.setdefault("state", State(found)).workspace = found
    choices.load(found)


def state() -> State:
    return st.session_state["state"]


def workspace() -> Workspace:
    return state().workspace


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
    """The display name of each training corpus by its id, oldest first."""
    names = {c.id: _corpus_name(c) for c in corpora.list_all(workspace()) if c.role == "train"}
    return dict(zip(names, distinct(list(names.values())), strict=True))


def _corpus_name(corpus: StoredCorpus) -> str:
    sample = samples().get(corpus.sample or "")
    name = t(sample.title) if sample else corpus.name
    return name if corpus.options.cleaning == Cleaning() else t("{name}, cleaned", name=name)


def corpus() -> StoredCorpus | None:
    """The chosen corpus. If that one is gone, the one that was saved last, or else the newest."""
    known = corpus_names()
    if choices.CORPUS.get() not in known:
        saved = choices.last_saved_corpus(workspace())
        choices.CORPUS.set(saved if saved in known else next(reversed(known), None), save=False)
    return corpora.get(workspace(), choices.CORPUS.get()) if known else None


def corpus_if_read() -> tuple[StoredCorpus, Reading] | tuple[None, None]:
    chosen = corpus()
    reading = chosen and corpora.reading_of(workspace(), chosen.id)
    return (chosen, reading) if chosen and reading else (None, None)


def choose_corpus(id_: str) -> None:
    choices.CORPUS.set(id_)
    uploads = state().uploads
    uploads.update({name: (count, None) for name, (count, _) in uploads.items()})
    upkeep.delete_refused(workspace(), but=id_)


def add_corpus(
    files: Sequence[StoredFile], options: ReadOptions | None = None, sample: str | None = None
) -> None:
    """Add a corpus to the workspace, and choose it."""
    choose_corpus(corpora.add(workspace(), files, options, sample=sample).id)


def add_uploads(files: Sequence[StoredFile]) -> None:
    """Like `add_corpus`, but one of the files may be a recipe."""
    choose_corpus(recipes.add_uploads(workspace(), files).id)


def add_sample(name: str) -> None:
    sample = samples()[name]
    files = [corpora.store_upload(workspace(), *file) for file in sample.contents().items()]
    add_corpus(files, ReadOptions(by_language=sample.by_language), name)


def read_again(corpus: StoredCorpus, options: ReadOptions) -> None:
    """Choose the new corpus that these options make. The old one stays if work was done on it."""
    if options == corpus.options:
        raise InputError("No option was changed, so the corpus is as it was.")
    other = corpora.with_options(workspace(), corpus, options)
    if other.test and (test := corpora.get(workspace(), other.test)):
        test = corpora.with_options(workspace(), test, options.for_test_text())
        corpora.save(workspace(), replace(other, test=test.id))
    choose_corpus(other.id)
    if other.id != corpus.id:
        upkeep.delete_if_unused(workspace(), corpus.id)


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
        """Whether it was imported. An imported tokenizer belongs to no corpus."""
        return self.stored.corpus == runs.PRETRAINED

    @property
    def options(self) -> dict[str, Any]:
        """Its training options. They are empty unless Tokenizer Lab trained it."""
        return self.stored.provenance.options if self.stored.provenance else {}

    def measured(self, result: RunResult) -> MeasuredTokenizer:
        stored = self.stored
        guided = is_guided(stored.provenance)
        return MeasuredTokenizer(
            self.name, stored.kind, stored.vocab_size, result.measurement, guided
        )

    @property
    def tokenizer(self) -> Tokenizer:
        return _tokenizer(workspace(), self.id)


@st.cache_resource(max_entries=32, ttl="1h", show_spinner=False)
def _tokenizer(workspace: Workspace, run_id: str) -> Tokenizer:
    return runs.tokenizer_of(workspace, run_id)


def kind_label(kind: str) -> str:
    """A name that is no kind's, such as a candidate's, is left as it is."""
    label = advice.kind_label(kind)
    return label if isinstance(label, str) else t(label)


def automatic_name(run: Run, names_temperature: bool = False) -> str:
    name = f"{kind_label(run.kind)} {run.vocab_size:,}"
    options = run.provenance.options if run.provenance else {}
    is_parity = bool(run.provenance and run.provenance.steered)
    if options.get("temperature", 1) != 1 or (
        names_temperature and "temperature" in options and not is_parity
    ):
        name += f" T={options['temperature']:g}"
    if family := options.get("like"):
        name = t("{name} like {family}", name=name, family=family)
    if is_parity:
        name = t("{name} parity", name=name)
    if options.get("chat_template"):
        name = t("{name} chat", name=name)
    if options.get("language_weights"):
        name = t("{name} weighted", name=name)
    if shares := [share for _, share in options.get("shares", ())]:
        mix = "/".join(f"{share:g}" for share in shares)
        name = f"{name} {mix}" if len(shares) < 5 else t("{name} weighted", name=name)
    if options.get("terms"):
        name = t("{name} terms", name=name)
    if options.get("word_guided"):
        name = t("{name} guided", name=name)
    return t("{name}, all text", name=name) if run.on_all_text else name


def runs_of(corpus: StoredCorpus | None) -> list[NamedRun]:
    """The runs of the corpus, followed by the imported tokenizers."""
    found = runs.list_for(workspace(), corpus.id) if corpus else []
    found += sorted(runs.list_for(workspace(), runs.PRETRAINED), key=lambda run: run.created)
    # Of two runs with one name, the newer gets the "(2)".
    by_age = sorted(found, key=lambda run: run.created)
    varied = {run.kind for run in found if runs.temperature_of(run) != 1}
    names = distinct([run.name or automatic_name(run, run.kind in varied) for run in by_age])
    named = dict(zip((run.id for run in by_age), names, strict=True))
    return [NamedRun(run, named[run.id], color(run.color)) for run in found]


def comparable_runs(corpus: StoredCorpus | None, on_other_text: bool = False) -> list[NamedRun]:
    """The runs that were neither trained nor pruned on the held-out text.

    A comparison `on_other_text` includes the pruned runs too. A run that was trained on all of the
    text is still left out, because its twin that was trained on nine tenths represents it.
    """
    return [
        run
        for run in runs_of(corpus)
        if not run.stored.on_all_text or (on_other_text and not run.stored.provenance)
    ]
