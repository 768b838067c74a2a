"""Folders whose only vocabulary is a SentencePiece model, and the special tokens beside one."""

import io
import json
import shutil
from dataclasses import replace
from functools import cache

import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st
from sentencepiece import sentencepiece_model_pb2 as proto

from libraries import both_versions, in_llama_cpp, in_transformers, needs_llama_cpp
from support import INPUTS, ROOT, manual_lines, texts, trained
from tokenizer_core import InputError, Tokenizer, export, extend, load, prune
from tokenizer_core.formats import registry, tokenizer_config
from tokenizer_core.formats.base import EDGE_CASES
from tokenizer_core.formats.folder import save
from tokenizer_core.formats.sentencepiece import parse
from tokenizer_core.formats.verification import KnownDifferences
from tokenizer_core.tokenizer.definition import AddedToken
from tokenizer_core.tokenizer.encoders import encoder_for

pytestmark = pytest.mark.slow

TEXTS = ["河水面包", " the value", "a<br>the 河", "two  spaces \nand a line ", "the value"]
TIED = ("水面", "河水", "面包", *"河水面包")
"""sentencepiece tokenizes 河水面包 as 河水 and 面包, and merges in this order would take 水面."""
CORPUS = (INPUTS / "clean.txt").read_text("utf-8").splitlines()
TEMPLATE = "{% for m in messages %}{{ bos_token }}{{ m.content }}{{ eos_token }}{% endfor %}"
PAD = 600
"""The id of the first piece that `model_with` appends."""


@cache
def model_with(appended=(), **options):
    """A model like Llama's. The appended pieces score 0, as in Chinese-LLaMA-2."""
    written = io.BytesIO()
    usual = {
        "model_type": "bpe",
        "byte_fallback": True,
        "normalization_rule_name": "identity",
        "remove_extra_whitespaces": False,
    }
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(manual_lines()[:400]),
        model_writer=written,
        vocab_size=PAD,
        minloglevel=2,
        **usual | options,
    )
    model = proto.ModelProto.FromString(written.getvalue())
    for piece in appended:
        model.pieces.add(piece=piece, score=0)
    return model.SerializeToString()


MODELS = {
    "tied": {"appended": TIED},
    "no prefix": {"add_dummy_prefix": False, "user_defined_symbols": "<br>"},
    "suffix": {"treat_whitespace_as_suffix": True},
    "suffix and symbols": {"treat_whitespace_as_suffix": True, "user_defined_symbols": "<br>"},
    "unigram suffix": {
        "model_type": "unigram",
        "treat_whitespace_as_suffix": True,
        "remove_extra_whitespaces": True,
    },
    "plain": {},
}


def write_json(path, **values):
    path.write_text(json.dumps(values))


def folder_with(folder, model, **config):
    folder.mkdir()
    (folder / "tokenizer.model").write_bytes(model)
    write_json(folder / "tokenizer_config.json", **{"tokenizer_class": "LlamaTokenizer"} | config)
    return folder


def library(model):
    return sentencepiece.SentencePieceProcessor(model_proto=model)


def stored(tokenizer, folder):
    """As a workspace keeps it."""
    save(tokenizer, folder)
    return load(folder)


@pytest.mark.parametrize(
    ("name", "config"),
    [*((name, {}) for name in MODELS), ("tied", {"legacy": False, "add_prefix_space": True})],
)
def test_the_model_tokenizes_the_text_and_is_exported_as_it_is(name, config, tmp_path):
    model = model_with(**MODELS[name])
    folder = folder_with(tmp_path / "in", model, add_bos_token=True, pad_token="[PAD]", **config)
    tokenizer = load(folder)
    again = stored(tokenizer, tmp_path / "stored")
    assert replace(again.definition, other_keys={}) == tokenizer.definition
    assert tokenizer.token_to_id("[PAD]") == library(model).vocab_size()

    @given(texts | st.sampled_from([*TEXTS, *EDGE_CASES]))
    def same_ids(text):
        expected = [1, *library(model).encode(text)]
        assert tokenizer.encode(text, True).ids == again.encode(text, True).ids == expected

    same_ids()
    assert export(again, tmp_path / "out", "sentencepiece", test=TEXTS).warnings == []
    assert (tmp_path / "out" / "tokenizer.model").read_bytes() == model


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """By the folder of an export, the name of the model that it was made from."""
    cases = [(name, {}) for name in MODELS if name != "tied"] + [("plain", {"legacy": False})]
    names = {}
    for name, config in cases:
        root = tmp_path_factory.mktemp("model")
        source = folder_with(root / "in", model_with(**MODELS[name]), add_bos_token=False, **config)
        export(load(source), root / "out", test=TEXTS)
        names[root / "out"] = name
    return names


