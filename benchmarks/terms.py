"""Whether terms stay whole, and what they cost other text: python benchmarks/terms.py [COUNT].

The terms are drawn from the text by a seed: Chinese words and compounds of three characters or
more, English words, and identifiers. None holds another. A tenth of the lines is the test text.
"""

from __future__ import annotations

import random
import re
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import jieba
import numpy as np

import harness
from harness import DATA, table
from tokenizer_core import Corpus, Tokenizer, extend, load, train

KINDS = ("bpe", "unigram", "byte-bpe", "word")
SIZE = 32_000
ADDED = 8_000


def parted() -> tuple[list[str], list[str]]:
    lines = list(Corpus([DATA / "zh", DATA / "en"], document="line"))
    return [line for at, line in enumerate(lines) if at % 10], lines[::10]


def drawn_terms(test: Sequence[str], count: int) -> list[str]:
    """Two thirds are Chinese: a word, or two that follow each other. Each recurs in the test."""
    text = "\n".join(test)
    words = [word if re.fullmatch("[一-鿿]{2,}", word) else "\0" for word in jieba.cut(text)]
    chinese = Counter([*words, *map("".join, pairwise(words))])
    english = Counter(re.findall(r"(?<![A-Za-z0-9])[A-Za-z]{3,}(?![A-Za-z0-9])", text))
    generator = random.Random(0)
    terms: list[str] = []
    for counts, wanted in ((chinese, 2 * count // 3), (english, count)):
        pool = sorted(w for w, n in counts.items() if 3 <= n <= 50 and len(w) > 2 and "\0" not in w)
        generator.shuffle(pool)
        for word in pool:
            if len(terms) < wanted and not any(word in term or term in word for term in terms):
                terms.append(word)
    return terms


def uses_in(lines: Sequence[str], terms: Sequence[str]) -> list[tuple[int, int]]:
    """Each use in the joined lines, unless it is inside an English word or overlaps another."""
    latin = "|".join(term for term in terms if term.isascii())
    han = "|".join(term for term in terms if not term.isascii())
    pattern = re.compile(f"(?=({han}|(?<![A-Za-z0-9])(?:{latin})(?![A-Za-z0-9])))")
    spans = []
    offset = 0
    for line in lines:
        spans += [
            (offset + found.start(1), offset + found.end(1)) for found in pattern.finditer(line)
        ]
        offset += len(line)
    clashing = {span for pair in pairwise(spans) if pair[0][1] > pair[1][0] for span in pair}
    return [span for span in spans if span not in clashing]


def whole_share(tokenizer: Tokenizer, lines: list[str], uses: Sequence[tuple[int, int]]) -> str:
    encoded = tokenizer.tokenize(lines)
    is_end = np.zeros(sum(map(len, lines)) + 1, bool)
    is_end[encoded.ends] = True
    return f"{np.mean([not is_end[start + 1 : end].any() for start, end in uses]):.2%}"


def main(count: int) -> None:
    training, test = parted()
    terms = drawn_terms(test, count)
    any_term = re.compile("|".join(terms))
    with_terms = [line for line in test if any_term.search(line)]
    uses = uses_in(with_terms, terms)
    rest = [line for line in test if not any_term.search(line)]

    def pairs() -> Iterator[tuple[str, Tokenizer, Tokenizer]]:
        for kind in KINDS:
            plain = train(training, kind, vocab_size=SIZE)
            yield kind, plain, train(training, kind, vocab_size=SIZE, terms=terms)
        with tempfile.TemporaryDirectory() as work:
            for name, base in (
                ("Mistral", DATA / "mistral.model"),
                ("GPT-2", "openai-community/gpt2"),
            ):
                for folder, given in (("plain", ()), ("terms", terms)):
                    extend(base, training, ADDED, Path(work, name, folder), terms=given)
                yield (
                    f"extend {name}",
                    load(Path(work, name, "plain")),
                    load(Path(work, name, "terms")),
                )

    def row(name: str, plain: Tokenizer, tokenizer: Tokenizer) -> list[object]:
        forms = [*terms, *(f" {term}" for term in terms if name != "word")]
        # Mistral puts a space before a text, so there each form follows a line break.
        lead = "\n" if "Mistral" in name else ""
        start, *lines = tokenizer.encode_batch([lead + form for form in ("", *forms)])
        single = sum(len(each.ids) == len(start.ids) + 1 for each in lines)
        more = len(tokenizer.flat_ids(rest)) / len(plain.flat_ids(rest)) - 1
        new = len(tokenizer.get_vocab().keys() - plain.get_vocab().keys())
        before, after = (whole_share(each, with_terms, uses) for each in (plain, tokenizer))
        return [name, f"{single:,} of {len(forms):,}", new, before, after, f"{more:+.2%}"]

    header = ["Kind", "One token", "New tokens", "Whole before", "Whole after", "Other lines"]
    title = f"{len(terms):,} terms with {len(uses):,} uses in held-out text"
    table(title, header, (row(*pair) for pair in pairs()))


if __name__ == "__main__":
    harness.start()
    warnings.simplefilter("ignore")
    main(int(sys.argv[1]) if sys.argv[1:] else 150)
