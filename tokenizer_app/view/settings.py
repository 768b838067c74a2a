"""A training's options and a model's shape, in words."""

from collections.abc import Mapping
from typing import Any

from tokenizer_app.view.translation import t
from tokenizer_core.base import storage
from tokenizer_core.base.errors import say
from tokenizer_core.evaluation.cost import Model
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.recipe import KINDS

_DEFAULTS = storage.to_plain(TrainOptions()) | {"dictionary": 0, "terms": 0}
_OPTION_LABELS = {
    "character_coverage": say("coverage {value}"),
    "min_frequency": say("minimum frequency {value}"),
    "max_token_length": say("longest token {value}"),
    "special_tokens": say("special tokens {value}"),
    "symbols": say("symbols {value}"),
    "terms": say("{value} terms"),
    "shares": say("shares {value}"),
    "nfkc": say("NFKC"),
    "lowercase": say("lower case"),
    "fallback": say("no fallback"),
    "dictionary": say("dictionary of {value} words"),
    "hmm": say("no HMM"),
    "word_guided": say("word-guided"),
    "digit_group": say("digit groups of {value}"),
    "temperature": say("temperature {value}"),
    "language_weights": say("weights {value}"),
    "engine": say("engine {value}"),
    "like": say("like {value}"),
    "chat_template": say("chat template"),
    "reserve": say("{value} spare tokens"),
}


def changed_options(options: Mapping[str, Any], kind: str | None = None) -> list[str]:
    """A phrase for each option that is not at its default. They are as a provenance has them."""
    defaults = _DEFAULTS | {"digit_group": KINDS[kind].digit_group if kind in KINDS else None}
    phrases = []
    for name, value in options.items():
        if name in _OPTION_LABELS and value != defaults[name]:
            text = " ".join(map(_item_text, value))[:80] if isinstance(value, list) else value
            phrases.append(t(_OPTION_LABELS[name].template, value=str(text)))
    return phrases


def plain_options(options: TrainOptions) -> dict[str, Any]:
    """For `changed_options`. The user's own lists are only counted, since a report is passed on."""
    plain = storage.to_plain(options)
    counts = {name: len(plain[name]) for name in ("dictionary", "terms")}
    like = getattr(options.like, "name", options.like)
    return {**plain, **counts, "like": like}


def _item_text(value: object) -> str:
    """Format one item of a list option. A weight or a share is stored as a pair."""
    return "{}×{:g}".format(*value) if isinstance(value, list) else str(value)


def model_shape(model: Model) -> list[str]:
    return [
        t("hidden size {value:,}", value=model.hidden_size),
        t("{value:,} layers", value=model.layers),
        t("layer size {value:g}", value=model.layer_size),
        t("context of {value:,} tokens", value=model.context),
        t("tied output layer") if model.tied else t("separate output layer"),
    ]
