"""Export: a conversation as the tokenizer's chat template gives it to a model."""

import streamlit as st

from tokenizer_app.view import markup
from tokenizer_app.view.token_rows import token_count
from tokenizer_app.view.translation import t
from tokenizer_app.visible import visible
from tokenizer_app.web.parts import elements
from tokenizer_app.web.parts.elements import persistent
from tokenizer_core.base.errors import say
from tokenizer_core.reading.strings import SURROGATE
from tokenizer_core.tokenizer import chat
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_MESSAGES = (
    ("system", say("System"), ""),
    ("user", say("User"), "图书馆在哪里？"),
    ("assistant", say("Assistant"), "在河边。"),
    ("user", say("User again"), ""),
)
_MOST_SHOWN = 2000


def draw(tokenizer: Tokenizer) -> None:
    template = chat.default_of(tokenizer.definition.config.chat_template)
    if not template:
        return
    st.header(t("A conversation"), anchor=False)
    left, right = st.columns([2, 3], gap="large")
    with left:
        conversation = _messages()
    with right, elements.showing_errors():
        if not conversation:
            st.caption(t("Type a message."))
            return
        with st.spinner():
            text = chat.render(template, conversation, tokenizer.special_tokens)
        _tokens(tokenizer, text)


def _messages() -> chat.Conversation:
    messages = []
    for place, (role, label, example) in enumerate(_MESSAGES):
        typed = st.text_input(t(label), example, max_chars=1000, **persistent(f"message-{place}"))
        if content := SURROGATE.sub("", typed or ""):
            messages.append({"role": role, "content": content})
    return messages


def _tokens(tokenizer: Tokenizer, text: str) -> None:
    encoding = tokenizer.encode(text, allow_special=True)
    specials = set(tokenizer.definition.specials.values())
    # Tokens that share a character, as its bytes do, share a chip.
    chips: list[tuple[int, int, list[int]]] = []
    for id_, (start, end) in zip(encoding.ids[:_MOST_SHOWN], encoding.offsets, strict=False):
        if chips and start < chips[-1][1]:
            first, last, ids = chips.pop()
            chips.append((first, max(last, end), [*ids, id_]))
        else:
            chips.append((start, end, [id_]))
    drawn = (
        markup.chip(
            visible(text[start:end], spaces=True), " ".join(map(str, ids)), ids[0] in specials
        )
        for start, end, ids in chips
    )
    st.html(markup.tag("div", "tl-chips tl-conversation", *drawn))
    elements.caption(
        t(
            "{count}, with their ids. Special tokens are highlighted.",
            count=token_count(len(encoding.ids)),
        )
    )
