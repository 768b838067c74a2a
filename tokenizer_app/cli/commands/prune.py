"""toklab prune: reduce a pretrained tokenizer to the tokens that a corpus needs."""

from argparse import Namespace

from tokenizer_app.cli.corpus_options import CORPUS, TEST, open_corpus, open_test, reading_notes
from tokenizer_app.cli.metric_options import EMBEDDINGS, ask_for_missing_width, chosen_embeddings
from tokenizer_app.cli.options import JSON, OUT, PATTERN, TOKENIZER, Option, integer, names
from tokenizer_app.cli.terminal import (
    print_json,
    print_line,
    print_paragraph,
    print_table,
    progress_bars,
    warn,
)
from tokenizer_app.cli.tokenizer_options import open_tokenizer
from tokenizer_app.view.figures import pruning_lines
from tokenizer_core.adapting.pruning import HOW_MEASURED, REMOVABLE_CHECKS, PruningAudit, prune
from tokenizer_core.base import storage

_KEEP = Option("--keep N", "the most tokens to keep", integer)
_REMOVE = Option("--remove TOKEN", "a token to remove in any case", action="append")
_FLAGGED = Option(
    "--remove-flagged A,B", f"remove what audit flags as: {', '.join(REMOVABLE_CHECKS)}", names
)
OPTIONS = [TOKENIZER, _KEEP, _REMOVE, _FLAGGED, OUT, TEST, PATTERN, *CORPUS, EMBEDDINGS, JSON]


def run(arguments: Namespace) -> None:
    base = open_tokenizer(arguments.tokenizer, arguments)
    corpus = open_corpus(arguments.corpus, arguments)
    test = open_test(corpus, arguments)
    embeddings = chosen_embeddings(arguments, base)
    with progress_bars() as progress:
        summary = prune(
            base,
            corpus,
            arguments.keep,
            arguments.out,
            remove=arguments.remove or (),
            remove_flagged=arguments.remove_flagged or (),
            test=test,
            progress=progress,
        )

    audit = storage.from_plain(PruningAudit, summary)
    reading_notes(corpus, test)
    warn(summary["notes"])
    ask_for_missing_width(embeddings)
    if arguments.json:
        params = embeddings and embeddings.params(audit.removed)
        own = {"out": arguments.out, "embeddings": embeddings, "params_saved": params}
        print_json(summary | storage.to_plain(own))
        return
    print_table([["", "Base", "Pruned"], *pruning_lines(audit, embeddings)])
    if audit.repruned:
        print_paragraph(str(HOW_MEASURED))
    libraries = " and ".join(check["library"] for check in summary["checks"])
    print_line(f"Wrote {arguments.out}. Verified in {libraries}.")
    print_line("Its ids have moved: `toklab resize` moves the model's embeddings to match.")
