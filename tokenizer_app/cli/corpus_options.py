"""The options for reading a corpus, its memory and cluster, and the notes on what was read."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tokenizer_app.cli.options import Group, Option, given, integer, pair, share, typed_flags
from tokenizer_app.cli.paths import (
    check_recipe_inputs,
    input_path,
    is_earlier_report,
    kept_path,
    stream_path,
)
from tokenizer_app.cli.terminal import note, progress_bars
from tokenizer_core.base.errors import InputError
from tokenizer_core.base.resources import format_bytes, memory_from, peak_memory
from tokenizer_core.corpus.cleaning import Cleaning
from tokenizer_core.corpus.contents import FORMAT_NAMES
from tokenizer_core.corpus.corpus import Corpus, corpus_of
from tokenizer_core.corpus.file_splits import DOCUMENTS, ReadOptions
from tokenizer_core.corpus.sources import Source, names_of, names_of_paths

if TYPE_CHECKING:
    from tokenizer_core import Recipe

_MOST_NOTES = 20
_KEYWORDS = {
    "input_format": "format",
    "text_field": "text_fields",
    "language_name": "language_names",
}
"""The flags whose names differ from their keywords of `Corpus`."""

READING = Group(
    "reading (worked out from the content by default)",
    Option("--text-field F", "a column, or a path such as messages.content", action="append"),
    Option("--encoding E", "such as utf-8, gb18030 or big5"),
    Option("--input-format F", ", ".join(FORMAT_NAMES)),
    Option("--document UNIT", f"what a document is: {', '.join(DOCUMENTS)}"),
    Option("--split NAME", "a dataset's split, or all (default: train, if it has one)"),
)
_LANGUAGES = Group(
    "languages",
    Option("--by-language", "tell languages apart by file, folder or field"),
    Option("--language-field F", "the records' language (default: lang or language)"),
    Option("--language-name OLD=NEW", "rename a language", pair, action="append"),
)
_CLEANING = Group(
    "cleaning (nothing is removed unless asked)",
    Option("--strip-markup", "remove HTML tags, and decode entities"),
    Option("--drop-empty", "drop empty lines"),
    Option("--drop-containing TEXT", "drop lines that contain TEXT", action="append"),
    Option("--drop-starting TEXT", "drop lines that start with TEXT", action="append"),
    Option("--drop-matching REGEX", "drop lines that match REGEX", action="append"),
    Option("--min-line-length N", "drop lines under N characters", integer),
    Option("--drop-repeated", "keep only the first copy of a line"),
    Option("--normalize-whitespace", "trim lines; one space between words"),
)
SHARE = Option(
    "--share NAME=N",
    "a source's share of the characters. The sources are the paths or, of one folder, its entries",
    share,
    action="append",
    dest="shares",
)
RECIPE = Option("--recipe FILE", "a TOML file of sources and options; flags override it", kept_path)
SOURCES = Group("sources", RECIPE, SHARE)
PATHS = Option("CORPUS", "files, folders, or - for standard input", stream_path, nargs="*")
CORPUS = [PATHS, SOURCES, READING, _LANGUAGES, _CLEANING]
UNWEIGHTED = [RECIPE, READING, _CLEANING]
"""The options of a corpus that is counted as it is, whatever its shares."""
TEST = Option(
    "--test FILE", "test text (default: a tenth of CORPUS, held out)", input_path, action="append"
)

SCHEDULER = Option("--scheduler ADDRESS", "a Dask scheduler, or local to start a cluster here")
RESOURCES = Group(
    "large corpora",
    Option(
        "--max-memory SIZE",
        "such as 4GB; past it, training takes a sample (default: half of what is free)",
    ),
    SCHEDULER,
)


def recipe_of(arguments: Namespace) -> Recipe | None:
    """The file that --recipe names. It is read once."""
    if not getattr(arguments, "recipe", None):
        return None
    if "loaded_recipe" not in arguments:
        from tokenizer_core import Recipe  # It imports the trainers, which most commands lack.

        arguments.loaded_recipe = Recipe.load(arguments.recipe)
    return arguments.loaded_recipe


def open_corpus(paths: str | Sequence[str], arguments: Namespace) -> Corpus:
    options = given(arguments, ReadOptions, Cleaning)
    options.pop("format", None)  # --format is that of a command's output.
    for flag, name in _KEYWORDS.items():
        if value := getattr(arguments, flag, None):
            options[name] = value
    shares = shares_given(arguments)
    recipe = recipe_of(arguments)
    if not (paths or recipe):
        raise InputError(
            "There is no corpus. Give CORPUS, such as a file or a folder, or --recipe."
        )
    sources: Any = paths
    if recipe:
        shares = dict(recipe.shares) | shares
        sources = _sources_at(recipe, [paths] if isinstance(paths, str) else paths)
        check_recipe_inputs(sources, arguments)
    return _without_report(Corpus(sources, shares=shares, **options), arguments)


def open_optional_corpus(arguments: Namespace) -> Corpus | None:
    """For a command that takes PATHS and UNWEIGHTED, and also works without a corpus."""
    if arguments.corpus or arguments.recipe:
        return open_corpus(arguments.corpus, arguments)
    if unused := [*typed_flags(arguments, READING), *typed_flags(arguments, _CLEANING)]:
        raise InputError(
            "{option} says how a corpus is read, and there is none. Give one, or leave it out.",
            option=unused[0],
        )
    return None


def shares_given(arguments: Namespace) -> dict[str, float]:
    pairs = getattr(arguments, "shares", None) or ()
    shares = dict(pairs)
    if len(set(pairs)) > len(shares):
        note("--share names a source more than once, and its last value counts.")
    return shares


def _sources_at(recipe: Recipe, paths: Sequence[str]) -> list[Source]:
    """The recipe's sources. A CORPUS beside it says where they are now."""
    sources = list(recipe.sources)
    if not (sources or paths):
        raise InputError("The recipe has no source. Add one with a path, or give a corpus too.")
    if not paths:
        return sources
    if len(sources) < 2:
        return [replace(sources[0], path=paths) if sources else Source(paths)]
    names = names_of(sources)
    by_name: dict[str, list[str]] = {}
    for path, name in zip(paths, names_of_paths(paths), strict=True):
        by_name.setdefault(name, []).append(path)
    for name, own in by_name.items():
        if name not in names:
            raise InputError(
                "Beside --recipe, a CORPUS gives a new path for the source of its name, and "
                "{name} is none of these: {names}. Change the paths in the recipe instead.",
                name=repr(name),
                names=", ".join(names),
            )
        sources[names.index(name)] = replace(sources[names.index(name)], path=own, name=name)
    return sources


