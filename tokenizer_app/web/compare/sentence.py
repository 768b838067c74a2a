"""A test sentence, cut again at every keystroke."""

from collections.abc import Mapping

import streamlit as st

from tokenizer_app.view import token_rows
from tokenizer_app.view.markup import Html
from tokenizer_app.view.token_rows import ColoredTokenizer
from tokenizer_app.view.translation import t
from tokenizer_app.web import kept, session
from tokenizer_app.web.parts import elements
from tokenizer_app.web.parts.elements import choices
from tokenizer_app.web.session import NamedRun
from tokenizer_core.analysis.disagreement import most_disputed
from tokenizer_core.base.errors import Message, say
from tokenizer_core.corpus.excerpt import Excerpt
from tokenizer_core.corpus.holdout import TEST_BYTES
from tokenizer_core.reading.strings import SURROGATE
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.workspace.store.corpora import StoredCorpus
from tokenizer_core.workspace.store.documents import Reading, StoredDocuments
from tokenizer_core.workspace.store.home import Workspace

MAX_CHARACTERS = 500
MOST_DISPUTED = 3
_OWN_SENTENCES = 30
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


def is_chinese(reading: Reading) -> bool:
    """Japanese has Han too, among its kana."""
    scripts = reading.profile.scripts
    return scripts.get("Han", 0) > max(0.2, scripts.get("Hiragana", 0))


def _presets(reading: Reading | None) -> Mapping[str, Message | None]:
    if reading is None or is_chinese(reading):
        return _CHINESE
    return _LATIN if reading.profile.scripts.get("Latin", 0) > 0.2 else _ANY_SCRIPT


def disputed(corpus_id: str, compared: list[NamedRun]) -> list[str]:
    """Test sentences of a corpus, those that the runs cut most differently first."""
    tokenizers = [run.tokenizer for run in compared]
    return _disputed(session.workspace(), corpus_id, [run.id for run in compared], tokenizers)


@st.cache_data(max_entries=64, ttl="30m", show_spinner=False)
def _disputed(
    workspace: Workspace, corpus_id: str, run_ids: list[str], _tokenizers: list[Tokenizer]
) -> list[str]:
    return most_disputed(_tokenizers, sample_of_test(workspace, corpus_id), _OWN_SENTENCES)


@st.cache_resource(max_entries=4, ttl="30m", show_spinner=False)
def sample_of_test(workspace: Workspace, corpus_id: str) -> list[str]:
    """All of the held-out text, or documents from all over a longer test file."""
    test = StoredDocuments(workspace, corpus_id, "test")
    return Excerpt(TEST_BYTES).filled_from(test.placed()).documents()


def rows(text: str, compared: list[NamedRun], with_ids: bool = False) -> Html:
    tokenizers = [ColoredTokenizer(run.name, run.color, run.tokenizer) for run in compared]
    return token_rows.render(text, tokenizers, with_ids)


def latest() -> list[str]:
    """A list whose one item is the sentence as last typed.

    Typing reruns only this fragment, and the report is built later, with no access to the
    session. It reads the sentence through this list.
    """
    box: list[str] = st.session_state.setdefault("latest-sentence", [""])
    return box


def _use_preset(name: str) -> None:
    if preset := st.session_state["preset"]:
        kept.choose(name, preset)
    st.session_state["preset"] = None


def _use_next(name: str, own: list[str]) -> None:
    now = kept.get(name, own[0])
    kept.choose(name, own[(own.index(now) + 1) % len(own) if now in own else 0])


@elements.fragment
def draw(compared: list[NamedRun], corpus: StoredCorpus | None, reading: Reading | None) -> None:
    """It opens on a held-out sentence that the runs cut differently, if there is one."""
    presets = _presets(reading)
    found = disputed(corpus.id, compared) if corpus else []
    own = [*found[MOST_DISPUTED:], *found[:MOST_DISPUTED]]  # Those are shown further down.
    name = f"sentence-{corpus.id}" if corpus else "sentence"
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(key="sentence-input"):
            text = kept.control(
                st.text_input,
                t("Test sentence"),
                name,
                [*own, *presets][0],
                live="30ms",
                max_chars=MAX_CHARACTERS,
                placeholder=t("Type a sentence"),
                label_visibility="collapsed",
            )
        if len(own) > 1:
            about = t("A held-out sentence of your corpus that they cut differently.")
            st.button(t("Another sentence"), help=about, on_click=_use_next, args=(name, own))
        with_ids = kept.control(st.toggle, t("Show ids"), "with-ids", False)
    labels = {text: t(label) if label else text for text, label in presets.items()}
    st.pills(
        t("Examples"),
        **choices(labels),
        key="preset",
        wrap=True,
        on_change=_use_preset,
        args=(name,),
        label_visibility="collapsed",
    )
    # A browser cuts at the length limit in UTF-16, which can leave half an emoji.
    text = SURROGATE.sub("", text or "")
    latest()[0] = text
    if text:
        with st.container(key="sentence-rows"):
            st.html(rows(text, compared, with_ids) + token_rows.legend())
    else:
        elements.caption(t("Type a sentence, or pick an example."))
