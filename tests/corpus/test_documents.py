from hypothesis import given, settings
from hypothesis import strategies as st

from support import SAMPLES
from tokenizer_core import Corpus
from tokenizer_core.corpus.documents import cut_documents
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
