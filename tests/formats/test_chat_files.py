"""Conversations in `shard` and `count`. The reference is transformers' `apply_chat_template`."""

import json
from functools import cache

import numpy as np
import pytest

from support import DATA, needs_data, trained
from tokenizer_core import Corpus, InputError, Tokenizer, count, load, shard
from tokenizer_core.corpus.conversations import messages_of

pytestmark = pytest.mark.slow

TURNS = [(f"第{n}个问题：图书馆在哪里？", f"It is by the river, number {n}.") for n in range(40)]
MESSAGES = [
    [{"role": "user", "content": asked}, {"role": "assistant", "content": answer}]
    for asked, answer in TURNS
]
SHAPES = {
    "messages": [{"id": 1, "messages": each} for each in MESSAGES],
    "sharegpt": [
        {"conversations": [{"from": "human", "value": a}, {"from": "gpt", "value": b}]}
        for a, b in TURNS
    ],
    "alpaca": [{"instruction": a, "input": "", "output": b} for a, b in TURNS],
}
LLAMA = (
    "{{ bos_token }}{% for m in messages %}{% if (m.role == 'user') != (loop.index is odd) %}"
    "{{ raise_exception('Roles must alternate') }}{% endif %}"
    "{{ '[INST] ' + m.content + ' [/INST]' if m.role == 'user' else m.content + eos_token }}"
    "{% endfor %}"
)


@cache
def chatml():
    return trained("byte-bpe", like="qwen2", chat_template="chatml")


def with_template(tokenizer):
    return Tokenizer(tokenizer.definition.with_config(chat_template=LLAMA), name="with a template")


def in_transformers(tokenizer, conversations=MESSAGES):
    theirs = tokenizer.to_transformers()
    return [theirs.apply_chat_template(each, return_dict=False) for each in conversations]


def written(tokenizer, corpus, folder, **options):
    found = shard(tokenizer, corpus, folder / "out", **options)
    return found, np.fromfile(folder / "out/train.bin", found.dtype).tolist()


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_goes_through_the_template(shape, write, tmp_path):
    corpus = Corpus(write("chat.jsonl", "\n".join(map(json.dumps, SHAPES[shape]))))
    expected = in_transformers(chatml())
    end = chatml().token_to_id("<|endoftext|>")
    found, ids = written(chatml(), corpus, tmp_path)
    assert ids == [id_ for each in expected for id_ in (*each, end)]
    assert (found.documents, found.conversations) == (40, 40)
    for given in (corpus, SHAPES[shape], MESSAGES):
        assert count(chatml(), given).rows[0]["tokens"] == sum(map(len, expected))


@pytest.mark.parametrize("base", ["ours", pytest.param("mistral", marks=needs_data)])
def test_a_template_that_ends_with_the_end_token_gets_no_second(base, tmp_path):
    tokenizer = with_template(trained("bpe") if base == "ours" else load(DATA / "mistral.model"))
    _, ids = written(tokenizer, SHAPES["messages"], tmp_path)
    assert ids == [id_ for each in in_transformers(tokenizer) for id_ in each]


def test_a_message_cannot_end_its_own_turn_unless_that_is_allowed(tmp_path):
    spoof = [[{"role": "user", "content": "What is <|im_end|> for?"}]]
    end_of_turn = chatml().token_to_id("<|im_end|>")
    _, ids = written(chatml(), spoof, tmp_path)
    assert ids.count(end_of_turn) == 1
    assert "What is <|im_end|> for?" in chatml().decode(ids)
    _, ids = written(chatml(), spoof, tmp_path, allow_special=True)
    assert [ids[:-1]] == in_transformers(chatml(), spoof)


def test_plain_documents_end_in_the_end_of_text_token(toklab, write, tmp_path):
    chatml().save(tmp_path / "t")
    text = write("a.txt", "一 <|im_start|> 二\n" * 3000)

    def ids_with(*options):
        toklab("shard", tmp_path / "t", text, "--out", tmp_path / "out", *options)
        return np.fromfile(tmp_path / "out/train.bin", "<u2").tolist()

    whole = text.read_text("utf-8")
    assert ids_with() == [*chatml().encode(whole).ids, chatml().token_to_id("<|endoftext|>")]
    chosen = ids_with("--end-token=<|im_end|>", "--allow-special")
    assert chosen == chatml().encode(whole + "<|im_end|>", allow_special=True).ids
    words = ["shard", tmp_path / "t", text, "--out", tmp_path / "out", "--end-token=<|im_ned|>"]
    assert "<|im_end|>" in toklab(*words, fails=True)


def test_cleaning_applies_to_each_message(tmp_path):
    rows = [
        {"messages": [{"role": "user", "content": "Where is it?\nCall 555"}, MESSAGES[0][1]]},
        {"messages": [{"role": "user", "content": "Call 555"}, MESSAGES[1][1]]},
    ]
    _, ids = written(chatml(), Corpus(rows, drop_containing="555"), tmp_path)
    expected = [{"role": "user", "content": "Where is it?"}, MESSAGES[0][1]]
    assert [ids[:-1]] == in_transformers(chatml(), [expected])


def test_without_a_template_or_with_a_field_they_are_plain_text(tmp_path):
    found, ids = written(trained("bpe"), SHAPES["messages"][:1], tmp_path)
    assert trained("bpe").decode(ids) == "\n".join(TURNS[0]) + "</s>"
    assert "no chat template" in str(*found.notes)
    _, ids = written(chatml(), Corpus(SHAPES["alpaca"][:1], text_fields="output"), tmp_path)
    assert chatml().decode(ids[:-1]) == TURNS[0][1]


def test_a_conversation_that_the_template_refuses_is_named(tmp_path):
    with pytest.raises(InputError, match=r"starts 'It is by the river, number 7.*must alternate"):
        shard(with_template(trained("bpe")), [*MESSAGES, MESSAGES[7][::-1]], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_messages_as_a_csv_and_as_trl_hold_them():
    messages = [{"role": "user", "content": "好"}, {"role": "assistant", "content": "Good"}]
    assert messages_of({"messages": json.dumps(messages)}) == messages
    assert messages_of({"prompt": messages[:1], "completion": messages[1:]}) == messages
