"""toklab evaluate: measure tokenizers that exist already."""

from argparse import Namespace

from tokenizer_app.cli.corpus_options import (
    READING,
    RESOURCES,
    SHARE,
    long_call,
    open_corpus,
    reading_notes,
)
from tokenizer_app.cli.metric_options import GOLD, MODEL, chosen_model, print_comparison
from tokenizer_app.cli.options import JSON, PATTERN, TOKENIZERS, Option
from tokenizer_app.cli.paths import input_path
from tokenizer_app.cli.tokenizer_options import open_tokenizers
from tokenizer_core import evaluate

_TEST = Option(
    "--test FILE",
    "test text; each gets its own figures",
    input_path,
    action="append",
    required=True,
)
OPTIONS = [TOKENIZERS, _TEST, GOLD, PATTERN, SHARE, MODEL, READING, RESOURCES, JSON]


def run(arguments: Namespace) -> None:
    test = open_corpus(arguments.test, arguments)
    tokenizers = open_tokenizers(arguments.tokenizers, arguments, "--test")
    model = chosen_model(arguments)
    with long_call(arguments) as keywords:
        comparison = evaluate(tokenizers, test, gold=arguments.gold, model=model, **keywords)
    reading_notes(test)
    print_comparison(comparison, arguments.json)
