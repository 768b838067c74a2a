"""toklab audit: whether a tokenizer is sound."""

from argparse import Namespace

from tokenizer_app import escaping
from tokenizer_app.cli.corpus_options import PATHS, UNWEIGHTED, open_optional_corpus, reading_notes
from tokenizer_app.cli.metric_options import EMBEDDINGS, chosen_model
from tokenizer_app.cli.options import JSON, PATTERN, REPORT, TOKENIZER, Option, typed_flags
from tokenizer_app.cli.paths import table_path, write_report
from tokenizer_app.cli.terminal import print_json, print_line, print_paragraph, progress_bars
from tokenizer_app.cli.tokenizer_options import open_tokenizer
from tokenizer_core import Audit, InputError, Model, Tokenizer, audit
from tokenizer_core.base import storage
from tokenizer_core.evaluation.cost import embedding_matrix_of

_TOKENS = Option("--tokens F.csv", "also write every token with its uses", table_path)
OPTIONS = [TOKENIZER, PATHS, _TOKENS, REPORT, PATTERN, *UNWEIGHTED, EMBEDDINGS, JSON]
FAILED = 3
_SHOWN_TOKENS = 12
_SHOWN_EXAMPLES = 2


def run(arguments: Namespace) -> int:
    corpus = open_optional_corpus(arguments)
    if corpus is None and (unused := typed_flags(arguments, EMBEDDINGS)):
        raise InputError(
            "{option} is for the cost of unused tokens, which needs a CORPUS. Give one, or leave "
            "it out.",
            option=unused[0],
        )
    tokenizer = open_tokenizer(arguments.tokenizer, arguments)
    with progress_bars() as progress:
        found = audit(tokenizer, corpus, model=_model_of(arguments, tokenizer), progress=progress)
    reading_notes(corpus)
    if arguments.tokens:
        tokens = tokenizer.definition.written_tokens
        table = escaping.token_table(tokens, found.vocabulary.texts, found.uses, range(len(tokens)))
        storage.write_output(arguments.tokens, table)
    if arguments.report:
        from tokenizer_app.view import report  # Plotly is slow to import.

        page = report.of_audit(tokenizer.name, found.findings, found.vocabulary)
        write_report(arguments.report, page)
    if arguments.json:
        print_json({"status": found.status, "checks": found.checks})
    else:
        _print_checks(found)
    return FAILED if found.status == "fail" else 0


def _model_of(arguments: Namespace, tokenizer: Tokenizer) -> Model | None:
    """None leaves it to the config.json beside the tokenizer."""
    if not typed_flags(arguments, EMBEDDINGS):
        return None
    own = None if arguments.model else embedding_matrix_of(tokenizer)
    if own is None:
        return chosen_model(arguments)
    tied = own.tied if arguments.tied is None else arguments.tied
    return Model(hidden_size=arguments.hidden_size or own.width, tied=tied)


def _print_checks(found: Audit) -> None:
    for each in found.findings:
        print_paragraph(f"{each.status.upper():8}{each.name}: {' '.join(map(str, each.summary))}")
        if each.fix is None:
            continue
        texts = [found.vocabulary.texts[id_] for id_ in each.ids[:_SHOWN_TOKENS]]
        if texts:
            shown = "  ".join(escaping.visible(text, spaces=True) for text in texts)
            print_paragraph(f"        Tokens: {shown}{'  …' * (len(each.ids) > len(texts))}")
        for example in each.examples[:_SHOWN_EXAMPLES]:
            print_line(f"        For example: {example}")
        print_paragraph(f"        Fix: {each.fix}")
