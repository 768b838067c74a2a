"""Whole commands beside those of another commit: python benchmarks/regression.py COMMIT."""

import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import harness
from harness import DATA, ROOT, joined, table
from speed import ROUNDS, SIZE, Command, seconds_of, toklab, trained


def commands(work: Path) -> Iterator[tuple[str, Command]]:
    """Those that end in --out get a folder, and what they write there is compared."""
    zh, size, bpe = DATA / "zh", ("--vocab-size", SIZE), trained(work, "bpe")
    large = harness.write_spliced(work / "large.txt", harness.chinese(), 60)
    for kind in ("word", "bpe", "unigram", "byte-bpe"):
        yield f"train --kind {kind}, zh/", ["train", zh, "--kind", kind, *size, "--out"]
    yield "train, en/", ["train", DATA / "en", "--out"]
    yield "train --temperature 5", ["train", DATA / "languages", "--temperature", 5, "--out"]
    yield "train, 60 MB in 500 MB", ["train", large, "--max-memory", "500MB", "--out"]
    yield "compare zh/", ["compare", zh, *size]
    yield "sweep zh/", ["sweep", zh, "--kinds", "bpe"]
    yield "shard, 60 MB", ["shard", bpe, large, "--out"]
    yield "export", ["export", bpe, "--format", "huggingface", "--out"]
    yield "read zh/", ["read", zh]
    yield "encode --input zh/", ["encode", bpe, "--input", joined(work, "zh")]
    yield "encode, one sentence", ["encode", bpe, "我爱北京天安门"]


def contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def main(commit: str, work: Path) -> None:
    earlier = work / "earlier"
    subprocess.run(["git", "archive", "-o", work / "earlier.tar", commit], cwd=ROOT, check=True)
    shutil.unpack_archive(work / "earlier.tar", earlier)
    outs = {ROOT: work / "now", earlier: work / "then"}
    rows = []
    for name, arguments in commands(work):
        writes = arguments[-1] == "--out"
        times: dict[Path, list[float]] = {checkout: [] for checkout in outs}
        for _ in range(ROUNDS):  # The median leaves out the first round's compiling.
            for checkout, out in outs.items():
                shutil.rmtree(out, ignore_errors=True)
                command = toklab(*arguments, *[out] * writes, checkout=checkout)
                times[checkout].append(seconds_of(command))
        now, then = map(statistics.median, times.values())
        same = ""
        if writes:
            same = "yes" if contents(outs[ROOT]) == contents(outs[earlier]) else "NO"
        rows.append((name, now, then, f"{now / then - 1:+.0%}", same))
    table(f"Against {commit}", ["Command", "s", "Then, s", "Change", "Same bytes"], rows)


if __name__ == "__main__":
    harness.start()
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
