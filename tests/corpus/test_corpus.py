"""What the library takes for a corpus, and what it refuses."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pytest

from support import documents, json_of, trained
from tokenizer_core import (
    Corpus,
    InputError,
    compare,
    evaluate,
    export,
    shard,
    sweep,
    train,
)

COLUMNS = {"text": ["今天天气很好", "我爱北京"], "label": [0, 1]}


class Dataset:
    """As that of the datasets library: it has the names of its columns, and gives rows."""

    column_names = tuple(COLUMNS)

    def __iter__(self):
        return iter(pyarrow.table(COLUMNS).to_pylist())


@pytest.mark.parametrize(
    ("corpus", "fix"),
    [
        (pyarrow.table(COLUMNS)["text"], 'table["text"].to_pylist()'),
        ({"a": "好书", "b": "书好"}, "data.values()"),
        ([("好书", 0)], 'row["text"] for row in rows'),
        (pd.Series(["好书", None]), "dropna()"),
        (pd.Series(["好书", None], dtype="string"), "dropna()"),
        ([Path("a.txt")], "Corpus(paths)"),
        (b"text", "list of texts"),
        (None, "list of texts"),
    ],
)
def test_what_is_not_texts_is_refused_with_the_fix(corpus, fix):
    with pytest.raises(InputError) as refusal:
        train(corpus, "char")
    assert fix in str(refusal.value)


CALLS = {
    "compare": lambda texts, out: compare(texts, ["char"]).rows,
    "compare's test": lambda texts, out: compare(documents(), ["char"], test=texts).rows,
    "sweep": lambda texts, out: sweep(texts, ["bpe"], sizes=[400]).points,
    "evaluate": lambda texts, out: evaluate([trained("bpe")], texts).rows,
    "export": lambda texts, out: export(trained("bpe"), out, "sentencepiece", test=texts),
    "shard": lambda texts, out: shard(trained("bpe"), texts, out).tokens,
}


@pytest.mark.parametrize("name", CALLS)
def test_every_function_takes_a_table_as_its_texts(name, tmp_path):
    of_table = CALLS[name](pd.DataFrame(COLUMNS), tmp_path / "table")
    assert of_table == CALLS[name](COLUMNS["text"], tmp_path / "texts")


@pytest.mark.parametrize("table", [Dataset(), pyarrow.record_batch(COLUMNS)])
def test_a_table_of_any_library_gives_its_texts(table):
    assert list(Corpus(table)) == COLUMNS["text"]


def test_a_column_of_strings_is_a_corpus(tmp_path):
    texts = documents()[:50]
    column = pd.Series(texts, index=["columns", *range(49)])
    for corpus in (column, column.astype("string"), np.array(texts)):
        assert json_of(train(corpus, "char")) == json_of(train(texts, "char"))
    assert evaluate([trained("bpe")], column).rows == evaluate([trained("bpe")], texts).rows
    assert shard(trained("bpe"), column, tmp_path).documents == 50