def open_test(corpus: Corpus, arguments: Namespace) -> Corpus | None:
    if not arguments.test:
        return None
    options = corpus.options.for_test_text()
    if fields := getattr(arguments, "test_field", None):
        options = replace(options, text_fields=tuple(fields))
    test = corpus_of(arguments.test, options)
    # A test file that is named like a source is read as that source is.
    if (
        not fields
        and len(arguments.test) > 1
        and {*test.source_names} <= corpus.named_sources.keys()
    ):
        pairs = zip(arguments.test, names_of_paths(arguments.test), strict=True)
        own = {name: corpus.options_of(name).for_test_text() for name in test.source_names}
        if len(own) == len(arguments.test):
            test = Corpus([Source(path, name=name, options=own[name]) for path, name in pairs])
    return _without_report(test, arguments)


def _without_report(corpus: Corpus, arguments: Namespace) -> Corpus:
    """Leave out the command's own earlier report, which may be in a folder of the corpus."""
    corpus.files = [f for f in corpus.files if not is_earlier_report(f.location, arguments)]
    return corpus


def reading_notes(*corpora: Corpus | None) -> None:
    for corpus in filter(None, corpora):
        report = corpus.report
        lines = corpus.notes + [
            f"{file.name}: took the text from {', '.join(file.fields)}."
            for file in report.files
            if file.fields
        ]
        for line in lines[:_MOST_NOTES]:
            note(line)
        if len(lines) > _MOST_NOTES:
            note(f"And {len(lines) - _MOST_NOTES:,} more notes: see `toklab read --json`.")
        for rule in report.cleaning:
            note(f"Cleaning, {rule.rule}: {rule.lines:,}")


@contextmanager
def long_call(arguments: Namespace) -> Iterator[dict[str, Any]]:
    """Yield the `max_memory`, `scheduler` and `progress` of a library call.

    Afterwards it warns if the process took more memory than was allowed.
    """
    before = peak_memory()
    allowed = memory_from(arguments.max_memory, "--max-memory")
    try:
        with progress_bars() as progress:
            yield {"max_memory": allowed, "scheduler": arguments.scheduler, "progress": progress}
    except MemoryError as error:
        error.add_note(f"Or set --max-memory below {format_bytes(allowed)}, for a smaller sample.")
        raise
    if before <= allowed < peak_memory():
        note(
            f"Warning: memory peaked at {format_bytes(peak_memory())}, above the "
            f"{format_bytes(allowed)} allowed. A very large vocabulary, record or list of files "
            "cannot be sampled, and a recipe's [sample] is kept; allow more (--max-memory)."
        )
