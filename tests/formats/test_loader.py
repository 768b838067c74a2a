"""Tokenizers as people keep them. Each folder of tests/pretrained has its own library's ids."""

import base64
import json
import os
import shutil
from contextlib import ExitStack

import pytest
import sentencepiece
import tiktoken
from hypothesis import given
from sentencepiece import sentencepiece_model_pb2 as proto
from tiktoken_ext import openai_public

from libraries import in_transformers
from support import INPUTS, ROOT, documents, pretrained, texts
from tokenizer_core import InputError, Tokenizer, TrainOptions, export, extend, load, train
from tokenizer_core.formats.base import EDGE_CASES
from tokenizer_core.formats.folder import save
from tokenizer_core.formats.loader import load_streams
from tokenizer_core.formats.registry import FORMATS
from tokenizer_core.tokenizer.components import from_byte_level, to_byte_level
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.models import BPE

FOLDERS = ROOT / "tests" / "pretrained"
TEXTS = ["The River boat, at 7:15.", "warm bread in the 河 barn", " two  spaces\nline", "café パン"]
PIECES = "sentencepiece.bpe.model"


def copy_of(name, tmp_path, renamed=(), **config):
    folder = shutil.copytree(FOLDERS / name, tmp_path / name)
    for old, new in dict(renamed).items():
        (folder / old).rename(folder / new)
    if config:
        (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("folder", sorted(FOLDERS.glob("*/")), ids=lambda folder: folder.name)
def test_its_own_librarys_ids(folder, toklab, tmp_path):
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    source = folder / expected["source"]
    pattern = next(iter(expected["options"][1:]), None)

    def assert_same(tokenizer):
        for case in expected["cases"]:
            assert tokenizer.encode(case["text"], case["add_special_tokens"]).ids == case["ids"]

    first = expected["cases"][0]
    flags = [
        *expected["options"],
        *(["--add-special-tokens"] if first["add_special_tokens"] else []),
    ]
    assert toklab("encode", source, first["text"], *flags, "--json")["ids"] == first["ids"]
    tokenizer = load(source, pattern=pattern)
    assert_same(tokenizer)
    # The app takes the files as an upload, and keeps the tokenizer in a folder of its own.
    with ExitStack() as stack:
        files = [path for path in folder.iterdir() if path.name != "expected.json"]
        uploads = [(path.name, stack.enter_context(path.open("rb"))) for path in files]
        save(load_streams(uploads, pattern), tmp_path / "kept")
    assert_same(load(tmp_path / "kept"))
    if "export" in expected.get("also", ()):
        export(tokenizer, tmp_path / "exported")
        assert_same(load(tmp_path / "exported"))
    if "extend" in expected.get("also", ()):
        method = "append" if tokenizer.definition.model.is_wordpiece else "continue"
        corpus = (INPUTS / "clean.txt").read_text("utf-8").splitlines()
        extend(tokenizer, corpus, 20, tmp_path / "extended", method=method)
        extended = load(tmp_path / "extended")
        assert_same(extended)
        assert tokenizer.get_vocab().items() < extended.get_vocab().items()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "class_name", "renamed"),
    [
        ("llama_eos_no_bos", "NllbTokenizer", {"tokenizer.model": PIECES}),
        ("xlm_roberta", "MBartTokenizer", {}),
        ("xlm_roberta", "BertGenerationTokenizer", {PIECES: "spiece.model"}),
        ("gpt2_add_bos", "Qwen2Tokenizer", {}),
        ("phobert", "BertweetTokenizer", {}),
        ("subword_nmt", "CTRLTokenizer", {"codes.bpe": "merges.txt"}),
    ],
)
def test_other_classes_of_the_same_sorts(name, class_name, renamed, tmp_path):
    folder = copy_of(name, tmp_path, renamed, tokenizer_class=class_name)
    (answer,) = in_transformers("installed", [folder], TEXTS)
    assert [encoding.ids for encoding in load(folder).encode_batch(TEXTS, True)] == answer["texts"]


