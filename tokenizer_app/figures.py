"""How each figure is named, explained and written, in the terminal and on the pages alike."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tokenizer_core.analysis.findings import percent
from tokenizer_core.errors import Message, say


@dataclass(frozen=True)
class Figure:
    field: str
    label: Message
    help: Message
    write: Callable[[Any], str]


_COUNT, _RATIO = "{:,}".format, "{:.3f}".format
FIGURES = (
    Figure("vocab_size", say("Vocabulary size"), say("Special and byte tokens included."), _COUNT),
    Figure("tokens", say("Tokens"), say("Tokens in the whole test text."), _COUNT),
    Figure(
        "chars_per_token",
        say("Characters per token"),
        say("Higher means shorter sequences. It measures cost, not model quality."),
        _RATIO,
    ),
    Figure(
        "chars_per_token_interval",
        say("95% interval"),
        say("Of characters per token, by resampling the test documents; needs 20 of them."),
        lambda pair: f"{pair[0]:.2f}–{pair[1]:.2f}",
    ),
    Figure("bytes_per_token", say("Bytes per token"), say("UTF-8 bytes over tokens."), _RATIO),
    Figure(
        "oov_rate",
        say("OOV rate"),
        say(
            "Characters in a unit that the vocabulary lacks: a jieba word for the word kind, "
            "else a character."
        ),
        percent,
    ),
    Figure(
        "lost_rate",
        say("Lost"),
        say("Characters under an unknown token or dropped. The model never sees them."),
        percent,
    ),
    Figure(
        "round_trip_rate",
        say("Round trip"),
        say("Documents that decode to exactly themselves."),
        percent,
    ),
    Figure(
        "split_char_rate",
        say("Split characters"),
        say("Characters that are cut across several tokens."),
        percent,
    ),
    Figure(
        "vocab_used_rate",
        say("Vocabulary used"),
        say("Share of the vocabulary seen in the test text. It grows with that text."),
        percent,
    ),
    Figure(
        "renyi_efficiency",
        say("Rényi efficiency"),
        say("How evenly the tokens are used, from 0 to 1."),
        _RATIO,
    ),
    Figure(
        "word_f1",
        say("Word F1"),
        say("How well tokens match words: those of your gold file, or else jieba's."),
        _RATIO,
    ),
    Figure(
        "embedding_params",
        say("Embedding parameters"),
        say("Vocabulary size times hidden size; twice that with an untied output layer."),
        _COUNT,
    ),
)
NOT_MEASURED = "–"


def shown(figure: Figure, row: Mapping[str, Any]) -> str:
    if (value := row[figure.field]) is None:
        return NOT_MEASURED
    reference = row.get(f"{figure.field}_reference")
    return figure.write(value) + (f" {reference}" if reference else "")
