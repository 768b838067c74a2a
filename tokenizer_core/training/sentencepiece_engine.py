"""Training with the sentencepiece library, in a child process, since it aborts on bad input."""

import math
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from tokenizer_core.base.processes import ask_child
from tokenizer_core.tokenizer.pretoken_counts import PretokenCounts
from tokenizer_core.training.plan import BpePieces, UnigramPieces, VocabularyPlan
from tokenizer_core.training.privacy import without_memorised

# The trainer's table cannot hold the first four, and it silently skips a line with the last.
_SWAPPED = " \t\r\n▅"
_LOSSLESS = {
    "input_format": "tsv",
    "normalization_rule_name": "identity",
    "add_dummy_prefix": False,
    "remove_extra_whitespaces": False,
    "character_coverage": 1.0,
    "hard_vocab_limit": False,
    "shuffle_input_sentence": False,
    # Pre-tokens already keep these apart.
    "split_by_unicode_script": False,
    "split_by_number": False,
    "bos_id": -1,
    "eos_id": -1,
    "minloglevel": 2,
    # Unigram's sums depend on the number of threads, so it must not follow the cores.
    "num_threads": 4,
}


def bpe(table: PretokenCounts, plans: Sequence[VocabularyPlan]) -> Iterator[BpePieces]:
    for plan in plans:
        alphabet = plan.alphabet(table.characters, _pair_counts(table))
        pieces = _train("bpe", table, alphabet, plan)
        yield BpePieces([*alphabet, *(piece for piece in pieces if len(piece) > 1)])


def unigram(table: PretokenCounts, plans: Sequence[VocabularyPlan]) -> Iterator[UnigramPieces]:
    counts = table.characters
    total = sum(counts.values())
    for plan in plans:
        alphabet = plan.alphabet(counts, _pair_counts(table))
        alone = {char: math.log(counts[char] / total) for char in alphabet if char in counts}
        yield UnigramPieces(alone | _train("unigram", table, alphabet, plan))


def _pair_counts(table: PretokenCounts) -> list[int]:
    """The trainer does not tell what its merges save; the counts of adjacent pairs come close."""
    inside = np.ones(len(table.points), bool)
    inside[table.starts[1:] - 1] = False
    left = np.flatnonzero(inside)
    keys = table.points[left].astype(np.int64) << 21 | table.points[left + 1]
    weights = np.repeat(table.counts, np.diff(table.starts))[left]
    totals = np.bincount(np.unique(keys, return_inverse=True)[1], weights)
    return np.sort(totals.astype(np.int64))[::-1].tolist()


def _train(
    model: str, table: PretokenCounts, alphabet: list[str], plan: VocabularyPlan
) -> dict[str, float]:
    characters = table.characters
    kept = set(alphabet)
    spare = (
        chr(point) for point in range(sys.maxunicode - 2, 0, -1) if chr(point) not in characters
    )
    swap = dict(zip(_SWAPPED, spare, strict=False))
    # A character that has no slot ends its pre-token: no piece may hold it.
    mapping = str.maketrans({**swap, **{char: "\0" for char in characters if char not in kept}})
    pretokens: Counter[str] = Counter()
    for pretoken, count in table.in_order():
        for part in filter(None, pretoken.translate(mapping).split("\0")):
            pretokens[part] += count
    longer = min(plan.slots - len(alphabet), sum(len(pretoken) ** 2 - 1 for pretoken in pretokens))
    if not longer or plan.options.max_token_length == 1:
        return {}
    rows = "".join(f"{pretoken}\t{count}\n" for pretoken, count in _rows(pretokens, model))
    back = str.maketrans({new: old for old, new in swap.items()})
    present = len(set("".join(pretokens)))
    scores: dict[str, float] = {}

    def learn(wanted: int) -> list[str]:
        size = present + wanted + 3  # The 3 are <unk> and what _rows adds.
        arguments = {
            **_LOSSLESS,
            "model_type": model,
            "vocab_size": size,
            "seed_sentencepiece_size": min(4 * size, 5_000_000),
            "max_sentencepiece_length": plan.options.max_token_length,
        }
        scores.clear()
        for piece, score in ask_child(f"{__package__}.sentencepiece_child", [rows, arguments]):
            if "▁" not in piece:
                scores[piece.translate(back)] = score
        return [piece for piece in scores if len(piece) > 1][:wanted]

    joined = without_memorised(learn, longer, [table], str)
    if (least := plan.options.min_frequency) > 1:
        seen = table.occurrences(joined)
        joined = [piece for piece in joined if seen[piece] >= least]
    single = [piece for piece in scores if len(piece) == 1]
    return {piece: scores[piece] for piece in (*single, *joined)}


def _rows(pretokens: Counter[str], model: str) -> list[tuple[str, int]]:
    """Unigram seeds a pre-token only if it also occurs with something after it.

    Without these rows, whole English words are missing, at a cost of a fifth more tokens.
    """
    first = next(iter(pretokens))[0]
    again = [(f"{pretoken} {first}", 1) for pretoken, n in pretokens.items() if n > 1]
    return [*pretokens.items(), *(again if model == "unigram" else ())]
