"""What each language pays for the same text."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, check_choice
from tokenizer_core.base.progress import Progress, Stage, silent
from tokenizer_core.corpus.files import list_files
from tokenizer_core.corpus.languages import matched
from tokenizer_core.corpus.parallel_text import ParallelText, complete_lines, read_parallel
from tokenizer_core.evaluation.metrics import measure_all
from tokenizer_core.evaluation.ranking import distinct
from tokenizer_core.tokenizer.tokenizer import Tokenizer

MOSTLY_LOST = 0.5
_STEP = "parallel text"


def languages(
    tokenizers: Sequence[Tokenizer],
    parallel: str | os.PathLike[str],
    *,
    reference: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Each language's tokens on a parallel text, against those of `reference` or English."""
    text = read_parallel(list_files([Path(parallel).expanduser()]))
    result = on_parallel(tokenizers, text, reference, progress)
    progress(_STEP, Stage.DONE)
    return result


def reference_of(names: Sequence[str], asked: str | None = None) -> str:
    """The one that was asked for, by any of its names. Otherwise English, or else the first."""
    found = matched([asked or "en"], names).get(asked or "en")
    if asked is not None and not found:
        check_choice("reference", asked, names)
    return found or names[0]


def fair_lines(tokenizers: Sequence[Tokenizer], parallel: ParallelText) -> ParallelText:
    """The lines that all languages have, and that none of the tokenizers was trained on."""
    steered = frozenset(
        hash_ for each in tokenizers if each.provenance for hash_ in each.provenance.steered
    )
    lines = complete_lines(parallel, steered)
    if not next(iter(lines.values())):
        raise InputError(
            "No line of the parallel text can be used: each lacks a language, or steered the "
            "training of one of these tokenizers. Measure on other lines."
        )
    return lines


def on_parallel(
    tokenizers: Sequence[Tokenizer],
    parallel: ParallelText,
    reference: str | None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """What `languages` gives, for a parallel text that has been read."""
    reference = reference_of(list(parallel), reference)
    lines = fair_lines(tokenizers, parallel)
    names = distinct([tokenizer.name for tokenizer in tokenizers])
    rows = []
    for name, each in zip(names, per_language(tokenizers, lines, progress), strict=True):
        base = next(row["tokens"] for row in each if row["language"] == reference)
        with_premium = [row | {"premium": row["tokens"] / base if base else None} for row in each]
        lost = [row["language"] for row in each if row["mostly_lost"]]
        rows.append(
            {
                "name": name,
                "gini": gini([row["tokens"] for row in each]),
                "mostly_lost": lost,
                "languages": with_premium,
            }
        )
    used = len(lines[reference])
    return {
        "reference": reference,
        "lines": used,
        "lines_left_out": len(parallel[reference]) - used,
        "tokenizers": rows,
    }


def per_language(
    tokenizers: Sequence[Tokenizer], texts: Mapping[str, Sequence[str]], progress: Progress = silent
) -> list[list[dict[str, Any]]]:
    """For each tokenizer, a row of metrics for each language."""
    rows: list[list[dict[str, Any]]] = [[] for _ in tokenizers]
    for done, (language, documents) in enumerate(texts.items()):
        progress(_STEP, Stage.MEASURING, done / len(texts))
        for place, measured in enumerate(measure_all(tokenizers, documents)):
            flag = (measured.metrics.lost_rate or 0) > MOSTLY_LOST
            rows[place].append(
                {"language": language, **storage.to_plain(measured.metrics), "mostly_lost": flag}
            )
    return rows


def tokens_for_corpus(rows: Sequence[Mapping[str, Any]], sizes: Mapping[str, int]) -> float | None:
    """From a row of `per_language` and the characters of each language. None if text is lost."""
    if not rows or any(row["mostly_lost"] or not row["chars_per_token"] for row in rows):
        return None
    return sum(sizes.get(row["language"], 0) / row["chars_per_token"] for row in rows)


def gini(totals: Sequence[int]) -> float | None:
    """0 when all pay alike; half the mean difference between two languages, over the mean."""
    ordered = np.sort(np.array(totals, float))
    if not ordered.sum():
        return None
    ranks = np.arange(1, len(ordered) + 1)
    return float((2 * ranks - len(ordered) - 1) @ ordered / (len(ordered) * ordered.sum()))


def shared_tokens(tokenizer: Tokenizer, first: Sequence[str], second: Sequence[str]) -> list[str]:
    """The texts of the tokens with letters that both use, those that both use most first."""
    counts = [
        np.bincount(tokenizer.flat_ids(texts), minlength=tokenizer.vocab_size)
        for texts in (first, second)
    ]
    both = np.minimum(*counts)
    ids = np.argsort(-both, kind="stable")[: np.count_nonzero(both)].tolist()
    specials = set(tokenizer.special_tokens.values())
    return [
        text
        for id_ in ids
        if any(map(str.isalpha, text := tokenizer.decode([id_]))) and text not in specials
    ]
