from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenizer_core.corpus.languages import labelled
from tokenizer_core.corpus.sampling import Excerpt, Holdout
from tokenizer_core.training.counts import (
    ONE_IN,
    Counting,
    CountingPlan,
    Survey,
    Unit,
    count,
    level_of,
)

WORDS = st.lists(st.text("abc", min_size=1, max_size=4), max_size=150)


def recipe(room, **options):
    return CountingPlan([Unit.CHUNKS], table_limits={Unit.CHUNKS: room}, **options)


def slow_sample(words, room):
    """Each document is one chunk. Leave out level after level until the rest fits."""
    placed = [(level_of(place), word) for place, word in enumerate(words)]
    for lowest, one_in in enumerate(ONE_IN):
        kept = [(level, word) for level, word in placed if level >= lowest]
        if sum(len(word) + 1 for _, word in set(kept)) <= room:
            return {word: n * one_in for word, n in Counter(word for _, word in kept).items()}


@given(WORDS, st.integers(5, 300))
def test_the_sample_is_that_of_a_slow_version_and_characters_stay_exact(words, room):
    table = count(words, recipe(room)).tables[Unit.CHUNKS]
    assert dict(table.items()) == slow_sample(words, room)
    assert table.characters == Counter("".join(words))


def test_each_level_holds_its_share():
    levels = Counter(map(level_of, range(200_000)))
    for lowest in range(12):
        kept = sum(n for level, n in levels.items() if level >= lowest)
        assert kept == pytest.approx(200_000 / ONE_IN[lowest], rel=0.04)


def test_text_that_repeats_is_not_sampled_however_long():
    counts = count(["the same few words"] * 50_000, recipe(2000))
    assert counts.used[Unit.CHUNKS] == counts.characters == 900_000


def test_only_the_large_language_is_thinned():
    words = (f"{n:06}".translate(str.maketrans("0123456789", "abcdefghij")) for n in range(10_000))
    documents = [labelled(word, "large" if n % 100 else "small") for n, word in enumerate(words)]
    own = count(documents, recipe(10_000, by_language=True)).languages
    assert own["small"].used[Unit.CHUNKS] == own["small"].characters == 600
    assert 0.1 < own["large"].used[Unit.CHUNKS] / own["large"].characters <= 9300 / 69_300


def outcome(survey):
    survey.finish()
    counts = survey.counting.counts()
    tables = {
        (name, unit): dict(table.items())
        for name, own in counts.languages.items()
        for unit, table in own.tables.items()
    }
    return (
        tables,
        counts.used,
        survey.holdout.test,
        survey.excerpt.documents(),
        survey.seen.hashes().tolist(),
    )


@given(WORDS, st.integers(5, 400), st.lists(st.integers(0, 150), max_size=5), st.booleans())
def test_parts_merge_to_what_one_reading_gives(words, room, cuts, hinted):
    def survey():
        return Survey(Counting(recipe(room, by_language=True)), Holdout(cap=100), Excerpt(200))

    placed = [(place, labelled(word * 3, word[0])) for place, word in enumerate(words)]
    whole = survey()
    total = survey()
    whole.read(placed)
    for start, end in pairwise([0, *sorted(cuts), 150]):
        part = total.fresh() if hinted else survey()
        part.read(placed[start:end])
        total.merge(part.summary())
    assert outcome(total) == outcome(whole)
