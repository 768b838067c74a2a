"""The names, signatures and results of docs/library.md."""

import inspect
import json
from dataclasses import replace
from pathlib import Path

import pytest

import tokenizer_core
from tokenizer_core import (
    Corpus,
    InputError,
    Model,
    Tokenizer,
    TrainOptions,
    compare,
    evaluate,
    languages,
    load,
    sweep,
    train,
)

from .pins import (
    CORPUS,
    EN,
    GOLD,
    KINDS,
    PARALLEL,
    TEST,
    ZH,
    assert_as_released,
    digest,
    lines_of,
    reference_outputs,
    released,
)

REQUIRED = inspect.Parameter.empty
DEFAULT_KINDS = ("char", "word", "bpe", "unigram")
SCALE = {"max_memory": None, "scheduler": None}

# The parameters that go by place or by name, in order; then those that go by name alone.
SIGNATURES = {
    "Corpus": ({"paths": REQUIRED}, {}),
    "train": ({"corpus": REQUIRED, "kind": "bpe", "options": None}, SCALE),
    "compare": (
        {"corpus": REQUIRED, "kinds": DEFAULT_KINDS, "options": None},
        {"test": None, "gold": None, "others": (), "model": None, **SCALE},
    ),
    "evaluate": (
        {"tokenizers": REQUIRED, "test": REQUIRED},
        {"gold": None, "model": None, **SCALE},
    ),
    "sweep": (
        {"corpus": REQUIRED, "kinds": DEFAULT_KINDS, "options": None},
        {"sizes": None, "test": None, "model": None, "training_characters": 10**9, **SCALE},
    ),
    "extend": (
        {"base": REQUIRED, "corpus": REQUIRED, "add": REQUIRED, "out": REQUIRED},
        {"method": "continue", "scripts": (), "donor": None, "test": None},
    ),
    "languages": ({"tokenizers": REQUIRED, "parallel": REQUIRED}, {"reference": None}),
    "load": ({"source": REQUIRED}, {"pattern": None}),
    "export": ({"tokenizer": REQUIRED, "out": REQUIRED, "format": "huggingface"}, {"test": ()}),
}
METHODS = {
    "encode": {"text": REQUIRED, "add_special_tokens": False},
    "decode": {"ids": REQUIRED},
    "spans": {"text": REQUIRED},
}
TRAIN_OPTIONS = {
    "vocab_size": None,
    "character_coverage": None,
    "min_frequency": 1,
    "max_token_length": 16,
    "special_tokens": ("<unk>", "<s>", "</s>", "<pad>"),
    "symbols": (),
    "nfkc": False,
    "lowercase": False,
    "fallback": True,
    "dictionary": (),
    "hmm": True,
    "word_guided": False,
    "digit_group": None,
    "temperature": 1.0,
    "language_weights": (),
    "parity": (),
    "engine": "native",
}
MODEL = {"hidden_size": 768, "layers": 12, "context": 1024, "tied": True, "layer_size": 12.0}


def assert_takes(function, positional, keywords):
    """Further parameters may follow, if a caller can leave them out."""
    parameters = dict(inspect.signature(function).parameters)
    assert list(parameters)[: len(positional)] == list(positional)
    for name, default in (positional | keywords).items():
        parameter = parameters.pop(name)
        assert parameter.default == default, name
        by_name_alone = name in keywords and parameter.kind is parameter.KEYWORD_ONLY
        assert by_name_alone or parameter.kind is parameter.POSITIONAL_OR_KEYWORD, name
    for added in parameters.values():
        assert added.default is not REQUIRED or added.kind is added.VAR_KEYWORD, added.name


def test_the_names():
    names = {*SIGNATURES, "InputError", "Model", "Tokenizer", "TrainOptions"}
    assert names <= set(tokenizer_core.__all__)
    assert all(callable(getattr(tokenizer_core, name)) for name in names)


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_signature(name):
    assert_takes(getattr(tokenizer_core, name), *SIGNATURES[name])


@pytest.mark.parametrize("name", METHODS)
def test_a_method_of_a_tokenizer(stored, name):
    assert_takes(getattr(load(stored / "bpe"), name), METHODS[name], {})


@pytest.mark.parametrize(("cls", "defaults"), [(TrainOptions, TRAIN_OPTIONS), (Model, MODEL)])
def test_fields_and_defaults(cls, defaults):
    assert {name: getattr(cls(), name) for name in defaults} == defaults
    assert cls(**defaults) == cls()


def test_options_can_be_copied_with_a_change():
    assert replace(TrainOptions(nfkc=True), hmm=False) == TrainOptions(nfkc=True, hmm=False)
    assert replace(Model(layers=2), tied=False) == Model(layers=2, tied=False)


