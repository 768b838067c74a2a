"""Counting a corpus once, into the tables that some kinds will read."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.base.memory import release_memory
from tokenizer_core.base.progress import Progress, Stage, at_stage
from tokenizer_core.base.resources import Resources
from tokenizer_core.corpus.excerpt import Excerpt
from tokenizer_core.corpus.languages import training_shares
from tokenizer_core.corpus.reader import telling_languages
from tokenizer_core.counting.counts import (
    WORD_UNITS,
    Counting,
    CountingPlan,
    Counts,
    publishable,
    weighted,
)
from tokenizer_core.counting.folding import Fold, fold
from tokenizer_core.counting.survey import Survey
from tokenizer_core.native import loading
from tokenizer_core.training.kinds.base import Kind
from tokenizer_core.training.memory_needs import table_limits
from tokenizer_core.training.options import TrainOptions, needs_languages, reserved_by, user_words


@dataclass(frozen=True)
class TrainingRequest:
    """One request to train: what is asked for, what it may use, and whom it reports to."""

    kinds: Sequence[Kind]
    options: TrainOptions
    resources: Resources
    progress: Progress

    def count(self, corpus: Iterable[str], excerpt: Excerpt | None = None) -> Counts:
        """The same pass fills `excerpt`, if there is one."""
        counting = self.start_counting()
        self.read(corpus, counting if excerpt is None else Survey(counting, None, excerpt))
        return self.finish_counting(counting)

    def start_counting(self) -> Counting:
        plan = _counting_plan(self.kinds, self.options)
        return Counting(
            replace(plan, table_limits=table_limits(plan.units, self.options, self.resources))
        )

    def read(self, corpus: Iterable[str], total: Fold, later_kernels: Sequence[str] = ()) -> None:
        """The kernels are compiled as a stage of their own, together with `later_kernels`."""
        reading = at_stage(Stage.READING, [kind.name for kind in self.kinds], self.progress)
        compiling = at_stage(Stage.COMPILING, [kind.name for kind in self.kinds], self.progress)
        modules = _kernels_for(self.kinds, self.options).union(later_kernels)
        compile_once = cache(lambda: loading.load(modules, lambda: compiling(None)))

        def report(share: float | None) -> None:
            compile_once()  # Not earlier, so that an unreadable file is refused before the wait.
            reading(share)

        with telling_languages(corpus) if needs_languages(self.options) else nullcontext():
            fold(total, corpus, self.resources.cluster, report)

    def finish_counting(self, counting: Counting) -> Counts:
        """The counts, with each language at its weight."""
        counts = counting.counts()
        release_memory()
        counts = publishable(counts)
        release_memory()
        if not counts.characters:
            raise InputError("There is no text to train on. Give at least one document with text.")
        if not all(counts.used.values()):
            raise InputError(
                "The documents are too large to sample within the memory. Make each line a "
                "document (--document line), or allow more memory (--max-memory)."
            )
        if not needs_languages(self.options):
            return counts
        if len(counts.languages) < 2:
            raise InputError(
                "Sharing a vocabulary among languages needs two or more. Give a file or folder for "
                "each, or name the records' language field (--language-field)."
            )
        sizes = {name: own.characters for name, own in counts.languages.items()}
        weights = dict(self.options.language_weights)
        return weighted(counts, training_shares(sizes, self.options.temperature, weights))


def _counting_plan(kinds: Sequence[Kind], options: TrainOptions) -> CountingPlan:
    return CountingPlan(
        units={unit for kind in kinds for unit in kind.units(options)},
        rules=reserved_by(options).rules,
        dictionary=user_words(options),
        hmm=options.hmm,
        digit_group=options.digit_group,
        family_pieces=options.family.count_pieces if options.family else None,
        by_language=needs_languages(options),
        counts_each_occurrence=bool(options.parity),
    )


def _kernels_for(kinds: Sequence[Kind], options: TrainOptions) -> set[str]:
    units = {unit for kind in kinds for unit in kind.units(options)}
    modules = {"chunks", "clauses", *(["words"] if units & WORD_UNITS else [])}
    return modules.union(*(kind.kernels for kind in kinds))


def sampled_by(kind: Kind, counts: Counts, options: TrainOptions) -> int | None:
    """The number of characters that the kind learns from, if they are only a sample."""
    used = min((counts.used[unit] for unit in kind.units(options)), default=counts.characters)
    return used if used < counts.characters else None


def sample_note(used: int, characters: int) -> Message:
    return say(
        "To stay within the memory allowed, tokens were learned from a seeded sample of "
        "{share:.1%} of the text: {used:,} of {characters:,} characters, from all over the corpus. "
        "Characters were counted in all of it.",
        share=used / characters,
        used=used,
        characters=characters,
    )


def sampling_warnings(
    kinds: Sequence[Kind], counts: Counts, options: TrainOptions
) -> list[Message]:
    """Kinds that share a sample share a warning."""
    names: dict[int, list[str]] = {}
    for kind in kinds:
        if used := sampled_by(kind, counts, options):
            names.setdefault(used, []).append(kind.name)
    return [
        say("{names}: {reason}", names=", ".join(some), reason=sample_note(used, counts.characters))
        for used, some in names.items()
    ]
