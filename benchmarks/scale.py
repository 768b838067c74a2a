"""Large corpora: python benchmarks/scale.py [gigabyte flat tenth budget cluster].

It needs 12 GB of temporary disk, and sentencepiece about 12 GB of memory.
"""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

import harness
from harness import DATA, table
from tokenizer_core import Corpus, TrainOptions, compare
from tokenizer_core.training import memory

SIZE = 32_000
BUDGET = "4GB"


@dataclass(frozen=True)
class Command:
    seconds: float
    megabytes: int
    """The peak of the process and its children together, looked at every 20 ms."""
    said: dict[str, Any]

    @property
    def share(self) -> str:
        return f"{self.said['characters_used'] / self.said['characters']:.1%}"


def toklab(*arguments: object) -> Command:
    words = [sys.executable, "-m", "tokenizer_app.cli.main", *map(str, arguments), "--json"]
    began, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as out:
        process = psutil.Popen(words, stdout=out, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.02)
        out.seek(0)
        return Command(time.perf_counter() - began, round(peak / 1e6), json.load(out))


def train(work: Path, corpus: Path, *options: object) -> Command:
    shutil.rmtree(work / "out", ignore_errors=True)
    return toklab("train", corpus, "--vocab-size", SIZE, "--out", work / "out", *options)


def spliced(work: Path, megabytes: int) -> Path:
    path = work / f"{megabytes}.txt"
    return path if path.exists() else harness.write_spliced(path, harness.chinese(), megabytes)


def gigabyte(work: Path) -> None:
    corpus, part = spliced(work, 1000), work / "part.txt"
    ours = train(work, corpus, "--max-memory", BUDGET)
    with corpus.open(encoding="utf-8") as file:  # The text is alike throughout.
        part.write_text(file.read(ours.said["characters_used"]), "utf-8")
    peer, used = (
        harness.timed("sentencepiece", part, "bpe", SIZE, work / "peer"),
        part.stat().st_size // 10**6,
    )
    table(
        f"1 GB (synthetic) to a {SIZE:,} BPE, --max-memory {BUDGET}",
        ["Trainer", "Read, MB", "Learned from, MB", "Whole command, s", "Over ours", "Peak MB"],
        [
            ("ours", 1000, used, ours.seconds, 1.0, ours.megabytes),
            (
                "sentencepiece",
                used,
                used,
                peer.whole_seconds,
                peer.whole_seconds / ours.seconds,
                round(peer.megabytes),
            ),
        ],
    )


def flat(work: Path) -> None:
    runs = {
        size: train(work, spliced(work, size), "--max-memory", BUDGET) for size in (1000, 10_000)
    }
    spliced(work, 10_000).unlink()
    table(
        f"1 and 10 GB (synthetic) to a {SIZE:,} BPE, --max-memory {BUDGET}",
        ["Text, MB", "Sample", "Whole command, s", "Peak MB"],
        ((size, run.share, run.seconds, run.megabytes) for size, run in runs.items()),
    )


def tenth(work: Path) -> None:
    """No real budget is small enough to sample these corpora, so the room is set directly."""

    def tokens(folder: str, size: int) -> tuple[list[int], float]:
        found = compare(Corpus(DATA / folder), ["bpe", "unigram"], TrainOptions(vocab_size=size))
        provenance = found.tokenizers["bpe"].provenance
        return [row["tokens"] for row in found.rows], (
            provenance.sampled or 0
        ) / provenance.characters

    rows, most = [], memory._LARGEST_TABLE
    for folder, size, tenth_room in (
        ("zh", 8000, 400_000),
        ("zh", SIZE, 400_000),
        ("en", 8000, 200_000),
    ):
        whole, _ = tokens(folder, size)
        memory._LARGEST_TABLE = tenth_room
        sampled, share = tokens(folder, size)
        memory._LARGEST_TABLE = most
        more = (f"{after / before - 1:+.1%}" for before, after in zip(whole, sampled, strict=True))
        rows.append((f"{folder}/", size, f"{share:.1%}", *more))
    header = ["Corpus", "Vocabulary", "Sample", "bpe", "unigram"]
    table("Held-out tokens after training on a sample, against all of the text", header, rows)


def budget(work: Path) -> None:
    han = re.sub("\n+", "\n", "".join(re.findall("[\u4e00-\u9fff，。\n]", harness.chinese())))
    corpus, rows = harness.write_spliced(work / "han.txt", han, 120), []
    kinds = ("bpe", "unigram", "byte-bpe", "wordpiece", "word", "bpe --engine sentencepiece")
    commands = {f"train --kind {kind}": ["--kind", *kind.split()] for kind in kinds}
    budgets = [("--max-memory", amount) for amount in ("500MB", "1500MB")]
    for name, options in commands.items():
        rows.append((name, *(train(work, corpus, *options, *each).megabytes for each in budgets)))
    for words in (["compare", corpus], ["evaluate", work / "out", "--test", corpus]):
        rows.append((words[0], *(toklab(*words, *each).megabytes for each in budgets)))
    header = ["Command", "Peak MB at 500MB", "Peak MB at 1500MB"]
    table("Keeping to --max-memory, on 120 MB (synthetic) that is all Han", header, rows)


def cluster(work: Path) -> None:
    rows, written = [], []
    for name, options in (("one process", []), ("--scheduler local", ["--scheduler", "local"])):
        run = train(work, spliced(work, 300), "--word-guided", "--max-memory", BUDGET, *options)
        written.append({path.name: path.read_bytes() for path in (work / "out").iterdir()})
        rows.append(
            (name, run.seconds, run.megabytes, "yes" if written[-1] == written[0] else "no")
        )
    header = ["Run as", "Whole command, s", "Peak MB of all processes", "Same bytes"]
    table("300 MB (synthetic) to a word-guided BPE", header, rows)


PARTS = {part.__name__: part for part in (gigabyte, flat, tenth, budget, cluster)}

if __name__ == "__main__":
    harness.start()
    subprocess.run([sys.executable, "-c", harness.COMPILE], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or PARTS:
            PARTS[name](Path(scratch))