@both_versions
def test_transformers_gives_the_models_ids_with_the_export(version, exports):
    for name, answer in zip(
        exports.values(), in_transformers(version, exports, TEXTS), strict=True
    ):
        assert answer["texts"] == library(model_with(**MODELS[name])).encode(TEXTS), name
        assert answer["specials"] == [0, 1, 2], name  # A symbol is ordinary text.


def test_ties_are_named_wherever_a_tokenizer_json_is_written(tmp_path):
    tokenizer = load(folder_with(tmp_path / "in", model_with(TIED)))
    assert tokenizer.encode("河水面包").tokens == ["▁", "河水", "面包"]
    check = export(tokenizer, tmp_path / "out", test=["河水面包"])
    assert check.excepted >= 1
    extended = extend(tokenizer, CORPUS, 20, tmp_path / "extended")
    pruned = prune(tokenizer, ["河水面包 水面 the value"] * 20, 500, tmp_path / "pruned")
    for said in (check.warnings, extended["notes"], pruned["notes"]):
        assert sum("pieces with equal scores" in str(each) for each in said) == 1


def test_a_tokenizer_json_with_ties_keeps_its_ids_and_is_refused_a_model(tmp_path):
    """An earlier release stored such a folder as its tokenizer.json."""
    export(load(folder_with(tmp_path / "in", model_with(TIED))), tmp_path / "json")
    tokenizer = load(tmp_path / "json")
    assert tokenizer.encode("河水面包").tokens == ["▁", "河", "水面", "包"]
    with pytest.raises(InputError, match=r"equal scores.*Use the format huggingface"):
        export(tokenizer, tmp_path / "out", "sentencepiece", test=["河水面包"])


def test_a_fault_of_ours_is_not_taken_for_a_tie(tmp_path, monkeypatch):
    real = registry.FORMATS["huggingface"]

    def files(definition):
        return real.files(replace(definition, model=replace(definition.model, merges=[])))

    monkeypatch.setitem(registry.FORMATS, "huggingface", replace(real, files=files))
    with pytest.raises(InputError, match="please report"):
        export(load(folder_with(tmp_path / "in", model_with(TIED))), tmp_path / "out")


@needs_llama_cpp
@pytest.mark.parametrize("config", [{}, {"legacy": False}])
def test_llama_cpp_breaks_ties_as_the_model_does(config, tmp_path):
    export(load(folder_with(tmp_path / "in", model_with(TIED), **config)), tmp_path / "out", "gguf")
    ids = in_llama_cpp(tmp_path / "out" / "tokenizer.gguf", " 河水面包", "--no-bos")
    assert ids == library(model_with(TIED)).encode(" 河水面包")


@pytest.mark.parametrize(
    ("options", "one", "other", "reason"),
    [
        ({"appended": TIED}, ["河水", "面"], ["河", "水面"], "pieces with equal scores"),
        (
            {"appended": TIED, "model_type": "unigram"},
            ["河水", "面"],
            ["河", "水面"],
            "score the same",
        ),
        ({}, ["▁t", "a"], ["▁", "t", "a"], "None"),
        ({"normalization_rule_name": "nfkc"}, ["a"], ["e"], "normalise"),
        ({}, ["a"], ["e"], "None"),
        ({"user_defined_symbols": "<br>"}, ["▁", "<br>"], ["<br>"], "user-defined"),
    ],
)
def test_the_reason_for_a_difference(options, one, other, reason):
    definition = parse(model_with(**options))
    rows = [[definition.vocab[token] for token in ("t", "t", *row, "t")] for row in (one, other)]
    assert reason in str(KnownDifferences(definition).reason(*rows))


def test_a_suffix_model_is_extended_and_is_refused_for_llama_cpp(write, tmp_path):
    model = model_with(**MODELS["suffix"])
    tokenizer = load(write("suffix.model", model))
    with pytest.raises(InputError, match="treat_whitespace_as_suffix"):
        export(tokenizer, tmp_path / "out", "gguf")
    assert len(extend(tokenizer, CORPUS, 20, tmp_path / "extended")["checks"]) == 2
    extended = load(tmp_path / "extended")
    assert extended.encode("the value").ids == library(model).encode("the value")
    assert extended.decode(extended.encode("the value").ids) == "the value"


