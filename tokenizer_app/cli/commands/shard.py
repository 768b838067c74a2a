"""toklab shard: a corpus as the token files that a training loop reads."""

from argparse import ArgumentTypeError, Namespace

from tokenizer_app.cli.corpus_options import CORPUS, SCHEDULER, open_corpus, reading_notes
from tokenizer_app.cli.options import JSON, OUT, PATTERN, TOKENIZER_HELP, Option, default_of
from tokenizer_app.cli.paths import kept_path
from tokenizer_app.cli.terminal import print_json, print_line, progress_bars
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
OPTIONS = [_TOKENIZER, OUT, _FORMAT, _HOLDOUT, _ALLOW_LOSS, PATTERN, *CORPUS, SCHEDULER, JSON]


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
            allow_loss=bool(arguments.allow_loss),
            scheduler=arguments.scheduler,
            progress=progress,
        )
    reading_notes(corpus)
    if arguments.json:
        fields = ("documents", "tokens", "dtype", "lost_rate")
        print_json({name: getattr(written, name) for name in fields})
        return
    documents = f"{written.documents:,} document{'' if written.documents == 1 else 's'}"
    print_line(
        f"Wrote {documents} to {arguments.out}: {written.tokens:,} tokens, as {written.dtype}. "
        f"Text lost: {_lost(written.lost_rate)}."
    )
    if written.val_tokens:
        print_line(f"val.bin has {written.val_tokens:,} of the tokens.")
