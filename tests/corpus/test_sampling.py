from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from tokenizer_core.corpus.corpus import batches_of
from tokenizer_core.corpus.documents import Batch, batched, texts_in, unbatched
from tokenizer_core.corpus.holdout import Holdout
from tokenizer_core.corpus.sampling import SeenLines


def split(documents, **options):
    holdout = Holdout(**options)
    return list(texts_in(holdout.split(batches_of(iter(documents))))), holdout.test


@given(st.lists(st.text("abcdefgh", min_size=1, max_size=3), max_size=200), st.integers(1, 400))
def test_nothing_is_lost_and_copies_fall_on_one_side(documents, cap):
    train, test = split(documents, cap=cap)
    assert Counter(train + test) == Counter(documents)
    assert not set(train) & set(test)
    assert sum(map(len, test)) <= cap
    assert bool(train) == bool(documents)


@given(st.sets(st.text(min_size=1), min_size=2, max_size=8))
def test_two_different_documents_are_enough_for_a_test(documents):
    assert all(split(documents))


def test_a_tenth_is_held_out_whatever_the_order():
    documents = [f"document {number}" for number in range(20_000)]
    test = split(documents)[1]
    assert 1850 < len(test) < 2150
    assert split(documents[::-1])[1] == test[::-1]
    assert split(documents[::-1], cap=5000)[1] == split(documents, cap=5000)[1][::-1]


def test_overlap_counts_long_lines_that_training_saw():
    seen = SeenLines()
    texts = ["a line that was seen\n}\n", "another seen line"]
    assert list(texts_in(seen.watch(batches_of(texts)))) == texts
    assert seen.share_of(["  a line that was seen\n}\na line that is new\n"]) == 0.5


@given(st.lists(st.tuples(st.text("abc", min_size=1), st.sampled_from("xy")), max_size=60))
def test_the_split_does_not_depend_on_the_batches(records):
    documents = [(id_, text, source, "") for id_, (text, source) in enumerate(records)]
    found = []
    for batches in (batched(documents), [Batch([i], [text], s) for i, text, s, _ in documents]):
        holdout = Holdout(cap=100)
        found.append((sorted(unbatched(holdout.split(batches))), list(unbatched(holdout.batches))))
    assert found[0] == found[1]
    assert sorted(found[0][0] + found[0][1]) == documents
