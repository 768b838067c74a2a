"""Measuring tokenizers side by side: the options, and the tables of figures."""

from argparse import Namespace

from tokenizer_app.cli.options import Option, names
from tokenizer_app.cli.paths import input_path, report_path
from tokenizer_app.cli.shared.languages import language_rows
from tokenizer_app.cli.shared.reading import TEST
from tokenizer_app.cli.terminal import print_json, print_paragraph, print_table, warn
from tokenizer_app.view.figures import (
    COST_FIELDS,
    FIGURES,
    LEADING_FIELDS,
    METRIC_FIELDS,
    format_figure,
)
from tokenizer_core.analysis.comparison import Comparison
from tokenizer_core.base.errors import InputError
from tokenizer_core.training.kinds import DEFAULT_KINDS, KINDS

GOLD = Option("--gold FILE", "for word F1: a sentence a line, spaces between words", input_path)
TRAIN_AND_MEASURE = [
    Option("--kinds A,B", f"of {', '.join(KINDS)} (default {','.join(DEFAULT_KINDS)})", names),
    TEST,
    Option("--test-field F", "its text field (default: as --text-field)", action="append"),
    Option("--report F.html", "also write a report that opens offline", report_path),
]


def check_test_fields(arguments: Namespace) -> None:
    if arguments.test_field and not arguments.test:
        raise InputError(
            "--test-field names a field of the --test file, and there is none. Give --test FILE, "
            "or name the corpus's field with --text-field."
        )


def print_comparison(comparison: Comparison, as_json: bool) -> None:
    rows = comparison.rows
    if as_json:
        said = {key: getattr(comparison, key) for key in ("best", "findings", "warnings")}
        print_json({"tokenizers": rows, **said})
    else:
        for finding in comparison.findings:
            print_paragraph(finding)
        table = [["", *(row["name"] + (" (lossy)" if row["lost_rate"] else "") for row in rows)]]
        for field in dict.fromkeys([*LEADING_FIELDS, *METRIC_FIELDS, *COST_FIELDS]):
            table.append([str(FIGURES[field].label), *(format_figure(field, row) for row in rows)])
        print_table(table)
        if "languages" in rows[0]:
            headings = ["Characters per token", *(row["name"] for row in rows)]
            print_table([headings, *language_rows(rows, "chars_per_token")])
    warn(comparison.warnings)
