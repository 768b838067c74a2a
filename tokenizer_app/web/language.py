"""English or Simplified Chinese. The English text is the key of its translation."""

from __future__ import annotations

import tomllib
from functools import cache
from importlib.resources import files

import streamlit as st

from tokenizer_core.errors import Message

LANGUAGES = {"en": "English", "zh": "中文"}


@cache
def catalogue(language: str) -> dict[str, str]:
    file = files("tokenizer_app") / "locales" / f"{language}.toml"
    return tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}


def _of_browser() -> str:
    return "zh" if (st.context.locale or "").lower().startswith("zh") else "en"


def current() -> str:
    if "language" not in st.session_state:
        asked = st.query_params.get("lang")
        st.session_state["language"] = asked if asked in LANGUAGES else _of_browser()
    return str(st.session_state["language"])


def t(text: str | Message, /, **values: str | float | Message) -> str:
    """`text` in the visitor's language. Put users' text only where it is not Markdown."""
    words = catalogue(current())
    message = text if isinstance(text, Message) else Message(text, values)
    return message.render(lambda template: words.get(template, template))


def switch() -> None:
    """The choice goes into the address, so that it survives a reload and travels with a link."""
    if current() != _of_browser():
        if st.query_params.get("lang") != current():
            st.query_params["lang"] = current()
    elif "lang" in st.query_params:
        del st.query_params["lang"]
    st.segmented_control(
        "Language / 语言",
        list(LANGUAGES),
        format_func=LANGUAGES.__getitem__,
        key="language",
        required=True,
        label_visibility="collapsed",
    )
