"""toklab encode: the tokens of a text, or the ids of each document of a file."""

import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable
from itertools import chain

from tokenizer_app.cli.json_encoder import JsonEncoder
from tokenizer_app.cli.options import JSON, PATTERN, TOKENIZER, Option, typed_flags
from tokenizer_app.cli.paths import stream_path
from tokenizer_app.cli.shared.reading import READING, open_corpus, reading_notes
from tokenizer_app.cli.shared.tokenizers import open_tokenizer
from tokenizer_app.cli.terminal import print_line, print_table
from tokenizer_app.visible import visible
from tokenizer_core import InputError

_TEXT = Option("TEXT", "the text to cut", nargs="?")
_INPUT = Option("--input FILE", "encode each document of FILE instead", stream_path)
_SPECIAL = Option("--add-special-tokens", "such as <s> and </s>")
_ALLOW = Option("--allow-special", "text that spells a special token is that token")
OPTIONS = [TOKENIZER, _TEXT, _INPUT, _SPECIAL, _ALLOW, PATTERN, READING, JSON]


def run(arguments: Namespace) -> None:
    if (arguments.text is None) == (arguments.input is None):
        raise InputError("Give either a TEXT to encode or --input FILE.")
    if arguments.input is None and (unused := typed_flags(arguments, READING)):
        raise InputError(
            "{option} says how a file is read, and a TEXT is encoded as it is. Leave it out, or "
            "give --input FILE.",
            option=unused[0],
        )
    tokenizer = open_tokenizer(arguments.tokenizer, arguments)
    framed = bool(arguments.add_special_tokens)
    allow_special = bool(arguments.allow_special)
    encoder = JsonEncoder(tokenizer, framed, allow_special)

    if arguments.input is not None:
        corpus = open_corpus(arguments.input, arguments)
        if arguments.json:
            _print_json_list(map(encoder.encoding, corpus))
        else:
            sys.stdout.writelines(encoder.id_lines(corpus))
        reading_notes(corpus)
    elif arguments.json:
        sys.stdout.writelines([*encoder.encoding(arguments.text), "\n"])
    else:
        encoding = tokenizer.encode(arguments.text, framed, allow_special=allow_special)
        table = [["Token", "Id", "Start", "End"]]
        for token, id_, span in zip(encoding.tokens, encoding.ids, encoding.offsets, strict=True):
            table.append([visible(token, spaces=True), str(id_), *map(str, span)])
        print_table(table)
        print_line(f"Tokens: {len(encoding.ids):,}. Decoded: {tokenizer.decode(encoding.ids)}")


def _print_json_list(values: Iterable[Iterable[str]]) -> None:
    """Goes through a temporary file, so that a failure midway prints no half of a list."""
    with tempfile.SpooledTemporaryFile(1 << 24, "w+", encoding="utf-8", newline="") as spool:
        spool.write("[")
        for place, value in enumerate(values):
            for part in chain([",\n" if place else ""], value):
                spool.write(part)
        spool.write("]\n")
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout)
