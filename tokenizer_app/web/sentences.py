"""Sentences to try the runs on: the user's own, examples, and those of the held-out text."""

from collections.abc import Mapping

import numpy as np
import streamlit as st
from rich.cells import cell_len

from tokenizer_app.view.tokens import ColoredTokenizer, kinds_in_short, token_legend, token_rows
from tokenizer_app.view.translation import t
from tokenizer_app.web import (
    choices,
    elements,
    session,
)
from tokenizer_app.web.choices import Choice
from tokenizer_app.web.session import NamedRun
from tokenizer_app.workspace.corpora import Reading, StoredCorpus, StoredDocuments
from tokenizer_app.workspace.home import Workspace
from tokenizer_core.base.errors import Message, say
from tokenizer_core.corpus.holdout import TEST_BYTES
from tokenizer_core.corpus.sampling import Sample
from tokenizer_core.evaluation.comparison import SAMPLED_SENTENCES, most_disputed
from tokenizer_core.evaluation.inspection import Origins
from tokenizer_core.tokenizer.encoding import Span, Status
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.recipe import KINDS

_MAX_CHARACTERS = 500
_MOST_DISPUTED = 3
_OWN_SENTENCES = 30
_SHOWN_BYTES = 4
_LINE = 69
"""What a line of tokens holds, where a character counts one and each of its columns one more."""
_CHINESE = {
    "我爱北京天安门": None,
    "南京市长江大桥": None,
    "研究生命科学": None,
    "这家店真是YYDS，甜品绝绝子": say("New slang"),
    "白日依山尽，黄河入海流。": say("Verse"),
    "我用Python训练了一个tokenizer，效果not bad": say("Chinese and English"),
    "for i in range(10):\tprint(i ** 2)  # 平方": say("Code"),
    "今天好开心😀🎉 给你点赞👍🏽": say("Emoji"),
}
_LATIN = {
    "Unbelievably, the tokenizers disagreed again.": say("Long words"),
    "It rose 12.5% to $1,048,576 in 2025.": say("Numbers"),
    "for i in range(10):\tprint(i ** 2)  # squares": say("Code"),
    "What a day 😀🎉 well done 👍🏽": say("Emoji"),
}
_ANY_SCRIPT = {"12.5% · 1,048,576 · 2025-03-14": say("Numbers"), "😀🎉 👍🏽": say("Emoji")}


@elements.fragment
def sentence_section(
    compared: list[NamedRun], corpus: StoredCorpus | None, reading: Reading | None
) -> None:
    sentence = sentence_choice(compared, corpus, reading)
    own = _own_sentences(compared, corpus)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(key="sentence-input"):
            text = sentence.draw(
                st.text_input,
                t("Test sentence"),
                live="30ms",
                max_chars=_MAX_CHARACTERS,
                placeholder=t("Type a sentence"),
                label_visibility="collapsed",
            )
        if len(own) > 1:
            about = t("A held-out sentence of your corpus that they tokenize differently.")
            st.button(t("Another sentence"), help=about, on_click=_next_of, args=(own, sentence))
        choices.control(
            st.selectbox,
            t("Examples"),
            "example",
            None,
            lambda example: sentence.set(example or sentence.get()),
            {text: t(label) if label else text for text, label in _examples(reading).items()},
            placeholder=t("Examples"),
            label_visibility="collapsed",
            width=190,
        )
        with_ids = Choice("with-ids", False).draw(st.toggle, t("Show ids"))
    if not text:
        elements.caption(t("Type a sentence, or pick an example."))
        return
    tokenizers = [_explained(run, corpus) for run in compared]
    with st.container(key="sentence-rows"):
        rows = token_rows(text, tokenizers, with_ids)
        st.html(rows + token_legend(is_selectable=True) + kinds_in_short(tokenizers))


def sentence_choice(
    compared: list[NamedRun], corpus: StoredCorpus | None, reading: Reading | None
) -> Choice:
    """The default is a held-out sentence that the runs tokenize differently, or else an example."""
    default = [*_own_sentences(compared, corpus), *_examples(reading)][0]
    return Choice("sentence", default, of=corpus.id if corpus else None)


