import json
from dataclasses import FrozenInstanceError, replace

import pytest
import sentencepiece
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from support import KINDS, MORE_KINDS, SAMPLES, json_of, pretrained, texts, trained
from tokenizer_core import InputError, Tokenizer, load, train
from tokenizer_core.formats import huggingface
from tokenizer_core.formats.base import EDGE_CASES
from tokenizer_core.formats.folder import save
from tokenizer_core.formats.registry import FORMATS
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.models import BPE, merges_of, numbered

JSON_KINDS = [kind for kind in KINDS + MORE_KINDS if kind != "word"]


def library(definition):
    return tokenizers.Tokenizer.from_str(definition.to_json())


def small_bpe():
    vocab = numbered(["<unk>", "a", "b", "c", "ab", "bc", "abc"])
    merges = [("a", "b"), ("b", "c"), ("ab", "c")]
    return Definition.of(BPE(vocab=vocab, merges=merges, unknown="<unk>"), ["<unk>"], {})


def test_a_definition_is_a_frozen_value():
    assert train(["好书"], "bpe").definition == train(["好书"], "bpe").definition
    assert train(["好书"], "bpe").definition != train(["好人"], "bpe").definition
    with pytest.raises(FrozenInstanceError):
        small_bpe().normalizer = {}


def test_every_split_of_a_piece_is_a_merge():
    assert merges_of(["a", "b", "ab", "bb", "abb"]) == [
        ("a", "b"),
        ("b", "b"),
        ("a", "bb"),
        ("ab", "b"),
    ]


@pytest.mark.parametrize("kind", JSON_KINDS)
def test_reading_and_writing_again_gives_the_same_file(kind, tmp_path):
    save(trained(kind), tmp_path)
    assert replace(load(tmp_path).definition).to_json() == json_of(trained(kind))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["openai-community/gpt2", "distilbert/distilbert-base-uncased", "google-t5/t5-small"],
)
def test_a_pretrained_file_written_from_its_fields_is_the_same_to_its_library(name):
    definition = pretrained(name).definition
    assert library(replace(definition)).to_str() == library(definition).to_str()
    assert definition.vocab == library(definition).get_vocab()


def test_components_that_we_do_not_model_survive_a_change(write):
    content = json.loads(small_bpe().to_json())
    content["normalizer"] = {"type": "StripAccents"}
    content["pre_tokenizer"] = {"type": "CharDelimiterSplit", "delimiter": "|"}
    content["truncation"] = {"max_length": 9, "strategy": "LongestFirst", "stride": 0}
    definition = load(write("t.json", json.dumps(content))).definition
    written = json.loads(definition.with_tokens(["cc"]).without_tokens(["bc"]).to_json())
    del written["model"], content["model"]
    assert written == content


@given(st.lists(st.tuples(st.sampled_from(["a", "last", "<x>", "<y>", "<z>"]), st.integers(0, 20))))
def test_added_tokens_have_the_ids_that_their_library_gives(tmp_path_factory, entries):
    content = json.loads(small_bpe().to_json())
    content["model"]["vocab"]["last"] = 30  # The ids have a gap.
    first = content["added_tokens"][0]
    content["added_tokens"] += [first | {"content": token, "id": id_} for token, id_ in entries]
    path = tmp_path_factory.getbasetemp() / "added.json"
    path.write_text(json.dumps(content))
    expected = tokenizers.Tokenizer.from_file(str(path)).get_vocab()
    assert huggingface.read_tokenizer_json(path).vocab == expected


def test_a_unigram_that_lists_a_piece_twice(write):
    pieces = [["<unk>", 0], ["a", -1], ["a", -1], ["b", -1]]
    content = json.loads(small_bpe().to_json())
    content["model"] = {"type": "Unigram", "unk_id": 0, "vocab": pieces}
    content["added_tokens"].append(content["added_tokens"][0] | {"content": "<x>", "id": 4})
    tokenizer = load(write("t.json", json.dumps(content)))
    assert (tokenizer.vocab_size, tokenizer.encode("ab").tokens) == (5, ["a", "b"])


def test_new_merges_rank_last_or_first():
    last = small_bpe().with_tokens(["ca", "ab"])
    first = small_bpe().with_tokens(["ca"], first=True)
    assert last.tokens[7:] == ["ca"]
    assert library(last).encode("cab").tokens == ["c", "ab"]
    assert library(first).encode("cab").tokens == ["ca", "b"]


def test_removing_a_token_drops_its_merges_and_closes_the_gap():
    smaller = small_bpe().without_tokens(["ab"])
    assert smaller.tokens == ["<unk>", "a", "b", "c", "bc", "abc"]
    assert smaller.model.merges == [("b", "c")]
    assert library(smaller).encode("abc").ids == [1, 4]
    with pytest.raises(InputError, match="'<unk>' cannot be removed"):
        smaller.without_tokens(["<unk>"])


