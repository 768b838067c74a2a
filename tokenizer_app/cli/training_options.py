"""The options of training, and the notes on what was trained."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path

from tokenizer_app.cli.corpus_options import recipe_of
from tokenizer_app.cli.options import Group, Option, given, integer, names, pair
from tokenizer_app.cli.paths import input_path, kept_path
from tokenizer_app.cli.terminal import note
from tokenizer_core import Recipe, Tokenizer, TrainOptions
from tokenizer_core.corpus.corpus import corpus_of
from tokenizer_core.corpus.file_splits import LINES
from tokenizer_core.corpus.files import list_files
from tokenizer_core.corpus.parallel_text import complete_lines, read_parallel
from tokenizer_core.training.families import FAMILIES
from tokenizer_core.training.options import ENGINES
from tokenizer_core.training.recipe import DEFAULT_KINDS


def weight(text: str) -> tuple[str, float]:
    language, factor = pair(text)
    return language, float(factor)


_DEFAULTS = TrainOptions()
SIZE = Option("--vocab-size N", "counts special and byte tokens (default: by corpus size)", integer)
ENGINE = Option(
    "--engine E", f"for bpe and unigram: {', '.join(ENGINES)}", shown_default=_DEFAULTS.engine
)
TERMS = Option("--terms FILE", "a term a line; each becomes an ordinary token", input_path)
TRAINING = Group(
    "training",
    TERMS,
    Option("--word-guided", "learn bpe and unigram tokens within jieba's words"),
    Option(
        "--character-coverage SHARE",
        "share of the text that the alphabet must cover (default: whatever saves most tokens)",
        float,
    ),
    Option(
        "--min-frequency N",
        "leave out rarer tokens",
        integer,
        shown_default=_DEFAULTS.min_frequency,
    ),
    Option(
        "--max-token-length N", "in characters", integer, shown_default=_DEFAULTS.max_token_length
    ),
    Option(
        "--special-tokens A,B",
        "in the order of their ids; eos=NAME assigns a role",
        names,
        shown_default=",".join(_DEFAULTS.special_tokens),
    ),
    Option(
        "--symbol TEXT", "always one token, even inside a word", action="append", dest="symbols"
    ),
    Option("--nfkc", "normalise to NFKC; changes text"),
    Option("--lowercase", "fold to lower case; changes text"),
    Option(
        "--no-fallback",
        "use the unknown token in place of byte fallback; loses text",
        dest="fallback",
        const=False,
    ),
    Option("--digit-group N", "most digits in a token (default 1; for byte-bpe 3)", integer),
    Option(
        "--like FAMILY",
        f"byte-bpe: take the pre-tokenizer and special tokens of "
        f"{', '.join(FAMILIES)} or a TOKENIZER",
        kept_path,
    ),
    Option(
        "--chat-template T", "chatml, or a file with a template; its tokens are added", input_path
    ),
    Option("--reserve N", "spare special tokens, counted in the size", integer),
    Option("--temperature T", "weigh languages by share to the power 1/T", float),
    Option("--language-weight L=W", "multiply a language's weight", weight, action="append"),
    Option(
        "--parity FILE", "a parallel text that steers the merges of bpe or byte-bpe", input_path
    ),
    Option("--user-dict FILE", "a jieba user dictionary", input_path),
    Option("--no-hmm", "stop jieba from guessing new words", dest="hmm", const=False),
)


def chosen_recipe(arguments: Namespace) -> Recipe:
    """The --recipe, or else the defaults, with what the flags override."""
    options = given(arguments, TrainOptions)
    if arguments.user_dict:
        options["dictionary"] = tuple(corpus_of(arguments.user_dict, LINES))
    if arguments.parity:
        options["parity"] = complete_lines(read_parallel(list_files([Path(arguments.parity)])))
    if arguments.language_weight:
        options["language_weights"] = arguments.language_weight
    if getattr(arguments, "kind", None) is not None:
        options["kind"] = arguments.kind
    recipe = recipe_of(arguments) or Recipe()
    if (name := getattr(arguments, "candidate", None)) is not None:
        top = recipe.changed(**options)
        recipe = top.candidate(name)
        if unread := top.changes().keys() - recipe.algorithm.reads(recipe) - options.keys():
            note(f"{recipe.kind} does not use the recipe's {', '.join(sorted(unread))}.")
    return recipe.changed(**options)


def chosen_kinds(arguments: Namespace) -> Sequence[str]:
    """The kinds for compare and sweep. The library adds a recipe's own kind to the default ones."""
    return DEFAULT_KINDS if arguments.kinds is None else list(arguments.kinds)


def training_notes(tokenizers: Iterable[Tokenizer], warnings: Sequence[str] = ()) -> None:
    """Print each tokenizer's notes, but not those that `warnings` will repeat."""
    for tokenizer in tokenizers:
        for message in tokenizer.provenance.notes if tokenizer.provenance else ():
            if not any(warning.endswith(str(message)) for warning in warnings):
                note(f"{tokenizer.name}: {message}")
