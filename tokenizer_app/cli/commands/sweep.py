"""toklab sweep: kinds over many sizes, and the one to choose."""

from argparse import Namespace

from tokenizer_app.cli.corpus_options import (
    CORPUS,
    RESOURCES,
    long_call,
    open_corpus,
    open_test,
    reading_notes,
)
from tokenizer_app.cli.metric_options import (
    MODEL,
    TRAIN_AND_MEASURE,
    check_test_fields,
    chosen_model,
    print_by_source,
)
from tokenizer_app.cli.options import JSON, Option, default_of, integer, names
from tokenizer_app.cli.paths import write_report
from tokenizer_app.cli.terminal import print_json, print_paragraph, print_table, warn
from tokenizer_app.cli.training_options import TRAINING, chosen_kinds, chosen_recipe
from tokenizer_app.view.figures import FIGURES, POINT_FIELDS, format_figure
from tokenizer_core.corpus.corpus import name_of
from tokenizer_core.evaluation.curves import ALL_LOSE
from tokenizer_core.evaluation.sweep import sweep


def sizes(text: str) -> list[int]:
    return [integer(size) for size in names(text)]


_SIZES = Option("--sizes N,N", "default: eight, up to what the corpus supports", sizes)
_PLANNED = Option(
    "--training-characters N",
    "how much text the model will be trained on",
    integer,
    default=f"{default_of(sweep, 'training_characters'):,}",
)
OPTIONS = [_SIZES, _PLANNED, *TRAIN_AND_MEASURE, *CORPUS, TRAINING, MODEL, RESOURCES, JSON]


def run(arguments: Namespace) -> None:
    check_test_fields(arguments)
    corpus = open_corpus(arguments.corpus, arguments)
    test = open_test(corpus, arguments)
    model = chosen_model(arguments)
    kinds = chosen_kinds(arguments)
    options = chosen_recipe(arguments)
    planned = arguments.training_characters
    with long_call(arguments) as keywords:
        result = sweep(
            corpus,
            kinds,
            options,
            sizes=arguments.sizes,
            test=test,
            model=model,
            training_characters=planned,
            **keywords,
        )

    reading_notes(corpus, test)
    if arguments.report:
        from tokenizer_app.view import report  # Plotly is slow to import.

        page = report.of_sweep(
            result.curves, result.warnings, model, planned, name_of(corpus), options.resolved()
        )
        write_report(arguments.report, page)
    if arguments.json:
        print_json({key: getattr(result, key) for key in ("points", "recommended", "warnings")})
    else:
        print_paragraph(result.recommended["reason"] if result.recommended else str(ALL_LOSE))
        table = [["Kind", *(str(FIGURES[field].label) for field in POINT_FIELDS)]]
        for point in result.points:
            name = point.get("candidate", point["kind"])
            table.append([name, *(format_figure(field, point) for field in POINT_FIELDS)])
        print_table(table, labels=2, padding=0)  # With no padding, it fits 80 columns.
        print_by_source(result.points, as_columns=False)
    warn(result.warnings)
