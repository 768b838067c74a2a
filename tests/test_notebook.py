"""The library as it is used in a notebook, on the objects of other libraries."""

import json

import pandas
import pyarrow
import pytest
import tokenizers

import tokenizer_core
from support import SAMPLES, documents, json_of, trained
from tokenizer_core import (
    Corpus,
    InputError,
    TrainOptions,
    compare,
    evaluate,
    load,
    sweep,
    train,
)

LINES = [f"第{n}条评论说，这家店的茶很好喝，就是等得久。" for n in range(1200)]
ROWS = [{"id": n, "label": "good", "review": line} for n, line in enumerate(LINES)]


def _dataset():
    import datasets

    return datasets.Dataset.from_list(ROWS)


def _polars():
    import polars

    return polars.DataFrame(ROWS)


TABLES = {
    "pandas": lambda: pandas.DataFrame(ROWS),
    "arrow": lambda: pyarrow.Table.from_pylist(ROWS),
    "polars": _polars,
    "dataset": _dataset,
    "splits": lambda: {"train": _dataset(), "test": pandas.DataFrame([{"review": "other"}])},
    "streamed": lambda: _dataset().to_iterable_dataset(),
    "batches of a dataset": lambda: _dataset().iter(100),
    "rows": lambda: iter(ROWS),
    "columns": lambda: {"id": list(range(len(LINES))), "review": LINES},
    "lists of texts": lambda: (LINES[at : at + 100] for at in range(0, len(LINES), 100)),
    "a column": lambda: pandas.Series(LINES),
}


@pytest.mark.parametrize("table", TABLES)
def test_a_table_trains_as_its_texts_do(table):
    assert json_of(train(TABLES[table](), vocab_size=300)) == json_of(train(LINES, vocab_size=300))


def test_a_tables_fields_are_chosen_as_a_files_are(write):
    rows = [{"q": f"问题{n}是什么？", "a": None if n == 3 else f"回答{n}。"} for n in range(9)]
    file = write("rows.jsonl", "\n".join(map(json.dumps, rows)))
    for options in ({}, {"text_fields": "a"}, {"drop_containing": "5"}):
        assert list(Corpus(pandas.DataFrame(rows), **options)) == list(Corpus(file, **options))
    with pytest.raises(InputError, match="q, a"):
        list(Corpus(pandas.DataFrame(rows), text_fields="text"))


def test_options_are_keywords():
    by_keyword = train(LINES, "unigram", vocab_size=400, nfkc=True)
    options = TrainOptions(vocab_size=900, nfkc=True)
    assert json_of(train(LINES, "unigram", options, vocab_size=400)) == json_of(by_keyword)
    with pytest.raises(ValueError, match=r"no option 'vocabsize'.*vocab_size"):
        train(LINES, vocabsize=400)
    with pytest.raises(InputError, match="Give it to a Source or a Corpus"):
        compare(LINES, drop_empty=True)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bpe", "byte-bpe", "word"])
def test_to_transformers_and_back(kind, tmp_path):
    ours = trained(kind)
    theirs = ours.to_transformers()
    text = documents()[0]
    assert theirs.encode(text, add_special_tokens=False) == ours.encode(text).ids
    assert len(theirs) == len(ours)
    if kind != "word":
        back = load(theirs)
        assert back.encode(text).ids == ours.encode(text).ids
        assert back.special_tokens == ours.special_tokens


def test_evaluate_takes_objects_and_paths(tmp_path):
    ours = trained("bpe")
    ours.save(tmp_path / "saved")
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "saved/tokenizer.json"))
    given = {"object": theirs, "path": tmp_path / "saved", "text": str(tmp_path / "saved")}
    expected = sum(len(theirs.encode(line, add_special_tokens=False)) for line in LINES)
    rows = evaluate(given, LINES).rows
    assert [(row["name"], row["tokens"]) for row in rows] == [(name, expected) for name in given]
    assert evaluate(theirs, LINES).rows[0]["tokens"] == expected
    with pytest.raises(InputError, match="int"):
        load(3)


def test_special_tokens_can_be_skipped():
    tokenizer = trained("bpe")
    ids = tokenizer.encode("北京", add_special_tokens=True).ids
    assert tokenizer.decode(ids) == "<s>北京</s>"
    assert tokenizer.decode(ids, skip_special_tokens=True) == "北京"
    assert tokenizer.decode_batch([ids], skip_special_tokens=True) == ["北京"]


def test_results_are_public_types_that_show_themselves():
    corpus = Corpus(SAMPLES / "news.txt")
    comparison = compare(corpus, ["char", "bpe"], vocab_size=2000)
    curves = sweep(corpus, ["bpe"], sizes=[1536, 2048])
    assert isinstance(comparison, tokenizer_core.Comparison)
    assert isinstance(curves, tokenizer_core.Sweep)
    assert list(comparison.to_pandas()["tokens"]) == [row["tokens"] for row in comparison.rows]
    assert list(curves.to_pandas()["vocab_size"]) == [1536, 2048]
    assert f"{comparison.rows[1]['chars_per_token']:.3f}" in repr(comparison)
    assert "news.txt" in repr(corpus)
    assert max(map(len, map(repr, (corpus, comparison, curves)))) < 2000


def test_encode_shows_a_byte_level_token_as_text(toklab, tmp_path):
    train(["机器学习"] * 9, "byte-bpe", vocab_size=300).save(tmp_path / "t")
    lines = map(str.split, toklab("encode", tmp_path / "t", "机器学习").splitlines())
    assert any("机器学习" in cells and "æľºåĻ¨åŃ¦ä¹ł" in cells for cells in lines)
