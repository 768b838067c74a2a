"""How each figure is named, explained and formatted, in the terminal and on the pages alike.

`FIGURES` covers the rows of a comparison or a sweep. The tables of an extension and of a pruning
follow it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tokenizer_app.view.translation import t
from tokenizer_core.base.errors import Message, say
from tokenizer_core.base.resources import format_bytes
from tokenizer_core.evaluation.advice import percent
from tokenizer_core.evaluation.ranking import is_rough

if TYPE_CHECKING:
    from tokenizer_core.adapting.audit import Changed, ExtensionAudit
    from tokenizer_core.adapting.pruning import PruningAudit
    from tokenizer_core.evaluation.cost import EmbeddingMatrix

Row = Mapping[str, Any]
NOT_MEASURED = "–"
_COUNT = "{:,}".format
_RATIO = "{:.3f}".format
_INTERVAL = "{0[0]:.2f}–{0[1]:.2f}".format


@dataclass(frozen=True)
class Figure:
    """One field of a row. `write` formats its value."""

    field: str
    label: Message
    help: Message
    write: Callable[[Any], str]


_METRICS = (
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
        _INTERVAL,
    ),
    Figure("bytes_per_token", say("Bytes per token"), say("UTF-8 bytes over tokens."), _RATIO),
    Figure(
        "oov_rate",
        say("OOV rate"),
        say(
            "Characters that no token holds whole, so that they are split into bytes or lost. For "
            "the word kind, also those of the words that it lacks."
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
        say("Characters that are split across several tokens."),
        percent,
    ),
    Figure(
        "single_char_token_rate",
        say("Tokens of one character or less"),
        say("Their share of the tokens. It is high where text is over-segmented."),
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
        "bits_per_byte",
        say("Bits per byte"),
        say("The quality estimate: lower is better. Only for those that keep the text exactly."),
        _RATIO,
    ),
    Figure(
        "bits_per_byte_interval",
        say("Its 95% interval"),
        say("Two that overlap can still be told apart, since both are scored on the same blocks."),
        _INTERVAL,
    ),
    Figure(
        "bits_at_equal_compute",
        say("Bits per byte at equal compute"),
        say("The same, raised for a dearer tokenizer, whose model sees less text for the money."),
        _RATIO,
    ),
    Figure(
        "word_f1",
        say("Word F1"),
        say("How well tokens match words: those of your gold file, or else jieba's."),
        _RATIO,
    ),
)
_COSTS = (
    Figure(
        "flops_per_character",
        say("Compute per character"),
        say("Training FLOPs for each character, the output layer included."),
        lambda flops: f"{flops / 1e6:,.1f} M",
    ),
    Figure(
        "embedding_params",
        say("Embedding parameters"),
        say("Vocabulary size times hidden size; twice that with an untied output layer."),
        _COUNT,
    ),
    Figure(
        "embedding_share",
        say("Share of the model"),
        say("Embedding parameters over all parameters."),
        percent,
    ),
    Figure(
        "context_characters",
        say("Characters in the context"),
        say("How much text fits the model's context."),
        _COUNT,
    ),
    Figure(
        "attention_cost",
        say("Attention cost"),
        say("For the same text, relative to one token a character. It is quadratic in length."),
        "{:.2f}×".format,
    ),
)
_OTHERS = (
    Figure(
        "rare_token_rate",
        say("Rarely seen tokens"),
        say("Learned tokens that the planned training text would use under 100 times."),
        percent,
    ),
    Figure(
        "premium",
        say("Premium"),
        say("A language's tokens over the reference language's, for the same lines."),
        "{:.2f}×".format,
    ),
)
FIGURES = {figure.field: figure for figure in (*_METRICS, *_COSTS, *_OTHERS)}
METRIC_FIELDS = [figure.field for figure in _METRICS]
COST_FIELDS = [figure.field for figure in _COSTS]
LEADING_FIELDS = COST_FIELDS[:2]
"""A table of all the figures starts with these, since they matter most for cost."""
POINT_FIELDS = (
    *("vocab_size", "chars_per_token", "oov_rate", "lost_rate", "vocab_used_rate"),
    *("rare_token_rate", "flops_per_character", "bits_per_byte"),
)
QUALITY_HELP = say(
    "Bits per byte of a 6-gram model estimate how tokenizers rank for a small model, not what "
    "your model will score. Large models favour larger vocabularies."
)


def format_figure(field: str, row: Row) -> str:
    """The row's value of a field, written for a table."""
    if (value := row[field]) is None:
        return NOT_MEASURED
    if field in ("bits_per_byte", "bits_at_equal_compute") and is_rough(
        row["bits_per_byte_characters"]
    ):
        return t("{figure} (rough)", figure=_RATIO(value))
    reference = row.get(f"{field}_reference")
    return FIGURES[field].write(value) + (f" {reference}" if reference else "")


def lossy_mark(is_lossy: bool) -> str:
    """What follows the name or the figure of a tokenizer that loses text."""
    return f" ({t('lossy')})" if is_lossy else ""


