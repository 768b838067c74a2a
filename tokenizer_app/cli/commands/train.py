"""toklab train: one tokenizer from all of a corpus, as a Hugging Face folder."""

from argparse import Namespace
from pathlib import Path

from tokenizer_app.cli.corpus_options import (
    CORPUS,
    RESOURCES,
    long_call,
    open_corpus,
    reading_notes,
)
from tokenizer_app.cli.options import JSON, OUT, Option
from tokenizer_app.cli.paths import check_output_folder
from tokenizer_app.cli.terminal import note, print_json, print_line, warn
from tokenizer_app.cli.training_options import ENGINE, SIZE, TRAINING, train_options, training_notes
from tokenizer_core import train
from tokenizer_core.base.resources import format_bytes
from tokenizer_core.formats import folder, huggingface
from tokenizer_core.training.families import FAMILIES
from tokenizer_core.training.recipe import DEFAULT_KIND, FAMILY_KIND, KINDS

_KIND = Option(
    "--kind K", f"{', '.join(KINDS)} (default {DEFAULT_KIND}; with --like, {FAMILY_KIND})"
)
OPTIONS = [_KIND, OUT, SIZE, ENGINE, TRAINING, *CORPUS, RESOURCES, JSON]


def run(arguments: Namespace) -> None:
    corpus = open_corpus(arguments.corpus, arguments)
    out = Path(arguments.out)
    folder.check_folder(out, huggingface.FILES)  # An unusable folder is refused before the work.
    if arguments.like and arguments.like.lower() not in FAMILIES:
        check_output_folder(out, texts=[], tokenizers=[Path(arguments.like)])
    usual = FAMILY_KIND if arguments.like else DEFAULT_KIND
    kind = usual if arguments.kind is None else arguments.kind
    options = train_options(arguments)
    with long_call(arguments) as keywords:
        tokenizer = train(corpus, kind, options, **keywords)
        folder.save(tokenizer, out)

    reading_notes(corpus)
    training_notes([tokenizer])
    warn(map(str, folder.warnings_about(out, huggingface.FILES)))
    provenance = tokenizer.provenance
    assert provenance is not None
    if provenance.sampled:
        note(f"The memory allowed was {format_bytes(keywords['max_memory'])} (--max-memory).")
    if arguments.json:
        written = {"kind": tokenizer.kind, "vocab_size": tokenizer.vocab_size, "out": str(out)}
        used = provenance.sampled or provenance.characters
        print_json(written | {"characters": provenance.characters, "characters_used": used})
    else:
        print_line(
            f"Wrote a {tokenizer.kind} tokenizer of {tokenizer.vocab_size:,} tokens to {out}"
        )
