import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenizer_core import Corpus, InputError, Source
from tokenizer_core.corpus.documents import Batch, texts_in
from tokenizer_core.corpus.holdout import Holdout, by_source
from tokenizer_core.corpus.sampling import Sample
from tokenizer_core.corpus.sources import MAX_SOURCES, fractions_of

SIZES = {"zh": 600, "en": 300, "code": 100}


def test_the_sources_are_the_paths_or_the_entries_of_one_folder(write, tmp_path):
    for name in ("c/zh/a.txt", "c/zh/b.txt", "c/en.txt", "c/code.jsonl", "d/en.txt"):
        write(name, '{"text": "x"}\n')
    folder = tmp_path / "c"
    assert sorted(Corpus(folder).source_names) == ["code", "en", "zh"]
    assert Corpus([folder / "zh", folder / "en.txt"]).source_names == ["zh", "en"]
    assert Corpus([folder / "en.txt", tmp_path / "d/en.txt"]).source_names == ["c/en", "d/en"]


def test_a_folder_of_shards_is_one_source(write, tmp_path):
    for number in range(MAX_SOURCES + 1):
        write(f"shards/{number}.txt", "text\n")
    assert len(Corpus(tmp_path / "shards").source_names) == 1
    with pytest.raises(InputError, match="Shares need several sources"):
        Corpus(tmp_path / "shards", shares={"0": 50})


def test_each_source_is_read_with_its_own_options(write):
    lines = "keep\nad\nkeep\n"
    corpus = Corpus(
        [
            Source(write("a.txt", lines), drop_containing="ad", document="line"),
            Source(write("b.txt", lines.upper()), drop_repeated=True, document="line"),
            Source(write("c.txt", lines), document="file"),
        ]
    )
    found = by_source(corpus.batches())
    assert found == {"a": ["keep", "keep"], "b": ["KEEP", "AD"], "c": [lines]}


@pytest.mark.parametrize(
    ("shares", "fractions"),
    [
        ({"zh": 50, "en": 30, "code": 20}, [0.5, 0.3, 0.2]),
        ({"zh": 0.5, "en": 0.3, "code": 0.2}, [0.5, 0.3, 0.2]),
        ({"zh": 1, "en": 1, "code": 0}, [0.5, 0.5, 0]),
        ({"code": 40}, [0.4, 0.2, 0.4]),
        ({"zh": 0}, [0, 0.75, 0.25]),
        ({}, [0.6, 0.3, 0.1]),
    ],
)
def test_shares_are_ratios_or_else_percentages(shares, fractions):
    assert list(fractions_of(shares, SIZES).values()) == pytest.approx(fractions)


@pytest.mark.parametrize("shares", [{"zh": 70, "en": 30}, {"code": 0.2}])
def test_shares_that_leave_the_other_sources_unclear_are_refused(shares):
    with pytest.raises(InputError, match="these sources have none"):
        fractions_of(shares, SIZES)


@pytest.mark.parametrize("share", [-1, float("nan"), float("inf"), "half", [1]])
def test_a_share_is_a_number_from_0_up(share):
    with pytest.raises(InputError, match="A share cannot be"):
        Source("a.txt", share=share)


def test_a_misspelt_source_is_named_with_the_nearest(write):
    with pytest.raises(InputError, match=r"no source 'englsh'.*english"):
        Corpus([write("english.txt", "a"), write("zh.txt", "b")], shares={"englsh": 50})


def batches_from(sources):
    first = 0
    for name, texts in sources.items():
        yield Batch(range(first, first + len(texts)), texts, name)
        first += len(texts)


_TEXTS = st.lists(st.integers(0, 60).map(lambda n: f"document {n}"), min_size=1, max_size=40)


@given(st.dictionaries(st.sampled_from("abc"), _TEXTS, min_size=1), st.integers(40, 400))
def test_no_text_is_lost_or_on_both_sides_whatever_the_sources_share(sources, cap):
    holdout = Holdout(cap)
    training = list(texts_in(holdout.split(batches_from(sources))))
    assert sorted(training + holdout.test) == sorted(texts_in(batches_from(sources)))
    assert not set(training) & set(holdout.test)


def test_a_small_source_keeps_its_tenth_beside_one_that_fills_the_cap():
    sources = {
        "large": [f"a long document of the large source, number {n}" for n in range(20_000)],
        "small": [f"one of the few documents, number {n}" for n in range(200)],
    }
    holdout, alone = Holdout(5_000), Holdout()
    list(holdout.split(batches_from(sources)))
    list(alone.split(batches_from({"small": sources["small"]})))
    assert by_source(holdout.batches)["small"] == alone.test
    assert 4_500 < sum(map(len, holdout.test)) <= 5_000

    sample = Sample(20_000, by_source=True).filled_from(batches_from(sources))
    assert set(sources["small"]) <= set(sample.documents())
    assert sum(map(len, sample.documents())) <= 20_000