@pytest.mark.parametrize(("legacy", "after"), [(False, "t"), (True, "▁t"), (None, "▁t")])
def test_legacy_decides_the_prefix_after_an_added_token(legacy, after, tmp_path):
    folder = folder_with(tmp_path / "in", model_with(), legacy=legacy)
    write_json(folder / "added_tokens.json", **{"<tide>": PAD})
    tokenizer = load(folder)
    encoding = tokenizer.encode("t<tide>t</s>t", allow_special=True)
    assert encoding.tokens == ["▁t", "<tide>", after, "</s>", after]
    assert encoding.offsets == [(0, 1), (1, 7), (7, 8), (8, 12), (12, 13)]
    assert tokenizer.decode(encoding.ids) == "t<tide>t</s>t"
    assert tokenizer.flat_ids(["t<tide>t"]).tolist() == encoding.ids[:3]


def test_a_config_can_turn_the_prefix_off(tmp_path):
    tokenizer = load(folder_with(tmp_path / "in", model_with(), add_prefix_space=False))
    assert tokenizer.encode("t t").tokens == ["t", "▁t"]


def test_a_class_that_changes_the_text_still_does(tmp_path):
    config = {"tokenizer_class": "AlbertTokenizer", "do_lower_case": True}
    model = model_with(model_type="unigram", control_symbols="[CLS],[SEP],[MASK],<pad>")
    folder = folder_with(tmp_path / "in", model, **config)
    (folder / "tokenizer.model").rename(folder / "spiece.model")
    assert load(folder).encode("The VALUE").ids == library(model).encode("the value")


def test_a_user_defined_special_token_in_a_text_is_plain_text(tmp_path):
    model = model_with(user_defined_symbols="<turn>")
    tokenizer = load(folder_with(tmp_path / "in", model, additional_special_tokens=["<turn>"]))
    assert "<turn>" not in tokenizer.encode("a<turn>").tokens
    assert "<turn>" in tokenizer.encode("a<turn>", allow_special=True).tokens
    for format_name in ("sentencepiece", "huggingface"):
        export(tokenizer, tmp_path / format_name, format_name)


@pytest.mark.parametrize("option", ["lstrip", "rstrip", "single_word"])
def test_added_tokens_are_found_as_the_tokenizers_library_finds_them(option):
    own = parse(model_with())
    added = [
        AddedToken(id=PAD, content="<x>", normalized=False, special=False, **{option: True}),
        AddedToken(id=PAD + 1, content="<x>>", normalized=False, special=True),
    ]
    as_json = replace(own, added_tokens=(*own.added_tokens, *added))
    by_model = Tokenizer(as_json.with_source_files(**vars(own.source_files)))
    reference = Tokenizer(as_json)

    @given(st.lists(st.sampled_from(["<x>", ">", "<s>", " ", "\n", "the", "."])).map("".join))
    def same_ids(text):
        rows = [each.encode(text, allow_special=True).ids for each in (by_model, reference)]
        assert rows[0] == rows[1]

    same_ids()


def test_our_encoder_puts_one_prefix_before_a_text(tmp_path):
    as_json = replace(load(folder_with(tmp_path / "in", model_with(), legacy=False)).definition)
    many = [*TEXTS, *manual_lines()]
    assert encoder_for(as_json).ids(many).ids.tolist() == [
        id_ for row in library(model_with()).encode(many) for id_ in row
    ]


def test_a_model_with_no_class_keeps_its_config_in_a_workspace(tmp_path):
    folder = folder_with(tmp_path / "in", model_with(TIED))
    write_json(folder / "tokenizer_config.json", chat_template=TEMPLATE, pad_token="</s>")
    tokenizer = load(folder)
    again = stored(tokenizer, tmp_path / "stored")
    assert (again.definition.config.chat_template, again.special_tokens["pad"]) == (
        TEMPLATE,
        "</s>",
    )
    assert again.encode("河水面包", True).ids == tokenizer.encode("河水面包", True).ids


def with_roles_in_the_map(folder, **config):
    """Its config has no pad token, and one further token. The map has the pad and another."""
    usual = {"pad_token": None, "additional_special_tokens": ["<tool>"]}
    folder_with(folder, model_with(("<pad>", "<tool>", "<call>")), **usual | config)
    write_json(
        folder / "special_tokens_map.json",
        pad_token={"content": "<pad>", "lstrip": False, "normalized": False},
        mask_token="<mask>",
        additional_special_tokens=["<call>"],
    )
    return folder


