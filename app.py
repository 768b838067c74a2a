"""The app's shell. Start it with `toklab app`, or `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from tokenizer_app.view.words import t
from tokenizer_app.web import server, shell, show


def main() -> None:
    # Built in here: with a bare pages/ folder, a deep link as the first visit skips this file.
    shell.prepare()
    pages = [
        st.Page("pages/corpus.py", title=t("Corpus"), icon=":material/description:", default=True),
        st.Page("pages/train.py", title=t("Train"), icon=":material/tune:"),
        st.Page("pages/compare.py", title=t("Compare"), icon=":material/compare_arrows:"),
        st.Page("pages/size.py", title=t("Vocabulary size"), icon=":material/show_chart:"),
        # Not inspect.py, which would hide the standard library's from a script in that folder.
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
    on_script_error=show.failure,
)
