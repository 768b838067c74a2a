"""Reading speed and memory at two sizes, beside a plain Python loop over the lines.

`reading.py pdf` measures only PDFs.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import harness

sys.path.append(str(harness.ROOT / "tests"))
from pdf_support import column, pdf

READ_PDF = """
import collections, sys, time
from contestants import _peak_megabytes
from tokenizer_core import Corpus
times = []
for _ in range(2):
    began = time.process_time()
    collections.deque(Corpus(sys.argv[1]), maxlen=0)
    times.append(time.process_time() - began)
print(min(times), _peak_megabytes())
"""


def shapes(text: str) -> dict[str, tuple[str, str, str]]:
    """For each sort of file: how it starts, a part to repeat, and how it ends."""
    lines = [line for line in text.split("\n") if line]
    records = [
        json.dumps({"id": n, "text": line}, ensure_ascii=False) for n, line in enumerate(lines)
    ]
    return {
        "plain UTF-8": ("", text, ""),
        "one line": ("", text.replace("\n", " "), ""),
        "JSON Lines": ("", "\n".join(records) + "\n", ""),
        "JSON array, one line": ("[", ",".join(records) + ",", f"{records[0]}]"),
    }


def measure(path: Path) -> list[tuple[object, ...]]:
    rows = []
    for name, (start, part, end) in shapes(harness.chinese()).items():
        runs = []
        sizes = []
        for copies in (2, 20) if "array" in name else (4, 40):
            with path.open("w", encoding="utf-8") as file:
                file.writelines([start, *[part] * copies, end])
            runs.append(harness.timed("our_reading", path, repeats=1 if "array" in name else 3))
            sizes.append(round(path.stat().st_size / 1e6))
        small, large = runs
        loop = "python_json_lines" if "JSON" in name else "python_reading"
        peer = "" if "one line" in name else round(sizes[1] / harness.timed(loop, path).seconds)
        memory = f"{small.megabytes:.0f}, {large.megabytes:.0f}"
        speed = round(sizes[1] / large.seconds)
        ratio = large.seconds / small.seconds
        rows.append((name, f"{sizes[0]}, {sizes[1]}", speed, ratio, memory, peer))
    return rows


def write_book(path: Path, text: str, width: int, pages: int) -> None:
    """Forty lines to a page, under a running head and over a page number."""
    paragraphs = text[: pages * 40 * width].split("\n")
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, width)]
    path.write_bytes(
        pdf(
            [
                ("A running head", 72, 800, 9),
                *column(lines[40 * n :][:40]),
                (str(n + 1), 290, 40, 9),
            ]
            for n in range(pages)
        )
    )


def read_pdf(path: Path) -> tuple[float, float]:
    """The least CPU time of two readings, and the peak of memory."""
    environment = os.environ | {"PYTHONPATH": str(harness.ROOT)}
    command = [sys.executable, "-c", READ_PDF, str(path)]
    output = subprocess.check_output(command, env=environment, cwd=harness.ROOT / "benchmarks")
    seconds, megabytes = map(float, output.split())
    return seconds, megabytes


def measure_pdf(path: Path) -> list[tuple[object, ...]]:
    rows = []
    books = {"Chinese": ("zh/hongloumeng.txt", 37), "English": ("en/austen.txt", 74)}
    for name, (source, width) in books.items():
        text = (harness.DATA / source).read_text("utf-8")
        for pages in (30, 300):
            write_book(path, text, width, pages)
            seconds, megabytes = min(read_pdf(path) for _ in range(4))
            rows.append((name, pages, 1000 * seconds / pages, round(megabytes)))
    return rows


if __name__ == "__main__":
    harness.start()
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Book", "Pages", "CPU ms a page", "Peak MB"]
        harness.table("Reading PDFs", header, measure_pdf(Path(scratch, "book.pdf")))
        if sys.argv[1:2] == ["pdf"]:
            sys.exit()
        header = ["File", "Sizes, MB", "MB/s", "Time ratio", "Peak MB", "A Python loop, MB/s"]
        harness.table("Reading, one core", header, measure(Path(scratch, "corpus")))
