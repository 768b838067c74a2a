"""Temperature and parity training on 22 unbalanced languages, measured on half of the UDHR."""

from __future__ import annotations

import harness
from tokenizer_core import Corpus, TrainOptions, train
from tokenizer_core.corpus.files import list_files
from tokenizer_core.corpus.parallel_text import read_parallel
from tokenizer_core.evaluation.fairness import on_parallel


def rows() -> list[tuple[object, ...]]:
    corpus, udhr = (
        harness.DATA / "languages",
        read_parallel(list_files([harness.DATA / "udhr.csv"])),
    )
    names = sorted(path.stem for path in corpus.iterdir())
    steering, rest = ({name: udhr[name][start::2] for name in names} for start in (0, 1))
    ways = {"T = 1": {}, "T = 5": {"temperature": 5}, "parity": {"parity": steering}}
    found = []
    for kind in ("bpe", "byte-bpe"):
        for way, options in ways.items():
            tokenizer = train(Corpus(corpus), kind, TrainOptions(vocab_size=16_000, **options))
            row = on_parallel([tokenizer], rest, None)["tokenizers"][0]
            tokens = {each["language"]: each["tokens"] for each in row["languages"]}
            found.append(
                (kind, way, f"{row['gini']:.3f}", sum(tokens.values()), tokens["th"], tokens["en"])
            )
    return found


if __name__ == "__main__":
    harness.start()
    header = ["Kind", "Training", "Gini", "Tokens", "Thai", "English"]
    harness.table("Fairness over 22 languages, 16,000 tokens", header, rows())
