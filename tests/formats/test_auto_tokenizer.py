"""Asking transformers about a folder: what it is shown, and the cache of its answers."""

import json

import pytest

from tokenizer_core import load
from tokenizer_core.formats import auto_tokenizer

pytestmark = pytest.mark.slow


def write_config(folder, **values):
    (folder / "tokenizer_config.json").write_text(json.dumps(values))


@pytest.mark.usefixtures("real_children")
def test_a_config_can_name_neither_code_nor_a_file(tmp_path, write):
    secret = write("elsewhere/secret.txt", "[UNK]\nsecret\n")
    write("in/vocab.txt", "[UNK]\n[CLS]\n[SEP]\n[PAD]\n[MASK]\nriver\n")
    write("in/evil.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    write_config(
        tmp_path / "in",
        tokenizer_class="BertTokenizer",
        auto_map={"AutoTokenizer": ["evil.Tokenizer", None]},
        vocab_file=str(secret),
        vocab=str(secret),
    )
    tokenizer = load(tmp_path / "in")
    assert tokenizer.definition.source_files.reference_outputs
    assert tokenizer.encode("river secret").ids == [5, 0]
    assert not (tmp_path / "ran").exists()


def test_transformers_is_asked_once_for_the_same_files(tmp_path, write, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write("in/vocab.txt", "[UNK]\n[CLS]\n[SEP]\n[PAD]\n[MASK]\nriver\n")
    write_config(tmp_path / "in", tokenizer_class="BertTokenizer")
    first = load(tmp_path / "in").definition
    asked = []
    monkeypatch.setattr(auto_tokenizer, "ask_child", lambda *request, **_: asked.append(request))
    assert (load(tmp_path / "in").definition, asked) == (first, [])
    write_config(tmp_path / "in", tokenizer_class="BertTokenizer", do_lower_case=False)
    load(tmp_path / "in")
    assert len(asked) == 1


@pytest.mark.parametrize(
    "spoil",
    [lambda text: text.replace('"reference_outputs"', '"behaviour"'), lambda text: text[:50]],
    ids=["a field under its former name", "cut short"],
)
def test_a_cached_answer_that_cannot_be_read_is_replaced(spoil, tmp_path, write, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    write("in/vocab.txt", "[UNK]\n[CLS]\n[SEP]\n[PAD]\n[MASK]\nriver\n")
    write_config(tmp_path / "in", tokenizer_class="BertTokenizer")
    first = load(tmp_path / "in").definition
    (entry,) = (tmp_path / "cache" / "folders").iterdir()
    answer = entry.read_text("utf-8")
    assert spoil(answer) != answer
    entry.write_text(spoil(answer), "utf-8")
    again = load(tmp_path / "in").definition
    assert (again, again.source_files) == (first, first.source_files)
    assert entry.read_text("utf-8") == answer
