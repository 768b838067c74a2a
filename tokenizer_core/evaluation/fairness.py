"""Fairness across languages: how many tokens each one needs for the same text."""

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
from tokenizer_core.formats.loader import distinct, load_each
from tokenizer_core.tokenizer.tokenizer import Tokenizer

MOSTLY_LOST = 0.5
"""A language is flagged if a tokenizer loses more than this share of its characters."""
_STEP = "parallel text"


def languages(
    tokenizers: Any,
    parallel: str | os.PathLike[str],
    *,
    reference: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Measure how many tokens each language needs for the same text.

    Args:
        tokenizers: Anything that `evaluate` takes as its tokenizers.
        parallel: A table with a column for each language, or a folder of line-aligned files.
        reference: The language that the others are compared with. The default is English, or else
            the first language.
        progress: Called with a step, a stage and sometimes a fraction.

    Returns:
        A dict with the `reference`, the `lines` that were measured, `lines_left_out`, and a row for
        each of the `tokenizers`. A row has its `gini`, and under `languages` the metrics and the
        `premium` of each language: its tokens divided by those of the reference.

    >>> from pathlib import Path
    >>> _ = Path("parallel.csv").write_text("en,zh\\nHi,你好\\n", "utf-8")
    >>> (row,) = languages([train(["Hi"], "byte")], "parallel.csv")["tokenizers"]
    >>> {each["language"]: each["premium"] for each in row["languages"]}
    {'en': 1.0, 'zh': 3.0}
    """
    text = read_parallel(list_files([Path(parallel).expanduser()]))
    result = on_parallel(load_each(tokenizers), text, reference, progress)
    progress(_STEP, Stage.DONE)
    return result


def on_parallel(
    tokenizers: Sequence[Tokenizer],
    parallel: ParallelText,
    reference: str | None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """The same as `languages`, for a parallel text that has been read already."""
    reference = reference_of(list(parallel), reference)
    lines = fair_lines(tokenizers, parallel)
    names = distinct([tokenizer.name for tokenizer in tokenizers])
    rows = []
    for name, own in zip(names, per_language(tokenizers, lines, progress), strict=True):
        lost = [row["language"] for row in own if row["mostly_lost"]]
        rows.append(
            {
                "name": name,
                "gini": gini([row["tokens"] for row in own]),
                "mostly_lost": lost,
                "languages": _with_premiums(own, reference),
            }
        )
    used = len(lines[reference])
    return {
        "reference": reference,
        "lines": used,
        "lines_left_out": len(parallel[reference]) - used,
        "tokenizers": rows,
    }


def with_reference(found: dict[str, Any], reference: str) -> dict[str, Any]:
    """A result of `on_parallel`, with its premiums against another of its languages."""
    rows = [
        row | {"languages": _with_premiums(row["languages"], reference)}
        for row in found["tokenizers"]
    ]
    return found | {"reference": reference, "tokenizers": rows}


def _with_premiums(rows: list[dict[str, Any]], reference: str) -> list[dict[str, Any]]:
    base = next(row["tokens"] for row in rows if row["language"] == reference)
    return [row | {"premium": row["tokens"] / base if base else None} for row in rows]


def reference_of(names: Sequence[str], asked: str | None = None) -> str:
    """Find `asked` among `names`, by any of its names. The default is English, or the first."""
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


def per_language(
    tokenizers: Sequence[Tokenizer], texts: Mapping[str, Sequence[str]], progress: Progress = silent
) -> list[list[dict[str, Any]]]:
    """For each tokenizer, a row of metrics for each language."""
    rows: list[list[dict[str, Any]]] = [[] for _ in tokenizers]
    for done, (language, documents) in enumerate(texts.items()):
        progress(_STEP, Stage.MEASURING, done / len(texts))
        for index, measured in enumerate(measure_all(tokenizers, documents)):
            is_lost = (measured.metrics.lost_rate or 0) > MOSTLY_LOST
            rows[index].append(
                {"language": language, **storage.to_plain(measured.metrics), "mostly_lost": is_lost}
            )
    return rows


def gini(totals: Sequence[int]) -> float | None:
    """The Gini coefficient of the languages' token totals. It is 0 when all are equal."""
    ordered = np.sort(np.array(totals, float))
    if not ordered.sum():
        return None
    ranks = np.arange(1, len(ordered) + 1)
    return float((2 * ranks - len(ordered) - 1) @ ordered / (len(ordered) * ordered.sum()))


def tokens_for_corpus(rows: Sequence[Mapping[str, Any]], sizes: Mapping[str, int]) -> float | None:
    """Estimate a corpus's tokens from one tokenizer's rows of `per_language`.

    `sizes` has the characters of each language. The result is None if a language is mostly lost.
    """
    if not rows or any(row["mostly_lost"] or not row["chars_per_token"] for row in rows):
        return None
    return sum(sizes.get(row["language"], 0) / row["chars_per_token"] for row in rows)


def shared_tokens(tokenizer: Tokenizer, first: Sequence[str], second: Sequence[str]) -> list[str]:
    """The tokens with letters that both texts use, decoded, and the most frequent first."""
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
