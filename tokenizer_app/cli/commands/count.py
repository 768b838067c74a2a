"""toklab count: what a corpus costs in tokens, and how long its documents are."""

from argparse import Namespace

from tokenizer_app.cli.corpus_options import SCHEDULER, UNWEIGHTED, open_corpus, reading_notes
from tokenizer_app.cli.options import JSON, PATTERN, REPORT, TOKENIZERS, Option, integer
from tokenizer_app.cli.paths import stream_path, write_report
from tokenizer_app.cli.terminal import note, print_json, print_table, progress_bars
from tokenizer_app.cli.tokenizer_options import open_tokenizers
from tokenizer_core import InputError, count

_INPUT = Option(
    "--input CORPUS", "a file, a folder, or - for standard input", stream_path, action="append"
)
_MAX_LENGTH = Option("--max-length N", "tell what this limit on tokens would cut", integer)
OPTIONS = [TOKENIZERS, _INPUT, _MAX_LENGTH, REPORT, PATTERN, *UNWEIGHTED, SCHEDULER, JSON]


def run(arguments: Namespace) -> None:
    if not (arguments.input or arguments.recipe):
        raise InputError("There is nothing to count. Give --input CORPUS, or --recipe.")
    corpus = open_corpus(arguments.input or [], arguments)
    tokenizers = open_tokenizers(arguments.tokenizers, arguments, "--input")
    with progress_bars() as progress:
        found = count(
            tokenizers,
            corpus,
            max_length=arguments.max_length,
            scheduler=arguments.scheduler,
            progress=progress,
        )
    reading_notes(corpus)
    for text in found.notes:
        note(text)
    if arguments.report:
        from tokenizer_app.view import report  # Plotly is slow to import.

        page = report.of_counts(found.rows, found.lengths, arguments.max_length)
        write_report(arguments.report, page)
    if arguments.json:
        print_json({"tokenizers": found.rows})
    else:
        from tokenizer_app.view.figures import length_lines  # It imports the trainers.

        print_table([["", *(row["name"] for row in found.rows)], *length_lines(found.rows)])
