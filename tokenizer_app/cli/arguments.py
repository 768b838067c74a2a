"""The commands and their options. An option left out is None, so defaults live in the library."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from typing import NoReturn

from tokenizer_core.errors import InputError
from tokenizer_core.version import __version__

Parser = argparse.ArgumentParser

# Written out because the registries import heavy libraries; a test holds them to it.
KINDS = "char, word, bpe, unigram, byte-bpe, wordpiece, byte"
FORMATS = "huggingface, sentencepiece, tiktoken, merges"
ENGINES = "native, sentencepiece"
MODELS = "bert-base, gpt2, llama-1b, llama-7b"
TOKENIZER = "a tokenizer's folder, file or zip, or a Hugging Face name"


class _Parser(Parser):
    def error(self, message: str) -> NoReturn:
        raise InputError("{fault}. See `{command} --help`.", fault=message, command=self.prog)


def whole_number(text: str) -> int:
    """Also as people write sizes: 32,000, 32k or 500m."""
    digits = text.lower().replace(",", "")
    scale = {"k": 10**3, "m": 10**6, "b": 10**9}.get(digits[-1:], 1)
    try:
        return int(digits[:-1] if scale > 1 else digits) * scale
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number") from None


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def sizes(text: str) -> list[int]:
    return [whole_number(name) for name in names(text)]


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not (name and equals and value):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


def weight(text: str) -> tuple[str, float]:
    name, value = pair(text)
    return name, float(value)


def _corpus(parser: Parser) -> None:
    parser.add_argument("corpus", nargs="+", metavar="CORPUS", help="files or folders")
    _reading(parser)
    add = parser.add_argument_group("languages").add_argument
    add("--by-language", action="store_true", help="tell languages apart by file, folder or field")
    add("--language-field", metavar="F", help="the records' language (default: lang or language)")
    add(
        "--language-name",
        type=pair,
        action="append",
        dest="language_names",
        metavar="OLD=NEW",
        help="rename a language; repeatable",
    )
    add = parser.add_argument_group("cleaning (nothing is removed unless asked)").add_argument
    add("--drop-empty", action="store_true", help="drop empty lines")
    add("--drop-containing", action="append", metavar="TEXT", help="drop lines that contain TEXT")
    add("--drop-starting", action="append", metavar="TEXT", help="drop lines that start with TEXT")
    add("--drop-matching", action="append", metavar="REGEX", help="drop lines that match REGEX")
    add("--min-line-length", type=whole_number, metavar="N", help="drop lines under N characters")
    add("--drop-repeated", action="store_true", help="keep only the first copy of a line")
    add("--normalize-whitespace", action="store_true", help="trim lines; one space between words")


def _reading(parser: Parser) -> None:
    add = parser.add_argument_group("reading (worked out from the content by default)").add_argument
    add(
        "--text-field",
        action="append",
        dest="text_fields",
        metavar="F",
        help="a column, or a path such as messages.content; repeatable",
    )
    add("--encoding", metavar="E", help="such as utf-8, gb18030 or big5")
    add("--input-format", metavar="F", help="text, csv, json or jsonl")
    add("--document", metavar="UNIT", help="auto, or line to make each non-empty line a document")


def _size(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--vocab-size",
        type=whole_number,
        metavar="N",
        help="special and byte tokens included (default: suits the corpus)",
    )
    add("--engine", metavar="E", help=f"for bpe and unigram: {ENGINES} (default native)")


def _training(parser: Parser) -> None:
    add = parser.add_argument_group("training").add_argument
    add(
        "--word-guided",
        action="store_true",
        help="learn bpe and unigram pieces within jieba's words",
    )
    add(
        "--character-coverage",
        type=float,
        metavar="SHARE",
        help="share of the text that the alphabet must cover (default: whatever saves most tokens)",
    )
    add(
        "--min-frequency", type=whole_number, metavar="N", help="leave out rarer tokens (default 1)"
    )
    add("--max-token-length", type=whole_number, metavar="N", help="in characters (default 16)")
    add(
        "--special-tokens",
        type=names,
        metavar="A,B",
        help="in the order of their ids (default <unk>,<s>,</s>,<pad>); eos=NAME assigns a role",
    )
    add("--symbol", action="append", dest="symbols", metavar="TEXT", help="never split; repeatable")
    add("--nfkc", action="store_true", help="normalise to NFKC; changes text")
    add("--lowercase", action="store_true", help="fold to lower case; changes text")
    add(
        "--no-fallback",
        action="store_false",
        dest="fallback",
        help="write what the vocabulary lacks as the unknown token; loses text",
    )
    add(
        "--digit-group",
        type=whole_number,
        metavar="N",
        help="byte-bpe: most digits a token (default 3)",
    )
    add("--temperature", type=float, metavar="T", help="weigh languages by share to the power 1/T")
    add(
        "--language-weight",
        type=weight,
        action="append",
        dest="language_weights",
        metavar="L=W",
        help="multiply a language's weight; repeatable",
    )
    add(
        "--parity", metavar="FILE", help="a parallel text that steers the merges of bpe or byte-bpe"
    )
    add("--user-dict", metavar="FILE", help="a jieba user dictionary")
    add("--no-hmm", action="store_false", dest="hmm", help="stop jieba from guessing new words")


def _measuring(parser: Parser) -> None:
    parser.add_argument(
        "--gold", metavar="FILE", help="for word F1: a sentence a line, spaces between words"
    )
    _model(parser)


def _model(parser: Parser) -> None:
    add = parser.add_argument_group("the model, for costs").add_argument
    add("--model", metavar="M", help=f"{MODELS} (default gpt2); the options below change it")
    add("--hidden-size", type=whole_number, metavar="D", help="its width")
    add("--layers", type=whole_number, metavar="N", help="its depth")
    add("--context", type=whole_number, metavar="N", help="its context, in tokens")
    add("--untied", action="store_false", dest="tied", default=None, help="a separate output layer")
    add("--tied", action="store_true", default=None, help="the output layer shares the embeddings")


def _trial(parser: Parser) -> None:
    """What `compare` and `sweep` share."""
    add = parser.add_argument
    add("--kinds", type=names, metavar="A,B", help=f"of {KINDS} (default char,word,bpe,unigram)")
    add(
        "--test",
        action="append",
        metavar="FILE",
        help="test text (default: a tenth of CORPUS, held out)",
    )
    add(
        "--test-field",
        action="append",
        metavar="F",
        help="its text field (default: as --text-field)",
    )
    add("--report", metavar="F.html", help="also write a report that opens offline")
    _corpus(parser)


def _app(parser: Parser) -> None:
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="H",
        help="any but a loopback address gives each visitor a workspace of their own",
    )
    parser.add_argument("--port", type=int, metavar="P", help="default: 8501, or the next free one")


def _train(parser: Parser) -> None:
    parser.add_argument("--kind", default="bpe", metavar="K", help=f"{KINDS} (default bpe)")
    parser.add_argument(
        "--out", required=True, metavar="DIR", help="a Hugging Face folder to write"
    )
    _size(parser)
    _training(parser)
    _corpus(parser)


def _compare(parser: Parser) -> None:
    parser.add_argument(
        "--with",
        action="append",
        dest="others",
        metavar="TOKENIZER",
        help=f"also measure {TOKENIZER}; repeatable",
    )
    _trial(parser)
    _size(parser)
    _training(parser)
    _measuring(parser)


def _sweep(parser: Parser) -> None:
    add = parser.add_argument
    add("--sizes", type=sizes, metavar="N,N", help="default: eight, up to what the corpus supports")
    add(
        "--training-characters",
        type=whole_number,
        metavar="N",
        help="how much text the model will be trained on (default 1000m)",
    )
    _trial(parser)
    _training(parser)
    _model(parser)


def _evaluate(parser: Parser) -> None:
    parser.add_argument("tokenizers", nargs="+", metavar="TOKENIZER", help=TOKENIZER)
    parser.add_argument("--test", action="append", required=True, metavar="FILE", help="test text")
    _measuring(parser)
    _reading(parser)


def _encode(parser: Parser) -> None:
    parser.add_argument("tokenizer", metavar="TOKENIZER", help=TOKENIZER)
    parser.add_argument("text", nargs="?", metavar="TEXT")
    parser.add_argument("--input", metavar="FILE", help="encode each document of FILE instead")
    parser.add_argument("--add-special-tokens", action="store_true", help="such as <s> and </s>")
    _reading(parser)


def _export(parser: Parser) -> None:
    parser.add_argument("tokenizer", metavar="TOKENIZER", help=TOKENIZER)
    parser.add_argument("--format", default="huggingface", metavar="F", help=FORMATS)
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder to write")
    parser.add_argument("--test", action="append", metavar="FILE", help="also check on this text")


def _extend(parser: Parser) -> None:
    add = parser.add_argument
    add("tokenizer", metavar="TOKENIZER", help=f"the base: {TOKENIZER}")
    add("--add", type=whole_number, required=True, metavar="N", help="how many tokens to add")
    add("--out", required=True, metavar="DIR", help="the folder to write")
    add("--method", default="continue", metavar="M", help="continue (the default) or append")
    add("--scripts", type=names, metavar="A,B", help="such as Han or Thai (default: the corpus's)")
    add("--from", dest="donor", metavar="TOKENIZER", help="for append: whose pieces to take")
    add(
        "--test", action="append", metavar="FILE", help="for the audit (default: a tenth, held out)"
    )
    _corpus(parser)
    _model(parser)


def _resize(parser: Parser) -> None:
    add = parser.add_argument
    add("source", metavar="MODEL", help="a model's folder or Hugging Face name")
    add("--tokenizer", required=True, metavar="DIR", help="what `toklab extend` wrote")
    add("--out", required=True, metavar="DIR", help="a new folder")
    add(
        "--init",
        default="pieces",
        metavar="I",
        help="pieces (the default), mean, gaussian or reinit",
    )
    add("--test", action="append", metavar="FILE", help="print bits per byte before and after")


def _languages(parser: Parser) -> None:
    add = parser.add_argument
    add("tokenizers", nargs="+", metavar="TOKENIZER", help=TOKENIZER)
    add(
        "--parallel",
        required=True,
        metavar="FILE",
        help="a table with a column a language, or a folder of line-aligned files",
    )
    add("--reference", metavar="L", help="the language that premiums are against (default English)")


_COMMANDS: dict[str, tuple[str, Callable[[Parser], None]]] = {
    "app": ("open the web app", _app),
    "read": ("print a corpus's documents, or with --json its reading report", _corpus),
    "train": ("train a tokenizer on all of a corpus", _train),
    "compare": ("train several kinds and measure them on held-out text", _compare),
    "sweep": ("measure kinds over vocabulary sizes, and recommend one", _sweep),
    "evaluate": ("measure tokenizers on a test file", _evaluate),
    "encode": ("cut a text or a file into tokens", _encode),
    "export": ("write a tokenizer in a format, verified in that format's library", _export),
    "extend": ("add a corpus's tokens to a pretrained tokenizer, and audit them", _extend),
    "resize": ("give a model rows for an extended tokenizer", _resize),
    "languages": ("measure what each language pays for the same text", _languages),
}


def parse(argv: Sequence[str]) -> argparse.Namespace:
    root = _Parser(prog="toklab", description="Train, compare and export tokenizers.")
    root.add_argument("--version", action="version", version=f"toklab {__version__}")
    commands = root.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (summary, add_options) in _COMMANDS.items():
        parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        add_options(parser)
        if name in ("compare", "evaluate", "encode", "export", "extend", "languages"):
            parser.add_argument(
                "--pattern", metavar="REGEX", help="how a .tiktoken file splits text"
            )
        if name != "app":
            parser.add_argument("--json", action="store_true", help="print one JSON value")
    if not argv or argv[0] not in _COMMANDS:
        return root.parse_args(argv or ["--help"])
    # Only this method lets an option stand between two positional arguments, but it forgets "--".
    parser = commands.choices[argv[0]]
    read = parser.parse_args if "--" in argv else parser.parse_intermixed_args
    return read(argv[1:], argparse.Namespace(command=argv[0]))
