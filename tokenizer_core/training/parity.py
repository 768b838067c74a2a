"""Parity-aware BPE: each merge goes to the language that a parallel text shows to be worst served.

The merges are learned by the ParityBpeTrainer of the tokenizers library. Its `window` variant keeps
a language that cannot catch up from taking every merge.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat

import tokenizers

from tokenizer_core.base.errors import InputError, say
from tokenizer_core.corpus.languages import matched
from tokenizer_core.tokenizer.pretoken_counts import PretokenCounts
from tokenizer_core.training.counts import CountingPlan, Counts, count, publishable
from tokenizer_core.training.plan import BpePieces, VocabularyPlan
from tokenizer_core.training.privacy import without_memorised

_SPARE_ONE_IN = 20
"""Some more merges are learned, so that dropping a few seldom costs a second training."""


def _steering_counts(counts: Counts, plan: VocabularyPlan) -> dict[str, Counts]:
    """The parallel text, counted as the corpus was, in each language of the corpus."""
    options = plan.options
    parallel = dict(options.parity)
    lines = {name: parallel[column] for name, column in matched(counts.groups, parallel).items()}
    if missing := [name for name in counts.groups if name not in lines]:
        raise InputError(
            "The parallel text has no column for {missing}. Name its columns as the corpus names "
            "its languages, or rename those ({arg[language_names]}).",
            missing=", ".join(missing[:40]),
        )
    return {
        name: count(iter(lines[name]), CountingPlan([plan.pre_tokenizer])) for name in counts.groups
    }


def learn_pairs(
    counts: Counts,
    plan: VocabularyPlan,
    wanted: int,
    longest: int,
    words_of: Callable[[str], Iterable[str]],
    text_of: Callable[[str], str] = str,
) -> list[tuple[str, str]]:
    """`words_of` writes a pre-token in the first symbols, and `text_of` reads such symbols."""
    if not hasattr(tokenizers.trainers, "ParityBpeTrainer"):
        raise InputError(
            "Parity training needs a newer tokenizers. Run: pip install -U tokenizers transformers"
        )

    def words(table: PretokenCounts) -> list[str]:
        return [
            word
            for pretoken, times in table.in_order()
            for part in words_of(pretoken)
            for word in repeat(part, times // table.once)
        ]

    split = plan.pre_tokenizer
    steering = _steering_counts(counts, plan)
    measured = [words(own.tables[split]) for own in steering.values()]
    # The steering text is trained on too. Otherwise a language whose corpus lacks its words stays
    # the worst served whatever it is given, and the merges are wasted.
    tables = [
        (counts.groups[name].tables[split], publishable(own).tables[split])
        for name, own in steering.items()
    ]
    training = [[*words(own), *words(extra)] for own, extra in tables]

    def learn(merges: int) -> list[tuple[str, str]]:
        trainer = tokenizers.trainers.ParityBpeTrainer(
            num_merges=merges + merges // _SPARE_ONE_IN,
            variant="window",
            min_frequency=plan.options.min_frequency,
            max_token_length=longest,
            show_progress=False,
        )
        learned = tokenizers.Tokenizer(tokenizers.models.BPE())
        # With no pre-tokenizer, the trainer splits at whitespace and drops it. Ours hold no NUL.
        learned.pre_tokenizer = tokenizers.pre_tokenizers.Split("\0", "removed")
        trainer.train_from_iterator(learned, train_iterators=training, dev_iterators=measured)
        return [(left, right) for left, right in json.loads(learned.to_str())["model"]["merges"]]

    if plan.options.temperature != 1 or plan.options.language_weights:
        plan.notes.append(
            say("Parity training shares out the merges itself; weights chose only the alphabet.")
        )
    return without_memorised(learn, wanted, chain(*tables), lambda pair: text_of("".join(pair)))


def bpe(counts: Counts, plans: Sequence[VocabularyPlan]) -> Iterator[BpePieces]:
    return (BpePieces(_bpe_pieces(counts, plan)) for plan in plans)


def _bpe_pieces(counts: Counts, plan: VocabularyPlan) -> list[str]:
    """The characters, in half of the slots at the most, and then the merged pieces by rank."""
    split = plan.pre_tokenizer
    characters = dict(counts.tables[split].characters)
    for own in _steering_counts(counts, plan).values():
        for character, times in own.tables[split].characters.items():
            characters[character] = characters.get(character, 0) + times
    alphabet = plan.alphabet(characters, [2**62] * (plan.slots // 2))
    apart = dict.fromkeys(map(ord, characters.keys() - set(alphabet)), "\0")
    pairs = learn_pairs(
        counts,
        plan,
        plan.slots - len(alphabet),
        plan.options.max_token_length,
        lambda pretoken: filter(None, pretoken.translate(apart).split("\0")),
    )
    return list(dict.fromkeys([*alphabet, *(left + right for left, right in pairs)]))[: plan.slots]
