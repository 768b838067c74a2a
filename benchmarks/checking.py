"""The time and memory of audit, count and shard: python benchmarks/checking.py"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path

import harness
from harness import command, joined, qwen_ranks, table


def rows(work: Path) -> Iterator[list[object]]:
    qwen = work / "qwen"
    command(
        "export", qwen_ranks(), "--pattern=qwen2", "--format=huggingface", "--out", qwen, repeats=1
    )
    once, ten_times = joined(work, "zh"), work / "ten.txt"
    with ten_times.open("wb") as file:
        file.writelines([once.read_bytes()] * 10)
    for name, *options in (
        ["audit"],
        ["count", "--input"],
        ["shard", "--end-token=!", "--out", work / "tokens"],
    ):
        seconds, megabytes = command(name, qwen, *options, once)
        more_seconds, more_megabytes = command(name, qwen, *options, ten_times, repeats=1)
        yield [name, seconds, round(megabytes), more_seconds, round(more_megabytes)]


if __name__ == "__main__":
    harness.start()
    header = ["Command", "zh/, s", "MB", "Ten times that, s", "MB"]
    with tempfile.TemporaryDirectory() as folder:
        table("Qwen's 151,643 tokens, whole command", header, rows(Path(folder)))
