"""The words of a comparison: which tokenizer to pick and why, other findings, and warnings."""

from collections.abc import Callable, Sequence
from math import ceil

from tokenizer_core.base.errors import Message, say
from tokenizer_core.evaluation import ranking, statistics
from tokenizer_core.evaluation.cost import Model, described, embedding_params
from tokenizer_core.evaluation.metrics import Measurement
from tokenizer_core.evaluation.ranking import Entries, MeasuredTokenizer, compute_of, quality_of
from tokenizer_core.training.recipe import KINDS

NOTHING_HELD_OUT = say(
    "The corpus is one document, or copies of one, so no text could be held out and nothing was "
    "measured. Add more text, or bring a test file."
)
_COST_ALONE = say("This rests on cost alone.")

_ROUNDED_TO = 100_000
_TRAINING_SHARE = 0.9
"""The share of a corpus that is left for training once the test text is held out."""
_MUCH_SMALLER = 0.75
"""A vocabulary is suggested for tight memory if it is at most this share of the pick's."""
_WORRYING_OVERLAP = 0.05


def decision(entries: Entries, model: Model) -> list[Message]:
    """Say which tokenizer to pick for `model`. The list is empty if there is no choice to make."""
    contenders = ranking.contenders(entries)
    contenders.sort(key=lambda entry: compute_of(entry, model).value)
    if not contenders or len(entries) < 2:
        return []
    if len(contenders) == 1:
        return [say("Pick {name}: the others lose or rewrite text.", name=contenders[0].name)]
    if (pick := picked(entries, model)) is None:
        return [
            say(
                "The test text is too small to name a winner. On it, {name} takes the least "
                "compute per character for {model}. Add more text, or bring a test file.",
                name=contenders[0].name,
                model=described(model),
            )
        ]
    return [
        _cost_advice(pick, contenders, model),
        _quality_advice(pick, entries, model),
        *_memory_advice(pick, contenders, model),
    ]


def picked(entries: Entries, model: Model) -> MeasuredTokenizer | None:
    """The one with the least compute. A tie goes to quality, then to the smaller vocabulary."""
    cheapest = ranking.least_compute(entries, model)
    best = ranking.best_quality(entries)
    both = [entry for entry in cheapest if entry in best]
    return min(both or cheapest, key=lambda entry: entry.vocab_size, default=None)


def _cost_advice(pick: MeasuredTokenizer, contenders: Entries, model: Model) -> Message:
    cheapest = ranking.least_compute(contenders, model)
    runner_up = next((entry for entry in contenders if entry not in cheapest), None)
    if len(cheapest) == 1:
        choice = say("Pick {name} for {model}.", name=pick.name, model=described(model))
    else:
        choice = say(
            "Pick {name} for {model}, though in compute {names} are too close to call.",
            name=pick.name,
            model=described(model),
            names=_names_of(cheapest),
        )
    if runner_up is None or (saving := -_extra_compute(pick, runner_up, model)) <= 0:
        return choice
    return say(
        "{choice} It takes {saving:.1%} less compute per character than the runner-up, {other}, "
        "and has {embeddings}.",
        choice=choice,
        saving=saving,
        other=runner_up.name,
        embeddings=_embeddings_against(pick, runner_up, model),
    )


def _embeddings_against(pick: MeasuredTokenizer, other: MeasuredTokenizer, model: Model) -> Message:
    more = _embedding_millions(pick, model) - _embedding_millions(other, model)
    if abs(more) < 0.05:
        return say("about as many embedding parameters")
    if more > 0:
        return say("{count:,.1f} M more embedding parameters", count=more)
    return say("{count:,.1f} M fewer embedding parameters", count=-more)


def _quality_advice(pick: MeasuredTokenizer, entries: Entries, model: Model) -> Message:
    def alternative(best: Entries) -> Message:
        ahead = [entry for entry in best if quality_of(entry).beats(quality_of(pick))]
        other = min(ahead, key=lambda entry: compute_of(entry, model).value)
        return say(
            "Pick {name} if quality matters more than cost: its estimate is {gain:.1%} better, at "
            "{ratio:.2f} times the compute.",
            name=other.name,
            gain=1 - quality_of(other).value / quality_of(pick).value,
            ratio=1 + _extra_compute(other, pick, model),
        )

    return quality_verdict(pick, entries, _names_of, alternative)


