"""toklab diff: how two tokenizers differ."""

from argparse import Namespace
from dataclasses import asdict

from tokenizer_app.cli.corpus_options import PATHS, UNWEIGHTED, open_optional_corpus, reading_notes
from tokenizer_app.cli.options import JSON, PATTERN, TOKENIZER_HELP, Option
from tokenizer_app.cli.paths import tokenizer_path
from tokenizer_app.cli.terminal import print_json, print_line, print_table, progress_bars
from tokenizer_app.cli.tokenizer_options import open_tokenizers
from tokenizer_app.escaping import visible
from tokenizer_core import Diff, diff

_FIRST = Option("A", TOKENIZER_HELP, tokenizer_path)
_SECOND = Option("B", "the other tokenizer", tokenizer_path)
OPTIONS = [_FIRST, _SECOND, PATHS, PATTERN, *UNWEIGHTED, JSON]
_SHOWN_TOKENS = 12
_SHOWN_EXAMPLES = 5


def run(arguments: Namespace) -> None:
    corpus = open_optional_corpus(arguments)
    first, second = open_tokenizers([arguments.a, arguments.b], arguments)
    with progress_bars() as progress:
        found = diff(first, second, corpus, progress=progress)
    reading_notes(corpus)
    if arguments.json:
        print_json({key: value for key, value in asdict(found).items() if key != "tokens"})
    else:
        print_line(f"A is {first.name}, and B is {second.name}.")
        _print_diff(found)


def _print_diff(found: Diff) -> None:
    labels = {
        "moved": "In both, at another id",
        "only_first": "Only in A",
        "only_second": "Only in B",
    }
    rows = [[label, f"{getattr(found, key):,}"] for key, label in labels.items()]
    print_table([["", "Tokens"], ["In both", f"{found.shared:,}"], *rows])
    for key, label in labels.items():
        if texts := found.tokens[key]:
            shown = texts[:: max(1, len(texts) // _SHOWN_TOKENS)][:_SHOWN_TOKENS]
            print_line(f"{label}, for example: {_written(shown, '  ')}")
    if not found.settings:
        print_line("Their settings and templates are the same.")
    for each in found.settings:
        print_line(f"{each['name']} differs:")
        print_line(f"  A  {str(each['first'])[:300]}")
        print_line(f"  B  {str(each['second'])[:300]}")
    if totals := found.corpus:
        print_line(
            f"Lines that are cut differently: {totals['changed']:,} of {totals['lines']:,}. "
            f"Their tokens, without line ends: {totals['tokens_first']:,} in A, "
            f"{totals['tokens_second']:,} in B."
        )
    for example in found.examples[:_SHOWN_EXAMPLES]:
        print_line("")
        print_line(f"  A  {_written(example['first'], '|')}")
        print_line(f"  B  {_written(example['second'], '|')}")


def _written(texts: list[str], separator: str) -> str:
    return separator.join(visible(text, spaces=True) for text in texts)
