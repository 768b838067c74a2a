"""Train, compare and export tokenizers.

    from tokenizer_core import Corpus, compare, export

    comparison = compare(Corpus("novel.txt"))
    export(comparison.tokenizers["bpe"], "my-tokenizer")

The names in `__all__` are the library; the modules behind them may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tokenizer_core.base.errors import InputError
from tokenizer_core.version import __version__ as __version__

if TYPE_CHECKING:
    from tokenizer_core.adapting.adaptation import adapt
    from tokenizer_core.adapting.extension import extend
    from tokenizer_core.adapting.pruning import prune
    from tokenizer_core.adapting.resizing import resize
    from tokenizer_core.corpus.corpus import Corpus
    from tokenizer_core.evaluation.comparison import compare, evaluate
    from tokenizer_core.evaluation.cost import Model
    from tokenizer_core.evaluation.fairness import languages
    from tokenizer_core.evaluation.sweep import sweep
    from tokenizer_core.formats.exporter import export
    from tokenizer_core.formats.gguf_model import convert
    from tokenizer_core.formats.loader import load
    from tokenizer_core.formats.token_files import shard
    from tokenizer_core.tokenizer.tokenizer import Tokenizer
    from tokenizer_core.training.options import TrainOptions
    from tokenizer_core.training.trainer import train

__all__ = [
    "Corpus",
    "InputError",
    "Model",
    "Tokenizer",
    "TrainOptions",
    "adapt",
    "compare",
    "convert",
    "evaluate",
    "export",
    "extend",
    "languages",
    "load",
    "prune",
    "resize",
    "shard",
    "sweep",
    "train",
]

# Imported on first use, so that `toklab --help` loads none of the heavy libraries.
_HOMES = {
    "Corpus": "corpus.corpus",
    "Model": "evaluation.cost",
    "Tokenizer": "tokenizer.tokenizer",
    "TrainOptions": "training.options",
    "adapt": "adapting.adaptation",
    "compare": "evaluation.comparison",
    "convert": "formats.gguf_model",
    "evaluate": "evaluation.comparison",
    "export": "formats.exporter",
    "extend": "adapting.extension",
    "languages": "evaluation.fairness",
    "load": "formats.loader",
    "prune": "adapting.pruning",
    "resize": "adapting.resizing",
    "shard": "formats.token_files",
    "sweep": "evaluation.sweep",
    "train": "training.trainer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
