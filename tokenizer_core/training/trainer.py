"""Training: count the documents once, and then let a kind read the counts."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Generic, TypeVar

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, explain, say
from tokenizer_core.base.processes import cores
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.base.resources import Resources, release_memory, using
from tokenizer_core.corpus.corpus import cleaning_of, name_of, telling_languages
from tokenizer_core.corpus.languages import matched, training_shares
from tokenizer_core.corpus.parallel_text import line_hash
from tokenizer_core.corpus.passes import Fold, fold
from tokenizer_core.corpus.sampling import Excerpt, Holdout
from tokenizer_core.native import loading
from tokenizer_core.tokenizer.jieba import without_effect
from tokenizer_core.tokenizer.tokenizer import Provenance, Tokenizer
from tokenizer_core.training import byte_bpe
from tokenizer_core.training.counts import (
    WORD_UNITS,
    Counting,
    CountingPlan,
    Counts,
    Survey,
    publishable,
    weighted,
)
from tokenizer_core.training.kinds import DEFAULT_KIND, KINDS, kind_named
from tokenizer_core.training.memory import excerpt_within, table_limits
from tokenizer_core.training.plan import Kind, VocabularyPlan
from tokenizer_core.training.recipe import (
    NATIVE_ENGINE,
    RULES_OF_FAMILY,
    TrainOptions,
    needs_languages,
    reserved_by,
    user_words,
)
from tokenizer_core.training.special_tokens import CHATML_NAME, OWN_TEMPLATE, markers_of
from tokenizer_core.version import __version__

_FLAGS = {
    "symbols": "--symbol",
    "fallback": "--no-fallback",
    "dictionary": "--user-dict",
    "hmm": "--no-hmm",
    "language_weights": "--language-weight",
}
"""The flags that are not just their field's name."""

T = TypeVar("T")


TRIED_CHARACTERS = 2_000_000


