import shutil
import sys

import pytest
import streamlit as st
from streamlit.runtime.pages_manager import PagesManager
from streamlit.testing.v1.util import patch_config_options

from support import ROOT
from tokenizer_app.view import translation
from tokenizer_app.workspace import scheduler

from .visitor import Visitor


def pytest_itemcollected(item):
    """pytest calls this for the tests of this folder only."""
    item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="package")
def script(tmp_path_factory):
    """AppTest runs no `st.App`, so this script calls its function, beside the same pages."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "pages").symlink_to(ROOT / "pages")
    (folder / "main.py").write_text("import app\napp.main()\n")
    return str(folder / "main.py")


@pytest.fixture(scope="package")
def launcher():
    """One warm worker for all of these tests, as a server keeps."""
    launcher = scheduler.Launcher()
    launcher.keep_ready(1)
    yield launcher
    for worker in launcher.idle:
        worker.communicate()


@pytest.fixture
def visitor(script, launcher, monkeypatch):
    """A visitor of the test's own workspace. The app's changes to this process are undone."""
    monkeypatch.setattr(scheduler, "LAUNCHER", launcher)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    # As under st.App, a script in pages/ must not run without app.py.
    monkeypatch.setattr(PagesManager, "is_pages_directory_enabled", False)
    # Drawing a page makes every later message name controls, so that is undone too.
    monkeypatch.setattr(translation, "_source", None)
    downloads = {}
    download_button = st.download_button

    def recorded(label, data, *arguments, **options):
        downloads[label] = data
        return download_button(label, data, *arguments, **options)

    monkeypatch.setattr(st, "download_button", recorded)
    with patch_config_options({"server.address": "127.0.0.1"}):
        yield Visitor(script, downloads)


@pytest.fixture
def trained_visitor(visitor, tmp_path_factory):
    """The workspace has the Chinese sample and its four runs. The first test trains them."""
    kept = tmp_path_factory.getbasetemp() / "trained-pages"
    if kept.exists():
        shutil.copytree(kept, visitor.workspace.root)
    else:
        visitor.open()
        visitor.choose("Or try a sample", "Chinese")
        visitor.press("Train and compare")
        shutil.copytree(visitor.workspace.root, kept)
    return visitor
