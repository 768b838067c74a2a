"""Which tokenizer to pick and why, other findings, and warnings.

`advise` is the one function that picks, for a comparison and for a sweep alike.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import ceil

from tokenizer_core.base.errors import Message, say
from tokenizer_core.evaluation import ranking, statistics
from tokenizer_core.evaluation.cost import Model, described, embedding_params
from tokenizer_core.evaluation.metrics import Measurement
from tokenizer_core.evaluation.ranking import Entries, MeasuredTokenizer, compute_of
from tokenizer_core.training.recipe import DEFAULT_KIND, KINDS

NOTHING_HELD_OUT = say(
    "The corpus is one document, or copies of one, so no text could be held out and nothing was "
    "measured. Add more text, or bring a test file."
)
TRY_WORD_GUIDED = say(
    "On Chinese, word-guided training may give a better model, and this corpus is large enough to "
    "tell. Compare it too ({arg[word_guided]})."
)
_COST_ALONE = say("This rests on cost alone.")

_ROUNDED_TO = 100_000
_TRAINING_SHARE = 0.9
"""The share of a corpus that is left for training once the test text is held out."""
_MUCH_SMALLER = 0.75
"""A smaller vocabulary is mentioned if it is at most this share of the pick's."""
_AS_SMALL = 1.1
_WORRYING_OVERLAP = 0.05
_HAN = re.compile("[\u4e00-\u9fff]")
_HIRAGANA = re.compile("[\u3040-\u309f]")

Namer = Callable[[MeasuredTokenizer], Message | str]


@dataclass(frozen=True)
class Advice:
    pick: MeasuredTokenizer | None
    """None if there is no choice to make, or too little test text to make it."""
    headline: Message | None
    reasons: list[Message]
    grounds: Message | None = None
    """The clause of the headline that says why, such as "it takes the least compute"."""
    offers_word_guided: bool = False

    @property
    def sentences(self) -> list[Message]:
        offer = [TRY_WORD_GUIDED] if self.offers_word_guided else []
        return [*filter(None, [self.headline]), *self.reasons, *offer]


def title_of(entry: MeasuredTokenizer) -> Message | str:
    """Its name. One that is only named for its kind would hide that it is word-guided."""
    if entry.word_guided and entry.name == entry.kind:
        return guided(entry.name)
    return entry.name


def guided(name: Message | str) -> Message:
    return say("word-guided {name}", name=name)


