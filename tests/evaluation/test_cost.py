import pytest

from support import SAMPLES
from tokenizer_core import Model
from tokenizer_core.evaluation.cost import PRESETS, body_params, costs, embedding_params


def test_150_000_more_tokens_at_width_768():
    assert embedding_params(Model(), 250_000) - embedding_params(Model(), 100_000) == 115_200_000


@pytest.mark.parametrize(
    ("name", "vocab_size", "published"),
    [
        ("bert-base", 30_522, 109.5e6),
        ("gpt2", 50_257, 124.4e6),
        ("llama-1b", 128_256, 1235.8e6),
        ("llama-7b", 32_000, 6738.4e6),
        ("qwen3-1.7b", 151_936, 1720.6e6),
        ("qwen3-8b", 151_936, 8190.7e6),
    ],
)
def test_presets_add_up_to_the_published_sizes(name, vocab_size, published):
    total = body_params(PRESETS[name]) + embedding_params(PRESETS[name], vocab_size)
    assert total == pytest.approx(published, rel=0.011)


def test_a_case_worked_by_hand():
    model = Model(hidden_size=10, layers=2, context=100, tied=False)  # A body of 2,400.
    assert costs(model, 80, 2.0) == {
        "embedding_params": 1600,
        "embedding_share": 0.4,
        "context_characters": 200,
        "attention_cost": 0.25,
        "flops_per_character": (6 * (2400 + 800) + 12 * 2 * 10 * 100) / 2,
    }
    assert costs(model, 80, None)["flops_per_character"] is None


def test_a_presets_layer_size_is_named_once_other_numbers_are_typed(toklab):
    options = ["compare", SAMPLES, "--kinds=char,bpe", "--model=llama-1b", "--layers=8"]
    assert "width 2,048 (layer size 14.5)" in toklab(*options)
    assert "layer size" not in toklab(*options, "--layer-size=12")
