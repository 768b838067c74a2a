"""toklab compare: train several kinds, and measure them side by side."""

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
    GOLD,
    MODEL,
    TRAIN_AND_MEASURE,
    check_test_fields,
    chosen_model,
    print_comparison,
)
from tokenizer_app.cli.options import JSON, PATTERN, TOKENIZER_HELP, Option
from tokenizer_app.cli.paths import tokenizer_path, write_report
from tokenizer_app.cli.tokenizer_options import open_tokenizers
from tokenizer_app.cli.training_options import (
    ENGINE,
    SIZE,
    TRAINING,
    chosen_kinds,
    chosen_recipe,
    training_notes,
)
from tokenizer_core import InputError, Model
from tokenizer_core.evaluation.comparison import Comparison, compare
from tokenizer_core.training.recipe import color_slot

_WITH = Option(
    "--with TOKENIZER",
    f"also measure {TOKENIZER_HELP}",
    tokenizer_path,
    action="append",
    dest="others",
)
_OWN = [_WITH, *TRAIN_AND_MEASURE, GOLD]
OPTIONS = [*_OWN, SIZE, ENGINE, PATTERN, *CORPUS, TRAINING, MODEL, RESOURCES, JSON]


def run(arguments: Namespace) -> None:
    check_test_fields(arguments)
    if arguments.pattern and not arguments.others:
        raise InputError(
            "--pattern is for a tokenizer that is given with --with, and does not change how the "
            "kinds are trained. Leave it out; for a model family's pre-tokenizer, use --like."
        )
    corpus = open_corpus(arguments.corpus, arguments)
    test = open_test(corpus, arguments)
    others = open_tokenizers(arguments.others or (), arguments)
    model = chosen_model(arguments)
    kinds = chosen_kinds(arguments)
    options = chosen_recipe(arguments)
    with long_call(arguments) as keywords:
        comparison = compare(
            corpus,
            kinds,
            options,
            test=test,
            gold=arguments.gold,
            others=others,
            model=model,
            **keywords,
        )

    reading_notes(corpus, test)
    trained = [tokenizer for tokenizer in comparison.tokenizers.values() if tokenizer not in others]
    training_notes(trained, comparison.warnings)
    if arguments.report:
        write_report(arguments.report, _report(comparison, model))
    print_comparison(comparison, arguments.json)


def _report(comparison: Comparison, model: Model) -> bytes:
    from tokenizer_app.view import markup, report  # Plotly is slow to import.

    tokenizers = list(comparison.tokenizers.values())
    slots: list[int] = []
    for tokenizer in tokenizers:
        slots.append(color_slot(tokenizer.kind, slots))
    return report.of_comparison(
        comparison.entries,
        tokenizers,
        [markup.color(slot) for slot in slots],
        comparison.warnings,
        model,
        report.SENTENCES,
        comparison.test,
    )
