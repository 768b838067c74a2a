"""The options for reading a corpus, its memory and cluster, and the notes on what was read."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from tokenizer_app.cli.options import Group, Option, given, integer, pair
from tokenizer_app.cli.paths import input_path, is_earlier_report, stream_path
from tokenizer_app.cli.terminal import note, progress_bars
from tokenizer_core.base.resources import format_bytes, memory_from, peak_memory
from tokenizer_core.corpus.cleaning import Cleaning
from tokenizer_core.corpus.contents import FORMAT_NAMES
from tokenizer_core.corpus.corpus import Corpus, corpus_of
from tokenizer_core.corpus.file_splits import DOCUMENTS, ReadOptions

_MOST_NOTES = 20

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
CORPUS = [
    Option("CORPUS", "files, folders, or - for standard input", stream_path, nargs="+"),
    READING,
    _LANGUAGES,
    _CLEANING,
]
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


def open_corpus(paths: str | Sequence[str], arguments: Namespace) -> Corpus:
    options = given(arguments, ReadOptions, Cleaning)
    options["format"] = arguments.input_format
    options["text_fields"] = arguments.text_field or ()
    options["language_names"] = getattr(arguments, "language_name", None) or ()
    return _without_report(Corpus(paths, **options), arguments)


def open_test(corpus: Corpus, arguments: Namespace) -> Corpus | None:
    if not arguments.test:
        return None
    options = corpus.options.for_test_text()
    if fields := getattr(arguments, "test_field", None):
        options = replace(options, text_fields=tuple(fields))
    return _without_report(corpus_of(arguments.test, options), arguments)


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
            f"{format_bytes(allowed)} allowed. A very large vocabulary, record or list "
            "of files cannot be sampled; allow more (--max-memory)."
        )
