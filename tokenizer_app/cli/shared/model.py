"""The model that a vocabulary's costs are worked out for."""

from argparse import Namespace
from dataclasses import replace

from tokenizer_app.cli.options import Group, Option, given, integer
from tokenizer_app.cli.terminal import note
from tokenizer_core.adapting.embedding_table import EmbeddingTable, table_of
from tokenizer_core.analysis.cost import PRESETS, Model
from tokenizer_core.base.errors import InputError, check_choice
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_DEFAULT = next(name for name, preset in PRESETS.items() if preset == Model())
_MODELS = f"{', '.join(PRESETS)}; the options below change it"
_SHAPE = (
    Option("--untied", "a separate output layer", dest="tied", const=False),
    Option("--tied", "the output layer shares the embeddings"),
    Option("--hidden-size D", "its width", integer),
)
EMBEDDINGS = Group(
    "the model, for costs (default: as the config.json beside TOKENIZER says)",
    Option("--model M", _MODELS),
    *_SHAPE,
)
MODEL = Group(
    "the model, for costs",
    Option("--model M", _MODELS, default=_DEFAULT),
    *_SHAPE,
    Option("--layers N", "its depth", integer),
    Option("--context N", "its context, in tokens", integer),
)


def chosen_model(arguments: Namespace) -> Model:
    name = arguments.model or _DEFAULT
    check_choice("model", name, PRESETS)
    return replace(PRESETS[name], **given(arguments, Model))


def chosen_embeddings(arguments: Namespace, base: Tokenizer) -> EmbeddingTable | None:
    """The options overrule the base's config. With neither, no width is assumed."""
    model, own = chosen_model(arguments), table_of(base)
    if own and not arguments.model:
        tied = own.tied if arguments.tied is None else arguments.tied
        return EmbeddingTable(arguments.hidden_size or own.width, tied, own.dtype)
    if arguments.model or arguments.hidden_size:
        return EmbeddingTable(model.hidden_size, model.tied, own.dtype if own else None)
    if arguments.tied is not None:
        raise InputError(
            "{option} does nothing without the model's width, and no config.json came with this "
            "tokenizer. Give --hidden-size or --model too.",
            option="--tied" if arguments.tied else "--untied",
        )
    return None


def ask_for_missing_width(embeddings: EmbeddingTable | None) -> None:
    """It comes after the work, so that a refused command prints only its error."""
    if embeddings is None:
        note(
            "No config.json came with this tokenizer, so its parameters are not counted. Give its "
            "model's --hidden-size, and --untied if that has a separate output layer."
        )