def test_a_corpus_with_every_option(records):
    corpus = Corpus(
        paths=[records],
        encoding="gb18030",
        format="jsonl",
        text_fields=["head", "body"],
        document="line",
        drop_empty=True,
        drop_containing=["ADVERT", "SPAM"],
        drop_starting=("#", "//"),
        drop_matching=[r"^page \d{1,3}$", r"\d of \d"],
        min_line_length=3,
        drop_repeated=True,
        normalize_whitespace=True,
        by_language=True,
        language_field="tongue",
        language_names={"cmn": "zh", "eng": "en"},
    )
    assert digest(list(corpus)) == digest(list(corpus)) == released("read documents")
    row = compare(corpus, ["char"]).rows[0]
    assert {each["language"] for each in row["languages"]} == {"zh", "en"}


def test_a_corpus_is_a_path_a_url_or_several():
    for paths in (ZH, str(ZH), [ZH], f"file://{ZH.as_posix()}"):
        assert "".join(Corpus(paths)) == ZH.read_text("utf-8")


def test_one_string_stands_for_a_list_and_notes_tell_what_was_left_out():
    rows = [json.dumps({"a": line, "b": "Another sentence."}) for line in lines_of(EN)]
    Path("a.jsonl").write_bytes("\n".join([*rows, "{broken", *rows[:1]]).encode())
    corpus = Corpus("a.jsonl", text_fields="a", drop_containing="river")
    assert list(corpus) == [line for line in lines_of(EN) if "river" not in line]
    assert corpus.notes
    assert all(isinstance(note, str) for note in corpus.notes)


@pytest.mark.parametrize("kind", KINDS)
def test_a_tokenizer_and_its_spans(stored, kind):
    tokenizer = load(stored / kind)
    assert isinstance(tokenizer, Tokenizer)
    assert tokenizer.name == kind
    spans = [
        f"{span.start}-{span.end} {list(span.ids)} {span.status.name}={int(span.status)}"
        for span in tokenizer.spans("图书馆 is 龘")
    ]
    assert_as_released(f"spans {kind}", spans)


def test_an_encoding_holds_plain_lists(stored):
    encoding = load(stored / "byte").encode("a好")
    assert encoding.ids == [101, 233, 169, 193]
    assert encoding.offsets == [(0, 1), (1, 2), (1, 2), (1, 2)]
    assert [type(token) for token in encoding.tokens] == [str] * 4


def test_compare(stored):
    result = compare(
        Corpus(CORPUS),
        ["word", "bpe", "unigram", "byte-bpe", "wordpiece"],
        TrainOptions(vocab_size=800),
        test=lines_of(TEST),
        gold=GOLD,
        others=[load(stored / "char")],
        model=Model(hidden_size=64, layers=2, context=256, tied=False, layer_size=14.5),
        max_memory="4GB",
    )
    found = {"rows": result.rows, "findings": result.findings, "warnings": result.warnings}
    ids = {name: reference_outputs(each)["all_ids"] for name, each in result.tokenizers.items()}
    assert_as_released("library compare", found | {"ids": ids})


def test_evaluate(stored):
    tokenizers = [load(stored / kind) for kind in KINDS]
    result = evaluate(tokenizers, Corpus(TEST, document="line"), max_memory=4 * 10**9)
    assert list(result.tokenizers) == KINDS
    found = {"rows": result.rows, "findings": result.findings, "warnings": result.warnings}
    assert_as_released("library evaluate", found)


def test_sweep():
    result = sweep(Corpus(CORPUS), sizes=[600, 900], test=lines_of(TEST), training_characters=10**5)
    found = {"points": result.points, "recommended": result.recommended}
    assert_as_released("library sweep", found | {"warnings": result.warnings})


def test_languages_gives_the_json_of_the_command(stored):
    assert_as_released("languages", languages([load(stored / "bpe")], PARALLEL))
    assert languages([load(stored / "bpe")], str(PARALLEL), reference="zh")["reference"] == "zh"


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        (lambda: list(Corpus("missing.txt")), "missing.txt"),
        (lambda: load("no/such/folder"), "no/such/folder"),
        (lambda: train(Corpus(ZH), "nonsense"), "nonsense"),
        (lambda: train(Corpus(ZH), "bpe", TrainOptions(vocab_size=10)), "10"),
        (lambda: train(Corpus(ZH), "byte").decode([9999]), "9999"),
        (lambda: TrainOptions(engine="nonsense"), "nonsense"),
        (lambda: Model(layers=0), "layers"),
    ],
)
def test_a_mistake_is_an_input_error_that_names_its_cause(mistake, named):
    with pytest.raises(InputError, match=named):
        mistake()
