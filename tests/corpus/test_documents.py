import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import SAMPLES
from tokenizer_core import Corpus
from tokenizer_core.corpus.documents import BATCH_CHARS, cut_documents, unbatched
from tokenizer_core.corpus.profile import Profiler
from tokenizer_core.corpus.report import FileReport

NEWS = (SAMPLES / "news.txt").read_text("utf-8")


def test_a_large_corpus_has_documents_of_whole_lines_near_2000_characters(write):
    text = "def f():\n    return 1\n\n" * 60_000
    documents = list(Corpus(write("a.py", text.replace("\n", "\r\n"))))
    assert "".join(documents) == text
    assert all(d.endswith("\n") and 2000 <= len(d) < 2020 for d in documents[:-1])


def test_documents_do_not_depend_on_the_encoding(write):
    documents = list(Corpus(SAMPLES / "news.txt"))
    assert len(documents) > 80
    assert list(Corpus(write("a.txt", NEWS.encode("utf-16")))) == documents


def test_a_line_each(write):
    path = write("a.txt", " a\u2028b \n\n  \nc")
    assert list(Corpus(path, document="line")) == [" a\u2028b ", "c"]


def test_one_enormous_line_is_cut_at_sentences_with_a_note(write):
    text = NEWS.replace("\n", "") * 120
    corpus = Corpus(write("a.txt", text))
    documents = list(corpus)
    assert "".join(documents) == text
    assert max(map(len, documents)) <= 4000
    assert all(document[-1] in "。！？”" for document in documents)
    assert "were cut up" in str(corpus.report.notes()[0][1])


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(["好" * 9000, "\n", "\n" * 9000, "a b。" * 700])),
    st.integers(500, 30_000),
    st.integers(50, 2000),
)
def test_how_text_is_fed_changes_nothing(parts, block, length):
    text = "".join(parts)
    blocks = (text[start : start + block] for start in range(0, len(text), block))
    fed = list(cut_documents(blocks, length, FileReport("")))
    assert fed == list(cut_documents([text], length, FileReport("")))
    assert "".join(fed) == text


def test_a_batch_tells_its_source_and_language_and_where_files_end(write, tmp_path):
    records = [("en", "One sentence."), ("en", "Another one."), ("zh", "一句话。"), ("en", "Last.")]
    write("all/chat.jsonl", "".join(json.dumps({"lang": a, "text": b}) + "\n" for a, b in records))
    write("all/th/1.txt", "สวัสดี\nครับ\n")
    write("all/th/2.txt", "ขอบคุณ\n")
    batches = list(Corpus(tmp_path / "all", text_fields="text").batches(by_language=True))
    assert [(batch.source, batch.language, "".join(batch.texts)) for batch in batches] == [
        ("chat", "en", "One sentence.Another one."),
        ("chat", "zh", "一句话。"),
        ("chat", "en", "Last."),
        ("th", "th", "สวัสดี\nครับ\n"),
        ("th", "th", "ขอบคุณ\n"),
    ]
    *of_records, first, second = (batch.file_id for batch in batches)
    assert of_records == [None] * 3
    assert None not in (first, second) and first != second
    ids = [id_ for batch in batches for id_ in batch.ids]
    assert ids == sorted(set(ids))


def test_languages_are_told_apart_only_when_asked(write):
    assert {batch.language for batch in Corpus(write("th.txt", "สวัสดี\n")).batches()} == {""}


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_each_line_keeps_the_language_of_its_record_through_cleaning(write, name):
    rows = [
        ("en", "One.\nAdvert.\nTwo."),
        ("ko", "Advert."),
        ("", "Three."),
        ("zh", "四。\n\n五。"),
    ]
    if name == "a.csv":
        body = "lang,text\n" + "".join(f'{language},"{text}"\n' for language, text in rows)
    else:
        body = "".join(
            json.dumps({"lang": language, "text": text}) + "\n" for language, text in rows
        )
    options = {"document": "line", "drop_starting": "Advert", "language_names": {"zh": "Chinese"}}
    corpus = Corpus(write(name, body), text_fields="text", **options)
    assert list(unbatched(corpus.batches())) == [
        (0, "One.", "a", "en"),
        (1, "Two.", "a", "en"),
        (2, "Three.", "a", "a"),
        (3, "四。", "a", "Chinese"),
        (4, "五。", "a", "Chinese"),
    ]


def test_single_records_are_gathered_into_batches_of_a_bounded_size(write):
    path = write("a.csv", "id,text\n" + "".join(f"{n},{'好' * 999}。\n" for n in range(200)))
    sizes = [sum(map(len, batch.texts)) for batch in Corpus(path).batches()]
    assert sum(sizes) == 200_000
    assert all(BATCH_CHARS <= size < BATCH_CHARS + 1000 for size in sizes[:-1])
    assert len(sizes) == 4


def test_profiling_passes_the_batches_on_unchanged(write):
    batches = list(Corpus(write("a.txt", "一句话。\n" * 100)).batches())
    profiler = Profiler()
    assert list(profiler.watch(batches)) == batches
    assert profiler.profile().characters == 500