@pytest.mark.slow
def test_a_zip_of_a_folder_with_no_tokenizer_json(tmp_path):
    archive = shutil.make_archive(tmp_path / "marian", "zip", FOLDERS, "marian")
    assert load(archive).get_vocab() == load(FOLDERS / "marian").get_vocab()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "file", "config"),
    [
        ("llama_eos_no_bos", "tokenizer.model", {"tokenizer_class": "BaichuanTokenizer"}),
        ("bert_whole_han", "vocab.txt", {"tokenizer_class": "GPT2Tokenizer"}),
        (
            "bert_japanese_characters",
            "vocab.txt",
            {"tokenizer_class": "BertJapaneseTokenizer", "word_tokenizer_type": "jumanpp"},
        ),
    ],
)
def test_a_class_that_cannot_be_used_is_named(name, file, config, tmp_path):
    folder = copy_of(name, tmp_path, **config)
    with pytest.raises(InputError, match=f"needs the class {config['tokenizer_class']}"):
        load(folder)
    assert f"without its class {config['tokenizer_class']}" in load(folder / file).notes[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "bert_added_tokens",
        "bert_whole_han",
        "gpt2_add_bos",
        "gpt2_prefix_space",
        "llama_eos_no_bos",
    ],
)
def test_settings_hold_where_the_config_names_no_class(name, tmp_path):
    config = json.loads((FOLDERS / name / "tokenizer_config.json").read_bytes())
    del config["tokenizer_class"]
    named = {"bos_token": "<|endoftext|>"} if name.startswith("gpt2") else {}
    tokenizer = load(copy_of(name, tmp_path, **config, **named))
    for case in json.loads((FOLDERS / name / "expected.json").read_text("utf-8"))["cases"]:
        assert tokenizer.encode(case["text"], case["add_special_tokens"]).ids == case["ids"]


@pytest.mark.parametrize(
    "name", ["tekken", "bpe_dropout", "gguf_bytes", "sentencepiece_symbols", "subword_nmt"]
)
def test_a_pattern_that_would_not_be_used_is_refused(name):
    with pytest.raises(InputError, match=r"own way of splitting text.*leave out pattern"):
        load(FOLDERS / name, pattern="gpt2")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "format"), [("byte-bpe", "huggingface"), ("classic-bpe", "merges")]
)
def test_a_pattern_is_refused_for_our_own_folders_and_uploads_too(kind, format, tmp_path):
    export(train(["low lower lowest"] * 3, kind), tmp_path, format)
    with pytest.raises(InputError, match="own way of splitting text"):
        load(tmp_path, pattern="gpt2")
    with ExitStack() as stack, pytest.raises(InputError, match="own way of splitting text"):
        files = [path for path in tmp_path.iterdir() if path.suffix in (".json", ".txt")]
        load_streams([(path.name, stack.enter_context(path.open("rb"))) for path in files], "gpt2")


def test_a_setting_that_is_not_applied_gets_a_note(tmp_path):
    folder = copy_of("sentencepiece_symbols", tmp_path, do_lower_case=True)
    assert load(folder).notes == ["These settings beside it were not applied: do_lower_case."]
    assert "dropout of 0.3 was turned off" in load(FOLDERS / "bpe_dropout").notes[0]


def test_pieces_with_no_id_become_unknown_and_are_never_exported(tmp_path):
    tokenizer = load(FOLDERS / "subword_nmt")
    hidden = [piece for piece in tokenizer.definition.model.hidden if piece.endswith("</w>")]
    assert 0 in tokenizer.flat_ids([piece.removesuffix("</w>") for piece in hidden])
    assert tokenizer.flat_ids(documents()[-1:]).max() < tokenizer.vocab_size == 97
    with pytest.raises(InputError, match="have no id"):
        export(tokenizer, tmp_path)


