"""Escaping users' text for the screen, for file names, and for CSV and JSON downloads."""

import io
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_NAMED = {"\n": "↵", "\r": "␍", "\t": "⇥"}
_SPACES = {" ": "␣", "\u3000": "□", "\u00a0": "⍽"}


def visible(text: str, spaces: bool = False) -> str:
    """Show control characters as marks: "a\\tb\\x1b" is "a⇥b‹1B›". `spaces` marks spaces too."""
    marks = _NAMED | _SPACES if spaces else _NAMED
    return "".join(marks.get(char) or _code_if_hidden(char) for char in text)


def without_marks(text: str) -> str:
    """The text that `visible` shows so: "␣the" is " the"."""
    return text.translate({ord(mark): char for char, mark in (_NAMED | _SPACES).items()})


def _code_if_hidden(char: str) -> str:
    is_hidden = unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp")
    return f"‹{ord(char):02X}›" if is_hidden else char


def file_stem(name: str) -> str:
    """A name that is safe for a file, a shell and a snippet: "BPE · 8,000" is "bpe-8000"."""
    return "-".join(re.findall(r"\w+", name.replace(",", "").lower()))[:60] or "tokenizer"


def as_json(key: str, rows: Sequence[Mapping[str, Any]]) -> bytes:
    import json  # `toklab --help` imports this module, and should not wait for json and csv.

    return json.dumps({key: rows}, ensure_ascii=False, indent=2).encode()


def as_csv(rows: Sequence[Mapping[str, Any]]) -> bytes:
    """The file starts with a BOM, or Excel would read Chinese in the local code page."""
    import csv

    flat = [_csv_cells(row) for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in flat for name in row}))
    writer.writeheader()
    writer.writerows(flat)
    return text.getvalue().encode("utf-8-sig")


def token_table(
    tokens: Sequence[str], texts: Sequence[str], uses: Sequence[int] | None, ids: Iterable[int]
) -> bytes:
    """The CSV of a vocabulary. Without a corpus its column of uses is empty."""
    rows = [{"id": i, "token": tokens[i], "text": texts[i], "uses": uses and uses[i]} for i in ids]
    return as_csv(rows) if rows else "id,token,text,uses\r\n".encode("utf-8-sig")


def _csv_cells(row: Mapping[str, Any]) -> dict[str, Any]:
    """Split each interval into two columns, and keep a spreadsheet from running any text.

    A source's figures become columns such as chars_per_token[zh].
    """
    cells: dict[str, Any] = {}
    for name, value in row.items():
        if name == "sources":
            for source in value:
                own = _csv_cells({k: v for k, v in source.items() if k != "name"})
                cells |= {f"{field}[{source['name']}]": cell for field, cell in own.items()}
        elif name.endswith("_interval"):
            stem = name.removesuffix("_interval")
            cells[f"{stem}_low"], cells[f"{stem}_high"] = value or (None, None)
        else:
            is_formula = isinstance(value, str) and re.match(r"[\t\r]|\s*[=+\-@＝＋－＠]", value)
            cells[name] = f"'{value}" if is_formula else value
    return cells
