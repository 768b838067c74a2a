"""Training: count the documents once, then let each kind read the counts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tokenizer_core import storage
from tokenizer_core.corpus.counting import Counts, count
from tokenizer_core.corpus.reader import documents_of, name_of, share_read
from tokenizer_core.corpus.words import word_cutter
from tokenizer_core.errors import InputError, say
from tokenizer_core.progress import Progress, Stage, reporting, silent
from tokenizer_core.tokenizer.base import Origin, Tokenizer
from tokenizer_core.training.kinds import Kind, kind_named
from tokenizer_core.training.options import TrainOptions, reserved_by, user_words
from tokenizer_core.version import __version__

T = TypeVar("T")


def train(
    corpus: Iterable[str], kind: str = "bpe", options: TrainOptions | None = None
) -> Tokenizer:
    """Train on all of `corpus`: a Corpus, or any documents."""
    return train_showing(corpus, kind, options or TrainOptions(), silent)


def train_showing(
    corpus: Iterable[str], kind_name: str, options: TrainOptions, progress: Progress
) -> Tokenizer:
    kind = kind_named(kind_name)
    kind.budget(options)
    documents = reporting(documents_of(corpus), lambda: share_read(corpus), [kind.name], progress)
    counts = count_for([kind], documents, options)
    progress(kind.name, Stage.TRAINING)
    return train_kind(kind, counts, options, name_of(corpus))


def count_for(kinds: Sequence[Kind], documents: Iterable[str], options: TrainOptions) -> Counts:
    needs_words = any(kind.needs_words for kind in kinds)
    cutter = word_cutter(user_words(options), options.hmm) if needs_words else None
    counts = count(documents, reserved_by(options).rules, cutter)
    if not counts.characters:
        raise InputError("There is no text to train on. Give at least one document with text.")
    return counts


def train_kind(kind: Kind, counts: Counts, options: TrainOptions, corpus_name: str) -> Tokenizer:
    budget = kind.budget(options, counts)
    tokenizer = kind.train(counts, budget)
    if tokenizer.vocab_size < budget.size:
        budget.notes.append(
            say(
                "With these options the corpus supports {size:,} tokens, fewer than the "
                "{asked:,} asked for.",
                size=tokenizer.vocab_size,
                asked=budget.size,
            )
        )
    used = {k: v for k, v in storage.to_plain(options).items() if k in kind.options}
    used["vocab_size"] = budget.size
    if "dictionary" in used:
        used["dictionary"] = len(user_words(options))
    tokenizer.name = tokenizer.kind = kind.name
    tokenizer._origin = Origin(__version__, corpus_name, counts.characters, used, budget.notes)
    return tokenizer


def for_each(kinds: Sequence[Kind], work: Callable[[Kind], T]) -> list[T | Exception]:
    """Work on all kinds at once. One that fails leaves its error in its place."""

    def guarded(kind: Kind) -> T | Exception:
        try:
            return work(kind)
        except Exception as error:
            return error

    # Threads suffice: the engines and the encoders work outside the interpreter lock.
    pool = ThreadPoolExecutor(len(kinds) or 1)
    try:
        return list(pool.map(guarded, kinds))
    finally:
        pool.shutdown(wait=False)
