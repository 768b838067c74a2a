"""How much memory each trainer needs, and so how large a table it can be given."""

from collections.abc import Collection

from tokenizer_core.base.resources import MB, Resources
from tokenizer_core.corpus.sampling import EXCERPT_CHARACTERS, Excerpt
from tokenizer_core.training.counts import Counts, Unit
from tokenizer_core.training.recipe import NATIVE_ENGINE, TrainOptions, default_vocab_size

# Bytes at a trainer's peak for each character and chunk of its table, on the text that costs most:
# all Han, and never repeating. `benchmarks/scale.py budget` checks these figures.
_BYTES_EACH = {
    Unit.CHUNKS: 32,
    Unit.WORDS_AS_CHUNKS: 32,
    Unit.SPACED: 40,
    Unit.PATTERN: 85,
    Unit.FAMILY: 85,
    Unit.WORDS: 90,
}
_OTHER_ENGINE_BYTES = 170
_PARITY_BYTES = 300
_HELD_BYTES = 10
"""The same, for a table that is only kept while another is trained on."""
_TOKEN_BYTES = 5_000
"""For each token asked for: the pairs that may become one, and the tokenizer itself."""
_MEASURING_BYTES = 300 * MB
"""What it takes at the least to measure one tokenizer and to estimate its quality."""
_ESTIMATE_BYTES = 75
"""For each character of the excerpt, where that is three tokens."""
_LARGEST_TABLE = 500_000_000
"""Positions are 32-bit numbers, and a character can take four."""


def _bytes_each(unit: Unit, options: TrainOptions) -> int:
    if options.parity:
        return _PARITY_BYTES
    if options.engine != NATIVE_ENGINE and unit in (Unit.CHUNKS, Unit.WORDS_AS_CHUNKS):
        return _OTHER_ENGINE_BYTES
    return _BYTES_EACH[unit]


def _vocabulary_bytes(options: TrainOptions) -> int:
    return _TOKEN_BYTES * (options.vocab_size or default_vocab_size(None))


def table_limits(
    units: Collection[Unit], options: TrainOptions, resources: Resources
) -> dict[Unit, int]:
    """Kinds that read one table share one sample, so they are compared on equal terms."""
    costs = {unit: _bytes_each(unit, options) for unit in units}
    # The tables get a quarter at the least, since a small sample cannot fill a large vocabulary.
    spare = max(resources.spare - _vocabulary_bytes(options), resources.spare // 4)
    limits = {}
    for unit, cost in costs.items():
        # This is what the other tables take for each byte that training on this one does.
        held = sum(_HELD_BYTES / each for other, each in costs.items() if other is not unit)
        limits[unit] = min(_LARGEST_TABLE, int(spare / cost / (1 + held)))
    return limits


def kinds_at_once(counts: Counts, options: TrainOptions, resources: Resources) -> int:
    """Kinds train side by side where memory allows, and else one after another."""
    needs = (
        _bytes_each(unit, options) * (table.total_size() if options.parity else table.size)
        for unit, table in counts.tables.items()
        if unit in _BYTES_EACH
    )
    learned = min(counts.characters, excerpt_within(resources).capacity)
    besides = max(_vocabulary_bytes(options), measuring_bytes(learned))
    return resources.at_once(max(needs, default=0) + besides)


def measuring_bytes(excerpt_characters: int) -> int:
    return max(_MEASURING_BYTES, _ESTIMATE_BYTES * excerpt_characters)


def excerpt_within(resources: Resources, most: int = EXCERPT_CHARACTERS) -> Excerpt:
    """An estimate gets half of the spare memory at the most."""
    return Excerpt(min(most, resources.spare // (2 * _ESTIMATE_BYTES)))
