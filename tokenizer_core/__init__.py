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
    from tokenizer_core.adapting.extending import extend
    from tokenizer_core.adapting.pruning import prune
    from tokenizer_core.adapting.resizing import resize
    from tokenizer_core.analysis.comparison import compare, evaluate
    from tokenizer_core.analysis.cost import Model
    from tokenizer_core.analysis.fairness import languages
    from tokenizer_core.analysis.sweeping import sweep
    from tokenizer_core.corpus.reader import Corpus
    from tokenizer_core.formats.exporting import export
    from tokenizer_core.formats.gguf_model import convert
    from tokenizer_core.formats.loading import load
    from tokenizer_core.formats.sharding import shard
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
    "Corpus": "corpus.reader",
    "Model": "analysis.cost",
    "Tokenizer": "tokenizer.tokenizer",
    "TrainOptions": "training.options",
    "adapt": "adapting.adaptation",
    "compare": "analysis.comparison",
    "convert": "formats.gguf_model",
    "evaluate": "analysis.comparison",
    "export": "formats.exporting",
    "extend": "adapting.extending",
    "languages": "analysis.fairness",
    "load": "formats.loading",
    "prune": "adapting.pruning",
    "resize": "adapting.resizing",
    "shard": "formats.sharding",
    "sweep": "analysis.sweeping",
    "train": "training.trainer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
