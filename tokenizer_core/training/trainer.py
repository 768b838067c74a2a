"""Training: count the documents once, and then let a kind read the counts."""

from collections.abc import Iterable
from dataclasses import replace

from tokenizer_core.base import storage
from tokenizer_core.base.errors import Message, say
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.base.resources import using
from tokenizer_core.corpus.excerpt import Excerpt
from tokenizer_core.corpus.reader import cleaning_of, name_of
from tokenizer_core.counting.counts import Counts
from tokenizer_core.reading.parallel_text import line_hash
from tokenizer_core.text.language_codes import matched
from tokenizer_core.text.words import without_effect
from tokenizer_core.tokenizer.tokenizer import Origin, Tokenizer
from tokenizer_core.training.chat_tokens import CHATML_NAME, OWN_TEMPLATE, markers_of
from tokenizer_core.training.honouring import check_options
from tokenizer_core.training.kinds import DEFAULT_KIND, kind_named
from tokenizer_core.training.kinds.base import Kind
from tokenizer_core.training.memory_needs import excerpt_within
from tokenizer_core.training.options import TrainOptions, user_words
from tokenizer_core.training.plan import VocabularyPlan
from tokenizer_core.training.split_cost import TRIED_CHARACTERS, split_cost
from tokenizer_core.training.tables import TrainingRequest, sample_note, sampled_by
from tokenizer_core.version import __version__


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
) -> Origin:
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
    return Origin(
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
