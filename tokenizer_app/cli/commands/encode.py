"""toklab encode: the tokens of a text, or the ids of each document of a file.

The tokens stay in arrays. As Python's lists and tuples, one long record would take gigabytes.
"""

import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from tokenizer_app.cli.corpus_options import READING, open_corpus, reading_notes
from tokenizer_app.cli.options import ALLOW_SPECIAL, JSON, PATTERN, TOKENIZER, Option, typed_flags
from tokenizer_app.cli.paths import stream_path
from tokenizer_app.cli.terminal import json_line, print_line, print_table
from tokenizer_app.cli.tokenizer_options import open_tokenizer
from tokenizer_app.escaping import visible
from tokenizer_core import InputError, Tokenizer
from tokenizer_core.corpus.documents import blocks_of, checked_text
from tokenizer_core.evaluation.vocabulary import readable
from tokenizer_core.tokenizer.encoding import Encoding, Ids

_TEXT = Option("TEXT", "the text to tokenize", nargs="?")
_INPUT = Option("--input FILE", "encode each document of FILE instead", stream_path)
_SPECIAL = Option("--add-special-tokens", "such as <s> and </s>")
OPTIONS = [TOKENIZER, _TEXT, _INPUT, _SPECIAL, ALLOW_SPECIAL, PATTERN, READING, JSON]

_TOKENS_A_PART = 100_000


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
    add_special = bool(arguments.add_special_tokens)
    allow_special = bool(arguments.allow_special)
    encoder = JsonEncoder(tokenizer, add_special, allow_special)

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
        encoding = tokenizer.encode(arguments.text, add_special, allow_special=allow_special)
        print_table(_token_table(tokenizer, encoding))
        print_line(f"Tokens: {len(encoding.ids):,}. Decoded: {tokenizer.decode(encoding.ids)}")


def _token_table(tokenizer: Tokenizer, encoding: Encoding) -> list[list[str]]:
    """A byte-level token is written like æľºåĻ¨, so the text that it stands for goes beside it."""
    is_byte_level = tokenizer.definition.is_byte_level
    table = [["Token", *["Text"] * is_byte_level, "Id", "Start", "End"]]
    texts = readable(tokenizer, encoding.tokens)
    for token, text, id_, span in zip(
        encoding.tokens, texts, encoding.ids, encoding.offsets, strict=True
    ):
        shown = [token, *[text] * is_byte_level]
        table.append([*(visible(each, spaces=True) for each in shown), str(id_), *map(str, span)])
    return table


def _print_json_list(values: Iterable[Iterable[str]]) -> None:
    """Print through a temporary file, so that a failure midway prints no incomplete JSON."""
    with tempfile.SpooledTemporaryFile(1 << 24, "w+", encoding="utf-8", newline="") as spool:
        spool.write("[")
        for index, value in enumerate(values):
            for part in chain([",\n" if index else ""], value):
                spool.write(part)
        spool.write("]\n")
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout)


class JsonEncoder:
    """Writes encodings as JSON in parts, so that a long document takes little memory."""

    def __init__(self, tokenizer: Tokenizer, add_special_tokens: bool, allow_special: bool) -> None:
        self._tokenizer = tokenizer
        self._allow_special = allow_special
        template = tokenizer.template_ids() if add_special_tokens else ([], [])
        self._before, self._after = (np.array(ids, np.int64) for ids in template)

    def id_lines(self, texts: Iterable[str]) -> Iterator[str]:
        """Yield a line with the list of ids of each text."""
        if self._allow_special:
            encoded = (
                self._tokenizer.tokenize(block, allow_special=True)
                for block in blocks_of(texts, _TOKENS_A_PART)
            )
            blocks: Iterator[Ids] = (
                Ids(each.ids.astype(np.int32), each.lengths) for each in encoded
            )
        else:
            blocks = self._tokenizer.id_blocks(texts)
        # Looking up an id's text is several times as fast as formatting the number each time.
        numbers = np.array([f"{id_}, " for id_ in range(self._tokenizer.vocab_size)], object)
        before, after = ("".join(numbers[ids]) for ids in (self._before, self._after))
        for ids, lengths in blocks:
            written = numbers[ids].tolist()
            for start, end in pairwise([0, *np.cumsum(lengths).tolist()]):
                line = before + "".join(written[start:end]) + after
                yield f"[{line[:-2]}]\n"

    def encoding(self, text: str) -> Iterator[str]:
        """Yield the parts of one object with "ids", "tokens", "offsets" and "decoded"."""
        ids, offsets = self._arrays(checked_text(text))
        tokens = self._tokenizer.definition.written_tokens
        yield '{"ids": '
        yield from _json_list(ids)
        yield ', "tokens": '
        yield from _json_list(ids, lambda part: [tokens[id_] for id_ in part])
        yield ', "offsets": '
        yield from _json_list(offsets)
        del offsets
        yield f', "decoded": {json_line(self._tokenizer.decode(ids.tolist()))}}}'

    def _arrays(self, text: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        encoded = self._tokenizer.tokenize([text], allow_special=self._allow_special)
        offsets = [
            np.zeros((len(self._before), 2), np.int64),
            np.column_stack([encoded.starts, encoded.ends]),
            np.full((len(self._after), 2), len(text), np.int64),
        ]
        return np.concatenate([self._before, encoded.ids, self._after]), np.concatenate(offsets)


def _json_list(array: NDArray[np.int64], values: Callable[[list], list] = list) -> Iterator[str]:
    yield "["
    for start in range(0, len(array), _TOKENS_A_PART):
        part = values(array[start : start + _TOKENS_A_PART].tolist())
        yield (", " if start else "") + json_line(part)[1:-1]
    yield "]"
