from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenizer_core.corpus.corpus import Batches
from tokenizer_core.corpus.documents import Batch
from tokenizer_core.corpus.holdout import Holdout
from tokenizer_core.corpus.sampling import Sample
from tokenizer_core.tokenizer.pre_tokenizer import ScriptRuns
from tokenizer_core.training.counts import (
    ONE_IN,
    Counting,
    CountingPlan,
    count,
    level_of,
)
from tokenizer_core.training.trainer import TrainingPass

RUNS = ScriptRuns()
WORDS = st.lists(st.text("abc", min_size=1, max_size=4), max_size=150)


def plan(room, **options):
    return CountingPlan([RUNS], table_limits={RUNS: room}, **options)


def slow_sample(words, room):
    """Each document is one pre-token. Leave out level after level until the rest fits."""
    placed = [(level_of(place), word) for place, word in enumerate(words)]
    for lowest, one_in in enumerate(ONE_IN):
        kept = [(level, word) for level, word in placed if level >= lowest]
        if sum(len(word) + 1 for _, word in set(kept)) <= room:
            return {word: n * one_in for word, n in Counter(word for _, word in kept).items()}


@given(WORDS, st.integers(5, 300))
def test_the_sample_is_that_of_a_slow_version_and_characters_stay_exact(words, room):
    table = count(words, plan(room)).tables[RUNS]
    assert dict(table.items()) == slow_sample(words, room)
    assert table.characters == Counter("".join(words))


def test_each_level_holds_its_share():
    levels = Counter(map(level_of, range(200_000)))
    for lowest in range(12):
        kept = sum(n for level, n in levels.items() if level >= lowest)
        assert kept == pytest.approx(200_000 / ONE_IN[lowest], rel=0.04)


def test_text_that_repeats_is_not_sampled_however_long():
    counts = count(["the same few words"] * 50_000, plan(2000))
    assert counts.used[RUNS] == counts.characters == 900_000


def test_only_the_large_language_is_thinned():
    words = (f"{n:06}".translate(str.maketrans("0123456789", "abcdefghij")) for n in range(10_000))
    documents = [
        Batch([n], [word], language="large" if n % 100 else "small") for n, word in enumerate(words)
    ]
    own = count(Batches(documents), plan(10_000, apart="language")).groups
    assert own["small"].used[RUNS] == own["small"].characters == 600
    assert 0.1 < own["large"].used[RUNS] / own["large"].characters <= 9300 / 69_300


def outcome(survey):
    survey.finish()
    counts = survey.counting.counts()
    tables = {
        (name, unit): dict(table.items())
        for name, own in counts.groups.items()
        for unit, table in own.tables.items()
    }
    return (
        tables,
        counts.used,
        survey.holdout.test,
        survey.sample.documents(),
        survey.seen.hashes().tolist(),
    )


@given(WORDS, st.integers(5, 400), st.lists(st.integers(0, 150), max_size=5), st.booleans())
def test_parts_merge_to_what_one_reading_gives(words, room, cuts, hinted):
    def survey():
        return TrainingPass(Counting(plan(room, apart="language")), Holdout(cap=100), Sample(200))

    placed = [Batch([n], [word * 3], language=word[0]) for n, word in enumerate(words)]
    whole = survey()
    total = survey()
    whole.read(placed)
    for start, end in pairwise([0, *sorted(cuts), 150]):
        part = total.fresh() if hinted else survey()
        part.read(placed[start:end])
        total.merge(part.summary())
    assert outcome(total) == outcome(whole)
