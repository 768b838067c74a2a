"""Which fields are the text, and that taking them in batches changes nothing."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reading_support import CLEAN, lines, report
from tokenizer_core.corpus.fields import texts_of
from tokenizer_core.corpus.readers.json import line_batches
from tokenizer_core.corpus.records import InBatches
from tokenizer_core.corpus.report import FileReport

values = st.recursive(
    st.sampled_from([*CLEAN[:3], "", " ", "user", "好\ud83d", 0, 1.5, True, None]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["text", "id", "role", "a"]), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(
    st.lists(values, min_size=1, max_size=8),
    st.integers(1, 8),
    st.sampled_from([(), ["a"]]),
    st.sampled_from([(), ["role"], ["id", "role", "a"]]),
)
def test_a_batch_gives_what_its_records_give_one_by_one(rows, sampled, asked, language_fields):
    records = list(enumerate(rows, 1))
    found = []
    for given_as in (records, InBatches([(range(1, len(rows) + 1), rows)])):
        file = FileReport("a")
        texts = texts_of(given_as, asked, file, language_fields, file_start=records[:sampled])
        found.append(([pair for some in texts for pair in zip(*some, strict=True)], file))
    assert found[0] == found[1]


@given(st.lists(values.map(json.dumps) | st.sampled_from(["", '{"a": "', '"}', "{},{}", "x"])))
def test_a_block_of_lines_gives_what_python_reads_in_each(rows):
    expected = []
    for number, row in enumerate(rows, 1):
        try:
            expected.append((number, json.loads(row)))
        except ValueError:
            continue
    assert list(InBatches(line_batches(["\n".join(rows)], FileReport("a")))) == expected


@pytest.mark.parametrize("mark", ["_!_", " ||| ", "::", " +++$+++ ", "###", "<SEP>", "|#|"])
@pytest.mark.parametrize("header", [[], [("id", "label", "text", "keywords")]])
def test_fields_joined_by_a_string(write, mark, header):
    rows = [(str(n), "news", text, f"保利集团,科学技术馆,第{n}期") for n, text in enumerate(CLEAN)]
    assert lines(write("a.txt", "\n".join(map(mark.join, header + rows)))) == CLEAN


@pytest.mark.parametrize("name", ["terms", "license_text"])
def test_a_few_licences_are_not_the_text_and_repeated_premises_are(write, name):
    licence = "Shared under licence {}, which lets anyone copy and change this line.".format
    rows = [
        {"first": f"{n // 3}：{CLEAN[0]}", "second": f"{n}：{CLEAN[1]}", name: licence(n % 7)}
        for n in range(300)
    ]
    found = report(write("a.jsonl", "\n".join(map(json.dumps, rows))))
    assert (found.fields, found.other_fields) == (["first", "second"], [name])


def test_commas_in_the_numbers_of_a_table_of_tabs(write):
    rows = (f"4,{n:03}\t{text}" for n, text in enumerate(CLEAN))
    assert lines(write("a.tsv", "\n".join(rows))) == CLEAN


@pytest.mark.parametrize("placeholder", ["none", "无", "N/A", "此用户没有填写评论。"])
@pytest.mark.parametrize("rows", [210, 900])
def test_a_text_column_that_starts_with_placeholders(write, placeholder, rows):
    replies = [placeholder] * rows + [f"马车走得慢，第{n}回才到。" for n in range(1000 - rows)]
    body = "".join(f"运米的第{n}条船到了。,{reply},好评\n" for n, reply in enumerate(replies))
    assert lines(write("a.csv", f"review,回话,等级\n{body}"))[-2:] == [
        "运米的第999条船到了。",
        replies[-1],
    ]


def test_a_record_s_language_is_its_first_label_that_is_not_blank():
    rows = [
        {"text": CLEAN[0], "turns": [{"Lang": " "}, {"Lang": " zh "}, {"Lang": "en"}], "lang": "x"},
        {"text": "", "turns": [{"Lang": "ko"}], "lang": "x"},
        {"text": CLEAN[1], "turns": [], "lang": "ja"},
        {"text": CLEAN[2], "turns": [{"Lang": None}], "lang": ""},
    ]
    found = texts_of(InBatches([(range(1, 5), rows)]), ["text"], FileReport("a"), ["lang"])
    assert list(found) == [(CLEAN[:3], ["zh", "ja", ""])]
