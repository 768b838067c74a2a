import pytest
import sentencepiece
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from support import documents, pretrained, trained
from tokenizer_core import InputError, load, train
from tokenizer_core.evaluation.inspection import (
    BestSegmentations,
    InputSettings,
    MergeReplay,
    Origins,
    classic_tokenizer,
    model_input,
    stages,
)
from tokenizer_core.formats.folder import save
from tokenizer_core.formats.registry import FORMATS

BERT = "distilbert/distilbert-base-uncased"
sentences = st.lists(
    st.sampled_from([*"我爱高食香，", " the", " tokenizer", "[MASK]", "</s>", "<s>"]),
    min_size=1,
    max_size=12,
).map("".join)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [BERT, "FacebookAI/roberta-base", "google-t5/t5-small", "wordpiece", "bpe"]
)
def test_model_input_equals_that_of_transformers(name, tmp_path):
    ours = "/" not in name
    tokenizer = trained(name) if ours else pretrained(name)
    save(tokenizer, tmp_path)
    theirs = AutoTokenizer.from_pretrained(tmp_path if ours else name)

    @settings(max_examples=150)
    @given(
        st.lists(st.tuples(sentences, sentences), min_size=1, max_size=3),
        st.booleans(),
        st.booleans(),
        st.none() | st.integers(6, 14),
        st.booleans(),
    )
    def check(batch, pairs, special, most, to_max):
        batch = [texts if pairs else texts[:1] for texts in batch]
        expected = theirs(
            *map(list, zip(*batch, strict=True)),
            add_special_tokens=special,
            padding="max_length" if to_max and most else True,
            truncation=most is not None,
            max_length=most,
            return_token_type_ids=True,
        )
        rows = model_input(
            tokenizer, batch, InputSettings(special, True, most, to_max, split_special_tokens=False)
        )
        for field in ("input_ids", "attention_mask", "token_type_ids"):
            assert [getattr(row, field) for row in rows] == expected[field]

    check()


def test_a_length_with_no_room_is_explained():
    with pytest.raises(InputError, match="take 3"):
        model_input(trained("wordpiece"), [("我", "爱")], InputSettings(max_length=3))


@pytest.mark.slow
def test_stages():
    found = stages(pretrained(BERT), "Héllo 高,tokenizer")
    assert (found.normalized.split(), found.pretokens) == (
        ["hello", "高", ",tokenizer"],
        ["hello", "高", ",", "tokenizer"],
    )
    assert found.tokens[-2:] == ["token", "##izer"]
    assert stages(trained("word"), "我爱北京").pretokens == ["我", "爱", "北京"]


def test_the_classic_example():
    first, steps = MergeReplay(classic_tokenizer()).of("lowest")
    assert first == list("lowest")
    assert [(s.left, s.right, s.rank, s.count) for s in steps] == [
        ("e", "s", 1, 9),
        ("es", "t", 2, 9),
        ("l", "o", 3, 7),
        ("lo", "w", 4, 7),
    ]
    assert steps[-1].symbols == ["low", "est"]


@pytest.mark.parametrize("kind", ["bpe", "byte-bpe"])
def test_replayed_merges_end_in_the_tokens_and_keep_their_counts_on_disk(kind, tmp_path):
    save(trained(kind, character_coverage=1), tmp_path)
    tokenizer = load(tmp_path)
    merges = MergeReplay(tokenizer)
    for text in documents()[::9]:
        first, steps = merges.of(text[:30])
        assert (steps[-1].symbols if steps else first) == tokenizer.encode(text[:30]).tokens
        assert all(step.count for step in steps)


def test_best_paths_equal_those_of_sentencepiece():
    tokenizer = trained("unigram", character_coverage=1)
    model = sentencepiece.SentencePieceProcessor(
        model_proto=FORMATS["sentencepiece"].files(tokenizer.definition)["tokenizer.model"]
    )
    for word in ("人工智能", "南京市长江大桥", "研究生命科学"):
        expected = [
            sum(map(model.get_score, ids)) for ids in model.nbest_encode(word, nbest_size=5)
        ]
        paths = BestSegmentations(tokenizer).of(word)
        assert [sum(path.scores) for path in paths] == expected
        assert paths[0].pieces == tokenizer.encode(word).tokens


def test_each_token_tells_how_it_came_about():
    tokenizer = train(["北京"] * 7, "bpe")
    said = {
        t: str(Origins(tokenizer).of(tokenizer.token_to_id(t))) for t in ("北京", "北", "<0x41>")
    }
    assert said["北京"].startswith("Merge no. 1 joined 北 and 京, which stood together 7 times")
    assert "alphabet" in said["北"]
    assert "256 bytes" in said["<0x41>"]