def quality_verdict(
    pick: MeasuredTokenizer | None,
    entries: Entries,
    names_of: Callable[[Entries], Message | str],
    alternative: Callable[[Entries], Message],
) -> Message:
    """Say how the pick of a comparison or a sweep stands in quality among `entries`.

    Both callbacks get the best in quality. `names_of` lists them, and `alternative` suggests one
    of them if the pick is not among them.
    """
    scored = ranking.estimated(entries)
    if len(scored) < 2 or pick not in scored:
        return _COST_ALONE
    if not (best := ranking.best_quality(scored)):
        return _why_cost_alone(scored)
    if best == [pick]:
        return say("It has the best quality estimate too.")
    tie = say("In quality, {names} are too close to call.", names=names_of(best))
    if pick in best:
        return tie
    if len(best) == 1:
        return alternative(best)
    return say("{first} {second}", first=alternative(best), second=tie)


def _why_cost_alone(scored: Entries) -> Message:
    """Explain why the quality estimates cannot be ranked, and what would make that possible."""
    learned = scored[0].metrics.bits_per_byte_characters
    if learned is None or not ranking.are_alike(scored):
        return _COST_ALONE
    if not ranking.is_rough(learned):
        return say("This rests on cost alone: the test text is too small to rank quality.")
    if scored[0].measurement.is_from_sample:
        return say(
            "This rests on cost alone. Memory held only {learned:,} characters for the quality "
            "estimate, which is rough under {enough:,}. A budget of 1 GB would do.",
            learned=learned,
            enough=ranking.ENOUGH_CHARACTERS,
        )
    lacking = (ranking.ENOUGH_CHARACTERS - learned) / _TRAINING_SHARE
    return say(
        "This rests on cost alone. The quality estimate is rough on {learned:,} characters of "
        "training text, and names no winner. About {more:,} more would do.",
        learned=learned,
        more=_ROUNDED_TO * ceil(lacking / _ROUNDED_TO),
    )


def _memory_advice(pick: MeasuredTokenizer, contenders: Entries, model: Model) -> list[Message]:
    smallest = min(contenders, key=lambda entry: entry.vocab_size)
    if smallest.vocab_size > _MUCH_SMALLER * pick.vocab_size:
        return []
    return [
        say(
            "Pick {name} if memory is tight: {least:,.1f} M embedding parameters against "
            "{most:,.1f} M, at {ratio:.2f} times the compute.",
            name=smallest.name,
            least=_embedding_millions(smallest, model),
            most=_embedding_millions(pick, model),
            ratio=1 + _extra_compute(smallest, pick, model),
        )
    ]


def _extra_compute(entry: MeasuredTokenizer, other: MeasuredTokenizer, model: Model) -> float:
    return compute_of(entry, model).value / compute_of(other, model).value - 1


def _embedding_millions(entry: MeasuredTokenizer, model: Model) -> float:
    return embedding_params(model, entry.vocab_size) / 1e6


def findings(entries: Entries) -> list[Message]:
    """Report on compression and out-of-vocabulary text. This follows the decision."""
    measured = [entry for entry in entries if entry.metrics.tokens]
    if not measured:
        return []
    found = [_compression_finding(measured)]
    most_oov = max(measured, key=lambda entry: entry.metrics.oov_rate or 0)
    if not most_oov.metrics.oov_rate:
        found.append(say("Nothing in the test text is out of vocabulary."))
    elif len(measured) > 1:
        found.append(
            say(
                "{name} has the highest OOV rate: {rate} of the characters.",
                name=most_oov.name,
                rate=percent(most_oov.metrics.oov_rate),
            )
        )
    if all(entry.metrics.round_trip_rate == 1 for entry in measured):
        found[-1] = say("{finding} No text is lost.", finding=found[-1])
    return found


