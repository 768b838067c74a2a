"""Training beside its peers: python benchmarks/training.py [bpe unigram english ...]."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import sentencepiece

import harness
from harness import DATA, joined, table, timed
from tokenizer_core import Corpus, evaluate, load
from tokenizer_core.corpus.documents import unbatched
from tokenizer_core.corpus.holdout import Holdout

SIZE = 32_000
LOSSLESS = {
    "normalization_rule_name": "identity",
    "remove_extra_whitespaces": False,
    "add_dummy_prefix": False,
    "allow_whitespace_only_pieces": True,
    "byte_fallback": True,
}


def race(work: Path, folder: str, kind: str, size: int, peers: Sequence[str], repeats: int) -> None:
    corpus = joined(work, folder)
    results = {
        name: timed(name, corpus, kind, size, work / name, repeats=3 if name == "ours" else repeats)
        for name in ("ours", *peers)
    }
    ours = results["ours"]
    table(
        f"{kind}, {folder}/ ({corpus.stat().st_size / 1e6:.1f} MB), {size:,} tokens",
        ["Trainer", "s", "Over ours", "Peak MB"],
        (
            (name, run.seconds, run.seconds / ours.seconds, round(run.megabytes))
            for name, run in results.items()
        ),
    )


def bpe(work: Path) -> None:
    race(work, "zh", "bpe", SIZE, ["sentencepiece", "gigabpe", "rustbpe", "tokenizers"], 1)


def byte_bpe(work: Path) -> None:
    race(work, "zh", "byte-bpe", SIZE, ["gigabpe", "rustbpe", "tokenizers"], 1)


def unigram(work: Path) -> None:
    race(work, "zh", "unigram", SIZE, ["sentencepiece"], 1)


def english(work: Path) -> None:
    race(work, "en", "bpe", 16_000, ["sentencepiece", "gigabpe", "rustbpe", "tokenizers"], 3)
    race(work, "en", "unigram", 8_000, ["sentencepiece", "tokenizers"], 1)


def compression(work: Path) -> None:
    """sentencepiece's defaults rewrite and drop text, so here it runs with lossless settings."""
    holdout, corpus = Holdout(), work / "training.txt"
    training = unbatched(holdout.split(Corpus(DATA / "zh").batches()))
    corpus.write_text("".join(each[1] for each in sorted(training)), "utf-8")
    rows = []
    for kind in ("bpe", "unigram"):
        tokens = []
        for engine in ("native", "sentencepiece"):
            timed("ours", corpus, kind, SIZE, work / engine, engine)
            tokens.append(evaluate([load(work / engine)], holdout.test).rows[0]["tokens"])
        timed("sentencepiece", corpus, kind, SIZE, work / "alone", LOSSLESS)
        alone = sentencepiece.SentencePieceProcessor(model_file=str(work / "alone.model"))
        tokens.append(sum(map(len, alone.encode(holdout.test))))
        rows.append(
            (kind, tokens[0], *(f"{n:,} (ours {tokens[0] / n - 1:+.2%})" for n in tokens[1:]))
        )
    header = ["Kind", "Ours", "--engine sentencepiece", "sentencepiece alone"]
    table(f"Tokens on the held-out tenth of zh/, {SIZE:,} tokens", header, rows)


def comparison(work: Path) -> None:
    corpus = joined(work, "zh")
    ours = timed("our_comparison", corpus, SIZE, repeats=3)
    plain = timed("plain_comparison", corpus, SIZE, work / "plain")
    table(
        f"Four kinds trained and measured, zh/, {SIZE:,} tokens",
        ["", "s", "Over ours", "Peak MB"],
        (
            (name, run.seconds, run.seconds / ours.seconds, round(run.megabytes))
            for name, run in (("ours", ours), ("jieba and sentencepiece", plain))
        ),
    )


def sweep(work: Path) -> None:
    """A sweep makes one quality estimate whatever its sizes, so the ratio is shown without too."""
    corpus, sizes, rows = joined(work, "zh"), [500 * 2**step for step in range(8)], []
    for kind in ("char", "word", "bpe", "unigram"):
        row: list[object] = [kind]
        for quality in (True, False):
            one, eight = (
                timed("our_sweep", corpus, kind, s, quality).seconds for s in ([SIZE], sizes)
            )
            row += [one, eight, eight / one]
        rows.append(row)
    header = [
        "Kind",
        "One, s",
        "Eight, s",
        "Ratio",
        "One, no quality, s",
        "Eight, no quality, s",
        "Ratio",
    ]
    table(f"Sweeping zh/: {SIZE:,} tokens, and eight sizes from 500 to 64,000", header, rows)
    seconds = timed("our_ngrams", corpus).seconds
    table("The 6-gram model", ["Tokens learned", "Tokens scored", "s"], [(10**6, 10**5, seconds)])


def extension(work: Path) -> None:
    corpus, rows = joined(work, "zh"), []
    training = timed("ours", corpus, "bpe", SIZE, work / "ours", repeats=3).seconds
    for base in (DATA / "mistral.model", "openai-community/gpt2"):
        alone, whole = (
            timed("our_extension", corpus, base, 8000, w, work / "more").seconds
            for w in (False, True)
        )
        rows.append((Path(base).name, alone, training, alone / training, whole))
    header = [
        "Base",
        "Extending, s",
        f"Training a {SIZE:,} BPE, s",
        "Ratio",
        "With audit and checks, s",
    ]
    table("Adding 8,000 tokens from zh/", header, rows)


def words(work: Path) -> None:
    rows = []
    for name in ("hongloumeng.txt", "oi_wiki.txt"):
        ours, jieba = (
            timed(who, DATA / "zh" / name).seconds for who in ("our_words", "jieba_words")
        )
        rows.append((name, ours, jieba, jieba / ours))
    table("Segmenting words, one core", ["File", "Ours, s", "jieba, s", "Over ours"], rows)


def scaling(work: Path) -> None:
    text = harness.chinese()
    files = [harness.write_spliced(work / f"{size}.txt", text, size) for size in (12, 120)]
    rows = []
    for kind in ("bpe", "unigram"):
        small, large = (timed("ours", file, kind, SIZE, work / "scaled") for file in files)
        times = (small.seconds, large.seconds, large.seconds / small.seconds)
        memory = (round(small.megabytes), round(large.megabytes), large.megabytes / small.megabytes)
        rows.append((kind, *times, *memory))
    header = [
        "Kind",
        "12 MB, s",
        "120 MB, s",
        "Ratio",
        "12 MB, peak MB",
        "120 MB, peak MB",
        "Ratio",
    ]
    table(f"Ten times the text (synthetic), {SIZE:,} tokens", header, rows)


PARTS = {
    f.__name__: f
    for f in (
        bpe,
        byte_bpe,
        unigram,
        english,
        compression,
        comparison,
        sweep,
        extension,
        words,
        scaling,
    )
}

if __name__ == "__main__":
    harness.start()
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or PARTS:
            PARTS[part](Path(scratch))
