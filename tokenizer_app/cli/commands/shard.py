"""toklab shard: a corpus as the token files that a training loop reads."""

from argparse import ArgumentTypeError, Namespace

from tokenizer_app.cli.corpus_options import CORPUS, SCHEDULER, open_corpus, reading_notes
from tokenizer_app.cli.options import (
    ALLOW_SPECIAL,
    JSON,
    OUT,
    PATTERN,
    TOKENIZER_HELP,
    Option,
    default_of,
)
from tokenizer_app.cli.paths import kept_path
from tokenizer_app.cli.terminal import note, print_json, print_line, print_table, progress_bars
from tokenizer_app.cli.tokenizer_options import open_tokenizer
from tokenizer_core import shard
from tokenizer_core.formats.token_files import TOKEN_FORMATS


def _share(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a share such as 0.01 or 1%") from None


def _lost(rate: float) -> str:
    if not rate:
        return "none"
    from tokenizer_core.evaluation.advice import percent  # It is slow to import.

    return percent(rate)


# The token files may go into the tokenizer's own folder.
_TOKENIZER = Option("TOKENIZER", TOKENIZER_HELP, kept_path)
_FORMAT = Option("--format F", ", ".join(TOKEN_FORMATS), default=default_of(shard, "format"))
_HOLDOUT = Option("--holdout SHARE", "the share of the text for val.bin, such as 0.01", _share)
_ALLOW_LOSS = Option("--allow-loss", "write even if the tokenizer loses over 1%% of the text")
_END = Option("--end-token TOKEN", "the token after each document (default: the end-of-text token)")
_OWN = [_FORMAT, _HOLDOUT, _END, ALLOW_SPECIAL, _ALLOW_LOSS]
OPTIONS = [_TOKENIZER, OUT, *_OWN, PATTERN, *CORPUS, SCHEDULER, JSON]


def run(arguments: Namespace) -> None:
    corpus = open_corpus(arguments.corpus, arguments)
    tokenizer = open_tokenizer(arguments.tokenizer, arguments)
    with progress_bars() as progress:
        written = shard(
            tokenizer,
            corpus,
            arguments.out,
            arguments.format,
            holdout=arguments.holdout or 0,
            end_token=arguments.end_token,
            allow_special=bool(arguments.allow_special),
            allow_loss=bool(arguments.allow_loss),
            scheduler=arguments.scheduler,
            progress=progress,
        )
    reading_notes(corpus)
    for message in written.notes:
        note(str(message))
    if arguments.json:
        fields = ("documents", "tokens", "dtype", "lost_rate")
        mix = {"sources": written.sources, "left_out": written.left_out} if corpus.shares else {}
        listed = {key: [{"name": k, "tokens": n} for k, n in mix[key].items()] for key in mix}
        print_json({name: getattr(written, name) for name in fields} | listed)
        return
    if len(written.sources) > 1:
        rows = [[k, f"{n:,}", f"{n / written.tokens:.1%}"] for k, n in written.sources.items()]
        print_table([["Source", "Tokens", "Share"], *rows])
    documents = f"{written.documents:,} document{'' if written.documents == 1 else 's'}"
    print_line(
        f"Wrote {documents} to {arguments.out}: {written.tokens:,} tokens, as {written.dtype}. "
        f"Text lost: {_lost(written.lost_rate)}."
    )
    if written.conversations:
        print_line(f"Conversations that went through the chat template: {written.conversations:,}.")
    print_line(f"The end token is {written.end_token}")
    if written.val_tokens:
        print_line(f"val.bin has {written.val_tokens:,} of the tokens.")
