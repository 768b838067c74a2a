"""`prune`, `resize`, `adapt`, and what the release added to `extend`.

Which tokens a pruning keeps is left open.
"""

import shutil

import pytest

from tokenizer_core import load, prune, resize

from ..pins import EN, SENTENCE, TEST, ZH, lines_of
from .pins import CHECK, SENTENCES, assert_shaped

pytestmark = pytest.mark.slow

PRUNING = {
    "vocab_size_before": 900,
    "vocab_size": 500,
    "used": "<int>",
    "tokens_before": "<int>",
    "tokens": "<int>",
    "more_tokens": "<number>",
    "checks": {"<each>": CHECK},
    "notes": SENTENCES,
}


def save_model_for(tokenizer):
    """Write a tiny Llama beside a copy of the tokenizer, in `model`."""
    torch = pytest.importorskip("torch")
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=load(tokenizer).vocab_size,
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
    )
    torch.manual_seed(0)
    LlamaForCausalLM(config).save_pretrained(shutil.copytree(tokenizer, "model"))


def embeddings(folder):
    from safetensors.numpy import load_file

    return load_file(f"{folder}/model.safetensors")["model.embed_tokens.weight"].tolist()


def test_prune(cli, folders):
    found = cli(
        *("prune", folders / "qwen2", EN, "--keep", "500", "--test", TEST),
        *("--hidden-size", "64", "--untied", "--out", "p", "--json"),
    )
    costs = {"embeddings": {"width": 64, "tied": False}, "params_saved": 400 * 64 * 2}
    assert_shaped(found, PRUNING | costs)
    assert "more_tokens_elsewhere" in found
    base, pruned = load(folders / "qwen2"), load("p")
    assert pruned.get_vocab().keys() < base.get_vocab().keys()
    assert dict(pruned.special_tokens) == dict(base.special_tokens)
    assert pruned.decode(pruned.encode(SENTENCE).ids) == SENTENCE


def test_prune_in_the_library(folders):
    assert_shaped(prune(load(folders / "bpe"), lines_of(EN), 500, "p"), PRUNING)
    assert load("p").vocab_size == 500


def test_extend_with_english_of_ones_own(cli, folders):
    found = cli("extend", folders / "english", ZH, "--add=50", "--english", EN, "--out=e", "--json")
    unchanged = {"lines": len(lines_of(EN)), "rate": 0.0, "examples": []}
    assert_shaped(
        found, {"added": 50, "english_source": "yours", "changed": {"english": unchanged}}
    )
    assert (found["embeddings"], found["params_added"]) == (None, None)


def test_resize_moves_the_rows_of_a_stored_pruning(folders):
    save_model_for(folders / "qwen2")
    found = resize("model", folders / "pruned", "r")
    assert_shaped(found, {"rows_before": 900, "rows": 500, "added": 0, "removed": 400})
    base, pruned, old = load(folders / "qwen2"), load(folders / "pruned"), embeddings("model")
    assert embeddings("r") == [old[base.token_to_id(pruned.id_to_token(id_))] for id_ in range(500)]


def test_adapt_trains_the_rows_of_a_stored_extension(cli, folders):
    save_model_for(folders / "english")
    resize("model", load(folders / "extended"), "r")
    found = cli("adapt", "r", ZH, "--minutes", "0.005", "--test", TEST, "--out", "a", "--json")
    figures = dict.fromkeys(["base", "before", "after"], "<number>")
    shape = {
        "rows": 120,
        "device": "<str>",
        "tokens": "<int>",
        "interrupted": False,
        "curve": {"<each>": ["<number>", "<number>"]},
        "scored_characters": "<int>",
        "test": figures,
        "english": figures,
        "notes": SENTENCES,
    }
    assert_shaped(found, shape)
    assert embeddings("a")[:400] == embeddings("model")
    assert load("a").get_vocab() == load(folders / "extended").get_vocab()
