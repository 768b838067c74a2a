"""The options for measuring tokenizers and for the model that they cost, and the tables."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tokenizer_app.cli.corpus_options import TEST
from tokenizer_app.cli.options import REPORT, Group, Option, given, integer, names
from tokenizer_app.cli.paths import input_path
from tokenizer_app.cli.terminal import note, print_json, print_paragraph, print_table, warn
from tokenizer_app.view.figures import (
    COST_FIELDS,
    FIGURES,
    LEADING_FIELDS,
    METRIC_FIELDS,
    Row,
    format_figure,
)
from tokenizer_core.base.errors import InputError, check_choice
from tokenizer_core.evaluation.cost import PRESETS, EmbeddingMatrix, Model, embedding_matrix_of
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.recipe import DEFAULT_KINDS, KINDS

if TYPE_CHECKING:
    from tokenizer_core.evaluation.comparison import Comparison

GOLD = Option("--gold FILE", "for word F1: a sentence a line, spaces between words", input_path)
TRAIN_AND_MEASURE = [
    Option("--kinds A,B", f"of {', '.join(KINDS)} (default {','.join(DEFAULT_KINDS)})", names),
    TEST,
    Option("--test-field F", "its text field (default: as --text-field)", action="append"),
    REPORT,
]

_DEFAULT = next(name for name, preset in PRESETS.items() if preset == Model())
_MODELS = f"{', '.join(PRESETS)}; the options below change it"
_SHAPE = (
    Option("--untied", "a separate output layer", dest="tied", const=False),
    Option("--tied", "the output layer shares the embeddings"),
    Option("--hidden-size D", "its width", integer),
)
MODEL = Group(
    "the model, for costs",
    Option("--model M", _MODELS, default=_DEFAULT),
    *_SHAPE,
    Option("--layers N", "its depth", integer),
    Option("--layer-size N", "a layer's parameters over the width squared", float),
    Option("--context N", "its context, in tokens", integer),
)
EMBEDDINGS = Group(
    "the model, for costs (default: as the config.json beside TOKENIZER says)",
    Option("--model M", _MODELS),
    *_SHAPE,
)


def check_test_fields(arguments: Namespace) -> None:
    if arguments.test_field and not arguments.test:
        raise InputError(
            "--test-field names a field of the --test file, and there is none. Give --test FILE, "
            "or name the corpus's field with --text-field."
        )


def chosen_model(arguments: Namespace) -> Model:
    name = arguments.model or _DEFAULT
    check_choice("model", name, PRESETS)
    return replace(PRESETS[name], **given(arguments, Model))


def chosen_embeddings(arguments: Namespace, base: Tokenizer) -> EmbeddingMatrix | None:
    """The model's embedding matrix, from the options or else from the base's config.json.

    With neither, the result is None, since no width is assumed.
    """
    model = chosen_model(arguments)
    own = embedding_matrix_of(base)
    if own and not arguments.model:
        tied = own.tied if arguments.tied is None else arguments.tied
        return EmbeddingMatrix(arguments.hidden_size or own.width, tied, own.dtype)
    if arguments.model or arguments.hidden_size:
        return EmbeddingMatrix(model.hidden_size, model.tied, own.dtype if own else None)
    if arguments.tied is not None:
        raise InputError(
            "{option} does nothing without the model's width, and no config.json came with this "
            "tokenizer. Give --hidden-size or --model too.",
            option="--tied" if arguments.tied else "--untied",
        )
    return None


def ask_for_missing_width(embeddings: EmbeddingMatrix | None) -> None:
    """Call this after the work, so that a refused command prints only its error."""
    if embeddings is None:
        note(
            "No config.json came with this tokenizer, so its parameters are not counted. Give its "
            "model's --hidden-size, and --untied if that has a separate output layer."
        )


def print_comparison(comparison: Comparison, as_json: bool) -> None:
    rows = comparison.rows
    if as_json:
        advice = {key: getattr(comparison, key) for key in ("pick", "best", "findings", "warnings")}
        print_json({"tokenizers": rows, **advice})
    else:
        for finding in comparison.findings:
            print_paragraph(finding)
        table = [["", *(row["name"] + (" (lossy)" if row["lost_rate"] else "") for row in rows)]]
        for field in dict.fromkeys([*LEADING_FIELDS, *METRIC_FIELDS, *COST_FIELDS]):
            table.append([str(FIGURES[field].label), *(format_figure(field, row) for row in rows)])
        print_table(table)
        print_by_source(rows)
        if "languages" in rows[0] and not _are_the_sources(rows[0]):
            headings = ["Characters per token", *(row["name"] for row in rows)]
            print_table([headings, *language_rows(rows, "chars_per_token")])
    warn(comparison.warnings)


def print_by_source(rows: Sequence[Row], as_columns: bool = True) -> None:
    """Characters per token on each source. The tokenizers are the columns, or else the lines."""
    if not (rows and "sources" in rows[0]):
        return
    table = [["Characters per token", *(row["name"] for row in rows)]]
    for cells in zip(*(row["sources"] for row in rows), strict=True):
        name = f"{cells[0]['name']} ({cells[0]['share']:.0%})"
        table.append([name, *(format_figure("chars_per_token", cell) for cell in cells)])
    print_table(table if as_columns else list(zip(*table, strict=True)))


def _are_the_sources(row: Row) -> bool:
    """Whether each language is a source, so that their table would repeat that of the sources."""
    sources = {each["name"] for each in row.get("sources", ())}
    return sources == {each["language"] for each in row["languages"]}


def language_rows(tokenizers: Sequence[Row], field: str) -> Iterator[list[str]]:
    """Each language's name, and its figure `field` under each tokenizer."""
    for cells in zip(*(row["languages"] for row in tokenizers), strict=True):
        figures = ["lost" if cell["mostly_lost"] else format_figure(field, cell) for cell in cells]
        yield [cells[0]["language"], *figures]
