from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import DATA, KINDS, needs_data, texts, trained
from tokenizer_core import InputError, Tokenizer, TrainOptions, load, train
from tokenizer_core.tokenizer.encoding import Status


def test_the_classic_sentence():
    assert trained("char").encode("我爱北京天安门").tokens == list("我爱北京天安门")
    encoding = trained("word").encode("我爱北京天安门")
    assert encoding.tokens == ["我", "爱", "北京", "天安门"]
    assert encoding.offsets == [(0, 1), (1, 2), (2, 4), (4, 7)]


@pytest.mark.parametrize("kind", KINDS)
@given(texts)
def test_any_text_comes_back(kind, text):
    tokenizer = trained(kind)
    ids = tokenizer.encode(text).ids
    assert tokenizer.decode(ids) == text
    assert not set(ids) & {0, 1, 2, 3}


@pytest.mark.parametrize("options", [{}, {"fallback": False}, {"nfkc": True, "lowercase": True}])
@pytest.mark.parametrize("kind", KINDS)
@given(texts)
def test_spans_tile_the_text_and_hold_every_id(kind, options, text):
    tokenizer = trained(kind, **options)
    spans = tokenizer.spans(text)
    assert "".join(text[span.start : span.end] for span in spans) == text
    assert [id_ for span in spans for id_ in span.ids] == tokenizer.encode(text).ids


@pytest.mark.parametrize("kind", KINDS)
def test_a_character_in_bytes_is_one_span(kind):
    spans = trained(kind).spans("好🦖龘好")
    assert [(s.start, s.end, len(s.ids)) for s in spans] == [
        (0, 1, 1),
        (1, 2, 4),
        (2, 3, 3),
        (3, 4, 1),
    ]
    assert [span.status for span in spans[:3]] == [
        Status.KNOWN,
        Status.SPELLED,
        Status.SPELLED,
    ]


@pytest.mark.slow
@needs_data
def test_sentencepiece_offsets_follow_the_same_convention():
    spans = load(DATA / "mistral.model").spans("好😀龘好")
    assert [(s.start, s.end, len(s.ids)) for s in spans] == [
        (0, 1, 2),
        (1, 2, 1),
        (2, 3, 3),
        (3, 4, 1),
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_without_fallback_the_unknown_is_marked_and_offsets_hold(kind):
    tokenizer = train(["好，书，好，书"], kind, TrainOptions(vocab_size=200, fallback=False))
    spans = tokenizer.spans("好，魑魅，书")
    assert [(s.start, s.end) for s in spans if s.status == Status.LOST] == [(2, 4)]
    assert tokenizer.decode(tokenizer.encode("好，魑魅，书").ids) == "好，<unk>，书"


@pytest.mark.parametrize("kind", KINDS)
def test_offsets_point_into_the_original_when_normalising_changes_its_length(kind):
    encoding = trained(kind, nfkc=True, lowercase=True).encode("ﬁ…，我")
    assert (encoding.tokens[-1], encoding.offsets[-1]) == ("我", (3, 4))


@pytest.mark.parametrize("kind", KINDS)
def test_special_tokens_are_added_only_when_asked(kind):
    assert trained(kind).encode("我", add_special_tokens=True).tokens == ["<s>", "我", "</s>"]


def test_bad_input_is_explained():
    with pytest.raises(InputError, match="surrogate"):
        trained("bpe").encode("好\ud83d")
    with pytest.raises(InputError, match="from 0 to 4999"):
        trained("bpe").decode([5000])


@pytest.mark.parametrize("kind", ["char", "bpe", "unigram", "byte"])
@given(st.lists(texts, max_size=3))
def test_offsets_from_token_widths_equal_the_librarys(kind, some):
    tokenizer = trained(kind)
    # A normalizer that changes nothing makes it ask the library for offsets.
    idle = {"type": "Sequence", "normalizers": []}
    fast = tokenizer.tokenize(some)
    slow = Tokenizer(replace(tokenizer.definition, normalizer=idle)).tokenize(some)
    for column in ("ids", "starts", "ends", "status", "lengths"):
        assert getattr(fast, column).tolist() == getattr(slow, column).tolist()


@given(st.lists(texts, max_size=4))
def test_a_batch_of_normalised_words_has_the_offsets_of_each_text_alone(some):
    tokenizer, expected, shift = trained("word", nfkc=True, lowercase=True), [], 0
    for text in some:
        expected += [(start + shift, end + shift) for start, end in tokenizer.encode(text).offsets]
        shift += len(text)
    cuts = tokenizer.tokenize(some)
    assert list(zip(cuts.starts.tolist(), cuts.ends.tolist(), strict=True)) == expected
