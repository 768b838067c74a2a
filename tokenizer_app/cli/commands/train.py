"""toklab train: one tokenizer from all of a corpus, as a Hugging Face folder."""

from argparse import Namespace
from dataclasses import asdict, replace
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
from tokenizer_app.cli.terminal import note, print_json, print_line, print_table, warn
from tokenizer_app.cli.training_options import ENGINE, SIZE, TRAINING, chosen_recipe, training_notes
from tokenizer_core import Tokenizer, train
from tokenizer_core.base.resources import format_bytes
from tokenizer_core.corpus.files import RECIPE_FILE
from tokenizer_core.formats import folder, huggingface
from tokenizer_core.training.families import FAMILIES
from tokenizer_core.training.recipe import DEFAULT_KIND, FAMILY_KIND, KINDS

_KIND = Option(
    "--kind K", f"{', '.join(KINDS)} (default {DEFAULT_KIND}; with --like, {FAMILY_KIND})"
)
_CANDIDATE = Option("--candidate NAME", "train this candidate of the --recipe")
OPTIONS = [_KIND, _CANDIDATE, OUT, SIZE, ENGINE, TRAINING, *CORPUS, RESOURCES, JSON]


def run(arguments: Namespace) -> None:
    corpus = open_corpus(arguments.corpus, arguments)
    out = Path(arguments.out)
    folder.check_folder(out, [*huggingface.FILES, RECIPE_FILE])  # It is refused before the work.
    recipe = chosen_recipe(arguments)
    if isinstance(recipe.like, str | Path) and recipe.like not in FAMILIES:
        check_output_folder(out, texts=[], tokenizers=[Path(recipe.like)])
    with long_call(arguments) as keywords:
        tokenizer = train(corpus, recipe, **keywords)
        _forget_standard_input(tokenizer, arguments)
        tokenizer.save(out)

    reading_notes(corpus)
    if recipe.candidates:
        note("The top of the recipe was trained. For one of its candidates, give --candidate NAME.")
    training_notes([tokenizer])
    warn(map(str, [*tokenizer.report.warnings, *folder.warnings_about(out, huggingface.FILES)]))
    provenance = tokenizer.provenance
    assert provenance is not None
    if provenance.sampled:
        allowed = format_bytes(keywords["max_memory"])
        note(f"The memory allowed was {allowed} (--max-memory). {RECIPE_FILE} repeats this sample.")
    if arguments.json:
        report = tokenizer.report
        terms = {"absent": report.absent_terms, "impossible": report.impossible_terms}
        print_json(
            {
                "kind": tokenizer.kind,
                "vocab_size": tokenizer.vocab_size,
                "out": str(out),
                "characters": provenance.characters,
                "characters_used": provenance.sampled or provenance.characters,
                "sources": [*map(asdict, tokenizer.sources)],
                **({"terms": terms} if recipe.terms else {}),
            }
        )
        return
    if len(tokenizer.sources) > 1:
        rows = [
            [
                each.name,
                f"{each.characters:,}",
                f"{each.characters / provenance.characters:.1%}",
                f"{each.share:.1%}",
            ]
            for each in tokenizer.sources
        ]
        print_table([["Source", "Characters", "Of the corpus", "Share in training"], *rows])
    print_line(f"Wrote a {tokenizer.kind} tokenizer of {tokenizer.vocab_size:,} tokens to {out}")


def _forget_standard_input(tokenizer: Tokenizer, arguments: Namespace) -> None:
    """A pipe cannot be read again, so the recipe gets no path for it."""
    if tokenizer.recipe and (piped := getattr(arguments, "standard_input", None)):
        sources = [
            replace(source, path=[path for path in source.path if path != piped], hashes=())
            if piped in source.path
            else source
            for source in tokenizer.recipe.sources
        ]
        tokenizer.recipe = replace(tokenizer.recipe, sources=tuple(sources))
