"""A folder gives its own ids beside any model's config.json, and after `save_pretrained`."""

import pytest
from transformers.models.auto import tokenization_auto

from libraries import both_versions, run_with
from support import SAMPLES, trained
from tokenizer_core import export, load
from tokenizer_core.formats.folder import save

pytestmark = pytest.mark.slow

TEXTS = ["我爱北京 hi", "Cafe\u0301  2025\n", "मुझे किताबें पसंद हैं"]
OVERRULING = sorted(tokenization_auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS)
OTHERS = ["llama", "qwen3", "gpt2", "mistral", "gemma2", "bert"]
_LOADS = """
import json, sys, transformers
folder, types, texts = json.load(sys.stdin)

def attempt(path, trusts):
    try:
        t = transformers.AutoTokenizer.from_pretrained(path, trust_remote_code=trusts)
    except (OSError, ValueError) as error:
        return None, str(error)
    return t, [len(t), *(t.encode(text, add_special_tokens=False) for text in texts)]

def add_config(path, model_type):
    with open(path + "/config.json", "w") as file:
        json.dump({"model_type": model_type}, file)

answers = {}
for model_type in types:
    add_config(folder, model_type)
    for trusts in (None, True):
        loaded, answers[f"{model_type} {trusts}"] = attempt(folder, trusts)
        if loaded is not None:
            loaded.save_pretrained(saved := f"{folder}-{model_type}-{trusts}")
            add_config(saved, model_type)
            for again in (None, True):
                answers[f"{model_type} {trusts} {again}"] = attempt(saved, again)[1]
print(json.dumps([transformers.__version__, answers]))
"""


def own(tokenizer):
    return [tokenizer.vocab_size, *(tokenizer.encode(text).ids for text in TEXTS)]


def assert_own_ids(version, folder, types, tokenizer):
    answers = run_with(version, _LOADS, [str(folder), types, TEXTS])
    assert len(answers) == 6 * len(types)
    for case, answer in answers.items():
        if case.endswith("None True"):  # Saved without the class, and then told to run it.
            assert "tokenization_unchanged.py" in answer, case
        else:
            assert answer == own(tokenizer), case


@both_versions
def test_the_default_folder_beside_every_type_that_overrules_a_class(version, tmp_path, toklab):
    toklab("train", SAMPLES / "chat.txt", "--vocab-size", 600, "--out", tmp_path / "t")
    assert "Warning" not in toklab.notes
    assert {"qwen2", "qwen3_5"} <= set(OVERRULING)
    assert_own_ids(version, tmp_path / "t", OVERRULING + OTHERS, load(tmp_path / "t"))


@pytest.mark.parametrize(
    ("kind", "options"),
    [("unigram", {}), ("wordpiece", {}), ("byte-bpe", {}), ("byte-bpe", {"like": "qwen2"})],
)
def test_the_exports_of_other_kinds(kind, options, tmp_path):
    tokenizer = trained(kind, **options)
    assert export(tokenizer, tmp_path / "t").warnings == []
    assert_own_ids("installed", tmp_path / "t", ["qwen2", "qwen3_5"], tokenizer)


def test_a_word_folder_gives_its_ids_or_fails_loudly(tmp_path):
    save(trained("word"), tmp_path / "t")
    answers = run_with("installed", _LOADS, [str(tmp_path / "t"), ["qwen2"], TEXTS])
    assert answers["qwen2 True"] == answers["qwen2 True True"] == own(trained("word"))
    assert isinstance(answers["qwen2 None"], str)


def test_a_checkpoint_opens_here_with_its_ids_and_no_note(tmp_path):
    save(trained("bpe"), tmp_path / "t")
    run_with("installed", _LOADS, [str(tmp_path / "t"), ["qwen2"], TEXTS])
    for name in ("t-qwen2-True", "t-qwen2-None"):
        assert (own(again := load(tmp_path / name)), again.notes) == (own(trained("bpe")), [])
