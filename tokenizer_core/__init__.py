"""Train, compare and export tokenizers.

    from tokenizer_core import Corpus, compare, export

    comparison = compare(Corpus("novel.txt"))
    export(comparison.tokenizers["bpe"], "my-tokenizer")

The names in `__all__` are the library; the modules behind them may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tokenizer_core.base.errors import InputError, TrainingWarning
from tokenizer_core.version import __version__ as __version__

if TYPE_CHECKING:
    from tokenizer_core.adapting.adaptation import adapt
    from tokenizer_core.adapting.extension import extend
    from tokenizer_core.adapting.pruning import prune
    from tokenizer_core.adapting.resizing import resize
    from tokenizer_core.corpus.corpus import Corpus
    from tokenizer_core.corpus.sources import Source
    from tokenizer_core.evaluation.comparison import Comparison, compare, evaluate
    from tokenizer_core.evaluation.cost import Model
    from tokenizer_core.evaluation.difference import Diff, diff
    from tokenizer_core.evaluation.fairness import languages
    from tokenizer_core.evaluation.lengths import TokenCounts, count
    from tokenizer_core.evaluation.soundness import Audit, audit
    from tokenizer_core.evaluation.sweep import Sweep, sweep
    from tokenizer_core.formats.exporter import export
    from tokenizer_core.formats.gguf_model import convert
    from tokenizer_core.formats.loader import load
    from tokenizer_core.formats.token_files import Shards, shard
    from tokenizer_core.formats.verification import Verification
    from tokenizer_core.tokenizer.encoding import Encoding, Span
    from tokenizer_core.tokenizer.tokenizer import Tokenizer
    from tokenizer_core.training.options import TrainOptions
    from tokenizer_core.training.recipe import Recipe
    from tokenizer_core.training.trainer import train

__all__ = [
    "Audit",
    "Comparison",
    "Corpus",
    "Diff",
    "Encoding",
    "InputError",
    "Model",
    "Recipe",
    "Shards",
    "Source",
    "Span",
    "Sweep",
    "TokenCounts",
    "Tokenizer",
    "TrainOptions",
    "TrainingWarning",
    "Verification",
    "adapt",
    "audit",
    "compare",
    "convert",
    "count",
    "diff",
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
    "Audit": "evaluation.soundness",
    "Comparison": "evaluation.comparison",
    "Corpus": "corpus.corpus",
    "Diff": "evaluation.difference",
    "Encoding": "tokenizer.encoding",
    "Model": "evaluation.cost",
    "Recipe": "training.recipe",
    "Shards": "formats.token_files",
    "Source": "corpus.sources",
    "Span": "tokenizer.encoding",
    "Sweep": "evaluation.sweep",
    "TokenCounts": "evaluation.lengths",
    "Tokenizer": "tokenizer.tokenizer",
    "TrainOptions": "training.options",
    "Verification": "formats.verification",
    "adapt": "adapting.adaptation",
    "audit": "evaluation.soundness",
    "compare": "evaluation.comparison",
    "convert": "formats.gguf_model",
    "count": "evaluation.lengths",
    "diff": "evaluation.difference",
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
