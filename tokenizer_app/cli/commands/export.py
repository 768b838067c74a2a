"""toklab export: a tokenizer's files in one format, once that format's library has checked them."""

from argparse import Namespace

from tokenizer_app.cli.options import JSON, OUT, PATTERN, TOKENIZER_HELP, Option, default_of
from tokenizer_app.cli.paths import input_path, kept_path
from tokenizer_app.cli.terminal import note, print_json, print_line, progress_bars, warn
from tokenizer_app.cli.tokenizer_options import open_tokenizer
from tokenizer_core import Corpus, export
from tokenizer_core.formats.registry import FORMATS
from tokenizer_core.formats.verification import CHECKS

_FORMAT = Option("--format F", ", ".join(FORMATS), default=default_of(export, "format"))
_TEST = Option("--test FILE", "also check on this text", input_path, action="append")
# A tokenizer may be exported into its own folder, where its other formats stay.
_TOKENIZER = Option("TOKENIZER", TOKENIZER_HELP, kept_path)
OPTIONS = [_TOKENIZER, _FORMAT, OUT, _TEST, PATTERN, JSON]


def run(arguments: Namespace) -> None:
    tokenizer = open_tokenizer(arguments.tokenizer, arguments)
    test = Corpus(arguments.test) if arguments.test else ()
    with progress_bars() as progress:
        check = export(tokenizer, arguments.out, arguments.format, test=test, progress=progress)
    if arguments.json:
        print_json({"format": arguments.format, "out": arguments.out, "check": check.as_json()})
    else:
        same = f"the same {check.tokens:,} ids on {check.texts:,} texts"
        print_line(f"Wrote {arguments.out}. Reloaded in {check.library}: {same}.")
        if check.checked:
            print_line(f"Also checked: {'; '.join(str(CHECKS[name]) for name in check.checked)}.")
    if check.exception:
        note(f"Note: this format reads a literal {check.exception} as a space.")
    warn(map(str, check.warnings))
