"""The audit of an extension, for one method or both, or of a pruning, as a table's lines."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tokenizer_app.view.figures import NOT_MEASURED
from tokenizer_app.view.translation import t
from tokenizer_core.adapting.audit import Audit, Changed
from tokenizer_core.adapting.embedding_table import EmbeddingTable
from tokenizer_core.adapting.pruning import PruningAudit
from tokenizer_core.analysis.findings import percent
from tokenizer_core.base.errors import Message, say
from tokenizer_core.base.memory import format_bytes

METHOD_NAMES = {"continue": say("Continued"), "append": say("Appended")}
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


def english_source(audits: Sequence[Audit]) -> list[Message]:
    return [_ENGLISH_SOURCES[name] for name in dict.fromkeys(a.english_source for a in audits)]


def _share(changed: Changed) -> str:
    if changed.rate is None:
        return NOT_MEASURED
    return t("{share} of {count:,}", share=percent(changed.rate), count=changed.lines)


def _written(value: float | None, write: Callable[[float], str]) -> str:
    return NOT_MEASURED if value is None else write(value)


def lines(audits: Sequence[Audit], embeddings: EmbeddingTable | None) -> list[list[str]]:
    """A line for each figure: its name, the base's value, and each method's."""
    first = audits[0]
    table: list[list[str]] = []

    def add(label: str, write: Callable[[Any], str], values: Iterable[Any], base: str = "") -> None:
        table.append([label, base, *(_written(value, write) for value in values)])

    count = "{:,}".format
    ratio = "{:.3f}".format
    base = count(first.vocab_size - first.added)
    add(t("Vocabulary size"), count, (a.vocab_size for a in audits), base)
    base = _written(first.chars_per_token_before, ratio)
    add(t("Characters per token"), ratio, (a.chars_per_token for a in audits), base)
    base = _written(first.lost_rate_before, percent)
    add(t("Lost"), percent, (a.lost_rate for a in audits), base)
    for name, label in CHANGED.items():
        add(t(label), _share, (a.changed[name] for a in audits))
    add(t("New tokens that can never be produced"), count, (a.unreachable for a in audits))
    add(t("New tokens that the test text does not use"), count, (a.unused for a in audits))
    targets = [name for name in first.scripts if name in first.by_script]
    for name in dict.fromkeys([*targets, *list(first.by_script)[:4]]):
        base = count(first.by_script_before.get(name, 0))
        counts = [a.by_script.get(name, 0) for a in audits]
        add(t("Tokens: {script}", script=t(name)), count, counts, base)
    return table + _costs(embeddings, [a.added for a in audits], is_saving=False)


def _costs(table: EmbeddingTable | None, tokens: list[int], is_saving: bool) -> list[list[str]]:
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


def pruning_lines(audit: PruningAudit, embeddings: EmbeddingTable | None) -> list[list[str]]:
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
        *_costs(embeddings, [audit.removed], is_saving=True),
    ]
