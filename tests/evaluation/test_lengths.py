import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import SAMPLES, documents, pretrained, texts, trained
from tokenizer_core import Corpus, InputError, count


@settings(max_examples=40)
@given(st.lists(texts, min_size=1, max_size=30), st.integers(1, 30))
def test_the_figures_are_those_of_each_documents_length(lines, limit):
    tokenizers = {"bpe": trained("bpe"), "bytes": trained("byte-bpe")}
    for row in count(tokenizers, iter(lines), max_length=limit).rows:
        encodings = tokenizers[row["name"]].encode_batch(lines, allow_special=True)
        lengths = np.array([len(each.ids) for each in encodings])
        assert (row["documents"], row["tokens"]) == (len(lines), lengths.sum())
        assert row["percentiles"] == {
            str(each): np.percentile(lengths, each, method="inverted_cdf")
            for each in (50, 90, 95, 99, 100)
        }
        cut = lengths[lengths > limit] - limit
        assert row["truncated"] == {"documents": len(cut), "tokens": cut.sum()}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bpe", "openai-community/gpt2", "google-bert/bert-base-cased"])
def test_a_length_is_that_of_a_whole_file_in_transformers(name, toklab, write, tmp_path):
    tokenizer = pretrained(name) if "/" in name else trained(name)
    theirs = tokenizer.to_transformers()
    records = [*documents()[:30], "It ends with </s>, <|endoftext|> or [SEP]."]
    files = [SAMPLES / "news.txt", write("rows.jsonl", "\n".join(map(json.dumps, records)))]
    (row,) = count(tokenizer, Corpus(files)).rows
    news, rows = row["sources"]
    assert (news["name"], news["documents"], rows["documents"]) == ("news", 1, 31)
    assert news["percentiles"]["50"] == len(theirs.encode(files[0].read_text("utf-8")))
    assert rows["tokens"] == sum(len(theirs.encode(record)) for record in records)


def test_the_command_and_its_report(toklab, write, tmp_path):
    for kind in ("bpe", "char"):
        trained(kind).save(tmp_path / kind)
    words = ["count", tmp_path / "bpe", tmp_path / "char", "--input", SAMPLES, "--max-length=9k"]
    found = toklab(*words, "--report", tmp_path / "r.html", "--json")["tokenizers"]
    lengths = [len(path.read_text("utf-8")) for path in sorted(SAMPLES.iterdir())]
    assert [source["tokens"] for source in found[1]["sources"]] == lengths
    assert found[1]["truncated"]["documents"] == sum(length > 9000 for length in lengths)
    assert "chart-lengths" in (tmp_path / "r.html").read_text("utf-8")
    assert f"{found[0]['tokens']:,}" in toklab(*words)
    assert "no text" in toklab(*words[:3], "--input", write("empty.txt", ""), fails=True)
    with pytest.raises(InputError, match="no text"):
        count(trained("bpe"), [])
