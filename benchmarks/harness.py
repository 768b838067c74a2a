"""What the benchmarks share: the data, a process for each contestant, and Markdown tables."""

from __future__ import annotations

import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("TOKLAB_DATA", ROOT.parent / "shared" / "data"))
COMPILE = "import tokenizer_core; tokenizer_core.compare(['好书', '书好'])"


@dataclass(frozen=True)
class Timing:
    seconds: float
    """Of the work itself, with libraries imported and kernels loaded."""
    whole_seconds: float
    megabytes: float


def start() -> None:
    if not DATA.is_dir():
        sys.exit(f"No data in {DATA}. Set TOKLAB_DATA; docs/benchmarks.md says what it must hold.")
    cores = len(os.sched_getaffinity(0))
    print(f"{platform.machine()}, {cores} cores, Python {platform.python_version()}")


def timed(contestant: str, *arguments: object, repeats: int = 1) -> Timing:
    """The median run of a function of contestants.py, each in a process of its own."""
    command = [sys.executable, str(ROOT / "benchmarks" / "contestants.py"), contestant]
    runs = []
    for _ in range(repeats):
        began = time.perf_counter()
        output = subprocess.check_output([*command, json.dumps(arguments, default=str)], text=True)
        seconds, megabytes = json.loads(output.splitlines()[-1])
        runs.append(Timing(seconds, time.perf_counter() - began, megabytes))
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def command(*arguments: object, repeats: int = 3) -> tuple[float, float]:
    """The median seconds and the peak megabytes of a whole `toklab` command.

    A child's peak starts at its parent's, so the caller must stay small.
    """
    line = [str(Path(sys.executable).with_name("toklab")), *map(str, arguments)]
    runs = []
    for _ in range(repeats):
        began = time.perf_counter()
        process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"This failed: {' '.join(line)}")
        runs.append((time.perf_counter() - began, usage.ru_maxrss / 1000))
    return sorted(runs)[len(runs) // 2]


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (
            f"{c:,.2f}" if isinstance(c, float) else f"{c:,}" if isinstance(c, int) else c
            for c in row
        )
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def qwen_ranks() -> Path:
    """Qwen's vocabulary, from its makers' package: pip install --no-deps dashscope."""
    return Path(str(distribution("dashscope").locate_file("dashscope/resources/qwen.tiktoken")))


def chinese() -> str:
    return "".join(path.read_text("utf-8") for path in sorted((DATA / "zh").iterdir()))


def joined(work: Path, folder: str) -> Path:
    """One file, since not every peer takes a folder."""
    path = work / f"{folder}.txt"
    path.write_bytes(b"".join(file.read_bytes() for file in sorted((DATA / folder).iterdir())))
    return path


def write_spliced(path: Path, text: str, megabytes: float) -> Path:
    """Synthetic text: short pieces of real text in a seeded order, so that few pre-tokens recur."""
    generator, points = np.random.default_rng(0), np.frombuffer(text.encode("utf-32-le"), "<u4")
    stretches = np.lib.stride_tricks.sliding_window_view(points, 12)
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            chosen = stretches[generator.integers(len(stretches), size=10_000)]
            file.write(chosen.tobytes().decode("utf-32-le").encode())
    return path
