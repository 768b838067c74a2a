from collections import Counter

import pytest
import tiktoken
import tiktoken.load
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Regex, pre_tokenizers

from support import MORE_KINDS, documents, texts, trained, vocabulary
from tokenizer_core import InputError, TrainOptions, compare, evaluate, export, load, sweep, train
from tokenizer_core.base.errors import say
from tokenizer_core.formats.base import EDGE_CASES
from tokenizer_core.tokenizer.pre_tokenizer import BytePattern, byte_pattern
from tokenizer_core.training import recipe
from tokenizer_core.training.counts import CountingPlan, count
from tokenizer_core.training.plan import COMMON_OPTIONS, Kind, Trained


@pytest.mark.parametrize("kind", ["byte-bpe", "byte"])
@given(texts)
def test_any_text_comes_back_and_nothing_is_out_of_vocabulary(kind, text):
    tokenizer = trained(kind)
    assert tokenizer.decode(tokenizer.encode(text).ids) == text
    assert not any(span.status for span in tokenizer.spans(text))


def test_byte_has_one_token_a_byte():
    row = evaluate([trained("byte")], ["好a"]).rows[0]
    assert (row["vocab_size"], row["tokens"], row["oov_rate"], row["split_char_rate"]) == (
        260,
        4,
        0.5,
        0.5,
    )
    assert not train(["好"], "byte").provenance.notes
    with pytest.raises(InputError, match="no room"):
        train(["好"], "byte", TrainOptions(vocab_size=259))


@pytest.mark.parametrize("size", [300, 3000, 6000])
@pytest.mark.parametrize("kind", ["byte-bpe", "wordpiece"])
def test_the_size_is_met_exactly(kind, size):
    assert len(set(vocabulary(trained(kind, vocab_size=size)))) == size


@pytest.mark.parametrize("kind", MORE_KINDS)
@settings(max_examples=40)
@given(st.lists(texts.filter(bool), min_size=1, max_size=5), st.integers(261, 300))
def test_any_corpus_trains_within_its_size(kind, corpus, size):
    assert train(corpus, kind, TrainOptions(vocab_size=size)).vocab_size <= size


@settings(max_examples=400)
@given(texts | st.text("1 a\u0301!\n\x85\x1c\U00011f04\U000323af"), st.sampled_from([1, 3, 16]))
def test_byte_bpe_counts_by_the_very_pattern_that_it_saves(text, group):
    text = text.replace("\0", "")
    split = pre_tokenizers.Split(Regex(byte_pattern(group)), "removed", invert=True)
    pieces = [piece for piece, _ in split.pre_tokenize_str(text)]
    assert "".join(pieces) == text
    assert dict(
        count([text], CountingPlan([BytePattern(digit_group=group)]))
        .tables[BytePattern(digit_group=group)]
        .items()
    ) == Counter(pieces)


@pytest.mark.parametrize("text", ["मुझे किताबें पसंद", "ฉันชอบกินข้าว"])
@pytest.mark.parametrize("kind", ["byte-bpe", "wordpiece"])
def test_marks_stay_with_their_letters(kind, text):
    assert len(train([text] * 9, kind).encode(text).ids) == len(text.split())


@pytest.mark.parametrize(("group", "tokens"), [(1, 7), (3, 3), (16, 1)])
def test_digit_grouping(group, tokens):
    assert (
        len(
            train(["1234567"] * 9, "byte-bpe", TrainOptions(digit_group=group))
            .encode("1234567")
            .ids
        )
        == tokens
    )


def test_the_longest_byte_token_is_counted_in_characters():
    tokenizer = train(["天安门广场，abcdef"] * 9, "byte-bpe", TrainOptions(max_token_length=3))
    assert max(end - start for start, end in tokenizer.encode("天安门广场，abcdef").offsets) in (
        3,
        4,
    )
    assert len(tokenizer.encode("abcdef").ids) >= 2


