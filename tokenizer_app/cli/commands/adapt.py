"""toklab adapt: train the new embeddings of a resized model."""

from argparse import ArgumentTypeError, Namespace

from tokenizer_app.cli.corpus_options import CORPUS, TEST, open_corpus, open_test, reading_notes
from tokenizer_app.cli.options import JSON, Option, default_of
from tokenizer_app.cli.paths import kept_path, output_folder
from tokenizer_app.cli.terminal import note, print_json, print_line, print_table, progress_bars
from tokenizer_core.adapting.adaptation import adapt


def _minutes(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number of minutes, such as 20 or 0.5") from None


_OWN = [
    Option("--out DIR", "a new folder", output_folder, required=True),
    Option("--minutes M", "how long to train", _minutes, default=default_of(adapt, "minutes")),
]
OPTIONS = [Option("MODEL", "what `toklab resize` wrote", kept_path), *_OWN, TEST, *CORPUS, JSON]


def run(arguments: Namespace) -> None:
    corpus = open_corpus(arguments.corpus, arguments)
    test = open_test(corpus, arguments)
    with progress_bars(in_lines=True) as progress:
        result = adapt(
            arguments.model,
            corpus,
            arguments.out,
            minutes=arguments.minutes,
            test=test,
            progress=progress,
        )
    reading_notes(corpus, test)
    if arguments.json:
        print_json(result | {"out": arguments.out})
    else:
        print_line(
            f"Wrote {arguments.out}: {result['rows']:,} embeddings learned from "
            f"{result['tokens']:,} tokens, on the {'CPU' if result['device'] == 'cpu' else 'GPU'}."
        )
        curve = [[f"{minutes:.1f}", f"{bits:.3f}"] for minutes, bits in result["curve"]]
        print_table([["Minutes", "Bits per byte on a held-out sample"], *curve])
        labels = {
            "test": f"Test text, {result['scored_characters']:,} characters",
            "english": "Model-written English",
        }
        rows = [
            [label, *map("{:.3f}".format, result[name].values())]
            for name, label in labels.items()
            if result[name]
        ]
        if rows:
            print_table([["Bits per byte", "Base", "Before", "After"], *rows])
    write = note if arguments.json else print_line
    for text in result["notes"]:
        write(text)
