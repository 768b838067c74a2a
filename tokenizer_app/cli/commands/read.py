"""toklab read: a corpus's documents, or the report on reading them."""

import sys
from argparse import Namespace
from collections import deque

from tokenizer_app.cli.corpus_options import CORPUS, open_corpus, reading_notes
from tokenizer_app.cli.options import JSON
from tokenizer_app.cli.terminal import json_line, print_json
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus.corpus import Corpus, batches_of
from tokenizer_core.corpus.profile import Profiler

OPTIONS = [*CORPUS, JSON]


def run(arguments: Namespace) -> None:
    corpus = open_corpus(arguments.corpus, arguments)
    if arguments.shares:
        raise InputError("--share does nothing here: every document is read once. Leave it out.")
    if arguments.json:
        _print_report(corpus)
    else:
        for document in corpus:
            # Encoding only the string is faster than encoding a dict for each document.
            sys.stdout.write(f'{{"text": {json_line(document)}}}\n')
        reading_notes(corpus)


def _print_report(corpus: Corpus) -> None:
    profiler = Profiler()
    deque(profiler.watch(batches_of(corpus)), maxlen=0)  # This reads to the end and keeps nothing.
    profile = storage.to_plain(profiler.profile())
    del profile["preview"]
    report = corpus.report
    files = []
    for file in report.files:
        skipped = [{"line": record.line, "reason": str(record.reason)} for record in file.skipped]
        notes = [str(note) for note in file.all_notes()]
        files.append(storage.to_plain(file) | {"skipped": skipped, "notes": notes})
    rules = [{"rule": str(rule.rule), "lines": rule.lines} for rule in report.cleaning]
    documents = profile["documents"]
    print_json({"documents": documents, "files": files, "cleaning": rules, "profile": profile})
