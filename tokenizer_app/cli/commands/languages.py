"""toklab languages: what each language pays for the same text."""

from argparse import Namespace

from tokenizer_app.cli.metric_options import language_rows
from tokenizer_app.cli.options import JSON, PATTERN, TOKENIZERS, Option
from tokenizer_app.cli.paths import input_path
from tokenizer_app.cli.terminal import note, print_json, print_line, print_table
from tokenizer_app.cli.tokenizer_options import open_tokenizers
from tokenizer_core import languages

_PARALLEL = Option(
    "--parallel FILE",
    "a table with a column a language, or a folder of line-aligned files",
    input_path,
    required=True,
)
_REFERENCE = Option("--reference L", "the language that premiums are against (default English)")
OPTIONS = [TOKENIZERS, _PARALLEL, _REFERENCE, PATTERN, JSON]


def run(arguments: Namespace) -> None:
    tokenizers = open_tokenizers(arguments.tokenizers, arguments)
    result = languages(tokenizers, arguments.parallel, reference=arguments.reference)
    rows = result["tokenizers"]
    if arguments.json:
        print_json(result)
    else:
        headings = [f"Premium over {result['reference']}", *(row["name"] for row in rows)]
        ginis = ["Gini", *("–" if row["gini"] is None else f"{row['gini']:.3f}" for row in rows)]
        print_table([headings, ginis, *language_rows(rows, "premium")])
        print_line(f"Measured on {result['lines']:,} lines. This is cost, not model quality.")
    if left_out := result["lines_left_out"]:
        why = "parity training used them or a translation is missing"
        note(f"Lines not measured, because {why}: {left_out:,}.")
    for row in rows:
        if lost := ", ".join(row["mostly_lost"]):
            note(f"Warning: {row['name']} loses most of the text in {lost}; that is no saving.")