def length_lines(rows: Sequence[Row]) -> list[list[str]]:
    """For the rows of `count`, a line for each figure: its name, and each tokenizer's value."""
    lines = [
        [t("Documents"), *(_COUNT(row["documents"]) for row in rows)],
        [t("Tokens"), *(_COUNT(row["tokens"]) for row in rows)],
    ]
    for sources in zip(*(row["sources"] for row in rows), strict=True):
        if len(rows[0]["sources"]) > 1:
            name = t("Tokens of {source}", source=sources[0]["name"])
            lines.append([name, *(_COUNT(source["tokens"]) for source in sources)])
    for key in rows[0]["percentiles"]:
        name = t("{percent}% of the documents have at most", percent=key)
        name = {"50": t("Median length"), "100": t("Longest")}.get(key, name)
        lines.append([name, *(_COUNT(row["percentiles"][key]) for row in rows)])
    if rows[0]["truncated"]:
        for key, name in (("documents", t("Documents too long")), ("tokens", t("Tokens cut off"))):
            cut = [(row["truncated"][key], row[key] or 1) for row in rows]
            lines.append([name, *(f"{n:,} ({percent(n / whole)})" for n, whole in cut)])
    if any(row["conversations"] for row in rows):
        name = t("Through the chat template")
        lines.append([name, *(_COUNT(row["conversations"]) for row in rows)])
    return lines


CHANGED = {
    "english": say("English lines changed"),
    "code": say("Code lines changed"),
    "other": say("Other-language lines changed"),
}
_ENGLISH_SOURCES = {
    "model-written": say("English is counted in model-written prose of many sorts."),
    "yours": say("English is counted in your own text."),
}
_ELSEWHERE = {
    "english": say("Tokens for model-written English"),
    "code": say("Tokens for code"),
    "other": say("Tokens for other languages"),
}


def extension_lines(
    audits: Sequence[ExtensionAudit], embeddings: EmbeddingMatrix | None
) -> list[list[str]]:
    """A line for each figure: its name, the base's value, and each method's."""
    first = audits[0]
    table: list[list[str]] = []

    def add(label: str, write: Callable[[Any], str], values: Iterable[Any], base: str = "") -> None:
        table.append([label, base, *(_if_measured(value, write) for value in values)])

    base = _COUNT(first.vocab_size - first.added)
    add(t("Vocabulary size"), _COUNT, (a.vocab_size for a in audits), base)
    base = _if_measured(first.chars_per_token_before, _RATIO)
    add(t("Characters per token"), _RATIO, (a.chars_per_token for a in audits), base)
    base = _if_measured(first.lost_rate_before, percent)
    add(t("Lost"), percent, (a.lost_rate for a in audits), base)
    for name, label in CHANGED.items():
        add(t(label), _changed_share, (a.changed[name] for a in audits))
    add(t("New tokens that can never be produced"), _COUNT, (a.unreachable for a in audits))
    add(t("New tokens that the test text does not use"), _COUNT, (a.unused for a in audits))
    targets = [name for name in first.scripts if name in first.by_script]
    for name in dict.fromkeys([*targets, *list(first.by_script)[:4]]):
        base = _COUNT(first.by_script_before.get(name, 0))
        counts = [a.by_script.get(name, 0) for a in audits]
        add(t("Tokens: {script}", script=t(name)), _COUNT, counts, base)
    return table + _embedding_cost_lines(embeddings, [a.added for a in audits], is_saving=False)


def english_source(audits: Sequence[ExtensionAudit]) -> list[Message]:
    return [_ENGLISH_SOURCES[name] for name in dict.fromkeys(a.english_source for a in audits)]


def pruning_lines(audit: PruningAudit, embeddings: EmbeddingMatrix | None) -> list[list[str]]:
    """A line for each figure: its name, the base's value, and the pruned tokenizer's."""
    growth = "{:+.2%}".format
    held_out = NOT_MEASURED
    if audit.more_tokens is not None:
        held_out = f"{audit.tokens:,} ({growth(audit.more_tokens)})"
    return [
        [t("Vocabulary size"), f"{audit.vocab_size_before:,}", f"{audit.vocab_size:,}"],
        [t("Different tokens in the corpus"), f"{audit.used:,}", ""],
        [t("Tokens for held-out text"), f"{audit.tokens_before:,}", held_out],
        *([t(_ELSEWHERE[name]), "", growth(n)] for name, n in audit.more_tokens_elsewhere.items()),
        *_embedding_cost_lines(embeddings, [audit.removed], is_saving=True),
    ]


def _embedding_cost_lines(
    table: EmbeddingMatrix | None, tokens: list[int], is_saving: bool
) -> list[list[str]]:
    if table is None:
        return []
    shape: dict[str, Any] = {
        "width": table.width,
        "tying": t("tied") if table.tied else t("untied"),
    }
    label = (
        t("Parameters saved at width {width:,}, {tying}", **shape)
        if is_saving
        else t("Parameters added at width {width:,}, {tying}", **shape)
    )
    found = [[label, "", *(f"{table.params(count):,}" for count in tokens)]]
    if table.dtype:
        label = (
            t("Memory saved, {dtype}", dtype=table.dtype)
            if is_saving
            else t("Memory added, {dtype}", dtype=table.dtype)
        )
        found.append([label, "", *(format_bytes(table.bytes(count) or 0) for count in tokens)])
    return found


def _changed_share(changed: Changed) -> str:
    if changed.rate is None:
        return NOT_MEASURED
    return t("{share} of {count:,}", share=percent(changed.rate), count=changed.lines)


def _if_measured(value: float | None, write: Callable[[float], str]) -> str:
    return NOT_MEASURED if value is None else write(value)