def _compression_finding(entries: Entries) -> Message:
    if len(entries) == 1:
        ratio = entries[0].metrics.chars_per_token or 0
        return say(
            "{name} gives {ratio:.2f} characters a token.", name=entries[0].name, ratio=ratio
        )
    if not ranking.contenders(entries):
        return say("Every tokenizer here loses text, so none is named the best at compression.")
    if not (best := ranking.fewest_tokens(entries)):
        return say("The test text is too small to say which needs the fewest tokens.")
    ratio = best[0].metrics.chars_per_token or 0
    if len(best) > 1:
        return say(
            "{names} tie for the fewest tokens, at about {ratio:.2f} characters a token.",
            names=_names_of(best),
            ratio=ratio,
        )
    worst = max(entries, key=lambda entry: entry.metrics.tokens or 0)
    if any(
        (entry.metrics.tokens or 0) <= (best[0].metrics.tokens or 0)
        for entry in entries
        if entry is not best[0]
    ):
        return say(
            "Of those that keep the text, {name} needs the fewest tokens, at {ratio:.2f} "
            "characters a token.",
            name=best[0].name,
            ratio=ratio,
        )
    return say(
        "{name} needs the fewest tokens: {ratio:.2f} characters a token, and {saving:.0%} fewer "
        "tokens than {other}.",
        name=best[0].name,
        ratio=ratio,
        saving=1 - (best[0].metrics.tokens or 0) / (worst.metrics.tokens or 1),
        other=worst.name,
    )


def warnings(entries: Entries, overlap: float | None) -> list[Message]:
    """Warn of lost text, poor compression and a test text that cannot be trusted.

    `overlap` is the share of the test lines that training also saw, where that is known.
    """
    if not entries:
        return []
    test = entries[0].measurement
    if not test.documents:
        return [NOTHING_HELD_OUT]
    found = [warning for entry in entries if (warning := _loss_warning(entry))]
    learners = [entry for entry in entries if entry.kind not in KINDS or KINDS[entry.kind].learns]
    if poor := [entry for entry in learners if round(entry.metrics.chars_per_token or 1, 2) < 1]:
        found.append(
            say(
                "Under one character a token: {names}. Characters that a vocabulary lacks take "
                "several tokens each; a larger vocabulary or corpus would hold more of them.",
                names=_names_of(poor),
            )
        )
    return [*found, *small_test(test), *overlapping(overlap)]


def _loss_warning(entry: MeasuredTokenizer) -> Message | None:
    if lost := entry.metrics.lost_rate:
        return say(
            "{name} loses {share} of the test characters, so it cannot win on compression.",
            name=entry.name,
            share=percent(lost),
        )
    if (exact := entry.metrics.round_trip_rate) is not None and exact < 1:
        return say(
            "{name} rewrites text: {share} of the test documents do not decode to themselves.",
            name=entry.name,
            share=percent(1 - exact),
        )
    return None


def small_test(test: Measurement) -> list[Message]:
    if (
        test.documents >= statistics.MIN_DOCUMENTS
        and sum(test.characters) >= ranking.SMALL_TEST_CHARACTERS
    ):
        return []
    return [
        say(
            "The test text is tiny (characters: {characters:,}; documents: {documents:,}), so "
            "the figures are rough. Add more text, or bring a test file.",
            characters=sum(test.characters),
            documents=test.documents,
        )
    ]


def overlapping(overlap: float | None) -> list[Message]:
    if overlap is None or overlap < _WORRYING_OVERLAP:
        return []
    return [
        say(
            "{share:.0%} of the test lines also occur in the training text, which flatters "
            "large vocabularies. Drop repeated lines, or bring a test file from elsewhere.",
            share=overlap,
        )
    ]


def kind_label(kind: str) -> Message | str:
    return KINDS[kind].label if kind in KINDS else kind


def percent(rate: float) -> str:
    """Format a rate, without rounding a small one to 0% or a large one to 100%."""
    if 0 < rate < 0.00005:
        return "<0.01%"
    return ">99.99%" if 0.99995 <= rate < 1 else f"{rate:.2%}"


def _names_of(entries: Entries) -> Message | str:
    return listed([entry.name for entry in entries])


def listed(names: Sequence[Message | str]) -> Message | str:
    """Join names as "a; b and c". It uses semicolons because a run's name often has a comma."""
    start = names[0]
    for name in names[1:-1]:
        start = say("{first}; {next}", first=start, next=name)
    return say("{first} and {last}", first=start, last=names[-1]) if names[1:] else start
