import json
import re
from dataclasses import replace

import pytest
import sentencepiece
import tokenizers
from hypothesis import given

from libraries import both_versions, run_script, run_with
from support import DATA, KINDS, documents, json_of, needs_data, texts, trained
from tokenizer_core import Corpus, InputError, TrainOptions, export, load, train
from tokenizer_core.formats import registry
from tokenizer_core.formats.base import EDGE_CASES

STANDARD = ["char", "bpe", "unigram"]
OPTIONS = {
    "defaults": {},
    "lossy": {"fallback": False, "nfkc": True, "lowercase": True},
    "reserved": {
        "special_tokens": ("[PAD]", "[UNK]", "<tool>"),
        "symbols": ("<br>", "京天"),
        "hmm": False,
    },
}
IN_TRANSFORMERS = """
import json, pickle, sys, tempfile, transformers
folders, texts = json.load(sys.stdin)
answer = []
for folder in folders:
    remote = folder.endswith("word")
    first = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=remote)
    first("好")
    with tempfile.TemporaryDirectory() as again:
        pickle.loads(pickle.dumps(first)).save_pretrained(again)
        loaded = transformers.AutoTokenizer.from_pretrained(again, trust_remote_code=remote)
    ids = [first(text)["input_ids"] for text in texts]
    assert ids == [loaded(text)["input_ids"] for text in texts], folder
    padded = first(["a", "a，a"], padding=True)
    answer.append([ids, [first.decode(row) for row in ids], len(first), padded["attention_mask"]])
print(json.dumps([transformers.__version__, answer]))
"""


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Every kind under every set of options, by folder."""
    root, found = tmp_path_factory.mktemp("exports"), {}
    for name, options in OPTIONS.items():
        for kind in [*KINDS, "byte-bpe", "byte"]:
            tokenizer, folder = trained(kind, **options), root / f"{name}-{kind}"
            folder.mkdir()
            for file, data in registry.FORMATS["huggingface"].files(tokenizer.definition).items():
                (folder / file).write_bytes(data)
            found[str(folder)] = tokenizer
    return found


@pytest.mark.slow
@both_versions
def test_transformers_gives_the_same_ids_also_after_saving_again(exported, version):
    samples = [*EDGE_CASES, "北京天安门<br>[PAD]<tool>", *documents()[::10]]
    answers = run_with(version, IN_TRANSFORMERS, [list(exported), samples])
    for tokenizer, (ids, decoded, size, mask) in zip(exported.values(), answers, strict=True):
        assert ids == [tokenizer.encode(text, allow_special=True).ids for text in samples]
        assert decoded == [tokenizer.decode(row) for row in ids]
        assert size == tokenizer.vocab_size
        assert mask[0] == [1] + [0] * (len(mask[1]) - 1)


@pytest.mark.slow
@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("kind", STANDARD)
def test_sentencepiece_gives_the_same_ids(kind, options, tmp_path):
    tokenizer = trained(kind, **OPTIONS[options])
    check = export(tokenizer, tmp_path, "sentencepiece", test=documents())
    assert check.texts > len(documents())
    model = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "tokenizer.model"))
    assert model.id_to_piece(model.pad_id()) == tokenizer.special_tokens["pad"]
    assert (
        (tmp_path / "tokenizer.vocab").read_bytes().count(b"\n")
        == len(model)
        == tokenizer.vocab_size
    )

    @given(
        texts.filter(lambda text: "▁" not in text and (options != "lossy" or "\u0301" not in text))
    )
    def same_ids(text):
        assert model.encode(text) == tokenizer.encode(text).ids

    same_ids()


@pytest.mark.slow
@needs_data
@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_both_libraries_agree_on_real_prose_and_code(kind, tmp_path):
    corpus = list(Corpus([DATA / "zh" / "d2l.txt", DATA / "python_code.txt", DATA / "zh_test.txt"]))
    tokenizer = train(corpus[::2], kind, TrainOptions(vocab_size=8000))
    export(tokenizer, tmp_path, "sentencepiece")
    model = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "tokenizer.model"))
    reference = tokenizers.Tokenizer.from_str(json_of(tokenizer))
    reference.encode_special_tokens = True
    assert model.encode(corpus) == [encoding.ids for encoding in reference.encode_batch(corpus)]


def test_unigram_scores_are_sixty_fourths_and_ascii_is_whole():
    vocabulary = dict(json.loads(json_of(train(["好书"], "unigram")))["model"]["vocab"])
    assert all((64 * score).is_integer() for score in vocabulary.values())
    assert {chr(point) for point in range(32, 127)} <= vocabulary.keys()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "format_name"),
    [
        ("word", "huggingface"),
        ("bpe", "huggingface"),
        ("bpe", "sentencepiece"),
        ("byte-bpe", "tiktoken"),
        ("byte-bpe", "merges"),
        ("wordpiece", "huggingface"),
    ],
)
def test_the_snippet_on_the_card_runs_and_the_export_loads_again(kind, format_name, tmp_path):
    tokenizer, out = trained(kind), tmp_path / "out"
    export(tokenizer, out, format_name)
    code = re.search(r"```python\n(.*?)```", (out / "README.md").read_text("utf-8"), re.DOTALL)[1]
    printed = run_script("installed", code, folder=out)
    again = load(out)
    assert (
        json.loads(printed)
        == tokenizer.encode("我爱北京天安门").ids
        == again.encode("我爱北京天安门").ids
    )
    assert (again.kind, again.provenance) == (kind, tokenizer.provenance)


@pytest.mark.slow
def test_a_mismatch_is_an_error_with_the_text_and_writes_nothing(tmp_path, monkeypatch):
    real = registry.FORMATS["sentencepiece"]
    wrong = replace(real, files=lambda _: real.files(trained("unigram").definition))
    monkeypatch.setitem(registry.FORMATS, "sentencepiece", wrong)
    with pytest.raises(
        InputError, match=r"failed its check: in '.+', sentencepiece .* gives the ids"
    ):
        export(trained("bpe"), tmp_path / "out", "sentencepiece")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "options"), [("word", {}), ("bpe", {"symbols": ("New York",)})])
def test_what_a_format_cannot_hold_is_refused_with_what_works(kind, options, tmp_path):
    with pytest.raises(InputError, match="Use: huggingface"):
        export(trained(kind, **options), tmp_path, "sentencepiece")


@pytest.mark.slow
@pytest.mark.parametrize("symbols", [("...",), ("==", "==="), ("ab", "bc")])
def test_symbols_that_overlap(symbols, tmp_path):
    export(trained("bpe", symbols=symbols), tmp_path, "sentencepiece")
    with pytest.raises(InputError, match="symbols overlap"):
        export(trained("unigram", symbols=symbols), tmp_path, "sentencepiece")


@pytest.mark.slow
def test_the_check_itself_tries_runs_of_symbols(tmp_path, monkeypatch):
    lenient = replace(registry.FORMATS["sentencepiece"], refusal=lambda definition: None)
    monkeypatch.setitem(registry.FORMATS, "sentencepiece", lenient)
    with pytest.raises(InputError, match="failed its check"):
        export(trained("unigram", symbols=("...",)), tmp_path, "sentencepiece")