def train(
    corpus: Iterable[str],
    kind: str = DEFAULT_KIND,
    options: TrainOptions | None = None,
    *,
    max_memory: int | str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Tokenizer:
    """Train on all of `corpus`: a Corpus, or any documents."""
    recipe = kind_named(kind)
    options = options or TrainOptions()
    check_options([recipe], options)
    recipe.plan(options)
    with using(max_memory, scheduler) as resources:
        tokenizer = train_on_all(TrainingRequest([recipe], options, resources, progress), corpus)
    progress(kind, Stage.DONE)
    return tokenizer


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


def train_on_all(training: TrainingRequest, corpus: Iterable[str]) -> Tokenizer:
    """All of `train` but its checks, for a request of one kind."""
    (kind,) = training.kinds
    excerpt = excerpt_within(training.resources, TRIED_CHARACTERS)
    counts = training.count(corpus, excerpt if training.options.like else None)
    return train_kind(kind, counts, training.options, corpus, excerpt, training.progress)


def train_kind(
    kind: Kind,
    counts: Counts,
    options: TrainOptions,
    corpus: Iterable[str],
    excerpt: Excerpt,
    progress: Progress,
) -> Tokenizer:
    """`corpus` is only described. A family's split is tried on `excerpt`, some of its text."""
    report = at_stage(Stage.TRAINING, [kind.name], progress)
    report(None)
    plan = replace(kind.plan(options, counts), progress=report)
    trained = next(kind.train(counts, [plan]))
    plan.notes.extend(split_cost(plan, excerpt))
    definition = trained.definition.with_our_frame()
    definition = definition.with_config(chat_template=plan.reserved.chat_template)
    origin = _origin(kind, plan, counts, corpus, len(definition.tokens))
    return Tokenizer(definition, kind=kind.name, origin=origin, merge_counts=trained.merge_counts)


def _origin(
    kind: Kind, plan: VocabularyPlan, counts: Counts, corpus: Iterable[str], size: int
) -> Provenance:
    options = plan.options
    notes = list(plan.notes)
    if sampled := sampled_by(kind, counts, options):
        notes.append(sample_note(sampled, counts.characters))
    if size < (asked := options.vocab_size or plan.size):
        notes.append(
            say(
                "With these options the corpus supports {size:,} tokens, fewer than the "
                "{asked:,} asked for.",
                size=size,
                asked=asked,
            )
        )
    if idle := without_effect(user_words(options)):
        notes.append(
            say(
                "Lines of the dictionary with no effect: {count:,}, such as {words}. jieba never "
                "joins spaces, most punctuation, or letters other than Han and ASCII.",
                count=len(idle),
                words=", ".join(map(repr, idle[:3]))[:120],
            )
        )
    if options.chat_template:
        notes.append(_chat_note(plan))
    read = kind.reads(options) - {"parity"}
    used = {name: value for name, value in storage.to_plain(options).items() if name in read}
    used["vocab_size"] = plan.size
    if kind.joins:
        used["digit_group"] = plan.digit_group
    if "dictionary" in used:
        used["dictionary"] = len(user_words(options))
    if options.family:
        used["like"] = options.family.name
    if options.chat_template not in (None, CHATML_NAME):
        used["chat_template"] = OWN_TEMPLATE
    parallel = dict(options.parity)
    steering = (
        [parallel[name] for name in matched(counts.languages, parallel).values()]
        if parallel
        else []
    )
    steered = sorted({line_hash(line) for lines in steering for line in lines})
    return Provenance(
        version=__version__,
        corpus=name_of(corpus),
        characters=counts.characters,
        options=used,
        notes=notes,
        steered=steered,
        sampled=sampled,
        cleaning=cleaning_of(corpus),
    )


def _chat_note(plan: VocabularyPlan) -> Message:
    """A template's tokens are found by how they look, so the user is told which they are."""
    reserved = plan.reserved
    markers, _ = markers_of(reserved.chat_template or "", reserved.roles)
    return say(
        "The chat template's special tokens are: {tokens}. The end token is {end}.",
        tokens=" ".join(markers) or "–",
        end=reserved.roles.get("eos", "–"),
    )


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


def check_options(kinds: Sequence[Kind], options: TrainOptions) -> list[Message]:
    """Refuse an option that none of the kinds can honour, and warn of one that only some can."""
    if options.like and options.digit_group:
        raise InputError(RULES_OF_FAMILY)
    if options.parity and options.engine != NATIVE_ENGINE:
        raise InputError("Parity training has its own engine. Leave out --engine.")
    warnings = []
    # Parity has its own refusal, which fails just the kinds that lack it.
    for name in sorted(storage.non_defaults(options).keys() - {"parity"}):
        flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
        ignoring = ", ".join(kind.name for kind in kinds if not kind.honours(name, options))
        if not any(kind.honours(name, options) for kind in kinds):
            raise InputError(
                "{option} does nothing for {kinds}. Leave it out, or choose a kind that has it: "
                "{others}.",
                option=flag,
                kinds=ignoring,
                others=", ".join(
                    kind.name for kind in KINDS.values() if name in kind.reads(options)
                ),
            )
        if ignoring:
            warnings.append(say("{option} does not apply to {kinds}.", option=flag, kinds=ignoring))
    return warnings


@dataclass(frozen=True)
class Receiver(Generic[T]):
    """What to call as each kind ends, so that a cancelled job keeps what it finished."""

    on_result: Callable[[Kind, T], None] = lambda kind, result: None
    on_error: Callable[[str, Exception], None] = lambda name, error: None


def require_one_usable(
    kinds: Sequence[Kind],
    check: Callable[[Kind], object],
    on_error: Callable[[str, Exception], None],
) -> None:
    """Stop before any reading if `check` refuses every kind. Otherwise those fail in their turn."""
    errors: dict[str, Exception] = {}
    try:
        for_each_kind(kinds, check, on_error=errors.__setitem__)
    except Exception:
        for name, error in errors.items():
            on_error(name, error)
        raise


def for_each_kind(
    kinds: Sequence[Kind],
    work: Callable[[Kind], T],
    at_once: int = 1,
    on_error: Callable[[str, Exception], None] = lambda name, error: None,
) -> tuple[list[T], list[Message]]:
    """The results, and a warning for each failure. If all kinds fail, the first error is raised."""

    def attempt(kind: Kind) -> T:
        try:
            return work(kind)
        except Exception as error:
            on_error(kind.name, error)
            raise
        finally:
            release_memory()

    # Threads suffice: the engines and the encoders work outside the interpreter lock.
    pool = ThreadPoolExecutor(min(at_once, cores()))
    try:
        in_turn = sorted(kinds, key=lambda kind: kind.turn)
        started = {kind.name: pool.submit(attempt, kind) for kind in in_turn}
        futures = {kind.name: started[kind.name] for kind in kinds}
        errors = {name: error for name, future in futures.items() if (error := future.exception())}
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if len(errors) == len(kinds):
        raise next(iter(errors.values()))
    results = [future.result() for name, future in futures.items() if name not in errors]
    warnings = [
        say("{name} failed. {reason}", name=n, reason=explain(e)) for n, e in errors.items()
    ]
    return results, warnings


def split_cost(plan: VocabularyPlan, excerpt: Excerpt) -> list[Message]:
    """Both are trained on an excerpt to the plan's number of merges, and measured on its rest."""
    family = plan.options.family
    if family is None:
        return []
    holdout = Holdout()
    tried = enumerate(excerpt.shortened(TRIED_CHARACTERS).documents())
    text = [document for _, document in chain(holdout.read(tried), holdout.finish())]
    if not holdout.test:
        return [
            say("The corpus is too small to tell what the split of {name} costs.", name=family.name)
        ]
    own = TrainOptions(
        min_frequency=plan.options.min_frequency, max_token_length=plan.options.max_token_length
    )
    ours = _tokens(own, plan.slots, text, holdout.test)
    theirs = _tokens(replace(own, like=family), plan.slots, text, holdout.test)
    return [
        say(
            "The split of {name} changes the number of tokens by {change:+.1%} on this corpus: "
            "{theirs:,} on held-out text, against {ours:,} with byte-bpe's own split. For this, "
            "both were trained on the same {characters:,} characters.",
            name=family.name,
            change=theirs / ours - 1,
            theirs=theirs,
            ours=ours,
            characters=sum(map(len, text)),
        )
    ]


def _tokens(options: TrainOptions, merges: int, text: list[str], test: list[str]) -> int:
    kind = byte_bpe.KIND
    counts = TrainingRequest([kind], options, Resources(), silent).count(text)
    plan = kind.plan(options)
    plan = replace(plan, size=len(plan.reserved.tokens) + merges)
    return len(Tokenizer(next(kind.train(counts, [plan])).definition).flat_ids(test))
