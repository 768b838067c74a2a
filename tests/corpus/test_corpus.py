"""What the library takes for a corpus, and what it refuses."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pytest

from support import documents, json_of, trained
from tokenizer_core import InputError, compare, evaluate, export, extend, prune, shard, sweep, train

COLUMNS = {"text": ["今天天气很好", "我爱北京"], "label": [0, 1]}


class Dataset:
    """As that of the datasets library: it has the names of its columns, and gives rows."""

    column_names = tuple(COLUMNS)

    def __iter__(self):
        return iter(pyarrow.table(COLUMNS).to_pylist())


@pytest.mark.parametrize(
    ("corpus", "fix"),
    [
        (pd.DataFrame(COLUMNS), 'df["text"]'),
        (Dataset(), 'df["text"]'),
        (pyarrow.table(COLUMNS), 'table["text"].to_pylist()'),
        (pyarrow.record_batch(COLUMNS), 'table["text"].to_pylist()'),
        (pyarrow.table(COLUMNS)["text"], 'table["text"].to_pylist()'),
        (COLUMNS, 'data["text"]'),
        (list(Dataset()), 'row["text"] for row in rows'),
        (pd.DataFrame(COLUMNS).to_numpy(), 'row["text"] for row in rows'),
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
    "compare": lambda texts, out: compare(texts, ["char"]),
    "compare's test": lambda texts, out: compare(documents(), ["char"], test=texts),
    "sweep": lambda texts, out: sweep(texts, ["bpe"]),
    "evaluate": lambda texts, out: evaluate([trained("bpe")], texts),
    "export": lambda texts, out: export(trained("bpe"), out, test=texts),
    "extend": lambda texts, out: extend(trained("bpe"), texts, 10, out),
    "extend's English": lambda texts, out: extend(trained("bpe"), ["好"], 10, out, english=texts),
    "prune": lambda texts, out: prune(trained("bpe"), texts, 3000, out),
    "shard": lambda texts, out: shard(trained("bpe"), texts, out),
}


@pytest.mark.parametrize("name", CALLS)
def test_every_function_refuses_a_table(name, tmp_path):
    with pytest.raises(InputError, match="DataFrame is a table"):
        CALLS[name](pd.DataFrame(COLUMNS), tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_a_column_of_strings_is_a_corpus(tmp_path):
    texts = documents()[:50]
    column = pd.Series(texts, index=["columns", *range(49)])
    for corpus in (column, column.astype("string"), np.array(texts)):
        assert json_of(train(corpus, "char")) == json_of(train(texts, "char"))
    assert evaluate([trained("bpe")], column).rows == evaluate([trained("bpe")], texts).rows
    assert shard(trained("bpe"), column, tmp_path).documents == 50
