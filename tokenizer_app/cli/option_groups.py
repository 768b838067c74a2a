"""Options that several commands share. One left out is None, so defaults live in the library."""

from __future__ import annotations

import argparse

Parser = argparse.ArgumentParser

# Written out because the registries import heavy libraries; a test holds them to it.
KINDS = "char, word, bpe, unigram, byte-bpe, wordpiece, byte"
FORMATS = "huggingface, sentencepiece, tiktoken, merges"
ENGINES = "native, sentencepiece"
MODELS = "bert-base, gpt2, llama-1b, llama-7b"
TOKENIZER = "a tokenizer's folder, file or zip, or a Hugging Face name"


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


def add_corpus(parser: Parser) -> None:
    parser.add_argument("corpus", nargs="+", metavar="CORPUS", help="files or folders")
    add_reading(parser)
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


def add_reading(parser: Parser) -> None:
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


def add_size(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--vocab-size",
        type=whole_number,
        metavar="N",
        help="special and byte tokens included (default: suits the corpus)",
    )
    add("--engine", metavar="E", help=f"for bpe and unigram: {ENGINES} (default native)")


def add_training(parser: Parser) -> None:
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


def add_measuring(parser: Parser) -> None:
    parser.add_argument(
        "--gold", metavar="FILE", help="for word F1: a sentence a line, spaces between words"
    )
    add_model(parser)


def add_model(parser: Parser, compute: bool = True) -> None:
    """Without `compute`, only what the embeddings' size depends on."""
    add = parser.add_argument_group("the model, for costs").add_argument
    add("--model", metavar="M", help=f"{MODELS} (default gpt2); the options below change it")
    add("--hidden-size", type=whole_number, metavar="D", help="its width")
    if compute:
        add("--layers", type=whole_number, metavar="N", help="its depth")
        add("--context", type=whole_number, metavar="N", help="its context, in tokens")
    add("--untied", action="store_false", dest="tied", default=None, help="a separate output layer")
    add("--tied", action="store_true", default=None, help="the output layer shares the embeddings")


def add_trial(parser: Parser) -> None:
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
    add_corpus(parser)


def add_scale(parser: Parser) -> None:
    add = parser.add_argument_group("large corpora").add_argument
    add(
        "--max-memory",
        metavar="SIZE",
        help="such as 4GB; past it, training takes a sample (default: half of what is free)",
    )
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, or local to start a cluster here")
