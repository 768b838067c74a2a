"""Our encoders beside the tokenizers library, and beside jieba's words in plain Python."""

import copy
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import numpy as np
import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from support import DATA, documents, needs_data, pretrained, texts, trained
from tokenizer_core import Corpus, InputError, Tokenizer, TrainOptions, train
from tokenizer_core.native.splits import PADDING, find_pretokens
from tokenizer_core.tokenizer import components, tokenizer
from tokenizer_core.tokenizer.base_encoder import joined_points
from tokenizer_core.tokenizer.byte_encoder import _SPLITS
from tokenizer_core.tokenizer.components import BYTE_ALPHABET, to_byte_level
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.encoders import encoder_for
from tokenizer_core.tokenizer.models import BPE, BYTE_TOKENS, Unigram, numbered
from tokenizer_core.tokenizer.pre_tokenizer import PATTERN_CLASSES


@pytest.fixture(autouse=True)
def _at_any_size(monkeypatch):
    monkeypatch.setattr(tokenizer, "WORTH_OUR_ENCODER", 0)


def in_the_library(definition, some):
    library = tokenizers.Tokenizer.from_str(definition.to_json())
    library.encode_special_tokens = True
    return [each.ids for each in library.encode_batch_fast(some, add_special_tokens=False)]


def check(tokenizer, some):
    """The ids are the library's, and so is all that measuring reads."""
    ours, theirs = tokenizer.tokenize(some), tokenizer.backend.tokenize(some)
    assert tokenizer._router._encoders[0] is not None
    if not tokenizer.definition.jieba:
        assert ours.rows() == in_the_library(tokenizer.definition, some)
    for column in ("ids", "starts", "ends", "status", "lengths", "units"):
        assert np.array_equal(getattr(ours, column), getattr(theirs, column)), column
    ids, starts = tokenizer.encode_arrays(some)
    assert [row.tolist() for row in np.split(ids, starts[1:])] == theirs.rows()
    assert [each.ids for each in tokenizer.encode_batch(some)] == theirs.rows()
    assert [tokenizer.encode(text).ids for text in some] == theirs.rows()


small_texts = st.lists(st.text("ab好 😀é", max_size=40), min_size=1, max_size=4)


@st.composite
def merges_over(draw, alphabet):
    """In any order, since a pretrained merge may rank above the merges that make its parts."""
    tokens, merges = list(alphabet), []
    for _ in range(draw(st.integers(0, 15))):
        merges.append((draw(st.sampled_from(tokens)), draw(st.sampled_from(tokens))))
        tokens.append("".join(merges[-1]))
    return list(dict.fromkeys(tokens)), draw(st.permutations(merges))


MARK = components.replacing({"String": " "}, "▁")
METASPACE = {"type": "Metaspace", "replacement": "▁", "split": False}
BEFORE_BPE = [
    {},
    {"normalizer": MARK},
    {
        "normalizer": {
            "type": "Sequence",
            "normalizers": [{"type": "Prepend", "prepend": "▁"}, MARK],
        }
    },
    *({"pre_tokenizer": METASPACE | {"prepend_scheme": way}} for way in ("first", "never")),
]


@settings(max_examples=300)
@given(merges_over("ab好▁"), st.booleans(), st.booleans(), st.sampled_from(BEFORE_BPE), small_texts)
def test_bpe_over_characters(learned, fallback, fuses, before, some):
    vocab = numbered(["<unk>", *(BYTE_TOKENS if fallback else ()), *learned[0]])
    model = BPE(
        vocab=vocab, merges=learned[1], unknown="<unk>", byte_fallback=fallback, fuse_unknown=fuses
    )
    check(Tokenizer(replace(Definition.of(model, ["<unk>"], {}), **before)), some)


@st.composite
def merges_within(draw, data):
    """They join neighbours in these bytes, so that most of them apply, also across characters."""
    parts, merges = list(to_byte_level(data)), []
    for _ in range(draw(st.integers(0, len(parts) - 1))):
        at = draw(st.integers(0, len(parts) - 2))
        merges.append((parts[at], parts[at + 1]))
        parts[at : at + 2] = ["".join(merges[-1])]
    return list(dict.fromkeys(merges))


@settings(max_examples=300)
@given(st.text("a好她é𠀀", min_size=2, max_size=7), st.booleans(), st.data())
def test_merges_of_parts_of_characters(text, whole, data):
    merges = data.draw(merges_within(text.encode()))
    vocab = numbered(dict.fromkeys([*BYTE_ALPHABET, *map("".join, merges)]))
    split = components.split_by(components.GPT2_PATTERN)
    model = BPE(vocab=vocab, merges=merges, ignore_merges=whole)
    definition = Definition(
        model=model, pre_tokenizer=components.pre_tokenizers(split, components.BYTE_LEVEL)
    )
    check(Tokenizer(definition), [text, text[::-1], text[1:] * 2, text])


@settings(max_examples=200)
@given(merges_over(to_byte_level("ab 好é😀".encode())), st.booleans(), st.data(), small_texts)
def test_bpe_over_bytes(learned, whole, data, some):
    vocab = numbered(dict.fromkeys([*BYTE_ALPHABET, *learned[0], "Ġab"]))
    patterns = data.draw(st.sampled_from(list(_SPLITS)[:5]))
    split = components.pre_tokenizers(*map(components.split_by, patterns), components.BYTE_LEVEL)
    model = BPE(vocab=vocab, merges=learned[1], ignore_merges=whole)
    check(Tokenizer(Definition(model=model, pre_tokenizer=split)), some)