def test_wordpiece_loses_only_the_character_that_it_lacks():
    tokenizer = train(["今天天气很好"] * 9, "wordpiece")
    assert tokenizer.encode("今天天气很龘").tokens.count("[UNK]") == 1
    assert evaluate([tokenizer], ["今天天气很龘"]).rows[0]["lost_rate"] == 1 / 6
    assert evaluate([tokenizer], ["天" * 101 + " 好\n"]).rows[0]["lost_rate"] == 0


@given(texts)
def test_wordpiece_knows_every_character_of_its_vocabulary_anywhere(text):
    tokenizer = trained("wordpiece")
    known = {token for token in vocabulary(tokenizer) if len(token) == 1}
    lost = [text[span.start : span.end] for span in tokenizer.spans(text) if span.status]
    assert not known.intersection("".join(lost))


@pytest.mark.slow
def test_wordpiece_has_berts_tokens_template_and_vocab_file(tmp_path):
    from transformers import AutoTokenizer

    tokenizer = trained("wordpiece")
    assert vocabulary(tokenizer)[:5] == ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    assert tokenizer.encode("我", add_special_tokens=True).tokens == ["[CLS]", "我", "[SEP]"]
    export(tokenizer, tmp_path, test=documents())
    assert (tmp_path / "vocab.txt").read_text("utf-8").split("\n")[:-1] == vocabulary(tokenizer)
    assert AutoTokenizer.from_pretrained(tmp_path)("我", "我")["token_type_ids"] == [0, 0, 0, 1, 1]


@pytest.mark.slow
def test_tiktoken_gives_the_same_ids_through_its_own_loader(tmp_path, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    tokenizer = trained("byte-bpe")
    export(tokenizer, tmp_path, "tiktoken")
    export(tokenizer, tmp_path, "merges")
    assert (tmp_path / "merges.txt").read_text("utf-8").startswith("#version: 0.2\n")
    ranks = tiktoken.load.load_tiktoken_bpe(str(tmp_path / "tokenizer.tiktoken"))
    theirs = tiktoken.Encoding(
        "x", pat_str=byte_pattern(3), mergeable_ranks=ranks, special_tokens={}
    )
    for text in [*EDGE_CASES, *documents()]:
        assert theirs.encode_ordinary(text) == tokenizer.encode(text).ids


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options", "format_name", "works"),
    [
        ("bpe", {}, "tiktoken", "huggingface, sentencepiece, gguf"),
        ("wordpiece", {}, "merges", "huggingface"),
        ("byte", {}, "sentencepiece", "huggingface"),
        ("byte-bpe", {}, "sentencepiece", "huggingface, tiktoken, merges"),
        ("byte-bpe", {"nfkc": True}, "tiktoken", "huggingface"),
    ],
)
def test_other_pairs_are_refused(kind, options, format_name, works, tmp_path):
    with pytest.raises(InputError, match=f"Use: {works}\\.$"):
        export(trained(kind, **options), tmp_path, format_name)


def test_they_compare_and_sweep():
    assert [row["kind"] for row in compare(documents(), MORE_KINDS).rows] == MORE_KINDS
    points = sweep(documents(), MORE_KINDS, sizes=[1000, 4000]).points
    assert [row["vocab_size"] for row in points] == [1000, 4000, 1000, 4000, 260]
    assert sweep(documents(), ["byte"]).recommended["kind"] == "byte"


def test_a_new_kind_is_one_recipe_and_one_entry(monkeypatch, tmp_path):
    def train_digits(counts, plans):
        return (Trained(plan.reserved.bpe_definition(" 0123456789")) for plan in plans)

    text = say("Digits")
    digits = Kind(
        name="digits", label=text, summary=text, train=train_digits, options=COMMON_OPTIONS
    )
    monkeypatch.setitem(recipe.KINDS, "digits", digits)
    comparison = compare(documents(), ["digits"])
    assert comparison.rows[0]["vocab_size"] == 271
    assert sweep(documents(), ["digits"], sizes=[300]).points[0]["kind"] == "digits"
    export(comparison.tokenizers["digits"], tmp_path, "sentencepiece")
    assert (load(tmp_path).kind, load(tmp_path).encode("4a").tokens) == ("digits", ["4", "<0x61>"])
