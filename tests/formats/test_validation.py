"""A damaged file gives a message, and never harms the process that opens it."""

import json
import tracemalloc

import pytest

from support import json_of, trained
from tokenizer_core import InputError, load
from tokenizer_core.formats import validation

_PANICS = {
    "model": {
        "type": "BPE",
        "vocab": {"好": 0, "书": 1, "好书": 2},
        "merges": [["好", "书"]],
        "continuing_subword_prefix": "##",
    }
}


@pytest.mark.parametrize(
    "content", ["", "{}", '{"model": ', "plain text", b"\x00\xff" * 40, json.dumps(_PANICS)]
)
def test_a_broken_file_gets_a_message(content, write):
    with pytest.raises(InputError, match="not a usable tokenizer"):
        load(write("tokenizer.json", content))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAAA"}}, "crashed"),
        ({"model": {"vocab": {"a": 2**31}, "merges": []}}, "ids from 0 to 16,777,215"),
        ({"model": {"vocab": {"a": 0, "b": 1}, "merges": ["a b"]}}, "does not fit"),
        ({"model": {"vocab": {"a": 0}, "merges": 3}}, "wrong type"),
        ({"added_tokens": [{"id": 0}]}, "wrong type"),
    ],
)
def test_a_file_that_could_harm_the_process_is_refused_quietly(change, reason, write, capfd):
    content = {"model": {"vocab": {"a": 0}, "merges": []}, **change}
    with pytest.raises(InputError, match=reason):
        load(write("tokenizer.json", json.dumps(content)))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("config", [{}, {"eos_token": "</s>"}])
def test_a_huge_id_is_refused_before_a_list_of_that_length_is_made(config, write):
    write("tokenizer_config.json", json.dumps(config))
    path = write("tokenizer.json", json.dumps({"model": {"vocab": {"a": 2**26}, "merges": []}}))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="ids from 0 to 16,777,215"):
            load(path)
        assert tracemalloc.get_traced_memory()[1] < 2**26
    finally:
        tracemalloc.stop()


def test_a_panic_that_depends_on_the_vocabulary_gets_a_message(write):
    strip = {"type": "Strip", "content": " ", "start": 1, "stop": 1}
    content = {"model": {"vocab": {" ": 0}, "merges": []}, "decoder": strip}
    with pytest.raises(InputError, match="crashed"):
        load(write("tokenizer.json", json.dumps(content)))


def test_a_pretrained_vocabulary_is_opened_once(write, monkeypatch):
    sent = []
    monkeypatch.setattr(validation, "ask_child", lambda module, request: sent.append(request))
    load(write("tokenizer.json", json_of(trained("bpe"))))
    assert json.loads(sent[0][1])["model"]["vocab"] == {"?": 0}
