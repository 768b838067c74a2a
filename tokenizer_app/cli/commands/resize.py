"""toklab resize: fit a model's embeddings to a tokenizer that `extend` or `prune` wrote."""

from argparse import Namespace

from tokenizer_app.cli.options import JSON, Option
from tokenizer_app.cli.paths import input_path, kept_path, output_folder
from tokenizer_app.cli.terminal import note, print_json, print_line, print_table, progress_bars
from tokenizer_core import Corpus
from tokenizer_core.adapting.resizing import DEFAULT_INIT, INITS, resize
from tokenizer_core.adapting.scoring import SCORED_CHARACTERS

OPTIONS = [
    Option("MODEL", "a model's folder or Hugging Face name", kept_path),
    Option("--tokenizer DIR", "what `toklab extend` or `prune` wrote", kept_path, required=True),
    Option("--out DIR", "a new folder", output_folder, required=True),
    Option("--init I", f"how new embeddings start: {', '.join(INITS)} (default {DEFAULT_INIT})"),
    Option("--test FILE", "print bits per byte before and after", input_path, action="append"),
    JSON,
]


def run(arguments: Namespace) -> None:
    test = Corpus(arguments.test) if arguments.test else None
    with progress_bars(in_lines=True) as progress:
        result = resize(
            arguments.model,
            arguments.tokenizer,
            arguments.out,
            init=DEFAULT_INIT if arguments.init is None else arguments.init,
            test=test,
            progress=progress,
        )
    if arguments.json:
        print_json(result | {"out": arguments.out})
    else:
        change = f"{result['rows_before']:,} embeddings became {result['rows']:,}"
        print_line(f"Wrote {arguments.out}: {change}.")
        if result["before"]:
            scores = (result["before"], result["after"])
            bits = ["Bits per byte", *(f"{score['bits_per_byte']:.3f}" for score in scores)]
            label = "Perplexity (not comparable: tokens differ)"
            perplexity = [label, *(f"{score['perplexity']:,.1f}" for score in scores)]
            print_table([["", "Before", "After"], bits, perplexity])
            print_line(f"Scored on up to the first {SCORED_CHARACTERS:,} characters of the test.")
    write = note if arguments.json else print_line
    for text in result["notes"]:
        write(text)
