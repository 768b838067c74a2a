"""From parsed arguments to the library's options."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from tokenizer_core.analysis.cost import PRESETS, Model
from tokenizer_core.corpus.cleaning import Cleaning
from tokenizer_core.corpus.files import list_files
from tokenizer_core.corpus.options import LINES, ReadOptions
from tokenizer_core.corpus.parallel import complete_lines, read_parallel
from tokenizer_core.corpus.reader import Corpus
from tokenizer_core.errors import check_choice
from tokenizer_core.training.options import TrainOptions


def given(arguments: Namespace, cls: type) -> dict[str, Any]:
    """The options that were given and that share a name with a field of `cls`."""
    values = {field.name: getattr(arguments, field.name, None) for field in fields(cls)}
    return {k: tuple(v) if isinstance(v, list) else v for k, v in values.items() if v is not None}


def read_options(arguments: Namespace) -> ReadOptions:
    cleaning = Cleaning(**given(arguments, Cleaning))
    chosen = given(arguments, ReadOptions)
    if chosen.get("language_field") or chosen.get("language_names"):
        chosen["by_language"] = True
    return ReadOptions(**chosen, format=arguments.input_format, cleaning=cleaning)


def train_options(arguments: Namespace) -> TrainOptions:
    dictionary = tuple(Corpus(arguments.user_dict, LINES)) if arguments.user_dict else ()
    chosen = given(arguments, TrainOptions)
    if arguments.parity:
        chosen["parity"] = complete_lines(read_parallel(list_files([Path(arguments.parity)])))
    return TrainOptions(**chosen, dictionary=dictionary)


def model_from(arguments: Namespace) -> Model:
    check_choice("model", arguments.model or "gpt2", PRESETS)
    return replace(PRESETS[arguments.model or "gpt2"], **given(arguments, Model))