def _own_sentences(compared: list[NamedRun], corpus: StoredCorpus | None) -> list[str]:
    """Those that fit on one line come first."""
    found = _disputed(corpus.id, compared) if corpus else []
    return sorted(found, key=lambda text: len(text) + cell_len(text) > _LINE)


def _next_of(own: list[str], sentence: Choice) -> None:
    now = sentence.get()
    sentence.set(own[(own.index(now) + 1) % len(own) if now in own else 0])


def _examples(reading: Reading | None) -> Mapping[str, Message | None]:
    if reading is None or _is_chinese(reading):
        return _CHINESE
    return _LATIN if reading.profile.scripts.get("Latin", 0) > 0.2 else _ANY_SCRIPT


def _is_chinese(reading: Reading) -> bool:
    """Japanese text has Han characters too, so they must outnumber the hiragana."""
    scripts = reading.profile.scripts
    return scripts.get("Han", 0) > max(0.2, scripts.get("Hiragana", 0))


def _disputed(corpus_id: str, compared: list[NamedRun]) -> list[str]:
    """The test sentences that the runs tokenize differently, the most different first."""
    tokenizers = [run.tokenizer for run in compared]
    return disputed(session.workspace(), corpus_id, [run.id for run in compared], tokenizers)


@st.cache_data(max_entries=64, ttl="30m", show_spinner=False)
def disputed(
    workspace: Workspace, corpus_id: str, run_ids: list[str], _tokenizers: list[Tokenizer]
) -> list[str]:
    return most_disputed(_tokenizers, test_sample(workspace, corpus_id), _OWN_SENTENCES)


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def test_sample(workspace: Workspace, corpus_id: str, size: int = TEST_BYTES) -> list[str]:
    """All of the test text, or documents from all over it if it has more than `size` bytes."""
    test = StoredDocuments(workspace, corpus_id, "test")
    return Sample(size).filled_from(test.batches()).documents()


def _explained(run: NamedRun, corpus: StoredCorpus | None) -> ColoredTokenizer:
    """The run, with a line on its kind and an account of each token."""
    origins, uses = _token_facts(
        session.workspace(), run.id, corpus.id if corpus else None, run.tokenizer
    )

    def account(id_: int) -> str:
        used = t("Uses in the held-out text: {count:,}.", count=uses[id_]) if uses else ""
        return " ".join(filter(None, [t("Id {id}.", id=id_), used, t(origins.of(id_))]))

    def about(span: Span) -> str:
        lines = [account(id_) for id_ in span.ids[:_SHOWN_BYTES]]
        if span.status == Status.LOST:
            lines = [t("The vocabulary lacks it, and it is lost."), *lines[:1]]
        elif span.status == Status.SPELLED or len(span.ids) > 1:
            lines.insert(0, t("No token holds the whole word or character, so it is spelled out."))
        return "\n".join([run.name, *lines])

    kind = KINDS.get(run.stored.kind)
    in_short = t(kind.in_short) if kind and kind.in_short else ""
    return ColoredTokenizer(run.name, run.color, run.tokenizer, in_short, about)


@st.cache_resource(max_entries=16, ttl="30m", show_spinner=False)
def _token_facts(
    workspace: Workspace, run_id: str, corpus_id: str | None, _tokenizer: Tokenizer
) -> tuple[Origins, list[int]]:
    test = test_sample(workspace, corpus_id) if corpus_id else []
    uses = np.bincount(_tokenizer.flat_ids(test), minlength=_tokenizer.vocab_size) if test else None
    return Origins(_tokenizer), [] if uses is None else uses.tolist()


def disagreement_section(compared: list[NamedRun], test_id: str) -> None:
    found = _disputed(test_id, compared)[:_MOST_DISPUTED]
    if not found:
        elements.caption(t("No test sentence was found that they tokenize differently."))
        return
    elements.caption(t("From up to {count:,} sentences of the test text.", count=SAMPLED_SENTENCES))
    tokenizers = [ColoredTokenizer(run.name, run.color, run.tokenizer) for run in compared]
    for text in found:
        st.html(token_rows(text, tokenizers))
