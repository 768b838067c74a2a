"""What training on three sources with shares costs beside one file: python benchmarks/sources.py"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path

import harness
from harness import DATA, command, joined, table

SHARES = (50, 30, 20)


def rows(work: Path) -> Iterator[list[object]]:
    parts = [joined(work, "zh"), joined(work, "en"), DATA / "python_code.txt"]
    one = work / "one.txt"
    one.write_bytes(b"".join(part.read_bytes() for part in parts))
    recipe = work / "mix.toml"
    tables = (
        f"[[source]]\npath = '{p}'\nshare = {n}\n" for p, n in zip(parts, SHARES, strict=True)
    )
    recipe.write_text("".join(tables), "utf-8")
    for kind in ("bpe", "byte-bpe"):
        options = ["--kind", kind, "--vocab-size", 32_000, "--out", work / "out"]
        alone = command("train", one, *options, repeats=5)
        mixed = command("train", "--recipe", recipe, *options, repeats=5)
        yield [kind, alone[0], mixed[0], round(alone[1]), round(mixed[1])]


if __name__ == "__main__":
    harness.start()
    header = ["Kind", "One file, s", "Three sources, s", "One file, MB", "Three sources, MB"]
    with tempfile.TemporaryDirectory() as folder:
        table("zh/, en/ and Python code at 50/30/20, whole command", header, rows(Path(folder)))
