"""The rows of a result as a pandas DataFrame, or as lines of text for a `repr`."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokenizer_core.base.errors import InputError

_Row = Mapping[str, Any]
_SHOWN = ("vocab_size", "chars_per_token", "oov_rate", "bits_per_byte")


def frame_of(rows: Sequence[_Row], by_source: bool) -> Any:
    """A line for each row or, with `by_source`, for each source of each row."""
    import pandas

    if not by_source:
        nested = ("sources", "languages")
        return pandas.DataFrame([{k: v for k, v in row.items() if k not in nested} for row in rows])
    if not any("sources" in row for row in rows):
        raise InputError("The test text is one source, so there are no figures by source.")
    return pandas.DataFrame(
        [
            {"name": row["name"], "source": source["name"]} | source | {"name": row["name"]}
            for row in rows
            for source in row["sources"]
        ]
    )


def described(title: str, rows: Sequence[_Row], sentences: Sequence[str]) -> str:
    """The main figures as a table, followed by what the result says."""

    def written(value: float | None) -> str:
        return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"

    table = [
        ["name", *_SHOWN],
        *([row["name"], *(written(row[f]) for f in _SHOWN)] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in table
    ]
    return "\n".join([title, *lines, *sentences])
