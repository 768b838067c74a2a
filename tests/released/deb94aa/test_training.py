"""The kind and the options that the release added. What they learn is left open."""

import json
from pathlib import Path

import pytest

from tokenizer_core import Corpus, TrainOptions, load, train

from ..pins import CORPUS, SENTENCE
from .pins import assert_as_released

TEMPLATE = "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}"


def layout(tokenizer):
    """Its roles, and the special tokens that take the first ids."""
    names = map(tokenizer.id_to_token, range(20))
    return {
        "kind": tokenizer.kind,
        "special_tokens": dict(tokenizer.special_tokens),
        "first": [name for name in names if name.startswith("<|")],
    }


def test_classic_bpe(cli):
    found = cli("train", CORPUS, "--kind=classic-bpe", "--vocab-size=900", "--out=t", "--json")
    assert (found["kind"], found["vocab_size"]) == ("classic-bpe", 900)
    tokenizer = load("t")
    assert tokenizer.decode(tokenizer.encode("the   river\nbank").ids) == "the river bank"


@pytest.mark.parametrize("family", ["gpt2", "llama3", "qwen2"])
def test_like_a_family(cli, family):
    found = cli("train", CORPUS, "--like", family, "--vocab-size=700", "--out=t", "--json")
    assert (found["kind"], found["vocab_size"]) == ("byte-bpe", 700)
    tokenizer = load("t")
    assert_as_released(f"like {family}", layout(tokenizer))
    assert tokenizer.decode(tokenizer.encode(SENTENCE).ids) == SENTENCE
    steps = json.loads(Path("t/tokenizer.json").read_text("utf-8"))
    split = {name: steps[name] for name in ("normalizer", "pre_tokenizer")}
    assert_as_released(f"split of {family}", split)


def test_a_chat_template_and_reserved_tokens(cli):
    flags = ["--like", "qwen2", "--chat-template", "chatml", "--reserve", "4"]
    cli("train", CORPUS, *flags, "--vocab-size=700", "--out=t")
    options = TrainOptions(vocab_size=700, like="qwen2", chat_template="chatml", reserve=4)
    for tokenizer in (load("t"), train(Corpus(CORPUS), "byte-bpe", options)):
        assert tokenizer.vocab_size == 700
        assert_as_released("chat and reserve", layout(tokenizer))


def test_a_chat_template_from_a_file(cli):
    Path("chat.jinja").write_bytes(TEMPLATE.encode())
    cli("train", CORPUS, "--kind=char", "--chat-template=chat.jinja", "--out=t")
    assert load("t").special_tokens["eos"] == "<|end|>"
    assert len(load("t").encode("<|user|><|assistant|><|end|>", allow_special=True).ids) == 3


def test_like_a_tokenizer(cli, folders):
    cli("train", CORPUS, "--like", folders / "qwen2", "--vocab-size=700", "--out=t")
    assert dict(load("t").special_tokens) == dict(load(folders / "qwen2").special_tokens)
