"""toklab extend: add a corpus's tokens to a pretrained tokenizer."""

from argparse import Namespace
from pathlib import Path

from tokenizer_app.cli.corpus_options import (
    CORPUS,
    TEST,
    open_corpus,
    open_test,
    reading_notes,
    recipe_of,
)
from tokenizer_app.cli.metric_options import EMBEDDINGS, ask_for_missing_width, chosen_embeddings
from tokenizer_app.cli.options import JSON, OUT, PATTERN, TOKENIZER, Option, integer, names
from tokenizer_app.cli.paths import input_path, tokenizer_path
from tokenizer_app.cli.terminal import print_json, print_line, print_table, progress_bars, warn
from tokenizer_app.cli.tokenizer_options import open_tokenizers
from tokenizer_app.cli.training_options import TERMS
from tokenizer_app.view.figures import english_source, extension_lines
from tokenizer_app.view.translation import METHOD_NAMES
from tokenizer_core import Corpus, Recipe
from tokenizer_core.adapting.audit import ExtensionAudit
from tokenizer_core.adapting.extension import METHODS, extend
from tokenizer_core.base import storage
from tokenizer_core.tokenizer.pre_tokenizer import DIGIT_GROUP

_OWN = [
    Option("--add N", "how many tokens to add", integer, required=True),
    Option("--method M", ", ".join(METHODS), default=METHODS[0]),
    Option("--scripts A,B", "such as Han or Thai (default: the corpus's)", names),
    Option("--from TOKENIZER", "for append: whose tokens to take", tokenizer_path, dest="donor"),
    Option("--digit-group N", "most digits in a new token", integer, shown_default=DIGIT_GROUP),
    Option("--english FILE", "your own text, to count changed lines", input_path, action="append"),
]
OPTIONS = [TOKENIZER, *_OWN, TERMS, OUT, TEST, PATTERN, *CORPUS, EMBEDDINGS, JSON]


def run(arguments: Namespace) -> None:
    sources = [arguments.tokenizer, *filter(None, [arguments.donor])]
    base, *donors = open_tokenizers(sources, arguments)
    corpus = open_corpus(arguments.corpus, arguments)
    test = open_test(corpus, arguments)
    embeddings = chosen_embeddings(arguments, base)
    out = Path(arguments.out)
    recipe = recipe_of(arguments) or Recipe()
    digit_group = recipe.digit_group if arguments.digit_group is None else arguments.digit_group
    with progress_bars() as progress:
        summary = extend(
            base,
            corpus,
            arguments.add,
            out,
            method=arguments.method,
            scripts=arguments.scripts or (),
            donor=donors[0] if donors else None,
            test=test,
            english=Corpus(arguments.english) if arguments.english else None,
            digit_group=DIGIT_GROUP if digit_group is None else digit_group,
            terms=arguments.terms or recipe.terms,
            progress=progress,
        )

    audit = storage.from_plain(ExtensionAudit, summary)
    reading_notes(corpus, test)
    warn(summary["notes"])
    ask_for_missing_width(embeddings)
    if arguments.json:
        params = embeddings and embeddings.params(audit.added)
        own = {"out": str(out), "embeddings": embeddings, "params_added": params}
        print_json(summary | storage.to_plain(own))
    else:
        print_table(
            [
                ["", "Base", str(METHOD_NAMES[arguments.method])],
                *extension_lines([audit], embeddings),
            ]
        )
        print_line(str(english_source([audit])[0]))
        libraries = " and ".join(check["library"] for check in summary["checks"])
        print_line(
            f"Wrote {out}, with tokens for {', '.join(audit.scripts)}. Verified in {libraries}."
        )
