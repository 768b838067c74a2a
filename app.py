"""The app's shell. Start it with `toklab app`, or `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from tokenizer_app.view.translation import t
from tokenizer_app.web import elements, server, shell


def main() -> None:
    # The pages are listed inside a function that st.App calls. If they were listed at the top
    # level, a deep link as the first visit would run its script in pages/ without this file.
    shell.prepare()
    pages = [
        st.Page("pages/corpus.py", title=t("Corpus"), icon=":material/description:", default=True),
        st.Page("pages/train.py", title=t("Train"), icon=":material/tune:"),
        st.Page("pages/compare.py", title=t("Compare"), icon=":material/compare_arrows:"),
        st.Page("pages/size.py", title=t("Vocabulary size"), icon=":material/show_chart:"),
        # A script named inspect.py would hide the standard library's module of that name.
        st.Page(
            "pages/inspect_tokenizer.py",
            title=t("Inspect"),
            icon=":material/search:",
            url_path="inspect",
        ),
        st.Page("pages/extend.py", title=t("Extend"), icon=":material/library_add:"),
        st.Page("pages/languages.py", title=t("Languages"), icon=":material/language:"),
        st.Page("pages/export.py", title=t("Export"), icon=":material/download:"),
    ]
    shell.run(st.navigation(pages, position="top"))


app = st.App(
    main,
    lifespan=server.lifespan,
    middleware=[Middleware(server.VisitorCookie)],
    on_script_error=elements.show_error,
)