@settings(max_examples=300)
@given(
    st.dictionaries(st.text("ab好 ", min_size=1, max_size=4), st.integers(-6, -1)),
    st.booleans(),
    small_texts,
)
def test_unigram_with_many_ties(scores, fallback, some):
    vocab = numbered(["<unk>", *(BYTE_TOKENS if fallback else ()), *scores])
    scores = {"<unk>": 0.0} | {piece: float(score) for piece, score in scores.items()}
    model = Unigram(vocab=vocab, scores=scores, unknown="<unk>", byte_fallback=fallback)
    check(Tokenizer(Definition.of(model, ["<unk>"], {})), some)


FRAGMENTS = [
    *"aZ好é\u0301ि1２½ \t\n\r\u3000\x85\x1c\0.，'😀ſ",
    "'s",
    "'T",
    "'re",
    "'LL",
    "'ve",
    "  ",
    "123",
]


@pytest.mark.parametrize("patterns", list(_SPLITS)[:7], ids=range(7))
@settings(max_examples=400)
@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join) | st.text()))
def test_a_split_gives_the_pieces_of_its_pattern(patterns, some):
    splits = [tokenizers.pre_tokenizers.Split(tokenizers.Regex(p), "isolated") for p in patterns]
    library = tokenizers.pre_tokenizers.Sequence(splits)
    expected = [piece.encode() for text in some for piece, _ in library.pre_tokenize_str(text)]
    table = PATTERN_CLASSES.covering(np.append(joined_points(some)[0], range(128)).astype(np.int32))
    data = np.frombuffer("".join(some).encode() + b"a" * PADDING, np.uint8)
    bounds = np.cumsum([0, *(len(text.encode()) for text in some)])
    ends = np.zeros(len(data), np.int32)
    count = find_pretokens(_SPLITS[patterns], data, bounds, table, np.zeros_like(data), ends)
    assert np.diff(ends[:count], prepend=0).tolist() == [*map(len, expected)]


TRAINED = [
    *((kind, {}) for kind in ("char", "word", "bpe", "unigram", "byte-bpe", "byte")),
    *((kind, {"fallback": False}) for kind in ("word", "bpe", "unigram")),
    *((kind, {"symbols": ("ab", "北京")}) for kind in ("word", "bpe", "unigram", "byte-bpe")),
    *(("byte-bpe", {"like": family}) for family in ("gpt2", "llama3", "qwen2")),
]


@pytest.mark.parametrize(("kind", "options"), TRAINED)
def test_a_trained_tokenizer_on_edge_cases_and_real_text(kind, options):
    tokenizer = copy.copy(trained(kind, **options))
    check(tokenizer, documents())
    settings(max_examples=50)(
        given(st.lists(texts, min_size=1))(lambda some: check(tokenizer, some))
    )()


def test_a_long_run_of_one_letter_is_merged_from_the_left():
    check(train(["a" * 64], "bpe"), ["a" * 300_001])


@pytest.mark.parametrize("options", [{"nfkc": True}, {"lowercase": True}])
@pytest.mark.parametrize("kind", ["word", "bpe", "unigram", "byte-bpe"])
def test_another_pipeline_is_left_to_its_library(kind, options):
    assert encoder_for(trained(kind, **options).definition) is None


def test_a_batch_gives_plain_encodings():
    tokenizer = trained("bpe")
    some = ["我爱北京", "", "😀 a"]
    expected = [tokenizer.encode(text, add_special_tokens=True) for text in some]
    assert tokenizer.encode_batch(some, add_special_tokens=True) == expected
    assert copy.deepcopy(tokenizer.encode_batch(some, True)) == expected
    assert json.loads(json.dumps(asdict(expected[1]))) == {
        "ids": [1, 2],
        "tokens": ["<s>", "</s>"],
        "offsets": [[0, 0], [0, 0]],
    }
    ids, starts = tokenizer.encode_arrays(iter(some), add_special_tokens=True)
    assert [row.tolist() for row in np.split(ids, starts[1:])] == [each.ids for each in expected]
    assert [array.tolist() for array in tokenizer.encode_arrays([])] == [[], []]


@pytest.mark.parametrize("kind", ["bpe", "byte-bpe", "unigram", "word"])
def test_threads_share_a_tokenizer_and_a_bad_text_is_named(kind):
    tokenizer, some = trained(kind), documents()
    with ThreadPoolExecutor(4) as pool:
        found = [each.ids for each in pool.map(tokenizer.encode, some)]
    assert found == tokenizer.backend.tokenize(some).rows()
    for call in (tokenizer.encode_batch, tokenizer.encode_arrays, lambda t: tokenizer.encode(t[1])):
        with pytest.raises(InputError, match="at position 1"):
            call(["good", "a\ud800"])
        with pytest.raises(InputError, match="NoneType"):
            call(["good", None])


@pytest.mark.full
@needs_data
@pytest.mark.parametrize(
    "name", ["bpe", "unigram", "byte-bpe", "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"]
)
def test_all_the_real_text(name):
    novel = Corpus(DATA / "zh" / "hongloumeng.txt")
    tokenizer = (
        pretrained(name) if "/" in name else train(novel, name, TrainOptions(vocab_size=9000))
    )
    files = [path for path in sorted(DATA.rglob("*")) if path.suffix in (".txt", ".csv")]
    for path in files:
        some = list(Corpus(path, format="text"))
        expected = [id_ for row in in_the_library(tokenizer.definition, some) for id_ in row]
        assert np.array_equal(tokenizer.flat_ids(some), expected), path.name
    assert tokenizer._router._encoders[0] is not None
