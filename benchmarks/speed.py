"""Encoding and whole commands: python benchmarks/speed.py [encoding shard training commands]."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

import harness
from harness import DATA, ROOT, joined, table, timed
from tokenizer_core import Corpus, TrainOptions, export, load, train

SIZE = 32_000
ROUNDS = 5
Command = Sequence[object]


def toklab(*arguments: object, checkout: Path = ROOT) -> Command:
    """The command of a checkout, started as its installed script would start it."""
    scripts = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["scripts"]
    module, function = scripts["toklab"].split(":")
    start = f"import sys; sys.path[0] = {str(checkout)!r}; import {module} as m; sys.exit(m.{function}())"  # noqa: E501
    return [sys.executable, "-c", start, *arguments]


def contestant(name: str, *arguments: object) -> Command:
    script = ROOT / "benchmarks" / "contestants.py"
    return [sys.executable, script, name, json.dumps(arguments, default=str)]


def seconds_of(command: Command, **environment: str) -> float:
    # An install keeps its bytecode, so a shell that forbids that is overruled.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **environment}
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run([*map(str, command)], check=True, env=environment, **quiet)
    return time.perf_counter() - began


def in_turns(commands: Mapping[str, Command], rounds: int = ROUNDS) -> dict[str, float]:
    """The median of each. They take turns, so that a slow minute slows them all."""
    runs = [[*map(seconds_of, commands.values())] for _ in range(rounds)]
    return dict(zip(commands, map(statistics.median, zip(*runs, strict=True)), strict=True))


def trained(work: Path, kind: str) -> Path:
    if not (folder := work / kind).exists():
        export(train(Corpus(DATA / "zh"), kind, TrainOptions(vocab_size=SIZE)), folder)
    return folder


def _speeds(tokenizer: Path, corpus: Path, peers: Sequence[str]) -> list[object]:
    """MB/s for us and each peer, and how many documents a peer gives other ids for."""
    documents = list(Corpus(corpus))
    megabytes = len("".join(documents).encode()) / 1e6
    ours = [each.ids for each in load(tokenizer).encode_batch(documents)]
    cells: list[object] = []
    for name in ("ours", *peers):
        out = tokenizer / f"{name}.json"
        try:
            run = timed("encoding", name, tokenizer, corpus, out, repeats=ROUNDS)
        except subprocess.CalledProcessError:
            cells.append("cannot load it")
            continue
        pairs = zip(ours, json.loads(out.read_text()), strict=True)
        differing = sum(mine != theirs for mine, theirs in pairs)
        note = f" ({differing} of {len(ours):,} documents differ)" if differing else ""
        cells.append(f"{megabytes / run.seconds:.1f}{note}")
    return cells


def encoding(work: Path) -> None:
    peers = ["tokenizers", "gigatoken"]
    table(
        f"Encoding zh/ in process, {SIZE:,} tokens, MB/s",
        ["Kind", "Ours", *peers],
        (
            (kind, *_speeds(trained(work, kind), DATA / "zh", peers))
            for kind in ("bpe", "byte-bpe", "unigram")
        ),
    )
    gpt2, peers = work / "gpt2", ["tiktoken", *peers]
    for format in ("huggingface", "tiktoken"):
        export(load("openai-community/gpt2"), gpt2, format)
    table(
        "Encoding with GPT-2's vocabulary in process, MB/s",
        ["Text", "Ours", *peers],
        ((name, *_speeds(gpt2, DATA / name, peers)) for name in ("en", "python_code.txt")),
    )


def shard(work: Path) -> None:
    corpus = harness.write_spliced(work / "large.txt", harness.chinese(), 150)
    folder, ours, theirs = trained(work, "bpe"), work / "shards", work / "script.bin"
    commands = {
        "toklab shard": toklab("shard", folder, corpus, "--out", ours),
        "a script on encode_batch_fast": contestant("plain_shard", folder, corpus, theirs),
    }
    times = in_turns(commands, rounds=3)
    is_same = (ours / "train.bin").read_bytes() == theirs.read_bytes()
    table(
        f"150 MB (synthetic) to train.bin; the two files are {'equal' if is_same else 'NOT equal'}",
        ["Command", "s", "Over ours"],
        ((name, seconds, seconds / times["toklab shard"]) for name, seconds in times.items()),
    )


def training(work: Path) -> None:
    rows = []
    for folder, kind, size, peers in (
        ("zh", "bpe", SIZE, ["sentencepiece"]),
        ("zh", "byte-bpe", SIZE, ["gigabpe"]),
        ("en", "bpe", 16_000, ["sentencepiece", "tokenizers"]),
    ):
        corpus = joined(work, folder)
        ours = toklab("train", corpus, "--kind", kind, "--vocab-size", size, "--out", work / "new")
        others = {peer: contestant(peer, corpus, kind, size, work / peer) for peer in peers}
        times = in_turns({"ours": ours, **others})
        rows += [
            (f"{kind}, {folder}/", times["ours"], peer, times[peer], times[peer] / times["ours"])
            for peer in peers
        ]
    table("toklab train, whole command", ["Work", "Ours, s", "Peer", "s", "Over ours"], rows)


def commands(work: Path) -> None:
    folder = trained(work, "bpe")
    compare = toklab("compare", DATA / "zh", "--vocab-size", SIZE)
    times = in_turns(
        {
            "compare zh/": compare,
            "encode --input zh/": toklab("encode", folder, "--input", joined(work, "zh")),
            "encode, one sentence": toklab("encode", folder, "我爱北京天安门"),
            "export": toklab("export", folder, "--format", "huggingface", "--out", work / "out"),
        }
    )
    first = seconds_of(compare, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=work))
    times["compare zh/, with no kernel compiled yet"] = first
    table("Whole commands", ["Command", "s"], times.items())


PARTS = {part.__name__: part for part in (encoding, shard, training, commands)}

if __name__ == "__main__":
    harness.start()
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or PARTS:
            PARTS[part](Path(scratch))
