"""Encoding and whole commands: python benchmarks/speed.py [short long shard training commands]."""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import harness
from harness import DATA, ROOT, joined, table, timed
from tokenizer_core import Corpus, load, train
from tokenizer_core.tokenizer.components import QWEN2_PATTERN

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
        train(Corpus(DATA / "zh"), kind, vocab_size=SIZE).save(folder)
    return folder


def _ratios(
    name: str, tokenizer: Path, texts: list[str], call: str, peers: Sequence[str]
) -> Iterator[list[object]]:
    """A row for each peer. They take turns with us, and their ids are compared with ours."""
    file = tokenizer / "texts.json"
    file.write_text(json.dumps(texts))
    outs = {each: tokenizer / f"{each}.ids" for each in ("ours", *peers)}
    runs = [
        [timed("encoding", each, tokenizer, file, call, out).seconds for each, out in outs.items()]
        for _ in range(3)
    ]
    megabytes = len("".join(texts).encode()) / 1e6
    ours, *theirs = (megabytes / statistics.median(each) for each in zip(*runs, strict=True))
    for peer, speed in zip(peers, theirs, strict=True):
        hashes = (json.loads(outs[each].read_text()) for each in ("ours", peer))
        differing = sum(one != other for one, other in zip(*hashes, strict=True))
        yield [name, f"{ours:.0f}", peer, f"{speed:.1f}", f"{ours / speed:.1f}", differing]


def _encoding_table(title: str, rows: Iterable[Iterable[list[object]]]) -> None:
    header = ["Work", "Ours, MB/s", "Peer", "MB/s", "Ours over it", "Texts that differ"]
    table(title, header, chain.from_iterable(rows))


def short(work: Path) -> None:
    text = harness.chinese()
    texts = [text[at : at + 60] for at in range(0, len(text), 200)]
    calls = {"loop": "`encode(text).ids`", "batch": "`encode_batch`, reading `.ids`"}
    rows = (
        _ratios(f"{calls[call]}, {kind}", trained(work, kind), texts, call, ["tokenizers"])
        for call in calls
        for kind in ("bpe", "byte-bpe")
    )
    _encoding_table(f"{len(texts):,} texts of 60 characters from zh/, {SIZE:,} tokens", rows)


def long(work: Path) -> None:
    chinese, english = (list(Corpus(DATA / name)) for name in ("zh", "en"))
    gpt2, qwen = work / "gpt2", work / "qwen"
    load("openai-community/gpt2").save(gpt2)
    load(harness.qwen_ranks(), pattern="qwen2").save(qwen)
    shutil.copy(harness.qwen_ranks(), qwen / "tokenizer.tiktoken")
    (qwen / "pattern.json").write_text(json.dumps({"pattern": QWEN2_PATTERN}))
    rows = (
        _ratios(name, tokenizer, texts, "arrays", peers)
        for name, tokenizer, texts, peers in (
            ("GPT-2, en/", gpt2, english, ["gigatoken"]),
            ("Qwen, zh/", qwen, chinese, ["gigatoken", "tiktoken"]),
            ("bpe, zh/", trained(work, "bpe"), chinese, ["tokenizers"]),
        )
    )
    _encoding_table("`encode_arrays` on whole documents, first pass", rows)


def shard(work: Path) -> None:
    corpus = harness.write_spliced(work / "large.txt", harness.chinese(), 150)
    ours, theirs = work / "shards", work / "script.bin"

    def row(kind: str) -> list[object]:
        folder = trained(work, kind)
        commands = {
            "ours": toklab("shard", folder, corpus, "--out", ours),
            "theirs": contestant("plain_shard", folder, corpus, theirs),
        }
        our_time, their_time = in_turns(commands, rounds=1).values()
        more = (theirs.stat().st_size - (ours / "train.bin").stat().st_size) // 2
        is_same = (ours / "train.bin").read_bytes() == theirs.read_bytes()
        return [
            kind,
            our_time,
            their_time,
            their_time / our_time,
            "same" if is_same else f"{more:+,}",
        ]

    header = ["Kind", "`toklab shard`, s", "A script on tokenizers, s", "Over ours", "Its ids"]
    table("150 MB (synthetic) to train.bin, whole command", header, map(row, ("bpe", "byte-bpe")))


def training(work: Path) -> None:
    rows = []
    for folder, kind, size, peers in (
        ("zh", "bpe", SIZE, ["sentencepiece"]),
        ("zh", "byte-bpe", SIZE, ["gigabpe"]),
        ("en", "bpe", 16_000, ["sentencepiece"]),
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


PARTS = {part.__name__: part for part in (short, long, shard, training, commands)}

if __name__ == "__main__":
    harness.start()
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or PARTS:
            PARTS[part](Path(scratch))