@pytest.fixture(
    scope="module",
    params=[{}, {"added_tokens_decoder": {}}, {"tokenizer_class": None}],
    ids=["class", "newer config", "no class"],
)
def outs(request, tmp_path_factory):
    """An export, an extension and a pruning of a folder that has roles in its map."""
    tmp_path = tmp_path_factory.mktemp("map")
    config = request.param
    source = with_roles_in_the_map(tmp_path / "in", **config)
    tokenizer = stored(load(source), tmp_path / "stored")
    assert [*map(tokenizer.token_to_id, ("<pad>", "<call>", "<mask>"))] == [PAD, PAD + 2, PAD + 3]
    outs = [tmp_path / name for name in ("exported", "extended", "pruned")]
    export(tokenizer, outs[0])
    extend(tokenizer, CORPUS, 20, outs[1])
    prune(tokenizer, manual_lines()[:50], 450, outs[2])
    return outs


@both_versions
def test_tokens_that_only_the_map_names_survive(version, outs):
    for out, answer in zip(outs, in_transformers(version, outs, TEXTS), strict=True):
        result = load(out)
        assert (answer["roles"]["pad"], answer["roles"]["mask"]) == ("<pad>", "<mask>")
        names = ("<unk>", "<s>", "</s>", "<pad>", "<tool>", "<call>", "<mask>")
        assert answer["specials"] == [*map(result.token_to_id, names)]
        assert answer["size"] == result.vocab_size


def test_a_tokenizer_json_takes_its_pad_from_the_map(tmp_path):
    save(trained("byte-bpe", like="gpt2"), tmp_path / "in")
    (tmp_path / "in" / "tokenizer_lab.json").unlink()
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": None}
    write_json(tmp_path / "in" / "tokenizer_config.json", **config)
    write_json(tmp_path / "in" / "special_tokens_map.json", pad_token="<|endoftext|>")
    export(load(tmp_path / "in"), tmp_path / "out")
    assert load(tmp_path / "out").special_tokens["pad"] == "<|endoftext|>"


@pytest.mark.parametrize("content", ["", '{"pad_token": "<pad>",}', "[]"])
def test_a_broken_map_is_named(content, write, tmp_path):
    write("in/tokenizer.model", model_with())
    write("in/special_tokens_map.json", content)
    with pytest.raises(InputError, match=r"its special_tokens_map\.json is not a JSON"):
        load(tmp_path / "in")


def test_no_id_is_made_up_after_a_file_of_ranks(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "pretrained" / "tekken", tmp_path / "in")
    write_json(folder / "special_tokens_map.json", mask_token="<gap>")
    assert load(folder).notes[0].endswith("left out: '<gap>'.")


def test_the_source_is_observed_with_its_own_map(tmp_path, monkeypatch):
    """So a role that our reading of the files lost is still in the record, for the check."""
    folder = with_roles_in_the_map(tmp_path / "in")
    config = tokenizer_config.values_in(folder / "tokenizer_config.json")
    monkeypatch.setattr(tokenizer_config, "values_beside", lambda _: config)
    assert load(folder).definition.source_files.reference_outputs.roles["pad"] == "<pad>"


@pytest.mark.parametrize(
    ("lost", "message"),
    [("pad_token", "check of the roles"), ("additional_special_tokens", "check of the ids")],
)
def test_an_export_that_loses_one_fails_the_check(lost, message, tmp_path, monkeypatch):
    real = registry.FORMATS["huggingface"]

    def files(definition):
        written = real.files(definition)
        config = json.loads(written["tokenizer_config.json"])
        del config[lost]
        return written | {"tokenizer_config.json": json.dumps(config).encode()}

    monkeypatch.setitem(registry.FORMATS, "huggingface", replace(real, files=files))
    with pytest.raises(InputError, match=message):
        export(load(with_roles_in_the_map(tmp_path / "in")), tmp_path / "out")


@both_versions
def test_named_further_tokens_survive_beside_a_list_of_them(version, tmp_path):
    """Gemma 3's config has both."""
    named = {"image_token": "<image>"}
    folder = with_roles_in_the_map(tmp_path / "in", extra_special_tokens=named, **named)
    tokenizer = load(folder)
    export(tokenizer, tmp_path / "out")
    further = ("<image>", "<tool>", "<call>")
    (answer,) = in_transformers(version, [tmp_path / "out"], ["".join(further), "the"])
    assert answer["texts"][0][-3:] == [tokenizer.definition.specials[token] for token in further]
    assert tokenizer.token_to_id("<image>") in answer["specials"]
