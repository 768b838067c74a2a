"""Verification and `load` start Python with transformers. Here they get a fork of one instead."""

import pytest

from libraries import ask_fork
from tokenizer_core.base.processes import ask_child
from tokenizer_core.formats import auto_tokenizer, verification


@pytest.fixture(autouse=True, scope="module")
def _forked_children():
    with pytest.MonkeyPatch.context() as patch:
        for module in (auto_tokenizer, verification):
            patch.setattr(module, "ask_child", ask_fork)
        yield


@pytest.fixture
def real_children(monkeypatch):
    """For the tests which show that those children also work in a new process."""
    for module in (auto_tokenizer, verification):
        monkeypatch.setattr(module, "ask_child", ask_child)
