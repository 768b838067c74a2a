import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import SAMPLES, trained
from tokenizer_core import Corpus, InputError, Source, shard
from tokenizer_core.formats.token_readme import readme_of


def documents_in(folder, side="train"):
    ids = np.fromfile(folder / f"{side}.bin", "<u2")
    return trained("char").decode(ids).split("</s>")[:-1]


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.integers(1, 30), min_size=20, max_size=80), min_size=2, max_size=3),
    st.lists(st.integers(3, 9), min_size=3, max_size=3),
)
def test_the_mix_is_the_largest_in_its_shares_and_repeats_nothing(tmp_path, lengths, shares):
    texts = {
        name: [f"{name}{number}{'e' * length}" for number, length in enumerate(own)]
        for name, own in zip("abc", lengths, strict=False)
    }
    shares = dict(zip(texts, shares, strict=False))
    sources = [
        Source({"text": texts[n]}, name=n, share=shares[n], text_fields="text") for n in texts
    ]
    found = shard(trained("char"), sources, tmp_path)
    kept = documents_in(tmp_path)
    assert len(set(kept)) == len(kept) == found.documents
    totals = {name: sum(len(text) + 1 for text in own) for name, own in texts.items()}
    scale = min(totals[name] / shares[name] for name in texts)
    for name, own in texts.items():
        assert {text for text in kept if text[0] == name} <= set(own)
        tokens = sum(len(text) + 1 for text in kept if text[0] == name)
        assert tokens == found.sources.get(name, 0) == totals[name] - found.left_out.get(name, 0)
        assert abs(tokens - scale * shares[name]) <= 34
    assert len(found.left_out) < len(texts)


def test_a_source_is_taken_from_all_over(tmp_path):
    many = Source(
        {"text": [f"a{n:04}" for n in range(1000)]}, name="a", share=50, text_fields="text"
    )
    few = Source({"text": [f"b{n:04}" for n in range(100)]}, name="b", share=50, text_fields="text")
    shard(trained("char"), [many, few], tmp_path)
    hundreds = [text[2] for text in documents_in(tmp_path) if text[0] == "a"]
    assert [hundreds.count(digit) for digit in "0123456789"] == [10] * 10


@pytest.mark.parametrize("format", ["bin", "megatron"])
def test_a_long_text_is_cut_short_and_the_command_says_so(format, toklab, tmp_path):
    trained("char").save(tmp_path / "t")
    files = [SAMPLES / "news.txt", SAMPLES / "chat.txt"]
    options = ["--share=news=20", "--share=chat=80", "--format", format, "--out", tmp_path]
    found = toklab("shard", tmp_path / "t", *files, *options, "--json")
    news, chat = documents_in(tmp_path)
    assert chat == files[1].read_text("utf-8")
    assert files[0].read_text("utf-8").startswith(news)
    assert len(news) == pytest.approx(len(chat) / 4, rel=0.1)
    assert [each["name"] for each in found["left_out"]] == ["news"]
    assert "of 'news' were left out" in toklab.notes
    assert json.loads((tmp_path / "meta.json").read_text("utf-8"))["sources"] == found["sources"]


def test_with_a_holdout_the_training_side_has_the_shares(tmp_path):
    files = [SAMPLES / "news.txt", SAMPLES / "chat.txt"]
    shard(trained("char"), Corpus(files, shares={"news": 1, "chat": 3}), tmp_path, holdout=0.2)
    news, chat = (
        trained("char").decode(np.fromfile(tmp_path / "train.bin", "<u2")).split("</s>")[:2]
    )
    assert len(news) == pytest.approx(len(chat) / 3, rel=0.1)
    assert (tmp_path / "val.bin").stat().st_size > 0


def test_the_readme_loads_the_files(tmp_path, monkeypatch):
    found = shard(trained("char"), ["北京", "上海"], tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in readme_of(found, "bin", len(trained("char"))).split("```python")[1:]:
        exec(block.partition("```")[0], names)
    assert trained("char").decode(names["ids"]) == "北京</s>上海</s>"
    stored = names["pickle"].loads((tmp_path / "meta.pkl").read_bytes())
    assert stored == {"vocab_size": len(trained("char"))}


def test_a_source_that_gets_no_room_is_refused_and_nothing_is_written(tmp_path):
    long = Source({"text": ["a" * 900, "aa" * 400]}, name="a", share=50, text_fields="text")
    short = Source({"text": ["b"] * 10}, name="b", share=50, text_fields="text")
    with pytest.raises(InputError, match="room for 20 tokens of 'a'"):
        shard(trained("char"), [long, short], tmp_path / "out")
    assert not (tmp_path / "out").exists()
