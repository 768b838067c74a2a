"""How much memory each trainer needs, and so how large a table it can be given."""

from collections.abc import Mapping, Sequence

from tokenizer_core.base.resources import MB, Resources
from tokenizer_core.corpus.sampling import SAMPLE_CHARACTERS, Sample
from tokenizer_core.tokenizer.pre_tokenizer import PreTokenizer
from tokenizer_core.training.counts import Counts
from tokenizer_core.training.options import NATIVE_ENGINE, default_vocab_size
from tokenizer_core.training.recipe import Recipe

# These take the place of a pre-tokenizer's own `training_bytes`.
_OTHER_ENGINE_BYTES = 170
_PARITY_BYTES = 300
_HELD_BYTES = 10
"""The bytes for each entry of a table that is only kept while another is trained on."""
_TOKEN_BYTES = 5_000
"""For each token asked for: the pairs that may become one, and the tokenizer itself."""
_MEASURING_BYTES = 300 * MB
"""What it takes at the least to measure one tokenizer and to estimate its quality."""
_ESTIMATE_BYTES = 75
"""For each character that the quality estimate learns from, at three tokens a character."""
_LARGEST_TABLE = 500_000_000
"""Positions are 32-bit numbers, and a character can take four."""


def table_limits(recipes: Sequence[Recipe], resources: Resources) -> dict[PreTokenizer, int]:
    """Kinds that read one table share one sample, so they are compared on equal terms."""
    costs = _costs(recipes)
    # The tables get a quarter at the least, since a small sample cannot fill a large vocabulary.
    spare = max(resources.spare - _vocabulary_bytes(recipes), resources.spare // 4)
    limits = {}
    for key, cost in costs.items():
        # This is what the other tables take for each byte that training on this one does.
        held = sum(_HELD_BYTES / each for other, each in costs.items() if other is not key)
        # Each further mix of the sources or languages is another copy of every table.
        held += (len({recipe.mix for recipe in recipes}) - 1) * sum(
            _HELD_BYTES / each for each in costs.values()
        )
        limits[key] = min(_LARGEST_TABLE, int(spare / cost / (1 + held)))
    return limits


def kinds_at_once(
    recipes: Sequence[Recipe], counts: Mapping[str, Counts], resources: Resources
) -> int:
    """Kinds train side by side where memory allows, and else one after another."""
    by_parity = any(recipe.parity for recipe in recipes)
    costs = _costs(recipes)
    needs = [0]
    for recipe in recipes:
        table = counts[recipe.label].tables[recipe.pre_tokenizer]
        size = table.total_size() if by_parity else table.size
        needs.append(costs.get(recipe.pre_tokenizer, 0) * size)
    learned = min(counts[recipes[0].label].characters, sample_within(resources).capacity)
    besides = max(_vocabulary_bytes(recipes), measuring_bytes(learned))
    return resources.at_once(max(needs) + besides)


def _costs(recipes: Sequence[Recipe]) -> dict[PreTokenizer, int]:
    """For each table that can grow large, the `training_bytes` of its hungriest reader."""
    costs: dict[PreTokenizer, int] = {}
    for recipe in recipes:
        key = recipe.pre_tokenizer
        if cost := key.training_bytes:
            if recipe.parity:
                cost = _PARITY_BYTES
            elif recipe.engine != NATIVE_ENGINE:
                cost = _OTHER_ENGINE_BYTES
            costs[key] = max(cost, costs.get(key, 0))
    return costs


def _vocabulary_bytes(recipes: Sequence[Recipe]) -> int:
    return _TOKEN_BYTES * max(recipe.vocab_size or default_vocab_size(None) for recipe in recipes)


def measuring_bytes(sample_characters: int) -> int:
    return max(_MEASURING_BYTES, _ESTIMATE_BYTES * sample_characters)


def sample_within(
    resources: Resources, most: int = SAMPLE_CHARACTERS, by_source: bool = False
) -> Sample:
    """An estimate gets half of the spare memory at the most."""
    return Sample(min(most, resources.spare // (2 * _ESTIMATE_BYTES)), by_source)
