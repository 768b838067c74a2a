"""Training: count the documents once, then let each kind read the counts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from typing import TypeVar

from tokenizer_core import storage
from tokenizer_core.corpus.counting import WORD_UNITS, Counts, count, weighted
from tokenizer_core.corpus.languages import training_shares
from tokenizer_core.corpus.parallel import mark_of
from tokenizer_core.corpus.reader import documents_of, label_languages, name_of, share_read
from tokenizer_core.corpus.words import word_cutter
from tokenizer_core.errors import InputError, say
from tokenizer_core.progress import Progress, Stage, reporting, silent
from tokenizer_core.tokenizer.base import Origin, Tokenizer
from tokenizer_core.training.kinds import Kind, kind_named
from tokenizer_core.training.options import TrainOptions, needs_languages, reserved_by, user_words
from tokenizer_core.version import __version__

K = TypeVar("K")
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
    if needs_languages(options):
        label_languages(corpus)
    counts = count_for([kind], documents_of(corpus), lambda: share_read(corpus), options, progress)
    return train_kind(kind, counts, options, name_of(corpus), progress)


def count_for(
    kinds: Sequence[Kind],
    documents: Iterable[str],
    share: Callable[[], float | None],
    options: TrainOptions,
    progress: Progress,
) -> Counts:
    """`share` tells how much of `documents` has been read."""
    # A file that cannot be read is refused before the wait for a first compile.
    rest = iter(documents)
    first = list(islice(rest, 1))
    compile_kernels(kinds, options, progress)
    steps = [kind.name for kind in kinds]
    counts = _count(kinds, reporting(chain(first, rest), share, steps, progress), options)
    if not counts.characters:
        raise InputError("There is no text to train on. Give at least one document with text.")
    if not needs_languages(options):
        return counts
    if len(counts.languages) < 2:
        raise InputError(
            "Sharing a vocabulary among languages needs two or more. Give a file or folder for "
            "each, or name the records' language field (--language-field)."
        )
    sizes = {name: own.characters for name, own in counts.languages.items()}
    return weighted(
        counts, training_shares(sizes, options.temperature, dict(options.language_weights))
    )


def _count(kinds: Sequence[Kind], documents: Iterable[str], options: TrainOptions) -> Counts:
    units = {unit for kind in kinds for unit in kind.units(options)}
    cutter = word_cutter(user_words(options), options.hmm) if units & WORD_UNITS else None
    return count(
        documents,
        units,
        reserved_by(options).rules,
        cutter,
        options.digit_group,
        needs_languages(options),
    )


def compile_kernels(kinds: Sequence[Kind], options: TrainOptions, progress: Progress) -> None:
    """Train on one line, so that a first compile is a stage of its own and not a stall."""
    from tokenizer_core.compiled import when_compiling

    def show() -> None:
        for kind in kinds:
            progress(kind.name, Stage.COMPILING)

    tiny = TrainOptions(vocab_size=380, word_guided=options.word_guided)
    with when_compiling(show):
        counts = _count(kinds, [" ".join(map(str, range(60))) * 2], tiny)
        for kind in kinds if options.engine == tiny.engine else ():
            with suppress(Exception):  # The real training reports it, for this kind alone.
                kind.train(counts, kind.budget(tiny, counts))


def train_kind(
    kind: Kind, counts: Counts, options: TrainOptions, corpus_name: str, progress: Progress
) -> Tokenizer:
    progress(kind.name, Stage.TRAINING)
    budget = kind.budget(options, counts)
    budget.progress = lambda share: progress(kind.name, Stage.TRAINING, share)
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
    used = {k: v for k, v in storage.to_plain(options).items() if k in kind.reads(options)}
    used |= {"vocab_size": budget.size}
    if "dictionary" in used:
        used["dictionary"] = len(user_words(options))
    used.pop("parity", None)
    steering = [lines for name, lines in budget.options.parity if name in counts.languages]
    steered = sorted({mark_of(line) for lines in steering for line in lines})
    tokenizer.name = tokenizer.kind = kind.name
    tokenizer._origin = Origin(
        __version__, corpus_name, counts.characters, used, budget.notes, steered
    )
    return tokenizer


def for_each(kinds: Sequence[K], work: Callable[[K], T]) -> list[T | Exception]:
    """Work on all kinds at once. One that fails leaves its error in its place."""

    def guarded(kind: K) -> T | Exception:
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