def test_a_template_follows_its_tokens_to_their_new_ids():
    smaller = trained("wordpiece").definition.without_tokens(["[PAD]"])
    assert "pad" not in smaller.config.roles
    assert library(smaller).encode("").ids == [1, 2]
    assert smaller.tokens[1:3] == ["[CLS]", "[SEP]"]
    with pytest.raises(InputError, match="cannot be removed"):
        smaller.without_tokens(["[SEP]"])


@pytest.mark.parametrize("kind", JSON_KINDS)
def test_adding_tokens_and_removing_them_changes_nothing(kind):
    definition = trained(kind).definition
    new = ["ÿþ", "龘", "龘龘"]
    grown = definition.with_tokens(new)
    assert (
        library(grown).get_vocab()
        == grown.vocab
        == definition.vocab | numbered([*definition.tokens, *new])
    )
    assert grown.without_tokens(new).to_json() == definition.to_json()


@pytest.mark.parametrize("model_type", ["unigram", "bpe", "char", "word"])
@pytest.mark.parametrize("roles", [{}, {"bos_id": -1, "pad_id": 1, "eos_piece": "[END]"}])
def test_a_sentencepiece_model_has_its_librarys_tokens_and_roles(model_type, roles, tmp_path):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter((SAMPLES / "news.txt").read_text("utf-8").split("\n")[:20]),
        model_prefix=tmp_path / "m",
        model_type=model_type,
        vocab_size=900,
        hard_vocab_limit=False,
        normalization_rule_name="identity",
        minloglevel=2,
        **roles,
    )
    theirs = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "m.model"))
    ours = load(tmp_path / "m.model")
    ids = {role: getattr(theirs, f"{role}_id")() for role in ("unk", "bos", "eos", "pad")}
    assert ours.special_tokens == {r: theirs.IdToPiece(i) for r, i in ids.items() if i >= 0}
    assert ours.definition.tokens == theirs.IdToPiece(list(range(len(theirs))))
    assert ours.kind == model_type.replace("word", "wordlevel")


@pytest.mark.parametrize("kind", KINDS + MORE_KINDS)
@given(st.lists(texts, max_size=4), st.booleans(), st.booleans())
def test_a_batch_is_each_text_by_itself(kind, some, framed, allow_special):
    tokenizer = trained(kind)
    encodings = tokenizer.encode_batch(iter(some), framed, allow_special=allow_special)
    assert encodings == [tokenizer.encode(t, framed, allow_special=allow_special) for t in some]
    rows = [encoding.ids for encoding in encodings]
    assert tokenizer.decode_batch(rows) == [tokenizer.decode(row) for row in rows]


@pytest.mark.parametrize("kind", JSON_KINDS)
def test_look_ups_and_special_tokens_in_text_agree_with_the_library(kind):
    ours = trained(kind)
    theirs = library(ours.definition)
    assert ours.get_vocab() == theirs.get_vocab()
    for id_ in (0, 260, ours.vocab_size - 1, ours.vocab_size):
        assert ours.id_to_token(id_) == theirs.id_to_token(id_)
    for token in ("<s>", "[CLS]", "的", "no such token"):
        assert ours.token_to_id(token) == theirs.token_to_id(token)
    expected = theirs.encode_batch(EDGE_CASES, add_special_tokens=False)
    found = ours.encode_batch(EDGE_CASES, allow_special=True)
    assert [encoding.ids for encoding in found] == [encoding.ids for encoding in expected]


@pytest.mark.parametrize("backend", ["jieba", "sentencepiece", "tokenizers"])
def test_text_spells_a_special_token_only_when_that_is_allowed(backend, write):
    tokenizer = trained("word" if backend == "jieba" else "char")
    if backend == "sentencepiece":
        files = FORMATS["sentencepiece"].files(tokenizer.definition)
        tokenizer = load(write("t.model", files["tokenizer.model"]))
    encoding = tokenizer.encode("<s>我</s></s>爱", allow_special=True)
    assert encoding.tokens == ["<s>", "我", "</s>", "</s>", "爱"]
    assert encoding.offsets == [(0, 3), (3, 4), (4, 8), (8, 12), (12, 13)]
    assert "<s>" not in tokenizer.encode("<s>我").tokens


def test_slips_in_a_batch_or_a_look_up():
    tokenizer = Tokenizer(small_bpe())
    assert tokenizer.id_to_token(-1) is None
    tokenizer.get_vocab().clear()
    assert tokenizer.token_to_id("a") == 1
    with pytest.raises(InputError, match="use encode"):
        tokenizer.encode_batch("abc")
    with pytest.raises(InputError, match="-100 is not an id"):
        tokenizer.decode_batch([[1], [2, -100]])
