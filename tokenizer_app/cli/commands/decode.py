"""toklab decode: the text of some ids."""

import re
import sys
from argparse import ArgumentTypeError, Namespace

from tokenizer_app.cli.options import JSON, PATTERN, TOKENIZER, Option
from tokenizer_app.cli.paths import STANDARD_INPUT
from tokenizer_app.cli.terminal import print_json
from tokenizer_app.cli.tokenizer_options import open_tokenizer
from tokenizer_app.escaping import visible


def ids(text: str) -> list[int]:
    """Parse ids, also in a list as Python or `encode` prints it: [12, 7]."""
    if text == STANDARD_INPUT and sys.stdin:
        text = sys.stdin.read()
    words = re.findall(r"[^\s,，\[\]]+", text)
    if wrong := [word for word in words if not re.fullmatch(r"-?[0-9]{1,18}", word)]:
        raise ArgumentTypeError(f"{wrong[0]!r} is not a whole number")
    return [*map(int, words)]


_IDS = Option(
    "ID", "such as 12 7, or [12, 7]; - reads them from standard input", ids, nargs="+", dest="ids"
)
OPTIONS = [TOKENIZER, _IDS, PATTERN, JSON]


def run(arguments: Namespace) -> None:
    tokenizer = open_tokenizer(arguments.tokenizer, arguments)
    text = tokenizer.decode([id_ for some in arguments.ids for id_ in some])
    if arguments.json:
        print_json({"text": text})
    elif sys.stdout.isatty():  # A terminal would obey the control characters.
        sys.stdout.write("\n".join(map(visible, text.split("\n"))) + "\n")
    else:
        sys.stdout.write(text + "\n")