def test_codes_by_themselves_get_our_own_ids_and_say_so(tmp_path):
    tokenizer = load(shutil.copy(FOLDERS / "subword_nmt" / "codes.bpe", tmp_path))
    assert tokenizer.encode("the boat").tokens == ["the</w>", "boat</w>"]
    assert "These ids are our own" in tokenizer.notes[0]


@pytest.mark.parametrize("name", ["r50k_base", "cl100k_base", "o200k_base"])
def test_a_named_pattern_is_tiktokens(name, monkeypatch):
    path = FOLDERS / "tiktoken_named_pattern" / "tiny.tiktoken"
    lines = map(bytes.split, path.read_bytes().splitlines())
    ranks = {base64.b64decode(token): int(rank) for token, rank in lines}
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *_, **__: ranks)
    pattern = getattr(openai_public, name)()["pat_str"]
    ours = load(path, pattern=name)

    @given(texts)
    def same_pieces(text):
        pieces = ours.backend.pre_tokenize(text)
        # With each of our pieces as a token, tiktoken gives just those if it splits alike.
        whole = {from_byte_level(piece): 1000 + place for place, piece in enumerate(pieces)}
        reference = tiktoken.Encoding(
            "x", pat_str=pattern, mergeable_ranks=whole | ranks, special_tokens={}
        )
        found = map(reference.decode_single_token_bytes, reference.encode_ordinary(text))
        assert [*map(to_byte_level, found)] == pieces

    same_pieces()


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("cl100k_bse", "no pattern's name"), ("(", "not a usable"), (r"\w+", "dropped")],
)
def test_a_bad_pattern_is_refused(pattern, message):
    with pytest.raises(InputError, match=message):
        load(FOLDERS / "tiktoken_named_pattern", pattern=pattern)


@pytest.mark.slow
def test_openais_file_is_recognised_also_with_windows_line_ends(write):
    gpt2 = pretrained("openai-community/gpt2")
    ranks = FORMATS["tiktoken"].files(gpt2.definition)["tokenizer.tiktoken"]
    tokenizer = load(write("download", ranks.replace(b"\n", b"\r\n")))
    assert "r50k_base" in tokenizer.notes[0]
    assert tokenizer.tokenize(EDGE_CASES).rows() == gpt2.tokenize(EDGE_CASES).rows()
    assert tokenizer.token_to_id("<|endoftext|>") == 50_256


@pytest.mark.slow
def test_a_check_that_compared_nothing_fails(tmp_path):
    nothing = {
        "type": "Split",
        "pattern": {"String": "\U0010fffd"},
        "behavior": "Removed",
        "invert": True,
    }
    with pytest.raises(InputError, match="no ids for any text"):
        export(Tokenizer(Definition(model=BPE(vocab={"a": 0}), pre_tokenizer=nothing)), tmp_path)


def test_the_weights_of_a_gguf_file_are_not_read(tmp_path):
    path = shutil.copy(FOLDERS / "gguf_bytes" / "tiny.gguf", tmp_path)
    os.truncate(path, 4 << 30)
    assert load(path).get_vocab() == load(FOLDERS / "gguf_bytes").get_vocab()


def test_a_model_whose_unk_id_is_minus_one(write):
    model = proto.ModelProto.FromString((FOLDERS / "xlm_roberta" / PIECES).read_bytes())
    model.trainer_spec.unk_id = -1
    path = write("m.model", model.SerializeToString())
    reference = sentencepiece.SentencePieceProcessor(model_file=str(path))
    assert load(path).tokenize(TEXTS).rows() == reference.encode(TEXTS)


def test_dictionary_lines_with_no_effect_are_noted():
    options = TrainOptions(dictionary=["绝绝子", "New York 5", "哈利·波特", "C++"])
    note = str(train(["绝绝子 New York"], "word", options).provenance.notes[-1])
    assert "no effect: 2, such as 'New York', '哈利·波特'" in note