def is_chinese(documents: Sequence[str]) -> bool:
    """Japanese has Han characters too, so they must far outnumber the hiragana."""
    text = "".join(each[:200] for each in documents[:: len(documents) // 500 + 1])
    han = len(_HAN.findall(text))
    return han > 0.2 * len(text) and han > 4 * len(_HIRAGANA.findall(text))


def advise(entries: Entries, model: Model, chinese: bool = False, name: Namer = title_of) -> Advice:
    """Pick the best model for the compute where quality can be ranked, and else the cheapest."""
    contenders = sorted(ranking.contenders(entries), key=lambda e: compute_of(e, model).value)
    if not contenders or len(entries) < 2:
        return Advice(None, None, [])
    best = ranking.best_quality(entries, model)
    cheapest = ranking.least_compute(entries, model)
    if len(contenders) == 1:
        pick = contenders[0]
        grounds = say("the others lose or rewrite text")
        reasons = []
    elif best:
        pick = _tie_in_quality_broken(best)
        grounds = say("it should give the best model for the compute")
        if len(best) > 1:
            grounds = say("it ties for the best model for the compute")
        reasons = [*_on_quality(best, entries, model, name), _on_cost(pick, entries, model, name)]
    elif cheapest:
        pick = _tie_broken(cheapest)
        grounds = say("it takes the least compute")
        if len(cheapest) > 1:
            grounds = say("it ties for the least compute")
        reasons = [_on_cost(pick, entries, model, name), _why_cost_alone(pick, entries)]
    else:
        headline = say(
            "The test text is too small to name a winner. On it, {name} takes the least "
            "compute per character for {model}. Add more text, or bring a test file.",
            name=name(contenders[0]),
            model=described(model),
        )
        return Advice(None, headline, [])
    headline = say(
        "Pick {name} for {model}: {why}.", name=name(pick), model=described(model), why=grounds
    )
    can_be_guided = pick.kind in KINDS and "word_guided" in KINDS[pick.kind].options
    offers = chinese and can_be_guided and not any(entry.word_guided for entry in entries)
    reasons += _on_memory(pick, contenders, model, name)
    return Advice(pick, headline, reasons, grounds, offers and ranking.can_rank_quality(entries))


def _tie_broken(tied: Entries) -> MeasuredTokenizer:
    """The smallest, and of those the default kind, so that a token more or less changes nothing."""
    least = min(entry.vocab_size for entry in tied)
    small = [entry for entry in tied if entry.vocab_size <= _AS_SMALL * least]
    return next((entry for entry in small if entry.kind == DEFAULT_KIND), small[0])


def _tie_in_quality_broken(tied: Entries) -> MeasuredTokenizer:
    """Plain Unigram's models beat plain BPE's on every corpus tried, whatever the estimate said."""
    if tied[0].word_guided:
        return tied[0]
    return next((e for e in tied if e.kind == "unigram" and not e.word_guided), tied[0])


def _on_quality(best: Entries, entries: Entries, model: Model, name: Namer) -> list[Message]:
    scores = sorted(ranking.quality_scores(entries, model), key=lambda score: score.value)
    if len(best) > 1:
        return [say("In quality, {names} are too close to call.", names=listed(map(name, best)))]
    if len(scores) == 1:
        return [say("In our trials, characters and words gave worse models than cheaper subwords.")]
    return [
        say(
            "At equal compute, its quality estimate is {gain:.1%} better than that of {other}.",
            gain=1 - scores[0].value / scores[1].value,
            other=name(scores[1].entry),
        )
    ]


def _on_cost(pick: MeasuredTokenizer, entries: Entries, model: Model, name: Namer) -> Message:
    cheapest = ranking.least_compute(entries, model)
    if pick not in cheapest:
        return say(
            "It takes {more:.1%} more compute per character than the cheapest, {other}.",
            more=_extra_compute(pick, cheapest[0], model),
            other=name(cheapest[0]),
        )
    if len(cheapest) > 1:
        return say("In compute, {names} are too close to call.", names=listed(map(name, cheapest)))
    others = [entry for entry in entries if entry is not pick and entry.metrics.tokens]
    others.sort(key=lambda entry: compute_of(entry, model).value)
    second = next(entry for entry in others if entry in ranking.contenders(entries))
    return say(
        "It takes {saving:.1%} less compute per character than {place}, {other}, and has "
        "{embeddings}.",
        saving=-_extra_compute(pick, second, model),
        place=say("the runner-up") if second is others[0] else say("the next that keeps the text"),
        other=name(second),
        embeddings=_embeddings_against(pick, second, model),
    )


def _embeddings_against(pick: MeasuredTokenizer, other: MeasuredTokenizer, model: Model) -> Message:
    more = _embedding_millions(pick, model) - _embedding_millions(other, model)
    if abs(more) < 0.05:
        return say("about as many embedding parameters")
    if more > 0:
        return say("{count:,.1f} M more embedding parameters", count=more)
    return say("{count:,.1f} M fewer embedding parameters", count=-more)


def _why_cost_alone(pick: MeasuredTokenizer, entries: Entries) -> Message:
    """Explain why the quality estimates cannot be ranked, and what would make that possible."""
    learned = pick.metrics.bits_per_byte_characters
    if learned is None or len(ranking.estimated(entries)) < 2 or not ranking.are_alike(entries):
        return _COST_ALONE
    if ranking.can_rank_quality(entries):
        return say("This rests on cost alone: quality is ranked only among sizes that are alike.")
    if not ranking.is_rough(learned):
        return say("This rests on cost alone: the test text is too small to rank quality.")
    if pick.measurement.is_from_sample:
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


def _on_memory(
    pick: MeasuredTokenizer, rivals: Entries, model: Model, name: Namer
) -> list[Message]:
    smallest = min(rivals, key=lambda entry: entry.vocab_size)
    if smallest.vocab_size > _MUCH_SMALLER * pick.vocab_size:
        return []
    return [
        say(
            "{name} has the fewest embedding parameters: {least:,.1f} M against {most:,.1f} M, at "
            "{ratio:.2f} times the compute.",
            name=name(smallest),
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
    else:
        found.append(say("Its OOV rate is {rate}.", rate=percent(most_oov.metrics.oov_rate)))
    if all(entry.metrics.round_trip_rate == 1 for entry in measured):
        kept = say("No text is lost.")
        if most_oov.metrics.oov_rate:
            kept = say("Such text is spelled out in characters or bytes: more tokens, and no loss.")
        found[-1] = say("{first} {second}", first=found[-1], second=kept)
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
    found = [warning for entry in entries if (warning := _loss_warning(entry, entries))]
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


def tolerated_loss(name: Message | str, rate: float) -> Message:
    return say(
        "{name} loses {share} of the test characters. Up to {most:.1%} is tolerated in a kind that "
        "has no fallback.",
        name=name,
        share=percent(rate),
        most=ranking.TOLERATED_LOSS,
    )


def _loss_warning(entry: MeasuredTokenizer, entries: Entries) -> Message | None:
    if lost := entry.metrics.lost_rate:
        if entry in ranking.contenders(entries):
            return tolerated_loss(entry.name, lost)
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


def listed(given: Iterable[Message | str]) -> Message | str:
    """Join names as "a; b and c". It uses semicolons because a run's name often has a comma."""
    names = list(given)
    start = names[0]
    for name in names[1:-1]:
        start = say("{first}; {next}", first=start, next=name)
    return say("{first} and {last}", first=start, last=names[-1]) if names[1:] else start
