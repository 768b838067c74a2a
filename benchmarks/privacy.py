"""What a default vocabulary memorises, and what keeping that out costs, beside version 0.1.0."""

from __future__ import annotations

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import regex

import harness
from harness import DATA, ROOT, table
from speed import in_turns, toklab
from tickets import Tickets
from tokenizer_core import Corpus, Tokenizer, load

BASELINE = "deb94aa"
KINDS = ("bpe", "unigram", "byte-bpe", "wordpiece", "classic-bpe", "word")
_LONG = regex.compile(r"\p{Han}{7}")


def write_records(path: Path, documents: list[str]) -> Path:
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in documents))
    return path


def trained(checkout: Path, corpus: Path, size: int, *options: str) -> Tokenizer:
    with tempfile.TemporaryDirectory() as out:
        arguments = ("train", corpus, "--vocab-size", size, "--out", out, *options)
        command = toklab(*arguments, checkout=checkout)
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return load(out)


def texts_of(tokenizer: Tokenizer) -> list[str]:
    return [tokenizer.decode([id_]) for id_ in range(tokenizer.vocab_size)]


def tokens_for(tokenizer: Tokenizer, documents: list[str]) -> int:
    return sum(len(encoding.ids) for encoding in tokenizer.encode_batch(documents))


def on_tickets(work: Path, baseline: Path) -> None:
    sentences = regex.findall(
        r"[^\s。]{20,80}。", (DATA / "zh" / "wikipedia.txt").read_text("utf-8")
    )
    tickets = Tickets(sentences)
    corpus = write_records(work / "tickets.jsonl", tickets.documents)
    ways = [("--kind", kind) for kind in KINDS]
    ways += [("--kind", kind, "--engine", "sentencepiece") for kind in ("bpe", "unigram")]
    ways += [("--like", "gpt2")]
    rows = []
    for way in ways:
        now, then = (
            tickets.leaks(texts_of(trained(checkout, corpus, 16_000, *way)))
            for checkout in (ROOT, baseline)
        )
        found = zip(vars(now).values(), vars(then).values(), strict=True)
        rows.append((" ".join(way), *(f"{len(new)} ({len(old)})" for new, old in found)))
    header = [
        "Training",
        "Four digits",
        "An address's name",
        "Five characters of the advertisement",
    ]
    table("Tokens that leak from 1,500 tickets, of 16,000 (and in 0.1.0)", header, rows)


def on_chinese(work: Path, baseline: Path) -> None:
    documents = list(Corpus(DATA / "zh"))
    held_out = documents[::10]
    training = [text for place, text in enumerate(documents) if place % 10]
    corpus = write_records(work / "zh.jsonl", training)
    without_digits = [regex.sub(r"\d", "", text) for text in held_out]
    rows = []
    for kind in KINDS:
        now, then = (trained(each, corpus, 32_000, "--kind", kind) for each in (ROOT, baseline))
        long = [sum(bool(_LONG.search(text)) for text in texts_of(each)) for each in (now, then)]
        costs = [
            f"{tokens_for(now, texts) / tokens_for(then, texts) - 1:+.2%}"
            for texts in (without_digits, held_out)
        ]
        command = ("train", DATA / "zh", "--kind", kind, "--vocab-size", 32_000)
        times = in_turns(
            {
                "now": toklab(*command, "--out", work / "now"),
                "then": toklab(*command, "--out", work / "then", checkout=baseline),
            },
            rounds=9,
        )
        slower = f"{times['now'] / times['then'] - 1:+.0%}"
        rows.append((kind, "{} ({})".format(*long), *costs, times["now"], slower))
    header = ["Kind", "Long tokens (0.1.0)", "Tokens without digits", "With digits", "s", "Time"]
    table("zh/, 32,000 tokens, against 0.1.0", header, rows)


if __name__ == "__main__":
    harness.start()
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        subprocess.run(["git", "archive", "-o", work / "then.tar", BASELINE], cwd=ROOT, check=True)
        shutil.unpack_archive(work / "then.tar", work / "baseline")
        on_tickets(work, work / "baseline")
        on_chinese(work, work / "baseline")
