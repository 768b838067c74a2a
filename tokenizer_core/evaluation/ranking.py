"""The table of a comparison, and which of its tokenizers the evidence can tell apart.

Every sentence, star and list that names a winner asks this module. docs/choosing.md has the rules.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenizer_core.base import storage
from tokenizer_core.evaluation import statistics
from tokenizer_core.evaluation.cost import Model, costs, flops_per_token
from tokenizer_core.evaluation.metrics import Measurement, Metrics
from tokenizer_core.training.recipe import KINDS

MARGIN = 0.005
"""A smaller gap is a tie, since training on another sample moves a figure by up to 0.3%."""
ENOUGH_CHARACTERS = 2_000_000
"""A quality estimate that learned from fewer characters ranks tokenizers poorly."""
SMALL_TEST_CHARACTERS = 2_000
COMPUTE_EXPONENT = 0.1
"""For the same compute, a dearer tokenizer's model sees less text, and its loss rises by this
power of the price. benchmarks/advice.py fits it."""
LIKE_SIZES = 1.5
"""Quality is compared only within this factor of size. The estimate learns from far less text
than a real model does, so it would always favour the smaller vocabulary."""
TOLERATED_LOSS = 0.001
"""The share of the text that a kind with no fallback may lose, and still be picked."""
_WHOLE_UNITS = ("char", "word", "byte", "wordlevel")


@dataclass(frozen=True)
class MeasuredTokenizer:
    """One tokenizer in a comparison."""

    name: str
    kind: str
    vocab_size: int
    measurement: Measurement
    word_guided: bool = False

    @property
    def metrics(self) -> Metrics:
        return self.measurement.metrics


Entries = Sequence[MeasuredTokenizer]


def rows_of(entries: Entries, model: Model) -> list[dict[str, Any]]:
    """The table, as `--json` and the downloads give it."""
    by_character = [e.metrics.chars_per_token or 1 for e in entries if _is_by_character(e.kind)]
    baseline = max(by_character, default=1.0)
    scored = estimated(entries)
    least = min((compute_of(entry, model).value for entry in scored), default=0)
    return [
        {"name": entry.name, "kind": entry.kind, "vocab_size": entry.vocab_size}
        | storage.to_plain(entry.metrics)
        | costs(model, entry.vocab_size, entry.metrics.chars_per_token, baseline)
        | {"bits_at_equal_compute": _at_equal_compute(entry, model, least)}
        | _source_rows(entry.measurement)
        for entry in entries
    ]


def _source_rows(measurement: Measurement) -> dict[str, Any]:
    rows = [
        {"name": each.name, "share": each.share, "characters": each.characters}
        | storage.to_plain(each.metrics)
        for each in measurement.sources
    ]
    return {"sources": rows} if rows else {}


def _is_by_character(kind: str) -> bool:
    return kind in KINDS and KINDS[kind].learns and not KINDS[kind].joins


def best(entries: Entries, model: Model) -> dict[str, list[str]]:
    """For each figure, the names of those that tie for the best; none if the text is too small."""
    found = {
        "quality": best_quality(entries, model),
        "compression": fewest_tokens(entries),
        "compute": least_compute(entries, model),
    }
    return {figure: [entry.name for entry in some] for figure, some in found.items()}


def best_quality(entries: Entries, model: Model) -> list[MeasuredTokenizer]:
    """Those that should give the best model for the same compute, the very best first."""
    return leaders(quality_scores(entries, model))


def quality_scores(entries: Entries, model: Model) -> "list[Score]":
    """The bits per byte at equal compute, of those that can be compared in it.

    They are near the cheapest in size. The estimate flatters characters and words, so those take
    part only if no subword tokenizer is as cheap.
    """
    cheapest = min(_rankable(entries), key=lambda e: compute_of(e, model).value, default=None)
    scored = estimated(entries)
    is_pending = any(
        e.metrics.round_trip_rate == 1 and e not in scored for e in contenders(entries)
    )
    if cheapest is None or cheapest not in scored or is_pending or not can_rank_quality(entries):
        return []
    if cheapest.kind not in _WHOLE_UNITS:
        scored = [entry for entry in scored if entry.kind not in _WHOLE_UNITS]
    size = cheapest.vocab_size
    alike = [e for e in scored if size / LIKE_SIZES <= e.vocab_size <= size * LIKE_SIZES]
    if len(alike) == 1 < len(scored):
        return []
    least = compute_of(cheapest, model).value
    return [_score(e, _at_equal_compute(e, model, least) or 0, e.measurement.bits) for e in alike]


def _at_equal_compute(entry: MeasuredTokenizer, model: Model, least: float) -> float | None:
    if (bits := entry.metrics.bits_per_byte) is None:
        return None
    return float(bits * (compute_of(entry, model).value / least) ** COMPUTE_EXPONENT)


def fewest_tokens(entries: Entries) -> list[MeasuredTokenizer]:
    return leaders([*map(compression_of, _rankable(entries))])


def least_compute(entries: Entries, model: Model) -> list[MeasuredTokenizer]:
    return leaders([compute_of(entry, model) for entry in _rankable(entries)])


@dataclass(frozen=True)
class Score:
    """A figure for which lower is better, with its share from each block of the test text."""

    entry: MeasuredTokenizer
    value: float
    parts: NDArray[np.float64]

    def beats(self, other: "Score") -> bool:
        """Whether it is lower by more than the margin, and by more than chance."""
        return self.value < (1 - MARGIN) * other.value and statistics.is_lower(
            self.parts, other.parts
        )


def leaders(scores: Sequence[Score]) -> list[MeasuredTokenizer]:
    """The tokenizer with the lowest score, followed by those that it does not clearly beat."""
    ranked = sorted(scores, key=lambda score: score.value)
    return [score.entry for score in ranked if not ranked[0].beats(score)]


def compression_of(entry: MeasuredTokenizer) -> Score:
    """The score in tokens per character."""
    return _score(entry, 1 / (entry.metrics.chars_per_token or 1), entry.measurement.tokens)


def compute_of(entry: MeasuredTokenizer, model: Model) -> Score:
    """The score in FLOPs per character."""
    flops = flops_per_token(model, entry.vocab_size) * compression_of(entry).value
    return _score(entry, flops, entry.measurement.tokens)


def _score(entry: MeasuredTokenizer, value: float, parts: Sequence[float]) -> Score:
    return Score(entry, value, np.array(parts, np.float64) * (value / (sum(parts) or 1)))


def contenders(entries: Entries) -> list[MeasuredTokenizer]:
    """The tokenizers that may win.

    One that rewrites text may only if all the rest do too, and one that loses text may not. But a
    kind with no fallback is allowed a tiny loss, if its only exact rivals never join characters.
    """
    kept = [entry for entry in entries if keeps_enough(entry)]
    exact = [e for e in kept if e.metrics.round_trip_rate == 1 and not e.metrics.lost_rate]
    if not exact:
        return kept
    if any(entry.kind not in KINDS or KINDS[entry.kind].joins for entry in exact):
        return exact
    return [entry for entry in kept if entry in exact or _is_lossy_by_nature(entry.kind)]


def keeps_enough(entry: MeasuredTokenizer) -> bool:
    tolerated = TOLERATED_LOSS if _is_lossy_by_nature(entry.kind) else 0
    return bool(entry.metrics.tokens) and (entry.metrics.lost_rate or 0) <= tolerated


def _is_lossy_by_nature(kind: str) -> bool:
    return kind in KINDS and "fallback" in KINDS[kind].always


def _rankable(entries: Entries) -> list[MeasuredTokenizer]:
    return [entry for entry in contenders(entries) if not is_too_small(entry.measurement)]


def is_too_small(test: Measurement) -> bool:
    return len(test.tokens) < statistics.FEWEST_BLOCKS or (
        sum(test.characters) < SMALL_TEST_CHARACTERS
    )


def estimated(entries: Entries) -> list[MeasuredTokenizer]:
    return [entry for entry in entries if entry.metrics.bits_per_byte is not None]


def can_rank_quality(entries: Entries) -> bool:
    if not (scored := estimated(entries)) or not are_alike(scored):
        return False
    test = scored[0].measurement
    is_long = sum(test.characters) >= SMALL_TEST_CHARACTERS
    return (
        is_long
        and len(test.bits) >= statistics.FEWEST_BLOCKS
        and not is_rough(scored[0].metrics.bits_per_byte_characters)
    )


def are_alike(entries: Entries) -> bool:
    """Whether the quality estimates learned from the same amount of text, which memory limits."""
    learned = {entry.metrics.bits_per_byte_characters for entry in estimated(entries)}
    return len(learned) < 2 and None not in learned


def is_rough(learned_characters: int | None) -> bool:
    """Whether a quality estimate learned from too little text, or from an unknown amount."""
    return (learned_characters or 0) < ENOUGH_CHARACTERS
